"""The saved-file format: a zip of NumPy arrays and one JSON document, with no pickle. See docs/saving.md."""

import json
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from persona_lib.errors import IN_COMMAND, InputError, option, some
from persona_lib.storage.writing import atomic_path

FORMAT_VERSION = 2
#: Other libraries, whose estimators are saved as their attributes.
LIBRARIES = ("implicit", "sklearn")
_SCALARS = (type(None), bool, str, int, float)
_CONTAINERS = (np.ndarray, list, tuple, dict, pd.DataFrame)
KINDS: dict[str, type["Saveable"]] = {}


class Saveable:
    """Gives a class `save`. It declares a stable `tag`, and the fields that it `keeps` beyond its bases'.

    A user's class declares neither. It is saved under its module and name, with all of its attributes.
    """

    saved_tag: ClassVar[str]
    saved_fields: ClassVar[tuple[str, ...]] = ()
    is_built_in: ClassVar[bool]

    def __init_subclass__(cls, tag: str = "", keeps: str = "") -> None:
        cls.saved_tag, cls.is_built_in = tag or f"{cls.__module__}.{cls.__name__}", bool(tag)
        cls.saved_fields = (*cls.saved_fields, *keeps.split())
        KINDS[cls.saved_tag] = cls

    def save(self, path: str | Path) -> None:
        """Write to one file, atomically. `load` opens it again."""
        arrays: dict[str, Any] = {}
        document = json.dumps({"format_version": FORMAT_VERSION, "content": _encode(self, arrays)})
        with atomic_path(path) as draft, draft.open("wb") as file:
            np.savez(file, document=np.frombuffer(document.encode(), np.uint8), **arrays)

    def _to_save(self) -> dict[str, Any]:
        kind = type(self)
        own = [] if kind.is_built_in else vars(self)
        kept = (name for name in own if not isinstance(getattr(kind, name, 0), cached_property))
        return {name: getattr(self, name, None) for name in (*kind.saved_fields, *kept)}

    def _on_load(self) -> None:
        """Make again whatever `_to_save` left out."""


def kind_named(tag: str) -> type[Saveable]:
    if tag not in KINDS:
        module, _, name = tag.rpartition(".")
        module = "MODULE" if module == "__main__" else module
        remedy = f"pass it: persona.load(path, {name})"
        if os.environ.get(IN_COMMAND):
            remedy = f"name it with {option('class', f'{module}:{name}')}"
        raise InputError(
            f"The file holds a {tag!r}, and no file can import a class. If it is yours, {remedy}."
        )
    return KINDS[tag]


def estimator_named(module: str, name: str) -> Any:
    """An estimator's class from one of `LIBRARIES`, if the user's code has imported it. Else None."""
    if module.partition(".")[0] not in LIBRARIES or module not in sys.modules:
        return None
    kind = vars(sys.modules[module]).get(name)
    return kind if isinstance(kind, type) and kind.__module__ == module and hasattr(kind, "fit") else None


def restore(tag: str, fields: dict[str, Any]) -> Any:
    """An object from its saved fields. Only one that has a default in the class may be absent."""
    kind = kind_named(tag)
    absent = [name for name in kind.saved_fields if name not in fields and not hasattr(kind, name)]
    if wrong := absent + [name for name in fields if kind.is_built_in and name not in kind.saved_fields]:
        raise ValueError(f"its {tag} differs from this release's in {some(wrong)}")
    restored = object.__new__(kind)
    vars(restored).update({name: getattr(kind, name, None) for name in kind.saved_fields} | fields)
    restored._on_load()
    return restored


def is_storable(value: Any) -> bool:
    """Whether a part of a user's object would come back from a file as it is."""
    try:
        _encode(value, {}, own=True)
    except (InputError, RecursionError):
        return False
    return True


def _encode(value: Any, arrays: dict[str, Any], own: bool = False) -> Any:
    """A node of the document. What a user's `own` object holds must keep its very type."""

    def tagged(tag: str, *parts: Any) -> dict[str, list[Any]]:
        return {tag: [_encode(part, arrays, own) for part in parts]}

    kind = type(value)
    if isinstance(value, Saveable):
        own = not kind.is_built_in
        return tagged("object", kind.saved_tag, value._to_save())
    if isinstance(value, np.generic):
        return tagged("scalar", np.asarray(value)) if own else value.item()
    if own and _would_change(value):
        raise _refusal(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"text": value.tolist()}
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": [key]}
    if isinstance(value, list | tuple):
        return tagged("list" if isinstance(value, list) else "tuple", *value)
    if isinstance(value, dict):
        return tagged("dict", *value.items())
    if isinstance(value, sparse.csr_array):
        return tagged("csr", value.data, value.indices, value.indptr, value.shape)
    if isinstance(value, sparse.csr_matrix):
        return tagged("csr-matrix", sparse.csr_array(value))
    if isinstance(value, np.dtype) and value.kind in "biuf":
        return tagged("dtype", value.name)
    if isinstance(value, pd.Categorical):
        return tagged("categories", value.codes, value.categories)
    if isinstance(value, pd.Index):
        return tagged("index", value.to_numpy(), value.name)
    if isinstance(value, pd.Series):
        return tagged("series", value.to_numpy(), value.index, value.name)
    if isinstance(value, pd.DataFrame):
        columns = {name: c.array if c.dtype == "category" else c.to_numpy() for name, c in value.items()}
        return tagged("frame", columns, value.index)
    if estimator_named(kind.__module__, kind.__name__) is kind:
        own = True
        return tagged("estimator", kind.__module__, kind.__name__, value.__getstate__() or {})
    raise _refusal(value)


def _would_change(value: Any) -> bool:
    """A subclass, such as a defaultdict, would come back as its base. An array of objects needs a pickle."""
    if type(value) is np.ndarray and value.dtype.hasobject:
        return value.dtype != object or any(type(entry) not in _SCALARS for entry in value.flat)
    if isinstance(value, pd.Series | pd.Index):
        return not isinstance(value.dtype, np.dtype | pd.StringDtype) or isinstance(value, pd.MultiIndex)
    if isinstance(value, pd.Categorical):
        return value.ordered or value.categories.inferred_type != "string"
    if type(value) is pd.DataFrame:
        columns = [value.columns, *(column for _, column in value.items() if column.dtype != "category")]
        return not value.columns.is_unique or any(map(_would_change, columns))
    return isinstance(value, _SCALARS + _CONTAINERS) and type(value) not in _SCALARS + _CONTAINERS


def _refusal(value: Any) -> InputError:
    return InputError(
        f"This {type(value).__name__} cannot be saved: keep arrays, tables and plain values only."
    )
