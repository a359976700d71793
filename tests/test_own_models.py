"""A user's wrapper round another library: saved, used by the command, and named in a sweep."""

import io
import json
import os
import subprocess
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import persona_lib as persona
from persona_lib.batch.sweep_file import read_sweep
from persona_lib.cli import main
from persona_lib.models.named import own_metrics, own_models
from persona_lib.runs.imports import imported_by
from persona_lib.shipping import ROOT
from tests.builders import from_tables, random_table
from tests.test_notebooks import PYTHON_BLOCK

DATA = from_tables(random_table(60, 15, 0.3))
ESTIMATORS = {
    "ridge": lambda seed: make_pipeline(StandardScaler(), Ridge()),
    "neighbours": lambda seed: KNeighborsRegressor(),
    "forest": lambda seed: RandomForestRegressor(3, random_state=seed),
}


class FromTraits(persona.Recommender):
    use_traits = True
    fits = 0

    def __init__(self, kind="ridge", seed=0, link=np.tanh):
        self.kind, self.seed, self.link = kind, seed, link

    def learn(self, data):
        FromTraits.fits += 1
        self.estimator = ESTIMATORS[self.kind](self.seed).fit(data.scores, data.likes.toarray())

    def score(self, profiles):
        return self.estimator.predict(np.nan_to_num(profiles.traits, nan=3))

    def forget_users(self):
        pass


class Holding(persona.Recommender):
    """Learns whatever a test puts in `LEARNT`."""

    def learn(self, data):
        self.held = LEARNT[0]()

    def score(self, profiles):
        return np.arange(15)


LEARNT = []


def reopened(model, folder, **options):
    model.save(folder / "model.npz", **options)
    return persona.load(folder / "model.npz")


def rewrite(path, old, new):
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    document = arrays.pop("document").tobytes()
    assert old.encode() in document
    np.savez(path, document=np.frombuffer(document.replace(old.encode(), new.encode()), np.uint8), **arrays)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_wrapper_round_scikit_learn_gives_the_same_lists(kind, tmp_path):
    model = FromTraits(kind).fit(DATA)
    model.note = "set after the fit"
    loaded = reopened(reopened(model, tmp_path), tmp_path)
    pd.testing.assert_frame_equal(loaded.recommend_batch(), model.recommend_batch(), check_exact=True)
    assert loaded.note == model.note and loaded.link is np.tanh


def test_an_estimator_of_arrays_is_not_fitted_again_and_can_serve_newcomers_only(tmp_path):
    model = FromTraits(link=None).fit(DATA)
    fits = FromTraits.fits
    loaded = reopened(model, tmp_path, newcomers_only=True)
    assert FromTraits.fits == fits and loaded.data.users.empty
    assert loaded.recommend(traits={"openness": 5}).equals(model.recommend(traits={"openness": 5}))


def test_forgetting_users_leaves_the_model_in_use_alone(tmp_path, monkeypatch):
    model = FromTraits("ridge", link=None).fit(DATA)
    monkeypatch.setattr(FromTraits, "forget_users", lambda self: self.estimator.steps.pop(0))
    assert len(reopened(model, tmp_path, newcomers_only=True).estimator) == 1 and len(model.estimator) == 2


def test_an_object_made_from_arrays_on_use_needs_no_second_fit(tmp_path):
    class Rebuilt(persona.Recommender):
        def learn(self, data):
            self.weights = np.random.default_rng().random(15)

        @cached_property
        def network(self):
            return lambda: self.weights

        def score(self, profiles):
            return self.network()

    lists = (model := Rebuilt().fit(DATA)).recommend()
    assert reopened(model, tmp_path).recommend().equals(lists)


