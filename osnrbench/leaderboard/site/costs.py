"""The chart of error against cost, with each entry's name beside its point."""

from dataclasses import dataclass, replace

import numpy as np

from osnrbench.evaluation.reports import charts, scatter, text
from osnrbench.evaluation.reports.charts import Chart, Line, Point
from osnrbench.leaderboard.site.tables import Ranking, Row

# In CSS pixels. A page has both layouts, and shows the one that suits the screen.
SIZES = {"wide": (900, 460), "narrow": (charts.WIDTH, 520)}
PIXELS_PER_TICK = 60


@dataclass(frozen=True)
class Mark:
    """An entry's point. It has no label if there was no room for one."""

    row: Row
    x: float
    y: float
    on_front: bool
    label: scatter.Label | None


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

    front = scatter.front(points)
    next_costs = [*(flops for flops, _ in front[1:]), x.high]
    steps = []
    for (flops, mae_db), next_flops in zip(front, next_costs, strict=True):
        steps += [(flops, mae_db), (next_flops, mae_db)]
    lines = [Line(steps, "front")]
    if floor_db:
        lines.append(Line([(x.low, floor_db), (x.high, floor_db)], "faint dotted"))
    chart = Chart("MAE against total FLOPs", x, y, lines, width=width, height=height)
    return chart, _marks(chart, rows, points, front)


def _marks(chart: Chart, rows: list[Row], points: list[Point], front: list[Point]) -> list[Mark]:
    """Each row's point and name. If not all names fit, those of the front and of the best entries come first."""
    front_first = sorted(zip(rows, points, strict=True), key=lambda pair: pair[1] not in front)
    names = [row.name for row, _ in front_first]
    pixels = [(chart.across(flops), chart.down(mae_db)) for _, (flops, mae_db) in front_first]
    margins = np.ones((chart.height, chart.width), bool)
    margins[charts.TOP : -charts.BOTTOM, charts.LEFT :] = False
    labels = scatter.place_labels(names, pixels, margins)
    return [
        Mark(row, x, y, point in front, label)
        for (row, point), (x, y), label in zip(front_first, pixels, labels, strict=True)
    ]
