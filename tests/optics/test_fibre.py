"""Linear fibre, against closed forms and an independent implementation."""

import numpy as np
import pytest

from osnrbench.optics import fibre, transmitter
from osnrbench.optics.settings import Link
from osnrbench.signals import draws, fourier

STREAMS = draws.Streams("tests")
BINS = 256


def test_dispersion_matches_opticommpy():
    from optic.models.channels import linearFiberChannel
    from optic.utils import parameters

    settings = parameters()
    vars(settings).update(L=160, alpha=0, D=16, Fc=299_792_458 / 1550e-9, Fs=56e9)
    spectrum = draws.complex_normal(STREAMS("white"), (2, 4096)) * transmitter.pulse(4096, 0.2)
    theirs = linearFiberChannel(fourier.waveform_of(spectrum).T.astype(complex), settings).T[:, 500:-500]
    ours = fourier.waveform_of(spectrum * fibre.dispersion(4096, 56.0, 2560.0))[:, 500:-500]
    assert np.sum(abs(ours - theirs) ** 2) < 1e-5 * np.sum(abs(theirs) ** 2)


def jones(link):
    """The link's Jones matrices, (frequency, output, input)."""
    columns = np.zeros((2, 2, BINS), np.complex64)
    for index, column in enumerate(columns):
        column[index] = 1
        fibre.birefringence(column, link, STREAMS("polarisation"))
    return columns.T


def test_birefringence_is_the_product_of_its_matrices():
    bits = STREAMS("polarisation")
    first, second, third = [draws.rotation(bits) for _ in range(3)]
    half_delays = np.exp(np.outer(np.fft.fftfreq(BINS, 1 / 56e9), [-1j * np.pi * 20e-12, 1j * np.pi * 20e-12]))
    expected = third @ np.diag([1, 10**-0.1]) @ second @ (half_delays[:, :, None] * first)
    np.testing.assert_allclose(jones(Link(distance_km=100, pmd_ps_sqrt_km=2, pdl_db=2)), expected, atol=1e-5)


def test_dgd_by_jones_eigenanalysis():
    matrices = jones(Link(distance_km=160, pmd_ps_sqrt_km=16 / 160**0.5))
    first, second = np.linalg.eigvals(matrices[10] @ np.linalg.inv(matrices[0]))
    step_hz = 10 * 56e9 / BINS
    assert abs(np.angle(first / second)) / (2 * np.pi * step_hz) == pytest.approx(16e-12, rel=1e-3, abs=0)
    np.testing.assert_allclose(np.linalg.svd(matrices, compute_uv=False), 1, atol=1e-5)


def test_pdl_is_the_ratio_of_singular_values():
    gains = np.linalg.svd(jones(Link(pdl_db=2)), compute_uv=False)
    np.testing.assert_allclose(20 * np.log10(gains[:, 0] / gains[:, 1]), 2, atol=1e-3)
