"""From a planned capture to its symbols and images: transmitter and fibre, noise, receiver, DSP."""

import numpy as np

from osnrbench.data.kinds.constellations import POLARISATION_SUFFIXES, Constellations
from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.plan import Table
from osnrbench.data.recipe import Recipe
from osnrbench.dsp import simulated
from osnrbench.dsp.locking import LockError
from osnrbench.features.images import Constellation
from osnrbench.optics import budget, coherent
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams
from osnrbench.signals.formats import Format

PACKED_BITS = 16


def dsp_of(kind: Constellations, recipe: Recipe) -> simulated.Dsp:
    """The receiver that a recipe describes."""
    equaliser = kind.equaliser_for(recipe)
    return simulated.Dsp(kind.symbols, kind.cma_taps, equaliser, kind.carrier_recovery, kind.polarisations)


def fill(kind: Constellations, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
    """Propagate each capture once, then load it with each of its OSNRs and receive it."""
    dsp = dsp_of(kind, recipe)
    step = kind.step(recipe)
    for capture, key in enumerate(keys):
        streams = Streams(key)
        arrival = coherent.propagate(link, format, kind.symbols, streams)
        for loading in range(kind.loadings):
            row = capture * kind.loadings + loading
            osnr_db = float(rows["osnr_db"][row])
            try:
                receptions = simulated.receive(arrival, link, osnr_db, dsp, streams.under(f"loading{loading}"))
            except LockError as failure:
                raise LockError(f"{format.name} at {osnr_db:.1f} dB and {link.baud_gbd:g} GBd: {failure}") from None
            _store_symbols(rows, row, receptions, step)
            _store_images(rows, row, kind, step)
            if "gsnr_db" in rows:
                rows["gsnr_db"][row] = budget.gsnr_db(osnr_db, link.baud_gbd, arrival.nonlinear_snr)


def _store_symbols(rows: Table, row: int, receptions: list[simulated.Reception], step: float) -> None:
    for suffix, reception in zip(POLARISATION_SUFFIXES, receptions, strict=False):
        rows[f"symbols{suffix}"][row] = quantise(reception.symbols, step, PACKED_BITS)
        rows[f"snr{suffix}_db"][row] = reception.snr_db
        if f"sent{suffix}" in rows:
            rows[f"sent{suffix}"][row] = quantise(reception.sent, step, PACKED_BITS)


def _store_images(rows: Table, row: int, kind: Constellations, step: float) -> None:
    """Images are made from the rounded symbols, so that a reader who makes them again gets the same."""
    if not kind.image_sizes:
        return
    stored = rows["symbols"][row, : kind.image_symbols] * np.float32(step)
    for name, image in Constellation(stored.view(np.complex64)[:, 0]).images(kind.image_sizes).items():
        rows[name][row] = image
