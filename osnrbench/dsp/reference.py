"""What only the simulation knows: the SNR against the symbols sent."""

import numpy as np

from osnrbench.signals.kernel import kernel

TRACKER_DECAY = 0.92


@kernel
def track_phase(products: np.ndarray, decay: float) -> np.ndarray:
    """Unit phasors along Σ decay^|m − k|·products[m] over m ≠ k.

    A symbol takes no part in its own phase, so that the tracker cannot absorb that symbol's noise.
    """
    n, keep = products.size, np.float32(decay)
    sums = np.zeros((4, n), np.float32)
    a = b = c = d = np.float32(0)
    for k in range(n):
        back = n - 1 - k
        sums[0, k], sums[1, k], sums[2, back], sums[3, back] = a, b, c, d
        a, b = keep * a + products[k].real, keep * b + products[k].imag
        c, d = keep * c + products[back].real, keep * d + products[back].imag
    out = np.empty(n, np.complex64)
    for k in range(n):
        real, imag = sums[0, k] + sums[2, k], sums[1, k] + sums[3, k]
        scale = np.float32(1) / np.sqrt(real * real + imag * imag + np.float32(1e-30))
        out[k] = complex(real * scale, imag * scale)
    return out


def align(symbols: np.ndarray, sent: np.ndarray) -> np.ndarray:
    """The row of `sent` that `symbols` carry, turned to follow their phase. `sent` holds the frequency offset."""
    blocks = (symbols[:1024] * sent[:, :1024].conj()).reshape(len(sent), -1, 16).sum(-1)
    row = sent[abs(blocks).sum(-1).argmax()]
    return row * track_phase(symbols * row.conj(), TRACKER_DECAY)


def snr(symbols: np.ndarray, reference: np.ndarray) -> float:
    """The linear SNR after one complex gain: all that does not follow `reference` counts as noise."""
    energy = np.vdot(reference, reference).real
    gain = np.vdot(reference, symbols) / energy
    noise = symbols - gain * reference
    return float(abs(gain) ** 2 * energy / np.vdot(noise, noise).real)
