"""The line that ties a set-up's measured noise to OSNR, with its uncertainty.

    n = a·x + b,    n = noise / signal = 1 / SNR,    x = (symbol rate / 12.5 GHz) / OSNR

The term a·x is the ASE. Its slope a is 1 in the textbook, but depends on how a laboratory states OSNR, and takes
in the symbol rate if that is unknown.
The floor b is the noise of the transceiver and its equaliser. All are linear ratios.

Captures scatter about the line for four reasons, each Gaussian and stated in dB:

    var(n) = k² · [(label · a·x)² + (drift · b)² + (scatter² + error²) · n²],    k = ln(10) / 10

`error` is the standard error of each SNR, and is known. A few captures cannot fix the other three, so the fit
is Bayesian: weighted least squares at every node of a grid of them, each node weighted by its prior and by its
restricted likelihood. An interval holds every x at which the measured noise would be no surprise, as in
Fieller's method; where x = 0 is among them, it has no upper end.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from osnrbench.optics.settings import REFERENCE_GHZ

PER_DB = math.log(10) / 10  # the relative change of a power for each dB, while that is small
TAIL = 0.025  # on each side of an interval

# Log-normal priors: the typical size in dB, and the factor that one standard deviation stands for.
LABEL_PRIOR = (0.08, 1.8)  # a spectrum analyser's repeatability
DRIFT_PRIOR = (0.08, 1.8)  # of the transceiver's noise between captures
SCATTER_PRIOR = (0.01, 3.0)  # whatever else scales all the noise, such as how well an equaliser converged
PRIOR_NODES = np.linspace(-2, 4, 9)  # standard deviations; further upwards, so that a rough set-up shows as one
STATED_FLOOR_DB = 0.1  # how far a transceiver's noise is taken to be from the figure that a user states
NEGLIGIBLE_WEIGHT = 1e-9  # nodes below this share of the posterior are dropped

# Stored calibrations hold these records, so their order is fixed.
NODE = np.dtype(
    [
        (name, float)
        for name in "weight slope floor slope_variance covariance floor_variance label_db drift_db scatter_db".split()
    ]
)


class Points(NamedTuple):
    """Labelled captures, as arrays with one value each."""

    x: np.ndarray
    noise: np.ndarray
    error_db: np.ndarray

    def take(self, chosen: np.ndarray) -> "Points":
        return Points(*(values[chosen] for values in self))


def to_db(ratio: float) -> float:
    """An SNR or an OSNR in dB, from the noise or the x that is its inverse; infinite if that is not positive."""
    return -10 * math.log10(ratio) if ratio > 0 else math.inf


def rate_scale(baud_gbd: float | None) -> float:
    """What 1/OSNR is multiplied by to give x, so that the textbook's slope is 1. It is 1 for an unknown rate."""
    return 1.0 if baud_gbd is None else baud_gbd / REFERENCE_GHZ


def _variance(ase: np.ndarray, floor: np.ndarray, sizes_db: tuple[np.ndarray, ...], error_db: np.ndarray) -> np.ndarray:
    """var(n), as above. A fitted floor may be a little below zero, where there is nothing to drift."""
    label_db, drift_db, scatter_db = sizes_db
    floor = np.maximum(floor, 0)
    whole = (scatter_db**2 + error_db**2) * (ase + floor) ** 2
    return PER_DB**2 * ((label_db * ase) ** 2 + (drift_db * floor) ** 2 + whole)


