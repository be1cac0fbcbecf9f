"""The look that every figure shares, and the plots that several of them have."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullFormatter

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.reports import scatter, tables, text
from osnrbench.files.atomic import replacing
from osnrbench.signals import formats

# The first six are Okabe and Ito's colours, which most colour-blind readers tell apart.
PALETTE = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #8c6bd0 #9a9a20 #a0704a #808b98".split()
COLOURS = dict(zip(formats.FORMATS, PALETTE, strict=False))
MARKERS = "osD^vP<>Xp"
DOTS_PER_INCH = 110
LABEL_POINTS = 7.5  # the size of a point's name
LABEL_PIXELS_PER_INCH = 72 * 13 / LABEL_POINTS  # at which Matplotlib's wide font is as wide as `scatter` assumes
MOST_TICKS = 7
NARROW_RANGE = 6  # within this factor, a logarithmic axis might hold only one of 1, 2, 5, 10
# Journals refuse Type 3 fonts, which are Matplotlib's default.
SAVING: Any = {"pdf.fonttype": 42, "svg.hashsalt": "osnrbench"}

Style = dict[str, str]  # a colour and a marker, as `plot` takes them


def new(width: float, height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A figure of this many inches, and its axes. It needs no display, and leaves pyplot alone."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for one in figure.axes:
        one.spines[["top", "right"]].set_visible(False)
        one.grid(alpha=0.25)
        one.set_axisbelow(True)
    return figure, axes


def check_picture(path: Path) -> None:
    """Refuse a kind of file that `save` cannot write, before any work is done."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise OsnrbenchError(f"{path} must end in .png, .svg, .pdf or .jpg")


def save(figure: Figure, path: Path) -> None:
    """Write the kind of file that the suffix names, whole or not at all."""
    with replacing(path) as temporary, matplotlib.rc_context(SAVING):
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=DOTS_PER_INCH)


def literal(name: str) -> str:
    """A user's text, in which Matplotlib will find no mathematics."""
    return tables.one_line(name).replace("$", r"\$")


def styles(names: Iterable[str]) -> dict[str, Style]:
    """A colour and a marker that follow from each name, so that a model looks the same in every figure.

    Only where two names ask for one colour does the later in the alphabet take the next that is free.
    """
    chosen = {}
    free: list[int] = []
    for name in sorted(names):
        free = free or list(range(len(PALETTE)))
        marker, wanted = divmod(zlib.crc32(name.encode(errors="replace")), len(PALETTE))
        colour = next((place for place in free if place >= wanted), free[0])
        free.remove(colour)
        chosen[name] = {"color": PALETTE[colour], "marker": MARKERS[marker % len(MARKERS)]}
    return chosen


def number_logarithmic_axis(axis: Any, formatter: Any = "{:g}".format) -> None:
    """Give a logarithmic axis the finest round numbers that fit, however narrow its range is."""
    low, high = axis.get_view_interval()
    locators: list[Any] = [LogLocator(subs=(1, 2, 5)), LogLocator(numticks=MOST_TICKS)]
    if high < NARROW_RANGE * low:
        locators = [MaxNLocator(MOST_TICKS - 2)]
    for locator in locators:
        ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        if 2 <= len(ticks) <= MOST_TICKS:
            break
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(lambda value, _: formatter(value))
    axis.set_minor_formatter(NullFormatter())


def draw_errors(axes: Any, curves: Mapping[str, Mapping[str, float]], floor: Mapping[str, Any] | None) -> None:
    """MAE against OSNR for each format, with the floor dotted where it is known."""
    order = formats.ordered([*formats.known(), *curves])  # so that a format has one colour everywhere
    for format, curve in curves.items():
        colour = PALETTE[order.index(format) % len(PALETTE)]
        axes.plot(list(map(int, curve)), list(curve.values()), ".-", color=colour, label=format)
        if floor and format in floor:
            axes.plot(list(map(int, floor[format])), list(floor[format].values()), ":", color=colour)
    if floor:
        axes.plot([], [], ":", color="grey", label="floor")
    axes.set(xlabel="OSNR, dB", ylabel="MAE, dB", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8, ncols=2)


def draw_costs(axes: Any, points: Mapping[str, scatter.Point], style: Mapping[str, Style]) -> None:
    """MAE against total FLOPs, with a line along the models that nothing beats in both.

    Draw this last: the figure's layout is fixed here, so that the names can be kept apart.
    """
    best = scatter.front(points.values())
    axes.step(*zip(*best, strict=True), where="post", color="lightgrey", linewidth=1)
    for name, point in points.items():
        axes.plot(*point, linestyle="none", markersize=5, **style[name])
    axes.set(xscale="log", yscale="log", xlabel="FLOPs per example, model and features", ylabel="MAE, dB")
    axes.margins(0.15)
    number_logarithmic_axis(axes.xaxis, text.count)
    number_logarithmic_axis(axes.yaxis)
    _name_points(axes, dict(sorted(points.items(), key=lambda item: item[1] not in best)))


def _name_points(axes: Any, points: Mapping[str, scatter.Point]) -> None:
    figure = axes.get_figure()
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    size = np.array(axes.bbox.size) / figure.dpi * LABEL_PIXELS_PER_INCH  # width and height
    shares = (axes.transData - axes.transAxes).transform(list(points.values()))
    pixels = [(size[0] * across, size[1] * (1 - up)) for across, up in shares]
    labels = scatter.place_labels(list(points), pixels, np.zeros(size[::-1].astype(int), bool))

    def share(x: float, y: float) -> scatter.Point:
        return x / size[0], 1 - y / size[1]

    for start, label in zip(shares, labels, strict=True):
        if label:
            side = {"start": "left", "middle": "center", "end": "right"}[label.alignment]
            place = {"ha": side, "va": "center", "transform": axes.transAxes}
            axes.text(*share(label.x, label.y), literal(label.text), fontsize=LABEL_POINTS, **place)
            line = zip(start, share(*label.anchor), strict=True)
            axes.plot(*line, color="grey", linewidth=0.4, zorder=1, transform=axes.transAxes)


def cost_front(points: Mapping[str, scatter.Point]) -> Figure:
    """A figure of `draw_costs` alone, from each model's total FLOPs and MAE."""
    figure, axes = new(7, 4.2)
    draw_costs(axes, points, styles(points))
    return figure
