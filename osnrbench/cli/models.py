"""Commands about models."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Dataset, Inputs, Json, Model, Set, Where, changes, selection, show

Data = Annotated[str | None, typer.Option(metavar="DATASET", help="By default, the model's own.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder; by default, under runs/.")]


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


def reproduce(
    experiment: Annotated[str | None, typer.Argument(metavar="[EXPERIMENT]", help="Leave it out for the list.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For figures, tables and models.")] = Path("results"),
    full: Annotated[bool, typer.Option("--full", help="The paper's whole grid and epochs.")] = False,
    set: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change every training run.")
    ] = None,
    set_data: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Change every dataset.")] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say how long it would take.")] = False,
    json: Json = False,
) -> None:
    """Redo a paper's tables and figures. The same command resumes."""
    from osnrbench.evaluation.reports.text import table
    from osnrbench.experiments import catalogue

    if experiment is None:
        summaries = {name: summary for name, (_, summary) in catalogue.EXPERIMENTS.items()}
        return show(summaries, json, table(list(summaries.items()), 2))
    result = catalogue.reproduce(experiment, out, full, changes(set), changes(set_data), estimate)
    parts = [f"{title}\n{table(rows)}" for title, rows in result["tables"].items()]
    show(result, json, "\n\n".join([*parts, *result["notes"], *result["files"]]))


def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Equalised symbols: .mat, .npy, .npz, HDF5 or text.")],
    baud_gbd: Annotated[float | None, typer.Option(metavar="R", help="The symbol rate, to get an OSNR.")] = None,
    variable: Annotated[str | None, typer.Option(metavar="NAME", help="Which variable holds the symbols.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the constellation.")] = None,
    json: Json = False,
) -> None:
    """Name the format and measure the SNR of your own capture."""
    results, lines = osnrbench.predict(file, baud_gbd, variable, plot), []
    for one in results:
        verdict = f"{one['format']}, SNR {one['snr_db']:.2f} dB" if one["format"] else f"no format: {one['reason']}"
        osnr = f", OSNR {one['osnr_db']:.2f} dB" if one.get("osnr_db") is not None else ""
        lines.append(f"trace {one['trace']} ({one['symbols']:,} symbols): {verdict}{osnr}")
    show(results, json, "\n".join(lines + [results[0]["note"]] if baud_gbd else lines))
