"""Labelled examples as captures, captures as set-ups, and a curve for each set-up that the data allow."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from osnrbench.baselines.classical.noise_curve import checking
from osnrbench.baselines.classical.noise_curve.curve import Curve, Points, rate_scale
from osnrbench.data.plan import Table
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.provenance import RATE_TOLERANCE

# A gap between two polarisations' SNRs is unusual beyond this many times the median, plus this many standard errors.
GAP_FACTOR = 2.0
GAP_DEVIATIONS = 3.0
GAP_DOUBT = 0.25  # of an unusual gap, as a standard error: if PDL caused it, the noise is low by half the gap

# Stored calibrations hold these records, so their order is fixed.
CAPTURE = np.dtype(
    [
        ("capture", float),  # its label of that name in the dataset
        ("osnr_db", float),
        ("noise", float),  # over signal: the mean of its traces
        ("error_db", float),  # the standard error of that
        ("traces", float),
        ("trace_spread_db", float),  # the standard deviation of their SNRs
        ("fits", float),  # 1, or 0 if its label contradicts the others and it is left out of the fit
        ("left_out_db", float),  # the OSNR that it reads on the curve of the others
    ]
)


@dataclass(frozen=True)
class Setup:
    """A format at a symbol rate, received in one way, with its captures and its curve."""

    format: str
    baud_gbd: float | None
    from_waveforms: bool  # whether our receiver made the symbols, and not the user's
    captures: np.ndarray  # CAPTURE records
    curve: Curve | None = None
    shared: bool = False  # whether it had too few captures of its own, so that the curve is that of all

    def __str__(self) -> str:
        return self.format + (f" at {self.baud_gbd:.4g} GBd" if self.baud_gbd else "")

    @property
    def points(self) -> Points:
        x = rate_scale(self.baud_gbd) * 10 ** (-self.captures["osnr_db"] / 10)
        return Points(x, self.captures["noise"], self.captures["error_db"])

    @property
    def fitting(self) -> np.ndarray:
        """The captures that the curve was fitted to."""
        return self.captures[self.captures["fits"] == 1]


def same_rate(one_gbd: float, other_gbd: float) -> bool:
    """Whether two symbol rates are one set-up's."""
    return abs(one_gbd / other_gbd - 1) <= RATE_TOLERANCE


def mean_noise(snrs_db: np.ndarray, errors_db: np.ndarray, usual_gap_db: float = math.inf) -> tuple[float, float]:
    """The mean noise over signal of a capture's traces, and its standard error in dB.

    Both polarisations carry the same ASE, and an equaliser that converged badly can only add noise. So where one
    is much worse than `usual_gap_db` explains, it is taken to be only that much worse than the other.
    """
    snrs_db = np.sort(np.asarray(snrs_db, float))
    error_of_gap_db = float(np.linalg.norm(errors_db))
    error_db = error_of_gap_db / len(snrs_db)
    gap_db = snrs_db[-1] - snrs_db[0]
    if len(snrs_db) == 2 and gap_db > GAP_FACTOR * usual_gap_db + GAP_DEVIATIONS * error_of_gap_db:
        snrs_db[0] = snrs_db[1] - usual_gap_db
        error_db = math.hypot(error_db, GAP_DOUBT * (gap_db - usual_gap_db))
    return float(np.mean(10 ** (-snrs_db / 10))), error_db


def _records(labels: Table, blind_snr: np.ndarray, captures: list[list[int]]) -> np.ndarray:
    """A CAPTURE record for each list of rows. The examples of one trace repeat its SNR, which counts once."""
    traces = [np.unique(blind_snr[rows, 1:], axis=0).T for rows in captures]
    records = np.zeros(len(captures), CAPTURE)
    for name in "capture", "osnr_db":
        records[name] = labels[name][[rows[0] for rows in captures]]
    records["traces"] = [len(snrs_db) for snrs_db, _ in traces]
    records["trace_spread_db"] = [snrs_db.std() for snrs_db, _ in traces]
    records["fits"] = 1
    records["left_out_db"] = np.nan
    gap_db = usual_gap_db(records)
    noises = np.array([mean_noise(snrs_db, errors_db, gap_db) for snrs_db, errors_db in traces])
    records["noise"], records["error_db"] = noises.T
    return np.sort(records, order="osnr_db")


