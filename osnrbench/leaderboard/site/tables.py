"""A dataset's ranking as rows and columns, for a page, CSV, LaTeX and the README."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from typing import Any

import osnrbench
from osnrbench.data import catalogue
from osnrbench.data.recipe import Recipe
from osnrbench.evaluation import floor
from osnrbench.evaluation.reports import tables, text
from osnrbench.leaderboard import rules, standings
from osnrbench.leaderboard.entries import Costs
from osnrbench.leaderboard.standings import Entry, Place
from osnrbench.training import recipes, saved


@dataclass(frozen=True)
class Column:
    """One figure of every row."""

    key: str
    title: str
    shown: Callable[[Any], str]
    higher_is_better: bool = False


def _score(key: str) -> Column:
    return Column(key, text.FIGURES[key], partial(text.figure, key), key.endswith("accuracy"))


MAE = _score("mae_db")
TOTAL_FLOPS = Column("total_flops", "Total FLOPs", text.count)
FORMAT_ACCURACY = _score("format_accuracy")
PARAMETERS = Column("parameters", "Parameters", text.count)
BYTES = Column("bytes", "Bytes", text.count)
COSTS = (
    TOTAL_FLOPS,
    Column("flops", "Model FLOPs", text.count),
    Column("feature_flops", "Feature FLOPs", text.count),
    PARAMETERS,
    BYTES,
)
ACCURACIES = (_score("std_db"), _score("osnr_accuracy"), FORMAT_ACCURACY)
OTHER_LABELS = tuple(
    Column(f"{label}_mae", title, partial(text.figure, label)) for label, title in text.OTHER_TITLES.items()
)
ON_PAPER = (TOTAL_FLOPS, PARAMETERS, BYTES, FORMAT_ACCURACY)  # what fits a printed page beside the MAE


def cost_figures(costs: Costs) -> dict[str, int | None]:
    """The values of the columns in COSTS."""
    return {"total_flops": costs.total_flops, **costs.model_dump()}


def stated_costs(entry: Entry) -> set[str]:
    """The keys of the costs that rest on the entrant's word."""
    measured = cost_figures(entry.measured)
    return {key for key, value in cost_figures(entry.costs).items() if value is not None and measured[key] is None}


def trained_elsewhere(entry: Entry) -> str | None:
    """The dataset that an entry learned from, if that is known and is not the one that it is ranked on."""
    submission = entry.submission
    ranked_on = submission.dataset
    trained_on = submission.trained_on
    if submission.baseline:
        trained_on = saved.read_card(recipes.folder_of(submission.baseline)).trained_on.dataset
    if trained_on is None:  # then only the entrant's own words tell
        words = re.findall(r"[\w-]+", submission.training_data)
        named = [word for word in words if catalogue.split_version(word)[0] in catalogue.names()]
        is_own = {ranked_on.name, f"{ranked_on.name}-v{ranked_on.version}"} & set(named)
        return named[0] if named and not is_own else None
    if trained_on.name != ranked_on.name:
        return trained_on.name
    return None if trained_on.version == ranked_on.version else f"version {trained_on.version}"


@dataclass(frozen=True)
class Row:
    """A place in a table, with its figures by column."""

    place: Place
    figures: dict[str, Any]
    stated: set[str]  # the keys of figures that were not measured
    trained_elsewhere: str | None

    @property
    def entry(self) -> Entry:
        return self.place.entry

    @property
    def name(self) -> str:
        return self.entry.submission.name

    @property
    def interval(self) -> str:
        """Of the MAE."""
        return text.interval(self.place.result.scores, "mae_db")


