"""What any set of signals does for a user with no likes, on folds that every set shares.

docs/verdict.md gives the reasoning and the calibration.
"""

from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.data.splits import copies, make_folds, twins
from persona_lib.errors import InputError, check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.popular import MostPopular
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import LIST_LENGTH, contains
from persona_lib.models.scorers import Scorer
from persona_lib.models.signals import AttributeLevels
from persona_lib.statistics.paired import Estimate, ratio_interval
from persona_lib.studies import metrics
from persona_lib.studies.results import Study
from persona_lib.studies.signal_folds import ModelSplit, RegressionSplit, Split
from persona_lib.threads import blas_threads, counted, in_parallel

POPULAR = "Most popular"
_FOLDS = 5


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
    signals to taste, unless you give a `model`. `data` leaves out users with no feedback in the target,
    copies of others, and those with a gap in the attributes that are `held`: for them, any other signal could
    stand in for the missing one.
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
        model: Recommender | None = None,
    ) -> None:
        check_dataset(data)
        self.seed = seed = check_whole("seed", seed)
        self.n = check_whole("n", n, 1, 1000)
        self.settings: dict[str, Any] = {
            "n": n,
            "seed": seed,
            "pool": pool,
            "min_likes": check_whole("min_likes", min_likes),
        }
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
        self.settings |= {} if model is None else {"model": repr(model)}
        # A user's model may use threads of its own, or share state between its copies.
        self._each = partial(counted, in_turn=not (model is None or model.fits_side_by_side))
        deal = partial(make_folds, data, _FOLDS, pool, min_likes, "all", people=np.where(known, people, -1))
        deals = in_parallel(deal, range(seed * 100, seed * 100 + self.repeats))
        kind: Any = RegressionSplit if model is None else partial(ModelSplit, model=model)
        folds = [fold for dealt in deals for fold in dealt]
        self._splits: list[Split] = self._each(partial(kind, people=people, seed=seed), folds, "Folds")

    def results(self, data: Dataset, shuffle: str = "") -> pd.DataFrame:
        """Each user's AP with no likes, a column per deal, from all the signals of `data`.

        `data` has this study's users, as `study.data.with_signals(["age"])` does. The block named by
        `shuffle` is shuffled anew for each deal.
        """
        table = np.full((len(self.data.users), self.repeats), np.nan)
        seeds = range(self.seed * 100, self.seed * 100 + self.repeats)
        signals = in_parallel(
            self._prepared, [data.shuffle(shuffle, s) for s in seeds] if shuffle else [data]
        )

        def judge(number: int) -> None:
            split, repeat = self._splits[number], number // _FOLDS
            likes, lists = split.fold.likes, split.lists(signals[repeat if shuffle else 0], self.n)
            table[split.fold.rows, repeat] = metrics.expected_ap(
                contains(likes, lists), matrices.row_sizes(likes), split.fold.pool
            )

        self._each(judge, range(len(self._splits)), "Lists")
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
        settings: dict[str, Any] = self.settings | {
            "mode": "fold-in",
            "models": {name: [] for name in (POPULAR, *variants)},
        }
        settings |= {"metrics": ["map", "hlu"]}  # ranking every test item for MPR would double the time
        study = Study("model", [POPULAR, *variants], sizes, [split.fold for split in splits], settings)
        signals = {name: self._prepared(data) for name, data in variants.items()}

        def judge(split: Split) -> list[tuple[str, int, dict[str, np.ndarray]]]:
            fold, popular = split.fold, MostPopular().fit(split.training(self.data))
            given = fold.revealed(fold.pool), fold.held_out, self.seed, None, self.n
            wanted = [*settings["metrics"], *metrics.NOVELTY]

            @lru_cache(maxsize=1)  # where likes change nothing, every size has one scorer
            def measured(scorer: Scorer) -> dict[str, np.ndarray]:
                return metrics.accuracy(scorer, *given, wanted, popularity=popular.popularity)[0]

            by_popularity = popular.scorer(Profiles.of(self.data, fold.rows, known=False))
            scorers = chain(((POPULAR, size, by_popularity) for size in sizes), split.scorers(signals, sizes))
            return [(name, size, dict(measured(scorer))) for name, size, scorer in scorers]

        for number, results in enumerate(self._each(judge, splits, "Curves")):
            for name, size, measures in results:
                study.record(name, size, number, measures, float(measures.pop("spread")))
        return study

    def _prepared(self, data: Dataset) -> Any:
        if not data.users.equals(self.data.users):
            raise InputError("The signals must be of this study's users. Start from its data attribute.")
        with blas_threads(1):
            return self._splits[0].prepare(data)
