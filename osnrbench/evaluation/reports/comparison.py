"""The result of `compare` as tables: one of the models, and one of their pairs."""

from collections.abc import Callable
from typing import Any

from osnrbench.evaluation.estimator import OTHER_LABELS
from osnrbench.evaluation.reports import tables, text

Comparison = dict[str, Any]
SMALLEST_P = 0.001  # that is printed in digits
PAIRS_CAPTION = (
    "Paired differences: the first model's MAE less the second's. "
    "Each interval is for its pair alone, and p has Holm's correction for the number of pairs."
)
CSV_SCORES = ("n", *text.FIGURES, "flops", "feature_flops", "parameters", "bytes", "symbols", "note")


def _other_labels(comparison: Comparison) -> list[str]:
    return [name for name in OTHER_LABELS if any(name in scores["other_labels"] for scores in comparison["models"])]


def _other_mae(scores: text.Scores, name: str) -> float | None:
    return scores["other_labels"].get(name, {}).get("mae")


def models_table(comparison: Comparison) -> list[list[str]]:
    """One row for each model, in the order given. A column that no model fills is left out."""
    others = _other_labels(comparison)
    header = ["Model", "MAE, dB", "95 % interval", "RMSE, dB", "Within 0.5 dB", "Format accuracy"]
    header += [*(text.OTHER_TITLES[name] for name in others), "Total FLOPs", "Parameters", "Bytes"]
    rows = [header]
    for scores in comparison["models"]:
        row = [scores["model"], text.figure("mae_db", scores["mae_db"]), text.interval(scores, "mae_db")]
        row += [text.figure(key, scores[key]) for key in ("rmse_db", "osnr_accuracy", "format_accuracy")]
        row += [text.figure(name, _other_mae(scores, name)) for name in others]
        row += map(text.count, (text.total_flops(scores), scores["parameters"], scores["bytes"]))
        rows.append(row)
    filled = [0] + [place for place in range(1, len(header)) if any(row[place] != text.MISSING for row in rows[1:])]
    return [[row[place] for place in filled] for row in rows]


def _p_value(p: float | None) -> str:
    if p is None:
        return text.MISSING
    return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def pairs_table(comparison: Comparison) -> list[list[str]]:
    """One row for each two models."""
    rows = [["First", "Second", "Difference, dB", "95 % interval", "p"]]
    for pair in comparison["pairs"]:
        difference = text.figure("difference_db", pair["difference_db"])
        interval = text.span("difference_db", pair["interval_db"])
        rows.append([pair["first"], pair["second"], difference, interval, _p_value(pair["p"])])
    return rows


def _caption(comparison: Comparison) -> str:
    """The examples, and then whatever sets a model apart."""
    models = comparison["models"]
    sentences = [text.examples_line(models[0]) + "."]
    lengths = {scores["model"]: scores["symbols"] for scores in models if scores["symbols"]}
    if len(set(lengths.values())) > 1:
        sentences.append("Symbols seen: " + "; ".join(f"{name} {count:,}" for name, count in lengths.items()) + ".")
    return " ".join(sentences)


def _notes(comparison: Comparison) -> list[str]:
    return [f"{scores['model']}: {scores['note']}." for scores in comparison["models"] if scores["note"]]


def sections(comparison: Comparison) -> list[tables.Section]:
    """All that is printed of a comparison."""
    models = models_table(comparison), 1
    pairs = pairs_table(comparison), 2
    return [_caption(comparison), models, *_notes(comparison), pairs, PAIRS_CAPTION]


def _document(comparison: Comparison, write: Callable[[tables.Rows, int, str], str]) -> str:
    caption = " ".join([_caption(comparison), *_notes(comparison)])
    return write(models_table(comparison), 1, caption) + "\n" + write(pairs_table(comparison), 2, PAIRS_CAPTION)


def markdown(comparison: Comparison) -> str:
    """Both tables, with their captions."""
    return _document(comparison, tables.markdown)


def latex(comparison: Comparison) -> str:
    """Both tables as floats for booktabs, to be taken into a paper by `\\input`."""
    return _document(comparison, tables.latex)


def csv(comparison: Comparison) -> str:
    """One rectangle of unrounded numbers: a row for each model, ending in its difference from each other one."""
    names = [scores["model"] for scores in comparison["models"]]
    against = {}
    for pair in comparison["pairs"]:
        low, high = pair["interval_db"] or (None, None)
        reverse = [None if value is None else 0 - value for value in (pair["difference_db"], high, low)]
        against[pair["first"], pair["second"]] = [pair["difference_db"], low, high, pair["p"]]
        against[pair["second"], pair["first"]] = [*reverse, pair["p"]]

    others = _other_labels(comparison)
    parts = ("difference_db", "low_db", "high_db", "p")
    header = ["model", *CSV_SCORES, "mae_low_db", "mae_high_db", *(f"mae_{name}" for name in others)]
    rows = [header + [f"{part} against {name}" for name in names for part in parts]]
    for scores in comparison["models"]:
        row = [scores["model"], *(scores[key] for key in CSV_SCORES)]
        row += scores["intervals"]["mae_db"] or (None, None)
        row += [_other_mae(scores, name) for name in others]
        for name in names:
            row += against.get((scores["model"], name), [None] * len(parts))
        rows.append(row)
    return tables.csv(rows)


WRITERS = {".md": markdown, ".csv": csv, ".tex": latex}
