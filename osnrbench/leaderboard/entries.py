"""One entry on disk: `submission.json`, `predictions.csv` and perhaps `model.onnx`."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from osnrbench.data.catalogue import Identity
from osnrbench.data.storage import shards
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.running import Run
from osnrbench.files.atomic import write_text
from osnrbench.files.strict import Strict, check_format, read_json
from osnrbench.files.text import check_size
from osnrbench.leaderboard import rules
from osnrbench.training import recipes, saved

METADATA = "submission.json"
PREDICTIONS = "predictions.csv"
MODEL = "model.onnx"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 50 << 20  # GitHub warns of larger files
MAX_SLUG = 60  # characters of a folder's name that come from the entry's


def _one_line(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError(f"{text!r} must be one line, without tabs or other control characters")
    return text


def _web_address(text: str) -> str:
    if text and not re.fullmatch(r"https?://\S+", _one_line(text)):
        raise ValueError(f"{text!r} must be an address that starts with https://, without spaces")
    return text


Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_one_line)]
Address = Annotated[str, StringConstraints(max_length=500), AfterValidator(_web_address)]
Count = Annotated[int, Field(ge=0, le=10**18)] | None


class Costs(Strict):
    """What a model costs, per example. None stands for unknown."""

    flops: Count = None
    feature_flops: Count = None
    parameters: Count = None
    bytes: Count = None  # of the weights

    @classmethod
    def of_run(cls, run: Run) -> "Costs":
        """The costs that were measured while a model ran."""
        feature_flops = None if run.feature_flops is None else round(run.feature_flops)
        if run.cost is None:
            return cls(feature_flops=feature_flops)
        return cls(
            flops=None if run.cost.flops is None else round(run.cost.flops),
            feature_flops=feature_flops,
            parameters=run.cost.parameters,
            bytes=run.cost.bytes,
        )

    def completed_by(self, others: "Costs") -> "Costs":
        """These costs, with each unknown one taken from `others`."""
        return others.model_copy(update=self.model_dump(exclude_none=True))

    @property
    def total_flops(self) -> int | None:
        """The FLOPs from the stored signal to the answer: the features' and the model's."""
        if self.flops is None or self.feature_flops is None:
            return None
        return self.flops + self.feature_flops


class Submission(Strict):
    """What an entrant states. There is no key for a tier: only `leaderboard verify` gives one."""

    format_version: Literal[1] = 1
    name: Line
    authors: list[Line] = Field(min_length=1, max_length=50)
    link: Address = ""
    description: str = Field("", max_length=2000)
    dataset: Identity
    inputs: list[Line] = Field(min_length=1, max_length=20)
    symbols: int | None
    training_data: str = Field(min_length=1, max_length=2000)
    trained_on: Identity | None = None  # known for a model that `train` or `compress` made
    cost: Costs
    model: Line | None  # MODEL, a baseline's name, or None if there is nothing to run
    mae_db: float

    @property
    def folder_name(self) -> str:
        """The dataset and the entry's name in lower-case ASCII, as in "constellations--my-net"."""
        unaccented = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode()
        slug = re.sub(r"[^a-z0-9]+", "-", unaccented.lower()).strip("-")[:MAX_SLUG]
        if not slug:  # the name has no Latin letter or digit
            slug = hashlib.sha256(self.name.encode()).hexdigest()[:12]
        return f"{rules.file_stem(self.dataset)}--{slug}"

    @property
    def baseline(self) -> str | None:
        """The released baseline that this entry runs, if it names one."""
        if self.model is None or self.model == MODEL:
            return None
        return rules.baseline_for(self.model, self.dataset)


def write_metadata(folder: Path, submission: Submission) -> None:
    """Write `submission.json`."""
    values = submission.model_dump(mode="json")
    write_text(folder / METADATA, json.dumps(values, indent=1, ensure_ascii=False) + "\n")


def read(folder: Path) -> Submission:
    """A folder's metadata, once the folder is known to hold what a submission may and nothing else."""
    values = read_json(folder / METADATA, "submission")
    check_format(values, FORMAT_VERSION, folder / METADATA)
    submission = Submission.parse(values, folder / METADATA)
    try:
        _check_files(folder, submission)
        recipe = rules.ranked_recipe(submission.dataset)
        rules.check_inputs(recipe, submission.inputs, submission.symbols)
        if submission.baseline and not recipes.released(submission.baseline):
            raise OsnrbenchError(f"the model must be {MODEL} or a released baseline, not {submission.model!r}")
    except OsnrbenchError as failure:
        raise OsnrbenchError(f"{folder}: {failure}") from None
    return submission


def _check_files(folder: Path, submission: Submission) -> None:
    expected = {METADATA, PREDICTIONS}
    if submission.model == MODEL:
        expected.add(MODEL)
    found = {path.name for path in folder.iterdir()} - {".DS_Store"}
    if found != expected:
        raise OsnrbenchError(f"it must hold exactly {', '.join(sorted(expected))}")
    if any(path.is_symlink() for path in (folder, *folder.iterdir())):
        raise OsnrbenchError("links are not allowed")
    for name in expected:
        if not (folder / name).is_file():
            raise OsnrbenchError(f"{name} must be a file")
        check_size(folder / name, "file", MAX_FILE_BYTES)
    if folder.name != submission.folder_name:
        raise OsnrbenchError(f"the folder must be named {submission.folder_name}")


def digest(folder: Path, submission: Submission) -> str:
    """A hash of all that verification depended on, a baseline's weights included.

    Line ends do not count, since Git changes them on Windows.
    """
    parts = [
        submission.model_dump_json(include={"dataset", "inputs", "symbols", "model", "mae_db"}),
        (folder / PREDICTIONS).read_text(encoding="utf-8-sig", errors="surrogateescape"),
    ]
    if submission.model == MODEL:
        parts.append(shards.sha256(folder / MODEL))
    elif submission.baseline:
        parts.append(saved.read_card(recipes.folder_of(submission.baseline)).weights_sha256)
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()
