"""The chart of error against cost, with each entry's name beside its point."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from osnrbench.evaluation.reports import charts, text
from osnrbench.evaluation.reports.charts import Chart, Line, Point
from osnrbench.leaderboard.site.tables import Ranking, Row

# In CSS pixels. A page has both layouts, and shows the one that suits the screen.
SIZES = {"wide": (900, 460), "narrow": (charts.WIDTH, 520)}
PIXELS_PER_TICK = 60
CHARACTER_WIDTH = 6.6  # a little over the mean of a 12 px sans-serif font, which the browser chooses
LABEL_HEIGHT = 14
CLEARANCE = 16  # between a name and other entries' points, so that it is plain whose name it is
LONGEST_NAME = 26  # characters
GAPS = (9, 20, 34, 48, 62, 78, 96, 116, 140, 170)  # to try between a point and its name
DIRECTIONS_DEG = (0, 180, 45, -45, 135, -135, 80, -80, 100, -100, 90, -90, 20, -20, 160, -160, 65, -65, 115, -115)
ALIGNMENTS = {1: "start", 0: "middle", -1: "end"}  # SVG's text-anchor, for a name right of, over or left of its point


@dataclass(frozen=True)
class Label:
    """A name's place, and where the line from its point ends."""

    text: str
    x: float
    y: float
    alignment: str
    anchor: Point


@dataclass(frozen=True)
class Mark:
    """An entry's point. It has no label if there was no room for one."""

    row: Row
    x: float
    y: float
    on_front: bool
    label: Label | None = None


def _front(points: list[Point]) -> list[Point]:
    """The points that no other beats in both cost and error, cheapest first."""
    front: list[Point] = []
    for flops, mae_db in sorted(points):
        if not front or mae_db < front[-1][1]:
            front.append((flops, mae_db))
    return front


def cost_charts(ranking: Ranking) -> dict[str, tuple[Chart, list[Mark]]]:
    """The chart in each of SIZES; none if no entry has a place on logarithmic axes."""
    rows = [row for row in ranking.rows if row.figures["total_flops"] and row.figures["mae_db"]]
    if not rows:
        return {}
    return {layout: _cost_chart(rows, ranking.floor_db, *size) for layout, size in SIZES.items()}


def _cost_chart(rows: list[Row], floor_db: float | None, width: int, height: int) -> tuple[Chart, list[Mark]]:
    points = [(row.figures["total_flops"], row.figures["mae_db"]) for row in rows]
    costs = [flops for flops, _ in points]
    errors = [mae_db for _, mae_db in points] + ([floor_db] if floor_db else [])
    room_for_names = [min(costs) / 1.5, max(costs) * 1.5]
    x = charts.logarithmic_axis("Total FLOPs per example", room_for_names, width // PIXELS_PER_TICK)
    x = replace(x, ticks={tick: text.count(tick) for tick in x.ticks})
    y = charts.logarithmic_axis("MAE, dB", errors, height // PIXELS_PER_TICK + 2)

    front = _front(points)
    next_costs = [*(flops for flops, _ in front[1:]), x.high]
    steps = []
    for (flops, mae_db), next_flops in zip(front, next_costs, strict=True):
        steps += [(flops, mae_db), (next_flops, mae_db)]
    lines = [Line(steps, "front")]
    if floor_db:
        lines.append(Line([(x.low, floor_db), (x.high, floor_db)], "faint dotted"))
    chart = Chart("MAE against total FLOPs", x, y, lines, width=width, height=height)

    marks = [
        Mark(row, chart.across(point[0]), chart.down(point[1]), point in front)
        for row, point in zip(rows, points, strict=True)
    ]
    return chart, _labelled(chart, marks)


def _labelled(chart: Chart, marks: list[Mark]) -> list[Mark]:
    """The marks with their names. Places are given greedily, in whichever order leaves the fewest names out."""
    rightwards = sorted(marks, key=lambda mark: mark.x)
    downwards = sorted(marks, key=lambda mark: mark.y)
    attempts = []
    for order in marks, rightwards, rightwards[::-1], downwards, downwards[::-1]:
        canvas = _Canvas(chart, marks)
        attempts.append([replace(mark, label=canvas.place(mark)) for mark in order])
    return min(attempts, key=_untidiness)


def _untidiness(marks: list[Mark]) -> tuple[int, float]:
    """How many names are missing, and then the length of all lines to the others."""
    lengths = [math.dist((mark.x, mark.y), mark.label.anchor) for mark in marks if mark.label]
    return len(marks) - len(lengths), sum(lengths)


class _Canvas:
    """Which pixels of a chart are in use."""

    def __init__(self, chart: Chart, marks: list[Mark]) -> None:
        self.marks = marks
        self.taken = np.ones((chart.height, chart.width), bool)  # by margins, names and their lines
        self.taken[charts.TOP : -charts.BOTTOM, charts.LEFT + 2 : -1] = False
        self.written = np.zeros_like(self.taken)  # by names, which no line may cross

    def place(self, mark: Mark) -> Label | None:
        """Take the nearest free place for a mark's name."""
        name = mark.row.name
        if len(name) > LONGEST_NAME:
            name = name[: LONGEST_NAME - 1] + "…"
        others = np.array([(other.x, other.y) for other in self.marks if other is not mark]).reshape(-1, 2)
        for gap, direction_deg in itertools.product(GAPS, DIRECTIONS_DEG):
            if label := self._try(mark, name, gap, math.radians(direction_deg), others):
                return label
        return None

    def _try(self, mark: Mark, name: str, gap: int, angle: float, others: np.ndarray) -> Label | None:
        x = mark.x + gap * math.cos(angle)
        y = mark.y - gap * math.sin(angle)
        # The name lies beyond its anchor: to the right, to the left, or centred above or below.
        side = int(np.sign(round(math.cos(angle), 3)))
        width = CHARACTER_WIDTH * len(name)
        centre = np.array([x + side * width / 2, y - LABEL_HEIGHT / 2 * math.sin(angle)])
        half_size = np.array([width, LABEL_HEIGHT]) / 2
        left, top = (centre - half_size).round().astype(int)
        right, bottom = (centre + half_size).round().astype(int)
        if min(left, top) < 0 or right >= self.taken.shape[1] or bottom >= self.taken.shape[0]:
            return None
        box = slice(top, bottom), slice(left, right)
        if self.taken[box].any() or (abs(others - centre) < half_size + CLEARANCE).all(axis=1).any():
            return None
        line = np.linspace(mark.y, y, gap).astype(int), np.linspace(mark.x, x, gap).astype(int)
        if self.written[line].any():
            return None

        self.taken[box] = True
        self.taken[line] = True
        self.written[box] = True
        return Label(name, round(x, 1), round(centre[1], 1), ALIGNMENTS[side], (round(x, 1), round(y, 1)))
