"""Is a personality questionnaire worth it for these users?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from persona_lib.data.dataset import MIN_LIKES, Dataset
from persona_lib.data.splits import check_sizes
from persona_lib.errors import InputError, check_number
from persona_lib.findings.wording import in_words, percent
from persona_lib.models.base import Recommender
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.statistics.boundary import cold_start_boundary
from persona_lib.statistics.curves import FEWEST_USERS, RELATIVE_MARGIN
from persona_lib.statistics.paired import LEVEL, Estimate
from persona_lib.storage.format import Saveable
from persona_lib.studies.protocol import shuffled
from persona_lib.studies.results import Study
from persona_lib.studies.signal_study import SignalStudy

WITH, WITHOUT = "With traits", "Without traits"
#: With fewer test users, a model can learn too little for its failure to mean anything.
FEWEST_TO_RULE_OUT = 100
_LEARNING = 400  # with so many users, what more of them could teach is as large as the interval
_FEWEST_TO_DISMISS_LIKES = 500
_RESAMPLES = 1000


@dataclass(frozen=True, repr=False)
class Verdict(
    Saveable,
    tag="verdict",
    keeps="helps gain gain_over_no_traits likes_worth cold_start_ends cold_start_interval cold_start_reason "
    "test_users users_needed smallest_gain study on_top_of not_held",
):
    """`helps` is "yes", "a little" (real, but under `smallest_gain`), "no" or "cannot tell".

    `gain_over_no_traits` is the relative gain in MAP for a user with no likes, over a model that knows only
    the signals in `on_top_of`. `gain` is that over the same model on shuffled traits. `likes_worth` is how
    many likes a model without traits needs to do as well, up to the largest size studied. Each is (value,
    low, high). `cold_start_ends` is a number of likes or None. `users_needed` is set only where the data
    cannot tell. `not_held` lists attributes too patchy to rule out. `study` has the curves.
    """

    helps: str
    gain: Estimate
    gain_over_no_traits: Estimate
    likes_worth: Estimate
    cold_start_ends: int | None
    cold_start_interval: tuple[int, int] | None
    cold_start_reason: str
    test_users: int
    users_needed: int | None
    smallest_gain: float
    study: Study
    on_top_of: tuple[str, ...] = ()
    not_held: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        """The answer, the data's caveat if it has one, and then the figures."""
        small, n = f"{100 * self.smallest_gain:g}%", self.study.settings.get("n", LIST_LENGTH)
        answer = {
            "yes": "Yes: personality helps to recommend to a user with no likes.",
            "a little": f"A little: personality helps a user with no likes, but by less than {small}.",
            "no": f"No: personality adds less than {small} for a user with no likes, and may add nothing.",
            "cannot tell": "Cannot tell: this data neither shows that personality helps nor rules it out.",
        }[self.helps]
        if (
            self.helps == "cannot tell"
            and self.test_users >= FEWEST_USERS
            and self.gain_over_no_traits[1] > 0
        ):
            answer = f"Cannot tell: personality seems to help, but perhaps by less than {small}."
        lines = [answer, *filter(None, [self.study.caveat])]
        if np.isfinite([self.gain[0], self.gain_over_no_traits[0]]).all():
            lines.append(
                f"On {self.test_users:,} test users, traits change MAP@{n} by "
                f"{percent(*self.gain_over_no_traits)} against not asking, and by {percent(*self.gain)} "
                "against shuffled traits."
            )
        if self.on_top_of:
            lines.append(f"That is on top of {in_words(self.on_top_of)}.")
        if self.not_held:
            why = "known for too few users" + " or not used by the model" * ("model" in self.study.settings)
            lines.append(f"This cannot tell personality from {in_words(self.not_held)}, {why}.")
        elif not set(self.on_top_of) - set(self.study.settings["sources"]):
            lines.append(
                "No attribute of these users is known, so this cannot tell personality from age, gender or "
                "whatever else goes with it. Give attributes to find out."
            )
        worth, low, high = self.likes_worth
        if self.helps == "yes" and np.isfinite(worth):
            about = "at least" if worth >= self.study.sizes[-1] else "about"
            lines.append(
                f"The questionnaire is worth {about} {worth:.1f} likes "
                f"(95% interval {low:.1f} to {high:.1f})."
            )
        if self.users_needed:
            lines.append(
                f"If the gain is as estimated, an answer would take about {self.users_needed:,} users like "
                "these, with traits. A larger gain takes fewer."
            )
        lines.append(self.cold_start_reason)
        return lines

    def table(self) -> pd.DataFrame:
        """The figures, a row each, with columns `quantity`, `estimate`, `low` and `high`."""
        rows: dict[str, tuple[Any, ...]] = {
            "gain over shuffled traits": self.gain,
            "gain over no traits": self.gain_over_no_traits,
            "likes the questionnaire is worth": self.likes_worth,
            "likes at which the cold start ends": (
                self.cold_start_ends,
                *(self.cold_start_interval or [None] * 2),
            ),
            "users needed": (self.users_needed, None, None),
        }
        table = pd.DataFrame(list(rows.values()), list(rows), ["estimate", "low", "high"], dtype=float)
        return table.rename_axis("quantity").reset_index()

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


