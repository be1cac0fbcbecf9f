"""A gallery of sequences: two traces, the optical spectrum as designed, and the spectrum of what was stored."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osnrbench.data import plan
from osnrbench.data.inputs import Input
from osnrbench.data.storage.examples import Examples
from osnrbench.optics import network
from osnrbench.optics.monitor import bessel
from osnrbench.optics.settings import REFERENCE_GHZ, Link, Monitor
from osnrbench.optics.transmitter import root_raised_cosine

SHOWN_SAMPLES = 128
AVERAGED_WINDOWS = 600  # enough for a spectrum that is smooth to 0.2 dB


def _trace(axes: Axes, monitor: Monitor, examples: Examples, row: int) -> None:
    trace = Input(examples, f"samples_{min(monitor.window, SHOWN_SAMPLES)}")(np.array([row]))[0]
    axes.plot(np.arange(len(trace)) / monitor.adc_gsps, trace, label=["I", "Q"])
    example = f"{examples.labels['format'][row]}, {examples.labels['osnr_db'][row]:.3g} dB"
    axes.set(xlabel="Time, ns", ylabel="Amplitude", title=f"{example}, oscillator at {monitor.offset_ghz[-1]:g} GHz")


def _optical_spectrum(axes: Axes, monitor: Monitor, link: Link, osnrs_db: np.ndarray) -> None:
    reach_ghz = max(link.baud_gbd, max(map(abs, monitor.offset_ghz)) + 3 * monitor.bandwidth_ghz)
    f_ghz = np.linspace(-reach_ghz, reach_ghz, 2001)
    slots = np.arange(-link.neighbour_pairs, link.neighbour_pairs + 1)[:, None]
    from_centres_ghz = f_ghz - slots * link.spacing_baud * link.baud_gbd
    pulses = root_raised_cosine(from_centres_ghz / link.baud_gbd, link.roll_off)
    channels = (pulses * network.wss(from_centres_ghz, link) ** link.wss_count) ** 2
    signal = channels.sum(axis=0) / np.trapezoid(channels[link.neighbour_pairs], f_ghz)

    for osnr_db in osnrs_db:
        noise = network.ase_profile(f_ghz, link) * 10 ** (-osnr_db / 10) / REFERENCE_GHZ
        axes.plot(f_ghz, 10 * np.log10(signal + noise), label=f"OSNR {osnr_db:.3g} dB")
    for tuning, offset_ghz in enumerate(monitor.offset_ghz):
        passband = (offset_ghz - monitor.bandwidth_ghz, offset_ghz + monitor.bandwidth_ghz)
        axes.axvspan(*passband, color="C2", alpha=0.25, label=None if tuning else "receiver's passband")
    axes.set(xlabel="Frequency from the channel's centre, GHz", ylabel="Density, dB/GHz")
    axes.set_title("Optical spectrum, as designed")


def _stored_spectrum(axes: Axes, monitor: Monitor, examples: Examples, osnrs_db: np.ndarray) -> None:
    taper = np.hanning(monitor.window + 2)[1:-1]
    f_ghz = np.fft.fftshift(np.fft.fftfreq(monitor.window, 1 / monitor.adc_gsps))
    for index, osnr_db in enumerate(osnrs_db):
        near = np.flatnonzero(abs(examples.labels["osnr_db"] - osnr_db) < 0.5)[:AVERAGED_WINDOWS]
        samples = examples.read("samples", near).view(np.complex64).reshape(len(near), -1, monitor.window)
        periodograms = abs(np.fft.fft(samples * taper)) ** 2 / (taper @ taper) / monitor.adc_gsps
        densities = np.fft.fftshift(periodograms.mean(axis=0), axes=-1)  # one per tuning
        axes.plot(f_ghz, 10 * np.log10(densities.T + 1e-20), color=f"C{index}", linewidth=1)

    passband = (max(-monitor.bandwidth_ghz, f_ghz[0]), min(monitor.bandwidth_ghz, f_ghz[-1]))
    axes.axvspan(*passband, color="C2", alpha=0.15)
    response_db = 20 * np.log10(abs(bessel(f_ghz, monitor.bandwidth_ghz)))
    axes.plot(f_ghz, response_db + axes.get_ylim()[1], ":", color="grey", label="low-pass, shifted")
    axes.set(xlabel="Frequency from the oscillator, GHz", ylabel="Density, dB/GHz")
    axes.set_title("Spectrum of the stored samples")


def draw(figure: Figure, monitor: Monitor, examples: Examples) -> None:
    """Show the examples of the lowest and the highest OSNR."""
    labels = examples.labels
    link = examples.recipe.extreme_links(str(labels["link"][0]))[1]
    rows = plan.evenly_spread(labels["osnr_db"], 2)
    figure.set_size_inches(11, 7)
    (noisiest, cleanest), (optical, stored) = figure.subplots(2, 2)
    _trace(noisiest, monitor, examples, rows[0])
    _trace(cleanest, monitor, examples, rows[-1])
    cleanest.sharey(noisiest)
    _optical_spectrum(optical, monitor, link, labels["osnr_db"][rows])
    _stored_spectrum(stored, monitor, examples, labels["osnr_db"][rows])
    for axes in figure.axes:
        axes.legend(fontsize=8)
        axes.grid(alpha=0.25)
