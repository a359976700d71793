"""How lists are judged. A metric is a function of `Lists`. docs/evaluation.md defines each of ours."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from persona_lib.data import matrices
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice
from persona_lib.models.named import imported
from persona_lib.models.ranking import LIST_LENGTH, average_precision, contains, rank
from persona_lib.models.scorers import Scorer

HALF_LIFE = 5
ACCURACY = ("map", "hlu", "mpr")
NOVELTY = ("average_popularity", "spread")
_COLUMNS = "model|strategy|plan|size|questions|user|fold|seed|edge|.*_low|.*_high"  # of the tables of results


@dataclass(frozen=True)
class Lists:
    """What a metric is given: one fold's lists, with a row per test user and a column per place.

    `hits` marks the test likes in each list, and `relevant` counts each user's test likes. `items` are
    positions in `catalogue`, the items' ids, with −1 where a list is short. `popularity` counts each item's
    likes in training. `ranked`, if given, marks the only items that could be listed.
    """

    hits: np.ndarray
    relevant: np.ndarray
    items: np.ndarray
    catalogue: pd.Index
    popularity: np.ndarray
    ranked: np.ndarray | None = None
    _percentile: np.ndarray | None = None


#: Returns a value for each user, or one number for the whole fold.
Metric = Callable[[Lists], Any]
Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]

METRICS: dict[str, Metric] = {
    "map": lambda lists: average_precision(lists.hits, lists.relevant),
    "hlu": lambda lists: _discounted(lists, lambda place: 0.5 ** ((place - 1) / (HALF_LIFE - 1))),
    "mpr": lambda lists: lists._percentile,
    "ndcg": lambda lists: _discounted(lists, lambda place: 1 / np.log2(place + 1)),
    "recall": lambda lists: lists.hits.sum(axis=1) / np.maximum(lists.relevant, 1),
    "precision": lambda lists: lists.hits.mean(axis=1),
    "mrr": lambda lists: lists.hits.any(axis=1) / (lists.hits.argmax(axis=1) + 1),
    "coverage": lambda lists: _coverage(lists),
    "average_popularity": lambda lists: average_popularity(lists.items, lists.popularity),
    "spread": lambda lists: spread(lists.items, base=2),
}


def check_metrics(metrics: Metrics) -> dict[str, Metric]:
    """Each metric's function under its name. Text is one of ours, or "module:function"."""
    listed = list(metrics) if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    chosen: dict[str, Metric] = {}
    for given in listed:
        metric = _function(metrics[given] if isinstance(metrics, Mapping) else given)  # type: ignore[index]
        name = given if isinstance(given, str) else getattr(given, "__name__", "<lambda>")
        name = name if isinstance(metrics, Mapping) else name.rpartition(":")[2]
        if name == "<lambda>":
            raise InputError("A metric has no name. Give each its own, as in metrics={'hit rate': function}.")
        if name in chosen or re.fullmatch(_COLUMNS, name) or (name in NOVELTY and metric != METRICS[name]):
            raise InputError(f"In metrics, {name!r} would name two columns of the results. Choose another.")
        chosen[name] = metric
    if not chosen:
        raise InputError("metrics is empty. Name at least one, such as ['map', 'ndcg'].")
    return chosen


def _function(given: Any) -> Metric:
    if isinstance(given, str) and ":" in given:
        given = imported(given)
    if not callable(given):
        check_choice("metric", given, METRICS)
    return given if callable(given) else METRICS[given]


def lower_is_better(metric: Metric) -> bool:
    ours = METRICS["mpr"], METRICS["average_popularity"]
    return metric in ours or bool(getattr(metric, "lower_is_better", False))


