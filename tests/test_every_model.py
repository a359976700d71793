"""One suite that every model of likes must pass. A new model joins by a line in MODELS."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import persona_lib as persona
from persona_lib.data.dataset import Log, build_dataset
from persona_lib.datasets.running_example import NEWCOMER, example, example_ratings
from persona_lib.models import ease
from persona_lib.models.profiles import Profiles
from tests.builders import from_tables, random_table

HELD = {"trait_trust": 1, "source_trust": 1, "boldness": 2, "lean": 1, "activity": 0.3}
MODELS = {
    "popular": persona.MostPopular(),
    "implicit": persona.ImplicitMF(),
    "personality": persona.PersonalityMF(factors=40, feedback="counts"),
    "algorithm 1": persona.PersonalityMF(solver="algorithm1", iterations=3, scheme=persona.Quantiles()),
    "cross-domain": persona.CrossDomainMF(use_traits=True, regularization=1e-6),
    "ease": persona.EASE(),
    "gaussian": persona.PlainGaussian(),
    "persona": persona.PersonaRecommender(),
    "persona, dials held": persona.PersonaRecommender(**HELD),
}
DEGENERATE = {
    "one like": np.ones((1, 1)),
    "one user": np.ones((1, 6)),
    "one item": np.ones((8, 1)),
    "everyone likes everything": np.ones((12, 5)),
    "no overlap": np.eye(7),
    "identical users and an idle one": np.array([[1, 1, 0]] * 9 + [[0, 0, 1], [0, 0, 0]]),
    "wild counts": random_table(20, 8, 0.4, most=1_000_000),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param].clone()


@pytest.fixture
def fitted(model):
    return model.fit(example().select(source="movies"))


@pytest.mark.parametrize("traits", ["random", "constant", "mostly missing"])
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_full_finite_lists(model, case, traits):
    table = DEGENERATE[case]
    scores = {"random": None, "constant": np.full((len(table), 5), 3.0)}.get(
        traits, np.full((len(table), 5), np.nan)
    )
    if traits == "mostly missing":
        scores[0, 2] = 4
    data = from_tables(table, table, scores)
    model.fit(data)
    lists = model.recommend_batch(n=100)
    assert np.isfinite(lists["score"]).all()
    listed = np.zeros(table.shape, int)
    np.add.at(listed, (data.users.get_indexer(lists["user"]), data.items.get_indexer(lists["item"])), 1)
    np.testing.assert_array_equal(listed, table == 0)
    for known in ({}, {"traits": NEWCOMER}, {"likes": ["i0000"]}, {"likes": ["i0000"], "traits": NEWCOMER}):
        listed = model.recommend(n=100, **known)
        assert set(listed["item"]) == set(data.items) - set(known.get("likes", []))
        assert np.isfinite(listed["score"]).all()
        assert listed["score"].is_monotonic_decreasing


def test_empty_data_is_refused(model):
    nothing = build_dataset({"music": Log(pd.DataFrame({"user": [], "item": []}))})
    with pytest.raises(persona.InputError, match="nothing to learn"):
        model.fit(nothing)


def test_an_unfitted_model_says_so(model):
    with pytest.raises(persona.InputError, match="not fitted"):
        model.recommend()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"user": "nobody"}, "Unknown user: 'nobody'"),
        ({"likes": ["jazz", "polka"]}, "Unknown items in music: 'polka'"),
        ({"source_likes": ["jazz"]}, "Unknown items in movies"),
        ({"traits": {"opennes": 3}}, "Did you mean 'openness'"),
        ({"traits": {"openness": 6}}, "outside the scale"),
        ({"traits": {"openness": "high"}}, "must be a number"),
        ({"traits": [1, 2, 3, 4, 5]}, "must map"),
        ({"likes": ["jazz"], "dislikes": ["jazz"]}, "Both liked and disliked"),
        ({"likes": {"jazz": -1}}, "above zero"),
        ({"user": "u1", "likes": ["pop"]}, "not both"),
        ({"ratings": {"jazz": 4}}, "fitted on likes"),
        ({"n": -1}, "n must be"),
        ({"likes": pd.Series({"jazz": 2})}, "items or counts"),
    ],
)
def test_bad_requests_name_their_cause(fitted, call, message):
    with pytest.raises(persona.InputError, match=message):
        fitted.recommend(**call)


def test_a_batch_is_its_people_one_by_one(fitted):
    people = {
        "both": {
            "traits": NEWCOMER,
            "likes": ["jazz", "pop"],
            "dislikes": ["rock"],
            "source_likes": ["action"],
        },
        "traits": {"traits": {"openness": 1.0}},
        "likes": {"likes": ["dance"]},
        "neither": {},
    }
    tables = {
        key: pd.DataFrame(
            [(user, i) for user, p in people.items() for i in p.get(key, [])], columns=["user", "item"]
        )
        for key in ("likes", "dislikes", "source_likes")
    }
    traits = pd.DataFrame({user: p["traits"] for user, p in people.items() if "traits" in p}).T
    batch = fitted.recommend_batch(list(people), traits=traits, n=6, **tables)
    for user, known in people.items():
        single, own = fitted.recommend(n=6, **known), batch[batch["user"] == user]
        assert own["rank"].tolist() == list(range(1, len(single) + 1))
        assert dict(own[["item", "score"]].to_numpy()) == pytest.approx(dict(single.to_numpy()), abs=1e-4)


def test_scales_and_stability_describe_the_same_person(fitted):
    expected = fitted.recommend(traits={"openness": 5, "neuroticism": 2})
    same = fitted.recommend(traits={"openness": 100, "emotional_stability": 75}, trait_scale=(0, 100))
    pd.testing.assert_frame_equal(same, expected)


def test_fitting_again_forgets_the_last_fit(fitted):
    fitted.recommend(likes=["jazz"])
    data = from_tables(random_table(30, 9, 0.3), random_table(30, 4, 0.5))
    again, fresh = fitted.fit(data), fitted.clone().fit(data)
    pd.testing.assert_frame_equal(again.recommend(likes=["i0001"]), fresh.recommend(likes=["i0001"]))


def test_a_saved_model_recommends_the_same(fitted, tmp_path):
    expected = fitted.recommend(traits=NEWCOMER, likes=["jazz"], source_likes=["comedy"])
    fitted.save(tmp_path / "model")
    loaded = persona.load(tmp_path / "model")
    assert repr(loaded) == repr(fitted)
    pd.testing.assert_frame_equal(
        loaded.recommend(traits=NEWCOMER, likes=["jazz"], source_likes=["comedy"]), expected
    )
    pd.testing.assert_frame_equal(loaded.recommend_batch(), fitted.recommend_batch())


def test_people_can_be_described_as_pandas_gives_them(fitted):
    plays = pd.Series(["jazz", "pop", "jazz"])
    expected = fitted.recommend(
        traits=NEWCOMER | {"openness": None}, likes={"jazz": 2, "pop": 1}, dislikes=["rock"]
    )
    row = pd.Series(NEWCOMER | {"openness": pd.NA, "user": "x", "age": 30})
    given = fitted.recommend(traits=row, likes=plays.value_counts(), dislikes={"rock": 0})
    pd.testing.assert_frame_equal(given, expected)
    with pytest.raises(persona.InputError, match="row per person"):
        fitted.recommend_batch(traits=row)


def test_source_likes_are_never_dropped_for_want_of_a_source():
    assert len(persona.CrossDomainMF().fit(example()).recommend(source_likes=["action"])) == 6
    with pytest.raises(persona.InputError, match="fitted with a source"):
        persona.PersonaRecommender().fit(example()).recommend(source_likes={"movies": ["action"]})


def test_a_batch_too_large_to_hold_is_refused():
    ids = np.arange(11_000)
    model = persona.MostPopular().fit(persona.read_dataset(pd.DataFrame({"user": ids, "item": ids})))
    with pytest.raises(persona.InputError, match="Lower n"):
        model.recommend_batch(n=11_000)


def test_a_rated_item_is_never_recommended():
    model = persona.ImplicitMF().fit(example_ratings())
    assert model.recommend("u1").empty
    assert set(model.recommend(ratings={"jazz": 5, "pop": 1})["item"]) == {
        "classical",
        "dance",
        "folk",
        "rock",
    }


def test_most_popular_counts_users_not_plays():
    model = persona.MostPopular().fit(from_tables(np.array([[9, 1, 0], [0, 1, 1], [0, 1, 1]])))
    assert model.recommend().to_numpy().tolist() == [["i0001", 3], ["i0002", 2], ["i0000", 1]]


def test_ease_is_a_ridge_regression_of_each_item_on_the_rest():
    data = from_tables(random_table(60, 300, 0.2))
    model = persona.EASE(regularization=7, trait_weight=0.5).fit(data)
    inputs = np.hstack([data.likes.toarray(), 0.5 * persona.Rounded().encode(data.scores)]).astype(float)
    scores = model.score(Profiles.of(data, np.arange(60)))
    for item in (0, 150, 299):
        rest = np.delete(inputs, item, axis=1)
        slopes = np.linalg.solve(rest.T @ rest + 7 * np.eye(324), rest.T @ inputs[:, item])
        np.testing.assert_allclose(scores[:, item], rest @ slopes, atol=1e-3)


def test_ease_keeps_to_the_threads_that_numba_is_given(monkeypatch):
    seen, invert = [], ease.linalg.inv

    def watched(*arguments, **options):
        seen.extend(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return invert(*arguments, **options)

    monkeypatch.setattr(ease, "THREADS", 1)
    monkeypatch.setattr(ease.linalg, "inv", watched)
    with threadpool_limits(2):
        persona.EASE().fit(example())
    assert set(seen) == {1}


class Renamed(persona.PersonalityMF):
    def __init__(self, k=10):
        super().__init__(factors=k)


class Doubled(persona.PersonalityMF):
    def __init__(self, factors=10):
        super().__init__(2 * factors)


class Shadowed(persona.Recommender):
    def __init__(self, seed=0):
        self.random_state = seed


@pytest.mark.parametrize("kind", [Renamed, Doubled, Shadowed])
def test_clone_refuses_to_lose_a_setting(kind):
    with pytest.raises(persona.InputError, match="cannot be cloned"):
        kind(3).clone()
