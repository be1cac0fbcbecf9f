"""What every experiment needs: models trained once and kept, scores kept, a time estimate and its output."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from osnrbench.api import scoring, training
from osnrbench.api.folds import run_folds
from osnrbench.data.generation.workers import core_count
from osnrbench.data.selection import select
from osnrbench.data.source import Source
from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports import figures
from osnrbench.features.feature import named
from osnrbench.files.atomic import write_text
from osnrbench.progress import say
from osnrbench.training import models, recipes, saved
from osnrbench.training.recipes import Baseline

# One core's milliseconds per example: per epoch at 32 pixels or 64 samples, and to generate.
EPOCH_MS = {"sa_resnet": 1.3, "zoo": 2.6, "lstm": 0.2, "mlp": 0.03, "fusion": 0.03}
Rows = list[list[str]]


class OnlyEstimating(Exception):
    """Ends an experiment once its time has been estimated."""


@dataclass(frozen=True)
class Job:
    """A baseline with changes to its recipe and its data."""

    baseline: str
    set: Mapping[str, Any] = field(default_factory=dict)
    data: str | None = None
    set_data: Mapping[str, Any] = field(default_factory=dict)
    where: Mapping[str, Any] = field(default_factory=dict)
    start: "Job | None" = None
    folds: int = 0


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:10]


@dataclass
class Lab:
    out: Path
    full: bool = False
    set: Mapping[str, Any] = field(default_factory=dict)
    set_data: Mapping[str, Any] = field(default_factory=dict)
    only_estimate: bool = False
    tables: dict[str, Rows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def source(self, job: Job) -> Source:
        return Source.of(job.data or recipes.baseline(job.baseline).data, {**job.set_data, **self.set_data})

    def recipe(self, job: Job) -> Baseline:
        return recipes.baseline(job.baseline).changed({**job.set, **self.set, "data": self.source(job).recipe.name})

    def _start(self, job: Job) -> Job | None:
        name = self.recipe(job).start_from
        return job.start or (Job(name) if name else None)

    def _folder(self, job: Job) -> Path:
        """Where a job's model is or will be. A released baseline stands in for its own, unchanged recipe."""
        recipe, start = self.recipe(job), self._start(job)
        plain = recipe == recipes.baseline(job.baseline) and not (
            job.set_data or self.set_data or job.where or job.start
        )
        if job.folds:
            shared = _key(self.source(job).recipe.digest, job.where, job.folds, recipe.symbols, self.full, self.set)
            return self.out / "models" / f"folds-{shared}"
        if plain:
            return (
                recipes.folder_of(job.baseline)
                if recipes.released(job.baseline)
                else self.out / "models" / job.baseline
            )
        key = _key(recipe.model_dump(), self.source(job).recipe.digest, job.where, start and self._identity(start))
        return self.out / "models" / f"{job.baseline}-{key}"

    def _identity(self, job: Job) -> str:
        """A released model is known by its weights, which another release may change; any other by its folder."""
        folder = self._folder(job)
        return self.card(job).weights_sha256 if folder == recipes.folder_of(job.baseline) else folder.name

    def announce(self, jobs: Iterable[Job], other_seconds: float = 10) -> None:
        """Say how long the jobs that are not done will take."""
        pending: dict[Path, float] = {}
        missing: dict[tuple[str, str], float] = {}
        for job in (one for asked in jobs for one in (asked, self._start(asked)) if one):
            recipe, source, folder = self.recipe(job), self.source(job), self._folder(job)
            examples = len(select(source.recipe, recipe.split, job.where)) * source.recipe.rows_per_capture
            feature = named(recipe.input)
            scale = math.prod(size / 32 for _, size in (feature and feature.axes) or ())
            share = 1 - 0.7 * recipe.compression.ratio if recipe.compression else 1
            seconds = examples * recipe.training.epochs * EPOCH_MS.get(recipe.architecture, 0) * scale * share / 1000
            for one in [folder / job.baseline / f"fold-{k + 1}" for k in range(job.folds)] or [folder]:
                if not (one / saved.CARD).exists():
                    pending[one] = seconds
                    if source.manifest() is None:
                        missing[source.recipe.digest, str(job.where)] = (
                            1.6 * examples * source.recipe.kind.milliseconds_per_example() / 1000
                        )
        minutes = ((sum(pending.values()) + sum(missing.values())) / core_count() ** 0.7 + other_seconds) / 60
        duration = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{math.ceil(minutes)} min"
        estimate = f"{len(pending)} models to train; about {duration} on {core_count()} cores without a GPU"
        if self.only_estimate:
            self.notes.append(estimate)
            raise OnlyEstimating
        say(f"{estimate}. The same command resumes.")

    def model(self, job: Job) -> Path:
        folder, recipe = self._folder(job), self.recipe(job)
        if (folder / saved.CARD).exists():
            return folder
        if start := self._start(job):
            recipe = recipe.changed({"start_from": str(self.model(start))})
        return training.run(job.baseline, recipe, self.source(job), job.where, folder)

    def card(self, job: Job) -> saved.Card:
        return models.read(self.model(job))[0]

    def kept(self, key: Sequence[object], compute: Callable[[], Any]) -> Any:
        path = self.out / "scores" / f"{_key(key)}.json"
        if not path.exists():
            write_text(path, json.dumps(compute()))
        return json.loads(path.read_text(encoding="utf-8"))

    def scores(
        self, job: Job, split: str, on: Job | None = None, symbols: int | None = None, windows: int = 1
    ) -> Scores:
        """A job's model on a split of its own data, or of the data of `on`."""
        source, where, model = self.source(on or job), (on or job).where, self.model(job)

        def compute() -> Scores:
            name, labels, run = scoring.run_model(source, split, where, model, symbols=symbols)
            return scoring.scores_of(name, source, split, labels, run.estimates, run, where, windows)

        return self.kept([self.card(job).weights_sha256, source.recipe.digest, split, where, symbols, windows], compute)

    def folds(self, job: Job) -> dict[str, Any]:
        def recipe_of(name: str) -> Baseline:
            return self.recipe(job if name == job.baseline or not job.start else job.start)

        return run_folds(job.baseline, recipe_of, job.folds, self.source(job), job.where, self._folder(job))

    def save(self, figure: Figure, name: str) -> None:
        figures.save(figure, self.out / name)
        self.files.append(str(self.out / name))
