"""Link settings as recipes state them, and the labels that follow from them."""

import numpy as np
import pytest
from scipy import stats

from osnrbench.data import catalogue, plan
from osnrbench.errors import OsnrbenchError

MEASURED = "measured_transceiver_snr_db"


def labels(captures=50, **changes):
    splits = {"offgrid": {"captures": captures, "osnr": "uniform"}}
    return plan.table(catalogue.official("constellations").changed({"splits": splits, **changes}), "offgrid")


def entropies(rows):
    return dict(zip(rows["format"].tolist(), rows["entropy_bit"].tolist(), strict=True))


def test_an_entropy_in_bits_shapes_the_formats_that_have_more():
    assert list(entropies(labels(entropy_bit=4.5)).values()) == [2, 3, 4, 4.5, 4.5, 4.5]


def test_a_share_of_entropy_leaves_each_format_itself():
    assert list(entropies(labels(entropy_share=2 / 3)).values()) == [2, 2.5, 2.6667, 3.3333, 4, 4.6667]


def test_the_entropy_label_follows_a_stated_nu():
    rows = labels(shaping=1, side_information=["entropy_bit"])
    weights = np.exp(-np.array([0.2] * 4 + [1.0] * 8 + [1.8] * 4))
    assert entropies(rows)["16QAM"] == pytest.approx(stats.entropy(weights, base=2), abs=1e-4)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"entropy_bit": 7.5}, "128QAM has at most 7 bit"),
        ({"entropy_bit": 2.2}, "8QAM needs at least 2.5 bit"),
        ({"entropy_bit": 4, "shaping": 0.5}, "shaping = 0"),
        ({"baud_gbd": {"choose": []}}, "must be a number"),
        ({"baud_gbd": [32, 64, 900]}, "impossible"),
    ],
)
def test_impossible_settings_are_refused_by_name(changes, message):
    with pytest.raises(OsnrbenchError, match=message):
        labels(**changes)


def test_dispersion_and_dgd_follow_each_captures_distance():
    rows = labels(distance_km=[10, 900], side_information=["dispersion_ps_nm", "dgd_ps"])
    np.testing.assert_allclose(rows["dispersion_ps_nm"], 16 * rows["distance_km"], atol=1e-4)
    np.testing.assert_allclose(rows["dgd_ps"], 1.264911 * np.sqrt(rows["distance_km"]), atol=1e-4)


def test_the_back_to_back_test_errs_by_a_fifth_of_a_db():
    rows = labels(1000, transceiver_snr_db=[20, 30], side_information=[MEASURED])
    error = rows[MEASURED] - rows["transceiver_snr_db"]
    assert stats.kstest(error / 0.2, "norm").pvalue > 0.01
    assert abs(np.corrcoef(error, rows["transceiver_snr_db"])[0, 1]) < 0.05


def test_a_transceiver_without_noise_measures_finite():
    assert labels(side_information=[MEASURED])[MEASURED] == pytest.approx(100, abs=1)


@pytest.mark.parametrize("stated, values", [([32, 64, 96], [32, 64, 96]), ({"choose": [32, 64]}, [32, 64])])
def test_each_capture_draws_one_of_a_list(stated, values):
    drawn, counts = np.unique(labels(500, baud_gbd=stated)["baud_gbd"], return_counts=True)
    assert drawn.tolist() == values
    assert stats.chisquare(counts).pvalue > 0.01
