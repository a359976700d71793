"""The protocol: its splits, what it must never leak, and what it finds where the truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.data.splits import make_folds
from persona_lib.studies.protocol import MODES, measure_fold


@pytest.fixture(scope="module")
def data():
    return persona.load_dataset("synthetic", users=500, source="books")


@pytest.fixture(scope="module")
def study():
    models = {
        "popular": persona.MostPopular(),
        "implicit": persona.ImplicitMF(12, 32, 3),
        "mf": persona.PersonalityMF(12, 32, 3),
    }
    return persona.cold_start_study(persona.load_dataset("synthetic"), models, control=True)


def test_folds_partition_the_heavy_users_and_their_likes(data):
    folds, sizes = make_folds(data), matrices.row_sizes(data.likes)
    assert sorted(np.concatenate([fold.rows for fold in folds])) == np.flatnonzero(sizes >= 20).tolist()
    assert np.ptp([len(fold.rows) for fold in folds]) <= 1
    for fold in folds:
        candidates, test = fold.candidates_and_test()
        assert (fold.revealed(10) + fold.held_out != data.likes[fold.rows]).nnz == 0
        assert (candidates + test != fold.held_out).nnz == 0
        assert set(matrices.row_sizes(test) - matrices.row_sizes(candidates)) == {0, 1}
        for size in range(1, 11):
            assert set((fold.revealed(size) - fold.revealed(size - 1)).sum(axis=1)) == {1}
            expected = data.likes.toarray()
            expected[fold.rows] = fold.revealed(size).toarray()
            np.testing.assert_array_equal(fold.training(fold.revealed(size)).likes.toarray(), expected)


def test_the_revealed_likes_are_a_fair_sample(data):
    fold = make_folds(persona.load_dataset("synthetic"), folds=2)[0]
    assert stats.ks_2samp(fold.revealed(3).indices, fold.held_out.indices).pvalue > 0.01
    assert (make_folds(data, seed=1)[0].rows[:20] != make_folds(data)[0].rows[:20]).any()


def test_the_papers_way_trains_on_heavy_users_only(data):
    fold = make_folds(data, train_on="eligible")[0]
    sizes = matrices.row_sizes(fold.training(fold.revealed(0)).likes)
    assert sizes[sizes > 0].min() == 20


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "model",
    [
        persona.MostPopular(),
        persona.CrossDomainMF(use_traits=True),
        persona.EASE(),
        persona.PersonaRecommender(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_held_out_likes_cannot_change_anyones_list(data, model, mode):
    fold = make_folds(data)[0]
    # Every test user's held-out likes move to other items, in the fold and in the dataset behind it.
    likes, rng = fold.likes.copy(), np.random.default_rng(0)
    for start, stop in zip(likes.indptr[:-1], likes.indptr[1:], strict=True):
        hidden = start + np.flatnonzero(fold.position[start:stop] >= 10)
        others = np.setdiff1d(np.arange(600), likes.indices[start:stop])
        likes.indices[hidden] = rng.choice(others, len(hidden), replace=False)
    table = data.likes.toarray()
    table[fold.rows] = likes.toarray()
    changed = replace(fold, likes=likes, data=data.with_likes(matrices.from_dense(table)))
    runs = (measure_fold(model, version, [0, 10], mode, seed=0) for version in (fold, changed))
    for (_, before, lists), (_, after, same_lists) in zip(*runs, strict=True):
        np.testing.assert_array_equal(same_lists, lists)
        assert after["map"].mean() < before["map"].mean()


def test_tuning_sees_training_data_only(data):
    seen = []

    class Spy(persona.MostPopular):
        search_space = {"seed": [0, 1]}  # noqa: RUF012

        def learn(self, data):
            seen.append(matrices.row_sizes(data.likes))
            super().learn(data)

    persona.cold_start_study(data, {"spy": Spy()}, [0], trials=2)
    assert len(seen) == 5 * (2 * 5 + 1)
    for number, fold in enumerate(make_folds(data)):
        assert not any(sizes[fold.rows].any() for sizes in seen[11 * number : 11 * number + 11])


def test_tuning_keeps_its_budget_and_finds_the_better_setting(data):
    model = persona.ImplicitMF(regularization=0.015, alpha=1)
    best, table = persona.tune(model, data, sizes=[5], space={"factors": [200, 8]})
    assert best.factors == table["factors"][0] <= 8
    assert 200 in table["factors"].tolist()
    space = {"alpha": range(1, 9), "regularization": [1, 10, 100]}
    _, table = persona.tune(persona.ImplicitMF(iterations=2), data, trials=6, sizes=[1], space=space)
    assert 6 <= len(table.drop_duplicates(list(space))) == len(table) <= 18


def test_row_order_and_repeats_do_not_matter(data):
    likes, traits = data.to_frame(), data.traits.reset_index()
    jumbled = pd.concat([likes, likes[::7]]).sample(frac=1, random_state=0), traits[::-1]
    first, second = (
        persona.cold_start_study(
            persona.read_dataset(rows, traits=scores, trait_scale=(1, 5)),
            {"mf": persona.PersonalityMF()},
            [0, 2],
            control=True,
            folds=2,
        ).per_user()
        for rows, scores in [(likes, traits), jumbled]
    )
    pd.testing.assert_frame_equal(first, second)


def test_personality_gains_only_where_the_generator_plants_it(study):
    assert study.compare("mf", "mf (shuffled)").loc[0, "ratio_low"] > 1.2
    null = persona.load_dataset("synthetic", effect=0, users=12_000)
    flat = persona.cold_start_study(null, {"mf": persona.PersonalityMF(12, 32, 3)}, [0], control=True)
    test = flat.compare("mf", "mf (shuffled)").loc[0]
    assert 0.95 < test["ratio_low"] < 1 < test["ratio_high"] < 1.05


def test_with_no_likes_implicit_mf_is_chance_and_popularity_is_one_list(study):
    new = study.summary().query("size == 0").set_index("model")
    assert new.loc["implicit", "mpr"] == pytest.approx(0.5, abs=0.025)
    assert new.loc[["implicit", "popular"], "spread"].tolist() == pytest.approx([np.log2(10)] * 2)


def test_the_study_of_most_popular_matches_one_written_out_by_hand(data):
    result = (
        persona.cold_start_study(data, {"popular": persona.MostPopular()}, [3]).per_user().set_index("user")
    )
    fold = make_folds(data)[2]
    counts = fold.training(fold.revealed(3)).likes.sum(axis=0)
    for row, known, test in zip(fold.rows, fold.revealed(3).toarray(), fold.held_out.toarray(), strict=True):
        mine, left = result.loc[data.users[row]], counts[known == 0]
        assert mine["average_popularity"] == pytest.approx(np.sort(left)[-10:].mean())
        best, worst = (stats.rankdata(-left, tie)[test[known == 0] > 0].mean() - 1 for tie in ("min", "max"))
        assert best <= mine["mpr"] * (len(left) - 1) + 1e-9 <= worst + 2e-9


def test_warm_refits_and_fold_in_stay_within_the_interval_of_cold_refits(study):
    data, model = persona.load_dataset("synthetic"), {"mf": persona.PersonalityMF(12, 32, 3)}
    cold = persona.cold_start_study(data, model, mode="cold-refit").summary()
    quick = persona.cold_start_study(data, model, mode="fold-in").summary()
    for other in (study.summary().query("model == 'mf'").reset_index(), quick):
        assert other["map"].between(cold["map_low"], cold["map_high"]).all()


def test_intervals_and_tests_agree_with_scipy_and_statsmodels(study):
    ours, theirs = study.curve("mf"), study.curve("popular")
    table, direct = study.compare("mf", "popular"), stats.ttest_rel(ours, theirs)
    np.testing.assert_allclose(table["p"], direct.pvalue)
    np.testing.assert_allclose(table[["low", "high"]].T, direct.confidence_interval())
    np.testing.assert_allclose(table["p_holm"], multipletests(direct.pvalue, method="holm")[1])
    rows = study.summary().query("model == 'mf'")
    np.testing.assert_allclose(
        rows[["map_low", "map_high"]].T, stats.ttest_1samp(ours, 0).confidence_interval()
    )
    resampled = stats.bootstrap(
        (ours[0], theirs[0]), lambda a, b: a.mean() / b.mean(), n_resamples=999, paired=True, rng=0
    )
    assert table.loc[0, ["ratio_low", "ratio_high"]].tolist() == pytest.approx(
        resampled.confidence_interval, abs=0.02
    )


def test_series_are_paired_by_user():
    first = pd.Series([1.0, 5.0, 9.5], ["a", "b", "c"])
    test = persona.paired_tests({0: (first, (first - [0.1, 0.1, 0.11])[::-1])}).iloc[0]
    assert 0 < test["low"] < test["high"] < 0.2
    with pytest.raises(persona.InputError, match="same users"):
        persona.paired_tests({0: (first, first.rename({"a": "z"}))})


def test_the_control_moves_whole_profiles_and_nothing_else(data):
    traits = data.traits.mask(np.repeat(np.arange(500)[:, None] < 50, 5, axis=1))
    mixed = replace(data, traits=traits).shuffle_traits(1)
    assert mixed.traits[:50].isna().all(axis=None)
    assert sorted(mixed.traits[50:].to_numpy().tolist()) == sorted(traits[50:].to_numpy().tolist())
    assert (mixed.traits[50:] != traits[50:]).any(axis=1).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [11]}, "pool of 10"),
        ({"sizes": []}, "empty"),
        ({"sizes": 5}, "list or a range"),
        ({"min_likes": 10}, "min_likes"),
        ({"min_likes": 1000}, "lower min_likes"),
        ({"mode": "foldin"}, "Did you mean 'fold-in'"),
        ({"models": {"popular": persona.MostPopular}}, "Map each name"),
    ],
)
def test_bad_studies_are_refused(data, options, message):
    with pytest.raises(persona.InputError, match=message):
        persona.cold_start_study(data, **{"models": {"popular": persona.MostPopular()}} | options)


def test_personality_mf_beats_popularity_for_new_users_of_pers_bias(real_data):
    models = {"popular": persona.MostPopular(), "mf": persona.PersonalityMF(16, 20, 1)}
    result = persona.cold_start_study(persona.load_dataset("pers-bias"), models, [0])
    assert len(result.users) == 4479
    assert 1.15 < result.compare("mf", "popular").loc[0, "ratio"] < 1.3
