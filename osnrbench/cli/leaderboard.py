"""Commands about submissions."""

from pathlib import Path
from typing import Annotated

import typer

from osnrbench.cli.options import Commands, Inputs, Json, show

Root = Annotated[Path, typer.Option(metavar="DIR", help="The folder of submissions.")]
ROOT = Path("leaderboard")


def submit(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="An official dataset's name or folder.")],
    name: Annotated[str, typer.Option(help="The entry's name.")],
    author: Annotated[list[str], typer.Option(help="Repeatable.")],
    training_data: Annotated[str, typer.Option(help="What the model learned from, extra data included.")],
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="On the ranked split.")] = None,
    model: Annotated[str | None, typer.Option(help="An ONNX file or a baseline's name; needed to be verified.")] = None,
    input: Inputs = None,
    symbols: Annotated[int | None, typer.Option(metavar="N", help="Symbols that the model saw.")] = None,
    link: Annotated[str, typer.Option(metavar="URL", help="The paper or the code.")] = "",
    description: Annotated[str, typer.Option()] = "",
    flops: Annotated[int | None, typer.Option(help="Per example, where it cannot be measured.")] = None,
    feature_flops: Annotated[int | None, typer.Option(help="Of making the model's input.")] = None,
    parameters: Annotated[int | None, typer.Option()] = None,
    root: Root = ROOT,
) -> None:
    """Check predictions or a model, and write a submission folder for a pull request."""
    from osnrbench.leaderboard.submissions import submit as write

    facts = {"name": name, "authors": author, "link": link, "description": description, "training_data": training_data}
    cost = {"flops": flops, "feature_flops": feature_flops, "parameters": parameters}
    print(write(root, dataset, facts | {"inputs": input or [], "symbols": symbols, "cost": cost}, predictions, model))


def _standings(root: Path, as_json: bool) -> None:
    from osnrbench.evaluation.reports.text import figure, table
    from osnrbench.leaderboard.standings import read_board

    keys = ("dataset", "entry", "tier", "claimed_mae_db", "verified_mae_db")
    rows = [
        (
            dataset,
            entry.folder.name,
            entry.tier,
            entry.claim.scores["mae_db"],
            entry.rerun.scores["mae_db"] if entry.rerun else None,
        )
        for dataset, entries in read_board(root).items()
        for entry in entries
    ]
    lines = [[name, tier, figure("mae_db", claimed), figure("mae_db", rerun)] for _, name, tier, claimed, rerun in rows]
    text = table([["Entry", "Tier", "Claimed MAE, dB", "On the new seed"], *lines], 2)
    show([dict(zip(keys, row, strict=True)) for row in rows], as_json, text)


def check(root: Root = ROOT, json: Json = False) -> None:
    """Recompute every score from the predictions."""
    _standings(root, json)


def verify(
    root: Root = ROOT,
    dataset: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this table; repeatable.")] = None,
    json: Json = False,
) -> None:
    """For maintainers: draw a new seed, and rerun every runnable entry on it."""
    from osnrbench.leaderboard.verification import verify as rerun

    rerun(root, dataset or [])
    _standings(root, json)


def build(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The site's folder.")],
    root: Root = ROOT,
    readme: Annotated[Path | None, typer.Option(metavar="FILE", help="Also refresh the table in this README.")] = None,
) -> None:
    """Build the static site."""
    from osnrbench.leaderboard.site import build as write

    print(write(root, out, readme))


COMMANDS: Commands = {"submit": submit}
SUBCOMMANDS: Commands = {"check": check, "verify": verify, "build": build}
