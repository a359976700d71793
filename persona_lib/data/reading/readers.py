"""Read a researcher's own files into a dataset. docs/inputs.md lists the formats, options and limits."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, Unpack, cast

import numpy as np
import pandas as pd
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset, Log, build_dataset
from persona_lib.data.ids import as_ids
from persona_lib.data.reading.columns import TRAIT_ROLES, Selection, plain
from persona_lib.data.reading.files import Source, open_table
from persona_lib.data.reading.items import with_catalogue
from persona_lib.data.reading.limits import check_size
from persona_lib.data.reading.logs import logs_in, names_in, pick_log, wide_logs
from persona_lib.data.reading.options import Options, Settings
from persona_lib.data.reading.people import People, attributes_in, find_people, number_people, traits_in
from persona_lib.data.reading.table import Table
from persona_lib.errors import InputError, option, some
from persona_lib.traits.questionnaires import Form
from persona_lib.traits.scales import Scale

Likes: TypeAlias = Source | sparse.sparray | sparse.spmatrix
Names: TypeAlias = Source | Mapping[Any, str] | pd.Series
Catalogue: TypeAlias = Source | Mapping[Any, Any] | pd.Series


def read_dataset(
    likes: Likes,
    traits: Source | None = None,
    trait_scale: Sequence[float] | None = None,
    *,
    questionnaire: Form | None = None,
    attributes: Source | Selection | None = None,
    item_names: Names | None = None,
    item_attributes: Catalogue | None = None,
    sources: Mapping[str, Source | Log] | None = None,
    target: str | None = None,
    users: Iterable[Any] | None = None,
    items: Iterable[Any] | None = None,
    **options: Unpack[Options],
) -> Dataset:
    """Likes, counts or ratings, and what is known of the people, from files, DataFrames or a SciPy matrix.

    `traits` holds scores on `trait_scale`, or the answers to a `questionnaire`. `attributes` is a table with
    a row per person, or columns of `traits`. Ratings need a `rating_scale` or a `threshold`. `sources` maps
    other domains to their likes. `item_attributes` is a catalogue, with columns such as item, artist and
    genre. `users` and `items` label a matrix. The result's `notes` say what was read.
    """
    sheets: Any = sheet if isinstance(sheet := options.get("sheet"), Mapping) else {"all": sheet}
    if sheets.get("all") and not (_is_path(likes) and re.search(r"\.(xls.?|ods)$", str(likes).lower())):
        options["sheet"] = {"traits": sheets["all"], **sheets}
    if traits is None and questionnaire is not None:
        raise InputError("A questionnaire is named, but no traits: give the file of answers as traits.")
    sources, own = _checked(sources, target), attributes is None or _is_table(attributes)
    others = {"traits": traits, "attributes": attributes if own else None, "item_names": item_names}
    others["item_attributes"] = item_attributes
    settings = Settings(options, "likes", *(name for name in others if others[name] is not None), *sources)
    people, tables, by_position = People(), [], sparse.issparse(likes) and users is None
    if traits is not None:  # first, as it is the smaller file and the likelier to have a fault
        tables.append(table := open_table(traits, "traits", settings))
        chosen = None if own else table.claim(attributes, "attributes")  # type: ignore[arg-type]
        find_people(table, by_position)
        people = traits_in(table, trait_scale, questionnaire)
        people.attributes = attributes_in(table, chosen) if chosen else None
    elif not own:
        raise InputError(
            f"{option('attributes')} is no file, and there is no table of traits to take such columns from."
        )
    if own and attributes is not None:
        people.attributes = _attributes_file(attributes, settings, tables, by_position)

    table = _likes_table(likes, settings, users, items)
    found, label, notes = logs_in(table, tables), table.label, table.notes
    del table  # the text of a large file takes more memory than all the rest
    target, log = pick_log(found, target, label)
    logs = {target: log} | {name: log for name, log in found.items() if name}
    for name, source in sources.items():
        if name in logs:
            raise InputError(f"{name!r} names both a source and a domain of {label}. Rename the source.")
        if not isinstance(source, Log):
            other = open_table(source, name, settings)
            source = pick_log(logs_in(other, tables, by_columns=True), name, other.label)[1]
            notes += other.notes
        logs[name] = source
    for about in tables:
        _check_users_meet(
            about,
            as_ids(log.rows["user"].unique()),
            label,
            np.size(cast(Any, likes), 0) if by_position else 0,
        )
    return _dataset(logs, people, item_names, item_attributes, list(sources), settings, label, notes, tables)


def read_survey(
    source: Source,
    items: Selection,
    *,
    questionnaire: Form | None = None,
    trait_scale: Sequence[float] | None = None,
    attributes: Source | Selection | None = None,
    item_names: Names | None = None,
    item_attributes: Catalogue | None = None,
    sources: Mapping[str, Selection] | None = None,
    target: str | None = None,
    **options: Unpack[Options],
) -> Dataset:
    """One export with a row per person, and ratings or check-lists, answers and attributes side by side.

    `items`, `questions`, `attributes` and each of `sources` choose columns by name, by pattern ("TIPI*"), by
    position from 1, or as a range ("1:400"). Without a column of ids, the people are numbered from 1. The
    other options are those of `read_dataset`.
    """
    sources, in_file = _checked(sources, target), _is_table(attributes)
    others = ["attributes"] * in_file + ["item_names"] * (item_names is not None)
    others += ["item_attributes"] * (item_attributes is not None)
    settings = Settings(options, "likes", *others, parts=sources)
    table, target = open_table(source, "likes", settings), target or "items"
    if target in sources:
        raise InputError(f"{target!r} cannot be both the target and a source.")
    table.drop_extra_headers()
    ids = [name for name in table.candidates("user") if table.cells[name].is_unique and len(table.cells) > 10]
    table.used.update(ids)  # so that a range which starts too early is refused
    blocks = {target: table.claim(items, "items")}
    blocks |= {name: table.claim(columns, "sources") for name, columns in sources.items()}
    chosen = None if in_file or attributes is None else table.claim(attributes, "attributes")  # type: ignore[arg-type]
    table.used.difference_update(ids)
    (find_people if in_file else number_people)(table)  # row numbers cannot be matched with another file
    table.note(f"users are in {table.user!r}." if table.user else "each row is a user.")
    people, tables = People(), [table]
    has_scores = len(settings.columns.roles(table.free) & set(TRAIT_ROLES)) >= 4
    is_declared = (
        questionnaire or trait_scale is not None or settings.given.keys() & {"questions", "trait_names"}
    )
    if is_declared or has_scores:
        people = traits_in(replace(table, holds="traits"), trait_scale, questionnaire)
    logs, mixed = {}, bool(sources) and not settings.kind  # the scale may be a source's alone
    for name, block in blocks.items():
        part = table if name == target else replace(table, holds=name)
        logs[name] = wide_logs(part, block, by_columns=name != target or mixed)[None]
        table.note(f"{name!r} is the columns {block[0]!r} to {block[-1]!r}, read as {logs[name].kind}.")
    people.attributes = attributes_in(table, chosen) if chosen else None
    if in_file:
        people.attributes = _attributes_file(attributes, settings, tables)
        _check_users_meet(tables[1], as_ids(table.ids(table.user).unique()), table.label)
    return _dataset(
        logs, people, item_names, item_attributes, list(sources), settings, table.label, [], tables
    )


def read_traits(
    source: Source,
    trait_scale: Sequence[float] | None = None,
    questionnaire: Form | None = None,
    columns: Mapping[str, Any] | None = None,
    **options: Any,
) -> tuple[pd.DataFrame, Scale]:
    """Each user's scores, in the file's order with NaN where one is missing, and the scale they are on."""
    settings = Settings(cast(Options, {"columns": columns, **options}), "traits")
    find_people(table := open_table(source, "traits", settings))
    people = traits_in(table, trait_scale, questionnaire)
    return people.traits, people.trait_scale


def read_log(source: Source, *, target: str | None = None, **options: Unpack[Options]) -> Log:
    """One domain's likes, counts or ratings. The options are those of `read_dataset`."""
    table = open_table(source, "likes", Settings(options, "likes"))
    return pick_log(logs_in(table), target, table.label)[1]


