"""The workers that search one table."""

from functools import cached_property, partial

import numpy as np

from exactree.engines.errors import drafts
from exactree.engines.errors.drafts import Draft, Rows
from exactree.engines.errors.jobs import Job, Prices, Search
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import in_thread
from exactree.runtime.run import Run
from exactree_models.features import Feature
from exactree_models.labelled_rows import LabelledRows

# A job of this much work takes some milliseconds. Threads would not repay their start.
LITTLE_WORK = 2 * 10**11
# Bounds rule out most of a number's thresholds, so no more than these count as work.
TRIED_THRESHOLDS = 64


def most_branches(table: LabelledRows) -> int:
    return max([2, *map(_branch_count, table.features)])


def _branch_count(feature: Feature) -> int:
    return 2 + len(feature.values) if feature.is_number else feature.size


class Team:
    def __init__(self, table: LabelledRows, run: Run) -> None:
        self.table, self._run = table, run
        self.rows = np.arange(len(table), dtype=np.int32)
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
        """The trees that `Search.solve` promises. They prove nothing if the deadline has passed."""
        if not any(entry > 0 for entry in below):
            return []
        if depth == 0:
            return [drafts.leaf(self.table, rows)]
        workers = self._run.settings.workers if self.work(rows, depth) > LITTLE_WORK else 1
        job = Job(rows, depth, np.maximum(below, 0), prices, counts_nodes, workers=workers)
        solve = self._search.solve
        others = [in_thread(partial(solve, job, worker)) for worker in range(1, workers)]
        sketches = solve(job, 0)
        for other in others:
            sketches += other.result()
        return [drafts.of_sketch(self.table, rows, sketch) for sketch in sketches]

    @cached_property
    def _search(self) -> Search:
        table, run = self.table, self._run
        budget = Budget(run.deadline, memory=run.settings.memory_bytes)
        least_rows = run.goal.leaf_rules.least_rows
        if most_branches(table) == 2:
            with run.deadline.loading():
                from exactree.engines.errors.binary.search import BinarySearch, suits
            if suits(table):
                return BinarySearch(table, least_rows, budget)
        with run.deadline.loading():
            from exactree.engines.errors.columns.search import SortedSearch
        return SortedSearch(table, least_rows, budget)
