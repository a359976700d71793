"""The fast solver for Eq. 3. It has Algorithm 1's fixed points; docs/speed.md says why it is quicker.

It solves for z = p + Σy, in a basis where each row's system is the identity plus a low-rank term, steps a
little past each solution, and after each iteration rescales the two sides to the smallest penalty.
"""

from typing import NamedTuple

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.attribute_step import AttributeStep
from persona_lib.models.factorisation.kernels import solve_rows
from persona_lib.models.factorisation.padded import equal_work, kernel_csr, padded, padded_zeros, width_of
from persona_lib.threads import blas_threads, in_parallel

_ROW_STEPS = 2
_ATTRIBUTE_STEPS, _LAST_ATTRIBUTE_STEPS = 2, 60
_RELAXATION = 1.6
_BLOCK_WORK = 2**16


class Factors(NamedTuple):
    """Z (a row of p + Σy per user, and zeros for a user with no likes), Q and Y."""

    users: np.ndarray
    items: np.ndarray
    attributes: np.ndarray


class _Side:
    """The users or the items. The true factors are `rows @ basis`, so a change of basis can wait."""

    def __init__(self, start: np.ndarray, weights: Matrix, attributes: Matrix) -> None:
        self.factors = start.shape[1]
        self.rows, self.basis = padded(start), np.eye(self.factors)
        self.likes, self.attributes = kernel_csr(weights), kernel_csr(attributes)
        self.blocks = equal_work(weights, _BLOCK_WORK)
        self.unrest = np.inf  # what the last step took off the loss, against the size of the predictions

    def converter(self, change: np.ndarray) -> np.ndarray:
        """The padded matrix that takes `rows` to the true factors times `change`."""
        matrix = padded_zeros(self.rows.shape[1], self.factors)
        matrix[: self.factors, : self.factors] = self.basis @ change
        return matrix

    def convert(self, change: np.ndarray, undo: np.ndarray) -> None:
        """Make `rows` the true factors times `change`."""
        converter = self.converter(change)

        def convert_block(rows: tuple[int, int]) -> None:
            block = self.rows[slice(*rows)]
            block[:] = block @ converter

        in_parallel(convert_block, self.blocks)
        self.basis = undo

    def solve(
        self, other: "_Side", gram: np.ndarray, prior: np.ndarray, regularization: float, relaxation: float
    ) -> np.ndarray:
        """Update every row against `other`, whose Gram matrix is `gram`. Returns this side's Gram matrix."""
        root, whiten = square_root(gram, regularization)
        other.convert(whiten, root.T)
        converter, pull, width = (
            self.converter(root),
            padded(regularization * prior @ whiten),
            width_of(len(gram)),
        )

        def solve_block(rows: tuple[int, int]) -> tuple[np.ndarray, float]:
            block = self.rows[slice(*rows)]
            block[:] = block @ converter
            gain = solve_rows(
                self.rows, other.rows, self.likes, self.attributes, pull, rows, _ROW_STEPS, relaxation, width
            )
            return block.T @ block, gain

        grams, gains = zip(*in_parallel(solve_block, self.blocks), strict=True)
        own_gram = np.sum(grams, axis=0, dtype=float)
        self.basis, self.unrest = whiten.T, sum(gains) / (np.trace(own_gram) + 1e-30)
        return whiten @ own_gram[: self.factors, : self.factors] @ whiten.T

    def finish(self) -> np.ndarray:
        identity = np.eye(self.factors)
        self.convert(identity, identity)
        return self.rows[:, : self.factors]


def solve(
    weights: Matrix,
    attributes: Matrix,
    start: Factors,
    regularization: float,
    iterations: int,
    tolerance: float = 0,
) -> Factors:
    """Minimise Eq. 3. `weights` holds c − 1 for each like, and `attributes` has a row A(u) per user.

    It ends early once the items' step gains less than `tolerance`, as a share of the squared predictions.
    """
    with blas_threads(1):
        users = _Side(start.users, weights, attributes)
        items = _Side(start.items, weights.T.tocsr(), matrices.empty(weights.shape[1], 0))
        attribute_step = AttributeStep(attributes) if attributes.nnz else None
        y = start.attributes * float(attribute_step is not None)
        item_gram = start.items.T.astype(float) @ start.items
        for iteration in range(iterations):
            last = iteration == iterations - 1 or items.unrest < tolerance
            relaxation = 1.0 if iteration == 0 or last else _RELAXATION
            penalty_gram = user_gram = users.solve(items, item_gram, y, regularization, relaxation)
            if attribute_step is not None:
                steps = _LAST_ATTRIBUTE_STEPS if last else _ATTRIBUTE_STEPS
                y, explained = attribute_step.solve(users.rows, y @ np.linalg.inv(users.basis), steps)
                y, penalty_gram = y @ users.basis, user_gram - users.basis.T @ explained @ users.basis
            item_gram = items.solve(users, user_gram, y[:0], regularization, relaxation)

            for_users, for_items = _balance(penalty_gram, item_gram)
            users.basis, y = users.basis @ for_users, y @ for_users
            items.basis, item_gram = items.basis @ for_items, for_items.T @ item_gram @ for_items
            if last:
                break
        return Factors(users.finish(), items.finish(), y.astype(np.float32))


class FoldIn:
    """Eq. 4 for people outside the training data, with Q and Y held fixed."""

    def __init__(self, factors: Factors, regularization: float) -> None:
        _, whiten = square_root(factors.items.T.astype(float) @ factors.items, regularization)
        self.items = padded(factors.items @ whiten)
        self.pull = padded(regularization * factors.attributes @ whiten)
        self.undo = whiten.T.astype(np.float32)

    def __call__(self, weights: Matrix, attributes: Matrix) -> np.ndarray:
        """Their rows of Z, solved to convergence."""
        factors = len(self.undo)
        users = padded_zeros(weights.shape[0], factors)
        given = users, self.items, kernel_csr(weights), kernel_csr(attributes), self.pull
        in_parallel(
            lambda rows: solve_rows(*given, rows, 2 * factors + 2, 1.0, width_of(factors)),
            equal_work(weights, _BLOCK_WORK),
        )
        with blas_threads(1):
            return users[:, :factors] @ self.undo


def square_root(gram: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """R with R Rᵀ = gram + ridge·I, and R⁻ᵀ. Unlike Cholesky, this survives a singular Gram matrix."""
    values, vectors = np.linalg.eigh((gram + gram.T) / 2)
    scales = np.sqrt(np.maximum(values, 0) + ridge)
    return vectors * scales, vectors / scales


def _balance(user_gram: np.ndarray, item_gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The changes of basis for the two sides that keep every prediction and minimise the penalty."""
    user_root, item_root = (
        square_root(gram, 1e-7 * abs(np.trace(gram)) / len(gram) + 1e-12)[0]
        for gram in (user_gram, item_gram)
    )
    left, strengths, right = np.linalg.svd(user_root.T @ item_root)
    return item_root @ right.T / np.sqrt(strengths), user_root @ left / np.sqrt(strengths)
