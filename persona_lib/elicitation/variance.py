"""The questions that go with the plain Gaussian."""

import numpy as np

from persona_lib.elicitation.strategies import BinaryPredicted
from persona_lib.errors import InputError
from persona_lib.models.base import Recommender
from persona_lib.models.gaussian import PlainGaussian, same_questions
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import Scorer


class MostVariance(BinaryPredicted, tag="most-variance"):
    """Asks about the item whose answer explains the most variance among the others, after the answers so far.

    What an answer does to all items alike changes no ranking, and is taken out first.
    """

    adaptive = True
    model: PlainGaussian

    def __init__(self, model: PlainGaussian | None = None) -> None:
        if not isinstance(model, PlainGaussian | None):
            raise InputError(f"MostVariance takes a PlainGaussian, not {model!r}.")
        super().__init__(model or PlainGaussian())

    def score(self, profiles: Profiles) -> np.ndarray:
        full = self.model.covariance
        scores = np.empty((len(profiles), len(full)))
        for items, people in same_questions(profiles).items():
            left = full - full[:, items] @ self.model.slopes(items)
            moves = left - left.mean(axis=1, keepdims=True)
            np.fill_diagonal(moves, 0)
            moves[:, items] = 0
            scores[people] = (moves**2).sum(axis=1) / np.maximum(left.diagonal(), 1e-9)
        return scores

    def scorer(self, profiles: Profiles) -> Scorer:
        return Recommender.scorer(self, profiles)
