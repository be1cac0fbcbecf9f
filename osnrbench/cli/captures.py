"""Commands about a user's own captures."""

import json as json_text
from pathlib import Path
from typing import Annotated, Any

import typer

import osnrbench
from osnrbench.cli.options import Commands, Inputs, Json, Where, selection, show
from osnrbench.errors import OsnrbenchError

Baud = Annotated[float | None, typer.Option("--baud-gbd", metavar="R", help="The symbol rate, in GBd.")]
SampleRate = Annotated[
    float | None,
    typer.Option("--sample-rate-gsps", metavar="F", help="The files are waveforms, sampled at F GS/s."),
]
Variable = Annotated[
    str | None,
    typer.Option("--variable", metavar="NAME", help="Which variable holds the signal, or several, as in Ch1,Ch2."),
]
Folder = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder.")]
MAX_CAPTURES_SHOWN = 40  # of one set-up; beyond that, only those that do not fit


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name)


def _osnr_text(result: dict[str, Any]) -> str | None:
    low_db, high_db = result.get("osnr_interval_db") or (None, None)
    bounds = None
    if low_db is not None:
        bounds = f"at least {low_db:.2f} dB" if high_db is None else f"{low_db:.2f} to {high_db:.2f}"
    if result.get("osnr_db") is None:
        return bounds and f"OSNR {bounds}"
    text = f"OSNR {result['osnr_db']:.2f} dB" + (f" ({bounds})" if bounds else "")
    return text + (f" if at {result['assumed_baud_gbd']:.4g} GBd" if "assumed_baud_gbd" in result else "")


def _trace_lines(result: dict[str, Any]) -> list[str]:
    if result.get("error"):
        return [f"not read: {result['reason']}"]
    start = f"trace {result['trace']} ({result['symbols']:,} symbols): "
    if not result["format"]:
        return [f"{start}no format: {result['reason']}"]

    shaping = f" shaped to {result['entropy_bit']:.2f} bits" if result["shaped"] else ""
    parts = [result["format"] + shaping, f"SNR {result['snr_db']:.2f} dB"]
    if result.get("gsnr_db") is not None:
        parts.append(f"GSNR {result['gsnr_db']:.2f} dB")
    if osnr := _osnr_text(result):
        parts.append(osnr)
    lines = [start + ", ".join(parts)]
    if result["reason"]:
        lines.append(f"  no OSNR: {result['reason']}")
    if result["left_out"]:
        causes = ", ".join(f"{count:,} ({cause})" for cause, count in result["left_out_by_cause"].items())
        lines.append(f"  left out: {causes}")
    if result["remark"]:
        lines.append(f"  {result['remark']}")
    return lines


def _waveform_line(result: dict[str, Any]) -> str:
    units = {
        "baud_gbd": "{:.4f} GBd",
        "dispersion_ps_nm": "{:z,.0f} ps/nm",
        "frequency_offset_mhz": "offset {:z,.0f} MHz",
    }
    found = ", ".join(text.format(result[key]) for key, text in units.items() if result[key] is not None)
    return f"waveform: {found}" + (f"; {result['repair']}" if result["repair"] else "")


def _results_text(results: list[dict[str, Any]]) -> str:
    several = len({result["file"] for result in results}) > 1
    lines = []
    for result in results:
        own = _trace_lines(result)
        if not result["trace"]:  # the first of its file
            if result.get("baud_gbd"):
                own.insert(0, _waveform_line(result))
            if several:
                lines.append(result["file"])
        lines += ["  " * several + line for line in own]
    return "\n".join(map(_printable, lines))


def predict(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Symbols or waveforms: .mat, .npy, .npz, HDF5, text, SigMF or raw."),
    ],
    baud_gbd: Baud = None,
    sample_rate_gsps: SampleRate = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="A calibration, a baseline, a model folder or an ONNX file."),
    ] = None,
    transceiver_snr_db: Annotated[
        float | None, typer.Option(metavar="X", help="The SNR without ASE, to get an OSNR without a model.")
    ] = None,
    variable: Variable = None,
    inputs: Inputs = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write the results as a table.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the constellations.")] = None,
    json: Json = False,
) -> None:
    """Name the format and measure the SNR and OSNR of your own captures."""
    results = osnrbench.predict(
        files,
        baud_gbd,
        variable,
        plot,
        sample_rate_gsps=sample_rate_gsps,
        model=model,
        transceiver_snr_db=transceiver_snr_db,
        inputs=inputs,
        out=out,
    )
    show(results, json, _results_text(results))
    if failures := [result for result in results if result.get("error")]:
        raise OsnrbenchError(f"{len(failures):,} of the captures could not be read; the first: {failures[0]['reason']}")


