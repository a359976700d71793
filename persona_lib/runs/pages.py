"""The HTML pages: a run's report, a sweep's index, and what they link to. All of them work offline.

Jinja escapes all that is not marked safe.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from jinja2 import Environment, PackageLoader
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from persona_lib.runs.folder import Files
from persona_lib.runs.markup import Markdown, highlighted, page_of
from persona_lib.runs.parameters import tagged
from persona_lib.shipping import chapters, shipped

PREVIEW_ROWS = 8
_LONG_NUMBER = r"^(-?\d+\.\d{4})\d+(e[-+]\d+|)$"
_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
_TEMPLATES.filters |= {
    "file_name": lambda path: Path(path).name,
    "highlighted": highlighted,
    "uncoloured": lambda text: re.sub(r"\x1b\[[\d;]*m", "", text),
}
_TEMPLATES.globals |= {"code_style": "".join(HtmlFormatter().get_token_style_defs("code"))}


def report(notebook: NotebookNode, record: Mapping[str, Any]) -> str:
    """A self-contained page, if the notebook has a cell tagged `report-top`. Else, all of it, for a sweep.

    The report shows no code. It starts with the cells tagged `report-top`, then those tagged `report`. A
    section that was skipped keeps only its heading and the reason.
    """
    top, body = ([cell for cell in notebook.cells if tagged(cell, tag)] for tag in ("report-top", "report"))
    if not top:
        own = record["notebook"] not in chapters()
        return _page(record["notebook"], notebook.cells, Markdown("notebooks", "../../"), own=own)
    cells: list[Any] = []
    for cell in body:
        skips = [shown for shown in cell.get("outputs", ()) if shown.get("metadata", {}).get("skipped")]
        if skips and cells:
            heading = cells.pop().get("source", "").partition("\n")[0].lstrip("# ")
            cells.append({"heading": heading, "why": skips[0].data["text/plain"]})
        else:
            cells.append(cell)
    page = _TEMPLATES.get_template("report.html")
    return page.render(
        top=top, body=cells, record=record, markdown=Markdown("notebooks", None), noise=is_noise
    )


def is_noise(output: NotebookNode) -> bool:
    """Progress bars are of no use in a report, and a warning would show folders of this machine."""
    return output.get("name") == "stderr" or is_progress(output)


def is_progress(output: NotebookNode) -> bool:
    """Whether it is a progress bar, in text or as a widget. Our other widgets come with a still, in HTML."""
    data = output.get("data", {})
    if any("widget-view" in kind for kind in data):
        return "text/html" not in data
    return output.get("name") == "stderr" and "\r" in output["text"]


def _page(title: str, cells: Iterable[NotebookNode], markdown: Markdown, **more: Any) -> str:
    page = _TEMPLATES.get_template("notebook.html")
    return page.render(title=title, cells=cells, markdown=markdown, noise=is_progress, **more)


def linked_pages(notebooks: Iterable[NotebookNode], executed: Mapping[str, Sequence[Path]]) -> Files:
    """The chapters, docs and files that a reader can reach from these notebooks' reports.

    `executed` has the notebooks of each chapter's finished runs. A chapter's page shows the first of these,
    or with none, the outputs that it came with.
    """
    start = Markdown("notebooks", "")
    for cell in (cell for notebook in notebooks for cell in notebook.cells if cell.cell_type == "markdown"):
        start(cell.source)
    files, waiting = Files(), start.linked
    while waiting:
        name = waiting.pop()
        if page_of(name) in files or not (path := shipped(name)):
            continue
        markdown = Markdown(posixpath.dirname(name), "../" * page_of(name).count("/"))
        if path.suffix == ".ipynb":
            runs = executed.get(path.stem, [])
            cells = nbformat.read(runs[0] if runs else path, as_version=4).cells
            content = _page(path.stem, cells, markdown, runs=[run.parent.name for run in runs]).encode()
        elif path.suffix in (".md", ".py"):
            cell = nbformat.v4.new_markdown_cell if path.suffix == ".md" else nbformat.v4.new_code_cell
            content = _page(name, [cell(path.read_text(encoding="utf-8"))], markdown).encode()
        else:
            content = path.read_bytes()
        files[page_of(name)] = content
        waiting |= markdown.linked
    return files


def index_page(
    title: str,
    runs: pd.DataFrame,
    tables: Mapping[str, Sequence[pd.DataFrame]],
    files: Mapping[str, Sequence[str]],
) -> str:
    """A line for each run with links to all of its files, and the first rows of each kind of table."""
    previews = []
    for name, parts in tables.items():
        short = pd.concat(parts).head(PREVIEW_ROWS).fillna("").replace(_LONG_NUMBER, r"\1…\2", regex=True)
        previews.append((name, sum(map(len, parts)), short.to_html(index=False, border=0)))
    page = _TEMPLATES.get_template("index.html")
    return page.render(title=title, runs=runs.to_dict("records"), previews=previews, files=files)
