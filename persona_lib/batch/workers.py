"""Where a sweep's jobs run: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Iterator, Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from persona_lib.errors import InputError
from persona_lib.progress import reporting
from persona_lib.runs.job import Job, Outcome

Finished = Iterator[tuple[str, Outcome]]


def cores() -> int:
    """The cores that this process may use, or fewer if `NUMBA_NUM_THREADS` says so."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, int(os.environ.get("NUMBA_NUM_THREADS") or usable))


def _attempt(name: str, job: Job, threads: int, scratch: Path | None = None) -> Outcome:
    try:
        return job.run(threads, name, scratch)
    except Exception as error:  # whatever it was, the other runs go on
        return Outcome({}, f"{type(error).__name__}: {error}")


def run_locally(jobs: Mapping[str, Job], at_once: int | None = None, scratch: Path | None = None) -> Finished:
    """Each job as it finishes. The kernels divide the cores between them."""
    workers = min(at_once or cores(), len(jobs))
    threads = max(1, cores() // workers)
    # These threads only wait for kernels. Unlike an executor's, they do not hold up an interrupted process.
    with ThreadPool(workers) as pool:
        yield from pool.imap_unordered(
            lambda name: (name, _attempt(name, jobs[name], threads, scratch)), jobs
        )


def run_on_dask(jobs: Mapping[str, Job], scheduler: str) -> Finished:
    """Each job takes one thread of a worker. If the worker is lost, Dask gives the job to another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with `pip install distributed`.") from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address ({error}).") from error
    names: dict[Any, str] = {}
    with client, reporting(lambda: f"Waiting for the cluster: {len(names):,} of {len(jobs):,} runs are left"):
        names = {client.submit(_attempt, name, job, 1, pure=False): name for name, job in jobs.items()}
        for future in as_completed(list(names), loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # such as a job that killed one worker after another
                outcome = Outcome({}, f"The cluster lost this run. {type(error).__name__}: {error}")
            yield names.pop(future), outcome
            future.release()
