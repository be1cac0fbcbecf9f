import numpy as np
import pytest
import torch

from osnrbench.optics import coherent, fibre, splitstep, transmitter
from osnrbench.optics.settings import Link
from osnrbench.signals import fourier
from osnrbench.signals import symbols as formats
from osnrbench.signals.draws import Streams


def nmse_db(found, expected):
    return 10 * np.log10(np.sum(abs(found - expected) ** 2) / np.sum(abs(expected) ** 2))


def test_it_agrees_with_opticommpy():
    from optic.models.channels import manakovSSF
    from optic.utils import parameters

    symbols = formats.draw_symbols(Streams("a")("s"), "16QAM", 1024)
    field = fourier.waveform_of(
        fourier.reband(transmitter.transmit(symbols, Link(), Streams("a")("l")), 4096)
    ) * np.float32(0.05)
    settings = parameters()
    vars(settings).update(Ltotal=80, Lspan=80, hz=0.2, alpha=0.2, D=16, gamma=1.3, Fc=299_792_458 / 1550e-9, Fs=112e9)
    vars(settings).update(amp=None, nlprMethod=False, prgsBar=False, saveSpanN=[])
    theirs = field.T.astype(complex)
    for _ in range(2):
        theirs = manakovSSF(theirs, settings) * 10 ** (16 / 20)
    ours = splitstep.manakov(torch.from_numpy(field), 112, splitstep.Span(80, 16), 2).numpy()
    linear = fourier.waveform_of(fourier.spectrum_of(field) * fibre.dispersion(4096, 112.0, 2560.0))
    assert nmse_db(ours, theirs.T) < -40
    assert nmse_db(linear, theirs.T) > -15


def test_a_soliton_keeps_its_shape_and_turns_as_the_closed_form_says():
    width_ps, beta2, gamma, length = 10, 17e3 * fibre.NM_PER_GHZ / (2 * np.pi), 8 / 9 * 1.3, 50
    peak = beta2 / (gamma * width_ps**2)
    field = np.outer([0.6, 0.8j], np.sqrt(peak) / np.cosh(np.arange(-256, 256) / width_ps)).astype(np.complex64)
    out = splitstep.manakov(
        torch.from_numpy(field), 1000, splitstep.Span(length, 17, loss_db_km=0), max_phase_rad=0.001
    )
    assert nmse_db(out.numpy(), field * np.exp(0.5j * gamma * peak * length)) < -40


def test_steps_are_sized_by_nonlinear_phase():
    plan = list(splitstep.steps(splitstep.Span(80, 16), 0.01, 0.005, 100))
    phases = 0.01 * np.array([phase for _, phase in plan])
    np.testing.assert_allclose(phases[:-1], 0.005)
    assert phases.sum() == pytest.approx(8 / 9 * 1.3 * 0.01 * (1 - 10**-1.6) / (0.02 * np.log(10)))


def nonlinear_snr_db(launch_dbm):
    link = Link(distance_km=160, span_km=80, launch_dbm=launch_dbm, neighbour_pairs=1, spacing_baud=1.34)
    return 10 * np.log10(coherent.propagate(link, "16QAM", 8192, Streams("nli")).nonlinear_snr)


def test_nonlinear_noise_grows_3_db_per_db():
    powers = np.array([-4, -1, 2])
    noise_dbm = powers - np.array([nonlinear_snr_db(power) for power in powers])
    np.testing.assert_allclose(np.diff(noise_dbm) / 3, 3, atol=0.05)


def test_the_default_steps_have_converged(monkeypatch):
    default = nonlinear_snr_db(1)
    monkeypatch.setattr(splitstep, "MAX_STEP_KM", 0.5)
    assert default == pytest.approx(nonlinear_snr_db(1), abs=0.05)
