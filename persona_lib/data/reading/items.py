"""The second step, for a catalogue: the groups that each item is in, such as its artist and its genres."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.dataset import Dataset
from persona_lib.data.reading.columns import is_unnamed, noun, plain
from persona_lib.data.reading.files import open_table
from persona_lib.data.reading.limits import check_size
from persona_lib.data.reading.logs import join_columns, names_in
from persona_lib.data.reading.options import Settings
from persona_lib.data.reading.people import typed_attribute
from persona_lib.data.reading.table import TEXT, TOTALS, YES_NO, Table, cell_text
from persona_lib.errors import option, some
from persona_lib.traits.answers import NO_VALUE

BANDS = 5
_TICKS = "ticks"
_GAPS = NO_VALUE | {"(no genres listed)", "unknown", "\\n"}  # the last is IMDb's \N
_ID = re.compile(r"(?i:(\b|_)(id|code)s?$|^(isbn|asin|sku|ean|upc))|[a-z]I[Dd]s?$")
_GROUP = re.compile(
    r"(artist|album|author|director|brand|publisher|label|genre|tag|category|class|type|[it]mdb)(id)?s?"
)
_AMOUNT = r"\W*\d+([.,]\d{3})*([.,]\d+)?\W*|\w+\.? \d+, \d{4}"  # a comma in a number or a date
_CONTAINERS = ("artist", "album")  # they hold items more often than they are items


def with_catalogue(
    data: Dataset, source: Any, settings: Settings, names: pd.Series | None
) -> tuple[Dataset, list[str]]:
    """The data with the catalogue's attributes and other items, and notes. `names` beat its titles."""
    if isinstance(source, Mapping | pd.Series):
        name = getattr(source, "name", None) or "group"
        rows = [
            {**(row if isinstance(row, Mapping) else {name: row}), "item": i} for i, row in source.items()
        ]
        source = pd.DataFrame(rows, dtype=object)
    elsewhere = set(map(plain, settings.columns.seen))
    table = open_table(source, "item_attributes", settings)
    item = _item_column(table, data.items, elsewhere)
    table.drop_headers_and_totals(item, item if data.items.str.lower().isin(TOTALS).any() else None)
    ids = table.ids(item).astype(str).fillna("")  # a "-" must not join the catalogue, as in a row of units
    table.keep((ids.isin(data.items) | ~ids.str.lower().isin(NO_VALUE)).to_numpy(), "rows without an item")
    foreign = {item for domain in data.domains.values() for item in domain.items}.difference(data.items)
    table.keep(~table.ids(item).isin(foreign).to_numpy(), "rows on items that only another domain has")
    table.used.add(item or "")
    titles, ids = _titles(table, item), table.ids(item).astype(str).rename(None)
    attributes = _attributes(table, ids)
    table.note_rest(of_people=False)
    table.notes.insert(
        0, f"{table.label}: {ids.nunique():,} items, in {repr(item) if item else 'its index'}."
    )
    liked = data.items[np.unique(data.likes.indices)]
    bare = liked.difference(attributes.dropna(how="all").index)
    table.note(f"liked items without any attribute: {len(bare):,} of {len(liked):,}.")
    table.note(f"items that joined with no likes: {len(attributes.index.difference(data.items)):,}.")
    data = data.with_item_attributes(attributes)
    if known := [one.dropna() for one in (names, titles) if one is not None]:
        names = pd.concat(known).groupby(level=0).first().reindex(data.items)
        data = replace(data, domains=data.domains | {data.target: replace(data.domain, names=names)})
    return data, table.notes


