"""From planned rows to their signals: the bridge between a recipe and the optics."""

from itertools import groupby

import numpy as np

from osnrbench.data import plan
from osnrbench.data.recipe import Constellations, Recipe, make_link
from osnrbench.data.storage.layout import SYMBOL_STEP, layout
from osnrbench.dsp import simulated
from osnrbench.features.images import Constellation
from osnrbench.memory import keep_freed_memory
from osnrbench.optics import coherent
from osnrbench.optics.monitor import full_scale, observe
from osnrbench.optics.settings import REFERENCE_GHZ, Link, Monitor
from osnrbench.signals.draws import Streams

BATCH_SAMPLES = 8192  # captures of one link and format share each transform, up to this many ADC samples


def packing_step(recipe: Recipe) -> float:
    """The value of one count of the stored signal. For an ADC it is the same in the whole dataset."""
    if not recipe.sequences:
        return SYMBOL_STEP
    monitor, noisiest = recipe.sequences.monitor, min(low for low, _ in recipe.formats.values())
    links = {link for name in recipe.links for link in recipe.extreme_links(name)}
    reach = max(full_scale(link, monitor, noisiest) for link in links)
    return float(np.float32(f"{reach / 2 ** (monitor.adc_bits - 1):.3g}"))  # rounded: equal on every machine


def _quantise(signal: np.ndarray, step: float, bits: int) -> np.ndarray:
    counts = signal.view(np.float32).reshape(*signal.shape, 2) * np.float32(1 / step)
    return np.rint(counts, out=counts).clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, out=counts)


def simulate(recipe: Recipe, split: str, captures: np.ndarray) -> plan.Table:
    """Every variable of the given captures, with the signal in packed counts."""
    keep_freed_memory()
    rows = plan.table(recipe, split, captures)
    count, per, step = len(rows["id"]), recipe.rows_per_capture, packing_step(recipe)
    for name, variable in layout(recipe).items():
        if name not in rows:
            rows[name] = np.empty((count, *variable.shape), variable.dtype)
    together = max(1, BATCH_SAMPLES // (per * recipe.sequences.window)) if recipe.sequences else 1
    keys, first = plan.stream_keys(recipe, split, captures), 0
    for (format, *settings), run in groupby(
        zip(*(rows[k][::per].tolist() for k in ("format", *recipe.link_variables)), strict=True)
    ):
        link, last = make_link(dict(zip(recipe.link_variables, settings, strict=True))), first + len(list(run))
        for start in range(first, last, together):
            stop = min(start + together, last)
            own = {name: column[start * per : stop * per] for name, column in rows.items()}
            if recipe.constellations:
                _constellations(recipe.constellations, link, format, Streams(keys[start]), own)
            elif recipe.sequences:
                _sequences(recipe.sequences.monitor, link, format, keys[start:stop], step, own)
        first = last
    return rows


def _sequences(monitor: Monitor, link: Link, format: str, keys: list[str], step: float, rows: plan.Table) -> None:
    samples = rows["samples"].reshape(len(keys), monitor.windows, -1, monitor.window, 2)
    for tuning, offset in enumerate(monitor.offset_ghz):
        streams = [Streams(f"{key}/{tuning}") for key in keys]
        analogue = observe(link, monitor, offset, format, rows["osnr_db"][:: monitor.windows], streams)
        samples[:, :, tuning] = _quantise(analogue, step, monitor.adc_bits)


def _constellations(capture: Constellations, link: Link, format: str, streams: Streams, rows: plan.Table) -> None:
    arrival = coherent.propagate(link, format, capture.symbols, streams)
    for row, osnr_db in enumerate(rows["osnr_db"].tolist()):
        try:
            symbols, rows["snr_db"][row] = simulated.receive(
                arrival, link, osnr_db, capture.symbols, capture.cma_taps, streams.under(f"loading{row}")
            )
        except simulated.LockError as failure:
            raise simulated.LockError(f"{format} at {osnr_db:.1f} dB ({streams.key}): {failure}") from None
        rows["symbols"][row] = counts = _quantise(symbols, SYMBOL_STEP, 16)
        if "gsnr_db" in rows:
            nonlinear = REFERENCE_GHZ / link.baud_gbd / arrival.nonlinear_snr
            rows["gsnr_db"][row] = -10 * np.log10(10 ** (-osnr_db / 10) + nonlinear)
        if capture.image_sizes:
            stored = (counts[: capture.image_symbols] * np.float32(SYMBOL_STEP)).view(np.complex64)[:, 0]
            for name, image in Constellation(stored).images(capture.image_sizes).items():
                rows[name][row] = image
