"""Every file of the site, by its path."""

import shlex
from importlib import resources
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from osnrbench.data import catalogue
from osnrbench.evaluation.reports import report
from osnrbench.files.places import bundled
from osnrbench.leaderboard import standings
from osnrbench.leaderboard.site import citation, costs, pairs, tables
from osnrbench.leaderboard.site.manual import Manual
from osnrbench.leaderboard.site.reference import reference
from osnrbench.leaderboard.site.tables import Ranking
from osnrbench.leaderboard.standings import Board

PACKAGE = "osnrbench.leaderboard.site"
SCRIPTS = ("back.js", "compare.js", "sort.js")
Files = dict[str, str | bytes]


def verified_rankings(board: Board) -> list[Ranking]:
    """A table for each ranked dataset, even an empty one, then for each superseded version that has entries."""
    current = [name for name in catalogue.names() if catalogue.official(name).ranked_split]
    superseded = [name for name in board if name not in current]
    return [Ranking(catalogue.official(name), board.get(name, []), verified=True) for name in current + superseded]


def _asset(package: str, name: str) -> str:
    return resources.files(package).joinpath("templates", name).read_text(encoding="utf-8")


def _markdown(description: str) -> Markup:
    """A recipe's description, in which backticks mark names."""
    return Markup(MarkdownIt("commonmark", {"html": False}).render(description))


class Site:
    """The pages of one board."""

    def __init__(self, rankings: list[Ranking], repository: str | None) -> None:
        self.rankings = rankings
        self.repository = repository
        self.manual = Manual(repository)
        if page := reference():
            self.manual.pages["reference.html"] = page
            self.manual.contents["reference.html"] = page.title

    def files(self) -> Files:
        """Links between these are relative, so the site works under any path, and from a disk."""
        bibtex = citation.bibtex(self.repository)
        recipes = map(catalogue.official, catalogue.names())
        controls = [recipe for recipe in recipes if not recipe.ranked_split]
        files: Files = {
            "index.html": self._render("index.html", controls=controls, bibtex=bibtex, shell_word=shlex.quote),
            "style.css": _asset(report.PACKAGE, "report.css") + "\n" + _asset(PACKAGE, "site.css"),
            **{script: _asset(PACKAGE, script) for script in SCRIPTS},
            "osnrbench.bib": bibtex,
            citation.FILE: bundled(citation.FILE).read_bytes(),
        }
        for verified in self.rankings:
            files |= self._dataset_files(verified)
        for name, page in self.manual.pages.items():
            files[f"manual/{name}"] = self._render("manual.html", top="../", page=page, name=name)
        for name, picture in self.manual.pictures.items():
            files[f"manual/{name}"] = picture.read_bytes()
        return files

    def _dataset_files(self, verified: Ranking) -> Files:
        claims = Ranking(verified.recipe, verified.entries, verified=False)
        files: Files = {}
        for ranking in verified, claims:
            differences = pairs.differences(ranking)
            cost_charts = costs.cost_charts(ranking) if ranking.verified else {}
            files[f"{ranking.stem}.html"] = self._render(
                "table.html", ranking=ranking, verified=verified, claims=claims, cost_charts=cost_charts
            )
            if ranking.rows:
                files[f"{ranking.stem}.csv"] = tables.as_csv(ranking)
                files[f"{ranking.stem}.tex"] = tables.as_latex(ranking)
            if len(ranking.rows) > 1:
                files[f"{ranking.stem}.compare.html"] = self._render(
                    "compare.html", ranking=ranking, differences=differences, curves=pairs.curves(ranking)
                )
            # An entry's page belongs to the verified table if it is there, and else to the claims.
            for entry in ranking.entries:
                if (entry.tier == standings.VERIFIED) == ranking.verified:
                    files[f"{entry.folder.name}.html"] = self._render(
                        "entry.html", ranking=ranking, entry=entry, differences=differences.get(entry.folder.name)
                    )
        return files

    def _render(self, template: str, top: str = "", **values: Any) -> str:
        """`top` is the way from the page to the site's top folder."""
        return report.render(template, PACKAGE, site=self, top=top, tables=tables, markdown=_markdown, **values)
