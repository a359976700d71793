"""The steps that the studies share: bring a model up to date with what is known, and judge its lists."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset, check_dataset
from persona_lib.data.matrices import Matrix
from persona_lib.data.splits import Fold, check_sizes, make_folds
from persona_lib.errors import InputError, check_choice, check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.progress import progress
from persona_lib.studies.metrics import (
    ACCURACY,
    METRICS,
    NOVELTY,
    Metric,
    Metrics,
    accuracy,
    check_metrics,
    lower_is_better,
)
from persona_lib.studies.results import Study
from persona_lib.threads import in_parallel

#: How a model learns of a test user's likes. "refit" goes on from the fit at the previous size until it has
#: converged; "cold-refit" fits from scratch; "fold-in" fits once, and treats the test users as newcomers.
MODES = ("refit", "cold-refit", "fold-in")
_MOST_SIDE_BY_SIDE = (
    2_000_000  # likes. With more, one fit keeps the cores busy, and several would fill memory
)

Model = TypeVar("Model", bound=Recommender)
Control = bool | str | Iterable[str]
Measured = tuple[str, int, dict[str, np.ndarray]]  # a variant, a size, and each metric's values


class Learner:
    """A private copy of a model, which sees the other users and only those test likes that it is told."""

    def __init__(self, model: Recommender, fold: Fold, mode: str) -> None:
        self.fold, self.mode = fold, mode
        self.known = fold.revealed(0)
        self.model = deepcopy(model).fit(fold.training(self.known))
        if mode == "refit":
            self.model.settle()
        self._profiles = Profiles.of(self.model.data, fold.rows, known=mode != "fold-in")
        self._others = matrices.column_sizes(self.model.data.likes)

    @property
    def popularity(self) -> np.ndarray:
        """How many people are known to like each item."""
        return self._others + matrices.column_sizes(self.known)

    def tell(self, known: Matrix, always: bool = False) -> None:
        """Retrain as the mode says, now that these likes are known. With none, only if `always`."""
        if self.mode != "fold-in" and (known.nnz or always):
            train = self.model.refit if self.mode == "refit" else self.model.fit
            train(self.fold.training(known))
        self.known = known

    def profiles(self, **answers: Matrix) -> Profiles:
        """The test users with the likes told so far, or with other `likes`, `noes` or `unfamiliar` items."""
        return replace(self._profiles, **{"likes": self.known} | answers)

    def fork(self) -> "Learner":
        """A copy that can be told more, and leaves this one as it is."""
        return deepcopy(self, {id(shared): shared for shared in (self.fold, self.known, self._profiles)})

    def judge(
        self,
        test: Matrix,
        seed: int,
        n: int,
        metrics: Metrics,
        ranked: np.ndarray | None = None,
        **noes: Matrix,
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The metrics of the test users' lists, and those lists."""
        scorer, items = self.model.scorer(self.profiles(**noes)), self.fold.data.items
        return accuracy(scorer, self.known, test, seed, ranked, n, metrics, items, self.popularity)


def measure_fold(
    model: Recommender,
    fold: Fold,
    sizes: list[int],
    mode: str,
    seed: int,
    n: int = LIST_LENGTH,
    metrics: Metrics = ACCURACY,
) -> Iterator[tuple[int, dict[str, np.ndarray], np.ndarray]]:
    """Reveal likes size by size. Yields the size, the metrics, and the test users' lists."""
    learner, metrics = Learner(model, fold, mode), check_metrics(metrics) | check_metrics(NOVELTY)
    for size in sizes:  # rising, so a warm start has never seen a like that is still hidden
        learner.tell(fold.revealed(size))
        yield size, *learner.judge(fold.held_out, seed, n, metrics)


def shuffled(name: str, block: str = "traits") -> str:
    """The name of a method's control."""
    return f"{name} (shuffled)" if block == "traits" else f"{name} (shuffled {block})"


@dataclass(frozen=True)
class Variant(Generic[Model]):
    """A method to measure or, if it `shuffles` a block of signals, its control."""

    name: str
    model: Model
    shuffles: str = ""

    def fold(self, fold: Fold, seed: int) -> Fold:
        """The fold as this variant sees it."""
        return replace(fold, data=fold.data.shuffle(self.shuffles, seed)) if self.shuffles else fold


def with_controls(methods: Mapping[str, Model], control: Control, data: Dataset) -> dict[str, Variant[Model]]:
    """The methods, and then a control for each block in `control` that they use. True means the traits."""
    named = [control] if isinstance(control, str) else control
    variants = {name: Variant(name, model) for name, model in methods.items()}
    for block in named if isinstance(named, Iterable) else ["traits"] * bool(control):
        if isinstance(named, Iterable):
            check_dataset(data)
            check_choice("block to shuffle", block, {*data.blocks, *data.domains} - {data.target})
        for name, model in methods.items():
            if model.uses(block):
                if (label := shuffled(name, block)) in variants:
                    raise InputError(f"The name {label!r} is taken by a control. Choose another.")
                variants[label] = Variant(name, model, block)
    return variants


def run_study(
    label: str,
    variants: Mapping[str, Variant[Any]],
    data: Dataset,
    sizes: Iterable[int] | None,
    metrics: Mapping[str, Metric],
    settings: dict[str, Any],
    measure: Callable[[Fold, int, list[int]], Iterator[Measured]],
    *others: Recommender,
) -> Study:
    """Split as `settings` say, and record what `measure` yields from each fold, its seed and the sizes."""
    check_choice("mode", settings["mode"], MODES)
    settings["n"], settings["metrics"] = check_whole("n", settings["n"], 1, 1000), list(metrics)
    settings["lower_is_better"] = [name for name, metric in metrics.items() if lower_is_better(metric)]
    split = {key: settings[key] for key in ("folds", "pool", "min_likes", "train_on", "seed", "order")}
    folds = make_folds(data, **split)
    study = Study(label, variants, check_sizes(sizes, settings["pool"]), folds, settings)
    first_seed = settings["seed"] * len(folds)  # so that two seeds share no fold's ties or shuffles
    waiting, recording = dict(enumerate(folds)), Lock()
    del folds  # each is popped, so that its copy of the likes is freed after it

    def run(number: int) -> None:
        for name, size, measures in measure(waiting.pop(number), first_seed + number, study.sizes):
            with recording:
                study.record(name, size, number, measures, float(measures.pop("spread")))
                bar.update()

    models = [*others, *(variant.model for variant in variants.values())]
    is_safe = all(model.fits_side_by_side for model in models) and {*metrics.values()} <= {*METRICS.values()}
    with progress(None, "Study", study.spreads.size) as bar:
        in_parallel(run, list(waiting), in_turn=not is_safe or data.likes.nnz > _MOST_SIDE_BY_SIDE)
    return study


def check_methods(methods: Mapping[str, Model], kind: type[Model], example: str) -> None:
    """Refuse anything but names mapped to instances."""
    named = isinstance(methods, Mapping) and len(methods) > 0
    if not (named and all(isinstance(k, str) and isinstance(v, kind) for k, v in methods.items())):
        raise InputError(f"Map each name to a {kind.__name__}, such as {{'baseline': {example}()}}.")
