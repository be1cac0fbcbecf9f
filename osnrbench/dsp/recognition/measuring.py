"""The measures of a named trace: its SNR, entropy and carrier.

The SNR is the one that the symbols sent would give: with the carrier removed, y = g·a + e for one real gain
g, and SNR = g²·E|a|² / E|e|². Each unknown a is replaced by its distribution given y. So compression,
interference and IQ imbalance count as noise, while pilots, a DC offset and slow phase drift do not.
"""

import numpy as np

from osnrbench.dsp.recognition.candidates import Candidate
from osnrbench.dsp.recognition.contest import Window
from osnrbench.dsp.recognition.noise import NoiseModel
from osnrbench.dsp.recognition.steady import Part
from osnrbench.dsp.recognition.verdict import Verdict

DB_PER_NEPER = 10 / np.log(10)
HIGHEST_SNR_DB = 60.0  # float32 and the phase tracker resolve no more
LEAST_SHAPING_BIT = 0.015  # a short test pattern can seem shaped by less than this
STEADY_PHASE = 0.8  # |E exp(jMθ)| from which the carrier was recovered: 10° rms for M = 4
NOTABLE_IMAGE = 0.2  # share of the noise from which IQ imbalance is pointed out


def _image_power(error: np.ndarray, sent: np.ndarray, rotation: np.ndarray) -> float:
    """The power of the part of `error` that is the signal's mirror image, at the transmitter or the receiver."""
    products = error * sent
    at_transmitter = abs(products.mean())
    at_receiver = abs(np.vdot(rotation**2, products)) / len(products)
    return float(max(at_transmitter, at_receiver) ** 2 / np.mean(abs(sent) ** 2))


def _twin_remark(twins: list[Candidate]) -> list[str]:
    names = " or ".join(dict.fromkeys(twin.name for twin in twins if twin.supported))
    return [f"its outer points are so rare that shaped {names} of the same entropy fits as well"] if names else []


def _frequency(rotation: np.ndarray, times: np.ndarray) -> float:
    """The carrier's mean frequency, in turns per symbol."""
    steps = np.angle(rotation[:-1] * rotation[1:].conj())
    return float(steps.mean(where=np.diff(times) == 1)) / (2 * np.pi)


def measure(part: Part, window: Window, model: NoiseModel, twins: list[Candidate]) -> Verdict:
    """The verdict on a `window` that holds the whole of `part`, and to which `model` was fitted."""
    fit = model.fit
    candidate = fit.candidate
    count = len(window.symbols)
    power = float(np.mean(abs(window.symbols) ** 2))
    given = window.symbols * float(power**-0.5)
    rotation = fit.rotation(window.times)
    turned = given * rotation

    sent, sent_power = model.sent()
    signal = float(sent_power.mean(dtype=float))
    gain = float((turned * sent.conj()).real.mean(dtype=float)) / signal
    error = turned - gain * sent
    error -= error.mean()  # the transmitter's carrier leakage
    error -= rotation * (np.vdot(rotation, error) / count)  # what is left of the receiver's DC offset
    squared_error = abs(error) ** 2 + gain**2 * np.maximum(sent_power - abs(sent) ** 2, 0)
    noise = max(float(squared_error.mean(dtype=float)), 1e-12)
    # The tracker averages the tangential half of the noise over 2 / tracking symbols, and adds what is left.
    snr = max(gain**2 * signal, 1e-9) / noise * (1 + fit.tracking / 4)
    snr_db = min(DB_PER_NEPER * np.log(snr), HIGHEST_SNR_DB)
    sampling_error = float(squared_error.std()) / noise / np.sqrt(count)

    remarks = _twin_remark(twins)
    image = 0.0 if candidate.is_flat else _image_power(error, sent, rotation)
    if NOTABLE_IMAGE * noise < image < noise:
        balanced_db = snr_db + DB_PER_NEPER * np.log(noise / (noise - image))
        remarks.append(f"IQ imbalance counts as noise; without it the SNR would be {balanced_db:.1f} dB")

    entropy_bit = candidate.entropy_bit(fit.shaping)
    shaped = entropy_bit < candidate.format.bits - LEAST_SHAPING_BIT
    return Verdict(
        format=candidate.name,
        snr_db=float(snr_db),
        snr_error_db=float(DB_PER_NEPER * max(model.relative_error(), sampling_error)),
        remark="; ".join(remarks) or None,
        entropy_bit=entropy_bit if shaped else candidate.format.bits,
        shaped=shaped,
        carrier_recovered=bool(abs(np.mean(rotation[:: 1 + count // 4096] ** candidate.symmetry)) > STEADY_PHASE),
        frequency_offset=_frequency(rotation, window.times),
        used=part.indices,
        left_out=part.left_out,
        given=given,
        symbols=turned,
    )
