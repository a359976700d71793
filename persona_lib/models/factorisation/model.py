"""One factorisation, for Eqs. 1, 2, 8 and 9. The models differ only in the attributes that a user has."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd

from persona_lib.data import matrices
from persona_lib.data.dataset import TABLES, Dataset, Domain
from persona_lib.data.matrices import Matrix
from persona_lib.errors import InputError, check_choice, check_number, check_whole
from persona_lib.models.base import check_likes
from persona_lib.models.factorisation.algorithm1 import algorithm1
from persona_lib.models.factorisation.loss import loss
from persona_lib.models.factorisation.solver import Factors, FoldIn, solve
from persona_lib.models.profiles import Profiles
from persona_lib.models.scorers import HEAD, Factored, Scorer
from persona_lib.models.search import Ladder, SelfTuning, Settings, strength
from persona_lib.models.signals import Encoder, side_by_side
from persona_lib.storage.format import Saveable
from persona_lib.threads import lazy
from persona_lib.traits.schemes import Rounded, Scheme

SOLVERS: dict[str, Callable[..., Factors]] = {"fast": solve, "algorithm1": algorithm1}
MOST_FACTORS = 1024
MOST_CONFIDENCE = 1e9
_PENALTIES, _MOST_ALPHA = (1e-6, 1e12), 1e6
ITERATIONS, _TRIAL_ITERATIONS, _MOST_ITERATIONS = 15, 12, 300
# A refit's tolerance falls with the likes, since more data has narrower intervals. With many it falls with
# their square, since weak directions then matter, and settle slowly.
_SETTLED, _MANY_LIKES, _FINEST = 8, 350_000, 3e-7
_TRIAL_LIKES = 300_000


@dataclass(eq=False)
class Solution(Saveable, tag="solution", keeps="users items attributes regularization"):
    """One fit's Z, Q and Y. What is derived from them is cached here, so that the next fit starts afresh."""

    users: np.ndarray
    items: np.ndarray
    attributes: np.ndarray
    regularization: float
    user_attributes: Matrix | None = None  # everyone's A(u), which a refit reuses

    @property
    def factors(self) -> Factors:
        return Factors(self.users, self.items, self.attributes)

    @lazy
    def fold_in(self) -> FoldIn:
        return FoldIn(self.factors, self.regularization)

    @lazy
    def scoring(self) -> Factored:
        return Factored(self.items)


