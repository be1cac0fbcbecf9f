"""The transmitter: random symbols, pulse shaping and the laser."""

from functools import lru_cache

import numpy as np

from osnrbench.optics.settings import Link
from osnrbench.signals import formats
from osnrbench.signals.bits import Bits
from osnrbench.signals.draws import laser
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import frequencies, spectrum_of, waveform_of
from osnrbench.signals.symbols import draw_symbols


def random_symbols(bits: Bits, link: Link, format: str | Format, n: int) -> np.ndarray:
    """Both polarisations' symbols, (2, n), at unit mean power and with the link's shaping."""
    if isinstance(format, str):
        format = formats.named(format)
    return draw_symbols(bits, format, n, link.shaping_of(format))


def root_raised_cosine(f_baud: np.ndarray, roll_off: float) -> np.ndarray:
    """The pulse's amplitude response, 1 in the passband, at frequencies given in symbol rates."""
    edge = np.clip((abs(f_baud) - (1 - roll_off) / 2) / roll_off, 0, 1)
    return np.sin(np.float32(np.pi / 2) * (1 - edge).astype(np.float32))


@lru_cache(maxsize=4)
def pulse(n: int, roll_off: float) -> np.ndarray:
    """`root_raised_cosine` on `n` bins at two samples per symbol. The array is shared: do not write to it."""
    return root_raised_cosine(frequencies(n, 2.0), roll_off).astype(np.complex64)


def shape(symbols: np.ndarray, roll_off: float) -> np.ndarray:
    """The spectrum, (rows, 2n), of (rows, n) symbols on root-raised-cosine pulses. Power is kept.

    At two samples per symbol, the symbols' own spectrum appears twice, and the pulse weights both copies.
    """
    rows, n = symbols.shape
    copies = spectrum_of(symbols)[:, None] * pulse(2 * n, roll_off).reshape(2, n)
    return copies.reshape(rows, 2 * n)


def transmit(symbols: np.ndarray, link: Link, bits: Bits) -> np.ndarray:
    """The optical spectrum, (polarisations, 2n), of (polarisations, n) symbols on the laser's carrier."""
    field = waveform_of(shape(symbols, link.roll_off))
    field *= laser(bits, field.shape[1], link.sample_rate_ghz, link.linewidth_khz)
    return spectrum_of(field)
