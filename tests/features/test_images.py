import numpy as np
import pytest
from scipy import stats
from skimage.transform import radon

from osnrbench.features.images import FINE, SIGMA, Constellation

RNG = np.random.default_rng(0)
LOPSIDED = (RNG.choice([0.9 + 0.2j, -0.4 + 0.8j, -0.1 - 1.1j], 400) + 0.1 * RNG.normal(size=(400, 2)) @ [1, 1j]).astype(
    np.complex64
)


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
    images = picture.images([32, 64])
    np.testing.assert_allclose(images["radon_32"], picture.radon(32), atol=1e-4)
    np.testing.assert_allclose(images["density_32"], picture.density(32), atol=1e-6)
