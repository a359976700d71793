"""Every question that can be asked, by number, with what its answer does and what it is worth.

The items come first, then the groups of items, then the questions about the person.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from persona_lib.data import matrices
from persona_lib.data.attributes import SMALLEST_GROUP
from persona_lib.data.matrices import Matrix
from persona_lib.elicitation.adaptive import expected_gain, likeliest, patience_for
from persona_lib.models.persona.conditioning import Answers, Conditioner
from persona_lib.models.persona.evidence import Evidence
from persona_lib.models.scorers import Scorer
from persona_lib.onboarding.background import Background, same_rows
from persona_lib.storage.format import Saveable
from persona_lib.threads import in_parallel, lazy, row_blocks

YES, NO, UNFAMILIAR = 1.0, 0.0, -1.0

_SHORTLIST, _MOST_GROUPS = 1000, 500  # only the most popular can be worth a question, or reach a list's top
_ITEMS, _GROUPS, _CONTENDERS = 100, 40, 60  # of those, each person's likeliest are weighed
_SIMULATED = 64


class Heard(NamedTuple):
    """A row per person: the numbers of the questions put, or −1, and the answers, with NaN for a skip."""

    questions: np.ndarray
    values: np.ndarray

    @classmethod
    def nothing(cls, people: int) -> "Heard":
        return cls(np.zeros((people, 0), int), np.zeros((people, 0)))

    def then(self, questions: np.ndarray, values: np.ndarray) -> "Heard":
        return Heard(np.column_stack([self.questions, questions]), np.column_stack([self.values, values]))

    def of(self, people: np.ndarray) -> "Heard":
        return Heard(self.questions[people], self.values[people])

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first person with each set of answers, and everyone's place among those."""
        alike, places = same_rows(np.hstack(self)), np.empty(len(self.questions), int)
        places[np.concatenate(alike)] = np.repeat(np.arange(len(alike)), list(map(len, alike)))
        return np.array([people[0] for people in alike]), places

    def matrix(self, first: int, count: int, value: float) -> Matrix:
        """Who gave this answer to each of `count` questions from `first` on."""
        given = (self.questions >= first) & (self.questions < first + count) & (self.values == value)
        indptr, columns = np.append(0, given.sum(axis=1).cumsum()), self.questions[given] - first
        return Matrix((np.ones(len(columns), np.float32), columns, indptr), shape=(len(given), count))


class Groups(Saveable, tag="groups", keeps="names mean loadings noise"):
    """The event "likes something in it", for the most popular values of the item attributes."""

    def __init__(self, evidence: Evidence, model: Conditioner, askable: np.ndarray) -> None:
        names = [(name, value) for name, table in evidence.groups.items() for value in range(table.shape[1])]
        members = sparse.hstack([matrices.empty(len(askable), 0), *evidence.groups.values()], format="csr")
        fans = matrices.binary(evidence.likes @ matrices.keep_rows(members, askable))
        counts = matrices.column_sizes(fans) * (matrices.column_sizes(members) > 1)
        kept = np.argsort(-counts, kind="stable")[: min(_MOST_GROUPS, (counts >= SMALLEST_GROUP).sum())]
        self.names, self.members = (
            [names[place] for place in kept],
            matrices.keep_rows(members, askable)[:, kept],
        )
        mean, loadings = evidence.space.events(fans[:, kept])
        self.mean, dials = np.minimum(mean, np.float32(0.95)), model.dials
        activity = [np.float32(dials.activity**0.5) * self.mean] * (dials.activity > 0)
        self.loadings = np.column_stack([loadings[:, : dials.factors], *activity])
        # However well the directions explain single items, they leave much of a group unexplained.
        self.noise = (
            max(dials.doubt, 0.5) * self.mean + dials.regularization * evidence.space.one_like
        ).astype("f")

    @classmethod
    def among(cls, evidence: Evidence, model: Conditioner, askable: np.ndarray) -> "Groups | None":
        """The groups, as far as the askable items go, if any has fans enough."""
        groups = cls(evidence, model, askable) if evidence.groups else None
        return groups if groups and groups.names else None


