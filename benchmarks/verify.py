"""CPU time of `leaderboard verify` on one dataset, on a copy of the leaderboard.

    python benchmarks/verify.py [DATASET] [--against CHECKOUT]

With --against, another checkout verifies its own leaderboard in the same run, and the ratio is printed.
"""

import argparse
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from measure import command

HERE = Path(__file__).resolve().parents[1]


def cpu_seconds(checkout, dataset):
    os.environ["PYTHONPATH"] = str(checkout)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(checkout / "leaderboard", "leaderboard")
        usage = command("leaderboard", "verify", "--dataset", dataset)
    print(f"{checkout}: {usage.cpu_seconds:.1f} s of CPU, {usage.seconds:.0f} s, {usage.peak_mb:.0f} MB", flush=True)
    return usage.cpu_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="constellations")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    ours = cpu_seconds(HERE, arguments.dataset)
    if arguments.against:
        theirs = cpu_seconds(arguments.against.resolve(), arguments.dataset)
        print(f"ratio {ours / theirs:.2f}")
