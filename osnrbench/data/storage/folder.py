"""Sole use of a dataset folder, without harm to whatever else is there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.card import card
from osnrbench.data.storage.manifest import FILE, Manifest, lost_manifest, shard_pattern
from osnrbench.data.variables import human_size
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import PARTIAL, write_text
from osnrbench.files.locks import holds_other_files, locked

SPACE_MARGIN = 1.02  # for the manifest and the files' own headers


def existing(folder: Path, recipe: Recipe) -> Manifest | None:
    """The folder's manifest, or None if the folder is new or empty. Any other content is refused."""
    in_use = holds_other_files(folder)  # first, since another run may write the manifest at this very moment
    if not (folder / FILE).exists():
        if in_use:
            other_files = f"{folder} holds files that are not a dataset; choose a new or empty folder"
            raise lost_manifest(folder) or OsnrbenchError(other_files)
        return None
    found = Manifest.read(folder)
    if found.recipe.digest != recipe.digest:
        raise OsnrbenchError(f"{folder} holds {identity(found.recipe)}, not {identity(recipe)}; choose another folder")
    return found


@contextmanager
def owning(folder: Path, blank: Manifest) -> Iterator[Manifest]:
    """Lock the folder and yield its manifest, or `blank` if it has none, to be changed and then saved."""
    recipe = blank.recipe
    existing(folder, recipe)  # before the lock file is made in what may be a user's own folder
    with locked(folder, wait=True):
        manifest = existing(folder, recipe) or blank
        manifest.write(folder)
        _sweep(folder, manifest)
        try:
            yield manifest
        finally:
            manifest.write(folder)
            _sweep(folder, manifest)
        if not (folder / "README.md").exists():
            write_text(folder / "README.md", card(recipe))


def _sweep(folder: Path, manifest: Manifest) -> None:
    """Remove what an interrupted run left: temporary files, and shards that it never recorded."""
    recorded = {shard.file for shard in manifest.shards}
    for path in folder.glob(f".{FILE}.*{PARTIAL}"):
        path.unlink()
    for split in manifest.recipe.splits:
        ours = shard_pattern(split, manifest.recipe.digest)
        for path in [*(folder / split).glob(ours), *(folder / split).glob(f".*{ours}*{PARTIAL}")]:
            if path.name not in recorded:
                path.unlink(missing_ok=True)


def check_space(folder: Path, size: int) -> None:
    """Refuse to write `size` bytes to a folder, new or not, whose disk lacks the room."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(nearest).free
    if size * SPACE_MARGIN > free:
        raise OsnrbenchError(f"{folder} needs {human_size(size)} more, and its disk has {human_size(free)} free")
