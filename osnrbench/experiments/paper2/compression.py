"""Figures 11 and 12: accuracy and error after Taylor pruning and after projection."""

from osnrbench.evaluation.reports import figures
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import jobs
from osnrbench.experiments.paper2.jobs import METHODS, PAPER_MAE, RANKED

# The paper's MAE by symbols: for Taylor pruning at any ratio, and for projection at 80 %.
PAPER_TAYLOR = {16_000: "0.32", 20_000: "0.29 to 0.30"}
PAPER_PROJECTION_80 = {16_000: "0.51", 20_000: "0.47"}


def _curve(lab: Lab, method: str, symbols: int) -> dict[int, Job]:
    """The jobs by per cent removed, from the whole network on."""
    whole = {0: jobs.network(lab, symbols=symbols)}
    return whole | {ratio: jobs.compressed(lab, method, ratio, symbols) for ratio in jobs.RATIOS}


def _claim(method: str, ratio: int, symbols: int) -> str:
    if ratio == 0:
        return PAPER_MAE[32, symbols]
    if method == "taylor":
        return PAPER_TAYLOR[symbols]
    return PAPER_PROJECTION_80[symbols] if ratio == 80 else ""


def run(lab: Lab) -> None:
    """Compress by both methods at each ratio."""
    lengths = (RANKED, 20_000) if lab.full else (RANKED,)
    curves = {(method, symbols): _curve(lab, method, symbols) for symbols in lengths for method in METHODS}
    lab.announce(job for curve in curves.values() for job in curve.values())

    rows = [["Model", "Symbols", *jobs.RESULT, "Paper's MAE"]]
    picture, (accuracy, mae) = figures.new(10, 3.8, 1, 2)
    for (method, symbols), curve in curves.items():
        for ratio, job in curve.items():
            if ratio or method == METHODS[0]:  # the whole network is listed once
                rows.append([job.baseline, f"{symbols:,}", *jobs.result(lab, job), _claim(method, ratio, symbols)])
        scores = [lab.scores(job, "test") for job in curve.values()]
        marker = figures.MARKERS[METHODS.index(method)]
        accuracy.plot(list(curve), [100 * one["format_accuracy"] for one in scores], marker=marker, fillstyle="none")
        mae.plot(list(curve), [one["mae_db"] for one in scores], marker=marker, label=f"{method}, {symbols:,} symbols")
    lab.tables["Figures 11 and 12: Taylor pruning against projection (MAE in dB)"] = rows

    accuracy.set(xlabel="Parameters removed, %", ylabel="Format accuracy on test, %")
    jobs.zoom_to_100(accuracy)
    mae.set(xlabel="Parameters removed, %", ylabel="MAE on test, dB", ylim=(0, 1.2 * mae.dataLim.y1))
    mae.legend(loc="lower left")
    lab.save(picture, "figure-11-12.png")
