"""The dataset of waveforms, measured with SciPy alone: no receiver of ours takes part."""

import numpy as np
import pytest
from scipy import signal, special

import osnrbench
from osnrbench.data import catalogue, plan
from osnrbench.data.recipe import HIGHEST_OSNR_DB
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError
from osnrbench.signals.symbols import points

OFFICIAL = catalogue.official("waveforms")
BAUD_GBD = 32
BANDWIDTH_BAUD = 0.6
SEGMENT = 512


def simulate(osnr_db, link, captures=12, **receiver):
    """Complex waveforms, (capture, polarisation, time). Only the level of the noise depends on `osnr_db`."""
    changes = {
        "formats": {"16QAM": [osnr_db, osnr_db]},
        "links": {"default": {}},
        "link": {"baud_gbd": BAUD_GBD, **link},
        "bandwidth_baud": BANDWIDTH_BAUD,
        **receiver,
    }
    recipe = OFFICIAL.changed(changes)
    counts = recipe.kind.simulate(recipe, "val", np.arange(captures))["waveform"]
    assert counts.dtype == np.int8
    return counts @ np.array([1, 1j])


def density_before_the_low_pass(waveforms):
    """Frequencies in GHz, and the mean density there with SciPy's Bessel filter undone."""
    f_ghz, density = signal.welch(waveforms, 2 * BAUD_GBD, nperseg=SEGMENT, return_onesided=False, detrend=False)
    bessel = signal.bessel(4, BANDWIDTH_BAUD * BAUD_GBD, analog=True, norm="mag")
    return f_ghz, density.mean(axis=(0, 1)) / abs(signal.freqs(*bessel, f_ghz)[1]) ** 2


IMPAIRED = {
    "distance_km": 600,
    "linewidth_khz": 200,
    "pmd_ps_sqrt_km": 0.1,
    "pdl_db": 2,
    "wss_count": 5,
    "wss_width_baud": 1.4,
    "frequency_offset_mhz": 300,
    "hybrid_error_deg": 3,
    "iq_imbalance_db": 0.3,
    "iq_skew_ps": 0.5,
}


@pytest.mark.parametrize(("osnr_db", "link"), [(12, {}), (20, IMPAIRED), (28, IMPAIRED)])
def test_the_delivered_ase_is_its_label(osnr_db, link):
    """The same capture is simulated with almost no ASE too, so the difference is ASE and the ADCs' rounding."""
    noisy = simulate(osnr_db, link)
    clean = simulate(HIGHEST_OSNR_DB, link)
    gains = (noisy * clean.conj()).real.sum(axis=(1, 2)) / (abs(clean) ** 2).sum(axis=(1, 2))
    wanted = gains[:, None, None] * clean

    f_ghz, signal_density = density_before_the_low_pass(wanted)
    _, noise_density = density_before_the_low_pass(noisy - wanted)
    rounding = (1 + np.mean(gains**2)) * 2 / 12 / (2 * BAUD_GBD)  # of I and Q, in both simulations
    ase = noise_density[abs(f_ghz) < 0.25 * BAUD_GBD].mean() - rounding
    ase /= (1 - 10 ** ((osnr_db - HIGHEST_OSNR_DB) / 20)) ** 2  # this much of its amplitude is in the clean one too
    signal_power = signal_density.mean() * 2 * BAUD_GBD
    assert 10 * np.log10(signal_power / (12.5 * ase)) == pytest.approx(osnr_db, abs=0.05)


def test_one_waveform_shows_white_ase_beside_the_channel():
    f_ghz, density = density_before_the_low_pass(simulate(14, {"distance_km": 300}))
    ase = density[(abs(f_ghz) > 0.62 * BAUD_GBD) & (abs(f_ghz) < 0.8 * BAUD_GBD)].mean()
    signal_power = (density - ase)[abs(f_ghz) < 0.62 * BAUD_GBD].sum() * 2 * BAUD_GBD / SEGMENT
    assert 10 * np.log10(signal_power / (12.5 * ase)) == pytest.approx(14, abs=0.05)


