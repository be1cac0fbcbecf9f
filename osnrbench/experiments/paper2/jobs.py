"""The models behind paper 2's figures, and the cells that its tables share."""

from typing import Any

from osnrbench.evaluation.reports.text import figure
from osnrbench.experiments.lab import Job, Lab, Scores
from osnrbench.signals.formats import FORMATS

COMPARED = ("resnet18", "googlenet", "mobilenet-v2", "efficientnet-b0")
METHODS = ("taylor", "projection")
RATIOS = (40, 60, 80)  # per cent of the parameters removed
LINKS = ("default", "320km", "480km", "0deg", "10deg", "100MHz", "1000MHz")
RANKED = 16_000  # symbols: what the released models were trained on
PAPER_EPOCHS = 200
PAPER_FINE_TUNING_EPOCHS = 50
PAPER_FOLDS = 5
# By pixels and symbols. Where the paper gives two values, so do we.
PAPER_MAE = {
    (64, 20_000): "0.208",
    (64, 16_000): "0.212",
    (32, 20_000): "0.258 or 0.35",
    (32, 16_000): "0.286 or 0.34",
}
# A low rate and fixed batch statistics, since the model is already near its best.
FINE_TUNING = {"epochs": 8, "rate": 0.0003, "settle": 1, "compression": None}
RESULT = ["Epochs", "Format accuracy", "MAE on test", "MAE on offgrid"]


def at_symbols(model: str, symbols: int) -> Job:
    """A released model, fine-tuned if the number of symbols is not its own."""
    if symbols == RANKED:
        return Job(model)
    return Job(model, {"symbols": symbols, **FINE_TUNING}, start=Job(model))


def network(lab: Lab, model: str = "sa-resnet", pixels: int = 32, symbols: int = RANKED) -> Job:
    """A network trained as the paper did; or, on the default budget, the nearest released one."""
    if lab.full:
        return Job(model, {"input": f"radon_{pixels}", "symbols": symbols, "epochs": PAPER_EPOCHS})
    return at_symbols("sa-resnet-64" if pixels == 64 else model, symbols)


def compressed(lab: Lab, method: str, ratio: int, symbols: int = RANKED) -> Job:
    """SA-ResNet with `ratio` per cent of its parameters removed."""
    name = f"sa-resnet-{method}-{ratio}"
    if lab.full:
        return Job(name, {"symbols": symbols, "epochs": PAPER_FINE_TUNING_EPOCHS}, start=network(lab, symbols=symbols))
    return Job(name)


def on_link(link: str, model: str, **job: Any) -> Job:
    """A model on one of the seven links."""
    return Job(model, data="constellations-links", where={"link": link}, **job)


def tuned_for(link: str, model: str) -> Job:
    """A released model fine-tuned on one link. The default link is the one that it was trained on."""
    if link == "default":
        return Job(model)
    return on_link(link, model, set=FINE_TUNING, start=Job(model))


def epochs(lab: Lab, job: Job) -> str:
    """Such as "40 + 8": the epochs of each model that a job starts from, then its own."""
    parent = lab.parent(job)
    own = str(lab.recipe(job).training.epochs)
    return f"{epochs(lab, parent)} + {own}" if parent else own


def result(lab: Lab, job: Job, on: Job | None = None) -> list[str]:
    """The cells under RESULT, on the job's own data or those of `on`."""
    test = lab.scores(job, "test", on)
    offgrid = lab.scores(job, "offgrid", on)
    accuracy = figure("format_accuracy", test["format_accuracy"])
    return [epochs(lab, job), accuracy, figure("mae_db", test["mae_db"]), figure("mae_db", offgrid["mae_db"])]


def mae_by_format(scores: Scores) -> list[str]:
    """The MAE of each of the paper's formats, and of all."""
    parts = [scores["by_format"].get(format, {}) for format in FORMATS]
    return [figure("mae_db", part.get("mae_db")) for part in [*parts, scores]]


def zoom_to_100(axes: Any) -> None:
    """Show accuracies that are at or just under 100 %, with a margin on both sides."""
    lowest = min(99.8, axes.dataLim.y0)
    margin = (100 - lowest) / 10
    axes.set_ylim(lowest - margin, 100 + margin)
