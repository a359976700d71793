"""The one dataset type: people, their traits, and what they like in one or more domains."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Literal, Self

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.attributes import as_attributes, attribute_values, is_typed
from persona_lib.data.ids import as_ids, factorize_ids
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice, some
from persona_lib.storage.format import Saveable
from persona_lib.traits.questionnaires import Questionnaire
from persona_lib.traits.scales import PAPER_SCALE, TRAITS, Scale, check_scale, has_any, rescale

Kind = Literal["likes", "counts", "ratings"]
#: The 2016 paper tests the users who have this many likes.
MIN_LIKES = 20
#: The blocks of signals that are tables. Each source domain is one more block, under its own name.
TABLES = ("traits", "attributes")
GENERATED = "Generated data: it shows that a method works, never that personality matters."


@dataclass(frozen=True, eq=False)
class Domain(
    Saveable,
    tag="domain",
    keeps="matrix items kind scale threshold names attributes kept_noes times time_fault",
):
    """One catalogue. `matrix` has a row per user of the dataset; for ratings, a stored zero is a rating.

    `attributes` is indexed by item, with a column of categories for each of artist, genre and so on. An item
    with several genres has several rows. `times` holds when each entry of `matrix` was first given, as
    seconds since 1970 or as the log's own numbers, and `time_fault` says why some could not be read.
    """

    matrix: Matrix
    items: pd.Index
    kind: Kind = "likes"
    scale: Scale | None = None
    threshold: float | None = None
    names: pd.Series | None = None
    attributes: pd.DataFrame | None = None
    kept_noes: Matrix | None = None  # a training set has no ratings, but remembers which were low
    times: Matrix | None = None
    time_fault: str = ""

    @cached_property
    def groups(self) -> dict[str, Matrix]:
        """For each item attribute, a row per item and a column per value, with a one where it has that."""
        groups = {}
        for name, column in () if self.attributes is None else self.attributes.items():
            known, shape = column.dropna(), (len(self.items), len(column.cat.categories))
            pairs = matrices.from_pairs(self.items.get_indexer(known.index), known.cat.codes, shape)
            groups[str(name)] = matrices.binary(pairs)
        return groups

    def is_like(self, ratings: np.ndarray) -> np.ndarray:
        """A rating is a like from `threshold` up or, without one, above the scale's midpoint."""
        if self.threshold is not None:
            return ratings >= np.float32(self.threshold)
        if self.scale is None:
            raise InputError("Ratings need a scale or a threshold, to tell which of them are likes.")
        return ratings > np.float32(sum(self.scale) / 2)

    @cached_property
    def likes(self) -> Matrix:
        """The positive feedback k_ui: a count, or one for a like."""
        if self.kind != "ratings":
            return self.matrix
        return matrices.binary(matrices.keep_entries(self.matrix, self.is_like(self.matrix.data)))

    @cached_property
    def noes(self) -> Matrix:
        """A one for each rating that is too low to be a like."""
        if self.kind == "ratings":
            return matrices.binary(matrices.keep_entries(self.matrix, ~self.is_like(self.matrix.data)))
        return matrices.empty(*self.matrix.shape) if self.kept_noes is None else self.kept_noes

    def times_of(self, entries: Matrix) -> np.ndarray:
        """The time of each stored entry, or NaN where there is none."""
        if self.times is None:
            return np.full(entries.nnz, np.nan)
        places = matrices.places(self.times, matrices.row_of_entries(entries), entries.indices)
        return np.append(self.times.data, np.nan)[places]

    def rearranged(self, change: Callable[[Matrix], Matrix]) -> Self:
        """The same feedback, with its rows or columns moved by `change`."""
        noes, times = (None if old is None else change(old) for old in (self.kept_noes, self.times))
        return replace(self, matrix=change(self.matrix), kept_noes=noes, times=times)