@dataclass(eq=False, repr=False)
class ImplicitMF(
    SelfTuning,
    tag="implicit-mf",
    keeps="factors regularization alpha iterations feedback solver sources encoder solution",
):
    """Matrix factorisation for likes (Eq. 1), after Hu, Koren and Volinsky.

    `factors` is k, `regularization` is λ, and a like has confidence 1 + `alpha` × k_ui. There k_ui is one if
    `feedback` is "likes", and the count if it is "counts". `solver` is "fast" or "algorithm1". With
    `use_attributes`, the data's attributes, such as age, get vectors as the traits do in Eq. 2.

    Each of k, λ and `alpha` that is left at None is chosen on validation users inside the training data;
    `dials` has the result.
    """

    dial_names: ClassVar = ("factors", "regularization", "alpha")
    factors: int | None = None
    regularization: float | None = None
    alpha: float | None = None
    iterations: int = ITERATIONS
    seed: int = 0
    feedback: str = "likes"
    solver: str = "fast"
    use_attributes: bool = field(default=False, kw_only=True)
    sources = cast(tuple[str, ...], ())

    def __post_init__(self) -> None:
        check_choice("feedback", self.feedback, ("likes", "counts"))
        check_choice("solver", self.solver, SOLVERS)
        if self.factors is not None:
            self.factors = check_whole("factors", self.factors, 1, MOST_FACTORS)
        if self.regularization is not None:
            self.regularization = check_number("regularization", self.regularization, *_PENALTIES)
        if self.alpha is not None:
            self.alpha = check_number("alpha", self.alpha, 0, _MOST_ALPHA)
        self.iterations = check_whole("iterations", self.iterations, 1)
        self.seed = check_whole("seed", self.seed)
        if not isinstance(scheme := getattr(self, "scheme", None), Scheme | None):
            raise InputError(
                f"scheme must be Rounded(), EqualWidth(), Quantiles() or Continuous(): {scheme!r}."
            )

    def _prepare(self, data: Dataset) -> None:
        active = matrices.row_sizes(data.likes) > 0
        tables = [block for block in TABLES if self.uses(block)]
        for block in tables:
            if not data.has(block)[active].any():
                raise InputError(f"{type(self).__name__} needs {block}, but no user with likes has any.")
        scheme = getattr(self, "scheme", None) or Rounded()
        self.encoder = Encoder.fit(data, [*tables, *self.sources], scheme, users=active)
        check_likes(data)

    def _train(self, data: Dataset) -> None:
        attributes, factors = self._attributes(data), self._dial("factors")
        noise = np.random.default_rng(self.seed).standard_normal((len(data.items), factors), np.float32)
        # Q starts at the penalty's own scale: much less, and the first steps would shrink it towards zero.
        items = noise * np.float32(np.sqrt((1 + self._dial("regularization")) / len(data.items)))
        users, y = (np.zeros((rows, factors), np.float32) for rows in attributes.shape)
        self._solve(data, attributes, Factors(users, items, y), self.iterations)

    def _ladders(self, data: Dataset) -> dict[str, Ladder]:
        counts = self._counts(data.likes)
        ranks = Ladder.between(1, min(MOST_FACTORS, *data.likes.shape)).rungs
        most_alpha = min(_MOST_ALPHA, MOST_CONFIDENCE / float(counts.max()))
        return {
            "regularization": Ladder.between(*_PENALTIES),
            "alpha": Ladder.between(0.25 / counts.mean(dtype=float), most_alpha, stride=4, zero=True),
            "factors": Ladder(sorted({int(rank) for rank in ranks}), stride=2),
        }

    def _guesses(self, data: Dataset) -> list[Settings]:
        """Valleys lie between the kinds of model that do well, so the search starts from one of each."""
        likes, count = data.likes, float(self._counts(data.likes).mean(dtype=float))
        used = [np.count_nonzero(sizes(likes)) for sizes in (matrices.row_sizes, matrices.column_sizes)]
        rank, top = float(np.clip((likes.nnz * used[1]) ** 0.25 / 7, 2, 64)), strength(likes)
        confident = max(0.12 * used[0] * used[1] / likes.nnz, 1)  # the sparser the likes, the more each says

        def guess(factors: float, alpha: float, firmness: float) -> Settings:
            alpha = min(alpha / count, _MOST_ALPHA) if self.alpha is None else self.alpha
            penalty = (
                firmness * top * (1 + alpha * count) ** 0.5
            )  # the best λ grows as the root of the confidence
            return {
                "factors": round(factors),
                "regularization": float(f"{penalty:.2g}"),
                "alpha": float(f"{alpha:.2g}"),
            }

        return [
            guess(rank, confident, 0.2),
            guess(rank, 4 * confident, 0.3),
            guess(1.5 * rank, 1, 0.1),
            guess(max(rank / 4, 2), 1, 0.06),
            guess(max(rank / 4, 2), 0, 0.01),
        ]

    def _sample(self, data: Dataset, quick: bool) -> Dataset:
        if not quick or data.likes.nnz <= _TRIAL_LIKES:
            return data
        draws = np.random.default_rng(self.seed).random(len(data.users))
        data = data.with_users((draws < _TRIAL_LIKES / data.likes.nnz) & (matrices.row_sizes(data.likes) > 0))
        if len(data.items) <= HEAD:
            return data
        # In a long tail, an item with a single like in the sample is never both learnt and found.
        kept = np.flatnonzero(matrices.column_sizes(data.likes) > 1)
        domain = Domain(data.likes[:, kept], data.items[kept], "counts")
        return replace(data, domains=data.domains | {data.target: domain}) if len(kept) > HEAD / 10 else data

    def _shortcuts(self, dials: Settings, share: float) -> Settings:
        # Four copies of every user and twice the penalty give the same predictions.
        penalty, iterations = dials["regularization"] * share**0.5, min(self.iterations, _TRIAL_ITERATIONS)
        return dials | {"regularization": penalty, "iterations": iterations, "solver": "fast"}

    def refit(self, data: Dataset) -> Self:
        """Go on from the last fit until converged. With under 15 `iterations`, start anew and stop early."""
        if self._data is None or not self._converges or not self.data.same_setting(data):
            return super().refit(data)
        attributes = self.solution.user_attributes
        attributes = self._attributes(data) if attributes is None else attributes
        likes = check_likes(data).nnz
        tolerance = max(_SETTLED / likes * min(_MANY_LIKES / likes, 1), _FINEST)
        self._solve(data, attributes, self.solution.factors, _MOST_ITERATIONS, tolerance)
        self._data = data
        return self

    def settle(self) -> None:
        if self._converges:
            self.refit(self.data)

    @property
    def _converges(self) -> bool:
        return self.solver == "fast" and self.iterations >= ITERATIONS

    def problem(self, data: Dataset) -> tuple[Matrix, Matrix]:
        """The inputs of Eq. 3: c − 1 for each like, and A(u) for each user.

        Users with no likes have no attributes here. Their all-zero rows would drag Y to zero.
        """
        return self._training(data.likes, self._attributes(data))

    def loss(self) -> float:
        """Eq. 3 on the training data."""
        return loss(*self.problem(self.data), self.solution.factors, self.solution.regularization)

    def scorer(self, profiles: Profiles) -> Scorer:
        """Eq. 2. With no likes, p is left out and the attributes speak alone."""
        has_likes = matrices.row_sizes(profiles.likes) > 0
        if profiles.rows is not None and has_likes.all():
            users = self.solution.users[profiles.rows]
        else:
            attributes = self._attributes(profiles)
            users = attributes @ self.solution.attributes
            if profiles.rows is not None:
                users[has_likes] = self.solution.users[profiles.rows[has_likes]]
            elif has_likes.any():
                users[has_likes] = self.solution.fold_in(self._weights(profiles.likes), attributes)[has_likes]
        return self.solution.scoring.scorer(users.astype(np.float32, copy=False))

    @property
    def user_factors(self) -> pd.DataFrame:
        """P, with a row of zeros for a user with no likes."""
        _, attributes = self.problem(self.data)
        return pd.DataFrame(
            self.solution.users - attributes @ self.solution.attributes, index=self.data.users
        )

    @property
    def item_factors(self) -> pd.DataFrame:
        """Q."""
        return pd.DataFrame(index=self.data.items, data=self.solution.items, copy=True)

    @property
    def attribute_factors(self) -> pd.DataFrame:
        """Y: the traits' levels, the attributes', then source items (`domain:item`, if there are several)."""
        names = self.encoder.labels(self.data)
        return pd.DataFrame(
            self.solution.attributes, index=pd.Index(names, dtype=str, name="attribute"), copy=True
        )

    def _ignores(self, signal: str) -> str | None:
        return self._no_use if signal == "dislikes" else super()._ignores(signal)

    def forget_users(self) -> None:
        self.solution: Solution = replace(self.solution, users=self.solution.users[:0])

    def _solve(self, data: Dataset, attributes: Matrix, start: Factors, *limits: float) -> None:
        problem, penalty = self._training(check_likes(data), attributes), self._dial("regularization")
        solved = SOLVERS[self.solver](*problem, start, penalty, *limits)
        self.solution = Solution(*solved, penalty, attributes)

    def _training(self, likes: Matrix, attributes: Matrix) -> tuple[Matrix, Matrix]:
        return self._weights(likes), matrices.keep_rows(attributes, matrices.row_sizes(likes) > 0)

    def _counts(self, likes: Matrix) -> np.ndarray:
        return likes.data if self.feedback == "counts" else np.ones(likes.nnz, np.float32)

    def _weights(self, likes: Matrix) -> Matrix:
        alpha, counts = self._dial("alpha"), self._counts(likes)
        if alpha * float(counts.max(initial=0)) > MOST_CONFIDENCE:
            raise InputError(
                f"alpha × count is above {MOST_CONFIDENCE:g}. Lower alpha, or take logs of counts."
            )
        return matrices.with_values(likes, np.float32(alpha) * counts)

    def _attributes(self, people: Dataset | Profiles) -> Matrix:
        return side_by_side(list(self.encoder.encode(people).values()), people.likes.shape[0])


@dataclass(eq=False, repr=False)
class PersonalityMF(ImplicitMF, tag="personality-mf", keeps="scheme"):
    """Eq. 2: a user is p plus a vector for each trait attribute. `scheme` defaults to the paper's 25."""

    use_traits = True
    scheme: Scheme | None = None


@dataclass(eq=False, repr=False)
class CrossDomainMF(PersonalityMF, tag="cross-domain-mf"):
    """Eq. 8: a vector for each item liked in a source domain. With `use_traits`, Eq. 9.

    The sources are the dataset's or, where it names none, all of its other domains.
    """

    use_traits: bool = False
    use_sources = True

    def _prepare(self, data: Dataset) -> None:
        sources = data.sources or [name for name in data.domains if name != data.target]
        if not sources:
            raise InputError(f"CrossDomainMF needs a source domain, but the data has only {data.target!r}.")
        self.sources = data.select(source=sources).sources
        super()._prepare(data)

    @property
    def described_by(self) -> Dataset:
        return replace(self.data, sources=self.sources)
