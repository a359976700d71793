"""Strategies, and the two protocols that try them."""

from dataclasses import replace

import numpy as np
import pytest

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.data.splits import make_folds
from persona_lib.studies.elicitation import PROTOCOLS, Rules, interview
from persona_lib.studies.protocol import Learner
from tests.builders import from_ratings, from_tables, random_table

HELD = {"factors": 12, "regularization": 10, "boldness": 2, "companion_share": 0.2, "lean": 1}
HELD |= {"doubt": 1, "activity": 0, "no_weight": 1, "low_weight": 1, "count_weight": 0}
MF = {"factors": 10, "regularization": 20, "alpha": 2}
MODEL = persona.PersonaRecommender(trait_trust=0.3, source_trust=0, **HELD)
STRATEGIES = {
    "random": persona.RandomItems(),
    "entropy0": persona.Entropy0(),
    "predicted": persona.BinaryPredicted(persona.ImplicitMF(**MF)),
    "personality": persona.BinaryPredicted(persona.PersonalityMF(**MF)),
    "adaptive": persona.AdaptiveInterview(MODEL),
}


@pytest.fixture(scope="module")
def data():
    return persona.load_dataset("synthetic", users=600)


def test_entropy0_is_eq_7():
    table = random_table(30, 12, np.linspace(0.05, 0.95, 12))
    table[:, -1] = 1
    asked = persona.Entropy0().fit(from_tables(table)).recommend(n=12).set_index("item")["score"].sort_index()
    chances = [[np.mean(column == r) for r in (0, 1)] for column in table.T]
    np.testing.assert_allclose(asked, [-sum(p * np.log(p) for p in pair if p) for pair in chances], atol=1e-6)


