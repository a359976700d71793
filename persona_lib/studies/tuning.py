"""Choose any model's settings on validation users, with a budget that is the same for every model."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.data.splits import VALIDATION_USERS, check_sizes, validation_folds
from persona_lib.errors import InputError, check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.models.search import Climb, Ladder, SelfTuning, Settings, Validation
from persona_lib.progress import progress
from persona_lib.studies.metrics import Metrics, accuracy, check_metrics, lower_is_better
from persona_lib.studies.protocol import Model

Space = Mapping[str, Sequence[Any]]

_MORE_RUNGS = 20  # beyond each end of a list


def tune(
    model: Model,
    data: Dataset,
    trials: int = 20,
    sizes: Iterable[int] = range(11),
    space: Space | None = None,
    seed: int = 0,
    validation_users: int = VALIDATION_USERS,
    min_likes: int = MIN_LIKES,
    *,
    n: int = LIST_LENGTH,
    metrics: Metrics = "map",
    order: str = "random",
) -> tuple[Model, pd.DataFrame]:
    """The unfitted model that is best over `sizes`, and the table of what was tried, that one first.

    The first of the `metrics` decides, and the table has them all. `n` and `order` are as in a study.

    `data` must be training data; `cold_start_study(trials=...)` sees to that in each fold. Validation users
    have `min_likes` or more, where enough people do. The search moves to neighbouring settings that gain more
    than a standard error. The factorisations and EASE start from their own choice of dials, and vary those
    that you left at None. Given `space`, or the model's `search_space`, it varies the settings named there.
    A list of numbers is continued past an end that wins, by the ratio at that end.

    After `trials` settings it goes on only while the best is on an edge, up to three times as many. The
    column `edge` names the settings that were not tried a step further: in the first row it should be empty.
    """
    space = (model.search_space if space is None else space) or {}
    sizes, trials = check_sizes(sizes, 1000), check_whole("trials", trials, 1)
    if not all(len(values) for values in space.values()):
        raise InputError("Each setting in the space needs at least one value to try.")
    for name, values in space.items():
        for value in values:
            model.clone(**{name: value})  # a wrong value is refused even if the search never reaches it
    check_whole("validation_users", validation_users, 2)
    check_whole("min_likes", min_likes, 1)
    check_whole("n", n, 1, 1000)
    check_dataset(data)
    chosen = check_metrics(metrics)
    goal = next(iter(chosen))
    sign = -1 if lower_is_better(chosen[goal]) else 1
    sample = model._sample(data, quick=False) if isinstance(model, SelfTuning) else data
    folds = validation_folds(sample, seed, validation_users, min_likes=min_likes, order=order)
    if not folds:
        raise InputError("Too few users have two likes or more to set any aside for validation.")
    # The curves are smooth, so the ends and the middle stand for all the sizes.
    wanted = sorted({min(size, folds[0].pool) for size in sizes})
    validation = Validation(folds, sorted({wanted[0], wanted[len(wanted) // 3], wanted[-1]}), seed)
    model, ladders, starts = _plan(model, data, space)

    means: dict[str, dict[str, float]] = {}

    def merit(settings: Settings) -> np.ndarray | None:
        bar.update()
        try:
            results = _validate(model.clone(**settings), validation, n, chosen)
        except ValueError:
            if all(settings[name] in values for name, values in space.items()):
                raise
            return None  # a list was continued past what the model takes
        if results[goal].isna().all():
            raise InputError(f"The metric {goal!r} is NaN for every validation user. Tune for another.")
        means[repr(settings)] = {name: values.mean() for name, values in results.items()}
        return sign * results[goal].fillna(results[goal].mean()).to_numpy()

    with progress(None, "Tuning") as bar:
        climb = Climb(merit, ladders, starts, trials)
    merits = {point: values.mean() for point, values in climb.tried.items() if values is not None}
    rows = [
        (settings := climb.settings(point)) | means[repr(settings)] | {"edge": " ".join(climb.edges(point))}
        for point in sorted(merits, key=lambda point: (point != climb.best, -merits[point]))
    ]
    return model.clone(**climb.settings(climb.best)), pd.DataFrame(rows)


def _validate(model: Recommender, validation: Validation, n: int, metrics: Metrics) -> dict[str, pd.Series]:
    """Each metric's mean over the sizes, with a value per validation user or per fold."""
    folds = []
    for training, stages, held_out in validation.folds:
        fitted, sizes = model.clone().fit(training), []
        for people in stages:
            popularity = matrices.column_sizes(training.likes) + matrices.column_sizes(people.likes)
            judged = people.likes, held_out, validation.seed, None, n, metrics, training.items, popularity
            sizes.append(accuracy(fitted.scorer(people), *judged)[0])
        folds.append({name: pd.DataFrame([size[name].ravel() for size in sizes]).mean() for name in sizes[0]})
    return {name: pd.concat([fold[name] for fold in folds]) for name in folds[0]}


def is_tunable(model: Recommender) -> bool:
    return bool(model.search_space) or isinstance(model, SelfTuning)


def _plan(model: Model, data: Dataset, space: Space) -> tuple[Model, dict[str, Ladder], list[Settings]]:
    """The model with all of its dials set, the ladders to climb, and where to start."""
    model = model.clone(**{name: values[0] for name, values in space.items() if len(values) == 1})
    ladders, guesses = {name: _ladder(values) for name, values in space.items()}, []
    if isinstance(model, SelfTuning):
        free = [name for name in model.dial_names if model.settings.get(name, 0) is None]
        model._prepare(data)
        if not space:
            ladders = {name: ladder for name, ladder in model._ladders(data).items() if name in free}
            guesses = model._guesses(data)
        dials = model._choose(data)
        model = model.clone(**{name: dials[name] for name in free})
    start = model.settings
    for name, values in space.items():
        listed = Ladder(sorted(values) if ladders[name].stride else list(values), ladders[name].stride)
        known = isinstance(start[name], Real) or not listed.stride
        start[name] = listed.rungs[listed.nearest(start[name]) if known else len(values) // 2]
    return model, ladders, [start, *guesses]


def _ladder(values: Sequence[Any]) -> Ladder:
    """Numbers in order, continued at each end that has a ratio. Anything else is a set of choices."""
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        return Ladder(values, stride=0)
    rungs, whole = sorted(set(values)), all(isinstance(value, Integral) for value in values)
    more = []
    for end, inner in zip(rungs[:1] + rungs[-1:], rungs[1:2] + rungs[-2:-1], strict=False):
        if 0 < min(end, inner) <= max(end, inner) < 1e12:
            with np.errstate(over="ignore"):
                more += (end * (end / inner) ** np.arange(1.0, _MORE_RUNGS + 1)).clip(max=1e12).tolist()
    return Ladder(sorted({*rungs, *(max(round(v), 1) if whole else float(f"{v:.3g}") for v in more)}))
