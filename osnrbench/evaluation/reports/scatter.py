"""The geometry of a plot of error against cost, in a figure or on a page: its front, and where the names go."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# Lengths are in pixels of a 12 px font, with y counted from the top.
CHARACTER_WIDTH = 6.6  # a little over the mean of a sans-serif font
LABEL_HEIGHT = 14
POINT_RADIUS = 4
CLEARANCE = 16  # between a name and the other points, so that it is plain whose name it is
MOST_NAMES = 40  # more would not fit
LONGEST_NAME = 26  # characters
GAPS = (9, 20, 34, 48, 62, 78, 96, 116, 140, 170)  # to try between a point and its name
DIRECTIONS_DEG = (0, 180, 45, -45, 135, -135, 80, -80, 100, -100, 90, -90, 20, -20, 160, -160, 65, -65, 115, -115)
ALIGNMENTS = {1: "start", 0: "middle", -1: "end"}  # of a name to the right of, over or to the left of its point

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
    """A free place near each point for its name; None where there is no room, and after the first MOST_NAMES.

    Places are given greedily, in whichever of a few orders leaves the fewest names out.
    `taken` is (row, column), true for the pixels that no name may cover.
    """
    named = list(range(min(len(names), MOST_NAMES)))
    rightwards = sorted(named, key=lambda index: points[index][0])
    downwards = sorted(named, key=lambda index: points[index][1])
    attempts = []
    for order in named, rightwards, rightwards[::-1], downwards, downwards[::-1]:
        canvas = _Canvas(points, taken)
        labels = {index: canvas.place(shortened(names[index]), index) for index in order}
        attempts.append([labels.get(index) for index in range(len(names))])
    return min(attempts, key=lambda labels: _untidiness(labels, points))


def _untidiness(labels: Sequence[Label | None], points: Sequence[Point]) -> tuple[int, float]:
    """How many names are missing, and then the length of all lines to the others."""
    lengths = [math.dist(point, label.anchor) for point, label in zip(points, labels, strict=True) if label]
    return len(labels) - len(lengths), sum(lengths)


class _Canvas:
    """Which pixels of a plot are in use."""

    def __init__(self, points: Sequence[Point], taken: np.ndarray) -> None:
        self.points = np.array(points, float).reshape(-1, 2)
        self.taken = taken.copy()  # by margins, names and their lines
        self.written = np.zeros_like(taken)  # by names, which no line may cross

    def place(self, name: str, index: int) -> Label | None:
        """Take the nearest free place for the name of one point."""
        others = np.delete(self.points, index, axis=0)
        for gap, direction_deg in itertools.product(GAPS, DIRECTIONS_DEG):
            if label := self._try(name, self.points[index], others, gap, math.radians(direction_deg)):
                return label
        return None

    def _try(self, name: str, point: np.ndarray, others: np.ndarray, gap: int, angle: float) -> Label | None:
        anchor = point + gap * np.array([math.cos(angle), -math.sin(angle)])
        # The name lies beyond its anchor: to the right, to the left, or centred above or below.
        side = int(np.sign(round(math.cos(angle), 3)))
        width = CHARACTER_WIDTH * (len(name) + 1)  # with a space before any neighbour
        half_size = np.array([width, LABEL_HEIGHT]) / 2
        centre = anchor + half_size * [side, -math.sin(angle)]
        left, top = (centre - half_size).round().astype(int)
        right, bottom = (centre + half_size).round().astype(int)
        if min(left, top) < 0 or right >= self.taken.shape[1] or bottom >= self.taken.shape[0]:
            return None
        box = slice(top, bottom), slice(left, right)
        if self.taken[box].any() or (abs(others - centre) < half_size + CLEARANCE).all(axis=1).any():
            return None

        path = np.linspace(point, anchor, gap)
        line = path[:, 1].astype(int), path[:, 0].astype(int)
        # A line through another point would seem to be that point's. Its start is exempt, since points may overlap.
        meets_a_point = (abs(path[GAPS[0] :, None] - others) < POINT_RADIUS).all(axis=2).any()
        if meets_a_point or self.written[line].any():
            return None

        self.taken[box] = True
        self.taken[line] = True
        self.written[box] = True
        x, y = anchor.round(1).tolist()
        return Label(name, x, round(float(centre[1]), 1), ALIGNMENTS[side], (x, y))
