"""The user's code in a sweep: its modules are inputs, and its models and metrics are tried before any run."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

from persona_lib.errors import InputError
from persona_lib.runs.folder import checksum
from persona_lib.runs.imports import FOLDERS, dependencies, extend_path, imported_by
from persona_lib.runs.job import Job

_distributions = cache(packages_distributions)


class OwnCode:
    """Gathers what the jobs of one sweep need, and reads each module once however many share it."""

    def __init__(self, sweep_folder: Path) -> None:
        self._folder = sweep_folder.resolve()
        self._needs = cache(_needs)
        self._imported_by = cache(imported_by)
        self._named: dict[tuple[str, ...], set[tuple[str, str]]] = {}

    def add_to(self, job: Job, own_notebook: Path | None) -> Job:
        """The job, with the folders that it may import from, and its modules among its inputs."""
        folders = tuple(
            dict.fromkeys(map(str, [*(own_notebook.parents[:1] if own_notebook else ()), self._folder]))
        )
        code = "\n".join(cell.source for cell in job.notebook.cells if cell.cell_type == "code")
        given = json.dumps(list(job.parameters.values()), ensure_ascii=False)
        modules = self._imported_by(code) | imported_by(given)
        if "import_module" in code or "__import__" in code:  # then any parameter may be a module's name
            modules |= set(re.findall(r'"(\w+)[\w.]*"', given))
        for name in ("models", "metrics"):
            if job.parameters.get(name) and f"own_{name}" in code:
                self._named.setdefault(folders, set()).add((name, json.dumps(job.parameters[name])))
        files, packages = self._needs(frozenset(modules), folders)
        return replace(job, inputs=job.inputs | files, versions=job.versions | packages, imports_from=folders)

    def check_names(self) -> None:
        """Make each model and metric once, in another process, so that no module of theirs stays here."""
        for folders, named in self._named.items():
            tried = subprocess.run(
                [sys.executable, "-P", "-X", "utf8", "-m", __name__],
                input=json.dumps(sorted(named)).encode(),
                env=os.environ | {FOLDERS: json.dumps(folders)},
                capture_output=True,
            )
            if tried.returncode:
                said = tried.stderr.decode(errors="replace").strip()
                raise InputError(said or "Python stopped while it imported your models or metrics.")


def _needs(modules: frozenset[str], folders: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """The checksums of the user's modules, and the versions of the packages that are imported."""
    files, installed = dependencies(modules, folders)
    packages = sorted({package for module in installed for package in _distributions().get(module, ())})
    return {str(file): checksum(file) for file in files}, {package: version(package) for package in packages}


def _try_names() -> None:
    from persona_lib.models.named import own_metrics, own_models
    from persona_lib.studies.metrics import check_metrics

    extend_path()
    try:
        for name, parameter in json.load(sys.stdin):
            if name == "models":
                for model in own_models(json.loads(parameter)).values():
                    model.clone()  # as every study does
            else:
                check_metrics(own_metrics(json.loads(parameter)) or "map")
    except InputError as error:
        sys.exit(f"{name}: {error}")


if __name__ == "__main__":
    _try_names()
