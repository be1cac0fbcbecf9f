"""Keyed streams of random 64-bit words: those of `numpy.random.SFC64`, seeded with the key's SHA-256.

A capture opens up to twenty streams and draws 100,000 words. Compiled here, a stream opens and runs faster
than NumPy's, and no release of NumPy can move a signal. A test holds the two equal.
"""

import hashlib
from typing import overload

import numpy as np

from osnrbench.signals.kernel import kernel

U32 = np.uint32
U64 = np.uint64
POOL_WORDS = 4
WARM_UP_WORDS = 12  # that SFC64 discards after seeding

# The constants of O'Neill's seed_seq, as NumPy's `SeedSequence` has them.
ABSORB_START = 0x43B0D7E5
ABSORB_FACTOR = 0x931E8875
EMIT_START = 0x8B51F9DD
EMIT_FACTOR = 0x58F38DED
MIX_OWN = 0xCA01F9DD
MIX_OTHER = 0x4973F715


def _hash_constants(start: int, factor: int, count: int) -> np.ndarray:
    return np.array([start * factor**index % 2**32 for index in range(count + 1)], U32)


_ABSORB = _hash_constants(ABSORB_START, ABSORB_FACTOR, 32)
_EMIT = _hash_constants(EMIT_START, EMIT_FACTOR, 6)


@kernel
def _fold(value: int) -> np.uint32:
    """The low 32 bits, with their upper half folded onto the lower."""
    return U32(U32(value) ^ (U32(value) >> U32(16)))


@kernel
def _seed(words: np.ndarray, state: np.ndarray) -> None:
    """state[:3] ← SeedSequence(words).generate_state(3, uint64). The first four of the eight words become its pool."""
    for index in range(POOL_WORDS):
        words[index] = _fold((words[index] ^ _ABSORB[index]) * _ABSORB[index + 1])
    used = POOL_WORDS
    for source in range(len(words)):
        for target in range(POOL_WORDS):
            if source != target:
                hashed = _fold((words[source] ^ _ABSORB[used]) * _ABSORB[used + 1])
                words[target] = _fold(U64(MIX_OWN) * words[target] - U64(MIX_OTHER) * hashed)
                used += 1
    for index in range(6):
        half = _fold((words[index % POOL_WORDS] ^ _EMIT[index]) * _EMIT[index + 1])
        state[index // 2] |= U64(half) << U64(32 * (index % 2))
    state[3] = 1


@kernel
def _advance(state: np.ndarray, skip: int, out: np.ndarray) -> None:
    """Doty-Humphrey's small fast chaotic generator: discard `skip` words, then fill `out`."""
    a = state[0]
    b = state[1]
    c = state[2]
    counter = state[3]
    for index in range(-skip, out.size):
        word = a + b + counter
        counter += U64(1)
        a = b ^ (b >> U64(11))
        b = c + (c << U64(3))
        c = ((c << U64(24)) | (c >> U64(40))) + word
        if index >= 0:
            out[index] = word
    state[0] = a
    state[1] = b
    state[2] = c
    state[3] = counter


class Bits:
    """The stream of one key."""

    def __init__(self, key: str) -> None:
        digest = bytearray(hashlib.sha256(key.encode()).digest())
        self._state = np.zeros(4, U64)
        self._to_skip = WARM_UP_WORDS
        _seed(np.frombuffer(digest, "<u4"), self._state)

    @overload
    def random_raw(self) -> int: ...

    @overload
    def random_raw(self, count: int) -> np.ndarray: ...

    def random_raw(self, count: int | None = None) -> np.ndarray | int:
        """The next `count` words, or the next one as an integer."""
        out = np.empty(1 if count is None else count, U64)
        _advance(self._state, self._to_skip, out)
        self._to_skip = 0
        return out.item() if count is None else out
