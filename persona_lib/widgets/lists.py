"""A list of recommendations, for the widgets that show one."""

import html
from collections.abc import Iterable
from typing import Any

from persona_lib.models.base import Recommender


def list_html(model: Recommender, n: int, **known: Any) -> str:
    """The model's best items as a numbered list."""
    return names_html(map(model.data.item_name, model.recommend(n=n, **known)["item"]))


def names_html(names: Iterable[str]) -> str:
    """A numbered list. Names stay text, whatever they hold."""
    return f'<ol class="mathjax_ignore">{"".join(f"<li>{html.escape(name)}</li>" for name in names)}</ol>'
