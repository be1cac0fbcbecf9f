"""The format and SNR of equalised symbols from anywhere, or the reason why they cannot be given.

`identify` finds the steady part of a trace (`steady`), holds a contest of constellations on its middle
(`contest`), fits the winner to all of it (`fitting`, `noise`), tests that fit (`objections`), and measures
the SNR (`measuring`). `best_fit` is the quick first round of that contest alone.
"""

from osnrbench.dsp.recognition.identifying import MEASURED_SYMBOLS, MIN_SYMBOLS, Guess, best_fit, identify
from osnrbench.dsp.recognition.verdict import Verdict

__all__ = ["MEASURED_SYMBOLS", "MIN_SYMBOLS", "Guess", "Verdict", "best_fit", "identify"]
