"""What is each thing that could be known of a newcomer worth?"""

from functools import cache

import pandas as pd

from persona_lib.data.dataset import MIN_LIKES, Dataset, check_dataset
from persona_lib.errors import InputError
from persona_lib.models.ranking import LIST_LENGTH
from persona_lib.progress import progress
from persona_lib.studies.signal_study import SignalStudy


def worth(
    data: Dataset, seed: int = 0, *, pool: int = 10, min_likes: int = MIN_LIKES, n: int = LIST_LENGTH
) -> pd.DataFrame:
    """The gain in MAP@n for a user with no likes, from each block of signals and then each single signal.

    A row per `signal`: "traits", "attributes", or the name of a source, trait or attribute. `alone` is the
    gain over knowing nothing, and `on_top` that over knowing all the others; 0.04 is 4%. Each has its 95%
    interval as `_low` and `_high`, uncorrected for the many rows. `users` counts the test users who have it.
    """
    check_dataset(data)
    if not data.blocks:
        raise InputError("There is no signal to weigh: give traits, attributes or a source domain.")
    study = SignalStudy(data, seed, pool=pool, min_likes=min_likes, n=n)
    data = study.data
    if not data.sources and not any((table.nunique() > 1).any() for table in (data.traits, data.attributes)):
        raise InputError("Every user has the same scores and attributes, so they can say nothing.")
    singles = [signal for signals in data.blocks.values() for signal in signals]

    @cache
    def knowing(signals: tuple[str, ...]) -> pd.DataFrame:
        return study.results(data.with_signals(signals))

    rows = []
    for name, signals in progress(
        (data.blocks | {signal: [signal] for signal in singles}).items(), "Signals"
    ):
        own, others = data.with_signals(signals), tuple(signal for signal in singles if signal not in signals)
        have = study.users.intersection(data.users[own.has(*own.blocks)])
        alone = study.gain(knowing(tuple(signals)).loc[have], knowing(()))
        on_top = study.gain(knowing(tuple(singles)).loc[have], knowing(others))
        rows.append((name, *alone, *on_top, len(have)))
    gains = [gain + end for gain in ("alone", "on_top") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["signal", *gains, "users"])
