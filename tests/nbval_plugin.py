"""Give nbval a numeric tolerance, and skip the replication where its data is absent.

nbval compares text exactly. Sums of float32 differ between processors, which can swap two items in a list
and so move a mean slightly. Here words and whole numbers must still be equal, but a decimal or a percentage
may move by one in its last printed place, plus RELATIVE of its size.
"""

import os
import re
from decimal import Decimal
from functools import partial

import pytest

from tools.refresh import NEEDS_REAL_DATA, is_progress

RELATIVE = Decimal("0.005")
MEASURED = re.compile(r"(?<![\w.])([-+−]?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+|(?=%)))")


def close(first, second):
    first, second = (Decimal(number.replace("−", "-")) for number in (first, second))
    last_place = Decimal(10) ** min(first.as_tuple().exponent, second.as_tuple().exponent)
    return abs(first - second) <= last_place + RELATIVE * max(abs(first), abs(second))


def agree(first, second):
    """Whether two outputs say the same. Spaces are ignored, as a minus sign shifts a table's columns."""
    first, second = MEASURED.split(first), MEASURED.split(second)
    if len(first) != len(second):
        return False
    same_words = all(a.split() == b.split() for a, b in zip(first[::2], second[::2], strict=True))
    return same_words and all(map(close, first[1::2], second[1::2]))


def shown(outputs):
    """The text that a reader sees in each output, in order. Pictures count only by their size."""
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


def compare_outputs(cell, computed, committed):
    computed, committed = shown(computed), shown(committed)
    cell.comparison_traceback = ["Committed:", *committed, "", "Computed now:", *computed]
    return len(computed) == len(committed) and all(map(agree, computed, committed))


def pytest_collection_modifyitems(items):
    for cell in (item for item in items if item.path.suffix == ".ipynb"):
        cell.compare_outputs = partial(compare_outputs, cell)
        if cell.path.name.startswith(NEEDS_REAL_DATA) and not os.environ.get("PERSONA_DATA"):
            reason = "needs the real datasets: set PERSONA_DATA to their folder (see data/README.md)"
            cell.parent.add_marker(pytest.mark.skip(reason=reason))
