"""HTML pages. Every value is escaped, and each page's own policy forbids requests to any other host."""

from datetime import date
from functools import cache
from typing import Any

import jinja2

import osnrbench
from osnrbench.data import catalogue
from osnrbench.evaluation import floor
from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports import charts, text

PACKAGE = "osnrbench.evaluation.reports"


def _floor_method(scores: Scores) -> str | None:
    """The estimator behind the floor of some scores. Only a draw of an official recipe has a floor."""
    dataset = scores["dataset"]
    return floor.method(catalogue.official(dataset["name"], dataset["version"]))


@cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader(PACKAGE)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(text=text, charts=charts, floor_method=_floor_method, version=osnrbench.__version__)
    return environment


def render(template: str, package: str = PACKAGE, **values: Any) -> str:
    """Fill a template from a package's `templates` folder, which may extend or include the report's own."""
    return _environment(package).get_template(template).render(today=date.today(), **values)


def report(scores: Scores) -> str:
    """One self-contained page of what `evaluate` found."""
    return render("report.html", scores=scores)
