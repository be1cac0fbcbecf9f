"""Figures 9 and 10: the networks' parameters and FLOPs."""

from osnrbench.evaluation.costs import torch_flops
from osnrbench.evaluation.estimator import Cost
from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import count
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import jobs
from osnrbench.training import neural, recipes, saved

MIB_PER_PARAMETER = 4 / 2**20  # in single precision
PAPER_COST = {  # MiB and FLOPs
    "sa-resnet": "2.6, 40.5 M",
    "sa-resnet-64": "2.6, 161.9 M",
    "sa-resnet-taylor-40": "1.6, 30.5 M",
    "sa-resnet-taylor-60": "1.0, 21.3 M",
    "sa-resnet-taylor-80": "0.5, 9.5 M",
}


def _cost(card: saved.Card) -> Cost:
    network = neural.Network(card).eval()
    return torch_flops.count(network, *network.example())


def _untrained_card(model: str, pixels: int) -> saved.Card:
    """A cost depends on the architecture alone, so SA-ResNet's card serves with another recipe and size put in."""
    released = saved.read_card(recipes.folder_of("sa-resnet"))
    recipe = recipes.baseline(model).changed({"input": f"radon_{pixels}"})
    scaling = dict.fromkeys([recipe.input, "osnr_db"], released.scaling["osnr_db"])
    return released.model_copy(update={"recipe": recipe, "shape": (pixels, pixels), "scaling": scaling})


def _report(lab: Lab, costs: dict[str, Cost], title: str, file: str) -> None:
    mebibytes = {name: cost.parameters * MIB_PER_PARAMETER for name, cost in costs.items()}
    rows = [["Model", "Parameters", "MiB", "Convolution FLOPs", "All FLOPs", "Paper's MiB, FLOPs"]]
    for name, cost in costs.items():
        flops = [count(cost.operations["convolution"]), count(cost.flops)]
        rows.append([name, f"{cost.parameters:,}", f"{mebibytes[name]:.2f}", *flops, PAPER_COST.get(name, "")])
    lab.tables[title] = rows

    picture, (memory, work) = figures.new(10, 1.2 + 0.35 * len(costs), 1, 2, sharey=True)
    megaflops = [sum(cost.operations.values()) / 1e6 for cost in costs.values()]
    memory.bar_label(memory.barh(list(costs), list(mebibytes.values())), fmt=" %.2f", fontsize=8)
    work.bar_label(work.barh(list(costs), megaflops, color="C1"), fmt=" %.1f", fontsize=8)
    memory.set(xlabel="Parameter memory, MiB")
    work.set(xlabel="MFLOPs per example")
    memory.invert_yaxis()
    for axes in memory, work:
        axes.margins(x=0.12)  # room for the bars' labels
    lab.save(picture, file)


def of_networks(lab: Lab) -> None:
    """Figure 9: the five networks at both resolutions. Nothing is trained."""
    lab.announce([])
    costs = {}
    for model in ("sa-resnet", *jobs.COMPARED):
        costs[model] = _cost(_untrained_card(model, 32))
        costs[f"{model}-64"] = _cost(_untrained_card(model, 64))
    _report(lab, costs, "Figure 9: complexity at 32 and 64 pixels", "figure-9.png")
    lab.notes.append("The paper's 2.6 MiB is SA-ResNet without its attention, which this table includes.")


def after_compression(lab: Lab) -> None:
    """Figure 10: SA-ResNet after each method and ratio."""
    planned: list[Job] = [jobs.compressed(lab, method, ratio) for method in jobs.METHODS for ratio in jobs.RATIOS]
    lab.announce(planned)
    costs = {"sa-resnet": _cost(_untrained_card("sa-resnet", 32))}
    costs |= {job.baseline: _cost(lab.card(job)) for job in planned}
    _report(lab, costs, "Figure 10: complexity after compression", "figure-10.png")
