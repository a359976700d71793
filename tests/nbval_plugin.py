"""Give nbval a numeric tolerance and eyes for figures, and skip the replication where its data is absent.

nbval compares text exactly, and pictures not at all. Sums of float32 differ between processors, which can
swap two items in a list and so move a mean slightly. Under numba's generic processor and OpenBLAS's Nehalem
kernels, every chapter on generated data passes this: words, whole numbers and decimals of one or two digits
must be equal. A longer decimal, or a percentage with a decimal, may round the other way, and move by
RELATIVE of its size.

On a small real catalogue, rounding can also tip one fold's search to another setting. Without FMA, that
moves a gain in chapter 09 by 1.2 points, and one verdict with it. Cells tagged "searched" allow for this.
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
A_SEARCH = 1.5  # points of a percentage, or verdicts in a count
NUMBER, VERDICT = re.compile(r"([-+]?\d+(?:\.\d+)?)"), re.compile("holds|fails|cannot tell")


def close(first, second, is_percent=False):
    first, second = (Decimal(number.replace("−", "-")) for number in (first, second))
    last_place = Decimal(10) ** min(first.as_tuple().exponent, second.as_tuple().exponent)
    size = max(abs(first), abs(second))
    rounding = last_place if is_percent and last_place < 1 else min(last_place, size / 100)
    return abs(first - second) <= rounding + RELATIVE * size


def agree(first, second):
    """Whether two outputs say the same. Spaces are ignored, as a minus sign shifts a table's columns."""
    first, second = MEASURED.split(first), MEASURED.split(second)
    if len(first) != len(second):
        return False
    same_words = all(a.split() == b.split() for a, b in zip(first[::2], second[::2], strict=True))
    are_percent = (after.startswith("%") for after in first[2::2])
    return same_words and all(map(close, first[1::2], second[1::2], are_percent))


def agree_after_a_search(first, second):
    first, second = (NUMBER.split(VERDICT.sub("", text)) for text in (first, second))
    pairs = zip(first[1::2], second[1::2], strict=True)
    return first[::2] == second[::2] and all(abs(float(a) - float(b)) <= A_SEARCH for a, b in pairs)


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
    is_searched = "searched" in cell.cell.metadata.get("tags", ())
    for read, same in ((shown, agree_after_a_search if is_searched else agree), (panels, draw_the_same)):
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
