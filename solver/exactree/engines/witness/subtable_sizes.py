"""The least size of any subtable's tree, on demand. All answers share one cache and one pool."""

from itertools import pairwise

import numpy as np

from exactree.engines.witness.additive import attempt_below
from exactree.engines.witness.gap import FIRST_ROUND
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.state import SearchState
from exactree.engines.witness.workers import KernelInput, Workers
from exactree.runtime.bitsets import pack
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.run import Run
from exactree_models.costs import Cost
from exactree_models.listing import Listing, Path


class SubtableSizes:
    """Serves the count of trees whose subtables are too many to list. `cost` is nodes or leaves."""

    def __init__(self, cost: Cost, listing: Listing, run: Run) -> None:
        """The caps of the run's goal have one on `cost`, and may have one on depth."""
        caps, memory = run.goal.caps, run.settings.memory_bytes
        self._objective = Objective(listing, (cost,), Cost.DEPTH if Cost.DEPTH in caps else None)
        given = KernelInput.of(self._objective, int(caps[cost]) + 1, run.deadline, memory)
        self._workers = Workers(given._replace(kernel=self._attempt), given.memory, threads=1)
        self._listing, self._rows = listing, given.origins.rows
        self._effort = self._total_effort = FIRST_ROUND
        self._path = np.empty((0, 2), np.int64)
        # The search keeps one of the questions that split alike, so a branch is found by its rows.
        members, starts = given.space.members, given.space.literal_starts.tolist()
        self._step_to = {
            bytes(members[literal]): (literal - start, literal)
            for start, end in pairwise(starts)
            for literal in range(start, end)
        }
        self._steps: dict[tuple[int, int], tuple[int, int]] = {}

    def least(self, path: Path, depth: int | None, target: int) -> int:
        """The least size below a path of (question, branch), or a bound of at least `target`."""
        self._path = np.array([self._step(*taken) for taken in path], np.int64).reshape(-1, 2)
        budget = 0 if depth is None else self._objective.path_budget({Cost.DEPTH: depth})
        while True:
            try:
                bound, _, spent = self._workers.attempt(target, budget, self._effort)
            except OutOfEffort:
                self._effort *= 2
                continue
            # The workers size their memory by the effort allowed, so that keeps up with the total.
            self._total_effort += spent
            if self._total_effort > 2 * self._effort:
                self._effort *= 2
            return bound

    def _attempt(self, search: SearchState, target: int, budget: int) -> int:
        return attempt_below(search, self._path, target, budget)

    def _step(self, question: int, branch: int) -> tuple[int, int]:
        if (question, branch) not in self._steps:
            rows = pack(self._listing.replies(question, self._rows) == branch)
            self._steps[question, branch] = self._step_to[bytes(rows)]
        return self._steps[question, branch]