class Bank:
    """Questions are about the `askable` items, and aim at a list of the `listed` ones."""

    def __init__(
        self,
        model: Conditioner,
        groups: Groups | None,
        background: Background | None,
        askable: np.ndarray,
        listed: np.ndarray,
    ) -> None:
        self.plain, self.groups, self.background = model, groups, background
        order = np.argsort(-model.base, kind="stable")
        self.askable, self.listed = (order[mask[order]][:_SHORTLIST] for mask in (askable, listed))
        self.items, self.is_listed = len(model.base), listed
        self.personal = self.items + (
            len(groups.names) if groups else 0
        )  # the first question about the person
        self.count = self.personal + (len(background.levels.knots) if background else 0)
        self.model = (
            model.with_groups(groups.names, groups.mean, groups.loadings, groups.noise) if groups else model
        )

    def scorer(self, heard: Heard) -> Scorer:
        return self._listing.scorer(*self._state(heard))

    def next_questions(self, heard: Heard, costs: np.ndarray) -> np.ndarray:
        """The question with the most worth for its cost, for each person, or −1 if none can move the list."""
        firsts, places = heard.distinct()

        def choose(block: slice) -> np.ndarray:
            questions, worth, _ = self.weigh(heard.of(firsts[block]), costs)
            return np.where(worth.max(axis=1) > 0, questions[np.arange(len(worth)), worth.argmax(axis=1)], -1)

        blocks = row_blocks(len(firsts), max(32, 20_000 // len(self.listed)))
        return np.concatenate(in_parallel(choose, blocks))[places]

    def form(self, count: int, costs: np.ndarray, seed: int) -> list[int]:
        """The same questions for everybody, each the best on average after those before it.

        The people who answer are drawn from the model, so this needs no user's row.
        """
        rng, heard = np.random.default_rng(seed), Heard.nothing(_SIMULATED)
        for _ in range(count):
            questions, worth, chance = self.weigh(heard, costs)
            totals = np.bincount(questions.ravel(), worth.ravel())
            if totals[best := int(totals.argmax())] <= 0:
                break
            if self.background and best >= self.personal:
                values = self.background.typical(best - self.personal, _SIMULATED, rng)
            else:
                values = np.where(
                    rng.random(_SIMULATED) < (chance * (questions == best)).max(axis=1), YES, NO
                )
            heard = heard.then(np.full(_SIMULATED, best), values)
        return heard.questions[0].tolist()

    def weigh(self, heard: Heard, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each person's candidate questions, their worth over their cost, and the chance of a yes."""
        model, (prior, answers) = self.model, self._state(heard)
        people = np.arange(len(prior))
        scores = model.scorer(prior, answers, self._scored)(slice(0, len(prior)))

        def best(
            questions: np.ndarray, chance: np.ndarray, count: int, done: np.ndarray
        ) -> tuple[np.ndarray, ...]:
            chance = np.where((questions[:, None] == done[:, None]).any(axis=2), -np.inf, chance)
            places = likeliest(chance, count)
            return places, chance[people[:, None], places]

        judged = np.where((heard.values == YES) | (heard.values == NO), heard.questions, -1)
        places, now = best(
            self.listed, scores[:, np.searchsorted(self._scored, self.listed)], _CONTENDERS, judged
        )
        ranked, now = model.loadings[self.listed[places]], now[:, None]
        parts = [(np.zeros((len(people), 1), int), *np.zeros((2, len(people), 1)))]
        pools = [(self.askable, scores[:, np.searchsorted(self._scored, self.askable)], _ITEMS, 0)]
        if self.groups:
            taste = prior + model.weights(answers, prior) @ model.loadings
            chances = self.groups.mean + taste @ self.groups.loadings.T
            pools.append((np.arange(self.items, self.personal), chances, _GROUPS, len(self.askable)))
        for pool, chances, count, start in pools:
            if not (allowed := np.isfinite(costs[pool])).any():
                continue
            own, chance = best(pool, np.where(allowed, chances, -np.inf), count, heard.questions)
            questions, cells = pool[own], (start + own[:, :, None], places[:, None])
            rows = self._rows(questions)
            loadings = model.loadings[rows]
            left = model.untaught(answers, people, loadings)
            spread = np.einsum("pjk,pjk->pj", left, loadings) + model.noise[rows]
            moves = left @ (ranked * model.reach).swapaxes(1, 2)
            if (companions := self._direct[0]) is not None:
                moves += companions[cells]
            moves /= spread[..., None]
            if (lifts := self._direct[1]) is not None:
                moves += lifts[cells] * np.maximum(now, 0)
            itself = questions[:, :, None] == self.listed[places][:, None]  # once judged, it leaves the list
            yes = np.clip(chance, 0.01, 0.95)
            worth = _worth(np.where(itself, -np.inf, now), moves * ~itself, yes, self.items)
            parts.append((questions, worth * np.isfinite(chance), yes))
        if self.background and np.isfinite(costs[self.personal :]).any():
            shifts = self.background.moves(self._about(heard))
            # Answers about items have already replaced a part of what the background could suggest.
            replaced = shifts - model.untaught(answers, people, shifts)
            moves = (shifts - model.reach * replaced) @ ranked.swapaxes(1, 2)
            by_column = _worth(now, 2 * moves, np.full(moves.shape[:2], 0.5, np.float32), self.items)
            questions = np.tile(np.arange(self.personal, self.count), (len(people), 1))
            worth = by_column @ (self.background.question_of[:, None] == questions[0] - self.personal)
            parts.append(
                (questions, worth * (questions[..., None] != heard.questions[:, None]).all(axis=2), 0 * worth)
            )
        questions, worth, chance = map(np.hstack, zip(*parts, strict=True))
        return questions, worth / costs[questions], chance

    def _state(self, heard: Heard) -> tuple[np.ndarray, Answers]:
        model, first = self.model, len(self.plain.expected)
        of_items = [heard.matrix(0, self.items, value) for value in (YES, NO)]
        unfamiliar = heard.matrix(0, self.items, UNFAMILIAR) if (heard.values == UNFAMILIAR).any() else None
        others = [
            (heard.matrix(self.items, self.personal - self.items, value), first, value, weight)
            for value, weight in ((YES, 1.0), (NO, model.dials.no_weight))
            if self.groups
        ]
        answers = model.answers(of_items[0], of_items[1], unfamiliar, others)
        answers.boldness[:] = 1  # the background has been shrunk already, and needs no stretching
        if self.background:
            return self.background.taste(self._about(heard)), answers
        return np.zeros((len(heard.values), model.loadings.shape[1]), np.float32), answers

    def _about(self, heard: Heard) -> np.ndarray:
        values = np.full((len(heard.values), self.count - self.personal), np.nan)
        person, step = np.nonzero(heard.questions >= self.personal)
        values[person, heard.questions[person, step] - self.personal] = heard.values[person, step]
        return values

    def _rows(self, questions: np.ndarray) -> np.ndarray:
        """The rows of the loadings, where low ratings may lie between the items and the groups."""
        return questions + (questions >= self.items) * (len(self.plain.expected) - self.items)

    @lazy
    def _listing(self) -> Conditioner:
        return self.model if self.is_listed.all() else self.model.listing(self.is_listed)

    @lazy
    def _scored(self) -> np.ndarray:
        return np.union1d(self.askable, self.listed)

    @lazy
    def _direct(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """What each item or group does to each listed item as a companion, and as kin."""
        model, companions, lifts = self.model, None, None
        if share := model.dials.boldness * model.dials.companion_share:
            companions = share * model.companions[self.askable][:, self.listed].toarray()
            companions = np.pad(companions, ((0, self.personal - self.items), (0, 0)))
        if model.kin:
            rows = self._rows(np.append(self.askable, np.arange(self.items, self.personal)))
            lifts = (model.groups[0][rows] @ model.groups[1][:, self.listed]).toarray()
        return companions, lifts


def _worth(now: np.ndarray, moves: np.ndarray, yes: np.ndarray, items: int) -> np.ndarray:
    """What cannot reorder the list alone may with the next answer, so any movement counts a little."""
    movement = yes * (1 - yes) * np.einsum("pji,pji->pj", moves, moves)
    return np.maximum(expected_gain(now, moves, yes, patience_for(items)), 0) + 1e-3 * movement
