"""The five metrics of the 2016 paper's section 4.2. docs/readings.md gives our reading of each."""

import numpy as np
from scipy import stats

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.ranking import LIST_LENGTH, Scorer, average_precision, rank

HALF_LIFE = 5
ACCURACY = ("map", "hlu", "mpr")


def accuracy(
    scorer: Scorer,
    seen: Matrix,
    test: Matrix,
    seed: int,
    ranked: np.ndarray | None = None,
    n: int = LIST_LENGTH,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each user's AP, HLU and percentile rank, and their lists of `n`. With no test item they get NaN.

    All items that are not `seen` are ranked or, given the mask `ranked`, all such items within it.
    """
    if ranked is None:
        ranked = np.ones(seen.shape[1], bool)
    lists, _, ranks = rank(within(scorer, ranked), seen, n, seed, test)
    user, relevant = matrices.row_of_entries(test), matrices.row_sizes(test)
    hits = np.zeros(lists.shape, bool)
    hits[user[ranks < n], ranks[ranks < n]] = True
    choices = ranked.sum() - matrices.binary(seen) @ ranked
    mean_rank = np.bincount(user, ranks, len(lists)) / np.maximum(relevant, 1)
    values = (
        average_precision(hits, relevant),
        half_life_utility(hits, relevant),
        mean_rank / np.maximum(choices - 1, 1),
    )
    return {
        name: np.where(relevant > 0, value, np.nan) for name, value in zip(ACCURACY, values, strict=True)
    }, lists


def expected_ap(hits: np.ndarray, likes: np.ndarray, pool: int) -> np.ndarray:
    """The mean AP over every way of setting `pool` of a user's `likes` aside. `hits` marks any of them."""
    test = (likes - pool)[:, None]
    one, another = test / likes[:, None], (test - 1) / np.maximum(likes[:, None] - 1, 1)
    precision = one * (1 + another * (hits.cumsum(axis=1) - 1)) / np.arange(1, hits.shape[1] + 1)
    return (precision * hits).sum(axis=1) / np.minimum(test[:, 0], hits.shape[1])


def within(scorer: Scorer, allowed: np.ndarray) -> Scorer:
    """The same scores, with the items outside the mask struck out."""
    if allowed.all():
        return scorer
    penalty = np.where(allowed, 0, -np.inf).astype(np.float32)
    return lambda rows: scorer(rows) + penalty


def half_life_utility(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Hits weighted by attention that halves at place five, as a fraction of the best possible list's."""
    attention = 0.5 ** (np.arange(hits.shape[1]) / (HALF_LIFE - 1))
    return (hits * attention).sum(axis=1) / attention.cumsum()[np.clip(relevant, 1, hits.shape[1]) - 1]


def average_popularity(lists: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """For each list, the mean number of training users who like its items."""
    listed = lists >= 0
    return (popularity[lists] * listed).sum(axis=1) / np.where(listed.any(axis=1), listed.sum(axis=1), np.nan)


def spread(lists: np.ndarray, base: float) -> float:
    """The entropy of how often each item is listed: in bits for base 2, and in nats for base e."""
    return float(stats.entropy(np.bincount(lists[lists >= 0]), base=base))
