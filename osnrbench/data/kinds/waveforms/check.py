"""Whether each stored waveform's spectrum is the one that its labels imply. It needs no receiver."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from osnrbench.data.kinds.base import PhysicalCheck
from osnrbench.data.kinds.waveforms import Waveforms
from osnrbench.data.settings import make_link
from osnrbench.data.storage.examples import Examples
from osnrbench.features.spectrum import welch
from osnrbench.optics import digitiser, network
from osnrbench.optics.digitiser import SAMPLES_PER_SYMBOL
from osnrbench.optics.monitor import bessel
from osnrbench.optics.settings import REFERENCE_GHZ, Link
from osnrbench.optics.transmitter import root_raised_cosine

BINS = 2048  # fine enough to resolve the edge of a channel with a roll-off of 0.01
QUIET = 0.1  # a bin is quiet where the channels are this far below the noise
FEWEST_QUIET_BINS = 100  # where neighbours leave no gap, the quietest bins are taken
TOLERANCE_DB = 0.3  # beyond sampling error
STANDARD_ERRORS = 6  # of sampling error, so that no example in millions fails by chance
CLIPPING = 3e-4  # the most that clipping adds, relative to the power, when loss favours one polarisation


@dataclass(frozen=True)
class Densities:
    """Power densities at the ADCs' input, in FFT order over ±1 symbol rate. Their sum has a mean of 1."""

    channels: np.ndarray  # the signal and its neighbours
    ase: np.ndarray
    transceiver: np.ndarray


def _mirrored(density: np.ndarray) -> np.ndarray:
    """S(−f), in FFT order."""
    return np.roll(density[::-1], 1)


def _detected(optical: np.ndarray, link: Link, f_ghz: np.ndarray) -> np.ndarray:
    """A density after the lasers' phase noise and the hybrid, whose errors add a mirror image."""
    lags_ns = abs(fft.fftfreq(BINS, 1 / BINS)) / (SAMPLES_PER_SYMBOL * link.baud_gbd)
    coherence = np.exp(-2 * np.pi * link.linewidth_khz * 1e-6 * lags_ns)  # of two lasers
    broadened = fft.fft(fft.ifft(optical) * coherence).real

    q_path = 10 ** (link.iq_imbalance_db / 20) * np.exp(-2j * np.pi * f_ghz * link.iq_skew_ps * 1e-3)
    tilt = np.exp(1j * np.radians(link.hybrid_error_deg))
    direct = abs(1 + q_path * tilt) ** 2 / 4
    image = abs(1 - q_path * tilt.conjugate()) ** 2 / 4
    return direct * broadened + image * _mirrored(broadened)


def expected_densities(link: Link, osnr_db: float, bandwidth_baud: float) -> Densities:
    """The spectrum that a link's settings imply, from the closed form of each stage."""
    f_ghz = fft.fftfreq(BINS, 1 / (SAMPLES_PER_SYMBOL * link.baud_gbd))
    optical_ghz = f_ghz - link.frequency_offset_mhz * 1e-3

    def channel(from_centre_ghz: np.ndarray) -> np.ndarray:
        pulse = root_raised_cosine(from_centre_ghz / link.baud_gbd, link.roll_off)
        return (pulse * network.wss(from_centre_ghz, link) ** link.wss_count) ** 2

    spacing_ghz = link.spacing_baud * link.baud_gbd
    slots = range(-link.neighbour_pairs, link.neighbour_pairs + 1)
    channels = sum(channel(optical_ghz - slot * spacing_ghz) for slot in slots) / channel(f_ghz).mean()
    ase_power = SAMPLES_PER_SYMBOL * link.baud_gbd / REFERENCE_GHZ / 10 ** (osnr_db / 10)
    ase = ase_power * network.ase_profile(optical_ghz, link)
    transceiver = SAMPLES_PER_SYMBOL / 10 ** (link.transceiver_snr_db / 10)

    low_pass = abs(bessel(f_ghz / link.baud_gbd, bandwidth_baud)) ** 2
    parts = low_pass * [_detected(channels, link, f_ghz), _detected(ase, link, f_ghz), np.full(BINS, transceiver)]
    return Densities(*parts / parts.sum(axis=0).mean())


def densities_of(examples: Examples, row: int) -> Densities:
    """The spectrum that one example's labels imply."""
    labels = examples.labels
    link = make_link({name: labels[name][row] for name in examples.recipe.link_variables})
    return expected_densities(link, float(labels["osnr_db"][row]), float(labels["bandwidth_baud"][row]))


def against_spectrum(kind: Waveforms, examples: Examples) -> PhysicalCheck:
    """The depth of the noise floor beside the channel, as measured less as the labels imply."""
    rounding = 2 * digitiser.adc_step(kind.adc_bits) ** 2 / 12  # of I and Q
    gap_db = np.empty(len(examples))
    contradicts = np.empty(len(examples), bool)
    for row in range(len(examples)):
        expected = densities_of(examples, row)
        noise = expected.ase + expected.transceiver + rounding
        loudness = expected.channels / noise
        quiet = loudness <= max(QUIET, np.partition(loudness, FEWEST_QUIET_BINS)[FEWEST_QUIET_BINS])
        floor = (expected.channels + noise)[quiet]

        waveform = examples.read("waveform", np.array([row]))[0].view(np.complex64)[..., 0]
        measured = welch(waveform, BINS)[quiet]
        gap_db[row] = -10 * np.log10(np.mean(measured / floor))

        independent = quiet.mean() * waveform.size / 2  # Welch's window halves their number at worst
        slack_db = TOLERANCE_DB + STANDARD_ERRORS * 4.343 / np.sqrt(independent)
        clipping_db = 10 * np.log10(1 + np.mean(CLIPPING / floor))
        contradicts[row] = not -slack_db - clipping_db <= gap_db[row] <= slack_db
    return PhysicalCheck(gap_db, contradicts)
