"""Commands that train, compress and export models."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Json, Model, Set, Where, changes, selection, show

Data = Annotated[str | None, typer.Option(metavar="DATASET", help="By default, the model's own.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder; by default, under runs/.")]


def _show_model(folder: Path, as_json: bool) -> None:
    from osnrbench.training.saved import read_card

    show({"folder": str(folder), **read_card(folder).model_dump(mode="json")}, as_json, str(folder))


def train(
    baseline: Annotated[str, typer.Argument(metavar="BASELINE")],
    data: Data = None,
    where: Where = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Cross-validate on K folds of captures.")] = None,
    set: Set = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Train or calibrate a baseline. The same command resumes."""
    if folds is None:
        return _show_model(osnrbench.train(baseline, data, selection(where), changes(set), out), json)
    from osnrbench.evaluation.reports.text import FIGURES, spread, table

    result = osnrbench.cross_validate(baseline, folds, data, selection(where), changes(set), out)
    rows = [[title, spread(key, result)] for key, title in FIGURES.items()]
    show(result, json, table([[f"{baseline}, {folds} folds", "Mean ± standard deviation"], *rows]))


def compress(
    model: Model,
    method: Annotated[str, typer.Option(metavar="taylor|projection")],
    ratio: Annotated[float, typer.Option(help="The share of parameters to remove, such as 0.8.")],
    data: Data = None,
    where: Where = None,
    set: Set = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Make a smaller model from a trained one, and fine-tune it."""
    _show_model(osnrbench.compress(model, method, ratio, data, selection(where), changes(set), out), json)


def export(model: Model, out: Annotated[Path, typer.Option(metavar="FILE.onnx")]) -> None:
    """Write a neural model as one ONNX file."""
    print(osnrbench.export(model, out))


COMMANDS: Commands = {"train": train, "compress": compress, "export": export}
