"""Gaussian conditioning: start from popularity, and update a person's taste with what is known."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.padded import kernel_csr
from persona_lib.models.persona.evidence import Evidence, stacked
from persona_lib.models.persona.kernels import SPARE, add_product, among, mark_reached
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import HEAD, Narrowing, Scorer
from persona_lib.models.signals import setting_for
from persona_lib.storage.format import Saveable
from persona_lib.threads import in_parallel, lazy, row_blocks

_SURE = 0.9  # no like is so expected that it counts against an item's companions
_GROUP_PRIOR = 20  # likes added to each group's, so that a tiny one cannot take over a list
SMALL = 128  # up to so many items, the directions hold the whole covariance
PLAIN = ("never", "asked", "always")
DIAL_NAMES = (
    "lean trait_trust attribute_trust source_trust boldness factors regularization companion_share "
    "doubt activity no_weight low_weight count_weight item_trust plain"
)

#: Answers of one kind: who gave which, the row of the loadings that the columns start at, values and weights.
Part = tuple[Matrix, int, np.ndarray | float, np.ndarray | float]


@dataclass(frozen=True)
class Dials(Saveable, tag="dials", keeps=DIAL_NAMES):
    """The settings that validation chooses (see `PersonaRecommender`). These give plain popularity."""

    lean: float = 0.0
    trait_trust: float = 0.0
    attribute_trust: float = 0.0
    source_trust: float = 0.0
    boldness: float = 0.0
    factors: int = 128
    regularization: float = 10.0
    companion_share: float = 0.2
    doubt: float = 1.0
    activity: float = 0.0
    no_weight: float = 1.0
    low_weight: float = 0.0
    count_weight: float = 0.0
    item_trust: tuple[tuple[str, float], ...] = ()
    plain: str = "never"

    def for_plain(self) -> "Dials":
        """The dials that go with the plain covariance, which needs no stretching and leaves little unsaid."""
        exact: dict[str, Any] = {"boldness": 1.0, "doubt": 0.05, "regularization": 16.0, "no_weight": 1.0}
        return replace(self, **exact, lean=1.0, factors=SMALL, activity=0.0, companion_share=0.0)

    def trust(self, block: str) -> float:
        return getattr(self, setting_for(block, "trust"))


class Answers(NamedTuple):
    """A row per person and a column per row of the loadings: each answer less what is expected of anyone."""

    surprises: Matrix
    noise: np.ndarray  # of each stored entry
    boldness: np.ndarray  # how far each person's scores stray from popularity


def ridge(gram: np.ndarray, sums: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The slopes from features to taste. A feature's trust is the spread of its prior: zero ignores it."""
    trust = trust[:, None]
    return (trust * np.linalg.solve(trust * gram * trust.T + np.eye(len(trust)), trust * sums)).astype("f")


