"""A straight line from log power to OSNR, with h5py and NumPy alone: python with_h5py.py DATASET_FOLDER"""

import sys
from pathlib import Path

import h5py
import numpy as np


def read(split):
    """Each example's id, log power and OSNR."""
    ids = []
    levels = []
    labels = []
    for path in sorted(Path(sys.argv[1], split).glob("*.h5")):
        with h5py.File(path) as shard:
            samples = shard["samples"][...] * shard["samples"].attrs["scale_factor"]
            ids += list(shard["id"].asstr()[...])
            levels.append(np.log((samples**2).mean((1, 2))))
            labels.append(shard["osnr_db"][...])
    return ids, np.concatenate(levels), np.concatenate(labels)


_, level, osnr_db = read("val")  # "train" is larger
line = np.polyfit(level, osnr_db, 1)

ids, level, _ = read("offgrid")
estimates = np.polyval(line, level)
rows = [f"{name},{estimate:.4f}\n" for name, estimate in zip(ids, estimates, strict=True)]
Path("predictions.csv").write_text("id,osnr_db\n" + "".join(rows))