@dataclass(frozen=True)
class Log:
    """Raw rows for one domain: columns `user`, `item`, `value` for counts and ratings, and perhaps `time`."""

    rows: pd.DataFrame
    kind: Kind = "likes"
    scale: Scale | None = None
    threshold: float | None = None
    names: pd.Series | None = None
    time_fault: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(
    Saveable,
    tag="dataset",
    keeps="traits domains target sources trait_scale name caveat notes attributes answers questionnaire",
):
    """Users with traits and feedback.

    `traits` has a row per user and a column per trait, on `trait_scale`, with NaN where a score is missing.
    They are the Big Five unless named otherwise. `attributes` holds numbers, categories and dates, such as
    age. `answers` holds what was said to each question of the `questionnaire`, not reversed, if that is
    known. Models recommend in the `target` domain and may read the `sources`. `caveat` goes with every
    result shown from this data, and `notes` say what was merged or left out in reading it.
    """

    traits: pd.DataFrame
    domains: dict[str, Domain]
    target: str
    sources: tuple[str, ...] = ()
    trait_scale: Scale = PAPER_SCALE
    name: str = "your data"
    caveat: str = ""
    notes: tuple[str, ...] = ()
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    answers: pd.DataFrame | None = None
    questionnaire: Questionnaire | None = None

    def __post_init__(self) -> None:
        if not (self.attributes.index.equals(self.users) and is_typed(self.attributes)):
            table = as_attributes(self.attributes).set_axis(as_ids(self.attributes.index))
            if table.index.has_duplicates or (len(table) and not table.index.isin(self.users).any()):
                raise InputError("attributes must be indexed by the dataset's users, once each.")
            object.__setattr__(self, "attributes", table.reindex(self.users).set_axis(self.users))

    @property
    def users(self) -> pd.Index:
        return self.traits.index

    @property
    def domain(self) -> Domain:
        """The target domain."""
        return self.domains[self.target]

    @property
    def items(self) -> pd.Index:
        return self.domain.items

    @property
    def likes(self) -> Matrix:
        return self.domain.likes

    @property
    def item_attributes(self) -> pd.DataFrame:
        """What is known of the target's items, such as their artists. An item may have several rows."""
        return pd.DataFrame(index=self.items) if self.domain.attributes is None else self.domain.attributes

    @cached_property
    def scores(self) -> np.ndarray:
        """The traits on the paper's 1–5 scale."""
        return rescale(self.traits, self.trait_scale)

    @property
    def has_traits(self) -> np.ndarray:
        """Whether each user has any score."""
        return self.has("traits")

    @property
    def blocks(self) -> dict[str, list[str]]:
        """What is known of people here: each block's name, with the names of its signals."""
        tables = {name: list(getattr(self, name).dropna(axis=1, how="all")) for name in TABLES}
        return {name: signals for name, signals in tables.items() if signals} | {s: [s] for s in self.sources}

    def signals(self, block: str) -> np.ndarray | Matrix:
        """A block as numbers, with a row per user: scores on 1–5, attributes, or likes in another domain."""
        if block in TABLES:
            return self.scores if block == "traits" else attribute_values(self.attributes)
        return self.domains[block].likes

    def has(self, block: str) -> np.ndarray:
        """Whether anything in a block is known of each user."""
        values = self.signals(block)
        return has_any(values) if isinstance(values, np.ndarray) else matrices.row_sizes(values) > 0

    def with_signals(self, names: Iterable[str]) -> Self:
        """The same data with only these blocks and single signals, such as `["traits", "age"]`."""
        names, blocks = [names] if isinstance(names, str) else list(names), self.blocks
        for name in names:
            check_choice("signal", name, [*TABLES, *self.traits, *self.attributes, *self.sources])
        kept = {signal for name in names for signal in blocks.get(name, [name])}
        traits, attributes = (
            table.loc[:, table.columns.isin(kept)] for table in (self.traits, self.attributes)
        )
        sources = tuple(name for name in self.sources if name in kept)
        return replace(self, traits=traits, attributes=attributes, sources=sources)

    def select(self, target: str | None = None, source: str | Sequence[str] | None = None) -> Self:
        """The same data with another target domain, and one or more source domains."""
        target = target or self.target
        sources = tuple(dict.fromkeys([source] if isinstance(source, str) and source else source or ()))
        for name in (target, *sources):
            check_choice("domain", name, self.domains)
        if target in sources:
            raise InputError(f"{target!r} cannot be both the target and a source.")
        in_target = matrices.row_sizes(self.domains[target].likes) > 0
        for name in sources:
            if not matrices.row_sizes(self.domains[name].likes)[in_target].any():
                raise InputError(
                    f"The domains {name!r} and {target!r} have no user in common, so nothing can be "
                    "learnt from one about the other. Check that both use the same user ids."
                )
        return replace(self, target=target, sources=sources)

    def with_likes(self, likes: Matrix, noes: Matrix | None = None) -> Self:
        """The same people and catalogue with other likes and noes in the target, such as a training set."""
        kind: Kind = "counts" if self.domain.kind == "counts" else "likes"
        # Only these likes keep their times, as the others' would give a test set away.
        times = (
            None if self.domain.times is None else matrices.with_values(likes, self.domain.times_of(likes))
        )
        domain = replace(self.domain, matrix=likes, kind=kind, kept_noes=noes, times=times)
        return replace(self, domains=self.domains | {self.target: domain})

    def with_item_attributes(self, table: pd.DataFrame | None) -> Self:
        """The same data with this table, indexed by item, as its `item_attributes`. None takes them away.

        Every value is a category. An item that only the table names joins the catalogue, with no likes.
        """
        domain = replace(self.domain, attributes=None)
        if table is not None:
            columns = {str(name): pd.Categorical(as_ids(column)) for name, column in table.items()}
            table = pd.DataFrame(columns, as_ids(table.index).rename("item"))
            if table.index.hasnans or not table.index.isin(self.items).any():
                raise InputError(f"item_attributes must be indexed by items, such as {some(self.items, 3)}.")
            items = self.items.union(table.index.unique())
            places, shape = items.get_indexer(self.items).astype(np.int32), (len(self.users), len(items))
            domain = domain.rearranged(
                lambda old: Matrix((old.data, (matrices.row_of_entries(old), places[old.indices])), shape)
            )
            names = None if domain.names is None else domain.names.reindex(items)
            domain = replace(domain, items=items, names=names, attributes=table)
        return replace(self, domains=self.domains | {self.target: domain})

    def with_users(self, kept: np.ndarray) -> Self:
        """The same catalogues, with only the users for whom `kept` is true."""
        rows = np.flatnonzero(kept)
        domains = {name: domain.rearranged(lambda old: old[rows]) for name, domain in self.domains.items()}
        answers = None if self.answers is None else self.answers.iloc[rows]
        traits = self.traits.iloc[rows]
        attributes = self.attributes.iloc[rows].set_axis(traits.index)
        return replace(self, traits=traits, attributes=attributes, answers=answers, domains=domains)

    def item_name(self, item: str) -> str:
        """An item's name where it has one, or else its id."""
        name = None if self.domain.names is None else self.domain.names.get(item)
        return name if isinstance(name, str) else item

    def same_setting(self, other: "Dataset") -> bool:
        """Whether the other dataset differs from this one in the target domain's likes at most."""
        elsewhere = all(
            d is other.domains.get(name) for name, d in self.domains.items() if name != self.target
        )
        same = (
            self.traits is other.traits and self.attributes is other.attributes and self.items is other.items
        )
        return same and elsewhere and self.sources == other.sources

    def shuffle(self, block: str, seed: int = 0) -> Self:
        """The control: whole rows of one block, dealt out again among the users who have any."""
        check_choice("block", block, [*TABLES, *(name for name in self.domains if name != self.target)])
        known, order = np.flatnonzero(self.has(block)), np.arange(len(self.users))
        order[known] = np.random.default_rng(seed).permutation(known)
        if block not in TABLES:
            dealt = self.domains[block].rearranged(lambda old: old[order])
            return replace(self, domains=self.domains | {block: dealt})
        names = [block, "answers"] if block == "traits" and self.answers is not None else [block]
        return replace(self, **{name: getattr(self, name).iloc[order].set_axis(self.users) for name in names})

    def shuffle_traits(self, seed: int = 0) -> Self:
        """`shuffle("traits")`."""
        return self.shuffle("traits", seed)

    def to_frame(self, domain: str | None = None) -> pd.DataFrame:
        """One domain as a long table: `user`, `item`, and `count` or `rating` where there is one."""
        check_choice("domain", domain or self.target, self.domains)
        chosen = self.domains[domain or self.target]
        users, items = self.users[matrices.row_of_entries(chosen.matrix)], chosen.items[chosen.matrix.indices]
        frame = pd.DataFrame({"user": users, "item": items})
        if chosen.kind != "likes":
            frame[chosen.kind.removesuffix("s")] = chosen.matrix.data
        return frame

    def describe(self) -> pd.DataFrame:
        """The rows of the 2016 paper's Table 1, with a line per domain."""
        lines = {}
        for name, domain in self.domains.items():
            sizes = matrices.row_sizes(domain.likes)
            users = int((matrices.row_sizes(domain.matrix) > 0).sum())
            lines[name] = {
                "users": users,
                "items": len(domain.items),
                "likes": int(sizes.sum()),
                "likes_per_user": round(sizes.sum() / max(users, 1), 2),
                f"users_with_{MIN_LIKES}_likes": int((sizes >= MIN_LIKES).sum()),
            }
        return pd.DataFrame.from_dict(lines, orient="index").rename_axis("domain")

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # a dataset never changes, so the copies of a model can share it

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.users):,} users, {len(self.items):,} items and "
            f"{self.domain.matrix.nnz:,} {self.domain.kind} in {self.target}>"
        )


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(
            f"This takes a Dataset, not a {type(data).__name__}: see read_dataset or load_dataset."
        )


