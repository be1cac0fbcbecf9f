"""A dataset as one flat folder of files, which any static host can serve."""

import csv
import json
import shutil
from pathlib import Path

from osnrbench.data.generation.generate import fill
from osnrbench.data.sharing.croissant import LABELS, croissant
from osnrbench.data.source import Source
from osnrbench.data.storage import shards
from osnrbench.data.storage.card import card
from osnrbench.data.storage.folder import check_space, existing
from osnrbench.data.storage.manifest import FILE, to_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, write_text
from osnrbench.progress import bar

CHECKSUMS = "SHA256SUMS"


def publish(source: Source, splits: list[str], out: Path, url: str | None) -> None:
    """Running it again on the same folder resumes, and adds splits."""
    recipe, earlier = source.recipe, existing(out, source.recipe)
    if any((out / split).is_dir() for split in recipe.splits) or out.absolute() == source.folder:
        raise OsnrbenchError(f"{out} is a dataset folder; publish to another folder")
    splits = [
        split for split in recipe.split_names if split in splits or (earlier and split in earlier.requested)
    ] or splits
    whole = fill(source.folder, recipe, source.captures(splits))
    chosen = [shard for shard in whole.shards if shard.split in splits]
    if shards.damaged(source.folder, chosen):
        raise OsnrbenchError(f"{source.folder} has damaged shards; run generate on it first")
    manifest = whole.model_copy(update={"shards": chosen, "requested": {s: to_ranges(whole.stored(s)) for s in splits}})
    pending = [s for s in chosen if not (out / s.file).exists() or shards.sha256(out / s.file) != s.sha256]
    check_space(out, sum(shard.bytes for shard in pending))
    manifest.write(out)
    with bar(sum(shard.bytes for shard in pending), "publishing", "B", unit_scale=True) as progress:
        for shard in pending:
            with replacing(out / shard.file) as temporary:
                shutil.copyfile(shard.path(source.folder), temporary)
            progress.update(shard.bytes)
    with replacing(out / LABELS) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        for shard in chosen:
            labels = shards.contents(out / shard.file, recipe, shard).labels
            if shard is chosen[0]:
                table.writerow([*labels, "split", "file", "row"])
            rows = zip(*(column.tolist() for column in labels.values()), strict=True)
            table.writerows((*row, shard.split, shard.file, place) for place, row in enumerate(rows))
    write_text(out / "README.md", card(recipe))
    checksums = {name: shards.sha256(out / name) for name in (FILE, "README.md", LABELS)} | {
        s.file: s.sha256 for s in chosen
    }
    write_text(out / "croissant.json", json.dumps(croissant(recipe, checksums, url), indent=1) + "\n")
    checksums["croissant.json"] = shards.sha256(out / "croissant.json")
    write_text(out / CHECKSUMS, "".join(f"{checksum}  {name}\n" for name, checksum in checksums.items()))
