"""Hints to the allocator and the garbage collector."""

import atexit
import gc

# Python looks for cycles after every 700 new objects, and importing PyTorch or Numba makes about a million.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def keep_freed_memory() -> None:
    """Freeing one large block makes glibc reuse smaller ones instead of mapping them anew each time.

    That saves a third of the generator's time in page faults. Elsewhere it does nothing.
    """
    import numpy as np

    np.empty(30 << 20, np.uint8)


def collect_garbage_seldom() -> None:
    """For a process of our own: spare the collector's passes over the libraries' objects, at import and at exit."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
