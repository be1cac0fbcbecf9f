"""Commands that score models."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Dataset, Inputs, Json, Set, Where, changes, selection, show


def evaluate(
    dataset: Dataset,
    model: Annotated[str | None, typer.Option(help="A baseline's name, a model folder or an ONNX file.")] = None,
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="CSV, TSV, .npz or .mat.")] = None,
    split: Annotated[str | None, typer.Option(metavar="S", help="By default, the ranked split.")] = None,
    where: Where = None,
    set: Set = None,
    symbols: Annotated[int | None, typer.Option(metavar="N", help="Symbols that the model sees.")] = None,
    windows: Annotated[int, typer.Option(metavar="K", help="Windows of a capture to combine.")] = 1,
    input: Inputs = None,
    json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    save_predictions: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every estimate.")] = None,
) -> None:
    """Score a model or a file of predictions."""
    from osnrbench.evaluation.reports.text import describe

    scores = osnrbench.evaluate(
        dataset,
        model,
        predictions=predictions,
        inputs=input,
        split=split,
        where=selection(where),
        set=changes(set),
        symbols=symbols,
        windows=windows,
        report=report,
        save_predictions=save_predictions,
    )
    show(scores, json, describe(scores))


COMMANDS: Commands = {"evaluate": evaluate}
