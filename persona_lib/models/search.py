"""Choose settings by climbing ladders of values, on validation users inside the training data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.data.splits import Fold, validation_folds
from persona_lib.models.base import Recommender
from persona_lib.models.popular import MostPopular
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import LIST_LENGTH, average_precision, contains, rank
from persona_lib.threads import blas_threads

Settings = dict[str, Any]
Point = tuple[int, ...]  # a rung of each ladder

_CLEARLY = 1.0  # standard errors of the paired gain
_OVERRUN = 3  # times its budget that a climb may take to get off an edge
_TRIALS, _USERS, _FEWEST_USERS = 12, 900, 30
_DIP = 5  # how many times a loss to popularity counts, once there is a like


@dataclass(frozen=True)
class Ladder:
    """The values of a setting, from bound to bound. A step is `stride` rungs. With 0, they have no order."""

    rungs: Sequence[Any]
    stride: int = 1

    @classmethod
    def between(cls, low: float, high: float, stride: int = 2, zero: bool = False) -> "Ladder":
        """…, 1, 1.5, 2, 3, 4, 6, …: two rungs double a value."""
        values = np.outer(2.0 ** np.arange(-40, 41), [1, 1.5]).ravel()
        return cls([0.0] * zero + values[(values >= low) & (values <= high)].tolist(), stride)

    def nearest(self, value: Any) -> int:
        if value in self.rungs or not self.stride:
            return self.rungs.index(value) if value in self.rungs else 0
        rungs = np.array(self.rungs, float)
        return int(np.argmin(np.abs(rungs - value) / (np.abs(rungs) + abs(value))))


class Climb:
    """Move from the best of `starts` to any neighbour that is clearly better, until none is.

    `merit` gives each validation user's result, or None for settings that cannot be used. After `trials`
    settings, only the steps up and down each ladder are still tried, so that the climb ends off the edge.
    """

    def __init__(
        self,
        merit: Callable[[Settings], np.ndarray | None],
        ladders: Mapping[str, Ladder],
        starts: Sequence[Settings],
        trials: int,
        clearly: float = _CLEARLY,
    ) -> None:
        self.merit, self.ladders, self.clearly = merit, ladders, clearly
        self.tried: dict[Point, np.ndarray | None] = {}
        self.best, *others = (
            tuple(ladder.nearest(start[name]) for name, ladder in ladders.items()) for start in starts
        )
        self.tried[self.best] = merit(self.settings(self.best))
        for point in others[: trials - 1]:
            self._try(point)
        heading = np.zeros(len(ladders), int)
        while len(self.tried) < _OVERRUN * trials:
            here = self.best
            around = self._around(heading) if len(self.tried) < trials else self._unchecked(here).values()
            if (ahead := next((point for point in around if point not in self.tried), None)) is None:
                break
            if self._try(ahead):
                heading = np.subtract(ahead, here)

    def settings(self, point: Point) -> Settings:
        return {
            name: ladder.rungs[at] for (name, ladder), at in zip(self.ladders.items(), point, strict=True)
        }

    def edges(self, point: Point) -> list[str]:
        """The settings that could go a step further from this point, and were not tried there."""
        return list(dict.fromkeys(name for name, _ in self._unchecked(point)))

    def _try(self, point: Point) -> bool:
        if point not in self.tried:
            self.tried[point] = self.merit(self.settings(point))
        new, old = self.tried[point], self.tried[self.best]
        if (
            new is None
            or old is None
            or (new - old).mean() <= self.clearly * (new - old).std() / len(new) ** 0.5
        ):
            return False
        self.best = point
        return True

    def _moved(self, point: Point, move: np.ndarray) -> Point:
        tops = [len(ladder.rungs) - 1 for ladder in self.ladders.values()]
        return tuple(np.clip(np.add(point, move), 0, tops).tolist())

    @property
    def _steps(self) -> np.ndarray:
        return np.diag(np.array([ladder.stride for ladder in self.ladders.values()], int))

    def _unchecked(self, point: Point) -> dict[tuple[str, int], Point]:
        steps = zip(self.ladders, self._steps, strict=True)
        beside = {(name, way): self._moved(point, way * step) for name, step in steps for way in (1, -1)}
        return {key: other for key, other in beside.items() if other not in self.tried}

    def _around(self, heading: np.ndarray) -> Iterator[Point]:
        """The likeliest gains first: straight on, other choices, steps, diagonals, half steps, then leaps."""
        yield self._moved(self.best, heading)
        for place, ladder in enumerate(self.ladders.values()):
            for rung in range(0 if ladder.stride else len(ladder.rungs)):
                yield (*self.best[:place], rung, *self.best[place + 1 :])
        # A stronger penalty offsets more weight or more factors, so ridges run where two settings both rise.
        steps = self._steps
        moves = [*steps, *(first + second for first, second in combinations(steps, 2))]
        for move in [*moves, *steps // 2, *(2 * move for move in moves), *3 * steps]:
            yield from (self._moved(self.best, way * move) for way in (1, -1))


class Validation:
    """Validation users, who meet a model as newcomers with each of `sizes` likes."""

    def __init__(self, folds: list[Fold], sizes: Sequence[int], seed: int) -> None:
        self.seed, self.folds = seed, []
        for fold in folds:
            training = fold.training(fold.revealed(0))
            people = Profiles.of(training, fold.rows, known=False)
            stages = [replace(people, likes=fold.revealed(size)) for size in sizes]
            self.folds.append((training, stages, fold.held_out))

    def ap(self, fit: Callable[[Dataset], Recommender]) -> np.ndarray:
        """A row per size and a column per user."""
        return np.hstack([self._ap(fit(training), *rest) for training, *rest in self.folds])

    def _ap(self, model: Recommender, stages: Any, held_out: Any) -> np.ndarray:
        lists = (rank(model.scorer(people), people.likes, LIST_LENGTH, self.seed)[0] for people in stages)
        relevant = matrices.row_sizes(held_out)
        return np.array([average_precision(contains(held_out, each), relevant) for each in lists])


class SelfTuning(Recommender, tag="self-tuning", keeps="chosen"):
    """A model that chooses each of its `dial_names` that is left at None."""

    dial_names: ClassVar[tuple[str, ...]] = ()
    chosen: Settings | None = None
    _keeps_choice = False

    @property
    def dials(self) -> Settings:
        """The settings in force. Given as arguments, they fit the same model without a search."""
        self.check_fitted()
        return {name: self._dial(name) for name in self.dial_names}

    def learn(self, data: Dataset) -> None:
        self._prepare(data)
        if not self._keeps_choice:
            self.chosen = self._choose(data)
        self._train(data)

    def refit(self, data: Dataset) -> Self:
        """Learn from the new likes, with the dials as they are."""
        self._keeps_choice = (
            self._data is not None and self.data.same_setting(data) and None not in self.dials.values()
        )
        try:
            return self.fit(data)
        finally:
            del self._keeps_choice

    def _prepare(self, data: Dataset) -> None:
        """Check the data, and learn whatever the dials have no part in."""
        raise NotImplementedError

    def _train(self, data: Dataset) -> None:
        raise NotImplementedError

    def _ladders(self, data: Dataset) -> dict[str, Ladder]:
        """A ladder for each dial that makes a difference on this data."""
        raise NotImplementedError

    def _guesses(self, data: Dataset) -> list[Settings]:
        """Values for all the dials by rule of thumb, the likeliest first."""
        raise NotImplementedError

    def _sample(self, data: Dataset, quick: bool) -> Dataset:
        """As much of the data as it takes to compare settings: less of it for a default than for `tune`."""
        raise NotImplementedError

    def _shortcuts(self, dials: Settings, share: float) -> Settings:
        """The settings of a quick fit on this share of the likes, to stand for a full one with `dials`."""
        return dials

    def _dial(self, name: str) -> Any:
        return (self.chosen or {}).get(name) if getattr(self, name) is None else getattr(self, name)

    def _choose(self, data: Dataset) -> Settings:
        held = {name: value for name in self.dial_names if (value := getattr(self, name)) is not None}
        if len(held) == len(self.dial_names):
            return held
        guesses = [guess | held for guess in self._guesses(data)]
        ladders = {name: ladder for name, ladder in self._ladders(data).items() if name not in held}
        sample = self._sample(data, quick=True)
        counts = matrices.row_sizes(sample.likes)
        if not ladders or (counts > 1).sum() < _FEWEST_USERS:
            return guesses[0]
        if not (folds := validation_folds(sample, self.seed, _USERS, folds=3)):
            return guesses[0]
        sizes = {1, min(3, folds[0].pool), folds[0].pool} | (
            {0} if any(map(self.uses, data.blocks)) else set()
        )
        validation = Validation(folds, sorted(sizes), self.seed)
        popularity = validation.ap(lambda training: MostPopular().fit(training))

        def fit(training: Dataset, dials: Settings) -> Recommender:
            model = copy(self)  # a user's subclass may take other arguments, and so not clone
            vars(model).update(self._shortcuts(dials, training.likes.nnz / data.likes.nnz), _data=training)
            model._train(training)
            return model

        def merit(settings: Settings) -> np.ndarray:
            gains = validation.ap(lambda training: fit(training, guesses[0] | settings)) - popularity
            return np.where((gains.mean(axis=1) < 0) & (np.array(sorted(sizes)) > 0), _DIP, 1) @ gains

        with blas_threads(1):
            climb = Climb(merit, ladders, guesses, _TRIALS)
        return guesses[0] | climb.settings(climb.best)


def strength(likes: Matrix) -> float:
    """The top singular value of the likes, which sets the scale of a penalty."""
    likes, vector = matrices.binary(likes), np.ones(likes.shape[1], np.float32)
    for _ in range(5):
        vector = likes.T @ (likes @ (vector / np.sqrt(np.sum(vector**2))))
    return float(np.sum(vector.astype(float) ** 2) ** 0.25)
