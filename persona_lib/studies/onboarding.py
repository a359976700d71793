"""Accuracy against the number of questions, for each plan of what to ask. See docs/onboarding.md."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.splits import first_users, make_folds
from persona_lib.errors import InputError, check_choice, check_whole
from persona_lib.models.persona.model import PersonaRecommender
from persona_lib.models.ranking import contains, list_length
from persona_lib.onboarding.interview import Interview
from persona_lib.statistics.paired import paired_tests
from persona_lib.studies.metrics import METRICS, Lists, Metrics, check_metrics, lower_is_better, measure
from persona_lib.studies.plans import PLANS, Game, Players
from persona_lib.studies.results import Study
from persona_lib.threads import counted

FEWEST_ITEMS = 6  # three to ask about, and a list of one from three
_SPARE = 1 / 3
_SMALL, _HALVINGS = 200, 4  # in a small catalogue it matters which half is asked, so each fold tries several


class OnboardingStudy(Study, tag="onboarding-study"):
    """Results by plan, number of questions and test user. A plan ends when it has no more questions."""

    def summary(self) -> pd.DataFrame:
        """A row per plan and number of questions: each metric, and the first's `gain` over asking nothing."""
        table = super().summary().dropna(subset=self._headline[0]).rename(columns={"size": "questions"})
        shown = [name + end for name in self._headline for end in ("", "_low", "_high")]
        table = table[["plan", "questions", *shown]].reset_index(drop=True)
        nothing = self.curve(self.names[0])[0]
        curves = (curve for name in self.names for _, curve in self.curve(name).items())
        gains = (
            paired_tests({row: (curve, nothing) for row, curve in enumerate(curves)}).filter(like="ratio") - 1
        )
        return self._labelled(table.join(gains.rename(columns=lambda name: name.replace("ratio", "gain"))))

    def curve(self, name: str, metric: str | None = None) -> pd.DataFrame:
        """One plan's results, with a row per user and a column per number of questions."""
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
    metrics: Metrics = "map",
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

    `costs` and `exclude` are those of `Interview`. They act wherever our interview chooses. `metrics` are
    as in `cold_start_study`, but for MPR and spread.
    """
    check_whole("questions", questions, 1, 100)
    check_whole("most_users", most_users, check_whole("folds", folds, 2))
    chosen = check_metrics(metrics)
    if {METRICS["mpr"], METRICS["spread"]} & {*chosen.values()}:
        raise InputError("An interview is judged by its list, and has neither MPR nor spread. Try 'ndcg'.")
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

    settings = interview.settings
    tested = np.isin(np.arange(len(data.users)), np.concatenate([fold.rows for fold in dealt]))
    if matrices.row_sizes(data.likes)[tested].sum() < _SPARE * data.likes.nnz:
        # Enough users are in no fold to choose the dials for them all.
        settings |= PersonaRecommender(seed=seed).fit(data.select().with_users(~tested)).dials

    def play(number: int) -> dict[str, list[dict[str, np.ndarray]]]:
        players = Players(dealt[number], questions, n, min_likes, **settings)
        games = [Game(players, (seed * folds + number) * _HALVINGS + at) for at in range(halvings)]
        popularity = matrices.column_sizes(players.interview.data.likes)

        def judged(game: Game, lists: np.ndarray) -> dict[str, np.ndarray]:
            test = game.rules.test
            found = contains(test, lists), matrices.row_sizes(test)
            return measure(Lists(*found, lists, data.items, popularity, game.rules.ranked), chosen)

        def over_games(step: tuple[np.ndarray, ...]) -> dict[str, np.ndarray]:
            results = list(map(judged, games, step))
            tables = {name: np.ma.masked_invalid([result[name] for result in results]) for name in chosen}
            return {name: np.ma.filled(table.mean(axis=0), np.nan) for name, table in tables.items()}

        return {
            plan: list(map(over_games, zip(*(game.play(plan) for game in games), strict=True)))
            for plan in PLANS
            if plan in wanted and games[0].has(plan)
        }

    results = counted(play, range(folds), "Interviews", in_turn=not {*chosen.values()} <= {*METRICS.values()})
    if not (wanted := [plan for plan in results[0] if all(plan in curves for curves in results)]):
        raise InputError("The data has no questions for these plans. Try 'items'.")
    record: dict[str, Any] = {"seed": seed, "questions": questions, "min_likes": min_likes, "n": n}
    record |= {
        "folds": folds,
        "costs": interview.costs,
        "exclude": interview.exclude,
        "metrics": list(chosen),
    }
    record["lower_is_better"] = [name for name, metric in chosen.items() if lower_is_better(metric)]
    study = OnboardingStudy("plan", wanted, list(range(max(map(len, results[0].values())))), dealt, record)
    for number, curves in enumerate(results):
        for plan in wanted:
            for count, measures in enumerate(curves[plan]):
                study.record(plan, count, number, measures, 0)
    return study
