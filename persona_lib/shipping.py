"""The notebooks and example files that come with the package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package. In a checkout they lie beside it.
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
EXAMPLE = ROOT / "data" / "example"


def chapters() -> dict[str, Path]:
    """Each shipped notebook, by its name without the ending."""
    return {path.stem: path for path in sorted(ROOT.glob("notebooks/*.ipynb"))}


def shipped(name: str) -> Path | None:
    """The file that has this path in a checkout, if it is among those that the chapters may link to."""
    parts = name.split("/")
    if ".." in parts or parts[0] not in ("notebooks", "docs", "data", "sweeps", "figures", PACKAGE.name):
        return None
    path = (PACKAGE.parent if parts[0] == PACKAGE.name else ROOT) / name
    return path if path.is_file() else None
