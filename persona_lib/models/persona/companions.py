"""For each item, the items that it is most often liked with."""

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.kernels import Csr
from persona_lib.models.factorisation.padded import equal_work, kernel_csr
from persona_lib.threads import in_parallel, kernel

COMPANIONS = 100
_MOST_PAIRED_LIKES = 200


def companions(likes: Matrix, weights: np.ndarray, mean: np.ndarray, seed: int) -> Matrix:
    """Each item's covariance with its companions, and zero elsewhere. The users have these `weights`."""
    sizes = matrices.row_sizes(likes)
    # Pairs grow with the square of a profile, so a long one is thinned, and what is left weighs more.
    chance = np.repeat(np.minimum(1, _MOST_PAIRED_LIKES / np.maximum(sizes, 1)), sizes)
    thinned = matrices.keep_entries(
        matrices.with_values(likes, (np.repeat(np.sqrt(weights), sizes) / chance).astype(np.float32)),
        np.random.default_rng(seed).random(likes.nnz) < chance,
    )
    by_item = thinned.T.tocsr()

    def block(items: tuple[int, int]) -> Matrix:
        count = items[1] - items[0]
        indptr, room = np.zeros(count + 1, np.int32), count * COMPANIONS
        indices, values = np.empty(room, np.int32), np.empty(room, np.float32)
        _strongest(kernel_csr(by_item), kernel_csr(thinned), items[0], mean, (indptr, indices, values))
        return Matrix((values[: indptr[-1]], indices[: indptr[-1]], indptr), shape=(count, len(mean)))

    return sparse.vstack(in_parallel(block, equal_work(by_item, 2**16)), format="csr")


@kernel
def _strongest(by_item: Csr, by_user: Csr, first: int, mean: np.ndarray, result: Csr) -> None:
    """Rows of `by_item @ by_user` from `first` on: the largest entries, without a tie at the cut.

    All of a user's entries are equal, so those of `by_user` are not read.
    """
    totals, filled = np.zeros(len(mean), np.float32), 0
    items, values = np.empty(len(mean) + 1, np.uint32), np.empty(len(mean) + 1, np.float32)
    bits = values.view(np.int32)  # positive floats sort as their bits do
    for row in range(len(result[0]) - 1):
        fans, count = range(by_item[0][first + row], by_item[0][first + row + 1]), np.uint64(0)
        visits = 0
        for fan in fans:
            user, weight = by_item[1][fan], by_item[2][fan] * by_item[2][fan]
            visits += by_user[0][user + 1] - by_user[0][user]
            for like in range(by_user[0][user], by_user[0][user + 1]):
                totals[by_user[1][like]] += weight
        if visits > len(mean):
            for item in range(np.uint64(len(mean))):
                count = _take(totals, item, items, values, count)
        else:
            for fan in fans:
                for like in range(by_user[0][by_item[1][fan]], by_user[0][by_item[1][fan] + 1]):
                    count = _take(totals, by_user[1][like], items, values, count)
        cut = _cut(bits[:count]) if count > COMPANIONS else 0
        for place in range(count):
            if bits[place] > cut:
                result[1][filled] = items[place]
                result[2][filled] = values[place] - mean[first + row] * mean[items[place]]
                filled += 1
        result[0][row + 1] = filled


@njit(inline="always")
def _take(totals: np.ndarray, item: Any, items: np.ndarray, values: np.ndarray, count: Any) -> Any:
    """Move a total to the end of the list, where it stays unless it is zero. No branch, so no wrong guess."""
    total = totals[item]
    items[count], values[count], totals[item] = item, total, 0
    return count + np.uint64(total > 0)


@kernel
def _cut(values: np.ndarray) -> int:
    """A bar that as many values as possible clear, up to COMPANIONS. Bisection's counts vectorise."""
    low, high = 0, 2**31 - 1
    while low < high:
        middle, above = np.int32((low + high) // 2), np.int32(0)
        for place in range(np.uint64(len(values))):
            above = np.int32(above + (values[place] > middle))
        if above == COMPANIONS:
            return int(middle)
        low, high = (low, int(middle)) if above < COMPANIONS else (int(middle) + 1, high)
    return low
