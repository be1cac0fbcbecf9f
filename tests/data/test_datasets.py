"""Opening, checking and drawing stored datasets."""

import pathlib

import numpy as np
import pytest
import torch
import xarray
from helpers import TINY, cli, splits

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.kinds import simulation as simulate
from osnrbench.data.storage import shards
from osnrbench.features.images import Constellation


def test_shards_open_in_plain_xarray_and_equal_load(tiny):
    (path,) = (tiny / "train").iterdir()
    with xarray.open_dataset(path, engine="h5netcdf") as plain:
        loaded = osnrbench.load(tiny, "train")
        assert loaded.symbols.chunks and loaded.symbols.dims == ("example", "symbol", "iq")
        xarray.testing.assert_equal(plain.load(), loaded.compute())
        assert plain.symbols.encoding["dtype"] == np.int16 and plain.distance_km.attrs["units"] == "km"
        np.testing.assert_allclose((plain.symbols**2).sum("iq").mean("symbol"), 1, atol=1e-3)
        np.testing.assert_array_equal(loaded.radon_32.isel(example=[5, 2]), plain.radon_32.values[[5, 2]])
        np.testing.assert_array_equal(loaded.symbols[-1, 3:9], plain.symbols.values[-1, 3:9])


def test_images_at_other_sizes_and_lengths_come_from_the_same_functions(tiny):
    stored = osnrbench.load(tiny, "test")
    trace = stored.symbols[0].values.view(np.complex64)[:, 0]
    np.testing.assert_allclose(stored.radon_64[0], Constellation(trace[:3000]).radon(64), atol=1e-6)
    other = osnrbench.load(tiny, "test", features=["radon_45", "histogram_20"], symbols=1001)
    assert other.symbols.shape[1] == 1001 and other.histogram_20.shape == (16, 20)
    for size in 32, 45:
        np.testing.assert_allclose(other[f"radon_{size}"][0], Constellation(trace[:1001]).radon(size), atol=1e-6)


def test_where_selects_by_any_variable(tiny):
    everything = osnrbench.load(tiny, "train")
    chosen = osnrbench.load(tiny, "train", {"format": "qpsk", "osnr_db": [10, "12..13"], "snr_db": "7..50"})
    expected = (everything.format == "QPSK") & everything.osnr_db.isin([12, 13])
    assert list(chosen.id.values) == list(everything.id.values[expected])
    for where, message in ({"fromat": "QPSK"}, "did you mean 'format'"), ({"osnr_db": 99}, "no example"):
        with pytest.raises(OsnrbenchError, match=message):
            osnrbench.load(tiny, "train", where)


@pytest.mark.parametrize("workers", [0, 2])
def test_the_pytorch_dataset_gives_each_example_once(tiny, workers):
    data, stored = osnrbench.TorchDataset(tiny, inputs=["radon_32", "hybrid_error_deg"]), osnrbench.load(tiny)
    order = np.random.default_rng(0).permutation(len(data)).tolist()
    batches = list(torch.utils.data.DataLoader(data, 7, sampler=order, num_workers=workers))
    np.testing.assert_array_equal(torch.cat([batch["radon_32"] for batch in batches]), stored.radon_32.values[order])
    assert [osnrbench.FORMATS[i] for batch in batches for i in batch["format"]] == list(stored.format.values[order])
    custom = next(iter(torch.utils.data.DataLoader(data, 3, collate_fn=list)))
    assert custom[2]["osnr_db"] == data[2]["osnr_db"] == stored.osnr_db.values[2]


def spoil(name):
    def change(rows):
        if name == "duplicates":
            rows["symbols"][2] = rows["symbols"][3]
        elif name == "finite":
            rows["radon_32"][2, 0, 0] = np.nan
        elif name == "snr":
            rows["snr_db"][2] -= 3
        elif name == "labels":
            rows["osnr_db"][2] += 0.01
        else:
            rows["symbols"][0] = rows["symbols"][0, ::-1].copy()
        return rows

    return change


