"""A decision-tree interview, after Golbandi, Koren and Lempel (WSDM 2011), as the outside rival.

Each node asks about the item that best splits its users by squared error, into those who like it, dislike it
and do not know it. A node's list is its users' mean, shrunk towards its parent's.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.elicitation.adaptive import likeliest
from persona_lib.models.ranking import contains
from persona_lib.onboarding.bank import NO, UNFAMILIAR, YES

_CANDIDATES, _LISTED = 200, 1000


def true_answers(likes: Matrix, lows: Matrix | None, items: np.ndarray) -> np.ndarray:
    """What each person says about their row of `items`. Only `lows` can tell a no from a gap."""
    otherwise = NO if lows is None else np.where(contains(lows, items), NO, UNFAMILIAR)
    return np.where(contains(likes, items), YES, otherwise)


@dataclass(frozen=True)
class Tree:
    """`smoothing` is the parent's weight, in users. Only users with `min_likes` train it.

    If `centred`, a split is not credited with what it does to all items alike, which changes no list.
    """

    smoothing: float = 64
    min_likes: int = 1
    centred: bool = True

    def interview(
        self, training: Dataset, askable: np.ndarray, likes: Matrix, lows: Matrix | None, depth: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Grow the branches that these people take, and give their questions and lists.

        The lists are of the items outside `askable`, as their numbers and as scores by step and person.
        """
        taught = matrices.row_sizes(training.likes) >= min(
            self.min_likes, matrices.row_sizes(training.likes).max()
        )
        known, counts = (
            matrices.binary(training.likes)[np.flatnonzero(taught)],
            matrices.column_sizes(training.likes),
        )
        candidates, listed = (
            np.flatnonzero(mask)[likeliest(counts[None, mask], most)[0]]
            for mask, most in ((askable, _CANDIDATES), (~askable, _LISTED))
        )
        targets, marks = known[:, listed], [known[:, candidates]]
        if lows is not None:
            marks.append(training.domain.noes[np.flatnonzero(taught)][:, candidates])
        given = true_answers(likes, lows, np.tile(candidates, (likes.shape[0], 1)))
        said = np.full(marks[0].shape, NO if lows is None else UNFAMILIAR, np.int8)
        for mark, value in zip(marks, (YES, NO), strict=False):
            said[mark.nonzero()] = value
        if len(listed) <= _CANDIDATES:  # small tables are quicker dense
            targets, marks = targets.toarray(), [mark.toarray() for mark in marks]
        questions = np.full((len(given), depth), -1)
        scores = np.zeros((depth + 1, len(given), len(listed)), np.float32)

        def grow(users: np.ndarray, people: np.ndarray, parent: np.ndarray, path: list[int]) -> None:
            own = targets[users]
            mean = ((total := own.sum(axis=0)) + self.smoothing * parent) / (len(users) + self.smoothing)
            scores[len(path) :, people] = mean
            if len(path) == min(depth, len(candidates)):
                return
            splits = [mark[users] for mark in marks]
            sums = [part.toarray() if sparse.issparse(part := mark.T @ own) else part for mark in splits]
            sizes = [mark.sum(axis=0) for mark in splits]
            gains = np.zeros(len(candidates))
            for part, size in zip([*sums, total - sum(sums)], [*sizes, len(users) - sum(sizes)], strict=True):
                departure = part - np.outer(size, mean)
                departure -= self.centred * departure.mean(axis=1, keepdims=True)
                gains += (departure**2).sum(axis=1) / (size + self.smoothing)
            gains[path] = -1
            questions[people, len(path)] = candidates[best := int(gains.argmax())]
            for answer in np.unique(given[people, best]):
                grow(
                    users[said[users, best] == answer],
                    people[given[people, best] == answer],
                    mean,
                    [*path, best],
                )

        grow(np.arange(len(said)), np.arange(len(given)), targets.mean(axis=0), [])
        return questions, listed, scores
