"""`persona study`: chapter 10 on a researcher's own files."""

import sys
from pathlib import Path
from typing import Any

import nbformat

from persona_lib.errors import InputError
from persona_lib.runs.folder import OutputFolder, reserved
from persona_lib.runs.job import RUN_FILES, JobMaker, Outcome
from persona_lib.runs.parameters import tagged
from persona_lib.shipping import chapters


def main(out: Path, **options: Any) -> int:
    """Run the chapter with the options as its parameters, and print the advice and the verdict."""
    out, given = out.absolute(), {name: value for name, value in options.items() if value is not None}
    files = given.keys() & {"likes", "traits", "item_names", "item_attributes"}
    if len(given.get("attributes", ())) == 1 and Path(given["attributes"][0]).expanduser().is_file():
        given["attributes"], files = given["attributes"][0], files | {"attributes"}
    if Path(given.get("questionnaire", "")).suffix:
        files.add("questionnaire")
    given |= {name: _existing(given[name]) for name in files}
    if "items" not in given:  # in a survey, sources are columns
        given["sources"] = {name: _existing(file) for name, file in given.get("sources", {}).items()}
    job = JobMaker(Path()).job(chapters()["10_your_data"], given)
    OutputFolder(out).check_free(RUN_FILES)
    with reserved(out) as scratch:
        outcome = job.run(label="Study", scratch_in=scratch)
        return _publish(outcome, job.key, out)


def _publish(outcome: Outcome, key: str, out: Path) -> int:
    from persona_lib.runs.pages import is_noise  # imported by now, while the kernel started

    folder = OutputFolder(out)
    if outcome.error.startswith("InputError: "):
        raise InputError(outcome.error.removeprefix("InputError: "))
    if outcome.error:
        folder.publish(outcome.files, keep_earlier=True)
        print(f"persona: the study failed. {outcome.error}\nSee {out / 'failed.ipynb'}", file=sys.stderr)
        return 1
    folder.publish(outcome.files, key)
    cells = nbformat.reads(outcome.files["notebook.ipynb"].decode(), as_version=4).cells
    outputs = (
        output
        for tag in ("report-top", "printed")
        for cell in cells
        if tagged(cell, tag)
        for output in cell.outputs
    )
    shown = (output.data for output in outputs if "data" in output and not is_noise(output))
    sentences = dict.fromkeys(data["text/plain"] for data in shown if "image/png" not in data)
    print(
        *(line for line in sentences if not line.startswith("Picture: ")),
        f"Open {out / 'report.html'}",
        sep="\n",
    )
    return 0


def _existing(name: str) -> str:
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"{name}: there is no such file. Check the path.")
    return str(path.absolute())
