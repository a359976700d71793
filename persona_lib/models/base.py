"""The interface that every model shares."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from persona_lib.data.attributes import without_rare_names
from persona_lib.data.dataset import Dataset, check_dataset
from persona_lib.data.ids import as_ids
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice, check_whole, some
from persona_lib.models.newcomers import Items, Traits, many_newcomers, one_newcomer
from persona_lib.models.profiles import Profiles
from persona_lib.models.ranking import rank
from persona_lib.models.relearning import learn_again, leave_out
from persona_lib.models.scorers import Scorer
from persona_lib.storage.format import Saveable, is_storable

MOST_LISTED = 100_000_000
FEEDBACK = ("likes", "dislikes")
UNSEEN = "it was fitted without any"


class Recommender(Saveable, tag="model", keeps="seed use_traits use_attributes _data"):
    """A model implements `learn` and `score`, and keeps each argument of `__init__` under its own name."""

    seed: int = 0
    #: Whether traits can change the scores. Studies give such a model a shuffled-traits control.
    use_traits: bool = False
    #: The same for attributes, and for likes in source domains.
    use_attributes: bool = False
    use_sources: bool = False
    #: The settings that `tune` tries, a list of values for each.
    search_space: ClassVar[Mapping[str, Sequence[Any]]] = {}
    _data: Dataset | None = None

    def learn(self, data: Dataset) -> None:
        """Set the model's parameters from the training data."""
        raise NotImplementedError

    def score(self, profiles: Profiles) -> np.ndarray:
        """A score for each person and item, or one row of scores that serves everyone."""
        if type(self).scorer is Recommender.scorer:
            raise NotImplementedError(f"{type(self).__name__} must implement score or scorer.")
        return self.scorer(profiles)(slice(0, len(profiles)))

    def scorer(self, profiles: Profiles) -> Scorer:
        """`score`, a slice of the profiles at a time. Implement this instead to share work among slices."""

        def score_slice(rows: slice) -> np.ndarray:
            scores = np.empty((rows.stop - rows.start, len(self.data.items)), np.float32)
            scores[:] = self.score(profiles if len(scores) == len(profiles) else profiles[rows])
            return scores

        return score_slice

    def fit(self, data: Dataset) -> Self:
        """Train on a dataset, from scratch."""
        check_dataset(data)
        if not data.domain.matrix.nnz:
            raise InputError(f"There is nothing to learn from: {data.target!r} has no likes or ratings.")
        self._data = None  # a fit that fails must not leave half a model in use
        self.learn(data)
        self._data = data
        return self

    def refit(self, data: Dataset) -> Self:
        """Train on the same users and items with a few more likes. A model may start from its last fit."""
        return self.fit(data)

    def settle(self) -> None:
        """Where `refit` goes on until it has converged, do so now. A study calls this after its first fit."""

    @property
    def fits_side_by_side(self) -> bool:
        """Whether copies may be fitted at once, in threads. Nothing is assumed of your own model."""
        return self.is_built_in

    def uses(self, block: str) -> bool:
        """Whether a block of signals can change the scores: "traits", "attributes", or a source's name."""
        return {"traits": self.use_traits, "attributes": self.use_attributes}.get(block, self.use_sources)

    def ignores(self, signal: str) -> str | None:
        """Why "likes", "dislikes" or a block can tell this fitted model nothing, or None if it may.

        Nothing is assumed of your own model, whatever it inherits from, unless it implements this.
        """
        return self._ignores(signal) if self.is_built_in else None

    def _ignores(self, signal: str) -> str | None:
        return None if signal in FEEDBACK or self.uses(signal) else self._no_use

    @property
    def _no_use(self) -> str:
        return f"this {type(self).__name__} has no use for them"

    def _if_zero(self, dial: str, value: float) -> str | None:
        if value:
            return None
        return f"validation left its {dial} at zero" if getattr(self, dial) is None else f"its {dial} is zero"

    def check_fitted(self) -> Dataset:
        if self._data is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit(data) first.")
        return self._data

    @property
    def data(self) -> Dataset:
        """The training data."""
        return self.check_fitted()

    @property
    def described_by(self) -> Dataset:
        """The training data, with the source domains that a newcomer's likes may come from."""
        return self.data

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that the model was made with."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def clone(self, **changes: Any) -> Self:
        """An unfitted model with the same settings, but for `changes`."""
        kind, settings = type(self), self.settings
        for name in inspect.signature(kind).parameters:
            if name not in vars(self) and not isinstance(getattr(kind, name, None), property):
                raise InputError(f"{kind.__name__} cannot be cloned: keep its argument as self.{name}.")
        for name, value in kind(**settings).settings.items():
            if np.isscalar(value) and repr(value) != repr(settings[name]) and value != settings[name]:
                raise InputError(f"{kind.__name__} cannot be cloned: keep self.{name} as it was given.")
        for name in changes:
            check_choice(f"{kind.__name__} setting", name, settings)
        return kind(**settings | changes)

    def save(self, path: str | Path, newcomers_only: bool = False) -> None:
        """Write to one file, atomically. With `newcomers_only`, the file holds no row of any user."""
        Saveable.save(self._for_newcomers() if newcomers_only else self, path)

    def _to_save(self) -> dict[str, Any]:
        return super()._to_save() if self.is_built_in else leave_out(self, super()._to_save())

    def _on_load(self) -> None:
        learn_again(self)

    def forget_users(self) -> None:
        """Replace whatever holds a row per user, apart from `data`. Implement it for `newcomers_only`."""

    def _for_newcomers(self) -> Self:
        if not self.is_built_in and "forget_users" not in vars(type(self)):
            raise InputError(f"{type(self).__name__} may hold users' rows. Implement forget_users for it.")
        model, nobody = copy(self), np.zeros(len(self.data.users), bool)
        if not self.is_built_in:  # its forget_users may reach into an estimator that is still in use
            own = {name: part for name, part in vars(self).items() if name not in self.saved_fields}
            vars(model).update(deepcopy({name: part for name, part in own.items() if is_storable(part)}))
        model.forget_users()
        data = replace(self.data, attributes=without_rare_names(self.data.attributes), notes=())
        model._data = data.with_users(nobody)
        return model

    def recommend(
        self,
        user: object = None,
        *,
        traits: Traits | None = None,
        attributes: Traits | None = None,
        likes: Items = (),
        dislikes: Items = (),
        unfamiliar: Items = (),
        ratings: Items = (),
        source_likes: Items | Mapping[str, Items] = (),
        trait_scale: Sequence[float] | None = None,
        n: int = 10,
    ) -> pd.DataFrame:
        """The best `n` items, as columns `item` and `score`, for a known `user` or for a newcomer.

        A newcomer comes with any of these, or none. `traits` maps trait names to scores on the training
        data's scale, unless `trait_scale` declares another. `attributes` maps names, such as age, to values.
        `likes` lists items, or maps them to counts. `dislikes` lists items answered "no", and
        `unfamiliar` those answered "I don't know it". `ratings` maps items to ratings. `source_likes` lists
        items of the source domain, or maps each source domain to such a list. An item with a yes or a no is
        never listed.
        """
        profile = self.profile(
            user, traits, likes, dislikes, ratings, source_likes, trait_scale, attributes, unfamiliar
        )
        _, items, scores = self._best(profile, n)
        return pd.DataFrame({"item": self.data.items.array[items], "score": scores}, copy=False)

    def recommend_batch(
        self,
        users: Iterable[object] | None = None,
        *,
        traits: pd.DataFrame | None = None,
        attributes: pd.DataFrame | None = None,
        likes: pd.DataFrame | None = None,
        dislikes: pd.DataFrame | None = None,
        unfamiliar: pd.DataFrame | None = None,
        ratings: pd.DataFrame | None = None,
        source_likes: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
        trait_scale: Sequence[float] | None = None,
        n: int = 10,
    ) -> pd.DataFrame:
        """Lists for many people, as columns `user`, `rank`, `item` and `score`.

        With no tables, `users` are known users (by default, all). With tables, the people are newcomers:
        `users` if given, or else everyone named in a table. `traits` and `attributes` have a row per person.
        The other tables have columns `user` and `item`, with `count` or `rating` where that applies.
        """
        tables = (traits, attributes, likes, dislikes, ratings, source_likes, unfamiliar)
        users = [users] if np.isscalar(users) else users
        if all(table is None for table in tables):
            ids = self.data.users if users is None else as_ids(users)
            profiles = self._known(ids)
        else:
            ids, profiles = many_newcomers(self.described_by, *tables, trait_scale, users)
        (people, slots), items, scores = self._best(profiles, n)
        columns = {"user": ids[people], "rank": slots + 1, "item": self.data.items[items], "score": scores}
        return pd.DataFrame(columns, copy=False)

    def profile(
        self,
        user: object = None,
        traits: Traits | None = None,
        likes: Items = (),
        dislikes: Items = (),
        ratings: Items = (),
        source_likes: Items | Mapping[str, Items] = (),
        trait_scale: Sequence[float] | None = None,
        attributes: Traits | None = None,
        unfamiliar: Items = (),
    ) -> Profiles:
        """One person, described as for `recommend`, in the form that `scorer` takes."""
        described = one_newcomer(
            self.described_by,
            traits,
            attributes,
            likes,
            dislikes,
            ratings,
            source_likes,
            trait_scale,
            unfamiliar,
        )
        if user is None:
            return described
        answers = sum(matrix.nnz for matrix in (described.answered, *described.sources.values()))
        if traits is not None or attributes is not None or answers:
            raise InputError("Give either a known user, or a newcomer's traits and likes, not both.")
        return self._known(as_ids([user]))

    def _known(self, ids: pd.Index) -> Profiles:
        if self.data.users.empty:
            raise InputError("This model was saved for newcomers only. Give their traits or likes.")
        rows = self.data.users.get_indexer(ids)
        if (rows < 0).any():
            raise InputError(
                f"Unknown user: {some(ids[rows < 0])}. For a newcomer, give traits or likes instead of an id."
            )
        return Profiles.of(self.data, rows)

    def _unlisted(self, profiles: Profiles) -> Matrix:
        return profiles.seen

    def _best(self, profiles: Profiles, n: int) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        n = min(check_whole("n", n), len(self.data.items))
        if len(profiles) * n > MOST_LISTED:
            raise InputError(
                f"{len(profiles):,} lists of {n:,} are more than {MOST_LISTED:,} rows. Lower n, or ask for "
                "fewer people at a time."
            )
        items, scores, _ = rank(self.scorer(profiles), self._unlisted(profiles), n, self.seed or 0)
        listed = items >= 0
        return np.nonzero(listed), items[listed], scores[listed]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.settings.items())})"


def check_likes(data: Dataset) -> Matrix:
    """The likes, for a model that needs some."""
    if not data.likes.nnz:
        raise InputError("No rating is high enough to count as a like. Lower the threshold.")
    return data.likes
