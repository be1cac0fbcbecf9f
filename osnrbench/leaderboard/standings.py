"""Every entry's scores, tier and rank, recomputed from predictions. Nothing is simulated."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from osnrbench.api import scoring
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError
from osnrbench.files.places import AnyPath, expand
from osnrbench.leaderboard import entries, records, rules
from osnrbench.leaderboard.entries import Costs, Submission
from osnrbench.leaderboard.results import Draw, Result

ROOT = "leaderboard"  # the folder of submissions, in a checkout
VERIFIED = "verified"
SELF_REPORTED = "self-reported"
FAILED = "failed verification"

# By how many standard errors a rerun may exceed its claim. An honest entry fails once in 30,000 draws.
STANDARD_ERRORS = 4
STATED_MAE_TOLERANCE_DB = 1e-5  # predictions and the stated MAE are both rounded to 1e-6 dB


@dataclass(frozen=True)
class Entry:
    """A submission, and what verification has found of it."""

    folder: Path
    submission: Submission
    claim: Result  # its own predictions, on the public seed
    tier: str = SELF_REPORTED
    remark: str = ""  # the reason for the tier
    record: records.Record | None = None  # the verification that ran it as it now is
    rerun: Result | None = None  # its model's answers there

    @property
    def _outcome(self) -> records.Rerun:
        return self.record.entries[self.folder.name] if self.record else records.Rerun(digest="")

    @property
    def inputs(self) -> list[str]:
        """What its model was given when it was rerun; or else what the entrant states."""
        return self._outcome.inputs or self.submission.inputs

    @property
    def symbols(self) -> int | None:
        """How many symbols its model was given, likewise."""
        return self._outcome.symbols or self.submission.symbols

    @property
    def measured(self) -> Costs:
        """The costs that verification measured."""
        return self._outcome.cost

    @property
    def costs(self) -> Costs:
        """Measured costs wherever they exist, and the entrant's statement for the rest."""
        return self.measured.completed_by(self.submission.cost)


Board = dict[str, list[Entry]]  # by table name


@dataclass(frozen=True)
class Place:
    """One row of a table."""

    rank: int
    entry: Entry
    result: Result


def read_submissions(root: Path, faults: list[str]) -> dict[Path, Submission]:
    """The metadata of every folder that keeps the rules. What is wrong with the others is added to `faults`."""
    if not root.is_dir():
        raise OsnrbenchError(f"there is no folder of submissions {root}; run this in a checkout, or give --root")
    submissions = {}
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name == records.FOLDER or folder.name.startswith("."):
            continue
        try:
            submissions[folder] = entries.read(folder)
        except OsnrbenchError as failure:
            faults.append(str(failure))
    return submissions


def read_claims(submissions: dict[Path, Submission], faults: list[str]) -> Board:
    """The entries whose predictions give the MAE that they state. The others are added to `faults`."""
    board: Board = {}
    draws: dict[str, Draw] = {}
    for folder, submission in submissions.items():
        table = rules.table_name(submission.dataset)
        if table not in draws:
            draws[table] = Draw(Source.of(table))
        try:
            claim = _claim(folder, submission, draws[table])
        except OsnrbenchError as failure:
            faults.append(str(failure))
        else:
            board.setdefault(table, []).append(Entry(folder, submission, claim))
    return dict(sorted(board.items()))


def _claim(folder: Path, submission: Submission, draw: Draw) -> Result:
    split = draw.source.recipe.ranked_split
    _, estimates = scoring.read_predictions(draw.source, split, {}, folder / entries.PREDICTIONS)
    claim = Result(submission.name, draw, estimates)
    if abs(claim.mae_db - submission.mae_db) > STATED_MAE_TOLERANCE_DB:
        raise OsnrbenchError(f"{folder} states mae_db {submission.mae_db}, but its predictions give {claim.mae_db:.6f}")
    return claim


def raise_faults(faults: Collection[str]) -> None:
    """One error for all faulty submissions, if there are any."""
    if faults:
        raise OsnrbenchError("; ".join(faults))


