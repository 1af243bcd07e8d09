"""`verify`: any tree against any problem, or against another tree."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exactree.checker.answers import respelled
from exactree.checker.trees import checker_for
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost
from exactree_models.errors import InputError
from exactree_models.fallbacks import comparable, spelled_out, widened
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.tree import Leaf, Tree
from exactree_models.verdict import Verdict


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
    from exactree.io.trees.files import load_tree

    if not isinstance(tree, Tree | str | os.PathLike):
        raise InputError(f"verify needs a tree or its file, not a {type(tree).__name__}")
    checked = tree if isinstance(tree, Tree) else load_tree(tree)
    if isinstance(problem, str | os.PathLike) and is_tree_file(problem):
        problem = load_tree(problem)
    if not isinstance(problem, Tree):
        problem = as_problem(problem, task, costs)
    deadline, verdicts = Deadline(time_limit), []
    deadline.run(lambda: verdicts.append(_verdict(problem, spelled_for(problem, checked))))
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
