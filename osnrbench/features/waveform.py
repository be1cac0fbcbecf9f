"""`waveform`: the four ADCs' samples as they are stored. `waveform_N`: their start."""

from osnrbench.features.feature import Feature

FEATURE = Feature("waveform", lambda stored: stored, "waveform", flops=0, batched=True)


def sized(length: int) -> Feature:
    """The first `length` samples, as (polarisation, time, iq)."""
    return Feature(
        f"waveform_{length}",
        lambda stored: stored[:, :, :length].copy(),  # a view would keep the whole waveform in memory
        "waveform",
        flops=0,
        batched=True,
        shortest=length,
    )
