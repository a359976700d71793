"""One run of one notebook: what it depends on, how it is executed, and the record that it leaves."""

import hashlib
import json
import os
import platform
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from persona_lib.errors import InputError
from persona_lib.runs.folder import Files, checksum, files_in
from persona_lib.runs.parameters import check_parameters, defaults, read_notebook
from persona_lib.shipping import PACKAGE

#: Parameters that every run gets, if its notebook has them. They lie inside the run's own folder.
OUTPUTS = {"figures_dir": "figures", "results_dir": "results", "model_file": "model.npz"}
#: The files that a run is expected to write.
RUN_FILES = (
    "notebook.ipynb",
    "failed.ipynb",
    "report.html",
    "record.json",
    "model.npz",
    "figures/*.png",
    "figures/*.pdf",
    "results/*.csv",
    "results/*.tex",
)
_PACKAGES = ("persona-lib", "numpy", "scipy", "pandas", "numba", "matplotlib", "papermill")


@cache
def library_checksum() -> str:
    """It changes with any edit to this library, which a version number does not."""
    return hashlib.sha256("".join(map(checksum, sorted(PACKAGE.rglob("*.py")))).encode()).hexdigest()


@dataclass(frozen=True)
class Outcome:
    """What a run wrote. `error` is empty if it ran to the end."""

    files: Files
    error: str = ""


@dataclass(frozen=True)
class Job:
    """A notebook, its parameters, and the checksums of its input files and modules, and of this library."""

    name: str
    notebook: NotebookNode
    parameters: dict[str, Any]
    inputs: dict[str, str]
    library: str
    imports_from: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Equal keys mean that a finished run need not be done again."""
        parts = [[cell.source for cell in self.notebook.cells], self.parameters, self.inputs, self.library]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def run(self, threads: int | None = None, label: str = "", scratch_in: Path | None = None) -> Outcome:
        """Execute in an empty folder, so that an attempt that is killed leaves nothing among the results."""
        from persona_lib.runs.kernel import execute  # slow to import, and a finished sweep does without

        if library_checksum() != self.library:
            return Outcome({}, "This worker has another persona_lib. Install the same on every machine.")
        for path, expected in self.inputs.items():
            if not Path(path).is_file() or checksum(Path(path)) != expected:
                return Outcome({}, f"{path} has changed since the start, or this worker cannot see it.")
        started, clock = datetime.now(UTC), time.monotonic()
        with tempfile.TemporaryDirectory(prefix="persona-", dir=scratch_in) as scratch:
            executed, error = execute(
                self.notebook, self.parameters, Path(scratch), threads, label or self.name, self.imports_from
            )
            files = files_in(Path(scratch))
        if error:
            return Outcome({"failed.ipynb": files["notebook.ipynb"]}, error)
        from persona_lib.runs.pages import report

        record = self._record(started, time.monotonic() - clock)
        files["record.json"] = json.dumps(record, indent=2, ensure_ascii=False).encode()
        files["report.html"] = report(executed, record).encode()
        return Outcome(files)

    def _record(self, started: datetime, seconds: float) -> dict[str, Any]:
        parameters = json.loads(json.dumps(defaults(self.notebook) | self.parameters, default=repr))
        return {
            "notebook": self.name,
            "parameters": parameters,
            "seed": parameters.get("seed"),
            "inputs_sha256": self.inputs,
            "library_sha256": self.library,
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
            "platform": platform.platform(),
            "started": started.isoformat(timespec="seconds"),
            "seconds": round(seconds, 1),
        }


class JobMaker:
    """Makes checked jobs, and reads each notebook and input file once however many jobs share it."""

    def __init__(self, base: Path) -> None:
        self.base = base
        self.read, self._checksum = cache(read_notebook), cache(checksum)

    def input_file(self, name: str) -> Path | None:
        """The file that a parameter's text names, counting from `base`, if there is one."""
        if not {".", "/", os.sep} & set(name):  # a plain word, such as "music", is a setting
            return None
        try:
            return (self.base / name).resolve() if (self.base / name).is_file() else None
        except OSError:  # too long to be a file's name
            return None

    def job(self, path: Path, given: Mapping[str, Any]) -> Job:
        """Text that names a file becomes its full path, and the file becomes an input."""
        notebook, inputs = self.read(path), {}
        declared = defaults(notebook)
        check_parameters(given, declared, path.name)
        if fixed := OUTPUTS.keys() & given.keys():
            raise InputError(f"Leave out {min(fixed)}: each run writes to a folder of its own.")

        def resolved(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: resolved(part) for key, part in value.items()}
            if isinstance(value, list):
                return [resolved(part) for part in value]
            if isinstance(value, str) and (file := self.input_file(value)):
                inputs[str(file)] = self._checksum(file)
                return str(file)
            return value

        file_defaults = {k: v for k, v in declared.items() if isinstance(v, str) and self.input_file(v)}
        outputs = {name: place for name, place in OUTPUTS.items() if name in declared}
        parameters = resolved(dict(sorted((file_defaults | dict(given)).items()))) | outputs
        return Job(path.stem, notebook, parameters, inputs, library_checksum())
