"""`predict`: what each trace of a user's captures holds."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from osnrbench.baselines.classical import noise_curve
from osnrbench.baselines.classical.noise_curve.curve import rate_scale
from osnrbench.captures import grouping, osnr, reading
from osnrbench.captures.measuring import Measurement, measure, waveform_rate
from osnrbench.captures.models import ModelMonitor
from osnrbench.captures.osnr import Monitor, Reading
from osnrbench.dsp.recognition import MIN_SYMBOLS
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Estimator
from osnrbench.files.atomic import write_text
from osnrbench.files.spreadsheet import csv_cell
from osnrbench.progress import bar

MAX_DRAWN = 16  # traces in one picture
MAX_TRANSCEIVER_SNR_DB = 100
CSV_START = "file,trace,"
CSV_DIGITS = 4

Result = dict[str, Any]


def monitor_of(model: Estimator | None, transceiver_snr_db: float | None) -> Monitor | None:
    """What turns a measurement into an OSNR; None if the user gave nothing that can."""
    if transceiver_snr_db is not None and not 0 < transceiver_snr_db <= MAX_TRANSCEIVER_SNR_DB:
        raise OsnrbenchError(
            f"the transceiver's SNR is in dB, above 0 and at most {MAX_TRANSCEIVER_SNR_DB}; "
            f"{transceiver_snr_db:g} is not"
        )
    if model is None:
        return None if transceiver_snr_db is None else osnr.by_transceiver(transceiver_snr_db)
    if isinstance(model, noise_curve.Model) and transceiver_snr_db is None:
        return osnr.by_calibration(model)
    return ModelMonitor(model, transceiver_snr_db)


@dataclass
class Prediction:
    """One run of `predict`: its settings, its results so far, and the first few traces, for a picture."""

    baud_gbd: float | None
    sample_rate_gsps: float | None
    variable: str | None
    monitor: Monitor | None
    needs_rate: bool
    draws: bool

    def __post_init__(self) -> None:
        self.results: list[Result] = []
        self.drawn: list[tuple[str | None, Measurement]] = []

    def add_array(self, array: Any) -> None:
        """Judge a capture in memory."""
        self._add(reading.from_array(array, MIN_SYMBOLS), None)

    def add_files(self, paths: Sequence[Path]) -> None:
        """Judge files. Among several captures, one that cannot be read gets an `error`, and the others go on."""
        waiting = list(grouping.captures_among(paths, self.sample_rate_gsps is not None))
        with bar(len(waiting), "predicting", " files", leave=False) as progress:
            while waiting:
                before = len(waiting)
                try:
                    self._add_next(waiting)
                except OsnrbenchError as error:
                    if len(waiting) == 1 and not self.results:
                        raise
                    self.results.append(self._failure(waiting[0], str(error)))
                del waiting[0]
                progress.update(before - len(waiting))

    def _add_next(self, waiting: list[list[Path]]) -> None:
        """Judge the first capture that is waiting, joined by the files of its other channels if it has any."""
        with reading.open_capture(waiting[0], self.variable, MIN_SYMBOLS) as recording:
            mates = grouping.channel_mates(waiting, not self.results) if recording.is_one_real_channel else []
            if not mates:
                try:
                    return self._add(recording, _name(waiting[0]))
                except OsnrbenchError as error:
                    raise OsnrbenchError(f"{_name(waiting[0])}: {error}") from None
        waiting[:] = [mates, *(files for files in waiting if files[0] not in mates)]
        self._add_next(waiting)

    def _add(self, recording: reading.Recording, file: str | None) -> None:
        has_rate = self.baud_gbd or waveform_rate(recording, self.baud_gbd, self.sample_rate_gsps)
        if self.needs_rate and not has_rate:
            raise OsnrbenchError("an OSNR from the transceiver's SNR needs the symbol rate; give --baud-gbd")
        results = []
        with bar(len(recording.traces), "predicting", " traces", leave=False) as progress:
            for traces in measure(recording, self.baud_gbd, self.sample_rate_gsps):
                named = [trace for trace in traces if trace.verdict.format]
                readings = iter(self.monitor(named) if self.monitor else [])
                for trace in traces:
                    found = next(readings, Reading()) if trace.verdict.format else Reading()
                    results.append(_result(file, trace) | self._osnr_keys(found))
                    if self.draws and len(self.drawn) < MAX_DRAWN:
                        self.drawn.append((file, trace))
                progress.update(len(traces))
        self.results += results

    def _osnr_keys(self, found: Reading) -> Result:
        if self.monitor is None:
            return {}
        keys: Result = {"osnr_db": found.osnr_db, "osnr_interval_db": found.interval_db and list(found.interval_db)}
        if found.reason:
            keys["reason"] = found.reason
        if found.assumed_baud_gbd:
            keys["assumed_baud_gbd"] = found.assumed_baud_gbd
        return keys

    def _failure(self, files: list[Path], message: str) -> Result:
        result: Result = {"file": _name(files), "trace": None, "format": None, "snr_db": None, "reason": message}
        if self.baud_gbd or self.sample_rate_gsps:
            result["gsnr_db"] = None
        return result | self._osnr_keys(Reading()) | {"error": True}


def _name(files: list[Path]) -> str:
    return " + ".join(map(str, files))


def _result(file: str | None, trace: Measurement) -> Result:
    verdict = trace.verdict
    result: Result = {
        "file": file,
        "trace": trace.number,
        "variable": trace.variable,
        "symbols": trace.symbols,
        "left_out": sum(trace.left_out.values()),
        "left_out_by_cause": dict(trace.left_out),
        "format": verdict.format,
        "shaped": verdict.shaped if verdict.format else None,
        "entropy_bit": verdict.entropy_bit,
        "carrier_recovered": verdict.carrier_recovered,
        "snr_db": verdict.snr_db,
        "reason": verdict.reason,
        "remark": verdict.remark,
    }
    if reception := trace.reception:
        del result["carrier_recovered"]  # it would describe our receiver, and not the user's capture
        result["baud_gbd"] = reception.baud_gbd
        result["dispersion_ps_nm"] = reception.dispersion_ps_nm
        result["frequency_offset_mhz"] = reception.frequency_offset_mhz
        result["dgd_ps"] = reception.dgd_ps
        result["repair"] = reception.repair
    if reception or trace.baud_gbd:
        result["gsnr_db"] = None
    if trace.baud_gbd and verdict.snr_db is not None:
        result["gsnr_db"] = verdict.snr_db + 10 * math.log10(rate_scale(trace.baud_gbd))
    return result


def check_results_file(path: Path) -> None:
    """Refuse to write over anything but earlier results: `--out *.csv` would otherwise replace a capture."""
    if path.suffix.lower() != ".csv":
        raise OsnrbenchError(f"{path} must end in .csv")
    if path.exists() and path.stat().st_size:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if file.read(len(CSV_START)) != CSV_START:
                raise OsnrbenchError(f"{path} exists and holds no earlier results; choose another name")


def write_results(path: Path, results: list[Result]) -> None:
    """One line per trace, with the interval as two columns. What is null is empty."""
    rows = []
    for result in results:
        row = {key: value for key, value in result.items() if key not in ("left_out_by_cause", "osnr_interval_db")}
        if "osnr_interval_db" in result:
            row["osnr_low_db"], row["osnr_high_db"] = result["osnr_interval_db"] or (None, None)
        rows.append({key: round(v, CSV_DIGITS) if isinstance(v, float) else csv_cell(v) for key, v in row.items()})
    columns = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(columns, key="reason".__eq__), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())
