"""A sparse matrix times many vectors, several times quicker than SciPy's.

The vectors are taken a few at a time, which keeps their rows in the cache, and gives each core its own.
"""

from collections.abc import Callable

import numpy as np

from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.kernels import BOTH, GATHER, SCATTER, multiply
from persona_lib.models.factorisation.padded import kernel_csr, padded, padded_zeros, width_of
from persona_lib.threads import in_parallel, row_blocks

#: May change some columns of a product in place, given the same columns of the vectors.
Finish = Callable[[np.ndarray, np.ndarray], None]

_COLUMNS = 32


def product(matrix: Matrix, vectors: np.ndarray, transposed: bool = False) -> np.ndarray:
    """M V or Mᵀ V, in float32."""
    return _by_columns(matrix, vectors, SCATTER if transposed else GATHER, None)


def gram_product(matrix: Matrix, vectors: np.ndarray, finish: Finish | None = None) -> np.ndarray:
    """MᵀM V, without forming MᵀM."""
    return _by_columns(matrix, vectors, BOTH, finish)


def _by_columns(matrix: Matrix, vectors: np.ndarray, how: int, finish: Finish | None) -> np.ndarray:
    csr, rows = kernel_csr(matrix), matrix.shape[how != GATHER]
    result = np.empty((rows, vectors.shape[1]), np.float32)

    def some(columns: slice) -> None:
        count = columns.stop - columns.start
        given, totals = padded(vectors[:, columns]), padded_zeros(rows, count)
        multiply(totals, csr, given, how, (0, matrix.shape[0]), width_of(count))
        if finish:
            finish(totals, given)
        result[:, columns] = totals[:, :count]

    in_parallel(some, row_blocks(vectors.shape[1], _COLUMNS))
    return result
