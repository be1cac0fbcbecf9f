"""Publishing, and downloading from hosts that misbehave."""

import hashlib
import json
import shutil

import mlcroissant
import pytest
from helpers import TINY, checksums, serving

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.kinds.sequences import chain as simulate
from osnrbench.data.sharing import download


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    data = osnrbench.generate("constellations", folder / "data", set={**TINY, "name": "mine"}, workers=1)
    return osnrbench.publish(data, folder / "site")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE_S", 0)


def test_a_published_folder_is_flat_checksummed_and_valid_croissant(published):
    listed = dict(reversed(line.split("  ")) for line in (published / "SHA256SUMS").read_text().splitlines())
    assert listed == {
        p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in published.iterdir() if p.name != "SHA256SUMS"
    }
    records = list(mlcroissant.Dataset(published / "croissant.json").records("labels"))
    assert len(records) == 104 and records[0]["labels/format"] == b"QPSK"


def test_a_published_folder_opens_as_it_is(published):
    before = sorted(published.iterdir())
    assert osnrbench.load(published, "val").sizes["example"] == 16 and sorted(published.iterdir()) == before


def test_download_by_split_skips_what_is_finished(tmp_path, published):
    with serving(published) as (url, asked):
        osnrbench.download("mine", url, "val", tmp_path)
        assert [path.parent.name for path in tmp_path.rglob("*.h5")] == ["val"]
        osnrbench.download("mine", url + "/manifest.json", out=tmp_path)
    assert sorted(path[1:] for path in asked if path.endswith(".h5")) == sorted(checksums(published))
    assert checksums(tmp_path) == checksums(published) and osnrbench.verify(tmp_path)["ok"]


@pytest.mark.parametrize("fault", ["truncated", "html", "dropped", "wrong hash", "too long", "503"])
@pytest.mark.parametrize("times", [2, 99])
def test_a_faulty_host_ends_in_a_retry_or_an_error_and_never_a_bad_shard(tmp_path, published, fault, times):
    left = [times]

    def interfere(handler):
        if not handler.path.endswith(".h5") or not left[0]:
            return False
        left[0] -= 1
        good = (published / handler.path[1:]).read_bytes()
        body = {"html": b"<html>Sign in</html>", "wrong hash": good[::-1], "too long": good + b"x"}.get(
            fault, good[:1000]
        )
        handler.send_response(503 if fault == "503" else 200)
        handler.send_header("Content-Length", str(len(good if fault == "dropped" else body)))
        handler.end_headers()
        handler.wfile.write(body)
        return True

    with serving(published, interfere) as (url, _):
        if times == 2:
            assert osnrbench.verify(osnrbench.download("mine", url, "val", tmp_path))["ok"]
        else:
            with pytest.raises(OsnrbenchError, match="cannot download"):
                osnrbench.download("mine", url, "val", tmp_path)
            assert {path.name for path in tmp_path.rglob("*")} <= {"manifest.json", ".osnrbench.lock"}


@pytest.mark.parametrize("key, value", [("file", "../../escaped.h5"), ("split", ".."), ("file", "/tmp/escaped.h5")])
def test_a_manifest_cannot_lead_outside_the_folder(tmp_path, published, key, value):
    site = shutil.copytree(published, tmp_path / "site")
    manifest = json.loads((site / "manifest.json").read_text())
    manifest["shards"][0][key] = value
    (site / "manifest.json").write_text(json.dumps(manifest))
    with serving(site) as (url, asked), pytest.raises(OsnrbenchError, match="manifest.json"):
        osnrbench.download("mine", url, out=tmp_path / "a" / "b")
    assert asked == ["/manifest.json"] and not (tmp_path / "a").exists()


def test_an_official_name_needs_the_official_recipe_and_signals(tmp_path, tiny, monkeypatch):
    with (
        serving(osnrbench.publish(tiny, tmp_path / "changed")) as (url, _),
        pytest.raises(OsnrbenchError, match="not the official"),
    ):
        osnrbench.download("constellations", url, out=tmp_path / "a")
    honest = simulate.observe
    monkeypatch.setattr(simulate, "observe", lambda *arguments: honest(*arguments) * 0.9)
    forged = osnrbench.generate("sequences-guard", tmp_path / "forged", "val", {"link": "QPSK-50km"}, workers=1)
    with (
        serving(osnrbench.publish(forged, tmp_path / "site")) as (url, _),
        pytest.raises(OsnrbenchError, match="fingerprint"),
    ):
        osnrbench.download("sequences-guard", url, out=tmp_path / "b")
    assert not list((tmp_path / "b").rglob("*.h5"))


def test_without_a_mirror_it_says_so_and_generates(tmp_path, capsys):
    osnrbench.download("sequences-guard", split="val", out=tmp_path)
    assert "generated here" in capsys.readouterr().err and osnrbench.verify(tmp_path)["ok"]


def test_publish_leaves_other_files_alone(tmp_path, tiny):
    (tmp_path / "README.md").write_text("mine")
    for out in tmp_path, tiny:
        with pytest.raises(OsnrbenchError, match="folder"):
            osnrbench.publish(tiny, out)
    assert (tmp_path / "README.md").read_text() == "mine"