def build_dataset(
    logs: Mapping[str, Log],
    traits: pd.DataFrame | None = None,
    trait_scale: Sequence[float] = PAPER_SCALE,
    name: str = "your data",
    caveat: str = "",
    notes: Sequence[str] = (),
    attributes: pd.DataFrame | None = None,
    answers: pd.DataFrame | None = None,
    questionnaire: Questionnaire | None = None,
) -> Dataset:
    """Join checked tables on their user ids. The first log is the target.

    `traits`, `attributes` and `answers` are indexed by user, once each. Repeated likes merge and repeated
    counts add up; ratings must come once per pair, and counts above zero. A pair keeps its earliest time.
    """
    if traits is None:
        traits = pd.DataFrame(columns=list(TRAITS), dtype=float)
    traits = traits.astype(float).set_axis(as_ids(traits.index))
    rescale(traits, trait_scale)
    coded = {domain: factorize_ids(log.rows["user"]) for domain, log in logs.items()}
    users = reduce(pd.Index.union, (ids for _, ids in coded.values()), traits.index).sort_values()

    domains = {}
    for domain, log in logs.items():
        user_codes, user_ids = coded[domain]
        item_codes, items = factorize_ids(log.rows["item"])
        rows, shape = users.get_indexer(user_ids)[user_codes], (len(users), len(items))
        if log.kind == "likes":
            matrix = matrices.binary(matrices.from_pairs(rows, item_codes, shape))
        else:
            matrix = matrices.from_pairs(rows, item_codes, shape, log.rows["value"].to_numpy())
        items = items.rename("item")
        names = None if log.names is None else log.names.set_axis(as_ids(log.names.index)).reindex(items)
        times = None
        if "time" in log.rows:
            times = matrices.with_values(matrix, np.full(matrix.nnz, np.nan))
            np.fmin.at(
                times.data, matrices.places(matrix, rows, item_codes), log.rows["time"].to_numpy(float)
            )
        described = log.kind, log.scale, log.threshold, names
        domains[domain] = Domain(matrix, items, *described, times=times, time_fault=log.time_fault)
    traits = traits.reindex(users).rename_axis("user")
    if answers is not None:
        answers = answers.astype(float).set_axis(as_ids(answers.index)).reindex(traits.index)
    attributes = pd.DataFrame() if attributes is None else attributes
    signals = pd.Index([*TABLES, *traits, *attributes, *list(domains)[1:]])
    if signals.has_duplicates:
        raise InputError(f"{some(signals[signals.duplicated()])} names two kinds of signal. Rename one.")
    about = check_scale(trait_scale), name, caveat, tuple(notes)
    return Dataset(traits, domains, next(iter(logs)), (), *about, attributes, answers, questionnaire)
