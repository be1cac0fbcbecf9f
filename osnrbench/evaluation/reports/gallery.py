"""Pictures of a dataset's signals."""

import numpy as np
from matplotlib.figure import Figure

from osnrbench.data import catalogue, plan
from osnrbench.data.inputs import Input
from osnrbench.data.source import Source
from osnrbench.data.storage.examples import Examples
from osnrbench.evaluation.reports import figures
from osnrbench.optics import network
from osnrbench.optics.monitor import bessel
from osnrbench.optics.settings import REFERENCE_GHZ
from osnrbench.optics.transmitter import root_raised_cosine

LEVELS = 4  # OSNRs shown for each format


def _spread(osnr_db: np.ndarray, count: int) -> np.ndarray:
    """The rows nearest to evenly spaced OSNRs."""
    rows = abs(osnr_db - np.linspace(osnr_db.min(), osnr_db.max(), count)[:, None]).argmin(1)
    return np.array(list(dict.fromkeys(rows.tolist())))


def _constellations(examples: Examples) -> Figure:
    labels = examples.labels
    formats = [format for format in figures.COLOURS if format in labels["format"]]
    figure, axes = figures.new(13.5, 0.6 + 1.85 * len(formats), len(formats), 2 * LEVELS, squeeze=False)
    for one in axes.ravel():
        one.set_axis_off()
    for line, format in zip(axes, formats, strict=True):
        own = np.flatnonzero(labels["format"] == format)
        rows = own[_spread(labels["osnr_db"][own], LEVELS)]
        for first, name, colours in (0, "density_128", "magma"), (LEVELS, "radon_64", "viridis"):
            for one, row, image in zip(line[first:], rows, Input(examples, name)(rows), strict=False):
                one.imshow(image if first else np.sqrt(image), origin="lower", cmap=colours)
                one.set_title(f"{format}, {labels['osnr_db'][row]:.3g} dB", fontsize=10)
    figure.supxlabel(
        "Left: √density over I and Q, ±2. Right: its Radon transform, offset against angle, 0–360°.", fontsize=11
    )
    return figure


def _sequences(examples: Examples) -> Figure:
    recipe, labels = examples.recipe, examples.labels
    assert recipe.sequences
    monitor, link = recipe.sequences, recipe.extreme_links(str(labels["link"][0]))[1]
    figure, axes = figures.new(11, 7, 2, 2)
    rows = _spread(labels["osnr_db"], 2)
    for one, row in zip(axes[0], rows[[0, -1]], strict=True):
        trace = Input(examples, f"samples_{min(monitor.window, 128)}")(np.array([row]))[0]
        one.plot(np.arange(len(trace)) / monitor.adc_gsps, trace, label=["I", "Q"])
        title = (
            f"{labels['format'][row]}, {labels['osnr_db'][row]:.3g} dB, oscillator at {monitor.offset_ghz[-1]:g} GHz"
        )
        one.set(xlabel="Time, ns", ylabel="Amplitude", title=title)
        one.legend()
    axes[0, 1].sharey(axes[0, 0])

    reach = max(link.baud_gbd, max(map(abs, monitor.offset_ghz)) + 3 * monitor.bandwidth_ghz)
    f_ghz, (optical, measured) = np.linspace(-reach, reach, 2001), axes[1]
    slots = np.arange(-link.neighbour_pairs, link.neighbour_pairs + 1)[:, None] * link.spacing_baud * link.baud_gbd
    passed = (
        root_raised_cosine((f_ghz - slots) / link.baud_gbd, link.roll_off)
        * network.wss(f_ghz - slots, link) ** link.wss_count
    )
    signal = (passed**2).sum(0) / np.trapezoid(passed[link.neighbour_pairs] ** 2, f_ghz)
    taper, bins = (
        np.hanning(monitor.window + 2)[1:-1],
        np.fft.fftshift(np.fft.fftfreq(monitor.window, 1 / monitor.adc_gsps)),
    )
    for index, row in enumerate(rows):
        osnr_db = labels["osnr_db"][row]
        noise = network.ase_profile(f_ghz, link) * 10 ** (-osnr_db / 10) / REFERENCE_GHZ
        optical.plot(f_ghz, 10 * np.log10(signal + noise), label=f"OSNR {osnr_db:.3g} dB")
        near = np.flatnonzero(abs(labels["osnr_db"] - osnr_db) < 0.5)[:600]
        samples = examples.read("samples", near).view(np.complex64).reshape(len(near), -1, monitor.window)
        spectra = (abs(np.fft.fft(samples * taper)) ** 2).mean(0) / (taper @ taper) / monitor.adc_gsps
        measured.plot(bins, 10 * np.log10(np.fft.fftshift(spectra, -1).T + 1e-20), color=f"C{index}", linewidth=1)
    for index, offset in enumerate(monitor.offset_ghz):
        edges = offset - monitor.bandwidth_ghz, offset + monitor.bandwidth_ghz
        optical.axvspan(*edges, color="C2", alpha=0.25, label=None if index else "receiver's passband")
    measured.axvspan(max(-monitor.bandwidth_ghz, bins[0]), min(monitor.bandwidth_ghz, bins[-1]), color="C2", alpha=0.15)
    response = 20 * np.log10(abs(bessel(bins, monitor.bandwidth_ghz))) + measured.get_ylim()[1]
    measured.plot(bins, response, ":", color="grey", label="low-pass, shifted")
    optical.set(
        xlabel="Frequency from the channel's centre, GHz",
        ylabel="Density, dB/GHz",
        title="Optical spectrum, as designed",
    )
    measured.set(
        xlabel="Frequency from the oscillator, GHz", ylabel="Density, dB/GHz", title="Spectrum of the stored samples"
    )
    optical.legend(fontsize=8)
    measured.legend(fontsize=8)
    return figure


def draw(source: Source, split: str | None, where: plan.Where) -> Figure:
    """One link of a split: by default, of the smallest split that is stored, or else of the smallest."""
    recipe, manifest = source.recipe, source.manifest()
    stored = [name for name in recipe.split_names if manifest and manifest.of(name)]
    split = split or min(stored or recipe.split_names, key=recipe.examples)
    links = source.labels(split, where)["link"]
    link = "default" if "default" in links else str(links[0])
    examples = source.examples([split], {**where, "link": link})
    figure = (_constellations if recipe.constellations else _sequences)(examples)
    figure.suptitle(f"{catalogue.identity(recipe)}, {split}" + f", link {link}" * (len(recipe.links) > 1))
    return figure


def constellations(traces: list[np.ndarray], titles: list[str]) -> Figure:
    """Densities of complex traces at unit power."""
    from osnrbench.features.images import EXTENT, Constellation

    columns = min(len(traces), 4)
    figure, axes = figures.new(
        3.8 * columns, 3.9 * -(-len(traces) // columns), -(-len(traces) // columns), columns, squeeze=False
    )
    for one in axes.ravel()[len(traces) :]:
        one.set_axis_off()
    for one, trace, title in zip(axes.ravel(), traces, titles, strict=False):
        one.imshow(
            np.sqrt(Constellation(trace).density(192)), origin="lower", cmap="magma", extent=[-EXTENT, EXTENT] * 2
        )
        one.set(xlabel="I", ylabel="Q", title=title)
        one.grid(False)
    return figure
