"""Intervals and paired tests over users.

Results that are indexed by user and "seed" come from several runs, and vary with both.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from persona_lib.errors import InputError

LEVEL = 0.95
Estimate = tuple[float, float, float]  # a value, and the ends of its interval


def mean_interval(values: ArrayLike, level: float = LEVEL) -> tuple[Any, Any, Any]:
    """The mean over users (axis 0, skipping NaN) with the ends of its t interval."""
    table = pd.DataFrame(np.asarray(values, dtype=float))
    error, freedom = table.sem(), table.count() - 1
    if (index := _by_seed(values)) is not None:
        error, freedom = np.transpose([_pooled_error(table[column].set_axis(index)) for column in table])
    mean, reach = table.mean().to_numpy(), interval_reach(error, freedom + 1, level)
    ends = mean, mean - reach, mean + reach
    return tuple(float(end[0]) for end in ends) if np.ndim(values) == 1 else ends  # type: ignore[return-value]


def _by_seed(values: ArrayLike) -> pd.MultiIndex | None:
    index = getattr(values, "index", None)
    return index if isinstance(index, pd.MultiIndex) and index.names[1:] == ["seed"] else None


def _pooled_error(values: pd.Series) -> tuple[float, float]:
    """A mean's standard error with users and seeds as crossed random effects, and Satterthwaite's freedom.

    The users' means and the seeds' means each vary with their own effect and with the noise, which must be
    counted once. Seeds that agree better than the noise allows do not make the error smaller.
    """
    values = values.dropna()
    units, seeds = (pd.factorize(codes)[0] for codes in values.index.codes)
    freedom = np.array([units.max(initial=0), seeds.max(initial=0)])
    if not freedom.all():
        return np.nan, np.nan
    centred, count = values.to_numpy() - values.mean(), len(values)

    def within(groups: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return numbers - (np.bincount(groups, numbers) / np.bincount(groups))[groups]

    squares = np.array([np.sum(np.bincount(groups, centred) ** 2) for groups in (units, seeds)])
    parts = squares / count**2 * (freedom + 1) / freedom
    noise = np.sum(within(seeds, within(units, centred)) ** 2) / max(count - freedom.sum() - 1, 1) / count
    if values.index.names[0] == "fold":
        # Each seed deals the same people anew, so its folds are no new sample: they err as one run's do.
        parts[0], noise = np.sum(within(seeds, centred) ** 2) / count / freedom[0], 0
    variance = parts[0] + max(parts[1] - noise, 0)
    satterthwaite = variance**2 / np.sum(parts**2 / freedom) if variance else 0
    return np.sqrt(variance), max(satterthwaite, freedom.min())


def interval_reach(error: ArrayLike, users: ArrayLike, level: float = LEVEL) -> np.ndarray:
    """Half the width of a t interval, from the standard error. NaN below two users."""
    return np.asarray(error) * stats.t.ppf((1 + level) / 2, np.asarray(users) - 1)


def ratio_interval(
    first: np.ndarray, second: np.ndarray, level: float = LEVEL, share: float | None = None
) -> Estimate:
    """The ratio of two paired means with Fieller's interval, which has no ends if the second may be zero.

    A mean's variance is `share` of one value's: by default, one over their number.
    """
    if not (len(second) and second.mean() > 0):
        return np.nan, np.nan, np.nan
    base, ratio = second.mean(), float(first.mean() / second.mean())
    if len(second) < 2:
        return ratio, np.nan, np.nan
    # The ratios r + d that a t-test of first − (r + d) × second accepts lie between a quadratic's roots.
    scale = interval_reach(1, len(second), level) ** 2 * (share or 1 / len(second))
    (left_over, both), (_, of_base) = scale * np.cov(first - ratio * second, second)
    if (room := base**2 - of_base) <= 0:
        return ratio, -np.inf, np.inf
    root = np.sqrt(both**2 + room * left_over)
    return ratio, float(ratio - (both + root) / room), float(ratio - (both - root) / room)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction. A test that could not be made (NaN) is not counted."""
    # statsmodels' own runs the garbage collector, which takes far longer than any of our tests.
    corrected = np.array(p_values, dtype=float)
    order = np.argsort(corrected)[: np.count_nonzero(~np.isnan(corrected))]
    corrected[order] = np.minimum(np.maximum.accumulate(corrected[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def paired_tests(pairs: Mapping[Any, tuple[ArrayLike, ArrayLike]], level: float = LEVEL) -> pd.DataFrame:
    """Two-sided paired t-tests, a row for each pair of per-user results, corrected as one family.

    Two Series are paired by their index, and anything else by position.

    Columns: `users`; the means `first` and `second`; their `difference` with `low` and `high`; their `ratio`
    with `ratio_low` and `ratio_high` (Fieller's); `effect_size` (Cohen's d of the differences); `p`; and
    `p_holm`.
    """
    if not pairs:
        raise InputError("There is no pair to compare.")
    table = pd.DataFrame([_paired_test(*pair, level) for pair in pairs.values()], index=pd.Index(list(pairs)))
    return table.assign(p_holm=holm(table["p"]))


def _paired_test(first: ArrayLike, second: ArrayLike, level: float) -> dict[str, float]:
    if (
        isinstance(first, pd.Series)
        and isinstance(second, pd.Series)
        and not first.index.equals(second.index)
    ):
        if not (first.index.is_unique and first.index.sort_values().equals(second.index.sort_values())):
            raise InputError("Paired results must be for the same users, once each.")
        second = second[first.index]
    if np.shape(first) != np.shape(second):
        raise InputError("Paired results must be equally long, with one value per user.")
    both = np.column_stack([first, second]).astype(float)
    known, index = ~np.isnan(both).any(axis=1), _by_seed(first)
    ours, theirs = both[known].T
    differences = by_user = ours - theirs
    difference, low, high = mean_interval(differences, level)
    mean, base = mean_interval(ours)[0], mean_interval(theirs)[0]
    error, freedom, share = pd.Series(differences).sem(), len(differences) - 1.0, None
    if index is not None and len(differences) > 1:
        pooled = pd.Series(differences, index[known])
        by_user, (error, freedom) = pooled.groupby(level=0).mean().to_numpy(), _pooled_error(pooled)
        difference, low, high = mean_interval(pooled, level)
        # Fieller's interval widens by as much as that of the difference which the ratio leaves over.
        left = pd.Series(ours * base - theirs * mean, pooled.index)
        reach = mean_interval(left, level)[2] - left.mean()
        share = (reach / interval_reach(left.std(), len(left), level)) ** 2 if left.std() else None
    if len(by_user) < 2:
        p = effect_size = np.nan
    elif np.ptp(differences) < 1e-12:  # no spread, so t is undefined: all users agree
        p, effect_size = (1.0, 0.0) if abs(difference) < 1e-12 else (0.0, np.sign(difference) * np.inf)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            p, effect_size = (
                2 * stats.t.sf(abs(difference) / error, freedom),
                difference / by_user.std(ddof=1),
            )
    ratio, ratio_low, ratio_high = ratio_interval(ours, theirs, level, share)
    return {
        "users": len(by_user),
        "first": mean,
        "second": base,
        "difference": difference,
        "low": low,
        "high": high,
        "ratio": ratio,
        "ratio_low": ratio_low,
        "ratio_high": ratio_high,
        "effect_size": effect_size,
        "p": p,
    }
