"""The first step: a file or DataFrame becomes a `Table`. A format is told by content, as names mislead."""

import codecs
import io
import os
import re
import zipfile
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet
import pyreadstat
from python_calamine import CalamineWorkbook, SheetVisibleEnum
from xopen import xopen

from persona_lib.data.reading.columns import HEADER_ROWS, TRAIT_ROLES, Columns, is_unnamed, listed, untyped
from persona_lib.data.reading.delimited import DOUBLE_COLON, split_text
from persona_lib.data.reading.limits import check_shape, check_size
from persona_lib.data.reading.options import Settings
from persona_lib.data.reading.table import TEXT, Table, as_numbers, cell_text
from persona_lib.errors import InputError, check_choice, option, some

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_ZIP, _OLD_EXCEL, _PARQUET, _SPSS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", (b"$FL2", b"$FL3")
_STATA = rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"
_MARKS: dict[str, Any]
_MARKS = {"utf-8-sig": codecs.BOM_UTF8, "utf-32": codecs.BOM_UTF32_LE, "utf-16": (b"\xff\xfe", b"\xfe\xff")}
_MOVIELENS = {3: "item,title,genres", 4: "user,item,rating,timestamp", 5: "user,gender,age,occupation,zip"}


def open_table(source: Source, holds: str, settings: Settings) -> Table:
    """The table in a file or DataFrame. `holds` is its name in the options, such as "traits"."""
    pa.default_memory_pool().release_unused()  # Arrow holds on to what an earlier table took
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, f"The table of {holds}", holds, settings, first_row=0)
    elif not isinstance(source, str | os.PathLike):
        raise InputError(f"The {holds} must be a file's path or a DataFrame, not a {type(source).__name__}.")
    elif not (path := Path(source).expanduser()).is_file():
        raise InputError(f"{source}: there is no such file. Check the path to the {holds}.")
    else:
        try:
            table = _from_file(path, holds, settings)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own for a damaged file
            raise InputError(f"{path.name} cannot be read ({error}). Export or copy it again.") from error
    if table.cells.empty:
        raise table.error(f"there are no rows of {holds}. It needs a header, and rows below it.")
    settings.columns.seen |= dict.fromkeys(table.cells.columns)
    return table


def _from_file(path: Path, holds: str, settings: Settings) -> Table:
    label, content = path.name, _unpacked(path)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _from_grid(*_sheet(content, label, holds, settings), holds, settings)
    if content.startswith(_PARQUET):
        return _from_frame(_frame(_parquet(content, label)), label, holds, settings)
    if content.startswith(_SPSS) or re.match(_STATA, content):
        read = pyreadstat.read_sav if content.startswith(_SPSS) else pyreadstat.read_dta
        about = read(io.BytesIO(content), metadataonly=True)[1]
        check_shape(label, about.number_rows or 0, len(about.column_names))
        table = _from_frame(read(io.BytesIO(content))[0], label, holds, settings)
        table.labels, table.titles = about.variable_value_labels, about.column_names_to_labels
        return table
    content = _as_utf8(content, label, holds, settings)
    if re.match(rb'\s*\[\s*\{\s*"', content):
        raise InputError(f"{label} is one JSON list. Save it as JSON Lines, with an object on each line.")
    if re.match(rb'\s*\{\s*"', content):
        check_size(label, content.count(b"\n"), "rows")
        return _from_frame(_frame(_json_lines(content)), label, holds, settings)
    grid, delimiter = split_text(content, label, holds, settings)
    del content
    return _from_grid(grid, label, holds, settings, delimiter)


def _unpacked(path: Path) -> bytes:
    check_size(path.name, path.stat().st_size, "bytes")
    content = path.read_bytes()
    if content.startswith(_ZIP) and not _is_workbook(archive := zipfile.ZipFile(io.BytesIO(content))):
        files = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(files) != 1:
            raise InputError(
                f"{path.name} holds {len(files)} files ({some(files)}). Unpack it, and name one."
            )
        return _within_limit(archive.open(files[0]), path.name)
    stream = xopen(packed := io.BytesIO(content), "rb", threads=0)
    return content if stream is packed else _within_limit(stream, path.name)


def _within_limit(stream: IO[bytes], label: str) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**20):
        check_size(label, content.tell() + content.write(block), "bytes")
    return content.getvalue()


