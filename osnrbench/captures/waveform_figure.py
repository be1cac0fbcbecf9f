"""The picture of a received waveform: its spectrum, and the constellation of each polarisation."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from osnrbench.dsp.receiver import Reception
from osnrbench.dsp.recognition import Verdict

DEPTH_DB = 50  # of the spectrum that is shown
REACH = 1.8  # of a constellation's axes, at unit power


def _spectrum(axes: Axes, reception: Reception) -> None:
    frequencies_ghz, power = reception.spectrum
    relative = power / (power.max() or 1)
    axes.plot(frequencies_ghz, 10 * np.log10(relative.clip(10 ** (-DEPTH_DB / 10))), linewidth=1)
    axes.set(xlabel="Frequency (GHz)", ylabel="Power density (dB), without spurs")
    axes.margins(x=0)
    if reception.baud_gbd is None or reception.frequency_offset_mhz is None:
        axes.set_title("Spectrum")
        return
    centre_ghz = reception.frequency_offset_mhz / 1e3
    half_ghz = reception.baud_gbd / 2
    axes.axvspan(centre_ghz - half_ghz, centre_ghz + half_ghz, alpha=0.12)
    axes.set_title(
        f"{reception.baud_gbd:.5g} GBd, {round(reception.frequency_offset_mhz):+,} MHz, "
        f"{round(reception.dispersion_ps_nm or 0):,} ps/nm"
    )


def _constellation(axes: Axes, name: str, verdict: Verdict) -> None:
    symbols = verdict.symbols
    if len(symbols):
        bins = int(np.clip(np.sqrt(len(symbols)), 48, 200))
        limits = [(-REACH, REACH)] * 2
        axes.hist2d(symbols.real, symbols.imag, bins, range=limits, cmap="Blues", norm=PowerNorm(0.6), rasterized=True)
    axes.set(xlabel="I", ylabel="Q", xlim=(-REACH, REACH), ylim=(-REACH, REACH), aspect="equal")
    if verdict.format:
        axes.set_title(f"{name}: {verdict.format}, SNR {verdict.snr_db:.1f} dB")
    else:
        axes.set_title(f"{name}: no format")
        reason = textwrap.fill(verdict.reason or "", 44)
        axes.text(0.03, 0.97, reason, transform=axes.transAxes, va="top", fontsize=9, parse_math=False)


def draw(reception: Reception, title: str) -> Figure:
    """Draw the spectrum, with the symbol rate's band shaded, beside each polarisation's constellation.

    Args:
        reception: From `dsp.receiver.receive`.
        title: Such as the file's name. It is drawn as it is.

    Returns:
        A figure that belongs to no window.

    Example:
        >>> from osnrbench.dsp import example, receiver
        >>> draw(receiver.receive(example.example_waveform(), 80), "example").savefig("example.png")
    """
    count = len(reception.verdicts)
    figure = Figure(figsize=(5.5 + 4 * count, 4.4), layout="constrained")
    panels = figure.subplots(1, 1 + count, width_ratios=[1.4] + [1] * count)
    _spectrum(panels[0], reception)
    for axes, name, verdict in zip(panels[1:], "XY", reception.verdicts, strict=False):
        _constellation(axes, name, verdict)
    figure.suptitle(title, parse_math=False)
    return figure
