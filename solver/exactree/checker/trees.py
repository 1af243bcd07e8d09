"""The check that suits a problem's trees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from exactree.checker.tables import TableChecker
from exactree_models.certificates import Omissions
from exactree_models.costs import Goal, Queries
from exactree_models.outlines import OutlinedStrategy
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.tree import Ask, Hypothesis, Strategy, Tree
from exactree_models.verdict import Verdict


def checker_for(problem: Problem, queries: Queries | None = None) -> Callable[[Strategy], Verdict]:
    """The check of trees for a problem. With `queries`, a tree may use only that kind."""
    check: Callable[[Tree], Verdict]
    if isinstance(problem, Table):
        check = TableChecker(problem)
    else:
        from exactree.checker.systems import check_system

        check = partial(check_system, problem)

    def check_with_queries(tree: Strategy) -> Verdict:
        if isinstance(tree, OutlinedStrategy):
            from exactree.checker.outlines import check_outlined

            assert isinstance(problem, RuleSystem)
            return check_outlined(problem, tree)
        if isinstance(tree, Omissions):
            from exactree.checker.unknowns import check_omissions

            assert isinstance(problem, RuleSystem)
            return check_omissions(replace(tree, system=problem))
        assert isinstance(tree, Tree)
        if isinstance(check, TableChecker) and (verdict := check.accept_quickly(tree, queries)):
            return verdict
        fault = queries and _forbidden_query(problem, tree, queries)
        return Verdict(False, "queries", reason=fault) if fault else check(tree)

    return check_with_queries


def checker_for_goal(problem: Problem, goal: Goal) -> Callable[[Strategy], Verdict]:
    """As `checker_for`, under the goal's rules on queries, errors and leaves."""
    if goal.is_plain:
        return checker_for(problem, goal.queries)
    from exactree.checker.errors import ErrorChecker

    assert isinstance(problem, Table)
    check = ErrorChecker(problem, goal)

    def check_tree(tree: Strategy) -> Verdict:
        assert isinstance(tree, Tree)
        fault = _forbidden_query(problem, tree, Queries.ATTRIBUTES)
        return Verdict(False, "queries", reason=fault) if fault else check(tree)

    return check_tree


def _forbidden_query(problem: Problem, tree: Tree, queries: Queries) -> str | None:
    guesses = {node.guess for node in tree.stored if isinstance(node, Hypothesis)}
    if guesses and queries is Queries.ATTRIBUTES:
        return "it has a hypothesis, where only attributes may be asked"
    only_hypotheses = queries in (Queries.HYPOTHESES, Queries.PROPER)
    if only_hypotheses and any(isinstance(node, Ask) for node in tree.stored):
        return "it asks an attribute, where only hypotheses are allowed"
    # Every hypothesis is an input of a rule system.
    if queries in (Queries.PROPER, Queries.BOTH_PROPER) and isinstance(problem, Table):
        columns = (
            [values[code] for code in codes.tolist()] for _, values, codes in problem.columns
        )
        rows = set(zip(*columns, strict=True))
        if any(tuple(map(dict(guess).get, problem.names)) not in rows for guess in guesses):
            return "it has a hypothesis that is no row of the table"
    return None
