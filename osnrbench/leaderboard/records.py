"""What `leaderboard verify` leaves for each table: its seed and costs (.json), and every answer (.npz)."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from osnrbench.data.catalogue import Identity
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Estimates
from osnrbench.files.arrays import read_arrays
from osnrbench.files.atomic import replacing, write_text
from osnrbench.files.strict import Strict, check_format, read_json
from osnrbench.leaderboard import rules
from osnrbench.leaderboard.entries import Costs

FOLDER = "verified"
FORMAT_VERSION = 1
MAX_BYTES = 1 << 30


class Rerun(Strict):
    """How one entry's model fared."""

    digest: str  # of the entry as it was then
    cost: Costs = Costs()  # as measured
    inputs: list[str] | None = None  # that the model was given
    symbols: int | None = None  # likewise
    error: str = ""  # why it did not run


class Record(Strict):
    """One verification of one table."""

    format_version: Literal[1] = 1
    dataset: Identity  # the official one, whose seed was then replaced
    seed: int
    date: str
    entries: dict[str, Rerun]  # by folder name


@dataclass(frozen=True)
class Verification:
    """A record, with the answers of each entry that ran."""

    record: Record
    answers: dict[str, Estimates]  # by folder name, with rows in the split's own order


def _path(root: Path, dataset: Identity) -> Path:
    return root / FOLDER / f"{rules.file_stem(dataset)}.json"


def write(root: Path, verification: Verification) -> None:
    """Replace a table's record. Both files hold the seed, so a pair from two runs is noticed."""
    record = verification.record
    arrays = {"seed": np.array(record.seed)}
    for entry, estimates in verification.answers.items():
        arrays[f"{entry}.osnr_db"] = estimates.osnr_db.astype(np.float32)
        if estimates.format is not None:
            arrays[f"{entry}.format"] = estimates.format.astype("S")
        for label, values in estimates.extras.items():
            arrays[f"{entry}.{label}"] = values.astype(np.float32)
    path = _path(root, record.dataset)
    with replacing(path.with_suffix(".npz")) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    write_text(path, json.dumps(record.model_dump(mode="json"), indent=1) + "\n")


def read(root: Path, dataset: Identity) -> Verification | None:
    """A table's last verification; None if it has had none."""
    path = _path(root, dataset)
    if not path.exists():
        return None
    values = read_json(path, "verification record")
    check_format(values, FORMAT_VERSION, path)
    record = Record.parse(values, path)
    if record.dataset != dataset:
        return None
    arrays = read_arrays(path.with_suffix(".npz"), MAX_BYTES)
    ran = [entry for entry, rerun in record.entries.items() if not rerun.error]
    if arrays.get("seed") != record.seed or any(f"{entry}.osnr_db" not in arrays for entry in ran):
        raise OsnrbenchError(f"{path} and the .npz file beside it come from different runs; verify again")
    return Verification(record, {entry: _answers(arrays, entry) for entry in ran})


def _answers(arrays: dict[str, np.ndarray], entry: str) -> Estimates:
    prefix = f"{entry}."
    columns = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
    osnr_db = columns.pop("osnr_db").astype(float)
    format = columns.pop("format").astype("U") if "format" in columns else None
    return Estimates(osnr_db, format, extras=columns)
