"""What only the simulation knows: which stream an equaliser found, its phase, and the SNR against it."""

import numpy as np

from osnrbench.signals.kernel import kernel

F32 = np.float32
TRACKER_DECAY = 0.92  # averages about 48 symbols: its noise costs 0.05 dB, and it follows 100 kHz lasers
COMPARED_SYMBOLS = 1024  # enough to tell the two streams apart at an SNR of −3 dB
STEADY_SYMBOLS = 16  # over which the lasers' phase stands still


@kernel
def track_phase(products: np.ndarray, decay: float) -> np.ndarray:
    """Unit phasors along Σ decay^|m − k|·products[m] over m ≠ k.

    A symbol takes no part in its own phase, so that the tracker cannot absorb that symbol's noise.
    """
    n = products.size
    keep = F32(decay)
    sums = np.empty((4, n), F32)  # I and Q of the earlier symbols, then of the later ones
    earlier_i = earlier_q = later_i = later_q = F32(0)
    for k in range(n):
        back = n - 1 - k
        sums[0, k] = earlier_i
        sums[1, k] = earlier_q
        sums[2, back] = later_i
        sums[3, back] = later_q
        earlier_i = keep * earlier_i + products[k].real
        earlier_q = keep * earlier_q + products[k].imag
        later_i = keep * later_i + products[back].real
        later_q = keep * later_q + products[back].imag
    out = np.empty(n, np.complex64)
    for k in range(n):
        real = sums[0, k] + sums[2, k]
        imag = sums[1, k] + sums[3, k]
        scale = F32(1) / np.sqrt(real * real + imag * imag + F32(1e-30))
        out[k] = complex(real * scale, imag * scale)
    return out


def stream_of(symbols: np.ndarray, sent: np.ndarray) -> int:
    """The row of `sent`, (streams, n), that `symbols` follow best, whatever their phase."""
    products = symbols[:COMPARED_SYMBOLS] * sent[:, :COMPARED_SYMBOLS].conj()
    by_block = products.reshape(len(sent), -1, STEADY_SYMBOLS).sum(axis=2)
    return int(abs(by_block).sum(axis=1).argmax())


def phase_against(symbols: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """The unit phasors that turn a sent stream to follow the phase of `symbols`."""
    return track_phase(symbols * stream.conj(), TRACKER_DECAY)


def align(symbols: np.ndarray, sent: np.ndarray) -> np.ndarray:
    """The row of `sent` that `symbols` carry, turned to follow their phase. `sent` holds the frequency offset."""
    stream = sent[stream_of(symbols, sent)]
    return stream * phase_against(symbols, stream)


def snr(symbols: np.ndarray, reference: np.ndarray) -> float:
    """The linear SNR after one complex gain: all that does not follow `reference` counts as noise."""
    energy = np.vdot(reference, reference).real
    gain = np.vdot(reference, symbols) / energy
    noise = symbols - gain * reference
    return float(abs(gain) ** 2 * energy / np.vdot(noise, noise).real)
