"""From scores to lists and ranks, block by block and without sorting.

Ties go by a seeded order that has nothing to do with ids or popularity.
"""

from functools import lru_cache

import numpy as np

from persona_lib.data.matrices import Matrix
from persona_lib.models.scorers import Narrowing, Scorer
from persona_lib.threads import in_parallel, kernel, row_blocks

LIST_LENGTH = 10
_SCORES_PER_BLOCK = 2**21
_STRIDE, _SAMPLED = 64, 4096


def list_length(items: int) -> int:
    """Ten, or less where a list of ten would hold half of the items, and so find likes whatever it knew."""
    return LIST_LENGTH if items > 2 * LIST_LENGTH else max(items // 3, 1)


@lru_cache(maxsize=16)
def tie_order(items: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The items in the order that breaks ties, and each item's place in it."""
    order = np.random.default_rng([seed, items]).permutation(items).astype(np.uint32)
    return order, np.argsort(order).astype(np.uint32)


def rank(
    scorer: Scorer, excluded: Matrix, n: int, seed: int, wanted: Matrix | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each person's best `n` items, their scores, and the rank from 0 of each stored entry of `wanted`.

    Excluded items, and items scored minus infinity, are never listed. A short list is padded with −1.
    """
    people, items = excluded.shape
    order, place = tie_order(items, seed)
    best = np.full((people, n), -1, np.int32)
    best_scores = np.full((people, n), -np.inf, np.float32)
    ranks = np.zeros(0 if wanted is None else wanted.nnz, np.int32)

    def rank_block(rows: slice) -> None:
        scores = np.ascontiguousarray(scorer(rows), np.float32)
        if scores.shape != (rows.stop - rows.start, items):
            raise ValueError(f"Expected a score per person and item, but got an array of {scores.shape}.")
        bounds = slice(rows.start, rows.stop + 1)
        if not _top(scores, excluded.indptr[bounds], excluded.indices, place, best[rows], best_scores[rows]):
            raise ValueError("The model or strategy gave a NaN score.")
        if wanted is not None:
            _count_ahead(scores, wanted.indptr[bounds], wanted.indices, order, place, ranks)

    def rank_narrowly(rows: slice) -> None:
        scores, columns, ceiling = scorer.narrow(rows)  # type: ignore[attr-defined]
        own, found = excluded[rows][:, columns], np.full_like(best[rows], -1)
        is_sound = _top(scores, own.indptr, own.indices, place[columns], found, best_scores[rows])
        if is_sound and (best_scores[rows, -1] > ceiling).all():
            best[rows] = columns[found]
        else:
            best_scores[rows] = -np.inf
            rank_block(rows)

    if n and items:
        work = rank_narrowly if wanted is None and isinstance(scorer, Narrowing) else rank_block
        in_parallel(work, row_blocks(people, min(max(48, _SCORES_PER_BLOCK // items), 4096)))
    return best, best_scores, ranks


def contains(matrix: Matrix, lists: np.ndarray) -> np.ndarray:
    """Whether each item of each row's list is stored in that row. Padding never is."""
    return _contains(matrix.indptr, matrix.indices, np.ascontiguousarray(lists, np.int32), matrix.shape[1])


def average_precision(hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """AP of each row of `hits`, divided by the most hits that the list could hold."""
    precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    return (precision * hits).sum(axis=1) / np.clip(relevant, 1, hits.shape[1])


@kernel
def _contains(indptr: np.ndarray, indices: np.ndarray, lists: np.ndarray, items: int) -> np.ndarray:
    owner, found = np.full(items + 1, -1, np.int32), np.empty(lists.shape, np.bool_)
    for row in range(len(lists)):
        for entry in range(indptr[row], indptr[row + 1]):
            owner[indices[entry]] = row
        for place in range(lists.shape[1]):
            found[row, place] = owner[lists[row, place]] == row
    return found


@kernel
def _top(
    scores: np.ndarray,
    indptr: np.ndarray,
    excluded: np.ndarray,
    place: np.ndarray,
    best: np.ndarray,
    best_scores: np.ndarray,
) -> bool:
    """Strike out the excluded items and fill `best` by insertion. False if a score is NaN."""
    last, peaks = best.shape[1] - 1, np.empty(_STRIDE, np.float32)
    for person in range(len(scores)):
        row, items, values = scores[person], best[person], best_scores[person]
        for entry in range(indptr[person], indptr[person + 1]):
            row[excluded[entry]] = -np.inf
        floor = _floor(row, last + 1, peaks)
        for start in range(0, len(row), _STRIDE):
            # Most strides hold nothing good enough, which one vectorised count shows.
            bar, below = max(values[last], floor), np.int32(0)
            stop = min(start + _STRIDE, len(row))
            if stop - start == _STRIDE:
                for offset in range(_STRIDE):
                    below = np.int32(below + (row[np.uint64(start + offset)] < bar))
                if below == _STRIDE:
                    continue
            for item in range(np.uint64(start), np.uint64(stop)):
                score = row[item]
                if score < bar or score == -np.inf:
                    continue
                if np.isnan(score):
                    return False
                slot = last + 1
                while slot > 0 and (
                    score > values[slot - 1]
                    or (score == values[slot - 1] and place[item] < place[items[slot - 1]])
                ):
                    slot -= 1
                    if slot < last:
                        items[slot + 1], values[slot + 1] = items[slot], values[slot]
                if slot <= last:
                    items[slot], values[slot] = item, score
                    bar = max(values[last], floor)
    return True


@kernel
def _floor(row: np.ndarray, n: int, peaks: np.ndarray) -> np.float32:
    """A score that `n` items reach, from the peaks of interleaved parts. It spares most of the insertions."""
    peaks[:] = floor = np.float32(-np.inf)
    if len(row) < _STRIDE or n > _STRIDE:
        return floor
    for start in range(0, min(len(row), _SAMPLED) - _STRIDE + 1, _STRIDE):
        for lane in range(_STRIDE):
            score = row[np.uint64(start + lane)]
            peaks[lane] = score if score > peaks[lane] else peaks[lane]
    for lane in range(_STRIDE):
        peak, reaching = peaks[lane], np.int32(0)
        for other in range(_STRIDE):
            reaching = np.int32(reaching + (peaks[other] >= peak))
        floor = peak if (reaching >= n) & (peak > floor) else floor
    return floor


@kernel
def _count_ahead(
    scores: np.ndarray,
    indptr: np.ndarray,
    wanted: np.ndarray,
    order: np.ndarray,
    place: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """With a row laid out in tie order, an item trails all that equal it earlier or beat it later."""
    row = np.empty(scores.shape[1], np.float32)
    for person in range(len(scores)):
        for position in range(len(row)):
            row[position] = scores[person, order[position]]
        for entry in range(indptr[person], indptr[person + 1]):
            own = np.uint64(place[wanted[entry]])
            score, ahead = row[own], np.int32(0)
            for earlier in range(own):
                ahead = np.int32(ahead + (row[earlier] >= score))
            for later in range(own, np.uint64(len(row))):
                ahead = np.int32(ahead + (row[later] > score))
            ranks[entry] = ahead
