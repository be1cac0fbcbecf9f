"""Figures 7 to 14 of doi:10.1371/journal.pone.0333936. The paper's numbers are those that its text gives."""

from typing import Any

import numpy as np

from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import count, figure, spread
from osnrbench.experiments.lab import Job, Lab

COMPARED = ("resnet18", "googlenet", "mobilenet-v2", "efficientnet-b0")
RATIOS, METHODS = (40, 60, 80), ("taylor", "projection")
LINKS = ("default", "320km", "480km", "0deg", "10deg", "100MHz", "1000MHz")
PAPER_EPOCHS, PAPER_FINE_TUNING, RANKED = 200, 50, 16_000
FINE_TUNING = {"epochs": 8, "rate": 0.0003, "settle": 1, "compression": None}
PAPER_MAE = {(64, 20_000): "0.208", (64, 16_000): "0.212", (32, 20_000): "0.258 or 0.35", (32, 16_000): "0.286 or 0.34"}
PAPER_COMPRESSED = {("taylor", 16_000): "0.32", ("taylor", 20_000): "0.29 to 0.30", ("projection-80", 16_000): "0.51",
                    ("projection-80", 20_000): "0.47"}  # fmt: skip
PAPER_COST = {"sa-resnet": "2.6, 40.5 M", "sa-resnet-64": "2.6, 161.9 M", "sa-resnet-taylor-40": "1.6, 30.5 M",
              "sa-resnet-taylor-60": "1.0, 21.3 M", "sa-resnet-taylor-80": "0.5, 9.5 M"}  # fmt: skip


def at_symbols(model: str, symbols: int) -> Job:
    """A model of 16,000 symbols, fine-tuned if the count is another."""
    return Job(model) if symbols == RANKED else Job(model, {"symbols": symbols, **FINE_TUNING}, start=Job(model))


def _job(lab: Lab, model: str = "sa-resnet", size: int = 32, symbols: int = RANKED) -> Job:
    if lab.full:
        return Job(model, {"input": f"radon_{size}", "symbols": symbols, "epochs": PAPER_EPOCHS})
    return at_symbols("sa-resnet-64" if size == 64 else model, symbols)


def _compressed(lab: Lab, method: str, ratio: int, symbols: int = RANKED) -> Job:
    name = f"sa-resnet-{method}-{ratio}"
    return (
        Job(name, {"symbols": symbols, "epochs": PAPER_FINE_TUNING}, start=_job(lab, symbols=symbols))
        if lab.full
        else Job(name)
    )


def _epochs(lab: Lab, job: Job) -> str:
    parent = job.start or (Job(name) if (name := lab.recipe(job).start_from) else None)
    return (f"{_epochs(lab, parent)} + " if parent else "") + str(lab.recipe(job).training.epochs)


def _result(lab: Lab, job: Job) -> list[str]:
    test, offgrid = lab.scores(job, "test"), lab.scores(job, "offgrid")
    accuracy = figure("format_accuracy", test["format_accuracy"])
    return [_epochs(lab, job), accuracy, figure("mae_db", test["mae_db"]), figure("mae_db", offgrid["mae_db"])]


def _near_100(axes: Any) -> None:
    low = min(99.8, axes.dataLim.y0)
    axes.set_ylim(low - (100 - low) / 10, 100 + (100 - low) / 10)


RESULT = ["Epochs", "Format accuracy", "MAE on test", "MAE on offgrid"]


