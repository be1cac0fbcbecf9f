"""Where things live on disk, and how files get there whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from osnrbench.errors import OsnrbenchError

PARTIAL = ".partial"


def bundled(name: str) -> Path:
    """The `datasets` or `baselines` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / name


def home() -> Path:
    """The folder of named datasets."""
    if chosen := os.environ.get("OSNRBENCH_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("osnrbench")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` when the block succeeds, and is removed when it fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def check_size(path: Path, what: str, limit_bytes: int) -> None:
    """Refuse a missing or oversized file before any of it is read."""
    if not path.is_file():
        raise OsnrbenchError(f"{what} {path} is not a file")
    if path.stat().st_size > limit_bytes:
        raise OsnrbenchError(f"{what} {path} is larger than the limit of {limit_bytes / 2**20:g} MiB")


def read_text(path: Path, what: str, limit_bytes: int) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    check_size(path, what, limit_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OsnrbenchError(f"{what} {path} is not UTF-8 text; save it as UTF-8") from None


def check_free(folder: Path) -> None:
    """Refuse an output folder that already holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OsnrbenchError(f"{folder} already holds files; choose a new or empty folder")
