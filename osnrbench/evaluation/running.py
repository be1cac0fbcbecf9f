"""Running a model over examples, so that it can learn nothing from their order or their company."""

from dataclasses import dataclass

import numpy as np

from osnrbench.data.inputs import Input
from osnrbench.data.plan import Table, concatenate, take
from osnrbench.data.storage.examples import Examples
from osnrbench.errors import OsnrbenchError, some
from osnrbench.evaluation.estimator import Batch, Cost, Estimates, Estimator
from osnrbench.evaluation.predictions import MAX_OSNR_DB
from osnrbench.memory import keep_freed_memory
from osnrbench.progress import bar

BATCH_BYTES = 1 << 21
RERUN_ALONE = 12
TOLERANCE_DB = 0.02  # rounding differs between batch sizes by less, even in a GPU's reduced precision


@dataclass(frozen=True)
class Run:
    estimates: Estimates  # in the examples' own order
    cost: Cost | None
    feature_flops: float
    symbols: int | None


def _predict(model: Estimator, batch: Batch) -> Estimates:
    count = len(next(iter(batch.values())))
    try:
        estimates = model.predict(batch)
    except (RuntimeError, ValueError, IndexError) as failure:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in batch.items())
        raise OsnrbenchError(f"{model.name} failed on {shapes}: {failure}") from failure
    for name, values in ("OSNRs", estimates.osnr_db), ("formats", estimates.format):
        if values is not None and values.shape != (count,):
            raise OsnrbenchError(f"{model.name} gave {name} of shape {values.shape} for {count} examples")
    return estimates


def _check_independence(model: Estimator, readers: list[Input], rows: np.ndarray, together: Estimates) -> None:
    for place in np.unique(np.linspace(0, len(rows) - 1, RERUN_ALONE).astype(int)):
        alone = _predict(model, {reader.name: reader(rows[place : place + 1]) for reader in readers})
        same_format = alone.format is None or together.format is None or alone.format[0] == together.format[place]
        if abs(alone.osnr_db[0] - together.osnr_db[place]) > TOLERANCE_DB or not same_format:
            raise OsnrbenchError(
                f"{model.name} answers differently alone and in a batch ({alone.osnr_db[0]:.3f} and "
                f"{together.osnr_db[place]:.3f} dB); it must not use batch statistics, dropout or earlier examples"
            )


def run(model: Estimator, examples: Examples, symbols: int | None = None) -> Run:
    keep_freed_memory()
    readers = [Input(examples, name, model.symbols if symbols is None else symbols) for name in model.inputs]
    for reader in readers:
        reader.prepare()
    order = np.random.default_rng(0).permutation(len(examples))
    example = {reader.name: reader(order[:1]) for reader in readers}
    size = int(np.clip(BATCH_BYTES // sum(array.nbytes for array in example.values()), 16, 1024))
    pieces: list[Table] = []
    with bar(len(order), model.name, " examples", leave=False) as progress:
        for rows in np.split(order, range(size, len(order), size)):
            estimates = _predict(model, {reader.name: reader(rows) for reader in readers})
            if not pieces:
                _check_independence(model, readers, rows, estimates)
            columns = {name: getattr(estimates, name) for name in ("osnr_db", "format", "log_probabilities")}
            pieces.append({k: np.array(v) for k, v in {**estimates.extras, **columns}.items() if v is not None})
            progress.update(len(rows))
    out = take(concatenate(pieces), order.argsort())
    bad = examples.labels["id"][~(abs(out["osnr_db"]) <= MAX_OSNR_DB)]
    if len(bad):
        raise OsnrbenchError(f"{model.name} gave {len(bad):,} non-finite or absurd estimates, for {some(bad.tolist())}")
    whole = Estimates(
        out.pop("osnr_db").astype(float),
        out.pop("format", None),
        out.pop("log_probabilities", None),
        estimates.levels_db,
        out,
    )
    return Run(whole, model.cost(example), sum(reader.flops() or 0 for reader in readers), readers[0].symbols)
