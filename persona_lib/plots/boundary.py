"""Figures for the cold-start boundary and for comparisons stage by stage."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from persona_lib.errors import InputError
from persona_lib.plots.style import BLACK, GREY, PURPLE, RED, SKY, axes, band, look
from persona_lib.statistics.boundary import Boundary
from persona_lib.statistics.curves import ALPHA

_TESTS: dict[str, dict[str, Any]] = {
    "paper": {"color": RED, "marker": "s", "linestyle": "--", "label": "Published test"},
    "equivalence": {"color": BLACK, "marker": "o", "linestyle": "-", "label": "Equivalence test"},
}
_VERDICTS = {"better": "^", "worse": "v", "equivalent": "o", "cannot tell": "x"}
_SMALLEST_P = 1e-8
_STAGE = "Ratings revealed (stage)"


def plot_p_values(tests: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The published tests, drawn as in the 2011 paper's Figs. 1 and 2. Tiny values sit on the floor."""
    ax = axes(ax)
    p = tests["p"].clip(lower=_SMALLEST_P)
    ax.semilogy(tests["stage"], p, color=RED, linewidth=1)
    for lower, marker, label in ((False, "^", "Higher mean"), (True, "v", "Lower mean")):
        side = (tests["difference"] < 0) == lower
        ax.plot(tests["stage"][side], p[side], marker, color=RED, mfc=RED if lower else "white", label=label)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_locator(NullLocator())
    ax.axhline(ALPHA, color=BLACK, linestyle=":", label=f"p = {ALPHA}")
    floor = f" (floor at {_SMALLEST_P:g})" if p.min() == _SMALLEST_P else ""
    ax.set(ylabel=f"p-value{floor}")
    return _finish(ax, _STAGE)


def plot_boundary(
    boundary: Boundary,
    model: str,
    published: Boundary | None = None,
    xlabel: str = _STAGE,
    ax: Axes | None = None,
) -> Axes:
    """Each stage's gap to the plateau against the margin, with the boundary and its interval."""
    if boundary.margin is None:
        raise InputError("This figure needs the equivalence method. Use plot_p_values for the paper's.")
    ax, tests = axes(ax), boundary.tests
    _margin(ax, boundary.margin)
    band(ax, tests["stage"], tests["difference"], tests["low"], tests["high"], model, markersize=3)
    if boundary.interval:
        ax.axvspan(*boundary.interval, color=PURPLE, alpha=0.2, linewidth=0, label="95% interval")
        ax.axvline(boundary.stage, color=BLACK, label="Boundary")
    elif boundary.earliest != tests["stage"].iloc[0]:
        ax.axvline(boundary.earliest, color=PURPLE, label="Earliest possible boundary")
    if published and published.stage is not None:
        ax.axvline(published.stage, color=RED, linestyle="--", label=_TESTS["paper"]["label"], zorder=3)
    ax.set(ylabel="Gap to the plateau")
    return _finish(ax, xlabel)


def plot_differences(comparison: pd.DataFrame, margin: float, ax: Axes | None = None) -> Axes:
    """The paired differences of `compare_stages`, each with its 95% interval and its verdict."""
    ax, colour = axes(ax), look("Personality neighbours")["color"]
    _margin(ax, margin)
    for verdict, rows in comparison.groupby("verdict", sort=False):
        reach, shade = rows["high"] - rows["difference"], GREY if verdict == "cannot tell" else colour
        style: dict[str, Any] = {"fmt": _VERDICTS[str(verdict)], "color": shade, "elinewidth": 1}
        ax.errorbar(rows["stage"], rows["difference"], reach, label=str(verdict).capitalize(), **style)
    ax.set(ylabel="Difference in F")
    return _finish(ax, _STAGE)


def plot_calibration(calibration: pd.DataFrame, shape: str, ax: Axes | None = None) -> Axes:
    """The stage that each method reports as the users grow: the median and the middle 90% of runs."""
    ax, table = axes(ax), calibration[calibration["shape"] == shape]
    ax.axhline(table["truth"].iloc[0], color=SKY, linewidth=6, alpha=0.6, label="Truth")
    for method, rows in table.groupby("method"):
        ends = rows["stage_low"], rows["stage_high"]
        band(ax, rows["users"], rows["median_stage"], *ends, str(method), **_TESTS[str(method)])
    ax.set(xscale="log", xlabel="Users", ylabel="Reported boundary", title=shape.capitalize())
    ax.set_xticks(table["users"].unique(), [f"{users:,}" for users in table["users"].unique()])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.locator_params(axis="y", integer=True)
    return ax


def _margin(ax: Axes, margin: float) -> None:
    ax.axhspan(-margin, margin, color=GREY, alpha=0.18, linewidth=0, label=f"Margin, ±{margin:g}")
    ax.axhline(0, color=GREY, linewidth=0.8)


def _finish(ax: Axes, xlabel: str) -> Axes:
    ax.set(xlabel=xlabel)
    ax.locator_params(axis="x", integer=True)
    # The margin's band and the lines cross the whole plot, so no corner is free. A title may go above.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4.2, ncols=2)
    return ax
