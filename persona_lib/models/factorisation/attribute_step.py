"""The Y step of the fast solver.

With z = p + Σy as the unknown, Y appears in Eq. 3 only through ‖Z − AY‖² + ‖Y‖². So every y_a of Eq. 6 comes
from one ridge regression, (AᵀA + I) Y = AᵀZ.
"""

from functools import cached_property

import numpy as np

from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.kernels import BOTH, SCATTER, multiply
from persona_lib.models.factorisation.padded import equal_work, kernel_csr, padded, padded_zeros, width_of
from persona_lib.threads import in_parallel

_MOST_TO_INVERT = 256
_PARTS = 4
_TOLERANCE = 1e-4


class AttributeStep:
    """A few attributes get an exact solve. Thousands get conjugate gradients, and no square matrix."""

    def __init__(self, attributes: Matrix) -> None:
        self.count, self.csr = attributes.shape[1], kernel_csr(attributes)
        # Each part keeps its own totals, so there are few parts however large the data.
        self.parts = equal_work(attributes, max(attributes.nnz // _PARTS, 2**16), per_row=0)

    @cached_property
    def inverse(self) -> np.ndarray:
        identity = np.eye(self.count)
        return np.linalg.inv(self.gram_times(identity) + identity)

    @cached_property
    def diagonal(self) -> np.ndarray:
        _, indices, values = self.csr
        return (1 + np.bincount(indices, values**2, self.count)[:, None]).astype(np.float32)

    def solve(self, users: np.ndarray, start: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Y for these padded rows Z, and the amount by which PᵀP + YᵀY falls short of ZᵀZ."""
        factors = start.shape[1]
        target = self._totals(users, SCATTER)[:, :factors]
        if self.count <= _MOST_TO_INVERT:
            solution = self.inverse @ target
            return solution, solution.T @ target
        solution = start.astype(np.float32)
        residual = target - self.gram_times(solution) - solution
        direction, error = np.zeros_like(solution), np.ones(factors, np.float32)
        solved = _TOLERANCE**2 * _column_dots(target, target / self.diagonal)
        for step in range(steps):  # one run of conjugate gradients per column, side by side
            scaled = residual / self.diagonal
            previous, error = error, _column_dots(residual, scaled)
            if step and (error <= solved).all():
                break
            direction *= error / previous
            direction += scaled
            product = self.gram_times(direction) + direction
            length = error / _column_dots(direction, product)
            solution += length * direction
            residual -= length * product
        return solution, (solution.T @ (target + residual)).astype(float)

    def gram_times(self, vectors: np.ndarray) -> np.ndarray:
        """AᵀA @ vectors, without forming AᵀA."""
        return self._totals(padded(vectors), BOTH)[:, : vectors.shape[1]]

    def _totals(self, vectors: np.ndarray, how: int) -> np.ndarray:
        def part(rows: tuple[int, int]) -> np.ndarray:
            totals = padded_zeros(self.count, vectors.shape[1])
            multiply(totals, self.csr, vectors, how, rows, width_of(vectors.shape[1]))
            return totals

        first, *rest = in_parallel(part, self.parts)
        for totals in rest:
            first += totals
        return first


def _column_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Kept above zero, so that a column that is already solved divides to a step of no size."""
    return np.maximum(np.einsum("ij,ij->j", first, second), np.float32(1e-30))
