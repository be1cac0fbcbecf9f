"""One `fusion` for all seven links, against an SA-ResNet for each."""

import numpy as np

from osnrbench.evaluation.reports import figures
from osnrbench.evaluation.reports.text import figure
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2.jobs import LINKS, on_link, tuned_for

POOLED = ("fusion", "fusion-no-side")
BAR_WIDTH = 0.27  # where links are 1 apart


def run(lab: Lab) -> None:
    """Score all three on `offgrid` of each link."""
    rivals = {link: tuned_for(link, "sa-resnet") for link in LINKS}
    lab.announce([*map(Job, POOLED), *rivals.values()], other_seconds=240)
    maes_db = {}  # by model, then in the order of LINKS
    for name in POOLED:
        by_link = lab.scores(Job(name), "offgrid")["by_link"]
        maes_db[name] = [by_link[link]["mae_db"] for link in LINKS]
    maes_db["sa-resnet for that link"] = [
        lab.scores(job, "offgrid", on_link(link, "sa-resnet"))["mae_db"] for link, job in rivals.items()
    ]

    rows = [["Link", *maes_db]]
    for place, link in enumerate(LINKS):
        rows.append([link, *(figure("mae_db", values[place]) for values in maes_db.values())])
    lab.tables["MAE on offgrid of constellations-links, dB"] = rows

    picture, axes = figures.new(8, 3.8)
    for side, (name, values) in enumerate(maes_db.items(), start=-1):
        axes.bar(np.arange(len(LINKS)) + side * BAR_WIDTH, values, BAR_WIDTH, label=name)
    axes.set(ylabel="MAE, dB", xticks=range(len(LINKS)), xticklabels=LINKS)
    axes.legend()
    lab.save(picture, "fusion.png")
