"""The static site, and the README's table, from the same records."""

import base64
import hashlib
import re
from importlib import resources
from pathlib import Path
from typing import Any

from osnrbench.data import catalogue
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.reports import figures, report, text
from osnrbench.files.atomic import check_free, write_text
from osnrbench.files.text import read_text
from osnrbench.leaderboard.standings import FAILED, VERIFIED, Entry, ranked, read_board

PAGES = ".osnrbench-site"  # lists the pages of the last build, so that the next can replace them
TABLE = re.compile(r"(<!-- leaderboard -->\n).*?(<!-- /leaderboard -->)", re.DOTALL)
README_ROWS = {"constellations": 100}  # of the other tables, the README shows the best
Board = dict[str, list[Entry]]


def _plain(name: str) -> str:
    """A submitted name as Markdown text."""
    return re.sub(r"[^\w .,-]|_", lambda found: f"&#{ord(found[0])};", name)


def markdown(board: Board) -> str:
    rows = [["Dataset", "Rank", "Model", "MAE, dB (95 %)", "Format accuracy", "FLOPs", "Feature FLOPs"]]
    for dataset, entries in board.items():
        for rank, entry, result in ranked(entries, verified=True)[: README_ROWS.get(dataset, 1)]:
            scores = result.scores
            mae = f"{text.figure('mae_db', scores['mae_db'])} ({text.interval(scores, 'mae_db')})"
            costs = [text.count(scores[key]) for key in ("flops", "feature_flops")]
            accuracy = text.figure("format_accuracy", scores["format_accuracy"])
            rows.append([dataset, str(rank), _plain(entry.submission.name), mae, accuracy, *costs])
    return text.markdown(rows) + "\n"


def _pages(board: Board) -> dict[str, str]:
    script = resources.files("osnrbench.leaderboard").joinpath("templates/sort.js").read_text(encoding="utf-8")
    shared = {
        "datasets": list(board),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }

    def render(template: str, **values: Any) -> str:
        return report.render(template, "osnrbench.leaderboard", **shared, **values)

    pages = {}
    for dataset, entries in board.items():
        for verified in (True, False):
            rows = ranked(entries, verified)
            points = {e.submission.name: (r.total_flops, r.scores["mae_db"]) for _, e, r in rows if r.total_flops}
            pages[f"{dataset}{'' if verified else '.all'}.html"] = render(
                "table.html",
                recipe=catalogue.official(dataset),
                verified=verified,
                rows=rows,
                unverified=sum(entry.tier != VERIFIED for entry in entries),
                failed=[entry for entry in entries if entry.tier == FAILED],
                front=figures.embedded(figures.cost_front(points)) if verified and points else None,
                script=script,
            )
        for entry in entries:
            scores = (entry.rerun or entry.claim).scores
            pages[f"{entry.folder.name}.html"] = render(
                "entry.html", entry=entry, scores=scores, pictures=report.pictures(scores)
            )
    pages["index.html"] = pages[f"{next(iter(board))}.html"]
    return pages


def build(root: Path, out: Path, readme: Path | None = None) -> Path:
    earlier = read_text(out / PAGES, "list of pages", 1 << 24).split() if (out / PAGES).exists() else None
    if earlier is None:
        check_free(out)
    board = read_board(root)
    if not board:
        raise OsnrbenchError(f"{root} holds no submissions")
    if readme:
        content, found = TABLE.subn(lambda m: m[1] + markdown(board) + m[2], read_text(readme, "README", 1 << 24))
        if not found:
            raise OsnrbenchError(f"{readme} has no <!-- leaderboard --> and <!-- /leaderboard --> lines")
        write_text(readme, content)
    pages = _pages(board)
    for stale in out.glob("*.html"):
        if stale.name in (earlier or ()) and stale.name not in pages:
            stale.unlink()
    write_text(out / PAGES, "\n".join(pages))
    for name, page in pages.items():
        write_text(out / name, page)
    return out / "index.html"
