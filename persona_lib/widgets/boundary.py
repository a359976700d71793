"""The boundary test to play with: sliders for the users and the margin, on a curve whose truth is known."""

import html
import io

import ipywidgets as widgets
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from persona_lib.plots.boundary import plot_boundary
from persona_lib.statistics.boundary import cold_start_boundary
from persona_lib.statistics.calibration import planted_means, simulate_curve, true_boundary
from persona_lib.widgets.still import Panel

_USERS = (10, 20, 52, 100, 200, 500, 1000, 2000, 5000)


def draw_trial(users: int = 52, margin: float = 0.02, seed: int = 0, ax: Axes | None = None) -> str:
    """Draw both tests on one simulated curve, and say what each reports."""
    means = planted_means("gradual")
    curve = simulate_curve(means, users, seed=seed)
    sound, published = (cold_start_boundary(curve, method, margin) for method in ("equivalence", "paper"))
    plot_boundary(sound, "Simulated users", published, ax=ax).set(ylim=(-0.15, 0.07))
    truth = f"With a margin of {margin:g}, the true boundary is {true_boundary(means, margin)}."
    return " ".join([truth, f"This trial has {users:,} users.", sound.reason, published.reason])


def boundary_widget(seed: int = 0) -> widgets.VBox:
    """Two sliders, a sentence and a figure, in that order."""
    users = widgets.SelectionSlider(options=_USERS, value=52, description="Users", continuous_update=False)
    margin = widgets.FloatSlider(
        0.02,
        min=0.005,
        max=0.06,
        step=0.005,
        description="Margin",
        readout_format=".3f",
        continuous_update=False,
    )
    sentence, picture = widgets.HTML(), widgets.Image(format="png", layout={"max_width": "700px"})

    def redraw(_: object = None) -> None:
        figure, png = Figure(figsize=(7, 4), layout="constrained"), io.BytesIO()
        sentence.value = html.escape(draw_trial(users.value, round(margin.value, 3), seed, figure.subplots()))
        figure.savefig(png, format="png", dpi=100)
        picture.value = png.getvalue()

    for slider in (users, margin):
        slider.observe(redraw, "value")
    redraw()
    return Panel([users, margin, sentence, picture])
