"""Rerunning every runnable entry on a seed that nobody knew when the entries were fixed."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from osnrbench.data.inputs import name_of
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.evaluation.estimator import Estimates
from osnrbench.files.places import AnyPath, expand, home
from osnrbench.leaderboard import entries, records, rules, standings
from osnrbench.leaderboard.entries import Costs, Submission
from osnrbench.leaderboard.records import Record, Rerun, Verification
from osnrbench.leaderboard.standings import ROOT, Entry
from osnrbench.progress import say

LOWEST_SEED = 2**20  # above any that a person would type, and so may have trained on
SEEDS = 2**48  # too many to try them all, and still exact as a JavaScript number
MAX_ERROR_LENGTH = 500  # characters that a record keeps of why an entry did not run


def verify_leaderboard(root: AnyPath = ROOT, dataset: str | Sequence[str] | None = None) -> list[dict[str, Any]]:
    """Draw a new seed, rerun every runnable entry on it, and record the outcome in `root`/verified.

    This is for maintainers. An entry that fails, or passes a limit of time or memory, is recorded as
    having failed, and the others go on.

    Args:
        root: The folder of submissions.
        dataset: The tables to verify; all by default. A superseded version is named as in
            "constellations-field-v1".

    Returns:
        One row per entry of those tables, as from `check_leaderboard`.

    Raises:
        OsnrbenchError: If a submission is malformed, once all the others have been recorded.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.submit(
        ...     "sequences-field", name="Mine", author="Me", training_data="train",
        ...     model="whitened-power-field", root="rerun",
        ... )
        >>> [row["tier"] for row in osnrbench.verify_leaderboard("rerun")]
        ['verified']
    """
    root = expand(root)
    faults: list[str] = []
    submissions = standings.read_submissions(root, faults)
    if dataset:
        names = [dataset] if isinstance(dataset, str) else dataset
        submissions = _of_tables(submissions, names, faults)
    board = standings.read_claims(submissions, faults)

    # Every entry is fixed by its digest before the seed exists.
    digests = {folder: entries.digest(folder, submission) for folder, submission in submissions.items()}
    seed = LOWEST_SEED + secrets.randbelow(SEEDS)
    for table in board.values():
        runnable = [entry for entry in table if entry.submission.model]
        if runnable:
            records.write(root, _verify_table(runnable, digests, seed))

    standings.raise_faults(faults)
    return standings.summary({name: standings.judge(root, table) for name, table in board.items()})


def _of_tables(submissions: dict[Path, Submission], names: Sequence[str], faults: list[str]) -> dict[Path, Submission]:
    """The submissions to the named tables. A bare name means the latest version that has any."""
    tables = {}
    for submission in sorted(submissions.values(), key=lambda submission: submission.dataset.version):
        dataset = submission.dataset
        tables[dataset.name] = dataset
        tables[f"{dataset.name}-v{dataset.version}"] = dataset
    for name in names:
        if name not in tables:
            standings.raise_faults(faults)  # the table's only entries may be among them
            raise unknown("table", name, sorted(set(map(rules.table_name, tables.values()))))
    chosen = [tables[name] for name in names]
    return {folder: submission for folder, submission in submissions.items() if submission.dataset in chosen}


def _verify_table(runnable: list[Entry], digests: dict[Path, str], seed: int) -> Verification:
    dataset = runnable[0].submission.dataset
    recipe = rules.ranked_recipe(dataset).changed({"seed": seed})
    reruns = {}
    answers = {}
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="verify-", dir=home()) as folder:
        # Entries share these signals, and the costly features that are kept beside them.
        source = Source(recipe, Path(folder))
        source.examples([recipe.ranked_split])
        for entry in runnable:
            name = entry.folder.name
            digest = digests[entry.folder]
            say(f"running {name}")
            try:
                reruns[name], answers[name] = _rerun(entry, digest, source)
            except OSError:  # such as a full disk, which is no fault of the entry's
                raise
            except Exception as failure:  # a submitted model can make a library raise anything
                error = " ".join(str(failure).split()) or type(failure).__name__
                reruns[name] = Rerun(digest=digest, error=error[:MAX_ERROR_LENGTH])
                say(f"{name} failed: {reruns[name].error}")
    record = Record(dataset=dataset, seed=seed, date=date.today().isoformat(), entries=reruns)
    return Verification(record, answers)


def _rerun(entry: Entry, digest: str, source: Source) -> tuple[Rerun, Estimates]:
    submission = entry.submission
    with tempfile.TemporaryDirectory(prefix="osnrbench-") as folder:
        # Alone in a folder, an ONNX file cannot take weights from files that its digest does not cover.
        model = submission.baseline or Path(shutil.copy(entry.folder / entries.MODEL, folder))
        try:
            estimator = rules.open_model(model, submission.inputs)
            run = rules.run_ranked(source, estimator, submission.symbols)
        except OsnrbenchError as failure:  # the message is published, so it names no folder of this machine
            raise OsnrbenchError(str(failure).replace(folder + os.sep, "")) from None
    inputs = list(map(name_of, estimator.inputs))
    rerun = Rerun(digest=digest, cost=Costs.of_run(run), inputs=inputs, symbols=run.symbols)
    return rerun, rules.scored(run.estimates, source.recipe)
