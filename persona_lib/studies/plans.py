"""Play each plan of what to ask against one fold's test users."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.attributes import attribute_values
from persona_lib.data.splits import Fold, validation_folds
from persona_lib.models.factorisation.model import PersonalityMF
from persona_lib.models.persona.evidence import Evidence
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import average_precision, contains, rank
from persona_lib.models.search import Climb, Ladder
from persona_lib.onboarding.bank import NO, YES, Bank, Groups, Heard
from persona_lib.onboarding.interview import Interview
from persona_lib.onboarding.questions import KINDS, Wording, about_people
from persona_lib.onboarding.tree import Tree, true_answers
from persona_lib.studies import metrics
from persona_lib.studies.elicitation import Rules
from persona_lib.threads import lazy

#: The kinds of question that each plan chooses among.
PLANS: dict[str, Collection[str]] = {
    "anything": KINDS,
    "items": ["items"],
    "questionnaire": ["questionnaire"],
    "attributes": ["attributes"],
    "paper": [],
    "personality last": ["items", "groups", "attributes"],
    "fixed form": KINDS,
    "tree": [],
    "tree's questions": [],
}
_PAPERS_ITEMS, _TREE_TRIALS, _TREE_USERS = 5, 7, 2000


class _Fitted(Interview, tag="interview-in-a-study"):
    """Keeps its evidence, to describe groups by whichever of their items may be asked about."""

    def _gather(self, *given: Any) -> Evidence:
        self.evidence = super()._gather(*given)
        return self.evidence


class Players:
    """All that is learnt from one fold's training data, for `questions` questions and lists of `n`."""

    def __init__(self, fold: Fold, questions: int, n: int, min_likes: int, **settings: Any) -> None:
        self.fold, self.questions, self.n, self.min_likes = fold, questions, n, min_likes
        self.interview = _Fitted(**settings).fit(fold.training(fold.revealed(0)).select())

    @lazy
    def factorisation(self) -> PersonalityMF:
        return PersonalityMF(seed=self.interview.seed).fit(self.interview.data)

    @lazy
    def tree(self) -> Tree:
        """Tuned by the same game, on validation users."""
        seed, start = self.interview.seed, Tree(min_likes=self.min_likes)
        folds = validation_folds(self.interview.data, seed, _TREE_USERS, min_likes=self.min_likes)
        games = [
            (fold.training(fold.revealed(0)), Rules.of("interview", replace(fold, pool=0), seed + number))
            for number, fold in enumerate(folds)
        ]

        def merit(settings: dict[str, Any]) -> np.ndarray:
            results = []
            for data, rules in games:
                _, listed, scores = Tree(**settings).interview(
                    data, rules.askable, rules.answers, rules.lows, self.questions
                )
                lists = self.lists(scores[-1], rules, listed)
                results.append(average_precision(contains(rules.test, lists), matrices.row_sizes(rules.test)))
            return np.concatenate(results)

        if not games:
            return start
        choices = {"centred": Ladder((True, False), 0), "min_likes": Ladder((1, self.min_likes), 0)}
        climb = Climb(merit, {"smoothing": Ladder.between(1, 1e6), **choices}, [vars(start)], _TREE_TRIALS)
        return Tree(**climb.settings(climb.best))

    def lists(self, scores: np.ndarray, rules: Rules, items: np.ndarray) -> np.ndarray:
        """From scores for these `items`."""
        lists = rank(scores.__getitem__, matrices.empty(*scores.shape), self.n, rules.seed)[0]
        return np.where(lists < 0, -1, items[lists])