def test_the_papers_protocol_at_size_zero(data):
    study = persona.elicitation_study(data, STRATEGIES, sizes=[0])
    table = study.summary().set_index("strategy")
    assert table.loc[["entropy0", "predicted"], "spread"].tolist() == pytest.approx([np.log(5)] * 2)
    assert table["spread"].idxmax() == "random"
    assert table["map_before"].nunique() == 1
    assert study.compare("entropy0", "random", "likes_elicited").loc[0, "low"] > 0
    assert study.compare("personality", "predicted", "map_after").loc[0, "low"] > 0
    # The likes found are the candidate likes among the five most popular items.
    fold = make_folds(data)[0]
    asked = persona.Entropy0().fit(fold.training(fold.revealed(0))).ask(n=5)
    expected = fold.candidates_and_test()[0][:, data.items.get_indexer(asked)].sum(axis=1)
    np.testing.assert_array_equal(
        study.curve("entropy0", "likes_elicited").loc[data.users[fold.rows], 0], expected
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", STRATEGIES)
def test_questions_never_repeat_and_answers_are_true(data, name, protocol):
    fold = make_folds(data)[1]
    rules, asker = Rules.of(protocol, fold, seed=0), Learner(STRATEGIES[name], fold, "refit")
    asker.tell(fold.revealed(2))
    asked, known, refusals = interview(asker, rules, questions=3, rounds=2, keep_noes=protocol == "interview")
    questions = matrices.from_lists(asked, 600).toarray()
    assert (questions.sum(axis=1) == 6).all()
    assert (questions + fold.revealed(2)).max() == 1
    assert not (known.toarray() * rules.test.toarray()).any()
    if protocol == "interview":
        assert not (questions * rules.ranked).any()
        np.testing.assert_array_equal(refusals["noes"].toarray(), questions * (1 - fold.likes.toarray()))
        np.testing.assert_array_equal((known - fold.revealed(2)).toarray(), questions * fold.likes.toarray())


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", STRATEGIES)
def test_hidden_likes_cannot_change_the_first_questions(data, name, protocol):
    fold = make_folds(data)[0]
    pool_only = fold.position < 10
    bare = replace(
        fold,
        data=fold.training(fold.revealed(10)),
        likes=fold.revealed(10),
        position=fold.position[pool_only],
    )
    first, second = (
        interview(Learner(STRATEGIES[name], version, "refit"), Rules.of(protocol, version, 0), 1, 1, False)[0]
        for version in (fold, bare)
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(("protocol", "hears_noes"), [("paper", False), ("interview", True)])
def test_a_students_strategy_hears_noes_in_the_interview_only(data, protocol, hears_noes):
    heard = []

    class Rarest(persona.Strategy):
        adaptive = True

        def score(self, profiles):
            heard.append(profiles.noes.nnz)
            return -self.data.likes.sum(axis=0)

    study = persona.elicitation_study(data, {"rarest": Rarest()}, [0], 2, protocol, recommender=MODEL)
    assert any(heard) == hears_noes
    assert study.summary()["average_popularity"].item() < 3


def test_questions_that_find_nothing_change_nothing(data):
    """Before and after have had equal training, so a gain can only come from answers."""
    unliked = data.likes.toarray() * (np.arange(600) >= 5)

    class Useless(persona.Strategy):
        def score(self, profiles):
            return -np.arange(600)

    emptied = data.with_likes(matrices.from_dense(unliked.astype(np.float32)))
    summary = persona.elicitation_study(emptied, {"useless": Useless()}, [0, 1, 4]).summary()
    assert (summary[["likes_elicited", "map_gain", "mpr_gain"]] == 0).all(axis=None)


def test_more_questions_than_items_asks_each_once():
    data = from_tables(random_table(20, 9, 0.8))
    strategies = {"entropy0": persona.Entropy0(), "adaptive": persona.AdaptiveInterview()}
    study = persona.elicitation_study(data, strategies, [0], questions=50, pool=2, min_likes=4)
    expected = (matrices.row_sizes(data.likes)[data.users.get_indexer(study.users)] - 2) // 2
    for name in strategies:
        np.testing.assert_array_equal(study.curve(name, "likes_elicited")[0], expected)


def test_the_adaptive_question_is_the_one_that_moves_the_ranking_most():
    data = from_tables(random_table(200, 30, 0.2))
    asker = persona.AdaptiveInterview(MODEL, worth="movement").fit(data)
    known = {"likes": ["i0003"], "dislikes": ["i0007"]}
    model, answered = asker.model.conditioner, [3, 7]
    full = model.loadings.astype(float) @ model.loadings.T
    inner = np.linalg.inv(full[np.ix_(answered, answered)] + np.diag(model.noise[answered]))
    left = full - full[:, answered] @ inner @ full[answered]
    worth = {}
    for item, score in asker.model.recommend(n=30, **known).to_numpy():
        j, chance = data.items.get_loc(item), np.clip(score, 0.01, 0.9)
        moves = np.delete(left[j], [j, *answered]) / (left[j, j] + model.noise[j])
        worth[item] = chance * (1 - chance) * (moves**2).sum()
    assert dict(asker.recommend(n=30, **known).to_numpy()) == pytest.approx(worth, rel=1e-3)


def test_a_questions_worth_is_the_expected_gain_of_the_lists_that_its_answers_give():
    data = from_tables(random_table(200, 12, np.linspace(0.2, 0.6, 12)))
    model = MODEL.clone(trait_trust=0, companion_share=0, activity=0.3, boldness=1.5)
    asker, known = persona.AdaptiveInterview(model).fit(data), {"likes": ["i0003"], "dislikes": ["i0007"]}
    now, worth = asker.model.recommend(n=12, **known).set_index("item")["score"], {}
    credit = 1 / (np.arange(9) + 6)
    for item, chance in now.items():
        yes, no = (
            asker.model.recommend(n=12, **known | {answer: [*known[answer], item]}).set_index("item")["score"]
            for answer in known
        )
        # The moves are those of the two lists, about the present scores.
        lists = [(now + (yes - no) * surprise).dropna() for surprise in (1 - chance, -chance, 0)]
        after_yes, after_no, before = (scores.sort_values(ascending=False) @ credit for scores in lists)
        worth[item] = chance * after_yes + (1 - chance) * after_no - before
    assert max(worth.values()) > 1e-4
    assert dict(asker.recommend(n=12, **known).to_numpy()) == pytest.approx(worth, abs=1e-6)


def test_with_ratings_a_gap_is_unfamiliar_and_only_a_low_rating_is_a_no():
    table = np.random.default_rng(0).choice([0, 1, 5], (60, 20))
    fold = make_folds(from_ratings(table), pool=1, min_likes=3)[0]
    asker = Learner(persona.RandomItems(), fold, "fold-in")
    asked, known, refusals = interview(asker, Rules.of("interview", fold, 0), 6, 1, keep_noes=True)
    questions = matrices.from_lists(asked, 20).toarray()
    for answers, rating in (known, 5), (refusals["noes"], 1), (refusals["unfamiliar"], 0):
        np.testing.assert_array_equal(answers.toarray(), questions * (table[fold.rows] == rating))
    others = table == 1
    others[fold.rows] = False
    np.testing.assert_array_equal(asker.model.data.domain.noes.toarray(), others)


@pytest.mark.parametrize("strategy", [persona.Entropy0(), STRATEGIES["adaptive"], persona.MostVariance()])
def test_an_unfamiliar_item_is_not_asked_about_again(strategy):
    asker = strategy.clone().fit(from_tables(random_table(60, 8, 0.4)))
    first = asker.ask()
    assert set(asker.ask(n=8, unfamiliar=first)) == set(asker.data.items) - set(first)


def test_the_plain_gaussian_is_a_regression_on_the_answers():
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(400, 2)) @ rng.normal(size=(2, 9)) + rng.normal(size=(400, 9)) > 0) * 1
    table = table[table.any(axis=1)]
    asker = persona.MostVariance(persona.PlainGaussian(ridge=1e-6)).fit(from_tables(table))
    known = {"likes": ["i0000"], "dislikes": ["i0001"], "unfamiliar": ["i0002"]}

    def fitted(columns):
        inputs = np.column_stack([np.ones(len(table)), table[:, columns]])
        return inputs, np.linalg.lstsq(inputs, table)[0]

    inputs, slopes = fitted([0, 1, 2])
    listed = asker.model.recommend(**known).set_index("item")["score"].sort_index()
    np.testing.assert_allclose(listed, ([1, 1, 0, 0] @ slopes)[2:], atol=1e-5)
    worth = asker.recommend(**known).set_index("item")["score"]
    for item in range(3, 9):
        learnt = np.matmul(*fitted([0, 1, 2, item])) - inputs @ slopes
        learnt -= learnt.mean(axis=1, keepdims=True)
        assert worth[f"i000{item}"] == pytest.approx(
            np.delete(learnt, [0, 1, 2, item], 1).var(0).sum(), rel=1e-3
        )


def test_five_questions_gain_about_as_much_as_the_plain_gaussians_on_real_data(real_data):
    data, options = (
        persona.load_dataset("anes-2012").with_signals([]),
        {"pool": 1, "min_likes": 5, "mode": "fold-in"},
    )
    ours, theirs = (
        persona.elicitation_study(
            data, {"it": asker}, [0], 5, "interview", recommender=asker.model, **options
        )
        for asker in (persona.AdaptiveInterview(), persona.MostVariance())
    )
    assert ours.summary()["map_gain"].item() > 0.95 * theirs.summary()["map_gain"].item() > 0.08
