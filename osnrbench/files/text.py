"""Reading a file's text, within a limit on its size."""

from pathlib import Path

from osnrbench.errors import OsnrbenchError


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
