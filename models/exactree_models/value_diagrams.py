"""Functions of the features' codes, as reduced diagrams that read the features in their order."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from exactree_models import limits
from exactree_models.bitmasks import run_ends
from exactree_models.rule_index import Box
from exactree_models.values import answer_key

# The cost of making a node, beside that of passing one condition on to a child.
_STEPS_PER_BRANCH = 10


@dataclass(frozen=True, eq=False)
class Diagram:
    """A constant `value`, or a feature with a child for each mask of its codes."""

    feature: int = limits.MAX_FEATURES
    edges: tuple[tuple[int, "Diagram"], ...] = ()
    value: Any = None

    def at(self, codes: Callable[[int], int]) -> Any:
        """The value for the input that has these codes."""
        node = self
        while node.edges:
            code = codes(node.feature)
            node = next(child for mask, child in node.edges if mask >> code & 1)
        return node.value

    def boxes(self) -> Iterator[Box]:
        """The inputs where the value is true, as disjoint boxes."""
        waiting: list[tuple[Diagram, Box]] = [(self, {})]
        while waiting:
            node, box = waiting.pop()
            if node.value:
                yield box
            waiting += [(child, {**box, node.feature: mask}) for mask, child in node.edges[::-1]]

    @cached_property
    def runs(self) -> list[tuple[int, "Diagram"]]:
        """The first code of each run of codes that lead to one child, with that child."""
        return [(code, child) for mask, child in self.edges for code in run_ends(mask)[::2]]


# The conditions that may yet hold, each with its index.
_Undecided: TypeAlias = tuple[tuple[int, Diagram], ...]


class Diagrams:
    """Makes diagrams. Equal functions are one object, and all the work counts against one limit."""

    def __init__(self, sizes: Sequence[int], advice: str) -> None:
        self._sizes, self._advice = sizes, advice
        self._known: dict[Hashable, Diagram] = {}
        self._steps = 0
        self._never = self.constant(False)

    def constant(self, value: Hashable) -> Diagram:
        if (key := (None, answer_key(value))) not in self._known:
            self._known[key] = Diagram(value=value)
        return self._known[key]

    def box(self, box: Box, *, inside: bool) -> Diagram:
        """`inside` for the inputs of a box, and its opposite for all others."""
        node, outside = self.constant(inside), self.constant(not inside)
        for feature, mask in sorted(box.items(), reverse=True):
            rest = (1 << self._sizes[feature]) - 1 - mask
            node = self._node(feature, [(mask, node), (rest, outside)])
        return node

    def mapped(self, root: Diagram, change: Callable[[Any], Hashable]) -> Diagram:
        done: dict[Diagram, Diagram] = {}

        def visit(node: Diagram) -> Diagram:
            if not node.edges:
                return self.constant(change(node.value))
            edges = []
            for mask, child in node.edges:
                if child not in done:
                    done[child] = visit(child)
                edges.append((mask, done[child]))
            return self._node(node.feature, edges)

        return visit(root)

    def summary(
        self,
        conditions: Sequence[Diagram],
        start: Hashable,
        add: Callable[[Any, int], Hashable],
        *,
        skips: bool,
    ) -> Diagram:
        """What `add` makes of the indices of the conditions that hold, as a task does of rules.

        `skips` says that an index may leave a summary as it is, and then does so ever after.
        """
        done: dict[tuple[Hashable, _Undecided], Diagram] = {}

        def visit(summary: Hashable, open_ones: Sequence[tuple[int, Diagram]]) -> Diagram:
            self._spend(len(open_ones))
            before = summary
            for index, condition in open_ones:
                if condition.value:
                    summary = add(summary, index)
            left = [each for each in open_ones if each[1].edges]
            if skips and summary != before:
                left = [each for each in left if add(summary, each[0]) != summary]
            if not left:
                return self.constant(summary)
            if (key := (summary, tuple(left))) not in done:
                feature, edges = min(condition.feature for _, condition in left), []
                for mask, following in self._branches(feature, left):
                    edges.append((mask, visit(summary, following)))
                done[key] = self._node(feature, edges)
            return done[key]

        return visit(start, list(enumerate(conditions)))

    def _branches(
        self, feature: int, conditions: Sequence[tuple[int, Diagram]]
    ) -> Iterator[tuple[int, _Undecided]]:
        """Each run of codes on which no condition changes, with what is left of the conditions."""
        changes: dict[int, list[tuple[int, Diagram]]] = defaultdict(list)
        later = [each for each in conditions if each[1].feature != feature]
        for index, condition in conditions:
            for code, child in condition.runs if condition.feature == feature else ():
                changes[code].append((index, child))
        starts, left = sorted(changes), dict[int, Diagram]()
        for start, stop in zip(starts, [*starts[1:], self._sizes[feature]], strict=True):
            for index, child in changes[start]:
                left[index] = child
                if child is self._never:
                    del left[index]
            yield (1 << stop) - (1 << start), tuple(sorted([*left.items(), *later]))

    def _node(self, feature: int, edges: Sequence[tuple[int, Diagram]]) -> Diagram:
        self._spend(len(edges) * _STEPS_PER_BRANCH)
        masks: dict[Diagram, int] = defaultdict(int)
        for mask, child in edges:
            if mask:
                masks[child] |= mask
        if len(masks) == 1:
            return next(iter(masks))
        merged = tuple(sorted((mask, child) for child, mask in masks.items()))
        return self._known.setdefault((feature, merged), Diagram(feature, merged))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        what = "steps to put the tables together"
        limits.require_at_most(self._steps, limits.MAX_COMPOSING_STEPS, what, self._advice)
