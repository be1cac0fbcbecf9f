"""Scores and tables as text, for a terminal, Markdown or a page."""

from collections.abc import Sequence
from typing import Any

from osnrbench.data.catalogue import Identity

Scores = dict[str, Any]
FIGURES = {
    "mae_db": "MAE, dB",
    "rmse_db": "RMSE, dB",
    "std_db": "STD, dB",
    "bias_db": "Bias, dB",
    "max_error_db": "Largest error, dB",
    "osnr_accuracy": "OSNR within 0.5 dB",
    "format_accuracy": "Format accuracy",
}
BRIEF = ("mae_db", "std_db", "bias_db", "osnr_accuracy", "format_accuracy")


def figure(key: str, value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.2f} %" if key.endswith("accuracy") else f"{value:.3f}"


def interval(scores: Scores, key: str) -> str:
    ends = scores["intervals"].get(key)
    return f"{figure(key, ends[0])} to {figure(key, ends[1])}" if ends else ""


def spread(key: str, folds: Scores) -> str:
    """A cross-validated score as mean ± standard deviation."""
    mean = folds["mean"][key]
    return "–" if mean is None else f"{figure(key, mean).removesuffix(' %')} ± {figure(key, folds['std'][key])}"


def count(value: float | None) -> str:
    """A cost in three digits: 40.5 M."""
    if value is None:
        return "–"
    for scale, prefix in (1e9, " G"), (1e6, " M"), (1e3, " k"):
        if value >= scale * 0.9995:
            return f"{value / scale:.3g}{prefix}"
    return f"{value:.0f}"


def table(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Aligned columns, of which the first `left` are text."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            c.ljust(w) if i < left else c.rjust(w) for i, (c, w) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def markdown(rows: Sequence[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def headline(scores: Scores) -> str:
    notes = [f"{key}={value}" for key, value in scores["where"].items()]
    notes += [] if scores["complete"] or notes else ["part of the split"]
    notes += [f"{scores['symbols']:,} symbols"] if scores["symbols"] else []
    notes += [f"{scores['windows']} windows combined"] if scores["windows"] > 1 else []
    return ", ".join([str(Identity(**scores["dataset"])), scores["split"], f"{scores['n']:,} examples", *notes])


def overall(scores: Scores) -> list[list[str]]:
    rows = [["Score", "Value", "95 % interval"]]
    rows += [[title, figure(key, scores[key]), interval(scores, key)] for key, title in FIGURES.items()]
    if scores["flops"] is not None:
        rows.append(["FLOPs", count(scores["flops"]), ""])
    if scores["parameters"] is not None:
        rows.append(["Parameters", f"{scores['parameters']:,}", ""])
    if scores["feature_flops"] is not None:
        rows.append(["Feature FLOPs", count(scores["feature_flops"]), ""])
    return rows


def breakdown(scores: Scores, key: str) -> list[list[str]]:
    title = {"by_format": "Format", "by_link": "Link", "by_osnr": "OSNR, dB"}[key]
    rows = [[name, f"{part['n']:,}", *(figure(k, part[k]) for k in BRIEF)] for name, part in scores[key].items()]
    return [[title, "n", *(FIGURES[k] for k in BRIEF)], *rows]


def describe(scores: Scores) -> str:
    near = {centre: share for centre, share in scores["pmf"].items() if abs(int(centre)) <= 5}
    pmf = [["Error, dB", *near], ["Share", *(figure("accuracy", share) for share in near.values())]]
    parts = [f"{scores['model']} on {headline(scores)}", table(overall(scores)), *([table(pmf)] if near else [])]
    parts += [table(breakdown(scores, key)) for key in ("by_format", "by_link") if len(scores[key]) > 1]
    return "\n\n".join(parts)
