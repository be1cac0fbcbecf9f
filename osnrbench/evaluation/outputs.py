"""From whatever a user's model returns to `Estimates`."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError, some, unknown
from osnrbench.evaluation.estimator import OTHER_LABELS, Estimates
from osnrbench.signals.formats import FORMATS, spelled

OUTPUTS = ("osnr_db", "format", "format_logits", "osnr_logits", "levels_db", *OTHER_LABELS)
MISSPELT = 0.7  # an unknown output this similar to one that is missing is taken for a slip, and others are ignored


def _array(value: Any) -> np.ndarray:
    """A tensor of any library, device or precision, as a NumPy array."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.dequantize() if value.is_quantized else value
        value = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16
    elif isinstance(value, list):
        value = [_array(item) for item in value]
    return np.asarray(value)


def _per_example(array: np.ndarray) -> np.ndarray:
    """One value per example, from (example, 1), (example, 1, 1) or the scalar that `squeeze` leaves of one."""
    array = np.atleast_1d(array)
    return array.reshape(len(array)) if array.size == len(array) else array


def _is_one_number(item: Any) -> bool:
    array = _array(item)
    return array.size == 1 and array.dtype.kind in "iuf"


def _by_name(output: Any, name: str) -> dict[str, Any]:
    """The outputs under the names of OUTPUTS, whether they came in order or by name."""
    if dataclasses.is_dataclass(output):
        output = vars(output)
    elif "osnr_db" in getattr(output, "_fields", ()):
        output = output._asdict()
    if isinstance(output, Mapping):
        missing = [key for key in OUTPUTS if key not in output]
        for key in output:
            if key not in OUTPUTS and difflib.get_close_matches(str(key).lower(), missing, cutoff=MISSPELT):
                raise unknown(f"output of {name}", key, OUTPUTS)
        return {key: output[key] for key in OUTPUTS if key in output}
    if isinstance(output, tuple) or (isinstance(output, list) and not all(map(_is_one_number, output))):
        return dict(zip(OUTPUTS[: -len(OTHER_LABELS)], output, strict=False))
    return {"osnr_db": output}


def estimates_of(output: Any, name: str, formats: Sequence[str] | None = None) -> Estimates:
    """Read a model's output: OSNRs, a pair of OSNRs and formats, or a mapping with keys of OUTPUTS.

    Formats are names, or scores in the order of `formats`. Without those, six scores stand for FORMATS, and
    any other number is left for the evaluator, which knows the dataset's classes.
    """
    if isinstance(output, Estimates):
        return output
    given = {key: _array(value) for key, value in _by_name(output, name).items() if value is not None}
    numbers = {key: _per_example(given[key]) for key in ("osnr_db", *OTHER_LABELS) if key in given}
    for key in dict.fromkeys(["osnr_db", *numbers]):
        if key not in numbers or numbers[key].dtype.kind not in "iuf":
            raise OsnrbenchError(f"{name} must return {key}, one real number per example")
    extras = {key: values.astype(float) for key, values in numbers.items()}
    osnr_db = extras.pop("osnr_db")

    logits = given.get("osnr_logits")
    levels_db = given.get("levels_db")
    if (None if logits is None else logits.shape[1:]) != (None if levels_db is None else levels_db.shape):
        raise OsnrbenchError(f"{name} must give osnr_logits and levels_db together, one level per column")
    estimates = Estimates(osnr_db, None, logits, levels_db, extras)

    format = given.get("format", given.get("format_logits"))
    if format is None:
        return estimates
    if format.dtype.kind not in "iufb":
        return dataclasses.replace(estimates, format=_spellings(_per_example(format).astype(str), formats or ()))
    scores = np.atleast_2d(format) if len(osnr_db) == 1 else format
    estimates = dataclasses.replace(estimates, format_scores=scores)
    if formats or scores.shape[1:] == (len(FORMATS),):
        return with_format_names(estimates, formats or FORMATS, name)
    return estimates


def with_format_names(estimates: Estimates, classes: Sequence[str], name: str) -> Estimates:
    """The same answers, with `format_scores` over `classes` turned into the name of the highest."""
    scores = estimates.format_scores
    if scores is None:
        return estimates
    if scores.shape[1:] != (len(classes),) or np.isnan(scores).any():
        order = f"{len(classes)} scores in the order {', '.join(classes)}"
        raise OsnrbenchError(f"{name} must give formats as names, or as {order}")
    return dataclasses.replace(estimates, format=np.array(classes)[scores.argmax(1)], format_scores=None)


def _spellings(texts: np.ndarray, others: Sequence[str]) -> np.ndarray:
    """Each text as the name of the format that it means, or as it is if it means none."""
    distinct, index = np.unique(texts, return_inverse=True)
    return np.array([spelled(text, others) or text for text in distinct.tolist()])[index]


def format_names(texts: np.ndarray, classes: Sequence[str], source: object) -> np.ndarray | None:
    """Formats as the benchmark spells them: built-in ones, or those of `classes`. None if every one is blank."""
    distinct = np.unique(texts).tolist()
    if not any(text.strip() for text in distinct):
        return None
    if wrong := [text for text in distinct if spelled(text, classes) is None]:
        raise OsnrbenchError(
            f"{source}: {np.isin(texts, wrong).sum():,} formats are blank or unknown, such as "
            f"{some(wrong)}; use the names {', '.join(classes)}"
        )
    return _spellings(texts, classes)
