"""`descriptors`: the input of `fusion`. This feature is frozen.

Its values are the fields of `Noises`, `Residues` and `Shape`, in that order; `NAMES` lists them one by one.
"""

from typing import NamedTuple

import numpy as np

from osnrbench.dsp import rings
from osnrbench.features import histogram, moments
from osnrbench.features.decisions import LAGS, Equalised, equalise
from osnrbench.features.feature import Counted, Feature
from osnrbench.signals.formats import FORMATS

SHAPINGS = (0.0, 0.12, 0.24, 0.36, 0.48, 0.6)  # those of `constellations-field`
SHAPING_CHARGE = 6  # log-likelihood by which a shaped fit has to earn its extra freedom
GAP_SYMBOLS = 4000  # likelihood gaps are scaled to this many symbols, so that any length reads alike
HISTOGRAM_BINS = 16
LOGGED_MOMENTS = 2  # the fourth and the sixth


class Noises(NamedTuple):
    """Estimates of the noise power, at unit signal power."""

    likeliest: float  # by maximum likelihood, from soft decisions
    squared_error: float  # the mean expected squared error
    radial: float  # twice its radial part, which phase noise does not reach
    inner: float  # the squared error of symbols decided inside the unit circle
    outer: float  # and of the others
    of_rings: float  # from the amplitudes alone


class Residues(NamedTuple):
    """Smaller powers that tell the noise's causes apart, at unit signal power.

    The CMA leaks the other polarisation in, which colours the error and ties it to the modulus.
    """

    interference: float  # that the equaliser removed
    modulus: float  # the error's correlation with a·(|a|² − E|a|⁴ / E|a|²)
    lag_1_real: float  # the error's autocorrelation
    lag_1_imaginary: float  # without its sign
    lag_2_real: float
    lag_2_imaginary: float  # without its sign
    lag_3_magnitude: float
    hidden: float  # the error about the soft decisions, less the expected squared error


class Shape(NamedTuple):
    """Plain numbers that describe the constellation."""

    is_best: np.ndarray  # (format,): 1 for the format whose rings fit best
    gap: np.ndarray  # (format,): ln(1 + the log-likelihood below the best format's)
    shaping: np.ndarray  # (1,): of the best fit
    log_moment: np.ndarray  # (2,): ln E|y|⁴ and ln E|y|⁶
    histogram: np.ndarray  # (16,): the share of amplitudes in each bin over [0, 2)


class Descriptors(NamedTuple):
    """One example's descriptors by name, with the symbols from which they were read."""

    noises: Noises
    residues: Residues
    shape: Shape
    equalised: Equalised
    flops: float

    def values(self) -> np.ndarray:
        """The feature's values, in the order of `NAMES`."""
        return np.concatenate([self.noises, self.residues, *self.shape])


NOISES = len(Noises._fields)
RESIDUES = len(Residues._fields)
NAMES = (
    *(f"noise_{field}" for field in Noises._fields),
    *(f"residue_{field}" for field in Residues._fields),
    *(f"is_best_{format}" for format in FORMATS),
    *(f"gap_{format}" for format in FORMATS),
    "shaping",
    "log_moment_4",
    "log_moment_6",
    *(f"histogram_{index}" for index in range(HISTOGRAM_BINS)),
)


def _noises(equalised: Equalised, power: np.ndarray, rings_snr_db: float) -> Noises:
    """`power` is that of each soft decision."""
    decisions = equalised.decisions
    scale = equalised.to_unit_power
    squared_error = decisions.squared * equalised.assumed_noise

    def error_among(chosen: np.ndarray) -> float:
        count = np.count_nonzero(chosen)
        return float((squared_error * chosen).sum()) / count if count else decisions.noise

    return Noises(
        likeliest=scale * decisions.noise,
        squared_error=scale * float(squared_error.mean()),
        radial=scale * 2 * float(decisions.radial.mean()),
        inner=scale * error_among(power < 1),
        outer=scale * error_among(power >= 1),
        of_rings=10 ** (-rings_snr_db / 10),
    )


def _residues(equalised: Equalised, power: np.ndarray, noises: Noises) -> Residues:
    """`power` is that of each soft decision."""
    mean = equalised.decisions.mean
    error = equalised.symbols - mean
    per_symbol = equalised.to_unit_power / len(error)
    cma_modulus = float(power @ power / (power.sum() or 1.0))
    lag_1, lag_2, lag_3 = (per_symbol * complex(np.vdot(error[lag:], error[:-lag])) for lag in LAGS)
    return Residues(
        interference=equalised.to_unit_power * float(np.vdot(equalised.taps, equalised.taps).real),
        modulus=per_symbol * float(np.vdot(mean * (power - cma_modulus), error).real),
        lag_1_real=lag_1.real,
        lag_1_imaginary=abs(lag_1.imag),
        lag_2_real=lag_2.real,
        lag_2_imaginary=abs(lag_2.imag),
        lag_3_magnitude=abs(lag_3),
        hidden=per_symbol * float(np.vdot(error, error).real) - noises.squared_error,
    )


def describe(symbols: np.ndarray) -> Descriptors:
    """The descriptors of complex64 symbols at unit power, shape (symbol,).

    The FLOPs depend on the format that is found, since QPSK and 8QAM have fewer points to weigh.
    """
    count = len(symbols)
    fits = rings.fit(symbols, SHAPINGS)
    evidence = fits.log_likelihood - SHAPING_CHARGE * (fits.shaping > 0)
    best = int(evidence.argmax())
    equalised = equalise(symbols, FORMATS[best], fits.snr_db[best], fits.shaping[best])

    power = abs(equalised.decisions.mean) ** 2
    noises = _noises(equalised, power, fits.snr_db[best])
    shape = Shape(
        is_best=np.arange(len(FORMATS)) == best,
        gap=np.log1p((evidence[best] - evidence) * (GAP_SYMBOLS / count)),
        shaping=fits.shaping[best : best + 1],
        log_moment=np.log(moments.moments(symbols)[:LOGGED_MOMENTS] + 1e-9),
        histogram=histogram.histogram(symbols, HISTOGRAM_BINS),
    )
    flops = fits.flops + equalised.flops + histogram.flops(count, HISTOGRAM_BINS) + moments.flops(count)
    return Descriptors(noises, _residues(equalised, power, noises), shape, equalised, flops)


def descriptors(symbols: np.ndarray) -> Counted:
    """The values of `describe`, with their FLOPs."""
    described = describe(symbols)
    return Counted(described.values(), described.flops)


FEATURE = Feature(
    "descriptors",
    descriptors,
    "symbols",
    axes=(("descriptor", len(NAMES)),),
    meaning="estimates of the noise power, what tells its causes apart, and the constellation's shape",
    costly=True,
)
