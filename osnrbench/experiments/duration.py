"""A rough estimate of how long training takes, so that nobody starts a day's work unawares."""

import math

from osnrbench.data.generation.workers import core_count
from osnrbench.data.recipe import Recipe
from osnrbench.features.feature import named
from osnrbench.training.recipes import Baseline

# One core's milliseconds per example and epoch, at USUAL_PIXELS or 64 samples.
EPOCH_MS = {"sa_resnet": 1.3, "zoo": 2.6, "lstm": 0.1, "mlp": 0.03, "fusion": 0.03}
USUAL_PIXELS = 32
TIME_SAVED_BY_COMPRESSION = 0.7  # of the share of parameters removed; small layers use a core less well
ALL_SPLITS_OVER_TRAIN = 1.6  # validation and scoring need this much more data than training alone
CORES_EXPONENT = 0.7  # training speeds up by about this power of the number of cores


def training_seconds(recipe: Baseline, examples: int) -> float:
    """One core's time to train a recipe on this many examples."""
    feature = named(recipe.input)
    image_axes = (feature.axes if feature else None) or ()
    pixels = math.prod(size / USUAL_PIXELS for _, size in image_axes) if len(image_axes) == 2 else 1
    removed = (recipe.compression.ratio if recipe.compression else None) or 0
    per_example_ms = EPOCH_MS.get(recipe.architecture, 0) * pixels * (1 - TIME_SAVED_BY_COMPRESSION * removed)
    return examples * recipe.training.epochs * per_example_ms / 1000


def generation_seconds(dataset: Recipe, training_examples: int) -> float:
    """One core's time to generate what a model of this many training examples needs."""
    return ALL_SPLITS_OVER_TRAIN * training_examples * dataset.kind.milliseconds_per_example() / 1000


def in_words(core_seconds: float, other_seconds: float) -> str:
    """The wall time of work that all cores share, and of other work, on this machine."""
    cores = core_count()
    minutes = (core_seconds / cores**CORES_EXPONENT + other_seconds) / 60
    duration = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{math.ceil(minutes)} min"
    return f"about {duration} on {cores} cores without a GPU"
