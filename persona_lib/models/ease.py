"""EASE (Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019), as a strong rival."""

from dataclasses import KW_ONLY, dataclass, replace
from operator import itemgetter
from typing import ClassVar

import numpy as np
from scipy import linalg, sparse

from persona_lib.data import matrices
from persona_lib.data.dataset import TABLES, Dataset
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_number, check_whole
from persona_lib.models.base import UNSEEN, check_likes
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import Scorer
from persona_lib.models.search import Ladder, SelfTuning, Settings, strength
from persona_lib.models.signals import Encoder, setting_for, side_by_side
from persona_lib.threads import THREADS, blas_threads, row_blocks
from persona_lib.traits.schemes import Rounded

MOST_ITEMS = 30_000
_BOUNDS = {
    "regularization": (0.1, 1e12),
    "trait_weight": (0, 10),
    "attribute_weight": (0, 10),
    "source_weight": (0, 10),
    "item_attribute_weight": (0, 1000),
}


@dataclass(eq=False, repr=False)
class EASE(SelfTuning, tag="ease", keeps=f"{' '.join(_BOUNDS)} use_item_attributes encoder weights"):
    """A ridge regression of each item on all the others, and on whatever is known of the person.

    Traits enter as the paper's 25 attributes. Each block of signals is multiplied by its weight. Each value
    of an item attribute, such as an artist, is one more user, who likes all of its items by
    `item_attribute_weight` (collective EASE: Jeunen, Van Balen and Goethals, 2020).

    The penalty and weights that are left at None are chosen on validation users inside the training data;
    `dials` has the result. The model keeps a dense item-by-item matrix.
    """

    dial_names: ClassVar = tuple(_BOUNDS)
    regularization: float | None = None
    trait_weight: float | None = None
    use_traits: bool = True
    seed: int = 0
    _: KW_ONLY
    use_attributes: bool = True
    attribute_weight: float | None = None
    source_weight: float | None = None
    use_item_attributes: bool = True
    item_attribute_weight: float | None = None
    use_sources = True

    @property
    def fits_side_by_side(self) -> bool:
        return False  # each fit holds a matrix of items by items

    def __post_init__(self) -> None:
        self.seed = check_whole("seed", self.seed)
        for name, bounds in _BOUNDS.items():
            if getattr(self, name) is not None:
                setattr(self, name, check_number(name, getattr(self, name), *bounds))

    def _prepare(self, data: Dataset) -> None:
        blocks = self._blocks(data)
        items = sum(len(data.domains[name].items) for name in {data.target, *blocks} - set(TABLES))
        if items > MOST_ITEMS:
            raise InputError(f"EASE takes up to {MOST_ITEMS:,} items, not {items:,}. Use PersonaRecommender.")
        self.encoder = Encoder.fit(data, blocks, Rounded(), users=matrices.row_sizes(check_likes(data)) > 0)

    def _train(self, data: Dataset) -> None:
        inputs = matrices.keep_rows(self._inputs(data), matrices.row_sizes(data.likes) > 0)
        if groups := self._groups(data):
            fans = sparse.hstack(groups).T.tocsr() * np.float32(self._dial("item_attribute_weight"))
            fans.resize(fans.shape[0], inputs.shape[1])
            inputs = sparse.vstack([inputs, fans], format="csr")
        columns, gram = inputs.T.tocsr(), np.empty((inputs.shape[1],) * 2, np.float32, order="F")
        for block in row_blocks(len(gram), 1024):  # the whole sparse product could outgrow the dense one
            gram[:, block] = (columns[block] @ inputs).toarray().T
        gram[np.diag_indices_from(gram)] += self._dial("regularization")
        try:
            with blas_threads(THREADS if len(gram) > 2000 else 1):  # on less, they only wait on each other
                precision = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos").T
        except linalg.LinAlgError as error:
            raise InputError(
                "EASE's equations have no stable solution here. Raise regularization."
            ) from error
        precision /= -precision.diagonal().copy()
        np.fill_diagonal(precision, 0)
        self.weights = precision

    def scorer(self, profiles: Profiles) -> Scorer:
        inputs = self._inputs(profiles)
        return lambda rows: (inputs[rows] @ self.weights)[:, : profiles.likes.shape[1]]

    def _ignores(self, signal: str) -> str | None:
        if signal == "likes":
            return None
        if signal == "dislikes" or not self.uses(signal):
            return self._no_use
        if signal not in self.encoder.schemes and getattr(self, setting_for(signal, "weight")) != 0:
            return UNSEEN
        return self._if_zero(setting_for(signal, "weight"), float(self._weight(signal)))

    def _ladders(self, data: Dataset) -> dict[str, Ladder]:
        names = [setting_for(block, "weight") for block in self._blocks(data)]
        names += ["item_attribute_weight"] * bool(self._groups(data))
        weights = {name: Ladder.between(1 / 64, _BOUNDS[name][1], zero=True) for name in names}
        return {"regularization": Ladder.between(*_BOUNDS["regularization"]), **weights}

    def _guesses(self, data: Dataset) -> list[Settings]:
        weights, top = (
            {"trait_weight": 0.25, "attribute_weight": 0.375, "source_weight": 0.375},
            strength(data.likes),
        )
        # Under a huge penalty, EASE counts co-likes, which often suits a short profile best.
        penalties = [self.regularization or float(f"{share * top**2:.2g}") for share in (0.2, 3)]
        shared = min(float(f"{top / 20:.2g}"), _BOUNDS["item_attribute_weight"][1])
        return [
            {"regularization": penalty, **weights, "item_attribute_weight": shared} for penalty in penalties
        ]

    def _sample(self, data: Dataset, quick: bool) -> Dataset:
        """The most liked items of each domain. A fifth of the items take under 1% of the time to invert."""
        domains = dict(data.domains)
        for name, domain in data.domains.items():
            if len(domain.items) > (most := max(1000 if quick else 2000, len(domain.items) // 5)):
                kept = np.sort(np.argsort(-matrices.column_sizes(domain.likes), kind="stable")[:most])
                items, table = domain.items[kept], domain.attributes
                table = None if table is None else table[table.index.isin(items)]
                domain = domain.rearranged(itemgetter((slice(None), kept)))
                domains[name] = replace(domain, items=items, names=None, attributes=table)
        return replace(data, domains=domains)

    def _blocks(self, data: Dataset) -> list[str]:
        return [b for b in data.blocks if self.uses(b) and getattr(self, setting_for(b, "weight")) != 0]

    def _groups(self, data: Dataset) -> list[Matrix]:
        return list(data.domain.groups.values()) if self.use_item_attributes else []

    def _weight(self, block: str) -> np.float32:
        return np.float32(self._dial(setting_for(block, "weight")) * self.uses(block))

    def _inputs(self, people: Dataset | Profiles) -> Matrix:
        blocks = [columns * self._weight(block) for block, columns in self.encoder.encode(people).items()]
        return side_by_side([matrices.binary(people.likes), *blocks], people.likes.shape[0])
