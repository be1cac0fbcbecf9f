"""The rows that a model learns from, and their arrays."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.inputs import Input, check_input, symbol_count
from osnrbench.data.recipe import HELD_OUT
from osnrbench.data.selection import Where
from osnrbench.data.source import Source
from osnrbench.data.storage.examples import Examples
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.progress import bar
from osnrbench.signals.formats import ordered
from osnrbench.training import architectures
from osnrbench.training.own import NOTHING, Own
from osnrbench.training.recipes import Baseline
from osnrbench.training.saved import Card, Coverage, Span, TrainingData

EXTRA_SEED_OFFSET = 1000  # far from the seeds that users try, so that extra captures share no stream with theirs
VALIDATION_SHARE = 8  # where no validation rows are given, one capture in this many chooses the epoch
ROWS_AT_ONCE = 512  # between updates of the progress bar


@dataclass(frozen=True)
class LabelledInputs:
    """A model's inputs and their labels, in memory, with one row per example."""

    inputs: plan.Table
    labels: plan.Table

    def __len__(self) -> int:
        return len(self.labels["osnr_db"])

    def take(self, chosen: np.ndarray) -> "LabelledInputs":
        """The rows that a mask or a list of numbers chooses."""
        return LabelledInputs(plan.take(self.inputs, chosen), plan.take(self.labels, chosen))

    @classmethod
    def join(cls, parts: Sequence["LabelledInputs"]) -> "LabelledInputs":
        """The rows of all the parts, in order."""
        if len(parts) == 1:
            return parts[0]
        inputs = plan.concatenate([part.inputs for part in parts])
        return cls(inputs, plan.concatenate([part.labels for part in parts]))

    @classmethod
    def read(cls, examples: Examples, recipe: Baseline, own: Own = NOTHING) -> "LabelledInputs":
        """Make the recipe's inputs from stored examples."""
        readers = [Input(examples, one, recipe.symbols) for one in own.inputs(recipe.inputs)]
        for reader in readers:
            reader.prepare()
        pieces = []
        with bar(len(examples), f"reading {recipe.input}", " examples", leave=False) as progress:
            for start in range(0, len(examples), ROWS_AT_ONCE):
                rows = np.arange(start, min(start + ROWS_AT_ONCE, len(examples)))
                pieces.append({reader.name: reader(rows) for reader in readers})
                progress.update(len(rows))
        for name in own.features:
            _check_own_input(name, [piece[name] for piece in pieces])
        return cls(plan.concatenate(pieces), examples.labels)


def _check_own_input(name: str, pieces: list[np.ndarray]) -> None:
    if len({piece.shape[1:] for piece in pieces}) > 1:
        raise OsnrbenchError(f"the input {name} must have one shape for every example")
    if not all(np.isfinite(piece).all() for piece in pieces):
        raise OsnrbenchError(f"the input {name} gave values that are not finite, which no network can learn from")


def fitted(recipe: Baseline, source: Source) -> Baseline:
    """The recipe as it applies to these data. Rows that the user chose or measured are never swapped for new ones."""
    changes: dict[str, object] = {"data": source.recipe.name}
    if source.loaded is not None or not source.recipe.kind.simulated:
        changes["extra_captures"] = 0
    if source.symbols:
        changes["symbols"] = min(source.symbols, recipe.symbols or source.symbols)
    return recipe.changed(changes)


def extra_source(source: Source, recipe: Baseline) -> Source:
    """A larger training split of the same dataset at continuous OSNR, from streams that no other split uses."""
    changes = {
        "seed": source.recipe.seed + EXTRA_SEED_OFFSET,
        "splits.train": {"captures": recipe.extra_captures, "osnr": "uniform"},
        **source.recipe.kind.without_stored_features(),
    }
    extra = source.recipe.changed(changes)
    return Source(extra, catalogue.default_folder(extra))


def check_fit(source: Source, recipe: Baseline, own: Own = NOTHING) -> None:
    """Refuse data that cannot give the recipe's inputs and targets, before anything is generated."""
    if len(set(recipe.inputs)) < len(recipe.inputs):
        raise OsnrbenchError(f"an input is named twice among {', '.join(recipe.inputs)}")
    for one in own.inputs(recipe.inputs):
        check_input(source.recipe, one)
    symbol_count(source.recipe, recipe.symbols)
    numbers = [name for name, one in source.recipe.variables.items() if not one.axes and one.dtype.startswith("f")]
    possible = [name for name in numbers if name not in ("osnr_db", *recipe.inputs)]
    for name in recipe.targets:
        if name not in possible:
            raise unknown("target", name, possible)


def training_splits(source: Source, recipe: Baseline) -> list[str]:
    """The splits to learn from. Of the output of `load`, that is all but the validation split."""
    if source.loaded is None:
        return [recipe.split]
    for split in source.loaded:
        if split in HELD_OUT:
            raise OsnrbenchError(
                f"the loaded rows include {split}, which is held out for scoring; load only train and val to train"
            )
    return [split for split in source.loaded if split != recipe.validation] or [recipe.validation]


