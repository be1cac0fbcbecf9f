"""From a planned capture to its symbols and images: transmitter and fibre, noise, receiver, DSP."""

import numpy as np

from osnrbench.data.kinds.constellations import Constellations
from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.plan import Table
from osnrbench.dsp import simulated
from osnrbench.features.images import Constellation
from osnrbench.optics import coherent
from osnrbench.optics.settings import REFERENCE_GHZ, Link
from osnrbench.signals.draws import Streams
from osnrbench.signals.formats import Format

PACKED_BITS = 16


def fill(kind: Constellations, link: Link, format: Format, keys: list[str], step: float, rows: Table) -> None:
    """Propagate each capture once, then load it with each of its OSNRs and receive it."""
    for capture, key in enumerate(keys):
        streams = Streams(key)
        arrival = coherent.propagate(link, format, kind.symbols, streams)
        for loading in range(kind.loadings):
            row = capture * kind.loadings + loading
            osnr_db = float(rows["osnr_db"][row])
            try:
                symbols, snr_db = simulated.receive(
                    arrival, link, osnr_db, kind.symbols, kind.cma_taps, streams.under(f"loading{loading}")
                )
            except simulated.LockError as failure:
                raise simulated.LockError(f"{format.name} at {osnr_db:.1f} dB ({key}): {failure}") from None
            counts = quantise(symbols, step, PACKED_BITS)
            rows["symbols"][row] = counts
            rows["snr_db"][row] = snr_db
            if "gsnr_db" in rows:
                nonlinear_noise = REFERENCE_GHZ / link.baud_gbd / arrival.nonlinear_snr
                rows["gsnr_db"][row] = -10 * np.log10(10 ** (-osnr_db / 10) + nonlinear_noise)
            if kind.image_sizes:
                stored = (counts[: kind.image_symbols] * np.float32(step)).view(np.complex64)[:, 0]
                for name, image in Constellation(stored).images(kind.image_sizes).items():
                    rows[name][row] = image
