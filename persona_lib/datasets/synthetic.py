"""Generated likes of books, movies and music, for the same made-up people.

This is not a factorisation run backwards. Each item has one genre and a long-tailed appeal. Each person
has a long-tailed number of likes and a mix of genres, and draws items from that mix without replacement.
Personality moves the mix through curves and an interaction that no model here has as its form.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from persona_lib.data import matrices
from persona_lib.data.dataset import GENERATED, Dataset, Domain
from persona_lib.errors import InputError, check_number, check_whole
from persona_lib.threads import kernel
from persona_lib.traits.scales import TRAITS

MOST_USERS = 5_000_000

# Round figures in the range that Big Five surveys report, in the order of TRAITS.
_TRAIT_MEANS = np.array([3.8, 3.5, 3.4, 3.6, 2.8])
_TRAIT_SPREADS = np.array([0.65, 0.7, 0.8, 0.7, 0.8])
_TRAIT_CORRELATIONS = np.array(
    [
        [1.0, 0.05, 0.2, 0.1, -0.1],
        [0.05, 1.0, 0.2, 0.2, -0.3],
        [0.2, 0.2, 1.0, 0.2, -0.3],
        [0.1, 0.2, 0.2, 1.0, -0.3],
        [-0.1, -0.3, -0.3, -0.3, 1.0],
    ]
)
_GENRES = {
    "books": "poetry thriller history romance science fantasy crime travel memoir horror humour essays",
    "movies": "arthouse action documentary romance sci-fi fantasy noir western drama horror comedy animation",
    "music": "jazz dance classical pop electronic metal blues country folk punk hip-hop rock",
}
# Older people are more conscientious and agreeable, and less neurotic: here far more so than in surveys.
_WITH_AGE = np.array([-0.25, 0.38, -0.25, 0.3, -0.3])
_TASTE_SPREAD = 1.5  # of the log-odds between genres, apart from personality
_MAINSTREAM = 0.15  # the share of draws that ignore the person's own mix


@dataclass(frozen=True)
class _Shape:
    """A domain's size. Likes per active user are log-normal, up to `most_likes`."""

    items: int
    active_share: float
    median_likes: float
    log_spread: float
    most_likes: int


_NOTEBOOK = {
    "books": _Shape(400, 0.85, 10, 0.85, 100),
    "movies": _Shape(500, 0.95, 13, 0.85, 125),
    "music": _Shape(600, 0.97, 15, 0.85, 150),
}
_PAPER = {
    "books": _Shape(4_543, 0.576, 1.35, 1.08, 164),
    "movies": _Shape(5_389, 0.885, 6.45, 1.08, 741),
    "music": _Shape(6_371, 0.912, 9.8, 1.08, 648),
}


def synthetic(
    seed: int = 0,
    users: int = 3000,
    effect: float = 1.0,
    shared: float = 0.5,
    age_effect: float | None = None,
    genres: bool = False,
) -> Dataset:
    """A notebook-sized dataset.

    `effect` is how far personality moves taste; at zero, traits are independent of all likes. `shared` is the
    fraction of the rest of a person's taste that is common to all domains, from 0 to 1. With an `age_effect`,
    people also have a gender, which says nothing, and an age, which goes with their traits and moves taste.
    With `genres`, each item's true genre is an item attribute.
    """
    return _generate("synthetic", _NOTEBOOK, seed, users, effect, shared, age_effect, genres)


def synthetic_paper(
    seed: int = 0,
    users: int = 159_551,
    effect: float = 1.0,
    shared: float = 0.5,
    age_effect: float | None = None,
    genres: bool = False,
) -> Dataset:
    """The same process at the size of the 2016 paper's Table 1."""
    return _generate("synthetic-paper", _PAPER, seed, users, effect, shared, age_effect, genres)


def draw_traits(rng: np.random.Generator, users: int) -> np.ndarray:
    """Correlated scores on 1–5, in the steps of 0.05 that twenty questions per trait would give."""
    standard = rng.standard_normal((users, len(TRAITS))) @ np.linalg.cholesky(_TRAIT_CORRELATIONS).T
    return np.clip(np.round((_TRAIT_MEANS + _TRAIT_SPREADS * standard) * 20) / 20, 1, 5)


