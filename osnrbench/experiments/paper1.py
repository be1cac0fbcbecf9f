"""The tables and figures of doi:10.1364/OE.412079 on both sequence datasets, and the overlap experiment."""

import math
from typing import Any

import numpy as np

from osnrbench.data import plan
from osnrbench.evaluation import metrics, running
from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import figure
from osnrbench.experiments.lab import Job, Lab
from osnrbench.training import data as training_data
from osnrbench.training import models
from osnrbench.training.data import LabelledInputs

DATASETS = ("sequences", "sequences-guard")
LENGTHS = (36, 48, 64)
DISTANCES = {"16QAM": (80, 90, 100, 110, 120), "QPSK": (50, 80, 100)}
PAPER_STD = {48: "within 0.6", 64: "within 0.4"}
EPOCHS, FULL_EPOCHS = 6, 30
VARIANTS: dict[str, tuple[int, dict[str, Any]]] = {
    "15–30 dB": (48, {"formats.16QAM": [15, 30]}),
    # This model first has to learn to reject the signal, which takes longer.
    "60 GSa/s": (64, {"adc_gsps": 60, "bandwidth_ghz": 30, "epochs": FULL_EPOCHS}),
}
SLIDING = 300  # windows, each one sample after the last, from one capture per OSNR


def _job(
    lab: Lab, data: str, length: int = 64, km: int = 100, format: str = "16QAM", epochs: int = EPOCHS, **set_data: Any
) -> Job:
    """One model per link, as in the paper."""
    changes = {"input": f"samples_{length}", "batch": 128, "epochs": FULL_EPOCHS if lab.full else epochs}
    return Job("lstm", changes, data, set_data, {"link": f"{format}-{km}km"})


def _cells(scores: Scores) -> list[str]:
    mean_std = np.mean([part["std_db"] for part in scores["by_osnr"].values()])
    return [figure("osnr_accuracy", scores["osnr_accuracy"]), f"{scores['mae_db']:.2f}", f"{mean_std:.2f}"]


