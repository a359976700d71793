"""Who is tested, and which of their likes are revealed or held out (section 4.2 of the 2016 paper).

Every shuffle is a hash of the seed and the ids. So a split depends neither on the order of the input rows
nor on which other likes exist.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice, check_whole, option

VALIDATION_USERS = 4000
_MOST_IDS = 10  # that one person is taken to have


@dataclass(frozen=True)
class Fold:
    """Test users at `rows` of the data. `position` is each like's place in its user's order."""

    data: Dataset
    rows: np.ndarray
    likes: Matrix
    position: np.ndarray
    pool: int

    def revealed(self, size: int) -> Matrix:
        """The first `size` likes of each test user."""
        return matrices.keep_entries(self.likes, self.position < size)

    @cached_property
    def held_out(self) -> Matrix:
        """The likes beyond the pool: the test set, the same at every size."""
        return matrices.keep_entries(self.likes, self.position >= self.pool)

    def candidates_and_test(self) -> tuple[Matrix, Matrix]:
        """The held-out likes in two halves: those that a question can find, and those that judge."""
        beyond = self.position - self.pool
        test, candidates = (
            matrices.keep_entries(self.likes, (beyond >= 0) & (beyond % 2 == n)) for n in (0, 1)
        )
        return candidates, test

    def only(self, kept: np.ndarray) -> "Fold":
        """The fold with just these of its test users."""
        position = self.position[np.repeat(kept, matrices.row_sizes(self.likes))]
        return replace(self, rows=self.rows[kept], likes=self.likes[np.flatnonzero(kept)], position=position)

    def training(self, known: Matrix) -> Dataset:
        """The data that a model may see: the other users' likes, and the `known` likes of the test users."""
        sizes = np.zeros(len(self.data.users) + 1, np.int32)
        sizes[self.rows + 1] = matrices.row_sizes(known)
        likes, noes = self._others
        spread = Matrix((known.data, known.indices, sizes.cumsum(dtype=np.int32)), shape=likes.shape)
        return self.data.with_likes(likes + spread, noes)

    @cached_property
    def _others(self) -> tuple[Matrix, Matrix]:
        others = np.ones(len(self.data.users), bool)
        others[self.rows] = False
        return _rows_of(self.data, others)


def _rows_of(data: Dataset, users: np.ndarray) -> tuple[Matrix, Matrix]:
    return matrices.keep_rows(data.likes, users), matrices.keep_rows(data.domain.noes, users)


def make_folds(
    data: Dataset,
    folds: int = 5,
    pool: int = 10,
    min_likes: int = MIN_LIKES,
    train_on: str = "all",
    seed: int = 0,
    people: np.ndarray | None = None,
    order: str = "random",
) -> list[Fold]:
    """Deal the users with `min_likes` or more into folds. `train_on="eligible"` drops the others' likes.

    Users with one number in `people` share a fold, and those with −1 are in none. The default is `twins`.
    With `order="time"` a user's earliest likes come first, and the shuffle only breaks ties.
    """
    check_dataset(data)
    check_choice("train_on", train_on, ("all", "eligible"))
    check_choice("order", order, ("random", "time"))
    if order == "time":
        _check_times(data)
    elif data.domain.times is not None:  # so that no training set pays for keeping them
        data = replace(data, domains=data.domains | {data.target: replace(data.domain, times=None)})
    check_whole("folds", folds, 2)
    check_whole("min_likes", min_likes, check_whole("pool", pool) + 1)
    sizes = matrices.row_sizes(data.likes)
    people = twins(data) if people is None else people
    eligible = np.flatnonzero((sizes >= min_likes) & (people >= 0))
    if len(eligible) < folds:
        raise InputError(
            f"{len(eligible)} users have {min_likes} likes or more, and {folds} folds need at least {folds}. "
            f"The most that anyone has is {sizes.max(initial=0)}: lower min_likes, and pool with it."
        )
    if train_on == "eligible":
        data = data.with_likes(*_rows_of(data, sizes >= min_likes))
    user_keys, item_keys = _keys(data.users[eligible], seed), _keys(data.items, seed)
    dealt = np.argsort(user_keys, kind="stable")
    places = pd.factorize(people[eligible[dealt]])[0]
    places = places if places.max() >= folds - 1 else np.arange(len(places))  # no fold may be empty
    times = matrices.with_values(data.likes, data.domain.times_of(data.likes)) if order == "time" else None
    result = []
    for fold in range(folds):
        members = np.sort(dealt[places % folds == fold])
        likes = data.likes[eligible[members]]
        user = matrices.row_of_entries(likes)
        shuffle = pd.util.hash_array(user_keys[members][user] + 3 * item_keys[likes.indices])
        if times is None:
            turns = np.argsort(user.astype(np.uint64) << np.uint64(40) | shuffle >> np.uint64(24))
        else:
            turns = np.lexsort((shuffle, times[eligible[members]].data, user))
        position = np.empty(likes.nnz, np.int32)
        position[turns] = np.arange(likes.nnz) - likes.indptr[user]
        result.append(Fold(data, eligible[members], likes, position, pool))
    return result


