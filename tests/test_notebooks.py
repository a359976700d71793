"""What nbval does not check: that the chapters were really run, have their parts, and that all code runs."""

import ast
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import papermill
import pytest

import persona_lib as persona
from persona_lib.runs.parameters import defaults, tagged
from persona_lib.shipping import ROOT, chapters
from tools.refresh import clean, local_paths, refresh

CHAPTERS = {name: nbformat.read(path, as_version=4) for name, path in chapters().items()}
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
REAL_DATASET = re.compile(r"load_dataset\(\"(?!synthetic)|\"pers-bias")
each_chapter = pytest.mark.parametrize("name", CHAPTERS)


def prose(name):
    return "\n\n".join(cell.source for cell in CHAPTERS[name].cells if cell.cell_type == "markdown")


def code_cells(name):
    return [cell for cell in CHAPTERS[name].cells if cell.cell_type == "code"]


def solutions(name):
    return re.findall(r"<summary>Solution</summary>(.*?)</details>", prose(name), re.DOTALL)


def test_the_chapters_are_numbered_from_00_to_12():
    assert [name[:3] for name in CHAPTERS] == [f"{number:02}_" for number in range(13)]


@each_chapter
def test_it_was_run_from_top_to_bottom(name):
    """nbval passes a notebook whose outputs were cleared, having compared nothing."""
    cells = code_cells(name)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    kinds = {output.output_type for cell in cells for output in cell.outputs}
    assert kinds and "error" not in kinds


@each_chapter
def test_it_holds_nothing_of_one_machine_or_run(name):
    assert local_paths(CHAPTERS[name]) == []
    assert clean(nbformat.read(chapters()[name], as_version=4)) == CHAPTERS[name], "use tools/refresh.py"


@each_chapter
def test_nbval_may_ignore_only_widgets(name):
    for cell in code_cells(name):
        assert "NBVAL_" not in cell.source and not tagged(cell, "nbval-skip")
        assert tagged(cell, "nbval-ignore-output") == tagged(cell, "widget")


@each_chapter
def test_papermill_reads_the_whole_parameters_cell(name):
    cells = CHAPTERS[name].cells
    assert [position for position, cell in enumerate(cells) if tagged(cell, "parameters")] == [1]
    values = {}
    exec(cells[1].source, {}, values)
    assert defaults(CHAPTERS[name]) == values, "a derived value would keep its default"
    assert list(papermill.inspect_notebook(chapters()[name])) == list(values)
    assert (values["seed"], values["figures_dir"], values["results_dir"]) == (0, "", "")


@each_chapter
def test_it_has_the_parts_of_a_chapter(name):
    number, opening, text = int(name[:2]), CHAPTERS[name].cells[0].source, prose(name)
    assert opening.startswith(f"# {name[:2]}. ")
    assert all(part in opening for part in ("?", "You will learn", "This chapter assumes"))
    assert 0 < text.find("## What we found") < text.find("## What this does not show")
    if 1 <= number <= 8 or number >= 11:
        assert len(solutions(name)) >= 3 and "## Exercises" in text
        assert REAL_DATASET.search(solutions(name)[-1])
    if number < 12:
        assert re.search(rf"\]\({number + 1:02}_\w+\.ipynb\)", text[text.find("## What we found") :])


@each_chapter
def test_it_imports_from_the_public_face_only(name):
    text = "\n".join(cell.source for cell in CHAPTERS[name].cells)
    for module, names in re.findall(r"from persona_lib\.(\S+) import (\([^)]*\)|.*)", text):
        assert module in persona.__all__
        assert set(re.findall(r"\w+", names)) <= set(getattr(persona, module).__all__)


@each_chapter
def test_its_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose(name))
    assert [target for target in targets if not (ROOT / "notebooks" / target).exists()] == []


@each_chapter
def test_each_of_its_figures_is_in_the_figures_folder(name):
    outputs = [output for cell in code_cells(name) for output in cell.outputs]
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert len(pictures) == len(list(ROOT.glob(f"figures/{name[:2]}_*.png")))


def run_blocks(blocks):
    names = {"__name__": "__main__"}
    with plt.rc_context():
        for block in blocks:
            exec(block, names)
    plt.close("all")


@each_chapter
def test_an_exercise_is_a_question_then_room_to_work_then_a_solution(name):
    cells = CHAPTERS[name].cells
    asked = [place for place, cell in enumerate(cells) if re.search(r"^\*\*\d\. ", cell.source, re.MULTILINE)]
    assert len(asked) == len(solutions(name))
    for number, place in enumerate(asked, start=1):
        question, room, solution = cells[place : place + 3]
        assert question.source.startswith(f"**{number}. ") and "<details>" not in question.source
        assert room.cell_type == "code" and not ast.parse(room.source).body
        assert solution.source.startswith("<details>") and solution.source.endswith("</details>")


