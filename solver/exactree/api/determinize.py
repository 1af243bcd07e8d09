"""`determinize`: a deterministic tree from a nondeterministic one."""

from exactree.api.goals import new_run
from exactree.api.results import Bounds, Status
from exactree.api.solve_results import Result
from exactree.api.tree import as_tree
from exactree.api.verify import spelled_for
from exactree.engines.certificates.determinization import deterministic_tree
from exactree.io.arguments import ProblemLike, TreeLike
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline
from exactree_models import limits
from exactree_models.costs import Cost, Goal
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem
from exactree_models.tasks import Task, TaskLike


def determinize(
    problem: ProblemLike,
    tree: TreeLike,
    *,
    task: TaskLike | None = None,
    time_limit: float | None = None,
) -> Result:
    """From a rule system's nondeterministic tree of depth h, a deterministic one within h².

    Parameters
    ----------
    problem
        A rule system, or its file. No feature may be a number, and each input must have just one
        right answer.
    tree
        A nondeterministic tree that solves it, or that tree's saved file.
    task
        What to find out about the rules. By default it is the system's own task.
    time_limit
        Seconds after which to give up.

    Returns
    -------
    Result
        Its status is `feasible`, since nothing is claimed about better trees. If time ran out it
        is `unknown`, and there is no tree.

    Examples
    --------
    >>> import exactree
    >>> system = exactree.generate("and-or", levels=2, width=2)
    >>> nondeterministic = exactree.solve(system, tree="ndt").tree
    >>> nondeterministic.depth, exactree.determinize(system, nondeterministic).depth
    (2, 4)
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem) or system.has_numbers:
        raise InputError("the construction is for rule systems whose features are read whole")
    if isinstance(system.task, Task) and system.task.has_free_choices:
        raise InputError("the construction needs one right answer for each input")
    given, deadline = as_tree(tree), Deadline(time_limit)
    limits.require_at_most(given.leaves, limits.MAX_STORED_NODES, "paths")
    run = new_run(system, Goal(), deadline)

    def work() -> None:
        if not (verdict := run.check(matched := spelled_for(system, given))).valid:
            raise InputError(f"the tree does not solve the problem: {verdict.reason}")
        run.offer(deterministic_tree(system, matched, deadline))

    deadline.run(work)
    best = run.best
    return Result(
        status=Status.FEASIBLE if best else Status.UNKNOWN,
        bounds=(Bounds(Cost.DEPTH, 0, run.upper),),
        engine="determinize",
        timing=deadline.timing(finished=best is not None),
        goal=run.goal,
        problem=system,
        strategy=best.strategy if best else None,
        verdict=best.verdict if best else None,
    )
