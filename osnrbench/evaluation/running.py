"""Running a model over examples, so that it can learn nothing from their order or their company."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from osnrbench.data.inputs import Input, InputLike
from osnrbench.data.storage.examples import Examples
from osnrbench.errors import OsnrbenchError, some
from osnrbench.evaluation import batches, outputs
from osnrbench.evaluation.estimator import MAX_OSNR_DB, Batch, Cost, Estimates, Estimator
from osnrbench.evaluation.isolation import OutOfTime
from osnrbench.evaluation.provenance import Provenance
from osnrbench.features.feature import feature_of
from osnrbench.features.turning import on_rings
from osnrbench.memory import keep_freed_memory
from osnrbench.progress import bar, say

BATCH_BYTES = 1 << 21  # of inputs, so that a batch's activations mostly stay in the processor's cache
SMALLEST_BATCH = 16
LARGEST_BATCH = 1024
PROBES = 12  # examples that are run again alone
# Two answers are the same within these. Single-precision rounding is a hundred times less.
TOLERANCE_DB = 1e-3
RELATIVE_TOLERANCE = 2e-5


@dataclass(frozen=True)
class Run:
    """A model's answers on some examples, and what they cost."""

    estimates: Estimates  # in the examples' own order
    cost: Cost | None
    feature_flops: float | None  # None if that of any input is unknown
    symbols: int | None
    one_at_a_time: bool = False
    provenance: Provenance | None = None


def _same(first: Estimates, second: Estimates) -> bool:
    """Whether two sets of answers agree in all that is scored."""
    pairs = [(first.osnr_db, second.osnr_db), (first.log_probabilities, second.log_probabilities)]
    pairs += [(values, second.extras.get(name)) for name, values in first.extras.items()]
    for ours, theirs in pairs:
        if ours is None or theirs is None or ours.dtype.kind != "f":
            continue
        if not np.allclose(ours, theirs, RELATIVE_TOLERANCE, TOLERANCE_DB, equal_nan=True):
            return False
    return np.array_equal(first.format, second.format)  # type: ignore[arg-type]


class _Runner:
    """Gives a model whole batches if that changes none of its answers, and otherwise one example at a time."""

    def __init__(self, model: Estimator, classes: Sequence[str]) -> None:
        self.model = model
        self.classes = classes
        self.one_at_a_time = False
        self.copies = 1  # of an example that is run alone; 2 for a model that fails on a batch of one
        self._probes: Batch = {}
        self._answers: Estimates | None = None  # for the probes, each alone

    def _together(self, batch: Batch) -> Estimates:
        name = self.model.name
        try:
            estimates = self.model.predict(batch)
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError) as failure:
            shapes = ", ".join(f"{input} {array.shape}" for input, array in batch.items())
            raise OsnrbenchError(f"{name} failed on {shapes}: {failure}") from failure
        estimates = outputs.with_format_names(estimates, self.classes, name)
        batches.check_rows(estimates, batches.size(batch), name)
        return batches.chosen(estimates, slice(None))  # a copy, since a model may reuse its arrays

    def _alone(self, batch: Batch) -> Estimates:
        answers = [self._together(batches.rows_of(batch, [row] * self.copies)) for row in range(batches.size(batch))]
        return batches.chosen(batches.joined(answers), slice(None, None, self.copies))

    def first(self, batch: Batch) -> Estimates:
        """The answers for the first batch, which decides how the model is run."""
        count = batches.size(batch)
        places = np.unique(np.linspace(0, count - 1, PROBES).astype(int))
        self._probes = batches.rows_of(batch, places)
        try:
            together = self._together(batches.rows_of(batch, range(count)))
        except OutOfTime:
            raise
        except OsnrbenchError as failure:  # it may have been made for a batch of one
            together = None
            self._answers = self._probe(failure)
        else:
            self._answers = self._probe(None)
        self.check_repeatable()

        if together and _same(batches.chosen(together, places), self._answers):
            return together
        reason = "answers differently in a batch" if together else "fails on a batch"
        say(f"{self.model.name} {reason}, so it is run one example at a time")
        self.one_at_a_time = True
        return self._alone(batch)

    def _probe(self, earlier_failure: OsnrbenchError | None) -> Estimates:
        """The probes' answers, each alone or else beside a copy of itself."""
        for copies in 1, 2:
            self.copies = copies
            try:
                return self._alone(self._probes)
            except OutOfTime:
                raise
            except OsnrbenchError as failure:
                earlier_failure = earlier_failure or failure
        assert earlier_failure
        raise earlier_failure

    def check_repeatable(self) -> None:
        """Refuse a model whose answers for the probes change when they come again, in the reverse order."""
        assert self._answers
        reverse = np.arange(batches.size(self._probes))[::-1]
        again = batches.chosen(self._alone(batches.rows_of(self._probes, reverse)), reverse)
        if not _same(self._answers, again):
            worst = abs(again.osnr_db - self._answers.osnr_db).argmax()
            raise OsnrbenchError(
                f"{self.model.name} answers the same example differently each time "
                f"({self._answers.osnr_db[worst]:.3f} and {again.osnr_db[worst]:.3f} dB); "
                "it must not use dropout, random numbers or a memory of earlier examples"
            )

    def next(self, batch: Batch) -> Estimates:
        """The answers for any later batch."""
        is_too_small = batches.size(batch) < self.copies
        return self._alone(batch) if self.one_at_a_time or is_too_small else self._together(batch)

    def cost(self) -> Cost | None:
        """The cost of one example. No failure in counting it loses the run."""
        try:
            cost = self.model.cost(batches.rows_of(self._probes, [0] * self.copies))
        except Exception as failure:
            say(f"the cost of {self.model.name} is unknown, since counting it failed: {str(failure)[:300]}")
            return None
        if cost and cost.uncounted:
            say(f"the FLOPs of {self.model.name} are unknown: there is no formula for {', '.join(cost.uncounted)}")
        return cost and cost.scaled(1 / self.copies)


