"""Generated data of any shape, for timing only."""

from pathlib import Path

import numpy as np
import pandas as pd

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.datasets import synthetic

#: Users, items and the mean size of a profile.
SHAPES = {
    "long profiles": (2_000, 35_000, 500),
    "ratings": (6_000, 3_700, 167),
    "long tail": (20_000, 520_000, 60),
    "many users": (100_000, 9_000, 25),
}


def likes_of(users, items, likes, seed=0):
    """The process of the dataset "synthetic", with one domain of this size."""
    shape = synthetic._Shape(items, 1 - 1e-9, likes / np.exp(0.85**2 / 2), 0.85, items // 4)
    return synthetic._generate("generated", {"music": shape}, seed, users, 1.0, 0.5, None, False)


def generated(name, seed=0):
    return likes_of(*SHAPES[name], seed)


def write_files(data, folder, as_ratings=False):
    """Two CSV files, and the words that give them to `persona study`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    log, words = data.to_frame()[["user", "item"]], ["--trait-scale", *map(str, data.trait_scale)]
    if as_ratings:  # what many like, they rate higher
        fans = pd.Series(matrices.column_sizes(data.likes)[data.likes.indices]).rank(pct=True)
        stars = np.random.default_rng(0).normal(2.8 + 1.5 * fans, 1).round().clip(1, 5).astype(int)
        log, words = log.assign(rating=stars), [*words, "--rating-scale", "1", "5"]
    log.to_csv(folder / "likes.csv", index=False)
    data.traits.to_csv(folder / "traits.csv")
    return [str(folder / "likes.csv"), "--traits", str(folder / "traits.csv"), *words]


def named(name):
    return generated(name) if name in SHAPES else persona.load_dataset(name)
