"""Turning measured examples into a dataset folder, whole or not at all."""

import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from osnrbench.data import plan
from osnrbench.data.kinds.measured import STEP
from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.recipe import SPLITS, Recipe
from osnrbench.data.storage import shards
from osnrbench.data.storage.card import card
from osnrbench.data.storage.manifest import Manifest
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.features import blind_snr
from osnrbench.files.atomic import new_folder, write_text
from osnrbench.signals.formats import ordered

PACKED_BITS = 16
SIDE_INFORMATION = ("baud_gbd", "hybrid_error_deg")  # other settings, such as an attenuation, may give the label away


@dataclass(frozen=True)
class Capture:
    """The examples that were cut from one file, with that file's labels."""

    file: str  # its name as the dataset will show it, and publish it
    split: str
    osnr_db: float
    format: str
    examples: np.ndarray  # complex, (example, symbol), at any scale; every capture has the same number of symbols
    snr_db: float | np.ndarray  # of the file, or of each example
    snr_error_db: float | np.ndarray = 0.0  # likewise
    recognised: bool | np.ndarray = True  # likewise: whether the format was found blindly, and not only stated
    carrier_recovered: bool | None = None
    settings: Mapping[str, float] = field(default_factory=dict)  # every capture has the same keys


def _packed(capture: Capture) -> bytes:
    """A capture's examples, each at unit power, as the shards store them."""
    power = np.mean(abs(capture.examples) ** 2, axis=1, keepdims=True)
    if not (np.isfinite(power) & (power > 0)).all():
        raise OsnrbenchError(f"{capture.file} has symbols that are not finite, or a stretch of zeros")
    scaled = np.ascontiguousarray(capture.examples / np.sqrt(power), np.complex64)
    return quantise(scaled, STEP, PACKED_BITS).astype("<i2").tobytes()


class _Spool:
    """Packed examples in temporary files. Shards must wait for the recipe's hash, which needs every capture."""

    def __init__(self, signals: Mapping[str, IO[bytes]]) -> None:
        self.signals = signals  # by split
        self.blind_snrs: dict[str, list[np.ndarray]] = defaultdict(list)
        self.snrs_db: dict[str, list[float]] = defaultdict(list)
        self.files: dict[str, dict[str, Any]] = {}  # by checksum
        self.lengths: set[int] = set()
        self.recovered: set[bool | None] = set()

    def add(self, capture: Capture) -> None:
        if capture.split not in SPLITS:
            raise unknown(f"split of {capture.file}", capture.split, SPLITS)
        count, length = capture.examples.shape
        self.lengths.add(length)
        if len(self.lengths) > 1:
            raise OsnrbenchError(f"the examples of {capture.file} differ in length from those before it")
        content = _packed(capture)
        checksum = hashlib.sha256(content).hexdigest()
        if checksum in self.files:
            raise OsnrbenchError(f"{capture.file} holds the same symbols as {self.files[checksum]['file']}")

        self.signals[capture.split].write(content)
        self.snrs_db[capture.split] += np.broadcast_to(capture.snr_db, count).tolist()
        measures = [np.broadcast_to(one, count) for one in (capture.recognised, capture.snr_db, capture.snr_error_db)]
        for recognised, snr_db, error_db in zip(*measures, strict=True):
            values = blind_snr.values(capture.format if recognised else None, snr_db, error_db)
            self.blind_snrs[capture.split].append(values)
        self.recovered.add(capture.carrier_recovered)
        self.files[checksum] = {
            "file": capture.file,
            "split": capture.split,
            "osnr_db": float(capture.osnr_db),
            "format": capture.format,
            "settings": {name: float(value) for name, value in capture.settings.items()},
            "examples": count,
            "sha256": checksum,
        }

    def recipe(self, name: str, description: str) -> Recipe:
        files = list(self.files.values())
        if not files:
            raise OsnrbenchError("there are no captures to store")
        labels = {
            format: [one["osnr_db"] for one in files if one["format"] == format]
            for format in ordered(one["format"] for one in files)
        }
        values = {
            "name": re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-_")[:64] or "measured",
            "version": 1,
            "seed": 0,
            "description": description,
            "ranked_split": "test" if "test" in self.snrs_db else "",
            "side_information": [key for key in SIDE_INFORMATION if key in files[0]["settings"]],
            "formats": {format: (min(osnrs_db), max(osnrs_db)) for format, osnrs_db in labels.items()},
            "splits": {split: {"captures": len(rows), "osnr": "measured"} for split, rows in self.snrs_db.items()},
            "link": {},
            "measured": {
                "symbols": min(self.lengths),
                "recovered": next(iter(self.recovered)) if len(self.recovered) == 1 else None,
                "files": files,
            },
        }
        return Recipe.parse(values, name)

    def write_split(self, folder: Path, manifest: Manifest, split: str) -> None:
        recipe = manifest.recipe
        signal = recipe.variables["symbols"]
        numbers = np.arange(recipe.captures(split))
        snrs_db = np.array(self.snrs_db[split], float)
        blind_snrs = np.array(self.blind_snrs[split])
        per_shard = shards.captures_that_fit(recipe)
        self.signals[split].seek(0)
        for part in np.split(numbers, range(per_shard, len(numbers), per_shard)):
            counts = np.frombuffer(self.signals[split].read(len(part) * signal.bytes), "<i2")
            rows = plan.table(recipe, split, part)
            rows["snr_db"] = snrs_db[part]
            rows["blind_snr"] = blind_snrs[part]
            rows["symbols"] = counts.reshape(len(part), *signal.shape)
            manifest.shards.append(shards.draft(folder, recipe, split, part, rows).keep(folder))
        manifest.request(split, numbers)


def write(out: Path, name: str, captures: Iterable[Capture], description: str = "Measured captures.") -> Recipe:
    """Store captures in the new or empty folder `out`. Only one is in memory at a time, and an error leaves nothing."""
    with new_folder(out) as draft, ExitStack() as stack:
        spool = _Spool({split: stack.enter_context(tempfile.TemporaryFile(dir=draft)) for split in SPLITS})
        for capture in captures:
            spool.add(capture)
        manifest = Manifest.new(spool.recipe(name, description))
        for split in manifest.recipe.split_names:
            spool.write_split(draft, manifest, split)
        manifest.write(draft)
        write_text(draft / "README.md", card(manifest.recipe))
    return manifest.recipe
