"""`persona init`: the chapters, for a class."""

import shutil
from pathlib import Path

from persona_lib.errors import InputError, some
from persona_lib.shipping import ROOT


def main(folder: Path) -> int:
    """Copy the notebooks, with the files that they read or link to. Nothing in `folder` is replaced."""
    copies = {
        folder / source.relative_to(ROOT): source
        for part in ("notebooks", "data", "sweeps", "docs", "figures")
        for source in sorted((ROOT / part).rglob("*"))
        if source.is_file() and ".ipynb_checkpoints" not in source.parts
    }
    taken = [copy for copy in copies if copy.exists() and copy.read_bytes() != copies[copy].read_bytes()]
    if taken:
        raise InputError(f"Nothing was copied, as it would replace {some(taken)}. Choose another folder.")
    for copy, source in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    print(f"Copied. Open {folder / 'notebooks' / '00_overview.ipynb'} in Jupyter to begin.")
    return 0
