"""What a model may be given, and making it from stored examples. Labels and ids are not on the list."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import LINK_FIELDS
from osnrbench.data.storage.examples import Examples
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.features.feature import Counted, Feature, examples_of_names, feature_of, named

# The name of a feature or of side information, a Feature, or a plain function of one example's signal.
InputLike = str | Feature | Callable[[np.ndarray], Any]
MIN_SYMBOLS = 64
SIGNALS_AT_ONCE = 32  # in memory while a feature is computed


def resolve(inputs: InputLike | Sequence[InputLike] | None) -> tuple[str | Feature, ...]:
    """One input or several, with each plain function as a Feature that has a name of its own."""
    if inputs is None:
        return ()
    out: list[str | Feature] = []
    for given in inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str) else [inputs]:
        feature = None if isinstance(given, str) else feature_of(given)
        if feature is None:
            out.append(str(given))
            continue
        # Two lambdas, or a user's function called `moments`, must not be taken for one another.
        built_in = named(feature.name)
        if feature.name in map(name_of, out) or feature.name in LINK_FIELDS or built_in not in (None, feature):
            feature = replace(feature, name=f"own_{feature.name}_{len(out) + 1}")
        out.append(feature)
    return tuple(out)


def name_of(input: str | Feature) -> str:
    """What an input is called in a batch."""
    return input if isinstance(input, str) else input.name


def check_input(recipe: Recipe, input: InputLike) -> None:
    """Refuse an input that this dataset cannot give, or that would reveal a label."""
    signal = recipe.kind.signal
    if feature := feature_of(input):
        if feature.signal not in (None, signal):
            raise OsnrbenchError(
                f"the model reads {feature.name}, which needs a dataset of {feature.signal}; "
                f"{recipe.name} holds {signal}"
            )
        length = recipe.variables[signal].shape[-2]
        if feature.shortest > length:
            raise OsnrbenchError(f"the model reads {feature.name}, but signals of {recipe.name} are {length} long")
        return
    name = str(input)
    if name in recipe.side_information or name in recipe.kind.other_signals:
        return
    is_label = name in recipe.variables and name not in recipe.link_variables
    if not is_label and recipe.kind.setting_left_off(recipe, name) is not None:
        return
    if name in LINK_FIELDS or name in recipe.variables or name in ("snr_db", "gsnr_db"):
        allowed = ", ".join(recipe.side_information) or "none"
        raise OsnrbenchError(f"a model may not read {name}; the side information of {recipe.name} is {allowed}")
    raise unknown("input", name, [*examples_of_names(signal), *recipe.kind.other_signals, *recipe.side_information])


def symbol_count(recipe: Recipe, symbols: int | None) -> int | None:
    """How many symbols a model sees: as asked, or as many as the stored images did. None for other signals."""
    stored = recipe.kind.stored_symbols
    if symbols is None:
        return recipe.kind.ranked_symbols
    if stored is None:
        raise OsnrbenchError(f"{recipe.name} holds {recipe.kind.signal}, so a number of symbols does not apply")
    if not MIN_SYMBOLS <= symbols <= stored:
        raise OsnrbenchError(f"symbols must be from {MIN_SYMBOLS} to the {stored:,} stored, not {symbols:,}")
    return symbols


def _as_stored(name: str) -> Feature:
    return Feature(name, np.asarray, flops=0, batched=True)


class Input:
    """One input of a selection of examples. Calling it with row numbers gives a float32 array."""

    def __init__(self, examples: Examples, input: InputLike, symbols: int | None = None) -> None:
        check_input(examples.recipe, input)
        self.examples = examples
        self.feature = feature_of(input)  # None for side information
        self.name = self.feature.name if self.feature else str(input)
        self.symbols = symbol_count(examples.recipe, symbols)
        self._flops = np.full(len(examples), -1.0)  # of each example; negative until it has been computed
        self._array = examples.recipe.kind.signal  # the stored array that it reads
        self._prepared: np.ndarray | None = None
        if self.feature is None and self.name in examples.recipe.kind.other_signals:
            self.feature = _as_stored(self.name)
            self._array = self.name

    @classmethod
    def of_variable(cls, examples: Examples, name: str, symbols: int | None = None) -> "Input":
        """Any stored array, whether or not a model may read it: whole, or else cut to `symbols`."""
        variable = examples.variables[name]
        if named(name) and name != examples.recipe.kind.signal:  # an image, which depends on `symbols`
            return cls(examples, name, symbols)
        reader = cls(examples, _as_stored(name))
        reader.symbols = symbols if variable.dimensions[1] == "symbol" else None
        reader._array = name
        return reader

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if self.feature is None:
            return self._side_information(rows)
        if self._prepared is not None:
            return self._prepared[rows]
        if self.feature.batched:
            return np.asarray(self.feature.function(self._signal(rows)), np.float32)
        if self._is_stored():
            return self.examples.read(self.name, rows)
        return self.compute(rows)[0]

    def prepare(self, workers: int | None = None, scheduler: str | None = None) -> None:
        """Before all rows are read: take a costly feature from beside the data, or make it on Dask's workers."""
        is_costly = self.feature and self.feature.costly and named(self.name) == self.feature
        if is_costly and self._prepared is None and not self._is_stored():
            from osnrbench.data.generation import features

            self._prepared, self._flops = features.kept(self.examples, self.name, self.symbols, workers, scheduler)

    def compute(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The feature of the given rows, made from their signals, and each one's FLOPs."""
        assert self.feature
        results: list[Counted] = []
        for start in range(0, len(rows), SIGNALS_AT_ONCE):
            signals = self._signal(rows[start : start + SIGNALS_AT_ONCE]).view(np.complex64)[..., 0]
            results += map(self.feature, signals)
        shapes = {result.values.shape for result in results}
        if len(shapes) > 1:
            raise OsnrbenchError(f"the input {self.name} must have one shape, but gave {sorted(shapes)[:2]}")
        self._flops[rows] = [result.flops for result in results]
        return np.array([result.values for result in results]), self._flops[rows]

    def flops(self) -> float | None:
        """The mean cost, per example, of making this input from the stored signal; None if it is not stated."""
        if self.feature is None:
            return 0.0
        if self.feature.flops is not None:
            signal = self.examples.variables[self.examples.recipe.kind.signal]
            return self.feature.flops_for(self.symbols or signal.shape[-2])
        if (self._flops < 0).all():
            self.compute(np.arange(1))
        mean = float(self._flops[~(self._flops < 0)].mean())
        return None if math.isnan(mean) else mean

    def _is_stored(self) -> bool:
        """Whether the shards hold this very feature, made from as many symbols."""
        if self.name not in self.examples.variables or named(self.name) != self.feature:
            return False
        return self.symbols == self.examples.recipe.kind.ranked_symbols

    def _signal(self, rows: np.ndarray) -> np.ndarray:
        return self.examples.read(self._array, rows, self.symbols)

    def _side_information(self, rows: np.ndarray) -> np.ndarray:
        recipe = self.examples.recipe
        if self.name in recipe.side_information:
            values = self.examples.labels[self.name][rows]
        else:
            values = np.full(len(rows), recipe.kind.setting_left_off(recipe, self.name))
        if self.name in LINK_FIELDS:  # an SNR that is off is infinite, which no network can take
            values = np.where(np.isinf(values), LINK_FIELDS[self.name].metadata["high"], values)
        return values.astype(np.float32)
