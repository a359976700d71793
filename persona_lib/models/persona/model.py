"""One model for the whole cold start. Chapter 08 builds it step by step."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import Dataset
from persona_lib.data.ids import as_id
from persona_lib.errors import InputError, check_choice, check_number, check_whole
from persona_lib.models.base import FEEDBACK, UNSEEN, Recommender, check_likes
from persona_lib.models.persona.conditioning import DIAL_NAMES, PLAIN, SMALL, Conditioner, Dials
from persona_lib.models.persona.dial_search import DialSearch
from persona_lib.models.persona.evidence import Evidence, Features, smooth_encoder
from persona_lib.models.persona.explanation import contributions
from persona_lib.models.persona.shared import taste_space
from persona_lib.models.persona.taste import TasteSpace
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import Scorer
from persona_lib.models.signals import Encoder, setting_for
from persona_lib.threads import blas_threads, in_parallel


@dataclass(eq=False, repr=False)
class PersonaRecommender(
    Recommender, tag="persona-recommender", keeps=f"{DIAL_NAMES} conditioner plain_conditioner"
):
    """Starts from popularity, and conditions on likes, noes, traits, attributes and likes in source domains.

    Each setting left at None is chosen on validation users inside the training data; `dials` has the result.

    - `factors`: the directions of taste.
    - `doubt`, `regularization`: the noise in each answer, as a share of its item's popularity, and in likes.
    - `trait_trust`, `attribute_trust`, `source_trust`: how far each block may move a taste. Zero ignores it.
    - `boldness`: how far scores stray from popularity once there are answers. Zero ignores them.
    - `companion_share`: the weight of items' exact co-likes, against the directions of taste.
    - `lean`: from 0, popularity among everyone, to 1, popularity among the users with many likes.
    - `activity`: how far answers are put down to liking a lot or a little, and not to taste.
    - `no_weight`: the weight of a no, against a like. `low_weight`: what it says besides, as a low rating.
    - `count_weight`: a like weighs its count to this power, relative to the person's other likes.
    - `item_trust`: how far a like lifts items with the same artist or other attribute. It is one number, or a
      number for each attribute. Zero ignores the attributes.
    - `plain`: whose answers go through the plain covariance of likes instead, which suits up to 128 items:
      "never", "always", or "asked", for those who have given any answer but yes.
    """

    use_traits: bool = True
    seed: int = 0
    _: KW_ONLY
    use_attributes: bool = True
    factors: int | None = None
    regularization: float | None = None
    trait_trust: float | None = None
    attribute_trust: float | None = None
    source_trust: float | None = None
    boldness: float | None = None
    companion_share: float | None = None
    lean: float | None = None
    doubt: float | None = None
    activity: float | None = None
    no_weight: float | None = None
    low_weight: float | None = None
    count_weight: float | None = None
    item_trust: float | Mapping[str, float] | None = None
    plain: str | None = None
    use_sources = True
    plain_conditioner = cast(Conditioner | None, None)

    def __post_init__(self) -> None:
        self.seed = check_whole("seed", self.seed)
        bounds = {
            "factors": (1, 1024),
            "regularization": (1e-3, 1e12),
            "companion_share": (0, 1),
            "lean": (0, 1),
            "count_weight": (0, 1),
        }
        for name, value in self._held.items():
            check: Any = check_whole if name == "factors" else check_number
            if name == "plain":
                check_choice(name, value, PLAIN)
            elif name == "item_trust" and isinstance(value, Mapping):
                self.item_trust = {key: check(name, each, 0, 100) for key, each in value.items()}
            else:
                setattr(self, name, check(name, value, *bounds.get(name, (0, 100))))

    @property
    def _held(self) -> dict[str, Any]:
        return {name: value for name in DIAL_NAMES.split() if (value := getattr(self, name)) is not None}

    def learn(self, data: Dataset) -> None:
        check_likes(data)
        # The search often leaves a core idle, and the directions do not depend on it.
        (encoder, features, dials), space = in_parallel(lambda step: step(data), [self._search, self._space])
        with blas_threads(1):
            self._gather(data, encoder, features, dials, space)

    def _search(self, data: Dataset) -> Any:
        encoder = smooth_encoder(data, list(filter(self.uses, data.blocks)), self.seed)
        features = encoder.encode(data)
        held, groups = self._held, self._seen(data).domain.groups
        if isinstance(trust := self.item_trust, Mapping):
            for name in trust if groups else ():
                check_choice("item attribute", name, groups)
            held["item_trust"] = tuple(trust.items())
        elif trust is not None or not groups:
            held["item_trust"] = tuple((name, trust) for name in groups)
        dials, idle = Dials(**held), {f"{block}_trust" for block in ("trait", "attribute", "source")}
        idle |= {"plain"} if "boldness" in held else set()
        idle -= {setting_for(block, "trust") for block in features}
        if asdict(dials).keys() - held.keys() - idle:
            dials = DialSearch(self._seen(data), encoder, features, held, self.seed).best()
        return encoder, features, dials

    def _space(self, data: Dataset) -> Any:
        """As many directions as validation had, so that the first few are found just as exactly."""
        return taste_space(check_likes(data), self.factors or Dials.factors, self.seed)

    def refit(self, data: Dataset) -> Self:
        """Learn from the new likes, with the dials as they are."""
        if self._data is None or not self.data.same_setting(data):
            return self.fit(data)
        with blas_threads(1):
            encoder = self.conditioner.encoder
            self._gather(data, encoder, encoder.encode(data), self.conditioner.dials, self._space(data))
        self._data = data
        return self

    @property
    def dials(self) -> dict[str, Any]:
        """The settings in force. `PersonaRecommender(**model.dials)` uses them without a search."""
        self.check_fitted()
        dials = self.conditioner.dials
        return asdict(dials) | {"item_trust": 0.0 if self.item_trust == 0 else dict(dials.item_trust)}

    def scorer(self, profiles: Profiles) -> Scorer:
        usual, *plain = (
            model.scorer(
                model.prior(profiles), model.answers(profiles.likes, profiles.noes, profiles.unfamiliar)
            )
            for model in filter(None, (self.conditioner, self.plain_conditioner))
        )
        is_plain = self._is_plain(profiles)[:, None]
        return (
            (lambda rows: np.where(is_plain[rows], plain[0](rows), usual(rows))) if is_plain.any() else usual
        )

    @property
    def for_questions(self) -> Conditioner:
        """The part of the model that hears the answers of an interview."""
        return self.plain_conditioner or self.conditioner

    def explain(self, item: object, user: object = None, **known: Any) -> pd.DataFrame:
        """Why an item has its score, for a person described as for `recommend`.

        A row for popularity and for each trait, attribute, answer, source like and answer with the same
        artist or other item attribute: its `kind`, its `reason` (the signal or item), and its `contribution`.
        The contributions add up to the score.
        """
        profile = self.profile(user, **known)
        if as_id(item) not in self.data.items:
            raise InputError(f"Unknown item {item!r}. The model was not fitted on it.")
        model = self.for_questions if self._is_plain(profile)[0] else self.conditioner
        return contributions(model, self.data, profile, self.data.items.get_loc(as_id(item)))

    def _ignores(self, signal: str) -> str | None:
        model, dials = self.conditioner, self.conditioner.dials
        if signal in FEEDBACK:
            as_low_rating = dials.low_weight and model.unrated is not None
            if signal == "dislikes" and not (dials.no_weight or as_low_rating):
                return self._if_zero("no_weight", dials.no_weight)
            reason = self._if_zero("boldness", dials.boldness)
            return reason and f"{reason}, so anyone who answers gets the most popular items"
        if signal not in model.encoder.schemes:
            return super()._ignores(signal) or UNSEEN
        return self._if_zero(setting_for(signal, "trust"), dials.trust(signal))

    def _is_plain(self, profiles: Profiles) -> np.ndarray:
        answers, likes = matrices.row_sizes(profiles.answered), matrices.row_sizes(profiles.likes)
        return answers > {"never": answers, "asked": likes, "always": 0}[self.conditioner.dials.plain]

    def _seen(self, data: Dataset) -> Dataset:
        return data.with_item_attributes(None) if self.item_trust == 0 else data

    def _gather(
        self, data: Dataset, encoder: Encoder, features: Features, dials: Dials, space: TasteSpace
    ) -> Evidence:
        """Gives the evidence behind `for_questions`."""
        evidence = Evidence(self._seen(data), encoder, features, space, self.seed)
        self.conditioner: Conditioner = Conditioner(evidence, dials)
        self.plain_conditioner = None
        if dials.plain != "never":
            space = taste_space(data.likes, SMALL, self.seed, plain=True)
            evidence = Evidence(self._seen(data), encoder, features, space, self.seed)
            self.plain_conditioner = Conditioner(evidence, dials.for_plain())
        return evidence