@dataclass(frozen=True)
class Curve:
    """The posterior of the line, as an array of NODE records."""

    nodes: np.ndarray

    @classmethod
    def stated(cls, floor: float) -> "Curve":
        """The textbook's line, with a floor that a user states."""
        node = np.zeros(1, NODE)
        node["weight"] = 1
        node["slope"] = 1
        node["floor"] = floor
        node["drift_db"] = STATED_FLOOR_DB
        node["scatter_db"] = SCATTER_PRIOR[0]
        return cls(node)

    @classmethod
    def fit(cls, points: Points) -> "Curve":
        """The posterior from three or more points, of which at least two differ in x."""
        design = np.stack([points.x, np.ones_like(points.x)], axis=1)  # [point, 2]
        # A first fit, in relative error, says how much of each point's noise is ASE.
        slope, floor = np.linalg.lstsq(design / points.noise[:, None], np.ones_like(points.x))[0]
        ase = np.clip(slope * points.x, 0, None)
        floor = np.where(ase + floor > points.noise / 2, floor, points.noise)  # a line that misses says nothing

        deviations = np.array(list(product(PRIOR_NODES, repeat=3))).T  # [cause, node]
        priors = (LABEL_PRIOR, DRIFT_PRIOR, SCATTER_PRIOR)
        sizes_db = [typical * factor**row for (typical, factor), row in zip(priors, deviations, strict=True)]
        weights = 1 / _variance(ase, floor, tuple(size[:, None] for size in sizes_db), points.error_db)

        information = np.einsum("np,pi,pj->nij", weights, design, design, optimize=True)  # [node, 2, 2]
        covariance = np.linalg.inv(information)
        line = np.einsum("nij,nj->ni", covariance, (weights * points.noise) @ design)
        misfit = (weights * (points.noise - line @ design.T) ** 2).sum(axis=1)
        log_likelihood = (np.log(weights).sum(axis=1) - np.linalg.slogdet(information)[1] - misfit) / 2
        log_posterior = log_likelihood - (deviations**2).sum(axis=0) / 2

        nodes = np.zeros(len(line), NODE)
        nodes["weight"] = np.exp(log_posterior - log_posterior.max())
        nodes["weight"] /= nodes["weight"].sum()
        nodes["slope"], nodes["floor"] = line.T
        nodes["slope_variance"] = covariance[:, 0, 0]
        nodes["covariance"] = covariance[:, 0, 1]
        nodes["floor_variance"] = covariance[:, 1, 1]
        nodes["label_db"], nodes["drift_db"], nodes["scatter_db"] = sizes_db
        return cls(nodes[nodes["weight"] > NEGLIGIBLE_WEIGHT])

    def mean(self, name: str) -> float:
        """The posterior mean of a field of NODE."""
        return float(np.average(self.nodes[name], weights=self.nodes["weight"]))

    def read(self, noise: float) -> float:
        """The x at which the line has this noise. It is not positive at or below the floor."""
        return (noise - self.mean("floor")) / self.mean("slope")

    def chance_of_more(self, noise: float, x: float, error_db: float, labelled: bool = False) -> float:
        """The chance that a capture at `x` shows more than `noise`. If x is `labelled`, it has a label's error."""
        from scipy.special import ndtr

        nodes = self.nodes
        ase = nodes["slope"] * x
        sizes_db = (nodes["label_db"] * labelled, nodes["drift_db"], nodes["scatter_db"])
        of_capture = _variance(ase, nodes["floor"], sizes_db, np.asarray(error_db))
        of_line = nodes["slope_variance"] * x**2 + 2 * nodes["covariance"] * x + nodes["floor_variance"]
        deviation = np.sqrt(np.maximum(of_capture + of_line, np.finfo(float).tiny))
        return float(np.average(ndtr((ase + nodes["floor"] - noise) / deviation), weights=nodes["weight"]))

    def interval(self, noise: float, error_db: float) -> tuple[float, float]:
        """The least and the greatest x of the 95 % interval. They are 0 and infinity where there is no bound."""
        from scipy.optimize import brentq

        # Ten times the x at which ASE alone would explain the noise: no useful bound lies beyond it.
        far = 10 * noise / self.mean("slope")

        def bound(chance: float) -> float:
            def excess(x: float) -> float:
                return self.chance_of_more(noise, x, error_db) - chance

            if excess(0) >= 0:
                return 0.0
            return brentq(excess, 0, far, xtol=far * 1e-10) if excess(far) > 0 else math.inf

        return bound(TAIL), bound(1 - TAIL)

    def least_resolved(self, error_db: float) -> float:
        """The least reading x whose interval still has both ends."""
        from scipy.optimize import brentq

        def excess(x: float) -> float:
            return self.chance_of_more(self.mean("slope") * x + self.mean("floor"), 0, error_db) - TAIL

        if excess(0) <= 0:
            return 0.0
        return brentq(excess, 0, 1e3, xtol=1e-12) if excess(1e3) < 0 else math.inf
