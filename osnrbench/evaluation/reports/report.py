"""Self-contained HTML pages. Every value is escaped, and the pages' own policy forbids outside requests."""

from typing import Any

import jinja2

from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports import figures, text


def render(template: str, package: str = "osnrbench.evaluation.reports", **values: Any) -> str:
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("osnrbench.evaluation.reports")])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template(template).render(text=text, **values)


def pictures(scores: Scores) -> dict[str, str]:
    return {
        "PMF of the error": figures.embedded(figures.pmf(scores)),
        "MAE against OSNR for each format": figures.embedded(figures.error_curves(scores)),
    }


def report(scores: Scores) -> str:
    return render("report.html", scores=scores, pictures=pictures(scores))