@pytest.mark.parametrize("check", ["duplicates", "finite", "snr", "labels", "fingerprint"])
def test_verify_finds_each_fault_and_only_that(tmp_path, monkeypatch, check):
    honest = simulate.simulate
    with monkeypatch.context() as patch:
        patch.setattr(simulate, "simulate", lambda *arguments: spoil(check)(honest(*arguments)))
        osnrbench.generate("constellations", tmp_path, "val", set=TINY, workers=1)
    assert [name for name, result in osnrbench.verify(tmp_path)["checks"].items() if not result["ok"]] == [check]


@pytest.mark.parametrize("name", ["constellations-field", "constellations-nonlinear", "sequences-field", "sequences"])
def test_every_kind_of_dataset_generates_verifies_and_plots(tmp_path, name):
    changes = {"splits": {"test": {"captures": 1, "osnr": "uniform"}}, "formats": {"QPSK": [18, 24], "16QAM": [20, 24]}}
    folder = osnrbench.generate(name, tmp_path / "d", set=changes, workers=1)
    assert osnrbench.verify(folder)["ok"]
    assert osnrbench.plot(folder, tmp_path / "p.png").stat().st_size > 20_000
    data = osnrbench.load(folder, "test")
    if name == "sequences-field":
        assert data.samples.dims == ("example", "tuning", "time", "iq") and list(data.tuning) == [0, 15, 18.75]
    if name == "constellations-nonlinear":
        assert (
            (data.gsnr_db < data.osnr_db).all()
            and len(set(data.osnr_db.values)) == 16
            and len(set(data.capture.values)) == 2
        )


def test_the_adc_has_one_gain_and_the_bits_asked_for(tmp_path):
    changes = {"splits": splits(1, 1), "adc_bits": 5, "window": 100, "offset_ghz": 25, "formats.QPSK": [12, 22]}
    data = osnrbench.load(osnrbench.generate("sequences-guard", tmp_path, "train", {"format": "QPSK"}, changes, 1))
    assert data.samples.shape[1:] == (100, 2) and 28 <= len(np.unique(data.samples)) <= 32
    level_db = 10 * np.log10((data.samples**2).mean(["time", "iq"]))
    assert np.polyfit(data.osnr_db, level_db, 1)[0] == pytest.approx(-1, abs=0.03)


def test_list_info_and_errors_on_the_command_line(tiny):
    assert "constellations-links" in cli("list") and "sa-resnet" in cli("list")
    assert cli("info", tiny, "--json")["splits"]["train"]["stored"] == 48
    assert "did you mean 'constellations'" in cli("info", "constelations", ok=False)
    assert "KEY=VALUE" in cli("generate", "constellations", "--set", "seed", ok=False)
    assert "--bogus" in cli("list", "--bogus", ok=False)


def test_a_setting_that_only_some_links_have_verifies_and_reads_as_off(tmp_path):
    links = {"a": {}, "b": {"set": {"transceiver_snr_db": 25}}}
    changes = {**TINY, "links": links, "side_information": ["transceiver_snr_db"]}
    folder = osnrbench.generate("constellations", tmp_path, "val", {"osnr_db": 20}, changes, workers=1)
    assert osnrbench.verify(folder)["ok"]
    data = osnrbench.TorchDataset(folder, "val", inputs=["transceiver_snr_db", "pdl_db"])
    assert [float(data[row]["transceiver_snr_db"]) for row in range(4)] == [100, 100, 25, 25]
    assert data[0]["pdl_db"] == 0


def test_the_cards_call_opens_a_split_with_the_images_axes(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 300_000)
    folder = osnrbench.generate("constellations", tmp_path, "train", set=TINY, workers=1)
    code = (folder / "README.md").read_text(encoding="utf-8").partition("```python\n")[2].partition("```")[0]
    names = {"pathlib": pathlib, "xarray": xarray, "folder": folder}
    exec(code, names)
    with names["data"] as data:
        assert len(names["paths"]) > 1
        xarray.testing.assert_equal(data.compute(), osnrbench.load(folder).compute())
        assert list(data.angle_32.values[:2]) == [0, 11.25]
        assert list(data.i_32.values[[0, -1]]) == [-1.9375, 1.9375]
