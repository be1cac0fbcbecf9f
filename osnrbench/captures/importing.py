"""`import`: from a table of captures and labels to a dataset."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from osnrbench.captures.examples import USUAL_SYMBOLS, cut
from osnrbench.captures.labels import Row
from osnrbench.captures.measuring import Measurement, measure, waveform_rate
from osnrbench.captures.reading import open_capture
from osnrbench.data.kinds.measured import writing
from osnrbench.data.recipe import Recipe
from osnrbench.dsp.recognition import MIN_SYMBOLS, Verdict, identify
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import PARTIAL, check_free
from osnrbench.progress import bar

HELD_BACK_SHARE = 0.15  # of the files, for each of `val` and `test`, as in the simulated datasets
FEWEST_WITH_TEST = 5  # files; with fewer, a calibration needs them all
MAX_SNR_GAP_DB = 6.0  # between the traces of one capture; more than any PDL, and less than sent from received
RATE_DIGITS = 4  # significant, of a symbol rate that the receiver found, so that one transmitter has one rate


@dataclass(frozen=True)
class _Trace:
    """A measured trace, whose steady symbols wait in a temporary file."""

    path: Path
    length: int
    format: str
    recognised: bool
    snr_db: float
    snr_error_db: float
    carrier_recovered: bool | None


@dataclass(frozen=True)
class _Capture:
    row: Row  # with the rates that were found
    traces: list[_Trace]


def _verdict(trace: Measurement, stated: str | None, seen: Collection[str]) -> Verdict:
    """The verdict that `predict` gives; or, for a trace that it cannot name, one for the stated format.

    Where none is stated, the best fit to a noisy trace is believed if it is `seen` in the table's cleaner captures.
    """
    verdict = trace.verdict
    if verdict.format and stated not in (None, verdict.format):
        raise OsnrbenchError(f"trace {trace.number} is {verdict.format}, not {stated}")
    believed = stated or (verdict.likeliest if verdict.likeliest in seen else None)
    if not verdict.format and believed and len(verdict.given) >= MIN_SYMBOLS:
        verdict = identify(verdict.given, believed)
    if not verdict.format:
        remedy = "" if stated else "; if you know its format, state it in a column `format`"
        raise OsnrbenchError(f"trace {trace.number} cannot be measured: {trace.verdict.reason}{remedy}")
    return verdict


def _check_alike(traces: Sequence[_Trace]) -> None:
    names = sorted({trace.format for trace in traces})
    snrs_db = [trace.snr_db for trace in traces]
    remedy = "so one label cannot hold for all; choose among them in a column `variable`"
    if len(names) > 1:
        raise OsnrbenchError(f"its traces are {' and '.join(names)}, {remedy}")
    if max(snrs_db) - min(snrs_db) > MAX_SNR_GAP_DB:
        raise OsnrbenchError(f"its traces have SNRs from {min(snrs_db):.1f} to {max(snrs_db):.1f} dB, {remedy}")


def _measured(row: Row, stem: Path, seen: Collection[str]) -> _Capture:
    traces = []
    baud_gbd = row.baud_gbd
    with open_capture(row.files, row.variable, MIN_SYMBOLS) as recording:
        sample_rate_gsps = waveform_rate(recording, row.baud_gbd, row.sample_rate_gsps)
        for group in measure(recording, row.baud_gbd, row.sample_rate_gsps):
            for trace in group:
                verdict = _verdict(trace, row.format, seen)
                assert verdict.format and verdict.snr_db is not None
                path = stem.with_suffix(f".{trace.number}.npy")
                np.save(path, verdict.given)
                measured = _Trace(
                    path=path,
                    length=len(verdict.given),
                    format=verdict.format,
                    recognised=trace.verdict.format is not None,
                    snr_db=verdict.snr_db,
                    snr_error_db=verdict.snr_error_db or 0.0,
                    carrier_recovered=verdict.carrier_recovered,
                )
                traces.append(measured)
                if baud_gbd is None and trace.baud_gbd:
                    baud_gbd = float(f"{trace.baud_gbd:.{RATE_DIGITS}g}")
    _check_alike(traces)
    return _Capture(replace(row, format=traces[0].format, baud_gbd=baud_gbd, sample_rate_gsps=sample_rate_gsps), traces)


def _measure_all(rows: Sequence[Row], folder: Path) -> list[_Capture]:
    """The rows' captures, in order. The cleanest are measured first, since they show which formats there are."""
    by_number = {}
    seen: set[str] = set()
    with bar(len(rows), "measuring", " files", leave=False) as progress:
        for number, row in sorted(enumerate(rows), key=lambda item: -item[1].osnr_db):
            try:
                by_number[number] = _measured(row, folder / str(number), seen)
            except OsnrbenchError as error:
                named = "" if row.named.name in str(error) else f"{row.named.name}: "
                raise OsnrbenchError(f"{row.place}: {named}{error}") from None
            seen.add(by_number[number].traces[0].format)
            progress.update()

    captures = [by_number[number] for number in range(len(rows))]
    for capture in captures:
        if capture.row.baud_gbd is None and any(other.row.baud_gbd for other in captures):
            raise OsnrbenchError(f"{capture.row.place}: baud_gbd is empty; give it for every row, or use --baud-gbd")
    return captures


