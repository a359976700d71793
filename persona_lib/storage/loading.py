"""Open a saved file of any version."""

import json
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from persona_lib.errors import InputError
from persona_lib.storage.format import FORMAT_VERSION, Saveable, estimator_named, kind_named, restore
from persona_lib.storage.migration import from_version_1


def load(path: str | Path, *classes: type[Saveable]) -> Any:
    """The model, study, verdict or dataset that `save` wrote to `path`, in this release or an earlier one.

    A class of your own must have been imported. Pass it in `classes` if its module has another name now.
    """
    if not all(isinstance(kind, type) and issubclass(kind, Saveable) for kind in classes):
        raise InputError("After the path, load takes classes of your own, such as load(path, MyModel).")
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file.")
    for package in (
        "models",
        "elicitation",
        "onboarding",
        "studies",
        "findings",
    ):  # importing names the kinds
        for module in walk_packages(import_module(name := f"persona_lib.{package}").__path__, f"{name}."):
            import_module(module.name)
    tags = {kind.__name__: kind.saved_tag for kind in classes}

    def builder(tag: str) -> Callable[..., Any]:
        if "." in tag:  # a user's class, which is asked for before the estimators that it would import
            tag = kind_named(tags.get(tag.rpartition(".")[2], tag)).saved_tag
        return partial(from_version_1 if version == 1 else restore, tag)

    with Path(path).open("rb") as file:
        try:
            arrays: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if member := arrays.zip.testzip():  # NumPy alone would parse an array before checking its sum
                raise ValueError(f"{member} fails its checksum")
            document = json.loads(arrays["document"].tobytes())
            if (version := document["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade persona_lib to open this newer file."
                )
            return _decode(document["content"], arrays, builder)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # damage can surface as almost any error
            raise InputError(f"{path} is damaged, or was not saved by persona_lib ({error}).") from error


def _decode(node: Any, arrays: Any, builder: Callable[[str], Any]) -> Any:
    if not isinstance(node, dict):
        return node
    ((tag, encoded),) = node.items()
    if tag == "object":
        return builder(encoded[0])(_decode(encoded[1], arrays, builder))
    parts = [_decode(part, arrays, builder) for part in encoded]
    match tag:
        case "array":
            return arrays[parts[0]]
        case "text":
            return np.array(parts, dtype=object)
        case "list":
            return parts
        case "tuple":
            return tuple(parts)
        case "dict":
            return dict(parts)
        case "csr":
            matrix = sparse.csr_array(tuple(parts[:3]), shape=parts[3])
            matrix.check_format(full_check=True)
            return matrix
        case "csr-matrix":
            return sparse.csr_matrix(parts[0])
        case "scalar":
            return parts[0][()]
        case "dtype":
            return np.dtype(parts[0])
        case "estimator":
            return _estimator(*parts)
        case "categories":
            return pd.Categorical.from_codes(parts[0], parts[1].astype(str))
        case "index":
            return pd.Index(parts[0], name=parts[1])
        case "series":
            return pd.Series(parts[0], index=parts[1], name=parts[2])
        case "frame":
            return pd.DataFrame(parts[0], index=parts[1])
    raise ValueError(f"unknown entry {tag!r}")


def _estimator(module: str, name: str, state: dict[str, Any]) -> Any:
    if not (kind := estimator_named(module, name)):
        raise InputError(
            f"The file holds a {f'{module}.{name}'!r}, which is no estimator that has been imported. "
            "Import it at the top of your model's module, with the release of its library that saved it."
        )
    estimator = object.__new__(kind)
    getattr(estimator, "__setstate__", vars(estimator).update)(state)
    return estimator
