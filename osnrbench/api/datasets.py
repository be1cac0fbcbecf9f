"""Listing, generating, opening, checking and moving datasets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.data import catalogue
from osnrbench.data.source import Dataset, Source

if TYPE_CHECKING:
    import xarray

    from osnrbench.data.selection import Where

Splits = str | Sequence[str] | None


def info(dataset: Dataset, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A dataset's identity, splits, variables and recipe, and how much of it is stored. Nothing is generated."""
    source = Source.of(dataset, set)
    recipe, manifest = source.recipe, source.manifest()
    splits = {
        split: {
            "examples": recipe.examples(split),
            "stored": manifest.examples(split) if manifest else 0,
            "bytes": recipe.examples(split) * recipe.example_bytes,
        }
        for split in recipe.split_names
    }
    variables = {
        name: {
            "dimensions": variable.dimensions,
            "shape": variable.shape,
            "units": variable.units,
            "meaning": variable.meaning,
        }
        for name, variable in recipe.variables.items()
    }
    return catalogue.identity(recipe).model_dump() | {
        "kind": recipe.kind.table,
        "description": recipe.description.strip(),
        "folder": str(source.folder),
        "ranked_split": recipe.ranked_split or None,
        "side_information": recipe.side_information,
        "splits": splits,
        "variables": variables,
        "recipe": recipe.model_dump(mode="json"),
    }


def generate(
    dataset: Dataset,
    out: str | PathLike[str] | None = None,
    split: Splits = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Path:
    """Generate a dataset, or the part that `split` and `where` select, and return its folder.

    Running it again resumes, and replaces damaged shards. `set` changes the recipe, as in {"seed": 7}.
    """
    from osnrbench.data.generation.generate import fill
    from osnrbench.errors import unknown

    source = Source.of(dataset, set)
    if out is not None:
        source = Source(source.recipe, Path(out).expanduser().absolute())
    for key in where or ():
        if key not in source.recipe.label_variables:
            raise unknown("planned variable", key, source.recipe.label_variables)
    if where:  # an explicit selection reaches past what a folder was first asked for
        source = Source(source.recipe, source.folder)
    fill(source.folder, source.recipe, source.captures(source.splits(split), where), workers, scheduler)
    return source.folder


def load(
    dataset: Dataset,
    split: Splits = "train",
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    features: Sequence[str] = (),
    symbols: int | None = None,
) -> xarray.Dataset:
    """One or more splits as a lazy xarray Dataset, generated first if need be.

    `features` adds computed variables, such as "radon_48" or "histogram_128". With `symbols`, the symbols
    are cut to that many and every image is made from those.
    """
    from osnrbench.data.storage.lazy import lazy_dataset

    source = Source.of(dataset, set)
    names = [features] if isinstance(features, str) else features
    return lazy_dataset(source.examples(source.splits(split), where), names, symbols)


def verify(dataset: Dataset, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Check what is stored of a dataset. Returns {"ok": ..., "checks": {name: {"ok": ..., "detail": ...}}}."""
    from osnrbench.data.verify import verify as check

    return check(Source.of(dataset, set))


def plot(
    dataset: Dataset,
    out: str | PathLike[str],
    split: str | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
) -> Path:
    """Draw a gallery of a dataset's images, or the traces and spectra of its sequences."""
    from osnrbench.evaluation.reports import figures, gallery

    figures.check_picture(Path(out))
    figures.save(gallery.draw(Source.of(dataset, set), split, where or {}), Path(out))
    return Path(out)


def publish(dataset: Dataset, out: str | PathLike[str], split: Splits = None, url: str | None = None) -> Path:
    """Lay a dataset out as a flat folder for any static host. `url` is where it will be served, if known."""
    from osnrbench.data.sharing.publish import publish as lay_out

    source = Source.of(dataset)
    lay_out(source, source.splits(split), Path(out).expanduser(), url)
    return Path(out)


def download(name: str, url: str | None = None, split: Splits = None, out: str | PathLike[str] | None = None) -> Path:
    """Fetch a published dataset from `url`, or from OSNRBENCH_MIRROR/name. With neither, generate it here."""
    import os

    from osnrbench.data.sharing.download import download as fetch
    from osnrbench.progress import say

    if mirror := os.environ.get("OSNRBENCH_MIRROR"):
        url = url or f"{mirror.rstrip('/')}/{name}"
    if not url:
        catalogue.official(name)
        say("no --from address was given and OSNRBENCH_MIRROR is not set, so the same dataset is generated here")
        return generate(name, out, split)
    return fetch(name, url, [split] if isinstance(split, str) else split or [], Path(out).expanduser() if out else None)
