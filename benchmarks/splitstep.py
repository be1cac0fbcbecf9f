"""Time to reach −40 dB NMSE on three channels over two spans, each solver at its best settings, on one core.

pip install sionna-no-rt; python benchmarks/splitstep.py
"""

import os
from functools import partial
from time import process_time

from measure import ONE_THREAD

os.environ.update(ONE_THREAD)
import numpy as np
import torch
from optic.models.channels import manakovSSF
from optic.utils import parameters
from sionna.phy.channel import SSFM

from osnrbench.optics import fibre, splitstep, transmitter
from osnrbench.optics.settings import Link
from osnrbench.signals import draws, fourier

SYMBOLS = 16_384
RATE_GHZ = 112
SPANS = 2
SPAN_KM = 80
SPAN_GAIN = np.float32(10 ** (0.2 * SPAN_KM / 20))
CHANNEL_W = 2e-3
TARGET_NMSE = 1e-4
FINEST = 512  # the most steps per span that are tried


def three_channels():
    streams = draws.Streams("benchmark")
    spectrum = np.zeros((2, 4 * SYMBOLS), np.complex64)
    for index, slot in enumerate((-1, 0, 1)):
        symbols = transmitter.random_symbols(streams(str(index)), Link(), "16QAM", SYMBOLS)
        channel = transmitter.transmit(symbols, Link(), streams(""))
        fourier.add_shifted(spectrum, channel, round(slot * 1.34 * SYMBOLS))
    return fourier.waveform_of(spectrum) * np.float32((CHANNEL_W / 2) ** 0.5)


FIELD = three_channels()


# Each solver takes a `fineness`, which is about its number of steps per span.


def ours(fineness):
    span = splitstep.Span(SPAN_KM, 16)
    return splitstep.manakov(torch.from_numpy(FIELD), RATE_GHZ, span, SPANS, 0.3 / fineness, 160 / fineness).numpy()


def opticommpy(fineness, adaptive, tolerance):
    settings = parameters()
    vars(settings).update(Ltotal=SPAN_KM, Lspan=SPAN_KM, D=16, Fc=299_792_458 / 1550e-9, Fs=RATE_GHZ * 1e9)
    vars(settings).update(hz=SPAN_KM / fineness, nlprMethod=adaptive, maxNlinPhaseRot=0.6 / fineness)
    vars(settings).update(prec=np.complex64, tol=tolerance, prgsBar=False, amp=None, saveSpanN=[])
    field = FIELD.T.copy()
    for _ in range(SPANS):
        field = manakovSSF(field, settings) * SPAN_GAIN
    return field.T


def sionna(fineness, adaptive):
    constants = {"alpha": 0.02 * np.log(10), "beta_2": -16e3 * fibre.NM_PER_GHZ / (2 * np.pi), "gamma": 1.3}
    steps = {"n_ssfm": "adaptive" if adaptive else fineness, "phase_inc": 0.6 / fineness}
    solver = SSFM(length=SPAN_KM, sample_duration=1e3 / RATE_GHZ, with_manakov=True, **constants, **steps)
    field = torch.from_numpy(FIELD.conj())  # Sionna's sign convention is the opposite
    with torch.inference_mode():
        for _ in range(SPANS):
            field = solver(field) * float(SPAN_GAIN)
    return field.numpy().conj()


REFERENCE = ours(1000)


def is_accurate(field):
    return np.sum(abs(field - REFERENCE) ** 2) <= TARGET_NMSE * np.sum(abs(REFERENCE) ** 2)


def timed(solver, fineness):
    start = process_time()
    solver(fineness)
    return process_time() - start


def seconds(solver):
    """Of the coarsest setting that is accurate, found to within 5 %."""
    coarse = 8
    fine = 16
    while not is_accurate(solver(fine)):
        coarse = fine
        fine *= 2
        if fine > FINEST:
            return np.inf
    while fine - coarse > max(1, 0.05 * fine):
        middle = (coarse + fine) // 2
        if is_accurate(solver(middle)):
            fine = middle
        else:
            coarse = middle
    return min(timed(solver, fine) for _ in range(2))


own = seconds(ours)
print(f"osnrbench: {own:.3f} s")
rivals = {
    "OptiCommPy": [partial(opticommpy, tolerance=0.1), partial(opticommpy, tolerance=0.003)],
    "Sionna": [sionna],
}
for name, solvers in rivals.items():
    fixed = min(seconds(partial(solver, adaptive=False)) for solver in solvers)
    adaptive = min(seconds(partial(solver, adaptive=True)) for solver in solvers)
    ratio = min(fixed, adaptive) / own
    print(f"{name}: fixed steps {fixed:.2f} s, adaptive {adaptive:.2f} s: {ratio:.1f} times as long")
