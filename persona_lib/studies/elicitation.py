"""The active-learning study of the 2016 paper's section 5.2, and the interview, where "no" counts."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from persona_lib.data import matrices
from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.data.matrices import Matrix
from persona_lib.data.splits import Fold
from persona_lib.elicitation.base import Strategy
from persona_lib.errors import InputError, check_choice, check_whole
from persona_lib.models.base import Recommender
from persona_lib.models.factorisation.model import ImplicitMF
from persona_lib.models.persona.model import PersonaRecommender
from persona_lib.models.ranking import LIST_LENGTH, rank
from persona_lib.studies.metrics import (
    ACCURACY,
    NOVELTY,
    Metrics,
    average_popularity,
    check_metrics,
    spread,
    within,
)
from persona_lib.studies.protocol import Control, Learner, Measured, check_methods, run_study, with_controls
from persona_lib.studies.results import Study
from persona_lib.studies.seeds import over_seeds

PROTOCOLS = ("paper", "interview")


@dataclass(frozen=True)
class Rules:
    """One fold's game: what may be asked and ranked, the likes that answer, and those that judge.

    With `lows`, only those are answered "no", and the rest of the catalogue "I don't know it".
    """

    askable: np.ndarray
    ranked: np.ndarray
    answers: Matrix
    test: Matrix
    seed: int
    lows: Matrix | None = None

    @classmethod
    def of(cls, protocol: str, fold: Fold, seed: int) -> "Rules":
        items = fold.likes.shape[1]
        if protocol == "paper":
            return cls(np.ones(items, bool), np.ones(items, bool), *fold.candidates_and_test(), seed)
        askable = np.random.default_rng([seed, 1]).permutation(items) < items // 2
        test = matrices.keep_entries(fold.held_out, ~askable[fold.held_out.indices])
        lows = fold.data.domain.noes  # a yes has no count, and only ratings can tell a no from a gap
        return cls(
            askable, ~askable, matrices.binary(fold.likes), test, seed, lows[fold.rows] if lows.nnz else None
        )

    def refusals(self, missed: Matrix) -> dict[str, Matrix]:
        """What people say to the questions that found no like."""
        if self.lows is None:
            return {"noes": missed}
        return {"noes": (noes := missed.multiply(self.lows)), "unfamiliar": missed - noes}


def interview(
    asker: Learner, rules: Rules, questions: int, rounds: int, keep_noes: bool
) -> tuple[np.ndarray, Matrix, dict[str, Matrix]]:
    """Question every test user. Returns the items asked, all the likes now known, and the kept refusals."""
    known, refusals = asker.known, dict[str, Matrix]()
    asked = matrices.empty(*known.shape)
    at_once = 1 if getattr(asker.model, "adaptive", False) else questions
    lists = []
    for done in range(0, questions * rounds, at_once):
        if done and done % questions == 0:  # a new round: the strategy retrains on the answers
            asker = asker.fork()
            asker.tell(known)
        scorer = asker.model.scorer(asker.profiles(likes=known, **refusals))
        chosen, _, _ = rank(within(scorer, rules.askable), known + asked, at_once, rules.seed)
        new = matrices.from_lists(chosen, known.shape[1])
        known, asked = known + rules.answers.multiply(new), asked + new
        if keep_noes:
            refusals = rules.refusals(asked - asked.multiply(matrices.binary(known)))
        lists.append(chosen)
    return np.hstack(lists), known, refusals


def elicitation_study(
    data: Dataset,
    strategies: Mapping[str, Strategy],
    sizes: Iterable[int] | None = None,
    questions: int = 5,
    protocol: str = "paper",
    seed: int | Iterable[int] = 0,
    *,
    rounds: int = 1,
    recommender: Recommender | None = None,
    likes_only: Collection[str] = (),
    mode: str = "refit",
    control: Control = False,
    folds: int = 5,
    pool: int = 10,
    min_likes: int = MIN_LIKES,
    train_on: str = "all",
    n: int = LIST_LENGTH,
    metrics: Metrics = ACCURACY,
    order: str = "random",
) -> Study:
    """At each size: measure, ask `questions` in each of `rounds`, retrain the `recommender`, measure again.

    Under the "paper" protocol, a question finds a like only if it is in the candidate set, and every "no" is
    thrown away: it could be a test item. Under "interview", questions come from a random half of the
    catalogue and get true answers, and lists are judged on the other half. The strategies named in
    `likes_only` throw their noes away there too. The default recommender is implicit MF for "paper",
    and `PersonaRecommender`, which can use a "no", for "interview". `control` adds each strategy that uses
    traits, asking from shuffled ones. Each of the `metrics` is given `_before`, `_after` and as a `_gain`,
    while popularity and spread are those of the questions. The rest is as in `cold_start_study`.
    """
    if isinstance(seed, Iterable):
        return over_seeds(elicitation_study, locals())
    check_methods(strategies, Strategy, "Entropy0")
    check_choice("protocol", protocol, PROTOCOLS)
    check_dataset(data)
    chosen = check_metrics(metrics)
    of_lists = {name: metric for name, metric in chosen.items() if name not in NOVELTY}
    if not of_lists:
        raise InputError(
            "Popularity and spread describe the questions. Add a metric of the lists, such as 'map'."
        )
    likes_only = [likes_only] if isinstance(likes_only, str) else list(likes_only)
    for name in likes_only:
        check_choice("strategy", name, strategies)
    # Past the size of the catalogue there is nothing left to ask.
    per_round = min(check_whole("questions", questions, 1), len(data.items))
    check_whole("rounds", rounds, 1, len(data.items))
    check_whole("min_likes", min_likes, check_whole("pool", pool) + 2)
    recommender = recommender or (ImplicitMF() if protocol == "paper" else PersonaRecommender())
    check_methods({"recommender": recommender}, Recommender, "ImplicitMF")
    variants = with_controls(strategies, control, data)
    settings = {"protocol": protocol, "questions": questions, "rounds": rounds, "likes_only": likes_only}
    settings |= {"seed": seed, "mode": mode, "folds": folds, "pool": pool, "min_likes": min_likes}
    settings |= {"train_on": train_on, "n": n, "order": order, "recommender": repr(recommender)}
    settings["strategies"] = {name: repr(variant.model) for name, variant in variants.items()}

    def measure(fold: Fold, fold_seed: int, sizes: list[int]) -> Iterator[Measured]:
        rules, learner = Rules.of(protocol, fold, fold_seed), Learner(recommender, fold, mode)
        askers = {name: Learner(v.model, v.fold(fold, fold_seed), mode) for name, v in variants.items()}
        for size in sizes:
            # Before and after both start from this fit, so neither has had more training.
            previous, revealed = learner.fork(), fold.revealed(size)
            learner.tell(revealed, always=True)
            before, _ = learner.judge(rules.test, fold_seed, n, of_lists, rules.ranked)
            for name, asker in askers.items():
                asker.tell(revealed)
                keep_noes = protocol == "interview" and variants[name].name not in likes_only
                asked, known, refusals = interview(asker, rules, per_round, rounds, keep_noes)
                informed = previous.fork()
                informed.tell(known, always=True)
                measures = {"likes_elicited": matrices.row_sizes(known) - matrices.row_sizes(revealed)}
                judged, _ = informed.judge(rules.test, fold_seed, n, of_lists, rules.ranked, **refusals)
                for metric, after in judged.items():
                    measures |= {f"{metric}_before": before[metric], f"{metric}_after": after}
                    measures[f"{metric}_gain"] = after - before[metric]
                measures["average_popularity"] = average_popularity(asked, learner.popularity)
                yield name, size, measures | {"spread": np.array(spread(asked, base=math.e))}

    return run_study("strategy", variants, data, sizes, chosen, settings, measure, recommender)
