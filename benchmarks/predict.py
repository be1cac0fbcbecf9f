"""How often recognition is right, on simulated captures with the flaws of laboratory data.

python benchmarks/predict.py [SEED [TABLE ...]]

The tables are flaws, sweep, tails, shaped, unsteady, imbalance, strangers and limits. Misses go to standard error.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from osnrbench import FORMATS
from osnrbench.dsp.recognition import identify
from osnrbench.signals.symbols import points

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import laboratory as lab

HEADER = f"{'':34} captures   right   wrong  within 0.5 dB  bias, dB  rms, dB  in 2 errors  entropy, bit  seconds"


class Case(NamedTuple):
    """A capture and the truth about it."""

    symbols: np.ndarray
    snr_db: float
    format: str
    entropy_bit: float | None = None


Rows = Iterator[tuple[str, Iterable[Case]]]


def received(rng, format, sent, snr_db, noise=lab.gaussian, distorted=None, entropy_bit=None) -> Case:
    """`sent`, or what it was `distorted` into, with noise, and half the time with a free carrier."""
    count = len(sent)
    noisy = (sent if distorted is None else distorted) + noise(rng, count) * 10 ** (-snr_db / 20)
    phase = lab.free_carrier(rng, count) if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi)
    return Case(noisy * np.exp(1j * phase), lab.true_snr_db(sent, noisy), format, entropy_bit)


def flaws(rng) -> Rows:
    """Pilots, compression, residual phase noise and a free carrier, each in half the captures."""
    for count, repeats in (2000, 100), (16_000, 50), (100_000, 10), (1_000_000, 2):
        formats = FORMATS * repeats
        yield f"six formats, {count:,}", (Case(*lab.flawed(rng, format, count), format) for format in formats)
    for count, repeats in (2000, 40), (16_000, 20):
        formats = ("256QAM", "BPSK", "8PSK") * repeats
        yield f"256QAM, BPSK, 8PSK, {count:,}", (Case(*lab.flawed(rng, format, count), format) for format in formats)


def sweep(rng) -> Rows:
    """16QAM with compression, interference between symbols and pilots, as in a measured OSNR sweep."""

    def case(count, snr_db):
        sent = rng.choice(points("16QAM"), count).astype(complex)
        sent[::40] = rng.choice(points("QPSK"), len(sent[::40]))
        drive = rng.uniform(0.1, 0.7)
        modulated = (np.sin(drive * sent.real) + 1j * np.sin(drive * sent.imag)) / np.sin(drive)
        distorted = np.convolve(modulated, [0.04j, 1, -0.05], "same")
        return received(rng, "16QAM", sent, snr_db, distorted=distorted)

    for count in 4000, 32_000:
        for snr_db in 11.3, 13, 16, 21:
            yield f"16QAM, noise at {snr_db} dB, {count:,}", (case(count, snr_db) for _ in range(30))


def tails(rng) -> Rows:
    """Noise with heavy tails, in 16,000 symbols."""
    for format, snr_db in ("QPSK", 7), ("16QAM", 11), ("16QAM", 17), ("64QAM", 18):
        for name, noise in lab.HEAVY_TAILS.items():
            cases = (received(rng, format, rng.choice(points(format), 16_000), snr_db, noise) for _ in range(10))
            yield f"{format} at {snr_db} dB, {name}", cases


def shaped(rng) -> Rows:
    """Shaped QAM in 16,000 symbols, from about 1 dB above a bit error ratio of 4e-2."""

    def case(format, entropy_bit):
        sent = lab.shaped_symbols(rng, format, 16_000, entropy_bit)
        snr_db = 3 * entropy_bit - 0.3 + rng.uniform(0, 8)
        return received(rng, format, sent, snr_db, entropy_bit=entropy_bit)

    entropies = {"16QAM": (3.7, 2.67), "32QAM": (4.7,), "64QAM": (5.7, 5, 4, 3.5), "256QAM": (7.5, 6.5, 5.33)}
    for format, bits in entropies.items():
        for entropy_bit in bits:
            yield f"{format} at {entropy_bit} bit", (case(format, entropy_bit) for _ in range(15))


def unsteady(rng) -> Rows:
    """A stretch of up to 40 % of 12,000 symbols is spoilt. The truth is that of the rest."""
    spoilers = {
        "louder noise": lambda part: 3 * lab.gaussian(rng, len(part)),
        "noise of equal power": lambda part: lab.gaussian(rng, len(part)),
        "10 dB more noise": lambda part: part + 3 * np.std(part) * 10 ** (-snr_db / 20) * lab.gaussian(rng, len(part)),
        "silence": lambda part: 0.05 * lab.gaussian(rng, len(part)),
        "zeros": np.zeros_like,
        "gain step of 1 to 6 dB": lambda part: part * 10 ** (rng.choice([-1, 1]) * rng.uniform(1, 6) / 20),
        "spikes": lambda part: part + 15 * lab.gaussian(rng, len(part)) * (rng.random(len(part)) < 0.01),
    }
    snr_db = 0.0

    def case(spoil):
        nonlocal snr_db
        format = str(rng.choice(FORMATS))
        snr_db = rng.uniform(lab.LOWEST_SNR_DB[format] + 2, 27)
        whole = received(rng, format, rng.choice(points(format), 12_000), snr_db)
        length = int(np.exp(rng.uniform(np.log(50), np.log(4800))))
        start = rng.choice([0, rng.integers(12_000 - length), 12_000 - length])
        whole.symbols[start : start + length] = spoil(whole.symbols[start : start + length])
        return whole

    for name, spoil in spoilers.items():
        yield name, (case(spoil) for _ in range(30))


def imbalance(rng) -> Rows:
    """IQ imbalance of up to 3 dB and 10°, or a skew of up to a tenth of a symbol, in 8,000 symbols."""

    def case(side):
        format = str(rng.choice(FORMATS[:5]))
        sent = rng.choice(points(format), 8000).astype(complex)
        snr_db = rng.uniform(lab.LOWEST_SNR_DB[format] + 3, 27)
        if side == "skew":
            skew = rng.uniform(0, 0.1 if len(points(format)) < 32 else 0.05)
            return received(rng, format, sent, snr_db, distorted=lab.imbalanced(sent, skew=skew))
        errors = rng.uniform(-3, 3), rng.uniform(-10, 10)
        if side == "transmitter":
            return received(rng, format, sent, snr_db, distorted=lab.imbalanced(sent, *errors))
        carrier = np.exp(1j * (lab.free_carrier(rng, 8000) if rng.random() < 0.5 else rng.uniform(0, 7)))
        symbols = lab.imbalanced(sent * carrier + lab.gaussian(rng, 8000) * 10 ** (-snr_db / 20), *errors)
        return Case(symbols, lab.true_snr_db(sent * carrier, symbols), format)

    for side in "transmitter", "receiver", "skew":
        yield side, (case(side) for _ in range(50))


def strangers(rng) -> Rows:
    """Constellations that are no known format, in 8,000 symbols. Every name is wrong."""
    for name, alphabet in lab.STRANGERS.items():
        least_db = 3 * np.log2(len(alphabet))
        snrs_db = rng.uniform(least_db - 2, least_db + 14, 10)
        yield name, (received(rng, name, rng.choice(alphabet, 8000), snr_db) for snr_db in snrs_db)


def report(label: str, cases: Iterable[Case]) -> None:
    """Print one row. The errors are those of the captures that were named rightly."""
    captures = 0
    wrong = 0
    seconds = 0.0
    errors = []
    for case in cases:
        started = time.process_time()
        verdict = identify(case.symbols)
        seconds += time.process_time() - started
        captures += 1
        wrong += verdict.format not in (None, case.format)
        if verdict.format == case.format:
            entropy_bit = case.entropy_bit or np.log2(len(points(case.format)))
            errors.append((verdict.snr_db - case.snr_db, verdict.snr_error_db, verdict.entropy_bit - entropy_bit))
        is_near = verdict.format == case.format and abs(errors[-1][0]) <= 0.5
        if not is_near and (verdict.format or case.format not in lab.STRANGERS):
            found = verdict.reason or f"{verdict.format} at {verdict.snr_db:.1f} dB, {verdict.entropy_bit:.2f} bit"
            print(f"  {case.format} at {case.snr_db:.1f} dB: {found} {verdict.left_out or ''}", file=sys.stderr)

    row = f"{label:34} {captures:8} {len(errors) / captures:7.1%} {wrong / captures:7.1%}"
    if errors:
        snr, stated, entropy = np.array(errors).T
        row += f" {np.sum(abs(snr) <= 0.5) / captures:14.1%} {snr.mean():9.2f} {np.sqrt(np.mean(snr**2)):8.2f}"
        row += f" {np.mean(abs(snr) < 2 * stated):12.0%} {np.sqrt(np.mean(entropy**2)):13.3f}"
    print(f"{row:{len(HEADER) - 9}} {seconds / captures:8.3f}", flush=True)


def limits(rng) -> None:
    """Print the lowest SNR, in steps of 0.5 dB, down to which three captures of 16,000 symbols are all named."""

    def is_named(format, snr_db):
        return all(identify(lab.capture(rng, format, 16_000, snr_db)[0]).format == format for _ in range(3))

    for format, decodable_db in lab.LOWEST_SNR_DB.items():
        snr_db = round(2 * decodable_db) / 2
        while is_named(format, snr_db):
            snr_db -= 0.5
        print(f"{format}: {snr_db + 0.5} dB")


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    for table in flaws, sweep, tails, shaped, unsteady, imbalance, strangers:
        if table.__name__ in (sys.argv[2:] or [table.__name__]):
            print(f"\n{table.__name__}: {table.__doc__}\n{HEADER}")
            for label, cases in table(np.random.default_rng(seed)):
                report(label, cases)
    if "limits" in (sys.argv[2:] or ["limits"]):
        print("\nlimits: the lowest SNR at which each format is named")
        limits(np.random.default_rng(seed))
