"""The datasets that have names."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from persona_lib.data.dataset import Dataset
from persona_lib.datasets import real, surveys, synthetic, synthetic_ratings
from persona_lib.errors import InputError, check_choice
from persona_lib.storage.loading import load

DATASETS: dict[str, Callable[..., Dataset]] = {
    "synthetic": synthetic.synthetic,
    "synthetic-paper": synthetic.synthetic_paper,
    "synthetic-ratings": synthetic_ratings.synthetic_ratings,
    "pers-bias": real.pers_bias,
    "pers-bias-artists": real.pers_bias_artists,
    "pers-bias-split": real.pers_bias_split,
    "sid-images": surveys.sid_images,
    "anes-2012": surveys.anes_2012,
    "riasec": surveys.riasec,
    "personality-2018": real.personality_2018,
}


def load_dataset(
    name: str | Path, target: str | None = None, source: str | Sequence[str] | None = None, **options: Any
) -> Dataset:
    """Generate or download a named dataset, and choose its target and source domains.

    A name that ends in `.npz` is a file that `Dataset.save` wrote.

    The generators take `seed`, `users` and `effect`, and those of likes `shared` and `age_effect`. An option
    that is None keeps its default. Every dataset takes `seed`, so that a notebook can pass it to any.
    """
    if str(name).lower().endswith(".npz"):
        make: Callable[..., Dataset] = partial(_saved, name)
    else:
        check_choice("dataset", name, DATASETS)
        make = DATASETS[str(name)]
    accepted = inspect.signature(make).parameters
    options = {key: value for key, value in options.items() if value is not None}
    if "seed" not in accepted:
        options.pop("seed", None)
    for key in options:
        check_choice(f"option for {name}", key, {*accepted, "seed"})
    return make(**options).select(target, source)


def _saved(path: str | Path) -> Dataset:
    if not isinstance(data := load(Path(path).expanduser()), Dataset):
        raise InputError(f"{path} holds a {type(data).__name__}, not a dataset. Write one with data.save.")
    return data
