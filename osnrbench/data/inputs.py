"""What a model may be given, and making it from stored examples. Labels and ids are not on the list."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from osnrbench.data.recipe import LINK_FIELDS, Recipe
from osnrbench.data.storage.examples import Examples
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.features import named

MIN_SYMBOLS = 64
_CHUNK = 32  # traces in memory per thread


def kind_of(name: str) -> str | None:
    """The kind of dataset that an input comes from; None for side information and unknown names."""
    stem = (named.sized(name) or [None])[0]
    if name == "symbols" or name in named.OF_SYMBOLS or stem in named.SIZED:
        return "constellations"
    return "sequences" if name == "samples" or stem == "samples" else None


def check_input(recipe: Recipe, name: str) -> None:
    kind = kind_of(name)
    if kind and kind != recipe.kind:
        raise OsnrbenchError(
            f"the model reads {name}, which needs a dataset of {kind}; {recipe.name} holds {recipe.kind}"
        )
    if not kind and name not in recipe.side_information:
        if name in LINK_FIELDS or name in ("id", "osnr_db", "format", "snr_db", "gsnr_db", "capture", "link"):
            allowed = ", ".join(recipe.side_information) or "none"
            raise OsnrbenchError(f"a model may not read {name}; the side information of {recipe.name} is {allowed}")
        signals = ["symbols", "radon_32", "density_32", "histogram_128", *named.OF_SYMBOLS]
        signals = signals if recipe.constellations else ["samples", "samples_48"]
        raise unknown("input", name, [*signals, *recipe.side_information])
    if recipe.sequences and (found := named.sized(name)) and found[1] > recipe.sequences.window:
        raise OsnrbenchError(
            f"the model reads {name}, but windows of {recipe.name} have {recipe.sequences.window} samples"
        )


def symbol_count(recipe: Recipe, symbols: int | None) -> int | None:
    """How many symbols a model sees: as asked, or as many as the stored images did. None for sequences."""
    if not recipe.constellations:
        if symbols is not None:
            raise OsnrbenchError(f"{recipe.name} holds samples, so a number of symbols does not apply")
        return None
    if symbols is not None and not MIN_SYMBOLS <= symbols <= recipe.constellations.symbols:
        raise OsnrbenchError(f"symbols must be from {MIN_SYMBOLS} to the {recipe.constellations.symbols:,} stored")
    return symbols or recipe.constellations.image_symbols


class Input:
    """One named input of a selection of examples, as float32 arrays."""

    def __init__(self, examples: Examples, name: str, symbols: int | None = None) -> None:
        check_input(examples.recipe, name)
        self.examples, self.name, self.symbols = examples, name, symbol_count(examples.recipe, symbols)
        self._computed = name not in ("symbols", "samples") and kind_of(name) and not name.startswith("samples_")
        if self._computed:
            named.feature(name)
        self._stored = name in examples.variables and self.symbols == symbol_count(examples.recipe, None)
        self._costs: list[tuple[float, int]] = []  # FLOPs and examples of each chunk

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if not kind_of(self.name) or (self._computed and self._stored):
            return self.examples.read(self.name, rows).astype(np.float32, copy=False)
        if not self._computed:
            return self._signal(rows)
        if len(rows) <= _CHUNK:
            return self._compute(rows)
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            return np.concatenate(list(pool.map(self._compute, np.split(rows, range(_CHUNK, len(rows), _CHUNK)))))

    def _signal(self, rows: np.ndarray) -> np.ndarray:
        if self.symbols:
            return self.examples.read("symbols", rows, self.symbols)
        samples = self.examples.read("samples", rows)
        if found := named.sized(self.name):  # a prefix; of several tunings, the last
            return (samples[:, -1] if samples.ndim == 4 else samples)[:, : found[1]]
        return samples

    def _compute(self, rows: np.ndarray) -> np.ndarray:
        feature = named.feature(self.name)
        arrays, flops = zip(*map(feature, self._signal(rows).view(np.complex64)[..., 0]), strict=True)
        self._costs.append((sum(flops), len(flops)))
        return np.array(arrays, np.float32)

    def flops(self) -> float:
        """The mean cost, per example, of making this input from the stored signal."""
        if not self._computed:
            return 0.0
        if not self._costs:
            self._compute(np.arange(1))
        flops, count = np.sum(self._costs, axis=0)
        return float(flops / count)
