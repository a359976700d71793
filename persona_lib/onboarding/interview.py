"""One interview over every kind of question. Chapter 12 works through it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from persona_lib.data.dataset import TABLES, Dataset
from persona_lib.errors import InputError, check_whole
from persona_lib.models.persona.evidence import Evidence, Features
from persona_lib.models.persona.model import PersonaRecommender
from persona_lib.models.ranking import rank
from persona_lib.models.signals import Encoder, setting_for
from persona_lib.onboarding.background import Background
from persona_lib.onboarding.bank import NO, YES, Bank, Groups
from persona_lib.onboarding.questions import Question, Wording, about_people

Answers = Mapping[str, Any] | None


@dataclass(eq=False, repr=False)
class Interview(PersonaRecommender, tag="interview", keeps="costs exclude blocks groups background"):
    """A `PersonaRecommender` that can also ask: about an item, a group of items, personality or an attribute.

    It asks whatever should improve this person's list the most for its cost. `costs` maps "items", "groups",
    "questionnaire" or "attributes", an attribute's name or a question's id to a cost, where the rest cost 1.
    What `exclude` names in the same way is never asked.

    It keeps no state. `answers` is a dict from each question's id to its answer, fit for JSON.
    """

    _: KW_ONLY
    costs: Mapping[str, float] | None = None
    exclude: Collection[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.costs, Mapping | None):
            raise InputError("costs must map names to numbers, such as {'attributes': 3}.")
        self.costs = None if self.costs is None else dict(self.costs)
        if not isinstance(self.exclude, Iterable | None):
            raise InputError("exclude must list names, such as ['attributes'].")
        names = () if self.exclude is None else self.exclude
        self.exclude = (names,) if isinstance(names, str) else tuple(names)

    @classmethod
    def of(cls, model: PersonaRecommender) -> Self:
        """An interview with a fitted model's dials. Without the model's users, it asks about items only."""
        if isinstance(model, cls):
            return model
        if not isinstance(model, PersonaRecommender):
            raise InputError(f"Interview.of takes a fitted PersonaRecommender, not a {type(model).__name__}.")
        if model.data.users.empty:
            interview = cls(**model.settings)
            vars(interview).update(vars(model), blocks=(), groups=None, background=None)
            return interview
        return cls(**model.settings | model.dials).fit(model.data)

    def asking(self, costs: Mapping[str, float] | None = None, exclude: Collection[str] = ()) -> Self:
        """The same fitted interview with these costs and exclusions in place of its own."""
        self.check_fitted()
        other = self.clone(costs=costs, exclude=exclude)
        vars(other).update(
            {
                name: getattr(self, name)
                for name in (
                    "_data",
                    "conditioner",
                    "plain_conditioner",
                    "blocks",
                    "groups",
                    "background",
                    "_wording",
                )
            }
        )
        _ = other._prices
        return other

    def next_question(self, answers: Answers = None) -> Question | None:
        """The best question after these answers, or None if no answer could change the list."""
        wording = self._wording
        (number,) = wording.bank.next_questions(wording.heard(answers), self._prices)
        return wording.question(number) if number >= 0 else None

    def question(self, id: str) -> Question:
        """The question with this id."""
        return self._wording.question(self._wording.number(id))

    def form(self, questions: int = 5) -> list[Question]:
        """One fixed set of questions for everybody, the best first, for a product that cannot adapt."""
        numbers = self._wording.bank.form(
            check_whole("questions", questions, 0, 1000), self._prices, self.seed
        )
        return [self._wording.question(number) for number in numbers]

    def list_for(self, answers: Answers = None, n: int = 10) -> pd.DataFrame:
        """The best `n` items after these answers, as columns `item`, `name` and `score`."""
        bank, heard = self._wording.bank, self._wording.heard(answers)
        judged = heard.matrix(0, bank.items, YES) + heard.matrix(0, bank.items, NO)
        (best,), (scores,), _ = rank(
            bank.scorer(heard), judged, min(check_whole("n", n), bank.items), self.seed
        )
        items = self.data.items[best[best >= 0]]
        return pd.DataFrame(
            {"item": items, "name": list(map(self.data.item_name, items)), "score": scores[best >= 0]}
        )

    def worths(self, answers: Answers = None) -> pd.DataFrame:
        """The questions that were weighed, the best first: `id`, `kind`, `name`, and `worth` over cost."""
        wording = self._wording
        (numbers,), (worths,), _ = wording.bank.weigh(wording.heard(answers), self._prices)
        order = np.argsort(-worths, kind="stable")[: (worths > 0).sum()]
        rows = [(q.id, q.kind, q.name) for q in map(wording.question, numbers[order])]
        return pd.DataFrame(rows, columns=["id", "kind", "name"]).assign(worth=worths[order])

    def fit(self, data: Dataset) -> Self:
        super().fit(data)
        _ = self._prices  # a misspelt exclusion must not wait for the first newcomer
        return self

    def _gather(self, data: Dataset, encoder: Encoder, features: Features, *rest: Any) -> Evidence:
        evidence = super()._gather(data, encoder, features, *rest)
        wanted = [block for block in features if getattr(self, setting_for(block, "trust")) != 0]
        self.blocks = tuple(block for block in wanted if block in TABLES)
        table, attributes = about_people(data, self.blocks)
        model = self.for_questions
        self.background = (
            Background(table, attributes, evidence, model.loadings.shape[1], model.dials.factors)
            if table.shape[1]
            else None
        )
        self.groups = Groups.among(evidence, model, np.ones(len(data.items), bool))
        for stale in ("_wording", "_prices"):
            vars(self).pop(stale, None)
        return evidence

    def _for_newcomers(self) -> Self:
        model = super()._for_newcomers()
        vars(model).pop("_wording", None)
        return model

    @cached_property
    def _wording(self) -> Wording:
        everything = np.ones(len(self.data.items), bool)
        return Wording(
            self.data,
            Bank(self.for_questions, self.groups, self.background, everything, everything),
            self.blocks,
        )

    @cached_property
    def _prices(self) -> np.ndarray:
        return self._wording.costs(self.costs, self.exclude)
