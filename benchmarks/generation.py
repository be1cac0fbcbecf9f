"""The generator's CPU time per example, against the peer chains and against another checkout.

    python benchmarks/generation.py [--scaling] [--against CHECKOUT]

--scaling also times the whole of `constellations` on one worker and on two. --against times both field datasets
here and in another checkout of osnrbench. Each time is the difference between a large and a small run of the
command, so it includes writing and leaves out start-up.
"""

import argparse
import contextlib
import os
import tempfile
import timeit
import warnings
from pathlib import Path
from time import process_time

from measure import ONE_THREAD, command

os.environ.update(ONE_THREAD)
warnings.simplefilter("ignore")
import peers  # noqa: E402

HERE = Path(__file__).parents[1]
PEER_REPEATS = 25
REPEATS = 3  # of which the quickest counts; the first may compile the kernels


def generate(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        return command("generate", *arguments, "--out", folder)


def milliseconds(dataset, cells, few, many):
    """CPU time per capture added to `train`, which has `cells` combinations of link, format and OSNR."""

    def cpu_seconds(captures):
        size = f"splits.train.captures={captures}"
        return generate(dataset, "--split", "train", "--workers", 1, "--set", size).cpu_seconds

    def least_seconds(captures):
        return min(cpu_seconds(captures) for _ in range(REPEATS))

    return (least_seconds(many) - least_seconds(few)) / ((many - few) * cells) * 1e3


def peer_milliseconds(job):
    job()
    return min(timeit.repeat(job, number=1, repeat=PEER_REPEATS, timer=process_time)) * 1e3


def report(what, ours, other, theirs):
    print(f"{what}: {ours:.2f} ms, {other} {theirs:.2f} ms: {theirs / ours:.1f} times as fast")


def against_peers():
    example = milliseconds("constellations", cells=96, few=2, many=32)
    report("one constellation example", example, "peer", peer_milliseconds(peers.constellations()))
    window = milliseconds("sequences", cells=110, few=9, many=405) / 15
    report("1,000 sequence windows", 1000 * window, "peer", peer_milliseconds(peers.sequences()))


def against_checkout(other):
    for dataset, size in ("constellations-field", (6, 10, 160)), ("sequences-field", (2, 100, 2100)):
        times = []
        for checkout in HERE, other:
            os.environ["PYTHONPATH"] = str(checkout)
            with contextlib.chdir(checkout):
                times.append(milliseconds(dataset, *size))
        report(f"one example of {dataset}", times[0], str(other), times[1])
    os.environ["PYTHONPATH"] = str(HERE)


def scaling():
    one = min(generate("constellations", "--workers", 1).seconds for _ in range(3))
    two = min(generate("constellations", "--workers", 2).seconds for _ in range(3))
    print(f"best of three: one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    against_peers()
    if options.against:
        against_checkout(options.against.resolve())
    if options.scaling:
        scaling()
