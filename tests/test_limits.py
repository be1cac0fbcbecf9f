"""Input past a stated limit is refused before it is read: each case runs with too little memory to read it."""

import json
import shutil
import sys
import zipfile

import h5py
import numpy as np
import pytest
from helpers import ROOT, cli
from scipy.io import savemat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limit on a process's data")


def refusal(*arguments):
    import resource

    return cli(
        *arguments, ok=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (700 << 20, 700 << 20))
    )


def sparse(path, size=2 << 30):
    with path.open("wb") as file:
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    "name, command",
    [
        ("r.toml", ["generate"]),
        ("p.csv", ["evaluate", "constellations", "--predictions"]),
        ("m.onnx", ["evaluate", "constellations", "--model"]),
        ("c.csv", ["predict"]),
    ],
)
def test_oversized_files(tmp_path, name, command):
    assert "larger than the limit" in refusal(*command, sparse(tmp_path / name))


@pytest.mark.parametrize(
    "dataset, setting",
    [
        ("constellations", "splits.train.captures=9999999"),
        ("constellations", "symbols=1000000000"),
        ("constellations", "image_sizes=[100000]"),
        ("sequences", "windows=10000"),
        ("sequences", "adc_gsps=0.01"),
    ],
)
def test_oversized_recipes(dataset, setting):
    message = refusal("generate", dataset, "--set", setting)
    assert "limit" in message or "less than or equal" in message


def test_small_files_that_claim_huge_arrays(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("id.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<c16", "fortran_order": False, "shape": (10**10,)})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10**10,), "c16", chunks=True)
    savemat(tmp_path / "a.mat", {"id": np.zeros(270 << 20, np.uint8)}, do_compression=True)
    assert "cut short" in refusal("predict", tmp_path / "a.npz")
    assert "the limit is 1,000,000,000" in refusal("predict", tmp_path / "a.h5")
    for name in "a.npz", "a.mat":
        assert "exceed the limit" in refusal("evaluate", "constellations", "--predictions", tmp_path / name)


def test_too_many_rows(tmp_path):
    (tmp_path / "p.csv").write_text("id,osnr_db\n" + "a,1\n" * 2_100_000)
    assert "limit of 2,000,000 rows" in refusal("evaluate", "constellations", "--predictions", tmp_path / "p.csv")


def test_oversized_submissions(tmp_path):
    folder = shutil.copytree(ROOT / "leaderboard" / "constellations--moments", tmp_path / "constellations--moments")
    sparse(folder / "predictions.csv")
    assert "limit of 50 MiB" in refusal("leaderboard", "check", "--root", tmp_path)
    stated = json.loads((folder / "submission.json").read_text())
    (folder / "submission.json").write_text(json.dumps(stated | {"name": "x" * 101}))
    assert "at most 100 characters" in refusal("leaderboard", "check", "--root", tmp_path)
