"""The solvers, against the paper's equations written out literally, and against irspack."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.models.factorisation import attribute_step
from tests.benchmarks.peers import fit_irspack, irspack_loss
from tests.builders import from_tables, peak_memory, random_table

inv = np.linalg.inv


@pytest.fixture(scope="module")
def small():
    target = random_table(40, 18, 0.25, most=4)
    target[np.arange(40), np.arange(40) % 18] = 1
    return from_tables(target, random_table(40, 9, 0.3, seed=1))


def literal(model, data):
    """X, C, A, P, Q and Y, made from public tables and the paper's definitions alone."""
    counts = data.likes.toarray().astype(float)
    X = (counts > 0) * 1.0
    C = 1 + model.dials["alpha"] * (counts if model.feedback == "counts" else X)
    A = pd.DataFrame(0.0, index=data.users, columns=model.attribute_factors.index)
    if model.use_traits:
        for (user, trait), score in data.traits.stack().items():
            A.loc[user, f"{trait[:3]}{int(score + 0.5)}"] = 1
    if isinstance(model, persona.CrossDomainMF):
        for user, item in data.to_frame("source")[["user", "item"]].to_numpy():
            A.loc[user, item] = 1
    tables = model.user_factors, model.item_factors, model.attribute_factors
    return X, C, A.to_numpy(), *(table.to_numpy(float) for table in tables)


MODELS = {
    "Eq. 1": lambda **settings: persona.ImplicitMF(**settings),
    "Eq. 2": lambda **settings: persona.PersonalityMF(**settings),
    "Eq. 2, counts": lambda **settings: persona.PersonalityMF(feedback="counts", **settings),
    "Eq. 8": lambda **settings: persona.CrossDomainMF(**settings),
    "Eq. 9": lambda **settings: persona.CrossDomainMF(use_traits=True, **settings),
}


