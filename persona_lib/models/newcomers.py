"""Turn what a caller says about newcomers, in their own ids, into `Profiles`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.attributes import attribute_values, like_training
from persona_lib.data.dataset import Dataset
from persona_lib.data.ids import as_id, as_ids
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice, some
from persona_lib.models.profiles import Profiles
from persona_lib.traits.scales import check_scale, rescale

Items: TypeAlias = Iterable[object] | Mapping[Any, float] | pd.Series
Traits: TypeAlias = Mapping[str, Any] | pd.Series


@dataclass
class Entries:
    """Feedback in long form: whose it is, on which item, and its value."""

    rows: np.ndarray
    items: Any
    values: np.ndarray


def one_newcomer(
    data: Dataset,
    traits: Any,
    attributes: Any,
    likes: Any,
    dislikes: Any,
    ratings: Any,
    sources: Any,
    scale: Any,
    unfamiliar: Any,
) -> Profiles:
    """The profile of one person. See `Recommender.recommend` for the arguments."""
    columns = []
    for name, given in {"traits": traits, "attributes": attributes}.items():
        if not isinstance(given, Mapping | pd.Series | None):
            raise InputError(
                f"{name} must map names to values, such as {{'openness': 4.2}} or {{'age': 30}}."
            )
        pairs = () if given is None else given.items()
        columns.append({key: [None if value is pd.NA else value] for key, value in pairs})
    if isinstance(ratings, pd.Series):
        ratings = ratings.dropna().to_dict()
    if not isinstance(ratings, Mapping | None) and len(list(ratings)):
        raise InputError("ratings must map items to ratings, such as {'a': 4}.")
    tables = _scores(columns[0], 1, scale, data), _attributes(columns[1], 1, data)
    listed = {name: _listed(items) for name, items in _by_domain(data, sources).items()}
    answers = _listed(likes), _listed(dislikes), _listed(ratings), _listed(unfamiliar)
    return _assemble(data, *tables, *answers, listed)


def many_newcomers(
    data: Dataset,
    traits: Any,
    attributes: Any,
    likes: Any,
    dislikes: Any,
    ratings: Any,
    source_likes: Any,
    unfamiliar: Any,
    scale: Any,
    users: Iterable[object] | None,
) -> tuple[pd.Index, Profiles]:
    """The ids and profiles of many people. See `Recommender.recommend_batch` for the arguments."""
    traits, attributes = _by_user(traits, "traits"), _by_user(attributes, "attributes")
    sources = _by_domain(data, source_likes)
    tables = [
        table for table in (likes, dislikes, ratings, unfamiliar, *sources.values()) if table is not None
    ]
    if not all(isinstance(table, pd.DataFrame) and {"user", "item"} <= set(table) for table in tables):
        raise InputError("Likes, dislikes and ratings for a batch are DataFrames with columns user and item.")
    if ratings is not None and "rating" not in ratings:
        raise InputError("ratings needs a column named rating.")
    named = traits.index.append([attributes.index, *(as_ids(table["user"]) for table in tables)])
    ids = (named if users is None else as_ids(users)).unique()
    if ids.hasnans:
        raise InputError("A newcomer has no user id. Fill it in, or drop the row.")

    def entries(table: pd.DataFrame | None, value: str = "count") -> Entries:
        if table is None:
            return _listed(())
        rows = ids.get_indexer(as_ids(table["user"]))
        values = _numbers(table[value], value) if value in table else np.ones(len(table))
        return Entries(rows[rows >= 0], as_ids(table["item"])[rows >= 0], values[rows >= 0])

    scores = _scores(dict(traits.reindex(ids).items()), len(ids), scale, data)
    values = _attributes(dict(attributes.reindex(ids).items()), len(ids), data)
    coded = {name: entries(table) for name, table in sources.items()}
    answers = entries(likes), entries(dislikes), entries(ratings, "rating"), entries(unfamiliar)
    return ids, _assemble(data, scores, values, *answers, coded)


def _by_user(table: Any, name: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | None):
        raise InputError(f"{name} for a batch is a DataFrame with a row per person. For one, use recommend.")
    table = pd.DataFrame() if table is None else table.set_index("user") if "user" in table else table
    table = table.set_axis(as_ids(table.index))
    if table.index.has_duplicates:
        raise InputError(f"{name} has several rows for {some(table.index[table.index.duplicated()])}.")
    return table


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        if isinstance(values, pd.Series):
            return values.to_numpy(float, na_value=np.nan)
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Each {what} must be a number ({error}).") from error


def _scores(columns: Mapping[Any, Any], people: int, scale: Any, data: Dataset) -> np.ndarray:
    names, scale = list(data.traits), data.trait_scale if scale is None else scale
    scores, columns = np.full((people, len(names)), np.nan), dict(columns)
    if "emotional_stability" in columns.keys() - names and "neuroticism" in names:
        if "neuroticism" in columns:
            raise InputError("Give neuroticism or emotional_stability, not both: one is the other reversed.")
        stability = _numbers(columns.pop("emotional_stability"), "emotional_stability score")
        columns["neuroticism"] = sum(check_scale(scale)) - stability
    for name in _wanted(columns, names, "trait"):
        scores[:, names.index(name)] = _numbers(columns[name], f"{name} score")
    return rescale(scores, scale, names)


def _attributes(columns: Mapping[Any, Any], people: int, data: Dataset) -> np.ndarray:
    training, values = data.attributes, np.full((people, data.attributes.shape[1]), np.nan)
    if columns and not training.shape[1]:
        raise InputError("The model was fitted on data with no attributes, so it cannot read any.")
    for name in _wanted(columns, list(training), "attribute"):
        typed = like_training(pd.Series(columns[name], dtype=object), training[name])
        values[:, [training.columns.get_loc(name)]] = attribute_values(typed.to_frame())
    return values


def _wanted(given: Collection[str], names: list[str], what: str) -> list[str]:
    """With all of the model's names there, another cannot be one of them misspelt, and is passed over."""
    if not set(names) <= set(given):
        for name in set(given) - {"user"}:
            check_choice(what, name, names)
    return [name for name in names if name in given]


