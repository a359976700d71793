"""`persona recommend`: lists for the people in some files, from a saved model."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, cast

import pandas as pd

from persona_lib.cli.saved import open_saved
from persona_lib.data.attributes import is_category
from persona_lib.data.dataset import TABLES, Dataset, Domain, Log
from persona_lib.data.reading.columns import plain
from persona_lib.data.reading.files import open_table
from persona_lib.data.reading.logs import logs_in, pick_log
from persona_lib.data.reading.options import Options, Settings
from persona_lib.data.reading.people import attributes_in, find_people, number_people, traits_in
from persona_lib.data.reading.table import Table
from persona_lib.errors import InputError, check_choice, check_whole, some
from persona_lib.models.base import FEEDBACK, Recommender
from persona_lib.storage.writing import check_writable, csv_bytes, write_table


def main(out: Path | None, **options: Any) -> int:
    if out:
        if out.exists():
            raise InputError(f"{out} exists. Remove it, or choose another file with --out.")
        check_writable(out.parent)
    with redirect_stdout(sys.stderr):  # what a user's model prints must not end up in the table
        lists, notes = lists_for_files(**options)
    for note in notes:
        print(note, file=sys.stderr)
    if out:
        write_table(lists, out)
    else:
        print(csv_bytes(lists).decode().replace(os.linesep, "\n"), end="")
    return 0


def lists_for_files(
    model: str,
    traits: str | None,
    likes: str | None,
    n: int,
    attributes: str | None = None,
    sources: Mapping[str, str] | None = None,
    trait_scale: Sequence[float] | None = None,
    questionnaire: str | None = None,
    classes: Sequence[str] = (),
    **options: Any,
) -> tuple[pd.DataFrame, list[str]]:
    """Everyone named in any file gets a list. Gives those, and notes on what was assumed or left out."""
    check_whole("-n", n, least=1)
    files = {"likes": likes, "traits": traits, "attributes": attributes, **(sources or {})}
    if not (given := {name: file for name, file in files.items() if file}):
        raise InputError("Name a file of the newcomers' traits, or give --attributes, --likes or --source.")
    fitted = open_saved(model, classes)
    if not isinstance(fitted, Recommender):
        raise InputError(f"{model} holds a {type(fitted).__name__}, not a model. Give a study's model.npz.")
    data, known, users = fitted.described_by, dict[str, Any](), dict[str, pd.Index]()
    settings = Settings(cast(Options, {"trait_names": list(data.traits)} | _given(options)), *given)
    tables = {name: open_table(file, name, settings) for name, file in given.items()}

    for table in (people := [tables[name] for name in ("traits", "attributes") if name in tables]):
        table.drop_extra_headers()
        (number_people if settings.columns.declares("user", "row") else find_people)(table)
        users[table.label] = pd.Index(table.ids(table.user).astype(str))
    if people and (described := _attributes(people[-1], data, required=bool(attributes))) is not None:
        known["attributes"] = described
    is_declared = attributes or questionnaire or trait_scale or options.get("questions")
    if traits and (is_declared or "attributes" not in known or _has_scores(people[0], data)):
        if trait_scale is None and questionnaire is None:
            trait_scale = data.trait_scale
            people[0].note("the scores are read on the model's scale, {:g}–{:g}.".format(*trait_scale))
        scored = traits_in(people[0], trait_scale, questionnaire)
        known["traits"], known["trait_scale"] = scored.traits, scored.trait_scale
    elif traits:
        people[0].note("no scores were found. If it holds answers, give their --questionnaire.")
    for name in (name for name in tables if name not in ("traits", "attributes")):
        if name != "likes":
            check_choice("source domain of the model", name, data.sources)
        domain = data.target if name == "likes" else name
        log = _log(tables[name], domain, data.domains[domain], options, people)
        users[tables[name].label] = pd.Index(
            tables[name].ids(tables[name].user).dropna().unique().astype(str)
        )
        feedback = _feedback(tables[name], log, data.domains[domain], as_ratings=name == "likes")
        if name == "likes":
            known |= feedback
        else:
            known.setdefault("source_likes", {})[name] = feedback["likes"]
    settings.columns.check_all_found()
    for table in people:
        table.note_rest(of_people=False)

    (first, everyone), *others = users.items()
    for label, ids in others:
        if not ids.isin(everyone).any():
            raise InputError(f"{first} and {label} have no user in common. Check that their ids match.")
        everyone = everyone.append(ids)
    lists = fitted.recommend_batch(everyone, n=n, **known)
    if data.domain.names is not None:
        lists.insert(3, "name", data.domain.names.reindex(lists["item"]).to_numpy())
    return lists, [note for table in tables.values() for note in table.notes] + _ignored(fitted, known)


def _ignored(model: Recommender, known: Mapping[str, Any]) -> list[str]:
    """A note for each signal that somebody has, and that cannot reorder their list."""
    tables = {name: known.get(name) for name in (*TABLES, *FEEDBACK)} | known.get("source_likes", {})
    if (rated := known.get("ratings")) is not None:
        liked = model.data.domain.is_like(rated["rating"].to_numpy())
        tables |= {"likes": rated[liked], "dislikes": rated[~liked]}
    notes = []
    for name, table in tables.items():
        if table is not None and table.notna().any(axis=None) and (reason := model.ignores(name)):
            what = name if name in (*TABLES, "likes") else f"likes in {name!r}"
            what = "noes and low ratings" if name == "dislikes" else what
            rest = " Those items still stay off the lists." * (name in FEEDBACK)
            notes.append(f"The model ignores the {what}: {reason}.{rest}")
    return notes


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _has_scores(table: Table, data: Dataset) -> bool:
    return any(name in table.free or table.candidates(name) for name in [*data.traits, "emotional_stability"])


def _attributes(table: Table, data: Dataset, required: bool) -> pd.DataFrame | None:
    """The columns that the model knows, in its types. A category that it does not know is left out."""
    spelt = {plain(name): name for name in data.attributes}
    own = {name: spelt[plain(name)] for name in table.free if plain(name) in spelt}
    if not own:
        if required:
            raise table.error(
                f"no column is an attribute of the model: {some(data.attributes) or 'it has none'}."
            )
        return None
    like = pd.DataFrame({name: data.attributes[known] for name, known in own.items()})
    read = attributes_in(table, list(own), like)
    for name in (name for name in own if is_category(like[name])):
        is_known = read[name].astype(str).str.casefold().isin(like[name].cat.categories.str.casefold())
        unknown = read[name].notna() & ~is_known
        table.tally(f"values of {name!r} that the model does not know, left out", unknown.sum())
        read[name] = read[name].mask(unknown)
    return read.rename(columns=own)


def _log(table: Table, name: str, domain: Domain, options: Mapping[str, Any], people: list[Table]) -> Log:
    """A file means what its own columns say. Only if it holds ratings does the model's scale come in."""
    declared = _given(options).keys() & {"kind", "rating_scale", "threshold"} and table.holds == "likes"
    if not declared and domain.kind == "ratings":
        scale = {"kind": None, "rating_scale": domain.scale, "threshold": domain.threshold}
        columns = table.settings.columns
        table.settings = Settings(cast(Options, {**options, **scale}), *table.settings.tables)
        table.settings.columns = columns
    logs = logs_in(table, people, by_columns=not declared, noes=True)
    return pick_log(logs, name if name in logs else None, table.label)[1]


def _feedback(table: Table, log: Log, domain: Domain, as_ratings: bool) -> dict[str, pd.DataFrame]:
    """A log as `recommend_batch` takes it, without the items that the model does not know."""
    rows = log.rows.astype({"user": str, "item": str})
    familiar = rows["item"].isin(domain.items)
    if not familiar.any():
        raise InputError(f"The model knows none of the items in {table.label}. Check that their ids match.")
    if not familiar.all():
        table.notes.append(f"Left out: {(~familiar).sum():,} rows on items that the model does not know.")
    rows = rows[familiar]
    if log.kind == "counts" or "value" not in rows:
        return {"likes": rows.rename(columns={"value": "count"})}
    if log.kind == "likes":
        liked = rows["value"] > 0
    elif as_ratings and (log.kind, log.scale, log.threshold) == (domain.kind, domain.scale, domain.threshold):
        return {"ratings": rows.rename(columns={"value": "rating"})}
    else:  # on another scale than the model's, a rating can only say yes or no
        own = Domain(domain.matrix, domain.items, log.kind, log.scale, log.threshold)
        liked = own.is_like(rows["value"].to_numpy())
    return {"likes": rows[liked], "dislikes": rows[~liked]}
