"""Which trait goes with which item, among people who are otherwise alike?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import linalg, stats

from persona_lib.data import matrices
from persona_lib.data.attributes import attribute_values
from persona_lib.data.dataset import Dataset, check_dataset
from persona_lib.errors import InputError, check_choice
from persona_lib.models.signals import AttributeLevels
from persona_lib.statistics.paired import LEVEL

#: An item is tested if this many people like it, and as many do not. With fewer, p-values are too rough.
FEWEST_FANS = 20


def trait_links(data: Dataset) -> pd.DataFrame:
    """Regress liking each item on the traits, with the attributes and the number of likes held constant.

    A row per `trait` and `item`, smallest `p` first. `slope` is the change in the chance of a like for one
    standard deviation of the trait, with a robust (HC1) 95% interval as `_low` and `_high`, and `z` is the
    slope in standard errors. `q` is `p` after Benjamini and Hochberg's correction over the whole table.

    It uses the users with a like and every score, and takes each for a different person. A gap in an
    attribute is a level of its own, so the attribute is not held constant among those who have the gap.
    """
    check_dataset(data)
    if "traits" not in data.blocks:
        raise InputError("This data has no traits to link with its items.")
    traits = data.blocks["traits"]
    data = data.with_users(data.traits[traits].notna().all(axis=1) & (matrices.row_sizes(data.likes) > 0))
    fans, people = matrices.column_sizes(data.likes), len(data.users)
    tested = np.flatnonzero(np.minimum(fans, people - fans) >= FEWEST_FANS)
    if not len(tested):
        raise InputError(
            f"No item is liked by {FEWEST_FANS} of the {people:,} people with a like and every score, and "
            f"not liked by {FEWEST_FANS} more. It takes more people."
        )
    by_item, scores = matrices.binary(data.likes)[:, tested].T, data.traits[traits].to_numpy()
    held = _held_constant(data)
    basis = linalg.orth(np.column_stack([held, scores - scores.mean(axis=0)]), rcond=1e-6)
    # What the other columns leave of each trait. Its product with an item's likes gives the slope.
    left = scores - held @ (held.T @ scores)
    if basis.shape[1] < held.shape[1] + len(traits) or basis.shape[1] >= people:
        raise InputError("A trait is constant, or follows from the other signals. Leave one of them out.")
    weights = np.linalg.pinv(left).T * scores.std(axis=0)
    fits, tables = by_item @ basis, []
    for trait, weight in zip(traits, weights.T, strict=True):
        # Σ weight² (like − fit)², multiplied out so that no table of people by items is ever made.
        weighted = basis * weight[:, None] ** 2
        squares = by_item @ weight**2 + ((fits @ (basis.T @ weighted) - 2 * by_item @ weighted) * fits).sum(1)
        # The floor is for an item that the attributes fix, whose slope and error are both rounding noise.
        error = np.sqrt(np.maximum(squares, 1e-18) * people / (people - basis.shape[1]))
        slope, reach = by_item @ weight, stats.norm.ppf((1 + LEVEL) / 2) * error
        columns = {"slope": slope, "slope_low": slope - reach, "slope_high": slope + reach}
        columns |= {"z": slope / error, "p": 2 * stats.norm.sf(np.abs(slope / error))}
        tables.append(pd.DataFrame({"trait": trait, "item": data.items[tested], **columns}))
    table = pd.concat(tables).sort_values("z", key=np.abs, ascending=False, ignore_index=True)
    return table.assign(q=stats.false_discovery_control(table["p"]))


def with_questions(data: Dataset, questions: Sequence[str]) -> Dataset:
    """The same data with the answers to these questions, such as `["q1", "q5"]`, in place of its traits."""
    answers, scale = _answers(data)
    for question in questions:
        check_choice("question", question, list(answers))
    return replace(
        data, traits=answers.loc[:, answers.columns.isin(questions)].astype(float), trait_scale=scale
    )


def best_questions(data: Dataset) -> list[str]:
    """The questions, best first: the one with the least Σ z² in `trait_links` is dropped, again and again.

    Give it no user on whom the choice will be tested.
    """
    kept, dropped = list(_answers(data)[0].dropna(axis=1, how="all")), []
    while len(kept) > 1:
        links = trait_links(with_questions(data, kept))
        dropped.append(str((links["z"] ** 2).groupby(links["trait"]).sum().idxmin()))
        kept.remove(dropped[-1])
    return kept + dropped[::-1]


def _answers(data: Dataset) -> tuple[pd.DataFrame, tuple[float, float]]:
    check_dataset(data)
    if data.answers is None or data.questionnaire is None:
        raise InputError(f"The answers to single questions are not known for {data.name}, only its scores.")
    return data.answers, data.questionnaire.scale


def _held_constant(data: Dataset) -> np.ndarray:
    """Orthonormal columns. Numbers may bend, since what a straight line missed would go to the traits."""
    table = data.attributes.rename(columns="attribute {}".format).assign(
        activity=matrices.row_sizes(data.likes).astype(float)
    )
    values = attribute_values(table)
    levels = AttributeLevels(table, values, smooth=False).encode(values)
    return linalg.orth(np.column_stack([np.ones(len(table)), levels]), rcond=1e-6)
