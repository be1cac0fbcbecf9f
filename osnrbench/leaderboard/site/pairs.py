"""What a table's comparison page holds. It has every entry's curves, and its script shows the chosen two."""

from itertools import permutations

from osnrbench.evaluation.paired import Difference
from osnrbench.evaluation.reports import charts
from osnrbench.evaluation.reports.charts import Chart, Line
from osnrbench.leaderboard.site.tables import Ranking

SMALLEST_P = 0.001  # below which only a bound is printed
SMALLEST_MAE_DB = 0.01  # a logarithmic axis must end somewhere


def signed(value_db: float) -> str:
    """A difference with its sign, and without a sign where it rounds to nothing."""
    return "0.000" if round(value_db, 3) == 0 else f"{value_db:+.3f}".replace("-", "−")


def _in_words(difference: Difference) -> dict[str, str]:
    assert difference.interval_db and difference.p is not None  # a ranked split has many captures
    verdict = "first" if difference.difference_db < 0 else "second"
    return {
        "difference": signed(difference.difference_db),
        "interval": " to ".join(map(signed, difference.interval_db)),
        "p": f"< {SMALLEST_P}" if difference.p < SMALLEST_P else f"= {difference.p:.3f}",
        "better": "neither" if difference.is_tie else verdict,
    }


def differences(ranking: Ranking) -> dict[str, dict[str, dict[str, str]]]:
    """Each entry's MAE less each other's, by their folders' names."""
    table: dict[str, dict[str, dict[str, str]]] = {row.entry.folder.name: {} for row in ranking.rows}
    for first, second in permutations(ranking.rows, 2):
        difference = first.place.result.minus(second.place.result)
        table[first.entry.folder.name][second.entry.folder.name] = _in_words(difference)
    return table


def curves(ranking: Ranking) -> list[Chart]:
    """For each format, every entry's MAE against OSNR. The axis is logarithmic, so that it suits any two."""
    scores = {row.entry.folder.name: row.place.result.scores for row in ranking.rows}
    best = ranking.rows[0].place.result.scores
    out = []
    for format in best["mae_by_format_and_osnr"]:
        lines = [
            Line(charts.curve(its_scores["mae_by_format_and_osnr"][format]), "entry", entry)
            for entry, its_scores in scores.items()
        ]
        if format in (best["floor"] or {}):
            lines.append(Line(charts.curve(best["floor"][format]), "faint dotted"))
        points = [point for line in lines for point in line.points]
        x = charts.linear_axis("OSNR, dB", [osnr_db for osnr_db, _ in points], whole=True)
        y = charts.logarithmic_axis("MAE, dB", [max(mae_db, SMALLEST_MAE_DB) for _, mae_db in points])
        out.append(Chart(format, x, y, lines))
    return out
