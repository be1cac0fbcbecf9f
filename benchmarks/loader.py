"""A shuffled epoch through `TorchDataset`, against per-example h5py reads of the same files, kept open.

python benchmarks/loader.py
"""

import time

import h5py
import numpy as np
import torch

import osnrbench

CASES = [
    ("constellations", "radon_32"),
    ("constellations", "radon_64"),
    ("constellations", "symbols"),
    ("sequences-guard", "samples"),
]
RANKED_SYMBOLS = 16_000
BATCH_SIZE = 64
REPEATS = 3


class Plain(torch.utils.data.Dataset):
    """The dataset that a user would write."""

    def __init__(self, folder, name):
        files = [h5py.File(path) for path in sorted(folder.glob("*.h5"))]
        arrays = [file[name] for file in files]
        formats = [format for file in files for format in file["format"].asstr()[...]]
        self.name = name
        self.scale = arrays[0].attrs.get("scale_factor")
        self.rows = [(array, row) for array in arrays for row in range(len(array))]
        self.osnr_db = np.concatenate([file["osnr_db"][...] for file in files]).astype("f4")
        self.format = np.array([osnrbench.FORMATS.index(format) for format in formats])

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        array, row = self.rows[index]
        values = array[row, :RANKED_SYMBOLS] if self.name == "symbols" else array[row]
        if self.scale is not None:
            values = values * self.scale
        return {self.name: values, "osnr_db": self.osnr_db[index], "format": self.format[index]}


def epoch_seconds(data):
    start = time.process_time()
    for _ in torch.utils.data.DataLoader(data, BATCH_SIZE, shuffle=True):
        pass
    return time.process_time() - start


def best_seconds(data):
    return min(epoch_seconds(data) for _ in range(REPEATS))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for dataset, name in CASES:
        ours = best_seconds(osnrbench.TorchDataset(dataset, "train", name))
        theirs = best_seconds(Plain(osnrbench.generate(dataset, split="train") / "train", name))
        print(f"{name}: {ours:.3f} s, h5py {theirs:.3f} s: {theirs / ours:.1f} times as fast")
