"""Read a sweep file into checked jobs. docs/batch.md describes the format."""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import yaml

from persona_lib.batch.own_code import OwnCode
from persona_lib.errors import InputError, check_choice, some
from persona_lib.runs.job import Job, JobMaker
from persona_lib.runs.parameters import check_parameters
from persona_lib.shipping import chapters

MOST_RUNS = 10_000
_SETTINGS = ("parameters", "grid", "seeds")
# The chapters' parameters that default to None, each with a value of the type that it takes.
_OPTIONAL = {"users": 0, "min_likes": 0, "effect": 0.0, "shared": 0.0, "threshold": 0.0, "target": ""}
_DATA_FILE = re.compile(r"\.(csv|tsv|xlsx?|parquet|sav|dta|jsonl|npz)(\.\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Run:
    """A job, with its parameters as the sweep file gave them."""

    job: Job
    given: dict[str, Any]
    notebook: str

    @property
    def name(self) -> str:
        """Its folder's name, which stays the same as the grid grows or shrinks."""
        words = "-".join([self.job.name, *(f"{name}={value}" for name, value in sorted(self.given.items()))])
        digest = hashlib.sha256(json.dumps([self.notebook, sorted(self.given.items())]).encode())
        return f"{re.sub(r'[^A-Za-z0-9_.=-]+', '_', words)[:80]}-{digest.hexdigest()[:8]}"


class _Loader(yaml.SafeLoader):
    """Plain values as JSON spells them. PyYAML would read 1e-3 as text, 010 as eight and `no` as false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        if repeated := [name for position, name in enumerate(names) if name in names[:position]]:
            raise InputError(f"{repeated[0]!r} is set twice in one place. Keep one.")
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"[Tt]rue|[Ff]alse",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_sweep(path: Path) -> list[Run]:
    """Every run that the file asks for, in its order. Any mistake in it is raised here."""
    try:
        sweep = _section(yaml.load(path.read_bytes(), _Loader), ("notebooks", *_SETTINGS))
        if not isinstance(sweep.get("notebooks"), list) or not sweep["notebooks"]:
            raise InputError("List the notebooks to run, such as `notebooks: [03_personality_mf]`.")
        maker, shipped = JobMaker(path.parent), chapters()
        runs: dict[str, Run] = {}
        own_code = OwnCode(path.parent)
        for entry in sweep["notebooks"]:
            entry = entry if isinstance(entry, dict) else {"notebook": entry}
            entry = _section(entry, ("notebook", *_SETTINGS))
            if "notebook" not in entry:
                raise InputError("Each entry under notebooks needs a line such as `notebook: 03`.")
            name = str(entry["notebook"])
            own = maker.input_file(name)
            notebook = own or _chapter(name)
            axes = _axes(sweep) | _axes(entry)
            if len(runs) + math.prod(map(len, axes.values())) > MOST_RUNS:
                raise InputError(f"The grid has more than {MOST_RUNS:,} runs. Split it into several sweeps.")
            for values in product(*axes.values()):
                given = dict(zip(axes, values, strict=True))
                _check_files(given, maker)
                if notebook.stem in shipped:
                    _check_chapter(given, notebook.name)
                job = own_code.add_to(maker.job(notebook, given), own)
                run = Run(job, given, name if own else notebook.stem)
                runs[run.name] = run
        own_code.check_names()
    except (InputError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from error
    return list(runs.values())


def _section(section: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(section, dict):
        raise InputError(f"Expected `name: value` lines for {some(keys)}.")
    for key in section:
        check_choice("key", key, keys)
    return section


def _chapter(name: str) -> Path:
    """A shipped notebook, by its number or its name."""
    shipped = chapters()
    stem = {stem[:2]: stem for stem in shipped}.get(name.zfill(2), name.removesuffix(".ipynb"))
    check_choice("notebook (it is no file beside the sweep, nor a chapter)", stem, shipped)
    return shipped[stem]


def _axes(section: dict[str, Any]) -> dict[str, list[Any]]:
    """Each parameter's list of values. A fixed parameter has a list of one."""
    fixed, grid = section.get("parameters") or {}, section.get("grid") or {}
    if not isinstance(fixed, dict) or not isinstance(grid, dict):
        raise InputError("parameters and grid hold `name: value` lines.")
    seeds = {"seed": section["seeds"]} if "seeds" in section else {}
    if twice := fixed.keys() & grid.keys() | (fixed | grid).keys() & seeds.keys():
        raise InputError(f"{some(twice)} is set twice in one place. Keep one.")
    for name, values in (grid | seeds).items():
        if not isinstance(values, list) or not values:
            raise InputError(f"The values of {name} must be a list such as [0, 1, 2], not {values!r}.")
    return {name: [value] for name, value in fixed.items()} | grid | seeds


def _check_chapter(given: dict[str, Any], notebook: str) -> None:
    """What we know of our own notebooks, beyond the types of their defaults."""
    optional = {name: given[name] for name in _OPTIONAL if given.get(name) is not None}
    check_parameters(optional, _OPTIONAL, notebook)
    for name, value in given.items():
        if name in ("dataset", "likes_dataset") and value and not str(value).lower().endswith(".npz"):
            from persona_lib.datasets.catalogue import DATASETS  # slow to import

            check_choice("dataset", value, DATASETS)


def _check_files(given: dict[str, Any], maker: JobMaker) -> None:
    for name, value in given.items():
        if isinstance(value, str) and _DATA_FILE.search(value) and not maker.input_file(value):
            raise InputError(f"{name}: there is no file {value!r}. Paths count from the sweep file's folder.")
