"""Commands that score models."""

from pathlib import Path
from typing import Annotated, Any

import typer

import osnrbench
from osnrbench.cli.options import Commands, Dataset, Inputs, Json, Set, Where, changes, selection, show

Split = Annotated[str | None, typer.Option(metavar="S", help="By default, the ranked split.")]
Symbols = Annotated[int | None, typer.Option(metavar="N", help="Symbols that a model sees.")]
Windows = Annotated[int, typer.Option(metavar="K", help="Windows of a capture to combine.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="Where a network runs, such as cuda.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Local processes for data and features; by default, one per core.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler, to use instead.")]
Pace = Annotated[
    float | None, typer.Option(metavar="S", help="Stop an ONNX model that falls 30 s behind this; by default, 0.25.")
]
Memory = Annotated[float | None, typer.Option(metavar="GB", help="Stop an ONNX model that needs more; by default, 4.")]


def _given(**options: Any) -> dict[str, Any]:
    """The options that the user gave, so that the others keep the function's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def evaluate(
    dataset: Dataset,
    model: Annotated[str | None, typer.Option(help="A baseline's name, a model folder or an ONNX file.")] = None,
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="CSV, TSV, .xlsx, .npz or .mat.")] = None,
    split: Split = None,
    where: Where = None,
    set: Set = None,
    symbols: Symbols = None,
    windows: Windows = 1,
    input: Inputs = None,
    json: Json = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    save_predictions: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every estimate.")] = None,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    seconds_per_example: Pace = None,
    memory_gb: Memory = None,
) -> None:
    """Score a model or a file of predictions."""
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
        device=device,
        workers=workers,
        scheduler=scheduler,
        **_given(seconds_per_example=seconds_per_example, memory_gb=memory_gb),
    )
    show(scores, json, str(scores))


def compare(
    dataset: Dataset,
    models: Annotated[
        list[str],
        typer.Argument(metavar="MODEL|PREDICTIONS...", help="Baselines, model folders, ONNX or predictions files."),
    ],
    out: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.tex|.csv|.md", help="Write the tables; repeatable.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.pdf", help="Write the figures; also .svg or .png.")] = None,
    split: Split = None,
    where: Where = None,
    set: Set = None,
    symbols: Symbols = None,
    windows: Windows = 1,
    input: Inputs = None,
    json: Json = False,
    device: Device = "cpu",
    workers: Workers = None,
    scheduler: Scheduler = None,
    seconds_per_example: Pace = None,
    memory_gb: Memory = None,
) -> None:
    """Compare models and predictions on the same examples."""
    comparison = osnrbench.compare(
        dataset,
        models,
        inputs=input,
        split=split,
        where=selection(where),
        set=changes(set),
        symbols=symbols,
        windows=windows,
        out=out,
        plot=plot,
        device=device,
        workers=workers,
        scheduler=scheduler,
        **_given(seconds_per_example=seconds_per_example, memory_gb=memory_gb),
    )
    show(comparison, json, str(comparison))


COMMANDS: Commands = {"evaluate": evaluate, "compare": compare}
