"""The fastest generators that a user can assemble without osnrbench, from NumPy, SciPy, scikit-image and OptiCommPy.

Both work in single precision at two samples per symbol, with their filters made once. Neither writes a file,
checks lock or measures SNR, all of which osnrbench's time includes.
"""

import numpy as np
from scipy import fft, ndimage, signal
from scipy.stats import unitary_group

QAM16 = (np.add.outer([-3, -1, 1, 3], [-3j, -1j, 1j, 3j]).ravel() / 10**0.5).astype("c8")
ROLL_OFF = 0.2
KEPT_SYMBOLS = slice(-20_500, -500)  # of 32,768, since the adaptive CMA needs 12,000 to settle


class Line:
    """A transmitter, a dispersive fibre and noise."""

    def __init__(self, symbols, baud_hz, dispersion_ps_nm):
        self.rng = np.random.default_rng(0)
        self.symbols = symbols
        self.rate_hz = 2 * baud_hz
        self.f_hz = fft.fftfreq(2 * symbols, 1 / self.rate_hz)
        inside = np.clip(((1 + ROLL_OFF) / 2 - abs(self.f_hz) / baud_hz) / ROLL_OFF, 0, 1)
        self.pulse = np.sin(np.pi / 2 * inside).astype("f4")
        seconds_per_hz = dispersion_ps_nm * 1e-3 * 1550e-9**2 / 299_792_458
        self.fibre = np.exp(-1j * np.pi * seconds_per_hz * self.f_hz**2).astype("c8")

    def spectrum(self, *rows):
        """Of random symbols, at two samples per symbol."""
        sent = QAM16[self.rng.integers(16, size=(*rows, self.symbols))]
        return np.tile(fft.fft(sent), 2)

    def laser(self, linewidth_hz, offset_hz=0):
        steps = self.rng.standard_normal(self.f_hz.size, "f4")
        steps *= np.float32((2 * np.pi * linewidth_hz / self.rate_hz) ** 0.5)
        if offset_hz:
            steps += np.float32(2 * np.pi * offset_hz / self.rate_hz)
        phase = np.cumsum(steps)
        field = np.empty(phase.size, "c8")
        field.real = np.cos(phase)
        field.imag = np.sin(phase)
        return field

    def noisy(self, field, osnr_db):
        noise = self.rng.standard_normal((*field.shape, 2), "f4").view("c8")[..., 0]
        return field + noise * np.float32((self.rate_hz / 12.5e9 / 10 ** (osnr_db / 10) / 2) ** 0.5)


def images(symbols, size):
    """The density of symbols at unit power, and its Radon transform."""
    from skimage.transform import radon

    def pixel(values):
        return ((values + 2) * size / 4).clip(0, size - 1).astype(int)

    counts = np.bincount(pixel(symbols.imag) * size + pixel(symbols.real), minlength=size * size)
    density = ndimage.gaussian_filter(counts.astype("f4").reshape(size, size), size / 64)
    return density, radon(density, np.arange(size) * 360 / size)


def constellations():
    """A function that makes one example with its four images."""
    from optic.dsp.equalization import mimoAdaptEqualizer
    from optic.utils import parameters

    line = Line(32_768, 28e9, 2560)
    cma = parameters()
    vars(cma).update(nTaps=15, SpS=2, alg=["cma"], mu=[1e-3], M=16, prgsBar=False, domain="time", blockSize=32)
    dgd = np.exp(np.outer([-1, 1], 1j * np.pi * line.f_hz * 16e-12)).astype("c8")
    matched = line.pulse * line.fibre.conj()
    hybrid_error = np.float32(np.radians(5))

    def example():
        first, second = unitary_group.rvs(2, 2, line.rng).astype("c8")
        launched = fft.ifft(line.spectrum(2) * line.pulse) * (2 * line.laser(1e5))
        arrived = fft.ifft(second @ (first @ (fft.fft(launched) * line.fibre) * dgd))
        field = line.noisy(arrived, 22) * line.laser(1e5, 1e7)
        field.imag = np.cos(hybrid_error) * field.imag + np.sin(hybrid_error) * field.real
        filtered = fft.ifft(fft.fft(field) * matched)
        symbols = mimoAdaptEqualizer(filtered.T, cma)[KEPT_SYMBOLS, 0]
        symbols = symbols / np.sqrt(np.mean(abs(symbols) ** 2))
        return [images(symbols, size) for size in (32, 64)]

    return example


def sequences():
    """A function that makes 1,000 windows of 64 samples at 5 GSa/s from one long waveform."""
    line = Line(1000 * 64 * 6, 30e9, 1700)
    link = 2 * line.pulse * line.fibre
    low_pass = fft.fft(signal.firwin(501, 1e9, fs=line.rate_hz), line.f_hz.size).astype("c8")

    def thousand():
        field = line.noisy(fft.ifft(line.spectrum() * link), 20) * line.laser(2e5)
        folded = (fft.fft(field) * low_pass).reshape(12, -1).mean(axis=0)
        return fft.ifft(folded).reshape(1000, 64)

    return thousand
