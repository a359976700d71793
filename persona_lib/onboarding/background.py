"""Questions about the person: one question of the questionnaire, or an attribute such as age.

Each answer becomes a few centred columns, and a regression takes all the columns to taste. Those that are
not known yet are filled in from the others, as if the columns were jointly Gaussian.
"""

import numpy as np
import pandas as pd

from persona_lib.data.attributes import attribute_values
from persona_lib.models.persona.evidence import Evidence
from persona_lib.models.persona.shrinkage import averaged_slopes
from persona_lib.models.signals import AttributeLevels
from persona_lib.storage.format import Saveable

_COLUMNS_PER_NUMBER = 3  # a slope, a bend and a wave


class Background(Saveable, tag="background", keeps="levels question_of covariance slopes"):
    """Learnt from a `table` with a column per question: first the `attributes`, then the questionnaire."""

    def __init__(
        self, table: pd.DataFrame, attributes: int, evidence: Evidence, width: int, factors: int
    ) -> None:
        values = attribute_values(table)
        self.levels = levels = AttributeLevels(table, values, smooth=True)
        widths = [
            max(min(len(knots) - 1, len(knots) if named else _COLUMNS_PER_NUMBER), 0)
            for knots, named in zip(levels.knots, levels.is_category, strict=True)
        ]
        self.question_of = np.repeat(np.arange(len(widths)), widths).astype(int)
        features, space = self._features(values), evidence.space
        covariance = features.T.astype(float) @ features / len(features)
        self.covariance = covariance + np.diag(0.01 * covariance.diagonal() + 1e-9)
        # Attributes come first, so that the questionnaire is credited only with what they leave.
        blocks = [width for width in (sum(widths[:attributes]), sum(widths[attributes:])) if width]
        slopes = averaged_slopes(*space.regression_sums(features), space.regression_noise, blocks)[
            :, :factors
        ]
        self.slopes = np.pad(slopes, ((0, 0), (0, width - slopes.shape[1])))  # nothing is said of activity

    def taste(self, values: np.ndarray) -> np.ndarray:
        """The taste that each person's answers suggest. A gap is NaN."""
        features, tastes = self._features(values), np.zeros((len(values), self.slopes.shape[1]), np.float32)
        for people, fill in self._fills(features):
            tastes[people] = features[people] @ (fill @ self.slopes)
        return tastes

    def moves(self, values: np.ndarray) -> np.ndarray:
        """By person and column, what a typical surprise there would do to that taste."""
        moves = np.zeros((len(values), *self.slopes.shape), np.float32)
        for people, fill in self._fills(self._features(values)):
            left = self.covariance - self.covariance @ fill
            moves[people] = left @ self.slopes / np.sqrt(np.maximum(left.diagonal(), 1e-9))[:, None]
        return moves

    def typical(self, question: int, people: int, rng: np.random.Generator) -> np.ndarray:
        """Answers drawn as the training users gave them."""
        shares = self.levels.offsets[question]
        return rng.choice(self.levels.knots[question], people, p=shares / shares.sum())

    def _features(self, values: np.ndarray) -> np.ndarray:
        features = np.zeros((len(values), len(self.question_of)), np.float32)
        for question in np.flatnonzero(~np.isnan(values).all(axis=0)).tolist():
            own = self.question_of == question
            features[:, own] = self.levels.columns(question, values[:, question])[:, : own.sum()]
        return features

    def _fills(self, features: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The people who have the same columns, and the regression of all the columns on those."""
        answered = np.zeros((len(features), len(self.levels.knots) + 1), bool)
        people, columns = np.nonzero(features)
        answered[people, self.question_of[columns]] = True
        fills = []
        for people in same_rows(answered):
            known, fill = answered[people[0], self.question_of], np.zeros(self.covariance.shape)
            fill[known] = np.linalg.solve(self.covariance[np.ix_(known, known)], self.covariance[known])
            fills.append((people, fill))
        return fills


def same_rows(table: np.ndarray) -> list[np.ndarray]:
    """The numbers of the rows, grouped by their contents."""
    groups: dict[bytes, list[int]] = {}
    for number, row in enumerate(table):
        groups.setdefault(row.tobytes(), []).append(number)
    return [np.array(numbers) for numbers in groups.values()]
