"""Greedy work beside an exact engine, in case that engine does not get as far."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from exactree.checker.trees import checker_for
from exactree.runtime.deadline import Deadline, Stop, Stopped, in_thread
from exactree.runtime.run import Run
from exactree_models.errors import InputError
from exactree_models.problems import Problem

# The exact engine works alone for this share of the time that is left, and at most these seconds.
HEAD_START_SHARE, MOST_HEAD_START = 0.1, 10.0
# What the reserve still gets once the exact engine has been stopped.
OVERTIME_SECONDS = 0.1


class _Overtime(Deadline):
    """Of all that stops the outer deadline, only Ctrl-C stops this one too."""

    @property
    def expired(self) -> bool:
        is_interrupted = self._outer is not None and self._outer.reason is Stop.INTERRUPTED
        if is_interrupted or self.seconds >= self.limit:
            self.stop(Stop.TIME_LIMIT)
        return bool(self.flag[0])


@contextmanager
def in_reserve(
    problem: Problem, run: Run, work: Callable[[Run], None], *, is_quick: bool
) -> Iterator[Callable[[], None]]:
    """Hands a run what `work` finds for its goal, if the block leaves it unfinished.

    The block calls what it is given when its search begins. If that search lasts, the work starts
    in a thread; work that `is_quick` waits for the block's end. A run that finishes never sees its
    results, and so finds the same tree at any speed.
    """
    deadline, clock = run.deadline, _Overtime()
    is_over, spares, threads = threading.Event(), list[Run](), list[Future[None]]()

    def attempt() -> None:
        spares.append(Run(run.goal, checker_for(problem, run.goal.queries), clock, run.settings))
        with suppress(InputError):  # No greedy method serves this goal at this size.
            clock.run(lambda: work(spares[0]))

    def attempt_later() -> None:
        start = deadline.seconds + min(HEAD_START_SHARE * deadline.remaining, MOST_HEAD_START)
        # The clock stands still while kernels load, so one wait may not be enough.
        while not spares and not is_over.wait(max(0.0, start - deadline.seconds)):
            if deadline.seconds >= start:
                attempt()

    def begin() -> None:
        if not is_quick:
            threads.append(in_thread(attempt_later))

    has_failed = False
    try:
        yield begin
    except Exception as error:
        has_failed = not isinstance(error, Stopped | MemoryError)
        raise
    finally:
        is_over.set()
        is_needed = not (run.finished or has_failed or deadline.reason is Stop.INTERRUPTED)
        if is_needed:
            clock.limit = clock.seconds + deadline.remaining + min(OVERTIME_SECONDS, deadline.limit)
        else:
            clock.stop(Stop.INTERRUPTED)
        for thread in threads:
            thread.result()
        if is_needed and not spares:
            attempt()
        if is_needed:
            _hand_over(spares[0], run)


def _hand_over(spare: Run, run: Run) -> None:
    if spare.best:
        run.accept(*spare.best)
    run.prove(spare.lower)
    if spare.infeasible:
        run.refute()
