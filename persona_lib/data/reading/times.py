"""When each row of a log happened. A fault in the times matters only to a study that asks for them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from persona_lib.data.reading.columns import plain
from persona_lib.data.reading.table import TEXT, Table, as_dates, as_numbers, distinct_text
from persona_lib.errors import InputError, option
from persona_lib.traits.answers import NO_VALUE

# Only a log is searched for these, as a wide table may have one beside its items.
_EVENTS = {"createdat", "likedat", "ratedat", "playedat", "watchedat", "eventtime", "unixtime", "uts"}
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:(?: at)?[T\s,:_]+|^)(?P<hours>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>[A-Z]{1,4}\b)?\s*"
    r"(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?\b)?(?P<after>.*)$"
)
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EDT": -4, "EST": -5}
_ZONES |= {"CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_SHORT_YEAR = r"^(\d\d?[/.]\d\d?[/.]|\d\d?\W[A-Za-z]{3}\W)"


def times_in(table: Table) -> tuple[np.ndarray | None, str]:
    """Each row's time, with NaN for none, and the fault in those that cannot be read, if any."""
    try:
        events = [name for name in table.free if plain(name) in _EVENTS]
        events = [name for name in events if name not in table.candidates("ignore")]
        if not (name := table.find("time")) and len(events) > 1:
            raise table.tie("time", events)
        return _read(table, name or events[0]) if name or events else (None, "")
    except InputError as error:
        return None, str(error)


def _read(table: Table, name: str) -> tuple[np.ndarray, str]:
    cells, clock = table.cells[name], _clock(table) if plain(name) == "date" else None
    if cells.dtype.kind == "M" and clock is None:
        times, filled = _seconds(pd.to_datetime(cells, utc=True)), cells.notna().to_numpy()
    elif cells.dtype.kind in "iuf" and clock is None:
        times, filled = _from_numbers(cells.to_numpy(float, na_value=np.nan)), cells.notna().to_numpy()
    else:
        codes, text = distinct_text(cells)
        if clock is not None:
            days = text.str.replace(r"[ T]00:00:00[.0]*$", "", regex=True).take(codes)
            codes, text = np.arange(len(days)), (days + " " + clock).str.strip().reset_index(drop=True)
        numbers, filled = as_numbers(text), ~text.str.lower().isin(NO_VALUE).to_numpy(bool)
        times = _from_numbers(numbers)
        if (is_date := filled & np.isnan(numbers)).any():
            times[is_date] = _from_dates(text[is_date].reset_index(drop=True))
        if np.isfinite(times[is_date]).any():  # only Unix time can be compared with a date
            times[~_is_unix(numbers) & ~is_date] = np.nan
        times, filled = times[codes], filled[codes]
    table.used.add(name)
    table.note(f"times are in {name!r}.")
    if not (unread := filled & ~np.isfinite(times)).any():
        return times, ""
    # The message is kept in the dataset and so in saved files, and must not quote a cell.
    fault = (
        "this is no time, or could be two, as 01/02/2024 could unless another date shows whether the day or "
        f"the month is first ({unread.sum():,} such rows). Write times as in 2024-01-31 14:05, or choose "
        f"another column with {option('columns', {'time': 'its name'})}."
    )
    return times, str(table.error(fault, name, table.cells.index[unread.argmax()]))


def _clock(table: Table) -> np.ndarray | None:
    """The time of day, where it has a column of its own beside the date."""
    for name in table.candidates("time"):
        if plain(name) == "time" and (text := table.cells[name].astype(TEXT)).str.contains(":").any():
            table.used.add(name)
            return text.fillna("").to_numpy()
    return None


def _seconds(dates: pd.Series) -> np.ndarray:
    return (dates - _EPOCH).dt.total_seconds().to_numpy(float, na_value=np.nan, copy=True)


def _units(numbers: np.ndarray) -> np.ndarray:
    """How many make a second, for Unix time in seconds down to nanoseconds."""
    return 1000.0 ** np.digitize(numbers, [1e11, 1e14, 1e17])


def _is_unix(numbers: np.ndarray) -> np.ndarray:
    seconds = numbers / _units(numbers)
    return (seconds > 1e8) & (seconds < 4e9)  # from 1973 to 2096


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    """Unix time as seconds, whatever each row's unit. Other numbers, such as 20240131, stay as they are."""
    positive = numbers[(numbers > 0) & np.isfinite(numbers)]
    if len(positive) and _is_unix(positive).all():
        return np.where(numbers <= 0, -np.inf, numbers / _units(numbers))  # 0 and −1 are no true times
    year_last = (positive > 1e6) & (positive < 32e6) & (abs(positive % 10_000 - 2000) < 100)
    return np.where(len(positive) and year_last.all(), np.nan, numbers)  # 31012024 does not sort by time


def _from_dates(text: pd.Series) -> np.ndarray:
    """Seconds since 1970. A time with no zone is in UTC."""
    for part_of_it in text[:100], text:  # ISO 8601 is the quickest to read, but slow to fail
        times = _seconds(pd.to_datetime(part_of_it, format="ISO8601", errors="coerce", utc=True))
        if np.isnan(times).any():
            return _from_days_and_clocks(text.str.replace("[\u00a0\u202f]", " ", regex=True))
    return times


def _from_days_and_clocks(text: pd.Series) -> np.ndarray:
    """A log has far fewer days than moments, so its days are parsed apart from the time of day."""
    found = pc.extract_regex(pa.array(text), _CLOCK)
    parts = pa.table({"parts": found}).flatten().to_pandas().astype(TEXT).fillna("")
    parts.columns = parts.columns.str.removeprefix("parts.")
    codes, days = pd.factorize(
        (parts["before"] + " " + parts["after"]).str.strip().where(parts["hours"] != "", text)
    )
    days = pd.Series(days).str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)\w*\W+|\s*\(.*\)$", "", regex=True)
    days = days.str.replace(_SHORT_YEAR + r"([7-9]\d)$", r"\g<1>19\2", regex=True)
    days = days.str.replace(_SHORT_YEAR + r"(\d\d)$", r"\g<1>20\2", regex=True)
    days = days.where(days.str.contains(r"\d{4}"), "")

    def part(name: str) -> np.ndarray:
        codes, distinct = pd.factorize(parts[name])
        return np.nan_to_num(as_numbers(pd.Series(distinct)))[codes]

    half = parts["half"].str.lower()
    hours = np.where(half == "", part("hours"), part("hours") % 12 + 12 * (half == "p").to_numpy(bool))
    hours -= parts["zone"].str.upper().map(_ZONES).to_numpy(float, na_value=np.nan)
    hours -= np.where(parts["sign"] == "-", -1, 1) * (part("zone_hours") + part("zone_minutes") / 60)
    return _seconds(as_dates(days))[codes] + 3600 * hours + 60 * part("minutes") + part("seconds")
