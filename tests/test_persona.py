"""PersonaRecommender: its arithmetic against dense formulas, its safety, and its explanations."""

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.datasets.running_example import NEWCOMER
from persona_lib.models.persona.companions import companions
from persona_lib.models.persona.taste import TasteSpace
from tests.builders import from_ratings, from_tables, peak_memory, random_table

DIALS = {
    "factors": 8,
    "regularization": 10,
    "trait_trust": 0.3,
    "source_trust": 0.3,
    "boldness": 2,
    "companion_share": 0.3,
    "lean": 1,
    "doubt": 1,
    "activity": 0,
    "no_weight": 1,
    "low_weight": 1,
    "count_weight": 0,
}


@pytest.fixture(scope="module")
def model():
    data = persona.load_dataset("synthetic", users=800, source=["books", "movies"])
    return persona.PersonaRecommender(**DIALS).fit(data)


def test_at_full_rank_the_taste_space_is_the_covariance_of_likes():
    X = random_table(200, 15, np.linspace(0.1, 0.5, 15)).astype(float)
    likes, n = from_tables(X).likes, X.sum(axis=1)
    space, weights = TasteSpace(likes, 15, seed=0), 1 / np.sqrt(n + 5)
    activity = n / (weights @ n**2 / (weights @ n))
    mean = (weights * activity) @ X / (weights @ activity**2)
    departures = X - np.outer(activity, mean)
    covariance = departures.T * weights @ departures / (weights @ activity**2)
    np.testing.assert_allclose(space.mean, mean, atol=1e-6)
    np.testing.assert_allclose(space.loadings @ space.loadings.T, covariance, atol=1e-4)
    np.testing.assert_allclose(
        companions(likes, space.weights, space.mean, 0).toarray(), covariance, atol=1e-5
    )


@pytest.mark.parametrize("answers", [1, 5, 40])  # 40 is more than the factors, and takes the other path
def test_scores_are_the_gaussian_conditional_mean(model, answers):
    items, c = model.data.items, model.conditioner
    asked, liked = np.arange(answers) * 7, np.arange(answers) % 3 == 0
    profile = model.profile(traits=NEWCOMER, likes=items[asked[liked]], dislikes=items[asked[~liked]])
    low_rank, shift = c.loadings.astype(float) @ c.loadings.T, c.loadings @ c.prior(profile)[0]
    inner = low_rank[np.ix_(asked, asked)] + np.diag(c.noise[asked])
    weights = np.linalg.solve(inner, liked - (c.base + shift)[asked])
    expected = c.base + 2 * (shift + weights @ (0.7 * low_rank + 0.3 * c.companions.toarray())[asked])
    np.testing.assert_allclose(model.score(profile)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    "known",
    [
        {},
        {"traits": NEWCOMER},
        {"user": "u007"},
        {
            "traits": {"openness": 1.5, "neuroticism": 4},
            "likes": ["music-001", "music-002"],
            "dislikes": ["music-003"],
            "source_likes": {"books": ["books-001"], "movies": ["movies-002", "movies-003"]},
        },
    ],
)
def test_contributions_add_up_to_the_score(model, known):
    for item, score in model.recommend(n=3, **known).to_numpy():
        reasons = model.explain(item, **known)
        assert reasons["contribution"].sum() == pytest.approx(score, abs=1e-5)
    if "likes" in known:
        assert len(reasons) == 1 + 2 + 2 + 1 + 3
        assert set(reasons["kind"]) == {
            "popularity",
            "trait",
            "like",
            "no",
            "like in books",
            "like in movies",
        }


@pytest.mark.parametrize("trait", range(5))
def test_the_trait_that_drives_a_like_gets_the_credit(trait):
    scores = np.random.default_rng(0).uniform(1, 5, (1500, 5))
    table = random_table(1500, 10, 0.3)
    table[:, 0] = scores[:, trait] > 3
    model = persona.PersonaRecommender(**DIALS | {"factors": 10}).fit(from_tables(table, traits=scores))
    reasons = model.explain("i0000", traits=dict.fromkeys(persona.TRAITS, 4.5)).query("kind == 'trait'")
    assert reasons["reason"].iloc[0] == persona.TRAITS[trait]
    assert reasons["contribution"].iloc[0] > 4 * reasons["contribution"].iloc[1:].abs().max()


def test_a_like_raises_an_items_genre_and_a_no_lowers_it(model):
    names = model.data.domain.names
    jazz, item = names.str.startswith("jazz").to_numpy(), names.index[names == "jazz 1"][0]
    plain, liked, refused = (
        model.score(model.profile(**k))[0] for k in ({}, {"likes": [item]}, {"dislikes": [item]})
    )
    assert refused[jazz].sum() < plain[jazz].sum() < liked[jazz].sum()


def test_validation_trusts_only_the_evidence_that_is_there():
    def dials(**options):
        return (
            persona.PersonaRecommender()
            .fit(persona.load_dataset("synthetic", source="movies", **options))
            .dials
        )

    traits_only, source_only = dials(effect=1.5, shared=0), dials(effect=0, shared=1)
    assert traits_only["trait_trust"] > 0
    assert source_only["source_trust"] > 0
    assert source_only["trait_trust"] == 0
    assert dials(effect=0, shared=0)["source_trust"] == 0


