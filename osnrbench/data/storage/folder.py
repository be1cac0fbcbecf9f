"""Sole use of a dataset folder, without harm to whatever else is there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage import manifest as manifests
from osnrbench.data.storage.card import card
from osnrbench.data.storage.layout import human_size
from osnrbench.data.storage.manifest import Manifest
from osnrbench.errors import OsnrbenchError
from osnrbench.files.places import PARTIAL, write_text
from osnrbench.progress import say

LOCK = ".osnrbench.lock"


def existing(folder: Path, recipe: Recipe) -> Manifest | None:
    """The folder's manifest, or None if the folder is new or empty. Any other content is refused."""
    if (folder / manifests.FILE).exists():
        found = Manifest.read(folder)
        if found.recipe.digest != recipe.digest:
            raise OsnrbenchError(
                f"{folder} holds {identity(found.recipe)}, not {identity(recipe)}; choose another folder"
            )
        return found
    ours = (LOCK, manifests.FILE)  # another run may write the manifest at this very moment
    if folder.exists() and (
        not folder.is_dir() or any(p.name not in ours and p.suffix != PARTIAL for p in folder.iterdir())
    ):
        if (folder / manifests.FILE).exists():
            return existing(folder, recipe)
        raise OsnrbenchError(f"{folder} holds files that are not a dataset; choose a new or empty folder")
    return None


@contextmanager
def owning(folder: Path, blank: Manifest) -> Iterator[Manifest]:
    """Lock the folder and yield its manifest, or `blank` if it has none, to be changed and then saved."""
    recipe = blank.recipe
    existing(folder, recipe)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"another run is writing to {folder}; waiting for it")
        lock.acquire()
    try:
        manifest = existing(folder, recipe) or blank
        manifest.write(folder)
        _sweep(folder, manifest)
        try:
            yield manifest
        finally:
            manifest.write(folder)
        if not (folder / "README.md").exists():
            write_text(folder / "README.md", card(recipe))
    finally:
        lock.release()


def _sweep(folder: Path, manifest: Manifest) -> None:
    """Remove what an interrupted run left: temporary files, and shards that it never recorded."""
    recorded = {shard.file for shard in manifest.shards}
    for path in folder.glob(f".{manifests.FILE}.*{PARTIAL}"):
        path.unlink()
    for split in manifest.recipe.splits:
        ours = f"{split}-{manifest.recipe.digest[:8]}-{'[0-9]' * 8}.h5"
        for path in [*(folder / split).glob(ours), *(folder / split).glob(f".{ours}*{PARTIAL}")]:
            if path.name not in recorded:
                path.unlink(missing_ok=True)


def check_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(next(path for path in (folder, *folder.absolute().parents) if path.exists())).free
    if size * 1.02 > free:
        raise OsnrbenchError(f"{folder} needs {human_size(size)} more, and its disk has {human_size(free)} free")