def _as_utf8(content: bytes, label: str, holds: str, settings: Settings) -> bytes:
    marked = (name for name, mark in _MARKS.items() if content.startswith(mark))
    encoding = next(marked, settings.of("encoding", holds) or "utf-8")
    example = settings.advice("encoding", "cp1252", holds)
    remedy = f"Save it as CSV in UTF-8, or give its encoding, such as {example} for Western Windows."
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).encode()
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. {remedy}") from error
    except UnicodeDecodeError as error:
        line = len(re.findall(r"\r\n?|\n", content[: error.start].decode(encoding, "replace"))) + 1
        raise InputError(f"{label}, line {line}: this is not text in {encoding}. {remedy}") from error
    if b"\0" in content:
        raise InputError(f"{label} is in no format that can be read, nor text in {encoding}. {remedy}")
    if not re.search(rb"[^\s\x1a]", content):
        raise InputError(f"{label} holds no table. It needs a header, then a row per like or person.")
    return content.removesuffix(b"\x1a")  # the end-of-file mark of old Windows programs


def _json_lines(content: bytes) -> pa.Table:
    """Arrow takes any text like a date for one, and so would respell an id."""
    blocks = pyarrow.json.ReadOptions(block_size=2**23)
    lines = pyarrow.json.read_json(pa.BufferReader(content), blocks)
    if dates := [(one.name, pa.string()) for one in lines.schema if pa.types.is_timestamp(one.type)]:
        as_text = pyarrow.json.ParseOptions(explicit_schema=pa.schema(dates))
        return pyarrow.json.read_json(pa.BufferReader(content), blocks, as_text).select(lines.column_names)
    return lines


def _parquet(content: bytes, label: str) -> pa.Table:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
    check_shape(label, file.metadata.num_rows, file.metadata.num_columns)
    batches, size = [], 0
    for batch in file.iter_batches(2**14):  # repeated text is stored once, so only reading shows its size
        batches.append(batch)
        check_size(label, size := size + batch.nbytes, "bytes")
    return pa.Table.from_batches(batches, file.schema_arrow)


def _frame(table: pa.Table) -> pd.DataFrame:
    """Integers with gaps must not pass through floats."""
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return bool({"[Content_Types].xml", "content.xml"} & set(archive.namelist()))


def _sheet(content: bytes, label: str, holds: str, settings: Settings) -> tuple[pd.DataFrame, str]:
    """The named sheet, or the one whose header fits what it `holds`, from its header down, and its label."""
    if content.startswith(_ZIP):
        _check_sheet_sizes(zipfile.ZipFile(io.BytesIO(content)), label)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    if (sheet := settings.of("sheet", holds)) is not None:
        check_choice(f"sheet of {label}", sheet, book.sheet_names)
    is_excel = b"opendocument" not in content[:100]
    pages = {
        name: book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in listed(sheet) or names
    }
    wanted = {
        "traits": {"user", *TRAIT_ROLES},
        "attributes": {"user", "about"},
        "item_names": {"item", "name"},
        "item_attributes": {"item", "name", "maker"},
    }
    fitting, starts, merits = wanted.get(holds, {"user", "item"}), {}, {}
    for name in (name for name, page in pages.items() if page.height):
        head = [list(map(cell_text, row)) for row in pages[name].to_python(False, HEADER_ROWS)]
        starts[name], (_, width) = settings.columns.find_header(head)
        roles = settings.columns.roles(head[starts[name]])
        merits[name] = (len(roles & fitting), "item" not in roles - fitting, width > 0)
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) != 1:
        choose = settings.advice("sheet", "its name", holds)
        raise InputError(f"{label}: {some(best) or 'no sheet'} could hold the {holds}. Choose with {choose}.")
    page, start = pages[best[0]], starts[best[0]] if settings.of("header", holds) in (None, True) else 0
    check_shape(label, page.height - 1, page.width)
    rows = [list(map(cell_text, row)) for row in page.to_python(False)]
    for (top, left), (bottom, _) in (
        page.merged_cell_ranges or ()
    ):  # a merged cell belongs to each of its rows
        for row in rows[top + 1 : bottom + 1] if top > start and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=TEXT)[start:], f"{label}, sheet {best[0]!r}"


