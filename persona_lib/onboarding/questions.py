"""Questions and answers as people and web pages see them, to and from their numbers in a `Bank`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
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


def about_item(data: Dataset, item: str) -> Question:
    name = data.item_name(item)
    return Question(f"item:{item}", "items", name, f"Do you like {name}?", tuple(_WORDS))


def about_people(data: Dataset, blocks: Collection[str]) -> tuple[pd.DataFrame, int]:
    """A column for each attribute, and then for each question or, where only scores are known, each trait."""
    attributes = data.attributes.iloc[:, : None if "attributes" in blocks else 0]
    asked = data.traits if data.answers is None else data.answers
    asked = asked.iloc[:, : None if "traits" in blocks else 0].set_axis(attributes.index)
    if (
        data.answers is not None and data.questionnaire and "traits" in blocks
    ):  # a trait may have been left out
        keyed = [abs(number) for trait in data.traits for number in data.questionnaire.keys.get(trait, ())]
        asked = asked * np.where(np.isin(np.arange(asked.shape[1]) + 1, keyed), 1, np.nan)
    return pd.concat([attributes, asked], axis=1), attributes.shape[1]


class Wording:
    """The ids are "item:…", "group:genre:…", "attribute:…" and "questionnaire:…"."""

    def __init__(self, data: Dataset, bank: Bank, blocks: Collection[str]) -> None:
        self.data, self.bank, self.others = data, bank, []
        self.codes: dict[str, dict[str, float]] = {}  # of the options of each question about a category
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
            codes = self.codes[f"attribute:{name}"] = _codes(column, knots) if is_category(column) else {}
            text = f"What is your {name}{' (as in 1990-01-31)' * (column.dtype.kind == 'M')}?"
            self.others.append(Question(f"attribute:{name}", "attributes", name, text, tuple(codes)))
        self.numbers = {question.id: bank.items + place for place, question in enumerate(self.others)}
        self.kinds = np.array([0] * bank.items + [KINDS.index(question.kind) for question in self.others])

    def question(self, number: int) -> Question:
        if number >= self.bank.items:
            return self.others[number - self.bank.items]
        return about_item(self.data, self.data.items[number])

    def number(self, question: object) -> int:
        kind, _, item = str(question).partition(":")
        if kind == "item" and item in self.data.items:
            return int(self.data.items.get_loc(item))
        if str(question) not in self.numbers:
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
        for name in sorted(named, key=lambda name: (name not in KINDS, name not in self._attributes)):
            vector[self._named(name, strict)] = named[name]
        for name in [exclude] if isinstance(exclude, str) else exclude:
            vector[self._named(name, strict)] = np.inf
        return vector

    def _named(self, name: str, strict: bool) -> np.ndarray | list[int]:
        if name in KINDS:
            return self.kinds == KINDS.index(name)
        if ":" in str(name) and name not in self._attributes:
            return [self.number(name)] if strict or name in self.numbers or name[:5] == "item:" else []
        check_choice("kind of question or attribute", name, [*KINDS, *self._attributes])
        groups = enumerate(self.bank.groups.names if self.bank.groups else (), self.bank.items)
        own = [number for id, number in self.numbers.items() if id == f"attribute:{name}"]
        return own + [number for number, (attribute, _) in groups if attribute == name]

    @cached_property
    def _attributes(self) -> list[str]:
        return [*self.data.attributes, *self.data.item_attributes]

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
        question, word = self.question(number), as_id(answer).strip()
        if (pd.api.types.is_scalar(answer) and pd.isna(answer)) or word.casefold() in (SKIP, ""):
            return math.nan
        if question.options:
            word = _option(question, answer)
            if number < self.bank.personal:
                return _WORDS[word]
            return self.codes[question.id][word] if question.id in self.codes else float(word)
        is_date = self.types[number - self.bank.personal].kind == "M"
        try:
            value = float(datetime.fromisoformat(word).toordinal() - _EPOCH if is_date else word)
        except ValueError:
            value = math.nan
        if not abs(value) < 1e18:
            wanted = "a date such as 1990-01-31" if is_date else "a number"
            raise InputError(f"The answer to {question.id} is {wanted}, or {SKIP!r}, not {answer!r}.")
        if question.kind == "questionnaire":
            check_number(f"The answer to {question.id}", value, *self.data.trait_scale)
        return value


def _codes(column: pd.Series, common: np.ndarray) -> dict[str, float]:
    """The common categories, and "other" for the rest. One that would read as a skip is put in quotes."""
    codes = {}
    for code in common:
        name = column.cat.categories[int(code)]
        codes[f'"{name}"' if _loosely(name) in (SKIP, "") else name] = float(code)
    return codes if "other" in map(_loosely, codes) else codes | {"other": math.nan}


def _loosely(word: str) -> str:
    return word.strip().casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _option(question: Question, answer: object) -> str:
    """The option that is meant: as it is spelt if possible, or else in any case."""
    words = [as_id(answer), *(["yes" if answer else "no"] if isinstance(answer, bool | np.bool_) else [])]
    spelt = {_loosely(option): option for option in question.options}
    for word in words:
        if option := word if word in question.options else spelt.get(_loosely(word)):
            return option
    options = some([*question.options, SKIP], 12)
    raise InputError(f"The answer to {question.id} is one of {options}, not {answer!r}.")
