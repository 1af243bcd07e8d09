"""The phases of `simplify`: prune, and on request search for the least equivalent tree."""

from collections.abc import Callable
from dataclasses import dataclass

from exactree.engines.simplifier.introns import Pruned, prune
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.errors import InputError, WrongAnswerError
from exactree_models.fallbacks import comparable, with_explicit_edges
from exactree_models.features import Compare, Condition
from exactree_models.ranges import Domain
from exactree_models.tree import Ask, Fallback, Required, Strategy, Tree
from exactree_models.verdict import Verdict


@dataclass
class Simplifier:
    """It can be stopped at any time, and `pruned` has always passed the checker."""

    original: Tree
    #: The inputs on which the answers must stay the same.
    within: tuple[Condition, ...]
    #: The checker: from two trees and `within` to whether they answer alike.
    compare: Callable[..., Verdict]
    deadline: Deadline

    def __post_init__(self) -> None:
        self.pruned, self._is_deterministic = Pruned(self.original), False
        #: What the search's trees must equal, and its pruned form, which the search starts from.
        self._reference = self._start = self.original

    def prune(self) -> None:
        self.pruned, self._is_deterministic = self._prune(self.original)

    def prepare_search(self) -> None:
        """Comes after `prune`, and refuses a tree that the search cannot take."""
        self._start = self.pruned.tree
        if self.original.has_otherwise:
            self._reference = _within_its_problem(self._start)
            (self._start, _, _), self._is_deterministic = self._prune(self._reference)
        if not self._is_deterministic:
            raise InputError("--exact needs a tree with one root, whose branches do not overlap")
        self._require_cuts_within_ranges(self._start)

    def check(self, tree: Strategy) -> Verdict:
        """The check for the search's runs."""
        return self.compare(self._reference, tree, self.within)

    def search(self, run: Run) -> None:
        with self.deadline.loading():
            from exactree.engines.simplifier.exact import minimize_tree
        minimize_tree(self._start, run)

    def _prune(self, tree: Tree) -> tuple[Pruned, bool]:
        """The pruned tree, checked, and whether it is deterministic."""
        pruned = prune(tree, self.within, self.deadline.check)
        verdict = self.compare(*comparable(tree, pruned.tree), self.within)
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


def _within_its_problem(tree: Tree) -> Tree:
    """The same answers with no `otherwise`: the tree is the fallback for what it does not list."""
    fallback, listed = Fallback((tree,)), with_explicit_edges(tree)
    asked = {node.feature for node in tree.stored if isinstance(node, Ask)}
    features = (Required.of(f, fallback) if f.name in asked else f for f in tree.features)
    return Tree(tuple(features), listed.stored, listed.roots)