def models(lab: Lab) -> None:
    if lab.full:
        grid = [(m, s, n) for m in ("sa-resnet", *COMPARED) for s in (32, 64) for n in range(8000, 20_001, 2000)]
    else:
        grid = [("sa-resnet", 32, n) for n in (8000, 12_000, RANKED, 20_000)] + [("sa-resnet", 64, RANKED)]
        grid += [(model, 32, RANKED) for model in COMPARED]
        lab.notes.append(
            "Default budget: one point for all but SA-ResNet at 32 pixels. --full runs the paper's 70 models."
        )
    grid.append(("sa-resnet-no-attention", 32, RANKED))
    jobs = {point: _job(lab, *point) for point in grid}
    lab.announce(jobs.values())
    rows = [
        [model, str(size), f"{n:,}", *_result(lab, job), PAPER_MAE.get((size, n), "") if model == "sa-resnet" else ""]
        for (model, size, n), job in jobs.items()
    ]
    lab.tables["Figure 7: models, resolution and symbols (MAE in dB)"] = [
        ["Model", "Pixels", "Symbols", *RESULT, "Paper's MAE"],
        *rows,
    ]
    lab.notes.append(
        "The paper: SA-ResNet has 100 % format accuracy from 12,000 symbols up, and the lowest MAE of the five."
    )
    picture, axes = figures.new(10, 6.5, 2, 2, sharex=True, sharey="row")
    for column, size in enumerate((32, 64)):
        for index, model in enumerate(dict.fromkeys(model for model, _, _ in grid)):
            own = {n: lab.scores(job, "test") for (m, s, n), job in jobs.items() if (m, s) == (model, size)}
            style = {"marker": "osD^vP"[index], "color": f"C{index}", "fillstyle": "none"}
            axes[0, column].plot(list(own), [100 * s["format_accuracy"] for s in own.values()], **style)
            axes[1, column].plot(
                list(own), [s["mae_db"] for s in own.values()], label=None if column else model, **style
            )
        axes[0, column].set(title=f"{size} × {size} pixels", ylabel="Format accuracy, %")
        axes[1, column].set(xlabel="Symbols", ylabel="MAE on test, dB", xticks=range(8000, 20_001, 4000))
    _near_100(axes[0, 0])
    picture.legend(loc="outside right upper", frameon=False)
    lab.save(picture, "figure-7.png")


def by_format(scores: dict[str, Any]) -> list[str]:
    """The MAE of each format, and of all."""
    parts = [*(scores["by_format"].get(format, {}) for format in figures.COLOURS), scores]
    return [figure("mae_db", part.get("mae_db")) for part in parts]


def errors(lab: Lab) -> None:
    jobs = {point: _job(lab, "sa-resnet", *point) for point in PAPER_MAE if lab.full or point != (64, 20_000)}
    lab.announce(jobs.values())
    picture, axes = figures.new(4 * len(jobs), 3.8, 1, len(jobs), sharey=True)
    rows = [["Pixels, symbols", *figures.COLOURS, "All", "Paper"]]
    for one, ((size, n), job) in zip(axes, jobs.items(), strict=True):
        scores = lab.scores(job, "test")
        figures.draw_errors(one, scores["mae_by_format_and_osnr"], scores["floor"])
        one.set_title(f"{size} pixels, {n:,} symbols")
        rows.append([f"{size}, {n:,}", *by_format(scores), PAPER_MAE[size, n]])
    axes[0].set_ylim(0, max(one.dataLim.y1 for one in axes) * 1.05)
    lab.tables["Figure 8: SA-ResNet's MAE on test by format, dB"] = rows
    lab.save(picture, "figure-8.png")


