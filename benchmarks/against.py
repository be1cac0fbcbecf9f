"""What a newcomer waits for first, here and in another checkout of osnrbench, with default settings.

    python benchmarks/against.py CHECKOUT

Each checkout gets an empty cache of datasets and of compiled kernels, as after installing.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from measure import command

HERE = Path(__file__).resolve().parents[1]
FIRST_LINE = ("evaluate", "constellations", "--model", "sa-resnet")


def seconds_by_job(checkout, work):
    data = work / "data"
    os.environ.update(PYTHONPATH=str(checkout), OSNRBENCH_HOME=str(data), NUMBA_CACHE_DIR=str(work / "kernels"))
    seconds = {"The README's first line": command(*FIRST_LINE).seconds}
    shutil.rmtree(data)
    seconds["… with warm kernels"] = command(*FIRST_LINE).seconds

    def train_lstm(epochs):
        return command("train", "lstm", "--set", f"epochs={epochs}", "--out", work / f"lstm-{epochs}").seconds

    command("generate", "sequences-guard")
    seconds["An epoch of lstm"] = train_lstm(2) - train_lstm(1)
    return seconds


def timed(checkout):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return seconds_by_job(checkout, Path(folder))


if __name__ == "__main__":
    other = Path(sys.argv[1]).resolve()
    ours = timed(HERE)
    theirs = timed(other)
    for job in ours:
        print(f"{job}: {ours[job]:.1f} s, {other} {theirs[job]:.1f} s: ratio {ours[job] / theirs[job]:.2f}")
