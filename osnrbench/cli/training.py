"""Commands that train, compress and export models."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Inputs, Json, Model, Set, Where, changes, selection, show

Trainable = Annotated[
    str, typer.Argument(metavar="BASELINE", help="A baseline's name, a recipe file or package.module:Class.")
]
Data = Annotated[str | None, typer.Option(metavar="DATASET", help="By default, the model's own.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder; by default, under runs/.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cpu or cuda:1; by default, a GPU if any.")]
StartFrom = Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune this baseline or model folder.")]
Folds = Annotated[int | None, typer.Option(metavar="K", help="Cross-validate on K folds of captures.")]
Method = Annotated[str, typer.Option(metavar="taylor|projection|int8", help="Prune, factor or quantise.")]
Ratio = Annotated[float | None, typer.Option(help="The share of parameters to remove, such as 0.8; not for int8.")]
Module = Annotated[str | None, typer.Option(metavar="package.module:Class", help="The class of your own model.")]


def _show_model(folder: Path, as_json: bool) -> None:
    from osnrbench.training.saved import read_card

    show({"folder": str(folder), **read_card(folder).model_dump(mode="json")}, as_json, str(folder))


def train(
    baseline: Trainable,
    inputs: Inputs = None,
    data: Data = None,
    where: Where = None,
    start_from: StartFrom = None,
    folds: Folds = None,
    set: Set = None,
    out: Out = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Train a network or calibrate a classical estimator. The same command resumes."""
    settings = changes(set) | ({"start_from": start_from} if start_from else {})
    job = data, selection(where), settings, out
    if folds is None:
        return _show_model(osnrbench.train(baseline, *job, inputs=inputs, device=device), json)
    from osnrbench.evaluation.reports.text import FIGURES, spread, table

    result = osnrbench.cross_validate(baseline, folds, *job, inputs=inputs, device=device)
    rows = [[title, spread(key, result)] for key, title in FIGURES.items()]
    show(result, json, table([[f"{result['baseline']}, {folds} folds", "Mean ± standard deviation"], *rows]))


def compress(
    model: Model,
    method: Method,
    ratio: Ratio = None,
    module: Module = None,
    data: Data = None,
    where: Where = None,
    set: Set = None,
    out: Out = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Make a smaller model from a trained one."""
    job = data, selection(where), changes(set), out
    _show_model(osnrbench.compress(model, method, ratio, *job, module=module, device=device), json)


def export(model: Model, out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")]) -> None:
    """Write a neural model as one ONNX file."""
    print(osnrbench.export(model, out))


COMMANDS: Commands = {"train": train, "compress": compress, "export": export}
