"""A trained model gets its input as it was trained on it, or does not answer."""

import numpy as np
import pytest
from sweeps import capture, symbols

import osnrbench


def like_constellations(osnr_db, format="16QAM", count=17_000):
    """Carrier-recovered, at 28 GBd and with the 27.2 dB ceiling of `constellations`."""
    return capture(0, osnr_db, format, slope=28 / 12.5, transceiver_snr_db=27.2, count=count) * 1e-3


@pytest.mark.parametrize("model", ["sa-resnet", "evm"])
@pytest.mark.parametrize("format, osnr_db", [("QPSK", 16), ("16QAM", 22), ("64QAM", 27)])
def test_a_released_model_reads_a_recovered_capture_at_any_scale(model, format, osnr_db):
    (found,) = osnrbench.predict(like_constellations(osnr_db, format), 28, model=model)
    assert found["osnr_db"] == pytest.approx(osnr_db, abs=1)
    low_db, high_db = found["osnr_interval_db"]
    assert low_db < osnr_db
    assert high_db is None  # it has never seen the user's transceiver


@pytest.mark.parametrize(
    "signal, baud_gbd, reason",
    [
        (like_constellations(22, count=4000), 28, "needs 16,000 symbols"),
        (like_constellations(22), 64, "symbol rate of 28 GBd, not 64"),
        (symbols(0, 35, count=17_000), 28, "outside its range for 16QAM, 15 to 30 dB"),
    ],
    ids=["few symbols", "another rate", "too clean"],
)
def test_a_capture_unlike_the_training_data_gets_no_osnr(signal, baud_gbd, reason):
    (found,) = osnrbench.predict(signal, baud_gbd, model="evm")
    assert found["format"] == "16QAM"
    assert found["osnr_db"] is found["osnr_interval_db"] is None
    assert reason in found["reason"]


def test_a_rate_that_was_assumed_is_said():
    (found,) = osnrbench.predict(like_constellations(22), model="evm")
    assert found["assumed_baud_gbd"] == 28
    assert "gsnr_db" not in found


def test_a_users_function_gets_examples_at_unit_power_and_the_symbol_rate():
    def model(examples, baud_gbd):
        return baud_gbd + (examples**2).sum(2).mean(1)

    (found,) = osnrbench.predict(like_constellations(22), 24, model=model, inputs=["symbols", "baud_gbd"])
    assert found["osnr_db"] == pytest.approx(25)
    (found,) = osnrbench.predict(like_constellations(22), model=lambda x: np.ones(len(x)), inputs="distance_km")
    assert "reads distance_km, which a capture does not state" in found["reason"]
