"""Curves over profile size, from the tables of a study."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from persona_lib.plots.style import BLACK, as_percent, axes, band

_LABELS = {
    "map": "MAP@10",
    "hlu": "Half-life utility",
    "mpr": "Mean percentile rank (lower is better)",
    "average_popularity": "Average popularity (likes)",
    "spread": "Spread",
    "likes_elicited": "Likes elicited per user",
    "map_after": "MAP@10 after the questions",
    "map_gain": "Gain in MAP@10 from the questions",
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
    summary: pd.DataFrame, metric: str = "map", ax: Axes | None = None, legend: bool = True
) -> Axes:
    """One metric of `study.summary()` against profile size, for every method, with 95% intervals."""
    ax = axes(ax)
    for name, rows in summary.groupby(summary.columns[0], sort=False):
        band(ax, rows["size"], rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"], str(name))
    return _finish(ax, _LABELS.get(metric, metric), legend)


def plot_pairs(summary: pd.DataFrame) -> np.ndarray:
    """A panel of MAP curves for each `source` and `target` of a stacked summary, a target to a row."""
    pairs = summary.groupby(["target", "source"])
    rows = summary["target"].nunique()
    columns = pairs.ngroups // rows
    figure, panels = plt.subplots(rows, columns, figsize=(9, 0.8 + 2.6 * rows), sharey="row", squeeze=False)
    for ax, ((target, source), table) in zip(panels.flat, pairs, strict=True):
        plot_curves(table.drop(columns=["source", "target"]), ax=ax, legend=False).set_title(
            f"{source} → {target}"
        )
    figure.legend(*panels.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return panels


def plot_by_shared(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """MAP against the `shared` column of a stacked summary of one size."""
    ax = axes(ax)
    for name, rows in summary.groupby("model", sort=False):
        band(ax, rows["shared"], rows["map"], rows["map_low"], rows["map_high"], str(name))
    ax.set(xlabel="Share of taste common to the domains", ylabel="MAP@10 with no likes in the target")
    ax.legend()
    return ax


def plot_gains(
    comparisons: Mapping[str, pd.DataFrame], against: str, ax: Axes | None = None, legend: bool = True
) -> Axes:
    """Tables from `study.compare`, as each method's percentage gain in MAP, with paired 95% intervals."""
    ax = axes(ax)
    ax.axhline(0, color=BLACK, linewidth=1)
    for name, rows in comparisons.items():
        band(ax, rows.index, rows["ratio"] - 1, rows["ratio_low"] - 1, rows["ratio_high"] - 1, name)
    as_percent(ax.yaxis)
    return _finish(ax, f"MAP@10 relative to {against}", legend)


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
    _finish(ax, "How much better the first list is", legend=False).set_xlabel("Questions asked")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _finish(ax: Axes, label: str, legend: bool) -> Axes:
    ax.set(xlabel="Likes known", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if legend:
        ax.legend()
    return ax
