"""Accuracy against the number of questions, for each plan of what to ask. See docs/onboarding.md."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.dataset import Dataset
from persona_lib.data.splits import first_users, make_folds
from persona_lib.errors import InputError, check_choice, check_whole
from persona_lib.models.ranking import list_length
from persona_lib.onboarding.interview import Interview
from persona_lib.statistics.paired import paired_tests
from persona_lib.studies.plans import PLANS, Game, Players
from persona_lib.studies.results import Study
from persona_lib.threads import counted

FEWEST_ITEMS = 6  # three to ask about, and a list of one from three
_SMALL, _HALVINGS = 200, 4  # in a small catalogue it matters which half is asked, so each fold tries several


class OnboardingStudy(Study, tag="onboarding-study"):
    """Results by plan, number of questions and test user. A plan ends when it has no more questions."""

    def summary(self) -> pd.DataFrame:
        """A row per plan and number of questions: `map`, its `gain` over asking nothing, and intervals."""
        table = super().summary().dropna(subset="map").rename(columns={"size": "questions"})
        table = table[["plan", "questions", "map", "map_low", "map_high"]].reset_index(drop=True)
        nothing = self.curve(self.names[0])[0]
        curves = (curve for name in self.names for _, curve in self.curve(name).items())
        gains = (
            paired_tests({row: (curve, nothing) for row, curve in enumerate(curves)}).filter(like="ratio") - 1
        )
        return table.join(gains.rename(columns=lambda name: name.replace("ratio", "gain")))

    def curve(self, name: str, metric: str | None = None) -> pd.DataFrame:
        """One plan's AP, with a row per user and a column per number of questions."""
        return super().curve(name, metric).dropna(axis=1, how="all").rename_axis(columns="questions")

    def against(self, plan: str, questions: int, other: str, its_questions: int) -> pd.Series:
        """The paired test of one plan after so many questions against another. −1 is a plan's last."""
        pair = []
        for name, count in (plan, questions), (other, its_questions):
            curve = self.curve(name)
            pair.append(
                curve.iloc[:, check_whole(f"The questions of {name!r}", count, -1, curve.shape[1] - 1)]
            )
        return paired_tests({0: (pair[0], pair[1])}).iloc[0]

    def __repr__(self) -> str:
        return f"<OnboardingStudy of {', '.join(self.names)}: {len(self.users):,} test users>"


def onboarding_study(
    data: Dataset,
    questions: int = 5,
    min_likes: int = 5,
    seed: int = 0,
    *,
    plans: Collection[str] | None = None,
    costs: Mapping[str, float] | None = None,
    exclude: Collection[str] = (),
    n: int | None = None,
    folds: int = 5,
    most_users: int = 10_000,
) -> OnboardingStudy:
    """Interview users with `min_likes` or more as newcomers, and judge a list after each answer.

    Questions are about one half of the catalogue, and lists of `n` are judged on the other. `n` is 10, or a
    third of that half if it has 20 items or fewer. At most `most_users` are tested. The plans are these, less
    those that the data has no questions for:

    - "anything", "items" and "attributes": the best `questions` of that kind, for each person.
    - "questionnaire": all of its questions, the best first.
    - "paper": the whole questionnaire, then the five items that Personality MF expects a person to like.
    - "personality last": the best `questions` of the other kinds, then the whole questionnaire.
    - "fixed form": the best `questions` of any kind, the same for everybody.
    - "tree": a tuned decision tree, with its own lists. "tree's questions" has ours instead.

    `costs` and `exclude` are those of `Interview`. They act wherever our interview chooses.
    """
    check_whole("questions", questions, 1, 100)
    check_whole("most_users", most_users, check_whole("folds", folds, 2))
    wanted = [plans] if isinstance(plans, str) else list(PLANS if plans is None else plans)
    for plan in wanted:
        check_choice("plan", plan, PLANS)
    dealt = [
        first_users(fold, most_users // folds) for fold in make_folds(data, folds, 0, min_likes, seed=seed)
    ]
    if (items := len(data.items)) < FEWEST_ITEMS:
        raise InputError(f"It takes {FEWEST_ITEMS} items, half to ask about and half to list, not {items}.")
    n = list_length(items - items // 2) if n is None else check_whole("n", n, 1, 1000)
    halvings = _HALVINGS if items <= _SMALL else 1
    interview = Interview(seed=seed, costs=costs, exclude=exclude)

    def play(number: int) -> dict[str, np.ndarray]:
        players = Players(dealt[number], questions, n, min_likes, **interview.settings)
        games = [Game(players, (seed * folds + number) * _HALVINGS + at) for at in range(halvings)]
        played = {
            plan: np.ma.masked_invalid([game.play(plan) for game in games])
            for plan in PLANS
            if plan in wanted and games[0].has(plan)
        }
        return {plan: curves.mean(axis=0).filled(np.nan) for plan, curves in played.items()}

    results = counted(play, range(folds), "Interviews")
    if not (wanted := [plan for plan in results[0] if all(plan in curves for curves in results)]):
        raise InputError("The data has no questions for these plans. Try 'items'.")
    settings: dict[str, Any] = {
        "seed": seed,
        "questions": questions,
        "min_likes": min_likes,
        "n": n,
        "folds": folds,
    }
    settings |= {"costs": interview.costs, "exclude": interview.exclude}
    study = OnboardingStudy("plan", wanted, list(range(max(map(len, results[0].values())))), dealt, settings)
    for number, curves in enumerate(results):
        for plan in wanted:
            for count, ap in enumerate(curves[plan]):
                study.record(plan, count, number, {"map": ap}, 0)
    return study
