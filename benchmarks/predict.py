"""How often `predict` is right on simulated captures with the flaws of laboratory data.

python benchmarks/predict.py [SEED]
"""

import sys
import time
from pathlib import Path

import numpy as np

import osnrbench

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from laboratory import flawed

rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
print("symbols  captures  format right  wrong format  SNR within 0.5 dB  seconds each")
for n, repeats in (2000, 100), (16_000, 50), (100_000, 10), (1_000_000, 2):
    rows, spent = [], 0.0
    for format in osnrbench.FORMATS * repeats:
        symbols, truth = flawed(rng, format, n)
        start = time.process_time()
        (found,) = osnrbench.predict(symbols)
        spent += time.process_time() - start
        right = found["format"] == format
        rows.append((right, found["format"] not in (None, format), right and abs(found["snr_db"] - truth) <= 0.5))
        if not rows[-1][0] or (n > 2000 and not rows[-1][2]):
            print(
                f"  {format} at {truth:.1f} dB: {found['format']}, {found['reason'] or found['snr_db']}",
                file=sys.stderr,
            )
    right, wrong, near = np.mean(rows, axis=0)
    print(f"{n:7}  {len(rows):8}  {right:12.1%}  {wrong:12.1%}  {near:17.1%}  {spent / len(rows):12.2f}")
