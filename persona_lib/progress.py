"""Progress of long work: a bar in a terminal or a notebook, and plain lines in a pipe or a log."""

import builtins
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import length_hint
from pathlib import Path
from typing import Any, Self

#: Set for an unattended kernel: the file from which its command reads what is under way.
STATUS_FILE = "PERSONA_STATUS_FILE"
FIRST_LINE, BETWEEN_LINES = 3.0, 10.0  # seconds


def progress(steps: Iterable[Any] | None, label: str, total: int | None = None) -> Any:
    """Count steps as tqdm does, and show nothing if they are quick. A label must hold no personal data."""
    is_watched = hasattr(builtins, "__IPYTHON__") or not sys.stderr or sys.stderr.isatty()
    if STATUS_FILE in os.environ or not is_watched:
        return _Counter(steps, label, total)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tqdm warns in a kernel that has no widgets, then falls back to text
        from tqdm.auto import tqdm
    return tqdm(steps, desc=label, total=total, delay=2, leave=False)


@contextmanager
def reporting(describe: Callable[[], str]) -> Iterator[None]:
    """Say on standard error what is under way, even in the middle of a long step."""
    started = time.monotonic()

    def say() -> None:
        minutes, seconds = divmod(round(time.monotonic() - started), 60)
        sys.stderr.write(f"[{minutes}:{seconds:02}] {describe()}\n")
        sys.stderr.flush()

    with ExitStack() if os.environ.get("TQDM_DISABLE") else _repeating(say, FIRST_LINE, BETWEEN_LINES):
        yield


@contextmanager
def _repeating(act: Callable[[], object], first: float, then: float) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        with suppress(OSError, ValueError):  # the work goes on when its reader has left
            wait = first
            while not done.wait(wait):
                act()
                wait = then

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


_open: list["_Counter"] = []


def _under_way() -> str:
    return " > ".join(f"{bar.desc} {bar.n:,}" + (f"/{bar.total:,}" if bar.total else "") for bar in _open[:])


class _Counter:
    """As much of a bar as its callers use. The outermost one reports for all that are open."""

    def __init__(self, steps: Iterable[Any] | None, label: str, total: int | None) -> None:
        self.steps, self.desc, self.n, self.total = steps, label, 0, total or length_hint(steps)
        self._reports = ExitStack()

    def __iter__(self) -> Iterator[Any]:
        with self:
            for step in self.steps if self.steps is not None else ():
                yield step
                self.n += 1

    def __enter__(self) -> Self:
        _open.append(self)
        self._reports.callback(_open.remove, self)
        if _open[0] is self and (file := os.environ.get(STATUS_FILE)):
            self._reports.callback(Path(file).write_text, "")
            self._reports.enter_context(_repeating(lambda: Path(file).write_text(_under_way()), 1, 1))
        elif _open[0] is self:
            self._reports.enter_context(reporting(_under_way))
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self, n: int = 1) -> None:
        if self not in _open:  # a download's bar is never entered
            self.__enter__()
        self.n += n

    def reset(self) -> None:
        self.n = 0

    def close(self) -> None:
        self._reports.close()
