"""What `leaderboard verify` leaves for each dataset: its seed (.json) and every answer on it (.npz)."""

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
from osnrbench.leaderboard.submissions import Cost

FOLDER = "verified"
MAX_BYTES = 1 << 30


class Rerun(Strict):
    digest: str  # of the entry as it was then
    cost: Cost = Cost()  # measured
    error: str = ""  # why it did not run


class Record(Strict):
    format_version: Literal[1] = 1
    dataset: Identity  # the official one
    seed: int
    date: str
    entries: dict[str, Rerun]


@dataclass(frozen=True)
class Verification:
    record: Record
    answers: dict[str, Estimates]  # by entry, in the plan's order


def write(root: Path, verification: Verification) -> None:
    path = root / FOLDER / f"{verification.record.dataset.name}.json"
    arrays = {"seed": np.array(verification.record.seed)}
    for name, estimates in verification.answers.items():
        arrays[f"{name}.osnr_db"] = estimates.osnr_db.astype(np.float32)
        if estimates.format is not None:
            arrays[f"{name}.format"] = estimates.format.astype("S")
    with replacing(path.with_suffix(".npz")) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    write_text(path, json.dumps(verification.record.model_dump(mode="json"), indent=1) + "\n")


def read(root: Path, dataset: Identity) -> Verification | None:
    path = root / FOLDER / f"{dataset.name}.json"
    if not path.exists():
        return None
    values = read_json(path, "verification record")
    check_format(values, 1, path)
    record, arrays = Record.parse(values, path), read_arrays(path.with_suffix(".npz"), MAX_BYTES)
    ran = [name for name, rerun in record.entries.items() if not rerun.error]
    if arrays.get("seed") != record.seed or any(f"{name}.osnr_db" not in arrays for name in ran):
        raise OsnrbenchError(f"{path} and the .npz file beside it come from different runs; verify again")
    answers = {}
    for name in ran:
        format = arrays.get(f"{name}.format")
        answers[name] = Estimates(
            arrays[f"{name}.osnr_db"].astype(float), None if format is None else format.astype("U")
        )
    return Verification(record, answers) if record.dataset == dataset else None
