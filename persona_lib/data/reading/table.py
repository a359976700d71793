"""A user's table, whose cells are read as ids or numbers with messages that say where a fault is."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.ids import as_id
from persona_lib.data.reading.columns import Selection, is_unnamed, plain, select
from persona_lib.data.reading.options import Settings
from persona_lib.errors import InputError, option, some
from persona_lib.traits.answers import NO_VALUE, label_step, printed_number

TEXT = pd.StringDtype("pyarrow")
TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
YES_NO = dict.fromkeys(["true", "yes", "y", "x", "like", "liked", "checked", "selected", "mentioned"], "1")
YES_NO |= dict.fromkeys(
    ["false", "no", "n", "dislike", "disliked", "unchecked", "not selected", "not mentioned"], "0"
)
YES_NO |= {"up": "1", "thumbs up": "1", "upvote": "1", "down": "0", "thumbs down": "0", "downvote": "0"}
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_GROUPED = r"[1-9]\d{0,2}([.,]\d{3})+"


def cell_text(cell: object) -> str:
    """A typed cell as text. A float past 15 digits keeps its exponent, as it cannot be trusted as an id."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    exact_below = 2**24 if isinstance(cell, np.float32) else 1e15
    if isinstance(cell, float | np.floating) and abs(float(cell)) >= exact_below:
        return f"{cell:.14E}"
    return as_id(cell)


