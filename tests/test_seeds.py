"""Pooling over seeds: what varies, and whether the intervals cover."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import persona_lib as persona

SEEDS = [0, 1, 2]


def models(seed=0):
    return {"popular": persona.MostPopular(seed), "mf": persona.PersonalityMF(4, 10, 1, 2, seed=seed)}


@pytest.fixture(scope="module")
def data():
    return persona.load_dataset("synthetic", users=200)


@pytest.fixture(scope="module")
def runs(data):
    return [
        persona.cold_start_study(data, models(seed), [0, 1], seed, metrics=["map", "coverage"])
        for seed in SEEDS
    ]


def stacked(table, unit="user"):
    """A table of users by seeds, as a pooled study holds it."""
    index = pd.MultiIndex.from_product(map(range, table.shape), names=[unit, "seed"])
    return pd.Series(table.ravel(), index)


def test_a_list_of_seeds_is_the_pool_of_single_runs_with_the_models_seeded_too(data, runs, tmp_path):
    study = persona.cold_start_study(data, models(), iter([0, 1]), range(3), metrics=["map", "coverage"])
    persona.pool_seeds(runs[:2]).save(tmp_path / "two")
    pooled = persona.pool_seeds([persona.load(tmp_path / "two"), runs[2]])
    assert study.settings == pooled.settings and study.seeds == SEEDS
    for table in (persona.Study.summary, persona.Study.per_user, persona.Study.novelty):
        pd.testing.assert_frame_equal(table(study), table(pooled))
    for metric in ("map", "coverage", "spread"):
        np.testing.assert_allclose(study.summary()[metric], sum(run.summary()[metric] for run in runs) / 3)
    pd.testing.assert_frame_equal(
        study.curve("mf").sort_index(), sum(run.curve("mf").sort_index() for run in runs) / 3
    )
    assert study.compare("mf", "popular")["users"].tolist() == [len(runs[0].users)] * 2
    last = study.per_user().query("seed == 2").drop(columns="seed").reset_index(drop=True)
    pd.testing.assert_frame_equal(last, runs[2].per_user())


class Lucky(persona.MostPopular):
    """With one seed in three, it lists the wrong end."""

    def learn(self, data):
        super().learn(data)
        self.popularity = self.popularity * (1 if self.seed % 3 else -1)


def test_a_models_own_luck_is_no_significant_difference(data):
    study = persona.cold_start_study(data, {"popular": persona.MostPopular()}, [0], SEEDS)
    study = study.join(persona.cold_start_study(data, {"lucky": Lucky()}, [0], SEEDS))
    by_user = persona.paired_tests({0: (study.curve("lucky")[0], study.curve("popular")[0])}).iloc[0]
    for test in (study.compare("lucky", "popular"), study.compare_overall([("lucky", "popular")], [0])):
        assert by_user["p"] < 0.001 and test["p"].item() > 0.2
        assert test["ratio_low"].item() < 1 < test["ratio_high"].item()


def test_a_strategys_model_and_the_recommender_are_seeded_too(data):
    def run(seed, own):
        model = persona.ImplicitMF(2, 10, 1, 1, seed=own)
        return persona.elicitation_study(
            data, {"b": persona.BinaryPredicted(model)}, [1], seed=seed, recommender=model, folds=2
        )

    pd.testing.assert_frame_equal(
        run([1, 2], 0).summary(), persona.pool_seeds([run(1, 1), run(2, 2)]).summary()
    )


def test_repeats_of_the_same_results_are_no_more_evidence():
    values = np.random.default_rng(0).normal(size=40)
    expected = stats.ttest_1samp(values, 0)
    for unit in ("user", "fold"):
        again = stacked(np.tile(values[:, None], 5), unit)
        test = persona.paired_tests({0: (again, again * 0)}).iloc[0]
        assert test[["p", "low", "high"]].tolist() == pytest.approx(
            [expected.pvalue, *expected.confidence_interval()]
        )


def test_the_interval_is_that_of_a_two_way_analysis_of_variance():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    rng = np.random.default_rng(0)
    values = stacked(rng.normal(size=(30, 4)) + rng.normal(size=(30, 1)) + rng.normal(size=4))
    table = anova_lm(ols("y ~ C(user) + C(seed)", values.reset_index(name="y")).fit())
    users, seeds, noise = table["mean_sq"]
    freedom = (users + seeds - noise) ** 2 / (users**2 / 29 + seeds**2 / 3)
    expected = stats.t.interval(0.95, freedom, values.mean(), np.sqrt((users + seeds - noise) / 120))
    assert persona.mean_interval(values)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("by_user", "by_seed", "kept"), [(1, 0, 1), (1, 0.2, 1), (0, 1, 1), (0, 0.2, 0.5)])
def test_intervals_cover_whatever_varies(by_user, by_seed, kept):
    rng, index = np.random.default_rng(0), stacked(np.zeros((100, 3))).index
    draws = rng.normal(size=(100, 3, 500)) + by_user * rng.normal(size=(100, 1, 500))
    draws = (draws + by_seed * rng.normal(size=(3, 500))).reshape(300, -1)
    _, low, high = persona.mean_interval(pd.DataFrame(draws, index).sample(frac=kept, random_state=0))
    assert 0.9 < np.mean((low < 0) & (high > 0)) < 0.99


def test_generated_data_may_differ_by_seed(runs):
    other = persona.load_dataset("synthetic", users=200, seed=1)
    second = persona.cold_start_study(other, models(1), [0, 1], 1, metrics=["map", "coverage"])
    rows = pd.concat([runs[0].per_user(), second.per_user()]).groupby(["model", "size"], sort=False)
    np.testing.assert_allclose(persona.pool_seeds([runs[0], second]).summary()["map"], rows["map"].mean())


def test_runs_that_differ_in_more_than_their_seed_do_not_pool(data, runs):
    options = {"sizes": [0, 1], "seed": 5, "metrics": ["map", "coverage"]}
    wider = models() | {"mf": persona.PersonalityMF(8, 10, 1, 2)}
    for other, message in [
        (runs[0], "seed of its own"),
        (persona.cold_start_study(data, models(), n=5, **options), "not their 'n'"),
        (persona.cold_start_study(data, wider, **options), "not their 'models'"),
        (runs[1].summary(), "results from"),
    ]:
        with pytest.raises(persona.InputError, match=message):
            persona.pool_seeds([runs[0], other])


@pytest.mark.parametrize("seed", [[], [1, 1], [0, 0.5], "012"])
def test_bad_seeds_are_refused(data, seed):
    with pytest.raises(persona.InputError, match="seed"):
        persona.cold_start_study(data, models(), [0], seed)


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("saved/*/[ce]*_study.npz")))
def test_studies_of_earlier_releases_pool(path):
    first, second = persona.load(path), persona.load(path)
    second.settings["seed"] += 1
    pd.testing.assert_frame_equal(persona.pool_seeds([first, second]).summary(), first.summary())
