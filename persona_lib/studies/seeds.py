"""Run a study with several seeds, and pool the runs. statistics/paired.py has the intervals that follow."""

import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np

from persona_lib.errors import InputError, check_whole, some
from persona_lib.models.base import Recommender
from persona_lib.studies.results import Study

_BY_FOLD = ("models", "edges")  # the settings that list a value for each fold
_CHANCE = re.compile(r"\b(seed|random_state)=\d+| at 0x\w+")


def pool_seeds(studies: Iterable[Study]) -> Study:
    """Runs of one study that differ in their seed, as one study whose intervals allow for that variation.

    The data may differ by seed too, as generated data does.
    """
    runs = list(studies) if isinstance(studies, Iterable) else []
    if not runs or any(type(run) is not Study for run in runs):
        raise InputError("Give a list of results from cold_start_study or elicitation_study.")
    first, seeds = runs[0], [seed for run in runs for seed in run.seeds]
    _check_different(seeds)
    if len(runs) == 1:
        return first
    for run in runs[1:]:
        ours, theirs = _design(first), _design(run)
        if differences := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
            raise InputError(
                f"Studies pool only if their seed alone differs, and not their {some(differences)}."
            )
    pooled = copy(first)
    pooled.users = first.users.append([run.users for run in runs[1:]])
    pooled.fold_of_user = np.concatenate([run.fold_of_user for run in runs])
    pooled.seed_of_user = np.concatenate(
        [np.full(len(run.users), run.seeds) if run.seed_of_user is None else run.seed_of_user for run in runs]
    )
    pooled.spreads = np.dstack([run.spreads for run in runs])
    pooled.measures = {name: np.dstack([run.measures[name] for run in runs]) for name in first.measures}
    pooled.of_folds = {name: np.dstack([run.of_folds[name] for run in runs]) for name in first.of_folds}
    pooled.settings = first.settings | {"seed": seeds}
    for key in first.settings.keys() & _BY_FOLD:
        pooled.settings[key] = {
            name: [value for run in runs for value in run.settings[key][name]] for name in first.settings[key]
        }
    return pooled


def over_seeds(study: Callable[..., Study], arguments: dict[str, Any]) -> Study:
    """Call `study` with these `arguments` once for each in their `seed`, and pool the results."""
    # An iterator would be spent by the first run.
    given = {name: list(value) if hasattr(value, "__next__") else value for name, value in arguments.items()}
    seeds = [check_whole("Each seed", seed) for seed in given["seed"]]
    _check_different(seeds)
    runs = [
        {name: _reseeded(value, seed) for name, value in given.items()} | {"seed": seed} for seed in seeds
    ]
    return pool_seeds(study(**run) for run in runs)


def _reseeded(value: Any, seed: int) -> Any:
    """The value with `seed` added to that of each model in it, as a model's start is part of a run's luck."""
    if isinstance(value, Mapping):
        return {name: _reseeded(inner, seed) for name, inner in value.items()}
    if not isinstance(value, Recommender):
        return value
    changes = {}
    for name, setting in value.settings.items():
        if name in ("seed", "random_state") and isinstance(setting, Integral):
            changes[name] = setting + seed
        elif isinstance(setting, Recommender):
            changes[name] = _reseeded(setting, seed)
    return value.clone(**changes) if changes else value


def _check_different(seeds: list[int]) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"Each run needs a seed of its own, such as [0, 1, 2], not {seeds}.")


def _design(study: Study) -> dict[str, str]:
    """All that two runs must share. Tuned models may come out differently in each."""
    design = study.design | {"methods": study.names}
    models = design.pop("models", {})
    if not design.pop("edges", None):
        design["models"] = {name: folds[:1] for name, folds in models.items()}
    return {key: _CHANCE.sub("", repr(value)) for key, value in design.items() if key != "seed"}
