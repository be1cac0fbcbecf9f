"""Running a trained model on a user's trace: it gets its input as it was trained on it, or does not answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from osnrbench.baselines.classical.noise_curve.curve import PER_DB, STATED_FLOOR_DB, rate_scale
from osnrbench.captures.examples import USUAL_SYMBOLS, cut
from osnrbench.captures.measuring import Measurement
from osnrbench.captures.osnr import Reading
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Estimates, Estimator
from osnrbench.evaluation.provenance import RATE_TOLERANCE, Provenance, span
from osnrbench.features.feature import Feature, feature_of
from osnrbench.features.turning import as_rings

TRANSCEIVER_INPUTS = ("measured_transceiver_snr_db", "transceiver_snr_db")
MAX_EXAMPLES = 16  # of one trace; their median is then four times as steady as one, far within any model's bias
RANGE_MARGIN_DB = 0.5  # beyond its training labels, a model's estimate is still within its usual error of them
BELOW_GSNR_DB = 1.0  # ASE is only part of the noise, so an estimate this far below the GSNR is impossible
GSNR_MARGIN_DB = 0.3  # by which a blind GSNR may read high
DEVIATIONS_95 = 1.96
DEVIATION_PER_MAE = math.sqrt(math.pi / 2)  # for Gaussian errors


class _Unfit(Exception):
    """The trace is not like the model's training data. The message says how."""


