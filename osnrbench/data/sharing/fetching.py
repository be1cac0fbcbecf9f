"""Fetching one file over HTTP, with retries that a busy host can pace."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

import osnrbench
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing
from osnrbench.progress import say

ATTEMPTS = 4
FIRST_PAUSE_S = 0.5  # doubled after each attempt
LONGEST_PAUSE_S = 600  # a host that asks for more is better tried another time
TIMEOUT_S = 30
CHUNK_BYTES = 1 << 20
ABSENT = (401, 403, 404, 410)  # statuses that another attempt would not change


class NotThere(OsnrbenchError):
    """The host has no such file, or will not give it."""


class _WrongContent(Exception):
    """What arrived is not the file that the manifest describes."""


def _attempt(url: str, path: Path, sha256: str | None, limit_bytes: int, advance: Callable[[int], Any]) -> None:
    """The file gets its name only once it is whole and its checksum is right."""
    headers = {"User-Agent": f"osnrbench/{osnrbench.__version__}"}
    digest = hashlib.sha256()
    received = 0
    try:
        with (
            requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response,
            replacing(path) as temporary,
            temporary.open("wb") as file,
        ):
            response.raise_for_status()
            for chunk in response.iter_content(CHUNK_BYTES):
                received += len(chunk)
                advance(len(chunk))
                if received > limit_bytes:
                    raise _WrongContent("it is larger than it should be")
                digest.update(chunk)
                file.write(chunk)
            if sha256 and digest.hexdigest() != sha256:
                raise _WrongContent("its checksum is wrong")
    except Exception:
        advance(-received)
        raise


def _asked_pause_s(response: requests.Response | None) -> float:
    """The Retry-After header, which holds seconds or a date; 0 if there is none that can be read."""
    try:
        return 0.0 if response is None else Retry().parse_retry_after(response.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return 0.0


def fetch(
    url: str, path: Path, limit_bytes: int, sha256: str | None = None, advance: Callable[[int], Any] = lambda _: None
) -> None:
    """Save `url` as `path`. `advance` is told of every byte that arrives, and of those that are thrown away."""
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return _attempt(url, path, sha256, limit_bytes, advance)
        except (requests.RequestException, _WrongContent) as failure:
            reason = f"{failure!s:.200}"
            response = failure.response if isinstance(failure, requests.RequestException) else None
        if response is not None and response.status_code in ABSENT:
            raise NotThere(f"cannot download {url}: {reason}")
        if attempt == ATTEMPTS:
            raise OsnrbenchError(f"cannot download {url}: {reason}")
        pause_s = max(FIRST_PAUSE_S * 2 ** (attempt - 1), _asked_pause_s(response))
        if pause_s > LONGEST_PAUSE_S:
            raise OsnrbenchError(
                f"cannot download {url}: the host asks for a pause of {pause_s / 60:.0f} minutes; "
                "run this again then, and it resumes"
            )
        say(f"{path.name}: {reason}; trying again in {pause_s:.3g} s")
        time.sleep(pause_s)
