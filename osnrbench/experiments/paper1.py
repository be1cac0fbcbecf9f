"""The tables and figures of paper 1, doi:10.1364/OE.412079, on both sequence datasets."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import figure
from osnrbench.experiments import overlap
from osnrbench.experiments.lab import Job, Lab, Rows, Scores

DATASETS = ("sequences", "sequences-guard")
LENGTHS = (36, 48, 64)  # samples per window
DISTANCES_KM = {"16QAM": (80, 90, 100, 110, 120), "QPSK": (50, 80, 100)}
DISPERSION_PS_NM_KM = 17
PAPER_STD = {48: "within 0.6", 64: "within 0.4"}
EPOCHS = 6
FULL_EPOCHS = 30
SHOWN_OSNR_DB = 19  # whose PMF is drawn: the middle of the range


class Case(NamedTuple):
    """A link and a length of window. The paper trains one model for each."""

    samples: int = 64
    km: int = 100
    format: str = "16QAM"

    @property
    def link(self) -> str:
        return f"{self.format}-{self.km}km"


def _job(lab: Lab, data: str, case: Case, epochs: int = EPOCHS, **set_data: Any) -> Job:
    changes = {"input": f"samples_{case.samples}", "batch": 128, "epochs": FULL_EPOCHS if lab.full else epochs}
    return Job("lstm", changes, data, set_data, {"link": case.link})


def _wide_range_job(lab: Lab, data: str) -> Job:
    changes: dict[str, Any] = {"formats.16QAM": [15, 30]}
    return _job(lab, data, Case(samples=48), **changes)


def _fast_receiver_job(lab: Lab, data: str) -> Job:
    """This model first has to learn to reject the signal, which takes more epochs."""
    return _job(lab, data, Case(), FULL_EPOCHS, adc_gsps=60, bandwidth_ghz=30)


def _cells(scores: Scores) -> list[str]:
    """Accuracy, MAE, and the mean over OSNRs of the error's standard deviation."""
    mean_std_db = np.mean([part["std_db"] for part in scores["by_osnr"].values()])
    return [figure("osnr_accuracy", scores["osnr_accuracy"]), f"{scores['mae_db']:.2f}", f"{mean_std_db:.2f}"]


def _by_osnr_table(lab: Lab, data: str) -> Rows:
    columns = {"Accuracy": "osnr_accuracy", "MAE": "mae_db", "STD": "std_db"}
    by_length = [lab.scores(_job(lab, data, Case(samples)), "test")["by_osnr"] for samples in LENGTHS]
    rows = [["OSNR", *(f"{title} {samples}" for samples in LENGTHS for title in columns)]]
    for level in by_length[0]:
        rows.append([level, *(figure(key, scores[level][key]) for scores in by_length for key in columns.values())])
    return rows


def _summary_table(lab: Lab) -> Rows:
    rows = [["Dataset", "Case", "Samples", "Accuracy", "MAE", "Mean STD", "4.343/√N", "Paper's STD"]]
    for data in DATASETS:
        cases = [("100 km", n, _job(lab, data, Case(n)), PAPER_STD.get(n, "")) for n in LENGTHS]
        cases.append(("15–30 dB", 48, _wide_range_job(lab, data), ""))
        cases.append(("60 GSa/s", 64, _fast_receiver_job(lab, data), ""))
        for title, samples, job, claim in cases:
            # A power measured on N complex Gaussian samples scatters by at least 1/√N of itself.
            bound_db = 10 / math.log(10) / math.sqrt(samples)
            rows.append([data, title, str(samples), *_cells(lab.scores(job, "test")), f"{bound_db:.2f}", claim])
    return rows


def _accuracy(lab: Lab, data: str, case: Case) -> float:
    return lab.scores(_job(lab, data, case), "test")["osnr_accuracy"]


def _dispersion_table(lab: Lab, cases: list[Case]) -> Rows:
    rows = [["Link", "ps/nm", "Samples", *DATASETS]]
    for case in cases:
        accuracies = [figure("osnr_accuracy", _accuracy(lab, data, case)) for data in DATASETS]
        rows.append([case.link, str(DISPERSION_PS_NM_KM * case.km), str(case.samples), *accuracies])
    return rows


