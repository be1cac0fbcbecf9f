"""Simulated captures with the flaws of laboratory data, written without the package's optics."""

import numpy as np
from scipy import optimize, signal, stats

from osnrbench.signals.symbols import points

# 1 dB above the SNR at which each format has a bit error ratio of 4e-2.
LOWEST_SNR_DB = {
    "QPSK": 5.9,
    "8QAM": 9.8,
    "16QAM": 12.1,
    "32QAM": 15.0,
    "64QAM": 17.7,
    "128QAM": 20.5,
    "256QAM": 23.2,
    "BPSK": 2.9,
    "8PSK": 10.8,
}
JITTER_SYMBOLS = 200  # over which residual phase noise is correlated


def gaussian(rng, n):
    """Circular Gaussian noise of unit power."""
    return (rng.normal(size=n) + 1j * rng.normal(size=n)) / np.sqrt(2)


def true_snr_db(sent, received):
    """The SNR against the symbols sent, after one complex gain."""
    gain = np.vdot(sent, received) / np.vdot(sent, sent)
    return 10 * np.log10(np.mean(abs(gain * sent) ** 2) / np.mean(abs(received - gain * sent) ** 2))


def free_carrier(rng, n):
    """The phase of lasers that walk, with a frequency offset, in radians."""
    walk = np.cumsum(rng.normal(size=n)) * np.sqrt(rng.uniform(1e-6, 5e-5))
    return walk + rng.uniform(-0.1, 0.1) * np.arange(n)


def capture(rng, alphabet, n, snr_db, recovered=True, pilots=0.0, compression=0.0, jitter=0.0):
    """The symbols, and their SNR against those sent after one gain and the true carrier phase."""
    alphabet = points(alphabet) if isinstance(alphabet, str) else alphabet
    sent = rng.choice(alphabet, n).astype(complex)
    if pilots:
        every = round(1 / pilots)
        sent[::every] = rng.choice(points("QPSK"), len(sent[::every]))

    # Either a smooth compression, or one of the outermost points alone.
    reach = abs(sent) / abs(alphabet).max()
    squeeze = reach**2 if rng.random() < 0.5 else reach > 0.85
    received = sent * (1 - compression * squeeze) + gaussian(rng, n) * 10 ** (-snr_db / 20)

    phase = rng.uniform(0, 2 * np.pi)
    smoothing = np.ones(JITTER_SYMBOLS) / np.sqrt(JITTER_SYMBOLS)
    phase += jitter * np.convolve(rng.normal(size=n + JITTER_SYMBOLS - 1), smoothing, "valid")
    if not recovered:
        phase += free_carrier(rng, n)
    return received * np.exp(1j * phase) * 10 ** rng.uniform(-4, 4), true_snr_db(sent, received)


def flawed(rng, format, n):
    """A capture at a random SNR, with each of four flaws or without it."""
    snr_db = rng.uniform(LOWEST_SNR_DB[format], max(25, LOWEST_SNR_DB[format] + 4))
    recovered = rng.random() < 0.5
    flaws = {"pilots": 0.02, "compression": 0.05, "jitter": np.radians(2)}
    present = {flaw: size * rng.integers(2) for flaw, size in flaws.items()}
    return capture(rng, format, n, snr_db, recovered, **present)


def shaped_symbols(rng, format, n, entropy_bit):
    """Symbols at unit power under the Maxwell–Boltzmann distribution of this entropy."""
    alphabet = points(format).astype(complex)

    def priors(shaping):
        weights = np.exp(-shaping * abs(alphabet) ** 2)
        return weights / weights.sum()

    shaping = optimize.brentq(lambda shaping: stats.entropy(priors(shaping), base=2) - entropy_bit, 0, 50)
    return rng.choice(alphabet, n, p=priors(shaping)) / np.sqrt(priors(shaping) @ abs(alphabet) ** 2)


def _beating(rng, n):
    envelope = np.sqrt(2) * np.cos(np.pi * np.arange(n) / rng.uniform(20, 200))
    return np.sqrt(0.2 + 0.8 * envelope**2) * gaussian(rng, n)


# Noise of about unit power with heavier tails than a Gaussian's.
HEAVY_TAILS = {
    "beating": _beating,
    "Laplace": lambda rng, n: np.sqrt(rng.exponential(size=n)) * gaussian(rng, n),
    "Student": lambda rng, n: np.sqrt(3 / rng.chisquare(5, n)) * gaussian(rng, n),
    "impulsive": lambda rng, n: np.sqrt(np.where(rng.random(n) < 0.05, 10, 1) / 1.45) * gaussian(rng, n),
}


def prbs_symbols(order, n, delays):
    """Square QAM from one repeating PRBS: each delay gives one bit, the first half of them for I."""
    pattern = 2.0 * signal.max_len_seq(order)[0] - 1
    bits = np.array([np.resize(np.roll(pattern, delay), n) for delay in delays])
    weights = 2.0 ** np.arange(len(delays) // 2)
    sent = weights @ bits[: len(weights)] + 1j * weights @ bits[len(weights) :]
    return sent / np.sqrt(np.mean(abs(sent) ** 2))


def imbalanced(symbols, gain_db=0.0, phase_deg=0.0, skew=0.0):
    """With Q stronger than I, not at right angles to it, and late by `skew` symbols."""
    delay = np.exp(-2j * np.pi * skew * np.fft.fftfreq(len(symbols)))
    late = np.fft.ifft(np.fft.fft(symbols.imag) * delay).real
    return symbols.real + 1j * late * 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))


def ring(count, radius=1.0):
    """Equally spaced points on a circle."""
    return radius * np.exp(2j * np.pi * (np.arange(count) + 0.5) / count)


def grid(columns, rows):
    """A rectangle of points at odd or even integers."""
    return np.add.outer(np.arange(1 - columns, columns, 2), 1j * np.arange(1 - rows, rows, 2)).ravel()


def _hexagonal(count):
    lattice = np.add.outer(np.arange(-6, 7), np.exp(1j * np.pi / 3) * np.arange(-6, 7)).ravel() + 0.5
    return lattice[abs(lattice).argsort(kind="stable")[:count]]


def _spiral(count):
    return np.sqrt(np.arange(count) + 0.5) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(count))


_STRANGERS = {
    "12QAM": grid(4, 4)[abs(grid(4, 4)) < 4],
    "36QAM": grid(6, 6),
    "9QAM": grid(3, 3),
    "square 8QAM": grid(3, 3)[grid(3, 3) != 0],
    "rectangular 8QAM": grid(4, 2),
    "rectangular 32QAM": grid(8, 4),
    "circular 8QAM": np.append(ring(7), 0),
    "star 16QAM": np.append(ring(8), ring(8, 1.8)),
    "16APSK": np.append(ring(4), ring(12, 2.85)),
    "32APSK": np.concatenate([ring(4), ring(12, 2.84), ring(16, 5.27)]),
    "64APSK": np.concatenate([ring(4), ring(12, 2.4), ring(20, 4.3), ring(28, 7)]),
    "3PSK": ring(3),
    "6PSK": ring(6),
    "16PSK": ring(16),
    "PAM4": grid(4, 1),
    "hexagonal 16": _hexagonal(16),
    "spiral 64": _spiral(64),
    "1024QAM": grid(32, 32),
}
# Constellations that are no known format, at unit power.
STRANGERS = {name: alphabet / np.sqrt(np.mean(abs(alphabet) ** 2)) for name, alphabet in _STRANGERS.items()}
