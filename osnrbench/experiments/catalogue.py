"""The experiments that `osnrbench reproduce` offers."""

import contextlib
import importlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from osnrbench.errors import unknown
from osnrbench.evaluation.reports.text import markdown
from osnrbench.files.atomic import write_text
from osnrbench.files.places import AnyPath, expand


class Experiment(NamedTuple):
    """Where an experiment's function is, which takes a `Lab`, and what it gives."""

    module: str
    function: str
    summary: str


EXPERIMENTS = {
    "lstm": Experiment(
        "paper1", "run", "Paper 1: its tables and figures on both sequence datasets, and the overlap experiment"
    ),
    "figure-7": Experiment("paper2.accuracy", "by_model", "Paper 2: models × resolution × symbols"),
    "figure-8": Experiment("paper2.accuracy", "by_format", "Paper 2: error per format and OSNR"),
    "figure-9": Experiment("paper2.complexity", "of_networks", "Paper 2: parameters and FLOPs of the five networks"),
    "figure-10": Experiment(
        "paper2.complexity", "after_compression", "Paper 2: parameters and FLOPs after compression"
    ),
    "figure-11": Experiment(
        "paper2.compression", "run", "Paper 2: format accuracy after Taylor pruning and projection"
    ),
    "figure-12": Experiment("paper2.compression", "run", "Paper 2: MAE after the same (one run with figure-11)"),
    "figure-13": Experiment("paper2.links", "run", "Paper 2: format accuracy on the seven links"),
    "figure-14": Experiment("paper2.links", "run", "Paper 2: MAE on the seven links (one run with figure-13)"),
    "cross-validation": Experiment("paper2.accuracy", "cross_validated", "Paper 2: five folds on the default link"),
    "costs": Experiment("costs", "run", "Each baseline's error against its FLOPs, time and number of symbols"),
    "fusion": Experiment("fusion", "run", "Fusion against SA-ResNet on the seven links"),
    "floor": Experiment("floors", "run", "The error of an estimator that is given the symbols sent"),
}


def list_experiments() -> dict[str, str]:
    """Say what `reproduce` can redo.

    Returns:
        A line on each experiment, by its name.

    Example:
        >>> import osnrbench
        >>> osnrbench.list_experiments()["figure-8"]
        'Paper 2: error per format and OSNR'
    """
    return {name: experiment.summary for name, experiment in EXPERIMENTS.items()}


def reproduce(
    experiment: str,
    out: AnyPath = "results",
    full: bool = False,
    set: Mapping[str, Any] | None = None,
    set_data: Mapping[str, Any] | None = None,
    estimate: bool = False,
) -> dict[str, Any]:
    """Redo a table or a figure of the papers, with their numbers beside ours. Running it again resumes.

    Args:
        experiment: A name from `list_experiments`, such as "figure-8".
        out: The folder for figures, tables, models and scores.
        full: Run the paper's whole grid and epochs, which takes hours. By default released models stand in
            wherever they can.
        set: Changes to every training run, such as `{"epochs": 5}`.
        set_data: Changes to every dataset, such as `{"seed": 7}`.
        estimate: Run nothing, and only say in `notes` how long it would take.

    Returns:
        A dictionary with the `experiment`'s name, its `tables` by title, each a list of rows that begins with its
        header, its `notes`, and the `files` written. The tables are also in `out`/EXPERIMENT.md.

    Example:
        >>> import osnrbench
        >>> osnrbench.reproduce("figure-7", full=True, estimate=True)["notes"]
        ['71 models to train; about ... hours on ... without a GPU']
    """
    if experiment not in EXPERIMENTS:
        raise unknown("experiment", experiment, EXPERIMENTS)
    from osnrbench.experiments.lab import Lab, OnlyEstimating

    module, function, _ = EXPERIMENTS[experiment]
    run = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    lab = Lab(expand(out), full, set or {}, set_data or {}, estimate)
    with contextlib.suppress(OnlyEstimating):
        run(lab)
        sections = [f"## {title}\n\n{markdown(rows)}" for title, rows in lab.tables.items()]
        summary = lab.out / f"{experiment}.md"
        write_text(summary, "\n\n".join([*sections, *lab.notes]) + "\n")
        lab.files.append(str(summary))
    return {"experiment": experiment, "tables": lab.tables, "notes": lab.notes, "files": lab.files}
