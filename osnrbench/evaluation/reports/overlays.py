"""Several models on the same axes: error against OSNR, the error's PMF, and error against cost."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports import figures, scatter, text
from osnrbench.evaluation.reports.figures import Style

PANEL_INCHES = (3.7, 3.3)
LEGEND_ROW_INCHES = 0.2
LEGEND_CHARACTERS_PER_INCH = 13
LEGEND_KEY_CHARACTERS = 7  # the room that a line and the gap after it take
LONGEST_NAME = 50  # characters in the legend
PMF_REACH_DB = 6  # larger errors fall in the end bins
WIDE_RANGE = 30  # errors that differ by more than this factor get a logarithmic axis
LINE = {"linewidth": 1.2, "markersize": 3.5}


def _draw_errors(axes: Any, models: Sequence[Scores], style: Mapping[str, Style]) -> list[Any]:
    """MAE in each 1 dB bin of OSNR, over all formats. Returns each model's line."""
    lines = []
    errors_db: list[float] = []
    for scores in models:
        curve = {int(level): part["mae_db"] for level, part in scores["by_osnr"].items()}
        lines += axes.plot(list(curve), list(curve.values()), **LINE, **style[scores["model"]])
        errors_db += curve.values()
    axes.set(xlabel="OSNR, dB", ylabel="MAE, dB")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if 0 < min(errors_db) * WIDE_RANGE < max(errors_db):
        axes.set_yscale("log")
        figures.number_logarithmic_axis(axes.yaxis)
    else:
        axes.set_ylim(bottom=0)
    return lines


def _draw_pmfs(axes: Any, models: Sequence[Scores], style: Mapping[str, Style]) -> None:
    """The axis is logarithmic, since good models differ in their rare errors."""
    farthest = max(abs(int(centre)) for scores in models for centre in scores["pmf"])
    reach = int(np.clip(farthest, 2, PMF_REACH_DB))
    for scores in models:
        bins = np.clip([int(centre) for centre in scores["pmf"]], -reach, reach) + reach
        percent = 100 * np.bincount(bins, list(scores["pmf"].values()), minlength=2 * reach + 1)
        axes.plot(np.arange(-reach, reach + 1), np.where(percent, percent, np.nan), **LINE, **style[scores["model"]])
    beyond = " (ends take all beyond)" if farthest > reach else ""
    axes.set(xlabel=f"Estimate − truth, dB{beyond}", ylabel="Share of examples, %")
    axes.set(xlim=(-reach - 0.5, reach + 0.5), yscale="log")
    axes.set_ylim(min(axes.get_ylim()[0], 1), 140)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figures.number_logarithmic_axis(axes.yaxis)


def draw(models: Sequence[Scores]) -> Figure:
    """The panels side by side, over one legend. That of cost has only the models whose cost is known."""
    names = [scores["model"] for scores in models]
    style = figures.styles(names)
    points = {
        scores["model"]: (flops, scores["mae_db"])
        for scores in models
        if (flops := text.total_flops(scores)) and scores["mae_db"]
    }
    panels = 3 if points else 2
    width = PANEL_INCHES[0] * panels

    labels = [figures.literal(scatter.shortened(name, LONGEST_NAME)) for name in names]
    entry_characters = max(map(len, labels)) + LEGEND_KEY_CHARACTERS
    columns = max(int(width * LEGEND_CHARACTERS_PER_INCH / entry_characters), 1)
    height = PANEL_INCHES[1] + LEGEND_ROW_INCHES * math.ceil(len(names) / columns)

    figure, axes = figures.new(width, height, columns=panels)
    lines = _draw_errors(axes[0], models, style)
    _draw_pmfs(axes[1], models, style)
    legend = figure.legend(lines, [""] * len(lines), loc="outside lower center", ncols=columns, frameon=False)
    for entry, label in zip(legend.get_texts(), labels, strict=True):  # a legend would skip a name such as "_mine"
        entry.set(text=label, fontsize=8)
    if points:
        figures.draw_costs(axes[2], points, style)
    return figure