def _checked(estimates: Estimates, model: Estimator, examples: Examples) -> Estimates:
    """The answers of a whole run, with formats spelled as the dataset spells them."""
    bad = examples.labels["id"][~(abs(estimates.osnr_db) <= MAX_OSNR_DB)]
    if len(bad):
        raise OsnrbenchError(f"{model.name} gave {len(bad):,} non-finite or absurd estimates, for {some(bad.tolist())}")
    format = estimates.format
    if format is not None:
        provenance = getattr(model, "provenance", None)
        own = getattr(model, "formats", None) or (provenance and provenance.formats) or ()
        classes = list(dict.fromkeys([*examples.recipe.classes, *own]))
        format = outputs.format_names(format.astype(str), classes, model.name)
    return replace(estimates, osnr_db=estimates.osnr_db.astype(float), format=format)


def _as_trained(input: InputLike, provenance: Provenance | None, examples: Examples) -> InputLike:
    """An input, made from symbols of the sort that the model learned from. `blind_snr` takes any sort."""
    feature = feature_of(input)
    if feature and feature.name != "blind_snr" and provenance and provenance.needs_rings(examples.recipe):
        return on_rings(feature)
    return input


def run(
    model: Estimator,
    examples: Examples,
    symbols: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Run a model on every example, in shuffled order. `workers` or `scheduler` make its costly features."""
    keep_freed_memory()
    provenance = getattr(model, "provenance", None)
    symbols = model.symbols if symbols is None else symbols
    readers = [Input(examples, _as_trained(input, provenance, examples), symbols) for input in model.inputs]
    for reader in readers:
        reader.prepare(workers, scheduler)
    order = np.random.default_rng(0).permutation(len(examples))
    example_bytes = sum(reader(order[:1]).nbytes for reader in readers)
    batch_size = int(np.clip(BATCH_BYTES // max(example_bytes, 1), SMALLEST_BATCH, LARGEST_BATCH))

    runner = _Runner(model, examples.recipe.classes)
    pieces: list[Estimates] = []
    with bar(len(order), model.name, " examples", leave=False) as progress:
        for rows in np.split(order, range(batch_size, len(order), batch_size)):
            batch = {reader.name: reader(rows) for reader in readers}
            pieces.append(runner.next(batch) if pieces else runner.first(batch))
            progress.update(len(rows))
    if len(pieces) > 1:
        runner.check_repeatable()  # a slow drift shows only now

    estimates = _checked(batches.chosen(batches.joined(pieces), order.argsort()), model, examples)
    input_flops = [reader.flops() for reader in readers]
    return Run(
        estimates,
        runner.cost(),
        feature_flops=None if None in input_flops else sum(filter(None, input_flops)),
        symbols=readers[0].symbols,
        one_at_a_time=runner.one_at_a_time,
        provenance=provenance,
    )
