"""`verify`: any tree against any problem, or against another tree."""

import os
from dataclasses import replace

from exactree.api.splits import splits_named
from exactree.api.tree import as_tree
from exactree.checker.answers import respelled
from exactree.checker.splits import not_binary
from exactree.checker.trees import checker_for
from exactree.io.arguments import PriceList, ProblemLike, TreeLike
from exactree.io.files import Location
from exactree.io.problems import as_problem
from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Splits
from exactree_models.fallbacks import comparable, widened, with_explicit_edges
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.tasks import TaskLike
from exactree_models.tree import Leaf, Tree
from exactree_models.verdict import Verdict


def verify(
    problem: ProblemLike | Tree,
    tree: TreeLike,
    *,
    task: TaskLike | None = None,
    splits: str = "multiway",
    costs: PriceList | None = None,
    time_limit: float | None = None,
) -> Verdict:
    """Whether a tree gives every input of a problem its answer, and if not, an input that shows it.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that `read` makes one of. With a tree or a
        .json file here, the question is whether the two trees agree on all inputs.
    tree
        The tree to check, or its file. It may come from anywhere.
    task
        What the tree should answer about a rule system, as in `solve`.
    splits
        With "binary", a tree is valid only if all its questions are binary, as in `solve`.
    costs
        The price of each feature by name, for the costs in the verdict. The others cost 1.
    time_limit
        In seconds. By default there is none.

    Returns
    -------
    Verdict
        `valid` is True, False, or None if the check was stopped.

    Examples
    --------
    >>> import exactree
    >>> tree = exactree.solve(exactree.Table([["sun"], ["rain"]], ["swim", "read"])).tree
    >>> verdict = exactree.verify(exactree.Table([["sun"], ["rain"]], ["swim", "swim"]), tree)
    >>> print(verdict)
    invalid: the tree answers read, and the right answer is swim
      f1 = rain
    """
    checked, reference = as_tree(tree), _reference(problem, task, costs)
    if splits_named(splits) is Splits.BINARY and (refusal := not_binary(checked)):
        return refusal
    deadline = Deadline(time_limit)
    verdict = deadline.run(lambda: _verdict(reference, spelled_for(reference, checked)))
    return verdict or Verdict(None, "none", reason=f"stopped: {deadline.reason}")


def _reference(
    given: ProblemLike | Tree, task: TaskLike | None, costs: PriceList | None
) -> Problem | Tree:
    if isinstance(given, Tree) or (isinstance(given, str | os.PathLike) and is_tree_file(given)):
        return as_tree(given)
    return as_problem(given, task, costs)


def _verdict(problem: Problem | Tree, tree: Tree) -> Verdict:
    """An `otherwise` that leads to a branch of its own becomes edges where it counts."""
    if isinstance(problem, Tree):
        from exactree.checker.equivalence import compare_trees

        verdict = compare_trees(*comparable(problem, tree))
        own = {Cost.DEPTH: tree.depth, Cost.NODES: tree.nodes, Cost.LEAVES: tree.leaves}
        return replace(verdict, costs=own) if verdict.valid else verdict
    check = checker_for(problem)
    if (verdict := check(tree)).valid or not tree.has_otherwise:
        return verdict
    return check(with_explicit_edges(tree, map(widened, tree.features)))


def spelled_for(problem: Problem | Tree, tree: Tree) -> Tree:
    """A user's tree with its answers as the problem writes them."""
    if isinstance(problem, Tree):
        return respelled(tree, [node.answer for node in problem.stored if isinstance(node, Leaf)])
    if isinstance(problem, Table):
        return respelled(tree, problem.decision.values)
    from exactree.checker.systems import single_answers

    return respelled(tree, single_answers(problem))


def is_tree_file(path: Location) -> bool:
    return os.fspath(path).lower().endswith(".json")
