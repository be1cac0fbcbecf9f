"""The official datasets, and the identity by which any dataset is recognised.

`datasets/NAME.toml` is a dataset's current version. Earlier ones stay official, as `datasets/superseded/NAME-vK.toml`.
"""

import re
from functools import cache
from pathlib import Path

from osnrbench.data.recipe import Recipe
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.places import bundled, home
from osnrbench.files.strict import Strict, read_toml

SUPERSEDED = "superseded"


class Identity(Strict):
    """What tells one dataset from every other."""

    name: str
    version: int
    seed: int
    recipe_sha256: str
    official: bool  # the recipe is exactly a bundled one, seed included

    def __str__(self) -> str:
        suffix = "" if self.official else f", seed {self.seed}, unofficial recipe {self.recipe_sha256[:8]}"
        return f"{self.name} v{self.version}{suffix}"


def names() -> list[str]:
    """The official datasets. Each name means its current version."""
    return sorted(path.stem for path in bundled("datasets").glob("*.toml"))


def superseded_names() -> list[str]:
    """The earlier versions, such as "constellations-field-v1"."""
    return sorted(path.stem for path in (bundled("datasets") / SUPERSEDED).glob("*.toml"))


def split_version(name: str) -> tuple[str, int | None]:
    """("constellations", 1) for "constellations-v1". Any name but an official one's is left whole."""
    parts = re.fullmatch(r"(.+)-v([1-9][0-9]{0,3})", name)
    return (parts[1], int(parts[2])) if parts and parts[1] in names() else (name, None)


def versions(name: str) -> list[int]:
    """The official versions of a dataset, rising; none if it is not official."""
    return list(range(1, official(name).version + 1)) if name in names() else []


def name_of(name: str, version: int) -> str:
    """The DATASET argument that means this version: the bare name, unless the version is superseded."""
    versioned = f"{name}-v{version}"
    return versioned if versioned in superseded_names() else name


def file_of(name: str, version: int, suffix: str) -> Path:
    """Where a version's ".toml", ".fingerprint.json" or ".floor.json" is, or would be."""
    stem = name_of(name, version)
    folder = bundled("datasets") if stem == name else bundled("datasets") / SUPERSEDED
    return folder / f"{stem}{suffix}"


def read_recipe(path: Path) -> Recipe:
    """Any recipe file."""
    return Recipe.parse(read_toml(path, "recipe"), path)


@cache
def official(name: str, version: int | None = None) -> Recipe:
    """An official recipe: the current version, unless `version` or a name such as "NAME-v1" asks for another."""
    name, named_version = split_version(name)
    version = version or named_version
    if name not in names():
        raise unknown("dataset", name, names())
    if version is None:
        return read_recipe(bundled("datasets") / f"{name}.toml")
    if version not in versions(name):
        raise OsnrbenchError(f"this release has {name} up to version {versions(name)[-1]}, not version {version}")
    return read_recipe(file_of(name, version, ".toml"))


def identity(recipe: Recipe) -> Identity:
    """A recipe's identity, whether it is official or not."""
    has_namesake = recipe.version in versions(recipe.name)
    return Identity(
        name=recipe.name,
        version=recipe.version,
        seed=recipe.seed,
        recipe_sha256=recipe.digest,
        official=has_namesake and official(recipe.name, recipe.version).digest == recipe.digest,
    )


def default_folder(recipe: Recipe) -> Path:
    """Where a dataset is kept unless the user names a folder."""
    suffix = "" if identity(recipe).official else f"-{recipe.digest[:12]}"
    return home() / f"{recipe.name}-v{recipe.version}{suffix}"