def verdict(
    data: Dataset,
    sizes: Iterable[int] | None = None,
    seed: int = 0,
    *,
    pool: int = 10,
    min_likes: int = MIN_LIKES,
    smallest_gain: float = RELATIVE_MARGIN,
    n: int = LIST_LENGTH,
    model: Recommender | None = None,
) -> Verdict:
    """Judge the traits against not asking for them, on top of the data's attributes and sources.

    `smallest_gain` is the least relative change in MAP that matters, for the answer and for the end of the
    cold start. Lists have `n` items, and only users who have traits are tested. docs/verdict.md gives the
    rules and their error rates. With a `model` that uses traits, the verdict is on what they do for that one.
    """
    if model is not None and not (isinstance(model, Recommender) and model.use_traits):
        raise InputError(f"model must be a Recommender whose use_traits is True, not {model!r}.")
    check_number("smallest_gain", smallest_gain, 0.001, 1)
    sizes = sorted({0, *check_sizes(sizes, pool)})
    study = SignalStudy(data, seed, pool=pool, min_likes=min_likes, among="traits", n=n, model=model)
    data, tested = study.data, len(study.users)
    if (data.traits.loc[study.users].nunique() < 2).all():
        raise InputError("Every test user has the same scores, so they can say nothing. Check the traits.")
    others = [signal for block, signals in data.blocks.items() if block != "traits" for signal in signals]
    variants = {WITHOUT: data.with_signals(others), WITH: data}
    blind, real = map(study.results, variants.values())
    over_blind, over_control = (
        study.gain(real, blind),
        study.gain(real, study.results(data, shuffle="traits")),
    )
    helps, growth = decide(over_blind, over_control, smallest_gain, tested)
    curves = study.curves(variants | {shuffled(WITH): data.shuffle_traits(seed)}, sizes)
    in_likes = likes_worth(curves.curve(WITH)[0], without := curves.curve(WITHOUT), seed)
    ending = _cold_start(curves.curve(WITH), smallest_gain, seed, n)
    # Where validation switched the likes off, the flat curve says more of the study's size than of the likes.
    if sizes[-1] and tested < _FEWEST_TO_DISMISS_LIKES and (without[0] == without[sizes[-1]]).mean() > 0.9:
        in_likes = math.nan, math.nan, math.nan
        ending = (
            None,
            None,
            "There are too few users to learn from likes, or to say when the cold start ends.",
        )

    def is_used(signal: str) -> bool:
        return model is None or model.uses("attributes" if signal in data.attributes else signal)

    return Verdict(
        helps,
        over_control,
        over_blind,
        in_likes,
        *ending,
        tested,
        math.ceil(growth * data.has_traits.sum()) if math.isfinite(growth) else None,
        smallest_gain,
        curves,
        tuple(filter(is_used, (*study.held, *data.sources))),
        tuple(
            name
            for name in data.attributes.columns[data.attributes.nunique() > 1]
            if name not in study.held or not is_used(name)
        ),
    )


def decide(over_blind: Estimate, over_control: Estimate, smallest: float, users: int) -> tuple[str, float]:
    """The answer and, if there is none, how many times the users it would take."""
    gain, low, high = over_blind
    # Few users teach a model little, and their noise costs it accuracy, as it does the control. So to rule a
    # gain out, the interval is moved up to the gain over the control, or to zero, and stretched.
    ceiling = max(gain, over_control[0], 0) + (high - gain) * (1 + _LEARNING / users)
    if users >= FEWEST_USERS and gain >= smallest and low > smallest / 2:
        return "yes", math.nan
    if users >= FEWEST_TO_RULE_OUT and ceiling < smallest:
        return "a little" if low > 0 else "no", math.nan
    # The interval must shrink until it clears the bar that the estimate is on the right side of.
    room, fewest = (
        (gain - smallest / 2, FEWEST_USERS)
        if gain >= smallest
        else (smallest - max(gain, 0), FEWEST_TO_RULE_OUT)
    )
    return "cannot tell", max(((high - low) / max(2 * room, smallest)) ** 2, fewest / users, 2)


def likes_worth(with_traits: pd.Series, without: pd.DataFrame, seed: int = 0) -> Estimate:
    """Where the curve without traits first reaches the MAP of traits alone, with a bootstrap over users."""
    if without.shape[1] < 2 or len(without) < 2:
        return math.nan, math.nan, math.nan
    table, sizes = np.column_stack([with_traits, without]), without.columns.to_numpy(float)

    def crossing(users: np.ndarray) -> float:
        means = table[users].mean(axis=0)
        goal, curve = means[0], means[1:]
        reached = np.flatnonzero(curve >= goal)
        if not len(reached):
            return float(sizes[-1])
        around = slice(max(reached[0] - 1, 0), reached[0] + 1)
        return float(np.interp(goal, curve[around], sizes[around]))

    users, rng = np.arange(len(table)), np.random.default_rng(seed)
    low, high = stats.bootstrap(
        [users],
        crossing,
        n_resamples=_RESAMPLES,
        batch=1,
        confidence_level=LEVEL,
        method="percentile",
        rng=rng,
    ).confidence_interval
    return crossing(users), float(low), float(high)


def _cold_start(curve: pd.DataFrame, share: float, seed: int, n: int) -> tuple[int | None, Any, str]:
    last, margin = curve.columns[-1], share * curve.iloc[:, -1].mean()
    if curve.shape[1] < 3 or not margin > 0:
        return None, None, "There are too few sizes, or too few hits, to say when the cold start ends."
    boundary = cold_start_boundary(curve, margin=margin, seed=seed)
    means = curve.mean()
    course = f"MAP@{n} goes from {means.iloc[0]:.3f} with no likes to {means.iloc[-1]:.3f} with {last}."
    if boundary.interval:
        low, high = boundary.interval
        reason = (
            f"The cold start ends at {boundary.stage} likes (95% interval {low} to {high}): from there on, "
            f"it stays within {100 * share:g}% of its final level."
        )
    elif boundary.status == "rising":
        reason = "The cold start has not ended by then: the lists are still improving."
    else:
        why = "there are too few users" if boundary.status == "too few users" else "the curve has not settled"
        reason = f"The end of the cold start cannot be placed within {last} likes: {why}."
    return boundary.stage, boundary.interval, f"{course} {reason}"
