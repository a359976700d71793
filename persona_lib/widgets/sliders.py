"""A slider for each trait, with the recommendations changing as they move."""

import ipywidgets

from persona_lib.models.base import Recommender
from persona_lib.widgets.lists import list_html
from persona_lib.widgets.still import Panel


def trait_sliders(model: Recommender, n: int = 8) -> ipywidgets.Widget:
    """What a fitted model recommends to a newcomer with no likes, for any personality."""
    low, high = model.data.trait_scale
    sliders = {
        trait: ipywidgets.FloatSlider(
            (low + high) / 2,
            min=low,
            max=high,
            step=(high - low) / 40,
            description=trait,
            style={"description_width": "10em"},
            layout={"width": "26em"},
        )
        for trait in model.data.traits
    }
    shown = ipywidgets.HTML()

    def update(_: object = None) -> None:
        shown.value = list_html(model, n, traits={trait: slider.value for trait, slider in sliders.items()})

    for slider in sliders.values():
        slider.observe(update, "value")
    update()
    return Panel([ipywidgets.VBox(list(sliders.values())), shown], layout={"flex_flow": "row wrap"})
