"""Simulated captures with the flaws of laboratory data, written without the package's optics."""

import numpy as np

from osnrbench.signals.symbols import points

# 1 dB above the SNR at which each format has a bit error ratio of 4e-2.
LOWEST_SNR_DB = {"QPSK": 5.9, "8QAM": 9.8, "16QAM": 12.1, "32QAM": 15.0, "64QAM": 17.7, "128QAM": 20.5}


def capture(rng, alphabet, n, snr_db, recovered=True, pilots=0.0, compression=0.0, jitter=0.0):
    """The symbols, and their SNR against those sent after one gain and the true carrier phase."""
    alphabet = points(alphabet) if isinstance(alphabet, str) else alphabet
    sent = rng.choice(alphabet, n).astype(complex)
    if pilots:
        sent[:: round(1 / pilots)] = rng.choice(points("QPSK"), len(sent[:: round(1 / pilots)]))
    peak = abs(alphabet).max()
    squeeze = (abs(sent) / peak) ** 2 if rng.random() < 0.5 else abs(sent) > 0.85 * peak
    noise = (rng.normal(size=n) + 1j * rng.normal(size=n)) * 10 ** (-snr_db / 20) / np.sqrt(2)
    received = sent * (1 - compression * squeeze) + noise
    gain = np.vdot(sent, received) / np.vdot(sent, sent)
    truth = 10 * np.log10(np.mean(abs(gain * sent) ** 2) / np.mean(abs(received - gain * sent) ** 2))
    phase = rng.uniform(0, 2 * np.pi) + jitter * np.convolve(rng.normal(size=n + 199), np.ones(200) / 200**0.5, "valid")
    if not recovered:
        phase += np.cumsum(rng.normal(size=n)) * np.sqrt(rng.uniform(1e-6, 5e-5)) + rng.uniform(-0.1, 0.1) * np.arange(
            n
        )
    return received * np.exp(1j * phase) * 10 ** rng.uniform(-4, 4), truth


def flawed(rng, format, n):
    snr_db = rng.uniform(LOWEST_SNR_DB[format], 25)
    flaws = {"pilots": 0.02, "compression": 0.05, "jitter": np.radians(2)}
    return capture(rng, format, n, snr_db, rng.random() < 0.5, **{k: v * rng.integers(2) for k, v in flaws.items()})
