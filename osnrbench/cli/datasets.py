"""Commands about datasets."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Dataset, Json, Set, Splits, Where, changes, selection, show

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The dataset's folder; by default, in the cache.")]


def list_all(json: Json = False) -> None:
    """List the datasets and baselines."""
    from osnrbench.data import catalogue
    from osnrbench.data.variables import human_size
    from osnrbench.evaluation.reports.text import table
    from osnrbench.training import recipes

    datasets = [osnrbench.info(name) for name in catalogue.names()]
    rows = [["Dataset", "Content", "Examples", "Size", "Stored"]]
    for one in datasets:
        examples, size, stored = (
            sum(split[key] for split in one["splits"].values()) for key in ("examples", "bytes", "stored")
        )
        rows.append([one["name"], one["description"].splitlines()[0], f"{examples:,}", human_size(size), f"{stored:,}"])
    baselines = [
        {"name": name, "data": recipe.data, "description": recipe.description, "released": recipes.released(name)}
        for name, recipe in ((name, recipes.baseline(name)) for name in recipes.names())
    ]
    models = [
        [b["name"], b["data"], f"{b['description']}{'' if b['released'] else ' (train it first)'}"] for b in baselines
    ]
    text = table(rows, 2) + "\n\n" + table([["Baseline", "Trained on", "What it is"], *models], 3)
    show({"datasets": datasets, "baselines": baselines}, json, text)


def info(dataset: Dataset, set: Set = None, json: Json = False) -> None:
    """Describe a dataset, and what is stored of it."""
    from osnrbench.data.variables import human_size
    from osnrbench.evaluation.reports.text import table

    found = osnrbench.info(dataset, changes(set))
    facts = [
        [
            "Recipe",
            f"{found['recipe_sha256'][:16]}, seed {found['seed']}, {'' if found['official'] else 'not '}official",
        ],
        ["Folder", found["folder"]],
        ["Ranked split", found["ranked_split"] or "none"],
        ["Side information", ", ".join(found["side_information"]) or "none"],
        ["Links", ", ".join(found["recipe"]["links"])],
    ]
    splits = [
        [name, f"{s['examples']:,}", f"{s['stored']:,}", human_size(s["bytes"])] for name, s in found["splits"].items()
    ]
    variables = [
        [name, " × ".join(map(str, v["shape"])), v["units"] or "", v["meaning"]]
        for name, v in found["variables"].items()
    ]
    parts = [
        f"{found['name']} v{found['version']}\n{found['description']}",
        table(facts, 2),
        table([["Split", "Examples", "Stored", "Size"], *splits]),
        table([["Variable", "Shape", "Units", "Meaning"], *variables], 4),
    ]
    show(found, json, "\n\n".join(parts))


def generate(
    dataset: Dataset,
    out: Out = None,
    split: Splits = None,
    where: Where = None,
    set: Set = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Local processes; by default, one per core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler.")] = None,
    json: Json = False,
) -> None:
    """Generate a dataset, or resume or repair one."""
    folder = osnrbench.generate(dataset, out, split, selection(where), changes(set), workers, scheduler)
    show(osnrbench.info(folder), json, str(folder))


def verify(dataset: Dataset, set: Set = None, json: Json = False) -> None:
    """Check a stored dataset's files, labels and signals."""
    from osnrbench.evaluation.reports.text import table

    result = osnrbench.verify(dataset, changes(set))
    checks = result["checks"].items()
    show(result, json, table([[name, "ok" if c["ok"] else "FAILED", c["detail"]] for name, c in checks], 3))
    if not result["ok"]:
        raise osnrbench.OsnrbenchError("; ".join(f"{name}: {c['detail']}" for name, c in checks if not c["ok"]))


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
) -> None:
    """Lay a dataset out for any static host."""
    print(osnrbench.publish(dataset, out, split, url))


def download(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    url: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="Where a published folder is served.")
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
