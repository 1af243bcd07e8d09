"""Theorem 1's construction, from a nondeterministic tree to a deterministic one.

It takes the first path that may still accept the input, and asks all its features. Two paths with
different answers disagree on some feature, so each such round asks one of the accepting path's.
"""

from collections.abc import Hashable
from typing import NamedTuple

from exactree.engines.recursion import Recursion, unwound
from exactree.runtime.deadline import Deadline
from exactree_models import limits
from exactree_models.bitmasks import lowest
from exactree_models.errors import InputError
from exactree_models.features import OneOf
from exactree_models.rule_index import Box, RuleIndex
from exactree_models.rules import RuleSystem
from exactree_models.tree import Leaf, Tree, TreeBuilder
from exactree_models.values import Answer, answer_key


def deterministic_tree(system: RuleSystem, tree: Tree, deadline: Deadline) -> Tree:
    """`tree` must solve the system. If its depth is h, the result's is at most h²."""
    return _Determinizer(system, tree, deadline).tree()


class _Round(NamedTuple):
    #: The paths that may still accept the input, as a bit for each.
    paths: int
    #: The features that these paths mention and that have not been asked.
    unasked: tuple[int, ...]
    #: Those of them that the round has yet to ask.
    pending: tuple[int, ...]


class _Determinizer:
    def __init__(self, system: RuleSystem, tree: Tree, deadline: Deadline) -> None:
        self.features, self.deadline = system.features, deadline
        # Numbered class by class, so that the lowest path is the first of the first class.
        by_answer = _consistent_paths(system, tree)
        self.paths = [path for paths in by_answer.values() for path in paths]
        self.index = RuleIndex([box for box, _ in self.paths], [f.size for f in self.features])
        #: For each answer's key, the paths that give it.
        self.giving: dict[Hashable, int] = {}
        first = 0
        for key, paths in by_answer.items():
            self.giving[key] = (1 << len(paths)) - 1 << first
            first += len(paths)

    def _state(self, paths: int, unasked: list[int], pending: tuple[int, ...]) -> _Round | Leaf:
        box, answer = self.paths[lowest(paths)]
        if not paths & ~self.giving[answer_key(answer)]:
            return Leaf(answer)
        left = tuple([feature for feature in unasked if self.index.by_feature[feature] & paths])
        this_round = [f for f in pending if f in left] or [f for f in left if f in box]
        return _Round(paths, left, tuple(this_round))

    def _after(self, state: _Round) -> list[_Round | Leaf]:
        asked = state.pending[0]
        unasked = [feature for feature in state.unasked if feature != asked]
        effects = (self.index.effect(asked, 1 << code) for code in range(self.features[asked].size))
        return [
            self._state(state.paths & ~refusing, unasked, state.pending) for refusing, _ in effects
        ]

    def tree(self) -> Tree:
        builder, built = TreeBuilder(self.features), dict[_Round | Leaf, int]()

        def node(state: _Round | Leaf) -> Recursion[int]:
            self.deadline.check()
            limits.require_at_most(len(builder), limits.MAX_STORED_NODES, "stored nodes")
            if isinstance(state, Leaf):
                return builder.add(state)
            feature, children = self.features[state.pending[0]], self._after(state)
            for child in children:
                if child not in built:
                    built[child] = yield node(child)
            edges = zip(feature.tests(), map(built.__getitem__, children), strict=True)
            return builder.ask(feature.name, edges)

        root = self._state((1 << len(self.paths)) - 1, list(range(len(self.features))), ())
        return builder.tree(unwound(node(root)))


def _consistent_paths(system: RuleSystem, tree: Tree) -> dict[Hashable, list[tuple[Box, Answer]]]:
    """The paths that some input follows, by their answers' keys."""
    paths: dict[Hashable, list[tuple[Box, Answer]]] = {}
    boxes: list[dict[int, int]] = []
    for parent, branch, index in tree.unfolded():
        boxes.append(box := {} if parent is None else dict(boxes[parent]))
        for name, test in branch.conditions if branch else ():
            feature, own = system.positions[name], tree.feature_named[name]
            if not isinstance(test, OneOf):
                raise InputError("the construction is for trees that read features whole")
            values = system.features[feature].values
            passing = sum(test.holds(own.read(value)) << code for code, value in enumerate(values))
            if passing != system.index.full[feature]:
                box[feature] = box.get(feature, -1) & passing
        if isinstance(node := tree.stored[index], Leaf) and all(box.values()):
            paths.setdefault(answer_key(node.answer), []).append((box, node.answer))
    return paths