def import_captures(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV file or workbook with `file` and `osnr_db`.")],
    out: Folder,
    baud_gbd: Baud = None,
    sample_rate_gsps: SampleRate = None,
    variable: Variable = None,
    symbols: Annotated[
        int | None, typer.Option(metavar="N", help="Symbols per example; 16,000, or the shortest capture's.")
    ] = None,
    json: Json = False,
) -> None:
    """Make a dataset of your own labelled captures."""
    from osnrbench.data.source import Source

    folder = osnrbench.import_captures(table, out, baud_gbd, sample_rate_gsps, variable=variable, symbols=symbols)
    recipe = Source.of(folder).recipe
    counts = {split: recipe.examples(split) for split in recipe.split_names}
    found = {"folder": str(folder), "formats": list(recipe.formats), "symbols": recipe.kind.stored_symbols}
    examples = ", ".join(f"{count:,} in {split}" for split, count in counts.items())
    text = f"{folder}: {', '.join(recipe.formats)}; examples of {found['symbols']:,} symbols: {examples}"
    show(found | {"examples": counts}, json, text)


def _signed(value_db: float | None) -> str:
    return "–" if value_db is None else f"{value_db:+z.2f}"


def _curve_lines(setup: dict[str, Any]) -> list[str]:
    if not setup["calibrated"]:
        return ["not calibrated: it has too few captures of its own, and they do not lie on the others' curve"]
    lines = ["it has too few captures of its own, so it shares the curve of all"] * setup["shared"]
    transceiver_db = setup["transceiver_snr_db"]
    lines.append("transceiver's SNR: " + (f"{transceiver_db:.2f} dB" if transceiver_db else "too high to be seen"))
    if setup["slope_over_textbook"]:
        lines.append(f"slope: {setup['slope_over_textbook']:.2f} times the textbook's")
    if (error_db := setup["leave_one_out_mae_db"]) is not None:
        up_to_db = setup["leave_one_out_up_to_db"]
        reach = f" up to {up_to_db:.1f} dB, where ASE is a quarter of all noise" if up_to_db else ""
        lines.append(f"leave-one-out error: {error_db:.2f} dB{reach}")
    highest_db = setup["highest_osnr_db"]
    lines.append("highest OSNR that it resolves: " + (f"{highest_db:.1f} dB" if highest_db else "no limit was seen"))
    return lines


def _setup_text(setup: dict[str, Any]) -> str:
    captures = setup["captures"]
    rate = f" at {setup['baud_gbd']:.4g} GBd" if setup["baud_gbd"] else ""
    lines = [*_curve_lines(setup), " OSNR    SNR  residual  left out  file"]
    for one in captures:
        if len(captures) <= MAX_CAPTURES_SHOWN or not one["fits"]:
            errors = f"{_signed(one['residual_db']):>8}  {_signed(one['leave_one_out_db']):>8}"
            remark = "" if one["fits"] else "  <- this label does not fit, and was left out"
            lines.append(f"{one['osnr_db']:5.2f}  {one['snr_db']:5.2f}  {errors}  {_printable(one['file'])}{remark}")
    return "\n  ".join([f"{setup['format']}{rate}, {len(captures):,} captures", *lines])


def calibrate(
    data: Annotated[str, typer.Argument(metavar="TABLE|DATASET", help="A table as for `import`, or a dataset.")],
    out: Folder,
    baud_gbd: Baud = None,
    sample_rate_gsps: SampleRate = None,
    variable: Variable = None,
    where: Where = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the curve.")] = None,
    json: Json = False,
) -> None:
    """Fit your set-up's noise against OSNR, for `predict --model`."""
    from osnrbench.captures.report import FILE

    folder = osnrbench.calibrate(
        data, out, baud_gbd, sample_rate_gsps, variable=variable, where=selection(where), plot=plot
    )
    found = json_text.loads((folder / FILE).read_text(encoding="utf-8"))
    show(found, json, "\n".join(map(_setup_text, found["setups"])))


COMMANDS: Commands = {"predict": predict, "import": import_captures, "calibrate": calibrate}