def _checked(sources: Mapping[str, Any] | None, target: str | None) -> Mapping[str, Any]:
    if not isinstance(target, str | None):
        raise InputError(f"target is a domain's name, as text, not {target!r}.")
    if not isinstance(sources, Mapping | None):
        raise InputError("sources must map a domain's name to its likes, such as {'films': 'films.csv'}.")
    return sources or {}


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_table(given: object) -> bool:
    is_path = isinstance(given, str) and (os.path.isfile(os.path.expanduser(given)) or given.endswith(".csv"))
    return is_path or isinstance(given, pd.DataFrame | os.PathLike)


def _attributes_file(
    source: Any, settings: Settings, tables: list[Table], by_position: bool = False
) -> pd.DataFrame:
    find_people(table := open_table(source, "attributes", settings), by_position)
    table.used |= table.shared_with(tables)
    attributes = attributes_in(table)
    for other in tables:
        other.used |= other.shared_with([table])
    tables.append(table)
    return attributes


def _likes_table(likes: Any, settings: Settings, users: Any, items: Any) -> Table:
    if not sparse.issparse(likes):
        if users is not None or items is not None:
            raise InputError("users and items label a SciPy matrix. To choose columns, use read_survey.")
        return open_table(likes, "likes", settings)
    if likes.ndim != 2:
        raise InputError("The matrix needs a row per user and a column per item.")
    check_size("The matrix", likes.nnz, "rows")
    entries, cells = sparse.coo_array(likes), {}
    for axis, (role, ids) in enumerate({"user": users, "item": items}.items()):
        labels, places, size = None if ids is None else as_ids(ids), entries.coords[axis], likes.shape[axis]
        if labels is not None and (len(labels) != size or not labels.is_unique or labels.hasnans):
            raise InputError(f"{role}s must hold {size:,} different ids, to match the matrix's shape.")
        cells[role] = places if labels is None else pd.Categorical.from_codes(places, labels)
    return Table("The matrix", "likes", pd.DataFrame(cells | {"value": entries.data}), settings)


