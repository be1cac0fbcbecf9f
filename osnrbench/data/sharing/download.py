"""Fetching a published dataset. Nothing that the host says is trusted before it is checked."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from osnrbench.data import catalogue, fingerprint
from osnrbench.data.sharing import addresses
from osnrbench.data.sharing.fetching import NotThere, fetch
from osnrbench.data.storage import shards
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.folder import check_space, owning
from osnrbench.data.storage.manifest import FILE, MAX_MANIFEST_BYTES, Manifest, Shard, from_ranges
from osnrbench.data.verify import off_plan
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.atomic import PARTIAL
from osnrbench.progress import bar, say

STAGING = f".download{PARTIAL}"


def _find_manifest(url: str) -> tuple[addresses.Folder, Manifest]:
    """The first of the places that an address may mean which has a manifest, and that manifest."""
    refusals = []
    for place in addresses.folders(url):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, FILE)
            try:
                fetch(place.file(FILE), path, MAX_MANIFEST_BYTES)
            except NotThere as refusal:
                refusals.append(refusal)
                continue
            try:
                values = json.loads(path.read_bytes())
            except (ValueError, RecursionError):
                refusals.append(NotThere(f"{place.file(FILE)} is not a manifest; is that a page, and not the files?"))
                continue
        return place, Manifest.of_values(values, place.file(FILE))
    raise refusals[0]


def _check_identity(asked: str, remote: Manifest, address: str) -> None:
    """An official name needs an official recipe. A bare name takes whichever version the host has."""
    name, version = catalogue.split_version(asked)
    found = catalogue.identity(remote.recipe)
    if found.name != name or version not in (None, found.version):
        raise OsnrbenchError(f"{address} describes {found}, which is not {asked}")
    if name in catalogue.names() and not found.official:
        raise OsnrbenchError(f"{address} describes {found}, which is not the official {asked}")
    if found.official and not version and (meant := catalogue.name_of(name, found.version)) != name:
        say(f"the host has {found}, which is superseded; other commands take it as {meant}")


def _check_content(staging: Path, remote: Manifest, shard: Shard) -> None:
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


def _pending(folder: Path, local: Manifest, remote: Manifest, split: str) -> list[tuple[Shard, np.ndarray]]:
    """The host's shards that have captures which the folder lacks, each with those captures."""
    for shard in shards.damaged(folder, local.of(split)):
        local.shards.remove(shard)
    held = np.zeros(local.recipe.captures(split), bool)
    held[local.stored(split)] = True
    offered = [(shard, from_ranges(shard.captures)) for shard in remote.of(split)]
    return [(shard, captures[~held[captures]]) for shard, captures in offered if not held[captures].all()]


def _keep(folder: Path, staging: Path, manifest: Manifest, shard: Shard, lacking: np.ndarray) -> None:
    """Move a checked shard in. What the folder holds is never replaced, so an overlapping shard is cut down."""
    arrived = shard.path(staging)
    if len(lacking) == shard.count:
        shard.path(folder).parent.mkdir(exist_ok=True)
        arrived.replace(shard.path(folder))
    else:
        shard, content = shards.recut(staging, manifest.recipe, [shard], lacking)
        shards.save(shard.path(folder), content)
        arrived.unlink()
    manifest.shards.append(shard)
    manifest.write(folder)


def download(name: str, url: str, splits: Sequence[str], out: Path | None) -> Path:
    """Add what the host has of the given splits, or of all, to `out` or the dataset's default folder."""
    place, remote = _find_manifest(url)
    _check_identity(name, remote, place.file(FILE))
    recipe = remote.recipe
    offered = [split for split in recipe.split_names if remote.of(split)]
    for split in splits:
        if split not in offered:
            raise unknown(f"split at {url}", split, offered)

    folder = (out or catalogue.default_folder(recipe)).absolute()
    blank = remote.model_copy(update={"shards": [], "requested": {}, "identity": catalogue.identity(recipe)})
    with owning(folder, blank) as manifest:
        if manifest.generator != remote.generator:
            raise OsnrbenchError(f"{folder} was simulated with other physics than {url}; choose another folder")
        pending = []
        for split in dict.fromkeys(splits or offered):
            pending += _pending(folder, manifest, remote, split)
            manifest.request(split, remote.stored(split))
        # Shards with fingerprinted captures come first, so that a wrong dataset is refused before any is kept.
        pending.sort(key=lambda item: not fingerprint.has_committed(recipe, item[0]))
        size = sum(shard.bytes for shard, _ in pending)
        check_space(folder, size)
        with bar(size, name, "B", unit_scale=True) as progress, _staging(folder) as staging:
            for shard, lacking in pending:
                fetch(place.file(shard.file), shard.path(staging), shard.bytes, shard.sha256, progress.update)
                _check_content(staging, remote, shard)
                _keep(folder, staging, manifest, shard, lacking)
    return folder
