"""How often a calibration's intervals cover the true OSNR, and how wide they are, over made-up laboratories.

    python benchmarks/intervals.py [LABORATORIES]

Each has a transceiver at 16 to 20 dB and a slope of 1.2 to 3.4 times the textbook's at 16 GBd. It calibrates from
15 to 35 dB and reads captures from 14 to 40 dB. Every SNR has the error of 16,000 symbols. The width that is needed
is that of the central 95 % of the errors themselves.
"""

import sys

import numpy as np

from osnrbench.baselines.classical.noise_curve import checking
from osnrbench.baselines.classical.noise_curve.curve import Curve, Points, to_db

SNR_ERROR_DB = 4.343 / np.sqrt(16_000)
NEW_CAPTURES = 10
PROBE_DB = 22.0
# Calibration captures, the labels' error and the transceiver's drift, in dB.
CASES = [(4, 0.1, 0.1), (5, 0.1, 0.1), (7, 0.1, 0.1), (12, 0.1, 0.1), (7, 0.3, 0.3)]


def scattered(rng, values, deviation_db):
    return values * 10 ** (rng.normal(0, deviation_db, np.shape(values)) / 10)


def laboratory(rng, captures, label_db, drift_db):
    """Whether each new capture's interval covers; and the error and the interval's width at PROBE_DB."""
    slope = rng.uniform(1.2, 3.4) * 16 / 12.5
    floor = 10 ** (-rng.uniform(16, 20) / 10)

    def measured(osnrs_db):
        floors = scattered(rng, np.full(len(osnrs_db), floor), drift_db)
        return scattered(rng, slope * 10 ** (-osnrs_db / 10) + floors, SNR_ERROR_DB)

    sweep_db = np.linspace(15, 35, captures)
    labels = scattered(rng, 10 ** (-sweep_db / 10), label_db)
    points = Points(labels, measured(sweep_db), np.full(captures, SNR_ERROR_DB))
    curve = Curve.fit(points.take(~checking.misfits(points)))

    truths_db = np.array([PROBE_DB, *rng.uniform(14, 40, NEW_CAPTURES)])
    noises = measured(truths_db)
    intervals = [curve.interval(max(noise, curve.mean("floor")), SNR_ERROR_DB) for noise in noises]
    highs_db, lows_db = np.vectorize(to_db)(intervals).T
    covered = (lows_db <= truths_db) & (truths_db <= highs_db)
    return covered[1:].mean(), to_db(curve.read(noises[0])) - PROBE_DB, highs_db[0] - lows_db[0]


def main(laboratories):
    print("| Captures | Label error, drift (dB) | Coverage | Width at 22 dB (dB) | Needed (dB) |\n" + "|---" * 5 + "|")
    for captures, label_db, drift_db in CASES:
        rng = np.random.default_rng(captures)
        results = [laboratory(rng, captures, label_db, drift_db) for _ in range(laboratories)]
        coverages, errors_db, widths_db = np.array(results).T
        needed_db = np.ptp(np.quantile(errors_db, [0.025, 0.975]))
        cells = [captures, label_db, f"{coverages.mean():.1%}", f"{np.median(widths_db):.2f}", f"{needed_db:.2f}"]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
