"""A gallery of waveforms: the start of a trace, and the three features of the literature."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osnrbench.data import plan
from osnrbench.data.inputs import Input
from osnrbench.data.storage.examples import Examples
from osnrbench.features import asynchronous_histogram, eye

LEVELS = 4  # OSNRs shown
SHOWN_SAMPLES = 96
SPECTRUM_BINS = 256
EYE_SIZE = 48
HISTOGRAM_BINS = 80


def _title(examples: Examples, row: int) -> str:
    labels = examples.labels
    signal = f"{labels['format'][row]} at {labels['entropy_bit'][row]:.2f} bit"
    return f"{signal}, {labels['osnr_db'][row]:.1f} dB, {labels['dispersion_ps_nm'][row]:,.0f} ps/nm"


def _draw_example(column: list[Axes], examples: Examples, row: int) -> None:
    trace, spectrum, diagram, histogram = column

    def feature(name: str) -> np.ndarray:
        return Input(examples, name)(np.array([row]))[0]

    trace.plot(feature("waveform")[0, :SHOWN_SAMPLES], label=["I", "Q"], linewidth=1)
    trace.set(xlabel="Sample", ylabel="First polarisation")
    trace.set_title(_title(examples, row), fontsize=10)

    f_baud = np.linspace(-1, 1, SPECTRUM_BINS, endpoint=False)
    spectrum.plot(f_baud, feature(f"spectrum_{SPECTRUM_BINS}"), linewidth=1)
    spectrum.set(xlabel="Frequency, symbol rates", ylabel="Density, dB")

    extent = (0, eye.SYMBOLS_SHOWN, 0, eye.MAX_AMPLITUDE)
    diagram.imshow(feature(f"eye_{EYE_SIZE}"), origin="lower", cmap="magma", extent=extent, aspect="auto")
    diagram.set(xlabel="Time, symbols", ylabel="Amplitude")

    edges = np.linspace(0, asynchronous_histogram.MAX_AMPLITUDE, HISTOGRAM_BINS + 1)
    histogram.stairs(feature(f"asynchronous_histogram_{HISTOGRAM_BINS}"), edges, fill=True)
    histogram.set(xlabel="Amplitude", ylabel="Share of samples")


def draw(figure: Figure, examples: Examples) -> None:
    """One column per example, from the lowest OSNR to the highest."""
    rows = plan.evenly_spread(examples.labels["osnr_db"], LEVELS)
    figure.set_size_inches(1 + 3.3 * len(rows), 10)
    grid = figure.subplots(4, len(rows), squeeze=False, sharey="row")
    for column, row in zip(grid.T, rows.tolist(), strict=True):
        _draw_example(list(column), examples, row)
    grid[0, 0].legend(loc="upper right", ncols=2)
    caption = "From the top: samples, spectrum, eye diagram and asynchronous amplitude histogram, before any DSP."
    figure.supxlabel(caption, fontsize=11)
