"""One entry's answers on one draw of a dataset, and the scores that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from osnrbench.api import scoring
from osnrbench.data.plan import Table
from osnrbench.data.source import Source
from osnrbench.evaluation import intervals, paired
from osnrbench.evaluation.estimator import Estimates
from osnrbench.evaluation.metrics import Scores


@dataclass(frozen=True)
class Draw:
    """The labels of a ranked split at one seed. Nothing is simulated to get them."""

    source: Source

    @cached_property
    def labels(self) -> Table:
        return self.source.labels(self.source.recipe.ranked_split)

    @cached_property
    def bootstrap(self) -> intervals.Bootstrap:
        return intervals.Bootstrap(self.labels["capture"])

    @cached_property
    def design(self) -> paired.Design:
        return paired.Design(self.labels)


@dataclass(frozen=True)
class Result:
    """An entry's answers on a draw. Each figure is computed when it is first needed."""

    name: str
    draw: Draw
    estimates: Estimates

    @cached_property
    def error_db(self) -> np.ndarray:
        """Estimate − truth, for each example."""
        return self.estimates.osnr_db - self.draw.labels["osnr_db"]

    @cached_property
    def mae_db(self) -> float:
        return float(abs(self.error_db).mean())

    @property
    def standard_error_db(self) -> float:
        """Of the MAE."""
        bootstrap = self.draw.bootstrap
        (resampled_mae_db,) = bootstrap.means([abs(self.error_db)])
        return intervals.standard_error(resampled_mae_db, bootstrap.units())

    @cached_property
    def scores(self) -> Scores:
        """All that `evaluate` reports of predictions."""
        source = self.draw.source
        split = source.recipe.ranked_split
        return scoring.scores_of(self.name, source, split, self.draw.labels, self.estimates)

    def minus(self, other: "Result") -> paired.Difference:
        """This MAE less another on the same draw, as `compare` gives it for the two alone."""
        return self.draw.design.difference(self.error_db, other.error_db)
