"""Models and metrics of the user's own, named as text in a sweep, a notebook's parameters or a command."""

import inspect
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import persona_lib
from persona_lib.errors import InputError, check_choice
from persona_lib.models.base import Recommender


def imported(name: object) -> Any:
    """What "module:name" stands for. This runs the module, so the text must never come from a saved file."""
    if not isinstance(name, str) or not re.fullmatch(r"\w+(\.\w+)*:\w+", name) or ".py:" in name:
        raise InputError(f"Write module:name, such as 'mine:MyModel' for a class in mine.py, not {name!r}.")
    path, attribute = name.split(":")
    try:
        module = import_module(path)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name} cannot be imported: there is no module {error.name!r}. Install it, or put it beside "
            "the notebook or the sweep file (for a command, in the current folder)."
        ) from error
    check_choice(f"name in {path}", attribute, [name for name in dir(module) if not name.startswith("__")])
    return getattr(module, attribute)


def own_class(name: object) -> type[Recommender]:
    """The class of model that "module:Class" stands for."""
    kind = imported(name)
    if not (isinstance(kind, type) and issubclass(kind, Recommender)):
        raise InputError(f"{name} is not a subclass of persona.Recommender. Wrap it in one.")
    return kind


def own_models(parameter: Any) -> dict[str, Recommender]:
    """Models by label, from None, "module:Class", {"module:Class": {settings}}, or a list of those.

    A label is the class's name with any settings. The module is added where that name is taken.
    """
    wanted = [
        pair
        for entry in _listed(parameter)
        for pair in (entry.items() if isinstance(entry, Mapping) else [(entry, None)])
    ]
    models = {}
    for name, settings in wanted:
        kind, settings = own_class(name), {} if settings is None else settings
        try:
            inspect.signature(kind).bind(**settings)
        except TypeError as error:
            raise InputError(f"{name} cannot be made with the settings {settings!r}: {error}.") from error
        short = name.partition(":")[2]
        namesakes = {other for other, _ in wanted if str(other).endswith(f":{short}")}
        label = name if len(namesakes) > 1 or short in dir(persona_lib) else short
        if settings:
            label += f"({', '.join(f'{key}={value!r}' for key, value in settings.items())})"
        models[label] = kind(**settings)
    return models


def own_metrics(parameter: Any) -> list[Any] | None:
    """A study's `metrics`, from None, one name or a list. Each "module:function" becomes that function."""
    metrics = []
    for name in _listed(parameter):
        is_own = isinstance(name, str) and ":" in name
        metrics.append(imported(name) if is_own else name)
        if is_own and not callable(metrics[-1]):
            raise InputError(f"The metric {name} is not a function.")
    return metrics or None


def _listed(parameter: Any) -> list[Any]:
    return list(parameter) if isinstance(parameter, list | tuple) else [parameter] if parameter else []
