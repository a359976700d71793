"""How a model hands over its scores: a block of people at a time, and of a long tail what matters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# Gives the float32 scores of a slice of the profiles, a column per item, in a new array.
Scorer = Callable[[slice], np.ndarray]

HEAD = 20_000  # items. The rest of a catalogue is its long tail


@dataclass(frozen=True, eq=False)
class Narrowing:
    """A scorer that can leave out most of a long tail, with the same lists.

    `narrow` gives some items' scores, those items, and for each person a score that no other item exceeds.
    """

    full: Scorer
    narrow: Callable[[slice], tuple[np.ndarray, np.ndarray, np.ndarray | float]]

    def __call__(self, rows: slice) -> np.ndarray:
        return self.full(rows)


class Factored:
    """Items' factors, for scores that are their products with people's. A short vector cannot score high."""

    def __init__(self, items: np.ndarray) -> None:
        self.table, self.head = np.ascontiguousarray(items.T, np.float32), None
        if len(items) > 1.5 * HEAD:
            lengths = np.linalg.norm(items, axis=1)
            order = np.argsort(-lengths, kind="stable")
            self.head, self.longest = (
                (order[:HEAD], self.table[:, order[:HEAD]].copy()),
                1.001 * lengths[order[HEAD]],
            )

    def scorer(self, people: np.ndarray) -> Scorer:
        def full(rows: slice) -> np.ndarray:
            return people[rows] @ self.table

        if self.head is None:
            return full
        (items, table), ceilings = self.head, self.longest * np.linalg.norm(people, axis=1)
        return Narrowing(full, lambda rows: (people[rows] @ table, items, ceilings[rows]))
