"""Publishing, and downloading from hosts that misbehave."""

import hashlib
import json
import shutil
import time
from email.utils import formatdate

import mlcroissant
import pytest
import xarray
from helpers import TINY, checksums, serving

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data import catalogue
from osnrbench.data.kinds.sequences import chain as simulate
from osnrbench.data.sharing import addresses, fetching, publish
from osnrbench.data.storage import shards


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    data = osnrbench.generate("constellations", folder / "data", set={**TINY, "name": "mine"}, workers=1)
    return osnrbench.publish(data, folder / "site")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(fetching, "FIRST_PAUSE_S", 0)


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


def rows_of(folder, split="val"):
    return osnrbench.load(folder, split).load()


def test_downloading_over_other_rows_loses_none(tmp_path, tiny):
    mine = {**TINY, "name": "mine"}
    local = osnrbench.generate("constellations", tmp_path / "local", "val", {"format": "16QAM"}, mine, workers=1)
    part = osnrbench.generate("constellations", tmp_path / "part", "val", {"osnr_db": [11, 21]}, mine, workers=1)
    before = checksums(local)
    with serving(osnrbench.publish(part, tmp_path / "site")) as (url, _):
        osnrbench.download("mine", url, out=local)
    assert before.items() < checksums(local).items()
    assert sorted(set(rows_of(local).osnr_db.values)) == [11, 20, 21, 22, 23]
    assert osnrbench.verify(local)["ok"]
    with pytest.raises(OsnrbenchError, match="has rows of val that .* lacks"):
        osnrbench.publish(part, osnrbench.publish(local, tmp_path / "both"))


def test_too_many_shards_are_joined_without_changing_a_value(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 130_000)
    monkeypatch.setattr(publish, "MOST_SHARDS", 8)
    data = osnrbench.generate("constellations", tmp_path / "data", "val", {"osnr_db": [11, 21]}, TINY, workers=1)
    osnrbench.generate("constellations", data, ["val", "test"], set=TINY, workers=1)
    site = osnrbench.publish(data, tmp_path / "site", "val")
    osnrbench.publish(data, site)
    assert len(list(site.glob("*.h5"))) == len(checksums(site)) <= 8 < len(checksums(data))
    assert osnrbench.verify(site)["ok"]
    xarray.testing.assert_equal(rows_of(site), rows_of(data))


@pytest.mark.parametrize("name", catalogue.names())
def test_every_official_dataset_fits_one_zenodo_record(name):
    recipe = catalogue.official(name)
    per_shard = min(shards.captures_that_fit(recipe), recipe.kind.captures_per_shard(recipe))
    size = per_shard * recipe.rows_per_capture * recipe.example_bytes
    stored = [
        shards.Shard.model_construct(split=split, bytes=size)
        for split in recipe.splits
        for _ in range(0, recipe.captures(split), per_shard)
    ]
    groups = publish.grouped(stored)
    assert sum(map(len, groups)) == len(stored)
    assert len(groups) + 5 <= 100


def test_croissant_names_its_creator_and_address(tmp_path, tiny):
    site = osnrbench.publish(tiny, tmp_path, "val", url="https://zenodo.org/records/7", creator="A. Tester")
    stated = json.loads((site / "croissant.json").read_text())
    assert (stated["creator"][0]["name"], stated["url"]) == ("A. Tester", "https://zenodo.org/records/7")
    assert stated["distribution"][0]["contentUrl"] == "https://zenodo.org/records/7/files/manifest.json"


@pytest.mark.parametrize(
    "page, files",
    [
        ("/records/123", "/records/123/files"),
        ("/record/123#.YBk", "/records/123/files"),
        ("/records/123/files/labels.csv?download=1", "/records/123/files"),
        ("/datasets/lab/mine", "/datasets/lab/mine/resolve/main"),
        ("/datasets/lab/mine/tree/v1/inner/", "/datasets/lab/mine/resolve/v1/inner"),
        ("/datasets/lab/mine/blob/main/manifest.json", "/datasets/lab/mine/resolve/main"),
        ("/datasets/lab/mine", "/datasets/lab/mine"),  # a plain host that happens to use such a path
    ],
)
def test_the_address_of_a_record_or_a_repository_as_people_copy_it(tmp_path, published, page, files):
    agents = set()

    def like_the_host(handler):
        """Files are under one path, and redirect to a store, as Hugging Face's do."""
        agents.add(handler.headers["User-Agent"])
        folder, _, name = handler.path.partition("?")[0].rpartition("/")
        if not folder:
            return False
        handler.send_response(302 if folder == files else 404)
        handler.send_header("Location", f"/{name}")
        handler.end_headers()
        return True

    with serving(published, like_the_host) as (url, _):
        assert osnrbench.verify(osnrbench.download("mine", url + page, "val", tmp_path))["ok"]
    assert agents == {f"osnrbench/{osnrbench.__version__}"}


def test_a_zenodo_doi_means_its_record():
    for doi in "10.5281/zenodo.123", "https://doi.org/10.5281/zenodo.123":
        assert addresses.folders(doi)[0].file("a.h5") == "https://zenodo.org/records/123/files/a.h5"


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_up_to_a_limit(tmp_path, published, monkeypatch, as_date):
    asked_s = [90, 7200]
    pauses_s = []
    monkeypatch.setattr(fetching.time, "sleep", pauses_s.append)

    def busy(handler):
        seconds = asked_s.pop(0)
        handler.send_response(429)
        handler.send_header("Retry-After", formatdate(time.time() + seconds, usegmt=True) if as_date else str(seconds))
        handler.end_headers()
        return True

    with serving(published, busy) as (url, _), pytest.raises(OsnrbenchError, match="pause of 120 minutes"):
        osnrbench.download("mine", url, out=tmp_path)
    assert pauses_s == [pytest.approx(90, abs=5)]
