"""An interview in use: odd data and answers, the terminal, the widget, and what a model ignores."""

import io
import json
import re
from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import persona_lib as persona
from persona_lib.cli import main
from persona_lib.data.dataset import Log, build_dataset
from persona_lib.datasets.running_example import NEWCOMER, example, example_ratings
from persona_lib.datasets.simulated_answers import simulate_answers
from persona_lib.models.persona.conditioning import Dials
from persona_lib.traits.questionnaires import questionnaire_named
from persona_lib.widgets import interview as widget
from tests.builders import BoostedMF, RarestFirst

DIALS = asdict(Dials(boldness=1.0, factors=4, trait_trust=1.0, attribute_trust=1.0)) | {"item_trust": 1.0}
JOBS = ["skip", "Other", "quit", "student ", "soldier"]
ONLY_ITEMS = ["--exclude", "groups", "questionnaire", "attributes"]


def odd_data(single_answers=True):
    """Two camps of people, whom every attribute tells apart."""
    rng, camp = np.random.default_rng(0), np.arange(120) % 2
    users, items = [f"u{u:03}" for u in range(120)], np.array([f"urn:i:{i:02}" for i in range(12)])
    people, liked = np.nonzero(rng.random((120, 12)) < np.where(camp[:, None] == np.arange(12) % 2, 0.7, 0.1))
    names = pd.Series([f"<b>\x1b[2J\x9b\n{item}" for item in items], items)
    log = Log(pd.DataFrame({"user": np.array(users)[people], "item": items[liked]}), names=names)
    traits = pd.DataFrame(2 + 2 * camp[:, None] + rng.uniform(-1, 1, (120, 5)), users, persona.TRAITS)
    columns = {
        "born": pd.to_datetime(camp * 9000 + rng.integers(0, 3000, 120), unit="D"),
        "job": np.where(camp, rng.choice(JOBS[:2], 120), rng.choice(JOBS[2:], 120)),
        "town": ["Tinyville", *np.where(camp, "Leeds", "York")[1:]],
        "member": camp > 0,
        "q1": 20 + 30 * camp + rng.normal(0, 3, 120),
        "home:floor": np.where(camp, "2", "10"),
        "constant": "same",
        "empty": np.nan,
    }
    asked = {"answers": simulate_answers(traits, "tipi"), "questionnaire": questionnaire_named("tipi")}
    data = build_dataset(
        {"t": log}, traits, attributes=pd.DataFrame(columns, users), **asked if single_answers else {}
    )
    tags = pd.DataFrame({"tag": ["a:b", "c"] * 6, "tag:old": ["x", "y", "z"] * 4}, items)
    return data.with_item_attributes(tags)


@pytest.fixture(scope="module")
def fitted():
    return persona.Interview(**DIALS).fit(odd_data())


@pytest.fixture(scope="module")
def path(fitted, tmp_path_factory):
    fitted.save(file := tmp_path_factory.mktemp("interview") / "model.npz", newcomers_only=True)
    return file


@pytest.fixture(scope="module")
def served(path):
    return persona.load(path)


def scores(interview, answers=None):
    return interview.list_for(answers, 12).set_index("item")["score"].to_dict()


@pytest.mark.parametrize(
    ("id", "spellings"),
    [
        (
            "attribute:born",
            ["1999-01-31", date(1999, 1, 31), datetime(1999, 1, 31, 9), "1999-01-31T00:00:00Z"],
        ),
        ("attribute:born", ["1971-01-31", pd.Timestamp("1971-01-31"), np.datetime64("1971-01-31", "ns")]),
        ("attribute:member", ["True", True, np.True_, "true"]),
        ("attribute:job", ["Other", "other"]),
        ("attribute:job", ["student ", "Student"]),
        ("attribute:job", ['"skip"']),
        ("attribute:q1", [50, "50", " 50.0 "]),
        ("questionnaire:q1", [7, "7", 7.0]),
        ("item:urn:i:03", ["no", False, "NO"]),
        ("group:tag:a:b", ["yes", True]),
    ],
)
def test_an_answer_counts_however_it_is_spelt_and_after_saving(fitted, served, id, spellings):
    expected = scores(fitted, {id: spellings[0]})
    assert expected != pytest.approx(scores(fitted))
    for answer in spellings:
        assert scores(served, {id: answer}) == pytest.approx(expected)


