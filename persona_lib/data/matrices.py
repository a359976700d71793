"""Small helpers for the user-by-item CSR matrices that everything shares."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

Matrix: TypeAlias = sparse.csr_array


def from_pairs(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int], values: ArrayLike = 1) -> Matrix:
    """A float32 matrix with sorted columns. Repeated pairs add up, and a stored zero stays stored."""
    rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    data = np.broadcast_to(np.asarray(values, np.float32), rows.shape)
    return sparse.csr_array((data, (rows, columns)), shape=shape)


def empty(rows: int, columns: int) -> Matrix:
    return sparse.csr_array((rows, columns), dtype=np.float32)


def row_sizes(matrix: Matrix) -> np.ndarray:
    return np.diff(matrix.indptr)


def column_sizes(matrix: Matrix) -> np.ndarray:
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def row_of_entries(matrix: Matrix) -> np.ndarray:
    """The row of each stored entry, to go with `matrix.indices`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), row_sizes(matrix))


def keep_entries(matrix: Matrix, keep: np.ndarray) -> Matrix:
    """The matrix with only the stored entries where `keep` is true."""
    kept = np.flatnonzero(keep)
    indptr = np.searchsorted(kept, matrix.indptr).astype(matrix.indices.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], indptr), shape=matrix.shape)


def keep_rows(matrix: Matrix, keep: np.ndarray) -> Matrix:
    """The matrix with the other rows emptied."""
    if keep.all():
        return matrix
    sizes = row_sizes(matrix)
    entries = np.repeat(keep, sizes)
    indptr = np.append(0, sizes * keep).cumsum().astype(matrix.indices.dtype)
    return sparse.csr_array((matrix.data[entries], matrix.indices[entries], indptr), shape=matrix.shape)


def from_lists(lists: np.ndarray, columns: int) -> Matrix:
    """A one for each item in each row's list, where −1 is padding."""
    rows, slots = np.nonzero(lists >= 0)
    return from_pairs(rows, lists[rows, slots], (len(lists), columns))


def contains(matrix: Matrix, lists: np.ndarray) -> np.ndarray:
    """Whether each item of each row's list is stored in that row. Padding never is."""
    found = matrix[np.repeat(np.arange(len(lists)), lists.shape[1]), lists.ravel()]
    return (found.reshape(lists.shape) != 0) & (lists >= 0)


def places(matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Where in `matrix.data` each pair is stored, or −1."""
    numbered = with_values(matrix, np.arange(1, matrix.nnz + 1))
    return numbered[rows, columns] - 1 if len(rows) else np.zeros(0, int)


def with_values(matrix: Matrix, values: np.ndarray) -> Matrix:
    """The same stored entries with other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def binary(matrix: Matrix) -> Matrix:
    """A one for each stored entry, stored zeros included."""
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def from_dense(table: np.ndarray) -> Matrix:
    """As `csr_array(table)`, without its detour through another format."""
    cells = np.flatnonzero(table != 0)
    indptr = np.searchsorted(cells, table.shape[1] * np.arange(len(table) + 1)).astype(np.int32)
    columns = (cells % table.shape[1]).astype(np.int32)
    return sparse.csr_array((table.ravel()[cells], columns, indptr), shape=table.shape)
