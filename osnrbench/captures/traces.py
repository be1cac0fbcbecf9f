"""Channels and traces: series in a user's arrays, of which only the part that is asked for is read."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError

MAX_TRACES = 1000
AXIS_CHECKED = 1000  # values that must keep rising, or falling, for a channel to be a time axis or a counter
PADDING_RUN = 256  # this many zeros or NaNs in a row are padding, since no signal rests for so long
PADDING_PROBES = 64  # places tried, in a padded trace, for one that holds the signal


@dataclass(frozen=True)
class Channel:
    """One real or complex series in an array: `place` has an index for each axis, and None for that of time."""

    array: Any
    place: tuple[int | None, ...]

    def __len__(self) -> int:
        return self.array.shape[self.place.index(None)]

    @property
    def is_complex(self) -> bool:
        return self.array.dtype.kind == "c"

    def read(self, start: int, stop: int) -> np.ndarray:
        time = slice(start, min(stop, len(self)))
        return np.asarray(self.array[tuple(time if index is None else index for index in self.place)])

    def is_axis(self) -> bool:
        """Whether this is a counter, a time or a wavelength, and no signal. Rounding may repeat its values."""
        head = self.read(0, AXIS_CHECKED)
        if np.iscomplexobj(head) and head.imag.any():
            return False
        values = head.real.astype(float)
        if not np.isfinite(values).all():
            return False
        steps = np.diff(values)
        return bool(((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) > len(steps) / 20)


@dataclass(frozen=True)
class Trace:
    """One polarisation of one capture: a complex channel, or an I and a Q channel."""

    variable: str | None
    channels: tuple[Channel, ...]

    def __len__(self) -> int:
        return min(map(len, self.channels))

    def read(self, start: int, stop: int) -> np.ndarray:
        """Complex values, in single precision unless they are stored in a greater one."""
        parts = [channel.read(start, min(stop, len(self))) for channel in self.channels]
        values = parts[0].astype(np.result_type(np.complex64, *parts))
        if len(parts) == 2:
            values.imag = parts[1].real
        return values

    def filled(self) -> range:
        """The part between any zeros or NaNs that pad it, as when traces of several lengths share an array."""

        def signal_from(start: int) -> np.ndarray:
            run = self.read(start, start + PADDING_RUN)
            return start + np.flatnonzero(np.isfinite(run) & (run != 0))

        probes = range(0, len(self), max(len(self) // PADDING_PROBES, 1))
        inside = next((int(found[0]) for found in map(signal_from, probes) if len(found)), None)
        if inside is None:
            return range(len(self))
        # Halving finds each end without reading what lies between.
        first = 0
        if not len(signal_from(0)):
            first = bisect.bisect_left(range(inside), True, key=lambda start: len(signal_from(start)) > 0)
        last = max(len(self) - PADDING_RUN, 0)
        if not len(signal_from(last)):
            last = bisect.bisect_left(range(last), True, inside, key=lambda start: len(signal_from(start)) == 0) - 1
        return range(signal_from(first)[0], signal_from(last)[-1] + 1)


def middle(span: range, most: int) -> range:
    """The middle `most` places of `span`, or all of it."""
    start = max(0, (len(span) - most) // 2)
    return span[start : start + most]


def channels_of(array: Any, least: int) -> list[Channel]:
    """The series of an array along its longest axis, without counters and time axes; none if it is too short.

    Of a real array with two other axes, that of length 2 is taken for I and Q, and varies fastest.
    """
    shape = array.shape
    if array.dtype.kind not in "iufc" or not shape or max(shape) < least or not all(shape):
        return []
    time = int(np.argmax(shape))
    others = [axis for axis, length in enumerate(shape) if axis != time and length > 1]
    if len(others) > 2:
        return []
    if len(others) == 2 and array.dtype.kind != "c":
        if shape[others[1]] != 2:
            others.reverse()
        if shape[others[1]] != 2:
            return []
    count = math.prod(shape[axis] for axis in others) // (1 if array.dtype.kind == "c" else 2)
    if count > MAX_TRACES:
        raise OsnrbenchError(f"an array of shape {shape} holds {count:,} traces; the limit is {MAX_TRACES:,}")

    channels = []
    for indices in itertools.product(*(range(shape[axis]) for axis in others)):
        chosen: dict[int, int | None] = {time: None, **dict(zip(others, indices, strict=True))}
        channels.append(Channel(array, tuple(chosen.get(axis, 0) for axis in range(len(shape)))))
    return [channel for channel in channels if not channel.is_axis()]


def traces_of(channels: Sequence[Channel], variable: str | None) -> list[Trace]:
    """Each complex channel as a trace, or real ones in pairs as I, Q, I, Q; none if they do not pair up."""
    if all(channel.is_complex for channel in channels):
        return [Trace(variable, (channel,)) for channel in channels]
    if len(channels) % 2 or any(channel.is_complex for channel in channels):
        return []
    return [Trace(variable, pair) for pair in zip(channels[0::2], channels[1::2], strict=True)]
