"""The plainest model that can hear a "no", as a baseline for small catalogues."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.errors import InputError, check_number, check_whole
from persona_lib.models.base import Recommender, check_likes
from persona_lib.models.profiles import Profiles

MOST_ITEMS = 5000


@dataclass(eq=False, repr=False)
class PlainGaussian(Recommender, tag="plain-gaussian", keeps="ridge mean covariance"):
    """Conditions the full covariance of likes on the answers. A like is a one, and any other answer a zero.

    Each item's variance is raised by the share `ridge`.
    """

    search_space: ClassVar = {"ridge": (0.005, 0.02, 0.08, 0.32, 1.28)}
    ridge: float = 0.02
    seed: int = 0

    def __post_init__(self) -> None:
        self.ridge, self.seed = check_number("ridge", self.ridge, 1e-6, 1e6), check_whole("seed", self.seed)

    def learn(self, data: Dataset) -> None:
        if len(data.items) > MOST_ITEMS:
            raise InputError(
                f"PlainGaussian takes up to {MOST_ITEMS:,} items, not {len(data.items):,}. "
                "Use PersonaRecommender."
            )
        likes = matrices.binary(check_likes(data)).astype(float)
        users = np.count_nonzero(matrices.row_sizes(likes))
        self.mean = likes.sum(axis=0) / users
        self.covariance = (likes.T @ likes).toarray() / users - np.outer(self.mean, self.mean)
        self.covariance[np.diag_indices(len(self.mean))] = (
            self.covariance.diagonal() * (1 + self.ridge) + 1e-9
        )

    def score(self, profiles: Profiles) -> np.ndarray:
        scores, liked = np.tile(self.mean, (len(profiles), 1)), (profiles.likes > 0).toarray()
        for items, people in same_questions(profiles).items():
            scores[people] += (liked[people][:, items] - self.mean[[*items]]) @ self.slopes(items)
        return scores

    def slopes(self, items: tuple[int, ...]) -> np.ndarray:
        """What a surprise in each of these items does to every item, once the others are known."""
        rows = self.covariance[[*items]]
        return np.linalg.solve(rows[:, items], rows)


def same_questions(profiles: Profiles) -> dict[tuple[int, ...], list[int]]:
    """The people who have answered about each set of items."""
    groups: dict[tuple[int, ...], list[int]] = {}
    answered = profiles.answered.sorted_indices()
    for person, items in enumerate(np.split(answered.indices, answered.indptr[1:-1])):
        groups.setdefault(tuple(items.tolist()), []).append(person)
    return groups
