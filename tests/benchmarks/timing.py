"""Clocks for the benchmarks, and the datasets that they share."""

import contextlib
import io
import os
import subprocess
import sys
import time
from functools import cache

from tests.benchmarks.shapes import named

load = cache(named)


def timed(work, repeats=1):
    """The least seconds that `work` took, and its last result. The peers' progress bars are dropped."""
    seconds = []
    for _ in range(repeats):
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - start)
    return min(seconds), result


def in_new_process(setup, work, cwd=None, **environment):
    """The seconds that `work` takes after `setup`, and the whole process's peak memory in GB (Linux)."""
    script = (
        f"import time\n{setup}\nstart = time.perf_counter()\n{work}\nseconds = time.perf_counter() - start\n"
        "peak = next(line for line in open('/proc/self/status') if line.startswith('VmHWM'))\n"
        "print(seconds, int(peak.split()[1]) / 1e6)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | environment, cwd=cwd, text=True
    )
    return tuple(map(float, output.splitlines()[-1].split()))
