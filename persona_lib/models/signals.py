"""Whatever is known of a person before their likes, as columns of numbers that a model can weigh.

Traits, attributes and likes in each source domain are each a named block. A block has a scheme that turns it
into columns, and an `Encoder` sets the blocks side by side.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from persona_lib.data import matrices
from persona_lib.data.attributes import SMALLEST_GROUP, is_category
from persona_lib.data.dataset import Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.models.profiles import Profiles
from persona_lib.storage.format import Saveable
from persona_lib.traits.schemes import Scheme

_QUANTILES = stats.norm.cdf(np.linspace(-2, 2, 9))
_MOST_LEVELS = 50
_REACH, _ROUGHNESS = 1.5, 0.03
_CATEGORY_SCALE = 0.7  # so that a category weighs about as much as a number
_MOST_PAIRED, _PAIRED_COLUMNS = 6, 2


class AttributeLevels(Saveable, tag="attribute-levels", keeps="knots is_category mixes offsets pairs"):
    """A column for each common category. A number is shared between the two nearest of a few knots.

    No column rests on just a few people, whose likes it would give away. With `smooth`, the columns are
    centred, mixed so that a ridge gives close numbers close tastes, and multiplied in pairs.
    """

    def __init__(self, table: pd.DataFrame, values: np.ndarray, smooth: bool) -> None:
        self.is_category = [is_category(column) for _, column in table.items()]
        self.knots, self.mixes, self.offsets, leading, start = [], [], [], [], 0
        for place, column in enumerate(values.T):
            known = np.sort(column[~np.isnan(column)])
            self.knots.append(knots := _knots(known, self.is_category[place], smooth))
            mix, offset = np.eye(len(knots)), np.zeros(len(knots))
            if smooth and len(knots):
                levels = self._levels(place, known)
                offset = levels.mean(axis=0)
                at = stats.norm.ppf((offset.cumsum() - offset / 2).clip(0.01, 0.99))
                closeness = np.exp(-0.5 * (np.subtract.outer(at, at) / _REACH) ** 2) + _ROUGHNESS * mix
                mix = _CATEGORY_SCALE * mix if self.is_category[place] else np.linalg.cholesky(closeness)
                mix = mix @ np.linalg.eigh(mix.T @ np.cov(levels.T) @ mix)[1][:, ::-1]  # the strongest first
                leading.append(start + np.arange(min(_PAIRED_COLUMNS, len(knots) - 1)))
            self.mixes.append(mix)
            self.offsets.append(offset)
            start += len(knots)
        pairs = [pair for both in combinations(leading[:_MOST_PAIRED], 2) for pair in product(*both)]
        self.pairs = np.array(pairs, int).reshape(-1, 2)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """A gap adds nothing."""
        parts = [self.columns(place, column) for place, column in enumerate(values.T)]
        columns = np.hstack(parts, dtype=np.float32)
        return np.hstack([columns, columns[:, self.pairs].prod(axis=2)])

    def columns(self, place: int, column: np.ndarray) -> np.ndarray:
        """Those of one attribute."""
        levels = self._levels(place, column) - self.offsets[place]
        return np.where(self.known(place, column)[:, None], levels, 0) @ self.mixes[place]

    def known(self, place: int, column: np.ndarray) -> np.ndarray:
        """Which values have a column. A rare category has none, and is as good as a gap."""
        knots = self.knots[place]
        return np.isin(column, knots) if self.is_category[place] else ~np.isnan(column) & (len(knots) > 0)

    def labels(self, data: Dataset) -> list[str]:
        """The names come from the data, so that a model holds no category's name of its own."""
        labels = []
        for (name, column), knots in zip(data.attributes.items(), self.knots, strict=True):
            if is_category(column):
                shown = list(column.cat.categories[knots.astype(int)])
            else:
                shown = list(knots.astype("M8[D]")) if column.dtype.kind == "M" else [f"{k:g}" for k in knots]
            labels += [f"{name}={value}" for value in shown]
        return labels

    def _levels(self, place: int, column: np.ndarray) -> np.ndarray:
        knots = self.knots[place]
        if self.is_category[place] or not len(knots):
            return (column[:, None] == knots).astype(float)
        return np.column_stack([np.interp(column, knots, peak) for peak in np.eye(len(knots))])


def _knots(known: np.ndarray, named: bool, smooth: bool) -> np.ndarray:
    """From sorted values: the common ones, or else the means of small groups at some quantiles."""
    values, counts = np.unique(known, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: _MOST_LEVELS if named or smooth else len(_QUANTILES)]
    common = np.sort(commonest[counts[commonest] >= SMALLEST_GROUP])
    knots = values[common]
    if not named and counts[common].sum() < 0.9 * len(known):  # these are measurements, and not codes
        groups = known[: len(known) - len(known) % SMALLEST_GROUP].reshape(-1, SMALLEST_GROUP)
        knots = (
            np.unique(groups[(_QUANTILES * len(groups)).astype(int)].mean(axis=1)) if len(groups) else knots
        )
    return knots if len(knots) > 1 else knots[:0]  # a constant says nothing


class LikedItems(Saveable, tag="liked-items"):
    """Eq. 8: a column for each item of a source domain."""

    def encode(self, likes: Matrix) -> Matrix:
        return matrices.binary(likes)


@dataclass(frozen=True)
class Encoder(Saveable, tag="encoder", keeps="schemes"):
    """Each block's fitted scheme, in the order of the columns."""

    schemes: dict[str, Any]

    @classmethod
    def fit(
        cls,
        data: Dataset,
        blocks: list[str],
        for_traits: Scheme,
        for_source: Callable[[Matrix], Any] = lambda likes: LikedItems(),
        smooth: bool = False,
        users: np.ndarray | slice = slice(None),
    ) -> "Encoder":
        """Fit a scheme to each of these blocks, on the rows of `users`."""
        schemes: dict[str, Any] = {}
        for block in blocks:
            if block == "traits":
                scheme = deepcopy(for_traits)
                scheme.traits = tuple(data.traits)
                schemes[block] = scheme.fit(data.scores[users])
            elif block == "attributes":
                schemes[block] = AttributeLevels(data.attributes, data.signals(block)[users], smooth)
            else:
                schemes[block] = for_source(data.signals(block))
        return cls(schemes)

    def encode(self, people: Dataset | Profiles) -> dict[str, Any]:
        """Each block's columns, with a row per person."""
        return {block: scheme.encode(people.signals(block)) for block, scheme in self.schemes.items()}

    def labels(self, data: Dataset) -> list[str]:
        """The columns' names. With several sources, an item is `domain:item`."""
        labels, sources = [], self.schemes.keys() & data.domains.keys()
        for block, scheme in self.schemes.items():
            if block in sources:
                labels += list(f"{block}:" * (len(sources) > 1) + data.domains[block].items)
            else:
                labels += scheme.names if block == "traits" else scheme.labels(data)
        return labels


def side_by_side(blocks: list[Any], people: int) -> Matrix:
    """Dense or sparse columns as one sparse matrix."""
    blocks = [block if sparse.issparse(block) else matrices.from_dense(block) for block in blocks]
    if len(blocks) > 1:
        return sparse.hstack(blocks, format="csr")
    return blocks[0] if blocks else matrices.empty(people, 0)


def setting_for(block: str, ending: str) -> str:
    """The name of the setting that governs a block, such as `trait_trust`. The sources share one."""
    return {"traits": "trait", "attributes": "attribute"}.get(block, "source") + f"_{ending}"
