"""Intervals and paired tests over users."""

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
    mean, reach = table.mean().to_numpy(), interval_reach(table.sem(), table.count(), level)
    ends = mean, mean - reach, mean + reach
    return tuple(float(end[0]) for end in ends) if np.ndim(values) == 1 else ends  # type: ignore[return-value]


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
    ours, theirs = both[~np.isnan(both).any(axis=1)].T
    differences = ours - theirs
    difference, low, high = mean_interval(differences, level)
    if len(differences) < 2:
        p = effect_size = np.nan
    elif np.ptp(differences) < 1e-12:  # no spread, so t is undefined: all users agree
        p, effect_size = (1.0, 0.0) if abs(difference) < 1e-12 else (0.0, np.sign(difference) * np.inf)
    else:
        p, effect_size = stats.ttest_rel(ours, theirs).pvalue, difference / differences.std(ddof=1)
    mean, base = mean_interval(ours)[0], mean_interval(theirs)[0]
    ratio, ratio_low, ratio_high = ratio_interval(ours, theirs, level)
    return {
        "users": len(differences),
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