def validation_split(source: Source, recipe: Baseline) -> str | None:
    """The split that chooses the epoch; None if the data have none apart from the training rows."""
    available = source.recipe.splits if source.loaded is None else source.loaded
    if recipe.validation not in available:
        if recipe.validation != Baseline.model_fields["validation"].default:  # the user asked for this one
            raise unknown("validation split", recipe.validation, available)
        return None
    is_apart = recipe.extra_captures or recipe.validation not in training_splits(source, recipe)
    return recipe.validation if is_apart else None


def validating(capture: np.ndarray) -> np.ndarray:
    """Which rows to set aside for validation: whole captures, evenly spread through the plan's order."""
    captures = np.unique(capture)
    if len(captures) < 2:
        raise OsnrbenchError("training needs at least two captures, since one must be set aside for validation")
    count = max(1, round(len(captures) / VALIDATION_SHARE))
    places = ((np.arange(count) + 0.5) * len(captures) / count).astype(int)
    return np.isin(capture, captures[places])


def _origin(source: Source, recipe: Baseline) -> tuple[Source, list[str]]:
    """Where the training rows come from."""
    if recipe.extra_captures:
        return extra_source(source, recipe), ["train"]
    return source, training_splits(source, recipe)


def _matching(source: Source, splits: Sequence[str | None], where: Where) -> list[str]:
    """Those splits in which `where` may find rows."""
    wanted = [split for split in splits if split]
    return list(source.captures(wanted, where))


def rows_checksum(source: Source, recipe: Baseline, where: Where) -> str:
    """A hash of the ids of the rows that `gather` would give. As a rule it simulates and reads nothing."""
    origin, splits = _origin(source, recipe)
    ids = [origin.labels(split, where)["id"] for split in _matching(origin, splits, where)]
    if split := _validation_with_rows(source, recipe, where):
        ids.append(source.labels(split, where)["id"])
    return hashlib.sha256("\n".join(np.concatenate(ids).tolist()).encode()).hexdigest()


def _validation_with_rows(source: Source, recipe: Baseline, where: Where) -> str | None:
    split = validation_split(source, recipe)
    if architectures.classical(recipe.architecture):  # it has no epoch to choose
        return None
    others = [] if recipe.extra_captures else training_splits(source, recipe)
    return split if split and split in _matching(source, [*others, split], where) else None


def gather(source: Source, recipe: Baseline, where: Where, own: Own = NOTHING) -> tuple[LabelledInputs, LabelledInputs]:
    """The training and the validation rows. A classical estimator needs none of the latter, and gets the former."""
    check_fit(source, recipe, own)
    origin, splits = _origin(source, recipe)
    training = LabelledInputs.read(origin.examples(splits, where), recipe, own)
    if architectures.classical(recipe.architecture):
        return training, training
    if split := _validation_with_rows(source, recipe, where):
        return training, LabelledInputs.read(source.examples([split], where), recipe, own)
    aside = validating(training.labels["capture"])
    return training.take(~aside), training.take(aside)


def _span(values: np.ndarray) -> Span:
    return float(values.min()), float(values.max())


def coverage(source: Source, recipe: Baseline, rows: LabelledInputs) -> Coverage:
    """What the rows span."""
    labels = rows.labels
    formats = ordered(np.unique(labels["format"]))
    settings = [name for name in recipe.side if name in rows.inputs and rows.inputs[name].ndim == 1]
    return Coverage(
        dataset=catalogue.identity(source.recipe),
        splits=() if recipe.extra_captures else tuple(training_splits(source, recipe)),
        formats=formats,
        osnr_db=_span(labels["osnr_db"]),
        baud_gbd=_span(labels["baud_gbd"]) if "baud_gbd" in labels else None,
        symbols=symbol_count(source.recipe, recipe.symbols),
        carrier_recovered=source.recipe.kind.carrier_recovered,
        osnr_db_by_format={name: _span(labels["osnr_db"][labels["format"] == name]) for name in formats},
        side={name: _span(rows.inputs[name]) for name in settings},
        simulated=source.recipe.kind.simulated,
    )


def _as_json(value: object) -> object:
    """A condition of `where` as a card can store it."""
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_as_json(one) for one in value]
    if isinstance(value, set):
        return [_as_json(one) for one in sorted(value, key=str)]
    return value.item() if isinstance(value, np.generic) else value


def described(where: Where) -> dict[str, object]:
    """`where` in JSON's types."""
    return {key: _as_json(value) for key, value in where.items()}


def blank_card(
    name: str, source: Source, recipe: Baseline, where: Where, training: LabelledInputs, own: Own = NOTHING
) -> Card:
    """The card of a model that is yet to be made. Its `formats` are the dataset's classes."""
    data = TrainingData(
        dataset=catalogue.identity(_origin(source, recipe)[0].recipe),
        where=described(where),
        examples=len(training),
        extra=bool(recipe.extra_captures),
        coverage=coverage(source, recipe, training),
    )
    shapes = {key: values.shape[1:] for key, values in training.inputs.items()}
    return Card(
        name=name,
        recipe=recipe,
        trained_on=data,
        shape=shapes[recipe.input],
        side_shapes={key: shapes[key] for key in recipe.side if shapes[key]},
        own_inputs=tuple(own.features),
        formats=source.recipe.classes,
    )
