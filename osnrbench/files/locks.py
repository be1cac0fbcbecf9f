"""Sole use of a folder, for a dataset or a model that is being written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import PARTIAL
from osnrbench.progress import say

LOCK = ".osnrbench.lock"


def holds_other_files(folder: Path) -> bool:
    """Whether anything is there but a lock and the temporary files of an interrupted run."""
    if not folder.exists():
        return False
    if not folder.is_dir():
        return True
    return any(path.name != LOCK and path.suffix != PARTIAL for path in folder.iterdir())


@contextmanager
def locked(folder: Path, wait: bool) -> Iterator[None]:
    """Make `folder` and hold its lock. If another run holds it, `wait` for that run, or else refuse."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if not wait:
            raise OsnrbenchError(f"another run is writing to {folder}") from None
        say(f"another run is writing to {folder}; waiting for it")
        lock.acquire()
    except (OSError, NotImplementedError) as failure:
        raise OsnrbenchError(f"cannot lock {folder} ({failure}); choose a folder on another file system") from None
    try:
        yield
    finally:
        lock.release()
