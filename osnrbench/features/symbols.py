"""`symbols`: the equalised symbols themselves, as (symbol, iq)."""

from osnrbench.features.feature import Feature

FEATURE = Feature("symbols", lambda stored: stored, "symbols", flops=0, batched=True)
