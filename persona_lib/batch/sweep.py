"""Run a sweep, or the part of it that is left, and gather its results."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from persona_lib.batch.sweep_file import Run, read_sweep
from persona_lib.batch.workers import run_locally, run_on_dask
from persona_lib.errors import InputError
from persona_lib.runs.folder import OutputFolder, files_in, reserved
from persona_lib.runs.job import RUN_FILES
from persona_lib.runs.markup import PAGES
from persona_lib.runs.pages import index_page, linked_pages
from persona_lib.storage.writing import write_table


def run_sweep(
    path: Path,
    out: Path,
    at_once: int | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = print,
) -> dict[str, str]:
    """Do the runs that are unfinished or whose inputs changed. Gives the error of each run that failed."""
    runs = read_sweep(path)
    OutputFolder(out).check_free(["index.html", "results.csv", "runs.csv", f"{PAGES}/**/*.html"])
    with reserved(out) as scratch:
        folders = {run.name: OutputFolder(out / "runs" / run.name) for run in runs}
        left = {run.name: run.job for run in runs if not folders[run.name].holds(run.job.key)}
        for name in left:
            folders[name].check_free(RUN_FILES)
        say(f"{len(runs)} runs: {len(runs) - len(left)} already done, {len(left)} to do.")

        errors: dict[str, str] = {}
        if left:
            finished = run_on_dask(left, scheduler) if scheduler else run_locally(left, at_once, scratch)
            for count, (name, outcome) in enumerate(finished, start=1):
                error = outcome.error
                try:
                    folders[name].publish(outcome.files, None if error else left[name].key)
                except InputError as refusal:
                    error = f"InputError: {refusal}"
                if error:
                    errors[name] = error
                say(f"[{count}/{len(left)}] {name}: {f'FAILED. {error}' if error else 'done'}")

        _summarise(path.stem, runs, folders, errors, scratch / "summary")
        executed = defaultdict(list)
        for run in (run for run in runs if run.name not in errors):
            executed[run.notebook].append(folders[run.name].path / "notebook.ipynb")
        linked = linked_pages({run.notebook: run.job.notebook for run in runs}.values(), executed)
        OutputFolder(out).publish(files_in(scratch / "summary") | linked)
    return errors


def _cause(error: str) -> str:
    """An error without an exception's own message, which can quote a person's id or answers."""
    return re.sub(r"(?s): .*", " (its message is in the terminal only)", error)


def _as_written(path: Path) -> pd.DataFrame:
    """A CSV file as text, so that no id or digit changes on its way into the gathered table."""
    try:
        return pd.read_csv(path, dtype=str, keep_default_na=False)
    except pd.errors.EmptyDataError:
        return pd.DataFrame()


def _summarise(
    title: str, runs: Sequence[Run], folders: Mapping[str, OutputFolder], errors: dict[str, str], to: Path
) -> None:
    """Write runs.csv, results.csv and index.html."""
    own = {"run", "notebook", "status", "error", "table"}
    rows = [
        {"run": run.name, "notebook": run.job.name}
        | {
            f"parameter_{name}" if name in own else name: value
            if isinstance(value, str)
            else json.dumps(value)
            for name, value in run.given.items()
        }
        for run in runs
    ]
    listed = pd.DataFrame(rows).fillna("")
    listed["status"] = ["failed" if run.name in errors else "done" for run in runs]
    listed["error"] = [_cause(errors.get(run.name, "")) for run in runs]
    write_table(listed, to / "runs.csv")

    labels = _as_written(to / "runs.csv").drop(columns=["status", "error"])
    tables, previews = [labels.iloc[:0].assign(table="")], defaultdict(list)
    for run, label in zip(runs, labels.to_dict("records"), strict=True):
        folder = folders[run.name]
        for file in sorted(map(Path, () if run.name in errors else folder.written)):
            if file.parent.name == "results" and file.suffix == ".csv":
                table = _as_written(folder.path / file).rename(
                    columns={name: f"result_{name}" for name in tables[0]}
                )
                tables.append(table.assign(**label, table=file.stem))
                given = [name for name in list(label)[2:] if label[name]]
                previews[f"{run.job.name}: {file.stem}"].append(tables[-1][[*given, *table]])
    pd.concat(tables, ignore_index=True).to_csv(to / "results.csv", index=False)
    written = {name: list(folder.written) for name, folder in folders.items()}
    (to / "index.html").write_text(index_page(title, listed, previews, written), encoding="utf-8")
