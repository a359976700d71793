"""Write files whole or not at all, with users' text kept as text."""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from persona_lib.errors import InputError

if TYPE_CHECKING:  # a command starts its kernel sooner without pandas
    import pandas as pd


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A draft to write, which replaces `path` only once it is complete."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}-{path.name}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)  # a file that was private stays private
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Make a folder, and refuse it now if the results could not be written there later."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Nothing can be written to {folder} ({error.strerror}). Choose another --out."
        ) from error


def write_table(table: "pd.DataFrame", path: str | Path) -> None:
    """Write `csv_bytes` to a file."""
    with atomic_path(path) as draft:
        draft.write_bytes(csv_bytes(table))


def csv_bytes(table: "pd.DataFrame") -> bytes:
    """CSV in UTF-8, without the index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.rename(columns=_inert)
    for name, column in safe.items():
        if column.dtype.kind not in "biufc":
            safe[name] = column.map({value: _inert(value) for value in column.dropna().unique()})
    return safe.to_csv(index=False).encode()


def _inert(value: object) -> object:
    is_formula = isinstance(value, str) and re.match(r"\s*[=+@-]|[\t\r]", value)
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-]\d+(\.\d+)?", str(value)) else value