def test_the_symbol_rate_line_moves_with_the_clock():
    waveform = simulate(40, {"roll_off": 0.5}, captures=1, clock_error_ppm=800)[0]
    intensity = (abs(signal.resample(waveform, 2 * waveform.shape[1], axis=1)) ** 2).sum(axis=0)
    size = 16 * len(intensity)
    cycles_per_sample = abs(np.fft.rfft(intensity - intensity.mean(), size)).argmax() / size
    assert (0.25 / cycles_per_sample - 1) * 1e6 == pytest.approx(800, abs=5)


def test_gain_control_fills_the_adcs_at_any_osnr():
    for osnr_db in (0, 40):
        waveforms = simulate(osnr_db, {"distance_km": 100}, captures=1)
        assert waveforms.real.std() == pytest.approx(32, rel=0.02)
        assert np.mean(abs(waveforms.real) >= 127) < 3e-4


# Bit errors per symbol and nearest neighbour, over bits per symbol. Cross and star QAM have no perfect Gray code.
BER_FACTORS = {
    "QPSK": 2 / 2,
    "8QAM": 1.375 * 3 / 3,
    "16QAM": 3 / 4,
    "32QAM": 1.167 * 3.25 / 5,
    "64QAM": 3.5 / 6,
    "128QAM": 1.078 * 3.625 / 7,
    "256QAM": 3.75 / 8,
}


@pytest.mark.parametrize("format", BER_FACTORS)
def test_osnr_starts_2_db_below_what_a_ber_of_4e_2_needs(format):
    distances = abs(points(format)[:, None] - points(format))
    needed_snr = 2 * (special.ndtri(4e-2 / BER_FACTORS[format]) / distances[distances > 0].min()) ** 2
    labels = plan.table(OFFICIAL, "train", names=["format", "osnr_db", "baud_gbd"])
    own = plan.take(labels, labels["format"] == format)
    margin_db = own["osnr_db"] - 10 * np.log10(needed_snr * own["baud_gbd"] / 12.5)
    assert margin_db.min() == pytest.approx(-2, abs=0.12)
    assert own["osnr_db"].max() <= OFFICIAL.formats[format][1]


def test_the_official_recipe_has_its_stated_size_labels_and_secrets():
    assert sum(map(OFFICIAL.examples, OFFICIAL.splits)) * OFFICIAL.example_bytes < 2e9
    assert OFFICIAL.variables["waveform"].shape == (2, 32_768, 2)
    labels = plan.table(OFFICIAL, "train")
    entropy_bit = labels["entropy_bit"][labels["format"] == "256QAM"]
    assert (entropy_bit.min(), entropy_bit.max()) == pytest.approx((8 * 2 / 3, 8), abs=0.03)
    assert np.std(labels["measured_transceiver_snr_db"] - labels["transceiver_snr_db"]) == pytest.approx(0.2, abs=0.01)
    some = plan.table(OFFICIAL, "train", np.array([5, 799, 800, 7000]))
    assert all(np.array_equal(some[name], labels[name][[5, 799, 800, 7000]]) for name in labels)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    changes = {"splits": {"test": {"captures": 3, "osnr": "uniform"}}}
    return osnrbench.generate("waveforms", tmp_path_factory.mktemp("waveforms") / "data", set=changes, workers=1)


def test_the_physical_check_passes_true_labels_and_catches_false_ones(stored):
    assert osnrbench.verify(stored)["checks"]["snr"]["ok"]
    examples = Source.of(stored).examples(["test"])
    assert abs(examples.recipe.kind.physical_check(examples).gap_db.mean()) < 0.03
    examples.labels["osnr_db"] = examples.labels["osnr_db"] - 4
    assert examples.recipe.kind.physical_check(examples).contradicts.mean() > 0.8


@pytest.mark.parametrize("secret", ["transceiver_snr_db", "entropy_bit", "dispersion_ps_nm", "bandwidth_baud"])
def test_a_model_may_not_read_a_label(stored, secret):
    with pytest.raises(OsnrbenchError, match="may not read"):
        osnrbench.evaluate(stored, lambda values: values, inputs=secret)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"clock_error_ppm": [5, -5]}, "rising range"),
        ({"bandwidth_baud": 0}, "from 0.2 to 10"),
        ({"span_km": 80}, "linear links only"),
        ({"noise_figure_db": 5}, "linear links only"),
        ({"gain_db": 3}, "gain control"),
    ],
)
def test_impossible_settings_are_refused(changes, reason):
    with pytest.raises(OsnrbenchError, match=reason):
        OFFICIAL.changed(changes)
