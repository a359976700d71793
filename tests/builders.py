"""Small datasets, and other things that several test files share."""

import tracemalloc

import numpy as np
import pandas as pd

import persona_lib as persona
from persona_lib.data.dataset import Log, build_dataset


def likes_log(table):
    """A log from a users-by-items array of counts. Ids are padded, so their order is the array's."""
    users, items = np.nonzero(table)
    rows = {"user": [f"u{u:04}" for u in users], "item": [f"i{i:04}" for i in items]}
    return Log(pd.DataFrame(rows).assign(value=np.asarray(table)[users, items]), "counts")


def from_tables(target, source=None, traits=None, seed=0):
    """A dataset of the `target` table and, if given, a `source` one. Traits are random unless given."""
    if traits is None:
        traits = np.random.default_rng(seed).uniform(1, 5, (len(target), 5))
    traits = pd.DataFrame(traits, index=[f"u{u:04}" for u in range(len(target))], columns=persona.TRAITS)
    logs = {"target": likes_log(target)} | ({} if source is None else {"source": likes_log(source)})
    return build_dataset(logs, traits).select(source=None if source is None else "source")


def from_ratings(table):
    """A dataset of ratings from 1 to 5, where a zero is a gap."""
    return build_dataset({"target": Log(likes_log(table).rows, "ratings", (1.0, 5.0))})


def random_table(users, items, density, seed=0, most=1):
    """Counts from 1 to `most`, with every item liked at least once."""
    rng = np.random.default_rng(seed)
    liked = rng.random((users, items)) < density
    liked[rng.integers(users, size=items), np.arange(items)] = True
    return liked * rng.integers(1, most + 1, liked.shape)


def peak_memory(work):
    """The most bytes that `work` held at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class RarestFirst(persona.Recommender):
    """A user's own model, as docs/models.md shows it."""

    def learn(self, data):
        self.counts = (data.likes > 0).sum(axis=0)

    def score(self, profiles):
        return -self.counts


class BoostedMF(persona.PersonalityMF):
    """A user's variation on one of our models."""

    def __init__(self, boost=1.0):
        super().__init__(factors=2, regularization=0.5)
        self.boost = boost

    def learn(self, data):
        super().learn(data)
        self._bonus = self.boost * (data.likes > 0).mean(axis=0)

    def scorer(self, profiles):
        plain = super().scorer(profiles)
        return lambda rows: plain(rows) + self._bonus