@pytest.mark.parametrize("answer", ["skip", "Skip ", "", None, np.nan, pd.NA, pd.NaT])
def test_a_gap_is_a_skip(served, answer):
    ids = ["attribute:born", "attribute:job", "attribute:q1", "questionnaire:q1", "item:urn:i:03"]
    assert scores(served, dict.fromkeys(ids, answer)) == scores(served)


@pytest.mark.parametrize(
    ("id", "answer", "message"),
    [
        ("attribute:born", 1990, "a date such as"),
        ("attribute:born", "1990-02-30", "a date such as"),
        ("attribute:q1", True, "is a number"),
        ("attribute:q1", "inf", "is a number"),
        ("attribute:q1", [1, 2], "is a number"),
        ("questionnaire:q1", 8, "one of '1'"),
        ("group:tag:c", "don't know", "one of 'yes', 'no', 'skip'"),
        ("item:urn", "yes", "no question"),
    ],
)
def test_a_wrong_answer_is_refused(served, id, answer, message):
    with pytest.raises(persona.InputError, match=message):
        served.next_question({id: answer})


def test_the_options_name_no_rare_category_and_nothing_twice(fitted, served):
    for interview in (fitted, served):
        assert interview.question("attribute:town").options == ("Leeds", "York", "other")
        assert set(interview.question("attribute:job").options) == {'"skip"', *JOBS[1:]}
        assert scores(interview, {"attribute:town": "other"}) == scores(interview)


def test_the_narrowest_name_sets_the_cost_even_with_colons(served):
    def worths(**options):
        return served.asking(**options).worths().set_index("id")["worth"]

    plain = worths()
    ratios = plain / worths(costs={"attribute:town": 8, "town": 4, "home:floor": 3, "attributes": 2})
    assert ratios[["attribute:town", "attribute:home:floor", "attribute:q1"]].tolist() == pytest.approx(
        [8, 3, 2]
    )
    gone = set(plain.index) - set(worths(exclude=["tag", "q1"]).index)
    assert gone == {"group:tag:a:b", "group:tag:c", "attribute:q1"}


@pytest.mark.parametrize("data", [odd_data, lambda: odd_data(False), example, example_ratings])
def test_asking_until_nothing_is_left(data):
    interview, answers = persona.Interview(**DIALS).fit(data()), {}
    while question := interview.next_question(answers):
        assert question.id not in answers
        typed = "1990-01-31" if question.name == "born" else 3
        answers = json.loads(json.dumps(answers | {question.id: (*question.options, typed)[0]}))
        assert np.isfinite(interview.list_for(answers)["score"]).all()
    assert len(answers) >= 4 and not answers.keys() & {"attribute:constant", "attribute:empty"}
    assert interview.worths(answers).empty
    assert len(ids := [question.id for question in interview.form(60)]) == len(set(ids))


def test_with_everything_excluded_there_is_still_a_list(served):
    silent = served.asking(exclude=["items", "groups", "questionnaire", "attributes"])
    assert silent.next_question() is None and silent.form() == [] and len(silent.list_for()) == 10


def test_what_an_interview_is_made_of(served):
    assert persona.Interview.of(served).question("attribute:town")
    for wrong in (
        lambda: persona.Interview.of(persona.MostPopular().fit(example())),
        lambda: persona.Interview().asking(),
        lambda: persona.Interview(exclude=3),
        lambda: served.question(["item:urn:i:03"]),
    ):
        with pytest.raises(persona.InputError):
            wrong()


@pytest.fixture
def talk(monkeypatch, capsys):
    def talk(file, typed, *options, status=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))
        assert main(["interview", str(file), *options]) == status
        return capsys.readouterr()

    return talk


