"""The command that redoes the papers' experiments."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Json, changes, show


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

    if experiment is None:
        summaries = osnrbench.list_experiments()
        return show(summaries, json, table(list(summaries.items()), left=2))
    result = osnrbench.reproduce(experiment, out, full, changes(set), changes(set_data), estimate)
    parts = [f"{title}\n{table(rows)}" for title, rows in result["tables"].items()]
    show(result, json, "\n\n".join([*parts, *result["notes"], *result["files"]]))


COMMANDS: Commands = {"reproduce": reproduce}
