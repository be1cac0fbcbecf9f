"""What is ranked, what a ranked model may see, and running one under those rules."""

from collections.abc import Sequence
from pathlib import Path

from osnrbench.api import scoring
from osnrbench.api.models import load_model
from osnrbench.data import catalogue
from osnrbench.data.catalogue import Identity
from osnrbench.data.inputs import InputLike, check_input, symbol_count
from osnrbench.data.recipe import Recipe
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError, some
from osnrbench.evaluation.estimator import OTHER_LABELS, Estimates, Estimator
from osnrbench.evaluation.isolation import Limits
from osnrbench.evaluation.onnx_child import open_onnx
from osnrbench.evaluation.running import Run
from osnrbench.signals import formats
from osnrbench.training import recipes

LIMITS = Limits()  # of time and memory, for a submitted model; neither an entry nor an option can raise them


def ranked_recipe(dataset: Identity) -> Recipe:
    """The recipe of a dataset that has a table: an official one, superseded or not, that is no control."""
    recipe = catalogue.official(dataset.name, dataset.version)
    official = catalogue.identity(recipe)
    if dataset != official:
        raise OsnrbenchError(f"entries are ranked on the official {official}, not on {dataset}")
    if not recipe.ranked_split:
        raise OsnrbenchError(f"{recipe.name} is a control, on which nobody is ranked")
    return recipe


def table_name(dataset: Identity) -> str:
    """The dataset's name; for a superseded version, with that version, as in "constellations-field-v1"."""
    return catalogue.name_of(dataset.name, dataset.version)


def is_superseded(dataset: Identity) -> bool:
    """Whether the dataset has a later version."""
    return table_name(dataset) != dataset.name


def file_stem(dataset: Identity) -> str:
    """How the names of a dataset's entries and records begin. Unlike its table's name, this never changes."""
    return dataset.name if dataset.version == 1 else f"{dataset.name}-v{dataset.version}"


def baseline_for(name: str, dataset: Identity) -> str:
    """The weights that a baseline's name means on a dataset.

    When a baseline is retrained for a new version, the weights that were ranked on version K stay as NAME-vK.
    """
    earlier = f"{name}-v{dataset.version}"
    return earlier if is_superseded(dataset) and recipes.released(earlier) else name


def check_inputs(recipe: Recipe, inputs: Sequence[InputLike], symbols: int | None) -> None:
    """Refuse inputs that reveal a label, and more symbols than every other entry saw."""
    for name in inputs:
        check_input(recipe, name)
    count = symbol_count(recipe, symbols)
    most = recipe.kind.ranked_symbols
    if count and most and count > most:
        raise OsnrbenchError(f"ranked entries see at most {most:,} symbols, not {count:,}")


def open_model(model: str | Path, inputs: Sequence[str]) -> Estimator:
    """A released baseline, by name, or an ONNX file, which runs in a child process under limits."""
    return open_onnx(model, inputs, "cpu", LIMITS) if isinstance(model, Path) else load_model(model)


def symbols_for(recipe: Recipe, model: Estimator, asked: int | None) -> int | None:
    """How many symbols a model gets: as its entry asks, or else as it prefers, but never above the cap."""
    most = recipe.kind.ranked_symbols
    if most is None:
        return None
    return min(asked or model.symbols or most, most)


def run_ranked(source: Source, model: Estimator, symbols: int | None) -> Run:
    """Run a model on the whole ranked split. The rules apply to the model itself, whatever its entry states."""
    recipe = source.recipe
    symbols = symbols_for(recipe, model, symbols)
    check_inputs(recipe, model.inputs, symbols)
    whole = Source(recipe, source.folder)  # without any selection that the folder was made with
    _, _, run = scoring.run_model(whole, recipe.ranked_split, {}, model, symbols=symbols)
    return run


def scored(estimates: Estimates, recipe: Recipe) -> Estimates:
    """The answers that count, and so are stored: OSNRs, formats and any further labels of the dataset."""
    named = set() if estimates.format is None else set(estimates.format.tolist())
    if strangers := named - {*formats.known(), *recipe.classes}:
        raise OsnrbenchError(f"a ranked model may name only built-in formats, not {some(sorted(strangers))}")
    labels = [name for name in OTHER_LABELS if name in recipe.variables]
    further = {name: estimates.extras[name].astype(float) for name in labels if name in estimates.extras}
    return Estimates(estimates.osnr_db, estimates.format, extras=further)
