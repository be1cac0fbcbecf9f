"""Commands about a user's own captures."""

from pathlib import Path
from typing import Annotated

import typer

import osnrbench
from osnrbench.cli.options import Commands, Json, show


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


COMMANDS: Commands = {"predict": predict}
