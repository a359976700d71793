"""The sparse parts of a score, added to a block of dense ones."""

import numpy as np

from persona_lib.models.factorisation.kernels import Csr
from persona_lib.threads import kernel

SPARE = 64  # columns for what is not scored: sums into a single one would wait on each other


@kernel
def add_product(
    scores: np.ndarray, first: int, left: Csr, right: Csr, places: np.ndarray, scales: bool
) -> None:
    """Add the rows of `left @ right` from `first` on: as they are, or as shares of the positive scores."""
    added = np.zeros(scores.shape[1] + SPARE, np.float32)
    for person in range(len(scores)):
        entries, own = range(left[0][first + person], left[0][first + person + 1]), scores[person]
        visits = 0
        for entry in entries:
            row, weight = left[1][entry], left[2][entry]
            visits += right[0][row + 1] - right[0][row]
            for other in range(right[0][row], right[0][row + 1]):
                added[places[right[1][other]]] += weight * right[2][other]
        if 8 * visits > len(own):  # a sweep of the row is then quicker than a second visit
            for column in range(len(own)):
                own[column] += added[column] * (max(own[column], np.float32(0)) if scales else np.float32(1))
            added[:] = 0
            continue
        for entry in entries:
            for other in range(right[0][left[1][entry]], right[0][left[1][entry] + 1]):
                place = places[right[1][other]]
                if place < len(own):
                    own[place] += added[place] * (max(own[place], np.float32(0)) if scales else np.float32(1))
                    added[place] = 0


@kernel
def mark_reached(is_reached: np.ndarray, start: int, stop: int, left: Csr, right: Csr) -> None:
    """The columns in which these rows of `left @ right` have an entry."""
    for entry in range(left[0][start], left[0][stop]):
        for other in range(right[0][left[1][entry]], right[0][left[1][entry] + 1]):
            is_reached[right[1][other]] = True


@kernel
def among(scores: np.ndarray, columns: np.ndarray, base: np.ndarray) -> np.ndarray:
    """These scores in their columns, and `base` in the others."""
    full = np.empty((len(scores), len(base)), np.float32)
    for person in range(len(scores)):
        own = full[person]
        for item in range(len(base)):
            own[item] = base[item]
        for place in range(len(columns)):
            own[columns[place]] = scores[person, place]
    return full
