"""What `evaluate` and `compare` make a user wait for, each in a process of its own, on a new copy of the data.

python benchmarks/scoring.py
"""

import os
import tempfile
from pathlib import Path

from measure import ONE_THREAD, command

CHEAP_MODELS = ("sa-resnet", "sa-resnet-taylor-80", "histogram-mlp", "moments", "ring-likelihood")


def report(title, usage, reference=None):
    line = f"{title}: {usage.seconds:.1f} s, {usage.cpu_seconds:.1f} s of CPU, {usage.peak_mb:.0f} MB"
    if reference:
        line += f"; {usage.seconds / reference.seconds:.2f} times sa-resnet's time"
        line += f" and {usage.cpu_seconds / reference.cpu_seconds:.2f} times its CPU"
    print(line, flush=True)


def evaluate(model):
    return command("evaluate", "constellations", "--model", model)


def main(work):
    for name in ONE_THREAD:  # users have the defaults
        os.environ.pop(name, None)
    os.environ["OSNRBENCH_HOME"] = str(work / "home")

    report("The README's first line, which generates the split", evaluate("sa-resnet"))
    reference = evaluate("sa-resnet")
    report("sa-resnet", reference)
    report("fusion, at first", evaluate("fusion"), reference)
    report("fusion, again", evaluate("fusion"), reference)

    command("export", "sa-resnet", "--out", work / "model.onnx")
    report("sa-resnet as ONNX, in a child process", evaluate(work / "model.onnx"), reference)
    outputs = ["--out", work / "table.tex", "--plot", work / "figure.pdf"]
    report("compare of five models", command("compare", "constellations", *CHEAP_MODELS, *outputs), reference)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
