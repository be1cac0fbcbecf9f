"""Rerunning every runnable entry on a seed that nobody knew when the entries were fixed."""

import secrets
import tempfile
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from osnrbench.api import scoring
from osnrbench.data import catalogue
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.places import home
from osnrbench.leaderboard import records, submissions
from osnrbench.leaderboard.records import Record, Rerun, Verification
from osnrbench.leaderboard.standings import read_entries
from osnrbench.progress import say


def verify(root: Path, datasets: Sequence[str]) -> None:
    board = read_entries(root)
    for name in datasets:
        if name not in board:
            raise unknown("table", name, board)
    digests = {e.folder: submissions.digest(e.folder, e.submission) for entries in board.values() for e in entries}
    seed = 2**20 + secrets.randbelow(2**48)
    home().mkdir(parents=True, exist_ok=True)
    for name in datasets or board:
        official, reruns, answers = catalogue.official(name), {}, {}
        runnable = [entry for entry in board[name] if entry.submission.model]
        if not runnable:
            continue
        with tempfile.TemporaryDirectory(prefix="verify-", dir=home()) as folder:
            source = Source(official.changed({"seed": seed}), Path(folder))
            source.examples([official.ranked_split])  # first, so that a full disk is never blamed on an entry
            for entry in runnable:
                key, digest = entry.folder.name, digests[entry.folder]
                say(f"running {key}")
                try:
                    model, inputs = entry.submission.runnable(entry.folder)
                    _, _, run = scoring.run_model(
                        source, official.ranked_split, {}, model, inputs, entry.submission.symbols
                    )
                except OsnrbenchError as failure:
                    reruns[key] = Rerun(digest=digest, error=str(failure)[:500])
                else:
                    reruns[key], answers[key] = (Rerun(digest=digest, cost=submissions.measured(run)), run.estimates)
        record = Record(dataset=catalogue.identity(official), seed=seed, date=date.today().isoformat(), entries=reruns)
        records.write(root, Verification(record, answers))