class Game:
    """One half of the catalogue to ask about. No answer, even about a group, rests on a like in the other."""

    def __init__(self, players: Players, seed: int) -> None:
        model, fold = players.interview, players.fold
        self.players, self.rules = players, Rules.of("interview", fold, seed)
        askable, lows = self.rules.askable, self.rules.lows
        groups = Groups.among(model.evidence, model.for_questions, askable)
        self.bank = Bank(model.for_questions, groups, model.background, askable, ~askable)
        self.wording = Wording(model.data, self.bank, model.blocks)
        self.likes = matrices.keep_entries(self.rules.answers, askable[fold.likes.indices])
        self.lows = None if lows is None else matrices.keep_entries(lows, askable[lows.indices])
        self.about = attribute_values(about_people(fold.data, model.blocks)[0].iloc[fold.rows])
        self.questionnaire = np.flatnonzero(self.wording.kinds == KINDS.index("questionnaire"))

    def costs(self, plan: str) -> np.ndarray:
        model, others = self.players.interview, set(KINDS) - set(PLANS[plan])
        return self.wording.costs(model.costs, [*model.exclude, *others], strict=False)

    def has(self, plan: str) -> bool:
        if plan in ("paper", "personality last") and not len(self.questionnaire):
            return False
        return not PLANS[plan] or bool(np.isfinite(self.costs(plan)).any())

    def play(self, plan: str) -> list[np.ndarray]:
        """Each user's list before the first question, and after each."""
        if plan == "tree":
            _, listed, scores = self._tree
            return [self.players.lists(step, self.rules, listed) for step in scores]
        return list(map(self._lists, self.interview(plan)))

    def _lists(self, heard: Heard) -> np.ndarray:
        """People who have said the same get the same list, which is made once."""
        firsts, alike = heard.distinct()
        nothing = matrices.empty(len(firsts), self.bank.items)
        return rank(self.bank.scorer(heard.of(firsts)), nothing, self.players.n, self.rules.seed)[0][alike]

    def interview(self, plan: str) -> Iterator[Heard]:
        """What has been heard before the first question, and after each."""
        yield (heard := Heard.nothing(len(self.about)))
        costs, count = self.costs(plan), self.players.questions
        counts = {
            "questionnaire": np.isfinite(costs).sum(),
            "attributes": min(count, np.isfinite(costs).sum()),
        }
        for _ in range(counts.get(plan, count) if PLANS[plan] and plan != "fixed form" else 0):
            yield (heard := self._put(heard, self.bank.next_questions(heard, costs)))
        for questions in self._script(plan, costs, count):
            yield (heard := self._put(heard, np.broadcast_to(questions, len(self.about))))

    def _script(self, plan: str, costs: np.ndarray, count: int) -> Iterator[Any]:
        """The questions that our interview does not choose for each person."""
        if plan in ("paper", "personality last"):
            yield from self.questionnaire
        if plan == "paper":
            profiles = Profiles.of(self.players.interview.data, self.players.fold.rows, known=False)
            scorer = metrics.within(self.players.factorisation.scorer(profiles), self.rules.askable)
            yield from rank(scorer, profiles.seen, _PAPERS_ITEMS, self.rules.seed)[0].T
        if plan == "fixed form":
            yield from [*self.bank.form(count, costs, self.rules.seed), *[-1] * count][:count]
        if plan == "tree's questions":
            yield from self._tree[0].T

    def _put(self, heard: Heard, questions: np.ndarray) -> Heard:
        """Each test user answers truly. Someone who left a question blank skips it."""
        bank, people = self.bank, np.arange(len(questions))
        values = true_answers(self.likes, self.lows, np.clip(questions, 0, bank.items - 1)[:, None])[:, 0]
        if bank.groups:
            group = np.clip(questions - bank.items, 0, len(bank.groups.names) - 1)[:, None]
            is_fan = contains(self.likes @ bank.groups.members, group)[:, 0]
            values = np.where(questions >= bank.items, np.where(is_fan, YES, NO), values)
        if self.about.size:
            about = self.about[people, np.maximum(questions - bank.personal, 0)]
            values = np.where(questions >= bank.personal, about, values)
        return heard.then(questions, np.where(questions < 0, np.nan, values))

    @lazy
    def _tree(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        players = self.players
        return players.tree.interview(
            players.interview.data, self.rules.askable, self.likes, self.lows, players.questions
        )
