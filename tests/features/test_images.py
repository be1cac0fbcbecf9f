"""Density and Radon images, against SciPy, scikit-image and their plain statements."""

import numpy as np
import pytest
from scipy import stats
from skimage.transform import radon

from osnrbench.features import images
from osnrbench.features.images import FINE, SIGMA, Constellation

RNG = np.random.default_rng(0)
CLUSTERS = RNG.choice([0.9 + 0.2j, -0.4 + 0.8j, -0.1 - 1.1j], 400)
LOPSIDED = (CLUSTERS + 0.1 * RNG.normal(size=(400, 2)) @ [1, 1j]).astype(np.complex64)


@pytest.mark.parametrize("size", [32, 45, 64])
def test_density_matches_scipys_kde_at_equal_bandwidth(size):
    # SciPy scales its kernel by the data's covariance, so whiten the data to make that kernel round.
    xy = np.array([LOPSIDED.real, LOPSIDED.imag], float)
    xy = 0.6 * np.linalg.solve(np.linalg.cholesky(np.cov(xy)), xy)
    fine = (np.arange(size * 8) + 0.5) * 4 / (size * 8) - 2
    kde = stats.gaussian_kde(xy, SIGMA / 0.6)(np.reshape(np.meshgrid(fine, fine), (2, -1)))
    expected = kde.reshape(size, 8, size, 8).mean((1, 3)) * (4 / size) ** 2
    found = Constellation(xy[0] + 1j * xy[1]).density(size)
    assert np.linalg.norm(found - expected) < 0.015 * np.linalg.norm(expected)
    assert found.sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("size", [32, 64, 3])
def test_radon_matches_scikit_image(size):
    picture = Constellation(LOPSIDED)
    root = np.sqrt(picture.density(FINE)) / (4 / FINE)
    # scikit-image turns about a pixel's centre and counts rows downward, so give it an odd, flipped image.
    doubled = np.pad(np.kron(root[::-1], np.ones((2, 2))), 1)
    centred = (doubled[1:, 1:] + doubled[1:, :-1] + doubled[:-1, 1:] + doubled[:-1, :-1]) / 4
    lines = radon(centred, np.arange(size) * 360 / size) * (2 / FINE)
    expected = ((lines[1:] + lines[:-1]) / 2).reshape(size, -1, size).mean(1)
    assert np.linalg.norm(picture.radon(size) - expected) < 0.01 * np.linalg.norm(expected)


def test_halved_images_equal_those_made_directly():
    picture = Constellation(LOPSIDED)
    halved = picture.images([32, 64])
    np.testing.assert_allclose(halved["radon_32"], picture.radon(32), atol=1e-4)
    np.testing.assert_allclose(halved["density_32"], picture.density(32), atol=1e-6)


def plain_shares(size):
    """The share of each node's Gaussian in each pixel."""
    nodes = images.FIRST_NODE + images.CELL * np.arange(images.NODES)
    spread = np.sqrt(SIGMA**2 - images.CELL**2 / 6)
    shares = np.diff(stats.norm.cdf(np.linspace(-2, 2, size + 1)[:, None], nodes, spread), axis=0)
    return np.where(shares > 1e-5, shares, 0), nodes


def test_density_is_bilinear_binning_then_a_blur():
    shares, nodes = plain_shares(45)
    by_i = np.maximum(1 - abs(LOPSIDED.real - nodes[:, None]) / images.CELL, 0)
    by_q = np.maximum(1 - abs(LOPSIDED.imag - nodes[:, None]) / images.CELL, 0)
    expected = shares @ by_q @ by_i.T @ shares.T / len(LOPSIDED)
    np.testing.assert_allclose(Constellation(LOPSIDED).density(45), expected, atol=1e-6)


def test_radon_adds_the_part_of_each_pixel_that_lies_in_a_strip():
    picture = Constellation(LOPSIDED)
    root = np.sqrt(picture.density(FINE))
    centres = np.arange(FINE) + 0.5 - FINE / 2
    edges = np.linspace(-FINE / 2, FINE / 2, 11)
    for column, angle in enumerate(2 * np.pi * np.arange(10) / 10):
        offsets = centres * np.cos(angle) + centres[:, None] * np.sin(angle)
        width = max(abs(np.cos(angle)), abs(np.sin(angle)))  # of a pixel's middle line, seen along the strip
        below = [np.sum(root * np.clip((edge - offsets) / width + 0.5, 0, 1)) for edge in edges]
        np.testing.assert_allclose(picture.radon(10)[:, column], np.diff(below) * 10 / FINE, atol=1e-4)


def test_flops_match_a_count_of_the_steps():
    def blur(size):
        multiply_adds = np.count_nonzero(plain_shares(size)[0])
        return 2 * multiply_adds * images.NODES + 2 * multiply_adds * size

    # Per symbol: 4 to scale, 2 fractions, 4 complements, 4 products and 4 sums. Per crossing: 4 to find, 3 to add.
    binning = (4 + 2 + 4 + 4 + 4) * 16_000 + images.NODES**2
    crossings = 16 * FINE * 33
    assert images.density_flops(16_000, 32) == binning + blur(32)
    assert images.radon_flops(16_000, 32) == binning + blur(FINE) + 3 * FINE**2 + (4 + 3) * crossings
