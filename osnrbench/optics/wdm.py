"""One channel among its WDM neighbours."""

from collections.abc import Iterator

import numpy as np

from osnrbench.optics.draws import Streams
from osnrbench.optics.settings import Link


def neighbours(link: Link, n: int, streams: Streams) -> Iterator[tuple[int, Streams]]:
    """Each neighbour's distance from the channel in bins, for `n` symbols, and its own streams."""
    for slot in range(-link.neighbour_pairs, link.neighbour_pairs + 1):
        if slot:
            yield int(np.rint(slot * link.spacing_baud * n)), streams.under(f"neighbour{slot}")


def occupied_baud(link: Link) -> float:
    """The width of all channels together, in symbol rates."""
    return 2 * link.neighbour_pairs * link.spacing_baud + 1 + link.roll_off
