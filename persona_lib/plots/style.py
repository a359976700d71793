"""One look for every figure, and one colour per method in every chapter."""

import zlib
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers repeat the distinction.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
BLACK, GREY = "#222222", "#888888"

_METHODS = {
    "most popular": (BLACK, "s"),
    "implicit mf": (ORANGE, "^"),
    "personality mf": (BLUE, "o"),
    "tiny λ": (GREY, "x"),
    "cross-domain": (GREEN, "D"),
    "cross-domain + personality": (PURPLE, "P"),
    "ease": (SKY, "v"),
    "personarecommender": (RED, "*"),
    "with traits": (RED, "*"),
    "without traits": (GREEN, "D"),
    "without companions": (PURPLE, "P"),
    "companions only": (SKY, "v"),
    "entropy0, likes only": (GREY, "s"),
    "random": (GREY, "x"),
    "entropy0": (BLACK, "s"),
    "binary-predicted": (ORANGE, "^"),
    "personality-based": (BLUE, "o"),
    "adaptive interview": (RED, "*"),
    "any kind of question": (RED, "*"),
    "items only": (GREEN, "D"),
    "personality only": (BLUE, "o"),
    "attributes only": (ORANGE, "^"),
    "personality, then five items": (SKY, "v"),
    "the others, then personality": (PURPLE, "P"),
    "one form for everybody": (GREY, "x"),
    "decision tree": (BLACK, "s"),
    "its questions, our lists": (GREY, "s"),
    "item mean": (BLACK, "s"),
    "random neighbours": (GREY, "x"),
    "personality neighbours": (BLUE, "o"),
    "rating neighbours": (ORANGE, "^"),
    "blended neighbours": (GREEN, "D"),
}


def use_style() -> None:
    """Set Matplotlib's defaults to the book's."""
    plt.rcParams.update(
        {
            "figure.figsize": (7, 4),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK]),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlesize": 11,
            "grid.alpha": 0.25,
            "legend.frameon": False,
            "legend.fontsize": 9,
            "text.parse_math": False,  # a $ in an item's name is text
        }
    )


def look(method: str) -> dict[str, Any]:
    """Colour, marker and line style. A shuffled control is its model's colour, dotted."""
    name, is_control, _ = method.lower().partition(" (shuffled")
    code = zlib.crc32(name.encode())  # any other name gets a marker that none of ours has
    colour, marker = _METHODS.get(name) or ([GREEN, PURPLE, SKY, RED, "#7A5195"][code % 5], "X<>h"[code % 4])
    if is_control:
        return {"color": colour, "marker": "", "linestyle": ":"}
    return {"color": colour, "marker": marker, "linestyle": "-"}


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new figure."""
    return ax or plt.subplots()[1]


def as_percent(axis: Axis) -> None:
    """Label fractions as percentages, with as many decimals as tell the ticks apart."""
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):zg}%".replace("-", "−"))


def band(
    ax: Axes, x: ArrayLike, mean: ArrayLike, low: ArrayLike, high: ArrayLike, method: str, **line: Any
) -> None:
    """One method's curve with its interval."""
    style: dict[str, Any] = {"markersize": 5, "label": method} | look(method) | line
    ax.plot(x, mean, **style)
    ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)  # type: ignore[arg-type]