def distinct_text(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A code per cell, and the unpadded text of each code. Cleaning these is quicker than cleaning cells."""
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise InputError(f"Column {cells.name!r} holds lists. Give each value a row of its own.") from error
    if isinstance(distinct.dtype, pd.CategoricalDtype):
        distinct = distinct.astype(distinct.categories.dtype)
    if not (isinstance(distinct.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(distinct)):
        distinct = [cell_text(cell) for cell in distinct.to_numpy()]
    text = pd.Series(distinct).astype(TEXT).str.strip().str.strip("\ufeff\u200b")
    # A missing cell has code −1, which picks the empty text at the end.
    return codes, pd.concat([text, pd.Series([""], dtype=TEXT)], ignore_index=True)


def as_numbers(text: pd.Series, labelled: bool = False) -> np.ndarray:
    """Text with a decimal point or comma as numbers, and anything else as NaN. "Best 8" is `labelled`."""
    pointed = text.str.replace(",", ".")
    is_number = pointed.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?").to_numpy(bool)
    numbers = pointed.where(is_number).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan, copy=True)
    if labelled:
        numbers[~is_number] = [printed_number(cell) for cell in text[~is_number]]
    return numbers


def as_dates(text: pd.Series) -> pd.Series:
    """Text as dates, and anything else as NaT. So is 01/02/2024, unless another date shows the order."""
    orders = (text.str.replace(_YEAR_LAST, iso, regex=True) for iso in (r"\3-\2-\1", r"\3-\1-\2"))
    first, second = (pd.to_datetime(order, format="ISO8601", errors="coerce", utc=True) for order in orders)
    undecided = first.count() == second.count()
    dates = first.where(first == second) if undecided else max(first, second, key=pd.Series.count)
    named = text[text.str.match(r"(\d\d?\W+[A-Za-z]{3,9}|[A-Za-z]{3,9}\W+\d\d?)\W+\d{4}")]
    return dates.combine_first(pd.to_datetime(named, format="mixed", errors="coerce", utc=True))


@dataclass
class Table:
    """`cells` is indexed by the row numbers that the user sees. `holds` is its name in the options.

    `header` lists the columns as positions count them. `row_labels` is a DataFrame's own index, and `labels`
    and `titles` describe SPSS and Stata columns, and `sequences` are RecBole's lists of words. `used`
    gathers the columns that have a role, and `coded` counts each one's cells that were declared missing.
    """

    label: str
    holds: str
    cells: pd.DataFrame
    settings: Settings
    header: list[str] = field(default_factory=list)
    delimiter: str = ""
    row_labels: pd.Series | None = None
    labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    titles: dict[str, str | None] = field(default_factory=dict)
    sequences: set[str] = field(default_factory=set)
    user: str | None = None
    used: set[str] = field(default_factory=set)
    coded: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def free(self) -> list[str]:
        """The columns that have no role yet."""
        return [name for name in self.cells.columns if name not in self.used]

    def error(self, message: str, column: str | None = None, row: object = None) -> InputError:
        place = ("" if column is None else f", column {column!r}") + ("" if row is None else f", row {row}")
        return InputError(f"{self.label}{place}: {message}")

    def note(self, sentence: str) -> None:
        """Notes go into reports, so they hold names of columns and counts, and never a cell."""
        self.notes.append(f"{self.label}: {sentence}")

    def tally(self, what: str, count: int | np.integer) -> None:
        if count:
            self.note(f"{what}: {count:,}.")

    def note_rest(self, of_people: bool = True) -> None:
        """Say what was not read: the cells declared missing, and every column without a role."""
        self.tally("cells with a code for no value", sum(self.coded.values()))
        runs = groupby(self.cells.columns, self.used.__contains__)
        spans = [list(map(repr, run)) for is_used, run in runs if not is_used]
        names = [f"{span[0]} to {span[-1]}" if len(span) > 20 else ", ".join(span) for span in spans]
        if names:
            hint = f" Any that describe the person can be given as {option('attributes')}." * of_people
            self.note(f"columns not used: {', '.join(names)}.{hint}")

    def candidates(self, role: str) -> list[str]:
        return self.settings.columns.candidates(role, self.free)

    def find(self, role: str) -> str | None:
        """The free column that has a role, if any."""
        best = next(iter(self.settings.columns.ranked(role, self.free)), [None])
        if len(best) > 1:
            raise self.tie(role, best)
        return best[0]

    def tie(self, role: str, names: Iterable[str | None]) -> InputError:
        choices = " or ".join(option("columns", {role: name}) for name in names)
        return self.error(f"the columns {some(names)} could each be the {role}. Choose with {choices}.")

    def lacks(self, role: str, remedy: str = "") -> InputError:
        return self.error(
            f"there is no {role} column among {some(self.cells.columns, most=12)}. Head it {role!r}, or name "
            f"it with {option('columns', {role: 'its name'})}{remedy}."
        )

    def no_header(self) -> str:
        """Advice for a table whose first row may be data."""
        usual = {"traits": ["user"], "attributes": ["user"], "item_names": ["item", "name"]}
        usual["item_attributes"] = ["item", "title", "genre"]
        names = [*usual.get(self.holds, ["user", "item", "rating", "time"]), "…"][: len(self.header)]
        example = self.settings.advice("header", names, self.holds)
        if len(self.header) > 10:
            example += f", or give {self.settings.advice('header', False, self.holds)} and choose by position"
        return f"If it has no header, name its {len(self.header)} columns in order, as in {example}"

    def claim(self, selection: Selection, what: str) -> list[str]:
        """Give the selected columns a role. A column has only one."""
        chosen = select(self.header, selection, f"{option(what)} for {self.label}")
        if twice := [name for name in chosen if name in self.used]:
            raise self.error(f"{some(twice)} has another role already. Leave it out of {option(what)}.")
        self.used.update(chosen)
        if not (filled := [name for name in chosen if name in self.cells]):
            raise self.error(f"{option(what)} chooses no column that holds anything.")
        return filled

    def shared_with(self, others: Iterable["Table"]) -> set[str]:
        """The free columns that have a role in another table: the same name, and the same people's cells."""

        def cells(table: Table, name: str) -> set[tuple[str, str]]:
            codes, text = distinct_text(table.cells[name])
            return set(zip(table.ids(table.user), text.to_numpy()[codes], strict=True))

        alike = [(name, other) for other in others for name in other.used & set(self.free)]
        pairs = ((name, cells(self, name), cells(other, name)) for name, other in alike)
        return {name for name, own, theirs in pairs if len(own & theirs) > 0.9 * min(len(own), len(theirs))}

    def keep(self, rows: np.ndarray, why_not: str) -> None:
        """Keep some rows, and count the others in the notes."""
        if not rows.all():
            self.tally(f"{why_not}, left out", (~rows).sum())
            self.cells = self.cells[rows]

    def drop_headers_and_totals(self, user: str | None, item: str | None = None) -> None:
        """Remove what is there for the eye: the header again where files were joined, and closing totals."""
        if user is None or self.cells[user].dtype.kind in "biuf":
            return
        again = self.cells[user].isin([user, f"\ufeff{user}"]).to_numpy(dtype=bool, copy=True)
        if again.any():
            same = (self.cells[again].astype(str) == self.cells.columns).to_numpy(bool)
            exempt = [name == user or is_unnamed(name) for name in self.cells.columns]
            again[again] = (same | exempt).all(axis=1)
            self.keep(~again, "repeats of the header")
        wanted = np.ones(len(self.cells), bool)
        for place in range(len(self.cells))[-3:]:
            label = cell_text(self.cells[user].iloc[place])
            no_item = item is None or plain(self.cells[item].iloc[place]) in NO_VALUE
            is_closing = no_item and (plain(label) in TOTALS or label == "```")
            wanted[place] = not (is_closing and (self.cells[user] == label).sum() < 3)  # or it is an answer
        self.keep(wanted, "closing rows, such as totals")

    def drop_extra_headers(self) -> None:
        """Survey tools put the questions' wording, and more, in up to three rows under the header."""
        head = self.cells.iloc[:30, :500]
        codes, text = self.text(list(head.columns), len(head))
        lower = text.str.lower()
        is_value = np.isfinite(as_numbers(text)) | lower.isin(YES_NO) | lower.map(label_step).notna()
        is_value, is_word, extra = is_value.to_numpy(bool)[codes], ~lower.isin(NO_VALUE).to_numpy(bool), 0
        for row in codes[:3]:
            below = is_value[extra + 1 :].any(axis=0)
            if is_value[extra].any() or (is_word[row] & below & ~np.isin(row, codes[extra + 3 :])).sum() < 3:
                break
            extra += 1
        self.keep(np.arange(len(self.cells)) >= extra, "extra header rows")

    def ids(self, column: str | None) -> pd.Series:
        """A column, or else the row labels, as categorical text. Only an empty cell is missing."""
        cells = self.cells[column] if column or self.row_labels is None else self.row_labels[self.cells.index]
        codes, text = distinct_text(cells)
        for pattern, fault in (
            (r"^\d(?:[.,]\d+E\+\d\d)$", "is a long id that has lost digits. Export ids as text"),
            (r"[\r\n]", "runs over several lines. Look for a stray quotation mark"),
        ):
            if (bad := text.str.contains(pattern).to_numpy(bool)).any():
                row = np.argmax(bad[codes])
                raise self.error(f"{text[codes[row]][:40]!r} {fault}.", column, cells.index[row])
        places, ids = pd.factorize(text.mask(text == ""))
        merged = pd.Categorical.from_codes(places.astype(np.int32)[codes], ids.astype(str), validate=False)
        return pd.Series(merged, index=cells.index)

    def text(self, names: list[str], rows: int | None = None) -> tuple[np.ndarray, pd.Series]:
        """As `distinct_text`, for several columns. A code that is declared `missing` becomes empty text."""
        block = self.cells[names].iloc[:rows]
        block = block if block.dtypes.nunique() == 1 else block.astype(object)
        if rows:  # only a sample, whose lists do no harm
            block = block.astype(str)
        codes, text = distinct_text(pd.concat([cells for _, cells in block.items()], ignore_index=True))
        text = text.str.replace("−", "-").str.replace(r"^'([-+\d])", r"\1", regex=True)
        if missing := self.settings.of("missing", self.holds):
            declared = pd.Series(map(cell_text, missing), dtype=TEXT).str.replace("−", "-").str.lower()
            numbers = (as_numbers(text, labelled=True)[:, None] == as_numbers(declared)).any(axis=1)
            gone = numbers | text.str.lower().isin(declared).to_numpy(bool)
            if not rows:
                self.coded.update(zip(names, gone[codes].reshape(len(names), -1).sum(axis=1), strict=True))
            text = text.mask(gone, "")
        return codes.reshape(block.shape, order="F"), text

    def numbers(
        self, names: list[str], counts: bool = False, labelled: bool = False, yes_no: bool = False
    ) -> np.ndarray:
        """Columns as numbers, with NaN for no value. Only `counts` can have thousands separators."""
        block = self.cells[names]
        if all(kind.kind in "biuf" for kind in block.dtypes) and not self.settings.of("missing", self.holds):
            values = block.to_numpy(float, na_value=np.nan)
        else:
            codes, text = self.text(names)
            text = text.str.lower()
            if yes_no:  # "2. No" is no like, whatever its number
                text = text.str.replace(r"^\d\W+", "", regex=True).map(YES_NO).fillna(text).astype(TEXT)
            parsed = as_numbers(self._ungrouped(text, codes, names) if counts else text, labelled)
            bad = np.isnan(parsed) & ~text.isin(NO_VALUE).to_numpy(bool)
            self.refuse(bad[codes], names, "is not a number. Correct it, or export numbers, not labels.")
            values = parsed[codes]
        self.refuse(np.abs(values) > 1e30, names, "is too large. Correct it.")
        return values

    def _ungrouped(self, text: pd.Series, codes: np.ndarray, names: list[str]) -> pd.Series:
        text = text.str.replace("(\\d)[ '’\u00a0\u202f](\\d{3})", r"\1\2", regex=True)
        for thousands, both in ((",", r"\d,\d{3}\.\d"), (".", r"\d\.\d{3},\d")):
            if text.str.contains(both).any():
                return text.str.replace(thousands, "")
        grouped = text.str.fullmatch(_GROUPED).to_numpy(bool)
        comma = text.str.contains(",").to_numpy(bool)
        # A mark is a decimal one if any number shows it to be. Points are, except where commas may be.
        if (text.str.contains(r"\d[.,]\d").to_numpy(bool) & ~grouped).any():
            return text
        if self.delimiter == ",":
            return text.str.replace(",", "")
        doubtful = grouped & (comma | (self.delimiter == ";"))
        remedy = "could hold a thousands separator or a decimal mark. Save the counts as plain whole numbers."
        self.refuse(doubtful[codes], names, remedy, means="")
        return text

    def refuse(self, bad: np.ndarray, names: list[str], fault: str, means: str = "no value") -> None:
        """Raise an error about the first bad cell, if any. It offers `missing` for what a code `means`."""
        if not bad.any():
            return
        rows, places = np.nonzero(bad.reshape(-1, len(names)))
        sample = zip(rows[:2000], places[:2000], strict=True)
        cells = list(dict.fromkeys(cell_text(self.cells[names[at]].iloc[row]).strip() for row, at in sample))
        # Many different words are the answers themselves, which `missing` would throw away.
        if means and len(cells) < 10 and sum(np.isnan(printed_number(cell)) for cell in cells) < 4:
            codes = [int(number) if (number := printed_number(cell)).is_integer() else cell for cell in cells]
            codes = list(dict.fromkeys(codes))
            # Elsewhere in the data, a zero or a nine may well be a value.
            harmless = all(isinstance(code, str) or code < 0 for code in codes)
            declared = codes if harmless else {self.holds: codes}
            fault += f" If it stands for {means}, add {option('missing', declared)}."
        raise self.error(f"{cells[0][:40]!r} {fault}", names[places[0]], self.cells.index[rows[0]])
