"""The experiments that `osnrbench reproduce` offers."""

import contextlib
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from osnrbench.errors import unknown
from osnrbench.evaluation.reports.text import markdown
from osnrbench.files.atomic import write_text

EXPERIMENTS = {
    "lstm": ("paper1.lstm", "Paper 1: its tables and figures on both sequence datasets, and the overlap experiment"),
    "figure-7": ("paper2.models", "Paper 2: models × resolution × symbols"),
    "figure-8": ("paper2.errors", "Paper 2: error per format and OSNR"),
    "figure-9": ("paper2.complexity", "Paper 2: parameters and FLOPs of the five networks"),
    "figure-10": ("paper2.pruning", "Paper 2: parameters and FLOPs after compression"),
    "figure-11": ("paper2.compression", "Paper 2: format accuracy after Taylor pruning and projection"),
    "figure-12": ("paper2.compression", "Paper 2: MAE after Taylor pruning and projection (one run with figure-11)"),
    "figure-13": ("paper2.links", "Paper 2: format accuracy on the seven links"),
    "figure-14": ("paper2.links", "Paper 2: MAE on the seven links (one run with figure-13)"),
    "cross-validation": ("paper2.cross_validation", "Paper 2: five folds on the default link"),
    "costs": ("beyond.costs", "Each baseline's error against its FLOPs, time and number of symbols"),
    "fusion": ("beyond.fusion", "Fusion against SA-ResNet on the seven links"),
    "floor": ("beyond.floors", "The error of an estimator that is given the symbols sent"),
}


def reproduce(
    name: str,
    out: Path,
    full: bool = False,
    set: Mapping[str, Any] | None = None,
    set_data: Mapping[str, Any] | None = None,
    only_estimate: bool = False,
) -> dict[str, Any]:
    """Run an experiment. Its tables, notes and files are returned, and written to `out`/NAME.md."""
    if name not in EXPERIMENTS:
        raise unknown("experiment", name, EXPERIMENTS)
    from osnrbench.experiments.lab import Lab, OnlyEstimating

    module, function = EXPERIMENTS[name][0].split(".")
    lab = Lab(out, full, set or {}, set_data or {}, only_estimate)
    with contextlib.suppress(OnlyEstimating):
        getattr(importlib.import_module(f"osnrbench.experiments.{module}"), function)(lab)
        parts = [f"## {title}\n\n{markdown(rows)}" for title, rows in lab.tables.items()]
        write_text(out / f"{name}.md", "\n\n".join([*parts, *lab.notes]) + "\n")
        lab.files.append(str(out / f"{name}.md"))
    return {"experiment": name, "tables": lab.tables, "notes": lab.notes, "files": lab.files}
