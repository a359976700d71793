"""Progress in a pipe or a log. Each step here lasts until it has been reported."""

import io
import re
import sys
import threading
from types import SimpleNamespace

import nbformat
import pytest

from persona_lib import progress as module
from persona_lib.progress import progress
from persona_lib.runs.job import JobMaker
from tests.test_sweep import wait_for


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(module, "FIRST_LINE", 0)
    monkeypatch.setattr(module, "BETWEEN_LINES", 0.01)
    monkeypatch.delenv("TQDM_DISABLE", raising=False)


def test_a_log_gets_plain_lines_in_the_middle_of_a_step(eager, monkeypatch):
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    for fold in progress("ab", "Folds"):
        with progress(None, "Tuning") as bar:
            bar.update(3)
            if fold == "b":
                wait_for(lambda: "] Folds 1/2 > Tuning 3\n" in log.getvalue())
    assert re.fullmatch(r"(\[\d+:\d\d\] Folds [012]/2( > Tuning [03])?\n)+", log.getvalue())


def test_work_that_fails_stops_reporting(eager):
    threads = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        for step in progress([1, 0], "Steps"):
            (reporter,) = set(threading.enumerate()) - threads
            1 / step
    wait_for(lambda: not reporter.is_alive())


def test_a_run_reports_its_step_and_keeps_the_lines_out_of_its_files(
    eager, monkeypatch, tmp_path, write_notebook
):
    code = f"""
import os, time
from persona_lib.progress import progress
for fold in progress(range(3), "Fol" + "ds"):
    for _ in range(2000 * (fold == 1)):
        time.sleep(0 if os.path.exists({str(tmp_path / "seen")!r}) else 0.05)
"""
    job = JobMaker(tmp_path).job(write_notebook(tmp_path / "toy.ipynb", "seed = 0", code), {"seed": 1})
    job.notebook.cells.insert(1, nbformat.v4.new_markdown_cell("## The \x1bdecision\nWords."))

    def write(line):
        if line.endswith("] Study, cell 4/4 > The decision > Folds 1/3\n"):
            (tmp_path / "seen").touch()

    monkeypatch.setattr(module, "sys", SimpleNamespace(stderr=SimpleNamespace(write=write, flush=int)))
    outcome = job.run(label="Study")
    assert not outcome.error and (tmp_path / "seen").exists()
    assert not any(b"Folds" in content for content in outcome.files.values())
