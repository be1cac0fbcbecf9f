"""One recipe, run on one selection of rows, into one folder. The same job resumes there, and no other may."""

import hashlib
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from osnrbench.data import catalogue
from osnrbench.data.selection import Where
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import write_text
from osnrbench.files.locks import holds_other_files, locked
from osnrbench.files.strict import read_json
from osnrbench.progress import say
from osnrbench.training import architectures, data, making, models, saved
from osnrbench.training.data import LabelledInputs
from osnrbench.training.own import NOTHING, Own, fingerprint, is_module
from osnrbench.training.recipes import Baseline

JOB = "job.json"
CHECKPOINT = "checkpoint.safetensors"
# The parts of a job's identity, and what a user would call each.
PARTS = {
    "recipe": "other settings",
    "dataset": "another dataset",
    "where": "other rows",
    "rows": "other rows",
    "original": "another model to start from",
    "module": "another module",
    "inputs": "other input functions",
}

Gather = Callable[[], tuple[LabelledInputs, LabelledInputs]]


def original_of(recipe: Baseline, own: Own = NOTHING) -> tuple[saved.Card, saved.Weights] | None:
    """The saved model that a recipe starts from, if any."""
    if recipe.start_from is None:
        if recipe.compression and not is_module(own.module):
            raise OsnrbenchError("compression needs start_from, the model to compress")
        return None
    card, weights = models.read(recipe.start_from)
    if architectures.classical(card.recipe.architecture):
        raise OsnrbenchError(f"{card.name} is a classical estimator, with no weights to compress or fine-tune")
    if card.recipe.is_int8:
        raise OsnrbenchError(f"{card.name} is quantised, which is the last step; start from {card.recipe.start_from}")
    both_own = card.recipe.is_own and recipe.is_own  # a class may have moved; its weights' shapes are checked
    for key in ("input", "side", "targets") if both_own else ("architecture", "input", "side", "targets"):
        if getattr(card.recipe, key) != getattr(recipe, key):
            raise OsnrbenchError(f"{card.name} has {key} {getattr(card.recipe, key)}, not {getattr(recipe, key)}")
    return card, weights


def _own_parts(recipe: Baseline, own: Own, gather: Gather) -> dict[str, str]:
    """What tells a user's code from other code of the same name."""
    parts = {}
    if own.features:
        training = gather()[0]
        checksums = [hashlib.sha256(training.inputs[key].tobytes()).hexdigest() for key in own.features]
        parts["inputs"] = " ".join(checksums)
    if recipe.is_own:
        parts["module"] = fingerprint(own.module, with_weights=bool(recipe.compression and not recipe.start_from))
    return parts


def _difference(stored: Any, job: dict[str, Any], out: Path) -> str | None:
    """In what a folder's job differs from this one, if it does."""
    if not isinstance(stored, dict):
        raise OsnrbenchError(f"{out / JOB} is damaged; choose another folder with --out")
    # A job of an earlier release lacks the newer keys of a recipe, and has no hash of its rows.
    stored = {"rows": job["rows"], **stored}
    stored["recipe"] = Baseline.parse(stored.get("recipe"), out / JOB).model_dump(mode="json")
    return next((words for key, words in PARTS.items() if stored.get(key) != job.get(key)), None)


def _is_done(out: Path, job: dict[str, Any], gather: Gather) -> bool:
    """Whether `out` has this job's model. Another job's work, or files that are no job's, are refused."""
    if not (out / JOB).exists():
        if holds_other_files(out):
            raise OsnrbenchError(f"{out} already holds files; choose a new or empty folder with --out")
        return False
    is_done = (out / saved.CARD).exists()
    if is_done or (out / CHECKPOINT).exists():
        stored = read_json(out / JOB, "job file")
        difference = _difference(stored, job, out)
        if not difference and "rows" not in stored and _examples_used(out) != len(gather()[0]):
            difference = PARTS["rows"]
        if difference:
            raise OsnrbenchError(f"{out} holds a model made with {difference}; choose another folder with --out")
    return is_done


def _examples_used(out: Path) -> int:
    if (out / saved.CARD).exists():
        return saved.read_card(out).trained_on.examples
    from osnrbench.training.checkpoints import card_of

    return card_of(out / CHECKPOINT).trained_on.examples


def run(
    name: str,
    recipe: Baseline,
    source: Source,
    where: Where,
    out: Path,
    gather: Gather | None = None,
    own: Own = NOTHING,
    device: str | None = None,
) -> Path:
    """Make a model in `out`. The same job resumes there, or returns at once; anything else there is refused.

    `gather` replaces the recipe's training and validation rows. It must take its own from those that `where`
    chooses, but for the key "fold", which only describes it.
    """
    data.check_fit(source, recipe, own)
    original = original_of(recipe, own)
    gather = cache(gather or partial(data.gather, source, recipe, where, own))
    chosen = {key: value for key, value in where.items() if key != "fold"}
    job = {
        "recipe": recipe.model_dump(mode="json"),
        "dataset": catalogue.identity(source.recipe).model_dump(),
        "where": data.described(where),
        "rows": data.rows_checksum(source, recipe, chosen),
        "original": original[0].weights_sha256 if original else None,
        **_own_parts(recipe, own, gather),
    }
    job = json.loads(json.dumps(job))

    if _is_done(out, job, gather):
        if recipe.is_own:
            say(f"{out} already holds the model of this job; to train from other weights, choose another folder")
    else:
        training, validation = gather()
        card = data.blank_card(name, source, recipe, where, training, own)
        with locked(out, wait=False):
            if not _is_done(out, job, gather):  # another run may have come and gone meanwhile
                write_text(out / JOB, json.dumps(job, indent=1) + "\n")
                saved.save(
                    out, *making.make(card, training, validation, original, out / CHECKPOINT, own.module, device)
                )
                (out / CHECKPOINT).unlink(missing_ok=True)
    models.remember(saved.read_card(out), own)
    return out
