"""All that `PersonaRecommender` learns from its training data. None of it depends on the dials."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.models.persona.companions import companions
from persona_lib.models.persona.shared import taste_space
from persona_lib.models.persona.taste import TasteSpace
from persona_lib.models.scorers import HEAD
from persona_lib.models.signals import Encoder
from persona_lib.storage.format import Saveable
from persona_lib.threads import lazy
from persona_lib.traits.smooth import Smooth

Features = Mapping[str, np.ndarray]

_SOURCE_FACTORS = 48
_FEW_GAPS = 0.1  # up to this share of missing ratings, a table is full, and a gap is no answer
_BORROWED = 0.5  # of its groups' average, by an item that nobody has liked


class SourceTaste(Saveable, tag="source-taste", keeps="projection prior_likes"):
    """Likes in another domain, as a taste there: the average of the liked items' directions."""

    prior_likes = 5  # a short profile is shrunk, as if it had so many more that said nothing

    def __init__(self, likes: Matrix, seed: int) -> None:
        space = taste_space(likes, _SOURCE_FACTORS, seed)
        projection = space.for_all_items(space.projection)
        # The ones add up to a measure of how much a person likes there, which the directions leave out.
        self.projection = np.column_stack([projection, np.ones(len(projection), np.float32)])

    def shares(self, likes: Matrix) -> Matrix:
        """Each like's part in its owner's taste."""
        sizes = matrices.row_sizes(likes)
        return matrices.with_values(
            likes, np.repeat(1 / (sizes + self.prior_likes), sizes).astype(np.float32)
        )

    def encode(self, likes: Matrix) -> np.ndarray:
        return self.shares(likes) @ self.projection


def smooth_encoder(data: Dataset, blocks: list[str], seed: int) -> Encoder:
    """Features in which similar people are close, for a ridge regression to taste."""
    return Encoder.fit(data, blocks, Smooth(), lambda likes: SourceTaste(likes, seed), smooth=True)


def stacked(features: Features, people: int) -> np.ndarray:
    return np.hstack([np.zeros((people, 0), np.float32), *features.values()])


class Evidence:
    """`mean` and `loadings` have a row for liking each item and then, with ratings, for rating each low."""

    def __init__(
        self, data: Dataset, encoder: Encoder, features: Features, space: TasteSpace, seed: int
    ) -> None:
        self.likes, self.groups, self.encoder = data.likes, data.domain.groups, encoder
        self.space, self.seed = space, seed
        self.block_of_column = [block for block, columns in features.items() for _ in columns.T]
        self.sums = space.regression_sums(stacked(features, len(data.users)))
        counts = space.counts
        self.popularity = self._lent((counts * (space.mean.sum() / counts.sum())).astype(np.float32))
        self.mean, self.loadings = self._lent(space.mean), self._lent(space.for_all_items(space.loadings))
        self.unrated: np.ndarray | None = None
        self._directions: dict[tuple[int, float], np.ndarray] = {}
        if (noes := data.domain.noes).nnz:
            mean, loadings = space.events(noes)
            self.mean, self.loadings = np.append(self.mean, mean), np.vstack([self.loadings, loadings])
            others = np.count_nonzero(matrices.row_sizes(self.likes + noes)) - counts
            unrated = 1 - matrices.column_sizes(noes) / np.maximum(others, 1)
            self.unrated = np.where(unrated > _FEW_GAPS, unrated, 0).astype(np.float32)

    @lazy
    def companions(self) -> Matrix:
        return companions(self.likes, self.space.weights, self.space.mean, self.seed)

    def directions(self, factors: int, activity: float) -> np.ndarray:
        """The first loadings and, with `activity`, one for "likes a lot". A search asks again and again."""
        if (table := self._directions.get((factors, activity))) is None:
            table = np.ascontiguousarray(self.loadings[:, :factors])
            if activity:
                has_any = self.loadings.any(axis=1) | (len(self.popularity) <= HEAD)
                table = np.column_stack([table, np.float32(activity**0.5) * self.mean * has_any])
            self._directions = {(factors, activity): table}
        return table

    def _lent(self, values: np.ndarray) -> np.ndarray:
        """An item with no likes takes after the other items of its groups, and most after the smallest."""
        unliked = np.flatnonzero(self.space.mean == 0)
        if not (self.groups and len(unliked)):
            return values
        members = sparse.hstack(list(self.groups.values()), format="csr")
        sizes = np.maximum(members.sum(axis=0), 1)
        weights = members[unliked] @ sparse.diags_array((members.T @ self.space.mean > 0) / sizes)
        average = sparse.diags_array(_BORROWED / np.maximum(weights.sum(axis=1), 1e-30)) @ weights
        values = values.copy()
        values[unliked] = average @ sparse.diags_array(1 / sizes) @ (members.T @ values)
        return values
