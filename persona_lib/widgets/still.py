"""What a widget shows where no kernel runs: in a page, in the book, or in a notebook that was just opened."""

import base64
import html
from typing import Any

import ipywidgets

NOTE = "This is a still of a widget. To play with it, run the notebook in Jupyter, as with make lab."


class Panel(ipywidgets.VBox):
    """A box that also displays as plain HTML, which Jupyter uses only if it cannot show the live one."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        frame = "border: 1px dashed #888; padding: 0.5em 1em; overflow-x: auto"
        still = f'<div class="still mathjax_ignore" style="{frame}">{_still(self)}<p><i>{NOTE}</i></p></div>'
        return super()._repr_mimebundle_(**options) | {"text/html": still, "text/plain": NOTE}


def _still(widget: ipywidgets.Widget) -> str:
    match widget:
        case ipywidgets.Box():
            return f"<div>{' '.join(map(_still, widget.children))}</div>"
        case ipywidgets.HTML():
            return f"<div>{widget.value}</div>"
        case ipywidgets.Image():
            source = f"data:image/png;base64,{base64.b64encode(widget.value).decode()}"
            return f'<img alt="The figure at these settings" src="{source}">'
        case ipywidgets.Button():
            return f"<button disabled>{html.escape(widget.description)}</button>"
        case ipywidgets.Text():
            return "<input disabled>"
    return f"<div>{html.escape(widget.description)}: <b>{widget.value:g}</b></div>"  # a slider
