"""Pictures of a user's constellations, and of a calibration."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from osnrbench.baselines.classical import noise_curve
from osnrbench.baselines.classical.noise_curve.curve import rate_scale, to_db
from osnrbench.baselines.classical.noise_curve.setups import Setup
from osnrbench.captures.measuring import Measurement
from osnrbench.captures.osnr import on_curve
from osnrbench.evaluation.reports.figures import new
from osnrbench.features.images import EXTENT, Constellation

COLUMNS = 4
PIXELS = 192
CURVE_POINTS = 80
BEYOND_LABELS_DB = 2.0  # how far the curve is drawn past the captures
LARGEST_ERROR_DB = 3.0  # that the lower panel shows


def _as_text(name: str) -> str:
    """A file's name that Matplotlib will not read as mathematics."""
    return name.replace("$", r"\$")


def traces(drawn: Sequence[tuple[str | None, Measurement]]) -> Figure:
    """One waveform's spectrum and constellations; or else each trace's constellation, as the root of its density."""
    file, first = drawn[0]
    several_files = len({name for name, _ in drawn}) > 1
    if first.reception and not several_files:
        from osnrbench.captures import waveform_figure

        return waveform_figure.draw(first.reception, Path(file).name if file else "Waveform")

    columns = min(len(drawn), COLUMNS)
    rows = math.ceil(len(drawn) / columns)
    figure, grid = new(3.8 * columns, 3.9 * rows, rows, columns, squeeze=False)
    for axes in grid.ravel()[len(drawn) :]:
        axes.set_axis_off()
    for axes, (file, trace) in zip(grid.ravel(), drawn, strict=False):
        verdict = trace.verdict
        found = f"{verdict.format}, SNR {verdict.snr_db:.1f} dB" if verdict.format else "not recognised"
        title = f"Trace {trace.number}: {found}"
        if file and several_files:
            title = f"{_as_text(Path(file).name)}\n{title}"
        density = Constellation(verdict.symbols).density(PIXELS) if len(verdict.symbols) else np.zeros((1, 1))
        axes.imshow(np.sqrt(density), origin="lower", cmap="magma", extent=[-EXTENT, EXTENT] * 2)
        axes.set(xlabel="I", ylabel="Q", title=title)
        axes.grid(False)
    return figure


def _draw_setup(above: Any, below: Any, setup: Setup) -> None:
    curve = setup.curve
    assert curve
    captures = setup.captures
    fits = captures["fits"] == 1
    labels_db = captures["osnr_db"]
    osnrs_db = np.linspace(labels_db.min() - BEYOND_LABELS_DB, labels_db.max() + BEYOND_LABELS_DB, CURVE_POINTS)
    noises = curve.mean("slope") * rate_scale(setup.baud_gbd) * 10 ** (-osnrs_db / 10) + curve.mean("floor")

    above.plot(osnrs_db, [to_db(noise) for noise in noises], label="Curve")
    if curve.mean("floor") > 0 and noises[-1] < 4 * curve.mean("floor"):  # else it would squash the curve
        above.axhline(to_db(curve.mean("floor")), color="grey", linestyle="--", label="Transceiver")
    snrs_db = -10 * np.log10(captures["noise"])
    above.plot(labels_db[fits], snrs_db[fits], "o", color="black", markersize=4, label="Captures")
    if not fits.all():
        above.plot(labels_db[~fits], snrs_db[~fits], "x", color="red", label="Does not fit")
    above.set(title=str(setup), ylabel="SNR (dB)")
    above.legend(loc="lower right")

    error_db = float(np.median(captures["error_db"]))
    intervals = [on_curve(curve, max(noise, 1e-9), error_db, setup.baud_gbd).interval_db for noise in noises]
    lows_db, highs_db = np.array([interval or (None, None) for interval in intervals], float).T
    highs_db = np.nan_to_num(highs_db - osnrs_db, nan=2 * LARGEST_ERROR_DB)
    below.fill_between(osnrs_db, lows_db - osnrs_db, highs_db, alpha=0.25, label="95 % interval of a reading")
    errors_db = np.clip(captures["left_out_db"] - labels_db, -LARGEST_ERROR_DB, LARGEST_ERROR_DB)
    below.plot(labels_db[fits], errors_db[fits], "o", color="black", markersize=4, clip_on=False, label="Left out")
    below.plot(labels_db[~fits], errors_db[~fits], "x", color="red", clip_on=False)
    below.set(xlabel="OSNR (dB)", ylabel="Error (dB)", ylim=(-LARGEST_ERROR_DB, LARGEST_ERROR_DB))
    below.legend(loc="upper left")


def calibration(model: noise_curve.Model) -> Figure:
    """For each set-up, SNR against OSNR; and below it each capture's error on the curve of the others."""
    count = len(model.usable)
    figure, grid = new(5.2 * count, 6.0, 2, count, squeeze=False, sharex="col")
    for above, below, setup in zip(*grid, model.usable, strict=True):
        _draw_setup(above, below, setup)
    return figure
