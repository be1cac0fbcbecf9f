"""A dataset as one flat folder of at most 100 files, which Zenodo or any static host can serve."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np

from osnrbench.data.generation.generate import fill
from osnrbench.data.recipe import SPLITS
from osnrbench.data.sharing.croissant import LABELS, Publisher, croissant, shard_column
from osnrbench.data.source import Source
from osnrbench.data.storage import shards
from osnrbench.data.storage.card import card
from osnrbench.data.storage.folder import check_space, existing
from osnrbench.data.storage.manifest import FILE, Manifest, Shard, from_ranges, to_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, write_text
from osnrbench.files.spreadsheet import csv_cell
from osnrbench.progress import bar

CARD = "README.md"
CROISSANT = "croissant.json"
CHECKSUMS = "SHA256SUMS"
MOST_FILES = 100  # in one Zenodo record
MOST_SHARDS = MOST_FILES - len([FILE, CARD, LABELS, CROISSANT, CHECKSUMS])


def grouped(stored: list[Shard]) -> list[list[Shard]]:
    """The shards that go into each published file: one each, unless that would make too many files."""
    if len(stored) <= MOST_SHARDS:
        return [[shard] for shard in stored]
    # Every group reaches this size but the last of each split, so there are at most MOST_SHARDS.
    least_bytes = sum(shard.bytes for shard in stored) / (MOST_SHARDS - len(SPLITS))
    groups: list[list[Shard]] = []
    for split in SPLITS:
        size = least_bytes
        for shard in (shard for shard in stored if shard.split == split):
            if size >= least_bytes:
                groups.append([])
                size = 0
            groups[-1].append(shard)
            size += shard.bytes
    return groups


def _captures(group: list[Shard]) -> np.ndarray:
    return from_ranges([pair for shard in group for pair in shard.captures])


def _place_shards(folder: Path, groups: list[list[Shard]], out: Path, published: Manifest) -> None:
    """Make `out` hold one file per group, and no other. Its manifest is kept true after each, for resuming."""
    wanted = {(group[0].split, tuple(to_ranges(_captures(group)))): group for group in groups}
    broken = shards.damaged(out, published.shards)
    for shard in list(published.shards):
        if shard in broken or wanted.pop((shard.split, tuple(shard.captures)), None) is None:
            published.shards.remove(shard)
            (out / shard.file).unlink(missing_ok=True)

    size = sum(shard.bytes for group in wanted.values() for shard in group)
    check_space(out, size)
    published.write(out)
    with bar(size, "publishing", "B", unit_scale=True) as progress:
        for group in wanted.values():
            if len(group) == 1:
                (shard,) = group
                with replacing(out / shard.file) as temporary:
                    shutil.copyfile(shard.path(folder), temporary)
            else:
                shard, content = shards.recut(folder, published.recipe, group, _captures(group))
                shards.save(out / shard.file, content)
            published.shards.append(shard)
            published.write(out)
            progress.update(sum(part.bytes for part in group))


def _write_labels(out: Path, published: Manifest) -> None:
    """One CSV row per example: its labels, and where its arrays are."""
    with replacing(out / LABELS) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        for shard in published.shards:
            labels = shards.contents(out / shard.file, published.recipe, shard).labels
            if shard is published.shards[0]:
                table.writerow([*labels, "split", shard_column(published.recipe), "row"])
            columns = [
                list(map(csv_cell, column.tolist())) if column.dtype.kind == "U" else column.tolist()
                for column in labels.values()
            ]
            rows = zip(*columns, strict=True)
            table.writerows((*row, shard.split, shard.file, place) for place, row in enumerate(rows))


def _write_metadata(out: Path, published: Manifest, publisher: Publisher) -> None:
    _write_labels(out, published)
    write_text(out / CARD, card(published.recipe))
    checksums = {name: shards.sha256(out / name) for name in (FILE, CARD, LABELS)}
    checksums |= {shard.file: shard.sha256 for shard in published.shards}
    write_text(out / CROISSANT, json.dumps(croissant(published.recipe, checksums, publisher), indent=1) + "\n")
    checksums[CROISSANT] = shards.sha256(out / CROISSANT)
    write_text(out / CHECKSUMS, "".join(f"{checksum}  {name}\n" for name, checksum in checksums.items()))


def publish(source: Source, splits: list[str], out: Path, publisher: Publisher) -> None:
    """Running it again on the same folder resumes, and adds splits."""
    recipe = source.recipe
    earlier = existing(out, recipe)
    if any((out / split).is_dir() for split in recipe.splits) or out.resolve() == source.folder.resolve():
        raise OsnrbenchError(f"{out} is a dataset folder; publish to another folder")
    splits = list(dict.fromkeys([*splits, *(earlier.requested if earlier else ())]))
    whole = fill(source.folder, recipe, source.captures(splits))
    stored = [shard for shard in whole.shards if shard.split in splits]
    if shards.damaged(source.folder, stored):
        raise OsnrbenchError(f"{source.folder} has damaged shards; run verify on it")
    for split in splits:
        if earlier and not np.isin(earlier.stored(split), whole.stored(split)).all():
            raise OsnrbenchError(f"{out} has rows of {split} that {source.folder} lacks; publish to another folder")

    requested = {split: to_ranges(whole.stored(split)) for split in splits}
    published = whole.model_copy(update={"shards": earlier.shards if earlier else [], "requested": requested})
    _place_shards(source.folder, grouped(stored), out, published)
    _write_metadata(out, published, publisher)
