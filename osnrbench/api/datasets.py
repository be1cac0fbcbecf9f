"""Listing, generating, opening, checking and moving datasets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.data import catalogue
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.places import AnyPath, expand
from osnrbench.progress import say

if TYPE_CHECKING:
    import xarray

    from osnrbench.data.inputs import InputLike
    from osnrbench.data.selection import Where

Splits = str | Sequence[str] | None


def list_datasets() -> list[dict[str, Any]]:
    """Describe the official datasets. Nothing is generated.

    Returns:
        What `info` gives for the current version of each, in the order of their names.

    Example:
        >>> import osnrbench
        >>> [dataset["name"] for dataset in osnrbench.list_datasets()][:2]
        ['constellations', 'constellations-field']
    """
    return [info(name) for name in catalogue.names()]


def info(dataset: Dataset, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Describe a dataset, and say how much of it is stored. Nothing is generated.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        set: Changes to the recipe, such as `{"seed": 7}`. They give another dataset, with its own ids and folder.

    Returns:
        A dictionary with the dataset's identity (`name`, `version`, `seed`, `recipe_sha256` and `official`), its
        `kind`, whether it is `simulated`, its `description`, `folder`, `ranked_split`, `side_information` and whole
        `recipe`. Under `splits`, each split has its number of `examples`, how many are `stored`, and its size in
        `bytes`. Under `variables`, each variable has its `dimensions`, `shape` per example, `units` and `meaning`.

    Example:
        >>> import osnrbench
        >>> found = osnrbench.info("constellations")
        >>> found["splits"]["offgrid"]["examples"], found["variables"]["symbols"]["shape"]
        (2400, (20000, 2))
    """
    source = Source.of(dataset, set)
    recipe = source.recipe
    manifest = source.manifest()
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
        "simulated": recipe.kind.simulated,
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
    out: AnyPath | None = None,
    split: Splits = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    features: str | Sequence[str] = (),
    device: str = "cpu",
) -> Path:
    """Simulate a dataset, or a part of it. Running it again resumes, and replaces damaged shards.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        out: The folder to fill. By default it is in the user's cache, or under `OSNRBENCH_HOME`.
        split: One split or several. By default, all.
        where: Only the rows with these labels, such as `{"format": "16QAM", "osnr_db": "20..25"}`.
        set: Changes to the recipe, such as `{"seed": 7, "distance_km": 480}`.
        workers: How many local processes to use. By default, one per core.
        scheduler: The address of a running Dask scheduler, to use its workers instead.
        features: Costly features, such as "descriptors", that the same workers should make and keep as well.
        device: Where to run split-step propagation, such as "cuda". A GPU is opened by one process only.

    Returns:
        The dataset's folder, which every function takes as `dataset`.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.generate("constellations", "part", "val", {"format": "QPSK", "osnr_db": 15})
        >>> osnrbench.info(folder)["splits"]["val"]["stored"]
        15
    """
    from osnrbench.data.generation.generate import fill
    from osnrbench.data.inputs import Input, check_input, resolve

    source = Source.of(dataset, set)
    for key in where or ():
        if key not in source.recipe.label_variables:
            raise unknown("planned variable", key, source.recipe.label_variables)
    for feature in resolve(features):
        check_input(source.recipe, feature)
    if device != "cpu":
        from osnrbench.evaluation.devices import torch_device

        torch_device(device)  # one that is not there is refused before any work
    if out is not None:
        source = Source(source.recipe, expand(out).absolute())
    elif where:  # an explicit selection reaches past what a folder was first asked for
        source = Source(source.recipe, source.folder)

    splits = source.splits(split)
    fill(source.folder, source.recipe, source.captures(splits, where), workers, scheduler, device)
    for feature in resolve(features):
        Input(source.examples(splits, where), feature).prepare(workers, scheduler)
    return source.folder


def load(
    dataset: Dataset,
    split: Splits = "train",
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    features: InputLike | Sequence[InputLike] = (),
    symbols: int | None = None,
) -> xarray.Dataset:
    """Open a dataset, after generating whatever is missing of it.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        split: One split or several; None for all.
        where: Only the rows with these values, of any per-example variable: a value, a list, or a range such as
            "20..25" or "20..".
        set: Changes to the recipe, such as `{"seed": 7}`.
        features: Variables to add: names such as "radon_48" or "histogram_128", or your own functions of one
            example's complex signal.
        symbols: Cut the symbols to this many, and make every image and feature from those.

    Returns:
        An xarray Dataset along the dimension `example`. Labels are in memory, and arrays are read when they are
        used. `evaluate`, `train` and `compare` take it, or any selection of its examples.

    Example:
        >>> import osnrbench
        >>> data = osnrbench.load("constellations", "val", {"format": "QPSK", "osnr_db": 15}, features="histogram_64")
        >>> data.histogram_64.shape, float(data.osnr_db[0])
        ((15, 64), 15.0)
    """
    from osnrbench.data.inputs import check_input, name_of, resolve, symbol_count
    from osnrbench.data.storage.lazy import lazy_dataset

    source = Source.of(dataset, set)
    symbol_count(source.recipe, symbols)
    added = [feature for feature in resolve(features) if name_of(feature) not in source.recipe.variables]
    for feature in added:
        check_input(source.recipe, feature)
    return lazy_dataset(source.examples(source.splits(split), where), added, symbols)