@dataclass(frozen=True)
class ModelMonitor:
    """A Monitor for any estimator that reads symbols. What its provenance does not state is not checked."""

    model: Estimator
    transceiver_snr_db: float | None = None  # for a model that reads it

    def __post_init__(self) -> None:
        for feature in self._features:
            if feature.signal not in (None, "symbols"):
                raise OsnrbenchError(
                    f"{self.model.name} reads {feature.name}, which is made from a dataset's {feature.signal}; "
                    "predict can run only models that read symbols, or features of them"
                )
        if self.transceiver_snr_db is not None and not any(one in TRANSCEIVER_INPUTS for one in self.model.inputs):
            raise OsnrbenchError("give either a model or the transceiver's SNR, not both")

    def __call__(self, traces: Sequence[Measurement]) -> list[Reading]:
        readings = []
        for trace in traces:
            try:
                readings.append(self._read(trace))
            except _Unfit as difference:
                readings.append(Reading(reason=f"{self.model.name} {difference}"))
        return readings

    @property
    def _features(self) -> list[Feature]:
        return [feature for feature in map(feature_of, self.model.inputs) if feature]

    @property
    def _trained(self) -> Provenance | None:
        return getattr(self.model, "provenance", None)

    def _read(self, trace: Measurement) -> Reading:
        trained = self._trained
        format = trace.verdict.format
        if trained and trained.formats and format not in trained.formats:
            raise _Unfit(f"was trained on {', '.join(trained.formats)}, not {format}")
        baud_gbd = self._rate(trace.baud_gbd)

        estimates = self._estimates(self._examples(trace), baud_gbd)
        if estimates.format is not None and np.mean(estimates.format == format) < 0.5:
            other = next(name for name in estimates.format if name != format)
            raise _Unfit(f"takes this {format} for {other}, so the capture is unlike its training data")
        osnr_db = float(np.median(estimates.osnr_db))
        assert trace.verdict.snr_db is not None
        gsnr_db = trace.verdict.snr_db + 10 * math.log10(rate_scale(baud_gbd)) if baud_gbd else None
        self._check_estimate(osnr_db, gsnr_db, str(format))

        interval_db = self._interval(osnr_db, gsnr_db)
        assumed_gbd = None if trace.baud_gbd else baud_gbd
        return Reading(osnr_db, interval_db, assumed_baud_gbd=assumed_gbd)

    def _rate(self, given_gbd: float | None) -> float | None:
        """The symbol rate: as given, or else the only one that the model knows."""
        rates = self._trained and self._trained.baud_gbd
        if not rates:
            return given_gbd
        low, high = rates
        if given_gbd is None and high > low * (1 + RATE_TOLERANCE):
            raise _Unfit(f"was trained at {span(rates)} GBd; give the symbol rate with --baud-gbd")
        if given_gbd and not low * (1 - RATE_TOLERANCE) <= given_gbd <= high * (1 + RATE_TOLERANCE):
            raise _Unfit(f"was trained at a symbol rate of {span(rates)} GBd, not {given_gbd:.4g}")
        return given_gbd or low

    def _examples(self, trace: Measurement) -> np.ndarray:
        """Examples of the model's own length and carrier, at unit power, as [example, symbol]."""
        verdict = trace.verdict
        trained = self._trained
        length = self.model.symbols or (trained and trained.symbols) or min(len(verdict.given), USUAL_SYMBOLS)
        length = max(length, *(feature.shortest for feature in self._features), 1)
        if len(verdict.given) < length:
            raise _Unfit(f"needs {length:,} symbols, and the trace has only {len(verdict.given):,} steady ones")

        recovered = trained and trained.carrier_recovered
        as_given = recovered is None or (recovered and verdict.carrier_recovered)
        examples = cut(verdict.given if as_given else verdict.symbols, length)
        examples = examples[:: math.ceil(len(examples) / MAX_EXAMPLES)]
        return as_rings(examples) if recovered is False else examples

    def _side_information(self, name: str, baud_gbd: float | None) -> float:
        """What the user stated; or else the value that the model always had, which is all that it knows."""
        known = (self._trained and self._trained.side) or {}
        if name == "baud_gbd":
            if baud_gbd is None:
                raise _Unfit("reads the symbol rate; give it with --baud-gbd")
            return baud_gbd
        if name in TRANSCEIVER_INPUTS:
            if self.transceiver_snr_db is None:
                raise _Unfit("reads the transceiver's SNR; give it with --transceiver-snr-db")
            low, high = known.get(name, (-math.inf, math.inf))
            if not low <= self.transceiver_snr_db <= high:
                raise _Unfit(f"was trained on transceivers of {span((low, high))} dB, not {self.transceiver_snr_db:g}")
            return self.transceiver_snr_db
        if name in known and known[name][0] == known[name][1]:
            return known[name][0]
        if name == "hybrid_error_deg":  # as for a measured dataset that does not state it
            return 0.0
        raise _Unfit(f"reads {name}, which a capture does not state")

    def _estimates(self, examples: np.ndarray, baud_gbd: float | None) -> Estimates:
        batch = {}
        for input in self.model.inputs:
            if feature := feature_of(input):
                batch[feature.name] = np.array([feature(example).values for example in examples])
            else:
                batch[str(input)] = np.full(len(examples), self._side_information(str(input), baud_gbd), np.float32)
        try:
            return self.model.predict(batch)
        except (RuntimeError, ValueError, IndexError) as failure:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in batch.items())
            raise OsnrbenchError(f"{self.model.name} failed on {shapes}: {failure}") from failure

    def _check_estimate(self, osnr_db: float, gsnr_db: float | None, format: str) -> None:
        if not math.isfinite(osnr_db):
            raise _Unfit("gave no finite estimate")
        trained = self._trained
        if trained and (labels_db := (trained.osnr_db_by_format or {}).get(format) or trained.osnr_db):
            low, high = labels_db
            range_of = f"outside its range for {format}, {span(labels_db)} dB"
            # A classical estimator stops at the ends of its range, and a network flattens out near them.
            if osnr_db in labels_db or not low - RANGE_MARGIN_DB <= osnr_db <= high + RANGE_MARGIN_DB:
                raise _Unfit(f"gave an estimate at or {range_of}")
            if gsnr_db is not None and gsnr_db > high + RANGE_MARGIN_DB:
                raise _Unfit(f"cannot read this OSNR, which is at least the GSNR and so {range_of}")
        if trained and gsnr_db is not None and osnr_db < gsnr_db - BELOW_GSNR_DB:
            raise _Unfit("gave an estimate below the GSNR, which no OSNR can be")

    def _interval(self, osnr_db: float, gsnr_db: float | None) -> tuple[float, float | None] | None:
        """The 95 % interval, as far as the model's training allows one.

        A model that learned a simulated transceiver cannot tell the user's from ASE, so only the GSNR bounds the
        OSNR. One that learned the user's has its validation error, and the drift of that transceiver's noise,
        which counts for more as the ASE's share of all noise falls.
        """
        trained = self._trained
        if not trained or trained.simulated is not False or trained.validation_mae_db is None:
            return None if gsnr_db is None else (min(osnr_db, gsnr_db) - GSNR_MARGIN_DB, None)
        own_db = DEVIATIONS_95 * DEVIATION_PER_MAE * trained.validation_mae_db
        floor_over_ase = 0.0 if gsnr_db is None else max(10 ** ((osnr_db - gsnr_db) / 10) - 1, 0)
        drift = DEVIATIONS_95 * PER_DB * STATED_FLOOR_DB * floor_over_ase  # as a share of the ASE
        low_db = osnr_db - math.hypot(own_db, 10 * math.log10(1 + drift))
        high_db = osnr_db + math.hypot(own_db, 10 * math.log10(1 - drift)) if drift < 1 else None
        return low_db, high_db