def _item_names(source: Any, settings: Settings) -> tuple[pd.Series, list[str]]:
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["item", "name"], dtype=object)
    table = open_table(source, "item_names", settings)
    item = table.find("item")
    item = table.free[0] if item is None or item in table.candidates("name") else item
    table.used.add(item)
    if len(title := [name] if (name := table.find("name")) else table.free) != 1:
        raise table.lacks("name")
    names = names_in(table, table.ids(item), title[0])
    table.used.update(title)
    table.note_rest(of_people=False)
    return names, table.notes


def _check_users_meet(table: Table, users: pd.Index, label: str, matrix_rows: int = 0) -> None:
    """Refuse a table of people whose ids are not those of the likes."""
    own = pd.Index(table.ids(table.user).astype(str))
    if matrix_rows and not own.isin(np.arange(matrix_rows).astype(str)).all():
        raise InputError(
            f"{table.label} has users that are not row numbers of the matrix (0 to {matrix_rows - 1:,}). "
            "Give the id of each of the matrix's rows as users."
        )
    if not (met := own.isin(users).sum()):
        raise InputError(
            f"{label} and {table.label} have no user in common: the first has {some(users, 3)}, and the "
            f"second {some(own, 3)}. Ids must match exactly, in case and leading zeros too. If the wrong "
            f"column was read, name the right one with {option('columns', {'user': 'its name'})}."
        )
    # A survey tool's row counter matches small ids by accident, while the true ids sit in another column.
    user = table.user or "user"
    if plain(user).startswith("user") or table.settings.columns.declares("user", user):
        return
    are_numbers = own.str.fullmatch("[0-9]+").all()
    is_counter = are_numbers and (plain(user) == "id" or own.astype(float).is_monotonic_increasing)
    for name in table.free if is_counter else ():
        codes, text = table.text([name], len(own))
        other = text.iloc[codes[:, 0]]
        are_ids = other.nunique() > 0.9 * (other != "").sum() > 2 and 2 * other.isin(users).sum() > met
        if are_ids and list(other) != list(own):
            raise table.tie("user", [user, name])


def _dataset(
    logs: dict[str, Log],
    people: People,
    item_names: Names | None,
    item_attributes: Catalogue | None,
    sources: list[str],
    settings: Settings,
    label: str,
    notes: list[str],
    tables: list[Table],
) -> Dataset:
    target = next(iter(logs))
    if people.traits is not None:
        tables[0].tally("users without any score", people.traits.isna().all(axis=1).sum())
        people.traits = people.traits.dropna(how="all")
    for table in tables:
        table.note_rest()
        notes = notes + table.notes
    if item_names is not None:
        names, more = _item_names(item_names, settings)
        logs[target], notes = replace(logs[target], names=names), notes + more
    data = build_dataset(logs, **vars(people))
    if not data.likes.nnz:
        raise InputError(f"{label}: no rating is high enough to be a like. Check the scale and threshold.")
    if item_names is not None and not names.index.isin(data.items).any():
        raise InputError(
            f"{option('item_names')} names none of the items of {label}, such as {some(data.items, 3)}."
        )
    if item_attributes is not None:
        data, more = with_catalogue(data, item_attributes, settings, logs[target].names)
        notes = notes + more
    settings.columns.check_all_found()
    active = matrices.row_sizes(data.likes) > 0
    linked = [name for name in logs if matrices.row_sizes(data.domains[name].likes)[active].any()]
    chosen = [name for name in logs if name != target and (name in linked or name in sources)]
    return replace(data.select(target, chosen), notes=(*_summary(data), *notes))


def _summary(data: Dataset) -> list[str]:
    lines = []
    for name, counts in data.describe().astype(int).iterrows():
        domain, role = data.domains[name], "Target" if name == data.target else "Other domain"
        line = ", ".join(f"{counts[what]:,} {what}" for what in ("users", "items", "likes"))
        if domain.kind == "ratings":
            liked = (
                "above the scale's middle" if domain.threshold is None else f"from {domain.threshold:g} up"
            )
            line += f" (of {domain.matrix.nnz:,} ratings, those {liked})"
        lines.append(f"{role} {name!r}: {line}.")
    active, scored = matrices.row_sizes(data.domain.matrix) > 0, data.has_traits
    lines.append(f"Users without traits: {(active & ~scored).sum():,} of {active.sum():,}.")
    loose = data.users.str.lower().str.replace(r"^0+|\.0+$", "", regex=True)
    five = "five " if data.traits.shape[1] == 5 else ""
    others = {
        f"Users who lack some of the {five}scores": (scored & data.traits.isna().any(axis=1)).sum(),
        "Users who lack some attribute": (active & data.attributes.isna().any(axis=1)).sum(),
        "Users with traits and nothing in the target domain": (scored & ~active).sum(),
        "Users without traits whose id differs from one with traits only in case or zeros": (
            loose[active & ~scored].isin(loose[scored & ~active]).sum()
        ),
    }
    return lines + [f"{what}: {count:,}." for what, count in others.items() if count]