@pytest.mark.parametrize("solver", ["fast", "algorithm1"])
@pytest.mark.parametrize("name", MODELS)
def test_loss_and_predictions_are_the_papers(small, name, solver):
    model = MODELS[name](factors=3, regularization=0.5, alpha=2, solver=solver).fit(small)
    X, C, A, P, Q, Y = literal(model, small)
    predicted = np.array([[Q[i] @ (P[u] + Y[A[u] == 1].sum(axis=0)) for i in range(18)] for u in range(40)])
    eq3 = (C * (X - predicted) ** 2).sum() + 0.5 * ((P**2).sum() + (Q**2).sum() + (Y**2).sum())
    assert model.loss() == pytest.approx(eq3, rel=1e-5)
    lists = model.recommend_batch(n=18)
    expected = predicted[small.users.get_indexer(lists["user"]), small.items.get_indexer(lists["item"])]
    np.testing.assert_allclose(lists["score"], expected, atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_algorithm_1_never_raises_eq_3(small, name):
    losses = [
        MODELS[name](factors=3, regularization=0.015, alpha=1, iterations=t, solver="algorithm1")
        .fit(small)
        .loss()
        for t in range(1, 9)
    ]
    assert (np.diff(losses) < 1e-9).all()
    assert losses[-1] < 0.99 * losses[0]


def assert_stationary(model, data, last_step_only=False):
    X, C, A, P, Q, Y = literal(model, data)
    ridge, Z = model.dials["regularization"] * np.eye(model.factors), P + A @ Y
    Cu = [np.diag(row) for row in C]
    for u in range(0 if last_step_only else len(P)):
        eq4 = inv(Q.T @ Cu[u] @ Q + ridge) @ Q.T @ Cu[u] @ (X[u] - Q @ (A[u] @ Y))
        np.testing.assert_allclose(P[u], eq4, atol=5e-4)
    for i in range(0 if last_step_only else len(Q)):
        Ci = np.diag(C[:, i])
        np.testing.assert_allclose(Q[i], inv(Z.T @ Ci @ Z + ridge) @ Z.T @ Ci @ X[:, i], atol=5e-4)
    for a in [len(Y) - 1] if last_step_only else range(len(Y)):
        U = np.flatnonzero(A[:, a])
        right = sum((Q.T @ Cu[u] @ (X[u] - Q @ (Z[u] - Y[a])) for u in U), np.zeros(model.factors))
        eq6 = inv(Q.T @ np.diag(C[U].sum(axis=0)) @ Q + ridge) @ right
        np.testing.assert_allclose(Y[a], eq6, atol=5e-4)


@pytest.mark.parametrize("factors", [3, 17])
@pytest.mark.parametrize("name", MODELS)
def test_the_fast_solver_converges_to_eqs_4_to_6(small, name, factors):
    model = MODELS[name](factors=factors, regularization=1.0, alpha=2, iterations=300).fit(small)
    assert_stationary(model, small)


def test_conjugate_gradients_for_many_attributes_reach_eq_6(small, monkeypatch):
    monkeypatch.setattr(attribute_step, "_MOST_TO_INVERT", 0)
    assert_stationary(MODELS["Eq. 9"](factors=3, regularization=1.0, iterations=300).fit(small), small)


def test_algorithm_1_ends_each_iteration_on_eq_6(small):
    model = MODELS["Eq. 9"](factors=3, iterations=2, solver="algorithm1").fit(small)
    assert_stationary(model, small, last_step_only=True)


@pytest.mark.parametrize("scheme", [persona.Continuous(), persona.Quantiles(3), persona.EqualWidth(2)])
def test_both_solvers_reach_one_minimum_under_other_schemes(small, scheme):
    settings = {"factors": 2, "regularization": 3.0, "alpha": 1, "iterations": 200, "scheme": scheme}
    fast, slow = (persona.PersonalityMF(solver=s, **settings).fit(small) for s in ("fast", "algorithm1"))
    assert fast.loss() == pytest.approx(slow.loss(), rel=1e-3)


@pytest.mark.parametrize("name", ["Eq. 1", "Eq. 2", "Eq. 8"])
def test_loss_agrees_with_irspack(name):
    data = persona.load_dataset("synthetic", users=300, source="books")
    model = MODELS[name](factors=5, regularization=5.0, alpha=3, iterations=80).fit(data)
    weights, attributes = model.problem(data)
    peer = fit_irspack(weights, attributes, model)
    assert model.loss() == pytest.approx(irspack_loss(peer, weights, attributes, model), rel=2e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_newcomer_is_folded_in_by_eq_4(small, name):
    model = MODELS[name](factors=5, regularization=0.015, alpha=3).fit(small)
    X, C, A, _, Q, Y = literal(model, small)
    own = small.to_frame().query("user == 'u0003'")
    known = {
        "traits": small.traits.loc["u0003"],
        "source_likes": small.to_frame("source").query("user == 'u0003'")["item"],
    }
    p = inv(Q.T * C[3] @ Q + 0.015 * np.eye(5)) @ (Q.T * C[3]) @ (X[3] - Q @ (A[3] @ Y))
    for likes, z in [(dict(zip(own["item"], own["count"], strict=True)), p + A[3] @ Y), ((), A[3] @ Y)]:
        listed = model.recommend(likes=likes, **known)
        np.testing.assert_allclose(listed["score"], Q[small.items.get_indexer(listed["item"])] @ z, atol=1e-4)


def test_users_without_likes_stay_out_of_training():
    table, traits = random_table(30, 12, 0.4), np.random.default_rng(0).uniform(1, 5, (90, 5))
    alone = persona.PersonalityMF(3, 0.015, 1).fit(from_tables(table, traits=traits[:30]))
    joined = persona.PersonalityMF(3, 0.015, 1).fit(
        from_tables(np.vstack([table, np.zeros((60, 12))]), traits=traits)
    )
    np.testing.assert_allclose(joined.attribute_factors, alone.attribute_factors, atol=1e-3)
    assert not joined.user_factors.iloc[30:].to_numpy().any()
    pd.testing.assert_frame_equal(
        joined.recommend("u0050"), joined.recommend(traits=joined.data.traits.iloc[50])
    )


def test_attribute_names():
    data = persona.load_dataset("synthetic", users=100, source=["books", "movies"])
    names = persona.CrossDomainMF(use_traits=True).fit(data).attribute_factors.index
    assert [*names[[0, 4, 5, 24, 25, -1]]] == [
        "ope1",
        "ope5",
        "con1",
        "neu5",
        "books:books-000",
        "movies:movies-499",
    ]


def test_domains_with_no_user_in_common_are_refused():
    target, source = np.eye(6), np.eye(6)
    target[3:] = source[:3] = 0
    with pytest.raises(persona.InputError, match="no user in common"):
        persona.CrossDomainMF().fit(from_tables(target, source))


def test_users_in_one_domain_only_get_lists_from_source_likes():
    # Two camps, each with its own items in both domains. The last two users are in the source alone.
    camps = np.kron(np.eye(2), np.ones((10, 3)))
    data = from_tables(np.vstack([camps, np.zeros((2, 6))]), np.vstack([camps, camps[[0, -1]]]))
    model = persona.CrossDomainMF(factors=2).fit(data)
    assert set(model.recommend("u0020", n=3)["item"]) == {"i0000", "i0001", "i0002"}
    assert set(model.recommend(source_likes=["i0005"], n=3)["item"]) == {"i0003", "i0004", "i0005"}


def test_fifty_thousand_source_items_need_no_square_matrix():
    rng = np.random.default_rng(0)
    likes, source = (
        pd.DataFrame({"user": rng.integers(5000, size=n), "item": np.arange(n) % items})
        for n, items in [(20_000, 50), (100_000, 50_000)]
    )
    data = persona.read_dataset(likes, sources={"books": source})
    assert peak_memory(lambda: persona.CrossDomainMF(iterations=2).fit(data)) < 200e6


def test_results_do_not_depend_on_the_number_of_threads():
    script = (
        "import hashlib, persona_lib as p; d = p.load_dataset('synthetic', users=9000, source='movies');"
        "m = p.CrossDomainMF(use_traits=True, iterations=3).fit(d);"
        "print(hashlib.sha256(m.recommend_batch().score.to_numpy().tobytes()).hexdigest())"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": threads}
        )
        for threads in ("1", "3")
    }
    assert len(digests) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"factors": 0},
        {"factors": 2.5},
        {"regularization": 0},
        {"alpha": -1},
        {"alpha": np.nan},
        {"solver": "sgd"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(persona.InputError, match=next(iter(settings))):
        persona.PersonalityMF(**settings)