def _check_times(data: Dataset) -> None:
    needs = f"{option('order', 'time')} needs the time of every like"
    if data.domain.time_fault:
        raise InputError(f"{needs}. {data.domain.time_fault}")
    if data.domain.times is None:
        raise InputError(
            f"{needs}, and {data.name} has no times. Read a log with a column 'timestamp', or name "
            f"the column with {option('columns', {'time': 'its name'})}."
        )
    times = data.domain.times_of(data.likes)
    if gaps := np.isnan(times).sum():
        raise InputError(
            f"{needs}, and {gaps:,} of {len(times):,} have none. Fill them in, or drop those rows."
        )
    same_user = np.diff(matrices.row_of_entries(data.likes)) == 0
    if same_user.any() and not np.diff(times)[same_user].any():
        raise InputError(f"{needs}, but each user's likes all have one time, which puts them in no order.")


def twins(data: Dataset) -> np.ndarray:
    """A number for each user, shared by those who look like one person entered more than once.

    They have the very same likes or, failing that, the very same scores. A pattern that many share is common
    taste, or a coarse scale, and not one person.
    """
    users = len(data.users)
    people, patterns = (
        np.arange(users),
        [(_score_keys(data), data.has_traits), (_like_keys(data), matrices.row_sizes(data.likes) > 0)],
    )
    for number, (keys, known) in enumerate(patterns, start=1):
        _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
        few = (counts[group] > 1) & (counts[group] <= max(_MOST_IDS, users // 50))
        people = np.where(known & few, number * users + group, people)
    return people


def copies(data: Dataset) -> np.ndarray:
    """Whether each user repeats an earlier one's likes and scores, where nobody else has those scores."""
    likes = pd.Series(_like_keys(data)).groupby(_score_keys(data))
    return data.has_traits & (likes.transform("nunique") == 1).to_numpy() & (likes.cumcount() > 0).to_numpy()


def _like_keys(data: Dataset) -> np.ndarray:
    totals = np.append(np.uint64(0), _keys(data.items, 0)[data.likes.indices]).cumsum(dtype=np.uint64)
    return np.diff(totals[data.likes.indptr])


def _score_keys(data: Dataset) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(data.scores).assign(any=0), index=False).to_numpy()


def validation_folds(
    data: Dataset,
    seed: int,
    most_users: int = VALIDATION_USERS,
    folds: int = 5,
    min_likes: int = MIN_LIKES,
    order: str = "random",
) -> list[Fold]:
    """Folds inside the training data, for choosing settings; none if there are too few users to try.

    The validation users resemble test users: they have `min_likes` or more, or, where such people are rare,
    as many as the busiest third have, or the busiest thousand. Large data gets fewer folds, so that the
    cost is bounded.
    """
    check_dataset(data)
    sizes = np.sort(matrices.row_sizes(data.likes))[::-1]
    busiest = min(int(np.clip(np.count_nonzero(sizes) // 3, 100, 1000)), len(sizes) // 2)
    min_likes = int(np.clip(sizes[busiest], 2, max(min_likes, 2)))
    if (sizes >= min_likes).sum() < folds:
        return []
    every = make_folds(data, folds, min_likes // 2, min_likes, seed=seed + 1, order=order)
    wanted = every[: max(1, most_users // len(every[0].rows))]
    return [first_users(fold, most_users) for fold in wanted]


def first_users(fold: Fold, most: int) -> Fold:
    """The fold with at most this many users, spaced evenly through it."""
    kept = np.zeros(len(fold.rows), bool)
    kept[np.linspace(0, len(kept) - 1, min(most, len(kept))).astype(int)] = True
    return fold.only(kept)


def check_sizes(sizes: Iterable[int] | None, pool: int) -> list[int]:
    """Profile sizes in rising order. A size beyond the pool would reveal test likes."""
    check_whole("pool", pool)
    sizes = range(min(pool, 10) + 1) if sizes is None else sizes
    if not isinstance(sizes, Iterable):
        raise InputError(f"sizes must be a list or a range, such as range(11), not {sizes!r}.")
    checked = sorted({check_whole(f"With a pool of {pool}, each size", size, 0, pool) for size in sizes})
    if not checked:
        raise InputError("sizes is empty. Give the numbers of likes to reveal, such as range(11).")
    return checked


def _keys(ids: pd.Index, seed: int) -> np.ndarray:
    salt = np.random.SeedSequence(check_whole("seed", seed)).generate_state(1, np.uint64)
    return pd.util.hash_array(pd.util.hash_array(ids.to_numpy(object), categorize=False) ^ salt)