def _item_column(table: Table, items: pd.Index, elsewhere: set[str]) -> str | None:
    """The best-named column that holds some of the `items`, or None for a DataFrame's index."""
    columns = table.settings.columns
    for joined in columns.named.get("item", []):
        join_columns(table, joined)
        table.used.difference_update(joined.split("+")[:-1])  # the artist is an attribute still

    def rank(name: str) -> int:
        """From 0, for the best claim. Artists' numbers match the tracks' by accident."""
        if columns.declares("item", name):
            return 0
        if (noun(name) in _CONTAINERS or name in table.candidates("name")) and plain(name) not in elsewhere:
            return 3
        return 1 if plain(name).startswith("item") or (_ID.search(name) and plain(name) != "id") else 2

    named = table.candidates("item") + [name for name in table.free if plain(name) == "id"]
    ranks: dict[Any, int] = {name: rank(name) for name in named}
    if min(ranks.values(), default=3) < 2:
        ranks = {name: place for name, place in ranks.items() if place < 3}
    else:
        ranks = {table.free[0]: 3} | ranks | ({} if table.row_labels is None else {None: 3})
    cells = {name: table.cells.get(name, table.row_labels).dropna().astype(object) for name in ranks}
    met = {name: items.isin(cells[name].map(cell_text).astype(str).str.strip()).sum() for name in ranks}
    if not any(met.values()):
        name = min(ranks, key=ranks.__getitem__)
        raise table.error(
            f"no item is in common with the likes, which have {some(items, 3)}: {name!r} has "
            f"{some(cells[name].astype(str).unique(), 3)}. Ids must match exactly, in case and leading zeros "
            f"too. If they are in another column, name it with {option('columns', {'item': 'its name'})}."
        )
    meeting = [name for name in ranks if 20 * met[name] > max(met.values())]  # a title may be "300"
    best = [name for name in meeting if ranks[name] == min(map(ranks.__getitem__, meeting))]
    best = [name for name in best if name and plain(name) in elsewhere] or best
    if None in best:  # an index may be what is left of row numbers, so it must fit best
        best = [name for name in best if met[name] == max(map(met.__getitem__, best))]
    if None in best or is_unnamed(best[0]):
        ids, start = set(table.ids(best[-1])), int(None not in best)
        if len(best) > 1 or any(ids == {str(n + i) for i in range(len(table.cells))} for n in (0, start)):
            raise table.lacks("item", ". An index or row numbers can be named 'item' too")
    if len(best) > 1:
        raise table.tie("item", best)
    return best[0]


def _titles(table: Table, item: str | None) -> pd.Series | None:
    """The item's own title, which `track` is beside `track_id`. An artist's name or a label is none."""
    own = noun((item or "").split("+")[-1])
    for name in table.candidates("name") + [name for name in table.free if own and plain(name) == own]:
        of_another = plain(name) == "label" or (noun(name) in _CONTAINERS and noun(name) != own)
        if table.settings.columns.declares("name", name) or not of_another:
            table.used.add(name)
            return names_in(table, table.ids(item), name)
    return None


def _attributes(table: Table, ids: pd.Series) -> pd.DataFrame:
    """A column per attribute, and as many rows for an item as it has values of any one."""
    found, hows, ticks = dict[str, pd.Series](), dict[str, str](), []
    for name in table.free:
        if name in table.candidates("ignore") or is_unnamed(name) or plain(name) in ("user", "userid"):
            continue
        table.used.add(name)
        values, how = _groups(table, name, ids)
        if how == _TICKS:
            ticks.append(name)
            name, how = "tags", f", with one for each column of 0 and 1 ({some(ticks, 30)})"
        found[name], hows[name] = pd.concat([found.get(name), values.set_axis(ids[values.index])]), how
    columns = {}
    for name, values in found.items():
        values = values[~values.reset_index().duplicated().to_numpy()].sort_values()
        count, how = values.nunique(), hows[name]
        if count == len(values):
            why = "it is no measurement of the item" if how.startswith(".") else "no two items share a value"
            table.note(f"{name!r} is left out, as {why}{how}.")
        else:
            table.note(f"the attribute {name!r} has {count:,} group{'s' * (count > 1)}{how}.")
            columns[name] = values.set_axis([values.index, values.groupby(level=0).cumcount()])
    if not columns:
        raise table.error(
            f"no column holds an attribute, such as an artist or a genre. {' '.join(table.notes)}"
        )
    attributes = pd.DataFrame(columns).sort_index().droplevel(1)
    return attributes.join(pd.DataFrame(index=sorted(ids.unique())), how="right")


