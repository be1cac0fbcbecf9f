"""A dataset folder's table of contents."""

from __future__ import annotations

import json
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from osnrbench.data.catalogue import Identity, identity
from osnrbench.data.recipe import Recipe
from osnrbench.files.places import write_text
from osnrbench.files.strict import Strict, check_format, read_json

if TYPE_CHECKING:
    import numpy as np

FILE = "manifest.json"
FORMAT_VERSION = 1
GENERATOR = 1  # raised with any change to the physics, so that one folder never mixes two
MAX_MANIFEST_BYTES = 256 << 20

Ranges = list[tuple[Annotated[int, Field(ge=0)], int]]  # half-open runs of capture numbers


def to_ranges(numbers: np.ndarray) -> Ranges:
    import numpy as np

    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1) if len(numbers) else []
    return [(int(run[0]), int(run[-1]) + 1) for run in runs]


def from_ranges(ranges: Ranges) -> np.ndarray:
    import numpy as np

    return np.sort(np.concatenate([np.arange(0), *(np.arange(*pair) for pair in ranges)]))


class Shard(Strict):
    split: str
    file: str = Field(pattern=r"^[a-z-]+-[0-9a-f]{8}-[0-9]{8}\.h5$")  # no folder part, and unique in a dataset
    captures: Ranges = Field(min_length=1)
    bytes: int = Field(ge=0)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")

    @property
    def count(self) -> int:
        return sum(stop - start for start, stop in self.captures)

    def path(self, folder: Path) -> Path:
        """In its split's folder; or, in a published folder, beside the manifest."""
        return folder / self.file if (folder / self.file).exists() else folder / self.split / self.file


def shard_name(recipe: Recipe, split: str, first: int) -> str:
    return f"{split}-{recipe.digest[:8]}-{first:08d}.h5"


class Manifest(Strict):
    format_version: Literal[1]
    generator: int
    identity: Identity
    recipe: Recipe
    libraries: dict[str, str]
    requested: dict[str, Ranges]  # what the folder holds once every run on it has finished
    shards: list[Shard]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.identity.recipe_sha256 != self.recipe.digest:
            raise ValueError("the recipe was edited after the data were generated")
        stored: dict[str, Ranges] = {}
        for shard in self.shards:
            if shard.file != shard_name(self.recipe, shard.split, shard.captures[0][0]):
                raise ValueError(f"shard {shard.file} is misnamed")
            stored.setdefault(shard.split, []).extend(shard.captures)
        for split, ranges in [*stored.items(), *self.requested.items()]:
            if split not in self.recipe.splits:
                raise ValueError(f"split {split!r} is not in the recipe")
            edges = [edge for pair in sorted(ranges) for edge in pair] + [self.recipe.captures(split)]
            if edges != sorted(edges):
                raise ValueError(f"captures of {split} overlap or lie outside the recipe")
        return self

    @classmethod
    def new(cls, recipe: Recipe) -> Manifest:
        libraries = {name: metadata.version(name) for name in ("osnrbench", "numpy", "scipy", "numba", "h5py")}
        return cls(
            format_version=1,
            generator=GENERATOR,
            identity=identity(recipe),
            recipe=recipe,
            libraries=libraries,
            requested={},
            shards=[],
        )

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        values = read_json(folder / FILE, "manifest", MAX_MANIFEST_BYTES)
        check_format(values, FORMAT_VERSION, folder / FILE)
        return cls.parse(values, folder / FILE)

    def write(self, folder: Path) -> None:
        self.shards.sort(key=lambda shard: shard.file)
        write_text(folder / FILE, json.dumps(self.model_dump(mode="json"), indent=1) + "\n")

    def of(self, split: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.split == split]

    def stored(self, split: str) -> np.ndarray:
        return from_ranges([pair for shard in self.of(split) for pair in shard.captures])

    def examples(self, split: str) -> int:
        return sum(shard.count for shard in self.of(split)) * self.recipe.rows_per_capture
