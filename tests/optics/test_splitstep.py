"""The Manakov solver, against an independent one and closed forms."""

import numpy as np
import pytest
import torch

from osnrbench.optics import budget, coherent, devices, fibre, splitstep, transmitter
from osnrbench.optics.settings import Link
from osnrbench.signals import fourier
from osnrbench.signals.draws import Streams


def nmse_db(found, expected):
    return 10 * np.log10(np.sum(abs(found - expected) ** 2) / np.sum(abs(expected) ** 2))


def nonlinear_snr_db(launch_dbm):
    link = Link(distance_km=160, span_km=80, launch_dbm=launch_dbm, neighbour_pairs=1, spacing_baud=1.34)
    return 10 * np.log10(coherent.propagate(link, "16QAM", 8192, Streams("nli")).nonlinear_snr)


def test_it_agrees_with_opticommpy():
    from optic.models.channels import manakovSSF
    from optic.utils import parameters

    streams = Streams("a")
    symbols = transmitter.random_symbols(streams("s"), Link(), "16QAM", 1024)
    spectrum = fourier.reband(transmitter.transmit(symbols, Link(), streams("l")), 4096)
    field = fourier.waveform_of(spectrum) * np.float32(0.05)
    settings = parameters()
    vars(settings).update(Ltotal=80, Lspan=80, hz=0.2, alpha=0.2, D=16, gamma=1.3, Fc=299_792_458 / 1550e-9)
    vars(settings).update(Fs=112e9, amp=None, nlprMethod=False, prgsBar=False, saveSpanN=[])
    theirs = field.T.astype(complex)
    for _ in range(2):
        theirs = manakovSSF(theirs, settings) * 10 ** (16 / 20)
    ours = splitstep.manakov(torch.from_numpy(field), 112, splitstep.Span(80, 16), spans=2).numpy()
    linear = fourier.waveform_of(fourier.spectrum_of(field) * fibre.dispersion(4096, 112.0, 2560.0))
    assert nmse_db(ours, theirs.T) < -40
    assert nmse_db(linear, theirs.T) > -15


def test_a_soliton_keeps_its_shape_and_turns_as_the_closed_form_says():
    width_ps = 10
    length_km = 50
    beta2 = 17e3 * fibre.NM_PER_GHZ / (2 * np.pi)
    gamma = 8 / 9 * 1.3
    peak_w = beta2 / (gamma * width_ps**2)
    envelope = np.sqrt(peak_w) / np.cosh(np.arange(-256, 256) / width_ps)
    field = np.outer([0.6, 0.8j], envelope).astype(np.complex64)
    lossless = splitstep.Span(length_km, 17, loss_db_km=0)
    out = splitstep.manakov(torch.from_numpy(field), 1000, lossless, max_phase_rad=0.001)
    assert nmse_db(out.numpy(), field * np.exp(0.5j * gamma * peak_w * length_km)) < -40


def test_steps_are_sized_by_nonlinear_phase():
    plan = splitstep.steps(splitstep.Span(80, 16), power_w=0.01, max_phase_rad=0.005, max_step_km=100)
    phases = 0.01 * np.array([phase_per_watt for _, phase_per_watt in plan])
    effective_km = (1 - 10**-1.6) / (0.02 * np.log(10))
    np.testing.assert_allclose(phases[:-1], 0.005)
    assert phases.sum() == pytest.approx(8 / 9 * 1.3 * 0.01 * effective_km)


def test_nonlinear_noise_grows_3_db_per_db_so_that_snr_has_an_optimum():
    launch_dbm = np.array([-5, -1, 3])
    snr_db = np.array([nonlinear_snr_db(power) for power in launch_dbm])
    np.testing.assert_allclose(np.diff(launch_dbm - snr_db) / 4, 3, atol=0.05)
    ase_snr_db = budget.closed_form_snr_db(budget.amplified_osnr_db(launch_dbm, 5, 160, 80), 28)
    assert budget.combined_db(snr_db, ase_snr_db).argmax() == 1


def test_the_default_steps_have_converged(monkeypatch):
    default = nonlinear_snr_db(1)
    monkeypatch.setattr(splitstep, "MAX_STEP_KM", 0.5)
    assert default == pytest.approx(nonlinear_snr_db(1), abs=0.05)


def test_only_a_chosen_device_is_used(monkeypatch):
    seen = []

    def watched(field, *_):
        seen.append(field.device.type)
        return torch.ones(field.shape, dtype=field.dtype)

    monkeypatch.setattr(splitstep, "manakov", watched)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with devices.propagating_on("meta"):
        nonlinear_snr_db(0)
    nonlinear_snr_db(0)
    assert seen == ["meta", "cpu"]