def _groups(table: Table, name: str, ids: pd.Series) -> tuple[pd.Series, str]:
    """One column's values as text, indexed by row, and how they were read."""
    cells, how = _pieces(table, name)
    check_size(table.label, len(cells), "rows")
    codes, text = replace(table, cells=cells.to_frame(name)).text([name])
    text = text.replace({cell_text(code): label for code, label in table.labels.get(name, {}).items()})
    text = text.str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True)
    text = text.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)  # whole numbers that a gap made floats
    values = text.mask(text.str.lower().isin(_GAPS)).iloc[codes[:, 0]].set_axis(cells.index).dropna()
    if not (how or _is_category(table, name) or values.empty):
        ticks = values.str.lower().replace(YES_NO)
        if ticks.isin(["0", "1"]).all():
            return pd.Series(name, ticks.index[ticks == "1"], dtype=TEXT), _TICKS
        amounts = values.str.replace(r"^[$€£¥] ?| ?[$€£¥]$", "", regex=True).to_frame(name)
        typed = typed_attribute(replace(table, cells=amounts, coded={}), name, None)
        if typed is not None and typed.dtype.kind in "fM" and table.cells[name].dtype != "category":
            return _bands(typed.dropna(), ids, option("columns", {"category": name}))
    # The commonest spelling stands for the others, and of equals the first in the alphabet.
    spelt = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index.to_series()
    return values.map(spelt.groupby(spelt.str.casefold()).transform("first")), how


def _is_category(table: Table, name: str) -> bool:
    """Whether numbers here are codes, as declared or as the column's name says."""
    return bool(
        table.settings.columns.declares("category", name) or _ID.search(name) or _GROUP.fullmatch(plain(name))
    )


def _pieces(table: Table, name: str) -> tuple[pd.Series, str]:
    """A column with a cell for each value of its lists."""
    whole, columns = table.cells[name].dropna(), table.settings.columns
    cells = whole if whole.dtype.kind in "biufM" else whole.astype(object).map(_as_list)
    if cells.map(pd.api.types.is_list_like).any():
        return cells.explode().dropna().map(cell_text).astype(TEXT), ", from lists"
    text = pd.Series([cell_text(cell) for cell in whole.to_numpy()], whole.index, TEXT)
    if columns.declares("category", name):
        return text, ""
    is_list, as_list = columns.declares("list", name), option("columns", {"list": name})
    wordy = text if is_list or _is_category(table, name) else text[~text.str.fullmatch(_AMOUNT)]
    marks = [mark for mark in "|;," if wordy.str.contains(mark, regex=False).any()]
    if marks and marks[0] != "|" and not is_list:
        distinct = text.str.lower().str.replace(r"\s", "", regex=True).drop_duplicates()
        parts = distinct.str.split("[;,]").explode()
        # The parts of a list come again in other company. Those of "Earth, Wind & Fire" do not.
        again = parts.duplicated(keep=False)[parts.index.duplicated(keep=False)]
        if again.mean() > 0.5:
            raise table.error(
                f"{text[again.idxmax()][:40]!r} may be one value or several. Give {as_list} to part them "
                f"at {marks[0]!r}, or {option('columns', {'category': name})} to keep them whole.",
                name,
            )
        table.note(f"{name!r} is not parted at {marks[0]!r}. If it holds lists, give {as_list}.")
        marks = []
    if mark := next(iter(marks), " " * (name in table.sequences)):
        return text.str.split(mark).explode().astype(TEXT), f", parted at {mark!r}"
    return text, ""


def _as_list(cell: object) -> object:
    """pandas writes a list into a CSV file as "['a', 'b']"."""
    if isinstance(cell, str) and re.fullmatch(r"\s*\[([\"'\d{].*)?\]\s*", cell):
        with suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(cell.strip())
    return cell


def _bands(values: pd.Series, ids: pd.Series, as_category: str) -> tuple[pd.Series, str]:
    """Numbers or dates in bands of about as many items each, named by their ends."""
    values = values[~pd.DataFrame({"item": ids[values.index], "value": values}).duplicated()]
    if not ids[values.index].is_unique:  # such as the weight of each tag
        return values[:0], f". Its numbers vary within an item. If it holds codes, give {as_category}"
    few = values.nunique() <= BANDS
    bands = values.groupby(values if few else (values.rank() - 0.5) * BANDS // len(values))
    show = (lambda date: f"{date:%Y-%m-%d}") if values.dtype.kind == "M" else "{:.10g}".format
    ends = {band: " to ".join(dict.fromkeys(map(show, (part.min(), part.max())))) for band, part in bands}
    how = f", as bands from low to high. For a group per value, give {as_category}"
    return bands.ngroup().map(dict(enumerate(ends.values()))), "" if few else how
