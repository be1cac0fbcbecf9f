"""The frozen settings of one link. Every impairment is off by default."""

import math
from dataclasses import dataclass, field
from typing import Any

from osnrbench.signals import entropy
from osnrbench.signals.formats import Format

REFERENCE_GHZ = 12.5  # the bandwidth in which OSNR counts noise
LOSS_DB_KM = 0.2  # of standard fibre at 1550 nm
MAX_TAPS = 255  # of an equaliser, which must stay within the guard symbols at each end of a waveform
DEFAULT_BAUD_GBD = 28.0  # paper 2's link, and any recipe that states no symbol rate


def entropy_of(format: Format, shaping: float, entropy_bit: float, entropy_share: float) -> float:
    """A format's entropy in bits under a link's three ways to state shaping, of which the first that is on counts."""
    if shaping:
        return entropy.entropy_bit(format, shaping)
    return entropy.reachable(format, entropy_bit or entropy_share * format.bits)


def _setting(default: float, low: float, high: float, units: str, coherent_only: bool = False) -> Any:
    """A field of `Link`, with the range that a recipe may give it."""
    metadata = {"low": low, "high": high, "units": units, "coherent_only": coherent_only}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Link:
    """One transmitter, line and receiver front end. `docs/datasets.md` describes each setting."""

    baud_gbd: float = _setting(DEFAULT_BAUD_GBD, 1, 300, "GBd")
    roll_off: float = _setting(0.2, 0.01, 0.9, "1")
    shaping: float = _setting(0.0, 0, 2, "1")
    entropy_bit: float = _setting(0.0, 0, 12, "bit")
    entropy_share: float = _setting(1.0, 0.1, 1, "1")
    linewidth_khz: float = _setting(0.0, 0, 5000, "kHz")
    distance_km: float = _setting(0.0, 0, 20_000, "km")
    dispersion_ps_nm_km: float = _setting(16.0, -30, 30, "ps/nm/km")
    pmd_ps_sqrt_km: float = _setting(0.0, 0, 10, "ps/km^0.5", coherent_only=True)
    pdl_db: float = _setting(0.0, 0, 10, "dB", coherent_only=True)
    wss_count: int = _setting(0, 0, 50, "1")
    wss_width_baud: float = _setting(1.5, 0.8, 10, "symbol rates")
    neighbour_pairs: int = _setting(0, 0, 5, "1")
    spacing_baud: float = _setting(1.5, 1, 10, "symbol rates")
    span_km: float = _setting(0.0, 0, 300, "km", coherent_only=True)
    launch_dbm: float = _setting(0.0, -20, 15, "dBm", coherent_only=True)
    noise_figure_db: float = _setting(0.0, 0, 15, "dB", coherent_only=True)
    frequency_offset_mhz: float = _setting(0.0, -3000, 3000, "MHz")
    hybrid_error_deg: float = _setting(0.0, -30, 30, "degree", coherent_only=True)
    iq_imbalance_db: float = _setting(0.0, -6, 6, "dB", coherent_only=True)
    iq_skew_ps: float = _setting(0.0, -20, 20, "ps", coherent_only=True)
    transceiver_snr_db: float = _setting(math.inf, 5, 100, "dB", coherent_only=True)
    gain_db: float = _setting(0.0, -30, 30, "dB")

    @property
    def sample_rate_ghz(self) -> float:
        """The rate of the simulation: two samples per symbol."""
        return 2 * self.baud_gbd

    @property
    def bandwidth_ghz(self) -> float:
        """The width that the channel occupies."""
        return self.baud_gbd * (1 + self.roll_off)

    @property
    def spacing_ghz(self) -> float:
        return self.spacing_baud * self.baud_gbd

    @property
    def frequency_offset_ghz(self) -> float:
        return self.frequency_offset_mhz * 1e-3

    @property
    def dispersion_ps_nm(self) -> float:
        return self.distance_km * self.dispersion_ps_nm_km

    @property
    def dgd_ps(self) -> float:
        return self.pmd_ps_sqrt_km * math.sqrt(self.distance_km)

    def shaping_of(self, format: Format) -> float:
        """The Maxwell–Boltzmann ν with which this link sends a format, however its shaping is stated."""
        if self.shaping:
            return self.shaping
        if not self.entropy_bit and self.entropy_share == 1:
            return 0.0
        return entropy.shaping_for(format, entropy_of(format, 0, self.entropy_bit, self.entropy_share))


@dataclass(frozen=True)
class Monitor:
    """Paper 1's single-polarisation, low-bandwidth coherent receiver."""

    offset_ghz: tuple[float, ...]  # where the oscillator sits, from the channel's centre: one per tuning
    bandwidth_ghz: float
    adc_gsps: float
    adc_bits: int
    window: int  # samples per example
    windows: int  # disjoint windows per capture