def judge(root: Path, table: list[Entry]) -> list[Entry]:
    """A table's entries, each with the tier that the last verification gives it."""
    dataset = table[0].submission.dataset
    verification = records.read(root, dataset)
    if verification is None:
        return table
    draw = Draw(Source.of(rules.table_name(dataset), {"seed": verification.record.seed}))
    return [_judged(entry, verification, draw) for entry in table]


def _judged(entry: Entry, verification: records.Verification, draw: Draw) -> Entry:
    record = verification.record
    outcome = record.entries.get(entry.folder.name)
    if outcome is None or entry.submission.model is None:
        return entry
    if outcome.digest != entries.digest(entry.folder, entry.submission):
        return replace(entry, remark="It has changed since it was last verified.")
    if outcome.error:
        return replace(entry, tier=FAILED, remark=f"It did not run: {outcome.error}", record=record)

    claim = entry.claim
    rerun = Result(claim.name, draw, verification.answers[entry.folder.name])
    allowed_db = STANDARD_ERRORS * math.hypot(claim.standard_error_db, rerun.standard_error_db)
    tier = VERIFIED if rerun.mae_db - claim.mae_db <= allowed_db else FAILED
    remark = (
        f"It claimed an MAE of {claim.mae_db:.3f} dB, and gave {rerun.mae_db:.3f} dB "
        f"on seed {record.seed}, drawn on {record.date}."
    )
    return replace(entry, tier=tier, remark=remark, record=record, rerun=rerun)


def read_board(root: Path) -> Board:
    """Every table, judged. Any fault in any submission is an error."""
    faults: list[str] = []
    board = read_claims(read_submissions(root, faults), faults)
    raise_faults(faults)
    return {name: judge(root, table) for name, table in board.items()}


def ranked(table: list[Entry], verified: bool) -> list[Place]:
    """The verified entries on their reruns, or all that have not failed on their claims, best first.

    Going down the table, an entry joins the group above it unless the 95 % interval of its paired difference
    from that group's best entry excludes zero. A group shares its best entry's rank.
    """
    if verified:
        results = [(entry, entry.rerun) for entry in table if entry.rerun and entry.tier == VERIFIED]
    else:
        results = [(entry, entry.claim) for entry in table if entry.tier != FAILED]
    results.sort(key=lambda pair: pair[1].mae_db)

    places: list[Place] = []
    leader = None
    for position, (entry, result) in enumerate(results, start=1):
        if leader is None or not result.minus(leader.result).is_tie:
            leader = Place(position, entry, result)
        places.append(Place(leader.rank, entry, result))
    return places


def summary(board: Board) -> list[dict[str, Any]]:
    """One row per entry, as `check_leaderboard` describes them."""
    return [
        {
            "dataset": entry.submission.dataset.name,
            "version": entry.submission.dataset.version,
            "entry": entry.folder.name,
            "tier": entry.tier,
            "claimed_mae_db": entry.claim.mae_db,
            "verified_mae_db": entry.rerun.mae_db if entry.rerun else None,
            "remark": entry.remark,
        }
        for table in board.values()
        for entry in table
    ]


def check_leaderboard(root: AnyPath = ROOT) -> list[dict[str, Any]]:
    """Check every submission against the rules, and recompute its score from its predictions.

    No model is run, and no signal is simulated.

    Args:
        root: The folder of submissions.

    Returns:
        One row per entry, with its `dataset`, `version`, `entry` (the folder's name), `tier`, `claimed_mae_db`,
        `verified_mae_db` (None unless its model was rerun) and `remark`, the reason for its tier.

    Raises:
        OsnrbenchError: If any submission breaks a rule. The message names each such folder.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.submit(
        ...     "sequences-guard", name="Mine", author="Me", training_data="train",
        ...     model="whitened-power", root="checked",
        ... )
        >>> [(row["entry"], row["tier"]) for row in osnrbench.check_leaderboard("checked")]
        [('sequences-guard--mine', 'self-reported')]
    """
    return summary(read_board(expand(root)))
