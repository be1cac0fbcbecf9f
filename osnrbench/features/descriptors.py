"""`descriptors`: the input of `fusion`."""

from osnrbench.features.decisions import descriptors
from osnrbench.features.feature import Counted, Feature

FEATURE = Feature("descriptors", lambda symbols: Counted(*descriptors(symbols)), "symbols", costly=True)
