"""`demodulated`: what the blind receiver finds in a waveform, as the input of `receiver`. This feature is frozen.

Noise is read twice: from soft decisions, which see the whole band but need a locked equaliser and a known format,
and from the band edges, which need neither. The values are `NOISES` noise powers relative to the signal, then
`RESIDUES` smaller powers, then the fields of `Line` and other plain numbers.

A waveform does not say its symbol rate, so the receiver runs as if it were `NOMINAL_GBD`.
"""

from typing import NamedTuple

import numpy as np

from osnrbench.dsp.deciding import Output
from osnrbench.dsp.demodulation import Demodulation, demodulate
from osnrbench.features import band_edges, error_terms, histogram, moments
from osnrbench.features.feature import Counted, Feature
from osnrbench.optics.digitiser import SAMPLES_PER_SYMBOL
from osnrbench.signals import entropy, formats
from osnrbench.signals.symbols import unit_power

NOMINAL_GBD = 64.0
FORMATS = (*formats.FORMATS, "256QAM")
NOISE_BANDS = 20  # of `band_edges`; beyond them the receiver's own low-pass acts
EDGE_BANDS = 2  # whose signal is the reference for the noise at the edge: the receiver's bandwidth cancels there
CENTRE_BANDS = 10  # whose signal is the reference for the signal's droop
HISTOGRAM_BINS = 16
SHORTEST = 4096
TINY = 1e-12

NOISES = 1 + band_edges.OVERLAP_BANDS + NOISE_BANDS + 2
RESIDUES = error_terms.COUNT


class Line(NamedTuple):
    """Readings that the symbol rate turns into the link's own figures."""

    dispersion_ps_nm: float  # at NOMINAL_GBD; it falls with the square of the symbol rate
    dgd_symbols: float


def _plain_of_output(output: Output) -> np.ndarray:
    """The format that fitted best, its entropy, how sure the decisions are, and the amplitudes' distribution."""
    symbols = unit_power(output.symbols + np.float32(TINY))
    entropy_bit = entropy.entropy_bit(formats.named(output.format), output.shaping)
    return np.concatenate(
        [
            np.array(FORMATS) == output.format,
            [entropy_bit, output.shaping, output.curvature, output.overfit_db],
            np.log(moments.moments(symbols)[:2] + TINY),
            histogram.histogram(symbols, HISTOGRAM_BINS),
        ]
    )


def _values(found: Demodulation, edges: band_edges.EdgeSpectra) -> np.ndarray:
    at_edge = edges.signal[:EDGE_BANDS].mean() + TINY
    at_centre = edges.signal[-CENTRE_BANDS:].mean() + TINY
    noises = [
        [edges.steady_noise[: band_edges.CLEAR_BANDS].mean() / at_edge],
        edges.steady_noise / at_edge,
        edges.noise[:NOISE_BANDS] / at_edge,
        sorted(output.noise for output in found.outputs),
    ]
    residues = np.mean([error_terms.error_terms(output.symbols, output.decisions) for output in found.outputs], axis=0)

    first, second = (_plain_of_output(output) for output in found.outputs)
    plain = [
        Line(found.dispersion_ps_nm, edges.dgd_symbols),
        [edges.overlap, edges.polarised, np.log1p(found.clock.strength)],
        [abs(found.outputs[0].curvature - found.outputs[1].curvature)],
        np.log(edges.signal / at_centre + TINY),
        (first + second) / 2,
    ]
    return np.concatenate([*noises, residues, *plain])


def demodulated(waveform: np.ndarray) -> Counted:
    """The values for a (2, time) complex64 waveform at a nominal two samples per symbol, with their FLOPs."""
    found = demodulate(waveform, SAMPLES_PER_SYMBOL * NOMINAL_GBD, NOMINAL_GBD)
    edges = band_edges.edge_spectra(found.samples, found.image)

    symbols = sum(len(output.symbols) for output in found.outputs)
    statistics = (
        symbols * error_terms.FLOPS_PER_SYMBOL + moments.flops(symbols) + histogram.flops(symbols, HISTOGRAM_BINS)
    )
    return Counted(_values(found, edges), found.flops + edges.flops + statistics)


FEATURE = Feature(
    "demodulated",
    demodulated,
    "waveform",
    meaning="noise powers, the line's dispersion and DGD, and the constellation's shape, by the blind receiver",
    shortest=SHORTEST,
    costly=True,
)
