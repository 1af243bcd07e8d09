"""The least price of any subtable's tree with errors, on demand."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from exactree.engines.errors import engine
from exactree.engines.errors.jobs import UNREACHED, Prices
from exactree.engines.errors.team import Team
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.labelled_rows import LabelledRows
from exactree_models.listing import Listing, Path

# Each takes a byte for each row.
REMEMBERED_BRANCHES = 256


def supports(table: LabelledRows, goal: Goal, prices: Prices) -> bool:
    depth = goal.caps.get(Cost.DEPTH, engine.MOST_DEPTH + 1)
    is_within = depth <= engine.MOST_DEPTH and prices.fit(int(table.weights.sum()), len(table))
    return is_within and engine.supports(table, goal)


class SubtableCosts:
    """Serves the count of trees whose subtables are too many to list."""

    def __init__(self, table: LabelledRows, prices: Prices, listing: Listing, run: Run) -> None:
        self._table, self._prices, self._listing, self._run = table, prices, listing, run
        self._team = Team(table, run)
        self._takes = lru_cache(REMEMBERED_BRANCHES)(self._takers)

    def least(self, path: Path, depth: int | None, target: int) -> int:
        """The least price below a path of (question, branch), or a bound of at least `target`."""
        assert depth is not None, "`supports` asks for a cap on depth"
        rows = self._team.rows[np.logical_and.reduce([self._takes(*step) for step in path])]
        found = self._team.solve(rows, depth, [min(target, UNREACHED)], self._prices, False)
        self._run.deadline.check()  # A stopped search proves nothing.
        return min([target, *(draft.cost(self._prices) for draft in found)])

    def _takers(self, question: int, branch: int) -> NDArray[np.bool_]:
        asked = self._listing.questions[question]
        codes = self._table.codes[asked.feature].astype(self._listing.codes.dtype)
        takes: NDArray[np.bool_] = self._listing.replies_of(asked, codes) == branch
        return takes
