"""For each item, the items that it is most often liked with."""

import numpy as np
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
    """Rows of `by_item @ by_user` from `first` on: the largest entries, without a tie at the cut."""
    totals, touched = np.zeros(len(mean), np.float32), np.empty(len(mean) + 1, np.uint32)
    heap, filled = np.empty(COMPANIONS + 1, np.float32), 0
    for row in range(len(result[0]) - 1):
        count = np.uint64(0)
        for fan in range(by_item[0][first + row], by_item[0][first + row + 1]):
            user, weight = by_item[1][fan], by_item[2][fan]
            for like in range(by_user[0][user], by_user[0][user + 1]):
                item = by_user[1][like]
                touched[count] = item
                count += np.uint64(totals[item] == 0)
                totals[item] += weight * by_user[2][like]
        heap[:] = 0  # the largest totals so far, with the least of them on top
        for place in range(count if count > COMPANIONS else np.uint64(0)):
            if totals[touched[place]] > heap[0]:
                _replace_least(heap, totals[touched[place]])
        for place in range(count):
            item = touched[place]
            if totals[item] > heap[0]:
                result[1][filled], result[2][filled] = item, totals[item] - mean[first + row] * mean[item]
                filled += 1
            totals[item] = 0
        result[0][row + 1] = filled


@kernel
def _replace_least(heap: np.ndarray, value: float) -> None:
    at = 0
    while at < len(heap) // 2:
        child = 2 * at + 1 + np.int64(heap[2 * at + 2] < heap[2 * at + 1])
        if heap[child] >= value:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = value
