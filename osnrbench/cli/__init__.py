"""The command line: argument handling and printing, nothing else."""

import io
import signal
import sys
from typing import Annotated, NoReturn

import typer

import osnrbench
from osnrbench.cli import captures, datasets, experiments, leaderboard, scoring, training
from osnrbench.cli.options import Commands
from osnrbench.errors import OsnrbenchError
from osnrbench.memory import collect_garbage_seldom

USAGE_ERROR = 2
INTERRUPTED = 128 + signal.SIGINT  # the status that shells give to Ctrl-C


def _group(commands: Commands, help: str | None = None) -> typer.Typer:
    """Commands with plain help pages and plain errors."""
    group = typer.Typer(help=help, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    for name, command in commands.items():
        group.command(name)(command)
    return group


app = _group(
    {
        **datasets.COMMANDS,
        **scoring.COMMANDS,
        **training.COMMANDS,
        **captures.COMMANDS,
        **experiments.COMMANDS,
        **leaderboard.COMMANDS,
    }
)
app.add_typer(_group(leaderboard.SUBCOMMANDS, "Check, verify and publish the submissions."), name="leaderboard")


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """An open benchmark for optical performance monitoring."""
    if version or context.invoked_subcommand is None:
        print(osnrbench.__version__ if version else context.get_help())
        raise typer.Exit


def _fail(message: object, status: int = 1) -> NoReturn:
    text = " ".join(str(message).split())
    print("error: " + "".join(c if c.isprintable() else "?" for c in text), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    """Run the command line. Every failure that a user can cause ends in one line on stderr."""
    collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # tables have signs that some terminals lack
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's stop is as tidy as Ctrl-C
    try:
        status = app(prog_name="osnrbench", standalone_mode=False)
    except (OsnrbenchError, OSError) as failure:
        _fail(failure)
    except MemoryError:
        _fail("out of memory")
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except Exception as failure:
        if not hasattr(failure, "format_message"):  # Typer's usage errors have no public base class
            raise
        _fail(failure.format_message(), USAGE_ERROR)
    if status == INTERRUPTED:
        _fail("interrupted; the same command resumes", INTERRUPTED)
    sys.exit(status or 0)
