"""One channel among its WDM neighbours."""

from osnrbench.optics.settings import Link


def neighbours(link: Link, n: int) -> dict[int, int]:
    """Each neighbour's slot, and its distance from the channel in bins of a waveform of `n` symbols."""
    slots = range(-link.neighbour_pairs, link.neighbour_pairs + 1)
    return {slot: round(slot * link.spacing_baud * n) for slot in slots if slot}


def occupied_baud(link: Link) -> float:
    """The width of all channels together, in symbol rates."""
    return 2 * link.neighbour_pairs * link.spacing_baud + 1 + link.roll_off
