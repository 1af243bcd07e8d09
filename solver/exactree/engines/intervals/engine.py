"""The `search` engine for a listing with many thresholds."""

from contextlib import closing, suppress
from math import inf

from exactree.engines.greedy import tables
from exactree.engines.thresholds import SHALLOW
from exactree.engines.witness import engine as witness
from exactree.runtime.budget import OutOfRoom, within_memory
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.listing import Listing
from exactree_models.tree import Strategy
from exactree_models.verdict import Verdict

# If the witness search has not settled a goal with this effort, and the best tree is shallow,
# the search over intervals gets one try.
EFFORT_BEFORE_TRY, SUBTABLES_OF_TRY = 2**17, 2**14


def supports(listing: Listing, goal: Goal) -> bool:
    return goal.is_ordinary


def run(listing: Listing, run: Run) -> None:
    if run.goal.is_plain:
        if run.best is None and Cost.DEPTH in run.goal.caps:
            tables.run(listing, run)
            if run.best is None and not run.finished:
                _find_tree_within_depth(listing, run)
        # The witness search runs out of room where it would hand a goal on to the subtables.
        with suppress(OutOfRoom):
            _search_by_witnesses(listing, run)
    if not run.finished:
        with within_memory(run.deadline):
            _search(listing, run)


def _find_tree_within_depth(listing: Listing, run: Run) -> None:
    """The search on boxes does that sooner than the witness search, and in less memory."""
    with run.deadline.loading():
        from exactree.engines.boxes import engine as boxes
    goal, deadline = Goal(Cost.DEPTH, {Cost.DEPTH: run.goal.caps[Cost.DEPTH]}), Deadline()

    def offer(tree: Strategy) -> Verdict:
        verdict = run.offer(tree)
        if goal.admits(verdict.costs):
            deadline.stop(Stop.FINISHED)  # Any such tree will do.
        return verdict

    if boxes.supports(listing, goal):
        shallow = Run(goal, offer, deadline, run.settings)
        with suppress(OutOfRoom):
            deadline.run(lambda: boxes.run(listing, shallow))
        if shallow.infeasible:
            run.refute()
        run.deadline.check()


def _search_by_witnesses(listing: Listing, run: Run) -> None:
    # For one other cost alone, the bounds on intervals would come from the witness search itself.
    may_try, spent = len(run.goal.costs) > 1 or run.goal.cost is Cost.AVERAGE_DEPTH, 0.0
    with closing(witness.work(listing, run)) as rounds:
        for effort in rounds:
            spent += effort
            is_shallow = run.best and run.best.verdict.costs[Cost.DEPTH] <= SHALLOW
            if may_try and is_shallow and spent > EFFORT_BEFORE_TRY:
                may_try = False
                with suppress(OutOfRoom):
                    _search(listing, run, SUBTABLES_OF_TRY)
            if run.finished:
                return


def _search(listing: Listing, run: Run, most_subtables: float = inf) -> None:
    with run.deadline.loading():
        from exactree.engines.intervals.driver import search
    search(listing, run, most_subtables)
