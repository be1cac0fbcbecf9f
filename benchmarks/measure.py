"""Timing a command in a process of its own."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest single process


def command(*arguments, python=False):
    start = time.perf_counter()
    prefix = [sys.executable, "-c"] if python else [sys.executable, "-m", "osnrbench"]
    process = subprocess.Popen([*prefix, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors.decode())
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
