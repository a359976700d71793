"""What is there for speed must not change a result: each shortcut against the long way round."""

import subprocess
import sys
import threading
import time
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import persona_lib as persona
from persona_lib import threads
from persona_lib.data import matrices
from persona_lib.data.splits import make_folds
from persona_lib.models import ranking, scorers
from persona_lib.models.factorisation.products import gram_product, product
from persona_lib.models.persona import shared
from persona_lib.models.persona.companions import COMPANIONS, companions
from persona_lib.models.persona.taste import TasteSpace
from persona_lib.models.profiles import Profiles
from persona_lib.studies import SignalStudy, onboarding
from tests.benchmarks.shapes import likes_of

HELD = {"factors": 16, "regularization": 16, "boldness": 1.5, "companion_share": 0.5, "lean": 1, "doubt": 1}
HELD |= {"trait_trust": 0.3, "activity": 0.3, "no_weight": 1, "low_weight": 0, "count_weight": 0}


def random_likes(users, items, density):
    return sparse.random_array((users, items), density=density, format="csr", dtype="f", rng=0)


@pytest.mark.parametrize("columns", [1, 32, 70])
def test_products_agree_with_scipy(columns):
    matrix, rng = random_likes(90, 60, 0.1), np.random.default_rng(0)
    by_item, by_user = rng.normal(size=(60, columns)), rng.normal(size=(90, columns))
    np.testing.assert_allclose(product(matrix, by_item), matrix @ by_item, atol=1e-4)
    np.testing.assert_allclose(product(matrix, by_user, transposed=True), matrix.T @ by_user, atol=1e-4)
    np.testing.assert_allclose(gram_product(matrix, by_item), matrix.T @ (matrix @ by_item), atol=1e-4)


@pytest.mark.parametrize("density", [0.01, 0.2])
def test_companions_are_the_largest_pair_sums(density):
    likes, rng = matrices.binary(random_likes(900, 500, density)), np.random.default_rng(1)
    weights, mean = rng.uniform(0.5, 1, 900), rng.uniform(0, 0.01, 500).astype("f")
    pairs = (likes.T * weights @ likes).toarray()
    cut = np.sort(pairs)[:, [-COMPANIONS - 1]]
    found, clear = companions(likes, weights, mean, 0).toarray(), abs(pairs - cut) > 1e-4
    np.testing.assert_allclose(
        found[clear], ((pairs - np.outer(mean, mean)) * (pairs > cut))[clear], atol=1e-3
    )
    assert np.count_nonzero(found, axis=1).max() <= COMPANIONS


@pytest.mark.parametrize("shape", [(150, 500, 40), (900, 200, 15)])  # the search runs on the shorter side
@pytest.mark.parametrize("quick", [False, True])
def test_the_leading_directions_are_those_of_a_dense_eigensolver(shape, quick):
    likes = likes_of(*shape).likes
    space = TasteSpace(likes, 32, 0, quick=quick)
    spread = np.sqrt(space.mean + 10 * space.one_like)
    departures = (likes.toarray() - np.outer(space.activity, space.mean)) / spread
    values, vectors = np.linalg.eigh(departures.T * space.weights @ departures)
    np.testing.assert_allclose(space.variances[:5], values[:-6:-1], rtol=0.02 if quick else 1e-3)
    assert abs(vectors[:, -1] @ (space.loadings[:, 0] / spread)) == pytest.approx(values[-1] ** 0.5, rel=0.02)