def listed(text):
    return re.findall(r"urn:i:\d+", text.partition("Your list:")[2])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (b"y\nNo\n3\nyes\n", ["yes", "no", "don't know"]),
        (b"\xef\xbb\xbfn\r\n\r\ns\r\n", ["no", "skip", "skip"]),
        (b"undo\ny\nu\nn\nmaybe\n4\n\xff\n1\nq\ny\n", ["no", "yes"]),
        (b"y", ["yes"]),
        (b"", []),
    ],
)
def test_the_terminal_gives_the_librarys_list(talk, path, served, typed, meant):
    interview, answers = served.asking(exclude=ONLY_ITEMS[1:]), {}
    for answer in meant:
        answers[interview.next_question(answers).id] = answer
    said = talk(path, typed, "--questions", "3", "-n", "6", *ONLY_ITEMS).out
    assert listed(said) == interview.list_for(answers, 6)["item"].tolist()
    assert r"<b>\x1b[2J\x9b\n" in said and said.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("name", "typed", "meant", "message"),
    [
        ("born", b"1990\n1999-01-31\n", "1999-01-31", "a date such as"),
        ("job", b"s\nst\n", "student", "could be skip or soldier or student"),
        ("job", b"\x1b\nquit\n", "quit", "not one of the options"),
        ("home:floor", b"1\n2\n", "2", "10 / 2 / other"),
    ],
)
def test_the_terminal_asks_again(talk, path, served, name, typed, meant, message):
    said = talk(path, typed, "--questions", "1", "--cost", f"{name}=0.0001").out
    assert message in said and said.count(f"Question 1 of 1: What is your {name}") == 2
    assert (
        listed(said)
        == served.list_for({f"attribute:{name}": meant})["item"].tolist()
        != listed(talk(path, b"").out)
    )


def test_the_form_keeps_the_saved_exclusions(talk, served, tmp_path):
    served.asking(exclude="attributes").save(tmp_path / "m.npz")
    said = talk(tmp_path / "m.npz", b"", "--form", "--exclude", "groups").out
    form = served.asking(exclude=["attributes", "groups"]).form()
    assert re.findall("Id: (.*)", said) == [question.id for question in form] and "Your list" not in said


def test_the_terminal_says_when_there_is_nothing_to_ask(talk, path):
    said = talk(path, b"", *ONLY_ITEMS, "items").out
    assert "No answer could change the list" in said and len(listed(said)) == 10


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("wrap", [lambda model: model, persona.AdaptiveInterview])
def test_the_terminal_takes_other_models(talk, tmp_path, wrap, bare):
    wrap(persona.PersonaRecommender(**DIALS)).fit(odd_data()).save(tmp_path / "m.npz", newcomers_only=bare)
    said = talk(tmp_path / "m.npz", b"", "--cost", "attributes=0.001")
    assert ("only ask about items" in said.err) == ("Do you like" in said.out) == bare


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cost items=dear", "must be a number"),
        ("--cost items=0", "must be a number"),
        ("--exclude twon", "Did you mean 'town'"),
        ("--questions -1", "--questions must be"),
        ("-n 0", "-n must be"),
    ],
)
def test_the_terminal_refuses_bad_options(talk, path, options, message):
    assert message in talk(path, b"", *options.split(), status=2).err


def test_the_terminal_refuses_another_kind_of_file(talk, tmp_path):
    persona.MostPopular().fit(example()).save(tmp_path / "m.npz")
    assert "MostPopular, which cannot interview" in talk(tmp_path / "m.npz", b"", status=2).err


def ours(**dials):
    return persona.PersonaRecommender(**DIALS | dials)