@pytest.mark.parametrize(
    "make",
    [
        lambda: defaultdict(list, a=[1]),
        lambda: {"a": {1}},
        lambda: np.ma.masked_array([1, 2], [True, False]),
        lambda: np.array([{"list": [1]}, (1, 2)], object),
        lambda: np.array([(1, "a")], [("n", int), ("text", object)]),
        lambda: pd.DataFrame([[1, 2]], columns=["a", "a"]),
        lambda: pd.Series([1], pd.MultiIndex.from_tuples([("a", "b")])),
        lambda: pd.Series([1, None], dtype="Int64"),
        lambda: pd.Series(["a", "b"], dtype="category"),
        lambda: pd.Series(pd.Categorical([2, 1], [2, 1], ordered=True)).to_frame(),
        lambda: [np.float32(0.1), np.dtype("float32")],
    ],
)
def test_nothing_comes_back_as_something_else(make, tmp_path):
    LEARNT[:] = [make]
    held = reopened(Holding().fit(DATA), tmp_path).held
    assert type(held) is type(make()) and repr(held) == repr(make())
    if isinstance(held, pd.DataFrame):
        pd.testing.assert_frame_equal(held, make())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        assert not any(array.dtype.hasobject for array in arrays.values())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (FromTraits("forest", seed=None), {}, "its 'link', 'estimator'.*random_state=self.seed"),
        (FromTraits(link=np.exp), {}, "Let link be a plain value"),
        (
            FromTraits("forest"),
            {"newcomers_only": True},
            "For newcomers only, keep what was learnt in arrays",
        ),
    ],
)
def test_a_wrapper_that_would_not_come_back_is_told_what_to_change(model, options, message, tmp_path):
    with pytest.raises(persona.InputError, match=message):
        model.fit(DATA).save(tmp_path / "model.npz", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_recipe_that_now_gives_other_scores_is_refused(tmp_path, monkeypatch):
    FromTraits("forest").fit(DATA).save(tmp_path / "model.npz")
    monkeypatch.setitem(ESTIMATORS, "forest", lambda seed: RandomForestRegressor(4, random_state=seed))
    with pytest.raises(persona.InputError, match="not those that were saved"):
        persona.load(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FromTraits.saved_tag, "planted.FromTraits"),
        ("sklearn.pipeline", "planted"),
        ('"sklearn.pipeline", "Pipeline"', f'"{__name__}", "Holding"'),
        ('"Pipeline"', '"make_pipeline"'),
        ('"sklearn.pipeline", "Pipeline"', '"sklearn.utils._bunch", "Bunch"'),
    ],
)
def test_a_file_imports_nothing_and_makes_only_estimators(old, new, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    FromTraits(link=None).fit(DATA).save(tmp_path / "model.npz")
    rewrite(tmp_path / "model.npz", old, new)
    with pytest.raises(persona.InputError, match="The file holds a"):
        persona.load(tmp_path / "model.npz")
    assert "planted" not in sys.modules


def test_the_documented_wrapper_is_saved_by_a_script_and_used_by_the_command(tmp_path):
    page = (ROOT / "docs" / "models.md").read_text(encoding="utf-8")
    example = next(block for block in PYTHON_BLOCK.findall(page) if "class ALS" in block)
    (tmp_path / "mine.py").write_text(f"""
import persona_lib as persona
{example.partition("study =")[0]}
print("a module that talks")
if __name__ == "__main__":
    model = ALS(4, seed=None).fit(persona.load("data.npz"))
    model.save("als.npz")
    model.recommend(likes=["i0001", "i0002"]).to_csv("expected.csv")
""")
    DATA.save(tmp_path / "data.npz")
    (tmp_path / "likes.csv").write_text("user,item\na,i0001\na,i0002\n")

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run([sys.executable, "-P", *arguments], cwd=tmp_path, env=env, capture_output=True)

    assert python("mine.py").returncode == 0
    command = ["-m", "persona_lib.cli", "recommend", "als.npz", "--likes", "likes.csv"]
    refused = python(*command)
    assert refused.returncode == 2 and b"--class MODULE:ALS" in refused.stderr
    lists = pd.read_csv(io.BytesIO(python(*command, "--class", "mine:ALS").stdout))
    expected = pd.read_csv(tmp_path / "expected.csv")
    pd.testing.assert_frame_equal(lists[["item", "score"]], expected[["item", "score"]])


def test_names_become_models_and_metrics():
    boosted = "tests.builders:BoostedMF"
    models = own_models([boosted, {boosted: {"boost": 2}}, "persona_lib:EASE"])
    assert list(models) == ["BoostedMF", "BoostedMF(boost=2)", "persona_lib:EASE"]
    assert models["BoostedMF(boost=2)"].boost == 2
    assert own_models(None) == {} and list(own_models(boosted)) == ["BoostedMF"]
    assert own_metrics(["map", "json:dumps"]) == ["map", json.dumps] and own_metrics(None) is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tests.builders.BoostedMF", "Write module:name"),
        ("mine.py:ALS", "Write module:name"),
        ("absent:ALS", "there is no module 'absent'"),
        ("tests.builders:BostedMF", "Did you mean 'BoostedMF'"),
        ("sklearn.linear_model:Ridge", "not a subclass"),
        ({"tests.builders:BoostedMF": {"bost": 1}}, "unexpected keyword argument 'bost'"),
        ({"tests.builders:BoostedMF": 1}, "cannot be made with the settings 1"),
    ],
)
def test_a_wrong_name_is_refused(name, message):
    with pytest.raises(persona.InputError, match=message):
        own_models(name)