class Conditioner(
    Saveable,
    tag="conditioner",
    keeps="dials encoder companions loadings expected noise base slopes unrated kin",
):
    """The evidence with the dials set. With `dials.activity`, the last direction is "likes a lot".

    `unrated` is, for each item, the share without a rating among those who do not like it. `kin` has, for
    each item attribute, the items by its values, and what a like does to the others with that value.
    """

    unrated: np.ndarray | None = None
    kin: tuple[tuple[str, Matrix, np.ndarray], ...] = ()

    def __init__(self, evidence: Evidence, dials: Dials) -> None:
        self.dials, self.encoder, self.unrated = dials, evidence.encoder, evidence.unrated
        mean, items, one_like = evidence.mean, len(evidence.popularity), evidence.space.one_like
        needs_companions = dials.boldness and dials.companion_share
        self.companions = evidence.companions if needs_companions else matrices.empty(items, items)
        self.expected = np.minimum(mean, np.float32(_SURE))
        self.noise = np.float32(dials.doubt) * mean + np.float32(dials.regularization * one_like)
        self.base = evidence.popularity + np.float32(dials.lean) * (mean[:items] - evidence.popularity)
        (gram, sums), trust = evidence.sums, np.array([dials.trust(b) for b in evidence.block_of_column])
        self.loadings = evidence.directions(dials.factors, dials.activity)
        self.slopes = ridge(gram, sums[:, : dials.factors], trust)
        if dials.activity:
            self.slopes = np.pad(self.slopes, ((0, 0), (0, 1)))
        self.kin = tuple(
            (name, members, (trust / np.sqrt(mean[:items] @ members + _GROUP_PRIOR * one_like)).astype("f"))
            for name, trust in dials.item_trust
            if trust and dials.boldness and (members := evidence.groups.get(name)) is not None
        )

    def prior(self, profiles: Profiles) -> np.ndarray:
        """The taste that the signals suggest."""
        return stacked(self.encoder.encode(profiles), len(profiles)) @ self.slopes

    def answers(
        self,
        likes: Matrix,
        noes: Matrix | None = None,
        unfamiliar: Matrix | None = None,
        others: Sequence[Part] = (),
    ) -> Answers:
        """A like is a one, and a no a zero. Ratings show two things more.

        A no is also a one for "rates it low". And "I don't know it" is a zero as far as the training data's
        zeros were unrated too: fully in a log, and not at all in a full table.
        """
        dials, sizes, items = self.dials, matrices.row_sizes(likes), len(self.base)
        ones = likes.data.astype(np.float32) ** np.float32(dials.count_weight)
        if dials.count_weight:  # relative to the person's other likes, so that no count at all is no less
            ones /= np.repeat(matrices.with_values(likes, ones).sum(axis=1) / np.maximum(sizes, 1), sizes)
        unrated = np.ones(items, np.float32) if self.unrated is None else self.unrated
        parts: list[Part] = [(likes, 0, ones, 1.0), *others]
        if noes is not None:
            parts.append((noes, 0, 0.0, dials.no_weight))
            if self.unrated is not None:
                parts.append((noes, items, 1.0, dials.low_weight * unrated[noes.indices]))
        if unfamiliar is not None:
            parts.append((unfamiliar, 0, 0.0, dials.no_weight * unrated[unfamiliar.indices]))
        people, columns, values, weights = map(
            np.concatenate,
            zip(
                *(
                    np.broadcast_arrays(matrices.row_of_entries(m), m.indices + at, *rest)
                    for m, at, *rest in parts
                ),
                strict=True,
            ),
        )
        order = np.argsort(people, kind="stable")
        order = order[weights[order] > 0]
        columns, indptr = columns[order], np.searchsorted(people[order], np.arange(len(sizes) + 1))
        surprises = (values[order] - self.expected[columns]).astype(np.float32)
        return Answers(
            Matrix((surprises, columns, indptr.astype(np.int32)), shape=(len(sizes), len(self.expected))),
            (self.noise[columns] / weights[order]).astype(np.float32),
            np.where(np.diff(indptr), dials.boldness, 1).astype(
                np.float32
            ),  # before any answer, trust alone decides
        )

    def weights(self, answers: Answers, prior: np.ndarray) -> Matrix:
        """w = (L Lᵀ + noise)⁻¹ (surprise − L z₀) over each person's answers: one small solve each."""
        surprises = answers.surprises
        sizes, weights = matrices.row_sizes(surprises), np.empty(surprises.nnz, np.float32)

        def solve_group(people: np.ndarray) -> None:
            entries = surprises.indptr[people, None] + np.arange(sizes[people[0]])
            loadings = self.loadings[surprises.indices[entries]]
            left = surprises.data[entries][..., None] - loadings @ prior[people, :, None]
            weights[entries] = solve_answers(loadings, answers.noise[entries], left)[..., 0]

        groups = []
        for size in np.unique(sizes[sizes > 0]):  # people with equally many answers are solved in one call
            people = np.flatnonzero(sizes == size)
            groups += [people[block] for block in row_blocks(len(people), 1 + 4096 // size)]
        in_parallel(solve_group, groups)
        return matrices.with_values(surprises, weights)

    @lazy
    def reach(self) -> np.ndarray:
        """How far answers move each direction. Bolder activity would let noes reverse a list."""
        reach = np.full(self.loadings.shape[1], self.dials.boldness * (1 - self.dials.companion_share), "f")
        if self.dials.activity:
            reach[-1] = min(self.dials.boldness, 1)
        return reach

    def scorer(self, prior: np.ndarray, answers: Answers, shortlist: np.ndarray | None = None) -> Scorer:
        """Popularity + boldness × (L z₀ + w Σ), where Σ blends L Lᵀ with the companions' covariances.

        Each answer then scales the positive scores of its item's kin. A `shortlist` limits the items scored.
        """
        weights, items, dials = self.weights(answers, prior), len(self.base), self.dials
        taste = answers.boldness[:, None] * prior + self.reach * (weights @ self.loadings)
        taste = np.column_stack([taste, np.ones(len(taste), np.float32)])
        scoring, moved, places = self._scoring if shortlist is None else self._scoring_of(shortlist)
        products = []
        if weights.nnz and (share := dials.boldness * dials.companion_share):
            of_items = weights[:, :items] if len(self.expected) > items else weights
            products.append((kernel_csr(of_items * share), kernel_csr(self.companions), False))
        if weights.nnz and self.kin:
            products.append(
                (kernel_csr(answers.surprises @ self.groups[0]), kernel_csr(self.groups[1]), True)
            )

        def add_products(scores: np.ndarray, rows: slice, places: np.ndarray) -> np.ndarray:
            for left, right, scales in products:
                add_product(scores, rows.start, left, right, places, scales)
            return scores

        if shortlist is not None or len(moved) == items:
            return lambda rows: add_products(taste[rows] @ scoring, rows, places)
        still = np.where(places < len(moved), np.float32(-np.inf), self.base)  # the items outside the product
        ceiling, everything = still.max(), np.arange(items, dtype=np.uint32)

        def narrow(rows: slice) -> tuple[np.ndarray, np.ndarray, float]:
            is_reached = np.zeros(items, bool)
            for left, right, _ in products:
                mark_reached(is_reached, rows.start, rows.stop, left, right)
            reached, own = np.flatnonzero(is_reached & (still > -np.inf)), places.copy()
            own[own >= len(moved)] += len(reached)
            own[reached] = len(moved) + np.arange(len(reached))
            scores = np.empty((rows.stop - rows.start, len(moved) + len(reached)), np.float32)
            np.matmul(taste[rows], scoring, out=scores[:, : len(moved)])
            scores[:, len(moved) :] = self.base[reached]
            return add_products(scores, rows, own), np.append(moved, reached), ceiling

        def full(rows: slice) -> np.ndarray:
            return add_products(among(taste[rows] @ scoring, moved, self.base), rows, everything)

        return Narrowing(full, narrow)

    def listing(self, allowed: np.ndarray) -> Self:
        """A copy that lists only these items."""
        fewer = copy(self)
        fewer.base = np.where(allowed, self.base, np.float32(-np.inf))
        vars(fewer).pop("_scoring", None)
        return fewer

    @lazy
    def _scoring(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In a long tail most items have no loadings, and stay out of the product."""
        is_moved = self.loadings[: len(self.base)].any(axis=1) & (self.base > -np.inf)
        is_worth_it = np.isinf(self.base).any() or (len(is_moved) > HEAD and is_moved.mean() < 0.8)
        return self._scoring_of(np.flatnonzero(is_moved) if is_worth_it else np.arange(len(is_moved)))

    def _scoring_of(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What a taste is multiplied by, the items, and each item's column: past the end if none."""
        places = len(items) + np.arange(len(self.base), dtype=np.uint32) % SPARE
        places[items] = np.arange(len(items))
        table = np.empty((self.loadings.shape[1] + 1, len(items)), np.float32)
        table[-1] = self.base[items]
        for part in row_blocks(len(items), 256):  # a transposition is quick in pieces that fit the cache
            table[:-1, part] = self.loadings[items[part]].T
        return table, items.astype(np.uint32), places

    @lazy
    def groups(self) -> tuple[Matrix, Matrix]:
        """From an answer to its groups, and from a group to its items."""
        members = sparse.hstack([members for _, members, _ in self.kin], format="csr")
        pulls = np.concatenate([pulls for _, _, pulls in self.kin])
        lifts = matrices.with_values(members, pulls[members.indices])
        others = matrices.empty(len(self.expected) - len(self.base), len(pulls))  # a low rating lifts nothing
        return sparse.vstack([lifts, others], format="csr"), members.T.tocsr()

    def with_groups(
        self, groups: Sequence[tuple[str, int]], mean: np.ndarray, loadings: np.ndarray, noise: np.ndarray
    ) -> Self:
        """A copy that also takes answers about these values of item attributes, in rows after its own."""
        wider = copy(self)
        wider.expected, wider.noise = np.append(self.expected, mean), np.append(self.noise, noise)
        wider.loadings = np.vstack([self.loadings, loadings])
        if self.kin:
            starts = np.cumsum([0, *(len(pulls) for *_, pulls in self.kin)])
            lifts = sparse.lil_array((len(groups), starts[-1]), dtype=np.float32)
            for (name, _, pulls), start in zip(self.kin, starts, strict=False):
                for row, (attribute, value) in enumerate(groups):
                    if attribute == name:
                        lifts[row, start + value] = pulls[value]
            wider.groups = sparse.vstack([self.groups[0], lifts], format="csr"), self.groups[1]
        return wider

    def untaught(self, answers: Answers, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """What is left to learn along some directions for each of these people, after their answers."""
        if not (sizes := matrices.row_sizes(answers.surprises)[rows]).any():
            return directions
        # Shorter profiles are padded with answers that have no loadings, and so teach nothing.
        filled = np.arange(sizes.max()) < sizes[:, None]
        entries = (answers.surprises.indptr[rows, None] + np.arange(sizes.max())) * filled
        known = self.loadings[answers.surprises.indices[entries]] * filled[..., None]
        taught = solve_answers(known, answers.noise[entries], known @ directions.swapaxes(1, 2))
        return directions - taught.astype(np.float32).swapaxes(1, 2) @ known


def solve_answers(loadings: np.ndarray, noise: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(L Lᵀ + diag(noise))⁻¹ right, for a stack of people. Long profiles use Woodbury's identity."""
    answers, factors = loadings.shape[-2:]
    across = loadings.swapaxes(-1, -2)
    if answers <= factors:
        return np.linalg.solve(loadings @ across + noise[..., None] * np.eye(answers), right)
    scaled = loadings / noise[..., None]
    taste = np.linalg.solve(across @ scaled + np.eye(factors), scaled.swapaxes(-1, -2) @ right)
    return (right - loadings @ taste) / noise[..., None]
