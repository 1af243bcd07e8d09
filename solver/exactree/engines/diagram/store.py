"""The kernels' store, grown within the memory cap, and the trees that can be read from it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.diagram.construction import NO_ANSWER, DiagramPlan
from exactree.engines.diagram.layout import COUNTED, PRESENCE, BoundaryLayout
from exactree.engines.diagram.search import choose
from exactree.engines.diagram.subproblems import (
    CONSTANT,
    FIRST_ANSWER,
    FUNCTION,
    QUESTION,
    STATE,
    UNCAPPED,
    DiagramStore,
    load,
    rehash,
)
from exactree.engines.implied_bounds import widest_question
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree_models.tree import Tree, TreeBuilder

LEAST_CAPACITY = 2**15
# Past this, 32 bits could not index the sides.
MOST_CAPACITY = 2**26
CAPACITY_GROWTH = 4
SIDES_PER_FUNCTION = 16
FUNCTIONS_PER_BRANCH = 8
ENDLESS_EFFORT = 2**62
RECORD_WORDS = -(-FUNCTION.itemsize // 8)


class SubproblemBounds(NamedTuple):
    size_lower: int
    size_upper: int
    depth_lower: int
    depth_upper: int
    width: int


class Diagram:
    """All the functions that one search has met. `root` is that of the whole input space."""

    def __init__(
        self,
        layout: BoundaryLayout,
        plan: DiagramPlan,
        counts_nodes: bool,
        deadline: Deadline,
        memory: int,
    ) -> None:
        self.layout, self.answers, self.deadline = layout, plan.answers, deadline
        # Up to 3 slots for each function. Pages count once written, so growing needs no extra.
        each = 8 * (RECORD_WORDS + layout.words) + 4 * (3 + SIDES_PER_FUNCTION)
        each += (QUESTION.itemsize + 8) // FUNCTIONS_PER_BRANCH
        self._constants = FIRST_ANSWER + len(plan.answers)
        self._capacities = [min(memory // each, MOST_CAPACITY)]
        if self._capacities[0] <= self._constants:
            raise OutOfRoom
        while self._capacities[-1] // CAPACITY_GROWTH > max(LEAST_CAPACITY // 2, self._constants):
            self._capacities.append(self._capacities[-1] // CAPACITY_GROWTH)
        reply_bits = (widest_question(level.feature for level in layout.levels) - 1).bit_length()
        self.state = np.array([(self._constants, 1, 0, 1, counts_nodes, reply_bits, False)], STATE)
        self._masks = layout.masks()
        self._allocate()
        self._rows[: self._constants] = 0
        constants = self.store.functions[: self._constants]
        constants["boundary"], constants["sides"] = CONSTANT, 1
        constants["leading"] = np.arange(self._constants)
        self._void = 0
        if NO_ANSWER in plan.answers:
            self._void = FIRST_ANSWER + plan.answers.index(NO_ANSWER)
            constants["size_lower"][self._void] = constants["size_upper"][self._void] = -1
            self._masks[:, COUNTED] = 0  # A question may now add no leaf.
        parts = np.arange(FIRST_ANSWER, self._constants + len(plan.steps))
        self.call(lambda store: load(store, plan.steps, parts))
        self.root = int(parts[plan.root])

    def _allocate(self) -> None:
        capacity, layout = self._capacities.pop(), self.layout
        rows = np.empty((capacity, RECORD_WORDS + layout.words), np.int64)
        self.store = DiagramStore(
            np.ndarray(capacity, FUNCTION, rows, strides=rows.strides[:1]),
            rows[:, RECORD_WORDS:],
            np.zeros(1 << (3 * capacity // 2).bit_length(), np.int32),
            np.empty(SIDES_PER_FUNCTION * capacity, np.int32),
            np.empty(capacity // FUNCTIONS_PER_BRANCH + 1, QUESTION),
            np.empty(capacity // FUNCTIONS_PER_BRANCH + 1, np.int64),
            layout.boundaries,
            self._masks,
            self.state,
            self.deadline.flag,
        )
        self._rows, self.store.questions[0] = rows, 0

    def _grow(self) -> None:
        if not self._capacities:
            raise OutOfRoom
        rows = self._rows[: self.state["used"][0]]
        sides = self.store.sides[: self.state["sides_used"][0]]
        self._allocate()
        self._rows[: len(rows)], self.store.sides[: len(sides)] = rows, sides
        rehash(self.store, self._constants)

    def call(self, kernel: Callable[[DiagramStore], Any], effort: int = ENDLESS_EFFORT) -> Any:
        """Runs a kernel until it ends or has listed the questions of `effort` boxes."""
        while True:
            self.state["effort"], self.state["is_full"] = effort, False
            result = kernel(self.store)
            self.deadline.check()
            if not self.state["is_full"][0]:
                return result
            self._grow()

    def bounds(self, subproblem: int) -> SubproblemBounds:
        return SubproblemBounds(
            *self.store.functions[list(SubproblemBounds._fields)][subproblem].item()
        )

    def cuts(self, function: int) -> list[list[int]]:
        """The boundaries that matter, feature by feature."""
        support = self.store.supports[function].tolist()
        by_feature = (
            [at for at in level.boundaries if support[at >> 6] >> (at & 63) & 1]
            for level in self.layout.levels
        )
        return [cuts for cuts in by_feature if cuts]

    def cells(self, function: int) -> NDArray[np.int32]:
        """The answers' numbers between the `cuts`, for a function without guards."""
        top, low, high = (self.store.functions[name] for name in ("boundary", "low", "high"))
        parts = np.array(function, np.int32)
        for cuts in self.cuts(function):
            below = []
            for cut in cuts:
                below.append(np.where(top[parts] <= cuts[-1], low[parts], parts))
                parts = np.where(top[parts] == cut, high[parts], parts)
            parts = np.stack([*below, parts], axis=-1)
        return parts - FIRST_ANSWER

    def tree(self, subproblem: int, depth: int = UNCAPPED) -> Tree:
        """A tree that meets a subproblem's upper bound on size, or else one within `depth`."""
        self.state["reserve"] = 0
        # For each depth: its subproblems, their questions, and these questions' branches.
        levels: list[tuple[list[int], list[tuple[int, ...]], list[int]]] = []
        frontier = [subproblem]
        while frontier := [part for part in frontier if part >= self._constants]:
            left = depth if depth == UNCAPPED else depth - len(levels)
            self.call(partial(choose, subproblems=np.array(frontier), depth=left))
            questions = self.store.questions[1 : len(frontier) + 1].tolist()
            branches = self.store.branches[: questions[-1][2]].tolist()
            levels.append((frontier, questions, branches))
            frontier = list(dict.fromkeys(branches))
        self.state["reserve"] = 1
        builder = TreeBuilder(self.layout.features)
        built: dict[int, int] = {}

        def node(part: int) -> int:
            is_leaf = part < self._constants
            return builder.leaf(self.answers[part - FIRST_ANSWER]) if is_leaf else built[part]

        asked = {}
        for frontier, questions, branches in reversed(levels):
            self.deadline.check()
            nodes = {}
            for part, (boundary, start, end, _) in zip(frontier, questions, strict=True):
                if boundary not in asked:
                    asked[boundary] = self.layout.question(boundary)
                name, tests = asked[boundary]
                children = branches[start:end]
                if len(children) == 3 and self.layout.level_at[boundary].kind == PRESENCE:
                    children.append(children.pop(0))  # A tree lists "missing" last.
                edges = zip(tests, children, strict=False)
                nodes[part] = builder.ask(
                    name, [(t, node(to)) for t, to in edges if to != self._void]
                )
            built = nodes
        return builder.tree(node(subproblem))
