"""Commands about datasets."""

from pathlib import Path
from typing import Annotated, Any

import typer

import osnrbench
from osnrbench.cli.options import Commands, Dataset, Json, Set, Splits, Where, changes, selection, show

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The dataset's folder; by default, in the cache.")]


def _dataset_row(dataset: dict[str, Any]) -> list[str]:
    from osnrbench.data.variables import human_size

    def total(key: str) -> int:
        return sum(split[key] for split in dataset["splits"].values())

    summary = dataset["description"].splitlines()[0]
    return [dataset["name"], summary, f"{total('examples'):,}", human_size(total("bytes")), f"{total('stored'):,}"]


def _baseline_row(baseline: dict[str, Any]) -> list[str]:
    hint = "" if baseline["released"] else " (train it first)"
    return [baseline["name"], baseline["data"], baseline["description"] + hint]


def list_all(json: Json = False) -> None:
    """List the datasets and baselines."""
    from osnrbench.evaluation.reports.text import table

    datasets = osnrbench.list_datasets()
    baselines = osnrbench.list_baselines()
    tables = [
        table([["Dataset", "Content", "Examples", "Size", "Stored"], *map(_dataset_row, datasets)], left=2),
        table([["Baseline", "Trained on", "What it is"], *map(_baseline_row, baselines)], left=3),
    ]
    show({"datasets": datasets, "baselines": baselines}, json, "\n\n".join(tables))


def info(dataset: Dataset, set: Set = None, json: Json = False) -> None:
    """Describe a dataset, and what is stored of it."""
    from osnrbench.data.variables import human_size
    from osnrbench.evaluation.reports.text import table

    found = osnrbench.info(dataset, changes(set))
    origin = f"simulated with seed {found['seed']}" if found["simulated"] else "measured"
    facts = [
        ["Recipe", f"{found['recipe_sha256'][:16]}, {origin}, {'official' if found['official'] else 'not official'}"],
        ["Folder", found["folder"]],
        ["Ranked split", found["ranked_split"] or "none"],
        ["Side information", ", ".join(found["side_information"]) or "none"],
        ["Formats", ", ".join(found["recipe"]["formats"])],
        ["Links", ", ".join(found["recipe"]["links"])],
    ]
    splits = [["Split", "Examples", "Stored", "Size"]]
    for name, split in found["splits"].items():
        splits.append([name, f"{split['examples']:,}", f"{split['stored']:,}", human_size(split["bytes"])])
    variables = [["Variable", "Shape", "Units", "Meaning"]]
    for name, variable in found["variables"].items():
        variables.append([name, " × ".join(map(str, variable["shape"])), variable["units"] or "", variable["meaning"]])

    title = f"{found['name']} v{found['version']}\n{found['description']}"
    show(found, json, "\n\n".join([title, table(facts, left=2), table(splits), table(variables, left=4)]))


def generate(
    dataset: Dataset,
    out: Out = None,
    split: Splits = None,
    where: Where = None,
    set: Set = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Local processes; by default, one per core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler.")] = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also make and keep this costly feature; repeatable.")
    ] = None,
    device: Annotated[str, typer.Option(help="Where split-step propagation runs, such as cuda.")] = "cpu",
    json: Json = False,
) -> None:
    """Generate a dataset, or resume or repair one."""
    folder = osnrbench.generate(
        dataset, out, split, selection(where), changes(set), workers, scheduler, feature or (), device
    )
    show(osnrbench.info(folder), json, str(folder))


def verify(dataset: Dataset, set: Set = None, json: Json = False) -> None:
    """Check a stored dataset's files, labels and signals."""
    from osnrbench.evaluation.reports.text import table

    result = osnrbench.verify(dataset, changes(set))
    checks = result["checks"]
    rows = [[name, "ok" if check["ok"] else "FAILED", check["detail"]] for name, check in checks.items()]
    show(result, json, table(rows, left=3))
    if failures := [f"{name}: {check['detail']}" for name, check in checks.items() if not check["ok"]]:
        raise osnrbench.OsnrbenchError("; ".join(failures))


def plot(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    split: Annotated[str | None, typer.Option(metavar="S", help="By default, the smallest that is stored.")] = None,
    where: Where = None,
    set: Set = None,
) -> None:
    """Draw a dataset's images, or its traces and spectra."""
    print(osnrbench.plot(dataset, out, split, selection(where), changes(set)))


def publish(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to upload.")],
    split: Splits = None,
    url: Annotated[str | None, typer.Option(help="Where it will be served, for the Croissant metadata.")] = None,
    creator: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Who made the data; repeatable.")] = None,
    licence: Annotated[str | None, typer.Option(help="Its address or name; for simulated data, MIT.")] = None,
) -> None:
    """Lay a dataset out for Zenodo or any static host."""
    print(osnrbench.publish(dataset, out, split, url, creator or (), licence))


def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The dataset's name.")],
    url: Annotated[
        str | None,
        typer.Option("--from", metavar="URL", help="A published folder, a Zenodo record or a Hugging Face dataset."),
    ] = None,
    split: Splits = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Fetch a published dataset, checking every file."""
    folder = osnrbench.download(name, url, split, out)
    show(osnrbench.info(folder), json, str(folder))


COMMANDS: Commands = {
    "list": list_all,
    "info": info,
    "generate": generate,
    "verify": verify,
    "plot": plot,
    "publish": publish,
    "download": download,
}
