"""The four strategies of the 2016 paper's section 3.2."""

from copy import deepcopy
from typing import Self

import numpy as np
from scipy import special

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.elicitation.base import Strategy
from persona_lib.errors import InputError, check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.factorisation.model import ImplicitMF
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import Scorer


class RandomItems(Strategy, tag="random-items", keeps="stream"):
    """Asks each person about other items, drawn evenly from the catalogue."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = check_whole("seed", seed)

    def learn(self, data: Dataset) -> None:
        self.stream = data.likes.nnz  # so that each fit draws other items

    def scorer(self, profiles: Profiles) -> Scorer:
        # Each slice has its own stream, so that the order in which threads run does not matter.
        key, items = [self.seed, self.stream, profiles.answered.nnz], len(self.data.items)
        return lambda rows: np.random.default_rng([*key, rows.start]).random(
            (rows.stop - rows.start, items), np.float32
        )


class Entropy0(Strategy, tag="entropy0", keeps="entropy"):
    """Eq. 7: asks about the items whose answer is least certain, counting "unknown" as an answer."""

    def learn(self, data: Dataset) -> None:
        users = max(np.count_nonzero(matrices.row_sizes(data.likes)), 1)
        liked = matrices.column_sizes(data.likes) / users
        self.entropy = special.entr(liked) + special.entr(1 - liked)

    def score(self, profiles: Profiles) -> np.ndarray:
        return self.entropy


class BinaryPredicted(Strategy, tag="binary-predicted", keeps="model"):
    """Asks about the items that a model predicts the person likes.

    With `ImplicitMF`, the default, this is Binary-Predicted. With `PersonalityMF` it is Personality-Based
    Binary-Predicted.
    """

    def __init__(self, model: Recommender | None = None) -> None:
        if not isinstance(model, Recommender | None):
            raise InputError(f"BinaryPredicted takes a model, such as PersonalityMF(), not {model!r}.")
        self.model = model or ImplicitMF()
        self.use_traits, self.seed = self.model.use_traits, self.model.seed

    def uses(self, block: str) -> bool:
        return self.model.uses(block)

    def _ignores(self, signal: str) -> str | None:
        return self.model.ignores(signal)

    def learn(self, data: Dataset) -> None:
        self.model = deepcopy(self.model)
        if self.model._data is not data:
            self.model.fit(data)

    def refit(self, data: Dataset) -> Self:
        if self._data is None:
            return self.fit(data)
        self._data = self.model.refit(data).data
        return self

    def settle(self) -> None:
        self.model.settle()

    @property
    def fits_side_by_side(self) -> bool:
        return self.is_built_in and self.model.fits_side_by_side

    def forget_users(self) -> None:
        self.model = self.model._for_newcomers()

    @property
    def described_by(self) -> Dataset:
        return self.model.described_by

    def scorer(self, profiles: Profiles) -> Scorer:
        return self.model.scorer(profiles)
