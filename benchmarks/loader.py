"""A shuffled epoch through `TorchDataset`, against per-example h5py reads of the same files, kept open.

python benchmarks/loader.py
"""

import time

import h5py
import numpy as np
import torch

import osnrbench


class Plain(torch.utils.data.Dataset):
    def __init__(self, folder, name):
        files = [h5py.File(path) for path in sorted(folder.glob("*.h5"))]
        self.name, self.scale = name, files[0][name].attrs.get("scale_factor")
        self.rows = [(array, row) for array in (file[name] for file in files) for row in range(len(array))]
        self.osnr_db = np.concatenate([file["osnr_db"][...] for file in files]).astype("f4")
        self.format = np.array([osnrbench.FORMATS.index(f) for file in files for f in file["format"].asstr()[...]])

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        array, row = self.rows[index]
        values = array[row, :16_000] if self.name == "symbols" else array[row]
        values = values if self.scale is None else values * self.scale
        return {self.name: values, "osnr_db": self.osnr_db[index], "format": self.format[index]}


def epoch(data):
    start = time.process_time()
    for _ in torch.utils.data.DataLoader(data, 64, shuffle=True):
        pass
    return time.process_time() - start


torch.set_num_threads(1)
for dataset, name in [
    *(("constellations", name) for name in ("radon_32", "radon_64", "symbols")),
    ("sequences-guard", "samples"),
]:
    candidates = (
        osnrbench.TorchDataset(dataset, "train", name),
        Plain(osnrbench.generate(dataset, split="train") / "train", name),
    )
    ours, theirs = (min(epoch(data) for _ in range(3)) for data in candidates)
    print(f"{name}: {ours:.3f} s, h5py {theirs:.3f} s: {theirs / ours:.1f} times as fast")
