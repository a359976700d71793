"""The declared dependencies, and what the wheel carries. tools/check_install.sh goes on to install it."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import yaml

from persona_lib.shipping import ROOT, chapters
from tools import reference

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
CONDA_NAMES = {"matplotlib-base": "matplotlib"}
NOT_ON_CONDA = {"math-core"}  # pip brings it with the project


def names(requirements):
    return {re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-") for requirement in requirements}


def test_the_conda_environment_is_in_step():
    *listed, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    conda = {re.sub(r"^[\w-]+", lambda name: CONDA_NAMES.get(name[0], name[0]), line) for line in listed}
    optional = {requirement for extra in EXTRAS.values() for requirement in extra}
    needed = {*PROJECT["dependencies"], "pip", f"python{PROJECT['requires-python']}"}
    needed = {requirement for requirement in needed if not names([requirement]) & NOT_ON_CONDA}
    assert needed <= conda <= needed | optional
    (extras,) = re.fullmatch(r"--editable \.\[(.*)\]", pip["pip"][0]).groups()
    assert optional <= conda.union(*(EXTRAS[extra] for extra in extras.split(",")))


def undeclared(folder, requirements):
    """The installed distributions that code in the folder imports, but that are not among those given."""
    modules = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    homes, declared = packages_distributions(), names([*requirements, PROJECT["name"]])
    return {module for module in modules & homes.keys() if not names(homes[module]) & declared}


def test_every_import_is_declared():
    assert undeclared("persona_lib", PROJECT["dependencies"] + EXTRAS["dask"]) == set()
    assert undeclared("tests", PROJECT["dependencies"] + EXTRAS["test"]) == set()
    assert "numpy" in undeclared("persona_lib", [])


def test_the_wheel_carries_the_notebooks_and_examples(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"persona_lib"}
        wheel.extractall(tmp_path / "site")
    script = "from persona_lib import cli, batch; cli.main(['init', 'class']); print(batch.__file__)"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=variables, text=True)
    assert str(tmp_path / "site") in said
    assert sorted(path.stem for path in tmp_path.glob("class/notebooks/*")) == list(chapters())
    assert (tmp_path / "class/data/example/likes.csv").is_file()

    # A link or image whose file the wheel lacks would be left out of its page.
    script = """import hashlib, nbformat
from persona_lib.runs.pages import linked_pages
from persona_lib.shipping import chapters
for name, page in sorted(linked_pages([nbformat.read(chapters()["00_overview"], 4)], {}).items()):
    print(name, hashlib.sha256(page).hexdigest())"""
    installed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=variables, text=True
    )
    assert installed == subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "pages/docs/results.md.html" in installed


def test_editors_see_the_real_types(tmp_path):
    import jedi

    for name, kind in {
        "PersonalityMF": "class",
        "verdict": "function",
        "plots.plot_curves": "function",
    }.items():
        script = jedi.Script(f"import persona_lib as persona\npersona.{name}", project=jedi.Project(ROOT))
        assert [(found.name, found.type) for found in script.infer()] == [(name.split(".")[-1], kind)]


def test_the_module_paths_that_the_docs_have_shown_still_work():
    from persona_lib.data.reading import read_log, read_traits
    from persona_lib.studies.rating_checks import open_choices, shuffle_test

    assert all(map(callable, (read_log, read_traits, open_choices, shuffle_test)))


def test_models_run_where_numba_has_no_folder_for_its_cache(tmp_path):
    """Root can write anywhere, so a file stands where each folder would have to be."""
    shutil.copytree(ROOT / "persona_lib", tmp_path / "persona_lib", ignore=lambda *_: ["__pycache__"])
    for package in tmp_path.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    script = """import persona_lib as p
print(p.__file__, len(p.ImplicitMF(2).fit(p.datasets.example()).recommend()))"""
    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PATH": os.environ["PATH"]}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=variables, text=True)
    assert str(tmp_path) in said and said.endswith(" 6\n")


def test_the_reference_is_in_step_with_the_docstrings():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: python tools/reference.py"
