"""How likes vary together: a few directions of taste, and each item's closest companions.

A user with n likes is expected to like item i with chance (n / n̄) (mean_i + loadings_i · z), where their
taste z is standard normal and n̄ is a typical profile's size. Taking n out first keeps "likes a lot of
things" from passing as a taste. Memory grows with the number of items, never with its square.
"""

import numpy as np
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.models.factorisation.attribute_step import AttributeStep
from persona_lib.models.factorisation.padded import equal_work
from persona_lib.models.factorisation.solver import square_root
from persona_lib.threads import blas_threads, in_parallel

COMPANIONS = 100
_POWER_STEPS = 8
_PRIOR_LIKES = 10  # added to each item's count, so that a rare item's few likes do not make a direction
_MOST_PAIRED_LIKES = 200


class TasteSpace:
    """The mean and the leading directions of the covariance of likes, strongest first.

    If `plain`, profile size is left in. The lightest users then only weigh less.
    """

    def __init__(self, likes: Matrix, factors: int, seed: int, plain: bool = False) -> None:
        likes = matrices.binary(likes)
        sizes = matrices.row_sizes(likes).astype(np.int64)
        if plain:
            weights, activity = np.minimum(sizes / np.median(sizes[sizes > 0]), 1) ** 2, (sizes > 0) * 1.0
        else:
            weights = 1 / np.sqrt(sizes + 5)  # a long profile has many pairs of likes, and each says less
            weights *= sizes.sum() / (weights @ sizes)
            activity = sizes / float(weights @ sizes**2 / (weights @ sizes))
        self.weights, self.activity = weights, activity
        total = float(weights @ activity**2)
        self.mean = ((weights * activity) @ likes / total).astype(np.float32)
        self.one_like = 1 / total
        spread = np.sqrt(self.mean + np.float32(_PRIOR_LIKES * self.one_like))[:, None]

        weighted = matrices.with_values(likes, np.repeat(np.sqrt(weights / total), sizes).astype(np.float32))
        second_moment, mean = AttributeStep(weighted).gram_times, self.mean[:, None]

        def correlate(vectors: np.ndarray) -> np.ndarray:
            scaled = vectors / spread
            return (second_moment(scaled) - mean * (self.mean @ scaled)) / spread

        with blas_threads(1):
            shape = likes.shape[1], min(factors, likes.shape[1])
            basis = _orthonormal(np.random.default_rng(seed).standard_normal(shape, np.float32))
            for _ in range(_POWER_STEPS):
                # Taking off half of the weakest variance so far makes the unwanted directions fade faster.
                image = correlate(basis)
                weakest = max(np.linalg.eigvalsh(basis.T @ image)[0], np.float32(0))
                basis = _orthonormal(image - weakest / 2 * basis)
            basis = _orthonormal(basis)  # a second pass removes what float32 left over from the first
            variances, rotation = np.linalg.eigh(basis.T.astype(float) @ correlate(basis))
            kept = np.flatnonzero(variances > 1e-5 * max(variances[-1], 1))[::-1]
            directions = basis @ rotation[:, kept].astype(np.float32)
        strengths = np.sqrt(variances[kept]).astype(np.float32)
        self.variances = strengths**2
        self.loadings = directions * strengths * spread

    @property
    def projection(self) -> np.ndarray:
        """The way that one like of each item moves a taste."""
        return self.loadings / (self.mean + np.float32(_PRIOR_LIKES * self.one_like))[:, None]

    def regression_sums(self, likes: Matrix, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """FᵀF and Fᵀz, for regressing the users' tastes on their features F, weighted by profile size."""
        activity, weights = self._regression_weights()
        weighted = features * (weights * activity).astype(np.float32)[:, None]
        departures = weighted.T @ matrices.binary(likes) - np.outer(activity @ weighted, self.mean)
        gram = (weighted.T * activity.astype(np.float32)) @ features
        return gram.astype(float), departures @ (self.projection / self.variances)

    def regression_noise(self, likes: Matrix) -> np.ndarray:
        """By direction, the variance of Fᵀz over FᵀF for a feature that says nothing."""
        (activity, weights), tastes = self._regression_weights(), self._tastes(likes)
        return np.maximum((weights * activity) ** 2 @ tastes**2 / (weights @ activity**2), 1e-9)

    def events(self, likes: Matrix, events: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The mean and loadings of other things that the same users did, such as rating an item low."""
        weights = (self.weights * self.one_like).astype(np.float32)
        mean = (weights * self.activity) @ events
        return mean.astype(np.float32), events.T @ (weights[:, None] * self._tastes(likes))

    def _tastes(self, likes: Matrix) -> np.ndarray:
        activity, to_taste = self.activity, self.projection / self.variances
        return matrices.binary(likes) @ to_taste - np.outer(activity.astype("f"), self.mean @ to_taste)

    def _regression_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self.activity, self.weights * np.count_nonzero(self.activity) * self.one_like

    def companions(self, likes: Matrix, seed: int) -> Matrix:
        """Each item's covariance with the items that it is most often liked with, and zero elsewhere."""
        sizes, weights = matrices.row_sizes(likes), self.weights
        # Pairs grow with the square of a profile, so a long one is thinned, and what is left weighs more.
        chance = np.repeat(np.minimum(1, _MOST_PAIRED_LIKES / np.maximum(sizes, 1)), sizes)
        values = np.repeat(np.sqrt(weights * self.one_like), sizes) / chance
        thinned = matrices.keep_entries(
            matrices.with_values(likes, values.astype(np.float32)),
            np.random.default_rng(seed).random(likes.nnz) < chance,
        )
        by_item = thinned.T.tocsr()

        def strongest(items: tuple[int, int]) -> Matrix:
            pairs = by_item[slice(*items)] @ thinned
            keep = np.ones(pairs.nnz, bool)
            for row in np.flatnonzero(matrices.row_sizes(pairs) > COMPANIONS):
                entries = slice(pairs.indptr[row], pairs.indptr[row + 1])
                keep[entries] = (
                    pairs.data[entries] > np.partition(pairs.data[entries], -COMPANIONS - 1)[-COMPANIONS - 1]
                )
            pairs = matrices.keep_entries(pairs, keep)
            pairs.data -= self.mean[matrices.row_of_entries(pairs) + items[0]] * self.mean[pairs.indices]
            return pairs

        return sparse.vstack(in_parallel(strongest, equal_work(by_item, 2**16)), format="csr")


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    gram = (vectors.T @ vectors).astype(float)
    return vectors @ square_root(gram, 1e-8 * np.trace(gram) + 1e-30)[1].astype(np.float32)
