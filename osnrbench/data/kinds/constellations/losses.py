"""What a recipe's CMA loses by itself, measured on a few captures before the dataset is made."""

from dataclasses import replace

import numpy as np

from osnrbench.data.kinds.constellations import Constellations, chain
from osnrbench.data.recipe import Recipe
from osnrbench.dsp import simulated
from osnrbench.dsp.locking import TOLERATED_LOSS_DB, LockError
from osnrbench.optics import coherent
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams
from osnrbench.signals.formats import Format

PROBES = 4  # captures of each link and format; one capture's loss scatters by about a third
MAX_PROBED_LINKS = 8  # which bounds the wait at about two seconds
MAX_PROBED_SYMBOLS = 100_000  # more would only lower the loss


def probe(link: Link, format: Format, osnr_db: float, dsp: simulated.Dsp) -> tuple[float, bool]:
    """The receiver's mean loss in dB against the pilot-aided equaliser, and whether the blind CMA always locked."""
    losses_db = []
    always_blind = True
    for number in range(PROBES):
        streams = Streams(f"probe/{number}")
        arrival = coherent.propagate(link, format, dsp.symbols, streams)
        lock = simulated.detected(arrival, link, osnr_db, dsp, streams)
        output = lock.best(dsp.equaliser)
        losses_db.append(10 * np.log10(lock.pilot_aided(output.stream).snr / output.snr))
        always_blind &= output.method == "blind CMA"
    return float(np.mean(losses_db)), always_blind


def _hardest_links(recipe: Recipe) -> list[tuple[str, Link]]:
    """The named links with the most shaping and DGD, each at the end of its ranges that the CMA finds hardest."""
    links = []
    for name in recipe.links:
        lowest, highest = recipe.extreme_links(name)
        hardest = replace(
            highest,
            roll_off=lowest.roll_off,
            entropy_bit=lowest.entropy_bit,
            entropy_share=lowest.entropy_share,
            wss_width_baud=lowest.wss_width_baud,
            span_km=0,  # nonlinearity takes a second, and its noise only hides the loss
        )
        links.append((name, hardest))
    links.sort(key=lambda named: (named[1].shaping, named[1].dgd_ps * named[1].baud_gbd), reverse=True)
    return links[:MAX_PROBED_LINKS]


def notices(kind: Constellations, recipe: Recipe) -> list[str]:
    """Whether the CMA loses over 1 dB at any format's highest OSNR, and whether it needs help to lock."""
    dsp = replace(chain.dsp_of(kind, recipe), symbols=min(kind.symbols, MAX_PROBED_SYMBOLS))
    if dsp.equaliser == "pilot":
        return []
    worst_db = TOLERATED_LOSS_DB
    found = {}
    for name, link in _hardest_links(recipe):
        for format in recipe.formats_of(name):
            _, osnr_db = recipe.formats[format]
            try:
                loss_db, always_blind = probe(link, recipe.format(format), osnr_db, dsp)
            except LockError:  # generation says so, if it ever draws this extreme
                continue
            if loss_db > worst_db:
                worst_db = loss_db
                found["loss"] = (
                    f"warning: the CMA itself loses {loss_db:.1f} dB of SNR on {format} at an OSNR of {osnr_db:g} dB; "
                    'set equaliser = "pilot" to avoid that'
                )
            if not always_blind:
                found["lock"] = (
                    f"note: with cma_taps = {dsp.taps} the blind CMA does not always lock on this link, so pilots and "
                    'more taps help where it fails; set equaliser = "pilot" for one receiver throughout'
                )
    return list(found.values())
