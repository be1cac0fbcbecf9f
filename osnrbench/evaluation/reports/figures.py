"""The look that every figure shares, and the figures of one set of scores."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.metrics import Scores
from osnrbench.files.atomic import replacing
from osnrbench.signals.formats import FORMATS

COLOURS = dict(zip(FORMATS, ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"], strict=True))
PMF_REACH_DB = 10


def new(width: float, height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for one in figure.axes:
        one.spines[["top", "right"]].set_visible(False)
        one.grid(alpha=0.25)
        one.set_axisbelow(True)
    return figure, axes


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise OsnrbenchError(f"{path} must end in .png, .svg, .pdf or .jpg")


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=110)


def embedded(figure: Figure) -> str:
    """A data address for an <img>, inside which nothing can run."""
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "osnrbench", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def pmf(scores: Scores) -> Figure:
    figure, axes = new(5, 3.4)
    centres = np.array([int(centre) for centre in scores["pmf"]])
    reach = int(np.clip(abs(centres).max(), 2, PMF_REACH_DB))
    shares = np.bincount(centres.clip(-reach, reach) + reach, list(scores["pmf"].values()), 2 * reach + 1)
    bars = axes.bar(np.arange(-reach, reach + 1), shares, color=COLOURS["QPSK"])
    if reach <= 5:
        axes.bar_label(bars, [f"{share:.2%}" if share else "" for share in shares], fontsize=8)
    beyond = " (the end bins take all beyond)" if abs(centres).max() > reach else ""
    axes.set(xlabel=f"Estimate − truth, dB{beyond}", ylabel="Share of examples", title="PMF of the error")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def draw_errors(axes: Any, curves: Mapping[str, Mapping[str, float]], floor: Mapping[str, Any] | None) -> None:
    for format, curve in curves.items():
        axes.plot([int(level) for level in curve], list(curve.values()), ".-", color=COLOURS[format], label=format)
        if floor:
            axes.plot([int(level) for level in floor[format]], list(floor[format].values()), ":", color=COLOURS[format])
    if floor:
        axes.plot([], [], ":", color="grey", label="floor")
    axes.set(xlabel="OSNR, dB", ylabel="MAE, dB", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8, ncols=2)


def error_curves(scores: Scores) -> Figure:
    figure, axes = new(5, 3.4)
    draw_errors(axes, scores["mae_by_format_and_osnr"], scores.get("floor"))
    axes.set_title("Error against OSNR")
    return figure


def cost_front(points: Mapping[str, tuple[float, float]]) -> Figure:
    """MAE against total FLOPs, by label, with the models that nothing beats on both joined by a line."""
    figure, axes = new(7, 4.2)
    front: list[tuple[float, float]] = []
    for cost, mae in sorted(points.values()):
        if not front or mae < front[-1][1]:
            front.append((cost, mae))
    axes.step(*zip(*front, strict=True), where="post", color="grey", linewidth=1, label="front")
    for index, (label, point) in enumerate(points.items()):
        marker = "osD^v"[index // 10 % 5]
        axes.plot(*point, marker, color=f"C{index % 10}", label=" " + label.replace("$", r"\$")[:30])
    axes.set(xscale="log", yscale="log", xlabel="FLOPs per example, model and features", ylabel="MAE, dB")
    for setter in axes.yaxis.set_major_formatter, axes.yaxis.set_minor_formatter:
        setter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "12357" else "")
    figure.legend(loc="outside right upper", fontsize=8, frameon=False)
    return figure
