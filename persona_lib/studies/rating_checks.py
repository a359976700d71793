"""Two checks on a rating study: could luck explain it, and could our readings of the paper?"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.dataset import Dataset
from persona_lib.errors import InputError, check_whole
from persona_lib.models.neighbours.model import ItemMean, Neighbours, require_ratings
from persona_lib.statistics.paired import paired_tests
from persona_lib.studies.protocol import shuffled
from persona_lib.studies.ratings import rating_study
from persona_lib.threads import counted


@dataclass(frozen=True)
class ShuffleTest:
    """Mean F with the real traits and with each shuffle of them, and the one-sided p of the real ones."""

    real: float
    shuffled: np.ndarray
    p: float


def shuffle_test(
    data: Dataset, model: Neighbours, shuffles: int = 99, seed: int = 0, **study: Any
) -> ShuffleTest:
    """An exact permutation test of whether traits help, on F averaged over users and stages.

    A paired t-test takes users to be independent. In a small table they are not, for they are each other's
    neighbours. Here every shuffle faces the same orders and the same dependence as the real traits do.
    Other keywords go to `rating_study`.
    """
    if not model.use_traits:
        raise InputError("Shuffling traits cannot change a model that does not use them.")

    def mean_f(dealt: Dataset) -> float:
        curve = rating_study(dealt, {"model": model}, control=False, seed=seed, **study).curve("model")
        return float(curve.mean().mean())

    real = mean_f(data)
    if np.isnan(real):
        raise InputError("No user has a relevant item to find. Check the rating scale and the threshold.")
    seeds = np.random.default_rng(seed).integers(2**32, size=check_whole("shuffles", shuffles, 1))
    shuffled = np.array(
        counted(
            lambda deal: mean_f(data.shuffle_traits(deal)),
            list(seeds),
            "Shuffles",
            not model.fits_side_by_side,
        )
    )
    return ShuffleTest(real, shuffled, float((1 + (shuffled >= real - 1e-12).sum()) / (1 + shuffles)))


def open_choices(data: Dataset, k: int = 30, stages: int = 5, seed: int = 0) -> pd.DataFrame:
    """Personality neighbours against three rivals, changing one thing at a time that the paper leaves open.

    A row per `choice` and `rival`, with the columns of `paired_tests`, on F over the first `stages` stages.
    """
    require_ratings(data)
    low, high = data.domain.scale or np.quantile(data.domain.matrix.data, [0, 1])

    def relevant_from(share: float) -> Dataset:
        domain = replace(data.domain, threshold=float(low + share * (high - low)))
        return replace(data, domains=data.domains | {data.target: domain})

    choices: dict[str, tuple[Dataset, dict[str, Any], str]] = {
        "Our readings": (data, {}, "held-out"),
        "A quarter of the neighbours": (data, {"k": max(k // 4, 1)}, "held-out"),
        "Twice the neighbours": (data, {"k": 2 * k}, "held-out"),
        "Traits weighted by variance": (data, {"weights": "variance"}, "held-out"),
        "Traits standardised": (data, {"weights": "inverse-variance"}, "held-out"),
        "No mean-centring": (data, {"centred": False}, "held-out"),
        "The midpoint is relevant too": (relevant_from(0.5), {}, "held-out"),
        "Only the top quarter is relevant": (relevant_from(0.75), {}, "held-out"),
        "Revealed items are judged too": (data, {}, "paper"),
    }
    pairs = {}
    for choice, (variant, settings, protocol) in choices.items():
        ours = Neighbours("personality", k, seed=seed).clone(**settings)
        models = {
            "Traits": ours,
            "Rating neighbours": ours.clone(similarity="rating"),
            "Item mean": ItemMean(seed),
        }
        study = rating_study(variant, models, protocol=protocol, max_stage=stages, seed=seed)
        early = {name: study.curve(name).mean(axis=1) for name in study.models}
        early["Shuffled traits"] = early[shuffled("Traits")]
        for rival in ("Rating neighbours", "Shuffled traits", "Item mean"):
            pairs[choice, rival] = early["Traits"], early[rival]
    return paired_tests(pairs).rename_axis(["choice", "rival"]).reset_index()
