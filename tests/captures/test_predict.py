"""Users' own captures."""

import h5py
import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from laboratory import capture, flawed
from scipy import signal
from scipy.io import savemat

import osnrbench
from osnrbench import FORMATS, OsnrbenchError
from osnrbench.captures import reading as captures
from osnrbench.signals.formats import qam_points
from osnrbench.signals.symbols import points, unit_power

X, Y = (
    unit_power(capture(np.random.default_rng(0), format, 1200, 20)[0]).astype(complex).round(4)
    for format in ("16QAM", "QPSK")
)


@pytest.mark.parametrize("format", FORMATS)
def test_flawed_captures_get_their_format_and_snr(format):
    rng = np.random.default_rng(FORMATS.index(format))
    for n in [2000] * 10 + [16_000] * 5:
        symbols, truth = flawed(rng, format, n)
        (found,) = osnrbench.predict(symbols)
        assert found["format"] == format and found["snr_db"] == pytest.approx(truth, abs=0.5)


def test_shaped_64qam_with_iq_imbalance_interference_and_an_offset():
    rng, weights = np.random.default_rng(0), np.exp(-0.9 * abs(points("64QAM")).astype(float) ** 2)
    sent = unit_power(rng.choice(points("64QAM"), 30_000, p=weights / weights.sum()))
    y = np.convolve(sent.real + 1.04j * sent.imag, [0.03, 1, 0.04j], "same") + 0.07 * rng.normal(size=(30_000, 2)) @ [
        1,
        1j,
    ]
    truth = -10 * np.log10(np.mean(abs(y / 1.02 - sent) ** 2))
    (found,) = osnrbench.predict(y + 0.1)
    assert found["format"] == "64QAM" and found["snr_db"] == pytest.approx(truth, abs=0.3)


def psk(order, radius=1):
    return radius * np.exp(2j * np.pi * (np.arange(order) + 0.5) / order)


RNG = np.random.default_rng(1)
UNSUPPORTED = {
    "noise": RNG.normal(size=(20_000, 2)),
    "constant": np.ones(1000, complex),
    "oversampled": signal.resample(X, 2400),
    "one axis": capture(RNG, psk(2), 4000, 20, recovered=False)[0],
    "fit none": capture(RNG, psk(16), 4000, 25)[0],
    "none of": capture(RNG, psk(8), 4000, 14)[0],
    "16APSK": capture(RNG, unit_power(np.r_[psk(4), psk(12, 2.7)]), 4000, 20)[0],
    "256QAM": capture(RNG, unit_power(np.array(qam_points(16))), 8000, 26)[0],
    "too noisy": capture(RNG, "64QAM", 8000, 5)[0],
}


@pytest.mark.parametrize("reason", UNSUPPORTED)
def test_what_cannot_be_judged_gets_a_null_format_and_the_reason(reason):
    (found,) = osnrbench.predict(UNSUPPORTED[reason], baud_gbd=32)
    assert found["format"] is found["snr_db"] is found["osnr_db"] is None and reason in found["reason"]


def rows(pattern, values=X):
    return "".join(pattern.format(n=n, i=z.real, q=z.imag) for n, z in enumerate(values))


TEXTS = {
    "plain": rows("{i},{q}\n"),
    "spreadsheet": "\ufeffCapture 7;;\r\n\r\nSample;Q;I\r\n" + rows("{n};{q};{i}\r\n").replace(".", ",") + ";;\r\n",
    "index": rows("{n}\t{i}\t{q}\n"),
    "spaces": "# I Q\n" + rows("  {i:.6e}   {q:.6e}\n"),
    "spaces and decimal commas": rows("{i} {q}\n").replace(".", ","),
    "quoted decimal commas": "real,imag\n" + rows('"{i}"|"{q}"\n').replace(".", ",").replace("|", ","),
    "a text column": "I,Q,note\n" + rows("{i},{q},ok\n"),
    "matlab": rows("{i}{q:+}i\n"),
    "numpy": rows(" ({i:.5e}{q:+.5e}j)\n"),
    "spaced complex": rows("{i} + {q}i\n").replace("+ -", "- "),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_gives_the_same_symbols_however_it_was_saved(tmp_path, name):
    (tmp_path / "c.txt").write_bytes(TEXTS[name].encode())
    np.testing.assert_allclose(captures.read_traces(tmp_path / "c.txt", None, 500)[1], [X], atol=1e-9)


def test_binary_files_in_every_layout(tmp_path):
    both = np.array([X, Y])
    np.save(tmp_path / "rows.npy", both)
    np.save(tmp_path / "pairs.npy", np.stack([both.real, both.imag], -1))
    np.savez(tmp_path / "columns.npz", rx=np.array([X.real, X.imag, Y.real, Y.imag]).T, rate=32e9)
    savemat(tmp_path / "v5.MAT", {"scope": {"rx": both.T, "note": "text"}}, appendmat=False, do_compression=True)
    with h5py.File(tmp_path / "apart.h5", "w") as file:
        file["rx/I"], file["rx/Q"], file["t"] = both.real, both.imag, np.arange(1200)
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["rx"] = np.rec.fromarrays([both.real, both.imag], names="real,imag")
        file["rx"].attrs["MATLAB_class"] = np.bytes_("double")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(captures.read_traces(path, None, 500)[1], both)


def test_the_command_asks_which_variable_then_gives_osnr_and_a_picture(tmp_path):
    savemat(tmp_path / "c.mat", {"tx": X, "rx": np.array([X, Y]) * 1e-9})
    assert "tx (1 × 1,200), rx (2 × 1,200); choose one with --variable" in cli("predict", tmp_path / "c.mat", ok=False)
    found = cli(
        "predict", tmp_path / "c.mat", "--variable", "rx", "--baud-gbd", 25, "--plot", tmp_path / "c.png", "--json"
    )
    assert [one["format"] for one in found] == ["16QAM", "QPSK"] and (tmp_path / "c.png").stat().st_size > 10_000
    assert found[0]["osnr_db"] == pytest.approx(found[0]["snr_db"] + 3.0103) and "as ASE" in found[0]["note"]


@pytest.mark.parametrize(
    "text, message",
    [
        (TEXTS["plain"].replace(".", ","), "both as decimal marks and between columns"),
        (TEXTS["plain"] + "0.5,oops\n", "line 1201"),
        (rows("{i},{q}\n", X[:100]), "at least 500 symbols"),
        (TEXTS["plain"] + "(0.5),0.5\n", "line 1201"),
        (rows("{i}\n"), "no complex array"),
        (TEXTS["plain"] + "nan,1\n" + TEXTS["plain"], "not finite, the first at symbol 1200"),
    ],
    ids=lambda value: value[-25:],
)
def test_ambiguous_or_broken_text_names_the_cause(tmp_path, text, message):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.predict(tmp_path / "c.csv")


@given(st.text('0123456789.,;-+ij"e \t\n#', max_size=80))
def test_any_text_gives_traces_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.txt"
    path.write_text(text)
    try:
        _, traces = captures.read_traces(path, None, 2)
    except OsnrbenchError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert traces.ndim == 2 and traces.dtype.kind == "c"
