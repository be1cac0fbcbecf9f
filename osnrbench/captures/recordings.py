"""Samples that are stored bare: raw complex64, as GNU Radio writes it, and SigMF, which adds metadata."""

import tarfile
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SIGMF_SUFFIXES = (".sigmf", ".sigmf-meta", ".sigmf-data")
SNIFFED_BYTES = 1 << 14
BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
CONTROL_BYTES = bytes(range(9)) + bytes(range(14, 26))
# The middle 80 % of a signal's magnitudes span a decade or two. Other types of number, read as float32, span dozens.
WIDEST_SPAN = 1e4
SMALLEST_MAGNITUDE = 1e-20
LARGEST_MAGNITUDE = 1e20


def is_raw(path: Path) -> bool:
    """Whether a file that its name does not explain, such as a .dat or .bin file, holds bytes and not text."""
    with path.open("rb") as file:
        head = file.read(SNIFFED_BYTES)
    is_text = path.suffix.lower() in TEXT_SUFFIXES or head.startswith(BYTE_ORDER_MARKS)
    return not is_text and any(byte in head for byte in CONTROL_BYTES)


def _look_like_samples(values: np.ndarray) -> bool:
    magnitudes = abs(values[np.isfinite(values) & (values != 0)])
    if not len(magnitudes):
        return True
    low, high = np.quantile(magnitudes.astype(float), [0.1, 0.9])
    return low > SMALLEST_MAGNITUDE and high < min(LARGEST_MAGNITUDE, low * WIDEST_SPAN)


def map_raw(path: Path) -> np.ndarray:
    """A file of interleaved little-endian float32 I and Q, left on disk."""
    if path.stat().st_size % np.dtype("<c8").itemsize == 0:
        samples = np.memmap(path, "<c8", "r")
        part = samples[len(samples) // 2 :][:SNIFFED_BYTES]
        if _look_like_samples(part.real) and _look_like_samples(part.imag):
            return samples
    raise OsnrbenchError(
        f"{path} is a binary file, but not raw complex64; save other numbers as .npy, .mat, HDF5 or SigMF"
    )


class SigMF:
    """A SigMF recording as an array of [sample, channel], read as it is sliced."""

    def __init__(self, path: Path) -> None:
        from sigmf import error, sigmffile

        try:
            self._recording: Any = sigmffile.fromfile(str(path), skip_checksum=True)
            self.shape = (self._recording.sample_count, self._recording.num_channels)
            self.dtype = self._recording.read_samples(0, 1).dtype
            rate = self._recording.get_global_field("core:sample_rate")
            self.sample_rate_gsps = None if rate is None else float(rate) / 1e9
        except (error.SigMFError, OSError, ValueError, KeyError, TypeError, AttributeError, tarfile.TarError) as cause:
            raise OsnrbenchError(f"cannot read {path} as SigMF: {cause}") from None

    def __getitem__(self, index: tuple[slice, int]) -> np.ndarray:
        time, channel = index
        count = time.stop - time.start
        return self._recording.read_samples(time.start, count).reshape(count, -1)[:, channel]
