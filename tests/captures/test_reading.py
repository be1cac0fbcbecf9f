"""Users' files, in every layout, give the same traces."""

import json
import tracemalloc

import h5py
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.captures import reading
from osnrbench.files import budget

BOTH = (np.random.default_rng(0).normal(size=(2, 1200, 2)) @ [1, 1j]).round(4)
X, Y = BOTH
CHANNELS = np.array([X.real, X.imag, Y.real, Y.imag])


def read(path, variable=None, least=500):
    with reading.open_capture(reading.matching(path), variable, least) as recording:
        return np.array([trace.read(0, len(trace)) for trace in recording.traces])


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
    "index and complex": rows("{n},{i}{q:+}i\n"),
    "unicode minus": rows("{i},{q}\n").replace("-", "−"),
    "oscilloscope": "Model,X100\nPoints,1200\nInterval,1.25e-11\n\nTime,CH1,CH2\n" + rows("{n}e-11,{i},{q}\n"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_gives_the_same_symbols_however_it_was_saved(tmp_path, name):
    (tmp_path / "c.txt").write_bytes(TEXTS[name].encode())
    np.testing.assert_allclose(read(tmp_path / "c.txt"), [X], atol=1e-9)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_as_excel_saves_it(tmp_path, encoding):
    (tmp_path / "c.dat").write_bytes(("Q (µV)\tI (µV)\r\n" + rows("{q}\t{i}\r\n")).encode(encoding))
    np.testing.assert_allclose(read(tmp_path / "c.dat"), [X])


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["XI", "XQ", "YI", "YQ"], *CHANNELS.T.tolist()]:
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    np.testing.assert_allclose(read(tmp_path / "c.xlsx"), BOTH)


@pytest.mark.parametrize("small_bytes", [0, 1 << 20], ids=["in parts", "whole"])
def test_binary_files_in_every_layout(tmp_path, monkeypatch, small_bytes):
    monkeypatch.setattr(budget, "SMALL_BYTES", small_bytes)
    np.save(tmp_path / "rows.npy", BOTH)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(BOTH).astype(">c16"))
    np.save(tmp_path / "pairs.npy", np.stack([BOTH.real, BOTH.imag], -1))
    np.savez(tmp_path / "columns.npz", rate=32e9, rx=CHANNELS.T)
    np.savez_compressed(tmp_path / "quadratures.npz", **dict(zip(["XI", "XQ", "YI", "YQ"], CHANNELS, strict=True)))
    savemat(tmp_path / "v5.MAT", {"scope": {"rx": BOTH.T, "note": "text"}}, appendmat=False, do_compression=True)
    savemat(tmp_path / "polarisations.mat", {"Y_rx": Y, "X_rx": X, "osnr": 20})
    savemat(tmp_path / "payload.mat", {"X_payload": X[:, None], "Y_payload": Y[:, None]})
    savemat(tmp_path / "scope.mat", {f"Ch{k + 1}": CHANNELS[k] for k in (3, 1, 0, 2)} | {"t": np.arange(1200)})
    with h5py.File(tmp_path / "apart.h5", "w") as file:
        file.create_dataset("rx/I", data=BOTH.real, compression="gzip")
        file["rx/Q"] = BOTH.imag
        file["t"] = np.arange(1200)
    with h5py.File(tmp_path / "instrument.h5", "w") as file:
        for number, channel in enumerate(CHANNELS, 1):
            file[f"Waveforms/Channel {number}/Channel {number}Data"] = channel
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["rx"] = np.rec.fromarrays([BOTH.real, BOTH.imag], names="real,imag")
        file["rx"].attrs["MATLAB_class"] = np.bytes_("double")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read(path), BOTH, err_msg=path.name)


def test_a_file_for_each_channel_or_polarisation(tmp_path):
    for number, channel in enumerate(CHANNELS, 1):
        np.savetxt(tmp_path / f"C{number}run[1].csv", np.c_[np.arange(1200), channel], delimiter=",")
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    np.testing.assert_allclose(read(tmp_path / "C?run[1].csv"), BOTH)
    np.testing.assert_array_equal(read(tmp_path / "*.npy"), BOTH)