def _costs(lab: Lab, jobs: dict[str, Job], title: str, file: str) -> None:
    """Costs depend on the architecture alone, so a model that has no released weights is not trained for this."""
    from osnrbench.evaluation.costs import torch_flops
    from osnrbench.training import neural
    from osnrbench.training.models import read

    pruned = {name: job for name, job in jobs.items() if lab.recipe(job).compression}
    lab.announce(pruned.values())
    costs = {}
    for name, job in jobs.items():
        if name in pruned:
            card = lab.card(job)
        else:
            recipe, card = lab.recipe(job), read("sa-resnet")[0]
            size = int(recipe.input.rpartition("_")[2])
            card = card.model_copy(
                update={
                    "recipe": recipe,
                    "shape": (size, size),
                    "scaling": dict.fromkeys([recipe.input, "osnr_db"], card.scaling["osnr_db"]),
                }
            )
        network = neural.Network(card).eval()
        costs[name] = torch_flops.count(network, *network.example())
    rows = [
        [
            name,
            f"{c.parameters:,}",
            f"{c.parameters * 4 / 2**20:.2f}",
            count(c.operations["convolution"]),
            count(c.flops),
            PAPER_COST.get(name, ""),
        ]
        for name, c in costs.items()
    ]
    lab.tables[title] = [["Model", "Parameters", "MiB", "Convolution FLOPs", "All FLOPs", "Paper's MiB, FLOPs"], *rows]
    picture, axes = figures.new(10, 1.2 + 0.35 * len(costs), 1, 2, sharey=True)
    axes[0].bar_label(
        axes[0].barh(list(costs), [c.parameters * 4 / 2**20 for c in costs.values()]), fmt=" %.2f", fontsize=8
    )
    axes[1].bar_label(
        axes[1].barh(list(costs), [c.flops / 1e6 for c in costs.values()], color="C1"), fmt=" %.1f", fontsize=8
    )
    axes[0].set(xlabel="Parameter memory, MiB")
    axes[1].set(xlabel="MFLOPs per example")
    axes[0].invert_yaxis()
    for one in axes:
        one.margins(x=0.12)
    lab.save(picture, file)


def complexity(lab: Lab) -> None:
    jobs = {
        f"{m}{'-64' * (s == 64)}": Job(m, {"input": f"radon_{s}"}) for m in ("sa-resnet", *COMPARED) for s in (32, 64)
    }
    _costs(lab, jobs, "Figure 9: complexity at 32 and 64 pixels", "figure-9.png")
    lab.notes.append("The paper's 2.6 MiB is SA-ResNet without its attention, which this table includes.")


def pruning(lab: Lab) -> None:
    jobs = {"sa-resnet": Job("sa-resnet")} | {
        f"sa-resnet-{m}-{r}": _compressed(lab, m, r) for m in METHODS for r in RATIOS
    }
    _costs(lab, jobs, "Figure 10: complexity after compression", "figure-10.png")


def compression(lab: Lab) -> None:
    lengths = (RANKED, 20_000) if lab.full else (RANKED,)
    jobs = {
        (m, r, n): _compressed(lab, m, r, n) if r else _job(lab, symbols=n)
        for n in lengths
        for m in METHODS
        for r in (0, *RATIOS)
    }
    lab.announce(jobs.values())
    rows = [["Model", "Symbols", *RESULT, "Paper's MAE"]]
    for (method, ratio, n), job in jobs.items():
        claim = PAPER_COMPRESSED.get((method, n)) or PAPER_COMPRESSED.get((f"{method}-{ratio}", n), "")
        if ratio or method == METHODS[0]:
            rows.append([job.baseline, f"{n:,}", *_result(lab, job), claim if ratio else PAPER_MAE[32, n]])
    lab.tables["Figures 11 and 12: Taylor pruning against projection (MAE in dB)"] = rows
    picture, axes = figures.new(10, 3.8, 1, 2)
    for n in lengths:
        for method, marker in zip(METHODS, "os", strict=True):
            scores = [lab.scores(jobs[method, ratio, n], "test") for ratio in (0, *RATIOS)]
            axes[0].plot((0, *RATIOS), [100 * s["format_accuracy"] for s in scores], marker=marker, fillstyle="none")
            axes[1].plot((0, *RATIOS), [s["mae_db"] for s in scores], marker=marker, label=f"{method}, {n:,} symbols")
    axes[0].set(xlabel="Parameters removed, %", ylabel="Format accuracy on test, %")
    _near_100(axes[0])
    axes[1].set(xlabel="Parameters removed, %", ylabel="MAE on test, dB", ylim=(0, 1.2 * axes[1].dataLim.y1))
    axes[1].legend(loc="lower left")
    lab.save(picture, "figure-11-12.png")


