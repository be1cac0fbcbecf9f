"""The one error that users are meant to see, and the wording that its messages share."""

import difflib
from collections.abc import Iterable, Sequence

QUOTED_CHARACTERS = 60  # of one item in a message


class OsnrbenchError(Exception):
    """Bad input or a failed job. The message is one line and names the cause.

    Example:
        >>> import osnrbench
        >>> try:
        ...     osnrbench.info("constelations")
        ... except osnrbench.OsnrbenchError as error:
        ...     print(error)
        unknown dataset 'constelations'; did you mean 'constellations'?
    """


def unknown(what: str, name: object, known: Iterable[str]) -> OsnrbenchError:
    """An error for a name that is not among `known`, with the closest one or else the whole list."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    closest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if closest:
        return OsnrbenchError(f"unknown {what} {name!r}; did you mean {by_lower_case[closest[0]]!r}?")
    return OsnrbenchError(f"unknown {what} {name!r}; choose from {', '.join(names) or 'nothing'}")


def some(items: Sequence[object], most: int = 3) -> str:
    """The first few of `items`, quoted, for a message."""
    quoted = [repr(str(item)[:QUOTED_CHARACTERS]) for item in items[:most]]
    return ", ".join(quoted) + (", ..." if len(items) > most else "")
