"""The claims of the two papers that our data can test, each tied to the results that test it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from persona_lib.datasets.published import TABLE_2, TABLE_3
from persona_lib.findings.claims import CANNOT_TELL, FAILS, HOLDS, Claim, Direction
from persona_lib.statistics.boundary import Boundary
from persona_lib.studies.protocol import shuffled
from persona_lib.studies.ratings import RatingStudy
from persona_lib.studies.results import Study

#: The 2011 paper's cold start ends at this many ratings, and its two models draw level at this share of them.
PUBLISHED_BOUNDARY, _LEVEL_FROM = 6, 50 / 70

_MF, _PLAIN, _POPULAR = "Personality MF", "Implicit MF", "Most popular"
_ASKER, _BLIND = "Personality-Based", "Binary-Predicted"
_STATED = "stated in words"


def _claim(
    study: Study,
    topic: str,
    statement: str,
    first: str,
    direction: Direction,
    second: str,
    metric: str = "map",
    new: bool = True,
    paper: str | pd.DataFrame = _STATED,
) -> Claim:
    """A claim about users with no likes or, unless `new`, about the mean over the other sizes."""
    sizes = [size for size in study.sizes if (size == 0) == new]

    def values(name: str) -> Any:
        if metric == "spread":  # a value per fold, not per user
            return study.spreads[study.names.index(name), [study.sizes.index(s) for s in sizes]].mean(axis=0)
        return study.curve(name, metric)[sizes].mean(axis=1)

    if isinstance(paper, pd.DataFrame):  # the range of the same change over the paper's three domains
        column = paper[f"{metric.removeprefix('average_')} at {'0' if new else '1+'}"].unstack()
        change = column[first] / column[second] - 1
        paper = f"{change.min():+.0%} to {change.max():+.0%}"
    return Claim(topic, statement, paper, direction, values(first), values(second))


def factorisation_claims(study: Study, topic: str) -> Iterator[Claim]:
    """Section 5.1 and Table 2, from a study of `paper_models`. The claims about size 0 need its control."""
    claim = partial(_claim, study, topic)
    popularity, spread = (
        partial(claim, metric=name, paper=TABLE_2) for name in ("average_popularity", "spread")
    )
    if 0 in study.sizes and shuffled(_MF) in study.names:
        yield claim(
            "No likes: Personality MF beats most popular", _MF, "higher", _POPULAR, paper="+6% to +94%"
        )
        yield claim("No likes: real traits beat shuffled ones", _MF, "higher", shuffled(_MF), paper="implied")
        yield claim("No likes: Personality MF beats implicit MF", _MF, "higher", _PLAIN)
        yield claim("No likes: HLU agrees, against most popular", _MF, "higher", _POPULAR, "hlu")
        yield claim("No likes: MPR agrees, against most popular", _MF, "lower", _POPULAR, "mpr")
        yield popularity("No likes: its items are less popular than the baseline's", _MF, "lower", _POPULAR)
        yield spread("No likes: its lists vary more than the baseline's", _MF, "higher", _POPULAR)
        yield spread("No likes: implicit MF's vary as little as the baseline's", _PLAIN, "same", _POPULAR)
    if any(study.sizes):
        yield claim("With likes: Personality MF is level with implicit MF", _MF, "same", _PLAIN, new=False)
        yield popularity("With likes: both MFs list equally popular items", _MF, "same", _PLAIN, new=False)
        yield spread(
            "With likes: its lists vary more than the baseline's", _MF, "higher", _POPULAR, new=False
        )


def scheme_claims(study: Study, topic: str) -> Iterator[Claim]:
    """Section 3.1, from a study whose first model has the paper's scheme and the others another each."""
    paper, *others = study.names
    for name in others:
        yield _claim(study, topic, f"The 25 attributes beat {name}", paper, "higher", name)


def elicitation_claims(study: Study, topic: str) -> Iterator[Claim]:
    """Section 5.2 and Table 3, from a study of `paper_strategies` with controls."""
    claim = partial(_claim, study, topic)
    for rival in ("Random", _BLIND, "Entropy0"):
        yield claim(
            f"No likes: personality finds more likes than {rival}", _ASKER, "higher", rival, "likes_elicited"
        )
    statement = "No likes: real traits find more than shuffled ones"
    yield claim(statement, _ASKER, "higher", shuffled(_ASKER), "likes_elicited", paper="implied")
    statement = "No likes: lists are then better than after Entropy0"
    yield claim(statement, _ASKER, "higher", "Entropy0", "map_after", paper="hypothesis")
    popularity, spread = (
        partial(claim, metric=name, paper=TABLE_3) for name in ("average_popularity", "spread")
    )
    for new, when in (True, "No likes"), (False, "With likes"):
        yield popularity(
            f"{when}: its questions are less popular than Entropy0's", _ASKER, "lower", "Entropy0", new=new
        )
        yield spread(
            f"{when}: its questions vary more than Entropy0's", _ASKER, "higher", "Entropy0", new=new
        )
    yield spread(f"With likes: its questions vary as {_BLIND}'s do", _ASKER, "same", _BLIND, new=False)
    yield popularity("With likes: Random asks the least popular", "Random", "lower", _BLIND, new=False)
    yield spread("With likes: Random's questions vary the most", "Random", "higher", _BLIND, new=False)


def cross_domain_claims(studies: Mapping[tuple[str, str], Study], topic: str) -> Iterator[Claim]:
    """Section 5.3's hypothesis, from `pair_studies`."""
    both = "Cross-domain + personality"
    for pair, study in studies.items():
        claim, route = partial(_claim, study, topic, paper="hypothesis"), " → ".join(pair)
        yield claim(f"{route}: source likes beat most popular", "Cross-domain", "higher", _POPULAR)
        yield claim(f"{route}: personality adds to source likes", both, "higher", "Cross-domain")
        yield claim(f"{route}: real traits beat shuffled ones", both, "higher", shuffled(both))


def neighbour_claims(study: RatingStudy, topic: str) -> Iterator[Claim]:
    """The 2011 paper's section 4, from a study of the standard models. Its 50 of 70 stages scale to ours."""
    personality, rating = "Personality neighbours", "Rating neighbours"
    last = study.stages[-1]
    level = round(_LEVEL_FROM * last)
    rows: list[tuple[str, str, Direction, str, int, int]] = [
        ("personality beats ratings", "p < 0.05", "higher", rating, 1, PUBLISHED_BOUNDARY - 1),
        ("personality beats ratings", "p < 0.05", "higher", rating, PUBLISHED_BOUNDARY, level - 1),
        ("personality is as good as ratings", "p > 0.05", "same", rating, level, last),
        ("real traits beat shuffled ones", "assumed", "higher", shuffled(personality), 1, last),
    ]
    for statement, paper, direction, rival, start, stop in rows:
        first, second = (study.curve(name).loc[:, start:stop].mean(axis=1) for name in (personality, rival))
        yield Claim(topic, f"Stages {start}–{stop}: {statement}", paper, direction, first, second)


def boundary_verdict(boundary: Boundary) -> str:
    """Whether the cold start is over by the stage that the 2011 paper reports."""
    if boundary.stage is not None and boundary.stage <= PUBLISHED_BOUNDARY:
        return HOLDS
    return FAILS if boundary.earliest is not None and boundary.earliest > PUBLISHED_BOUNDARY else CANNOT_TELL
