"""The geometry of a plot of error against cost, in a figure or on a page: its front, and where the names go."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# Lengths are in pixels of a 12 px font, with y counted from the top.
CHARACTER_WIDTH = 6.6  # a little over the mean of a sans-serif font
LABEL_HEIGHT = 14
POINT_RADIUS = 5
LONGEST_NAME = 26  # characters
GAPS = (8, 16, 28, 42, 58, 76, 96, 120, 150)  # to try between a point and its name
DIRECTIONS_DEG = (0, 180, 45, -45, 135, -135, 90, -90, 20, -20, 160, -160, 70, -70, 110, -110)

Point = tuple[float, float]


@dataclass(frozen=True)
class Label:
    """A name's place, and where the line from its point ends."""

    text: str
    x: float
    y: float  # of its middle
    alignment: str  # SVG's text-anchor: whether x is its start, middle or end
    anchor: Point


def front(points: Iterable[Point]) -> list[Point]:
    """The points (cost, error) that no other beats in both, cheapest first."""
    best: list[Point] = []
    for flops, mae_db in sorted(points):
        if not best or mae_db < best[-1][1]:
            best.append((flops, mae_db))
    return best


def shortened(name: str, longest: int = LONGEST_NAME) -> str:
    """A name without its middle if it is long, since variants of a model differ at their ends."""
    if len(name) <= longest:
        return name
    return name[: longest // 2 - 1] + "…" + name[-(longest // 2) :]


def place_labels(names: Sequence[str], points: Sequence[Point], taken: np.ndarray) -> list[Label | None]:
    """The nearest free place for each point's name, first come first served; None where there is no room.

    `taken` is (row, column), true for the pixels that no name may cover. It is filled in as names are placed.
    """
    for x, y in points:
        taken[_box(x - POINT_RADIUS, y, 2 * POINT_RADIUS, 2 * POINT_RADIUS)] = True
    written = np.zeros_like(taken)  # where names are, which no line may cross
    return [_claim_place(shortened(name), point, taken, written) for name, point in zip(names, points, strict=True)]


def _claim_place(name: str, point: Point, taken: np.ndarray, written: np.ndarray) -> Label | None:
    width = CHARACTER_WIDTH * len(name)
    for gap in GAPS:
        for angle in map(math.radians, DIRECTIONS_DEG):
            x = point[0] + gap * math.cos(angle)
            y = point[1] - gap * math.sin(angle)
            # The name lies beyond the anchor: right of it, left of it, or centred above or below it.
            sideways = int(np.sign(round(math.cos(angle), 3)))
            left = x - width * (1 - sideways) / 2
            middle = y - LABEL_HEIGHT / 2 * math.sin(angle)
            if left < 0 or left + width >= taken.shape[1] or not LABEL_HEIGHT < middle < len(taken) - LABEL_HEIGHT:
                continue
            box = _box(left, middle, width, LABEL_HEIGHT)
            line = np.linspace(point[1], y, gap).astype(int), np.linspace(point[0], x, gap).astype(int)
            if taken[box].any() or written[line].any():
                continue
            taken[box] = True
            taken[line] = True
            written[box] = True
            alignment = {1: "start", 0: "middle", -1: "end"}[sideways]
            return Label(name, round(x, 1), round(middle, 1), alignment, (round(x, 1), round(y, 1)))
    return None


def _box(left: float, middle: float, width: float, height: float) -> tuple[slice, slice]:
    """A rectangle's rows and columns of pixels."""
    return slice(round(middle - height / 2), round(middle + height / 2)), slice(round(left), round(left + width))