@pytest.mark.parametrize("case", ["no personality", "no taste at all", "dense", "few users"])
def test_it_is_never_significantly_below_most_popular(case):
    data = {
        "no personality": lambda: persona.load_dataset("synthetic", effect=0, users=1500),
        "no taste at all": lambda: from_tables(random_table(1500, 300, 2.5 / (np.arange(300) + 5))),
        "dense": lambda: from_tables(random_table(400, 50, np.linspace(0.2, 0.9, 50))),
        "few users": lambda: persona.load_dataset("synthetic", users=80),
    }[case]()
    models = {"popular": persona.MostPopular(), "ours": persona.PersonaRecommender()}
    study = persona.cold_start_study(data, models, mode="fold-in", min_likes=12)
    tests = study.compare("ours", "popular")
    assert not ((tests["difference"] < 0) & (tests["p_holm"] < 0.05)).any()


@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_dip_at_ten_likes_when_almost_everyone_has_few(seed):
    rng = np.random.default_rng(seed)
    sizes = np.r_[rng.integers(2, 6, 2000), rng.integers(20, 50, 70)]
    appeal = -1.2 * np.log(np.arange(100) + 1) + 0.75 * rng.normal(size=(2070, 4)) @ rng.normal(size=(4, 100))
    table = np.argsort(np.argsort(-appeal - rng.gumbel(size=appeal.shape))) < sizes[:, None]
    models = {"popular": persona.MostPopular(), "ours": persona.PersonaRecommender()}
    study = persona.cold_start_study(from_tables(table * 1), models, [10], mode="fold-in")
    assert study.compare("ours", "popular").loc[10, "high"] >= 0


def test_a_hundred_thousand_items_need_no_square_matrix():
    rng = np.random.default_rng(0)
    likes = pd.DataFrame({"user": rng.integers(20_000, size=150_000), "item": np.arange(150_000) % 100_000})
    data = persona.read_dataset(likes)
    assert (
        peak_memory(lambda: persona.PersonaRecommender(**DIALS | {"factors": 32}).fit(data).recommend())
        < 500e6
    )


def test_a_nos_weight_divides_its_noise_and_zero_ignores_it():
    data = from_tables(random_table(200, 10, 0.3))

    def move(**dials):
        model = persona.PersonaRecommender(**DIALS | {"boldness": 1, "companion_share": 0} | dials).fit(data)
        return model.score(model.profile(dislikes=["i0000"])) - model.score(model.profile())

    np.testing.assert_allclose(move(no_weight=4), move(doubt=0.25, regularization=2.5), atol=1e-6)
    assert np.abs(move(no_weight=4)).sum() > 1.2 * np.abs(move()).sum()
    assert not move(no_weight=0).any()


@pytest.mark.parametrize("plain", ["asked", "always"])
def test_the_plain_dial_conditions_on_the_plain_covariance(plain):
    X = random_table(300, 10, np.linspace(0.2, 0.6, 10)) | (np.arange(300)[:, None] % 10 == np.arange(10))
    data, weights = (
        from_tables(X).with_signals([]),
        np.minimum(X.sum(axis=1) / np.median(X.sum(axis=1)), 1) ** 2,
    )
    model, usual = (persona.PersonaRecommender(**DIALS, plain=form).fit(data) for form in (plain, "never"))
    mean, covariance = np.average(X, 0, weights), np.cov(X.T, aweights=weights, ddof=0)
    inner = covariance[:2, :2] + np.diag(0.05 * mean[:2] + 16 / weights.sum())
    known = {"likes": ["i0000"], "dislikes": ["i0001"]}
    scores = model.score(model.profile(**known))[0]
    np.testing.assert_allclose(
        scores, mean + np.linalg.solve(inner, [1, 0] - mean[:2]) @ covariance[:2], atol=1e-4
    )
    assert model.explain("i0005", **known)["contribution"].sum() == pytest.approx(scores[5], abs=1e-5)
    assert model.recommend(likes=["i0000"]).equals(usual.recommend(likes=["i0000"])) == (plain == "asked")
    assert model.recommend().equals(usual.recommend())


def viewers(gaps):
    """Two audiences, each of which rates mostly its own 15 films, and likes half of what it rates."""
    rng = np.random.default_rng(0)
    own = np.arange(30) // 15 == np.arange(900)[:, None] % 2
    table = (rng.random(own.shape) < np.where(own, 0.7, 0.05)) * rng.choice([1, 5], own.shape)
    return from_ratings(table if gaps else np.maximum(table, 1))


