"""From a capture to a verdict on each of its traces. `predict` and `import` both measure through here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from osnrbench.captures.reading import Recording
from osnrbench.captures.traces import Trace, middle
from osnrbench.dsp.recognition import MEASURED_SYMBOLS, MIN_SYMBOLS, Verdict, identify
from osnrbench.errors import OsnrbenchError

if TYPE_CHECKING:
    from osnrbench.dsp.receiver import Reception

MAX_RATE = 10_000  # GBd or GS/s; a larger number is in another unit
BEYOND_THE_MIDDLE = f"outside the middle {MEASURED_SYMBOLS:,}"


@dataclass(frozen=True)
class Measurement:
    """One trace, as it was judged."""

    number: int
    variable: str | None
    symbols: int  # how many it has, or the receiver made
    verdict: Verdict
    baud_gbd: float | None  # given, or found by the receiver
    left_out: dict[str, int] = field(default_factory=dict)  # by cause
    reception: "Reception | None" = None  # if it came from a waveform


def check_rates(baud_gbd: float | None, sample_rate_gsps: float | None) -> None:
    """Refuse rates that are impossible, or that are given in hertz."""
    for rate, what in (baud_gbd, "symbol rate is in GBd"), (sample_rate_gsps, "sample rate is in GS/s"):
        if rate is not None and not 0 < rate <= MAX_RATE:
            raise OsnrbenchError(f"the {what}, above 0 and at most {MAX_RATE:,}; {rate:g} is not")


def waveform_rate(recording: Recording, baud_gbd: float | None, sample_rate_gsps: float | None) -> float | None:
    """The sample rate if the capture is a waveform. One that is sampled at the symbol rate holds symbols."""
    rate = sample_rate_gsps or recording.sample_rate_gsps
    check_rates(None, rate)
    return None if rate and baud_gbd and np.isclose(rate, baud_gbd, rtol=1e-3) else rate


def _finite(trace: Trace, span: range, number: int, unit: str) -> np.ndarray:
    values = trace.read(span.start, span.stop)
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        raise OsnrbenchError(
            f"trace {number} has {len(bad):,} values that are not finite, the first at {unit} {span.start + bad[0]}"
        )
    return values


def _unpadded(trace: Trace) -> range:
    filled = trace.filled()
    return filled if len(filled) >= MIN_SYMBOLS else range(len(trace))


def _of_symbols(trace: Trace, number: int, baud_gbd: float | None) -> Measurement:
    whole = _unpadded(trace)
    judged = middle(whole, MEASURED_SYMBOLS)
    verdict = identify(_finite(trace, judged, number, "symbol"))
    left_out = dict(verdict.left_out)
    if len(judged) < len(whole):
        left_out[BEYOND_THE_MIDDLE] = len(whole) - len(judged)
    return Measurement(number, trace.variable, len(whole), verdict, baud_gbd, left_out)


def received(recording: Recording, sample_rate_gsps: float, baud_gbd: float | None) -> "Reception":
    """The blind receiver's result for the middle of a waveform."""
    from osnrbench.dsp import receiver

    traces = recording.traces
    if len(traces) > 2:
        raise OsnrbenchError(
            f"a waveform has one or two polarisations, not {len(traces)}; name its channels with --variable"
        )
    spans = [_unpadded(trace) for trace in traces]
    common = range(max(span.start for span in spans), min(span.stop for span in spans))
    judged = middle(common, receiver.MAX_SAMPLES)
    samples = np.array([_finite(trace, judged, number, "sample") for number, trace in enumerate(traces)])
    return receiver.receive(samples, sample_rate_gsps, baud_gbd)


def measure(
    recording: Recording, baud_gbd: float | None, sample_rate_gsps: float | None
) -> Iterator[list[Measurement]]:
    """Each trace's measurement: of two traces together, since they may be polarisations, and of more one at a time."""
    traces = recording.traces
    if rate := waveform_rate(recording, baud_gbd, sample_rate_gsps):
        reception = received(recording, rate, baud_gbd)
        pair = []
        for number, (trace, verdict) in enumerate(zip(traces, reception.verdicts, strict=True)):
            symbols = len(verdict.used) + sum(verdict.left_out.values())
            pair.append(
                Measurement(number, trace.variable, symbols, verdict, reception.baud_gbd, verdict.left_out, reception)
            )
        yield pair
    elif recording.is_one_real_channel:
        raise OsnrbenchError(
            "it holds one real series, such as a spectrum, an intensity or one channel of a receiver; "
            "symbols are a complex array, or I and Q"
        )
    elif len(traces) == 2:
        yield [_of_symbols(trace, number, baud_gbd) for number, trace in enumerate(traces)]
    else:
        yield from ([_of_symbols(trace, number, baud_gbd)] for number, trace in enumerate(traces))
