"""`solve` and `pareto` for a key as it is, with no input listed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from exactree.api.goals import Stages
from exactree.api.results import Bounds
from exactree.api.solve_results import Result
from exactree.api.splits import splits_named
from exactree.api.tolerance import Tolerance
from exactree.engines.front_points import FrontPoints
from exactree.runtime.budget import within_memory
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import Cost, Goal, Splits
from exactree_models.errors import InputError
from exactree_models.keys import Key
from exactree_models.tree import Strategy, Tree
from exactree_models.verdict import Verdict


def is_unlisted(goal: Goal, costs: Sequence[Cost], tolerance: Tolerance, splits: str) -> bool:
    """Whether the search for keys knows these options. For others, a key is expanded to a table."""
    is_perfect = not (tolerance.is_given or any(cost.counts_errors for cost in costs))
    is_multiway = splits_named(splits) is Splits.MULTIWAY
    return goal.is_ordinary and is_perfect and is_multiway


def solve_key(
    key: Key,
    goal: Goal,
    costs: Sequence[Cost],
    engine: EngineName,
    deadline: Deadline,
    settings: Settings,
    progress: Callable[[Bounds], None] | None,
) -> Result:
    is_exact = engine is not EngineName.GREEDY
    stages = Stages(key_run(key, goal, deadline, settings), costs)
    stages.supervise(partial(_pursue, key, is_exact=is_exact), progress, is_exact=is_exact)
    return stages.result(key, EngineName.SEARCH if is_exact else engine)


def key_run(key: Key, goal: Goal, deadline: Deadline, settings: Settings) -> Run:
    from exactree.checker.keys import check_key

    def check(tree: Strategy) -> Verdict:
        assert isinstance(tree, Tree)
        return check_key(key, tree)

    return Run(goal, check, deadline, settings)


def _pursue(key: Key, run: Run, *, is_exact: bool = True) -> None:
    with run.deadline.loading():
        from exactree.engines.keys.engine import search
    with within_memory(run.deadline):
        search(key, run, is_exact=is_exact)


def search_front(key: Key, front: FrontPoints, run: Run) -> None:
    """The least of one cost, under a cap on the other that falls until no tree is left.

    Of the runs whose cap allows some tree, the last has one that is no worse in either cost. So the
    front is exact if all of them finish. Each gets half of the time that is left.
    """
    if key.ranged and all(axis.is_average for axis in front.axes):
        raise InputError(
            f"a threshold within a range of {key.ranged[0]} may trade one average for the other"
            " by any amount, so this front has no list of points; take another axis"
        )
    # The cost with the fewest values makes the fewest steps.
    capped, other = sorted(front.axes, key=lambda cost: (cost.is_average, not cost.is_worst_case))
    caps, step, stopped = dict(run.goal.caps), key.unit(capped), None
    while caps.get(capped, 0) >= 0:
        run.deadline.check()
        deadline = Deadline(run.deadline.remaining / 2)
        goal = replace(run.goal, cost=other, caps=dict(caps))
        part = Run(goal, run.check, deadline, run.settings)
        deadline.run(partial(_pursue, key, part))
        if not part.finished:
            stopped = deadline.reason
        if part.best is None:
            break
        front.add(part.best)
        caps[capped] = part.best.verdict.costs[capped] - step
    front.is_exact = stopped is None
    if stopped:
        run.deadline.stop(stopped)
