"""What any set of signals does for a user with no likes, on folds that every set shares.

docs/verdict.md gives the reasoning and the calibration.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.data.splits import Fold, copies, make_folds, twins
from persona_lib.errors import InputError, check_whole
from persona_lib.models.persona.conditioning import Conditioner, Dials
from persona_lib.models.persona.dial_search import DialSearch
from persona_lib.models.persona.evidence import Evidence, smooth_encoder, stacked
from persona_lib.models.persona.shrinkage import averaged_slopes
from persona_lib.models.ranking import LIST_LENGTH, Scorer, rank
from persona_lib.models.signals import AttributeLevels, Encoder
from persona_lib.progress import progress
from persona_lib.statistics.paired import Estimate, ratio_interval
from persona_lib.studies import metrics
from persona_lib.studies.results import Study
from persona_lib.threads import blas_threads

POPULAR = "Most popular"
_FOLDS = 5
_NOTHING = Encoder({})


class _Split:
    """One fold's test users, and the taste of everyone else."""

    def __init__(self, fold: Fold, people: np.ndarray, seed: int) -> None:
        likes = matrices.keep_rows(fold.data.likes, ~np.isin(people, people[fold.rows]))
        if not likes.nnz:
            raise InputError("The users look like a few people under many ids. Keep one id for each person.")
        factors = int(np.clip(len(people) // 10, 32, Dials.factors))  # few users cannot show many directions
        self.fold, self.seed, self.training = fold, seed, fold.data.with_likes(likes)
        self.evidence = Evidence(self.training, _NOTHING, {}, factors, seed)
        self.noise = self.evidence.space.regression_noise
        self.silent = Conditioner(self.evidence, Dials(lean=1))

    def prior(self, features: np.ndarray, widths: list[int]) -> np.ndarray:
        sums = self.evidence.space.regression_sums(features)
        return features[self.fold.rows] @ averaged_slopes(*sums, self.noise, widths)

    def lists(self, features: np.ndarray, widths: list[int], n: int) -> np.ndarray:
        nothing = matrices.empty(*self.fold.likes.shape)
        return rank(
            self.silent.scorer(self.prior(features, widths), self.silent.answers(nothing)),
            nothing,
            n,
            self.seed,
        )[0]


def _complete_cases(data: Dataset, tested: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The attributes that a good part of the test users all have, the fullest first, and who has them."""
    held, complete = [], np.ones(len(data.users), bool)
    if "attributes" in data.blocks:
        values = data.signals("attributes")
        levels = AttributeLevels(data.attributes, values, smooth=True)
        known = np.column_stack([levels.known(*each) for each in enumerate(values.T)])
        for place in np.argsort(-known[tested].sum(axis=0), kind="stable"):
            if (complete & known[:, place])[tested].sum() >= max(tested.sum() / 3, 2 * _FOLDS):
                held.append(place)
                complete &= known[:, place]
    return list(data.attributes.columns[sorted(held)]), complete


class SignalStudy:
    """The users with `min_likes` or more, and any signal, are dealt into five folds several times over.

    Each is then a newcomer to a model of everyone else. The model is `PersonaRecommender`'s regression from
    signals to taste. `data` leaves out users with no feedback in the target, copies of others, and those with
    a gap in the attributes that are `held`: for them, any other signal could stand in for the missing one.
    """

    def __init__(
        self,
        data: Dataset,
        seed: int = 0,
        *,
        pool: int = 10,
        min_likes: int = MIN_LIKES,
        among: str = "",
        n: int = LIST_LENGTH,
    ) -> None:
        check_dataset(data)
        self.seed = seed = check_whole("seed", seed)
        self.n = check_whole("n", n, 1, 1000)
        self.settings = {"n": n, "seed": seed, "pool": pool, "min_likes": check_whole("min_likes", min_likes)}
        data = data.with_users((matrices.row_sizes(data.domain.matrix) > 0) & ~copies(data))
        heavy = matrices.row_sizes(data.likes) >= min_likes
        known = np.any([data.has(block) for block in ([among] if among else data.blocks)], axis=0) & heavy
        if known.sum() < min(_FOLDS, heavy.sum()):
            raise InputError(
                f"{known.sum()} of the users with {min_likes} likes or more have {among or 'any signal'}, "
                f"and it takes {_FOLDS}. Check that the ids match, or lower min_likes."
            )
        self.held, complete = _complete_cases(data, known)
        self.data = data = data.with_users(complete)
        people, known = twins(data), known[complete]
        self.users = data.users[known]
        self.repeats = 3 if known.sum() > 1000 else 6  # the fewer the users, the more the deal matters
        deals = [
            make_folds(data, _FOLDS, pool, min_likes, "all", seed * 100 + repeat, np.where(known, people, -1))
            for repeat in range(self.repeats)
        ]
        folds = progress([fold for deal in deals for fold in deal], "Folds")
        self._splits = [_Split(fold, people, seed) for fold in folds]

    def results(self, data: Dataset, shuffle: str = "") -> pd.DataFrame:
        """Each user's AP with no likes, a column per deal, from all the signals of `data`.

        `data` has this study's users, as `study.data.with_signals(["age"])` does. The block named by
        `shuffle` is shuffled anew for each deal.
        """
        table = np.full((len(self.data.users), self.repeats), np.nan)
        with blas_threads(1):
            for number, split in enumerate(self._splits):
                repeat, fold = number // _FOLDS, split.fold
                if number == 0 or (shuffle and number % _FOLDS == 0):
                    features = self._features(
                        data.shuffle(shuffle, self.seed * 100 + repeat) if shuffle else data
                    )
                hits = matrices.contains(fold.likes, split.lists(*features, self.n))
                table[fold.rows, repeat] = metrics.expected_ap(
                    hits, matrices.row_sizes(fold.likes), fold.pool
                )
        return pd.DataFrame(table, self.data.users).loc[self.users]

    def gain(self, first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
        """The relative gain of one table of `results` over another, for the users who are in both.

        The interval comes from how the folds differ, which they do through their test users, their training
        users and any shuffle. Nadeau and Bengio's correction allows for the users that they share.
        """
        rows = self.data.users.get_indexer(users := first.index.intersection(second.index))
        both, totals = np.stack([first.loc[users], second.loc[users]]), []
        for number, split in enumerate(self._splits):
            totals.append(both[:, np.isin(rows, split.fold.rows), number // _FOLDS].sum(axis=1))
        ours, theirs = np.transpose(totals)
        ratio, low, high = ratio_interval(ours, theirs, share=1 / len(totals) + 1 / (_FOLDS - 1))
        return ratio - 1, low - 1, high - 1

    def curves(self, variants: Mapping[str, Dataset], sizes: list[int]) -> Study:
        """Most popular and each variant of the signals as likes arrive, on the first deal.

        No like of the pool is ranked at any size, so a curve rises only if the lists improve.
        """
        splits = self._splits[:_FOLDS]
        settings = self.settings | {"mode": "fold-in", "models": {name: [] for name in (POPULAR, *variants)}}
        study = Study("model", [POPULAR, *variants], sizes, [split.fold for split in splits], settings)
        features = {name: self._features(data) for name, data in variants.items()}
        with blas_threads(1):
            for number, split in enumerate(progress(splits, "Curves")):
                fold, popularity = split.fold, matrices.column_sizes(split.evidence.likes)
                for name, size, scorer in self._scorers(split, features, sizes):
                    measures, lists = metrics.accuracy(
                        scorer, fold.revealed(fold.pool), fold.held_out, self.seed, n=self.n
                    )
                    measures["average_popularity"] = metrics.average_popularity(lists, popularity)
                    study.record(name, size, number, measures, metrics.spread(lists, base=2))
        return study

    def _scorers(
        self, split: _Split, features: Mapping[str, tuple[np.ndarray, list[int]]], sizes: list[int]
    ) -> Iterator[tuple[str, int, Scorer]]:
        """The dials for likes are chosen once, inside the training data, and serve every variant."""
        evidence, dials = split.evidence, Dials()
        if sizes[-1]:
            dials = DialSearch(split.training, _NOTHING, {}, {"lean": 1, "plain": "never"}, self.seed).best()
        model, nothing = Conditioner(evidence, dials), split.fold.revealed(0)
        for size in sizes:
            yield POPULAR, size, lambda rows: np.tile(evidence.popularity, (rows.stop - rows.start, 1))
        for name, columns in features.items():
            prior = split.prior(*columns)
            for size in sizes:
                if size and dials.boldness:
                    taste = np.pad(prior[:, : dials.factors], ((0, 0), (0, int(dials.activity > 0))))
                    yield name, size, model.scorer(taste, model.answers(split.fold.revealed(size)))
                else:
                    yield name, size, split.silent.scorer(prior, split.silent.answers(nothing))

    def _features(self, data: Dataset) -> tuple[np.ndarray, list[int]]:
        """The traits come last, so that they are credited only with what the other blocks leave."""
        if not data.users.equals(self.data.users):
            raise InputError("The signals must be of this study's users. Start from its data attribute.")
        blocks = smooth_encoder(data, list(data.blocks)[::-1], self.seed).encode(data)
        return stacked(blocks, len(data.users)), [columns.shape[1] for columns in blocks.values()]
