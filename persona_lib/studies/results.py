"""What a study returns: every user's results, and the tables made from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.splits import Fold
from persona_lib.errors import InputError, check_choice
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.statistics.paired import mean_interval, paired_tests
from persona_lib.storage.format import Saveable


class Results(Saveable, tag="results"):
    """How every study is read. It has a `curve` for each of its `names` and `metrics`, and a `summary`."""

    label = "model"
    names: Any
    metrics: Any
    curve: Callable[..., pd.DataFrame]

    def per_user(self) -> pd.DataFrame:
        """Everything, with a row per method, size or stage, and user."""
        columns = {
            metric: pd.concat({name: self.curve(name, metric).unstack() for name in self.names})
            for metric in self.metrics
        }
        table = pd.DataFrame(columns)
        return table.rename_axis([self.label, table.index.names[1], "user"]).reset_index()

    def compare(self, first: str, second: str, metric: str | None = None) -> pd.DataFrame:
        """Paired tests of two methods, a row per size or stage, with Holm's correction over those."""
        ours, theirs = self.curve(first, metric), self.curve(second, metric)
        return paired_tests(
            {step: (ours[step], theirs[step]) for step in ours if step in theirs}
        ).rename_axis(ours.columns.name)

    def compare_overall(
        self, pairs: Iterable[tuple[str, str]], sizes: Iterable[int], metric: str | None = None
    ) -> pd.DataFrame:
        """Paired tests on each user's mean over `sizes`, a row per pair, with Holm's correction."""
        sizes, steps = list(sizes), list(self.curve(self.names[0], metric))
        if not sizes or not set(sizes) <= set(steps):
            raise InputError(f"Choose among the study's sizes, {steps}, not {sizes}.")

        def mean(name: str) -> pd.Series:
            return self.curve(name, metric)[sizes].mean(axis=1)

        tests = paired_tests({(first, second): (mean(first), mean(second)) for first, second in pairs})
        return tests.rename_axis([self.label, "against"])


class Study(
    Results, tag="study", keeps="label names sizes settings caveat users fold_of_user measures spreads"
):
    """Results by method, profile size and test user. `label` is what a method is: "model" or "strategy"."""

    def __init__(
        self,
        label: str,
        names: Iterable[str],
        sizes: list[int],
        folds: Sequence[Fold],
        settings: dict[str, Any],
    ) -> None:
        data = folds[0].data
        self.label, self.names, self.sizes = label, list(names), sizes
        self.settings: dict[str, Any] = {"dataset": data.name, "target": data.target, "sources": data.sources}
        self.settings |= settings
        self.caveat = data.caveat
        self.users = data.users[np.concatenate([fold.rows for fold in folds])]
        self.fold_of_user = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        self.measures: dict[str, np.ndarray] = {}
        self.spreads = np.full((len(self.names), len(sizes), len(folds)), np.nan)

    @property
    def metrics(self) -> list[str]:
        return list(self.measures)

    def record(
        self, name: str, size: int, fold: int, measures: Mapping[str, np.ndarray], spread: float
    ) -> None:
        """Keep one fold's results for one method and size."""
        cell = self.names.index(name), self.sizes.index(size)
        for metric, values in measures.items():
            if metric not in self.measures:
                self.measures[metric] = np.full((*self.spreads.shape[:2], len(self.users)), np.nan)
            self.measures[metric][cell][self.fold_of_user == fold] = values
        self.spreads[cell][fold] = spread

    def join(self, other: "Study") -> "Study":
        """The methods of two studies as one. Both must have tested the same users in the same way."""
        shared = ["dataset", "target", "seed", "pool", "train_on", "protocol", "questions", "rounds"]
        protocols = [
            (study.sizes, study.users.tolist(), [study.settings.get(key) for key in [*shared, "recommender"]])
            for study in (self, other)
        ]
        lengths = {study.settings.get("n", LIST_LENGTH) for study in (self, other)}
        if protocols[0] != protocols[1] or len(lengths) > 1 or set(self.names) & set(other.names):
            raise InputError("Studies join only with the same data, split and sizes, and different methods.")
        joined = copy(self)
        joined.names, joined.spreads = self.names + other.names, np.vstack([self.spreads, other.spreads])
        joined.measures = {key: np.vstack([own, other.measures[key]]) for key, own in self.measures.items()}
        methods = "models" if self.label == "model" else "strategies"
        joined.settings = other.settings | {methods: self.settings[methods] | other.settings[methods]}
        if "edges" in self.settings:
            joined.settings["edges"] = self.settings["edges"] | other.settings.get("edges", {})
        for key in ("mode", "trials"):  # these may differ, and the record then names both
            if self.settings.get(key) != other.settings.get(key):
                joined.settings[key] = f"{self.settings[key]} and {other.settings[key]}"
        return joined

    def summary(self) -> pd.DataFrame:
        """A row per method and size: each metric's mean, then its 95% interval as `_low` and `_high`.

        Intervals are over users. Spread belongs to a whole fold, so its interval is over folds.
        """
        table = pd.DataFrame(product(self.names, self.sizes), columns=[self.label, "size"])
        means, ends = {}, {}
        for metric, values in (self.measures | {"spread": self.spreads}).items():
            by_user = values.reshape(len(table), -1).T
            means[metric], ends[f"{metric}_low"], ends[f"{metric}_high"] = mean_interval(by_user)
        return table.assign(**means, **ends)

    def curve(self, name: str, metric: str | None = None) -> pd.DataFrame:
        """One method's results, with a row per user and a column per size. The default metric is MAP."""
        metric = metric or ("map" if "map" in self.measures else "map_after")
        check_choice(self.label, name, self.names)
        check_choice("metric", metric, self.measures)
        values = self.measures[metric][self.names.index(name)].T
        return pd.DataFrame(values, index=self.users, columns=pd.Index(self.sizes, name="size"), copy=True)

    def per_user(self) -> pd.DataFrame:
        table = super().per_user()
        table.insert(3, "fold", np.tile(self.fold_of_user, len(self.names) * len(self.sizes)))
        return table

    def novelty(self) -> pd.DataFrame:
        """Our Tables 2 and 3: popularity and spread with no likes, and averaged over the other sizes."""
        columns: dict[str, np.ndarray] = {}
        new = np.array(self.sizes) == 0
        for stage, chosen in {"0": new, "1+": ~new}.items():
            for metric, values in {
                "popularity": self.measures["average_popularity"],
                "spread": self.spreads,
            }.items():
                if chosen.any():
                    mean, low, high = mean_interval(values[:, chosen].mean(axis=1).T)
                    name = f"{metric} at {stage}"
                    columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(columns, index=pd.Index(self.names, name=self.label))

    def __repr__(self) -> str:
        return f"<Study of {', '.join(self.names)}: {len(self.users):,} test users, sizes {self.sizes}>"
