"""The leak that overlapping windows make: a model recognises the capture, and so its OSNR."""

import numpy as np

from osnrbench.data import plan
from osnrbench.data.storage.examples import Examples
from osnrbench.evaluation import metrics, running
from osnrbench.experiments.lab import Job, Lab, Scores
from osnrbench.training import data, making, models
from osnrbench.training.data import LabelledInputs

WINDOWS = 300  # from one capture per OSNR, each one sample after the last
WINDOW = 64  # samples
TRAINING_SHARE = 0.75  # as in paper 1
TRAINING = {"batch": 64, "epochs": 60}  # long enough to memorise


def sliding_windows(examples: Examples, input: str) -> LabelledInputs:
    """Overlapping windows of the first capture at each OSNR, each passed off as a capture of its own."""
    _, first_rows = np.unique(examples.labels["osnr_db"], return_index=True)
    rows = first_rows[:, None] + np.arange(examples.recipe.rows_per_capture)
    traces = examples.read("samples", rows.ravel()).reshape(len(first_rows), -1, 2)  # (OSNR, time, iq)
    times = np.arange(WINDOWS)[:, None] + np.arange(WINDOW)
    windows = traces[:, times].reshape(-1, WINDOW, 2)
    labels = plan.take(examples.labels, np.repeat(first_rows, WINDOWS))
    return LabelledInputs({input: windows}, labels | {"capture": np.arange(len(windows))})


def scores(lab: Lab, job: Job) -> dict[str, Scores]:
    """Train on sliding windows split at random. Score on the rest of them, and then on new captures."""
    source = lab.source(job)
    recipe = lab.recipe(job).changed({**TRAINING, **lab.set})
    windows = sliding_windows(source.examples(["train"], job.where), recipe.input)
    order = np.random.default_rng(0).permutation(len(windows))
    cut = int(len(order) * TRAINING_SHARE)
    training = windows.take(order[:cut])
    held_out = windows.take(order[cut:])

    card = data.blank_card("lstm on sliding windows", source, recipe, job.where, training)
    model = models.estimator(*making.make(card, training, training))
    new = source.examples(["test"], job.where)
    return {
        "Sliding windows, split at random": metrics.score(held_out.labels, model.predict(held_out.inputs)),
        "The same model on new captures": metrics.score(new.labels, running.run(model, new).estimates),
    }