def test_variables_are_chosen_by_name(tmp_path):
    savemat(tmp_path / "c.mat", {"X_rx": X, "Y_rx": Y, "X_tx": X, "Y_tx": X, "a": X.real, "b": X.imag})
    with pytest.raises(OsnrbenchError, match=r"X_rx\+Y_rx \(2 × 1,200\), X_tx\+Y_tx .* --variable"):
        read(tmp_path / "c.mat")
    for variable, expected in {"X_rx+Y_rx": BOTH, "X_rx, Y_rx": BOTH, "Y_rx": [Y], "a,b": [X]}.items():
        np.testing.assert_array_equal(read(tmp_path / "c.mat", variable), expected)
    with pytest.raises(OsnrbenchError, match="did you mean 'X_rx'"):
        read(tmp_path / "c.mat", "x_rx")


@pytest.mark.parametrize("name", ["c.bin", "c.dat", "c.cfile", "c"])
def test_raw_complex64(tmp_path, name):
    X.astype("<c8").tofile(tmp_path / name)
    np.testing.assert_allclose(read(tmp_path / name), [X], rtol=1e-6)


@pytest.mark.parametrize("values", [X, (CHANNELS.T * 3000).astype("i2"), (CHANNELS.T * 30).astype("i1")], ids=len)
def test_other_raw_numbers_are_never_taken_for_complex64(tmp_path, values):
    values.tofile(tmp_path / "c.bin")
    with pytest.raises(OsnrbenchError, match="not raw complex64"):
        read(tmp_path / "c.bin")


def test_sigmf_gives_its_samples_and_its_rate(tmp_path):
    counts = (CHANNELS.T * 3000).astype("<i2", order="C")
    counts.tofile(tmp_path / "c.sigmf-data")
    description = {"core:datatype": "ci16_le", "core:sample_rate": 8e10, "core:num_channels": 2}
    metadata = {"global": description | {"core:version": "1.2.0"}, "captures": [], "annotations": []}
    (tmp_path / "c.sigmf-meta").write_text(json.dumps(metadata))
    for name in "c.sigmf-meta", "c.sigmf-data":
        with reading.open_capture([tmp_path / name], None, 500) as recording:
            assert recording.sample_rate_gsps == 80
            np.testing.assert_array_equal(recording.traces[1].read(7, 900) * 2**15, counts[7:900, 2:] @ [1, 1j])
    (tmp_path / "c.sigmf-data").unlink()
    with pytest.raises(OsnrbenchError, match="as SigMF"):
        read(tmp_path / "c.sigmf-meta")


@pytest.mark.parametrize("before, after", [(0, 0), (3, 0), (0, 1), (255, 257), (9000, 40_000)])
@pytest.mark.parametrize("filler", [0, np.nan])
def test_padding_is_found_exactly(before, after, filler):
    (trace,) = reading.from_array(np.pad(X, (before, after), constant_values=filler), 500).traces
    assert trace.filled() == range(before, before + len(X))


@pytest.mark.parametrize("suffix", [".npy", ".h5"])
def test_only_the_part_that_is_used_is_read(tmp_path, suffix):
    path = tmp_path / f"long{suffix}"
    shape = (100_000_000, 2)
    if suffix == ".npy":
        np.lib.format.open_memmap(path, "w+", np.int8, shape)
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("rx", shape, np.int8, chunks=(1 << 16, 2))
    tracemalloc.start()
    with reading.open_capture([path], None, 500) as recording:
        (trace,) = recording.traces
        assert len(trace.read(50_000_000, 50_001_000)) == 1000
        assert len(trace.filled()) == shape[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_a_trace_past_the_limit_is_refused(tmp_path):
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file.create_dataset("rx", (10**10,), np.complex64, chunks=(1024,))
    with pytest.raises(OsnrbenchError, match="the limit is 1,000,000,000"):
        read(tmp_path / "c.h5")


@pytest.mark.parametrize(
    "text, message",
    [
        (TEXTS["plain"].replace(".", ","), "both as decimal marks and between columns"),
        (TEXTS["plain"] + "0.5,oops\n", "line 1201"),
        (rows("{i},{q}\n", X[:100]), "at least 500 symbols"),
        (TEXTS["plain"] + "(0.5),0.5\n", "line 1201"),
        (rows("{i}\n"), "one real series"),
        (rows("{n},{i}\n"), "one real series, such as a spectrum"),
        ("Wavelength (nm),A (dBm),B (dBm)\n" + rows("{n},{i},{q}\n"), "is a spectrum"),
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
        traces = read(path, least=2)
    except OsnrbenchError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert traces.ndim == 2
        assert traces.dtype.kind == "c"
