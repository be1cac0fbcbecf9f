"""The floor on the papers' links: the error of an estimator that is given the symbols sent."""

from functools import partial

from osnrbench.baselines.classical import calibration
from osnrbench.data.storage.examples import Examples
from osnrbench.evaluation import floor, metrics
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.evaluation.reports import figures
from osnrbench.experiments.lab import Job, Lab, Scores
from osnrbench.experiments.paper2.jobs import LINKS, mae_by_format
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.symbols import format_index


def _side(examples: Examples) -> Batch:
    return {"hybrid_error_deg": examples.labels["hybrid_error_deg"]}


def _scores(lab: Lab, data: Job) -> Scores:
    """Calibrated on `val`, and measured on `train`, which has the most examples at each OSNR."""
    calibrating = lab.source(data).examples(["val"], data.where)
    measuring = lab.source(data).examples(["train"], data.where)
    by_format = calibration.fit(floor.informed_noise(calibrating), calibrating.labels, _side(calibrating))
    constants = by_format[format_index(measuring.labels["format"])]
    osnr_db = calibration.osnr_db(floor.informed_noise(measuring), constants, _side(measuring))
    return metrics.score(measuring.labels, Estimates(osnr_db))


def run(lab: Lab) -> None:
    """Measure the floor, and write it as the file that belongs beside each recipe."""
    lab.announce([], other_seconds=200 if lab.full else 30)
    datasets = {"constellations": ["default"]} | ({"constellations-links": list(LINKS)} if lab.full else {})
    rows = [["Dataset", "Link", *FORMATS, "All"]]
    for name, links in datasets.items():
        recipe = lab.source(Job("evm", data=name)).recipe
        by_link = {}
        for link in links:
            data = Job("evm", data=name, where={"link": link})
            by_link[link] = lab.kept(["floor", recipe.digest, link], partial(_scores, lab, data))
            rows.append([name, link, *mae_by_format(by_link[link])])
        path = lab.out / floor.path_of(name).name
        floor.write(path, recipe, by_link)
        lab.files.append(str(path))
    lab.tables["The floor: MAE of an estimator that is given the symbols sent, dB"] = rows

    picture, axes = figures.new(5.5, 3.8)
    figures.draw_errors(axes, by_link["default"]["mae_by_format_and_osnr"], None)
    axes.set_title("The floor on the default link")
    lab.save(picture, "floor.png")
