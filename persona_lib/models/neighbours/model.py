"""User-based collaborative filtering on ratings (Tkalčič et al. 2011). See docs/neighbours.md."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.errors import InputError, check_choice, check_number, check_whole
from persona_lib.models.base import FEEDBACK, Recommender
from persona_lib.models.neighbours import kernels
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import tie_order
from persona_lib.models.scorers import Scorer

SIMILARITIES = ("personality", "rating", "blend", "random")
WEIGHTINGS = {"equal": 0, "variance": 1, "inverse-variance": -1}  # powers of a trait's variance

Weights = str | Mapping[str, float] | Sequence[float]
Replay = Callable[[int, np.ndarray, np.ndarray, int], np.ndarray]


class Neighbours(
    Recommender,
    tag="neighbours",
    keeps="similarity k weights handover centred enough_ratings like_rating dislike_rating",
):
    """Predicts a rating as the person's own mean plus the weighted opinion of their `k` nearest users.

    `similarity` is "personality" (Eq. 3 of the 2011 paper), "rating" (Eq. 4), "random", or "blend", in which
    Eq. 4 has a share of s / (s + `handover`) after s ratings. `weights` are those of Eq. 3: "equal",
    "variance", "inverse-variance", a number per trait, or a mapping in which one left out has weight zero.
    With `centred` off, neighbours' ratings are averaged as they are.

    A like or a dislike without a rating counts as the training data's average like or dislike.
    """

    # An item with fewer ratings is topped up with average ones, so that a lone five stars tops no list.
    enough_ratings = 5

    def __init__(
        self,
        similarity: str = "personality",
        k: int = 30,
        weights: Weights = "equal",
        handover: float = 5.0,
        centred: bool = True,
        seed: int = 0,
    ) -> None:
        check_choice("similarity", similarity, SIMILARITIES)
        if not isinstance(centred, bool | np.bool_):
            raise InputError(f"centred must be True or False, not {centred!r}.")
        self.similarity, self.k, self.weights = similarity, check_whole("k", k, 1), _check_weights(weights)
        self.handover, self.centred = check_number("handover", handover), bool(centred)
        self.seed = check_whole("seed", seed)
        self.use_traits = similarity in ("personality", "blend")

    def learn(self, data: Dataset) -> None:
        require_ratings(data)
        self._crowd = self._gather(data)
        ratings = data.domain.matrix.data
        liked, (low, high) = data.domain.is_like(ratings), data.domain.scale or (ratings.min(), ratings.max())
        self.like_rating = float(ratings[liked].mean(dtype=float) if liked.any() else high)
        self.dislike_rating = float(ratings[~liked].mean(dtype=float) if not liked.all() else low)

    def scorer(self, profiles: Profiles) -> Scorer:
        crowd, rule, ratings = self._crowd, self._rule, self._ratings(profiles)
        own = np.full(len(profiles), -1) if profiles.rows is None else profiles.rows
        offsets = np.where(own < 0, 0, crowd.tie_order[own])

        def score(rows: slice) -> np.ndarray:
            scores = np.empty((rows.stop - rows.start, ratings.shape[1]), np.float32)
            for row, person in enumerate(range(rows.start, rows.stop)):
                entries = slice(*ratings.indptr[person : person + 2])
                known = _typed(profiles.traits[person], ratings.indices[entries], ratings.data[entries])
                scores[row] = kernels.predict(crowd, rule, *known, int(own[person]), int(offsets[person]))
            return scores

        return score

    def forget_users(self) -> None:
        raise InputError("Neighbours are the users' own rows, so they cannot be saved for newcomers only.")

    def _ignores(self, signal: str) -> str | None:
        # Ratings that choose no neighbours only raise or lower all of a person's scores together.
        return (
            self._no_use
            if signal in FEEDBACK and self.similarity not in ("rating", "blend")
            else super()._ignores(signal)
        )

    def replayer(self) -> Replay:
        """A function that replays one training user's arrival, as if the model had been fitted without them.

        It takes the user's row, the entries of the rating matrix that they reveal, in order, the entries to
        predict, and a row at which the order of ties starts. It gives a row of predictions for each stage.
        """
        crowd, rule, matrix, traits = self._crowd, self._rule, self.data.domain.matrix, self.data.scores
        users, opinions = matrices.row_of_entries(matrix), crowd.opinions
        other_ratings = np.maximum(matrix.nnz - matrices.row_sizes(matrix), 1)
        average = (opinions.sum() - np.bincount(users, opinions, len(traits))) / other_ratings
        totals, counts = np.bincount(crowd.items, opinions), np.bincount(crowd.items)
        usual = self._usual(
            totals[crowd.items] - opinions, counts[crowd.items] - 1, average[users], len(traits) - 1
        )

        def replay(user: int, revealed: np.ndarray, judged: np.ndarray, offset: int) -> np.ndarray:
            known = _typed(traits[user], matrix.indices[revealed], matrix.data[revealed])
            return kernels.replay(crowd, rule, *known, user, offset, crowd.items[judged], usual[judged])

        return replay

    @property
    def _rule(self) -> kernels.Rule:
        k, by_ratings = min(self.k, len(self.data.users)), self.similarity in ("rating", "blend")
        return kernels.Rule(k, self.use_traits, by_ratings, self.handover, self.centred)

    @cached_property
    def _crowd(self) -> kernels.Crowd:
        """Not saved: a loaded model gathers it again from its data."""
        return self._gather(self.data)

    def _gather(self, data: Dataset) -> kernels.Crowd:
        matrix, users = data.domain.matrix, len(data.users)
        ratings, sizes = matrix.data.astype(float), matrices.row_sizes(matrix)
        raters = matrices.row_of_entries(matrix)
        means = np.bincount(raters, ratings, users) / np.maximum(sizes, 1)
        opinions = ratings - self.centred * means[raters]
        totals = np.bincount(matrix.indices, opinions, matrix.shape[1])
        # Someone who has rated nothing has no opinion to lend, and must not take a neighbour's place.
        known = np.nonzero(~np.isnan(data.scores) & (sizes > 0)[:, None])
        traits = _columns(sparse.csc_array((data.scores[known], known), shape=data.scores.shape))
        spread = np.where(traits.variance > 1e-12, traits.variance, 1)
        weights: Any = self.weights
        if isinstance(weights, str):
            weights = spread ** WEIGHTINGS[weights]
        elif isinstance(weights, dict):
            for name in weights:
                check_choice("trait", name, list(data.traits))
            weights = [weights.get(name, 0.0) for name in data.traits]
        elif len(weights) != len(spread):
            raise InputError(f"weights must be {len(spread)} numbers, for {', '.join(data.traits)}.")
        return kernels.Crowd(
            traits,
            _columns(matrix.tocsc()),
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),
            opinions,
            self._usual(totals, matrices.column_sizes(matrix), opinions.mean(), users),
            float(ratings.mean()),
            np.array(weights),
            *tie_order(users, self.seed),
        )

    def _usual(self, totals: np.ndarray, counts: np.ndarray, average: ArrayLike, users: int) -> np.ndarray:
        """Items' mean opinions, topped up with the `average` opinion where there are few."""
        missing = np.maximum(np.clip(users, 1, self.enough_ratings) - counts, 0)
        return (totals + missing * average) / (counts + missing)

    def _ratings(self, profiles: Profiles) -> matrices.Matrix:
        """Every answer as a rating."""
        given = profiles.ratings
        if given is not None and given.nnz == profiles.likes.nnz + profiles.noes.nnz:
            return given
        parts = [(profiles.likes, self.like_rating), (profiles.noes, self.dislike_rating)]
        parts = parts if given is None else [(given, given.data), *parts]
        rows = np.concatenate([matrices.row_of_entries(part) for part, _ in parts])
        items = np.concatenate([part.indices for part, _ in parts])
        values = np.concatenate([np.broadcast_to(value, part.nnz) for part, value in parts])
        shape = profiles.likes.shape
        first = np.unique(np.ravel_multi_index((rows, items), shape), return_index=True)[1]
        return matrices.from_pairs(rows[first], items[first], shape, values[first])


