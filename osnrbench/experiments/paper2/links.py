"""Figures 13 and 14: accuracy and error on the seven links."""

from typing import NamedTuple

import numpy as np

from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import spread
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import jobs
from osnrbench.experiments.paper2.jobs import LINKS, PAPER_EPOCHS, PAPER_FINE_TUNING_EPOCHS, PAPER_FOLDS, RANKED

GROUP_WIDTH = 0.8  # of one link's bars, where links are 1 apart


class Outcome(NamedTuple):
    """One model on one link: its cells in the table, and its figures with their spread between folds."""

    cells: list[str]
    accuracy: float
    mae_db: float
    accuracy_std: float = 0.0
    mae_std_db: float = 0.0


def _papers_jobs(link: str) -> dict[str, Job]:
    """Every model of the paper, cross-validated from scratch."""
    planned = {}
    for symbols in RANKED, 20_000:
        training = {"symbols": symbols, "epochs": PAPER_EPOCHS}
        tuning = {"symbols": symbols, "epochs": PAPER_FINE_TUNING_EPOCHS}
        whole = jobs.on_link(link, "sa-resnet", set=training, folds=PAPER_FOLDS)
        planned[f"sa-resnet, {symbols:,}"] = whole
        for name in (f"sa-resnet-{method}-{ratio}" for method in jobs.METHODS for ratio in jobs.RATIOS):
            planned[f"{name}, {symbols:,}"] = jobs.on_link(link, name, set=tuning, start=whole, folds=PAPER_FOLDS)
    return planned


def _fine_tuned_jobs(link: str) -> dict[str, Job]:
    return {name: jobs.tuned_for(link, name) for name in ("sa-resnet", "sa-resnet-taylor-80")}


def _outcome(lab: Lab, job: Job, link: str) -> Outcome:
    if job.folds:
        result = lab.folds(job)
        cells = [jobs.epochs(lab, job), spread("format_accuracy", result), spread("mae_db", result)]
        mean = result["mean"]
        std = result["std"]
        return Outcome(cells, mean["format_accuracy"], mean["mae_db"], std["format_accuracy"], std["mae_db"])
    data = jobs.on_link(link, job.baseline)
    test = lab.scores(job, "test", data)
    return Outcome(jobs.result(lab, job, data), test["format_accuracy"], test["mae_db"])


def _draw(lab: Lab, outcomes: dict[str, dict[str, Outcome]]) -> None:
    picture, (accuracy, mae) = figures.new(10, 6, 2, 1, sharex=True)
    names = list(outcomes[LINKS[0]])
    width = GROUP_WIDTH / len(names)
    for index, name in enumerate(names):
        own = [outcomes[link][name] for link in LINKS]
        places = np.arange(len(LINKS)) + (index + 0.5) * width - GROUP_WIDTH / 2
        accuracy.errorbar(places, [100 * one.accuracy for one in own], [100 * one.accuracy_std for one in own], fmt="o")
        spreads_db = [one.mae_std_db for one in own] if lab.full else None
        mae.bar(places, [one.mae_db for one in own], width, yerr=spreads_db, label=name)
    accuracy.set(ylabel="Format accuracy, %")
    jobs.zoom_to_100(accuracy)
    mae.set(ylabel="MAE, dB", xticks=range(len(LINKS)), xticklabels=LINKS)
    picture.legend(loc="outside right upper", frameon=False, fontsize=8)
    lab.save(picture, "figure-13-14.png")


def run(lab: Lab) -> None:
    """Score each model on each link."""
    planned = {link: _papers_jobs(link) if lab.full else _fine_tuned_jobs(link) for link in LINKS}
    lab.announce((job for own in planned.values() for job in own.values()), other_seconds=60)
    outcomes = {link: {name: _outcome(lab, job, link) for name, job in own.items()} for link, own in planned.items()}

    rows = [["Link", "Model", *(["Epochs", "Format accuracy", "MAE"] if lab.full else jobs.RESULT)]]
    rows += [[link, name, *outcome.cells] for link, own in outcomes.items() for name, outcome in own.items()]
    lab.tables["Figures 13 and 14: the seven links (MAE in dB)"] = rows
    lab.notes.append(
        "The paper, by 5-fold cross-validation: above 99.9 % on every link; MAE 0.26 to 0.47 dB after Taylor pruning."
    )
    if not lab.full:
        lab.notes.append(
            "Default budget: released models fine-tuned on each link. --full cross-validates all from scratch."
        )
    _draw(lab, outcomes)
