"""Every entry's scores, tier and rank, recomputed from predictions. Nothing is simulated."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from osnrbench.api import scoring
from osnrbench.data import catalogue
from osnrbench.data.plan import Table
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import intervals
from osnrbench.evaluation.estimator import Estimates
from osnrbench.evaluation.metrics import Scores
from osnrbench.leaderboard import records, submissions
from osnrbench.leaderboard.submissions import Cost, Submission

STANDARD_ERRORS = 4  # by which a rerun may exceed its claim
VERIFIED, SELF_REPORTED, FAILED = "verified", "self-reported", "failed verification"


@dataclass(frozen=True)
class Result:
    scores: Scores
    resampled_mae: np.ndarray  # on resamples that all results of one draw share
    captures: int

    @property
    def standard_error(self) -> float:
        return intervals.standard_error(self.resampled_mae, self.captures)

    @property
    def total_flops(self) -> int | None:
        parts = self.scores["flops"], self.scores["feature_flops"]
        return None if None in parts else sum(parts)


@dataclass(frozen=True)
class Entry:
    folder: Path
    submission: Submission
    claim: Result
    rerun: Result | None = None
    tier: str = SELF_REPORTED
    remark: str = ""


def _result(submission: Submission, source: Source, labels: Table, estimates: Estimates, cost: Cost) -> Result:
    scores = scoring.scores_of(submission.name, source, source.recipe.ranked_split, labels, estimates)
    bootstrap = intervals.Bootstrap(labels["capture"])
    (resampled,) = bootstrap.means([abs(estimates.osnr_db - labels["osnr_db"])])
    return Result(scores | cost.model_dump() | {"symbols": submission.symbols}, resampled, bootstrap.units())


def read_entries(root: Path) -> dict[str, list[Entry]]:
    """The claims, by dataset. Any fault in any submission is an error."""
    if not root.is_dir():
        raise OsnrbenchError(f"there is no folder of submissions {root}; run this in a checkout, or give --root")
    board: dict[str, list[Entry]] = {}
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and folder.name != records.FOLDER and not folder.name.startswith("."):
            submission = submissions.read(folder)
            source = Source.of(submission.dataset.name)
            answers = scoring.read_predictions(source, source.recipe.ranked_split, {}, folder / submissions.PREDICTIONS)
            claim = _result(submission, source, *answers, submission.cost)
            if abs(claim.scores["mae_db"] - submission.mae_db) > 1e-5:
                raise OsnrbenchError(
                    f"{folder} states mae_db {submission.mae_db}, but its predictions give {claim.scores['mae_db']:.6f}"
                )
            board.setdefault(source.recipe.name, []).append(Entry(folder, submission, claim))
    return dict(sorted(board.items()))


def _judged(entry: Entry, verification: records.Verification, fresh: Source, labels: Table) -> Entry:
    name, record = entry.folder.name, verification.record
    if name not in record.entries or not entry.submission.model:
        return entry
    if record.entries[name].digest != submissions.digest(entry.folder, entry.submission):
        return replace(entry, remark="Changed since it was last verified.")
    if record.entries[name].error:
        return replace(entry, tier=FAILED, remark=f"It did not run: {record.entries[name].error}")
    rerun = _result(entry.submission, fresh, labels, verification.answers[name], record.entries[name].cost)
    claimed, found = entry.claim.scores["mae_db"], rerun.scores["mae_db"]
    holds = found - claimed <= STANDARD_ERRORS * np.hypot(entry.claim.standard_error, rerun.standard_error)
    remark = (
        f"It claimed an MAE of {claimed:.3f} dB, and gave {found:.3f} dB on seed {record.seed}, drawn on {record.date}."
    )
    return replace(entry, rerun=rerun, tier=VERIFIED if holds else FAILED, remark=remark)


def read_board(root: Path) -> dict[str, list[Entry]]:
    """The claims, each judged against the last verification of its dataset."""
    board = read_entries(root)
    for name, entries in board.items():
        if verification := records.read(root, catalogue.identity(catalogue.official(name))):
            fresh = Source.of(name, {"seed": verification.record.seed})
            labels = fresh.labels(fresh.recipe.ranked_split)
            board[name] = [_judged(entry, verification, fresh, labels) for entry in entries]
    return board


def ranked(entries: list[Entry], verified: bool) -> list[tuple[int, Entry, Result]]:
    """The verified entries on their rerun, or all that have not failed on their claims, best first.

    An entry shares the rank of its group's leader unless a paired bootstrap of captures tells them apart.
    """
    if verified:
        pairs = [(entry, entry.rerun) for entry in entries if entry.rerun and entry.tier == VERIFIED]
    else:
        pairs = [(entry, entry.claim) for entry in entries if entry.tier != FAILED]
    out: list[tuple[int, Entry, Result]] = []
    for place, (entry, result) in enumerate(sorted(pairs, key=lambda pair: pair[1].scores["mae_db"]), 1):
        if out:
            rank, _, leader = out[out[-1][0] - 1]
            gap = result.scores["mae_db"] - leader.scores["mae_db"]
            ends = intervals.around(gap, result.resampled_mae - leader.resampled_mae, result.captures)
            place = rank if not ends or ends[0] <= 0 else place
        out.append((place, entry, result))
    return out
