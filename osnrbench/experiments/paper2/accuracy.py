"""Figures 7 and 8, and the cross-validation: how accurate the uncompressed networks are."""

from typing import NamedTuple

from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import spread
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import jobs
from osnrbench.experiments.paper2.jobs import PAPER_EPOCHS, PAPER_FOLDS, PAPER_MAE, RANKED
from osnrbench.signals.formats import FORMATS

PIXELS = (32, 64)
FOLD_EPOCHS = 30  # on the default budget


class Point(NamedTuple):
    """One model of figure 7."""

    model: str
    pixels: int = 32
    symbols: int = RANKED


def _points(lab: Lab) -> list[Point]:
    if lab.full:
        models = ("sa-resnet", *jobs.COMPARED)
        lengths = range(8000, 20_001, 2000)
        points = [Point(model, pixels, symbols) for model in models for pixels in PIXELS for symbols in lengths]
    else:
        points = [Point("sa-resnet", symbols=symbols) for symbols in (8000, 12_000, RANKED, 20_000)]
        points += [Point("sa-resnet", pixels=64), *map(Point, jobs.COMPARED)]
        lab.notes.append(
            "Default budget: one point for all but SA-ResNet at 32 pixels. --full runs the paper's 70 models."
        )
    return [*points, Point("sa-resnet-no-attention")]


def _draw_by_model(lab: Lab, planned: dict[Point, Job]) -> None:
    picture, grid = figures.new(10, 6.5, 2, len(PIXELS), sharex=True, sharey="row")
    models = list(dict.fromkeys(point.model for point in planned))
    for (accuracy, mae), pixels in zip(grid.T, PIXELS, strict=True):
        for index, model in enumerate(models):
            curve = [point for point in planned if (point.model, point.pixels) == (model, pixels)]
            lengths = [point.symbols for point in curve]
            scores = [lab.scores(planned[point], "test") for point in curve]
            style = {"marker": figures.MARKERS[index], "color": f"C{index}", "fillstyle": "none"}
            accuracy.plot(lengths, [100 * one["format_accuracy"] for one in scores], **style)
            mae.plot(lengths, [one["mae_db"] for one in scores], label=model if pixels == PIXELS[0] else None, **style)
        accuracy.set(title=f"{pixels} × {pixels} pixels", ylabel="Format accuracy, %")
        mae.set(xlabel="Symbols", ylabel="MAE on test, dB", xticks=range(8000, 20_001, 4000))
    jobs.zoom_to_100(grid[0, 0])
    picture.legend(loc="outside right upper", frameon=False)
    lab.save(picture, "figure-7.png")


def by_model(lab: Lab) -> None:
    """Figure 7: each network, resolution and number of symbols."""
    planned = {point: jobs.network(lab, *point) for point in _points(lab)}
    lab.announce(planned.values())
    rows = [["Model", "Pixels", "Symbols", *jobs.RESULT, "Paper's MAE"]]
    for (model, pixels, symbols), job in planned.items():
        claim = PAPER_MAE.get((pixels, symbols), "") if model == "sa-resnet" else ""
        rows.append([model, str(pixels), f"{symbols:,}", *jobs.result(lab, job), claim])
    lab.tables["Figure 7: models, resolution and symbols (MAE in dB)"] = rows
    lab.notes.append(
        "The paper: SA-ResNet has 100 % format accuracy from 12,000 symbols up, and the lowest MAE of the five."
    )
    _draw_by_model(lab, planned)


def by_format(lab: Lab) -> None:
    """Figure 8: SA-ResNet's error for each format and OSNR."""
    cases = [case for case in PAPER_MAE if lab.full or case != (64, 20_000)]
    planned = {case: jobs.network(lab, "sa-resnet", *case) for case in cases}
    lab.announce(planned.values())
    picture, panels = figures.new(4 * len(planned), 3.8, 1, len(planned), sharey=True)
    rows = [["Pixels, symbols", *FORMATS, "All", "Paper"]]
    for axes, ((pixels, symbols), job) in zip(panels, planned.items(), strict=True):
        scores = lab.scores(job, "test")
        figures.draw_errors(axes, scores["mae_by_format_and_osnr"], scores["floor"])
        axes.set_title(f"{pixels} pixels, {symbols:,} symbols")
        rows.append([f"{pixels}, {symbols:,}", *jobs.mae_by_format(scores), PAPER_MAE[pixels, symbols]])
    panels[0].set_ylim(0, max(axes.dataLim.y1 for axes in panels) * 1.05)
    lab.tables["Figure 8: SA-ResNet's MAE on test by format, dB"] = rows
    lab.save(picture, "figure-8.png")


def cross_validated(lab: Lab) -> None:
    """SA-ResNet on five folds of the default link."""
    job = Job("sa-resnet", {"epochs": PAPER_EPOCHS if lab.full else FOLD_EPOCHS}, folds=PAPER_FOLDS)
    lab.announce([job])
    result = lab.folds(job)
    lab.tables["5-fold cross-validation on the default link"] = [
        ["Model", "Epochs", "Format accuracy", "MAE, dB"],
        ["sa-resnet", jobs.epochs(lab, job), spread("format_accuracy", result), spread("mae_db", result)],
        ["The paper", str(PAPER_EPOCHS), "99.988 ± 0.019 %", "0.32 ± 0.02"],
    ]
    picture, axes = figures.new(5, 3.4)
    bars = axes.bar(range(1, PAPER_FOLDS + 1), [fold["mae_db"] for fold in result["folds"]])
    axes.bar_label(bars, fmt="%.3f")
    axes.set(xlabel="Fold", ylabel="MAE, dB")
    lab.save(picture, "cross-validation.png")
