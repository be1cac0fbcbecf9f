"""Where a network is trained, and settings that make a CPU quick at it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from osnrbench.evaluation.devices import torch_device

# The keys of glibc's mallopt(3), each with its value during training and afterwards.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4
_WHILE_TRAINING = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: 2**31 - 1}
_AFTERWARDS = {_M_MMAP_MAX: 65_536, _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 64 << 20}  # as glibc's own tuning


def device_named(name: str | None) -> torch.device:
    """The device of a name such as "cpu" or "cuda:1". By default, the first GPU if there is one."""
    return torch_device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def _set_allocator(settings: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        for key, value in settings.items():
            library.mallopt(key, value)
        library.malloc_trim(0)


@contextmanager
def training_mode() -> Iterator[None]:
    """Gradients on, the caller's random numbers set aside, and the CPU tuned for a loop of equal steps.

    glibc hands large blocks back to the system when they are freed, so each step would pay again for the pages
    of its activations: half of an LSTM's time. Here they are kept. Denormal numbers are flushed to zero, since
    decayed gradients otherwise slow a CPU several times over.
    """
    _set_allocator(_WHILE_TRAINING)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_flush_denormal(False)
        _set_allocator(_AFTERWARDS)
