"""The CPU time and memory of `predict`, `import` and `calibrate`, at three sizes each, as a user runs them.

python benchmarks/captures.py
"""

import multiprocessing
import os
import tempfile
from pathlib import Path

import numpy as np
from measure import ONE_THREAD, command

SWEEP_DB = (17, 32)
BLOCK = 2_000_000  # rows of a long file that are written at a time


def symbols(seed, count, osnr_db=24):
    """16QAM as (symbol, iq), from a set-up whose transceiver is at 20 dB."""
    rng = np.random.default_rng(seed)
    noise = 3 * 10 ** (-osnr_db / 10) + 0.01
    return (rng.choice([-3, -1, 1, 3], (count, 2)) + rng.normal(0, (5 * noise) ** 0.5, (count, 2))).astype("f4")


def write_sweep(folder, files):
    rows = ["file,osnr_db"]
    for number, osnr_db in enumerate(np.linspace(*SWEEP_DB, files)):
        np.save(folder / f"{files}-{number}.npy", symbols(number, 32_000, osnr_db))
        rows.append(f"{files}-{number}.npy,{osnr_db}")
    (folder / f"{files}.csv").write_text("\n".join(rows))


def write_repeated(path, block, rows):
    """A long array of int8, made of one block over and over."""
    array = np.lib.format.open_memmap(path, "w+", np.int8, (rows, block.shape[1]))
    for start in range(0, rows, len(block)):
        array[start : start + len(block)] = block[: rows - start]


def write_inputs(folder):
    from osnrbench.dsp.example import example_waveform

    for count in 3_200, 32_000, 320_000:
        np.save(folder / f"symbols-{count}.npy", symbols(0, count))
    block = symbols(0, BLOCK)
    write_repeated(folder / "int8.npy", (block * 20).round(), 200_000_000)
    np.savetxt(folder / "long.csv", block[:500_000], fmt="%.6f", delimiter=",")
    (folder / "long.csv").write_text((folder / "long.csv").read_text() * 18)
    x, y = example_waveform()
    channels = np.c_[x.real, x.imag, y.real, y.imag]
    for count in 50_000, 500_000, 50_000_000:
        write_repeated(folder / f"waveform-{count}.npy", (channels * 25 / channels.std()).round(), count)
    for files in 7, 70, 700:
        write_sweep(folder, files)


def jobs(folder):
    for count in 3_200, 32_000, 320_000:
        yield f"`predict`, {count:,} symbols", ["predict", folder / f"symbols-{count}.npy"]
    yield "`predict`, 400 MB of int8", ["predict", folder / "int8.npy"]
    yield "`predict`, 170 MB of CSV", ["predict", folder / "long.csv"]
    for count in 50_000, 500_000, 50_000_000:
        arguments = ["predict", folder / f"waveform-{count}.npy", "--sample-rate-gsps", 80]
        yield f"`predict`, a waveform of {count:,} samples", arguments
    for files in 7, 70, 700:
        table = folder / f"{files}.csv"
        model = folder / f"model-{files}"
        yield f"`import`, {files} files", ["import", table, "--out", folder / f"data-{files}"]
        yield f"`calibrate`, that dataset of {files}", ["calibrate", folder / f"data-{files}", "--out", model]
        yield f"`predict --model`, {files} files", ["predict", *folder.glob(f"{files}-*.npy"), "--model", model]


def main():
    os.environ.update(ONE_THREAD)
    with tempfile.TemporaryDirectory() as name:
        # A child's peak memory starts from its parent's, so the parent never holds the inputs.
        writer = multiprocessing.Process(target=write_inputs, args=(Path(name),))
        writer.start()
        writer.join()
        command("predict", Path(name, "waveform-50000.npy"), "--sample-rate-gsps", 80)  # compiles the kernels
        print("| Job | CPU seconds | Peak MB |\n|---|---|---|")
        for title, arguments in jobs(Path(name)):
            usage = command(*arguments)
            print(f"| {title} | {usage.cpu_seconds:.1f} | {usage.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
