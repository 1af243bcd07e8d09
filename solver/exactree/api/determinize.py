"""`determinize`: Theorem 1's construction, from a nondeterministic tree to a deterministic one.

It takes the first path that may still accept the input, and asks all its features. Two paths with
different answers disagree on some feature, so each such round asks one of the accepting path's.
"""

import os
from collections.abc import Hashable
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from exactree.api.results import Bounds, Result, Status
from exactree.api.verify import spelled_for
from exactree.checker.trees import checker_for
from exactree.io.problems import as_problem
from exactree.io.trees.files import load_tree
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models import limits
from exactree_models.costs import Cost, Goal
from exactree_models.errors import InputError
from exactree_models.features import OneOf
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import Task
from exactree_models.tree import Leaf, Tree, TreeBuilder
from exactree_models.values import Answer, answer_key


def determinize(
    problem: Any,
    tree: Tree | str | os.PathLike[str],
    *,
    task: Any = None,
    time_limit: float | None = None,
) -> Result:
    """From a rule system's nondeterministic tree of depth h, a deterministic one within h².

    The result is `feasible`: nothing is claimed about better trees.
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem) or any(f.is_number for f in system.features):
        raise InputError("the construction is for rule systems whose features are read whole")
    if isinstance(system.task, Task) and system.task.has_free_choices:
        raise InputError("the construction needs one right answer for each input")
    given, deadline = tree if isinstance(tree, Tree) else load_tree(tree), Deadline(time_limit)
    limits.require_at_most(given.leaves, limits.MAX_STORED_NODES, "paths")
    run = Run(Goal(), checker_for(system), deadline)

    def work() -> None:
        if not (verdict := run.check(spelled := spelled_for(system, given))).valid:
            raise InputError(f"the tree does not solve the problem: {verdict.reason}")
        run.offer(_Construction(system, spelled, deadline).tree())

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


class _State(NamedTuple):
    #: The paths that may still accept the input, as a bit for each.
    paths: int
    #: The features that these paths mention and that have not been asked.
    unasked: tuple[int, ...]
    #: Those of them that the round has yet to ask.
    pending: tuple[int, ...]


class _Construction:
    def __init__(self, system: RuleSystem, tree: Tree, deadline: Deadline) -> None:
        self.features, self.deadline = system.features, deadline
        # Numbered class by class, so that the lowest path is the first of the first class.
        by_answer = _consistent_paths(system, tree)
        self.paths = [path for paths in by_answer.values() for path in paths]
        self.giving: dict[Hashable, int] = dict.fromkeys(by_answer, 0)
        self.refusing = [[0] * feature.size for feature in self.features]
        for number, (box, answer) in enumerate(self.paths):
            deadline.check()
            self.giving[answer_key(answer)] |= 1 << number
            for feature, mask in box.items():
                for code in range(self.features[feature].size):
                    self.refusing[feature][code] |= (~mask >> code & 1) << number
        self.mentioning = [reduce(or_, paths, 0) for paths in self.refusing]

    def _state(self, paths: int, unasked: list[int], pending: tuple[int, ...]) -> _State | Leaf:
        box, answer = self.paths[(paths & -paths).bit_length() - 1]
        if not paths & ~self.giving[answer_key(answer)]:
            return Leaf(answer)
        left = tuple([feature for feature in unasked if self.mentioning[feature] & paths])
        this_round = [f for f in pending if f in left] or [f for f in left if f in box]
        return _State(paths, left, tuple(this_round))

    def _after(self, state: _State) -> list[_State | Leaf]:
        asked = state.pending[0]
        unasked = [feature for feature in state.unasked if feature != asked]
        return [
            self._state(state.paths & ~no, unasked, state.pending) for no in self.refusing[asked]
        ]

    def tree(self) -> Tree:
        builder, built = TreeBuilder(self.features), dict[_State | Leaf, int]()
        root = self._state((1 << len(self.paths)) - 1, list(range(len(self.features))), ())
        waiting = [root]
        while waiting:
            self.deadline.check()
            limits.require_at_most(len(builder), limits.MAX_STORED_NODES, "stored nodes")
            if (state := waiting.pop()) in built:
                continue
            if isinstance(state, Leaf):
                built[state] = builder.add(state)
                continue
            children = self._after(state)
            if missing := [child for child in children if child not in built]:
                waiting += [state, *missing]
            else:
                feature = self.features[state.pending[0]]
                edges = zip(feature.tests(), map(built.__getitem__, children), strict=True)
                built[state] = builder.ask(feature.name, edges)
        return builder.tree(built[root])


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
            box[feature] = box.get(feature, -1) & passing
        if isinstance(node := tree.stored[index], Leaf) and all(box.values()):
            paths.setdefault(answer_key(node.answer), []).append((box, node.answer))
    return paths
