"""Charts for pages, as geometry that `templates/charts.html` draws in inline SVG.

Unlike a picture, such a chart takes its colours from the page's style sheet, light or dark, and it is laid out
for a phone's width, so that its text stays legible there.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from matplotlib.ticker import MaxNLocator

from osnrbench.evaluation.metrics import Scores
from osnrbench.signals import formats

# In CSS pixels. The width is what a 390 px phone has between the page's margins.
WIDTH = 358
HEIGHT = 250
LEFT = 54
RIGHT = 16
TOP = 14
BOTTOM = 42

COLOURS = 10  # that the style sheet has, as .colour-0 and so on
MOST_TICKS = 7
LOG_MARGIN = 1.25  # the factor by which a logarithmic axis reaches beyond its values
PMF_REACH_DB = 10  # larger errors fall in the end bins
PMF_LABELLED_REACH_DB = 3  # beyond this, the bars are too narrow for their figures

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """A range of values, and the ticks along it."""

    title: str
    low: float
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        value = min(max(value, self.low), self.high)
        if self.is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def linear_axis(title: str, values: Iterable[float], whole: bool = False) -> Axis:
    """An axis between round numbers that holds all the values; with `whole`, its ticks are integers."""
    values = list(values)
    low = min(values)
    high = max(values) if max(values) > low else low + 1
    locator = MaxNLocator(MOST_TICKS - 1, steps=[1, 2, 5, 10], integer=whole)
    ticks = [float(tick) for tick in locator.tick_values(low, high)]
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick + 0.0:g}".replace("-", "−") for tick in ticks})


def logarithmic_axis(title: str, values: Iterable[float], most_ticks: int = MOST_TICKS) -> Axis:
    """An axis that holds all the positive values, with the finest round ticks that fit."""
    values = list(values)
    low = min(values) / LOG_MARGIN
    high = max(values) * LOG_MARGIN
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,):
        candidates = [step * 10.0**decade for decade in decades for step in steps]
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) <= most_ticks:
            break
    every = math.ceil(len(ticks) / most_ticks)
    return Axis(title, low, high, {tick: f"{tick:g}" for tick in ticks[::every]}, is_logarithmic=True)


@dataclass(frozen=True)
class Line:
    """Values joined by straight pieces."""

    points: list[Point]
    style: str  # CSS classes
    entry: str = ""  # the name by which a page's script shows or hides it


@dataclass(frozen=True)
class Bar:
    """One bin of a histogram, a unit wide."""

    centre: float
    height: float
    label: str


@dataclass(frozen=True)
class Chart:
    """Axes, and what is drawn on them."""

    title: str
    x: Axis
    y: Axis
    lines: list[Line] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)  # the CSS classes of each name
    width: int = WIDTH
    height: int = HEIGHT

    def across(self, value: float) -> float:
        """The pixel of a value on the horizontal axis."""
        return round(LEFT + self.x.share(value) * (self.width - LEFT - RIGHT), 1)

    def down(self, value: float) -> float:
        """The pixel of a value on the vertical axis, counted from the top."""
        return round(self.height - BOTTOM - self.y.share(value) * (self.height - BOTTOM - TOP), 1)


def curve(mae_by_osnr: Mapping[str, float]) -> list[Point]:
    """One curve of a score such as `mae_by_format_and_osnr`, whose keys are whole dB as text."""
    return sorted((float(level), mae) for level, mae in mae_by_osnr.items())


def pmf(scores: Scores) -> Chart:
    """The share of errors in each 1 dB bin."""
    centres = np.array([int(centre) for centre in scores["pmf"]])
    reach = int(np.clip(abs(centres).max(), 2, PMF_REACH_DB))
    bins = centres.clip(-reach, reach) + reach
    percentages = 100 * np.bincount(bins, list(scores["pmf"].values()), minlength=2 * reach + 1)
    bars = [
        Bar(centre, percent, f"{percent:.2f}" if reach <= PMF_LABELLED_REACH_DB else "")
        for centre, percent in enumerate(percentages.tolist(), start=-reach)
        if percent
    ]

    beyond = " (the end bins take all beyond)" if abs(centres).max() > reach else ""
    ticks = linear_axis("", [-reach, reach], whole=True).ticks
    inside = {tick: label for tick, label in ticks.items() if abs(tick) <= reach}
    x = Axis(f"Estimate − truth, dB{beyond}", -reach - 0.5, reach + 0.5, inside)
    y = linear_axis("Share of examples, %", [0, min(percentages.max(), 100)])
    return Chart("Distribution of the error", x, y, bars=bars)


def error_curves(scores: Scores) -> Chart:
    """MAE against OSNR for each format, with the floor where it is known."""
    curves = scores["mae_by_format_and_osnr"]
    floor = scores.get("floor") or {}
    palette = formats.ordered([*formats.known(), *curves])  # so that a format has one colour everywhere
    lines = []
    legend = {}
    for format, mae_by_osnr in curves.items():
        legend[format] = f"colour-{palette.index(format) % COLOURS}"
        lines.append(Line(curve(mae_by_osnr), legend[format]))
        if format in floor:
            lines.append(Line(curve(floor[format]), f"{legend[format]} dotted"))
    if floor:
        legend["floor"] = "faint dotted"

    points = [point for line in lines for point in line.points]
    x = linear_axis("OSNR, dB", [osnr_db for osnr_db, _ in points], whole=True)
    y = linear_axis("MAE, dB", [0, *(mae_db for _, mae_db in points)])
    return Chart("Error against OSNR", x, y, lines, legend=legend)
