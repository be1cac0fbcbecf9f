"""The Manakov equation by the symmetric split-step Fourier method, on any PyTorch device.

    ∂A/∂z = −(α/2)·A − j(β₂/2)·∂²A/∂t² + j(8/9)·γ·(|Aₓ|² + |Aᵧ|²)·A

An amplifier after every span restores the launch power and adds no noise.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from osnrbench.optics import fibre, wdm
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import pulse
from osnrbench.signals.draws import phasor
from osnrbench.signals.fourier import frequencies, power, reband, spectrum_of, waveform_of

MAX_PHASE_RAD = 0.01
MAX_STEP_KM = 4.0
MAX_WALK_OFF_TURNS = 0.38  # per step at the band's edge; longer steps make mixing products that are not there
_OPERATOR_BYTES = 256 << 20  # spans repeat, so their dispersion operators are kept up to this size


@dataclass(frozen=True)
class Span:
    length_km: float
    dispersion_ps_nm_km: float
    loss_db_km: float = 0.2
    gamma_per_w_km: float = 1.3


def steps(span: Span, power_w: float, max_phase_rad: float, max_step_km: float) -> Iterator[tuple[float, float]]:
    """Each step's centre of power, in km from the span's start, and its nonlinear phase per watt launched.

    A step ends when its mean nonlinear phase reaches `max_phase_rad` or its length `max_step_km`.
    """
    alpha = max(span.loss_db_km * math.log(10) / 10, 1e-7)
    gamma = 8 / 9 * span.gamma_per_w_km
    start = 0.0
    while start < span.length_km * (1 - 1e-9):
        remaining = math.exp(-alpha * start)
        share = alpha * max_phase_rad / max(gamma * power_w * remaining, 1e-300)
        length = min(-math.log1p(-share) / alpha if share < 1 else math.inf, max_step_km, span.length_km - start)
        decay = alpha * length
        centre = length * (1 / decay - 1 / math.expm1(decay) if decay > 1e-3 else 0.5)
        yield start + centre, -gamma * remaining * math.expm1(-decay) / alpha
        start += length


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
    kept: dict[float, torch.Tensor] = {}

    def disperse(x: torch.Tensor, km: float) -> torch.Tensor:
        km = round(km, 9)
        operator = kept.get(km)
        if operator is None:
            operator = torch.from_numpy(phasor(turns_per_km * km)).to(x.device).div_(n)
            if spans > 1 and 8 * n * len(kept) < _OPERATOR_BYTES:
                kept[km] = operator
        return torch.fft.ifft(torch.fft.fft(x).mul_(operator), norm="forward")

    plan = list(steps(span, float(field.abs().square().sum()) / n, max_phase_rad, max_step_km))
    position = 0.0
    for _ in range(spans):
        for centre, phase_per_watt in plan:
            field = disperse(field, centre - position)
            x, y = torch.view_as_real(field)
            squares = (x * x).addcmul_(y, y)
            phase = (squares[:, 0] + squares[:, 1]).mul_(phase_per_watt)
            field.mul_(torch.complex(phase.cos(), phase.sin()))
            position = centre
        position -= span.length_km
    return disperse(field, -position)


def propagate_wdm(
    channel: np.ndarray, neighbours: list[tuple[int, np.ndarray]], link: Link
) -> tuple[np.ndarray, float]:
    """Send channels, given as (2, 2n) spectra, down the link together at `launch_dbm` each.

    Returns the band of two symbol rates about the first channel, at the scale it was given, and that
    channel's nonlinear SNR: against linear propagation, at the symbol instants after dispersion
    compensation, the matched filter and one complex gain per polarisation.
    """
    bins, rate = channel.shape[1], 2 * link.baud_gbd
    # Only the weakest mixing products, of the outermost frequencies, can fold back onto the channel.
    oversampling = max(2, math.ceil(1.25 * wdm.occupied_baud(link)))
    wide = bins // 2 * oversampling
    scale = np.float32(np.sqrt(1e-3 * 10 ** (link.launch_dbm / 10) / power(channel)))
    launched = reband(channel, wide)
    for shift, other in neighbours:
        launched += reband(other, wide, shift)

    spans = max(1, math.ceil(link.distance_km / link.span_km))
    span = Span(link.distance_km / spans, link.dispersion_ps_nm_km)
    field = torch.from_numpy(waveform_of(launched * scale)).to("cuda" if torch.cuda.is_available() else "cpu")
    edge_ghz = np.array(wdm.occupied_baud(link) * link.baud_gbd / 2)
    walk_off = abs(float(fibre.dispersion_turns(edge_ghz, link.dispersion_ps_nm_km)))
    max_step_km = min(MAX_STEP_KM, MAX_WALK_OFF_TURNS / max(walk_off, 1e-9))
    field = manakov(field, oversampling * link.baud_gbd, span, spans, MAX_PHASE_RAD, max_step_km)
    arrived = reband(spectrum_of(field.cpu().numpy()), bins) / scale

    matched = pulse(bins, link.roll_off)
    compensated = arrived * fibre.dispersion(bins, rate, -link.dispersion_ps_nm)
    linear, distorted = ((x * matched).reshape(2, 2, -1).sum(1) for x in (reband(launched, bins), compensated))
    gains = (linear.conj() * distorted).sum(1, keepdims=True) / (abs(linear) ** 2).sum(1, keepdims=True)
    return arrived, power(gains * linear) / power(distorted - gains * linear)
