"""Writing the site to a folder, and the leaders to the README."""

import re
from pathlib import Path

from osnrbench.errors import OsnrbenchError, some
from osnrbench.files.atomic import check_free, replacing, write_text
from osnrbench.files.places import AnyPath, expand
from osnrbench.files.text import read_text
from osnrbench.leaderboard.site import tables
from osnrbench.leaderboard.site.pages import Files, Site, verified_rankings
from osnrbench.leaderboard.standings import ROOT, read_board

LIST_OF_FILES = ".osnrbench-site"  # what the last build wrote, which alone the next may replace
README_TABLE = re.compile(r"(<!-- leaderboard -->\n).*?(<!-- /leaderboard -->)", re.DOTALL)
WEB_ADDRESS = re.compile(r"https?://[^\s{}\\\"<>]+")
MAX_TEXT_BYTES = 1 << 24


def build_leaderboard(
    out: AnyPath, root: AnyPath = ROOT, readme: AnyPath | None = None, repository: str | None = None
) -> Path:
    """Build the static site: the tables, a page for each entry, and the manual.

    The manual is that of the installed version. Its Python reference needs the extra `site`.

    Args:
        out: The site's folder: new, empty, or one that an earlier build wrote.
        root: The folder of submissions.
        readme: A Markdown file whose table of leaders, between `<!-- leaderboard -->` and
            `<!-- /leaderboard -->`, is refreshed too.
        repository: The web address of the repository. Without it, no page links there.

    Returns:
        The site's front page.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.submit(
        ...     "sequences-guard", name="Mine", author="Me", training_data="train",
        ...     model="whitened-power", root="shown",
        ... )
        >>> osnrbench.build_leaderboard("my-site", root="shown").name
        'index.html'
    """
    out = expand(out)
    earlier = _earlier_files(out)
    if repository is not None:
        if not WEB_ADDRESS.fullmatch(repository):
            raise OsnrbenchError(f"the repository must be an address that starts with https://, not {repository!r}")
        repository = repository.rstrip("/").removesuffix(".git")
    readme_text = "" if readme is None else _read_readme(expand(readme))

    board = read_board(expand(root))
    if not board:
        raise OsnrbenchError(f"{root} holds no submissions")
    rankings = verified_rankings(board)
    _write(out, Site(rankings, repository).files(), earlier)
    if readme is not None:
        table = tables.leaders(rankings)
        write_text(expand(readme), README_TABLE.sub(lambda marks: marks[1] + table + marks[2], readme_text))
    return out / "index.html"


def _read_readme(path: Path) -> str:
    content = read_text(path, "README", MAX_TEXT_BYTES)
    if not README_TABLE.search(content):
        raise OsnrbenchError(f"{path} has no <!-- leaderboard --> and <!-- /leaderboard --> lines")
    return content


def _earlier_files(out: Path) -> set[str]:
    """What the last build wrote and is still there. A folder that no build wrote must be empty."""
    if not (out / LIST_OF_FILES).exists():
        check_free(out)
        return set()
    listed = read_text(out / LIST_OF_FILES, "list of pages", MAX_TEXT_BYTES).splitlines()
    present = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    return present.intersection(listed)


def _write(out: Path, files: Files, earlier: set[str]) -> None:
    if foreign := [name for name in files if name not in earlier and (out / name).exists()]:
        raise OsnrbenchError(f"{out} holds {some(foreign)}, which no build wrote; move that, or choose a new folder")
    for stale in earlier.difference(files):
        (out / stale).unlink()
    write_text(out / LIST_OF_FILES, "\n".join(files))  # first, so that an interrupted build can be repeated
    for name, content in files.items():
        with replacing(out / name) as temporary:
            temporary.write_bytes(content.encode() if isinstance(content, str) else content)