@pytest.fixture(scope="module")
def long_tail():
    data = likes_of(1200, 300_000, 80)
    data = persona.read_dataset(data.to_frame(), data.traits.reset_index(), (1, 5))
    assert len(data.items) > 1.5 * scorers.HEAD
    artists = pd.DataFrame({"artist": np.arange(len(data.items)) // 7}, data.items)
    return make_folds(data.with_item_attributes(artists))[0]


@pytest.mark.parametrize(
    "model",
    [
        persona.MostPopular(),
        persona.PersonalityMF(8, 10, 10, iterations=3),
        persona.PersonalityMF(8, 1e-3, 1e4, iterations=3),  # even a rare item's vector is long
        persona.PersonaRecommender(**HELD, item_trust=0.3),
        persona.PersonaRecommender(**HELD | {"companion_share": 1, "boldness": 50}, item_trust=3),
    ],
)
def test_setting_the_long_tail_aside_changes_no_list(long_tail, model):
    model.fit(long_tail.training(long_tail.revealed(0)))
    people = replace(Profiles.of(model.data, long_tail.rows, known=False), likes=long_tail.revealed(3))
    scorer = model.scorer(people)
    assert isinstance(scorer, scorers.Narrowing)
    (quick, its_scores, _), (slow, scores, _) = (
        ranking.rank(s, people.likes, 10, 0) for s in (scorer, scorer.full)
    )
    np.testing.assert_allclose(its_scores, scores, rtol=1e-4, atol=1e-6)
    assert (quick == slow).mean() > 0.99


def test_a_rare_item_without_a_direction_is_still_reached_and_explained(long_tail):
    model = persona.PersonaRecommender(**HELD | {"boldness": 50, "companion_share": 1}, item_trust=0)
    data = model.fit(long_tail.data).data
    rare = data.items[~model.conditioner.loadings.any(axis=1)]
    best = model.recommend(likes=rare[:3], n=50).query("item in @rare").iloc[0]
    assert model.explain(best["item"], likes=rare[:3])["contribution"].sum() == pytest.approx(
        best["score"], 1e-3
    )


def test_a_shortlist_gives_the_lists_of_the_whole_catalogue(real_data):
    study = SignalStudy(persona.load_dataset("pers-bias-artists").with_users(np.arange(18_310) < 6000))
    split, signals = study._splits[0], study._prepared(study.data)
    ((*_, scorer),) = split.scorers({"": signals}, [0])
    everything = ranking.rank(scorer, split.fold.revealed(0), 10, 0)[0]
    assert (split.lists(signals, 10) == everything).mean() > 0.999


def test_shared_work_is_done_once_and_only_for_the_same_likes(monkeypatch):
    data, made = persona.load_dataset("synthetic", users=300), []
    alone = persona.worth(data)
    monkeypatch.setattr(shared, "TasteSpace", lambda *given: made.append(1) or TasteSpace(*given))
    with persona.SharedWork():
        persona.verdict(data, [0])
        assert len(made) == 30
        pd.testing.assert_frame_equal(persona.worth(data), alone)
        assert len(made) == 30
        persona.verdict(data.with_likes(data.likes[::-1]), [0])
        assert len(made) == 60


def test_dials_for_all_folds_of_an_onboarding_study_are_chosen_without_any_test_user(monkeypatch):
    data, seen = persona.load_dataset("synthetic", users=800), []

    class Watched(persona.PersonaRecommender):
        def learn(self, data):
            seen.append(data.users)
            super().learn(data)

    monkeypatch.setattr(onboarding, "PersonaRecommender", Watched)
    study = persona.onboarding_study(data, 1, plans=["items"], most_users=100, metrics=["ndcg", "map"])
    assert len(seen) == 1 and len(seen[0]) == 700 and seen[0].intersection(study.users).empty
    assert list(study.summary())[2:8:3] == ["ndcg", "map"]


def test_warm_refits_end_where_converged_fits_do():
    data, model = likes_of(2500, 1500, 25), persona.PersonalityMF(32, 10, 10)
    fold = make_folds(data)[0]
    model.fit(fold.training(fold.revealed(0))).settle()
    training = fold.training(fold.revealed(5))
    warm, plain, converged = (
        each.loss()
        for each in (model.refit(training), *(model.clone(iterations=n).fit(training) for n in (15, 150)))
    )
    assert warm < min(plain, 1.0012 * converged)
    early = model.clone(iterations=3)
    assert early.fit(fold.data).refit(training).loss() == early.fit(training).loss()


def test_a_verdict_on_a_model_of_your_own():
    class Nearest(persona.Recommender):
        use_traits = True

        def __init__(self, reach=1.0):
            self.reach = reach

        def learn(self, data):
            self.scores, self.likes = data.scores, data.likes

        def score(self, profiles):
            gaps = ((profiles.traits[:, None] - self.scores) ** 2).sum(axis=2)
            return np.exp(-gaps / self.reach) @ self.likes

    data = persona.load_dataset("synthetic", users=700, effect=2, age_effect=0)
    near, blind = (persona.verdict(data, [0, 1], model=Nearest(reach)) for reach in (1, 1e9))
    assert near.helps == "yes" and abs(blind.gain_over_no_traits[0]) < 0.02
    assert near.not_held == ("age", "gender") and not near.on_top_of and "not used by the model" in repr(near)
    with pytest.raises(persona.InputError, match="use_traits"):
        persona.verdict(data, model=persona.MostPopular())


@pytest.mark.skipif(threads.THREADS < 2, reason="needs two threads")
def test_nested_work_keeps_its_order_is_shared_and_passes_errors_on():
    def inner(part):
        time.sleep(0.01)
        return part, threading.get_ident()

    def outer(number):
        for _ in range(1000 * number):  # until the other thread has fallen idle, and joins in
            parts, workers = zip(*threads.in_parallel(inner, [3, 4]), strict=True)
            if len(set(workers)) == 2:
                return parts

    assert threads.in_parallel(outer, [0, 1]) == [None, (3, 4)]
    with pytest.raises(ZeroDivisionError):
        threads.in_parallel(lambda a: threads.in_parallel(lambda b: 1 / (a * b), range(1, 50)), range(-3, 3))


def test_nested_work_frees_its_arrays_while_every_core_is_busy():
    meeting = threading.Barrier(threads.THREADS, timeout=60)

    def outer(_):
        meeting.wait()
        freed = weakref.ref(table := np.arange(4))
        threads.in_parallel(table.item, range(4))
        del table
        is_freed = freed() is None
        meeting.wait()
        return is_freed

    assert all(threads.in_parallel(outer, range(threads.THREADS)))


def test_a_verdict_and_a_study_do_not_depend_on_the_number_of_threads(monkeypatch):
    script = """
import persona_lib as persona
data = persona.load_dataset("synthetic", users=400)
print(persona.verdict(data, [0, 3]).study.summary().round(6).to_csv())
study = persona.cold_start_study(data, {"mf": persona.PersonalityMF(8, 10, 10)}, [0, 3], control=True)
print(study.summary().round(6).to_csv(), persona.PersonaRecommender().fit(data).dials)
"""
    results = set()
    for count in "1", "3":
        monkeypatch.setenv("NUMBA_NUM_THREADS", count)
        results.add(subprocess.check_output([sys.executable, "-c", script]))
    assert len(results) == 1
