"""The decision-directed pass, which takes a blindly equalised signal to one that holds only noise.

Each pass fits the error of `deciding.Decider` by least squares, first with the terms of `residue` and then with
the whole filter, and adds the fit to the output.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.dsp import offset, patterns, residue
from osnrbench.dsp.deciding import Decider, Output, mean_power
from osnrbench.dsp.filters import REACH, FilterBank

MOST_PASSES = 12
SETTLED = 0.01  # a pass that moves the output by less than this share of the noise power is the last
USELESS_CURVATURE = 0.04  # below this, decisions only repeat their input
SURE_CURVATURE = 0.4
ALIKE_DB = 0.7  # the most by which two outputs' noise may differ under one guess
GUESS_AGAIN_DB = 0.7  # once the noise has fallen by this much, the format and carrier are found afresh
SYMBOLS_PER_TAP = 50  # with fewer, the filter would absorb more than 0.1 dB of noise
LEAST_REACH = 5  # symbols on each side, however short the capture
IMAGE_EVIDENCE = 1.6  # the receiver's image joins the inputs if it explains this many times what chance would


@dataclass(frozen=True)
class Refined:
    """The result of the decision-directed pass."""

    outputs: list[Output]  # one per polarisation
    weights: np.ndarray  # on the samples; those on their image are left out
    flops: float


def _shows_image(bank: FilterBank, errors: np.ndarray) -> bool:
    """Whether the errors correlate with these inputs more than chance would make them."""
    explained = (abs(bank.correlate(errors)) ** 2).mean(axis=(1, 2))
    chance = bank.power * np.array([mean_power(error) for error in errors]) / bank.symbols
    return bool((explained > IMAGE_EVIDENCE * chance).any())


def _fit_residue(
    decider: Decider, regressors: Sequence[np.ndarray], spurs: Sequence[float], copy_lag: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """What `residue` explains of the error and what it leaves, in the receiver's frame, and the numbers fitted."""
    image, fitted = residue.transmitter_image(decider.error, decider.symbols, min(residue.IMAGE_REACH, copy_lag - 1))
    back = decider.turn.conj()
    error = decider.error * back
    left = error - image * back
    for regressor in regressors:
        part, count = residue.drift(left, regressor)
        left -= part
        fitted += count
    for frequency in spurs:
        part, count = residue.tone(left, frequency)
        left -= part
        fitted += count
    return error - left, left, fitted


def _first_deciders(outputs: np.ndarray) -> list[Decider]:
    """One decider per output. Polarisations nearly always share a format, so a sure guess is tried on both."""
    first = Decider(outputs[0])
    if len(outputs) == 1:
        return [first]
    if first.curvature > SURE_CURVATURE:
        second = Decider(outputs[1], like=first)
        if abs(10 * np.log10(second.noise / first.noise)) < ALIKE_DB:
            return [first, second]
    return [first, Decider(outputs[1])]


def _find_carrier(samples: np.ndarray, deciders: Sequence[Decider], spurs: Sequence[float]) -> None:
    """Put every decider on the true carrier, where the transmitter's leak and image stand still."""
    surest = max(deciders, key=lambda decider: decider.curvature)
    frequency = surest.frequency()
    if surest.symmetry == 4 and surest.curvature > USELESS_CURVATURE:
        sent = np.stack([decider.decisions * decider.turn.conj() for decider in deciders])
        frequency = offset.carrier_frequency(frequency, surest.error, spurs, offset.snr_centre(samples, sent))
    for decider in deciders:
        decider.move_carrier(frequency)


def _decide_again(decider: Decider, output: np.ndarray) -> Decider:
    """The decider after a pass: the same one, or a fresh one if the output has become much cleaner."""
    decider.decide(output)
    if 10 * np.log10(decider.first_noise / decider.noise) < GUESS_AGAIN_DB:
        return decider
    fresh = Decider(output)
    fresh.first_noise = min(fresh.first_noise, decider.noise)
    fresh.flops += decider.flops
    fresh.move_carrier(decider.frequency())
    return fresh


def refine(
    samples: np.ndarray, weights: np.ndarray, image: np.ndarray | None = None, spurs: Sequence[float] = ()
) -> Refined:
    """Equalise toward soft decisions, and remove what else is not noise.

    Args:
        samples: Shape (polarisations, 2 × symbols), from `resampling.resample`.
        weights: From `blind.equalise`.
        image: The same samples of the conjugate waveform. They undo a receiver's skew, if it has any.
        spurs: Frequencies at which tones may remain, in turns per symbol.

    Returns:
        The outputs and the weights.

    Example:
        >>> from osnrbench.dsp import blind, example
        >>> samples = example.example_samples()
        >>> first = refine(samples, blind.equalise(samples)[0]).outputs[0]
        >>> first.format, round(first.noise, 3)
        ('16QAM', 0.01)
    """
    bank = FilterBank(samples)
    image_bank = None if image is None else FilterBank(image)
    outputs = bank.apply(weights)
    slopes = bank.apply(np.roll(weights, 1, axis=-1) - np.roll(weights, -1, axis=-1))
    deciders = _first_deciders(outputs)
    _find_carrier(samples, deciders, spurs)
    copy_lag = patterns.shortest_copy([decider.decisions for decider in deciders])

    fitted = np.zeros(len(outputs))
    flops = 0.0
    for number in range(MOST_PASSES):
        useful = np.array([decider.curvature > USELESS_CURVATURE for decider in deciders])
        if not useful.any():
            break
        fits = [
            _fit_residue(decider, [*outputs, slope], spurs, copy_lag)
            for decider, slope in zip(deciders, slopes, strict=True)
        ]
        steps, errors, counts = (np.array(column) for column in zip(*fits, strict=True))

        if image_bank and number < 2 and _shows_image(image_bank, errors):
            flops += bank.flops + image_bank.flops
            bank = FilterBank(np.concatenate([samples, np.asarray(image)]))
            image_bank = None
        affordable = bank.symbols // (4 * bank.inputs * SYMBOLS_PER_TAP)
        reach = max(min(REACH, max(affordable, LEAST_REACH), copy_lag - 3), 0)
        change = bank.fit(errors, reach) * useful[:, None, None]
        steps = steps * useful[:, None] + bank.apply(change)
        weights = weights + change[:, : len(samples)]
        outputs += steps
        fitted = np.maximum(fitted, useful * (counts + bank.freedoms(reach)))
        flops += outputs.size * residue.FLOPS_PER_SYMBOL

        before = deciders
        deciders = [_decide_again(decider, output) for decider, output in zip(before, outputs, strict=True)]
        if all(
            old.format == new.format and mean_power(step) * new.gain**2 < SETTLED * new.noise
            for old, new, step in zip(before, deciders, steps, strict=True)
        ):
            break

    flops += bank.flops + (image_bank.flops if image_bank else 0) + sum(decider.flops for decider in deciders)
    results = [decider.result(output, count) for decider, output, count in zip(deciders, outputs, fitted, strict=True)]
    return Refined(results, weights, flops)