def cross_validation(lab: Lab) -> None:
    job = Job("sa-resnet", {"epochs": PAPER_EPOCHS if lab.full else 30}, folds=5)
    lab.announce([job])
    result = lab.folds(job)
    ours = ["sa-resnet", _epochs(lab, job), spread("format_accuracy", result), spread("mae_db", result)]
    paper = ["The paper", str(PAPER_EPOCHS), "99.988 ± 0.019 %", "0.32 ± 0.02"]
    lab.tables["5-fold cross-validation on the default link"] = [
        ["Model", "Epochs", "Format accuracy", "MAE, dB"],
        ours,
        paper,
    ]
    picture, axes = figures.new(5, 3.4)
    axes.bar_label(axes.bar(range(1, 6), [fold["mae_db"] for fold in result["folds"]]), fmt="%.3f")
    axes.set(xlabel="Fold", ylabel="MAE, dB")
    lab.save(picture, "cross-validation.png")


def on_link(link: str, model: str, **job: Any) -> Job:
    return Job(model, data="constellations-links", where={"link": link}, **job)


def tuned_for(link: str, model: str) -> Job:
    """A released model fine-tuned on one link. The default link is the one it was trained on."""
    if link == "default":
        return Job(model)
    return on_link(link, model, set=FINE_TUNING, start=Job(model))


def links(lab: Lab) -> None:
    jobs: dict[tuple[str, str], Job] = {}
    for link in LINKS:
        for n in (RANKED, 20_000) if lab.full else ():
            original = on_link(link, "sa-resnet", set={"symbols": n, "epochs": PAPER_EPOCHS}, folds=5)
            jobs[f"sa-resnet, {n:,}", link] = original
            for name in (f"sa-resnet-{method}-{ratio}" for method in METHODS for ratio in RATIOS):
                tuning = {"symbols": n, "epochs": PAPER_FINE_TUNING}
                jobs[f"{name}, {n:,}", link] = on_link(link, name, set=tuning, start=original, folds=5)
        jobs |= (
            {} if lab.full else {(name, link): tuned_for(link, name) for name in ("sa-resnet", "sa-resnet-taylor-80")}
        )
    lab.announce(jobs.values(), 60)
    rows, bars = [["Link", "Model", *(RESULT[:2] + ["MAE"] if lab.full else RESULT)]], {}
    for (name, link), job in jobs.items():
        if lab.full:
            result = lab.folds(job)
            rows.append([link, name, _epochs(lab, job), spread("format_accuracy", result), spread("mae_db", result)])
            bars[name, link] = [(result["mean"][key], result["std"][key]) for key in ("format_accuracy", "mae_db")]
        else:
            test, offgrid = (lab.scores(job, split, on_link(link, name)) for split in ("test", "offgrid"))
            cells = [
                figure("format_accuracy", test["format_accuracy"]),
                *(figure("mae_db", s["mae_db"]) for s in (test, offgrid)),
            ]
            rows.append([link, name, _epochs(lab, job), *cells])
            bars[name, link] = [(test["format_accuracy"], 0), (test["mae_db"], 0)]
    lab.tables["Figures 13 and 14: the seven links (MAE in dB)"] = rows
    lab.notes.append(
        "The paper, by 5-fold cross-validation: above 99.9 % on every link; MAE 0.26 to 0.47 dB after Taylor pruning."
    )
    lab.notes += (
        []
        if lab.full
        else ["Default budget: released models fine-tuned on each link. --full cross-validates all from scratch."]
    )
    picture, axes = figures.new(10, 6, 2, 1, sharex=True)
    names = list(dict.fromkeys(name for name, _ in jobs))
    for index, name in enumerate(names):
        places = np.arange(len(LINKS)) + 0.8 * ((index + 0.5) / len(names) - 0.5)
        accuracy, mae = np.array([bars[name, link] for link in LINKS]).transpose(1, 2, 0)
        axes[0].errorbar(places, 100 * accuracy[0], 100 * accuracy[1], fmt="o")
        axes[1].bar(places, mae[0], 0.8 / len(names), yerr=mae[1] if lab.full else None, label=name)
    axes[0].set(ylabel="Format accuracy, %")
    _near_100(axes[0])
    axes[1].set(ylabel="MAE, dB", xticks=range(len(LINKS)), xticklabels=LINKS)
    picture.legend(loc="outside right upper", frameon=False, fontsize=8)
    lab.save(picture, "figure-13-14.png")
