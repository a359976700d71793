"""Fits and batch lists, side by side with irspack and implicit."""

from bisect import bisect_left

import numpy as np
import pandas as pd
from scipy import sparse

import persona_lib as persona
from persona_lib.data.matrices import row_sizes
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

    upper = next((most for most in (4, 8, 16) if reaches(most)), MOST_ITERATIONS + 1)
    needed = bisect_left(range(upper), True, lo={4: 1, 8: 5, 16: 9}.get(upper, 17), key=reaches)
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
    cases = [("synthetic-paper", STRONG, k) for k in (10, 24, 64, 128)] + [("synthetic-paper", WEAK, 10)]
    cases += [("many users", STRONG, 24), ("long profiles", STRONG, 32), ("long tail", STRONG, 32)]
    cases += [("pers-bias", STRONG, k) for k in (10, 64, 128)] + [("pers-bias", WEAK, 10)]
    plain = [("synthetic-paper", STRONG, 24), ("pers-bias", STRONG, 64)]
    for kind, rivals, chosen in (
        (persona.PersonalityMF, ["irspack"], cases),
        (persona.ImplicitMF, PEERS, plain),
    ):
        rows = []
        for name, settings, k in chosen:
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
