"""Opening users' symbols and waveforms, in the files that instruments, MATLAB and NumPy write."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.captures import recordings, variables
from osnrbench.captures.traces import Channel, Trace, channels_of, traces_of
from osnrbench.errors import OsnrbenchError
from osnrbench.files import arrays, tables, workbooks

MAX_LOADED_BYTES = 1 << 30  # of arrays that cannot be read in parts
MAX_TEXT_BYTES = 256 << 20
MAX_SAMPLES = 1_000_000_000  # per trace
SENT_CHECKED = 4096  # values, among which noise leaves far more distinct ones than a constellation has points
MOST_SENT_POINTS = 256
SHAPES_LISTED = 12
SPECTRUM_HEADING = re.compile(r"(?<![a-z])(nm|thz|dbm|wavelength|frequency)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Recording:
    """The traces of one capture, and its sample rate if the file states one."""

    traces: list[Trace]
    sample_rate_gsps: float | None = None

    @property
    def is_one_real_channel(self) -> bool:
        """Whether it has no Q: then it is an intensity or a spectrum, or else one of a capture's several files."""
        channels = self.traces[0].channels
        return len(channels) == 1 and not channels[0].is_complex


@dataclass(frozen=True)
class _Contents:
    """What one file holds."""

    path: Path
    arrays: Mapping[str, Any]
    channels: dict[str, list[Channel]]  # of each array
    is_table: bool  # then the arrays are its columns, which together are one capture
    sample_rate_gsps: float | None


def matching(path: Path) -> list[Path]:
    """A file; or, for a pattern such as run1_ch*.csv, the files that match it, in the order of their names."""
    if path.is_file():
        return [path]
    pattern = glob.escape(str(path)).replace("[*]", "*").replace("[?]", "?")
    found = sorted(Path(name) for name in glob.glob(pattern) if Path(name).is_file())
    if not found:
        raise OsnrbenchError(f"capture {path} is not a file")
    return found


def _columns(path: Path) -> dict[str, np.ndarray]:
    table = tables.read_numbers(path, "capture", MAX_TEXT_BYTES)
    values = table.values
    if np.iscomplexobj(values):
        columns = [column if column.imag.any() else column.real for column in values.T]
    else:
        columns = list(values.T)
    headings = table.headings or [f"column {number}" for number in range(1, len(columns) + 1)]
    return dict(zip(headings, columns, strict=True))


def _open(path: Path, least: int, stack: ExitStack) -> _Contents:
    suffix = path.suffix.lower()
    is_table = False
    sample_rate_gsps = None
    found: Mapping[str, Any]
    if suffix in arrays.SUFFIXES:
        found = stack.enter_context(arrays.open_arrays(path, MAX_LOADED_BYTES))
    elif suffix in recordings.SIGMF_SUFFIXES:
        recording = recordings.SigMF(path)
        sample_rate_gsps = recording.sample_rate_gsps
        found = {path.stem: recording}
    elif suffix not in workbooks.SUFFIXES and recordings.is_raw(path):
        found = {path.stem: recordings.map_raw(path)}
    else:
        is_table = True
        found = _columns(path)
    channels = {name: channels_of(array, least) for name, array in found.items()}
    return _Contents(path, found, channels, is_table, sample_rate_gsps)


def _no_signal(contents: _Contents, least: int) -> OsnrbenchError:
    """Why a file gave no traces."""
    count = sum(map(len, contents.channels.values()))
    shapes = [f"{name} {array.shape}" for name, array in contents.arrays.items()]
    held = ", ".join(shapes[:SHAPES_LISTED]) or "nothing"
    remedy = "; name the channels in order, as in --variable I,Q" if count else ""
    return OsnrbenchError(
        f"{contents.path} has no complex array, or I and Q columns, of at least {least} symbols; "
        f"it holds {held}{remedy}"
    )


