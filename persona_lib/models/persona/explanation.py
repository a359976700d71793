"""Split one of `PersonaRecommender`'s scores into the parts that it is the sum of."""

from collections.abc import Callable
from itertools import permutations
from math import factorial

import numpy as np
import pandas as pd

from persona_lib.data.dataset import TABLES, Dataset
from persona_lib.models.persona.conditioning import Conditioner, solve_answers
from persona_lib.models.profiles import Profiles

_ORDERS = 120


def contributions(conditioner: Conditioner, data: Dataset, profile: Profiles, item: int) -> pd.DataFrame:
    """A score is linear in each surprise and each feature until kin scale it, so the split is exact."""
    answers, items = conditioner.answers(profile.likes, profile.noes, profile.unfamiliar), len(data.items)
    reach, boldness = conditioner.reach, answers.boldness[0]
    events, surprises = answers.surprises.indices, answers.surprises.data
    loadings, own, answered = conditioner.loadings[events], conditioner.loadings[item], events % items
    companions = conditioner.companions[answered][:, [item]].toarray()[:, 0] * (events < items)
    covariance = loadings @ (reach * own) + boldness * conditioner.dials.companion_share * companions
    pull = solve_answers(loadings, answers.noise, covariance[:, None])[:, 0]
    # A feature acts through the prior taste, less the part of that which the answers have replaced.
    per_feature = conditioner.slopes @ (boldness * own - pull @ loadings)

    rows = [("popularity", "popularity", conditioner.base[item])]
    kinds = dict.fromkeys(profile.noes.indices, "no") | dict.fromkeys(profile.likes.indices, "like")
    for answer, part in pd.Series(pull * surprises).groupby(answered).sum().items():
        rows.append((kinds.get(answer, "unfamiliar"), data.items[answer], part))
    for block, columns in conditioner.encoder.encode(profile).items():
        scheme, values = conditioner.encoder.schemes[block], profile.signals(block)
        effects, per_feature = np.split(per_feature, [columns.shape[1]])
        if block in TABLES:
            names, shares = getattr(data, block).columns, _shapley(values[0], scheme.encode, effects)
            rows += [(block[:-1], names[at], shares[at]) for at in np.flatnonzero(~np.isnan(values[0]))]
        else:
            likes = scheme.shares(values)
            names, parts = (
                data.domains[block].items,
                likes.data * (scheme.projection[likes.indices] @ effects),
            )
            rows += zip([f"like in {block}"] * likes.nnz, names[likes.indices], parts, strict=True)
    unscaled = max(sum(part for *_, part in rows), 0)
    for name, members, pulls in conditioner.kin:
        lifts = members[answered] @ (pulls * members[[item]].toarray()[0]) * surprises * (events < items)
        rows += [
            (f"same {name}", data.items[answered[at]], unscaled * lifts[at]) for at in np.flatnonzero(lifts)
        ]
    table = pd.DataFrame(rows, columns=["kind", "reason", "contribution"]).astype({"contribution": float})
    return table.sort_values("contribution", key=abs, ascending=False, kind="stable", ignore_index=True)


def _shapley(
    values: np.ndarray, encode: Callable[[np.ndarray], np.ndarray], effects: np.ndarray
) -> np.ndarray:
    """Signals interact, so each gets its mean effect over the orders in which they could become known.

    Past five signals, a sample of the orders stands for them all. The shares still add up exactly.
    """
    count = len(values)
    if factorial(count) <= _ORDERS:
        places = np.array(list(permutations(range(count))))
    else:
        places = np.random.default_rng(0).permuted(np.tile(np.arange(count), (_ORDERS, 1)), axis=1)
    known = np.where(places[:, None] < np.arange(count + 1)[:, None], values, np.nan)
    steps = np.diff((encode(known.reshape(-1, count)) @ effects).reshape(len(places), -1))
    return np.take_along_axis(steps, places, axis=1).mean(axis=0)
