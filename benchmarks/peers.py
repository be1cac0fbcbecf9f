"""The fastest generators that a user can assemble without osnrbench, from NumPy, SciPy, scikit-image and OptiCommPy.

Both work in single precision at two samples per symbol, with their filters made once. Neither writes a file,
checks lock or measures SNR, all of which osnrbench's time includes.
"""

import numpy as np
from scipy import fft, ndimage, signal
from scipy.stats import unitary_group

ALPHABET = (np.add.outer([-3, -1, 1, 3], [-3j, -1j, 1j, 3j]).ravel() / 10**0.5).astype("c8")


class Line:
    def __init__(self, symbols, baud_hz, ps_per_nm):
        self.rng, self.symbols, self.rate = np.random.default_rng(0), symbols, 2 * baud_hz
        self.f = fft.fftfreq(2 * symbols, 1 / self.rate)
        self.pulse = np.sin(np.pi / 2 * np.clip((0.6 - abs(self.f) / baud_hz) / 0.2, 0, 1)).astype("f4")
        self.fibre = np.exp(self.f**2 * (-1j * np.pi * ps_per_nm * 1550e-9**2 / 299792458e3)).astype("c8")

    def spectrum(self, *rows):
        return np.tile(fft.fft(ALPHABET[self.rng.integers(16, size=(*rows, self.symbols))]), 2)

    def laser(self, linewidth_hz, offset_hz=0):
        steps = self.rng.standard_normal(self.f.size, "f4") * np.float32((2 * np.pi * linewidth_hz / self.rate) ** 0.5)
        phase = np.cumsum(steps + np.float32(2 * np.pi * offset_hz / self.rate) if offset_hz else steps)
        out = np.empty(phase.size, "c8")
        out.real, out.imag = np.cos(phase), np.sin(phase)
        return out

    def noisy(self, field, osnr_db):
        noise = self.rng.standard_normal((*field.shape, 2), "f4").view("c8")[..., 0]
        return field + noise * np.float32((self.rate / 25e9 / 10 ** (osnr_db / 10)) ** 0.5)


def constellations():
    """A function that makes one example with its four images."""
    from optic.dsp.equalization import mimoAdaptEqualizer
    from optic.utils import parameters
    from skimage.transform import radon

    line, settings = Line(32768, 28e9, 2560), parameters()  # the adaptive CMA needs 12,000 symbols to settle
    vars(settings).update(nTaps=15, SpS=2, alg=["cma"], mu=[1e-3], M=16, prgsBar=False, domain="time", blockSize=32)
    dgd = np.exp(np.outer([-1, 1], 1j * np.pi * line.f * 16e-12)).astype("c8")
    matched, error = line.pulse * line.fibre.conj(), np.float32(np.radians(5))

    def example():
        first, second = unitary_group.rvs(2, 2, line.rng).astype("c8")
        field = fft.fft(fft.ifft(line.spectrum(2) * line.pulse) * (2 * line.laser(1e5)))
        field = line.noisy(fft.ifft(second @ (first @ (field * line.fibre) * dgd)), 22) * line.laser(1e5, 1e7)
        field.imag = np.cos(error) * field.imag + np.sin(error) * field.real
        y = mimoAdaptEqualizer(fft.ifft(fft.fft(field) * matched).T, settings)[-20500:-500, 0]
        y = y / np.sqrt(np.mean(abs(y) ** 2))
        for size in 32, 64:
            i, q = (((part + 2) * size / 4).clip(0, size - 1).astype(int) for part in (y.real, y.imag))
            counts = np.bincount(q * size + i, minlength=size * size).astype("f4").reshape(size, size)
            radon(ndimage.gaussian_filter(counts, size / 64), np.arange(size) * 360 / size)

    return example


def sequences():
    """A function that makes 1,000 windows from one long waveform."""
    line = Line(1000 * 64 * 6, 30e9, 1700)
    link = 2 * line.pulse * line.fibre
    low_pass = fft.fft(signal.firwin(501, 1e9, fs=line.rate), line.f.size).astype("c8")

    def thousand():
        field = line.noisy(fft.ifft(line.spectrum() * link), 20) * line.laser(2e5)
        return fft.ifft((fft.fft(field) * low_pass).reshape(12, -1).mean(0)).reshape(1000, 64)

    return thousand
