"""The workers that search one table."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from exactree.engines.errors import drafts
from exactree.engines.errors.drafts import Draft, Rows
from exactree.engines.errors.jobs import Job, Prices
from exactree.engines.implied_bounds import widest_question
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import in_thread
from exactree.runtime.run import Run
from exactree_models.labelled_rows import LabelledRows

# A job of this much work takes some milliseconds. Threads would not repay their start.
LITTLE_WORK = 2 * 10**11
# Bounds rule out most of a number's thresholds, so no more than these count as work.
TRIED_THRESHOLDS = 64


class Search(Protocol):
    """An exact search on some rows of a table."""

    rows: Rows

    def workers(self, job: Job, /) -> list[Callable[[], list[Draft]]]: ...


class Team:
    def __init__(self, table: LabelledRows, run: Run) -> None:
        self.table, self._run = table, run
        self.rows = np.arange(len(table), dtype=np.int32)
        self._search: Search | None = None
        self._questions = sum(
            min(feature.intervals - 1, TRIED_THRESHOLDS) if feature.is_number else 1
            for feature in table.features
        )

    def work(self, rows: Rows, depth: int) -> int:
        """A rough guess at what a job takes."""
        return int(len(rows) * max(2, self._questions) ** depth)

    def solve(
        self, rows: Rows, depth: int, below: list[int], prices: Prices, counts_nodes: bool
    ) -> list[Draft]:
        """The trees that a `Job` asks for. They prove nothing if the deadline has passed."""
        if not any(entry > 0 for entry in below):
            return []
        if depth == 0:
            return [drafts.leaf(self.table, rows)]
        workers = self._run.settings.workers if self.work(rows, depth) > LITTLE_WORK else 1
        if self._search is None or self._search.rows is not rows:
            self._search = None  # Frees the last rows first.
            budget = Budget(self._run.deadline, memory=self._run.settings.memory_bytes)
            least_rows = self._run.goal.leaf_rules.least_rows
            self._search = self._kind_of_search(self.table, rows, least_rows, budget)
        job = Job(depth, np.maximum(below, 0), prices, counts_nodes, workers)
        own, *others = self._search.workers(job)
        futures = [in_thread(other) for other in others]
        return own() + [draft for future in futures for draft in future.result()]

    @cached_property
    def _kind_of_search(self) -> Callable[[LabelledRows, Rows, int, Budget], Search]:
        if widest_question(self.table.features) == 2:
            with self._run.deadline.loading():
                from exactree.engines.errors.binary.search import BinarySearch, suits
            if suits(self.table):
                return BinarySearch
        with self._run.deadline.loading():
            from exactree.engines.errors.columns.search import SortedSearch
        return SortedSearch