class ItemMean(Neighbours, tag="item-mean", keeps="means"):
    """The baseline that knows nothing about the user: no neighbours, only each item's mean rating."""

    means = np.zeros(0)  # kept only once the ratings are gone

    def __init__(self, seed: int = 0) -> None:
        super().__init__("random", centred=False, seed=seed)
        self.k = 0

    def scorer(self, profiles: Profiles) -> Scorer:
        means = self._crowd.usual if len(self.data.users) else self.means
        return lambda rows: np.tile(means.astype(np.float32), (rows.stop - rows.start, 1))

    def forget_users(self) -> None:
        self.means = self._crowd.usual


def require_ratings(data: Dataset) -> None:
    """Refuse likes and counts, which have no low ratings to compare."""
    if data.domain.kind != "ratings":
        raise InputError(
            f"Neighbours and the item mean need ratings, but {data.name} has {data.domain.kind}. "
            "Use a dataset of ratings, such as synthetic-ratings, or a model for likes, such as ImplicitMF."
        )


def _check_weights(weights: Any) -> Weights:
    if isinstance(weights, str):
        check_choice("weights", weights, WEIGHTINGS)
        return weights
    names = list(weights.keys()) if hasattr(weights, "keys") else []
    listed = [weights[name] for name in names] or np.array(weights, object).ravel()
    numbers = tuple(check_number("A weight", weight) for weight in listed)
    if not any(numbers):
        raise InputError("The weights must not all be zero.")
    return dict(zip(names, numbers, strict=True)) if names else numbers


def _columns(table: sparse.csc_array) -> kernels.Columns:
    values, sizes = table.data.astype(float), np.diff(table.indptr)
    column = np.repeat(np.arange(len(sizes)), sizes)
    mean = np.bincount(column, values, len(sizes)) / np.maximum(sizes, 1)
    variance = np.bincount(column, (values - mean[column]) ** 2, len(sizes)) / np.maximum(sizes, 1)
    return kernels.Columns(
        table.indptr.astype(np.int64), table.indices.astype(np.uint32), values, mean, variance
    )


def _typed(
    traits: np.ndarray, items: np.ndarray, ratings: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fresh arrays of fixed types, so that each kernel is compiled once."""
    return traits.astype(float), items.astype(np.int64), ratings.astype(float)