def overlap(lab: Lab, data: str) -> dict[str, Scores]:
    """Train on sliding windows split at random. Score on the rest of them, and then on new captures."""
    job = _job(lab, data)
    source = lab.source(job)
    recipe = lab.recipe(job).changed({"batch": 64, "epochs": 60, **lab.set})
    examples = source.examples(["train"], job.where)
    _, firsts = np.unique(examples.labels["osnr_db"], return_index=True)
    traces = examples.read("samples", (firsts[:, None] + np.arange(source.recipe.rows_per_capture)).ravel())
    windows = traces.reshape(len(firsts), -1, 2)[:, np.arange(SLIDING)[:, None] + np.arange(64)].reshape(-1, 64, 2)
    labels = plan.take(examples.labels, np.repeat(firsts, SLIDING)) | {"capture": np.arange(len(windows))}
    everything, order = (
        LabelledInputs({recipe.input: windows}, labels),
        np.random.default_rng(0).permutation(len(windows)),
    )
    learning, held = (everything.take(rows) for rows in np.split(order, [len(order) * 3 // 4]))
    card = training_data.blank_card("lstm on sliding windows", source, recipe, job.where, learning)
    model = models.estimator(*models.make(card, learning, learning))
    new = source.examples(["test"], job.where)
    return {
        "Sliding windows, split at random": metrics.score(held.labels, model.predict(held.inputs)),
        "The same model on new captures": metrics.score(new.labels, running.run(model, new).estimates),
    }


def _draw(lab: Lab, jobs: dict[tuple[str, int, int, str], Job], fast: dict[str, Job]) -> None:
    picture, axes = figures.new(15, 7, 2, 4)
    for (loss, accuracy, sweep, pmf), data in zip(axes, DATASETS, strict=True):
        history = lab.card(jobs[data, 64, 100, "16QAM"]).history
        epochs = range(1, len(history) + 1)
        for prefix, label in ("", "train"), ("val_", "val"):
            loss.plot(epochs, [record[f"{prefix}loss"] for record in history], ".-", label=label)
            accuracy.plot(epochs, [100 * record[f"{prefix}osnr_accuracy"] for record in history], ".-", label=label)
        for format, length in sorted({(format, length) for _, length, _, format in jobs}):
            own = {km: job for (d, n, km, f), job in sorted(jobs.items()) if (d, n, f) == (data, length, format)}
            scores = [100 * lab.scores(job, "test")["osnr_accuracy"] for job in own.values()]
            sweep.plot([17 * km for km in own], scores, "o-", label=f"{format}, {length} samples")
        for shift, label, job in ((-0.2, "5 GSa/s", jobs[data, 64, 100, "16QAM"]), (0.2, "60 GSa/s", fast[data])):
            shares = lab.scores(job, "test")["by_osnr"]["19"]["pmf"]
            pmf.bar([19 + int(error) + shift for error in shares], list(shares.values()), 0.4, label=label)
        loss.set(xlabel="Epoch", ylabel="Cross-entropy", title=f"{data}: loss", ylim=(0, 2.6))
        accuracy.set(xlabel="Epoch", ylabel="Accuracy, %", title="Accuracy in training", ylim=(0, 100))
        sweep.set(
            xlabel="Dispersion, ps/nm", ylabel="Accuracy on test, %", title="Accuracy against dispersion", ylim=(0, 100)
        )
        pmf.set(xlabel="Estimate, dB", ylabel="Share", title="PMF at 19 dB", xlim=(14.3, 24.7), ylim=(0, 1))
    for one in axes.ravel():
        one.legend(fontsize=8)
    lab.save(picture, "lstm.png")


def lstm(lab: Lab) -> None:
    grid = [(n, km, format) for format, distances in DISTANCES.items() for km in distances for n in LENGTHS]
    if not lab.full:
        grid = [(n, km, format) for n, km, format in grid if format == "16QAM" and (n == 64 or km == 100)]
        lab.notes.append(
            "Default budget: 16QAM, 6 epochs (30 at 60 GSa/s), shorter windows at 100 km only. --full runs everything."
        )
    jobs = {(data, *point): _job(lab, data, *point) for data in DATASETS for point in grid}
    variants = {
        (data, name): _job(lab, data, n, **changes) for data in DATASETS for name, (n, changes) in VARIANTS.items()
    }
    lab.announce([*jobs.values(), *variants.values()], 90)

    summary = [["Dataset", "Case", "Samples", "Accuracy", "MAE", "Mean STD", "4.343/√N", "Paper's STD"]]
    for data in DATASETS:
        cases = [("100 km", n, jobs[data, n, 100, "16QAM"]) for n in LENGTHS]
        for case, n, job in cases + [(name, n, variants[data, name]) for name, (n, _) in VARIANTS.items()]:
            claim = PAPER_STD.get(n, "") if case == "100 km" else ""
            summary.append([data, case, str(n), *_cells(lab.scores(job, "test")), f"{4.343 / math.sqrt(n):.2f}", claim])
        by_length = [lab.scores(job, "test")["by_osnr"] for _, _, job in cases]
        lab.tables[f"{data}, 16QAM at 100 km, by OSNR (dB)"] = [
            ["OSNR", *(f"{title} {n}" for n in LENGTHS for title in ("Accuracy", "MAE", "STD"))],
            *(
                [
                    level,
                    *(
                        figure(key, scores[level][key])
                        for scores in by_length
                        for key in ("osnr_accuracy", "mae_db", "std_db")
                    ),
                ]
                for level in by_length[0]
            ),
        ]
    lab.tables["One LSTM per case, on test (dB)"] = summary
    lab.tables["Accuracy on test against dispersion"] = [
        ["Link", "ps/nm", "Samples", *DATASETS],
        *(
            [
                f"{format}-{km}km",
                str(17 * km),
                str(n),
                *(_cells(lab.scores(jobs[data, n, km, format], "test"))[0] for data in DATASETS),
            ]
            for n, km, format in grid
        ),
    ]
    rows = [["Dataset", "Scored on", "Accuracy", "MAE", "Mean STD"]]
    for data in DATASETS:
        key = ["overlap", lab.source(_job(lab, data)).recipe.digest, lab.set]
        results = lab.kept(key, lambda data=data: overlap(lab, data))  # type: ignore[misc]
        rows += [[data, case, *_cells(scores)] for case, scores in results.items()]
    lab.tables["The overlap experiment (dB)"] = rows
    lab.notes.append("The paper also finds accuracy insensitive to dispersion, and MAE larger over 15–30 dB.")
    _draw(lab, jobs, {data: variants[data, "60 GSa/s"] for data in DATASETS})
