"""The distribution of the noise, fitted to the histogram of symbols whose carrier has been removed.

Where neighbouring points overlap, the noise power can be had only through a model, and a Gaussian one reads
heavy tails up to 1 dB low. So the noise here is a mixture of Gaussians of 1 to 70 times a core's power.
It may differ between I and Q, as after a skew, and grow with the signal, as phase noise does.

Each Gaussian is a product of one along I and one along Q, so the expected histogram is a matrix product, and its
cost does not grow with the trace. Fisher scoring maximises the Poisson likelihood of the histogram.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, special

from osnrbench.dsp import soft
from osnrbench.dsp.recognition.fitting import SHAPING_CHARGE, Fit

WIDTHS = np.array([1, 2.3, 5, 11, 25, 70])  # the power of each Gaussian over the core's

# The parameters: changes to the fit's gain and compression, its shaping, ln of the core's power,
# ln of the noise's amplitude along I over that along Q, the noise that grows along and across each point's
# radius, at the signal's mean power and over the core's, and each tail's weight over the core's.
GAIN, COMPRESSION, SHAPING, LOG_NOISE, ELLIPSE, RADIAL, TANGENTIAL = range(7)
TAILS = [7, 8, 9, 10, 11]
NOT_GAUSSIAN = [RADIAL, TANGENTIAL, *TAILS]
DIFFERENCES = np.array([1e-3, 1e-3, 1e-2, 1e-2, 1e-2, 1e-2, 1e-2, 1e-2, 1e-3, 1e-3, 1e-4, 1e-4])  # for the derivatives
SPREADS = np.array([1, 0.02, 100, 100, 0.3, 3, 3, 3, 3, 3, 3, 0.3])  # expected of each, as a standard deviation
LARGEST_STEPS = np.array([0.05, 0.05, 1, 0.7, 0.5, 2, 2, 2, 1, 0.5, 0.2, 0.05])

CLEAR_RESOLUTION = 14.0  # spacing² / noise from which under 2 % of hard decisions are wrong
MAX_STEPS = 20
TOLERANCE = 0.1  # a step that promises less log-likelihood is not taken
TAIL_DOUBT = 2.5  # tails that gain this much log-likelihood count half; Gaussian noise gains under 1 on average
TAIL_CHARGE = 3.0  # log-likelihood charged for them
MAX_CELLS = 112  # along each side of the histogram
FINE_CELLS = 256  # the most along each side of the table of decisions
CELLS_PER_SIGMA = 1.2  # of the noise along one axis
FINE_CELLS_PER_SIGMA = 5  # which leaves under 0.02 dB of error
NARROWEST = 0.55  # in cells: a narrower Gaussian would fall between them
MARGIN_SIGMAS = 7  # by which the histogram reaches beyond the outermost point
LEAST_MARGIN = 0.3  # at unit signal power
FARTHEST_REACH = 2  # times that, if there are symbols so far out
FARTHEST = 30.0  # exponents are cut here, since smaller numbers would be slow denormals
RAREST = 1e-7  # and priors here
CHANCE_SIGMAS = 3  # standard deviations that the goodness of fit allows for chance
BLUR_SPACINGS = 1 / 7  # the goodness of fit ignores detail finer than this, such as a cluster's exact shape


@dataclass(frozen=True)
class Grid:
    """Square cells over ±reach."""

    cells: int
    reach: float

    @property
    def width(self) -> float:
        return 2 * self.reach / self.cells

    @cached_property
    def centres(self) -> np.ndarray:
        return ((np.arange(self.cells) + 0.5) * self.width - self.reach).astype(np.float32)


def _grid(fit: Fit, cells_per_sigma: float, max_cells: int) -> Grid:
    """A grid that holds the points that are sent, and their noise."""
    sigma = np.sqrt(fit.noise / 2)
    priors = fit.candidate.priors(fit.shaping)
    sent = fit.placed[: len(priors)][priors * len(fit.turned) > 0.01]
    margin = max(MARGIN_SIGMAS * sigma, LEAST_MARGIN * np.sqrt(priors @ fit.candidate.power))
    reach = float(abs(sent.view(np.float32)).max() + margin)
    # The far tail is seen only outside the constellation, so reach it if the cells stay fine enough.
    farthest = float(abs(fit.turned.view(np.float32)).max())
    reach = max(reach, min(farthest, FARTHEST_REACH * reach, MAX_CELLS * sigma / 2))
    return Grid(min(int(2 * reach * cells_per_sigma / sigma) + 1, max_cells), reach)


class _Factors(NamedTuple):
    """The probability of a cell is Σ weights·along_i[I]·along_q[Q], summed over all Gaussians of all points."""

    along_i: np.ndarray  # (cell, gaussian)
    along_q: np.ndarray
    weights: np.ndarray  # (gaussian,)

    def summed(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """That sum for each cell [I, Q], with each Gaussian multiplied by its value."""
        return (self.along_i * (self.weights * values).astype(np.float32)) @ self.along_q.T


def _factors(fit: Fit, parameters: np.ndarray, grid: Grid, narrowest: float) -> _Factors:
    """`narrowest` is the least standard deviation of a Gaussian."""
    stretch = 1 + parameters[GAIN] + parameters[COMPRESSION] * (fit.drive - 1)
    placed = (fit.placed * stretch).astype(np.complex64)
    priors = np.maximum(fit.priors * np.exp((fit.shaping - parameters[SHAPING]) * fit.shaped_power), RAREST)
    shares = np.concatenate([[1.0], parameters[TAILS]])
    present = shares > 0

    def along(coordinates: np.ndarray, others: np.ndarray, ellipse: float) -> np.ndarray:
        """Each Gaussian's probability in each cell of one axis, given the points' coordinates on both axes."""
        steady = np.exp(ellipse) * WIDTHS[present, None] / 2
        growth = (parameters[RADIAL] * coordinates**2 + parameters[TANGENTIAL] * others**2) / fit.signal
        variance = np.exp(parameters[LOG_NOISE]) * (steady + growth)
        variance += grid.width**2 / 12  # the cell's own blur
        variance = np.maximum(variance, narrowest**2).astype(np.float32)
        distance = grid.centres[:, None, None] - coordinates
        exponent = np.minimum(distance**2 * (0.5 / variance), FARTHEST)
        height = grid.width / np.sqrt(2 * np.pi * variance)
        return (np.exp(-exponent) * height).reshape(grid.cells, -1)

    return _Factors(
        along(placed.real, placed.imag, parameters[ELLIPSE]),
        along(placed.imag, placed.real, -parameters[ELLIPSE]),
        np.outer(shares[present] / (shares.sum() * priors.sum()), priors).ravel(),
    )


class _Estimate(NamedTuple):
    parameters: np.ndarray
    log_posterior: float
    covariance: np.ndarray  # zero for the parameters that were held


@dataclass(frozen=True)
class _Histogram:
    """A fit's symbols, counted in cells."""

    fit: Fit
    grid: Grid
    _known: dict[bytes, np.ndarray] = field(default_factory=dict)  # one fit begins where another ended

    @cached_property
    def counts(self) -> np.ndarray:
        """Indexed [I, Q]. Symbols beyond the grid are counted in a rim, which is dropped."""
        side = self.grid.cells + 2
        cell = soft.cell_index(self.fit.turned, side, self.grid.reach + self.grid.width)
        return np.bincount(cell, minlength=side**2).reshape(side, side)[1:-1, 1:-1].astype(float)

    def expected(self, parameters: np.ndarray) -> np.ndarray:
        """The counts that the model expects."""
        key = parameters.tobytes()
        if key not in self._known:
            shares = _factors(self.fit, parameters, self.grid, NARROWEST * self.grid.width).summed()
            self._known[key] = len(self.fit.turned) * (shares.astype(float) + soft.OUTLIERS * self.grid.width**2)
        return self._known[key]

    def log_posterior(self, parameters: np.ndarray, expected: np.ndarray) -> float:
        likelihood = np.vdot(self.counts, np.log(expected)) - expected.sum()
        return float(likelihood - ((parameters / SPREADS) ** 2).sum() / 2)

    def improve(self, parameters: np.ndarray, free: list[int]) -> _Estimate:
        """Fisher scoring of the `free` parameters, with no tail below zero and no shaping beyond the format's."""
        expected = self.expected(parameters)
        reached = self.log_posterior(parameters, expected)
        lowest = np.full(len(parameters), -np.inf)
        lowest[[SHAPING, *NOT_GAUSSIAN]] = 0
        highest = np.full(len(parameters), np.inf)
        highest[SHAPING] = max(self.fit.candidate.strongest_shaping, parameters[SHAPING])

        for _ in range(MAX_STEPS):
            nudged = parameters + np.diag(DIFFERENCES)
            slopes = np.array([(self.expected(nudged[index]) - expected).ravel() for index in free])
            slopes /= DIFFERENCES[free, None]
            score = slopes @ (self.counts / expected - 1).ravel() - (parameters / SPREADS**2)[free]
            information = (slopes / expected.ravel()) @ slopes.T + np.diag(SPREADS[free] ** -2.0)

            root = np.linalg.cholesky(information)
            down = np.maximum(lowest - parameters, -LARGEST_STEPS)
            up = np.minimum(highest - parameters, LARGEST_STEPS)
            bounds = down[free], up[free]
            step = optimize.lsq_linear(root.T, np.linalg.solve(root, score), bounds, method="bvls").x
            if step @ score - step @ information @ step / 2 < TOLERANCE:
                break
            for length in (1, 1 / 2, 1 / 5):
                trial = parameters.copy()
                trial[free] += length * step
                trial = trial.clip(lowest, highest)
                trial_expected = self.expected(trial)
                gained = self.log_posterior(trial, trial_expected) - reached
                if gained > 0:
                    break
            else:
                break
            parameters = trial
            expected = trial_expected
            reached += gained

        covariance = np.zeros((len(parameters), len(parameters)))
        inside = parameters[free] > lowest[free]
        moving = np.array(free)[inside]
        covariance[np.ix_(moving, moving)] = np.linalg.inv(information[np.ix_(inside, inside)])
        return _Estimate(parameters, reached, covariance)


