"""The second step, for likes, counts and ratings: a long or wide table becomes one `Log` per domain."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from persona_lib.data.dataset import Kind, Log
from persona_lib.data.reading.columns import TRAIT_ROLES, VALUE_ROLES, is_unnamed, noun, plain
from persona_lib.data.reading.limits import check_size
from persona_lib.data.reading.table import TOTALS, YES_NO, Table, as_numbers, distinct_text
from persona_lib.data.reading.times import times_in
from persona_lib.errors import check_choice, option, some
from persona_lib.traits.answers import NO_VALUE

_KIND_OF_ROLE = {"rating": "ratings", "count": "counts", "liked": "likes"}
_CELLS_AT_ONCE = 4_000_000
_SAMPLE = 1000
_CODES = (66, 77, 88, 97, 98, 99, 997, 998, 999, 9999)  # the usual ones for no answer
_IS_ID = re.compile(r"id$|^(isbn|asin|sku)$")
_EDGE = 5  # remarks stand among a wide table's first or last few columns


def logs_in(
    table: Table, beside: Sequence[Table] = (), by_columns: bool = False, noes: bool = False
) -> dict[str | None, Log]:
    """The table's logs by domain, the largest first. Without a domain column, the one key is None.

    `beside` are the tables of people that were read with it. With `by_columns`, the table's own columns say
    what it holds, and the options count only where they fit. With `noes`, a "no" stays, as a zero.
    """
    count, layout = len(table.cells), table.settings.layout if table.holds == "likes" else None
    for joined in table.settings.columns.named.get("item", []):
        join_columns(table, joined)
    wide = layout == "wide" or (layout is None and _looks_wide(table))
    if wide:
        logs = wide_logs(
            table, _item_columns(table, beside, layout, by_columns or not table.settings.rated), by_columns
        )
    else:
        rows, kind, names = _long_rows(table, by_columns)
        times, fault = times_in(table)
        logs = _logs(table, rows if times is None else rows.assign(time=times), kind, names, by_columns, noes)
        logs = {domain: replace(log, time_fault=fault) for domain, log in logs.items()}
    kind = next(iter(logs.values())).kind
    table.notes.insert(0, f"{table.label}: {count:,} rows of {kind}{', a column per item' * wide}.")
    table.note_rest(of_people=wide)
    return logs


def pick_log(logs: dict[str | None, Log], target: str | None, label: str) -> tuple[str, Log]:
    if None in logs:
        return target or "items", logs[None]
    target = target or str(next(iter(logs)))
    check_choice(f"domain of {label}", target, [str(name) for name in logs])
    return target, logs[target]


def _say_which() -> str:
    scale, threshold = option("rating_scale"), option("threshold")
    return f"Give {option('kind')} (likes, counts or ratings), and for ratings {scale} or {threshold}."


def _kind(table: Table, by_name: str | None, values: np.ndarray, names: list[str], by_columns: bool) -> Kind:
    """The kind of some values: as declared, as their column's name says, or likes if all are 0 or 1."""
    given, binary = table.settings, ((values == 0) | (values == 1) | np.isnan(values)).all()
    evident = by_name if by_name in ("ratings", "counts") else "likes" if binary else None
    declared = given.kind or ("ratings" if given.scale or (given.rated and by_name != "counts") else None)
    says_yes = by_name == "likes" and binary and not given.kind  # a "yes" is never the rating 1
    kind = (evident or declared) if by_columns or says_yes else (declared or evident)
    if not (given.kind or binary) and (kind is None or by_name == "likes") and np.nanmax(values) <= 2:
        fault = f"may mean no, be a count or be a rating. {_say_which().replace('likes, ', '')}"
        table.refuse((values < 0) | (values > 1), names, fault, means="no, or for no value")
    if kind in (None, "counts"):
        table.refuse(values < 0, names, f"is a negative count. {'Correct it.' if kind else _say_which()}")
    if kind is None or (kind == "ratings" and not given.rated):
        span = "from 0 to 1" if binary else f"from {np.nanmin(values):g} to {np.nanmax(values):g}"
        raise table.error(
            f"the ratings run {span}, and their scale is never guessed. Give a scale such as "
            f"{option('rating_scale', (1, 5))}, or the threshold from which a rating is a like, or "
            f"{option('kind', 'likes')} to count all rows."
            if kind
            else f"the values run {span}, and could be counts or ratings. {_say_which()}"
        )
    return cast(Kind, kind)


