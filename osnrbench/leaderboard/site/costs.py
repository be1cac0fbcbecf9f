"""The chart of error against cost, with each entry's name beside its point."""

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
POINT_RADIUS = 5
LONGEST_NAME = 26  # characters
GAPS = (8, 16, 28, 42, 58, 76, 96, 120, 150)  # to try between a point and its name
DIRECTIONS_DEG = (0, 180, 45, -45, 135, -135, 90, -90, 20, -20, 160, -160, 70, -70, 110, -110)


@dataclass(frozen=True)
class Label:
    """A name's place, and where the line from its point ends."""

    text: str
    x: float
    y: float
    alignment: str  # SVG's text-anchor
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
    """Give each mark the nearest free place for its name: the front first, then by rank."""
    taken = np.ones((chart.height, chart.width), bool)  # by pixel
    taken[charts.TOP : -charts.BOTTOM, charts.LEFT + 2 :] = False
    for mark in marks:
        taken[_box(mark.x - POINT_RADIUS, mark.y, 2 * POINT_RADIUS, 2 * POINT_RADIUS)] = True
    written = np.zeros_like(taken)  # where names are, which no line may cross

    labelled = []
    for mark in sorted(marks, key=lambda mark: not mark.on_front):
        labelled.append(replace(mark, label=_claim_place(mark, taken, written)))
    return labelled


def _claim_place(mark: Mark, taken: np.ndarray, written: np.ndarray) -> Label | None:
    name = mark.row.name
    if len(name) > LONGEST_NAME:
        name = name[: LONGEST_NAME - 1] + "…"
    width = CHARACTER_WIDTH * len(name)
    for gap in GAPS:
        for angle in map(math.radians, DIRECTIONS_DEG):
            x = mark.x + gap * math.cos(angle)
            y = mark.y - gap * math.sin(angle)
            # The name lies beyond the anchor: right of it, left of it, or centred above or below it.
            sideways = int(np.sign(round(math.cos(angle), 3)))
            left = x - width * (1 - sideways) / 2
            middle = y - LABEL_HEIGHT / 2 * math.sin(angle)
            if left < 0 or left + width > taken.shape[1] or not LABEL_HEIGHT < middle < len(taken) - LABEL_HEIGHT:
                continue
            box = _box(left, middle, width, LABEL_HEIGHT)
            line = np.linspace(mark.y, y, gap).astype(int), np.linspace(mark.x, x, gap).astype(int)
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
