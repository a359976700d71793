"""The real datasets that are logs. data/README.md gives their provenance. All hold their traits on 1–5."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from persona_lib.data.dataset import Dataset, Log, build_dataset
from persona_lib.datasets.downloads import Download
from persona_lib.errors import check_whole
from persona_lib.traits.scales import SHORT_NAMES, TRAITS, Scale, rescale

PERS_BIAS = Download(
    "pers-bias",
    "https://raw.githubusercontent.com/CPJKU/pers_bias/9030208a88eb95c016f5851d3801c1e894ac648d/data/"
    "RecSys2020_PersonaltiyBiasData.zip",
    "a70948e88af3233453ff06f33ca26895180ff1c8a4aeedd4c1af2e4ed09ca356",
    "Melchiorre, Zangerle and Schedl, RecSys 2020, doi:10.1145/3383313.3412223.",
    "its repository is under the MIT licence, and sets no other terms for the data.",
)
PERSONALITY_2018 = Download(
    "personality-2018",
    "https://files.grouplens.org/datasets/personality-isf2018/personality-isf2018.zip",
    None,
    "Nguyen, Harper, Terveen and Konstan, 2018, doi:10.1007/s10796-017-9782-y.",
    "research use only, and no redistribution.",
)

_INFERRED = "The personality scores of pers-bias were inferred from tweets, not taken by questionnaire."


def _member(archive: Path, name: str, **options: Any) -> pd.DataFrame:
    with zipfile.ZipFile(archive) as opened, opened.open(name) as file:
        return pd.read_csv(file, skipinitialspace=True, **options).rename(columns=str.strip)


def on_paper_scale(traits: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    return pd.DataFrame(rescale(traits[list(TRAITS)], scale), index=traits.index, columns=list(TRAITS))


def _listening() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A row per listening event, the tracks, and the traits."""
    with PERS_BIAS.opened() as path:
        events = _member(path, "inter.csv")
        tracks = _member(path, "track_ids.csv", index_col="track_id", keep_default_na=False)
        scores = _member(path, "pers.csv", index_col="user_id")
        traits = on_paper_scale(scores[list(SHORT_NAMES)].set_axis(TRAITS, axis=1), (0, 1))
        tracks = tracks.assign(name=tracks.artist + " – " + tracks.track, key=tracks.artist.str.lower())
        return (
            pd.DataFrame({"user": events["user_id"], "item": events["track_id"], "value": 1}),
            tracks,
            traits,
        )


def pers_bias() -> Dataset:
    """How often each user listened to each track. A track's `artist` is their name in lower case."""
    events, tracks, traits = _listening()
    logs = {"music": Log(events, "counts", names=tracks["name"])}
    notes = [f"{len(events):,} listening events were added up by user and track."]
    data = build_dataset(logs, traits, name="pers-bias", caveat=_INFERRED, notes=notes)
    return data.with_item_attributes(tracks["key"].to_frame("artist"))


def pers_bias_artists() -> Dataset:
    """How often each user listened to each artist. An artist's id is their name in lower case."""
    events, tracks, traits = _listening()
    rows = events.assign(item=events["item"].map(tracks["key"]))
    logs = {"music": Log(rows, "counts", names=tracks.groupby("key")["artist"].first())}
    notes = [f"{len(events):,} listening events were added up by user and artist, whatever the name's case."]
    return build_dataset(logs, traits, name="pers-bias-artists", caveat=_INFERRED, notes=notes)


def pers_bias_split(seed: int = 0) -> Dataset:
    """The tracks of pers-bias in two catalogues, with each artist dealt at random to one of them."""
    events, tracks, traits = _listening()
    artists = np.random.default_rng(check_whole("seed", seed)).permutation(sorted(set(tracks["key"])))
    in_first = events["item"].map(tracks["key"].isin(artists[::2]))
    logs = {
        "catalogue-a": Log(events[in_first], "counts", names=tracks["name"]),
        "catalogue-b": Log(events[~in_first], "counts", names=tracks["name"]),
    }
    caveat = f"One music catalogue cut in two with no artist in common, not two true domains. {_INFERRED}"
    notes = [f"{len(artists):,} artists were dealt at random into two catalogues."]
    return build_dataset(logs, traits, name="pers-bias-split", caveat=caveat, notes=notes)


def personality_2018() -> Dataset:
    """MovieLens ratings from 0.5 to 5. A film rated twice has the later rating, and the earlier time."""
    with PERSONALITY_2018.opened() as path:
        people = _member(path, "personality-isf2018/personality-data.csv", dtype={"userid": str})
        scores = people.drop_duplicates("userid").set_index("userid")
        traits = on_paper_scale(scores.assign(neuroticism=8 - scores["emotional_stability"]), (1, 7))
        ratings = _member(path, "personality-isf2018/ratings.csv", dtype={"useri": str})
        rows = ratings[["useri", "movie_id", "rating"]].set_axis(["user", "item", "value"], axis=1)
        rows["time"] = pd.to_datetime(ratings["tstamp"].str.strip()).astype("datetime64[s]").astype("int64")
    pairs = rows.sort_values("time", kind="stable").groupby(["user", "item"], as_index=False)
    rows = pairs.agg({"value": "last", "time": "first"})
    return build_dataset(
        {"movies": Log(rows, "ratings", (0.5, 5.0))},
        traits,
        name="personality-2018",
        caveat="The people of personality-2018 are MovieLens members who volunteered for a survey.",
        notes=[
            f"{len(people) - len(scores):,} repeated rows of scores were merged.",
            f"{len(ratings) - len(rows):,} ratings gave way to a later one of the same film.",
        ],
    )
