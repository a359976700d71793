"""The docs' examples run, their links and test names exist, and imports run the way that they say."""

import ast
import re
from pathlib import Path

import pytest

from tests.test_notebooks import PYTHON_BLOCK, run_blocks
from tools import results

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["evaluation.md", "interview.md", "models.md", "onboarding.md", "saving.md", "verdict.md"]
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    blocks = PYTHON_BLOCK.findall(text(name))
    assert blocks
    monkeypatch.chdir(tmp_path)
    run_blocks(blocks)


def test_the_examples_of_inputs_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    run_blocks(PYTHON_BLOCK.findall(text("inputs.md")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_pages_quote_the_table_of_results():
    pages = results.pages()
    assert results.FINDINGS.search(pages[ROOT / "README.md"])[0].count("%") > 10
    assert pages == {path: path.read_text("utf-8") for path in pages}, "Run python tools/results.py."


def test_the_map_names_real_tests():
    named = re.findall(r"`(test_\w+\.py)::(\w+)`", text("map.md"))
    assert len(named) > 20
    assert [n for file, n in named if f"def {n}(" not in (ROOT / "tests" / file).read_text("utf-8")] == []


def test_imports_run_one_way():
    order = re.findall(r"(?m)^\| `(\w+)` \|", text("models.md").partition("| Folder |")[2])
    assert set(order) == {path.parent.name for path in ROOT.glob("persona_lib/*/__init__.py")}
    layers = {name: place for place, name in enumerate(order)}
    layers |= {"chapter": layers["plots"]}
    upward = []
    for path in ROOT.glob("persona_lib/**/*.py"):
        own = layers.get(path.relative_to(ROOT).parts[1].removesuffix(".py"), -1)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("persona_lib"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(path.name, name) for name in used if layers.get(name, -1) > own]
    assert upward == []
