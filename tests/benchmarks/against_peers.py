"""Fits, whole studies and batch lists, side by side with irspack and implicit."""

from bisect import bisect_left

import numpy as np
import pandas as pd
from scipy import sparse, stats

import persona_lib as persona
from persona_lib.data.matrices import binary, column_sizes, row_sizes
from persona_lib.data.splits import make_folds
from persona_lib.threads import row_blocks
from tests.benchmarks import peers
from tests.benchmarks.timing import load, timed

PEERS = {
    "irspack": (peers.fit_irspack, peers.irspack_loss),
    "implicit": (peers.fit_implicit, peers.implicit_loss),
}
STRONG, WEAK = {"regularization": 10, "alpha": 10}, {"regularization": 0.015, "alpha": 1}
MOST_ITERATIONS = 40


def race(model, data, peer):
    """The peer's time for 15 iterations, and ours to reach its loss. Only ours includes preparing inputs."""
    fit, loss_of = PEERS[peer]
    problem = model.clone(iterations=1).fit(data).problem(data)
    repeats = 3 if data.likes.nnz < 10**6 else 1  # a short fit is at the mercy of noise
    theirs, fitted = timed(lambda: fit(*problem, model), repeats)
    goal = loss_of(fitted, *problem, model)

    def reaches(iterations):
        return model.clone(iterations=iterations).fit(data).loss() <= goal

    upper = 15 if reaches(15) else MOST_ITERATIONS + 1
    needed = bisect_left(range(upper), True, lo=1, key=reaches)
    ours = timed(lambda: model.clone(iterations=needed).fit(data), repeats)[0]
    if needed > MOST_ITERATIONS:
        ours = np.nan
    return {
        f"{peer} s": theirs,
        f"ours to {peer}'s loss": ours,
        f"iterations, {peer}": needed,
        f"× {peer}": theirs / ours,
    }


def fits():
    cases = [("synthetic-paper", STRONG, k) for k in (10, 17, 24, 32, 50, 64, 72, 100, 128)]
    cases += [("synthetic-paper", WEAK, k) for k in (10, 64, 128)]
    cases += [("pers-bias", settings, k) for settings in (STRONG, WEAK) for k in (10, 32, 64, 128)]
    for kind, rivals in (persona.PersonalityMF, ["irspack"]), (persona.ImplicitMF, PEERS):
        rows = []
        for name, settings, k in cases:
            model = kind(k, **settings)
            rows.append({"data": name, "λ": model.regularization, "α": model.alpha, "k": k})
            for peer in rivals:
                rows[-1] |= race(model, load(name), peer)
        yield kind.__name__, pd.DataFrame(rows)


def cross_domain():
    data, rows = load("synthetic-paper").select("music", "movies"), []
    for k in (10, 64):
        model = persona.CrossDomainMF(k, **STRONG)
        both = model, persona.PersonalityMF(k, **STRONG)
        cross, plain = (timed(lambda m=m: m.fit(data), repeats=3)[0] for m in both)
        rows.append(
            {"k": k} | race(model, data, "irspack") | {"15 iterations": cross, "Personality MF's": plain}
        )
    yield "CrossDomainMF, from movies to music", pd.DataFrame(rows)


def irspack_study(data, model):
    """MAP by size, as one would script it on irspack: our folds, a fit per size, and scoring in blocks."""
    attributes = sparse.csr_array(persona.Rounded().encode(data.scores))
    attention, places, results = 0.5 ** (np.arange(10) / 4), np.arange(1, 11), []
    for fold in make_folds(data):
        relevant = np.minimum(row_sizes(fold.held_out), 10)
        for size in range(11):
            known = fold.revealed(size)
            likes = binary(fold.training(known).likes)
            peer = peers.fit_irspack(model.alpha * likes, attributes, model)
            active, Z, Q = row_sizes(likes) > 0, peer.get_user_embedding(), peer.get_item_embedding()
            users = Z[np.cumsum(active)[fold.rows] - 1]
            if size == 0:
                users = (attributes[fold.rows] @ peers.best_y(attributes[active], Z)).astype(np.float32)
            lists, hits, percentiles = [], [], []
            for rows in row_blocks(len(users), 256):
                scores, test = users[rows] @ Q.T, fold.held_out[rows]
                scores[known[rows].nonzero()] = -np.inf
                ordered = np.sort(scores, axis=1)
                for row, line, items in zip(
                    scores, ordered, np.split(test.indices, test.indptr[1:-1]), strict=True
                ):
                    ranks = len(line) - np.searchsorted(line, row[items], side="right")
                    percentiles.append(ranks.mean() / (len(line) - size - 1))
                    hits.append(np.bincount(ranks[ranks < 10], minlength=10) > 0)
                    lists.append(np.flatnonzero(row >= line[-10])[:10])
            hits, lists = np.array(hits), np.array(lists)
            results.append(
                {
                    "size": size,
                    "map": ((hits * hits.cumsum(axis=1) / places).sum(axis=1) / relevant).mean(),
                    "hlu": (hits @ attention / attention.cumsum()[relevant - 1]).mean(),
                    "mpr": np.mean(percentiles),
                    "average_popularity": column_sizes(likes)[lists].mean(),
                    "spread": stats.entropy(np.bincount(lists.ravel()), base=2),
                }
            )
    return pd.DataFrame(results).groupby("size")["map"].mean()


def study_race(name, model):
    data = load(name)
    model.fit(data).recommend()
    ours, warm = timed(lambda: persona.cold_start_study(data, {"mf": model}).summary())
    cold_seconds, cold = timed(
        lambda: persona.cold_start_study(data, {"mf": model}, mode="cold-refit").summary()
    )
    theirs, their_map = timed(lambda: irspack_study(data, model))
    return {
        "data": name,
        "λ": model.regularization,
        "k": model.factors,
        "irspack s": theirs,
        "ours s": ours,
        "×": theirs / ours,
        "cold refits s": cold_seconds,
        "sizes within their interval": int(warm["map"].between(cold["map_low"], cold["map_high"]).sum()),
        "mean MAP, irspack": f"{their_map.mean():.4f}",
        "ours": f"{warm['map'].mean():.4f}",
    }


def studies():
    models = persona.PersonalityMF(10, **WEAK), persona.PersonalityMF(64, **STRONG)
    rows = [study_race(name, model) for name in ("pers-bias", "synthetic-paper") for model in models]
    yield "A whole study of Personality MF", pd.DataFrame(rows)


def lists():
    data, rows = load("synthetic-paper"), []
    users = data.users[row_sizes(data.likes) > 0][:100_000]
    for k in (10, 64):
        model = persona.ImplicitMF(k, iterations=5, **STRONG).fit(data)
        peer = peers.fit_implicit(*model.problem(data), model)
        likes = sparse.csr_matrix(data.likes[data.users.get_indexer(users)])
        theirs = timed(lambda peer=peer, likes=likes: peer.recommend(np.arange(len(users)), likes), 3)[0]
        ours = timed(lambda model=model: model.recommend_batch(users), 3)[0]
        rows.append({"k": k, "implicit s": theirs, "ours s": ours, "×": theirs / ours})
    yield "Top ten for 100,000 users", pd.DataFrame(rows)
