"""How much of a file of arrays may be loaded."""

SMALL_BYTES = 1 << 16  # an array this small is loaded at once, which costs less than keeping it open


class Budget:
    """Bytes that are left to load, and whether large arrays may stay on disk instead."""

    def __init__(self, limit_bytes: int, in_parts: bool) -> None:
        self.limit_bytes = limit_bytes
        self.in_parts = in_parts
        self.spent = 0

    def leaves_on_disk(self, size: int) -> bool:
        """Whether an array of `size` bytes is to be read in parts."""
        return self.in_parts and size > SMALL_BYTES

    def spend(self, size: int) -> None:
        """Raise ValueError if `size` more bytes would pass the limit."""
        self.spent += size
        if self.spent > self.limit_bytes:
            remedy = "; .npy, HDF5 and MATLAB v7.3 files are read in parts, and may be larger" * self.in_parts
            raise ValueError(f"its arrays exceed the limit of {self.limit_bytes / 2**20:g} MiB{remedy}")
