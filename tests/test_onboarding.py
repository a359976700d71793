"""The interview's arithmetic, the study's fairness, the tree, and the advice that follows from them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.data import matrices
from persona_lib.data.splits import make_folds
from persona_lib.findings import model_to_ship, what_to_ask
from persona_lib.onboarding.tree import Tree
from persona_lib.shipping import EXAMPLE
from persona_lib.studies.plans import PLANS, Game, Players
from tests.builders import from_ratings, from_tables, random_table

HELD = {"lean": 1, "boldness": 1.5, "factors": 16, "regularization": 16, "companion_share": 0.2, "doubt": 1}
HELD |= {"activity": 0.3, "no_weight": 1, "low_weight": 1, "count_weight": 0, "item_trust": 0.1}
HELD |= {"trait_trust": 0.3, "attribute_trust": 0.3, "source_trust": 0}


@pytest.fixture(scope="module")
def data():
    return persona.load_dataset("synthetic", users=600, age_effect=1, genres=True)


def camps(decided_by, users=600, items=24, seed=0):
    """Two camps, each fond of half of the items. A trait, an attribute or nothing gives the camp away."""
    rng = np.random.default_rng(seed)
    camp, traits = rng.integers(2, size=users), rng.uniform(1, 5, (users, 5))
    table = (rng.random((users, items)) < np.where(np.arange(items) % 2 == camp[:, None], 0.5, 0.2)) * 1
    if decided_by == "trait":
        traits[:, 2] = 2 + 2 * camp
    data = from_tables(table, traits=traits)
    region = np.array(["north", "south"])[camp if decided_by == "attribute" else rng.integers(2, size=users)]
    return replace(
        data, attributes=pd.DataFrame({"region": region, "age": rng.integers(18, 80, users)}, data.users)
    )


@pytest.mark.parametrize(
    ("decided_by", "first"),
    [("trait", "questionnaire:extraversion"), ("attribute", "attribute:region"), ("nothing", "item:")],
)
def test_it_asks_first_for_whatever_gives_taste_away(decided_by, first):
    interview = persona.Interview(**HELD).fit(camps(decided_by))
    assert interview.next_question().id.startswith(first)
    assert interview.form(1) == [interview.next_question()]


def test_an_answer_moves_the_list_and_a_skip_only_the_next_question():
    interview = persona.Interview(**HELD).fit(camps("attribute"))
    for region, camp in ("north", 0), ("South", 1):
        listed = interview.list_for({"attribute:region": region})["item"]
        assert {int(item[1:]) % 2 for item in listed} == {camp}
    skipped = {"attribute:region": "skip"}
    pd.testing.assert_frame_equal(interview.list_for(skipped), interview.list_for())
    assert interview.next_question(skipped).kind == "items"


def test_worth_is_divided_by_cost_and_an_exclusion_is_never_asked():
    interview = persona.Interview(**HELD).fit(camps("attribute"))
    plain, priced = (
        i.worths().set_index("id")["worth"] for i in (interview, interview.asking({"region": 50}))
    )
    assert priced["attribute:region"] == pytest.approx(plain["attribute:region"] / 50)
    assert priced.idxmax().startswith("item:")
    answers, asker = {}, interview.asking(exclude=["items", "age"])
    while question := asker.next_question(answers):
        answers[question.id] = "skip"
    assert set(answers) == {"attribute:region", *(f"questionnaire:{trait}" for trait in persona.TRAITS)}


def test_the_questions_of_a_trait_that_was_left_out_are_not_asked():
    options = {"rating_scale": (1, 5), "questionnaire": "tipi", "missing": [-99]}
    survey = persona.read_survey(EXAMPLE / "survey.csv", "3:42", **options).with_signals(["openness"])
    form = persona.Interview(**HELD, exclude="items").fit(survey).form(10)
    assert sorted(question.name.split()[1] for question in form) == ["10", "5"]


def test_a_kind_whose_trust_is_set_to_zero_is_not_asked_about():
    interview = persona.Interview(**HELD | {"attribute_trust": 0}).fit(camps("attribute"))
    assert set(interview.worths()["kind"]) == {"items", "questionnaire"}


def test_answers_about_items_give_the_recommenders_own_list(data):
    interview = persona.Interview(**HELD).fit(data)
    answers = {"item:music-001": "yes", "item:music-002": "no", "item:music-003": "don't know"}
    expected = interview.recommend(
        likes=["music-001"], dislikes=["music-002"], unfamiliar=["music-003"], n=600
    )
    pd.testing.assert_frame_equal(interview.list_for(answers, 600)[["item", "score"]], expected, atol=1e-6)


def test_a_yes_to_a_genre_fills_the_list_with_it_and_a_no_empties_it(data):
    interview = persona.Interview(**HELD).fit(data)
    question = interview.asking(exclude=["items", "questionnaire", "attributes"]).next_question()
    genre = data.item_attributes["genre"] == question.id.removeprefix("group:genre:")
    no, neither, yes = (
        genre[interview.list_for({question.id: word}, 30)["item"]].sum() for word in ("no", "skip", "yes")
    )
    assert no < neither < yes


def test_unknown_answers_are_filled_in_by_regression_on_the_known_ones(data):
    background = persona.Interview(**HELD).fit(data).background
    values = np.column_stack([data.signals("attributes"), data.traits])
    features, known = background._features(values).astype(float), background.question_of == 0
    filled = features[:, known] @ np.linalg.lstsq(features[:, known], features)[0]
    values[:, 1:] = np.nan
    expected = filled @ background.slopes
    np.testing.assert_allclose(background.taste(values), expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("plan", PLANS)
def test_no_question_or_answer_depends_on_a_like_that_judges_the_list(data, plan):
    fold = make_folds(data, pool=0, min_likes=5)[0]
    players = Players(fold, 3, 10, 5, **HELD, costs={"groups": 0.1})
    players.tree, players.factorisation = Tree(), persona.PersonalityMF(4, 5, 1).fit(players.interview.data)
    honest = Game(players, seed=1)
    others = np.where(honest.rules.ranked, random_table(len(fold.rows), 600, 0.1), fold.likes.toarray())
    likes = matrices.from_dense(others.astype(np.float32))
    players.fold = replace(fold, likes=likes, position=np.zeros(likes.nnz, int))
    changed = Game(players, seed=1)
    assert (honest.rules.test != changed.rules.test).nnz
    *_, first = honest.interview("tree's questions" if plan == "tree" else plan)
    *_, second = changed.interview("tree's questions" if plan == "tree" else plan)
    np.testing.assert_array_equal(first.questions, second.questions)
    np.testing.assert_array_equal(first.values, second.values)
    assert honest.rules.askable[first.questions[first.questions < 600]].all()
    assert all(len(set(row)) == len(row) for row in first.questions)
    if plan == "anything":
        assert (honest.wording.kinds[first.questions] == 1).any(), "no group was asked about"
    assert not players.interview.data.likes[fold.rows].nnz


def test_the_tree_splits_where_the_squared_error_falls_most():
    table = np.random.default_rng(0).choice([0, 1, 5], (300, 10), p=[0.3, 0.3, 0.4])
    table[:, 7] = table[:, 2]
    data, askable = from_ratings(table), np.arange(10) < 5
    table = table[(table == 5).any(axis=1)]
    liked = table[:, 5:] == 5
    errors = [
        sum(liked[table[:, j] == a].var(axis=0).sum() * (table[:, j] == a).sum() for a in (0, 1, 5))
        for j in range(5)
    ]
    people = np.flatnonzero(matrices.row_sizes(data.likes))
    questions, listed, scores = Tree(1e-9, centred=False).interview(
        data, askable, data.likes[people], data.domain.noes[people], 1
    )
    assert set(questions[:, 0]) == {np.argmin(errors)} == {2}
    for answer in (0, 1, 5):
        branch = table[:, 2] == answer
        np.testing.assert_allclose(scores[1, branch][0], liked[branch].mean(axis=0)[listed - 5], atol=1e-5)


@pytest.fixture(scope="module")
def study():
    return persona.onboarding_study(camps("attribute", items=17), 2, 3)


def test_every_plan_starts_level_and_runs_to_its_own_end(study):
    table = study.summary()
    ends = table.groupby("plan")["questions"].max().to_dict()
    assert ends == dict.fromkeys(PLANS, 2) | {"questionnaire": 5, "paper": 10, "personality last": 7}
    assert table.query("questions == 0 and plan != 'tree'")["map"].nunique() == 1
    assert study.settings["n"] == 3
    assert study.against("anything", 1, "items", 1)["low"] > 0
    assert abs(study.against("questionnaire", -1, "anything", 0)["ratio"] - 1) < 0.05
    row = table.query("plan == 'items'").iloc[-1]
    assert row["gain"] == pytest.approx(row["map"] / table["map"][0] - 1)
    assert row["gain_low"] > 0


def test_a_study_and_an_interview_are_saved_whole(study, data, tmp_path):
    study.save(tmp_path / "study.npz")
    pd.testing.assert_frame_equal(persona.load(tmp_path / "study.npz").summary(), study.summary())
    interview = persona.Interview(**HELD, costs={"age": 2}, exclude=["gender"]).fit(data)
    interview.save(tmp_path / "model.npz", newcomers_only=True)
    opened, answers = persona.load(tmp_path / "model.npz"), {"attribute:age": 30, "item:music-001": "yes"}
    pd.testing.assert_frame_equal(opened.worths(answers), interview.worths(answers))
    pd.testing.assert_frame_equal(opened.list_for(answers), interview.list_for(answers))
    assert data.users[7].encode() not in (tmp_path / "model.npz").read_bytes()


def test_the_advice_names_the_question_and_does_not_credit_the_questionnaire(study):
    advice = what_to_ask(study, persona.Interview(**HELD).fit(camps("attribute", items=17)))
    assert advice[0] == "Ask 2 questions, and begin with their region."
    assert f"better by {study.against('personality last', 2, 'anything', 0)['ratio'] - 1:.0%}" in advice[1]
    assert advice[-1].endswith("which may be luck.")


def test_where_taste_is_chance_the_advice_is_not_to_ask():
    data = from_tables(random_table(1500, 24, np.linspace(0.1, 0.6, 24))).with_signals([])
    study = persona.onboarding_study(data, 2, plans=["anything", "paper", "attributes"])
    assert study.names == ["anything"]
    assert what_to_ask(study, persona.Interview(**HELD).fit(data))[0].startswith("Ask nothing")


@pytest.mark.parametrize(
    ("ours", "theirs", "shipped"),
    [(0.2, 0.21, "ours"), (0.2, 0.4, "theirs"), (0.04, 0.1, "theirs"), (0.01, -0.2, "the most popular list")],
)
def test_the_model_to_ship(ours, theirs, shipped):
    folds, rng = make_folds(camps("nothing", users=400), 2, 0, 1), np.random.default_rng(0)
    study = persona.Study("model", ["popular", "theirs", "ours"], [0], folds, {})
    for number, fold in enumerate(folds):
        for name, lead in {"popular": 0, "theirs": theirs, "ours": ours}.items():
            noise = rng.normal(0, 0.5, len(fold.rows))
            study.record(name, 0, number, {"map": 1 + lead + noise - noise.mean()}, 0)
    assert model_to_ship(study, "ours", "popular").startswith(f"Ship {shipped}:")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"questions": 0}, "questions"),
        ({"plans": ["items", "everything"]}, "everything"),
        ({"exclude": ["ages"]}, "ages"),
        ({"costs": {"items": 0}}, "cost of items"),
        ({"min_likes": 99}, "lower min_likes"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(persona.InputError, match=cause):
        persona.onboarding_study(camps("nothing", users=40), **options)


def test_three_questions_do_as_well_as_the_papers_fifteen_on_real_data(real_data):
    study = persona.onboarding_study(
        persona.load_dataset("anes-2012"), 3, plans=["anything", "paper"], folds=2
    )
    assert study.curve("paper").columns[-1] == 15
    assert study.against("anything", 3, "paper", 15)["low"] > 0
