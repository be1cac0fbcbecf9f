"""The blind receiver's stages in order, from a capture to symbols, without judging the result."""

from dataclasses import dataclass

import numpy as np

from osnrbench.dsp import blind, clock, directed, edges, frontend, readings, resampling, timing
from osnrbench.dsp.acquisition import Acquisition, acquire, acquire_at
from osnrbench.dsp.deciding import Output
from osnrbench.errors import OsnrbenchError

LOCKED_CURVATURE = 0.1  # from which the decisions have shaped the equaliser enough for it to be read

# Up to the blind equaliser's end, per sample at two per symbol of each polarisation. About fifteen transforms of
# 75 FLOPs a sample make up the front end, the search at a given rate, the timing and the two resamplings. Their
# products and interpolation add 300, and the equaliser's first filter and usual four steps 700.
FRONT_FLOPS_PER_SAMPLE = 15 * 75 + 300 + 700


@dataclass(frozen=True)
class Demodulation:
    """All that the stages found. It is finite whatever the waveform, but only `receive` says what to believe."""

    capture: frontend.Capture
    clock: timing.Clock
    samples: np.ndarray  # (polarisations, 2 × symbols), without offset and dispersion, before the equaliser
    image: np.ndarray  # the same of the conjugate waveform
    weights: np.ndarray  # of a `filters.FilterBank` on those samples
    outputs: list[Output]  # one per polarisation
    dispersion_ps_nm: float
    frequency_offset_mhz: float
    dgd_ps: float | None  # None unless two polarisations locked
    flops: float  # counted in the decision-directed pass, and estimated before it


def demodulate_from(capture: frontend.Capture, start: Acquisition) -> Demodulation:
    """Run the decision-directed pass, and read the line from its result.

    Args:
        capture: From `frontend.condition`.
        start: From `acquisition.acquire`.

    Returns:
        The result.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> capture = example_capture()
        >>> round(demodulate_from(capture, acquire(capture)).frequency_offset_mhz)
        1000
    """
    found = start.clock
    samples = start.samples
    image = resampling.resample(resampling.mirrored(capture), found)
    centre_ghz = round(found.centre_ghz / capture.bin_ghz) * capture.bin_ghz
    spurs = [(spur_ghz - centre_ghz) / found.baud_gbd for spur_ghz in (0.0, *capture.spurs_ghz)]
    refined = directed.refine(
        samples, start.weights, image, [spur for spur in spurs if abs(spur) < resampling.PASSBAND]
    )

    locked = [output.curvature > LOCKED_CURVATURE for output in refined.outputs]
    dispersion_ps_nm = found.dispersion_ps_nm
    offset_ghz = centre_ghz
    if any(locked):
        dispersion_ps_nm += readings.residual_dispersion_ps_nm(refined.weights[locked], found.baud_gbd)
        offset_ghz += max(refined.outputs, key=lambda output: output.curvature).frequency * found.baud_gbd
    return Demodulation(
        capture=capture,
        clock=found,
        samples=samples,
        image=image,
        weights=refined.weights,
        outputs=refined.outputs,
        dispersion_ps_nm=dispersion_ps_nm,
        frequency_offset_mhz=1e3 * offset_ghz,
        dgd_ps=readings.differential_delay_ps(refined.weights, found.baud_gbd) if sum(locked) == 2 else None,
        flops=FRONT_FLOPS_PER_SAMPLE * samples.size + refined.flops,
    )


def demodulate(waveform: np.ndarray, sample_rate_gsps: float, baud_gbd: float) -> Demodulation:
    """Run every stage on a waveform of a known symbol rate, and give a result even if nothing locks.

    Args:
        waveform: Complex samples of shape (polarisations, samples).
        sample_rate_gsps: Samples per nanosecond.
        baud_gbd: The symbol rate to within 500 ppm.

    Returns:
        The result. If no clock was found, its `clock.strength` is 0 and no dispersion was removed.

    Example:
        >>> from osnrbench.dsp.example import example_waveform
        >>> [output.format for output in demodulate(example_waveform(), 80, 32).outputs]
        ['16QAM', '16QAM']
    """
    capture = frontend.condition(waveform, sample_rate_gsps)
    start = acquire(capture, baud_gbd)
    if start is None:
        centre_ghz, _ = edges.occupied_bands(capture)[0]
        start = acquire_at(capture, clock.Peak(baud_gbd, centre_ghz, delay_ns=0, strength=0))
    if start is None:
        raise OsnrbenchError(f"the waveform holds fewer than {blind.MIN_SYMBOLS} whole symbols")
    return demodulate_from(capture, start)
