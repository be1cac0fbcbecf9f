"""The one error that users are meant to see, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Sequence


class OsnrbenchError(Exception):
    """Bad input or a failed job. The message is one line and names the cause."""


def unknown(what: str, name: object, known: Iterable[str]) -> OsnrbenchError:
    """An error for a name that is not among `known`, with the closest one or else the whole list."""
    names = list(known)
    lower = {candidate.lower(): candidate for candidate in names}
    close = difflib.get_close_matches(str(name).lower(), lower, n=1)
    hint = f"did you mean {lower[close[0]]!r}?" if close else f"choose from {', '.join(names) or 'nothing'}"
    return OsnrbenchError(f"unknown {what} {name!r}; {hint}")


def some(items: Sequence[object], most: int = 3) -> str:
    """The first few of `items`, quoted, for a message."""
    return ", ".join(repr(str(item)[:60]) for item in items[:most]) + (", ..." if len(items) > most else "")
