"""The HTML pages: a run's report and a sweep's index. Jinja escapes all that is not marked safe."""

import copy
import html
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from nbformat import NotebookNode

from persona_lib.runs.parameters import tagged

PREVIEW_ROWS = 8
_LONG_NUMBER = r"^(-?\d+\.\d{4})\d+(e[-+]\d+|)$"
_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
_TEMPLATES.filters["file_name"] = lambda path: Path(path).name


def report(notebook: NotebookNode, record: Mapping[str, Any]) -> str:
    """A self-contained page, if the notebook has a cell tagged `report-top`. Else, the notebook as it is.

    The report shows no code. It starts with the cells tagged `report-top`, then those tagged `report`. A
    section that was skipped keeps only its heading and the reason.
    """
    from nbconvert import HTMLExporter  # slow to import

    if not any(tagged(cell, "report-top") for cell in notebook.cells):
        return HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": record["notebook"]}})[0]
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )

    def rendered(tag: str) -> str:
        part = copy.deepcopy(notebook)
        part.metadata.pop("widgets", None)  # the state of the progress bars
        part.cells = [cell for cell in part.cells if tagged(cell, tag)]
        for cell in (cell for cell in part.cells if cell.cell_type == "code"):
            cell.outputs = [output for output in cell.outputs if not is_noise(output)]
        for opening, cell in pairwise(list(part.cells)):
            for output in (
                output for output in cell.get("outputs", ()) if output.get("metadata", {}).get("skipped")
            ):
                heading = html.escape(opening.source.partition("\n")[0].lstrip("# "))
                output.data["text/html"] = (
                    f'<p class="skipped"><b>{heading}</b> {html.escape(output.data["text/plain"])}</p>'
                )
                part.cells.remove(opening)
        return exporter.from_notebook_node(part)[0]

    page = _TEMPLATES.get_template("report.html")
    return page.render(top=rendered("report-top"), body=rendered("report"), record=record)


def is_noise(output: NotebookNode) -> bool:
    """Progress bars are of no use in a report, and a warning would show folders of this machine."""
    return output.get("name") == "stderr" or any("widget-view" in kind for kind in output.get("data", ()))


def index_page(
    title: str, runs: pd.DataFrame, results: pd.DataFrame, files: Mapping[str, Sequence[str]]
) -> str:
    """A line and links for each run, and the first rows of each kind of table."""
    previews = []
    for (notebook, name), table in results.groupby(["notebook", "table"], sort=False):
        filled = table.drop(columns=["run", "notebook", "table"]).replace("", None).dropna(axis=1, how="all")
        short = filled.head(PREVIEW_ROWS).fillna("").replace(_LONG_NUMBER, r"\1…\2", regex=True)
        previews.append((f"{notebook}: {name}", len(table), short.to_html(index=False, border=0)))
    page = _TEMPLATES.get_template("index.html")
    return page.render(title=title, runs=runs.to_dict("records"), previews=previews, files=files)