def test_a_low_rating_shows_the_audience_where_an_unfamiliar_film_speaks_against_it():
    model = persona.PersonaRecommender().fit(viewers(gaps=True))
    refused, unfamiliar = (
        model.recommend(n=5, **{answer: ["i0000"]})["item"] for answer in ("dislikes", "unfamiliar")
    )
    assert model.dials["low_weight"] > 0
    assert (refused < "i0015").all()
    assert (unfamiliar >= "i0015").all()
    assert "i0000" in set(model.recommend(n=30, unfamiliar=["i0000"])["item"])
    known = {"likes": ["i0001"], "dislikes": ["i0000"], "unfamiliar": ["i0020"]}
    item, score = model.recommend(n=1, **known).iloc[0]
    reasons = model.explain(item, **known)
    assert sorted(reasons["kind"]) == ["like", "no", "popularity", "unfamiliar"]
    assert reasons["contribution"].sum() == pytest.approx(score, abs=1e-5)


def test_where_everyone_rated_everything_an_unfamiliar_item_says_nothing():
    model = persona.PersonaRecommender().fit(viewers(gaps=False))
    np.testing.assert_array_equal(
        model.score(model.profile(unfamiliar=["i0000"])), model.score(model.profile())
    )
    assert (model.recommend(n=5, dislikes=["i0000"])["item"] >= "i0015").all()


def test_an_item_is_judged_or_unfamiliar_but_not_both(model):
    with pytest.raises(persona.InputError, match="unfamiliar to one person: 'music-001'"):
        model.recommend(dislikes=["music-001"], unfamiliar=["music-001"])
    table = pd.DataFrame({"user": ["new"], "item": ["music-001"]})
    one, batch = model.recommend(unfamiliar=["music-001"]), model.recommend_batch(unfamiliar=table)
    pd.testing.assert_frame_equal(batch[["item", "score"]], one)


def test_counts_weigh_likes_against_each_other_only():
    model = persona.PersonaRecommender(**DIALS | {"count_weight": 0.5}).fit(
        from_tables(random_table(99, 9, 0.4, most=5))
    )
    plain, equal, unequal = (
        model.score(model.profile(likes={"i0000": first, "i0001": second}))[0]
        for first, second in [(1, 1), (70, 70), (9, 1)]
    )
    np.testing.assert_allclose(equal, plain, atol=1e-6)
    assert unequal[0] > plain[0]
    assert unequal[1] < plain[1]


@pytest.fixture(scope="module")
def fans():
    """Each person follows two of 150 artists, who have eight tracks each. One more track is new."""
    rng = np.random.default_rng(0)
    artist = np.arange(1200) // 8
    follows = (rng.integers(150, size=(500, 2, 1)) == artist).any(axis=1)
    table = (rng.random(follows.shape) < np.where(follows, 0.4, 0.003)) * 1
    catalogue = pd.DataFrame({"artist": [*artist, 0]}, [*(f"i{item:04}" for item in range(1200)), "new"])
    return from_tables(table).with_item_attributes(catalogue.assign(label=rng.integers(20, size=1201)))


def test_validation_trusts_the_item_attribute_that_matters_and_a_new_item_is_listed(fans, tmp_path):
    model = persona.PersonaRecommender().fit(fans)
    trust, likes = model.dials["item_trust"], ["i0000", "i0001"]
    assert trust["artist"] > trust["label"]
    listed = model.recommend(likes=likes, n=8)
    assert "new" in set(listed["item"])
    blind = model.clone(item_trust=0).fit(fans)
    without = blind.recommend(likes=likes, n=1201)
    assert "new" not in set(without["item"][:8])
    pd.testing.assert_frame_equal(
        persona.PersonaRecommender(**blind.dials).fit(fans).recommend(likes=likes, n=1201), without
    )
    for item, score in listed.to_numpy():
        assert model.explain(item, likes=likes)["contribution"].sum() == pytest.approx(score, abs=1e-5)
    model.save(tmp_path / "model.npz", newcomers_only=True)
    for same in persona.load(tmp_path / "model.npz"), persona.PersonaRecommender(**model.dials).fit(fans):
        pd.testing.assert_frame_equal(same.recommend(likes=likes, n=8), listed)


def test_a_like_scales_the_scores_of_its_artists_tracks_and_no_others(fans):
    plain, lifted = (
        persona.PersonaRecommender(**DIALS, item_trust={"artist": t}).fit(fans) for t in (0, 0.5)
    )
    before, after = (model.score(model.profile(likes=["i0008"]))[0] for model in (plain, lifted))
    space, kin = TasteSpace(fans.likes, 8, 0), fans.item_attributes["artist"][fans.items].to_numpy() == "1"
    lift = (
        0.5
        * (1 - space.mean[fans.items.get_loc("i0008")])
        / np.sqrt(space.mean[kin].sum() + 20 * space.one_like)
    )
    np.testing.assert_allclose(after, before + kin * lift * np.maximum(before, 0), rtol=0.02, atol=1e-7)
    with pytest.raises(persona.InputError, match="item attribute"):
        persona.PersonaRecommender(item_trust={"genre": 1}).fit(fans)


def test_the_seed_of_the_search_hardly_moves_a_small_real_catalogue(real_data):
    models = {str(seed): persona.PersonaRecommender(seed=seed) for seed in range(3)}
    study = persona.cold_start_study(
        persona.load_dataset("anes-2012"), models, [1, 3], mode="fold-in", pool=3, min_likes=6
    )
    means = study.summary().groupby("model")["map"].mean()
    assert means.max() < 1.015 * means.min()