def measure(lists: Lists, metrics: Metrics) -> dict[str, np.ndarray]:
    """Each metric's value for each user or, with no axis, for the fold. A user with no test like gets NaN."""
    measures = {}
    for name, metric in check_metrics(metrics).items():
        values = np.asarray(metric(lists))
        if values.dtype.kind not in "biuf" or values.shape not in ((), lists.relevant.shape):
            raise InputError(
                f"The metric {name!r} must return a number for each of the {len(lists.relevant):,} users, or "
                f"one for them all, not {values.dtype} of shape {values.shape}."
            )
        measures[name] = np.where(lists.relevant > 0, values, np.nan) if values.ndim else values.astype(float)
    return measures


def accuracy(
    scorer: Scorer,
    seen: Matrix,
    test: Matrix,
    seed: int,
    ranked: np.ndarray | None = None,
    n: int = LIST_LENGTH,
    metrics: Metrics = ACCURACY,
    catalogue: pd.Index | None = None,
    popularity: np.ndarray | None = None,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The `metrics` of each user's list of `n`, and those lists. The last two arguments are for `Lists`.

    All items that are not `seen` are ranked or, given the mask `ranked`, all such items within it.
    """
    metrics, items = check_metrics(metrics), seen.shape[1]
    ranked = np.ones(items, bool) if ranked is None else ranked
    # Only MPR needs the rank of every test item, which costs more than the lists do.
    wanted = test if METRICS["mpr"] in metrics.values() else None
    best, _, ranks = rank(within(scorer, ranked), seen, n, seed, wanted)
    relevant, percentile = matrices.row_sizes(test), None
    if wanted is not None:
        choices = ranked.sum() - matrices.binary(seen) @ ranked
        mean_rank = np.bincount(matrices.row_of_entries(test), ranks, len(best)) / np.maximum(relevant, 1)
        percentile = mean_rank / np.maximum(choices - 1, 1)
    catalogue = pd.RangeIndex(items) if catalogue is None else catalogue
    popularity = np.full(items, np.nan) if popularity is None else popularity
    lists = Lists(contains(test, best), relevant, best, catalogue, popularity, ranked, percentile)
    return measure(lists, metrics), best


def expected_ap(hits: np.ndarray, likes: np.ndarray, pool: int) -> np.ndarray:
    """The mean AP over every way of setting `pool` of a user's `likes` aside. `hits` marks any of them."""
    test = (likes - pool)[:, None]
    one, another = test / likes[:, None], (test - 1) / np.maximum(likes[:, None] - 1, 1)
    precision = one * (1 + another * (hits.cumsum(axis=1) - 1)) / np.arange(1, hits.shape[1] + 1)
    return (precision * hits).sum(axis=1) / np.minimum(test[:, 0], hits.shape[1])


def within(scorer: Scorer, allowed: np.ndarray) -> Scorer:
    """The same scores, with the items outside the mask struck out."""
    if allowed.all():
        return scorer
    penalty = np.where(allowed, 0, -np.inf).astype(np.float32)
    return lambda rows: scorer(rows) + penalty


def _discounted(lists: Lists, discount: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Hits weighted by their place, as a fraction of the best possible list's."""
    weights = discount(np.arange(1, lists.hits.shape[1] + 1))
    return (lists.hits * weights).sum(axis=1) / weights.cumsum()[np.clip(lists.relevant, 1, len(weights)) - 1]


def _coverage(lists: Lists) -> float:
    choices = len(lists.catalogue) if lists.ranked is None else int(lists.ranked.sum())
    return np.count_nonzero(np.bincount(lists.items[lists.items >= 0])) / max(choices, 1)


def average_popularity(lists: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """For each list, the mean number of training users who like its items."""
    listed = lists >= 0
    return (popularity[lists] * listed).sum(axis=1) / np.where(listed.any(axis=1), listed.sum(axis=1), np.nan)


def spread(lists: np.ndarray, base: float) -> float:
    """The entropy of how often each item is listed: in bits for base 2, and in nats for base e."""
    return float(stats.entropy(np.bincount(lists[lists >= 0]), base=base))