def _check_sheet_sizes(archive: zipfile.ZipFile, label: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far away could fill the memory."""
    check_size(label, sum(member.file_size for member in archive.infolist()), "bytes")
    for member in archive.namelist():
        with archive.open(member) as file:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', file.read(4096))
        if corner:
            width = sum(26**power * (letter - 64) for power, letter in enumerate(corner[1][::-1]))
            check_size(label, width * int(corner[2]), "cells in a sheet")


def _names(cells: Any, width: int, label: str) -> list[str]:
    """A header's names, given or read. A column without one, or with an earlier one's, gets its position."""
    cells = [""] * width if cells is False else cells.split(",") if isinstance(cells, str) else listed(cells)
    if len(cells) != width:
        raise InputError(f"{label} has {width} columns, and {option('header')} names {len(cells)}.")
    names: dict[str, None] = {}
    for place, cell in enumerate(cells, start=1):
        name = untyped(cell_text(cell).strip()) or f"column {place}"
        names[f"{name} (column {place})" if name in names else name] = None
    return list(names)


def _sequences(header: Any) -> set[str]:
    return {untyped(name) for cell in header if (name := str(cell).strip()).endswith(":token_seq")}


def _is_blank(text: pd.Series) -> np.ndarray:
    return ((text == "") | text.str.isspace()).to_numpy(bool)


def _is_data(grid: pd.DataFrame) -> bool:
    """Whether the first row is like the rest: no usual name, and numbers above numbers but no word."""
    first = grid.iloc[0].str.strip()
    above, below = (np.isfinite(as_numbers(grid.iloc[row].str.strip())) for row in (0, min(len(grid) - 1, 4)))
    counted = list(first) == list(map(str, range(len(first))))  # as pandas writes a nameless table
    if counted or first.iloc[0] == "" or Columns().roles(list(first)) & {"user", "item"}:
        return False
    return bool((above & below).any() and not (below & ~above & (first != "")).any())


def _from_grid(grid: pd.DataFrame, label: str, holds: str, settings: Settings, delimiter: str = "") -> Table:
    """The table under a grid's first row, without blank rows and columns."""
    header = settings.of("header", holds)
    if header is None and _is_data(grid) and not (settings.layout == "wide" and holds == "likes"):
        header = _MOVIELENS.get(grid.shape[1]) if delimiter == DOUBLE_COLON else None
        if header is None:
            advice = Table(label, holds, grid, settings, list(grid.columns)).no_header()
            raise InputError(
                f"{label} seems to have no header: row {grid.index[0]} looks like the rest. {advice}. If "
                f"that row is the header, give {settings.advice('header', True, holds)}."
            )
    in_file = header in (None, True)
    names = _names(grid.iloc[0] if in_file else header, grid.shape[1], label)
    cells = blank = grid.iloc[int(in_file) :].set_axis(names, axis=1)
    for name in names:
        if not blank.empty:
            blank = blank[_is_blank(blank[name])]
    filled = [name for name in names if not is_unnamed(name) or not _is_blank(cells[name]).all()]
    table = Table(
        label, holds, (cells.drop(blank.index) if len(blank) else cells)[filled], settings, names, delimiter
    )
    table.sequences = _sequences(grid.iloc[0])
    if grid.index[0] > 1:
        table.note(f"the table starts in row {grid.index[0]}.")
    return table


def _from_frame(frame: pd.DataFrame, label: str, holds: str, settings: Settings, first_row: int = 1) -> Table:
    """Named levels of the index become columns. A DataFrame's rows are counted from 0, as by `iloc`."""
    check_shape(label, *frame.shape)
    header = settings.of("header", holds)
    names = _names(frame.columns if header in (None, True) else header, frame.shape[1], label)
    sequences = _sequences(frame.columns)
    frame, rows = frame.set_axis(names, axis=1), pd.RangeIndex(first_row, first_row + len(frame))
    named = [name for name in frame.index.names if name is not None and name not in names]
    cells = (frame.reset_index(named) if named else frame).set_axis(rows).rename(columns=str)
    labels = None if named else pd.Series(frame.index.get_level_values(0), index=rows)
    return Table(label, holds, cells, settings, names, row_labels=labels, sequences=sequences)
