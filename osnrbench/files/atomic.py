"""Writing files so that each is either whole or absent, and never over a user's own."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osnrbench.errors import OsnrbenchError

PARTIAL = ".partial"  # the suffix of whatever is still being written


def temporary_name(path: Path) -> Path:
    """A hidden name beside `path` that no other writer uses."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` when the block succeeds, and is removed when it fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(path)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, with the same line ends on every system."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def check_free(folder: Path) -> None:
    """Refuse an output folder that already holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OsnrbenchError(f"{folder} already holds files; choose a new or empty folder")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft whose content appears in `folder`, which must be new or empty, only if the block succeeds."""
    check_free(folder)
    parent = folder.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(suffix=PARTIAL, prefix=".", dir=parent) as temporary:
        draft = Path(temporary, "draft")
        draft.mkdir()
        yield draft
        check_free(folder)
        if folder.exists():  # it may be someone's working directory, so it is filled and not replaced
            for path in draft.iterdir():
                path.rename(folder / path.name)
        else:
            draft.rename(folder)
