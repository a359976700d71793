"""One fold of a `SignalStudy`: its test users as newcomers to our regression, or to a model of your own."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.splits import Fold
from persona_lib.errors import InputError
from persona_lib.models.base import Recommender
from persona_lib.models.persona.conditioning import Conditioner, Dials
from persona_lib.models.persona.dial_search import DialSearch
from persona_lib.models.persona.evidence import Evidence, smooth_encoder, stacked
from persona_lib.models.persona.shared import taste_space
from persona_lib.models.persona.shrinkage import averaged_slopes
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import rank
from persona_lib.models.scorers import Scorer
from persona_lib.models.signals import Encoder

Columns = tuple[np.ndarray, list[int]]  # a row of features per user, and the width of each block

_NOTHING = Encoder({})
_SHORTLIST, _REACH = 1000, 4  # items, and the standard deviations by which a signal may lift one


class Split:
    """The training data holds no like of a test user, nor of anyone who may be the same person."""

    def __init__(self, fold: Fold, people: np.ndarray, seed: int) -> None:
        self.fold, self.seed, self._others = fold, seed, ~np.isin(people, people[fold.rows])
        if not matrices.row_sizes(fold.data.likes)[self._others].any():
            raise InputError("The users look like a few people under many ids. Keep one id for each person.")

    def training(self, data: Dataset) -> Dataset:
        return data.with_likes(matrices.keep_rows(data.likes, self._others))

    def prepare(self, data: Dataset) -> Any:
        """The signals of `data`, in the form that every fold takes them."""
        raise NotImplementedError

    def lists(self, signals: Any, n: int) -> np.ndarray:
        """The test users' lists with no likes."""
        raise NotImplementedError

    def scorers(self, variants: Mapping[str, Any], sizes: list[int]) -> Iterator[tuple[str, int, Scorer]]:
        """For each variant of the signals, after each number of likes."""
        raise NotImplementedError


class RegressionSplit(Split):
    """One taste space serves every set of signals, each of which is then a small regression."""

    def __init__(self, fold: Fold, people: np.ndarray, seed: int) -> None:
        super().__init__(fold, people, seed)
        factors = int(np.clip(len(people) // 10, 32, Dials.factors))  # few users cannot show many directions
        self.space = taste_space(self.training(fold.data).likes, factors, seed, quick=True)

    def prepare(self, data: Dataset) -> Columns:
        """The traits come last, so that they are credited only with what the other blocks leave."""
        blocks = smooth_encoder(data, list(data.blocks)[::-1], self.seed).encode(data)
        return stacked(blocks, len(data.users)), [columns.shape[1] for columns in blocks.values()]

    def prior(self, features: np.ndarray, widths: list[int]) -> np.ndarray:
        sums = self.space.regression_sums(features)
        return features[self.fold.rows] @ averaged_slopes(*sums, self.space.regression_noise, widths)

    def lists(self, signals: Columns, n: int) -> np.ndarray:
        """With no likes, only an item that is popular, or that the signals move far, can reach a list."""
        prior, space = self.prior(*signals), self.space
        mean = space.mean[space.head]
        moves = np.sqrt(np.einsum("ik,ik,k->i", space.loadings, space.loadings, (prior**2).mean(axis=0)))
        near = np.sort(np.argsort(-mean - _REACH * moves, kind="stable")[: max(_SHORTLIST, 20 * n)])
        loadings, mean = space.loadings[near].T, mean[near]
        nothing = matrices.empty(len(prior), len(near))
        lists = rank(lambda rows: prior[rows] @ loadings + mean, nothing, n, self.seed)[0]
        return np.where(lists < 0, -1, space.head[near[lists]])

    def scorers(self, variants: Mapping[str, Columns], sizes: list[int]) -> Iterator[tuple[str, int, Scorer]]:
        """The dials for likes are chosen once, inside the training data, and serve every variant."""
        training, dials = self.training(self.fold.data), Dials()
        if sizes[-1]:
            held = {"lean": 1, "plain": "never", "no_weight": 0, "low_weight": 0}  # the curves hear no noes
            dials = DialSearch(training, _NOTHING, {}, held, self.seed).best()
        evidence = Evidence(training, _NOTHING, {}, self.space, self.seed)
        model, silent = Conditioner(evidence, dials), Conditioner(evidence, Dials(lean=1))
        for name, columns in variants.items():
            prior = self.prior(*columns)
            taste = np.pad(prior[:, : dials.factors], ((0, 0), (0, int(dials.activity > 0))))
            unmoved = silent.scorer(prior, silent.answers(self.fold.revealed(0)))
            for size in sizes:
                moves = size and dials.boldness
                yield (
                    name,
                    size,
                    model.scorer(taste, model.answers(self.fold.revealed(size))) if moves else unmoved,
                )


class ModelSplit(Split):
    """A copy of the model is fitted for each set of signals."""

    def __init__(self, fold: Fold, people: np.ndarray, seed: int, model: Recommender) -> None:
        super().__init__(fold, people, seed)
        self.model = model

    def prepare(self, data: Dataset) -> Dataset:
        """In place of no traits, everybody has the same ones, which any model can take."""
        if data.traits.shape[1] or not self.model.use_traits:
            return data
        return replace(data, traits=self.fold.data.traits.fillna(0) * 0 + sum(data.trait_scale) / 2)

    def lists(self, signals: Dataset, n: int) -> np.ndarray:
        ((*_, scorer),) = self.scorers({"": signals}, [0])
        return rank(scorer, self.fold.revealed(0), n, self.seed)[0]

    def scorers(self, variants: Mapping[str, Dataset], sizes: list[int]) -> Iterator[tuple[str, int, Scorer]]:
        for name, data in variants.items():
            model = deepcopy(self.model).fit(self.training(data))
            people = Profiles.of(model.data, self.fold.rows, known=False)
            for size in sizes:
                yield name, size, model.scorer(replace(people, likes=self.fold.revealed(size)))