def _check_scale(table: Table, values: np.ndarray, names: list[str], kind: Kind) -> None:
    if kind == "ratings" and (scale := table.settings.scale):
        fault = f"is outside the scale {scale[0]:g}–{scale[1]:g}. Correct it, or give the right "
        fault += f"{option('rating_scale')}."
        table.refuse((values < np.float32(scale[0])) | (values > np.float32(scale[1])), names, fault)
    elif kind == "ratings":  # with a threshold alone, only its distance from the rest gives a code away
        is_code = np.isin(np.abs(values), _CODES)
        if (reach := np.nanmax(np.abs(values[~is_code]), initial=0)) > 0:
            fault = f"is far from the other ratings. If it is one, give {option('rating_scale')}."
            table.refuse(is_code & (np.abs(values) > 3 * reach), names, fault)


def _values(table: Table, names: list[str], counts: bool, yes_no: bool) -> np.ndarray:
    for name in table.labels.keys() & set(names):  # SPSS files often code yes as 1 and no as 2
        words = {code: label.lower().lstrip("0123456789. ") for code, label in table.labels[name].items()}
        meant = {code: int(YES_NO[word]) for code, word in words.items() if word in YES_NO}
        if yes_no and set(meant.values()) == {0, 1}:
            table.cells[name] = table.cells[name].replace(meant)
    step = max(1, _CELLS_AT_ONCE // max(len(table.cells), 1))
    blocks = (names[start : start + step] for start in range(0, len(names), step))
    return np.hstack(
        [table.numbers(block, counts, not counts, yes_no).astype(np.float32) for block in blocks]
    )


def _sample(table: Table, name: str, labelled: bool = False, yes_no: bool = True) -> np.ndarray:
    """The distinct values near the top of a column, with NaN for a word."""
    text = table.text([name], _SAMPLE)[1].str.lower()
    return as_numbers(text[~text.isin(NO_VALUE)].replace(YES_NO if yes_no else {}), labelled)


def _holds_words(values: np.ndarray) -> bool:
    return len(values) > 0 and bool(np.isnan(values).all())


def _looks_wide(table: Table) -> bool:
    """No item column, nor any other sign of a long table, and several columns that could be items."""
    roles, rest = table.settings.columns.roles(table.free), len(table.free) - (table.row_labels is None)
    signs = {"item"} if rest > 30 else {"item", "time", "domain", *VALUE_ROLES}  # a title may be "Time"
    return rest >= 3 and not roles & signs


def _no_column(table: Table, role: str) -> Exception:
    return table.lacks(role, f". For a column per item, give {option('layout', 'wide')}. {table.no_header()}")


def _item_columns(table: Table, beside: Sequence[Table], layout: str | None, yes_no: bool) -> list[str]:
    """A wide table's items: not the user, their traits or answers, a time, remarks or a total."""
    table.drop_extra_headers()
    as_survey = f"read it as a survey, and choose its {option('items')}"
    first, table.user = table.free[0], table.find("user")
    heads_rows = table.row_labels is None or is_unnamed(first) or _holds_words(_sample(table, first))
    if by_place := table.user is None and heads_rows:
        table.user = first
    table.drop_headers_and_totals(table.user)
    nameless = table.header == list(map(str, range(len(table.header)))) and len(table.header) <= 10
    repeated = table.ids(table.user).dropna().duplicated().any()
    if repeated and by_place:
        raise table.lacks("user", f". If each row is a person, {as_survey}. {table.no_header()}")
    if layout is None and (nameless or repeated):
        raise _no_column(table, "item")
    table.used |= {table.user or ""} | table.shared_with(beside)
    names, roles = table.free, ["user", "questions", "ignore"]
    roles += TRAIT_ROLES if len(table.settings.columns.roles(names) & set(TRAIT_ROLES)) >= 5 else ()
    others = {name for role in roles for name in table.candidates(role)}
    others |= {name for name in names if is_unnamed(name) or plain(name) == "timestamp"}
    others |= {n for n in names[:_EDGE] + names[-_EDGE:] if _holds_words(_sample(table, n, True, yes_no))}
    others |= {name for name in names[-1:] if plain(name) in TOTALS}
    if doubtful := [name for name in table.candidates("about") if name not in others]:
        leave_out = option("columns", {"ignore": doubtful})
        raise table.error(f"{some(doubtful)} may be no item. Leave it out with {leave_out}, or {as_survey}.")
    items = [name for name in names if name not in others]
    twice = [found[1] for name in items if (found := re.fullmatch(r"(.*) \(column \d+\)", name))]
    if twice or not items:
        fault = f"{some(twice)} heads two columns" if items else "no column is an item"
        raise table.error(f"{fault}. Likes need columns 'user' and 'item', or a column for each item.")
    table.used.update(items)
    return items


def wide_logs(table: Table, items: list[str], by_columns: bool = False) -> dict[str | None, Log]:
    """The filled cells of some columns, each of which is an item."""
    given, scale = table.settings, table.settings.scale
    values = _values(table, items, given.kind == "counts", by_columns or not given.rated)
    kind = _kind(table, None, values, items, by_columns)
    # Spreadsheets and pivot tables fill the gaps with zeros, which are ratings only on a scale that has one.
    if kind != "ratings" or (scale and not scale[0] <= 0 <= scale[1]):
        table.tally("zeros, read as not rated", (values == 0).sum() * (kind == "ratings"))
        values[values == 0] = np.nan
    _check_scale(table, values, items, kind)
    check_size(table.label, int(np.isfinite(values).sum()), "rows")
    row, place = np.nonzero(np.isfinite(values))
    rows = table.ids(table.user).iloc[row].to_frame("user")
    rows = rows.assign(item=pd.Categorical.from_codes(place, items), value=values[row, place])
    names = pd.Series(table.titles, dtype=str).reindex(items).dropna()
    return _logs(table, rows, kind, names if len(names) else None, by_columns)


def join_columns(table: Table, joined: str) -> None:
    """The item "artist+track" is the two columns together. A row without the last one has no item."""
    parts = joined.split("+")
    if joined not in table.cells and set(parts) <= set(table.free):
        *first, last = (table.ids(part).astype(str) for part in parts)
        table.cells[joined] = first[0].fillna("").str.cat([*(p.fillna("") for p in first[1:]), last], " – ")
        table.used.update(parts)
        table.settings.columns.seen[joined] = None


def _varies(table: Table, name: str, within: pd.Series) -> bool:
    """Whether a column has different values for one user or item. Empty cells say nothing."""
    codes, text = distinct_text(table.cells[name])
    codes, keys = pd.factorize(text.mask(text == ""))[0][codes], within.cat.codes.to_numpy()
    filled, one = (codes >= 0) & (keys >= 0), np.empty(len(within.cat.categories), codes.dtype)
    one[keys[filled]] = codes[filled]
    return bool((one[keys[filled]] != codes[filled]).any())


def _check_roles(table: Table, rows: pd.DataFrame, user: str, item: str) -> None:
    """Refuse a user or item column that the other columns contradict."""
    columns = table.settings.columns
    is_vague = plain(user) == "id" and not columns.declares("user", user)
    if is_vague and len(rows) > 2 and rows["user"].is_unique:
        raise table.lacks("user", f". {user!r} differs in every row, as a counter of rows does")
    for role, name in (("user", user), ("item", item)):
        for rival in table.candidates(role) if noun(name) and not columns.declares(role, name) else ():
            if noun(rival) not in ("", noun(name)) and _varies(table, rival, rows[role]):
                raise table.tie(role, [name, rival])
    is_title = not _IS_ID.search(plain(item)) and noun(item) != "artist"
    ids = [name for name in table.candidates("item") if noun(name) in ("", noun(item)) or not noun(item)]
    ids = [name for name in ids if _IS_ID.search(plain(name))]
    for maker in table.candidates("maker") + ids if is_title else ():
        if _varies(table, maker, rows["item"]) and (plain(maker) != "year" or plain(item) != "item"):
            raise table.error(
                f"one {item!r} comes with several values of {maker!r}, so different works may share a title. "
                f"Tell them apart with {option('columns', {'item': f'{maker}+{item}'})}, or keep them as one "
                f"with {option('columns', {'ignore': maker})}."
            )


def names_in(table: Table, items: pd.Series, name: str) -> pd.Series:
    if _varies(table, name, items):
        raise table.error("an item has several names here. Keep one for each.", name)
    codes, text = distinct_text(table.cells[name])
    first = items[items.notna() & (text != "").to_numpy(bool)[codes]].drop_duplicates()
    places = items.index.get_indexer(first.index)
    return pd.Series(text.to_numpy()[codes[places]], first.astype(str), dtype=str)


def _titles(table: Table, rows: pd.DataFrame, item: str) -> pd.Series | None:
    """The first column that is headed as the items' names, and behaves so."""
    for name in table.candidates("name"):
        of_another = noun(name) not in ("", noun(item)) and (noun(item) or noun(name) in ("artist", "album"))
        if table.settings.columns.declares("name", name):
            table.used.add(name)
            return names_in(table, rows["item"], name)
        if not (of_another or _varies(table, name, rows["item"])):
            names = names_in(table, rows["item"], name)
            # Under so vague a heading, a value that goes with the user, or with many items, is no title.
            is_vague = plain(name) in ("name", "label")
            if not is_vague or (names.nunique() > 0.8 * len(names) and _varies(table, name, rows["user"])):
                table.used.add(name)
                return names
    return None


def _value_column(table: Table, by_columns: bool) -> tuple[str | None, str | None]:
    """The role and the name of the column of values."""
    given, found = table.settings, {role: name for role in VALUE_ROLES if (name := table.find(role))}
    found = {role: name for role, name in found.items() if role in given.columns.named} or found
    kind = given.kind or ("ratings" if given.rated else None)
    fitting = {role: name for role, name in found.items() if _KIND_OF_ROLE.get(role) == kind}
    if given.kind == "likes" and not given.rated and not by_columns:
        found = {role: name for role, name in found.items() if role in ("liked", "value")}
    found = (kind and fitting) or found
    if len(found) > 1:
        raise table.error(f"the columns {some(found.values())} could each hold the values. {_say_which()}")
    return next(iter(found.items()), (None, None))


def _long_rows(table: Table, by_columns: bool) -> tuple[pd.DataFrame, Kind, pd.Series | None]:
    given, user, item = table.settings, table.find("user"), table.find("item")
    if user is None or item is None:
        raise _no_column(table, "item" if user else "user")
    table.user = user
    table.drop_headers_and_totals(user, item)
    rows = pd.DataFrame({"user": table.ids(user), "item": table.ids(item)})
    if domain := table.find("domain"):
        rows["domain"] = table.ids(domain)
    role, value = _value_column(table, by_columns)
    table.used.update(filter(None, (user, item, domain, value)))
    _check_roles(table, rows, user, item)
    names = _titles(table, rows, item)
    kind: Kind = "counts" if given.kind == "counts" else "likes"
    if value:
        values = _values(
            table, [value], given.kind == "counts" or role == "count", role in ("liked", "value")
        )
        kind = _kind(table, _KIND_OF_ROLE.get(str(role)), values, [value], by_columns)
        _check_scale(table, values, [value], kind)
        rows["value"] = values[:, 0]
    elif kind == "counts":  # a row per event
        rows["value"] = np.float32(1)
    elif (given.rated or given.kind == "ratings") and not by_columns:
        raise table.lacks("rating")
    elif given.kind is None:
        _refuse_hidden_ratings(table, rows)
    table.note(f"users are in {user!r}, items in {item!r}" + (f", values in {value!r}." if value else "."))
    return rows, kind, names


def _refuse_hidden_ratings(table: Table, pairs: pd.DataFrame) -> None:
    """Ratings under an unknown name would all count as likes, the worst of them too."""
    ignored = table.candidates("ignore")
    for name in (name for name in table.free if name not in ignored):
        numbers, rows = _sample(table, name), min(len(table.cells), _SAMPLE)
        small = (np.abs(numbers) <= 10).sum()  # all but one, which may be a code for no value
        percent = ((numbers >= 0) & (numbers <= 100)).sum()
        # Larger numbers may be an age or a track's number, but those go with the user or the item.
        if max(2, len(numbers) - 1) <= percent < rows and name not in table.candidates("time"):
            small = percent if all(_varies(table, name, pairs[key]) for key in ("user", "item")) else small
        if not is_unnamed(name) and max(2, len(numbers) - 1) <= small < rows:
            choices = " or ".join(option("columns", {role: name}) for role in _KIND_OF_ROLE)
            raise table.error(
                f"this may hold ratings or counts, or say yes and no. Say which with {choices}, or give "
                f"{option('kind', 'likes')} to ignore it.",
                name,
            )


def _without(table: Table, rows: pd.DataFrame, unwanted: pd.Series, what: str) -> pd.DataFrame:
    table.tally(f"{what}, left out", unwanted.sum())
    return rows[~unwanted] if unwanted.any() else rows


def _logs(
    table: Table,
    rows: pd.DataFrame,
    kind: Kind,
    names: pd.Series | None,
    by_columns: bool,
    noes: bool = False,
) -> dict[str | None, Log]:
    """Each domain's rows, with repeats settled and whatever is not a like or a rating left out."""
    given, keys, logs = table.settings, [key for key in ("user", "item", "domain") if key in rows], {}
    rows = _without(table, rows, rows[keys].isna().any(axis=1), f"rows with no {' or '.join(keys)}")
    if "value" in rows:
        rows = _without(table, rows, rows["value"].isna(), "rows with no value")
    scale, threshold = (given.scale, given.threshold) if kind == "ratings" else (None, None)
    parts = rows.groupby("domain", observed=True) if "domain" in rows else [(None, rows)]
    for domain, part in sorted(parts, key=lambda part: (-len(part[1]), part[0])):
        part = _settle_repeats(table, part, kind)
        if kind != "ratings" and "value" in part:
            if given.threshold is not None and not by_columns and (kind == "counts" or given.kind):
                totals = part.groupby(["user", "item"], observed=True)["value"].transform("sum")
                part = _without(table, part, totals < np.float32(given.threshold), "rows below the threshold")
            if not (noes and kind == "likes"):
                part = _without(table, part, part["value"] <= 0, "rows that say zero or no")
        if len(part):
            logs[domain] = Log(part, kind, scale, threshold, names)
    if not logs:
        raise table.error(f"no {kind} are left. {' '.join(table.notes)}".strip())
    return logs


def _settle_repeats(table: Table, rows: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """Equal values merge. Of different ones the latest stands, if a time column says which that is."""
    pairs = rows["user"].cat.codes.to_numpy(np.int64) << 32 | rows["item"].cat.codes.to_numpy(np.int64)
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    table.tally(f"repeats of a user and item, {'added up' if kind == 'counts' else 'merged'}", len(repeated))
    if not len(repeated) or kind == "counts" or "value" not in rows:
        return rows
    involved = pd.Series(pairs).isin(repeated).to_numpy()
    again = rows[involved].assign(pair=pairs[involved], place=np.flatnonzero(involved))
    if "time" in rows:
        times = again.groupby("pair")["time"]
        superseded = again["time"] < times.transform("max")
        again = again.assign(time=times.transform("min"))[~superseded]
        table.note("of repeated values, the latest stands.")
    again = again.drop_duplicates(["pair", "value"])
    if len(clash := again[again.duplicated("pair", keep=False)]):
        clash = clash[clash["pair"] == clash["pair"].iloc[0]]
        raise table.error(
            f"rows {clash.index[0]} and {clash.index[1]} conflict: they give user {clash['user'].iloc[0]!r} "
            f"different values for item {clash['item'].iloc[0]!r}. Keep one, or add a column 'timestamp' of "
            "numbers or dates such as 2024-01-31, so that the latest stands."
        )
    keep = ~involved
    keep[again["place"]] = True
    if "time" in rows:  # a pair dates from its first row
        rows = rows.assign(time=again["time"].reindex(rows.index).where(involved, rows["time"]))
    return rows[keep]