def _log_noise_to_signal(parameters: np.ndarray, fit: Fit) -> float:
    shares = np.concatenate([[1.0], parameters[TAILS]])
    signal = (1 + parameters[GAIN]) ** 2 * fit.candidate.mean_power(parameters[SHAPING])
    cores = shares @ WIDTHS / shares.sum() + parameters[RADIAL] + parameters[TANGENTIAL]
    return float(parameters[LOG_NOISE] + np.log(cores / signal))


@dataclass(frozen=True)
class NoiseModel:
    """A fit with the distribution of its noise."""

    fit: Fit  # with its evidence and shaping brought up to date
    _histogram: _Histogram
    _parameters: np.ndarray
    _covariance: np.ndarray

    def relative_error(self) -> float:
        """The standard error of ln SNR, as far as the histogram resolves the noise."""
        nudged = self._parameters + np.diag(DIFFERENCES)
        changed = np.array([_log_noise_to_signal(parameters, self.fit) for parameters in nudged])
        slope = (changed - _log_noise_to_signal(self._parameters, self.fit)) / DIFFERENCES
        is_resolved = self._histogram.grid.width**2 < 2 * self.fit.noise
        return float(np.sqrt(slope @ self._covariance @ slope)) if is_resolved else 0.0

    def sent(self) -> tuple[np.ndarray, np.ndarray]:
        """For each symbol, the mean and the mean power of the undistorted point that was sent."""
        grid = _grid(self.fit, FINE_CELLS_PER_SIGMA, FINE_CELLS)
        factors = _factors(self.fit, self._parameters, grid, NARROWEST * self._histogram.grid.width)
        ideal = np.resize(self.fit.ideal, len(factors.weights))
        density = factors.summed()
        mean = (factors.summed(ideal.real) + 1j * factors.summed(ideal.imag)) / density
        power = factors.summed(abs(ideal) ** 2) / density
        cell = soft.cell_index(self.fit.turned, grid.cells, grid.reach)
        return mean.take(cell), power.take(cell)

    @cached_property
    def misfit(self) -> float:
        """The Kullback–Leibler divergence of the symbols from the model, in nats per symbol, beyond chance."""
        histogram = self._histogram
        blur = max(BLUR_SPACINGS * self.fit.candidate.spacing / histogram.grid.width, 0.6)
        counts = ndimage.gaussian_filter(histogram.counts, blur)
        expected = ndimage.gaussian_filter(histogram.expected(self._parameters), blur)

        # Chance adds ½ for each independent patch of 4π·blur² cells, and less where patches are often empty.
        by_chance = np.minimum(1 / (8 * np.pi * blur**2), 2 * expected).sum()
        by_chance += CHANCE_SIGMAS * np.sqrt(by_chance)
        return float(special.kl_div(counts, expected).sum() - by_chance) / len(self.fit.turned)


