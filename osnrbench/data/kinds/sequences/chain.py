"""From planned captures to ADC counts: the channel, the low-bandwidth receiver at each tuning, and the ADC."""

from functools import lru_cache

import numpy as np

from osnrbench.data import plan
from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.recipe import Recipe
from osnrbench.optics.monitor import full_scale, observe
from osnrbench.optics.settings import Link, Monitor
from osnrbench.signals.draws import Streams
from osnrbench.signals.formats import Format

BATCH_SAMPLES = 8192  # captures share each transform, up to this many ADC samples


@lru_cache(maxsize=4)
def adc_step(monitor: Monitor, recipe: Recipe) -> float:
    """The value of one ADC count. It is the same in the whole dataset, since gain control would erase the label."""
    noisiest_db = min(low for low, _ in recipe.formats.values())
    links = {link for name in recipe.links for link in recipe.extreme_links(name)}
    reach = max(full_scale(link, monitor, noisiest_db) for link in links)
    step = reach / 2 ** (monitor.adc_bits - 1)
    return float(np.float32(f"{step:.3g}"))  # rounded, so that it is equal on every machine


def fill(monitor: Monitor, link: Link, format: Format, keys: list[str], step: float, rows: plan.Table) -> None:
    """Observe each capture at every tuning of the oscillator."""
    samples = rows["samples"].reshape(len(keys), monitor.windows, -1, monitor.window, 2)
    osnr_db = rows["osnr_db"][:: monitor.windows]
    together = max(1, BATCH_SAMPLES // (monitor.windows * monitor.window))
    for start in range(0, len(keys), together):
        batch = slice(start, start + together)
        for tuning, offset_ghz in enumerate(monitor.offset_ghz):
            streams = [Streams(f"{key}/{tuning}") for key in keys[batch]]
            analogue = observe(link, monitor, offset_ghz, format, osnr_db[batch], streams)
            samples[batch, :, tuning] = quantise(analogue, step, monitor.adc_bits)
