"""Questions and answers as people and web pages see them, to and from their numbers in a `Bank`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.attributes import is_category
from persona_lib.data.dataset import Dataset
from persona_lib.data.ids import as_id
from persona_lib.errors import InputError, check_choice, check_number, some
from persona_lib.onboarding.bank import NO, UNFAMILIAR, YES, Bank, Heard

KINDS = ("items", "groups", "questionnaire", "attributes")
SKIP = "skip"
_EPOCH = date(1970, 1, 1).toordinal()
_WORDS = {"yes": YES, "no": NO, "don't know": UNFAMILIAR}


@dataclass(frozen=True)
class Question:
    """The answer is one of `options` or, with none, a number or a date. "skip" is always an answer."""

    id: str
    kind: str
    name: str
    text: str
    options: tuple[str, ...]


def about_people(data: Dataset, blocks: Collection[str]) -> tuple[pd.DataFrame, int]:
    """A column for each attribute, and then for each question or, where only scores are known, each trait."""
    attributes = data.attributes.iloc[:, : None if "attributes" in blocks else 0]
    asked = data.traits if data.answers is None else data.answers
    asked = asked.iloc[:, : None if "traits" in blocks else 0].set_axis(attributes.index)
    return pd.concat([attributes, asked], axis=1), attributes.shape[1]


class Wording:
    """The ids are "item:…", "group:genre:…", "attribute:…" and "questionnaire:…"."""

    def __init__(self, data: Dataset, bank: Bank, blocks: Collection[str]) -> None:
        self.data, self.bank, self.others = data, bank, []
        for attribute, code in bank.groups.names if bank.groups else ():
            value = data.item_attributes[attribute].cat.categories[code]
            text = f"Do you like anything whose {attribute} is {value}?"
            self.others.append(
                Question(
                    f"group:{attribute}:{value}", "groups", f"{value} ({attribute})", text, ("yes", "no")
                )
            )
        self.table, attributes = about_people(data, blocks)
        self.types = [column.dtype for _, column in self.table.items()]
        for place, knots in enumerate(bank.background.levels.knots if bank.background else ()):
            name, column = self.table.columns[place], self.table.iloc[:, place]
            if place >= attributes:
                self.others.append(self._of_questionnaire(name, place - attributes))
                continue
            options = (*column.cat.categories[knots.astype(int)], "other") if is_category(column) else ()
            text = f"What is your {name}{' (as in 1990-01-31)' * (column.dtype.kind == 'M')}?"
            self.others.append(
                Question(f"attribute:{name}", "attributes", name, text, tuple(dict.fromkeys(options)))
            )
        self.numbers = {question.id: bank.items + place for place, question in enumerate(self.others)}
        self.kinds = np.array([0] * bank.items + [KINDS.index(question.kind) for question in self.others])

    def question(self, number: int) -> Question:
        if number >= self.bank.items:
            return self.others[number - self.bank.items]
        name = self.data.item_name(item := self.data.items[number])
        return Question(f"item:{item}", "items", name, f"Do you like {name}?", tuple(_WORDS))

    def number(self, question: object) -> int:
        kind, _, item = str(question).partition(":")
        if kind == "item" and item in self.data.items:
            return int(self.data.items.get_loc(item))
        if question not in self.numbers:
            raise InputError(f"There is no question {question!r}. Use the id that next_question gives.")
        return self.numbers[str(question)]

    def heard(self, answers: Mapping[str, Any] | None) -> Heard:
        if not isinstance(answers, Mapping | None):
            raise InputError(
                "answers must map each question's id to its answer, such as {'item:jazz': 'yes'}."
            )
        numbers = [self.number(question) for question in answers or ()]
        values = map(self._value, numbers, (answers or {}).values())
        return Heard(np.array([numbers], int), np.array([list(values)], float))

    def costs(
        self, costs: Mapping[str, float] | None, exclude: Collection[str], strict: bool = True
    ) -> np.ndarray:
        """Each question's cost. A name is a kind, an attribute or an id, and the narrower one wins.

        Unless `strict`, an id may be of a group that is not on offer here.
        """
        named = {
            name: check_number(f"The cost of {name}", cost, 1e-6, 1e6) for name, cost in (costs or {}).items()
        }
        vector = np.ones(self.bank.count)
        for name in sorted(named, key=lambda name: name not in KINDS):
            vector[self._named(name, strict)] = named[name]
        for name in [exclude] if isinstance(exclude, str) else exclude:
            vector[self._named(name, strict)] = np.inf
        return vector

    def _named(self, name: str, strict: bool) -> np.ndarray | list[int]:
        if name in KINDS:
            return self.kinds == KINDS.index(name)
        if ":" in str(name):
            return [self.number(name)] if strict or name in self.numbers or name[:5] == "item:" else []
        check_choice(
            "kind of question or attribute", name, [*KINDS, *self.data.attributes, *self.data.item_attributes]
        )
        return [
            at
            for id, at in self.numbers.items()
            if id == f"attribute:{name}" or id.startswith(f"group:{name}:")
        ]

    def _of_questionnaire(self, name: str, place: int) -> Question:
        form = self.data.questionnaire
        if self.data.answers is None or form is None:
            text = "What is your score for {}, from {:g} to {:g}?".format(name, *self.data.trait_scale)
            return Question(f"questionnaire:{name}", "questionnaire", f"the score for {name}", text, ())
        # Only the keys come with the library. The wording is its makers'.
        traits = [trait for trait, key in form.keys.items() if place + 1 in np.abs(key)]
        label = f"question {place + 1} of the questionnaire" + "".join(
            f" ({t.replace('_', ' ')})" for t in traits[:1]
        )
        text = f"Your answer to {label}, from 1 (disagree) to {form.points} (agree)?"
        return Question(
            f"questionnaire:{name}", "questionnaire", label, text, tuple(map(str, range(1, form.points + 1)))
        )

    def _value(self, number: int, answer: object) -> float:
        question = self.question(number)
        word = (
            {True: "yes", False: "no"}[bool(answer)]
            if isinstance(answer, bool | np.bool_)
            else as_id(answer).strip()
        )
        spelt = {option.casefold(): option for option in question.options} | {o: o for o in question.options}
        option = spelt.get(word) or spelt.get(word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
        if answer is None or word.casefold() == SKIP:
            return math.nan
        if question.options and option is None:
            options = some([*question.options, SKIP], 12)
            raise InputError(f"The answer to {question.id} is one of {options}, not {answer!r}.")
        if number < self.bank.personal:
            return _WORDS[str(option)]
        kind = self.types[number - self.bank.personal]
        if isinstance(kind, pd.CategoricalDtype):
            return float(kind.categories.get_loc(option)) if option in kind.categories else math.nan
        low, high = (
            self.data.trait_scale if question.kind == "questionnaire" and not option else (-1e18, 1e18)
        )
        try:
            value = float(date.fromisoformat(word).toordinal() - _EPOCH) if kind.kind == "M" else float(word)
        except ValueError:
            wanted = "a date such as 1990-01-31" if kind.kind == "M" else "a number"
            raise InputError(
                f"The answer to {question.id} is {wanted}, or {SKIP!r}, not {answer!r}."
            ) from None
        return check_number(f"The answer to {question.id}", value, low, high)
