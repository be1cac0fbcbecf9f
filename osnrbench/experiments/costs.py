"""Each baseline's error against its FLOPs, its time and the number of symbols."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from osnrbench.api.models import load_model
from osnrbench.data.inputs import Input
from osnrbench.data.storage.examples import Examples
from osnrbench.evaluation.estimator import Estimator
from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import count, figure
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2.jobs import RANKED, at_symbols

IMAGE_MODELS = ("sa-resnet", "sa-resnet-taylor-80")  # these hold only near the length that they were trained on
MODELS = ("moments", "ring-likelihood", "evm", "histogram-mlp", "fusion", "fusion-no-side", *IMAGE_MODELS)
LENGTHS = (1000, 4000, RANKED)
TIMED_EXAMPLES = 60
TIMED_PASSES = 3


def milliseconds(model: Estimator, examples: Examples) -> float:
    """The mean time from one example's symbols in memory to its estimate, on one core, in the best of three passes."""
    rows = np.linspace(0, len(examples) - 1, TIMED_EXAMPLES).astype(int)
    traces = examples.read("symbols", rows, RANKED).view(np.complex64)[..., 0]
    main, *others = (Input(examples, name) for name in model.inputs)
    side = {reader.name: reader(rows) for reader in others}
    assert main.feature
    seconds = []
    with threadpool_limits(1):
        for _ in range(TIMED_PASSES):
            start = time.thread_time()
            for row, trace in enumerate(traces):
                batch = {name: values[row : row + 1] for name, values in side.items()}
                model.predict(batch | {main.name: main.feature(trace).values[None]})
            seconds.append(time.thread_time() - start)
    return min(seconds) / len(rows) * 1000


def run(lab: Lab) -> None:
    """Score and time every model on `offgrid` of `constellations`."""
    data = Job("moments")
    tuned = {name: [at_symbols(name, symbols) for symbols in LENGTHS] for name in IMAGE_MODELS}
    lab.announce([*map(Job, MODELS), *(job for jobs in tuned.values() for job in jobs)], other_seconds=150)
    examples = lab.source(data).examples(["offgrid"])

    points = {}
    rows = [["Model", "Format accuracy", *(f"MAE at {n:,}" for n in LENGTHS), "FLOPs", "Feature FLOPs", "ms"]]
    for name in MODELS:
        by_length = [lab.scores(Job(name), "offgrid", data, symbols) for symbols in LENGTHS]
        ranked = by_length[-1]
        points[name] = (ranked["flops"] + ranked["feature_flops"], ranked["mae_db"])
        spent_ms = milliseconds(load_model(lab.model(Job(name))), examples)
        accuracy = figure("format_accuracy", ranked["format_accuracy"])
        maes = [figure("mae_db", scores["mae_db"]) for scores in by_length]
        rows.append([name, accuracy, *maes, count(ranked["flops"]), count(ranked["feature_flops"]), f"{spent_ms:.2f}"])
        if name in tuned:
            maes = [figure("mae_db", lab.scores(job, "offgrid")["mae_db"]) for job in tuned[name]]
            rows.append([f"{name}, fine-tuned for each length", "", *maes, "", "", ""])
    lab.tables["Error on offgrid (dB) by number of symbols; accuracy, cost and time at 16,000"] = rows
    lab.save(figures.cost_front(points), "costs.png")
