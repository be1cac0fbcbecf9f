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

    def needs_rings(self, recipe: Recipe) -> bool:
        """Whether measured symbols must be turned, as `predict` turns them, to look like those it learned from.

        Simulated data are left alone: whoever turns carrier recovery on in a recipe wants to see its effect.
        """
        kind = recipe.kind
        may_stand_still = not kind.simulated and kind.signal == "symbols" and kind.carrier_recovered is not False
        return may_stand_still and self.carrier_recovered is False

    def note(self, recipe: Recipe, split: str, labels: Table, symbols: int | None) -> str | None:
        """One line if the scored rows are the model's training rows, or differ from its training data."""
        scored = catalogue.identity(recipe)
        remarks = []
        if split in self.splits and _shares_rows(self.dataset, recipe):
            remarks.append(f"the split {split} holds the model's training rows, so the score flatters it")

        differences = []
        if not _is_same_task(self.dataset, recipe):
            is_namesake = (recipe.name, recipe.version) == (self.dataset.name, self.dataset.version)
            other = "this other recipe" if recipe.kind.simulated else "these other captures"
            differences.append(f"on {self.dataset}, not {other if is_namesake else scored}")
        rates = _symbol_rates(recipe, labels)
        if self.baud_gbd and rates and not _within(rates, self.baud_gbd):
            differences.append(f"at {span(self.baud_gbd)} GBd, not {span(rates)}")
        if self.symbols and symbols and symbols != self.symbols:
            differences.append(f"with {self.symbols:,} symbols, not {symbols:,}")
        if self.carrier_recovered is not None and recipe.kind.carrier_recovered is (not self.carrier_recovered):
            has_or_lacks = "with" if self.carrier_recovered else "without"
            remedy = ", so its symbols were turned into rings" if self.needs_rings(recipe) else ", unlike these data"
            differences.append(f"{has_or_lacks} carrier recovery{remedy}")
        if differences:
            remarks.append("the model was trained " + "; ".join(differences))
        return "; ".join(remarks) or None


def _shares_rows(trained_on: Identity, recipe: Recipe) -> bool:
    """A simulation's random streams follow from its name and seed, whatever else `--set` changes."""
    if recipe.kind.simulated:
        return recipe.name == trained_on.name and recipe.seed == trained_on.seed
    return recipe.digest == trained_on.recipe_sha256


def _is_same_task(trained_on: Identity, recipe: Recipe) -> bool:
    """Another seed, or splits of other sizes, draw new examples of the same kind, which is what a model is for."""
    if recipe.digest == trained_on.recipe_sha256:
        return True
    if not recipe.kind.simulated or recipe.name != trained_on.name:
        return False
    changes: dict[str, object] = {"seed": trained_on.seed}
    if trained_on.official and trained_on.version in catalogue.versions(recipe.name):
        changes["splits"] = catalogue.official(recipe.name, trained_on.version).splits
    values = {key: getattr(recipe, key) for key in Recipe.model_fields} | changes
    return Recipe.model_construct(**values).digest == trained_on.recipe_sha256  # type: ignore[arg-type]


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
