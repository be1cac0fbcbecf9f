"""OSNR sweeps of a made-up laboratory, whose noise is a / OSNR + b. They use none of the package's optics."""

import numpy as np

LEVELS = {"QPSK": [-1, 1], "16QAM": [-3, -1, 1, 3], "64QAM": [-7, -5, -3, -1, 1, 3, 5, 7]}
SLOPE = 3.0
TRANSCEIVER_SNR_DB = 19.0


def symbols(seed, snr_db, format="16QAM", count=6000):
    """Carrier-recovered symbols, with exactly this much Gaussian noise."""
    rng = np.random.default_rng(seed)
    sent = rng.choice(LEVELS[format], (count, 2)) @ [1, 1j]
    noise = rng.normal(size=(count, 2)) @ [1, 1j]
    return sent + noise * np.linalg.norm(sent) / np.linalg.norm(noise) * 10 ** (-snr_db / 20)


def capture(seed, osnr_db, format="16QAM", slope=SLOPE, transceiver_snr_db=TRANSCEIVER_SNR_DB, count=6000):
    noise = slope * 10 ** (-osnr_db / 10) + 10 ** (-transceiver_snr_db / 10)
    return symbols(seed, -10 * np.log10(noise), format, count)


def write_table(path, rows):
    """A CSV file from dictionaries with the same keys."""
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), encoding="utf-8")
    return path


def sweep(folder, osnrs_db, prefix="c", **options):
    """Save one capture for each OSNR, and return the rows of their table."""
    rows = []
    for osnr_db in osnrs_db:
        name = f"{prefix}{osnr_db}.npy"
        np.save(folder / name, capture(list(name.encode()), osnr_db, **options))
        rows.append({"file": name, "osnr_db": osnr_db})
    return rows
