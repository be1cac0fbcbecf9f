"""A dataset folder's table of contents."""

from __future__ import annotations

import json
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from osnrbench.data.catalogue import Identity, identity
from osnrbench.data.recipe import Recipe
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import write_text
from osnrbench.files.strict import Strict, check_format, read_json

if TYPE_CHECKING:
    import numpy as np

FILE = "manifest.json"
FORMAT_VERSION = 1
GENERATOR = 1  # raised with any change to the physics, so that one folder never mixes two
MAX_MANIFEST_BYTES = 256 << 20

Ranges = list[tuple[Annotated[int, Field(ge=0)], int]]  # half-open runs of capture numbers


def to_ranges(numbers: np.ndarray) -> Ranges:
    """Rising numbers as runs."""
    import numpy as np

    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1) if len(numbers) else []
    return [(int(run[0]), int(run[-1]) + 1) for run in runs]


def from_ranges(ranges: Ranges) -> np.ndarray:
    """The numbers that runs hold, rising."""
    import numpy as np

    return np.sort(np.concatenate([np.arange(0), *(np.arange(*pair) for pair in ranges)]))


class Shard(Strict):
    """The record of one file of examples."""

    split: str
    file: str = Field(pattern=r"^[a-z-]+-[0-9a-f]{8}-[0-9]{8}\.h5$")  # no folder part, and unique in a dataset
    captures: Ranges = Field(min_length=1)
    bytes: int = Field(ge=0)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")

    @property
    def count(self) -> int:
        """How many captures it holds."""
        return sum(stop - start for start, stop in self.captures)

    def path(self, folder: Path) -> Path:
        """In its split's folder; or, in a published folder, beside the manifest."""
        return folder / self.file if (folder / self.file).exists() else folder / self.split / self.file


def shard_name(recipe: Recipe, split: str, first: int) -> str:
    """A shard is named after its split, its recipe and its first capture."""
    return f"{split}-{recipe.digest[:8]}-{first:08d}.h5"


def shard_pattern(split: str = "*", digest: str = "?" * 8) -> str:
    """A glob for the names that `shard_name` gives."""
    return f"{split}-{digest[:8]}-{'[0-9]' * 8}.h5"


def lost_manifest(folder: Path, state: str = "is gone") -> OsnrbenchError | None:
    """The error for a folder with shards that no manifest vouches for; None if it has no shards."""
    if not any(folder.glob(shard_pattern())) and not any(folder.glob(f"*/{shard_pattern()}")):
        return None
    return OsnrbenchError(
        f"{folder} has shards, but its {FILE}, which held their recipe and checksums, {state}; restore that file "
        "from a copy, or delete the folder and generate, download or import the dataset again"
    )


class Manifest(Strict):
    """The recipe, what was asked of the folder, and the shards that it holds."""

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
        """The manifest of an empty folder."""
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
        """A folder's manifest. If that is lost, the error says what to do."""
        if not (folder / FILE).exists():
            raise lost_manifest(folder) or OsnrbenchError(f"{folder} is not a dataset folder: it has no {FILE}")
        try:
            values = read_json(folder / FILE, "manifest", MAX_MANIFEST_BYTES)
        except OsnrbenchError as failure:
            remedy = OsnrbenchError(f"{failure}; restore that file, or delete it to start again")
            raise lost_manifest(folder, "is cut short or damaged") or remedy from None
        return cls.of_values(values, folder / FILE)

    @classmethod
    def of_values(cls, values: object, source: object) -> Manifest:
        """Check the JSON that came from `source`, a path or an address."""
        check_format(values, FORMAT_VERSION, source)
        return cls.parse(values, source)

    def write(self, folder: Path) -> None:
        self.shards.sort(key=lambda shard: shard.file)
        write_text(folder / FILE, json.dumps(self.model_dump(mode="json"), indent=1) + "\n")

    def only(self, shard: Shard) -> Manifest:
        """A copy that lists one shard, which is all that a task on that shard needs."""
        return self.model_copy(update={"shards": [shard], "requested": {}})

    def request(self, split: str, numbers: np.ndarray) -> None:
        """Add captures to what the folder stands for."""
        import numpy as np

        self.requested[split] = to_ranges(np.union1d(from_ranges(self.requested.get(split, [])), numbers))

    def of(self, split: str) -> list[Shard]:
        """A split's shards."""
        return [shard for shard in self.shards if shard.split == split]

    def stored(self, split: str) -> np.ndarray:
        """The numbers of a split's stored captures."""
        return from_ranges([pair for shard in self.of(split) for pair in shard.captures])

    def examples(self, split: str) -> int:
        """How many of a split's examples are stored."""
        return sum(shard.count for shard in self.of(split)) * self.recipe.rows_per_capture