def _is_plain(fit: Fit) -> bool:
    """Whether the points are clear of each other, with Gaussian noise, and used as often as the fit says."""
    if fit.resolution < CLEAR_RESOLUTION:
        return False
    chance = CHANCE_SIGMAS / np.sqrt(len(fit.turned))
    errors = fit.squared_errors
    kurtosis = np.mean(errors**2) / np.mean(errors) ** 2  # 2 ± 2/√n for Gaussian noise
    power = abs(fit.turned) ** 2
    expected_power = fit.priors @ abs(fit.placed) ** 2 + fit.noise
    return bool(kurtosis < 2 + 2 * chance and abs(power.mean() - expected_power) < chance * power.std())


def fit_noise(fit: Fit) -> NoiseModel:
    """Fit the noise's distribution, along with the gain, compression and shaping that it is confused with."""
    histogram = _Histogram(fit, _grid(fit, CELLS_PER_SIGMA, MAX_CELLS))
    first = np.zeros(len(SPREADS))
    first[SHAPING] = fit.shaping
    first[LOG_NOISE] = np.log(fit.noise)
    plain = NoiseModel(fit, histogram, first, np.zeros((len(first), len(first))))
    if _is_plain(fit) and plain.misfit < 0:
        return plain

    free = [GAIN, COMPRESSION, LOG_NOISE, ELLIPSE] + [SHAPING] * (fit.shaping > 0)
    gaussian = histogram.improve(first, free)
    tailed = histogram.improve(gaussian.parameters, free + NOT_GAUSSIAN)
    charge = 0.0
    if fit.candidate.strongest_shaping and not fit.shaping:
        shaped = histogram.improve(tailed.parameters, [*free, SHAPING])
        if shaped.log_posterior > tailed.log_posterior + SHAPING_CHARGE:
            gaussian = histogram.improve(gaussian.parameters, [*free, SHAPING])
            tailed = histogram.improve(shaped.parameters, [*free, SHAPING, *NOT_GAUSSIAN])
            charge = SHAPING_CHARGE

    # Tails can only add noise, so fitting them always would bias the SNR. They fade in with their evidence.
    advantage = max(tailed.log_posterior - gaussian.log_posterior, 0.0)
    trust = advantage**2 / (advantage**2 + TAIL_DOUBT**2)
    parameters = trust * tailed.parameters + (1 - trust) * gaussian.parameters
    covariance = trust * tailed.covariance + (1 - trust) * gaussian.covariance

    gained = gaussian.log_posterior - histogram.log_posterior(first, histogram.expected(first))
    evidence = fit.evidence + gained + max(advantage - TAIL_CHARGE, 0.0) - charge
    updated = replace(fit, evidence=evidence, shaping=float(parameters[SHAPING]))
    return NoiseModel(updated, histogram, parameters, covariance)
