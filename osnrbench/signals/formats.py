"""Modulation formats: a name and its points. Nothing here needs NumPy, so reading a recipe stays instant."""

import cmath
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from osnrbench.errors import OsnrbenchError, unknown

# Paper 2's six formats. A model that gives six scores gives them in this order.
FORMATS = ("QPSK", "8QAM", "16QAM", "32QAM", "64QAM", "128QAM")


@dataclass(frozen=True)
class Format:
    """A constellation. Its points may have any scale, since they are brought to unit power where they are used."""

    name: str
    points: tuple[complex, ...]

    @property
    def bits(self) -> float:
        """The entropy without shaping, in bits per symbol."""
        return math.log2(len(self.points))


def qam_points(side: int, corner: int = 0) -> tuple[complex, ...]:
    """A side × side grid of odd integers, without `corner` × `corner` points at each corner."""
    levels = range(1 - side, side, 2)
    corners_begin = side - 2 * corner
    return tuple(complex(i, q) for i in levels for q in levels if min(abs(i), abs(q)) < corners_begin)


def psk_points(order: int) -> tuple[complex, ...]:
    """Equally spaced points on the unit circle, the first at 1."""
    return tuple(cmath.exp(2j * math.pi * step / order) for step in range(order))


# The outer ring of the star lies where all nearest neighbours are equally far apart.
_STAR = qam_points(2) + tuple((1 + math.sqrt(3)) * turn for turn in (1, 1j, -1, -1j))

# Plans, tables and legends follow this order, so a new format goes at the end.
_KNOWN = {
    format.name: format
    for format in (
        Format("QPSK", qam_points(2)),
        Format("8QAM", _STAR),
        Format("16QAM", qam_points(4)),
        Format("32QAM", qam_points(6, corner=1)),
        Format("64QAM", qam_points(8)),
        Format("128QAM", qam_points(12, corner=2)),
        Format("256QAM", qam_points(16)),
        Format("BPSK", (1, -1)),
        Format("8PSK", psk_points(8)),
    )
}


def known() -> list[str]:
    """The names of the built-in formats. A recipe can add its own, under `[points]`."""
    return list(_KNOWN)


def named(name: str) -> Format:
    """The built-in format of this name."""
    if name not in _KNOWN:
        raise unknown("format", name, _KNOWN)
    return _KNOWN[name]


def ordered(names: Iterable[str]) -> tuple[str, ...]:
    """The distinct names: built-in formats in their own order, then the others alphabetically."""
    distinct = {str(name) for name in names}
    built_in = [name for name in _KNOWN if name in distinct]
    return (*built_in, *sorted(distinct - set(built_in)))


def _bare(text: str) -> str:
    """A format's name in capitals, without spaces, dashes or a prefix for dual polarisation."""
    bare = re.sub(r"[\s_‐-―-]", "", text.upper())
    bare = re.sub(r"^(DP|PM|PDM)", "", bare)
    bare = re.sub(r"^(QAM|PSK)(\d+)$", r"\2\1", bare)
    return {"4QAM": "QPSK", "4PSK": "QPSK", "2PSK": "BPSK"}.get(bare, bare)


def spelled(text: str, others: Iterable[str] = ()) -> str | None:
    """The name that `text` means, such as "16QAM" for "16-qam", "QAM16" or "DP-16QAM"; None if it means none.

    `others` are names beyond the built-in ones, such as those of a recipe.
    """
    names = [*others, *_KNOWN]
    if text in names:
        return text
    return next((name for name in names if _bare(name) == _bare(text)), None)


def own_format(name: str, pairs: Iterable[tuple[float, float]]) -> Format:
    """A user's format from its (I, Q) pairs."""
    if taken := spelled(name):
        raise OsnrbenchError(f"{name} is the built-in format {taken}; give your points another name")
    points = tuple(complex(i, q) for i, q in pairs)
    if len(set(points)) < len(points):
        raise OsnrbenchError(f"the format {name} lists a point twice")
    return Format(name, points)
