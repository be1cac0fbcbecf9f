"""The arrays that a baseline learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.inputs import Input, check_input, symbol_count
from osnrbench.data.selection import Where
from osnrbench.data.source import Source
from osnrbench.data.storage.examples import Examples
from osnrbench.progress import bar
from osnrbench.training.recipes import Baseline
from osnrbench.training.saved import Card, TrainingData

EXTRA_SEED_OFFSET = 1000


@dataclass(frozen=True)
class LabelledInputs:
    inputs: plan.Table
    labels: plan.Table

    def __len__(self) -> int:
        return len(self.labels["osnr_db"])

    def take(self, chosen: np.ndarray) -> "LabelledInputs":
        return LabelledInputs(plan.take(self.inputs, chosen), plan.take(self.labels, chosen))

    @classmethod
    def join(cls, parts: Sequence["LabelledInputs"]) -> "LabelledInputs":
        return cls(plan.concatenate([p.inputs for p in parts]), plan.concatenate([p.labels for p in parts]))

    @classmethod
    def read(cls, examples: Examples, recipe: Baseline) -> "LabelledInputs":
        readers = [Input(examples, name, recipe.symbols) for name in (recipe.input, *recipe.side)]
        for reader in readers:
            reader.prepare()
        pieces = []
        with bar(len(examples), f"reading {recipe.input}", " examples", leave=False) as progress:
            for rows in np.split(np.arange(len(examples)), range(512, len(examples), 512)):
                pieces.append({reader.name: reader(rows) for reader in readers})
                progress.update(len(rows))
        return cls(plan.concatenate(pieces), examples.labels)


def extra_source(source: Source, recipe: Baseline) -> Source:
    """A larger training split of the same dataset at continuous OSNR, from streams that no other split uses."""
    changes = {
        "seed": source.recipe.seed + EXTRA_SEED_OFFSET,
        "splits.train": {"captures": recipe.extra_captures, "osnr": "uniform"},
        **source.recipe.kind.without_stored_features(),
    }
    extra = source.recipe.changed(changes)
    return Source(extra, catalogue.default_folder(extra))


def check_fit(source: Source, recipe: Baseline) -> None:
    for name in (recipe.input, *recipe.side):
        check_input(source.recipe, name)
    symbol_count(source.recipe, recipe.symbols)


def gather(source: Source, recipe: Baseline, where: Where) -> tuple[LabelledInputs, LabelledInputs]:
    """The training and the validation material."""
    check_fit(source, recipe)
    origin, split = (extra_source(source, recipe), "train") if recipe.extra_captures else (source, recipe.split)
    training = LabelledInputs.read(origin.examples([split], where), recipe)
    return training, LabelledInputs.read(source.examples([recipe.validation], where), recipe)


def blank_card(name: str, source: Source, recipe: Baseline, where: Where, training: LabelledInputs) -> Card:
    origin = extra_source(source, recipe) if recipe.extra_captures else source
    data = TrainingData(
        dataset=catalogue.identity(origin.recipe),
        where=dict(where),
        examples=len(training),
        extra=bool(recipe.extra_captures),
    )
    return Card(name=name, recipe=recipe, trained_on=data, shape=training.inputs[recipe.input].shape[1:])
