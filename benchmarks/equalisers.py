"""How far each equaliser's SNR falls short of the closed form on the link of `constellations`, as a Markdown table.

python benchmarks/equalisers.py
"""

from dataclasses import replace

import numpy as np

from osnrbench.data import catalogue
from osnrbench.dsp import simulated
from osnrbench.dsp.locking import LockError
from osnrbench.optics import budget, coherent
from osnrbench.signals.draws import Streams

CAPTURES = 20
SYMBOLS = 20_000
PAPERS, _ = catalogue.official("constellations").extreme_links("default")
CASES = [  # format, entropy in bits (0 for unshaped) and OSNR in dB
    ("BPSK", 0, 20),
    ("QPSK", 0, 20),
    ("16QAM", 0, 25),
    ("128QAM", 0, 40),
    ("256QAM", 0, 40),
    ("64QAM", 5.56, 30),
    ("64QAM", 4.0, 30),
]


def shortfall(link, format, osnr_db, equaliser):
    snrs_db = []
    for capture in range(CAPTURES):
        streams = Streams(f"equalisers/{capture}")
        arrival = coherent.propagate(link, format, SYMBOLS, streams)
        try:
            (reception,) = simulated.receive(arrival, link, osnr_db, simulated.Dsp(SYMBOLS, 7, equaliser), streams)
        except LockError:
            return "no lock"
        snrs_db.append(reception.snr_db)
    expected_db = budget.closed_form_snr_db(osnr_db, link.baud_gbd, link.hybrid_error_deg)
    return f"{expected_db - np.mean(snrs_db):.2f} dB"


print("| Format | OSNR | CMA | Pilots |\n|---|---|---|---|")
for format, entropy_bit, osnr_db in CASES:
    link = replace(PAPERS, entropy_bit=entropy_bit)
    name = f"{format} at {entropy_bit} bit" if entropy_bit else format
    cma = shortfall(link, format, osnr_db, "cma")
    pilots = shortfall(link, format, osnr_db, "pilot")
    print(f"| {name} | {osnr_db} dB | {cma} | {pilots} |")
