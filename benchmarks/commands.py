"""Seconds and peak memory of the commands on a small input, the usual one and ten times that, as Markdown.

python benchmarks/commands.py [small] [usual] [large]

The usual input is the 2,400 examples of the ranked split of `constellations`. Each size has its own recipe,
so nothing is cached between them. It needs 10 GB of temporary disk. `captures.py` times the other commands.
"""

import functools
import http.server
import os
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
from measure import command

from osnrbench.data.source import Source

SCALES = {"small": 0.1, "usual": 1, "large": 10}
HERE = Path(__file__).resolve().parent

OWN_MODULE = """
from torch import nn


class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(128, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU(), nn.Linear(96, 1))
"""


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def sized(split, captures):
    """The options for one split of this many captures."""
    return ["--split", split, "--set", f"splits.{split}.captures={max(1, round(captures))}"]


def dataset_jobs(work, scale, url):
    data = work / "data"
    yield (
        "generate",
        ["generate", "constellations", "--set", "name=timed", *sized("offgrid", 400 * scale), "--out", data],
    )
    odd = ["--set", "distance_km=480", "--set", "symbols=19997", "--set", "image_sizes=[224]"]
    yield (
        "generate a tenth: 480 km, 19,997 symbols, 224 pixels",
        ["generate", "constellations", *sized("offgrid", 40 * scale), *odd, "--out", work / "odd"],
    )
    long = ["--set", "window=4096", "--set", "windows=2"]
    yield (
        "generate 440 captures of 4,096-sample windows",
        ["generate", "sequences-guard", *sized("offgrid", 40 * scale), *long, "--out", work / "long"],
    )
    yield "generate 200 waveforms", ["generate", "waveforms", *sized("test", 20 * scale), "--out", work / "waveforms"]
    yield "info", ["info", data]
    yield "verify", ["verify", data]
    yield "plot", ["plot", data, "--out", work / "p.png"]
    yield "publish", ["publish", data, "--out", work / "site"]
    yield "download, on loopback", ["download", "timed", "--from", f"{url}/site", "--out", work / "copy"]
    mean = f"import osnrbench; osnrbench.load({str(data)!r}, 'offgrid').symbols.mean().compute()"
    yield "load, and the mean of all symbols", [mean]


def write_predictions(path, captures):
    labels = Source.of("constellations", {"splits.offgrid.captures": captures}).labels("offgrid")
    estimates_db = labels["osnr_db"] + np.random.default_rng(0).normal(size=len(labels["id"]))
    rows = zip(labels["id"], estimates_db, labels["format"], strict=True)
    path.write_text("id,osnr_db,format\n" + "".join(f"{id},{db:.4f},{format}\n" for id, db, format in rows))


def scoring_jobs(work, scale):
    data = work / "data"
    model = ["evaluate", data, "--model"]
    yield "evaluate moments", [*model, "moments"]
    yield "evaluate sa-resnet, with a report", [*model, "sa-resnet", "--report", work / "r.html"]
    yield "evaluate sa-resnet at 9,999 symbols", [*model, "sa-resnet", "--symbols", 9999]
    yield "evaluate fusion", [*model, "fusion"]
    yield "evaluate receiver on the 200 waveforms", ["evaluate", work / "waveforms", "--model", "receiver"]
    three = ["sa-resnet", "sa-resnet-taylor-80-int8", "histogram-mlp"]
    yield "compare three models, with a figure", ["compare", data, *three, "--plot", work / "f.pdf"]

    captures = round(100_000 * scale / 6)
    write_predictions(work / "p.csv", captures)
    yield (
        "evaluate 100,000 predictions",
        ["evaluate", "constellations", *sized("offgrid", captures), "--predictions", work / "p.csv"],
    )


def training_jobs(work, scale):
    splits = [*sized("train", 10 * scale), *sized("val", 1)]
    command("generate", "constellations", *splits, "--out", work / "train")
    quick = ["--data", work / "train", "--set", "epochs=2"]
    yield "train sa-resnet, 2 epochs of 960 examples", ["train", "sa-resnet", *quick, "--out", work / "model"]
    for method in "taylor", "projection":
        halved = ["--method", method, "--ratio", 0.5]
        yield f"compress it by {method}", ["compress", work / "model", *halved, *quick, "--out", work / method]
    yield (
        "compress it to int8",
        ["compress", work / "model", "--method", "int8", "--data", work / "train", "--out", work / "int8"],
    )
    (work / "mine.py").write_text(OWN_MODULE)
    (work / "mine.toml").write_text('architecture = "mine:Net"\ninput = "histogram_128"\n')
    yield "train a user's perceptron likewise", ["train", work / "mine.toml", *quick, "--out", work / "mine"]


def time_size(scale):
    """Each job's time and memory, as the text of a cell."""
    os.environ["NO_PROXY"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        cells = {}
        for jobs in dataset_jobs(work, scale, url), scoring_jobs(work, scale), training_jobs(work, scale):
            for name, arguments in jobs:
                usage = command(*arguments, python=len(arguments) == 1)
                cells[name] = f"{usage.seconds:.1f} s, {usage.peak_mb:.0f} MB"
        server.shutdown()
    return cells


def time_the_rest():
    """The commands whose input has no size."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "m.onnx")
        board = ["--root", HERE.parent / "leaderboard"]
        entry = ["--name", "x", "--author", "x", "--training-data", "x", "--root", folder]
        jobs = {
            "--help": ["--help"],
            "list": ["list"],
            "info constellations": ["info", "constellations"],
            "export sa-resnet": ["export", "sa-resnet", "--out", model],
            "submit that ONNX file": ["submit", "constellations", "--model", model, *entry],
            "leaderboard verify, of that entry": ["leaderboard", "verify", "--root", folder],
            "leaderboard check": ["leaderboard", "check", *board],
            "leaderboard build": ["leaderboard", "build", "--out", Path(folder, "site"), *board],
        }
        for name, arguments in jobs.items():
            print(f"{name}: {command(*arguments).seconds:.2f} s")


if __name__ == "__main__":
    sizes = sys.argv[1:] or list(SCALES)
    columns = [time_size(SCALES[size]) for size in sizes]
    print("| Command | " + " | ".join(sizes) + " |")
    print("|" + "---|" * (len(sizes) + 1))
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")
    time_the_rest()
