"""Compile kernels, and run blocks of array work on all cores.

The kernels and BLAS release the GIL, so plain threads are enough. Callers cut their blocks from the
data alone, never from the number of threads, which keeps results the same on any number of cores.
`NUMBA_NUM_THREADS` sets how many are used.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from persona_lib.progress import progress

Block = TypeVar("Block")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_blas = cache(ThreadpoolController)
_this_thread = threading.local()


class lazy(cached_property[Result]):
    """`cached_property` without Python 3.11's lock, which makes every fold wait for every other."""

    def __init__(self, method: Callable[[Any], Result]) -> None:
        super().__init__(method)
        self.lock = nullcontext()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba, and cache the result if there is a folder to write it to."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")


@cache
def _pool(process: int) -> tuple[ThreadPoolExecutor, set[Future[None]]]:
    """A pool and its unfinished jobs, per process: a forked child inherits the object but not its threads."""
    return ThreadPoolExecutor(THREADS), set()


def blas_threads(limit: int) -> AbstractContextManager[Any]:
    """Limit BLAS within a `with` block. Its idle threads spin, and would take the cores from ours."""
    if getattr(_this_thread, "calls", ()):  # the limit is the whole process's, and `in_parallel` holds it
        return nullcontext()
    return _blas().limit(limits=limit, user_api="blas")


def in_parallel(
    work: Callable[[Block], Result], blocks: Sequence[Block], in_turn: bool = False
) -> list[Result]:
    """`work` applied to each block, in the blocks' order. It may itself call this, and idle cores join in."""
    if len(blocks) < 2 or in_turn:
        return [work(block) for block in blocks]
    if THREADS == 1:
        with blas_threads(1):
            return [work(block) for block in blocks]
    outer, (pool, jobs) = getattr(_this_thread, "calls", ()), _pool(os.getpid())
    waiting, over = iter(list(enumerate(blocks))), threading.Event()
    results: list[Any] = [None] * len(blocks)

    def take_blocks() -> None:
        _this_thread.calls = (*outer, over)
        try:
            for place, block in waiting:
                if over.is_set():
                    return
                if any(call.is_set() for call in outer):  # it failed or was interrupted
                    raise CancelledError
                results[place] = work(block)
        except CancelledError:
            if not over.is_set():
                raise
        except BaseException:
            over.set()
            raise
        finally:
            _this_thread.calls = outer

    with blas_threads(1):
        # A job that queued behind busy workers would keep its arrays alive until the outer call ended.
        count = min(THREADS - len(jobs), len(blocks) - 1) if outer else min(THREADS, len(blocks))
        helpers = [pool.submit(take_blocks) for _ in range(count)]
        for helper in helpers:
            jobs.add(helper)
            helper.add_done_callback(jobs.discard)
        try:
            if outer:  # a worker that only waited on its own pool could hang
                take_blocks()
                helpers = [helper for helper in helpers if not helper.cancel()]
            for helper in helpers:
                helper.result()
        finally:
            over.set()
    return results


def counted(
    work: Callable[[Block], Result], blocks: Sequence[Block], label: str, in_turn: bool = False
) -> list[Result]:
    """`in_parallel` for long work, such as folds, with its progress shown."""
    with progress(None, label, len(blocks)) as bar:

        def step(block: Block) -> Result:
            result = work(block)
            bar.update()
            return result

        return in_parallel(step, blocks, in_turn)


def row_blocks(rows: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` rows."""
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
