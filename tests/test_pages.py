"""A sweep's pages and the book, in a browser with no network. Committed outputs stand in for runs."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit
from urllib.request import url2pathname

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import persona_lib as persona
from persona_lib.batch import sweep
from persona_lib.runs.job import Outcome
from persona_lib.runs.pages import report
from persona_lib.shipping import ROOT, chapters
from tools.refresh import WIDGET, clean

PHONE = {"width": 375, "height": 700}
EQUATION = re.compile(r"\$\$.+?\$\$|\$[^$]+\$", re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`]*`", re.DOTALL)
LOOK = """() => ({
    links: [...document.querySelectorAll("a[href]")].map(link => link.href),
    ids: [...document.querySelectorAll("[id]")].map(element => element.id),
    broken: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
    equations: document.querySelectorAll("math:not(:has(merror))").length,
    tex: document.body.innerText.match(/\\\\(frac|sum|text|hat|lambda)\\b/g),
    too_wide: document.documentElement.scrollWidth > innerWidth,
    scales: [...document.images].map(i => i.getBoundingClientRect().width / Math.min(i.naturalWidth, 1000)),
})"""


def equations_in(chapter):
    cells = nbformat.read(chapters()[chapter], as_version=4).cells
    prose = (CODE.sub("", cell.source) for cell in cells if cell.cell_type == "markdown")
    return sum(len(EQUATION.findall(text)) for text in prose)


def pretend_to_run(jobs, *_):
    for name, job in jobs.items():
        notebook = nbformat.read(chapters()[job.name], as_version=4)
        notebook.cells.append(new_markdown_cell(f"Run with seed {job.parameters.get('seed', 0)}."))
        columns = "z,<b>a" if job.name.startswith("00") else "<b>a,m,z"
        files = {
            "notebook.ipynb": json.dumps(notebook).encode(),
            "report.html": report(notebook, job._record(pd.Timestamp(0), 0)).encode(),
            "results/a table #1.csv": f"{columns}\n1,2\n".encode(),
            "figures/curves.png": (ROOT / "figures/09_what_personality_buys.png").read_bytes(),
        }
        yield name, Outcome({}, "KeyError: 1") if job.parameters.get("seed") == 13 else Outcome(files)


def swept(folder, notebooks):
    (folder / "sweep.yml").write_text(f"notebooks: {notebooks}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweep, "run_locally", pretend_to_run)
        sweep.run_sweep(folder / "sweep.yml", folder / "out")
    return folder / "out"


def crawl(page, start):
    """What each page within reach shows at a phone's width. No link, anchor or image may be dead."""
    found, anchors, waiting, asked = {}, set(), [start], []
    page.set_viewport_size(PHONE)
    page.on("request", lambda request: asked.append(request.url))
    while waiting:
        if (path := waiting.pop()) in found or path.suffix != ".html":
            continue
        page.goto(path.as_uri())
        found[path] = seen = page.evaluate(LOOK)
        assert (seen["broken"], seen["tex"], seen["too_wide"]) == ([], None, False), path
        assert all(scale > 0.79 for scale in seen["scales"]), path  # a legend's text is then 10 pixels high
        for link, anchor in (urldefrag(link) for link in seen["links"] if link.startswith("file:")):
            target = Path(url2pathname(urlsplit(link).path))
            assert target.is_file() and target.is_relative_to(start.parent), f"{link} in {path}"
            waiting.append(target)
            anchors |= {(target, unquote(anchor))} if anchor else set()
    assert [(path, name) for path, name in anchors if path in found and name not in found[path]["ids"]] == []
    assert anchors and [url for url in asked if not url.startswith(("file:", "data:"))] == []
    return found


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Chapter 00 runs once and 01 twice, 02 fails, and the others are absent."""
    runs = "[00, {notebook: 01, seeds: [5, 6]}, {notebook: 02, seeds: [13]}, 10]"
    return swept(tmp_path_factory.mktemp("sweep"), runs)


def test_every_link_image_and_equation_of_a_sweep_works_offline(site, browser_page):
    found = crawl(browser_page, site / "index.html")
    assert set(found) == set(site.rglob("*.html"))
    for chapter in chapters():
        assert found[site / f"pages/notebooks/{chapter}.ipynb.html"]["equations"] == equations_in(chapter)
    (overview,) = site.glob("runs/00*/report.html")
    source = nbformat.read(chapters()["00_overview"], as_version=4)
    text = "".join(cell.source for cell in source.cells if cell.cell_type == "markdown")
    assert len(found[overview]["links"]) == text.count("](") - text.count("![") + 1  # and one to the index
    assert len(found[overview]["scales"]) == text.count("![") + json.dumps(source).count('"image/png": "') > 1


def test_a_chapters_page_says_whose_outputs_it_shows(site):
    text = {path.name[:2]: path.read_text("utf-8") for path in site.glob("pages/notebooks/*")}
    assert "Run with seed 5." in text["01"] and "the first of this chapter's 2" in text["01"]
    for absent in ("02", "09"):
        assert "no finished run of this chapter" in text[absent] and "Run with seed" not in text[absent]


def test_the_index_links_to_every_file_and_keeps_each_tables_columns(site, browser_page):
    browser_page.goto((site / "index.html").as_uri())
    links = {Path(url2pathname(urlsplit(link).path)) for link in browser_page.evaluate(LOOK)["links"]}
    assert links >= {path for path in site.glob("runs/*/**/[!.]*") if path.is_file()} != set()
    heads = [table.locator("th").all_text_contents() for table in browser_page.locator("details").all()]
    assert heads[:2] == [["z", "<b>a"], ["seed", "<b>a", "m", "z"]]


def test_an_equation_is_drawn_as_one(browser_page):
    cell = new_markdown_cell(r"So $$\frac{a}{b}$$ and $\nonsense{<b>}$, but not `$x$`.")
    browser_page.set_content(report(new_notebook(cells=[cell]), {"notebook": "mine"}))
    above, below = (part.bounding_box() for part in browser_page.locator("mfrac > *").all())
    assert above["y"] + above["height"] < below["y"]
    assert r"\nonsense{<b>}, but not $x$." in browser_page.inner_text("body")


def test_a_users_notebook_keeps_its_text_and_links_to_nothing_that_is_missing(browser_page):
    outputs = [
        new_output("stream", text="<b>$a$ [x](01_data.ipynb)</b>"),
        new_output("display_data", {"text/plain": "<b>\x1b[31mred</b>"}),
        new_output("display_data", {"text/plain": "50%|##", WIDGET: {}}),
    ]
    prose = "[mine](other.ipynb), [not shipped](../pyproject.toml), ![a <b> plot](gone.png), [web](https://example.org)"
    notebook = new_notebook(cells=[new_markdown_cell(prose), new_code_cell("name = '<b>'", outputs=outputs)])
    browser_page.set_content(report(notebook, {"notebook": "<b>"}))
    assert browser_page.locator("b, math, img").count() == 0
    assert browser_page.locator("a").all_inner_texts() == ["All runs", "web"]
    assert browser_page.locator("p, pre").all_inner_texts() == [
        "mine, not shipped, a <b> plot, web",
        "name = '<b>'\n",
        "<b>$a$ [x](01_data.ipynb)</b>",
        "<b>red</b>",
    ]


def test_a_widget_leaves_a_still_in_a_page_and_in_a_committed_notebook(browser_page):
    data = persona.datasets.example()
    model = persona.PersonalityMF(factors=2).fit(data)
    interview = persona.AdaptiveInterview(persona.PersonaRecommender(boldness=1.0)).fit(data)
    widgets = persona.widgets
    live = [widgets.trait_sliders(model), widgets.interview_widget(interview), widgets.boundary_widget()]
    outputs = [new_output("display_data", widget._repr_mimebundle_()) for widget in live]
    assert all(WIDGET in output.data for output in outputs)
    notebook = new_notebook(cells=[new_code_cell(outputs=outputs)])
    page = report(notebook, {"notebook": "03_personality_mf"})
    assert report(clean(notebook), {"notebook": "03_personality_mf"}) == page and WIDGET not in str(notebook)
    browser_page.set_content(page)
    sliders, asking, boundary = browser_page.locator(".still").all()
    middle = model.recommend(traits=dict.fromkeys(persona.TRAITS, 3), n=8)["item"].tolist()
    assert sliders.locator("li").all_inner_texts() == middle and "openness: 3" in sliders.inner_text()
    assert "Question 1: Do you like" in asking.inner_text() and "make lab" in asking.inner_text()
    assert "Users: 52" in boundary.inner_text() and browser_page.evaluate(LOOK)["broken"] == []
    assert boundary.locator("img").count() == 1


def test_the_book_works_offline(tmp_path, browser_page):
    """A part of it: Sphinx takes long over the whole."""
    pytest.importorskip("myst_nb", reason="needs the extra `book`")
    shown = ["00_overview", "03_personality_mf"]
    patterns = ",".join(["README.md", "docs/results.md", *(f"notebooks/{name}.ipynb" for name in shown)])
    options = ["-Q", "-c", ROOT / "book", "-D", f"include_patterns={patterns}", ROOT, tmp_path / "book"]
    subprocess.run([sys.executable, "-m", "sphinx", *options], check=True)
    found = crawl(browser_page, tmp_path / "book/index.html")
    for name in shown:
        assert found[tmp_path / f"book/notebooks/{name}.html"]["equations"] == equations_in(name)
