"""Scores and tables as text, for a terminal or a page."""

from collections.abc import Sequence
from typing import Any

from osnrbench.data.catalogue import Identity
from osnrbench.evaluation.reports import tables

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
OTHER_TITLES = {
    "dispersion_ps_nm": "Dispersion MAE, ps/nm",
    "dgd_ps": "DGD MAE, ps",
    "entropy_bit": "Entropy MAE, bit",
}
BRIEF = ("mae_db", "std_db", "bias_db", "osnr_accuracy", "format_accuracy")
MISSING = "–"
PMF_REACH_DB = 5  # of the printed PMF
ROUNDS_UP = 0.9995  # from here, three digits read 1.00 of the next prefix


def figure(key: str, value: float | None) -> str:
    """A score as it is printed: an accuracy in per cent, and all else to three decimals, never as -0.000."""
    if value is None:
        return MISSING
    return f"{100 * value:z.2f} %" if key.endswith("accuracy") else f"{value:z.3f}"


def span(key: str, ends: Sequence[float] | None) -> str:
    """An interval's two ends, or nothing if there is none."""
    return f"{figure(key, ends[0])} to {figure(key, ends[1])}" if ends else ""


def interval(scores: Scores, key: str) -> str:
    """The 95 % interval of one score."""
    return span(key, scores["intervals"].get(key))


def spread(key: str, folds: Scores) -> str:
    """A cross-validated score as mean ± standard deviation."""
    mean = folds["mean"][key]
    if mean is None:
        return MISSING
    return f"{figure(key, mean).removesuffix(' %')} ± {figure(key, folds['std'][key])}"


def count(value: float | None) -> str:
    """A cost in three digits: 40.5 M."""
    if value is None:
        return MISSING
    for scale, prefix in (1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k"):
        if value >= scale * ROUNDS_UP:
            return f"{value / scale:.3g}{prefix}"
    return f"{value:.0f}"


def total_flops(scores: Scores) -> int | None:
    """The FLOPs of a model and its features together, by which costs are compared; None if either is unknown."""
    parts = scores["flops"], scores["feature_flops"]
    return None if None in parts else sum(parts)


def table(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Aligned columns, of which the first `left` are text."""
    cells = [[tables.one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        aligned = [(str.ljust if place < left else str.rjust)(cell, widths[place]) for place, cell in enumerate(row)]
        lines.append("  ".join(aligned).rstrip())
    return "\n".join(lines)


def markdown(rows: Sequence[Sequence[object]]) -> str:
    """A pipe table of cells that are Markdown already. For users' text, see `tables.markdown`."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


def examples_line(scores: Scores) -> str:
    """Which examples were scored."""
    parts = [str(Identity(**scores["dataset"])), scores["split"], f"{scores['n']:,} examples"]
    parts += [f"{key}={value}" for key, value in scores["where"].items()]
    if not scores["complete"] and not scores["where"]:
        parts.append("part of the split")
    if scores["windows"] > 1:
        parts.append(f"{scores['windows']} windows combined")
    return ", ".join(parts)


def headline(scores: Scores) -> str:
    """Which examples were scored, and how many symbols of each the model saw."""
    return examples_line(scores) + (f", {scores['symbols']:,} symbols" if scores["symbols"] else "")


def overall(scores: Scores) -> list[list[str]]:
    """The rows of the main table: each score with its interval, then the costs that are known."""
    rows = [["Score", "Value", "95 % interval"]]
    rows += [[title, figure(key, scores[key]), interval(scores, key)] for key, title in FIGURES.items()]
    for name, other in scores.get("other_labels", {}).items():
        lacking = f" ({other['missing']:,} not given)" if other["missing"] else ""
        rows.append([OTHER_TITLES[name] + lacking, figure(name, other["mae"]), span(name, other["interval"])])
    if scores["flops"] is not None or scores.get("uncounted"):
        rows.append(["FLOPs", count(scores["flops"]), ""])
    for key, title in ("parameters", "Parameters"), ("bytes", "Bytes"):
        if scores.get(key) is not None:
            rows.append([title, f"{scores[key]:,}", ""])
    if scores["feature_flops"] is not None:
        rows.append(["Feature FLOPs", count(scores["feature_flops"]), ""])
    return rows


def remarks(scores: Scores) -> list[str]:
    """What a reader of these scores should also know, one sentence each."""
    lines = [f"Note: {scores['note']}."] if scores.get("note") else []
    if scores.get("uncounted"):
        lines.append(f"The FLOPs are unknown, since there is no formula for {', '.join(scores['uncounted'])}.")
    return lines


def breakdown(scores: Scores, key: str) -> list[list[str]]:
    """The rows of the table `by_format`, `by_link` or `by_osnr`."""
    title = {"by_format": "Format", "by_link": "Link", "by_osnr": "OSNR, dB"}[key]
    rows = [[title, "n", *(FIGURES[score] for score in BRIEF)]]
    for name, part in scores[key].items():
        rows.append([name, f"{part['n']:,}", *(figure(score, part[score]) for score in BRIEF)])
    return rows


def sections(scores: Scores) -> list[tables.Section]:
    """All that is printed of a model's scores."""
    parts: list[tables.Section] = [f"{scores['model']} on {headline(scores)}", *remarks(scores), (overall(scores), 1)]
    near = {centre: share for centre, share in scores["pmf"].items() if abs(int(centre)) <= PMF_REACH_DB}
    if near:
        shares = [figure("accuracy", share) for share in near.values()]
        parts.append(([["Error, dB", *near], ["Share", *shares]], 1))
    parts += [(breakdown(scores, key), 1) for key in ("by_format", "by_link") if len(scores[key]) > 1]
    return parts


def plain(parts: Sequence[tables.Section]) -> str:
    """Lines and tables for a terminal."""
    return "\n\n".join(tables.one_line(part) if isinstance(part, str) else table(*part) for part in parts)
