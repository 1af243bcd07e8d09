"""`verify`: any tree against any problem, or against another tree."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from exactree.api.splits import splits_named
from exactree.api.tolerance import Tolerance
from exactree.api.tree import as_tree
from exactree.checker.admission import kept_out
from exactree.checker.answers import respelled
from exactree.checker.splits import not_binary
from exactree.checker.trees import checker_for, checker_for_goal
from exactree.io.arguments import (
    Amount,
    ClassWeights,
    Precedences,
    PriceList,
    ProblemLike,
    SetupList,
    TreeLike,
)
from exactree.io.files import Location, is_tree_file
from exactree.io.problems import as_problem, as_problem_or_key, expanded
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.bound_proofs import SIGNATURE, TreeProof
from exactree_models.costs import Cost, Goal, Splits
from exactree_models.errors import InputError
from exactree_models.fallbacks import comparable, widened, with_explicit_edges
from exactree_models.keys import Key
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.problems import Problem
from exactree_models.table import Table
from exactree_models.tasks import TaskLike
from exactree_models.tree import Hypothesis, Leaf, Tree
from exactree_models.values import exact_text
from exactree_models.verdict import Verdict


def verify(
    problem: ProblemLike | Tree,
    tree: TreeLike,
    *,
    task: TaskLike | None = None,
    extended: bool = False,
    splits: str = "multiway",
    costs: PriceList | None = None,
    before: Precedences | None = None,
    setup: SetupList | None = None,
    max_errors: Amount | None = None,
    min_leaf: int = 1,
    class_weights: ClassWeights | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> Verdict:
    """Whether a tree gives every input of a problem its answer, and if not, an input that shows it.

    Parameters
    ----------
    problem
        A table or a rule system, or a file or data that `read` makes one of. With a tree or a
        .json file here, the question is whether the two trees agree on all inputs.
    tree
        The tree to check, its file, its JSON as a dict, or a networkx graph like `Tree.graph`. It
        may come from anywhere. The file may also be a certificate that `solve` or `reduct` has
        saved, whose lower bound is then checked too.
    task
        What the tree should answer about a rule system, as in `solve`.
    extended
        Adds "any other value" to each feature of a rule system that is read whole.
    splits
        With "binary", a tree is valid only if all its questions are binary, as in `solve`.
    costs
        The price of each feature by name, for the costs in the verdict. The others cost 1.
    before, setup
        The order of questions and the shared prices, as in `solve`.
    max_errors
        Lets a valid tree make errors of at most this weight, or share of the total, such as "5%".
    min_leaf
        Every leaf of a valid tree has at least this many rows.
    class_weights
        The weight of each class's errors, as in `solve`.
    time_limit
        In seconds. By default there is none.
    memory
        The most that the check of a certificate may allocate, in MB.

    Returns
    -------
    Verdict
        `valid` is True, False, or None if the check was stopped. For a certificate it also has a
        `status`, a `value` and a `lower_bound`.

    Examples
    --------
    >>> import exactree
    >>> tree = exactree.solve(exactree.Table([["sun"], ["rain"]], ["swim", "read"])).tree
    >>> verdict = exactree.verify(exactree.Table([["sun"], ["rain"]], ["swim", "swim"]), tree)
    >>> print(verdict)
    invalid: the tree answers read, and the right answer is swim
      f1 = rain
      errors in all: 1
    """
    if isinstance(tree, str | os.PathLike) and _is_certificate(tree):
        if (splits_named(splits), max_errors, min_leaf) != (Splits.MULTIWAY, None, 1):
            raise InputError("a certificate is about trees with no errors and multiway splits")
        if isinstance(problem, Tree):
            raise InputError("a certificate is checked against a problem, and this is a tree")
        if before or setup:
            raise InputError("a certificate is about trees without --before and --setup")
        problem = as_problem(problem, task, costs, extended)
        return _certificate_verdict(problem, tree, time_limit, memory)
    checked = as_tree(tree)
    reference: Problem | Key | Tree
    if isinstance(problem, Tree) or is_tree_file(problem):
        if before or setup:
            raise InputError("--before and --setup belong to a problem, and this is a tree")
        reference = as_tree(problem)
    else:
        reference = as_problem_or_key(problem, task, costs, extended, before, setup)
        if reference.preparations and any(isinstance(n, Hypothesis) for n in checked.stored):
            raise InputError("--before and --setup do not go with hypotheses")
    if splits_named(splits) is Splits.BINARY and (refusal := not_binary(checked)):
        return refusal
    goal, tolerance = Goal(), Tolerance(max_errors, min_leaf=min_leaf, class_weights=class_weights)
    if tolerance.is_given:
        if isinstance(reference, Tree):
            raise InputError("errors and rows are counted in a table, and this is a tree")
        reference, goal = tolerance.applied(expanded(reference), goal, ())
    deadline = Deadline(time_limit)
    verdict = deadline.run(lambda: _verdict(reference, spelled_for(reference, checked), goal))
    return verdict or Verdict(None, "none", reason=f"stopped: {deadline.reason}")


def _is_certificate(path: Location) -> bool:
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open(path, "rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _certificate_verdict(
    problem: Problem, path: Location, time_limit: float | None, memory: int
) -> Verdict:
    from exactree.api.bound_verdicts import BoundVerdict, tree_proof_verdict
    from exactree.api.certify import within
    from exactree.io.bound_proofs import read_proof

    def check(problem: Problem, tree: Tree) -> Verdict:
        return _verdict(problem, spelled_for(problem, tree), Goal())

    proof, deadline = read_proof(path), Deadline(time_limit)
    budget = Budget(deadline, memory=Settings(memory=memory).memory_bytes)
    if isinstance(proof, TreeProof):
        verdict = within(deadline, lambda: tree_proof_verdict(problem, proof, check, budget))
    else:
        from exactree.api.certify_reduct import reduct_proof_verdict

        verdict = within(deadline, lambda: reduct_proof_verdict(problem, proof, budget))
    return verdict or BoundVerdict(None, "none", reason=f"stopped: {deadline.reason}")


def _verdict(problem: Problem | Key | Tree, tree: Tree, goal: Goal) -> Verdict:
    if isinstance(problem, Tree):
        from exactree.checker.equivalence import compare_trees

        verdict = compare_trees(*comparable(problem, tree))
        own = {Cost.DEPTH: tree.depth, Cost.NODES: tree.nodes, Cost.LEAVES: tree.leaves}
        return replace(verdict, costs=own) if verdict.valid else verdict
    if isinstance(problem, Key):
        from exactree.checker.keys import NotDeterministic, check_key

        with suppress(NotDeterministic):
            return _with_otherwise(partial(check_key, problem), tree)
        problem = problem.expanded()
    check = checker_for(problem) if goal.is_plain else checker_for_goal(problem, goal)
    verdict = _with_otherwise(check, tree)
    if verdict.valid and (failure := kept_out(problem, tree)):
        return Verdict(False, verdict.check, *failure)
    if verdict.valid and not goal.admits(verdict.costs):
        errors, cap = verdict.costs[Cost.ERRORS], exact_text(goal.caps[Cost.ERRORS])
        # The check that allows no error has a row to show.
        shown = _with_otherwise(checker_for(problem), tree).counterexample
        reason = f"the tree's errors are above the cap of {cap}"
        return Verdict(False, verdict.check, shown, reason, {Cost.ERRORS: errors})
    if isinstance(problem, Table) and not (verdict.valid or problem.is_many_valued):
        counted = _with_otherwise(checker_for_goal(problem, Goal(allows_errors=True)), tree)
        if counted.valid:
            return replace(verdict, costs={Cost.ERRORS: counted.costs[Cost.ERRORS]})
    return verdict


def _with_otherwise(check: Callable[[Tree], Verdict], tree: Tree) -> Verdict:
    """An `otherwise` that leads to a branch of its own becomes edges where it counts."""
    verdict = check(tree)
    # In a valid deterministic tree no input is left for it. In another, one path may hide that.
    if (verdict.valid and verdict.deterministic) or not tree.has_otherwise:
        return verdict
    return check(with_explicit_edges(tree, map(widened, tree.features)))


def spelled_for(problem: Problem | Key | Tree, tree: Tree) -> Tree:
    """A user's tree with its answers as the problem writes them."""
    if isinstance(problem, Tree):
        return respelled(tree, [node.answer for node in problem.stored if isinstance(node, Leaf)])
    if isinstance(problem, Table):
        return respelled(tree, problem.classes)
    if isinstance(problem, Key):
        return respelled(tree, problem.decisions)
    from exactree.checker.systems import single_answers

    return respelled(tree, single_answers(problem))
