"""Recipes for current links, from the recipe to verified shards."""

import numpy as np
import pytest

import osnrbench
from osnrbench.data import catalogue, plan
from osnrbench.data.inputs import check_input
from osnrbench.errors import OsnrbenchError

SMALL = {"splits": {"offgrid": {"captures": 2, "osnr": "uniform"}}, "image_sizes": []}
OWN_POINTS = {"kite": [[2, 0], [0, 1], [0, -1], [-1, 0], [0, 0], [-1, 2]], "OOK": [[0, 0], [1, 0]]}


def recipe(**changes):
    return catalogue.official("constellations").changed(SMALL | changes)


def stored(folder, **changes):
    osnrbench.generate("constellations", folder, set=SMALL | changes, workers=1)
    assert osnrbench.verify(folder)["ok"]
    return osnrbench.load(folder, split="offgrid")


def as_complex(variable):
    return variable.values[..., 0] + 1j * variable.values[..., 1]


def test_any_format_with_both_polarisations_stands_on_the_symbols_sent(tmp_path):
    formats = {name: [24, 26] for name in ("BPSK", "8PSK", "256QAM", "kite", "OOK")}
    data = stored(tmp_path, formats=formats, points=OWN_POINTS, carrier_recovery=True, polarisations=2, store_sent=True)
    for suffix in "", "_y":
        received = as_complex(data[f"symbols{suffix}"])
        sent = as_complex(data[f"sent{suffix}"])
        gain = np.sum(received * sent.conj(), axis=1).real / np.sum(abs(sent) ** 2, axis=1)
        noise = np.mean(abs(received / gain[:, None] - sent) ** 2, axis=1)
        np.testing.assert_allclose(-10 * np.log10(noise), data[f"snr{suffix}_db"], atol=0.1)
    assert [len(set(row)) for row in as_complex(data.sent)[::2]] == [256, 2, 8, 2, 6]
    assert (as_complex(data.sent) != as_complex(data.sent_y)).mean(axis=1).min() > 0.45


def test_further_variables_leave_the_first_polarisation_as_it_was():
    captures = np.arange(12)
    plain = recipe()
    richer = recipe(polarisations=2, store_sent=True)
    before = plain.kind.simulate(plain, "offgrid", captures)
    after = richer.kind.simulate(richer, "offgrid", captures)
    np.testing.assert_array_equal(after["symbols"], before["symbols"])
    np.testing.assert_allclose(after["snr_y_db"], after["snr_db"], atol=0.7)


@pytest.mark.parametrize("name", ["sent", "sent_y", "snr_y_db", "entropy_bit", "shaping"])
def test_a_model_may_not_read_what_was_sent(name):
    with pytest.raises(OsnrbenchError, match="may not read"):
        check_input(recipe(polarisations=2, store_sent=True, entropy_share=0.8), name)


def test_shaped_symbols_have_their_labelled_entropy(tmp_path):
    data = stored(tmp_path, formats={"16QAM": [15, 30], "64QAM": [20, 35]}, entropy_share=[0.7, 1], store_sent=True)
    for sent, entropy_bit in zip(as_complex(data.sent), data.entropy_bit.values, strict=True):
        shares = np.unique(sent, return_counts=True)[1] / len(sent)
        assert -shares @ np.log2(shares) == pytest.approx(entropy_bit, abs=0.03)


def test_a_fast_long_link_generates_and_verifies(tmp_path):
    data = stored(tmp_path, baud_gbd=96, distance_km=1000)
    assert (data.snr_db > np.minimum(data.osnr_db - 12, 20)).all()


def test_a_cma_that_loses_a_db_is_reported():
    shaped = recipe(formats={"64QAM": [20, 35]}, shaping=1)
    (notice,) = shaped.kind.notices(shaped)
    assert "the CMA itself loses" in notice and 'equaliser = "pilot"' in notice
    for quiet in recipe(), shaped.changed({"equaliser": "pilot"}):
        assert quiet.kind.notices(quiet) == []


def test_no_nonlinear_label_beats_its_amplifiers():
    rows = plan.table(catalogue.official("constellations-nonlinear"), "train")
    spans = np.ceil(rows["distance_km"] / 80)
    limit_db = 58 + rows["launch_dbm"] - 5 - 0.2 * rows["distance_km"] / spans - 10 * np.log10(spans)
    assert (rows["osnr_db"] < limit_db).all()
    loaded_db = -10 * np.log10(10 ** (-rows["osnr_db"] / 10) - 10 ** (-limit_db / 10))
    assert abs(np.corrcoef(loaded_db, rows["launch_dbm"])[0, 1]) < 0.05


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"noise_figure_db": 5}, "set span_km"),
        ({"noise_figure_db": 5, "span_km": 80, "splits.offgrid.osnr": "grid"}, "off the grid"),
        ({"equaliser": "lms"}, "'auto', 'cma' or 'pilot'"),
        ({"points": {"16-QAM": [[0, 1], [1, 0]]}}, "built-in format"),
    ],
)
def test_impossible_recipes_are_refused_by_name(changes, message):
    with pytest.raises(OsnrbenchError, match=message):
        recipe(**changes)
