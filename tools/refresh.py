"""Rerun chapters at their defaults, in place, and redraw their figures.

python tools/refresh.py 03 04    these chapters
python tools/refresh.py          all but the replication, which needs the real datasets
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from persona_lib.runs.pages import is_progress

ROOT = Path(__file__).resolve().parents[1]
NEEDS_REAL_DATA = "09"
WIDGET = "application/vnd.jupyter.widget-view+json"
LOCAL_PATH = re.compile(r"(?<![\w./:-])/(?:home|Users|root|tmp|work|opt|usr|var|mnt|private)/|\b[A-Z]:\\\w")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def local_paths(notebook):
    """Each line of source or output that names a folder of one machine."""
    texts = [cell.source for cell in notebook.cells]
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        texts += [output.get("text", ""), output.get("data", {}).get("text/plain", "")]
    return [line for text in texts for line in text.splitlines() if LOCAL_PATH.search(line)]


def clean(notebook):
    """Leave only what would be the same on any machine."""
    notebook.metadata = nbformat.from_dict(METADATA)
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({"tags": tags} if (tags := cell.metadata.get("tags")) else {})
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), start=1):
        cell.execution_count = count
        cell.outputs = [output for output in cell.outputs if not is_progress(output)]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET, None)
            if "execution_count" in output:
                output.execution_count = count
    return notebook


def refresh(path, figures):
    """Replace a notebook and its figures, only if all of it runs."""
    import papermill  # slow to import, and the tests need only the checks above

    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = nbformat.from_dict(METADATA)
    with tempfile.TemporaryDirectory() as drawn:
        try:
            folders = {"figures_dir": drawn}
            if path.name.startswith(NEEDS_REAL_DATA):  # for tools/results.py
                folders["results_dir"] = str(ROOT / "build" / "replication")
            notebook = papermill.execute_notebook(
                notebook, None, folders, progress_bar=False, cwd=path.parent
            )
        except papermill.PapermillExecutionError as error:
            sys.exit(f"{path.name} is left as it was, because a cell failed:{error}")
        if found := local_paths(clean(notebook)):
            sys.exit(f"{path.name} is left as it was, because it shows local paths:\n" + "\n".join(found))
        for stale in figures.glob(f"{path.name[:2]}_*.png"):
            stale.unlink()
        figures.mkdir(exist_ok=True)
        for figure in Path(drawn).glob("*.png"):
            shutil.copyfile(figure, figures / figure.name)
    nbformat.write(notebook, path)


def main(numbers):
    chapters = {path.name[:2]: path for path in sorted(ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"))}
    if unknown := [number for number in numbers if number not in chapters]:
        sys.exit(f"There is no chapter {', '.join(unknown)}. Choose from {', '.join(chapters)}.")
    for number in numbers or [number for number in chapters if number != NEEDS_REAL_DATA]:
        print(f"Running {chapters[number].name}", flush=True)
        refresh(chapters[number], ROOT / "figures")


if __name__ == "__main__":
    main(sys.argv[1:])
