"""`solve` with a heuristic: that heuristic's own tree, and no better one in its place."""

from collections.abc import Callable
from functools import partial

from exactree.api.routing import Router
from exactree.engines.greedy.heuristics import Heuristic, heuristic_of, heuristic_tree
from exactree.io.arguments import HeuristicLike
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Goal
from exactree_models.errors import InputError


def engine_for_heuristic(wanted: EngineName, goal: Goal) -> EngineName:
    if wanted not in (EngineName.AUTO, EngineName.GREEDY):
        raise InputError(f"a heuristic is for the engine greedy, not {wanted}")
    if not goal.is_ordinary:
        raise InputError("a heuristic builds a deterministic tree that asks attributes")
    if not (goal.is_plain or goal.allows_errors):
        raise InputError("with --min-leaf, a heuristic needs errors to be allowed")
    return EngineName.GREEDY


def work_by_heuristic(router: Router, given: HeuristicLike) -> Callable[[Run], None]:
    return partial(_work, router, heuristic_of(given))


def _work(router: Router, heuristic: Heuristic, run: Run) -> None:
    if run.goal.allows_errors:
        with run.deadline.loading():
            from exactree.engines.greedy import errors
        errors.run(router.rows, run, heuristic)
        return
    with run.deadline.loading():
        from exactree.engines.greedy.bounds import prove_by_answers
    prove_by_answers(router.listing, run)
    if not (run.best or run.infeasible):
        run.offer(heuristic_tree(router.listing, heuristic, run.deadline))
