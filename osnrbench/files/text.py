"""Reading a file's text, within a limit on its size."""

import math
from pathlib import Path

from osnrbench.errors import OsnrbenchError

# What editors, spreadsheets and instruments write. With more candidates, one µ in a table reads as Chinese.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def check_size(path: Path, what: str, limit_bytes: int) -> None:
    """Refuse a missing or oversized file before any of it is read."""
    if not path.is_file():
        raise OsnrbenchError(f"{what} {path} is not a file")
    if path.stat().st_size > limit_bytes:
        raise OsnrbenchError(f"{what} {path} is larger than the limit of {limit_bytes / 2**20:g} MiB")


def read_text(path: Path, what: str, limit_bytes: int) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line ending in a line feed."""
    from charset_normalizer import from_bytes

    check_size(path, what, limit_bytes)
    # The library ranks by likeness to prose, which a table is not. Bytes do not form UTF-8 by chance.
    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
    text = str(max(readings, key=lambda reading: reading.multi_byte_usage, default="\0"))
    del readings  # they hold the bytes
    if "\0" in text:
        raise OsnrbenchError(f"{what} {path} is not text in UTF-8, UTF-16 or Windows-1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")
