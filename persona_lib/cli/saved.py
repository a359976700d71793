"""Open the model that a command names."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from persona_lib.models.named import own_class
from persona_lib.storage.loading import load


def open_saved(path: str, classes: Sequence[str]) -> Any:
    """Only the modules that `--class` names are imported, and they may lie in the current folder."""
    if classes:
        sys.path.insert(0, os.getcwd())
    return load(path, *map(own_class, classes))
