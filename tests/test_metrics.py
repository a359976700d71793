"""Ranking and the metrics, against sorting, worked examples and trec_eval."""

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import sparse

import persona_lib as persona
from persona_lib.data.splits import make_folds
from persona_lib.models import ranking
from persona_lib.models.ranking import rank, tie_order
from persona_lib.studies import metrics


def csr(table):
    return sparse.csr_array(np.asarray(table, np.float32))


def scorer_of(scores):
    return lambda rows: np.array(scores[rows], np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_lists_and_ranks_are_those_of_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    people, items, n = rng.integers(1, 30), rng.integers(1, 400), rng.integers(1, 15)
    scores = rng.integers(0, rng.choice([1, 4, 1000]), (people, items))  # from all ties to few
    state = rng.choice(3, scores.shape, p=[0.7, 0.2, 0.1])
    best, _, ranks = rank(scorer_of(scores), csr(state == 1), n, seed, csr(state == 2))
    expected = []
    for person in range(people):
        order = [i for i in np.lexsort((tie_order(items, seed)[1], -scores[person])) if state[person, i] != 1]
        assert best[person].tolist() == (order + [-1] * n)[:n]
        expected += [order.index(item) for item in np.flatnonzero(state[person] == 2)]
    assert ranks.tolist() == expected


@pytest.mark.parametrize("item", [3, 100, 199])
def test_a_nan_score_is_an_error(item):
    scores = -np.arange(200.0)[None]
    scores[0, item] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        rank(scorer_of(scores), csr(np.zeros((1, 200))), 2, 0)


def test_worked_example():
    # Item 0 is already liked. Of the 20 others, the test items come 1st, 5th and 16th.
    seen, test = np.zeros((2, 2, 21))
    seen[:, 0], test[0, [1, 5, 16]] = 1, 1
    result, lists = metrics.accuracy(scorer_of(-np.arange(42.0).reshape(2, 21)), csr(seen), csr(test), seed=0)
    assert lists[0].tolist() == list(range(1, 11))
    assert result["map"][0] == pytest.approx((1 / 1 + 2 / 5) / 3)
    assert result["hlu"][0] == pytest.approx((1 + 0.5) / (1 + 2**-0.25 + 2**-0.5))
    assert result["mpr"][0] == pytest.approx((0 + 4 + 15) / 3 / 19)
    assert all(np.isnan(values[1]) for values in result.values())


def test_popularity_and_spread():
    lists = np.array([[0, 1], [0, 2], [3, -1]])
    np.testing.assert_allclose(metrics.average_popularity(lists, np.array([10, 4, 2, 1])), [7, 6, 1])
    assert metrics.spread(lists[:2], base=2) == pytest.approx(1.5)
    assert metrics.spread(np.tile(np.arange(10), (7, 1)), base=2) == pytest.approx(3.32, abs=0.005)


@pytest.mark.parametrize("n", [1, 10, 20, 70])
def test_the_metrics_agree_with_trec_eval(n):
    rng = np.random.default_rng(0)
    scores = rng.permuted(np.tile(np.arange(60.0), (50, 1)), axis=1)
    test = rng.random((50, 60)) < np.linspace(0.02, 0.5, 50)[:, None]
    test[:, 0] = True
    seen = ~test & (rng.random(test.shape) < 0.1)
    truth = {str(u): {str(i): 1 for i in np.flatnonzero(row)} for u, row in enumerate(test)}
    best = [[i for i in np.argsort(-scores[u]) if not seen[u, i]][:n] for u in range(50)]
    run = {str(u): {str(i): scores[u, i] for i in items} for u, items in enumerate(best)}
    names = {"map": "map", "ndcg": f"ndcg_cut_{n}", "recall": f"recall_{n}", "precision": f"P_{n}"}
    names["mrr"] = "recip_rank"
    theirs = pd.DataFrame(pytrec_eval.RelevanceEvaluator(truth, set(names.values())).evaluate(run)).T
    ours, _ = metrics.accuracy(scorer_of(scores), csr(seen), csr(test), 0, n=n, metrics=[*names, "coverage"])
    relevant = test.sum(axis=1)  # trec_eval divides AP by all of these, and we by n at most
    ours["map"] *= np.minimum(relevant, n) / relevant
    for name, its_name in names.items():
        np.testing.assert_allclose(ours[name], theirs.loc[list(truth), its_name], err_msg=name)
    assert ours["coverage"] == len(set().union(*best)) / 60


def test_ranks_are_counted_only_for_mpr(monkeypatch):
    counted = []
    monkeypatch.setattr(ranking, "_count_ahead", lambda *_: counted.append(True))
    given = scorer_of(np.eye(3)), csr(np.zeros((3, 3))), csr(np.eye(3)), 0
    assert metrics.accuracy(*given, metrics="map")[0]["map"].tolist() == [1, 1, 1] and not counted
    metrics.accuracy(*given, metrics="mpr")
    assert counted


@pytest.fixture(scope="module")
def data():
    return persona.load_dataset("synthetic", users=200)


MODELS = {"popular": persona.MostPopular(), "random": persona.RandomItems()}


def hit_rate(lists):
    return lists.hits.any(axis=1)


def test_a_study_takes_your_own_metrics_and_saves_only_their_names(data, tmp_path):
    given = []

    def heads(lists):
        given.append(lists)
        return len(set(lists.items[:, 0]))

    wanted = ["ndcg", "tests.test_metrics:hit_rate", "precision", "coverage", heads]
    study = persona.cold_start_study(data, MODELS, [0], metrics=wanted, n=20)
    fold, lists = make_folds(data)[0], given[0]
    others = data.to_frame().set_index("user").drop(data.users[fold.rows])["item"].value_counts()
    assert others[lists.catalogue[lists.items[0]]].tolist() == others[:20].tolist()
    assert lists.popularity[lists.items[0]].tolist() == others[:20].tolist()
    assert study.curve("popular", "hit_rate").equals((study.curve("popular", "precision") > 0) * 1.0)
    assert study.curve("popular").equals(study.curve("popular", "ndcg"))
    popular = study.summary().iloc[0]
    assert (popular["heads"], popular["coverage"]) == (1, pytest.approx(20 / len(data.items)))
    assert study.compare("random", "popular", "coverage").loc[0, "low"] > 0
    assert list(study.per_user())[4:] == ["ndcg", "hit_rate", "precision", "average_popularity"]
    study.save(tmp_path / "study")
    assert b"test_metrics" not in (tmp_path / "study").read_bytes()
    pd.testing.assert_frame_equal(persona.load(tmp_path / "study").summary(), study.summary())


def test_studies_of_a_folds_metric_alone_join_and_fill_every_table(data):
    first, second = (
        persona.cold_start_study(data, {k: v}, [0], metrics="coverage") for k, v in MODELS.items()
    )
    both = persona.cold_start_study(data, MODELS, [0], metrics="coverage")
    for table in (persona.Study.summary, persona.Study.per_user, persona.Study.novelty):
        pd.testing.assert_frame_equal(table(first.join(second)), table(both))
    assert both.compare_overall([("random", "popular")], [0])["users"].item() == 5
    with pytest.raises(persona.InputError, match="differ in 'metrics'"):
        first.join(persona.cold_start_study(data, {"other": persona.MostPopular()}, [0]))


def test_elicitation_measures_each_metric_before_and_after(data):
    options = {"metrics": ["recall", "coverage"], "n": 7, "recommender": persona.MostPopular()}
    study = persona.elicitation_study(
        data, {"asker": persona.Entropy0()}, [0], protocol="interview", **options
    )
    row = study.summary().iloc[0]
    assert row["coverage_before"] == pytest.approx(7 / (len(data.items) // 2))
    assert row["recall_after"] == study.curve("asker")[0].mean() > 0
    assert "map_after" not in row


class Mixed(persona.MostPopular):
    """Popularity, its reverse, or noise."""

    search_space = {"way": ["noise", "reverse", "popular"]}  # noqa: RUF012

    def __init__(self, way="noise"):
        self.way = way

    def scorer(self, profiles):
        noise = np.random.default_rng(0).random((len(profiles), len(self.popularity)))
        scores = {
            "noise": noise,
            "reverse": 0 * noise - self.popularity,
            "popular": 0 * noise + self.popularity,
        }
        return scorer_of(scores[self.way])


def misses(lists):
    return np.where(np.arange(len(lists.hits)) % 2, (~lists.hits).sum(axis=1), np.nan)


misses.lower_is_better = True


@pytest.mark.parametrize(
    ("goal", "way"),
    [
        ("ndcg", "popular"),
        ("mpr", "popular"),
        (misses, "popular"),
        ("average_popularity", "reverse"),
        ("coverage", "noise"),
    ],
)
def test_tuning_serves_the_first_metric(data, goal, way):
    start = Mixed("reverse" if way == "noise" else "noise")
    best, table = persona.tune(start, data, sizes=[0], metrics=[goal, "precision"], n=30)
    assert best.way == table["way"][0] == way
    assert table.set_index("way")["precision"].idxmax() == "popular"
    study = persona.cold_start_study(data, {"mixed": start}, [0], trials=3, metrics=[goal, "map"], folds=2)
    assert study.settings["models"]["mixed"] == [repr(Mixed(way))] * 2


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["ndgc"], "Did you mean 'ndcg'"),
        ([], "empty"),
        (None, "Unknown metric"),
        (["map", "map"], "two columns"),
        ({"size": hit_rate}, "two columns"),
        ([lambda lists: 1], "no name"),
        (["no_such_module:metric"], "cannot be imported"),
        ({"all": lambda lists: lists.hits}, "a number for each"),
        ({"nothing": lambda lists: None}, "a number for each"),
    ],
)
def test_bad_metrics_are_refused(data, wanted, message):
    with pytest.raises(persona.InputError, match=message):
        persona.cold_start_study(data, MODELS, [0], metrics=wanted)