def usual_gap_db(captures: np.ndarray) -> float:
    """The median difference in SNR between two polarisations; infinite if most captures do not have two."""
    pairs = captures[captures["traces"] == 2]
    return 2 * float(np.median(pairs["trace_spread_db"])) if len(pairs) > len(captures) / 2 else math.inf


def gather(labels: Table, blind_snr: np.ndarray) -> list[Setup]:
    """The set-ups among labelled examples, still without curves. Examples without an SNR are left out."""
    rates: list[float] = []
    rows_of: dict[tuple[str, float | None, bool], dict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(np.isfinite(blind_snr[:, 1])).tolist():
        baud_gbd = float(labels["baud_gbd"][row]) if "baud_gbd" in labels else None
        if baud_gbd is not None:
            if not any(same_rate(baud_gbd, rate) for rate in rates):
                rates.append(baud_gbd)
            baud_gbd = next(rate for rate in rates if same_rate(baud_gbd, rate))
        from_waveforms = "sample_rate_gsps" in labels and bool(labels["sample_rate_gsps"][row] > 0)
        origin = labels["file" if "file" in labels else "capture"][row]
        rows_of[str(labels["format"][row]), baud_gbd, from_waveforms][origin, labels["osnr_db"][row]].append(row)

    return [Setup(*key, _records(labels, blind_snr, list(rows.values()))) for key, rows in rows_of.items()]


def _obstacle(points: Points) -> str | None:
    """Why no line can be fitted to these points, if none can."""
    if len(points.x) < checking.MIN_CAPTURES:
        return f"a calibration needs at least {checking.MIN_CAPTURES} captures, not {len(points.x)}"
    if not checking.spans_enough(points):
        return (
            f"a calibration needs at least {checking.MIN_LEVELS} different OSNRs, "
            f"which span {checking.MIN_SPAN_DB:g} dB or more"
        )
    return None


def _fitted(setups: list[Setup]) -> list[Setup]:
    """The set-ups with one curve through all their captures, but for those that do not fit."""
    points = Points(*map(np.concatenate, zip(*(setup.points for setup in setups), strict=True)))
    fits = ~checking.misfits(points)
    curve = Curve.fit(points.take(fits))
    if not checking.rises(curve):
        raise OsnrbenchError(
            f"the noise of {', '.join(map(str, setups))} does not clearly rise as osnr_db falls; "
            "check that each label is on its file's row, and add captures at a lower OSNR"
        )
    readings = np.array([curve.read(noise) for noise in points.noise])
    readings[fits] = checking.readings_left_out(points.take(fits))

    out = []
    start = 0
    for setup in setups:
        own = slice(start, start + len(setup.captures))
        start = own.stop
        captures = setup.captures.copy()
        captures["fits"] = fits[own]
        with np.errstate(divide="ignore"):  # at or below the floor, the reading is infinite
            captures["left_out_db"] = -10 * np.log10(np.maximum(readings[own], 0) / rate_scale(setup.baud_gbd))
        out.append(replace(setup, captures=captures, curve=curve, shared=len(setups) > 1))
    return out


def with_curves(setups: list[Setup]) -> list[Setup]:
    """Each set-up with its own curve; or with that of all, if its few captures lie on it; or with none."""
    everything = Points(*(np.concatenate([[], *(setup.points[k] for setup in setups)]) for k in range(3)))
    if obstacle := _obstacle(everything):
        raise OsnrbenchError(obstacle)
    alone = [_obstacle(setup.points) is None for setup in setups]
    together = setups if all(alone) else _fitted(setups)
    out = []
    for setup, shared, can_stand_alone in zip(setups, together, alone, strict=True):
        if can_stand_alone:
            out += _fitted([setup])
        else:
            out.append(shared if shared.captures["fits"].all() else replace(shared, curve=None))
    if not any(setup.curve for setup in out):
        raise OsnrbenchError(
            f"the formats or symbol rates lie on different curves; give {checking.MIN_CAPTURES} of one"
        )
    return out
