"""Fetching a published dataset. Nothing that the host says is trusted before it is checked."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pooch
import requests

from osnrbench.data import catalogue, fingerprint
from osnrbench.data.storage import shards
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.folder import check_space, owning
from osnrbench.data.storage.manifest import FILE, MAX_MANIFEST_BYTES, Manifest, Shard, from_ranges, to_ranges
from osnrbench.data.verify import off_plan
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.progress import bar, say

ATTEMPTS = 4
FIRST_PAUSE_S = 0.5
TIMEOUT_S = 30
STAGING = ".download.partial"


def _fetch(url: str, path: Path, sha256: str | None, limit: int, advance: Callable[[int], Any]) -> None:
    """Pooch gives the file its name only once its hash is right. Its own downloader would take any size."""

    received = 0

    def downloader(url: str, output: str, *_: Any) -> None:
        nonlocal received
        with requests.get(url, stream=True, timeout=TIMEOUT_S) as response, open(output, "wb") as file:
            response.raise_for_status()
            for chunk in response.iter_content(1 << 20):
                received += len(chunk)
                advance(len(chunk))
                if received > limit:
                    raise ValueError("it is larger than it should be")
                file.write(chunk)

    pooch.get_logger().setLevel(logging.ERROR)
    for attempt in range(1, ATTEMPTS + 1):
        received = 0
        try:
            pooch.retrieve(url, sha256 and f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
            return
        except (requests.RequestException, ValueError) as failure:
            advance(-received)
            reason = "its checksum is wrong" if "hash of downloaded" in str(failure) else f"{failure!s:.200}"
            status = getattr(getattr(failure, "response", None), "status_code", 0)
            if attempt == ATTEMPTS or status in (401, 403, 404, 410):
                raise OsnrbenchError(f"cannot download {url}: {reason}") from None
            say(f"{path.name}: {reason}; trying again")
            time.sleep(FIRST_PAUSE_S * 2 ** (attempt - 1))


def _remote_manifest(name: str, address: Callable[[str], str]) -> Manifest:
    with tempfile.TemporaryDirectory() as folder:
        _fetch(address(FILE), Path(folder, FILE), None, MAX_MANIFEST_BYTES, lambda _: None)
        try:
            manifest = Manifest.read(Path(folder))
        except OsnrbenchError as failure:
            raise OsnrbenchError(str(failure).replace(str(Path(folder, FILE)), address(FILE))) from None
    found = catalogue.identity(manifest.recipe)
    if found.name != name or (name in catalogue.names() and not found.official):
        raise OsnrbenchError(
            f"{address(FILE)} describes {found}, which is not {'the official ' * (found.name == name)}{name}"
        )
    return manifest


def _check(staging: Path, remote: Manifest, shard: Shard) -> None:
    """A host's checksums prove only that the file arrived. The plan and the fingerprint prove what it is."""
    examples = Examples.of_shard(staging, remote, shard)
    if wrong := off_plan(examples, shard):
        raise OsnrbenchError(f"{shard.file} is not {remote.recipe.name}: its {wrong[0]} differs from the recipe's")
    for number, same in fingerprint.compare(examples, simulate=False):
        if not same:
            raise OsnrbenchError(f"{shard.file} is not {remote.recipe.name}: capture {number} fails the fingerprint")


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder / STAGING, ignore_errors=True)
    try:
        yield folder / STAGING
    finally:
        shutil.rmtree(folder / STAGING, ignore_errors=True)


def download(name: str, url: str, splits: Sequence[str], out: Path | None) -> Path:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise OsnrbenchError(f"{url} is not an http or https address")
    base = parts.path.removesuffix(FILE).rstrip("/")

    def address(file: str) -> str:
        return parts._replace(path=f"{base}/{file}").geturl()

    remote = _remote_manifest(name, address)
    recipe, offered = remote.recipe, [split for split in remote.recipe.split_names if remote.of(split)]
    for split in splits:
        if split not in offered:
            raise unknown(f"split at {url}", split, offered)
    folder, splits = (out or catalogue.default_folder(recipe)).absolute(), splits or offered
    prints = fingerprint.committed(recipe)
    blank = remote.model_copy(update={"shards": [], "requested": {}, "identity": catalogue.identity(recipe)})
    with owning(folder, blank) as manifest:
        if manifest.generator != remote.generator:
            raise OsnrbenchError(f"{folder} was simulated with other physics than {url}; choose another folder")
        pending = []
        for split in splits:
            for shard in shards.damaged(folder, manifest.of(split)):
                manifest.shards.remove(shard)
            held = manifest.stored(split)
            if not np.isin(remote.stored(split), held).all():
                same = {shard.file for shard in manifest.of(split) if shard in remote.of(split)}
                pending += [shard for shard in remote.of(split) if shard.file not in same]
            asked = np.union1d(from_ranges(manifest.requested.get(split, [])), remote.stored(split))
            manifest.requested[split] = to_ranges(asked)
        # Shards with fingerprinted captures come first, so that a wrong dataset is refused before any is kept.
        pending.sort(key=lambda s: not np.isin(list(map(int, prints.get(s.split, {}))), from_ranges(s.captures)).any())
        check_space(folder, sum(shard.bytes for shard in pending))
        with (
            bar(sum(shard.bytes for shard in pending), name, "B", unit_scale=True) as progress,
            _staging(folder) as staging,
        ):
            for shard in pending:
                _fetch(address(shard.file), shard.path(staging), shard.sha256, shard.bytes, progress.update)
                _check(staging, remote, shard)
                _keep(folder, manifest, shard, shard.path(staging))
    return folder


def _keep(folder: Path, manifest: Manifest, shard: Shard, arrived: Path) -> None:
    """Move a checked shard in. It replaces any that were generated here, cut differently, from its captures."""
    captures = from_ranges(shard.captures)
    low, high = captures[0], captures[-1]
    near = [s for s in manifest.of(shard.split) if s.captures[0][0] <= high and s.captures[-1][1] > low]
    replaced = [old for old in near if np.isin(from_ranges(old.captures), captures).any()]
    for old in replaced:
        manifest.shards.remove(old)
        old.path(folder).unlink(missing_ok=True)
    shard.path(folder).parent.mkdir(exist_ok=True)
    arrived.replace(shard.path(folder))
    manifest.shards.append(shard)
    manifest.write(folder)
