"""The verdict, on data where the truth is known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import persona_lib as persona
from persona_lib.data.splits import make_folds, twins
from persona_lib.findings.verdict import decide, likes_worth
from persona_lib.models.persona.shrinkage import averaged_slopes
from persona_lib.models.ranking import average_precision
from persona_lib.shipping import EXAMPLE
from persona_lib.studies import SignalStudy
from persona_lib.studies.metrics import expected_ap
from tests.benchmarks.verdicts import twice
from tests.builders import from_tables, random_table


def test_a_planted_effect_is_found_and_saved(tmp_path):
    result = persona.verdict(persona.load_dataset("synthetic", users=1000), sizes=[1, 3, 6, 8, 10])
    assert result.helps == "yes"
    assert 0 < result.gain[1] < result.gain[0] < result.gain[2]
    assert 0 < result.likes_worth[0] < 2
    assert result.users_needed is None
    assert "Generated data" in result.sentences()[1]
    result.save(tmp_path / "verdict")
    loaded = persona.load(tmp_path / "verdict")
    assert loaded.sentences() == result.sentences()
    pd.testing.assert_frame_equal(loaded.table(), result.table())


def test_no_effect_is_ruled_out_with_many_users():
    result = persona.verdict(persona.load_dataset("synthetic", users=8000, effect=0), sizes=[0])
    assert result.helps == "no"
    assert result.gain[1] < 0 < result.gain[2] < 0.05


def test_few_users_cannot_tell_and_learn_how_many_it_takes():
    result = persona.verdict(persona.load_dataset("synthetic", users=150, effect=0.2), sizes=[0])
    assert result.helps == "cannot tell"
    assert result.gain_over_no_traits[2] - result.gain_over_no_traits[1] > 0.1
    assert result.users_needed > 250


def test_likes_that_say_nothing_are_not_called_an_improvement():
    table = random_table(600, 100, 8 / (np.arange(100) + 9))
    result = persona.verdict(from_tables(table), sizes=[1, 3, 5, 8, 10], min_likes=15)
    assert result.study.curve("Most popular").mean().nunique() == 1
    assert "still improving" not in result.cold_start_reason
    assert result.cold_start_ends <= 1


def test_data_without_traits_is_refused():
    data = persona.load_dataset("synthetic", users=100)
    with pytest.raises(persona.InputError, match=r"0 of the users .* have traits"):
        persona.verdict(replace(data, traits=data.traits * np.nan))


@pytest.mark.parametrize(("with_traits", "worth"), [(0.05, 0), (0.15, 0.5), (0.25, 2), (0.9, 3)])
def test_likes_worth_is_where_the_curves_meet(with_traits, worth):
    without = pd.DataFrame([[0.1, 0.2, 0.3]] * 5, columns=[0, 1, 3])
    assert likes_worth(pd.Series([with_traits] * 5), without) == pytest.approx((worth,) * 3)


def test_age_is_not_taken_for_personality():
    data = persona.load_dataset("synthetic", effect=0, age_effect=2)
    knowing, blind = persona.verdict(data, [0]), persona.verdict(data.with_signals("traits"), [0])
    assert knowing.helps == "no" and "on top of age and gender" in str(knowing)
    assert blind.gain_over_no_traits[1] > 0 and "cannot tell personality from age" in str(blind)


def confounded(case):
    """Taste depends on attributes alone, and the traits go with those."""
    rng = np.random.default_rng(0)
    age, male, country = rng.normal(size=900), rng.random(900) < 0.5, rng.integers(30, size=900)
    pulls = {"interaction": [age, 2.0 * male - 1], "codes": [rng.normal(size=30)[country]]}.get(case, [age])
    scores = rng.normal(3, 0.5, (900, 5))
    scores[:, : len(pulls)] += 0.35 * np.transpose(pulls)
    table = rng.random((900, 60)) < 0.2 * (
        1 + 0.9 * np.tanh(np.outer(np.prod(pulls, axis=0), rng.normal(size=60)))
    )
    data = from_tables(table, traits=scores.clip(1, 5))
    attributes = {
        "interaction": {"age": age, "male": male},
        "codes": {"country": country},
        "half missing": {"age": np.where(rng.random(900) < 0.5, age, np.nan)},
        "mostly missing": {"age": np.where(rng.random(900) < 0.05, age, np.nan)},
        "constant": {"wave": 1},
    }[case]
    return replace(data, attributes=pd.DataFrame(attributes, data.users))


@pytest.mark.parametrize("case", ["interaction", "codes", "half missing"])
def test_traits_get_no_credit_for_what_the_attributes_hold(case):
    data = confounded(case)
    knowing, blind = (
        persona.verdict(d, [0], pool=3, min_likes=6) for d in (data, data.with_signals("traits"))
    )
    assert knowing.gain_over_no_traits[1] < 0 < blind.gain_over_no_traits[1]
    assert knowing.on_top_of == tuple(data.attributes)


@pytest.mark.parametrize("case", ["mostly missing", "constant"])
def test_an_attribute_that_says_little_is_not_claimed_to_be_ruled_out(case):
    said = str(persona.verdict(confounded(case), [0], pool=3, min_likes=6))
    assert "cannot tell personality from" in said and "on top of" not in said


def test_a_model_too_small_to_use_likes_does_not_end_the_cold_start():
    result = persona.verdict(from_tables(random_table(40, 100, 8 / (np.arange(100) + 9))), min_likes=15)
    assert result.cold_start_ends is None and "too few users" in result.cold_start_reason


def test_worth_finds_the_signals_that_were_planted():
    data = persona.load_dataset("synthetic", source="movies", effect=0, age_effect=2, shared=1)
    table = persona.worth(data).set_index("signal")
    assert list(table.index) == ["traits", "attributes", "movies", *persona.TRAITS, "age", "gender"]
    assert set(table.index[table["on_top_low"] > 0.01]) == {"attributes", "movies", "age"}
    assert table.loc["traits", "alone_low"] > 0 and table.loc["gender", "alone_high"] < 0.05
    assert table.loc["movies", "users"] <= table.loc["age", "users"] == data.describe().iloc[-1, -1]
    verdict = persona.verdict(data, [0]).gain_over_no_traits
    assert tuple(table.loc["traits", ["on_top", "on_top_low", "on_top_high"]]) == pytest.approx(verdict)


def test_worth_tells_one_trait_from_the_rest_and_needs_no_traits():
    rng = np.random.default_rng(0)
    scores = rng.uniform(1, 5, (800, 5))
    chances = np.where((np.arange(60) % 2 == 0) == (scores[:, [2]] > 3), 0.35, 0.1)
    data = from_tables(rng.random((800, 60)) < chances, traits=scores)
    table = persona.worth(data, pool=3, min_likes=6).set_index("signal")
    assert set(table.index[table["on_top_low"] > 0.05]) == {"traits", "extraversion"}
    aged = replace(data, attributes=data.traits[["extraversion"]].set_axis(["age"], axis=1)).with_signals(
        "age"
    )
    assert (persona.worth(aged, pool=3, min_likes=6)["alone_low"] > 0.2).tolist() == [True, True]
    with pytest.raises(persona.InputError, match="no signal"):
        persona.worth(data.with_signals([]))


@pytest.fixture(scope="module")
def example_files():
    return persona.read_dataset(EXAMPLE / "likes.csv", EXAMPLE / "traits.csv", (1, 5))


@pytest.mark.parametrize("seed", range(5))
def test_a_few_users_never_rule_out_a_large_gain(example_files, seed):
    few = example_files.with_users(np.random.default_rng(seed).permutation(1000) < 25)
    assert persona.verdict(few, [0], pool=3, min_likes=6).helps in ("cannot tell", "yes")


@pytest.mark.parametrize("differ_in", ["nothing", "traits", "likes"])
def test_a_person_under_two_ids_does_not_predict_themselves(differ_in):
    data = twice(persona.load_dataset("synthetic", users=250, effect=0))
    rng = np.random.default_rng(0)
    if differ_in == "traits":
        data = replace(data, traits=(data.traits + rng.normal(0, 0.05, data.traits.shape)).clip(1, 5))
    elif differ_in == "likes":
        data = persona.read_dataset(data.to_frame().sample(frac=0.85, random_state=0), data.traits, (1, 5))
    assert persona.verdict(data, [0]).gain_over_no_traits[1] < 0


def test_twins_share_a_fold_in_any_study_and_common_taste_does_not():
    data = twice(persona.load_dataset("synthetic", users=200))
    for fold in make_folds(data):
        assert (data.users[fold.rows].str.removesuffix("b").value_counts() == 2).all()
    alike = from_tables(np.ones((40, 4)))
    assert len(set(twins(alike))) == 40
    assert [len(fold.rows) for fold in make_folds(alike, pool=1, min_likes=2)] == [8] * 5


def test_different_people_with_coarse_signals_are_not_taken_for_copies():
    scores = np.random.default_rng(0).integers(1, 6, (300, 1)) * np.ones(5)
    data = from_tables(random_table(300, 6, 0.6), traits=scores)
    assert len(SignalStudy(data, pool=1, min_likes=2).data.users) == (data.likes.sum(axis=1) > 0).sum()


def test_scores_that_are_all_the_same_are_refused(example_files):
    with pytest.raises(persona.InputError, match="same scores"):
        persona.verdict(replace(example_files, traits=example_files.traits * 0 + 3))


def test_a_scale_declared_too_wide_changes_nothing(example_files):
    narrow = replace(example_files, traits=(example_files.traits - 1) / 4, trait_scale=(0, 100))
    right, wrong = (persona.verdict(data, [0]).gain_over_no_traits for data in (example_files, narrow))
    assert wrong == pytest.approx(right, abs=0.005)


def test_people_with_traits_only_change_nothing(example_files):
    likes = example_files.to_frame()
    raters = likes["user"].value_counts().index[:10]
    likes, traits = likes[likes["user"].isin(raters)], example_files.traits
    alone, among = (
        persona.verdict(persona.read_dataset(likes, table, (1, 5)), [0])
        for table in (traits.loc[raters], traits)
    )
    assert alone.sentences() == among.sentences() and 10 < alone.users_needed < 10_000


def test_the_words_on_the_cold_start_are_those_of_the_curve(example_files):
    result = persona.verdict(example_files)
    first, last = result.study.curve("With traits").mean().iloc[[0, -1]]
    assert f"from {first:.3f} with no likes to {last:.3f} with 10" in result.cold_start_reason
    assert last > 1.3 * first and result.cold_start_ends is None


@pytest.mark.parametrize(
    ("over_blind", "over_control", "users", "answer"),
    [
        ((0.2, 0.1, 0.3), 0.2, 50, "yes"),
        ((0.2, 0.1, 0.3), 0.2, 9, "cannot tell"),
        ((0.06, -0.01, 0.13), 0.2, 400, "cannot tell"),  # it beats only the control
        ((0.06, 0.01, 0.11), 0.06, 400, "cannot tell"),  # real, but of either size
        ((0.03, 0.02, 0.04), 0.03, 2000, "a little"),
        ((0.0, -0.02, 0.02), 0.01, 2000, "no"),
        ((0.0, -0.02, 0.02), 0.01, 200, "cannot tell"),  # more users could teach more
        ((0.0, 0.0, 0.0), 0.0, 25, "cannot tell"),
        ((0.0, -0.02, 0.02), 0.06, 2000, "cannot tell"),  # the noise of learning hides it
        ((-0.1, -0.2, 0.0), -0.1, 400, "cannot tell"),  # bad luck rules nothing out
        ((0.1, -np.inf, np.inf), 0.1, 400, "cannot tell"),
    ],
)
def test_the_rules(over_blind, over_control, users, answer):
    assert decide(over_blind, (over_control,) * 3, 0.05, users)[0] == answer


@pytest.mark.parametrize(("likes", "pool"), [(6, 3), (5, 0), (14, 2), (4, 3)])
def test_expected_ap_is_the_mean_over_every_pool(likes, pool):
    listed = np.array([0, -1, 1, 2, -1, -1, 3, -1, -1, -1])  # which of the likes stands at each place
    hits = np.array([(listed >= 0) & ~np.isin(listed, aside) for aside in combinations(range(likes), pool)])
    every = average_precision(hits, np.full(len(hits), likes - pool))
    assert expected_ap(listed[None] >= 0, np.array([likes]), pool).item() == pytest.approx(every.mean())


def test_the_slopes_are_ridges_weighted_by_the_density_of_the_data():
    rng = np.random.default_rng(0)
    features, noise = rng.normal(size=(40, 3)), np.array([0.5, 2.0])
    tastes = features @ [[0.6, 0], [0, 0], [-0.3, 0]] + rng.normal(size=(40, 2)) * np.sqrt(noise)
    found = averaged_slopes(features.T @ features, features.T @ tastes, noise, [3])
    for taste, variance, slopes in zip(tastes.T, noise, found.T, strict=True):
        priors = (0.02 * 2.0 ** np.arange(7)) ** 2
        covariances = [prior * features @ features.T + variance * np.eye(40) for prior in priors]
        density = [stats.multivariate_normal(cov=covariance).pdf(taste) for covariance in covariances]
        means = [p * features.T @ np.linalg.solve(c, taste) for p, c in zip(priors, covariances, strict=True)]
        np.testing.assert_allclose(slopes, np.average(means, axis=0, weights=density), atol=1e-5)


def test_a_test_users_likes_cannot_change_their_list(example_files, monkeypatch):
    monkeypatch.setattr("persona_lib.studies.signal_study.twins", lambda data: np.arange(len(data.users)))
    split = SignalStudy(example_files)._splits[0]
    table = split.fold.data.likes.toarray()
    table[split.fold.rows] = np.roll(table[split.fold.rows], 7, axis=1)
    studies = [
        SignalStudy(split.fold.data.with_likes(likes))
        for likes in (split.fold.data.likes, sparse.csr_array(table))
    ]
    first, second = (study._splits[0].lists(study._prepared(study.data), 10) for study in studies)
    np.testing.assert_array_equal(first, second)
    assert len(np.unique(first, axis=0)) > 20


def test_a_real_gain_of_three_percent_is_a_little_whatever_the_seed(real_data):
    data = persona.load_dataset("riasec")
    assert {persona.verdict(data, [0], seed).helps for seed in range(6)} == {"a little"}


def test_the_default_sizes_end_with_the_pool():
    data, short = persona.load_dataset("synthetic", users=200), {"pool": 2, "min_likes": 6}
    assert list(persona.verdict(data, **short).study.sizes) == [0, 1, 2]
    assert list(persona.cold_start_study(data, {"top": persona.MostPopular()}, **short).sizes) == [0, 1, 2]