def _overlap_table(lab: Lab) -> Rows:
    rows = [["Dataset", "Scored on", "Accuracy", "MAE", "Mean STD"]]
    for data in DATASETS:
        job = _job(lab, data, Case())
        results = lab.kept(["overlap", lab.source(job).recipe.digest, lab.set], partial(overlap.scores, lab, job))
        rows += [[data, scored_on, *_cells(scores)] for scored_on, scores in results.items()]
    return rows


def _draw_history(loss: Any, accuracy: Any, history: list[dict[str, float]], data: str) -> None:
    epochs = range(1, len(history) + 1)
    for prefix, label in ("", "train"), ("val_", "val"):
        loss.plot(epochs, [record[f"{prefix}loss"] for record in history], ".-", label=label)
        accuracy.plot(epochs, [100 * record[f"{prefix}osnr_accuracy"] for record in history], ".-", label=label)
    loss.set(xlabel="Epoch", ylabel="Cross-entropy", title=f"{data}: loss", ylim=(0, 2.6))
    accuracy.set(xlabel="Epoch", ylabel="Accuracy, %", title="Accuracy in training", ylim=(0, 100))


def _draw_dispersion(axes: Any, lab: Lab, data: str, cases: list[Case]) -> None:
    for format, samples in sorted({(case.format, case.samples) for case in cases}):
        curve = [case for case in cases if (case.format, case.samples) == (format, samples)]
        dispersions = [DISPERSION_PS_NM_KM * case.km for case in curve]
        accuracies = [100 * _accuracy(lab, data, case) for case in curve]
        axes.plot(dispersions, accuracies, "o-", label=f"{format}, {samples} samples")
    axes.set(xlabel="Dispersion, ps/nm", ylabel="Accuracy on test, %", ylim=(0, 100))
    axes.set_title("Accuracy against dispersion")


def _draw_pmf(axes: Any, lab: Lab, data: str) -> None:
    receivers = {"5 GSa/s": _job(lab, data, Case()), "60 GSa/s": _fast_receiver_job(lab, data)}
    for shift, (label, job) in zip((-0.2, 0.2), receivers.items(), strict=True):
        shares = lab.scores(job, "test")["by_osnr"][str(SHOWN_OSNR_DB)]["pmf"]
        axes.bar([SHOWN_OSNR_DB + int(error) + shift for error in shares], list(shares.values()), 0.4, label=label)
    axes.set(xlabel="Estimate, dB", ylabel="Share", title=f"PMF at {SHOWN_OSNR_DB} dB", xlim=(14.3, 24.7), ylim=(0, 1))


def _draw(lab: Lab, cases: list[Case]) -> None:
    picture, grid = figures.new(15, 7, len(DATASETS), 4)
    for (loss, accuracy, dispersion, pmf), data in zip(grid, DATASETS, strict=True):
        _draw_history(loss, accuracy, lab.card(_job(lab, data, Case())).history, data)
        _draw_dispersion(dispersion, lab, data, cases)
        _draw_pmf(pmf, lab, data)
    for axes in grid.ravel():
        axes.legend(fontsize=8)
    lab.save(picture, "lstm.png")


def run(lab: Lab) -> None:
    """Train one LSTM per case and dataset, and tabulate them all."""
    cases = [Case(n, km, format) for format, distances in DISTANCES_KM.items() for km in distances for n in LENGTHS]
    if not lab.full:
        cases = [case for case in cases if case.format == "16QAM" and (case.samples == 64 or case.km == 100)]
        lab.notes.append(
            "Default budget: 16QAM, 6 epochs (30 at 60 GSa/s), shorter windows at 100 km only. --full runs everything."
        )
    jobs = [_job(lab, data, case) for data in DATASETS for case in cases]
    jobs += [variant(lab, data) for data in DATASETS for variant in (_wide_range_job, _fast_receiver_job)]
    lab.announce(jobs, other_seconds=90)

    for data in DATASETS:
        lab.tables[f"{data}, 16QAM at 100 km, by OSNR (dB)"] = _by_osnr_table(lab, data)
    lab.tables["One LSTM per case, on test (dB)"] = _summary_table(lab)
    lab.tables["Accuracy on test against dispersion"] = _dispersion_table(lab, cases)
    lab.tables["The overlap experiment (dB)"] = _overlap_table(lab)
    lab.notes.append("The paper also finds accuracy insensitive to dispersion, and MAE larger over 15–30 dB.")
    _draw(lab, cases)
