"""Curves over profile size, from the tables of a study."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from persona_lib.errors import check_choice
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.plots.style import BLACK, as_percent, axes, band

#: The metrics whose names carry the list's length.
OF_A_LIST = {
    "map": "MAP",
    "ndcg": "NDCG",
    "recall": "Recall",
    "precision": "Precision",
    "mrr": "MRR",
    "coverage": "Coverage",
}
_LABELS = {name: f"{label}@{{n}}" for name, label in OF_A_LIST.items()} | {
    "hlu": "Half-life utility",
    "mpr": "Mean percentile rank (lower is better)",
    "average_popularity": "Average popularity (likes)",
    "spread": "Spread",
    "likes_elicited": "Likes elicited per user",
    "map_before": "MAP@{n} before the questions",
    "map_after": "MAP@{n} after the questions",
    "map_gain": "Gain in MAP@{n} from the questions",
}
_PLANS = {
    "anything": "Any kind of question",
    "items": "Items only",
    "questionnaire": "Personality only",
    "attributes": "Attributes only",
    "paper": "Personality, then five items",
    "personality last": "The others, then personality",
    "fixed form": "One form for everybody",
    "tree": "Decision tree",
    "tree's questions": "Its questions, our lists",
}


def plot_curves(
    summary: pd.DataFrame,
    metric: str = "map",
    ax: Axes | None = None,
    legend: bool = True,
    *,
    n: int | None = None,
) -> Axes:
    """One metric of `study.summary()` against profile size, for every method, with 95% intervals.

    `n` is the list length for the label, where the table does not say it.
    """
    check_choice("metric", metric, [name for name in summary.columns if f"{name}_low" in summary])
    ax = axes(ax)
    for name, rows in summary.groupby(summary.columns[0], sort=False):
        band(ax, rows["size"], rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], str(name))
    return _finish(ax, _label(summary, metric, n), legend)


def plot_pairs(summary: pd.DataFrame, metric: str = "map") -> np.ndarray:
    """A panel of curves for each `source` and `target` of a stacked summary, a target to a row."""
    pairs = summary.groupby(["target", "source"])
    rows = summary["target"].nunique()
    columns = pairs.ngroups // rows
    figure, panels = plt.subplots(rows, columns, figsize=(9, 0.8 + 2.6 * rows), sharey="row", squeeze=False)
    for ax, ((target, source), table) in zip(panels.flat, pairs, strict=True):
        plot_curves(table.drop(columns=["source", "target"]), metric, ax, legend=False).set_title(
            f"{source} → {target}"
        )
    figure.legend(*panels.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return panels


def plot_by_shared(summary: pd.DataFrame, ax: Axes | None = None, *, metric: str = "map") -> Axes:
    """A metric against the `shared` column of a stacked summary of one size."""
    ax = axes(ax)
    for name, rows in summary.groupby("model", sort=False):
        band(ax, rows["shared"], rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], str(name))
    ax.set(
        xlabel="Share of taste common to the domains",
        ylabel=f"{_label(summary, metric)} with no likes in the target",
    )
    ax.legend()
    return ax


def plot_gains(
    comparisons: Mapping[str, pd.DataFrame],
    against: str,
    ax: Axes | None = None,
    legend: bool = True,
    *,
    metric: str | None = None,
    n: int | None = None,
) -> Axes:
    """Tables from `study.compare`, as each method's percentage gain, with paired 95% intervals.

    `metric` and `n` are what was compared and the list length, for the label, where the tables do not say.
    """
    ax = axes(ax)
    ax.axhline(0, color=BLACK, linewidth=1)
    for name, rows in comparisons.items():
        band(ax, rows.index, rows["ratio"] - 1, rows["ratio_low"] - 1, rows["ratio_high"] - 1, name)
    as_percent(ax.yaxis)
    first = next(iter(comparisons.values()), pd.DataFrame())
    label = _label(first, metric or first.attrs.get("metric", "map"), n)
    return _finish(ax, f"{label} relative to {against}", legend)


def plot_plans(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table from `onboarding_study`: each plan's gain over asking nothing, with paired 95% intervals."""
    ax = axes(ax)
    ax.axhline(0, color=BLACK, linewidth=1)
    for name, rows in summary.groupby("plan", sort=False):
        band(
            ax,
            rows["questions"],
            rows["gain"],
            rows["gain_low"],
            rows["gain_high"],
            _PLANS.get(str(name), str(name)),
        )
    as_percent(ax.yaxis)
    label = _label(summary, summary.attrs.get("metric", "map"))
    _finish(ax, f"Gain in the first list's {label}", legend=False).set_xlabel("Questions asked")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _label(table: pd.DataFrame, metric: str, n: int | None = None) -> str:
    """A metric of the user's own keeps its name."""
    return _LABELS[metric].format(n=n or table.attrs.get("n", LIST_LENGTH)) if metric in _LABELS else metric


def _finish(ax: Axes, label: str, legend: bool) -> Axes:
    ax.set_xlabel("Likes known")
    ax.set_ylabel(label, parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if legend:
        ax.legend()
    return ax
