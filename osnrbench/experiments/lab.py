"""What every experiment needs: models trained once and kept, scores kept, a time estimate and its output."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from osnrbench.api import scoring
from osnrbench.data.selection import select
from osnrbench.data.source import Source
from osnrbench.evaluation.reports import figures
from osnrbench.experiments import duration
from osnrbench.files.atomic import write_text
from osnrbench.progress import say
from osnrbench.training import jobs, recipes, saved
from osnrbench.training.folds import run_folds
from osnrbench.training.recipes import Baseline

Rows = list[list[str]]
Scores = dict[str, Any]  # as `evaluate` gives them, after a trip through JSON


class OnlyEstimating(Exception):
    """Ends an experiment once its time has been estimated."""


@dataclass(frozen=True)
class Job:
    """A baseline with changes to its recipe and its data."""

    baseline: str
    set: Mapping[str, Any] = field(default_factory=dict)
    data: str | None = None  # by default, the baseline's own
    set_data: Mapping[str, Any] = field(default_factory=dict)
    where: Mapping[str, Any] = field(default_factory=dict)
    start: "Job | None" = None  # whose model this one fine-tunes or compresses
    folds: int = 0


def _key(*parts: object) -> str:
    """A short name that changes with any of the parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:10]


@dataclass
class Lab:
    """One run of `reproduce`: the user's options, and the tables, notes and files that it has made so far."""

    out: Path
    full: bool = False
    set: Mapping[str, Any] = field(default_factory=dict)
    set_data: Mapping[str, Any] = field(default_factory=dict)
    only_estimate: bool = False
    tables: dict[str, Rows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def source(self, job: Job) -> Source:
        """A job's dataset, with the user's changes over the job's."""
        return Source.of(job.data or recipes.baseline(job.baseline).data, {**job.set_data, **self.set_data})

    def recipe(self, job: Job) -> Baseline:
        """A job's recipe, with the user's changes over the job's."""
        return recipes.baseline(job.baseline).changed({**job.set, **self.set, "data": self.source(job).recipe.name})

    def parent(self, job: Job) -> Job | None:
        """The job whose model this one starts from."""
        name = self.recipe(job).start_from
        return job.start or (Job(name) if name else None)

    def _folder(self, job: Job) -> Path:
        """Where a job's model is or will be. A released baseline stands in for its own, unchanged recipe."""
        recipe = self.recipe(job)
        digest = self.source(job).recipe.digest
        models = self.out / "models"
        if job.folds:  # shared by a model and those that start from it, so that each fold's parent is trained once
            return models / f"folds-{_key(digest, job.where, job.folds, recipe.symbols, self.full, self.set)}"
        other_data = job.set_data or self.set_data or job.where
        if recipe == recipes.baseline(job.baseline) and not other_data and not job.start:
            return recipes.folder_of(job.baseline) if recipes.released(job.baseline) else models / job.baseline
        parent = self.parent(job)
        parent_identity = self._identity(parent) if parent else None
        return models / f"{job.baseline}-{_key(recipe.model_dump(), digest, job.where, parent_identity)}"

    def _identity(self, job: Job) -> str:
        """A released model is known by its weights, which another release may change; any other by its folder."""
        folder = self._folder(job)
        return self.card(job).weights_sha256 if folder == recipes.folder_of(job.baseline) else folder.name

    def _untrained(self, job: Job) -> list[Path]:
        """The folders of a job that have no model yet."""
        folder = self._folder(job)
        folders = [folder / job.baseline / f"fold-{fold + 1}" for fold in range(job.folds)] or [folder]
        return [one for one in folders if not (one / saved.CARD).exists()]

    def announce(self, planned: Iterable[Job], other_seconds: float = 10) -> None:
        """Say how long the jobs that are not done will take. `other_seconds` is for scoring and drawing."""
        training_seconds: dict[Path, float] = {}
        generation_seconds: dict[str, float] = {}
        for job in (one for asked in planned for one in (asked, self.parent(asked)) if one):
            recipe = self.recipe(job)
            source = self.source(job)
            examples = len(select(source.recipe, recipe.split, job.where)) * source.recipe.rows_per_capture
            for folder in self._untrained(job):
                training_seconds[folder] = duration.training_seconds(recipe, examples)
                if source.manifest() is None:
                    rows = _key(source.recipe.digest, job.where)
                    generation_seconds[rows] = duration.generation_seconds(source.recipe, examples)

        core_seconds = sum(training_seconds.values()) + sum(generation_seconds.values())
        estimate = f"{len(training_seconds)} models to train; {duration.in_words(core_seconds, other_seconds)}"
        if self.only_estimate:
            self.notes.append(estimate)
            raise OnlyEstimating
        say(f"{estimate}. The same command resumes.")

    def model(self, job: Job) -> Path:
        """The folder of a job's model, which is trained first if need be."""
        folder = self._folder(job)
        if (folder / saved.CARD).exists():
            return folder
        recipe = self.recipe(job)
        if parent := self.parent(job):
            recipe = recipe.changed({"start_from": str(self.model(parent))})
        return jobs.run(job.baseline, recipe, self.source(job), job.where, folder)

    def card(self, job: Job) -> saved.Card:
        """The card of a job's model."""
        return saved.read_card(self.model(job))

    def kept(self, key: Sequence[object], compute: Callable[[], Any]) -> Any:
        """What `compute` gives, from the output folder if an earlier run has left it there under this key."""
        path = self.out / "scores" / f"{_key(key)}.json"
        if not path.exists():
            write_text(path, json.dumps(compute()))
        return json.loads(path.read_text(encoding="utf-8"))

    def scores(self, job: Job, split: str, on: Job | None = None, symbols: int | None = None) -> Scores:
        """A job's model on a split of its own data, or of the data of `on`."""
        source = self.source(on or job)
        where = (on or job).where

        def compute() -> Scores:
            name, labels, run = scoring.run_model(source, split, where, self.model(job), symbols=symbols)
            return scoring.scores_of(name, source, split, labels, run.estimates, run, where)

        return self.kept([self.card(job).weights_sha256, source.recipe.digest, split, where, symbols], compute)

    def folds(self, job: Job) -> dict[str, Any]:
        """A job's cross-validation."""

        def recipe_of(name: str) -> Baseline:
            return self.recipe(job if name == job.baseline or not job.start else job.start)

        return run_folds(job.baseline, recipe_of, job.folds, self.source(job), job.where, self._folder(job))

    def save(self, figure: Figure, name: str) -> None:
        """Write a figure into the output folder."""
        figures.save(figure, self.out / name)
        self.files.append(str(self.out / name))
