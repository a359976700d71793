"""A whole cold-start study against the same on irspack. Both start warm, and both must converge."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

import persona_lib as persona
from persona_lib.data.matrices import binary, column_sizes, row_sizes
from persona_lib.data.splits import make_folds
from persona_lib.studies.protocol import measure_fold
from persona_lib.threads import row_blocks
from tests.benchmarks import peers
from tests.benchmarks.against_peers import STRONG, WEAK
from tests.benchmarks.timing import load, timed

SIZES = list(range(11))
#: irspack's epochs at the first size and at each later one. It is timed on the cheapest that is close enough.
SCHEDULES = [(15, 2), (30, 4), (60, 8), (120, 16), (240, 32)]
CONVERGED = 300, 40


class Converged(persona.PersonalityMF):
    """Our solver with no rule for stopping, and far more iterations than that rule takes."""

    def refit(self, data):
        self._solve(data, self.solution.user_attributes, self.solution.factors, CONVERGED[1])
        self._data = data
        return self


def irspack_fold(fold, model, schedule):
    """Each size's five metrics, as one would script them on irspack, with scoring in blocks."""
    attributes, start = sparse.csr_array(persona.Rounded().encode(fold.data.scores)), None
    attention, places = 0.5 ** (np.arange(10) / 4), np.arange(1, 11)
    relevant = np.minimum(row_sizes(fold.held_out), 10)
    for size in SIZES:
        known = fold.revealed(size)
        likes = binary(fold.training(known).likes)
        start = peers.train_irspack(model.alpha * likes, attributes, model, schedule[size > 0], start)
        users = start.users[fold.rows] if size else (attributes[fold.rows] @ start.attributes).astype("f")
        lists, hits, percentiles = [], [], []
        for rows in row_blocks(len(users), 256):
            scores, test = users[rows] @ start.items.T, fold.held_out[rows]
            scores[known[rows].nonzero()] = -np.inf
            for row, line, items in zip(
                scores, np.sort(scores, axis=1), np.split(test.indices, test.indptr[1:-1]), strict=True
            ):
                ranks = len(line) - np.searchsorted(line, row[items], side="right")
                percentiles.append(ranks.mean() / (len(line) - size - 1))
                hits.append(np.bincount(ranks[ranks < 10], minlength=10) > 0)
                lists.append(np.flatnonzero(row >= line[-10])[:10])
        hits, lists = np.array(hits), np.array(lists)
        yield {
            "map": (hits * hits.cumsum(axis=1) / places).sum(axis=1) / relevant,
            "hlu": hits @ attention / attention.cumsum()[relevant - 1],
            "mpr": percentiles,
            "average_popularity": column_sizes(likes)[lists].mean(axis=1),
            "spread": stats.entropy(np.bincount(lists.ravel()), base=2),
        }


def study_race(name, model):
    """On large data, one fold stands for the five. It is still held to the interval of all five."""
    data = load(name)
    every = make_folds(data)
    folds = every[: 5 if data.likes.nnz < 10**6 else 1]
    model.clone(iterations=1).fit(data).recommend()

    def ours(model):
        if len(folds) == 5:
            return persona.cold_start_study(data, {"mf": model}).curve("mf").to_numpy().T
        return np.array(
            [measures["map"] for _, measures, _ in measure_fold(model, folds[0], SIZES, "refit", 0)]
        )

    truth = ours(Converged(**model.settings | {"iterations": CONVERGED[0]}))
    reach = 1.96 * truth.std(axis=1) / np.sqrt(sum(len(fold.rows) for fold in every))

    def theirs(schedule):
        """The sizes inside the interval. A schedule is dropped at its first miss, unless it is the last."""
        inside = 0
        for size, results in enumerate(zip(*(irspack_fold(f, model, schedule) for f in folds), strict=True)):
            inside += (
                abs(np.concatenate([each["map"] for each in results]).mean() - truth[size].mean())
                <= reach[size]
            )
            if inside <= size and schedule != SCHEDULES[-1]:
                break
        return int(inside)

    our_seconds, curve = timed(lambda: ours(model))
    for schedule in SCHEDULES:
        their_seconds, inside = timed(lambda schedule=schedule: theirs(schedule))
        if inside == len(SIZES):
            break
    return {
        "data": name,
        "folds": len(folds),
        "λ": model.regularization,
        "k": model.factors,
        "irspack's epochs": schedule,
        "irspack s": their_seconds,
        "ours s": our_seconds,
        "×": their_seconds / our_seconds,
        "sizes inside, irspack": inside,
        "ours": int((abs(curve.mean(axis=1) - truth.mean(axis=1)) <= reach).sum()),
    }


def studies():
    for name in "pers-bias", "synthetic-paper":
        for model in persona.PersonalityMF(10, **WEAK), persona.PersonalityMF(64, **STRONG):
            yield "A whole study of Personality MF", pd.DataFrame([study_race(name, model)])
