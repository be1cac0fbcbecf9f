"""Monitoring a user's own capture."""

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.captures.reading import MAX_TRACES, as_traces, read_traces
from osnrbench.dsp.recognition import MIN_SYMBOLS, identify
from osnrbench.errors import OsnrbenchError
from osnrbench.optics.settings import REFERENCE_GHZ

OSNR_NOTE = "this OSNR counts all noise and distortion as ASE in 12.5 GHz; the optical OSNR is higher"
MAX_DRAWN = 16


def predict(
    capture: Any, baud_gbd: float | None = None, variable: str | None = None, plot: str | PathLike[str] | None = None
) -> list[dict[str, Any]]:
    """The format and SNR of each trace of equalised symbols, one sample per symbol, in a file or an array.

    Where a trace cannot be judged, its `format` and `snr_db` are None and `reason` says why.
    """
    if baud_gbd is not None and not 0 < baud_gbd <= 10_000:
        raise OsnrbenchError(f"the symbol rate is in GBd, above 0 and at most 10,000; {baud_gbd:g} is not")
    if plot is not None:
        from osnrbench.evaluation.reports import figures, gallery

        figures.check_picture(Path(plot))
    name, traces = None, None
    if isinstance(capture, str | PathLike):
        name, traces = read_traces(Path(capture).expanduser(), variable, MIN_SYMBOLS)
    elif (traces := as_traces(np.asarray(capture), MIN_SYMBOLS)) is None:
        raise OsnrbenchError(f"the capture must be complex, or I and Q columns, with at least {MIN_SYMBOLS} symbols")
    if len(traces) > MAX_TRACES:
        raise OsnrbenchError(f"{len(traces):,} traces exceed the limit of {MAX_TRACES:,}")
    results, drawn = [], []
    for index, trace in enumerate(traces):
        filled = np.flatnonzero(np.isfinite(trace) & (trace != 0))  # shorter traces are padded with NaN or zeros
        trace = trace[filled[0] : filled[-1] + 1] if len(filled) >= MIN_SYMBOLS else trace
        if len(bad := np.flatnonzero(~np.isfinite(trace))):
            raise OsnrbenchError(
                f"trace {index} has {len(bad):,} values that are not finite, the first at symbol {bad[0]}"
            )
        verdict = identify(trace)
        result: dict[str, Any] = {"trace": index, "variable": name, "symbols": len(trace), "format": verdict.format}
        result |= {"snr_db": verdict.snr_db, "reason": verdict.reason}
        if baud_gbd is not None:
            osnr_db = None if verdict.snr_db is None else verdict.snr_db + 10 * math.log10(baud_gbd / REFERENCE_GHZ)
            result |= {"osnr_db": osnr_db, "note": OSNR_NOTE}
        results.append(result)
        if plot is not None and index < MAX_DRAWN:
            title = f"{verdict.format}, SNR {verdict.snr_db:.1f} dB" if verdict.format else "not recognised"
            drawn.append((verdict.symbols, f"Trace {index}: {title}"))
    if plot is not None:
        figures.save(
            gallery.constellations([symbols for symbols, _ in drawn], [title for _, title in drawn]), Path(plot)
        )
    return results
