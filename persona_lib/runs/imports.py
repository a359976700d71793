"""The user's own modules: where a run finds them, and which of them it depends on."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

#: Set for a kernel: the folders that it may import from, as JSON.
FOLDERS = "PERSONA_IMPORTS_FROM"
# Patterns, where a parser would stop at a notebook's magics and miss `import_module("mine")`.
_IMPORTS = re.compile(
    r"""\bfrom[ \t]+(\w+)[\w.]*[ \t]+import\b
      | (?:^|[;:])[ \t]*(?:%\w+[ \t]+)?import[ \t]+([\w., \t]+)
      | (?:import_module|__import__)\(\s*["'](\w+)
      | ["'](\w+)[\w.]*:\w+["']""",
    re.MULTILINE | re.VERBOSE,
)


def extend_path() -> None:
    """Put the folders where Jupyter puts a notebook's: after the standard library, before other packages."""
    place = next((n for n, folder in enumerate(sys.path) if _is_installed(Path(folder))), len(sys.path))
    sys.path[place:place] = json.loads(os.environ[FOLDERS])


def imported_by(code: str) -> set[str]:
    """The top-level modules that some code imports, or names as "module:name"."""
    clauses = ("".join(groups) for groups in _IMPORTS.findall(code.replace("\\\n", " ")))
    return {name for clause in clauses for name in re.findall(r"(?:^|,)\s*(\w+)", clause)}


def own_files(modules: Iterable[str], folders: Sequence[str]) -> list[Path]:
    """The source of those modules that are not installed, and of all such that they import. None is run.

    A package counts whole, which covers its relative imports.
    """
    left, seen, files = set(modules), {"persona_lib", "__main__", *sys.stdlib_module_names}, set[Path]()
    while left := left - seen:
        seen.add(name := left.pop())
        spec = PathFinder.find_spec(name, list(folders))
        if not (spec and spec.origin):  # a folder with no __init__.py gives way to an installed package
            elsewhere = find_spec(name)
            spec = elsewhere if elsewhere and elsewhere.origin else spec or elsewhere
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else ()
        for place in map(Path, filter(None, places)):
            if not _is_installed(place):
                for file in filter(Path.is_file, [place, *place.rglob("*.py")]):
                    files.add(file.resolve())
                    left |= imported_by(file.read_text("utf-8", errors="replace"))
    return sorted(files)


def _is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))
