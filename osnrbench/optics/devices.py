"""Which PyTorch device runs split-step propagation. Nothing here imports PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_DEVICE = ContextVar("split-step device", default="cpu")


def device() -> str:
    """The device in use: the CPU unless a caller has chosen another, since every worker would open the one GPU."""
    return _DEVICE.get()


@contextmanager
def propagating_on(name: str) -> Iterator[None]:
    """Run split-step propagation on a device such as "cuda", within this block and this process."""
    token = _DEVICE.set(name)
    try:
        yield
    finally:
        _DEVICE.reset(token)
