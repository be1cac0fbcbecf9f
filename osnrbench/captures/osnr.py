"""From a measured SNR to an OSNR with an interval, by a calibration or by the transceiver's stated SNR."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.baselines.classical import noise_curve
from osnrbench.baselines.classical.noise_curve.curve import Curve, rate_scale, to_db
from osnrbench.baselines.classical.noise_curve.setups import Setup, mean_noise, usual_gap_db
from osnrbench.captures.measuring import Measurement

HIDDEN = "the transceiver's noise hides the ASE, so there is only a lower bound on the OSNR"
IMPOSSIBLE_CHANCE = 1e-4  # of so little noise with no ASE at all; then the floor is not this set-up's
MAX_EXCESS_GAP_DB = 3.0  # a trace this much further below its partner than usual is of something else, or has failed


@dataclass(frozen=True)
class Reading:
    """An OSNR in dB, its 95 % interval, and the reason if there is no OSNR. An open end is None."""

    osnr_db: float | None = None
    interval_db: tuple[float, float | None] | None = None
    reason: str | None = None
    assumed_baud_gbd: float | None = None  # the model's own rate, where the user gave none


# Reads one trace, or the two of a capture. Each has a format and an SNR.
Monitor = Callable[[Sequence[Measurement]], list[Reading]]


def _snr_db(trace: Measurement) -> float:
    assert trace.verdict.snr_db is not None
    return trace.verdict.snr_db


def noise_of(traces: Sequence[Measurement], gap_db: float = math.inf) -> tuple[float, float]:
    """The traces' mean noise over signal, and its standard error in dB."""
    errors_db = np.array([trace.verdict.snr_error_db or 0.0 for trace in traces])
    return mean_noise(np.array(list(map(_snr_db, traces))), errors_db, gap_db)


def on_curve(curve: Curve, noise: float, error_db: float, baud_gbd: float | None) -> Reading:
    """The OSNR at which `curve` has this noise."""
    scale = rate_scale(baud_gbd)
    floor = curve.mean("floor")
    all_ase_db = to_db(noise / curve.mean("slope") / scale)  # the OSNR is at least this, whatever the floor
    if curve.chance_of_more(noise, 0, error_db) > 1 - IMPOSSIBLE_CHANCE:
        reason = (
            f"the SNR is above the transceiver's {to_db(floor):.2f} dB, so that figure does not hold for this capture"
        )
        return Reading(None, (all_ase_db, None), reason)

    # Less noise than the floor is chance, and no evidence of a still higher OSNR.
    least, most = curve.interval(max(noise, floor), error_db)
    if math.isinf(most):
        return Reading(reason="the calibration is too uncertain to bound the OSNR; add captures to it")
    if least == 0 or curve.read(noise) <= 0:
        return Reading(None, (to_db(most / scale), None), HIDDEN)
    return Reading(to_db(curve.read(noise) / scale), (to_db(most / scale), to_db(least / scale)))


def by_transceiver(transceiver_snr_db: float) -> Monitor:
    """The textbook's line: 1/SNR = (symbol rate / 12.5 GHz) / OSNR + 1 / transceiver's SNR."""
    curve = Curve.stated(10 ** (-transceiver_snr_db / 10))

    def read(traces: Sequence[Measurement]) -> list[Reading]:
        return [on_curve(curve, *noise_of([trace]), trace.baud_gbd) for trace in traces]

    return read


def _setup_of(model: noise_curve.Model, trace: Measurement) -> Setup | str:
    """The calibrated set-up that a trace is of, or why there is none."""
    setups = model.matching(trace.verdict.format, trace.baud_gbd)
    if not setups:
        rate = f" at {trace.baud_gbd:.4g} GBd" if trace.baud_gbd else ""
        return f"the calibration is for {', '.join(map(str, model.usable))}, not {trace.verdict.format}{rate}"
    alike = [setup for setup in setups if setup.from_waveforms == (trace.reception is not None)]
    if not alike:
        made_from = "waveforms" if setups[0].from_waveforms else "equalised symbols"
        return f"the calibration was made from {made_from}, and another equaliser adds other noise; give {made_from}"
    if len(alike) > 1:
        return f"the calibration has {' and '.join(map(str, alike))}; say which with --baud-gbd"
    return alike[0]


def _calibrated(setup: Setup, trace: Measurement, capture: Sequence[Measurement]) -> Reading:
    """A trace's reading. If the calibration's captures were pairs, so is this one, and both halves count."""
    assert setup.curve
    gap_db = usual_gap_db(setup.captures)
    if len(capture) == 2 and math.isfinite(gap_db) and capture[0].verdict.format == capture[1].verdict.format:
        shortfall_db = max(map(_snr_db, capture)) - _snr_db(trace)
        if shortfall_db > gap_db + MAX_EXCESS_GAP_DB:
            return Reading(reason=f"its SNR is {shortfall_db:.1f} dB below the other polarisation's, and not by ASE")
        noise, error_db = noise_of(capture, gap_db)
    else:
        noise, error_db = noise_of([trace])
        # The curve is of the mean of a capture's traces, from which each may differ.
        error_db = math.hypot(error_db, np.sqrt(np.mean(setup.fitting["trace_spread_db"] ** 2)))
    given_gbd = trace.baud_gbd
    reading = on_curve(setup.curve, noise, error_db, setup.baud_gbd and (given_gbd or setup.baud_gbd))
    if reading.osnr_db is not None and reading.osnr_db < noise_curve.lowest_osnr_db(setup):
        lowest_db = setup.fitting["osnr_db"].min()
        return Reading(reason=f"the OSNR is far below the calibrated range, which begins at {lowest_db:g} dB")
    return Reading(reading.osnr_db, reading.interval_db, reading.reason, None if given_gbd else setup.baud_gbd)


def by_calibration(model: noise_curve.Model) -> Monitor:
    """A laboratory's own curves. Two polarisations get one OSNR, from the noise of both."""

    def read(traces: Sequence[Measurement]) -> list[Reading]:
        readings = []
        for trace in traces:
            setup = _setup_of(model, trace)
            if isinstance(setup, str):
                readings.append(Reading(reason=setup))
            else:
                readings.append(_calibrated(setup, trace, traces))
        return readings

    return read
