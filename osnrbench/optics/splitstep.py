"""The Manakov equation by the symmetric split-step Fourier method, on any PyTorch device.

    ∂A/∂z = −(α/2)·A − j(β₂/2)·∂²A/∂t² + j(8/9)·γ·(|Aₓ|² + |Aᵧ|²)·A

An amplifier after every span restores the launch power. Its noise is added at the receiver, not here. The field is
kept at the launch power throughout, and loss enters through each step's nonlinear phase.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from osnrbench.optics import budget, devices, fibre, wdm
from osnrbench.optics.settings import LOSS_DB_KM, Link
from osnrbench.optics.transmitter import pulse
from osnrbench.signals.draws import phasor
from osnrbench.signals.fourier import add_shifted, frequencies, power, reband, spectrum_of, waveform_of

MAX_PHASE_RAD = 0.01
MAX_STEP_KM = 4.0
MAX_WALK_OFF_TURNS = 0.38  # per step at the band's edge; longer steps make mixing products that are not there
BAND_MARGIN = 1.25  # only the weakest mixing products, of the outermost frequencies, can then fold onto the channel
MANAKOV_FACTOR = 8 / 9  # the Kerr effect averaged over random birefringence
LEAST_LOSS_PER_KM = 1e-7  # stands for none, which would divide by zero
OPERATOR_BYTES = 256 << 20  # spans repeat, so their dispersion operators are kept up to this size


@dataclass(frozen=True)
class Span:
    """The fibre between two amplifiers. The defaults are those of standard single-mode fibre."""

    length_km: float
    dispersion_ps_nm_km: float
    loss_db_km: float = LOSS_DB_KM
    gamma_per_w_km: float = 1.3


def _centre_of_power(decay: float) -> float:
    """The centroid of exp(−decay·x) over 0 ≤ x ≤ 1."""
    return 1 / decay - 1 / math.expm1(decay) if decay > 1e-3 else 0.5


def steps(span: Span, power_w: float, max_phase_rad: float, max_step_km: float) -> Iterator[tuple[float, float]]:
    """Each step's centre of power, in km from the span's start, and its nonlinear phase per watt launched.

    A step of length h from z has the phase γ·P·exp(−αz)·(1 − exp(−αh))/α. It ends when that reaches
    `max_phase_rad`, or h reaches `max_step_km`.
    """
    alpha = max(span.loss_db_km * math.log(10) / 10, LEAST_LOSS_PER_KM)
    gamma = MANAKOV_FACTOR * span.gamma_per_w_km
    start_km = 0.0
    while start_km < span.length_km * (1 - 1e-9):
        phase_to_infinity = gamma * math.exp(-alpha * start_km) / alpha  # per watt
        length_km = min(max_step_km, span.length_km - start_km)
        if phase_to_infinity * power_w > max_phase_rad:
            length_km = min(length_km, -math.log1p(-max_phase_rad / (phase_to_infinity * power_w)) / alpha)
        centre_km = start_km + length_km * _centre_of_power(alpha * length_km)
        yield centre_km, phase_to_infinity * -math.expm1(-alpha * length_km)
        start_km += length_km


def _kerr(field: torch.Tensor, phase_per_watt: float) -> None:
    """field ← field·exp(j·phase_per_watt·(|Aₓ|² + |Aᵧ|²))."""
    x, y = torch.view_as_real(field)
    squares = (x * x).addcmul_(y, y)
    phase = (squares[:, 0] + squares[:, 1]).mul_(phase_per_watt)
    field.mul_(torch.complex(phase.cos(), phase.sin()))


@torch.inference_mode()
def manakov(
    field: torch.Tensor,
    rate_ghz: float,
    span: Span,
    spans: int = 1,
    max_phase_rad: float = MAX_PHASE_RAD,
    max_step_km: float = MAX_STEP_KM,
) -> torch.Tensor:
    """Propagate a periodic complex64 field of shape (2, samples), in √W, on the device that holds it."""
    n = field.shape[-1]
    turns_per_km = fibre.dispersion_turns(frequencies(n, rate_ghz), span.dispersion_ps_nm_km)
    operators: dict[float, torch.Tensor] = {}

    def disperse(x: torch.Tensor, km: float) -> torch.Tensor:
        km = round(km, 9)
        operator = operators.get(km)
        if operator is None:
            operator = torch.from_numpy(phasor(turns_per_km * km)).to(x.device).div_(n)
            if spans > 1 and operator.nbytes * len(operators) < OPERATOR_BYTES:
                operators[km] = operator
        return torch.fft.ifft(torch.fft.fft(x).mul_(operator), norm="forward")

    power_w = float(field.abs().square().sum()) / n
    plan = list(steps(span, power_w, max_phase_rad, max_step_km))
    position_km = 0.0
    for _ in range(spans):
        for centre_km, phase_per_watt in plan:
            field = disperse(field, centre_km - position_km)
            _kerr(field, phase_per_watt)
            position_km = centre_km
        position_km -= span.length_km
    return disperse(field, -position_km)


def propagate_wdm(
    channel: np.ndarray, neighbours: list[tuple[int, np.ndarray]], link: Link
) -> tuple[np.ndarray, float]:
    """Send channels, given as (2, 2n) spectra, down the link together at `launch_dbm` each.

    Returns the band of two symbol rates about the first channel, at the scale it was given, and that
    channel's nonlinear SNR.
    """
    bins = channel.shape[1]
    samples_per_symbol = max(2, math.ceil(BAND_MARGIN * wdm.occupied_baud(link)))
    launched = reband(channel, bins // 2 * samples_per_symbol)
    for shift, neighbour in neighbours:
        add_shifted(launched, neighbour, shift)
    to_watts = np.float32(np.sqrt(1e-3 * 10 ** (link.launch_dbm / 10) / power(channel)))

    spans = int(budget.span_count(link.distance_km, link.span_km))
    span = Span(link.distance_km / spans, link.dispersion_ps_nm_km)
    field = torch.from_numpy(waveform_of(launched * to_watts)).to(devices.device())
    field = manakov(field, samples_per_symbol * link.baud_gbd, span, spans, MAX_PHASE_RAD, _max_step_km(link))
    arrived = reband(spectrum_of(field.cpu().numpy()), bins) / to_watts
    return arrived, _nonlinear_snr(reband(launched, bins), arrived, link)


def _max_step_km(link: Link) -> float:
    edge_ghz = np.array(wdm.occupied_baud(link) * link.baud_gbd / 2)
    turns_per_km = abs(float(fibre.dispersion_turns(edge_ghz, link.dispersion_ps_nm_km)))
    return min(MAX_STEP_KM, MAX_WALK_OFF_TURNS / turns_per_km) if turns_per_km else MAX_STEP_KM


def _nonlinear_snr(launched: np.ndarray, arrived: np.ndarray, link: Link) -> float:
    """Against linear propagation, after dispersion compensation, the matched filter and one gain per polarisation."""
    bins = launched.shape[1]

    def at_symbol_instants(spectrum: np.ndarray) -> np.ndarray:
        return (spectrum * pulse(bins, link.roll_off)).reshape(2, 2, -1).sum(axis=1)

    linear = at_symbol_instants(launched)
    distorted = at_symbol_instants(arrived * fibre.dispersion(bins, link.sample_rate_ghz, -link.dispersion_ps_nm))
    gains = (linear.conj() * distorted).sum(axis=1) / (abs(linear) ** 2).sum(axis=1)
    expected = gains[:, None] * linear
    return power(expected) / power(distorted - expected)
