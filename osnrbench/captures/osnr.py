"""From a measured SNR to an OSNR with an interval, by a calibration or by the transceiver's stated SNR."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.baselines.classical import noise_curve
from osnrbench.baselines.classical.noise_curve.curve import Curve, rate_scale, to_db
from osnrbench.baselines.classical.noise_curve.setups import Setup, mean_noise
from osnrbench.captures.measuring import Measurement

HIDDEN = "the transceiver's noise hides the ASE, so there is only a lower bound on the OSNR"
IMPOSSIBLE_CHANCE = 1e-4  # of so little noise with no ASE at all; then the floor is not this set-up's
# Two polarisations carry the same ASE. If their SNRs differ by more than they did in the calibration and this
# much besides, they are taken for two separate captures.
POLARISATION_GAP_DB = 1.5


@dataclass(frozen=True)
class Reading:
    """An OSNR in dB, its 95 % interval, and the reason if there is no OSNR. An open end is None."""

    osnr_db: float | None = None
    interval_db: tuple[float, float | None] | None = None
    reason: str | None = None
    assumed_baud_gbd: float | None = None  # the model's own rate, where the user gave none


# Reads one trace, or the two of a capture. Each has a format and an SNR.
Monitor = Callable[[Sequence[Measurement]], list[Reading]]


def noise_of(traces: Sequence[Measurement]) -> tuple[float, float]:
    """The traces' mean noise over signal, and its standard error in dB."""
    snrs_db = np.array([trace.verdict.snr_db for trace in traces])
    return mean_noise(snrs_db, np.array([trace.verdict.snr_error_db or 0.0 for trace in traces]))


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


def _are_polarisations(traces: Sequence[Measurement], setup: Setup) -> bool:
    """Whether these are the two halves of a capture, as those of the calibration were."""
    if len(traces) != 2 or np.median(setup.fitting["traces"]) != 2:
        return False
    x, y = (trace.verdict for trace in traces)
    assert x.snr_db is not None and y.snr_db is not None
    usual_gap_db = 2 * setup.fitting["trace_spread_db"].max()
    return x.format == y.format and abs(x.snr_db - y.snr_db) <= usual_gap_db + POLARISATION_GAP_DB


def _calibrated(setup: Setup, traces: Sequence[Measurement]) -> Reading:
    assert setup.curve
    noise, error_db = noise_of(traces)
    if len(traces) == 1:  # the curve is of the mean of a capture's traces, from which each may differ
        error_db = math.hypot(error_db, np.sqrt(np.mean(setup.fitting["trace_spread_db"] ** 2)))
    given_gbd = traces[0].baud_gbd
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
                readings.append(_calibrated(setup, traces if _are_polarisations(traces, setup) else [trace]))
        return readings

    return read