def _listed(items: Any) -> Entries:
    if isinstance(items, pd.Series) and pd.api.types.is_numeric_dtype(items) and len(items):
        is_column = isinstance(items.name, str) and (
            items.index.dtype.kind == "i" or not items.index.is_unique
        )
        if items.name == "count":  # from value_counts
            items = items.to_dict()
        elif not is_column:
            raise InputError("A Series of numbers could be items or counts: pass .tolist() or .to_dict().")
    if isinstance(items, Mapping):
        ids, values = list(items), _numbers(list(items.values()), "count or rating")
    else:
        ids = [] if items is None else [items] if np.isscalar(items) else list(items)
        ids = list(dict.fromkeys(map(as_id, ids)))
        values = np.ones(len(ids))
    return Entries(np.zeros(len(ids), np.int32), [as_id(item) for item in ids], values)


def _by_domain(data: Dataset, source_likes: Any) -> dict[str, Any]:
    if source_likes is None or (isinstance(source_likes, Sequence | Mapping) and not source_likes):
        return {}
    if not data.sources:
        raise InputError("source_likes need a model that was fitted with a source: see Dataset.select.")
    if isinstance(source_likes, Mapping):
        for name in source_likes:
            check_choice("source domain", name, data.sources)
        return dict(source_likes)
    if len(data.sources) > 1:
        raise InputError(f"Say which domain the source_likes are from, as in {{{data.sources[0]!r}: [...]}}.")
    return {data.sources[0]: source_likes}


def _matrix(entries: Entries, data: Dataset, domain: str, people: int) -> Matrix:
    items = data.domains[domain].items
    if not len(entries.items):
        return matrices.empty(people, len(items))
    if isinstance(entries.items, list):  # a few look-ups are quicker one by one
        columns = np.array([items.get_loc(item) if item in items else -1 for item in entries.items])
    else:
        columns = items.get_indexer(entries.items)
    if (columns < 0).any():
        unknown = dict.fromkeys(np.asarray(entries.items, dtype=object)[columns < 0])
        raise InputError(f"Unknown items in {domain}: {some(unknown)}. The model was not fitted on them.")
    return matrices.from_pairs(entries.rows, columns, (people, len(items)), entries.values)


def _assemble(
    data: Dataset,
    scores: np.ndarray,
    attributes: np.ndarray,
    likes: Entries,
    dislikes: Entries,
    ratings: Entries,
    unfamiliar: Entries,
    sources: dict[str, Entries],
) -> Profiles:
    people, domain = len(scores), data.domain
    if not (np.isfinite(likes.values) & (likes.values > 0)).all():
        raise InputError("The count of a like must be a number above zero.")
    liked, noes = (_matrix(entries, data, data.target, people) for entries in (likes, dislikes))
    noes, rated = matrices.binary(noes), None
    if len(ratings.items):
        if domain.kind != "ratings":
            raise InputError("The model was fitted on likes, not ratings: give likes and dislikes instead.")
        low, high = domain.scale or (-np.inf, np.inf)
        if not ((ratings.values >= low) & (ratings.values <= high)).all():
            raise InputError(f"Each rating must be on the training data's scale, {low:g}–{high:g}.")
        rated = _matrix(ratings, data, data.target, people)
        if rated.nnz < len(ratings.items):
            raise InputError("A newcomer has rated one item twice. Keep one rating for each item.")
        high_enough = domain.is_like(rated.data)
        liked = liked + matrices.binary(matrices.keep_entries(rated, high_enough))
        noes = noes + matrices.binary(matrices.keep_entries(rated, ~high_enough))
    if noes.nnz and (both := liked.multiply(noes)).nnz:
        raise InputError(f"Both liked and disliked by one person: {some(data.items[both.indices].unique())}.")
    strange = (
        matrices.binary(_matrix(unfamiliar, data, data.target, people)) if len(unfamiliar.items) else None
    )
    if strange is not None and (both := strange.multiply(liked + noes)).nnz:
        raise InputError(
            f"Both judged by and unfamiliar to one person: {some(data.items[both.indices].unique())}."
        )
    source_likes = {
        name: _matrix(sources.get(name) or _listed(()), data, name, people)
        for name in data.domains
        if name != data.target
    }
    return Profiles(scores, liked, noes, source_likes, rated, None, attributes, strange)
