"""`verify`: any tree against any problem, or against another tree."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from exactree.checker.answers import respelled
from exactree.checker.tables import TableChecker
from exactree.checker.verdict import Verdict
from exactree.deadline import Deadline, current
from exactree.formats.reading import as_problem
from exactree.problems import Problem
from exactree_models.certificates import Omissions
from exactree_models.costs import Cost, Queries
from exactree_models.errors import InputError
from exactree_models.table import Table
from exactree_models.tree import Ask, Hypothesis, Leaf, Strategy, Tree
from exactree_models.widening import comparable, spelled_out, widened


def verify(
    problem: Any,
    tree: Tree | str | os.PathLike[str],
    *,
    task: Any = None,
    costs: Mapping[str, object] | None = None,
    time_limit: float | None = None,
) -> Verdict:
    """Whether a tree gives every input of a problem its answer, and if not, an input that shows it.

    With a tree or a .json file in the problem's place, whether the two trees agree on all inputs.
    `valid` is None if the check was stopped.
    """
    from exactree.formats.trees import load_tree

    if not isinstance(tree, Tree | str | os.PathLike):
        raise InputError(f"verify needs a tree or its file, not a {type(tree).__name__}")
    checked = tree if isinstance(tree, Tree) else load_tree(tree)
    if isinstance(problem, str | os.PathLike) and is_tree_file(problem):
        problem = load_tree(problem)
    if not isinstance(problem, Tree):
        problem = as_problem(problem, task, costs)
    deadline, verdicts = Deadline(time_limit), []
    deadline.supervise(lambda: verdicts.append(_verdict(problem, spelled_for(problem, checked))))
    return verdicts[0] if verdicts else Verdict(None, "none", reason=f"stopped: {deadline.reason}")


def _verdict(problem: Problem | Tree, tree: Tree) -> Verdict:
    """The checks follow only edges, so a tree's `otherwise` cases become edges where they count."""
    if isinstance(problem, Tree):
        from exactree.checker.equivalence import compare_trees

        verdict = compare_trees(*comparable(problem, tree))
        own = {Cost.DEPTH: tree.depth, Cost.NODES: tree.nodes, Cost.LEAVES: tree.leaves}
        return replace(verdict, costs=own) if verdict.valid else verdict
    check = checker_for(problem)
    if (verdict := check(tree)).valid or not tree.has_otherwise:
        return verdict
    return check(spelled_out(tree, map(widened, tree.features)))


def spelled_for(problem: Problem | Tree, tree: Tree) -> Tree:
    """A user's tree with its answers as the problem writes them."""
    if isinstance(problem, Tree):
        return respelled(tree, [node.answer for node in problem.stored if isinstance(node, Leaf)])
    if isinstance(problem, Table):
        return respelled(tree, problem.decision.values)
    from exactree.checker.systems import single_answers

    return respelled(tree, single_answers(problem))


def is_tree_file(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".json")


def checker_for(problem: Problem, queries: Queries | None = None) -> Callable[[Strategy], Verdict]:
    """The check of trees for a problem. With `queries`, a tree may use only that kind."""
    check: Callable[[Tree], Verdict]
    if isinstance(problem, Table):
        check = TableChecker(problem)
    else:
        from exactree.checker.systems import check_system

        check = partial(check_system, problem)

    def check_with_queries(tree: Strategy) -> Verdict:
        if isinstance(tree, Omissions):
            from exactree.checker.omissions import check_omissions

            return check_omissions(tree, current.get() or Deadline())
        assert isinstance(tree, Tree)
        if isinstance(check, TableChecker) and (verdict := check.accept_quickly(tree, queries)):
            return verdict
        fault = queries and _forbidden_query(problem, tree, queries)
        return Verdict(False, "queries", reason=fault) if fault else check(tree)

    return check_with_queries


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