def verify(dataset: Dataset, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Check what is stored of a dataset: checksums, completeness, labels, values, and the physics of its signals.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        set: Changes to the recipe, as they were given to `generate`.

    Returns:
        A dictionary with `ok`, the `dataset`'s identity, the number of `examples` stored, and `checks`, which has
        `ok` and a line of `detail` for each check.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.generate("constellations", "part", "val", {"format": "QPSK", "osnr_db": 15})
        >>> osnrbench.verify(folder)["checks"]["labels"]
        {'ok': True, 'detail': '15 examples match the plan'}
    """
    from osnrbench.data import verify as checks

    return checks.verify(Source.of(dataset, set))


def plot(
    dataset: Dataset,
    out: AnyPath,
    split: str | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
) -> Path:
    """Draw a gallery of a dataset's examples: images of constellations, or traces and spectra.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        out: A .png, .jpg, .svg or .pdf file.
        split: The split to draw from. By default, the smallest that is stored.
        where: Only the rows with these values, such as `{"link": "480km"}`.
        set: Changes to the recipe, such as `{"distance_km": 480}`.

    Returns:
        The picture's path.

    Example:
        >>> import osnrbench
        >>> osnrbench.plot("constellations", "gallery.png", "val", {"format": "QPSK", "osnr_db": 15}).name
        'gallery.png'
    """
    from osnrbench.evaluation.reports import figures, gallery

    path = expand(out)
    figures.check_picture(path)
    figures.save(gallery.draw(Source.of(dataset, set), split, where or {}), path)
    return path


def publish(
    dataset: Dataset,
    out: AnyPath,
    split: Splits = None,
    url: str | None = None,
    creator: str | Sequence[str] = (),
    licence: str | None = None,
) -> Path:
    """Lay a dataset out as one flat folder of at most 100 files, for Zenodo, Hugging Face or any static host.

    Args:
        dataset: An official name, a recipe file or a dataset folder.
        out: The folder to upload. Running it again on that folder resumes, and adds splits.
        split: One split or several. By default, all that the dataset stands for.
        url: Where the folder will be served, if that is known, for the Croissant metadata.
        creator: Who made the data, for the same. For simulated data the default is the project.
        licence: The licence's address or name, for the same. For simulated data the default is MIT.

    Returns:
        The folder, which also opens as a dataset.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.generate("constellations", "part", "val", {"format": "QPSK", "osnr_db": 15})
        >>> sorted(path.name for path in osnrbench.publish(folder, "upload").iterdir())[:-1]
        ['README.md', 'SHA256SUMS', 'croissant.json', 'labels.csv', 'manifest.json']
    """
    from osnrbench.data.sharing import addresses
    from osnrbench.data.sharing import publish as publishing
    from osnrbench.data.sharing.croissant import Publisher

    source = Source.of(dataset)
    if source.loaded is not None:
        raise OsnrbenchError("publish takes a name, a recipe file or a folder, not loaded rows")
    if url:
        addresses.folders(url)  # a bad address is refused before any work
    publisher = Publisher(url, [creator] if isinstance(creator, str) else creator, licence)
    publishing.publish(source, source.splits(split), expand(out), publisher)
    return expand(out)


def download(name: str, url: str | None = None, split: Splits = None, out: AnyPath | None = None) -> Path:
    """Fetch a published dataset, checking every file. Rows that the folder already holds are kept.

    Args:
        name: The dataset's name.
        url: Where a published folder is served, or the page of a Zenodo record or a Hugging Face dataset. By
            default it is `OSNRBENCH_MIRROR`/name. With neither, the same official dataset is generated here.
        split: One split or several. By default, all that the host has.
        out: The folder to fill. By default it is in the user's cache, or under `OSNRBENCH_HOME`.

    Returns:
        The dataset's folder.

    Example:
        >>> import osnrbench
        >>> osnrbench.download("sequences-guard", split="val").name
        'sequences-guard-v1'
    """
    from osnrbench.data.sharing import download as downloading

    if mirror := os.environ.get("OSNRBENCH_MIRROR"):
        url = url or f"{mirror.rstrip('/')}/{name}"
    if not url:
        catalogue.official(name)
        say("no --from address was given and OSNRBENCH_MIRROR is not set, so the same dataset is generated here")
        return generate(name, out, split)
    splits = [split] if isinstance(split, str) else split or []
    return downloading.download(name, url, splits, expand(out) if out else None)
