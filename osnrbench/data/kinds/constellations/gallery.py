"""A gallery of symbols: each format's density and Radon image at a few OSNRs."""

import numpy as np
from matplotlib.figure import Figure

from osnrbench.data import plan
from osnrbench.data.inputs import Input
from osnrbench.data.storage.examples import Examples
from osnrbench.signals.formats import ordered

LEVELS = 4  # OSNRs shown for each format


def draw(figure: Figure, examples: Examples) -> None:
    """One line of pictures per format: densities on the left, and their Radon transforms on the right."""
    labels = examples.labels
    formats = ordered(labels["format"])
    figure.set_size_inches(13.5, 0.8 + 1.85 * len(formats))
    grid = figure.subplots(len(formats), 2 * LEVELS, squeeze=False)
    for axes in grid.ravel():
        axes.set_axis_off()

    for line, format in zip(grid, formats, strict=True):
        own = np.flatnonzero(labels["format"] == format)
        rows = own[plan.evenly_spread(labels["osnr_db"][own], LEVELS)]
        densities = Input(examples, "density_128")(rows)
        radons = Input(examples, "radon_64")(rows)
        for column, row in enumerate(rows):
            line[column].imshow(np.sqrt(densities[column]), origin="lower", cmap="magma")
            line[LEVELS + column].imshow(radons[column], origin="lower", cmap="viridis")
            for axes in line[column], line[LEVELS + column]:
                axes.set_title(f"{format}, {labels['osnr_db'][row]:.3g} dB", fontsize=10)
    caption = "Left: √density over I and Q, ±2. Right: its Radon transform, offset against angle, 0–360°."
    figure.supxlabel(caption, fontsize=11)
