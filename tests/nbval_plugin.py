"""Give nbval a numeric tolerance and eyes for figures, and skip the replication where its data is absent.

nbval compares text exactly, and pictures not at all. Sums of float32 differ between processors, which can
swap two items in a list and so move a mean slightly. Under numba's generic processor and OpenBLAS's Nehalem
and Sandybridge kernels, chapters 01 to 03 print the same numbers, and no point of a figure moves by more
than 0.00003 of its panel's range. So words, whole numbers and numbers of one or two digits must be equal.
A longer decimal may round the other way, and move by RELATIVE of its size.
"""

import os
import re
from decimal import Decimal
from functools import partial

import numpy as np
import pytest

from persona_lib.runs.pages import is_progress
from tools.refresh import NEEDS_REAL_DATA

RELATIVE = Decimal("0.0001")
OF_THE_RANGE = 0.002  # how far a figure's point may move: less than a pixel
MEASURED = re.compile(r"(?<![\w.])([-+−]?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+|(?=%)))")


def close(first, second):
    first, second = (Decimal(number.replace("−", "-")) for number in (first, second))
    last_place = Decimal(10) ** min(first.as_tuple().exponent, second.as_tuple().exponent)
    size = max(abs(first), abs(second))
    return abs(first - second) <= min(last_place, size / 100) + RELATIVE * size


def agree(first, second):
    """Whether two outputs say the same. Spaces are ignored, as a minus sign shifts a table's columns."""
    first, second = MEASURED.split(first), MEASURED.split(second)
    if len(first) != len(second):
        return False
    same_words = all(a.split() == b.split() for a, b in zip(first[::2], second[::2], strict=True))
    return same_words and all(map(close, first[1::2], second[1::2]))


def shown(outputs):
    """The text that a reader sees in each output, in order."""
    texts, stream = [], None
    for output in (output for output in outputs if not is_progress(output)):
        data = output.get("data", {})
        text = (
            output.get("text") or output.get("evalue") or data.get("text/html") or data.get("text/plain", "")
        )
        if stream and stream == output.get("name"):
            text = texts.pop() + text
        texts.append(text)
        stream = output.get("name")
    return texts


def panels(outputs):
    """What each panel of each figure draws, as `Chapter.figure` noted it."""
    return [panel for output in outputs for panel in output.get("metadata", {}).get("drawn", ())]


def draw_the_same(first, second):
    def near(axis):
        ours, theirs = (np.array(panel[axis].split(), float) for panel in (first, second))
        finite = ours[np.isfinite(ours)]
        reach = OF_THE_RANGE * np.ptp(finite) if len(finite) else 0
        return len(ours) == len(theirs) and np.allclose(ours, theirs, float(RELATIVE), reach, equal_nan=True)

    return agree(first["words"], second["words"]) and near("x") and near("y")


def compare_outputs(cell, computed, committed):
    for read, same in ((shown, agree), (panels, draw_the_same)):
        now, before = read(computed), read(committed)
        if len(now) != len(before) or not all(map(same, now, before)):
            cell.comparison_traceback = ["Committed:", *map(str, before), "", "Computed now:", *map(str, now)]
            return False
    return True


def pytest_collection_modifyitems(items):
    # Workers take whole files in this order. A long one that started last would leave the others idle.
    items.sort(
        key=lambda item: (not item.path.name.startswith(NEEDS_REAL_DATA), item.path.suffix != ".ipynb")
    )
    for cell in (item for item in items if item.path.suffix == ".ipynb"):
        cell.compare_outputs = partial(compare_outputs, cell)
        if cell.path.name.startswith(NEEDS_REAL_DATA) and not os.environ.get("PERSONA_DATA"):
            reason = "needs the real datasets: set PERSONA_DATA to their folder (see data/README.md)"
            cell.parent.add_marker(pytest.mark.skip(reason=reason))
