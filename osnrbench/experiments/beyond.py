"""The baselines that go past the papers: their error against their cost, and the floor under them."""

import json
import time

import numpy as np
from threadpoolctl import threadpool_limits

from osnrbench.api.models import load_model
from osnrbench.baselines.classical import calibration
from osnrbench.data.storage.examples import Examples
from osnrbench.evaluation import floor, metrics
from osnrbench.evaluation.estimator import Estimates, Estimator
from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import count, figure
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import LINKS, RANKED, at_symbols, by_format, on_link, tuned_for
from osnrbench.features.feature import named
from osnrbench.files.atomic import write_text
from osnrbench.signals.symbols import format_index

MODELS = (
    "moments",
    "ring-likelihood",
    "evm",
    "histogram-mlp",
    "fusion",
    "fusion-no-side",
    "sa-resnet",
    "sa-resnet-taylor-80",
)
LENGTHS = (1000, 4000, RANKED)
TIMED_EXAMPLES, TIMED_PASSES = 60, 3


def milliseconds(model: Estimator, examples: Examples) -> float:
    """The mean time from one example's symbols in memory to its estimate, on one core, in the best of three passes."""
    rows = np.linspace(0, len(examples) - 1, TIMED_EXAMPLES).astype(int)
    traces = examples.read("symbols", rows, RANKED).view(np.complex64)[..., 0]
    side = {name: examples.read(name, rows).astype(np.float32) for name in model.inputs if not named(name)}
    make, seconds = named(model.inputs[0]), []
    assert make
    with threadpool_limits(1):
        for _ in range(TIMED_PASSES):
            start = time.thread_time()
            for row, trace in enumerate(traces):
                known = {name: values[row : row + 1] for name, values in side.items()}
                model.predict({model.inputs[0]: make(trace)[0][None].astype(np.float32), **known})
            seconds.append(time.thread_time() - start)
    return min(seconds) / len(rows) * 1000


def costs(lab: Lab) -> None:
    data = Job("moments")
    tuned = {name: [at_symbols(name, n) for n in LENGTHS] for name in MODELS if name.startswith("sa-resnet")}
    lab.announce([*map(Job, MODELS), *(job for jobs in tuned.values() for job in jobs)], 150)
    examples, points = lab.source(data).examples(["offgrid"]), {}
    rows = [["Model", "Format accuracy", *(f"MAE at {n:,}" for n in LENGTHS), "FLOPs", "Feature FLOPs", "ms"]]
    for name in MODELS:
        scores = [lab.scores(Job(name), "offgrid", data, symbols=n) for n in LENGTHS]
        ranked, spent = scores[-1], milliseconds(load_model(lab.model(Job(name))), examples)
        points[name] = ranked["flops"] + ranked["feature_flops"], ranked["mae_db"]
        cells = [figure("format_accuracy", ranked["format_accuracy"]), *(figure("mae_db", s["mae_db"]) for s in scores)]
        rows.append([name, *cells, count(ranked["flops"]), count(ranked["feature_flops"]), f"{spent:.2f}"])
        if name in tuned:
            maes = [figure("mae_db", lab.scores(job, "offgrid")["mae_db"]) for job in tuned[name]]
            rows.append([f"{name}, fine-tuned for each length", "", *maes, "", "", ""])
    lab.tables["Error on offgrid (dB) by number of symbols; accuracy, cost and time at 16,000"] = rows
    lab.save(figures.cost_front(points), "costs.png")


def fusion(lab: Lab) -> None:
    rivals = {link: tuned_for(link, "sa-resnet") for link in LINKS}
    lab.announce([Job("fusion"), Job("fusion-no-side"), *rivals.values()], 240)
    whole = [lab.scores(Job(name), "offgrid")["by_link"] for name in ("fusion", "fusion-no-side")]
    maes = {
        link: [
            *(scores[link]["mae_db"] for scores in whole),
            lab.scores(job, "offgrid", on_link(link, "sa-resnet"))["mae_db"],
        ]
        for link, job in rivals.items()
    }
    names = ["fusion", "fusion-no-side", "sa-resnet for that link"]
    rows = [[link, *(figure("mae_db", value) for value in values)] for link, values in maes.items()]
    lab.tables["MAE on offgrid of constellations-links, dB"] = [["Link", *names], *rows]
    picture, axes = figures.new(8, 3.8)
    for index, name in enumerate(names):
        axes.bar(
            np.arange(len(LINKS)) + 0.27 * (index - 1), [values[index] for values in maes.values()], 0.27, label=name
        )
    axes.set(ylabel="MAE, dB", xticks=range(len(LINKS)), xticklabels=LINKS)
    axes.legend()
    lab.save(picture, "fusion.png")


def _floor_of(lab: Lab, job: Job) -> metrics.Scores:
    """Calibrated on `val`, and measured on `train`, which has the most examples at each OSNR."""
    calibrating, measuring = (lab.source(job).examples([split], job.where) for split in ("val", "train"))
    sides = [{"hybrid_error_deg": examples.labels["hybrid_error_deg"]} for examples in (calibrating, measuring)]
    constants = calibration.fit(floor.informed_noise(calibrating), calibrating.labels, sides[0])
    osnr_db = calibration.osnr_db(
        floor.informed_noise(measuring), constants[format_index(measuring.labels["format"])], sides[1]
    )
    return metrics.score(measuring.labels, Estimates(osnr_db))


def floors(lab: Lab) -> None:
    lab.announce([], 200 if lab.full else 30)
    rows = [["Dataset", "Link", *figures.COLOURS, "All"]]
    for data, links in [("constellations", ("default",)), *([("constellations-links", LINKS)] if lab.full else [])]:
        tables, digest = {}, lab.source(Job("evm", data=data)).recipe.digest
        for link in links:
            job = Job("evm", data=data, where={"link": link})
            scores = lab.kept(["floor", digest, link], lambda job=job: _floor_of(lab, job))  # type: ignore[misc]
            rows.append([data, link, *by_format(scores)])
            curves = scores["mae_by_format_and_osnr"].items()
            tables[link] = {format: {level: round(mae, 4) for level, mae in curve.items()} for format, curve in curves}
        path = lab.out / floor.path_of(data).name
        write_text(path, json.dumps({"recipe_sha256": digest, "links": tables}).replace("}, ", "},\n ") + "\n")
        lab.files.append(str(path))
    lab.tables["The floor: MAE of an estimator that is given the symbols sent, dB"] = rows
    picture, axes = figures.new(5.5, 3.8)
    figures.draw_errors(axes, tables["default"], None)
    axes.set_title("The floor on the default link")
    lab.save(picture, "floor.png")