def _holds_symbols_sent(trace: Trace) -> bool:
    """Whether a trace only repeats the points of a constellation, as the reference beside a received signal does."""
    head = trace.read(0, SENT_CHECKED)
    return len(np.unique(head)) <= min(MOST_SENT_POINTS, len(head) // 4)


def _signal(contents: _Contents, variable: str | None, least: int) -> list[Trace]:
    """The traces of the variable that the user named, or else of the only one that can be the signal."""
    path = contents.path
    everything = [channel for channels in contents.channels.values() for channel in channels]
    if variable is not None and everything and not (contents.is_table and variable == path.stem):
        return variables.chosen(contents.channels, variable)

    signals = variables.signals_in(contents.channels)
    if contents.is_table and signals:
        return [trace for traces in signals.values() for trace in traces]
    if len(signals) > 1:
        signals = {name: traces for name, traces in signals.items() if not _holds_symbols_sent(traces[0])} or signals
    if len(signals) > 1:
        choices = ", ".join(f"{name} ({len(traces)} × {len(traces[0]):,})" for name, traces in signals.items())
        raise OsnrbenchError(
            f"{path} has several variables that could be the signal: {choices}; choose one with --variable"
        )
    if signals:
        return next(iter(signals.values()))

    units = [name for name in contents.arrays if SPECTRUM_HEADING.search(name)]
    if contents.is_table and units:
        raise OsnrbenchError(
            f"{path} is a spectrum ({', '.join(units)}); osnrbench reads a coherent receiver's I and Q, "
            "as symbols or as a waveform"
        )
    if contents.is_table and (traces := traces_of(everything, path.stem)):
        return traces
    if len(everything) == 1:
        return [Trace(next(name for name, found in contents.channels.items() if found), tuple(everything))]
    raise _no_signal(contents, least)


def _across_files(files: list[_Contents], variable: str | None, least: int) -> list[Trace]:
    """The traces of a capture that has a file for each real channel, or for each polarisation."""
    channels = {}
    for contents in files:
        own = [channel for name, found in contents.channels.items() if variable in (None, name) for channel in found]
        if len(own) != 1:
            own = [channel for trace in _signal(contents, variable, least) for channel in trace.channels]
        channels[contents.path.name if contents.path.name not in channels else str(contents.path)] = own
    traces = variables.in_order(channels, list(channels))
    if len(traces) not in (1, 2):
        names = ", ".join(channels)
        raise OsnrbenchError(f"{names} are not one capture, which has two or four real channels, or two complex ones")
    return traces


def _checked(traces: list[Trace], source: object) -> list[Trace]:
    if (longest := max(map(len, traces))) > MAX_SAMPLES:
        raise OsnrbenchError(f"{source} has {longest:,} samples in a trace; the limit is {MAX_SAMPLES:,}")
    return traces


@contextmanager
def open_capture(paths: Sequence[Path], variable: str | None, least: int) -> Iterator[Recording]:
    """One capture, whose traces can be read within the block.

    Args:
        paths: Its file, or one file per channel, in the order XI, XQ, YI, YQ.
        variable: Which variable or columns hold the signal; None to find out.
        least: The fewest values that a series must have to be a signal.
    """
    if len(paths) > 4:
        raise OsnrbenchError(f"{len(paths)} files, from {paths[0].name} on, are too many for one capture's channels")
    with ExitStack() as stack:
        files = [_open(path, least, stack) for path in paths]
        traces = _signal(files[0], variable, least) if len(files) == 1 else _across_files(files, variable, least)
        yield Recording(_checked(traces, paths[0]), files[0].sample_rate_gsps)


def from_array(array: Any, least: int) -> Recording:
    """The traces of an array in memory."""
    try:
        channels = channels_of(np.asarray(array), least)
    except ValueError:  # rows of several lengths
        channels = []
    traces = [Trace(None, tuple(channels))] if len(channels) == 1 else traces_of(channels, None)
    if not traces:
        raise OsnrbenchError(f"the capture must be complex, or I and Q columns, with at least {least} symbols")
    return Recording(_checked(traces, "the capture"))
