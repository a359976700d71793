"""What a study returns: every user's results, and the tables made from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.splits import Fold
from persona_lib.errors import InputError, check_choice, check_whole, some
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.statistics.paired import mean_interval, paired_tests
from persona_lib.storage.format import Saveable
from persona_lib.studies import latex
from persona_lib.studies.metrics import ACCURACY


class Results(Saveable, tag="results"):
    """How every study is read. It has a `curve` for each of its `names` and `metrics`, and a `summary`."""

    label = "model"
    names: Any
    metrics: Any
    caveat: str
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
        ours, theirs = self._samples(first, metric), self._samples(second, metric)
        tests = paired_tests({step: (ours[step], theirs[step]) for step in ours if step in theirs})
        return self._labelled(tests.rename_axis(ours.columns.name), metric)

    def _labelled(self, table: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
        """The table, with what a plot needs to name its axis."""
        table.attrs |= {"n": self._length or LIST_LENGTH, "metric": metric or self._headline[0]}
        return table

    def compare_overall(
        self, pairs: Iterable[tuple[str, str]], sizes: Iterable[int], metric: str | None = None
    ) -> pd.DataFrame:
        """Paired tests on each user's mean over `sizes`, a row per pair, with Holm's correction."""
        sizes = self._among(sizes, metric)

        def mean(name: str) -> pd.Series:
            return self._samples(name, metric)[sizes].mean(axis=1)

        tests = paired_tests({(first, second): (mean(first), mean(second)) for first, second in pairs})
        return tests.rename_axis([self.label, "against"])

    def to_latex(
        self,
        metrics: str | Iterable[str] | None = None,
        sizes: Iterable[int] | None = None,
        against: str | None = None,
        *,
        digits: int | None = None,
        caption: str = "",
        label: str = "",
    ) -> str:
        """A booktabs table of means and 95% intervals, with a row per size and method.

        Marks show who does better or worse than the method `against`, by default the first, in paired tests
        with Holm's correction over the whole table. Names and the `caption` are text, and are escaped.
        """
        against = self.names[0] if against is None else against
        check_choice(self.label, against, self.names)
        metrics = [metrics] if isinstance(metrics, str) else list(dict.fromkeys(metrics or self._headline))
        samples = {(name, metric): self._samples(name, metric) for name in self.names for metric in metrics}
        cells = {
            (size, name, metric): samples[name, metric][size]
            for size, name, metric in product(self._among(sizes, metrics[0]), self.names, metrics)
            if size in samples[name, metric]
        }
        table = pd.DataFrame(map(mean_interval, cells.values()), pd.Index(cells), ["mean", "low", "high"])
        table.index.names = [samples[against, metrics[0]].columns.name, self.label, "metric"]
        pairs = {
            (size, name, metric): (values, cells[size, against, metric])
            for (size, name, metric), values in cells.items()
            if name != against and (size, against, metric) in cells
        }
        table["lead"] = 0.0
        if pairs:
            tests = paired_tests(pairs)
            better = [-1 if self._lower_is_better(metric) else 1 for _, _, metric in pairs]
            table.loc[list(pairs), "lead"] = (tests["difference"] * better * (tests["p_holm"] < 0.05)).array
        digits = None if digits is None else check_whole("digits", digits, 0, 12)
        notes = [caption, self._described, self.caveat]
        return latex.booktabs(table, against if pairs else None, self._length, digits, notes, label)

    def _samples(self, name: str, metric: str | None) -> pd.DataFrame:
        """What intervals and tests rest on."""
        return self.curve(name, metric)

    def _among(self, sizes: Iterable[int] | None, metric: str | None) -> list[int]:
        steps = sorted({step for name in self.names for step in self._samples(name, metric)})
        sizes = steps if sizes is None else list(sizes) if isinstance(sizes, Iterable) else [sizes]
        if not sizes or not set(sizes) <= set(steps):
            raise InputError(f"Choose among the study's sizes, {steps}, not {sizes}.")
        return sizes

    def _lower_is_better(self, metric: str) -> bool:
        return False

    @property
    def _headline(self) -> list[str]:
        """The metrics to show where none is named."""
        return list(self.metrics)

    @property
    def _length(self) -> int | None:
        return None

    @property
    def _described(self) -> str:
        return ""


class Study(
    Results,
    tag="study",
    keeps="label names sizes settings caveat users fold_of_user seed_of_user measures spreads of_folds",
):
    """Results by method, profile size and test user. `label` is what a method is: "model" or "strategy".

    `measures` has a value per user, and `spreads` and `of_folds` one per fold. Where seeds are pooled, the
    users and folds of each follow those of the last.
    """

    # Older files have neither. The mapping is replaced as it grows, and never changed.
    seed_of_user: np.ndarray | None = None
    of_folds: Mapping[str, np.ndarray] = {}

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

    @property
    def seeds(self) -> list[int]:
        return np.ravel(self.settings["seed"]).tolist()

    @property
    def design(self) -> dict[str, Any]:
        """The `settings` with the sizes, and with what held before there was a setting for it."""
        before = {"n": LIST_LENGTH, "order": "random", "metrics": list(ACCURACY), "lower_is_better": ["mpr"]}
        return before | self.settings | {"sizes": self.sizes}

    def record(
        self, name: str, size: int, fold: int, measures: Mapping[str, np.ndarray], spread: float
    ) -> None:
        """Keep one fold's results for one method and size. A measure with no axis is the whole fold's."""
        cell = self.names.index(name), self.sizes.index(size)
        for metric, values in measures.items():
            if np.ndim(values):
                if metric not in self.measures:
                    self.measures[metric] = np.full((*self.spreads.shape[:2], len(self.users)), np.nan)
                self.measures[metric][cell][self.fold_of_user == fold] = values
            else:
                if metric not in self.of_folds:
                    self.of_folds = {**self.of_folds, metric: np.full_like(self.spreads, np.nan)}
                self.of_folds[metric][cell][fold] = values
        self.spreads[cell][fold] = spread

    def join(self, other: "Study") -> "Study":
        """The methods of two studies as one. Both must have tested the same users in the same way."""
        shared = "dataset target seed pool train_on protocol questions rounds recommender n order sizes"
        ours, theirs = (
            {key: study.design.get(key) for key in shared.split()}
            | {"users": study.users.tolist(), "metrics": {*study._values}}
            for study in (self, other)
        )
        differences, twice = [key for key in ours if ours[key] != theirs[key]], {*self.names} & {*other.names}
        if differences or twice:
            raise InputError(
                "Studies join only with the same data, split and sizes, and different methods. "
                + (f"These differ in {some(differences)}." if differences else f"Both have {some(twice)}.")
            )
        joined = copy(self)
        joined.names, joined.spreads = self.names + other.names, np.vstack([self.spreads, other.spreads])
        joined.measures = {key: np.vstack([own, other.measures[key]]) for key, own in self.measures.items()}
        joined.of_folds = {key: np.vstack([own, other.of_folds[key]]) for key, own in self.of_folds.items()}
        methods = "models" if self.label == "model" else "strategies"
        joined.settings = other.settings | {methods: self.settings[methods] | other.settings[methods]}
        joined.settings["metrics"] = self.design["metrics"]
        if "edges" in self.settings:
            joined.settings["edges"] = self.settings["edges"] | other.settings.get("edges", {})
        for key in ("mode", "trials"):  # these may differ, and the record then names both
            if self.settings.get(key) != other.settings.get(key):
                joined.settings[key] = f"{self.settings[key]} and {other.settings[key]}"
        return joined

    def summary(self) -> pd.DataFrame:
        """A row per method and size: each metric's mean, then its 95% interval as `_low` and `_high`.

        Intervals are over users, or over folds for what belongs to a whole fold, and over any pooled seeds.
        """
        table = pd.DataFrame(product(self.names, self.sizes), columns=[self.label, "size"])
        means, ends = {}, {}
        for metric, values in self._values.items():
            samples = pd.DataFrame(values.reshape(len(table), -1).T, self._index(metric))
            means[metric], ends[f"{metric}_low"], ends[f"{metric}_high"] = mean_interval(samples)
        return self._labelled(pd.concat([table, pd.DataFrame(means | ends)], axis=1))

    def curve(self, name: str, metric: str | None = None) -> pd.DataFrame:
        """One method's results, with a row per user, or per fold, and a column per size.

        The default metric is the study's first. Where seeds are pooled, a row is a user's mean over them.
        """
        table = self._table(name, metric)
        return table.groupby(level=0, sort=False).mean() if self.seed_of_user is not None else table

    def per_user(self) -> pd.DataFrame:
        rows = pd.DataFrame({"user": self.users, "fold": self.fold_of_user})
        rows = rows if self.seed_of_user is None else rows.assign(seed=self.seed_of_user)
        step = self.curve(self.names[0]).columns.name
        table = pd.DataFrame(product(self.names, self.sizes), columns=[self.label, step])
        measures = pd.DataFrame({metric: values.ravel() for metric, values in self.measures.items()})
        table = table.merge(rows, how="cross").join(measures)
        return table.dropna(subset=self.metrics, how="all", ignore_index=True)

    def novelty(self) -> pd.DataFrame:
        """Our Tables 2 and 3: popularity and spread with no likes, and averaged over the other sizes."""
        columns: dict[str, np.ndarray] = {}
        new = np.array(self.sizes) == 0
        for stage, chosen in {"0": new, "1+": ~new}.items():
            for short, metric in {"popularity": "average_popularity", "spread": "spread"}.items():
                if chosen.any():
                    values = self._values[metric][:, chosen].mean(axis=1)
                    mean, low, high = mean_interval(pd.DataFrame(values.T, self._index(metric)))
                    name = f"{short} at {stage}"
                    columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(columns, index=pd.Index(self.names, name=self.label))

    @property
    def _values(self) -> dict[str, np.ndarray]:
        return {**self.measures, **self.of_folds, "spread": self.spreads}

    def _index(self, metric: str) -> pd.Index:
        """Whose each of a metric's values is."""
        if metric in self.measures:
            levels = [self.users, self.seed_of_user]
        else:
            seeds = self.seeds if self.seed_of_user is not None else [0]
            folds = pd.RangeIndex(self.spreads.shape[2] // len(seeds), name="fold")
            levels = [folds.append([folds] * (len(seeds) - 1)), np.repeat(seeds, len(folds))]
        if self.seed_of_user is None:
            return levels[0]
        return pd.MultiIndex.from_arrays(
            levels, names=["user" if metric in self.measures else "fold", "seed"]
        )

    def _table(self, name: str, metric: str | None) -> pd.DataFrame:
        metric = metric or self._headline[0]
        check_choice(self.label, name, self.names)
        check_choice("metric", metric, self._values)
        values = self._values[metric][self.names.index(name)].T
        return pd.DataFrame(values, self._index(metric), pd.Index(self.sizes, name="size"), copy=True)

    def _samples(self, name: str, metric: str | None) -> pd.DataFrame:
        return self.curve(name, metric) if self.seed_of_user is None else self._table(name, metric)

    def _lower_is_better(self, metric: str) -> bool:
        names = [*self.design["lower_is_better"], "average_popularity"]
        return metric in {name + stage for name in names for stage in ("", "_before", "_after", "_gain")}

    @property
    def _headline(self) -> list[str]:
        names = (name + stage for name in self.design["metrics"] for stage in ("", "_after"))
        return [name for name in names if name in self._values]

    @property
    def _length(self) -> int | None:
        return self.design["n"]

    @property
    def _described(self) -> str:
        seeds = "" if self.seed_of_user is None else f", pooled over {len(self.seeds)} seeds"
        in_time = ", with likes revealed in order of time" * (self.design["order"] == "time")
        return f"Results for {self.users.nunique():,} test users{in_time}{seeds}."

    def __repr__(self) -> str:
        seeds = "" if self.seed_of_user is None else f", seeds {self.seeds}"
        users = f"{self.users.nunique():,} test users"
        return f"<Study of {', '.join(self.names)}: {users}, sizes {self.sizes}{seeds}>"
