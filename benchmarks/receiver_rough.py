"""The blind receiver on rough laboratory signals, one flaw at a time and then many at once.

python benchmarks/receiver_rough.py [--seed N] [--mixed COUNT] [NAME ...]
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from osnrbench.dsp.receiver import receive

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from oscilloscope import Bench, capture

QPSK = Bench(format="QPSK", snr_db=12)
NRZ = replace(QPSK, roll_off=None)
CASES = {
    "plain": Bench(),
    "nrz": NRZ,
    "nrz-16qam": Bench(roll_off=None),
    "nrz-narrow": replace(NRZ, bandwidth=0.35),
    "nrz-offset": replace(NRZ, bandwidth=0.55, offset_ghz=9.3),
    "rrc-offset": Bench(snr_db=14, bandwidth=0.7, offset_ghz=-9.3),
    "rrc-narrow": Bench(snr_db=14, bandwidth=0.4),
    "sharp": Bench(roll_off=0.01, symbols=60_000, dispersion_ps_nm=8000),
    "soft": Bench(roll_off=1.0),
    "leak": Bench(leak_db=-8),
    "leak-no-offset": Bench(leak_db=-12, offset_ghz=0),
    "transmitter-iq": Bench(transmitter_gain=0.8, transmitter_phase_deg=12, transmitter_skew=0.1),
    "receiver-iq": Bench(receiver_gain=0.6, receiver_phase_deg=15, dispersion_ps_nm=5000),
    "skew": Bench(receiver_skew=0.15, dispersion_ps_nm=5000),
    "skew-large": Bench(receiver_skew=0.45),
    "skew-large-fibre": Bench(receiver_skew=0.7, dispersion_ps_nm=3000),
    "xy-skew": Bench(xy_skew=3.3),
    "prbs15": replace(NRZ, prbs=15),
    "prbs11": Bench(prbs=11, dispersion_ps_nm=3000),
    "prbs9": replace(QPSK, prbs=9, dispersion_ps_nm=1700),
    "prbs7": replace(NRZ, prbs=7, y_delay=60),
    "prbs7-rrc": replace(QPSK, prbs=7, y_delay=60, dispersion_ps_nm=1700),
    "prbs-near-copies": replace(NRZ, prbs=15, q_delay=7, y_delay=19),
    "dgd": Bench(dgd=0.8, pdl_db=2),
    "turning": Bench(turn_rad=0.8, symbols=40_000),
    "drift": Bench(clock_drift_ppm=200, symbols=60_000),
    "jitter": Bench(jitter=0.15, symbols=40_000),
    "one-recorded": Bench(rows=1, lit=1, dispersion_ps_nm=-900),
    "one-lit": Bench(lit=1),
    "slow-scope": Bench(samples_per_symbol=1.25, roll_off=0.1),
    "slow-scope-nrz": replace(NRZ, samples_per_symbol=1.25),
    "fast-scope": replace(QPSK, samples_per_symbol=16, floor_db=-20, spurs_db=-10),
    "spurs": Bench(spurs_db=-12),
    "clipped": Bench(snr_db=14, full_scale=2.5),
    "few-counts": Bench(snr_db=14, full_scale=30),
    "neighbours": Bench(neighbours=1.15, roll_off=0.1),
    "short": Bench(symbols=2000),
    "short-64qam": Bench(format="64QAM", snr_db=22, symbols=4000),
    "wide-laser": replace(QPSK, linewidth_khz=5000),
    "long-haul": replace(QPSK, dispersion_ps_nm=150_000, symbols=30_000),
    "nrz-very-narrow": replace(NRZ, bandwidth=0.27, floor_db=-30),
    "nrz-leak-offset": replace(NRZ, bandwidth=0.5, offset_ghz=-9.3, leak_db=-10, floor_db=-22, prbs=15),
    "nrz-long-haul": replace(NRZ, bandwidth=0.4, dispersion_ps_nm=60_000, symbols=30_000),
    "slow-scope-offset": replace(NRZ, samples_per_symbol=1.43, offset_ghz=7, bandwidth=0.57, prbs=15),
    "strong-imbalance": replace(NRZ, transmitter_gain=0.65, transmitter_phase_deg=20, prbs=15),
    "imbalance-16qam": Bench(snr_db=13, transmitter_gain=0.85, transmitter_phase_deg=8, leak_db=-12),
    "adjacent-copies": replace(NRZ, prbs=15, q_delay=3, y_delay=10),
    "noisy-band": replace(QPSK, samples_per_symbol=8, floor_db=-9, snr_db=20, offset_ghz=-9),
    "clean": Bench(format="256QAM", snr_db=32, linewidth_khz=10, floor_db=-70),
}


def mixed(rng):
    """A bench with many flaws, each within what laboratories commonly have."""
    format = str(rng.choice(["QPSK", "16QAM"]))
    baud_gbd = float(rng.choice([10, 20, 28, 32, 56, 64]))
    roll_off = [None, None, 0.05, 0.1, 0.2, 0.5][rng.integers(6)]
    offset = rng.uniform(-1, 1) * rng.choice([0.03, 0.33])
    rows = int(rng.choice([1, 2, 2, 2]))
    needed = 2 * abs(offset) + 1.25
    return Bench(
        format=format,
        symbols=int(rng.choice([5000, 12_000, 30_000])),
        baud_gbd=baud_gbd,
        samples_per_symbol=float(needed * (8 / needed) ** (rng.random() ** 2)),
        snr_db=rng.uniform(11, 14) + 0.5,
        roll_off=roll_off,
        prbs=[None, 15, 15, 11, 9, 7][rng.integers(6)],
        q_delay=int(rng.integers(12, 50)),
        y_delay=int(rng.integers(70, 110)),
        transmitter_gain=rng.uniform(0.88, 1.12),
        transmitter_phase_deg=rng.uniform(-8, 8),
        transmitter_skew=rng.uniform(-0.08, 0.08),
        leak_db=rng.uniform(-35, -12),
        lit=rows,
        rows=rows,
        dispersion_ps_nm=float(rng.choice([0, 0, 1400, 8000])),
        dgd=rng.uniform(0, 0.3),
        offset_ghz=offset * baud_gbd,
        bandwidth=rng.uniform(0.42, 0.8) + 0.6 * abs(offset),
        receiver_gain=rng.uniform(0.85, 1.15),
        receiver_phase_deg=rng.uniform(-6, 6),
        receiver_skew=rng.uniform(-0.2, 0.2),
        xy_skew=rng.uniform(-0.5, 0.5),
        floor_db=-35,
        spurs_db=rng.uniform(-40, -20),
        full_scale=rng.uniform(3, 6),
        seed=int(rng.integers(2**31)),
    )


def report(name, bench):
    """Print one line, and return how many lit polarisations were named rightly, wrongly and in all."""
    waveform = capture(bench)
    start = time.process_time()
    found = receive(waveform, bench.sample_rate_gsps)
    line = f"{name:18}{time.process_time() - start:5.2f} s"
    if found.baud_gbd:
        line += f"{1e6 * (found.baud_gbd / bench.baud_gbd - 1):9.1f} ppm"
        line += f"{found.dispersion_ps_nm - bench.dispersion_ps_nm:7.0f} ps/nm"
        line += f"{found.frequency_offset_mhz - 1e3 * bench.offset_ghz:7.0f} MHz"
    for verdict in found.verdicts:
        if verdict.format:
            line += f"  {verdict.format:>6} {verdict.snr_db - bench.snr_db:+5.2f} dB"
        else:
            line += f"  {verdict.reason[:60]}"
    print(line, flush=True)
    names = [verdict.format for verdict in found.verdicts if verdict.format]
    right = names.count(bench.format)
    return right, len(names) - right, min(bench.lit, bench.rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases to run; all of them by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mixed", type=int, default=0, help="run this many benches with many flaws instead")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    benches = {f"mixed-{index}": mixed(rng) for index in range(arguments.mixed)}
    benches = benches or {name: replace(bench, seed=arguments.seed) for name, bench in CASES.items()}
    print("CPU time, then the errors of the symbol rate, dispersion, offset and each polarisation's SNR")
    right, wrong, count = np.sum([report(name, benches[name]) for name in arguments.names or benches], axis=0)
    print(f"of {count} polarisations, {right} were named rightly and {wrong} wrongly")


if __name__ == "__main__":
    main()
