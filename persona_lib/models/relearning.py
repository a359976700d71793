"""Save a user's model that holds what no file can, such as a forest or a network, by learning that again.

The file keeps the settings and the training data in any case. It adds some scores, to check the new fit by.
"""

import inspect
from copy import copy, deepcopy
from typing import Any

import numpy as np

from persona_lib.errors import InputError, some
from persona_lib.models.profiles import Profiles
from persona_lib.storage.format import is_storable

_NOTE = "_to_learn_again"
_USERS, _ITEMS = 32, 2000
_KEEP_ARRAYS = "keep what was learnt in arrays, and make the object from those in a cached_property"


def leave_out(model: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that can be stored, and a note of the rest, once it is shown that they will come back."""
    lost = [name for name in fields if name not in model.saved_fields and not is_storable(fields[name])]
    if not lost:
        return fields
    refusal = f"{type(model).__name__} cannot be saved, as no file can hold its {some(lost)}"
    for name, argument in inspect.signature(type(model)).parameters.items():
        if name in lost and fields[name] is not argument.default:
            raise InputError(
                f"{refusal}. Let {name} be a plain value or an unfitted estimator, and in learn make the "
                "object from it, or fit a copy."
            )
    if model._data is not None and model.data.users.empty:
        raise InputError(f"{refusal}. For newcomers only, {_KEEP_ARRAYS}.")
    kept = {name: value for name, value in fields.items() if name not in lost}
    kept[_NOTE] = lost, _some_scores(model)
    reopened = copy(model)
    reopened.__dict__ = dict(kept)
    if not _comes_back(reopened):
        raise InputError(
            f"{refusal}, and a second fit gives other scores. Give whatever is random a seed, as in "
            f"random_state=self.seed, or {_KEEP_ARRAYS}."
        )
    return kept


def learn_again(model: Any) -> None:
    """Complete a model that was just read from a file."""
    try:
        if _NOTE in vars(model) and not _comes_back(model):
            raise ValueError("its scores are not those that were saved")
    except Exception as error:  # the user's code may raise anything, and the file is not to blame
        raise InputError(
            f"{type(model).__name__} is fitted again on loading, but {type(error).__name__}: {error}. "
            "Use the code and the libraries that it was saved with, or fit and save it anew."
        ) from error


def _comes_back(model: Any) -> bool:
    lost, expected = vars(model).pop(_NOTE)
    twin = type(model)(**deepcopy(model.settings))
    if model._data is not None:
        twin.fit(model.data)
    if absent := [name for name in lost if name not in vars(twin)]:
        raise InputError(f"{type(model).__name__} must set {some(absent)} in __init__ or learn to be saved")
    vars(model).update({name: vars(twin)[name] for name in lost})
    rounding = 1e-3 * np.std(expected[np.isfinite(expected)]) if np.isfinite(expected).any() else 0
    return np.allclose(_some_scores(model), expected, rtol=1e-6, atol=rounding, equal_nan=True)


def _some_scores(model: Any) -> np.ndarray:
    if model._data is None:
        return np.empty(0)
    rows = np.unique(np.linspace(0, len(model.data.users) - 1, _USERS).astype(int))
    scores = model.scorer(Profiles.of(model.data, rows))(slice(0, len(rows)))
    return np.array(scores[:, :: 1 + scores.shape[1] // _ITEMS])
