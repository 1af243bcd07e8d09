"""Greedy work beside an exact engine, so that a stopped run is no worse than the greedy engine."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Self

from exactree.api.goals import new_run, pass_bounds
from exactree.api.routes import QUICKLY_TRACKED_RULES
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop, Stopped, in_thread
from exactree.runtime.run import Run
from exactree_models.errors import InputError
from exactree_models.problems import Problem
from exactree_models.table import Table

# The exact engine works alone for this share of the time that is left, and at most these seconds.
HEAD_START_SHARE, MOST_HEAD_START = 0.1, 10.0
# What the reserve still gets once the exact engine has been stopped.
OVERTIME_SECONDS = 0.1
# Up to this many cells, the greedy engine is so quick that the overtime is all it needs.
TINY_CELLS = 2**13
# So many of a table's categorical cells take as long as one number.
CATEGORIES_PER_CELL = 8


class Reserve:
    """Goes around exact work on a run. If that leaves it unfinished, it gets what `work` finds.

    A run that finishes never sees those results, and so has the same tree at any speed.
    """

    def __init__(self, problem: Problem, run: Run, work: Callable[[Run], None]) -> None:
        self._problem, self._run, self._work = problem, run, work
        #: For any other goal, the greedy engine has been the starter.
        self._can_help = run.goal.is_plain
        self._overtime = _Overtime()
        self._is_search_over = threading.Event()
        self._early: Future[Run | None] | None = None

    def __enter__(self) -> Self:
        return self

    def stand_by(self) -> None:
        """Says that the search begins. If it lasts, the work starts beside it."""
        if self._can_help and not _is_tiny(self._problem):
            self._early = in_thread(self._work_after_head_start)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        run, deadline = self._run, self._run.deadline
        is_cut_short = isinstance(error, Stopped | OutOfRoom | MemoryError)
        has_failed = isinstance(error, Exception) and not is_cut_short
        is_over = run.finished or has_failed or deadline.reason is Stop.INTERRUPTED
        is_needed = self._can_help and not is_over
        if is_needed:
            granted = deadline.remaining + min(OVERTIME_SECONDS, deadline.limit)
            self._overtime.limit = self._overtime.seconds + granted
        else:
            self._overtime.stop(Stop.INTERRUPTED)
        self._is_search_over.set()
        spare = self._early.result() if self._early else None
        if is_needed:
            spare = spare or self._spare_run()
            if spare.best:
                run.accept(*spare.best)
            pass_bounds(spare, run)  # Both have one goal.

    def _work_after_head_start(self) -> Run | None:
        deadline = self._run.deadline
        due = deadline.seconds + min(HEAD_START_SHARE * deadline.remaining, MOST_HEAD_START)
        # The clock stands still while kernels load, so one wait may not be enough.
        while not self._is_search_over.wait(max(0.0, due - deadline.seconds)):
            if deadline.seconds >= due:
                return self._spare_run()
        return None

    def _spare_run(self) -> Run:
        spare = new_run(self._problem, self._run.goal, self._overtime, self._run.settings)
        with suppress(InputError):  # No greedy method serves this goal at this size.
            self._overtime.run(lambda: self._work(spare))
        return spare


class _Overtime(Deadline):
    """Of all that stops the outer deadline, only Ctrl-C stops this one too."""

    @property
    def expired(self) -> bool:
        is_interrupted = self._outer is not None and self._outer.reason is Stop.INTERRUPTED
        if is_interrupted or self.seconds >= self.limit:
            self.stop(Stop.TIME_LIMIT)
        return bool(self.flag[0])


def _is_tiny(problem: Problem) -> bool:
    if isinstance(problem, Table):
        numbers = sum(feature.is_number for feature in problem.features)
        width = numbers + (len(problem.columns) - numbers) / CATEGORIES_PER_CELL
        return len(problem) * width <= TINY_CELLS
    cells = problem.input_count * len(problem.features)
    return cells <= TINY_CELLS and len(problem.masks) <= QUICKLY_TRACKED_RULES
