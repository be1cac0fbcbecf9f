"""One entry on disk: `submission.json`, `predictions.csv` and perhaps `model.onnx`."""

import hashlib
import json
import re
import shutil
import tempfile
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from osnrbench.api import scoring
from osnrbench.api.models import load_model
from osnrbench.data import catalogue
from osnrbench.data.catalogue import Identity
from osnrbench.data.inputs import check_input, symbol_count
from osnrbench.data.recipe import Recipe
from osnrbench.data.source import Source
from osnrbench.data.storage import shards
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import predictions as files
from osnrbench.evaluation.estimator import Estimates
from osnrbench.evaluation.running import Run
from osnrbench.files.atomic import PARTIAL, write_text
from osnrbench.files.strict import Strict, check_format, read_json
from osnrbench.files.text import check_size
from osnrbench.training import recipes, saved

METADATA, PREDICTIONS, MODEL = "submission.json", "predictions.csv", "model.onnx"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 50 << 20

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\p{Cc}]*$")]
Count = Annotated[int, Field(ge=0, le=10**18)] | None


class Cost(Strict):
    flops: Count = None
    feature_flops: Count = None
    parameters: Count = None


class Submission(Strict):
    """What an entrant states. There is no key for a tier: only `leaderboard verify` gives one."""

    format_version: Literal[1] = 1
    name: Line
    authors: list[Line] = Field(min_length=1, max_length=50)
    link: str = Field("", max_length=500, pattern=r"^(https?://[^\s\p{Cc}]+)?$")
    description: str = Field("", max_length=2000)
    dataset: Identity
    inputs: list[Line] = Field(min_length=1, max_length=20)
    symbols: int | None
    training_data: str = Field(min_length=1, max_length=2000)
    cost: Cost
    model: Line | None  # MODEL, a baseline's name, or nothing to run
    mae_db: float

    @property
    def folder_name(self) -> str:
        plain = unicodedata.normalize("NFKD", self.name).encode("ascii", "ignore").decode().lower()
        slug = re.sub(r"[^a-z0-9]+", "-", plain).strip("-")[:60] or hashlib.sha256(self.name.encode()).hexdigest()[:12]
        return f"{self.dataset.name}--{slug}"

    def runnable(self, folder: Path) -> tuple[Any, list[str] | None]:
        """The `model` and `inputs` arguments that run this entry."""
        return (folder / MODEL, self.inputs) if self.model == MODEL else (self.model, None)


def measured(run: Run) -> Cost:
    flops, parameters = (round(run.cost.flops), run.cost.parameters) if run.cost else (None, None)
    return Cost(flops=flops, feature_flops=round(run.feature_flops), parameters=parameters)


def ranked_recipe(identity: Identity) -> Recipe:
    recipe = catalogue.official(identity.name)
    if identity != catalogue.identity(recipe):
        raise OsnrbenchError(f"entries are ranked on the official {catalogue.identity(recipe)}, not on {identity}")
    if not recipe.ranked_split:
        raise OsnrbenchError(f"{recipe.name} is a control, on which nobody is ranked")
    return recipe


def _check_rules(submission: Submission) -> None:
    recipe = ranked_recipe(submission.dataset)
    for name in submission.inputs:
        check_input(recipe, name)
    most = symbol_count(recipe, None)
    if most and (symbol_count(recipe, submission.symbols) or 0) > most:
        raise OsnrbenchError(f"ranked entries see at most {most:,} symbols, not {submission.symbols:,}")
    if submission.model not in (None, MODEL) and not recipes.released(submission.model or ""):
        raise OsnrbenchError(
            f"the model must be an ONNX file or a released baseline, not {submission.model!r}; see `osnrbench export`"
        )


def read(folder: Path) -> Submission:
    """A folder's metadata, once the folder is known to hold what a submission may and nothing else."""
    values = read_json(folder / METADATA, "submission")
    check_format(values, FORMAT_VERSION, folder / METADATA)
    submission = Submission.parse(values, folder / METADATA)
    expected = {METADATA, PREDICTIONS, *([MODEL] if submission.model == MODEL else [])}
    try:
        if {path.name for path in folder.iterdir() if path.name != ".DS_Store"} != expected:
            raise OsnrbenchError(f"it must hold exactly {', '.join(sorted(expected))}")
        if any(path.is_symlink() for path in (folder, *folder.iterdir())):
            raise OsnrbenchError("links are not allowed")
        for name in expected:
            check_size(folder / name, "file", MAX_FILE_BYTES)
        if folder.name != submission.folder_name:
            raise OsnrbenchError(f"the folder must be named {submission.folder_name}")
        _check_rules(submission)
    except OsnrbenchError as failure:
        raise OsnrbenchError(f"{folder}: {failure}") from None
    return submission


def digest(folder: Path, submission: Submission) -> str:
    """Changes with anything that verification depended on, a baseline's weights included, but not with line ends."""
    parts = [submission.model_dump_json(include={"dataset", "inputs", "symbols", "model", "mae_db"})]
    parts.append((folder / PREDICTIONS).read_text(encoding="utf-8-sig"))
    if submission.model == MODEL:
        parts.append(shards.sha256(folder / MODEL))
    elif submission.model:
        parts.append(saved.read_card(recipes.folder_of(submission.model)).weights_sha256)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def submit(root: Path, dataset: str, facts: dict[str, Any], predictions: Path | None, model: str | None) -> Path:
    """Write a new submission under `root`. A model is run, for its cost and, if none are given, its predictions."""
    if predictions is None and model is None:
        raise OsnrbenchError("give predictions, a model or both")
    source = Source.of(dataset)
    source, identity = Source(source.recipe, source.folder), catalogue.identity(source.recipe)
    split, is_onnx = ranked_recipe(identity).ranked_split, model is not None and Path(model).suffix.lower() == ".onnx"
    if is_onnx:
        check_size(Path(str(model)), "ONNX file", MAX_FILE_BYTES)
    estimator = None if model is None else load_model(model, facts["inputs"] if is_onnx else None)
    if not (inputs := list(estimator.inputs) if estimator else facts["inputs"]):
        raise OsnrbenchError("say what the model read with --input, such as radon_32, symbols or samples")
    symbols = symbol_count(source.recipe, facts["symbols"] or (estimator.symbols if estimator else None))
    values = facts | {"dataset": identity, "inputs": inputs, "symbols": symbols, "model": MODEL if is_onnx else model}
    submission = Submission.parse(values | {"mae_db": 0}, "submission")
    _check_rules(submission)
    folder = root / submission.folder_name
    if folder.exists():
        raise OsnrbenchError(f"{folder} exists; choose another name, or delete it to replace the entry")

    if predictions is not None:
        labels, estimates = scoring.read_predictions(source, split, {}, predictions)
    if estimator:
        _, labels, run = scoring.run_model(source, split, {}, estimator, symbols=symbols)
        estimates = run.estimates if predictions is None else estimates
        values["cost"] = measured(run) if run.cost else values["cost"]
    submission = Submission.parse(
        values | {"mae_db": round(float(abs(estimates.osnr_db - labels["osnr_db"]).mean()), 6)}, "submission"
    )
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL, ".", root) as temporary:
        draft = Path(temporary, folder.name)
        files.write(draft / PREDICTIONS, labels["id"], Estimates(estimates.osnr_db, estimates.format))
        write_text(
            draft / METADATA, json.dumps(submission.model_dump(mode="json"), indent=1, ensure_ascii=False) + "\n"
        )
        if is_onnx:
            shutil.copyfile(str(model), draft / MODEL)
        draft.rename(folder)
    return folder