def with_splits(rows: Sequence[Row]) -> list[Row]:
    """Rows with a split for each file: about 70 % `train`, and `val` and `test` spread evenly over the OSNRs.

    Each format's lowest and highest OSNR stay in `train` if they can, so that no model has to extrapolate.
    """
    first_rows = {row.files[0].resolve(): row for row in reversed(rows)}
    by_format = defaultdict(list)
    for file, row in sorted(first_rows.items(), key=lambda item: (item[1].osnr_db, item[0].name)):
        by_format[str(row.format)].append(file)
    files = [file for format in sorted(by_format) for file in by_format[format]]
    inner = [file for format in sorted(by_format) for file in by_format[format][1:-1]]

    held_back = ["val", "test"] * max(round(HELD_BACK_SHARE * len(files)), 1)
    if len(files) < FEWEST_WITH_TEST:
        held_back = ["val"] * (len(files) > 1)
    choices = inner if len(inner) >= len(held_back) else files
    places = (np.arange(len(held_back)) + 0.5) * len(choices) / max(len(held_back), 1)
    splits = {choices[int(place)]: split for place, split in zip(places, held_back, strict=True)}
    return [replace(row, split=splits.get(row.files[0].resolve(), "train")) for row in rows]


def _example_length(captures: Sequence[_Capture], symbols: int | None) -> int:
    shortest = min(captures, key=lambda capture: min(trace.length for trace in capture.traces))
    length = min(trace.length for trace in shortest.traces)
    if symbols is not None and symbols > length:
        row = shortest.row
        raise OsnrbenchError(f"{row.place}: {row.named.name} has {length:,} steady symbols, fewer than {symbols:,}")
    return symbols or min(length, USUAL_SYMBOLS)


def _stored(rows: Sequence[Row], captures: Sequence[_Capture], length: int) -> Iterator[writing.Capture]:
    # A dataset may be published, so it names files only from the folder that they share.
    folders = {row.named.parent for row in rows}
    root = os.path.commonpath(folders) if len({folder.anchor for folder in folders}) == 1 else None
    any_waveform = any(row.sample_rate_gsps for row in rows)
    for row, capture in zip(rows, captures, strict=True):
        traces = capture.traces
        examples = [cut(np.load(trace.path), length) for trace in traces]
        counts = list(map(len, examples))
        settings = dict(row.settings)
        if row.baud_gbd:
            settings["baud_gbd"] = row.baud_gbd
        if any_waveform:
            settings["sample_rate_gsps"] = row.sample_rate_gsps or 0.0  # 0 for a file of symbols
        recovered = {trace.carrier_recovered for trace in traces}
        yield writing.Capture(
            file=row.named.relative_to(root or row.named.anchor).as_posix(),
            split=row.split or "train",
            osnr_db=row.osnr_db,
            format=traces[0].format,
            examples=np.concatenate(examples),
            snr_db=np.repeat([trace.snr_db for trace in traces], counts),
            snr_error_db=np.repeat([trace.snr_error_db for trace in traces], counts),
            recognised=np.repeat([trace.recognised for trace in traces], counts),
            carrier_recovered=recovered.pop() if len(recovered) == 1 else None,
            settings=settings,
        )


def import_rows(rows: Sequence[Row], out: Path, name: str, symbols: int | None = None) -> Recipe:
    """Measure each row's capture as `predict` does, cut it into examples, and store them in the new folder `out`."""
    if symbols is not None and symbols < MIN_SYMBOLS:
        raise OsnrbenchError(f"an example needs at least {MIN_SYMBOLS} symbols, not {symbols}")
    check_free(out)
    parent = out.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    # The examples' length depends on every capture, so their symbols wait on disk, and not in memory.
    with tempfile.TemporaryDirectory(suffix=PARTIAL, prefix=".", dir=parent) as folder:
        captures = _measure_all(rows, Path(folder))
        rows = [capture.row for capture in captures]
        if rows[0].split is None:
            rows = with_splits(rows)
        return writing.write(out, name, _stored(rows, captures, _example_length(captures, symbols)))
