"""What a model was trained on, as far as that decides where its answers hold."""

from dataclasses import dataclass

from osnrbench.data.catalogue import Identity


@dataclass(frozen=True)
class Provenance:
    """An estimator from `train` has one as its `provenance`. A field is None where it is unknown or does not apply."""

    dataset: Identity
    splits: tuple[str, ...]  # whose rows it learned from
    formats: tuple[str, ...] | None = None  # that its training rows had
    osnr_db: tuple[float, float] | None = None  # the lowest and the highest label
    baud_gbd: tuple[float, float] | None = None  # likewise
    symbols: int | None = None  # per example
    carrier_recovered: bool | None = None  # False if its constellations were rings
