"""`simplify`: from a tree to a smaller one that is proved to give the same answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike

from exactree.api.results import Bounds
from exactree.api.simplify_result import Simplified, shape_of
from exactree.checker.equivalence import compare_trees
from exactree.engines.simplifier.domains import Domain, range_conditions
from exactree.engines.simplifier.introns import Pruned, prune
from exactree.io.files import Location
from exactree.io.trees.files import load_tree
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal, costs_named
from exactree_models.errors import InputError, WrongAnswerError, unknown
from exactree_models.fallbacks import comparable, spelled_out
from exactree_models.features import Compare, Condition
from exactree_models.limits import DEFAULT_MEMORY_MB
from exactree_models.tree import Ask, Fallback, Required, Tree
from exactree_models.values import Exact

SHAPES = (Cost.NODES, Cost.LEAVES, Cost.DEPTH)


def simplify(
    tree: Tree | Location,
    *,
    ranges: Mapping[str, Iterable[object]] | None = None,
    exact: bool = False,
    minimize: str | Iterable[str] | None = None,
    time_limit: float | None = None,
    memory: int = DEFAULT_MEMORY_MB,
) -> Simplified:
    """A tree without its intron subtrees, and without the questions whose branches agree.

    `tree` is a tree, a saved one, or a fitted scikit-learn decision tree. `ranges` gives numbers
    their (least, greatest) values. `exact` goes on to the equivalent tree with the fewest nodes, or
    with the least `minimize`: nodes, leaves, depth, or two of them as "a,b".
    """
    original = _as_tree(tree)
    within = range_conditions(original.feature_named, ranges or {})
    order = _order(minimize or "nodes") if exact or minimize else []
    job = _Job(original, within, order, Deadline(time_limit), Settings(memory=memory))
    job.deadline.run(job.work)
    return job.result()


def _as_tree(given: Tree | Location) -> Tree:
    if isinstance(given, Tree):
        return given
    if isinstance(given, str | PathLike | dict):
        return load_tree(given)
    if hasattr(given, "fit"):
        from exactree.io.trees.sklearn_models import tree_from_sklearn

        return tree_from_sklearn(given)
    raise InputError(f"simplify takes a tree or its file, not a {type(given).__name__}")


def _order(minimize: str | Iterable[str]) -> list[Cost]:
    costs = costs_named(minimize)
    for cost in costs:
        if cost not in SHAPES:
            raise unknown("cost of an equivalent tree called", cost.value, map(str, SHAPES))
    if len(costs) > 1 and (len(costs) > 2 or costs.count(Cost.DEPTH) != 1):
        raise InputError(f"minimize takes one cost, or depth and one other, not {minimize!r}")
    return costs


def _within_its_problem(tree: Tree) -> Tree:
    """The same answers with no `otherwise`: the tree is the fallback for what it does not list."""
    fallback, listed = Fallback((tree,)), spelled_out(tree)
    asked = {node.feature for node in tree.stored if isinstance(node, Ask)}
    features = (Required.of(f, fallback) if f.name in asked else f for f in tree.features)
    return Tree(tuple(features), listed.stored, listed.roots)


class _Job:
    def __init__(
        self,
        original: Tree,
        within: tuple[Condition, ...],
        order: list[Cost],
        deadline: Deadline,
        settings: Settings,
    ) -> None:
        self.original, self.within, self.order = original, within, order
        self.deadline, self.settings = deadline, settings
        self.pruned = Pruned(original)
        self.runs: list[Run] = []

    def work(self) -> None:
        self.pruned, is_deterministic = self._prune(self.original)
        if not self.order:
            return
        reference, start = self.original, self.pruned.tree
        if reference.has_otherwise:
            reference = _within_its_problem(start)
            (start, _, _), is_deterministic = self._prune(reference)
        if not is_deterministic:
            raise InputError("--exact needs a tree with one root, whose branches do not overlap")
        self._require_cuts_within_ranges(start)
        self._minimize(start, reference)

    def _prune(self, tree: Tree) -> tuple[Pruned, bool]:
        """The pruned tree, checked, and whether it is deterministic."""
        pruned = prune(tree, self.within, self.deadline.check)
        verdict = compare_trees(*comparable(tree, pruned.tree), self.within)
        if not verdict.valid:
            raise WrongAnswerError(f"a simplified tree is wrong: {verdict.reason}")
        return pruned, bool(verdict.deterministic)

    def _require_cuts_within_ranges(self, tree: Tree) -> None:
        """The search knows no question that only asks whether a number is missing."""
        domains = {name: Domain.of(tree.feature_named[name]) for name, _ in self.within}
        for name, test in self.within:
            domains[name] = domains[name].passing(test)
        for node in tree.stored:
            if isinstance(node, Ask) and node.feature in domains:
                for test, _ in node.edges:
                    if isinstance(test, Compare) and not domains[node.feature].is_cut_by(test.cut):
                        cause = (
                            f"{node.feature} {test} holds on its whole range, unless it is missing"
                        )
                        raise InputError(f"{cause}; for --exact, widen the range")

    def _minimize(self, start: Tree, reference: Tree) -> None:
        with self.deadline.loading():
            from exactree.engines.simplifier.exact import minimize_tree

        goal = Goal(self.order[0])
        check = partial(compare_trees, reference, within=self.within)
        self.runs.append(first := Run(goal, check, self.deadline, self.settings))
        minimize_tree(start, first)
        if len(self.order) > 1 and first.best and first.finished:
            goal = replace(
                goal, cost=self.order[1], caps={goal.cost: first.lower}, settled=goal.cost
            )
            second = Run(goal, check, self.deadline, self.settings)
            second.accept(*first.best)
            self.runs.append(second)
            minimize_tree(start, second)

    def result(self) -> Simplified:
        pruned, runs = self.pruned, list(self.runs)
        found = [run.best.strategy for run in runs if run.best]
        trees = [pruned.tree, *[tree for tree in found if isinstance(tree, Tree)]]
        best = min(
            trees, key=lambda tree: [shape_of(tree)[cost] for cost in (*self.order, *SHAPES)]
        )
        lowers: list[Exact] = [run.lower for run in runs] + [0, 0]
        # A hand-written edge with several values can beat every tree with an edge for each value.
        bounds = tuple(
            Bounds(cost, lower if lower <= shape_of(best)[cost] else None, shape_of(best)[cost])
            for cost, lower in zip(self.order, lowers, strict=False)
        )
        return Simplified.of(
            self.original, pruned._replace(tree=best), self.within, bounds, self.deadline
        )