@pytest.mark.parametrize(
    ("model", "ignored"),
    [
        (persona.MostPopular(), "traits attributes likes noes"),
        (persona.ImplicitMF(2, 1.0, 1.0), "traits attributes noes"),
        (persona.PersonalityMF(2, 1.0, 1.0), "attributes noes"),
        (persona.EASE(1.0, 0, attribute_weight=1, source_weight=1, item_attribute_weight=0), "traits noes"),
        (ours(), ""),
        (ours(attribute_trust=0, no_weight=0), "attributes noes"),
        (ours(use_traits=False, boldness=0), "traits likes noes"),
    ],
)
def test_recommend_names_just_the_signals_that_move_no_score(model, ignored, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.fit(odd_data()).save("m.npz")
    Path("new.csv").write_text("user,O,C,E,A,N,town\na,5,3,1,3,3,York\n")
    Path("said.csv").write_text("user,item,liked\na,urn:i:00,yes\na,urn:i:01,no\n")
    assert main(["recommend", "m.npz", "new.csv", "--likes", "said.csv"]) == 0
    assert re.findall(r"ignores the (\w+)", capsys.readouterr().err) == ignored.split()
    given = {
        "traits": {"traits": NEWCOMER},
        "attributes": {"attributes": {"town": "York"}},
        "likes": {"likes": "urn:i:00"},
        "noes": {"dislikes": "urn:i:01"},
    }
    plain = model.recommend(n=12).set_index("item")["score"]
    for name, known in given.items():
        moved = model.recommend(**known).set_index("item")["score"]
        assert np.allclose(moved, plain[moved.index]) == (name in ignored)


def test_recommend_notes_sources_and_low_ratings_only_if_given(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    persona.PersonaRecommender().fit(example().select(source="movies")).save("tiny.npz")
    Path("films.csv").write_text("user,item\na,comedy\n")
    assert main(["recommend", "tiny.npz", "--source", "movies=films.csv"]) == 0
    assert "likes in 'movies': validation left its source_trust at zero" in capsys.readouterr().err
    persona.ImplicitMF(2, 1.0, 1.0).fit(example_ratings()).save("rater.npz")
    for rating in (2, 4):
        Path("rated.csv").write_text(f"user,item,rating\na,jazz,5\na,pop,{rating}\n")
        assert main(["recommend", "rater.npz", "--likes", "rated.csv"]) == 0
        assert ("ignores" in capsys.readouterr().err) == (rating == 2)


@pytest.mark.parametrize("similarity", ["personality", "rating"])
def test_neighbours_ignore_ratings_unless_chosen_by_them(similarity):
    model = persona.Neighbours(similarity, k=2).fit(example_ratings())
    a, b = (
        model.recommend(traits=NEWCOMER, ratings={"jazz": jazz, "pop": pop}).set_index("item")["score"]
        for jazz, pop in [(4, 1), (2, 4)]
    )
    assert (np.ptp(a - b) < 1e-5) == bool(model.ignores("likes")) == (similarity == "personality")


@pytest.mark.parametrize("model", [RarestFirst(), BoostedMF(), persona.BinaryPredicted(RarestFirst())])
def test_a_users_own_model_is_not_accused(model):
    model.fit(example())
    assert not any(map(model.ignores, ["traits", "attributes", "likes", "dislikes", "movies"]))


class Page:
    """A widget, with a clock that moves only when told to."""

    def __init__(self, monkeypatch, *arguments):
        self.now = 1.0
        monkeypatch.setattr(widget, "monotonic", lambda: self.now)
        self.asked, self.controls, _, below = widget.interview_widget(*arguments).children
        self.shown, self.history = below.children

    def button(self, label):
        return next(button for button in self.controls.children if button.description == label)

    def press(self, label, after=1):
        self.now += after
        self.button(label).click()


def test_the_widget_ignores_stale_and_hasty_clicks(monkeypatch, served):
    page = Page(monkeypatch, served.asking(exclude=ONLY_ITEMS[1:]))
    old, start = page.button("Yes"), page.shown.value
    page.press("Yes")
    page.press("No", after=0.3)
    page.now += 5
    old.click()
    assert "Question 2:" in page.asked.value
    for part in (page.asked, page.shown, page.history):
        assert "&lt;b&gt;\x1b" in part.value and "<b>\x1b" not in part.value
    page.press("Undo")
    assert page.shown.value == start and not page.history.value and page.button("Undo").disabled


def test_the_widget_skips_to_the_end(monkeypatch):
    page, seen = Page(monkeypatch, persona.AdaptiveInterview(ours()).fit(example()), NEWCOMER), set()
    for _ in range(6):
        seen.add(page.asked.value.partition("Do you like")[2])
        page.press("Skip")
    assert len(seen) == page.history.value.count("did not change") == 6 and "No more" in page.asked.value


def test_what_an_answer_moved():
    assert widget._moved([*"abcd"], [*"cbde"], str.upper) == "Entered: E. Rose: C. Fell: B. Left: A."
