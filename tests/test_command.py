"""The `persona` command, with chapter 10 run for real on small files."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import persona_lib as persona
from persona_lib.cli import main
from persona_lib.datasets.own_files import ASSUMED_SCALE, read_files
from persona_lib.datasets.running_example import example, example_ratings
from persona_lib.runs.folder import reserved
from persona_lib.shipping import EXAMPLE, ROOT

NAMES = ["<img src=x onerror=document.title='run'>", "=1+1", "$a^b$ & $\\frac$"]


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Few ratings each, odd item names and a second domain: every study runs, on a lowered threshold."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    users = [f"person-{number}" for number in range(60)]
    rows = [(user, name, 5) for user in users for name in NAMES]
    rows += [(user, f"i{item}", rng.integers(1, 6)) for user in users for item in rng.permutation(45)[:9]]
    pd.DataFrame(rows, columns=["who", "item", "rating"]).to_csv(folder / "<b>log.csv", index=False)
    pd.DataFrame({"who": users, "item": rng.integers(8, size=60)}).to_csv(folder / "films.csv", index=False)
    traits = pd.DataFrame(rng.uniform(1, 7, (55, 5)), pd.Index(users[:55], name="who"), persona.TRAITS)
    traits.to_csv(folder / "traits.csv")
    (folder / "out").mkdir()
    (folder / "out" / "notes.txt").write_text("mine")
    options = "--traits traits.csv --trait-scale 1 7 --rating-scale 1 5 --column user=who --out out"
    options += " --source films=films.csv --max-size 2 --seed 3"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run("study", "<b>log.csv", *options.split()) == 0
    return folder


def test_a_study_leaves_its_results_and_its_record(study):
    out = study / "out"
    assert (out / "notes.txt").read_text() == "mine" and (out / "notebook.ipynb").is_file()
    assert set(pd.read_csv(out / "results/plan.csv")["status"]) == {"run"}
    assert len(list(out.glob("figures/*.png"))) == 6
    assert "'=1+1" in pd.read_csv(out / "results/most_liked.csv")["item"].tolist()
    record = json.loads((out / "record.json").read_text())
    assert record["seed"] == 3 and record["parameters"]["trait_scale"] == [1, 7]
    inputs = {hashlib.sha256(path.read_bytes()).hexdigest() for path in study.glob("*.csv")}
    assert set(record["inputs_sha256"].values()) == inputs


def test_nothing_in_the_folder_names_anyone(study):
    for path in [*study.glob("out/*.html"), *study.glob("out/*.ipynb"), *study.glob("out/results/*")]:
        assert "person-" not in path.read_text(encoding="utf-8")
    assert str(study) not in (study / "out/report.html").read_text(encoding="utf-8")
    assert b"person-" not in (study / "out/model.npz").read_bytes()
    assert len(persona.load(study / "out/model.npz").recommend(traits={"openness": 7})) == 10


def test_the_report_in_a_browser(study, browser_page):
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto((study / "out/report.html").as_uri())
    top, text = browser_page.inner_text(".verdict"), browser_page.inner_text("body")
    assert top.strip().startswith(("Ask ", "This data cannot tell")) and "where 20 is usual" in text
    assert (
        "the whole personality questionnaire would add" in top
        and browser_page.locator(".verdict img").count() == 1
    )
    assert not any(term in top for term in ("MAP", "shuffled", "target", "paper"))
    for term, explained in {
        "MAP": "The score is MAP",
        "shuffled": "on shuffled traits, which",
        "target": "The target is",
    }.items():
        assert text.lower().index(term.lower()) == text.index(explained) + explained.index(term)
    assert "Ship " in text
    assert browser_page.locator("h2").first.inner_text() == "What was read"
    assert all(part in text for part in [*NAMES, "<b>log.csv: 720 rows", "Users without traits: 5 of 60"])
    assert "import " not in text
    assert browser_page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert [url for url in requests if not url.startswith("data:")] == [browser_page.url]


def test_data_too_thin_for_any_study_still_gets_a_report(tmp_path, capsys):
    example().to_frame().to_csv(tmp_path / "likes.csv", index=False)
    assert run("study", tmp_path / "likes.csv", "--out", tmp_path / "out") == 0
    said, report = capsys.readouterr().out, (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert said.startswith("No advice can be given.") and "No verdict can be given. It needs traits" in said
    assert report.count('<p class="skipped">') == 6 and "<b>Which model to ship?</b> Skipped." in report
    assert "matrix factorisation" not in report
    assert set(pd.read_csv(tmp_path / "out/results/plan.csv")["status"]) == {"skipped"}


def test_bad_input_gets_a_message_and_leaves_earlier_results(study, capfd):
    before = (study / "out/report.html").read_bytes()
    options = ["--traits", study / "traits.csv", "--column", "user=who", "--out", study / "out"]
    assert run("study", study / "<b>log.csv", *options) == 2
    said = capfd.readouterr().err
    assert "traits.csv" in said and "outside the scale 1–5" in said and "--trait-scale" in said
    assert "Traceback" not in said and (study / "out/report.html").read_bytes() == before


def test_a_study_does_not_start_where_it_would_replace_a_file(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert run("study", EXAMPLE / "likes.csv", "--out", tmp_path) == 2
    assert run("study", "absent.csv", "--out", tmp_path / "other") == 2
    said = capsys.readouterr().err
    assert "report.html" in said and "absent.csv: there is no such file" in said
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_busy_or_unwritable_folder_is_refused_before_the_work(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("persona_lib.runs.job.Job.run", lambda *_, **__: pytest.fail("the work began"))
    with reserved(tmp_path):
        assert run("study", EXAMPLE / "likes.csv", "--out", tmp_path) == 2
    assert "Another persona command" in capsys.readouterr().err
    (tmp_path / "figures").touch()
    for out in (tmp_path, tmp_path / "figures" / "study"):
        assert run("study", EXAMPLE / "likes.csv", "--out", out) == 2
        assert "Nothing can be written" in capsys.readouterr().err


def test_a_survey_export_with_a_key_of_ones_own(tmp_path, capsys):
    """Nobody has 50 likes, so this is quick. Three people lack traits."""
    survey = pd.read_csv(EXAMPLE / "survey.csv", dtype=str)
    survey.iloc[:3, -10:] = "0"
    survey.to_csv(tmp_path / "export.csv", index=False)
    (tmp_path / "key.yml").write_text("points: 7\nkeys:\n  warmth: 2R 7\n  nerves: [4, -9]\n  wit: 5, 10R")
    options = (
        "--items 3:14 --rating-scale 1 5 --questions TIPI* --attributes age gender --missing -99 traits=0"
    )
    options += " --source others=image_30:image_40 --min-likes 50"
    key, out = ["--questionnaire", tmp_path / "key.yml"], tmp_path / "out"
    assert run("study", tmp_path / "export.csv", *options.split(), *key, "--out", out) == 0
    assert pd.read_csv(out / "results/reliability.csv")["trait"].tolist() == ["warmth", "nerves", "wit"]
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "Cronbach" in report and "Users without traits: fewer than 5 of 300" in report

    (tmp_path / "new.csv").write_text("id,Age,gender,warmth,nerves,wit\na,30,Male,2,3,7\nb,,other,6,,1\n")
    capsys.readouterr()
    assert run("recommend", out / "model.npz", tmp_path / "new.csv", "-n", 3) == 0
    said, model = capsys.readouterr(), persona.load(out / "model.npz")
    first = model.recommend(
        traits={"warmth": 2, "nerves": 3, "wit": 7}, attributes={"age": 30, "gender": "male"}, n=3
    )
    np.testing.assert_allclose(pd.read_csv(io.StringIO(said.out))["score"][:3], first["score"], rtol=1e-5)
    assert "values of 'gender' that the model does not know, left out: 1" in said.err


def test_the_help_lists_every_questionnaire(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    with pytest.raises(SystemExit):
        run("study", "--help")
    assert set(persona.QUESTIONNAIRES) <= set(capsys.readouterr().out.replace(",", " ").split())


def test_an_undeclared_scale_is_noted_and_a_scale_may_be_text():
    assert ASSUMED_SCALE in read_files("", str(EXAMPLE / "traits.csv"), None, None).notes
    assert ASSUMED_SCALE not in read_files("", "", None, None).notes
    data = read_files("", "", "1,7", "")
    assert data.trait_scale == (1, 7) and ASSUMED_SCALE not in data.notes and "Generated" in data.caveat


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text("user,O,C,E,A,N\n007,5,3,1,3,3\nb,1,3,5,3,3\n")
    (tmp_path / "likes.csv").write_text("user,item\n007,jazz\nc,pop\nd,unheard of\n")
    (tmp_path / "rated.csv").write_text("user,item,rating\na,jazz,5\na,pop,2\n")
    model = persona.PersonalityMF(factors=2).fit(example())
    model.save("model.npz")
    return model


def test_recommend_gives_the_librarys_lists(saved, capsys):
    assert run("recommend", "model.npz", "new.csv", "--likes", "likes.csv", "-n", 3) == 0
    said = capsys.readouterr()
    lists = pd.read_csv(io.StringIO(said.out), dtype=str).groupby("user", sort=False)["item"].agg(list)
    assert list(lists.index) == ["007", "b", "c", "d"] and "Left out: 1 rows" in said.err
    traits = dict(zip(persona.TRAITS, [5, 3, 1, 3, 3], strict=True))
    assert lists["007"] == saved.recommend(traits=traits, likes=["jazz"], n=3)["item"].tolist()
    assert lists["c"] == saved.recommend(likes=["pop"], n=3)["item"].tolist()


def test_recommend_reads_ratings_on_the_models_scale_or_another(saved):
    rater = persona.Neighbours("rating", k=2).fit(example_ratings())
    rater.save("rater.npz")
    assert run("recommend", "rater.npz", "--likes", "rated.csv", "--out", "a.csv") == 0
    assert run("recommend", "model.npz", "--likes", "rated.csv", "--threshold", 4, "--out", "b.csv") == 0
    expected = rater.recommend(ratings={"jazz": 5, "pop": 2}), saved.recommend(likes="jazz", dislikes="pop")
    for name, lists in zip(["a.csv", "b.csv"], expected, strict=True):
        np.testing.assert_allclose(pd.read_csv(name)["score"], lists["score"], rtol=1e-5)


def scores_from(capsys, *arguments):
    assert run("recommend", *arguments) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))["score"]


@pytest.mark.parametrize(
    ("text", "options", "meant"),
    [
        ("user,item\na,jazz\n", "", {"likes": "jazz"}),
        ("user,item,liked\na,jazz,yes\na,pop,no\n", "", {"likes": "jazz", "dislikes": "pop"}),
        ("user,item,liked\na,jazz,1\n", "--rating-scale 1 5", {"likes": "jazz"}),
        ("user,item,plays\na,jazz,3\n", "", {"likes": {"jazz": 3}}),
        ("user,jazz,pop,folk\na,x,,\n", "", {"likes": "jazz"}),
        ("user,jazz,pop,folk\na,5,2,\n", "", {"ratings": {"jazz": 5, "pop": 2}}),
        ("user,item,liked\na,jazz,1\na,pop,2\n", "--missing likes=2", {"likes": "jazz"}),
        ("a;jazz;5\na;pop;99\n", "--header user item rating --missing 99", {"ratings": {"jazz": 5}}),
    ],
)
def test_a_likes_file_means_what_it_says_to_a_model_of_ratings(saved, capsys, text, options, meant):
    (model := persona.ImplicitMF(factors=2).fit(example_ratings())).save("rater.npz")
    Path("said.csv").write_text(text)
    scores = scores_from(capsys, "rater.npz", "--likes", "said.csv", *options.split())
    np.testing.assert_allclose(scores, model.recommend(**meant)["score"], rtol=1e-4, atol=1e-6)


def test_a_yes_coded_as_one_is_never_the_lowest_rating(saved, capsys):
    persona.ImplicitMF(factors=2).fit(example_ratings()).save("rater.npz")
    Path("said.csv").write_text("user,item,liked\na,jazz,1\na,pop,2\n")
    assert run("recommend", "rater.npz", "--likes", "said.csv") == 2
    assert "--missing likes=2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "arguments", "users"),
    [
        ("user,jazz,pop,folk\na,1,0,0\nb,0,0,0\n", ["--likes", "said.csv"], ["a", "b"]),
        ("O,C,E,A,N\n1,2,3,4,5\n5,4,3,2,1\n", ["said.csv", "--column", "user=row"], [1, 2]),
        ("user;O;C;E;A;N\na;No, thanks;2;3;4;5\n", ["said.csv", "--missing", "No, thanks"], ["a"]),
    ],
)
def test_every_newcomer_gets_a_list(saved, capsys, text, arguments, users):
    Path("said.csv").write_text(text)
    assert run("recommend", "model.npz", *arguments, "-n", 1) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["user"].tolist() == users


def test_recommend_reads_attributes_and_other_domains(saved, capsys):
    data = persona.load_dataset("synthetic", target="music", source="movies", users=300, age_effect=2)
    (model := persona.EASE().fit(data)).save("aged.npz", newcomers_only=True)
    film = data.domains["movies"].items[0]
    Path("ages.csv").write_text("user,age,town\nb,70,Leeds\n")
    Path("films.csv").write_text(f"user,item\nb,{film}\n")
    alone = model.recommend(attributes={"age": 70})["score"]
    assert not np.allclose(alone, model.recommend()["score"])
    for arguments in (["ages.csv"], ["--attributes", "ages.csv"]):
        np.testing.assert_allclose(scores_from(capsys, "aged.npz", *arguments), alone, rtol=1e-4)
    scores = scores_from(
        capsys, "aged.npz", "new.csv", "--attributes", "ages.csv", "--source", "movies=films.csv"
    )
    traits = dict(zip(persona.TRAITS, [1, 3, 5, 3, 3], strict=True))
    expected = model.recommend(traits=traits, attributes={"age": 70}, source_likes=[film])["score"]
    np.testing.assert_allclose(scores[10:], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.npz", "Name a file"),
        ("new.csv new.csv", "new.csv is damaged, or was not saved by persona_lib"),
        ("model.npz new.csv --trait-scale 0 1", "outside the scale 0–1"),
        ("model.npz new.csv --out likes.csv", "likes.csv exists"),
        ("model.npz new.csv --likes rated.csv", "such as --rating-scale 1 5"),
        ("model.npz new.csv --likes rated.csv --kind likes", "no user in common"),
        ("model.npz --attributes new.csv", "no column is an attribute"),
        ("model.npz --source films=likes.csv", "Unknown source domain"),
        ("model.npz new.csv --out new.csv/lists.csv", "Nothing can be written"),
        ("model.npz new.csv -n 0", "-n must be"),
    ],
)
def test_recommend_refuses_bad_input(saved, capsys, arguments, message):
    assert run("recommend", *arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_a_message_keeps_a_files_name_as_it_is(saved, tmp_path, capsys):
    (tmp_path / "rated.csv").rename("wave (1, 2) min_likes.csv")
    assert run("recommend", "model.npz", "--likes", "wave (1, 2) min_likes.csv") == 2
    assert "wave (1, 2) min_likes.csv" in capsys.readouterr().err
    with pytest.raises(persona.InputError, match=r"rating_scale=\(1, 5\)"):
        persona.read_dataset("wave (1, 2) min_likes.csv")


def test_recommend_prints_utf8_on_any_locale(saved):
    likes = pd.DataFrame({"user": ["a", "b"], "item": ["Björk", "坂本"]})
    persona.MostPopular().fit(persona.read_dataset(likes)).save("names.npz")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "persona_lib.cli", "recommend", "names.npz", "new.csv"]
    printed = subprocess.check_output(command, env=os.environ | ascii_only).decode("utf-8")
    assert "Björk" in printed and "坂本" in printed


def test_init_never_replaces_a_students_work(tmp_path, capsys):
    assert run("init", tmp_path) == 0
    (edited := tmp_path / "notebooks/10_your_data.ipynb").write_text("mine")
    assert run("init", tmp_path) == 2
    assert edited.read_text() == "mine" and edited.name in capsys.readouterr().err


def test_the_version_is_the_packages_and_the_citations(capsys):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    with pytest.raises(SystemExit, match="0"):
        run("--version")
    assert capsys.readouterr().out == f"persona {declared}\n"
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == declared


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "persona_lib.cli", "study", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--traits" in result.stdout and "argparse" in result.stderr
    assert not any(name in result.stderr for name in ("numpy", "pandas", "nbformat", "papermill"))
