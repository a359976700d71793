"""The cold-start study of the 2016 paper's sections 4.2 and 5.1, for any model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from persona_lib.data.dataset import MIN_LIKES, Dataset
from persona_lib.data.splits import VALIDATION_USERS, Fold
from persona_lib.errors import check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.studies.metrics import ACCURACY, Metrics, check_metrics
from persona_lib.studies.protocol import (
    Control,
    Measured,
    check_methods,
    measure_fold,
    run_study,
    with_controls,
)
from persona_lib.studies.results import Study
from persona_lib.studies.seeds import over_seeds
from persona_lib.studies.tuning import Space, is_tunable, tune


def cold_start_study(
    data: Dataset,
    models: Mapping[str, Recommender],
    sizes: Iterable[int] | None = None,
    seed: int | Iterable[int] = 0,
    *,
    mode: str = "refit",
    control: Control = False,
    trials: int = 0,
    space: Space | None = None,
    validation_users: int = VALIDATION_USERS,
    folds: int = 5,
    pool: int = 10,
    min_likes: int = MIN_LIKES,
    train_on: str = "all",
    n: int = LIST_LENGTH,
    metrics: Metrics = ACCURACY,
    order: str = "random",
) -> Study:
    """Measure each model as the test users' likes are revealed one by one. The models are left as they are.

    `sizes` run from 0 to 10 by default, or to the `pool` if that is smaller, as they do in `verdict`.
    Users with `min_likes` or more are dealt into `folds`. Each has a `pool` of likes to reveal, and the rest
    are the test set. `mode` is "refit", "cold-refit" or "fold-in". `control` adds "name (shuffled)" for each
    model that uses traits: the same model on traits shuffled between users. It may instead name blocks, as in
    `["traits", "attributes"]`. With `trials`, the factorisations, EASE and each model that has a
    `search_space` go through `tune` inside each fold's training data, with `space` and `validation_users`.
    For each fold, `settings["models"]` then has the chosen model, and `settings["edges"]` names any settings
    whose search ended on an edge.
    `train_on="eligible"` trains only on users with `min_likes` or more, as the paper's tables suggest.

    Lists have `n` items. `metrics` are names, such as "ndcg", or functions of `studies.Lists`, and `trials`
    tune for the first. `order="time"` reveals each user's first likes, and judges on the later ones. Given
    a list as `seed`, the study runs once for each, with that added to the models' own seeds, and is pooled.
    """
    if isinstance(seed, Iterable):
        return over_seeds(cold_start_study, locals())
    check_methods(models, Recommender, "MostPopular")
    chosen = check_metrics(metrics)
    check_whole("trials", trials)
    variants = with_controls(models, control, data)
    settings: dict[str, Any] = {"seed": seed, "mode": mode, "trials": trials, "folds": folds, "pool": pool}
    settings |= {
        "n": n,
        "order": order,
        "min_likes": min_likes,
        "train_on": train_on,
        "models": {name: [""] * check_whole("folds", folds, 2, 1000) for name in variants},
    }
    if trials:
        settings["edges"] = {
            name: [""] * folds for name, variant in variants.items() if is_tunable(variant.model)
        }
    tuning = {key: settings[key] for key in ("seed", "min_likes", "n", "order")}
    tuning |= {"validation_users": validation_users, "metrics": dict(list(chosen.items())[:1])}

    def measure(fold: Fold, fold_seed: int, sizes: list[int]) -> Iterator[Measured]:
        for name, variant in variants.items():
            model, given = variant.model, variant.fold(fold, fold_seed)
            if trials and is_tunable(model):
                training = given.training(given.revealed(0))
                model, table = tune(model, training, trials, sizes, space, **tuning)
                settings["edges"][name][fold_seed % folds] = table["edge"][0]
            settings["models"][name][fold_seed % folds] = repr(model)
            for size, measures, _ in measure_fold(model, given, sizes, mode, fold_seed, n, chosen):
                yield name, size, measures

    return run_study("model", variants, data, sizes, chosen, settings, measure)
