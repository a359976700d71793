"""What is known about the people to recommend for, as arrays that line up with a dataset."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from persona_lib.data.dataset import TABLES, Dataset
from persona_lib.data.matrices import Matrix


@dataclass(frozen=True)
class Profiles:
    """A row per person.

    `traits` are on 1–5, with NaN for unknown. `likes` and `noes` (items answered "no", or rated too low to
    be likes) are in the target domain, and `ratings` are the ratings themselves, if any. `sources` holds
    likes in other domains. `rows` are the people's rows in the training data, or None for newcomers.
    `attributes` are floats: a date counts days from 1970, and a category is its code in the training data.
    `unfamiliar` holds the items answered "I don't know it". An item in none of the three was not asked about.
    """

    traits: np.ndarray
    likes: Matrix
    noes: Matrix
    sources: dict[str, Matrix]
    ratings: Matrix | None = None
    rows: np.ndarray | None = None
    attributes: np.ndarray | None = None
    unfamiliar: Matrix | None = None

    @classmethod
    def of(cls, data: Dataset, rows: np.ndarray, known: bool = True) -> "Profiles":
        """Users of a dataset: as `known` users of a model fitted on it, or as newcomers to one."""
        likes, noes = data.likes[rows], data.domain.noes[rows]
        ratings = data.domain.matrix[rows] if data.domain.kind == "ratings" else None
        sources = {name: domain.likes[rows] for name, domain in data.domains.items() if name != data.target}
        attributes = data.signals("attributes")[rows]
        return cls(data.scores[rows], likes, noes, sources, ratings, rows if known else None, attributes)

    def signals(self, block: str) -> Any:
        """One block, as `Dataset.signals` gives it."""
        return getattr(self, block) if block in TABLES else self.sources[block]

    def __len__(self) -> int:
        return len(self.traits)

    def __getitem__(self, people: slice) -> "Profiles":
        sources = {name: likes[people] for name, likes in self.sources.items()}
        optional = self.ratings, self.rows, self.attributes, self.unfamiliar
        rest = [None if part is None else part[people] for part in optional]
        return Profiles(self.traits[people], self.likes[people], self.noes[people], sources, *rest)

    @property
    def seen(self) -> Matrix:
        """The items that have a yes or a no, and so are not recommended."""
        return self.likes + self.noes if self.noes.nnz else self.likes

    @property
    def answered(self) -> Matrix:
        """The items that have any answer, and so are not asked about."""
        return self.seen if self.unfamiliar is None else self.seen + self.unfamiliar
