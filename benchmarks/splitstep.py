"""Time to reach −40 dB NMSE on three channels over two spans, each solver at its best settings, on one core.

pip install sionna-no-rt; python benchmarks/splitstep.py
"""

import os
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
from osnrbench.signals import symbols as formats

SYMBOLS, RATE_GHZ, SPANS, KM, WATTS = 16_384, 112, 2, 80, 2e-3
streams = draws.Streams("benchmark")
channels = (
    transmitter.transmit(formats.draw_symbols(streams(str(k)), "16QAM", SYMBOLS), Link(), streams("")) for k in range(3)
)
spectrum = sum(fourier.reband(one, 4 * SYMBOLS, round((k - 1) * 1.34 * SYMBOLS)) for k, one in enumerate(channels))
FIELD = fourier.waveform_of(spectrum) * np.float32((WATTS / 2) ** 0.5)


def ours(fineness):
    span = splitstep.Span(KM, 16)
    return splitstep.manakov(torch.from_numpy(FIELD), RATE_GHZ, span, SPANS, 0.3 / fineness, 160 / fineness).numpy()


def opticommpy(fineness, adaptive, tolerance):
    settings, field = parameters(), FIELD.T.copy()
    vars(settings).update(
        Ltotal=KM, Lspan=KM, D=16, Fc=299_792_458 / 1550e-9, Fs=RATE_GHZ * 1e9, amp=None, saveSpanN=[]
    )
    vars(settings).update(hz=KM / fineness, nlprMethod=adaptive, maxNlinPhaseRot=0.6 / fineness)
    vars(settings).update(prec=np.complex64, tol=tolerance, prgsBar=False)
    for _ in range(SPANS):
        field = manakovSSF(field, settings) * np.float32(10 ** (0.2 * KM / 20))
    return field.T


def sionna(fineness, adaptive):
    constants = {"alpha": 0.02 * np.log(10), "beta_2": -16e3 * fibre.NM_PER_GHZ / (2 * np.pi), "gamma": 1.3}
    steps = {"n_ssfm": "adaptive" if adaptive else fineness, "phase_inc": 0.6 / fineness}
    solver = SSFM(length=KM, sample_duration=1e3 / RATE_GHZ, with_manakov=True, **constants, **steps)
    field = torch.from_numpy(FIELD.conj())
    with torch.inference_mode():
        for _ in range(SPANS):
            field = solver(field) * 10 ** (0.2 * KM / 20)
    return field.numpy().conj()


REFERENCE = ours(1000)


def seconds(solver, *options):
    """Of the coarsest setting that reaches −40 dB, found to within 5 %."""

    def attempt(fineness):
        start = process_time()
        error = np.sum(abs(solver(fineness, *options) - REFERENCE) ** 2) / np.sum(abs(REFERENCE) ** 2)
        return error <= 1e-4, process_time() - start

    low, high = 8, 16
    while not attempt(high)[0]:
        low, high = high, 2 * high
        if high > 512:
            return np.inf
    while high - low > max(1, 0.05 * high):
        middle = (low + high) // 2
        low, high = (low, middle) if attempt(middle)[0] else (middle, high)
    return min(attempt(high)[1] for _ in range(2))


own = seconds(ours)
print(f"osnrbench: {own:.3f} s")
for name, solver, choices in ("OptiCommPy", opticommpy, [(0.1,), (0.003,)]), ("Sionna", sionna, [()]):
    fixed, adaptive = (min(seconds(solver, mode, *choice) for choice in choices) for mode in (False, True))
    print(
        f"{name}: fixed steps {fixed:.2f} s, adaptive {adaptive:.2f} s: {min(fixed, adaptive) / own:.1f} times as long"
    )