@pytest.mark.parametrize(
    ("code", "modules"),
    [
        ("import a.x as y, b  # c", {"a", "b"}),
        ("from a.x import (\n    b,\n)\nfrom . import c\nfrom .d import e", {"a"}),
        ("%%time\nif x: import a, \\\n  b\n%time import c", {"a", "b", "c"}),
        ("importlib.import_module('a.x'); own_models('b.y:Model')", {"a", "b"}),
        ("important = a  # we import b", set()),
    ],
)
def test_imports_are_found_in_any_cell(code, modules):
    assert imported_by(code) == modules


MINE = """
import persona_lib as persona
from parts import weights

class Flat(persona.Recommender):
    def __init__(self, times=1):
        self.times, self.value = times, times * weights.VALUE
"""
USES_MODELS = """
import beside, pathlib
from persona_lib.models.named import own_models
((label, model),) = own_models(models).items()
pathlib.Path(results_dir).mkdir()
pathlib.Path(results_dir, "t.csv").write_text(f"label,value\\n{label},{model.value + beside.VALUE}")
"""


@pytest.fixture
def project(tmp_path, monkeypatch, write_notebook):
    monkeypatch.chdir(tmp_path)
    write_notebook(tmp_path / "é {books}" / "toy.ipynb", 'models = None\nresults_dir = ""', USES_MODELS)
    Path("parts").mkdir()
    files = {
        "sweep.yml": 'notebooks: ["é {books}/toy.ipynb"]\nparameters: {models: {"mine:Flat": {times: 2}}}',
        "é {books}/beside.py": "VALUE = 100",
        "mine.py": MINE,
        "parts/weights.py": "from deep import VALUE",
        "deep.py": "VALUE = 1",
        "unused.py": "",
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")


def test_a_change_to_a_module_that_a_run_imports_reruns_it(project, capsys):
    def run():
        assert main(["run", "sweep.yml", "--out", "out"]) == 0
        return pd.read_csv("out/results.csv")[["label", "value"]].values.tolist()

    assert run() == [["Flat(times=2)", 102]]
    (record,) = Path("out").rglob("record.json")
    inputs = {Path(path).name for path in json.loads(record.read_bytes())["inputs_sha256"]}
    assert inputs == {"beside.py", "mine.py", "weights.py", "deep.py"}
    Path("unused.py").write_text("VALUE = 5")
    assert run() == [["Flat(times=2)", 102]] and "1 already done" in capsys.readouterr().out
    Path("deep.py").write_text("VALUE = 30")
    assert run() == [["Flat(times=2)", 160]] and "mine" not in sys.modules


def test_a_misnamed_model_is_refused_before_anything_runs(project, capsys):
    Path("mine.py").write_text(MINE.replace("Flat", "Flats"))
    assert main(["run", "sweep.yml", "--out", "out"]) == 2
    assert "Did you mean 'Flats'" in capsys.readouterr().err and not Path("out").exists()


def test_a_saved_dataset_is_an_input_of_a_chapter(tmp_path):
    (sweep := tmp_path / "sweep.yml").write_text("notebooks: [03]\nparameters: {dataset: mine.npz}")
    with pytest.raises(persona.InputError, match=r"there is no file 'mine\.npz'"):
        read_sweep(sweep)
    DATA.save(tmp_path / "mine.npz")
    (first,) = read_sweep(sweep)
    assert list(first.job.inputs) == [first.job.parameters["dataset"]] == [str(tmp_path / "mine.npz")]
    DATA.shuffle_traits(0).save(tmp_path / "mine.npz")
    assert read_sweep(sweep)[0].job.key != first.job.key
