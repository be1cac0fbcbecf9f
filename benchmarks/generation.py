"""CPU time per added example against the peer chains; with --scaling, one worker against two on the whole dataset.

python benchmarks/generation.py [--scaling]
"""

import os
import statistics
import sys
import tempfile
import timeit
import warnings
from time import process_time

from measure import ONE_THREAD, command

os.environ.update(ONE_THREAD)
warnings.simplefilter("ignore")
import peers  # noqa: E402


def generate(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        return command("generate", *arguments, "--out", folder)


for name, unit, units_per_capture, small, large in [
    ("constellations", "example", 96, 2, 22),
    ("sequences", "1,000 windows", 110 * 15 / 1000, 9, 135),
]:
    peer = getattr(peers, name)()
    peer()
    theirs = statistics.median(timeit.repeat(peer, number=1, repeat=25, timer=process_time)) * 1e3
    job = [name, "--split", "train", "--workers", 1, "--set"]
    _, few, many = (generate(*job, f"splits.train.captures={captures}") for captures in (1, small, large))
    ours = (many.cpu_seconds - few.cpu_seconds) / (large - small) / units_per_capture * 1e3
    print(f"{name}: {ours:.2f} ms per {unit}, peer {theirs:.1f} ms: {theirs / ours:.1f} times as fast")

if "--scaling" in sys.argv:
    rounds = [[generate("constellations", "--workers", workers).seconds for workers in (1, 2)] for _ in range(3)]
    one, two = map(min, zip(*rounds, strict=True))
    print(f"best of three: one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")
