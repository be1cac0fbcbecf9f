"""Commands about submissions."""

from pathlib import Path
from typing import Annotated, Any

import typer

import osnrbench
from osnrbench.cli.options import Commands, Inputs, Json, show

Root = Annotated[Path, typer.Option(metavar="DIR", help="The folder of submissions.")]
ROOT = Path("leaderboard")


def submit(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="An official dataset's name or folder.")],
    name: Annotated[str, typer.Option(help="The entry's name.")],
    author: Annotated[list[str], typer.Option(help="One author; repeatable.")],
    training_data: Annotated[str, typer.Option(help="What the model learned from, extra data included.")],
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="On the whole ranked split.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="A model folder, an ONNX file or a baseline's name; needed to be verified."),
    ] = None,
    input: Inputs = None,
    symbols: Annotated[int | None, typer.Option(metavar="N", help="Symbols that the model saw.")] = None,
    link: Annotated[str, typer.Option(metavar="URL", help="The paper or the code.")] = "",
    description: Annotated[str, typer.Option(help="A few sentences on the method.")] = "",
    flops: Annotated[int | None, typer.Option(help="Per example, where they cannot be measured.")] = None,
    feature_flops: Annotated[int | None, typer.Option(help="Of making the model's input, likewise.")] = None,
    parameters: Annotated[int | None, typer.Option(help="How many the model has, likewise.")] = None,
    root: Root = ROOT,
) -> None:
    """Check predictions or a model, and write a submission folder for a pull request."""
    folder = osnrbench.submit(
        dataset,
        name,
        author,
        training_data,
        predictions=predictions,
        model=model,
        inputs=input,
        symbols=symbols,
        link=link,
        description=description,
        flops=flops,
        feature_flops=feature_flops,
        parameters=parameters,
        root=root,
    )
    print(folder)


def _show_standings(rows: list[dict[str, Any]], as_json: bool) -> None:
    from osnrbench.evaluation.reports import text

    lines = [["Entry", "Tier", "Claimed MAE, dB", "On the new seed"]]
    for row in rows:
        claimed = text.figure("mae_db", row["claimed_mae_db"])
        verified = text.figure("mae_db", row["verified_mae_db"])
        lines.append([row["entry"], row["tier"], claimed, verified])
    show(rows, as_json, text.table(lines, left=2))


def check(root: Root = ROOT, json: Json = False) -> None:
    """Check every submission, and recompute its score from its predictions."""
    from osnrbench.leaderboard.standings import check_leaderboard

    _show_standings(check_leaderboard(root), json)


def verify(
    root: Root = ROOT,
    dataset: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this table; repeatable.")] = None,
    json: Json = False,
) -> None:
    """For maintainers: draw a new seed, and rerun every runnable entry on it."""
    from osnrbench.leaderboard.verification import verify_leaderboard

    _show_standings(verify_leaderboard(root, dataset), json)


def build(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The site's folder.")],
    root: Root = ROOT,
    readme: Annotated[Path | None, typer.Option(metavar="FILE", help="Also refresh the table in this README.")] = None,
    repository: Annotated[str | None, typer.Option(metavar="URL", help="The repository to link to.")] = None,
) -> None:
    """Build the static site: the tables, a page per entry, and the manual."""
    from osnrbench.leaderboard.site.building import build_leaderboard

    print(build_leaderboard(out, root, readme, repository))


COMMANDS: Commands = {"submit": submit}
SUBCOMMANDS: Commands = {"check": check, "verify": verify, "build": build}
