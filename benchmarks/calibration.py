"""`calibrate` and `predict` on symbols that OptiCommPy's transmitter, fibre and adaptive equaliser make.

    python benchmarks/calibration.py [NEW_CAPTURES [FOLDER]]

Each format is calibrated on seven captures, with and without carrier recovery, and then reads new ones at random
OSNRs. Only those whose ASE is at least a quarter of all noise are scored. FOLDER keeps the captures.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from optic.dsp.carrierRecovery import cpr
from optic.dsp.core import firFilter, pnorm
from optic.dsp.equalization import edc, mimoAdaptEqualizer
from receiver_peer import ORDERS, Link, fibre, pulse, settings, simulate

import osnrbench

BAUD_GBD = 32
TRANSCEIVER_SNR_DB = {"QPSK": 20, "16QAM": 22, "64QAM": 26}
OSNRS_DB = {"QPSK": (12, 30), "16QAM": (18, 32), "64QAM": (24, 36)}
ACQUISITION = 4000  # symbols in which the equaliser is trained with a large step ...
CONVERGENCE = 16_000  # ... and in all, the rest with a small one. They are dropped.
KEPT = 16_384
CALIBRATION_CAPTURES = 7
LEAST_ASE_SHARE = 0.25


def ase(osnr_db):
    return BAUD_GBD / 12.5 * 10 ** (-osnr_db / 10)


def equalised(format, osnr_db, seed):
    """Both polarisations after the textbook receiver, as (symbol, 2): still turning, and with the carrier removed."""
    noise = ase(osnr_db) + 10 ** (-TRANSCEIVER_SNR_DB[format] / 10)
    link = Link(format, CONVERGENCE + KEPT + 500, BAUD_GBD, 2, 0.2, 160, 0.01, -10 * np.log10(noise), seed)
    waveform, sent = simulate(link)
    samples = pnorm(edc(firFilter(pulse(link, 2), waveform.T), fibre(link, 2)))
    equaliser = settings(
        nTaps=15,
        SpS=2,
        M=ORDERS[format],
        alg=["da-rde", "da-rde", "rde"],
        mu=[5e-3, 1e-3, 3e-4],
        L=[ACQUISITION, CONVERGENCE - ACQUISITION, KEPT],
        numIter=3,
        prgsBar=False,
    )
    turning = mimoAdaptEqualizer(samples, equaliser, pnorm(sent.T))[CONVERGENCE:][:KEPT]
    recovery = settings(alg="bps", M=ORDERS[format], N=85, B=32, Ts=1e-9 / BAUD_GBD, runFOE=False)
    return turning, cpr(turning, recovery)


def saved(folder, format, osnrs_db, first_seed):
    """The files of a sweep, by whether the carrier was recovered."""
    files = {False: [], True: []}
    for seed, osnr_db in enumerate(osnrs_db, first_seed):
        paths = [folder / f"{format}-{seed}-{kind}.npy" for kind in ("rings", "recovered")]
        if not all(path.exists() for path in paths):
            for path, symbols in zip(paths, equalised(format, osnr_db, seed), strict=True):
                np.save(path, symbols.astype(np.complex64))
        files[False].append(paths[0])
        files[True].append(paths[1])
    return files


def score(files, labels_db, new_files, truths_db):
    """The number of traces scored, their MAE, the share of all intervals that cover, and how many got no OSNR."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "sweep.csv")
        rows = [f"{file.absolute()},{label_db}" for file, label_db in zip(files, labels_db, strict=True)]
        table.write_text("\n".join(["file,osnr_db", *rows]))
        model = osnrbench.calibrate(table, Path(folder, "model"), BAUD_GBD)
        results = osnrbench.predict(new_files, BAUD_GBD, model=model)

    errors_db = []
    covered = []
    unanswered = 0
    for result, truth_db in zip(results, np.repeat(truths_db, 2), strict=True):
        if result["osnr_interval_db"] is None:
            unanswered += 1
            continue
        low_db, high_db = result["osnr_interval_db"]
        covered.append(low_db <= truth_db <= (high_db or np.inf))
        if ase(truth_db) >= LEAST_ASE_SHARE * 10 ** (-result["snr_db"] / 10):
            errors_db.append(abs(result["osnr_db"] - truth_db))
    return len(errors_db), np.mean(errors_db), np.mean(covered), unanswered


def main(count, folder):
    print("| Format | Carrier | Traces scored | MAE (dB) | Intervals that cover | No answer |\n" + "|---" * 6 + "|")
    for format, limits_db in OSNRS_DB.items():
        labels_db = np.linspace(*limits_db, CALIBRATION_CAPTURES)
        truths_db = np.random.default_rng(ORDERS[format]).uniform(*limits_db, count)
        sweep = saved(folder, format, labels_db, 1)
        new = saved(folder, format, truths_db, 100)
        for recovered, name in (False, "not recovered"), (True, "recovered"):
            scored, mae_db, coverage, unanswered = score(sweep[recovered], labels_db, new[recovered], truths_db)
            print(f"| {format} | {name} | {scored} | {mae_db:.3f} | {coverage:.0%} | {unanswered} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[2] if len(sys.argv) > 2 else scratch)
        kept.mkdir(parents=True, exist_ok=True)
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 15, kept)
