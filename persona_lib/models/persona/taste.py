"""How likes vary together: a few directions of taste.

A user with n likes is expected to like item i with chance (n / n̄) (mean_i + loadings_i · z), where their
taste z is standard normal and n̄ is a typical profile's size. Taking n out first keeps "likes a lot of
things" from passing as a taste. Memory grows with the number of items, never with its square.
"""

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.products import gram_product, product
from persona_lib.models.factorisation.solver import square_root
from persona_lib.models.scorers import HEAD
from persona_lib.threads import blas_threads, in_parallel, lazy, row_blocks

_POWER_STEPS, _QUICK_STEPS = 8, 4
_PRIOR_LIKES = 10  # added to each item's count, so that a rare item's few likes do not make a direction
_ROWS, _MILD = 4096, 20


class TasteSpace:
    """The mean and the leading directions of the covariance of likes, strongest first.

    `loadings` has a row for each item of the `head`. That leaves out the items with under ten likes that are
    not among the 20,000 most liked. If `plain`, profile size is left in, and the lightest users weigh less.
    If `quick`, the weakest directions are rougher, which serves to compare settings or signals.
    """

    def __init__(
        self, likes: Matrix, factors: int, seed: int, plain: bool = False, quick: bool = False
    ) -> None:
        likes = matrices.binary(likes)
        sizes, self.counts = matrices.row_sizes(likes).astype(np.int64), matrices.column_sizes(likes)
        if plain:
            weights, activity = np.minimum(sizes / np.median(sizes[sizes > 0]), 1) ** 2, (sizes > 0) * 1.0
        else:
            weights = 1 / np.sqrt(sizes + 5)  # a long profile has many pairs of likes, and each says less
            weights *= sizes.sum() / (weights @ sizes)
            activity = sizes / float(weights @ sizes**2 / (weights @ sizes))
        self.one_like = 1 / float(weights @ activity**2)
        self.weights, self.activity = weights * self.one_like, activity
        self.mean = ((self.weights * activity) @ likes).astype(np.float32)
        self.head, self._likes = np.arange(likes.shape[1]), likes
        if likes.shape[1] > HEAD:
            order = np.argsort(-self.mean, kind="stable")
            self.head = np.union1d(order[:HEAD], np.flatnonzero(self.counts >= _PRIOR_LIKES))
            self._likes = likes[:, self.head]
        self._spread = np.sqrt(self.mean[self.head] + np.float32(_PRIOR_LIKES * self.one_like))

        # The directions are singular vectors of this matrix, once what activity explains is taken out.
        rows = np.flatnonzero(sizes)
        own, roots = self._likes[rows], np.sqrt(self.weights[rows]).astype(np.float32)
        scaled = matrices.with_values(
            own, np.repeat(roots, matrices.row_sizes(own)) / self._spread[own.indices]
        )
        search = factors, _QUICK_STEPS if quick else _POWER_STEPS, seed
        with blas_threads(1):
            if len(rows) < len(self.head):  # iterate on the shorter side
                usual = (roots * activity[rows]).astype(np.float32)
                self.variances, vectors = _leading(by_item := scaled.T.tocsr(), usual, True, *search)
                self.loadings = product(by_item, vectors)
            else:
                usual = self.mean[self.head] / self._spread
                self.variances, vectors = _leading(scaled, usual, False, *search)
                self.loadings = vectors * np.sqrt(self.variances)
        self.loadings *= self._spread[:, None]

    def for_all_items(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the head, with zeros for the other items."""
        if len(rows) == len(self.mean):
            return rows
        table = np.zeros((len(self.mean), rows.shape[1]), np.float32)
        table[self.head] = rows
        return table

    @property
    def projection(self) -> np.ndarray:
        """The way that one like of each item of the head moves a taste."""
        return self.loadings / self._spread[:, None] ** 2

    def regression_sums(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """FᵀF and Fᵀz, for regressing the users' tastes on their features F, weighted by profile size."""
        activity = self.activity.astype(np.float32)
        weighted = features * self._regression_weights.astype(np.float32)[:, None]
        departures = product(self._likes, weighted, transposed=True).T - np.outer(
            activity @ weighted, self.mean[self.head]
        )
        sums = (departures / self._spread**2) @ self.loadings / self.variances
        return ((weighted.T * activity) @ features).astype(float), sums.astype(float)

    @lazy
    def regression_noise(self) -> np.ndarray:
        """By direction, the variance of Fᵀz over FᵀF for a feature that says nothing."""
        weights = self._regression_weights
        return np.maximum((weights**2).astype("f") @ self._tastes() ** 2 / (weights @ self.activity), 1e-9)

    def events(self, events: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The mean and loadings of other things that the same users did, such as rating an item low."""
        weights = self.weights.astype(np.float32)
        mean = (weights * self.activity) @ events
        return mean.astype(np.float32), product(events, weights[:, None] * self._tastes(), transposed=True)

    def _tastes(self) -> np.ndarray:
        to_taste = self.projection / self.variances
        return product(self._likes, to_taste) - np.outer(
            self.activity.astype("f"), self.mean[self.head] @ to_taste
        )

    @property
    def _regression_weights(self) -> np.ndarray:
        return self.activity * self.weights * np.count_nonzero(self.activity)


def _leading(
    matrix: Matrix, usual: np.ndarray, projects: bool, count: int, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of MᵀM and their vectors, by subspace iteration.

    With u as `usual`, that is MᵀM − u uᵀ or, if it `projects`, MᵀM at right angles to the unit vector u.
    """
    size = matrix.shape[1]
    basis = np.random.default_rng(seed).random((size, min(count, size)), np.float32) - np.float32(0.5)

    def times(shift: float) -> np.ndarray:
        def finish(totals: np.ndarray, vectors: np.ndarray) -> None:
            totals -= np.outer(usual, usual @ (totals if projects else vectors))
            totals -= np.float32(shift) * vectors

        return gram_product(matrix, basis, finish)

    def inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.sum(in_parallel(lambda part: first[part].T @ second[part], parts), axis=0, dtype=float)

    def mixed(vectors: np.ndarray, mix: np.ndarray) -> np.ndarray:
        result, mix = np.empty((size, mix.shape[1]), np.float32), mix.astype(np.float32)
        in_parallel(lambda part: np.matmul(vectors[part], mix, out=result[part]), parts)
        return result

    parts, shift = row_blocks(size, _ROWS), 0.0
    if size <= count:  # it holds every direction already
        basis = np.eye(size, dtype=np.float32)
    if projects:
        basis -= np.outer(usual, usual @ basis)
    is_mild, since = False, 0
    for step in range(steps if size > count else 0):
        basis, since = times(shift), since + 1
        if is_mild and since == 1:  # the directions are too alike in strength to collapse in two steps
            continue
        gram = inner(basis, basis)
        root, whiten = square_root(gram, 1e-8 * np.trace(gram) + 1e-30)
        weakest, strongest = np.linalg.norm(root[:, [0, -1]], axis=0) ** (1 / since)
        basis, is_mild, since = mixed(basis, whiten), strongest < _MILD * weakest, 0
        # Taking off half of the weakest variance so far makes the unwanted directions fade faster.
        shift = (shift + weakest) / 2 if step else 0.0
    if projects:
        basis -= np.outer(usual, usual @ basis)
    # Whitening once more removes what float32 left over, and any direction that has collapsed.
    lengths, axes = np.linalg.eigh(inner(basis, basis))
    whole = lengths > 1e-4 * lengths[-1]
    whiten = axes[:, whole] / np.sqrt(lengths[whole])
    variances, rotation = np.linalg.eigh(whiten.T @ inner(basis, times(0)) @ whiten)
    kept = np.flatnonzero(variances > 1e-5 * variances.max(initial=1))[::-1]
    return variances[kept].astype(np.float32), mixed(basis, whiten @ rotation[:, kept])
