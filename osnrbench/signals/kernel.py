"""The decorator that compiles a loop with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit

_OPTIONS: dict[str, Any] = {"fastmath": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the machine code on disk if any folder can be written.

    Numba's cache misses edits in other files, so a kernel may call only kernels of its own file.
    """
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only installation without a writable home: compile in every process
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A step that kernels of the same file call. It is compiled into them, so it needs no cache of its own."""
    return njit(inline="always", **_OPTIONS)(function)
