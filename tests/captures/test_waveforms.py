"""Waveforms through `predict`, `import`, `calibrate` and `receive`. The receiver itself is tested with `dsp`."""

import json

import numpy as np
import pytest
from helpers import cli
from oscilloscope import Bench, capture
from sweeps import symbols, write_table

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.dsp.example import example_waveform

WAVEFORM = example_waveform()  # 32 GBd 16QAM at 80 GS/s and 20 dB, after 1,700 ps/nm, 1 GHz off


def test_an_oscilloscopes_four_files_are_one_capture(tmp_path):
    x, y = WAVEFORM * 25 / WAVEFORM.std()
    files = [tmp_path / f"C{number}trace.csv" for number in range(1, 5)]
    for file, channel in zip(files, [x.real, x.imag, y.real, y.imag], strict=True):
        np.savetxt(file, channel.round() + 128, fmt="%d", header="Counts")
    found = cli("predict", *files, "--sample-rate-gsps", 80, "--plot", tmp_path / "c.png", "--json")
    assert [one["format"] for one in found] == ["16QAM"] * 2
    for one in found:
        assert one["baud_gbd"] == pytest.approx(32, rel=1e-4)
        assert one["dispersion_ps_nm"] == pytest.approx(1700, abs=200)
        assert one["frequency_offset_mhz"] == pytest.approx(1000, abs=10)
        assert one["gsnr_db"] == pytest.approx(20 + 10 * np.log10(32 / 12.5), abs=0.3)
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_sigmf_states_the_rate_and_python_gets_the_symbols(tmp_path):
    WAVEFORM.T.astype("<c8").tofile(tmp_path / "c.sigmf-data")
    stated = {"core:datatype": "cf32_le", "core:sample_rate": 8e10, "core:num_channels": 2, "core:version": "1.2.0"}
    (tmp_path / "c.sigmf-meta").write_text(json.dumps({"global": stated, "captures": [], "annotations": []}))
    found = osnrbench.predict(tmp_path / "c.sigmf-meta", transceiver_snr_db=30)
    assert found[0]["osnr_db"] == pytest.approx(24.5, abs=0.3)
    reception = osnrbench.receive(tmp_path / "c.sigmf-meta")
    assert [verdict.snr_db for verdict in reception.verdicts] == [one["snr_db"] for one in found]
    assert len(reception.verdicts[0].symbols) > 7000


def test_a_file_for_each_polarisation(tmp_path):
    files = [tmp_path / "rx_X.npy", tmp_path / "rx_Y.npy"]
    for file, samples in zip(files, WAVEFORM, strict=True):
        np.save(file, samples)
    found = osnrbench.predict(files, sample_rate_gsps=80)
    assert [(one["trace"], one["format"]) for one in found] == [(0, "16QAM"), (1, "16QAM")]


def test_a_photodiodes_one_channel_gets_a_reason_and_more_than_two_traces_an_error():
    (found,) = osnrbench.predict(abs(WAVEFORM[0]) ** 2, sample_rate_gsps=80)
    assert found["format"] is found["gsnr_db"] is found["baud_gbd"] is None
    assert "intensity" in found["reason"]
    with pytest.raises(OsnrbenchError, match="one or two polarisations, not 4"):
        osnrbench.predict(np.r_[WAVEFORM, WAVEFORM], sample_rate_gsps=80)


def test_a_sweep_of_waveforms_calibrates_for_waveforms_only(tmp_path):
    def waveform(osnr_db):
        snr_db = -10 * np.log10(3 * 10 ** (-osnr_db / 10) + 0.01)
        return capture(Bench(format="QPSK", symbols=8000, snr_db=snr_db, seed=osnr_db))

    rows = [{"file": f"{osnr_db}.npy", "osnr_db": osnr_db} for osnr_db in (15, 19, 23, 28)]
    for row in rows:
        np.save(tmp_path / row["file"], waveform(row["osnr_db"]))
    model = osnrbench.calibrate(write_table(tmp_path / "t.csv", rows), tmp_path / "model", sample_rate_gsps=80)
    x, y = osnrbench.predict(waveform(21), sample_rate_gsps=80, model=model)
    assert x["osnr_db"] == y["osnr_db"] == pytest.approx(21, abs=0.25)
    (found,) = osnrbench.predict(symbols(0, 15, "QPSK"), model=model)
    assert "made from waveforms" in found["reason"]