def _generate(
    name: str,
    shapes: dict[str, _Shape],
    seed: int,
    users: int,
    effect: float,
    shared: float,
    age_effect: float | None,
    with_genres: bool,
) -> Dataset:
    if not isinstance(with_genres, bool):
        raise InputError(f"genres must be True or False, not {with_genres!r}.")
    users = check_whole("users", users, 10, MOST_USERS)
    effect, shared = check_number("effect", effect, 0, 10), check_number("shared", shared, 0, 1)
    people, *streams, ages = np.random.default_rng(check_whole("seed", seed)).spawn(2 + len(shapes))
    traits = draw_traits(people, users)
    genres = len(_GENRES["music"].split())
    common_taste, common_activity = people.standard_normal((users, genres)), people.standard_normal(users)
    ids, attributes = numbered_ids("u", users).rename("user"), pd.DataFrame()
    if age_effect is not None:
        maturity = (traits - _TRAIT_MEANS) / _TRAIT_SPREADS @ _WITH_AGE + 0.7 * ages.standard_normal(users)
        age, gender = np.round(16 + 20 * np.exp(0.45 * maturity)), ages.choice(["female", "male"], users)
        attributes = pd.DataFrame({"age": age, "gender": gender}, ids)

    domains = {}
    for (domain, shape), rng in zip(shapes.items(), streams, strict=True):
        taste = np.sqrt(shared) * common_taste + np.sqrt(1 - shared) * rng.standard_normal((users, genres))
        leaning = _TASTE_SPREAD * taste + effect * personality_leaning(rng, traits, genres)
        if age_effect is not None:  # each genre has the age at which it is liked best
            gaps = maturity[:, None] - ages.permutation(np.linspace(-2, 2, genres))
            leaning += 3 * check_number("age_effect", age_effect, 0, 10) * np.exp(-(gaps**2) / 4)
        activity = (common_activity + rng.standard_normal(users)) / np.sqrt(2)
        domains[domain] = _draw_domain(rng, domain, shape, leaning, activity, with_genres)
    table = pd.DataFrame(traits, index=ids, columns=list(TRAITS))
    return Dataset(table, domains, "music", name=name, caveat=GENERATED, attributes=attributes)


def personality_leaning(rng: np.random.Generator, traits: np.ndarray, genres: int) -> np.ndarray:
    """Each genre answers to two traits: with a saturating slope, a sweet spot and their interaction."""
    standard = (traits - _TRAIT_MEANS) / _TRAIT_SPREADS
    leads = np.arange(genres) % len(TRAITS)
    first = standard[:, leads]
    second = standard[:, (leads + rng.integers(1, len(TRAITS), genres)) % len(TRAITS)]
    signs = rng.choice([-1, 1], (2, genres))
    sweet_spot = np.exp(-((second - rng.uniform(-1.5, 1.5, genres)) ** 2))
    leaning = 1.2 * signs[0] * np.tanh(first) + sweet_spot + 0.4 * signs[1] * np.tanh(first * second)
    return leaning - leaning.mean(axis=0)


def _draw_domain(
    rng: np.random.Generator,
    domain: str,
    shape: _Shape,
    leaning: np.ndarray,
    activity: np.ndarray,
    with_genres: bool,
) -> Domain:
    users, genres = leaning.shape
    sizes = np.minimum(np.ceil(shape.median_likes * np.exp(shape.log_spread * activity)), shape.most_likes)
    sizes[activity + rng.standard_normal(users) < np.sqrt(2) * special.ndtri(1 - shape.active_share)] = 0
    # Items are numbered by appeal here, and get ids in a random order at the end.
    appeal = 1 / (np.arange(shape.items) + 30) ** 1.1
    genre = rng.permuted(np.tile(np.arange(genres), (shape.items // genres + 1, 1)), axis=1).ravel()
    genre = genre[: shape.items]
    within = np.where(genre == np.arange(genres)[:, None], appeal, 0).cumsum(axis=1)
    mix = _MAINSTREAM / genres + (1 - _MAINSTREAM) * special.softmax(leaning, axis=1)
    drawn = _draw_likes(rng, sizes.astype(np.int64), (mix * within[:, -1]).cumsum(axis=1), within)

    column = rng.permutation(shape.items)
    rows = np.repeat(np.arange(users, dtype=np.int32), sizes.astype(int))
    items = numbered_ids(f"{domain}-", shape.items).rename("item")
    labels = np.array(_GENRES[domain].split())[genre]
    names = pd.Series(labels).str.cat((pd.Series(genre).groupby(genre).cumcount() + 1).astype(str), sep=" ")
    matrix = matrices.from_pairs(rows, column[drawn], (users, shape.items))
    known = (
        pd.DataFrame({"genre": pd.Categorical(labels)}, items[column]).reindex(items) if with_genres else None
    )
    return Domain(matrix, items, names=names.set_axis(items[column]).reindex(items), attributes=known)


@kernel
def _draw_likes(
    rng: np.random.Generator, sizes: np.ndarray, mix: np.ndarray, within: np.ndarray
) -> np.ndarray:
    """For each like, a genre and then an item, from running totals; an item drawn twice is drawn again."""
    drawn = np.empty(sizes.sum(), np.int32)
    last_taker = np.full(within.shape[1], -1)
    filled = 0
    for user in range(len(sizes)):
        goal = filled + sizes[user]
        while filled < goal:
            genre = np.searchsorted(mix[user], rng.random() * mix[user, -1], side="right")
            item = np.searchsorted(within[genre], rng.random() * within[genre, -1], side="right")
            if last_taker[item] != user:
                last_taker[item], drawn[filled] = user, item
                filled += 1
    return drawn


def numbered_ids(prefix: str, count: int) -> pd.Index:
    """Ids padded with zeros, so that they are in sorted order as text."""
    return prefix + pd.RangeIndex(count).astype(str).str.zfill(len(str(count - 1)))