@dataclass(frozen=True)
class Ranking:
    """One table: a dataset's verified entries on their reruns, or all its entries on their claims."""

    recipe: Recipe
    entries: list[Entry]
    verified: bool

    @cached_property
    def table_name(self) -> str:
        return rules.table_name(catalogue.identity(self.recipe))

    @property
    def is_superseded(self) -> bool:
        return self.table_name != self.recipe.name

    @property
    def stem(self) -> str:
        """How the names of this table's files begin."""
        return self.table_name if self.verified else f"{self.table_name}.all"

    @cached_property
    def rows(self) -> list[Row]:
        return [self._row(place) for place in standings.ranked(self.entries, self.verified)]

    def _row(self, place: Place) -> Row:
        entry = place.entry
        scores = place.result.scores
        # A label that is given for only some examples could be given for only the easy ones.
        others = {label: other["mae"] for label, other in scores["other_labels"].items() if not other["missing"]}
        figures = {
            **{column.key: scores[column.key] for column in (MAE, *ACCURACIES)},
            **cost_figures(entry.measured if self.verified else entry.costs),
            **{f"{label}_mae": others.get(label) for label in text.OTHER_TITLES},
        }
        stated = set() if self.verified else stated_costs(entry)
        return Row(place, figures, stated, trained_elsewhere(entry))

    @cached_property
    def columns(self) -> list[Column]:
        """The columns after the MAE, but for any that no entry fills."""
        columns = (*COSTS, *ACCURACIES, *OTHER_LABELS)
        return [column for column in columns if any(row.figures[column.key] is not None for row in self.rows)]

    @property
    def failed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.tier == standings.FAILED]

    @cached_property
    def floor_db(self) -> float | None:
        """The dataset's floor, where it has one."""
        return floor.mae_db(self.recipe)

    @property
    def floor_method(self) -> str | None:
        """The estimator whose error the floor is, in words."""
        return floor.method(self.recipe)

    @property
    def seed(self) -> int:
        """Of the examples that the rows were scored on."""
        return self.rows[0].place.result.draw.source.recipe.seed

    @property
    def date(self) -> str:
        """When the rows were scored."""
        record = self.rows[0].entry.record
        return record.date if self.verified and record else date.today().isoformat()


def as_csv(ranking: Ranking) -> str:
    """Every figure with all its digits. Each row says what it was scored on, so that tables can be joined."""
    recipe = ranking.recipe
    records = []
    for row in ranking.rows:
        low_db, high_db = row.place.result.scores["intervals"]["mae_db"]
        rerun = row.entry.rerun
        records.append(
            {
                "rank": row.place.rank,
                "entry": row.name,
                "authors": "; ".join(row.entry.submission.authors),
                "tier": row.entry.tier,
                "mae_db": row.figures["mae_db"],
                "mae_low_db": low_db,
                "mae_high_db": high_db,
                **({} if ranking.verified else {"verified_mae_db": rerun.mae_db if rerun else None}),
                **{column.key: row.figures[column.key] for column in ranking.columns},
                **({} if ranking.verified else {"stated_costs": " ".join(sorted(row.stated))}),
                "trained_elsewhere": row.trained_elsewhere,
                "dataset": recipe.name,
                "version": recipe.version,
                "split": recipe.ranked_split,
                "seed": ranking.seed,
                "date": ranking.date,
            }
        )
    return tables.csv([list(records[0]), *(list(record.values()) for record in records)])


def as_latex(ranking: Ranking) -> str:
    """The main figures, under a caption with the seed and the date."""
    recipe = ranking.recipe
    columns = [column for column in ON_PAPER if column in ranking.columns]
    lines = [["Rank", "Entry", "MAE, dB (95 %)", *(column.title for column in columns)]]
    for row in ranking.rows:
        name = f"{row.name}*" if row.trained_elsewhere else row.name
        mae = f"{MAE.shown(row.figures['mae_db'])} ({row.interval})"
        figures = [_on_paper(column, row) for column in columns]
        lines.append([str(row.place.rank), name, mae, *figures])

    content = "Verified entries" if ranking.verified else "Claims"
    caption = (
        f"{content} on {recipe.name} v{recipe.version} (simulated), split {recipe.ranked_split}, "
        f"seed {ranking.seed}, {ranking.date}; osnrbench {osnrbench.__version__}."
    )
    if any(row.trained_elsewhere for row in ranking.rows):
        caption += " *Trained on other data."
    if any(row.stated for row in ranking.rows):
        caption += " Costs in brackets are stated, not measured."
    return tables.latex(lines, left=2, caption=caption)


def _on_paper(column: Column, row: Row) -> str:
    shown = column.shown(row.figures[column.key])
    return f"({shown})" if column.key in row.stated else shown


def leaders(rankings: list[Ranking]) -> str:
    """The README's table: the best verified entry on each current dataset, as Markdown."""
    lines = [
        ["Dataset", "Best verified entry", "MAE, dB (95 %)", "Floor, dB", TOTAL_FLOPS.title, FORMAT_ACCURACY.title]
    ]
    for ranking in rankings:
        if ranking.is_superseded or not ranking.rows:
            continue
        best = ranking.rows[0]
        mae = f"{MAE.shown(best.figures['mae_db'])} ({best.interval})"
        others = [column.shown(best.figures[column.key]) for column in (TOTAL_FLOPS, FORMAT_ACCURACY)]
        lines.append([ranking.table_name, best.name, mae, MAE.shown(ranking.floor_db), *others])
    return tables.markdown(lines, left=2)
