"""Seconds and peak memory of every command on a small input, the usual one and ten times that, as Markdown.

python benchmarks/commands.py [small] [usual] [large]

The usual input is the 2,400 examples of the ranked split of `constellations`. Each size has its own recipe,
so nothing is cached between them. It needs 10 GB of temporary disk.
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


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def jobs(work, scale, url):
    data, model = work / "data", ["evaluate", work / "data", "--model"]
    size = ["--set", "name=timed", "--set", f"splits.offgrid.captures={round(400 * scale)}"]
    few = ["--split", "offgrid", "--set", f"splits.offgrid.captures={round(40 * scale)}"]
    yield "generate", ["generate", "constellations", "--split", "offgrid", *size, "--out", data]
    yield (
        "generate a tenth: 480 km, 19,997 symbols, 224 pixels",
        [
            *("generate", "constellations", *few, "--out", work / "odd"),
            *("--set", "distance_km=480", "--set", "symbols=19997", "--set", "image_sizes=[224]"),
        ],
    )
    yield (
        "generate 440 captures of 4,096-sample windows",
        [*("generate", "sequences-guard", *few, "--set", "window=4096", "--set", "windows=2", "--out", work / "long")],
    )
    yield "info", ["info", data]
    yield "verify", ["verify", data]
    yield "plot", ["plot", data, "--out", work / "p.png"]
    yield "publish", ["publish", data, "--out", work / "site"]
    yield "download, on loopback", ["download", "timed", "--from", f"{url}/site", "--out", work / "copy"]
    yield "evaluate moments", [*model, "moments"]
    yield "evaluate sa-resnet, with a report", [*model, "sa-resnet", "--report", work / "r.html"]
    yield "evaluate sa-resnet at 9,999 symbols", [*model, "sa-resnet", "--symbols", 9999]
    yield "evaluate histogram-mlp", [*model, "histogram-mlp"]
    yield "evaluate fusion on a sixth", [*model, "fusion", "--where", "format=64QAM"]
    yield (
        "load, and the mean of all symbols",
        [f"import osnrbench; osnrbench.load({str(data)!r}, 'offgrid').symbols.mean().compute()"],
    )

    changes = {"splits.offgrid.captures": round(100_000 * scale / 6)}
    labels = Source.of("constellations", changes).labels("offgrid")
    columns = (
        labels["id"],
        (labels["osnr_db"] + np.random.default_rng(0).normal(size=len(labels["id"]))),
        labels["format"],
    )
    (work / "p.csv").write_text(
        "id,osnr_db,format\n" + "".join(f"{i},{v:.4f},{f}\n" for i, v, f in zip(*columns, strict=True))
    )
    setting = "{}={}".format(*next(iter(changes.items())))
    yield (
        "evaluate 100,000 predictions",
        ["evaluate", "constellations", "--set", setting, "--predictions", work / "p.csv"],
    )
    rng = np.random.default_rng(0)
    count = round(100_000 * scale)
    np.savetxt(
        work / "c.csv", rng.choice(np.arange(-7, 8, 2), (count, 2)) + rng.normal(0, 0.4, (count, 2)), "%.5f", ","
    )
    yield "predict 100,000 symbols from CSV", ["predict", work / "c.csv"]
    train = ["--set", f"splits.train.captures={max(1, round(2 * scale))}", "--set", "splits.val.captures=1"]
    command("generate", "constellations", "--split", "train", "--split", "val", *train, "--out", work / "train")
    quick = ["--data", work / "train", "--set", "epochs=2"]
    yield "train sa-resnet, 2 epochs of 192 examples", ["train", "sa-resnet", *quick, "--out", work / "model"]
    yield (
        "compress it by projection",
        ["compress", work / "model", "--method", "projection", "--ratio", 0.5, *quick, "--out", work / "less"],
    )


sizes, rows = sys.argv[1:] or list(SCALES), {}
for size in sizes:
    with tempfile.TemporaryDirectory() as folder:
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["NO_PROXY"] = "127.0.0.1"
        for name, arguments in jobs(Path(folder), SCALES[size], f"http://127.0.0.1:{server.server_port}"):
            usage = command(*arguments, python=len(arguments) == 1)
            rows.setdefault(name, []).append(f"{usage.seconds:.1f} s, {usage.peak_mb:.0f} MB")
        server.shutdown()
print("| Command | " + " | ".join(sizes) + " |\n|" + "---|" * (len(sizes) + 1))
for name, cells in rows.items():
    print(f"| {name} | {' | '.join(cells)} |")

with tempfile.TemporaryDirectory() as folder:
    board = ["--root", Path(__file__).parents[1] / "leaderboard"]
    entry = ["--name", "x", "--author", "x", "--training-data", "x", "--root", folder]
    for name, arguments in {
        "--help": ["--help"],
        "list": ["list"],
        "info constellations": ["info", "constellations"],
        "export sa-resnet": ["export", "sa-resnet", "--out", Path(folder, "m.onnx")],
        "submit that ONNX file": ["submit", "constellations", "--model", Path(folder, "m.onnx"), *entry],
        "leaderboard verify, of that entry": ["leaderboard", "verify", "--root", folder],
        "leaderboard check": ["leaderboard", "check", *board],
        "leaderboard build": ["leaderboard", "build", "--out", Path(folder, "site"), *board],
    }.items():
        print(f"{name}: {command(*arguments).seconds:.2f} s")
