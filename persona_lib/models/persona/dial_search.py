"""How `PersonaRecommender` sets its own dials, on validation users inside the training data.

Popularity is the starting point. Each block of signals, and then the answers as a whole, is let in only if it
clearly beats doing without, so that on data where it says nothing, the model stays where it started.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.data.splits import Fold, validation_folds
from persona_lib.models.base import check_likes
from persona_lib.models.persona.conditioning import PLAIN, SMALL, Conditioner, Dials
from persona_lib.models.persona.evidence import Evidence, Features, stacked
from persona_lib.models.persona.shared import taste_space
from persona_lib.models.ranking import contains, rank
from persona_lib.models.search import Climb, Ladder
from persona_lib.models.signals import Encoder, setting_for
from persona_lib.threads import in_parallel, lazy

_CLEARLY, _STEADY = 2.0, 1.5  # standard errors of the paired gain: to let evidence in, and to move a dial
_PLAINLY = 4.0  # and to let it in without asking the other users
_SHORTLIST, _ASKABLE, _QUESTIONS = 1000, 100, 5
_DEEPEST, _FEWEST = 10, 5  # the dials are checked up to this many likes, if this many users can go so far
_CASES, _MOST_DRAWS = 3000, 4  # with fewer users than cases, each reveals other likes in several draws
_TRIALS, _DIP, _TRIAL_USERS = 4, 5, 1000
_LIKES = 2_000_000  # in all the folds' evidence together, which bounds their number
_SCORES = 2_000_000  # for each game, which bounds the users who compare the dials for answers
# AP@10 jumps whenever a like crosses tenth place. This credit for a like at each place falls as AP's does,
# but smoothly, and so tells settings apart on fewer users.
_CREDIT = 1 / (np.arange(20) + 2.0) - 1 / 22
_TRUST = Ladder.between(0.01, 24)
_LADDERS = {  # in the order that they are climbed
    "factors": Ladder((2, 4, 8, 16, 32, 64, 128)),
    "companion_share": Ladder((0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)),
    "activity": Ladder((0.0, 0.1, 0.3, 1.0)),
    "count_weight": Ladder((0.0, 0.3, 0.6, 1.0)),
    "no_weight": Ladder.between(0.06, 16, zero=True),
    "low_weight": Ladder.between(0.06, 16, zero=True),
    "doubt": Ladder.between(0.03, 16),
    "regularization": Ladder.between(0.25, 1e5, stride=4),
    "boldness": Ladder.between(0.06, 64, stride=1),
}
_KIN = Ladder.between(0.01, 8, zero=True)
NOTHING, ASKED = 0, -1  # two games; the others are named by the number of likes that they reveal


class _Game(NamedTuple):
    """What some validation users have said, and the likes that are left to find."""

    people: np.ndarray
    answers: tuple[Matrix, ...]
    seen: Matrix
    hidden: Matrix


class _Others:
    """The evidence from everyone outside one fold. It is gathered only if some trial needs it."""

    def __init__(self, fold: Fold, encoder: Encoder, features: Features, factors: int, seed: int) -> None:
        self.fold, self.signals, self.factors, self.seed = fold, (encoder, features), factors, seed

    def gather(self, factors: int, plain: bool) -> Evidence:
        training = self.fold.training(self.fold.revealed(0))
        space = taste_space(check_likes(training), factors, self.seed, plain, quick=True)
        return Evidence(training, *self.signals, space, self.seed)

    @lazy
    def evidence(self) -> Evidence:
        return self.gather(self.factors, plain=False)

    @lazy
    def plain(self) -> Evidence:
        return self.gather(SMALL, plain=True)

    @lazy
    def by_popularity(self) -> np.ndarray:
        return np.argsort(-self.evidence.popularity, kind="stable")


class _Trial:
    """Some validation users of one fold, and how each fared under every setting that was tried."""

    def __init__(self, fold: Fold, others: _Others, features: np.ndarray, draws: int, seed: int) -> None:
        self.fold, self.others, self.features, self.draws, self.seed = fold, others, features, draws, seed
        self.games: dict[int, tuple[_Game, Matrix]] = {}
        self.tried: dict[tuple[Dials, int, bool], np.ndarray] = {}

    def merits(self, dials: Dials, games: list[int], quick: bool) -> np.ndarray:
        """A row per game, with each user's credit, or NaN. If `quick`, only popular items are ranked."""
        keys = [(_as_used(dials, game), game, quick) for game in games]
        if wanted := [key for key in keys if key not in self.tried]:
            usual = Conditioner(self.others.evidence, dials)
            plain = usual if dials.plain == "never" else Conditioner(self.others.plain, dials.for_plain())
            shortlist = self.others.by_popularity[:_SHORTLIST]
            results = in_parallel(
                lambda key: self._merit(
                    usual if key[0].plain == "never" else plain, key[1], shortlist, quick
                ),
                wanted,
            )
            self.tried.update(zip(wanted, results, strict=True))
        return np.array([self.tried[key] for key in keys])

    def _merit(self, model: Conditioner, name: int, shortlist: np.ndarray, quick: bool) -> np.ndarray:
        if name not in self.games:
            game = self._game(name)
            self.games[name] = game, game.seen[:, shortlist]
        (people, answers, seen, hidden), seen_in_shortlist = self.games[name]
        given = self.features[people] @ model.slopes, model.answers(*answers), shortlist if quick else None
        lists = rank(model.scorer(*given), seen_in_shortlist if quick else seen, len(_CREDIT), self.seed)[0]
        lists = np.where(lists < 0, -1, shortlist[lists]) if quick else lists
        credit = contains(hidden, lists) @ _CREDIT / np.clip(matrices.row_sizes(hidden), 1, 10)
        played = np.bincount(people, minlength=len(self.features))
        return np.bincount(people, credit, len(played)) / np.where(played, played, np.nan)

    def _game(self, name: int) -> _Game:
        rng, sizes = np.random.default_rng([self.seed, name + 1]), matrices.row_sizes(self.fold.likes)
        people = np.tile(np.flatnonzero(sizes >= 2 * name), self.draws if name else 1)
        likes = self.fold.likes[people]
        if name != ASKED:
            owner = matrices.row_of_entries(likes)
            shown = np.argsort(np.argsort(owner + rng.random(likes.nnz))) - likes.indptr[owner] < name
            known = matrices.keep_entries(likes, shown)
            return _Game(people, (known,), known, matrices.keep_entries(likes, ~shown))
        # An interview asks about items that many people like, since the others only ever get a no.
        askable = self.others.by_popularity[:_ASKABLE]
        appeal = 2 * np.log(self.others.evidence.mean[askable] + 1e-9) + rng.gumbel(
            size=(len(people), len(askable))
        )
        questions = askable[np.argsort(-appeal)[:, : min(_QUESTIONS, len(askable) // 2)]]
        asked, likes = matrices.from_lists(questions, likes.shape[1]), matrices.binary(likes)
        yes, lows = asked.multiply(likes), self.fold.data.domain.noes
        noes = asked.multiply(lows[self.fold.rows[people]]) if lows.nnz else asked - yes
        return _Game(people, (yes, noes, asked - yes - noes), asked, likes - yes)


class DialSearch:
    """Climbs one dial at a time, on trials of a few hundred validation users each."""

    def __init__(
        self, data: Dataset, encoder: Encoder, features: Features, fixed: Mapping[str, Any], seed: int
    ) -> None:
        self.data, self.fixed, self.blocks = data, fixed, list(features)
        factors, folds = fixed.get("factors", Dials.factors), validation_folds(data, seed)
        folds = folds[: max(_LIKES // check_likes(data).nnz, 1)]
        draws = int(np.clip(_CASES // max(sum(len(fold.rows) for fold in folds), 1), 1, _MOST_DRAWS))
        self.trials, columns = list[_Trial](), stacked(features, len(data.users))
        for fold in folds:
            others, parts = (
                _Others(fold, encoder, features, factors, seed),
                -(-len(fold.rows) // _TRIAL_USERS),
            )
            for part in range(parts):
                own = fold.only(np.arange(len(fold.rows)) % parts == part)
                self.trials.append(_Trial(own, others, columns[own.rows], draws, seed))

    def best(self) -> Dials:
        popularity = Dials(**self.fixed)
        if not self.trials:
            return popularity
        dials = self._with(popularity, {"lean": 1.0})
        if self.blocks or "lean" not in self.fixed:
            self._gather()
        # What costs a newcomer least comes first, so that traits must add to it.
        for name in dict.fromkeys(setting_for(block, "trust") for block in self.blocks[::-1]):
            usual = self._with(dials, {name: 0.75 if name == "source_trust" else 0.25})
            dials = self._admit(dials, self._climb(usual, {name: _TRUST}, [NOTHING]), [NOTHING])
        dials = self._admit(dials, self._with(dials, {"lean": 0.0}), [NOTHING])
        dials = self._admit(popularity, dials, [NOTHING])

        # Where few users have 20 likes the pool is short, and dials that suit it can overshoot later on.
        counts = np.sort(np.concatenate([matrices.row_sizes(trial.fold.likes) for trial in self.trials]))
        pool, deepest = self.trials[0].fold.pool, min(int(counts[-_FEWEST:][0]) // 2, _DEEPEST)
        hears_noes = self.fixed.get("no_weight") != 0 or self.fixed.get("low_weight") != 0
        games = [ASKED] * hears_noes + sorted({1, pool, max(pool, deepest)})
        scores = np.cumsum([len(trial.features) * trial.draws for trial in self.trials]) * min(
            len(self.data.items), _SHORTLIST
        )
        self.trials = self.trials[: np.searchsorted(scores, _SCORES) + 1]
        self._gather()
        ladders, start = self._for_answers()
        bold = self._with(dials, start)
        if bold.boldness and bold.companion_share:
            self._gather(lambda others: others.evidence.companions)
        for name in ("boldness", *ladders):
            bold = self._climb(bold, {name: ladders[name]}, [NOTHING, *games])
        # Someone who holds the boldness expects it to act, and the plain covariance has none.
        if len(self.data.items) <= SMALL and "boldness" not in self.fixed:
            bold = self._climb(bold, {"plain": Ladder(PLAIN, 0)}, games, clearly=0)
        return self._admit(dials, bold, games)

    @property
    def _first(self) -> list[_Trial]:
        """A third of the users, who are enough where the answer is plain."""
        return self.trials[: -(-len(self.trials) // 3)]

    def _gather(self, part: Callable[[_Others], object] = lambda others: others.by_popularity) -> None:
        """Trials share their fold's evidence, which must be there before they run side by side."""
        in_parallel(part, list({trial.others: 0 for trial in self.trials}))

    def _for_answers(self) -> tuple[dict[str, Ladder], dict[str, Any]]:
        """The dials that can make a difference here, and where to start from."""
        evidence, groups = self.trials[0].others.evidence, self.data.domain.groups
        is_small = len(self.data.items) <= SMALL
        ladders = {f"item_trust {name}": _KIN for name in groups} | _LADDERS
        start = {"factors": 128, "boldness": 1.5, "regularization": 16.0, "no_weight": 1.0, "low_weight": 1.0}
        start |= {"doubt": 0.375 if is_small else 0.75, "activity": 0.3}
        start |= {"companion_share": 0.0 if is_small else 0.2, "count_weight": 0.3}
        start |= {f"item_trust {name}": 0.125 for name in groups}
        if (evidence.likes.data == 1).all():
            del ladders["count_weight"], start["count_weight"]
        if evidence.unrated is None or not evidence.unrated.any():
            del ladders["low_weight"], start["low_weight"]
        if is_small:
            del ladders["companion_share"]
        return ladders, start

    def _with(self, dials: Dials, changes: Mapping[str, Any]) -> Dials:
        """The dials with these changes, of which "item_trust artist" is one entry of `item_trust`."""
        values = _flat(dials) | dict(changes)
        kin = tuple((name.partition(" ")[2], values.pop(name)) for name in list(values) if " " in name)
        values |= {"item_trust": kin, **self.fixed}
        return Dials(**values)

    def _climb(
        self, dials: Dials, ladders: dict[str, Ladder], games: list[int], clearly: float = _STEADY
    ) -> Dials:
        """The settings with the most credit over the games. A dip below popularity counts several times."""

        def weighed(settings: Dials, trials: list[_Trial]) -> np.ndarray:
            gains = self._gains(settings, Dials(), games, trials, quick=True)
            played = np.maximum(np.isfinite(gains).mean(axis=1), 1e-9)
            gains = np.nan_to_num(gains)
            return np.where(gains.sum(axis=1) < 0, _DIP / played, 1) @ gains

        def merit(changes: dict[str, Any]) -> np.ndarray | None:
            """What is not ahead on a third of the users will hardly be clearly ahead on them all."""
            new, first = self._with(dials, changes), self._first
            if clearly and tried and weighed(new, first).sum() <= weighed(tried[0], first).sum():
                return None
            tried.append(new)
            return weighed(new, self.trials)

        tried: list[Dials] = []
        free = {name: ladder for name, ladder in ladders.items() if name.split()[0] not in self.fixed}
        climb = Climb(merit, free, [_flat(dials)], _TRIALS * len(free), clearly) if free else None
        return self._with(dials, climb.settings(climb.best) if climb else {})

    def _admit(self, current: Dials, candidate: Dials, games: list[int]) -> Dials:
        """The candidate, if it clearly gains over the games together and trails popularity in none."""
        if candidate == current:
            return current
        early = (
            self._gains(candidate, current, games, self._first),
            self._gains(candidate, Dials(), games, self._first),
        )
        if all(
            len(row) > _FEWEST and row.mean() > _PLAINLY * stats.sem(row)
            for row in map(_played, np.vstack(early))
        ):
            return candidate
        safe = (np.nansum(self._gains(candidate, Dials(), games, self.trials), axis=1) >= 0).all()
        gains = np.nansum(self._gains(candidate, current, games, self.trials), axis=0)
        return candidate if safe and gains.mean() > _CLEARLY * stats.sem(gains) else current

    def _gains(
        self, dials: Dials, other: Dials, games: list[int], trials: list[_Trial], quick: bool = False
    ) -> np.ndarray:
        """A row per game and a column per user."""

        def merits(dials: Dials) -> np.ndarray:
            if not (dials.boldness or any(map(dials.trust, self.blocks))):
                dials = replace(dials, factors=1)  # popularity has no use for the others
            # With no answers, or with these ignored, a top ten rarely reaches past the shortlist.
            short = quick or not dials.boldness or len(self.data.items) <= _SHORTLIST
            return np.hstack(in_parallel(lambda trial: trial.merits(dials, games, short), trials))

        return merits(dials) - merits(other)


def _played(gains: np.ndarray) -> np.ndarray:
    return gains[np.isfinite(gains)]


def _flat(dials: Dials) -> dict[str, Any]:
    return vars(dials) | {f"item_trust {name}": trust for name, trust in dials.item_trust}


def _as_used(dials: Dials, game: int) -> Dials:
    """Settings that differ only in what a game does not use share one run of it."""
    if game != ASKED and dials.plain == "asked":
        dials = replace(dials, plain="never")
    if game == NOTHING:
        trusts = dials.trait_trust, dials.attribute_trust, dials.source_trust
        return Dials(dials.lean, *trusts, factors=dials.factors)
    return (
        replace(dials, count_weight=0.0) if game == ASKED else replace(dials, no_weight=1.0, low_weight=0.0)
    )