@pytest.mark.parametrize(
    ("name", "number"), [(name, number + 1) for name in CHAPTERS for number in range(len(solutions(name)))]
)
def test_a_solution_shows_its_result_and_leaves_the_chapter_alone(
    name, number, request, tmp_path, monkeypatch
):
    """It runs without the chapter, so it can touch none of its objects. Nor may it bind their names."""
    (block,) = PYTHON_BLOCK.findall(solutions(name)[number - 1])
    assert "assert" in block
    if REAL_DATASET.search(block):
        request.getfixturevalue("real_data")
    monkeypatch.chdir(tmp_path)
    *steps, last = ast.parse(block).body
    names = {}
    exec(ast.unparse(steps), names)
    shown = eval(ast.unparse(last), names)  # a notebook shows the value of a cell's last line
    print(shown)
    assert isinstance(shown, str | dict | pd.Series | pd.DataFrame) and len(shown)
    in_chapter = {word for cell in code_cells(name) for word in re.findall(r"\w+", cell.source)}
    assert not names.keys() & in_chapter


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Small saved datasets: light users, two traits on a scale of their own, and items with no names."""
    folder = tmp_path_factory.mktemp("own")
    made, rated = (persona.load_dataset(name, users=80) for name in ("synthetic", "synthetic-ratings"))

    def log(data, domain, most):
        rows = data.to_frame(domain).sample(frac=1, random_state=0, ignore_index=True)
        rows = rows[rows["item"].isin(rows["item"].value_counts().index[:40])].groupby("user").head(most)
        return rows.assign(user="secret" + rows["user"], time=pd.to_datetime(rows.index, unit="D"))

    def about(data):
        scores = (20 * data.traits.iloc[:, :2]).set_axis(["grit", "calm"], axis=1).rename("secret{}".format)
        return {"traits": scores.reset_index(), "trait_scale": (0, 100), "trait_names": list(scores)}

    likes, films = log(made, "music", 8), log(made, "movies", 8)
    persona.read_dataset(likes, sources={"films": films}, **about(made)).save(folder / "likes.npz")
    persona.read_dataset(log(rated, None, 14), rating_scale=(1, 5), **about(rated)).save(
        folder / "ratings.npz"
    )
    persona.read_dataset(likes).save(folder / "bare.npz")
    return folder


class Unpopular(persona.Recommender):
    def learn(self, data):
        self.fans = (data.likes > 0).sum(axis=0)

    def score(self, profiles):
        return -self.fans


def run_chapter(name, **parameters):
    """Run it as a sweep would, but for the parts that are on generated data whatever the parameters."""
    names = defaults(CHAPTERS[name]) | parameters
    with plt.rc_context():
        for cell in code_cells(name)[1:]:
            if not tagged(cell, "generated"):
                *steps, last = ast.parse(cell.source).body or [ast.Pass()]
                exec(ast.unparse(steps), names)
                if isinstance(last, ast.Expr):
                    print(eval(ast.unparse(last), names))
                else:
                    exec(ast.unparse(last), names)


@pytest.mark.parametrize("name", [name for name in CHAPTERS if name[:2] in ("03", "04", "05", "08")])
def test_a_study_takes_your_data_models_and_metrics(name, own, tmp_path, capsys):
    held = {"factors": 2, "regularization": 5, "alpha": 1, "max_size": 1}
    yours = {"models": f"{__name__}:Unpopular", "metrics": ["ndcg", "map"], "n": 4, "order": "time"}
    run_chapter(name, dataset=str(own / "likes.npz"), results_dir=str(tmp_path), **held, **yours)

    summary, (table,) = pd.read_csv(tmp_path / "summary.csv"), tmp_path.glob("*.tex")
    assert (summary == "Unpopular").any(axis=None) and summary.filter(like="ndcg").size
    assert all(part in table.read_text() for part in ("Unpopular", "NDCG@4", "order of time"))
    shown = capsys.readouterr().out
    assert "lists have 4 items" in shown
    assert "secret" not in shown + "".join(path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize("name", [name for name in CHAPTERS if name[:2] in ("06", "07")])
def test_the_neighbours_take_your_ratings(name, own, tmp_path, capsys):
    files = {"dataset": str(own / "ratings.npz"), "likes_dataset": str(own / "likes.npz")}
    run_chapter(name, results_dir=str(tmp_path), shuffles=3, runs=1, **files)
    shown = capsys.readouterr().out
    assert "your data" in shown and "Generated data" not in shown
    assert "secret" not in shown + "".join(path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "lack"),
    list(
        zip(
            list(CHAPTERS)[3:9],
            ["traits", "traits", "likes from a second", "ratings", "ratings", "traits"],
            strict=True,
        )
    ),
)
def test_data_that_cannot_support_a_chapter_is_refused_before_anything_is_shown(name, lack, own, capsys):
    with pytest.raises(persona.InputError, match=f"cannot run on your data. It needs {lack}"):
        run_chapter(name, dataset=str(own / "bare.npz"))
    assert not capsys.readouterr().out.replace("None", "").strip()


def test_the_examples_in_the_readme_run(tmp_path, monkeypatch):
    blocks = PYTHON_BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    assert blocks
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    run_blocks(blocks)


def test_nbval_passes_another_order_of_summing_and_fails_a_changed_result(tmp_path, write_notebook):
    values = "import numpy as np\nvalues = np.random.default_rng(0).random(100_000, np.float32)"
    total = "print(f'The total is {values.sum():.3f}.')"
    path = write_notebook(tmp_path / "01_sums.ipynb", 'figures_dir = ""', values, total, total, total)
    refresh(path, tmp_path / "figures")
    notebook = nbformat.read(path, as_version=4)
    assert [cell.execution_count for cell in notebook.cells] == [1, 2, 3, 4, 5]
    notebook.cells[2].source = total.replace("values.sum()", "values.cumsum()[-1]")
    notebook.cells[3].source = total.replace("values.sum()", "1.02 * values.sum()")
    notebook.cells[4].source = "assert abs(values.sum() - values.cumsum()[-1]) > 0.001\n" + total
    nbformat.write(notebook, path)

    settings = ["-c", ROOT / "pyproject.toml", "--rootdir", tmp_path, "-o", f"pythonpath={ROOT}"]
    command = [sys.executable, "-m", "pytest", "--nbval", "-v", *settings, path]
    output = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    assert re.findall(r"Cell \d (PASSED|FAILED)", output) == ["PASSED"] * 3 + ["FAILED", "PASSED"], output
