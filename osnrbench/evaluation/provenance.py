"""What a model was trained on, as far as that decides where its answers hold."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from osnrbench.data import catalogue
from osnrbench.data.catalogue import Identity
from osnrbench.data.plan import Table
from osnrbench.data.recipe import Recipe

RATE_TOLERANCE = 0.01  # a symbol rate 1 % off moves the OSNR that an SNR implies by only 0.04 dB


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
    osnr_db_by_format: dict[str, tuple[float, float]] | None = None  # the lowest and the highest label of each
    side: dict[str, tuple[float, float]] | None = None  # likewise, of each input that is side information
    simulated: bool | None = None  # False if its data were measured
    validation_mae_db: float | None = None  # on rows that it did not learn from

    def to_json(self) -> str:
        """The text that an ONNX file keeps under the metadata key `provenance`."""
        return TypeAdapter(Provenance).dump_json(self).decode()

    @staticmethod
    def from_json(text: str) -> "Provenance":
        """The reverse of `to_json`. Other text raises a ValueError."""
        return TypeAdapter(Provenance).validate_json(text)

    def note(self, recipe: Recipe, split: str, labels: Table, symbols: int | None) -> str | None:
        """One line if the scored rows are the model's training rows, or differ from its training data."""
        scored = catalogue.identity(recipe)
        remarks = []
        if scored == self.dataset and split in self.splits:
            remarks.append(f"the model was trained on these rows ({split}), so the score flatters it")

        differences = []
        if not _same_but_for_seed(self.dataset, recipe):
            trained_on = self.dataset.name if self.dataset.name != recipe.name else str(self.dataset)
            if trained_on == str(scored):
                trained_on = f"another recipe of {recipe.name}"
            differences.append(f"on {trained_on}, not {scored}")
        rates = _symbol_rates(recipe, labels)
        if self.baud_gbd and rates and not _within(rates, self.baud_gbd):
            differences.append(f"at {span(self.baud_gbd)} GBd, not {span(rates)}")
        if self.symbols and symbols and symbols != self.symbols:
            differences.append(f"with {self.symbols:,} symbols, not {symbols:,}")
        if differences:
            remarks.append("the model was trained " + "; ".join(differences))
        return "; ".join(remarks) or None


def _same_but_for_seed(trained_on: Identity, recipe: Recipe) -> bool:
    """A new seed draws new examples of the same kind, which is what a model is for."""
    if recipe.kind.simulated and trained_on.name == recipe.name:
        recipe = recipe.changed({"seed": trained_on.seed})
    return recipe.digest == trained_on.recipe_sha256


def _symbol_rates(recipe: Recipe, labels: Table) -> tuple[float, float] | None:
    """The lowest and the highest symbol rate of the rows, in GBd; None if it is unknown."""
    rates = labels.get("baud_gbd", recipe.kind.setting_left_off(recipe, "baud_gbd"))
    if rates is None or not np.isfinite(rates).all():
        return None
    return float(np.min(rates)), float(np.max(rates))


def _within(rates: tuple[float, float], trained: tuple[float, float]) -> bool:
    return rates[0] >= trained[0] * (1 - RATE_TOLERANCE) and rates[1] <= trained[1] * (1 + RATE_TOLERANCE)


def span(ends: tuple[float, float]) -> str:
    """A range as "28 to 64", or as "28" if its ends read the same."""
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in ends))
