"""The one traversal of a tree that every export follows, and the words on its branches."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from exactree.io.trees.forks import Fork, Forks, Reply
from exactree_models.errors import listed
from exactree_models.features import OneOf, Test
from exactree_models.tree import Ask, Hypothesis, Node, Tree
from exactree_models.values import MISSING, printable, symbol

_SIGNS = {"<=": "≤", ">=": "≥"}


class OutlineStep(NamedTuple):
    """A reply, with the question that it answers."""

    fork: Fork
    reply: Reply

    @property
    def is_last(self) -> bool:
        return self.reply is self.fork.replies[-1]


class Visit(NamedTuple):
    """A node in its place. The visits to its children come next, one level deeper."""

    fork: Fork
    #: 0 for the top of a section, which no step leads to.
    level: int
    step: OutlineStep | None
    #: The number of the part that stands for this subtree, or 0 if it is written here.
    see: int


class OutlineSection(NamedTuple):
    #: The number of a part, or 0 for a root.
    part: int
    visits: Iterator[Visit]


class TreeOutline:
    """A tree as nested sections: one for each root, and then one for each part.

    The parts are subtrees that are written apart and referred to: the shared ones of a tree with
    more than `most_unfolded` nodes, and those that would start `most_levels` deep. So the output
    stays linear in the stored size. `with_rows` is for the exports that show the leaves' rows.
    """

    def __init__(
        self, tree: Tree, most_unfolded: float, most_levels: float, *, with_rows: bool = False
    ) -> None:
        self.tree = tree
        forks = Forks(tree, with_rows=with_rows)
        self.forks, self.roots = forks.stored, forks.roots
        #: From a place in `forks` to a number from 1 up.
        self.parts: dict[int, int] = {}
        reached = self._reading_order()
        uses = Counter(self.roots)
        # The count of forks spares a large tree the sum.
        if len(reached) > most_unfolded or self.size() > most_unfolded:
            uses.update([reply.to for place in reached for reply in self.forks[place].replies])
        apart, levels = set(), [0] * len(self.forks)
        for place in sorted(reached, reverse=True):
            replies, level = self.forks[place].replies, levels[place]
            if replies and (uses[place] > 1 or level >= most_levels):
                apart.add(place)
                level = 0
            for reply in replies:
                if levels[reply.to] <= level:
                    levels[reply.to] = level + 1
        in_order = (place for place in reached if place in apart)
        self.parts = {place: number for number, place in enumerate(in_order, 1)}

    def _reading_order(self) -> dict[int, None]:
        reached: dict[int, None] = {}
        waiting = self.roots[::-1]
        while waiting:
            if (place := waiting.pop()) not in reached:
                reached[place] = None
                waiting += [reply.to for reply in reversed(self.forks[place].replies)]
        return reached

    def size(self) -> int:
        """How many visits the sections have in all."""
        parts, sizes = self.parts, self._sizes()
        tops = sum(1 if root in parts else sizes[root] for root in self.roots)
        return tops + sum(sizes[place] for place in parts)

    def _sizes(self) -> list[int]:
        parts = self.parts
        sizes: list[int] = []
        for fork in self.forks:
            sizes.append(1 + sum([1 if r.to in parts else sizes[r.to] for r in fork.replies]))
        return sizes

    def put_largest_last(self) -> None:
        """Orders each question's replies by size. That changes no deterministic tree's answers."""
        sizes = self._sizes()
        self.forks = [
            fork._replace(replies=tuple(sorted(fork.replies, key=lambda reply: sizes[reply.to])))
            for fork in self.forks
        ]

    def sections(self) -> Iterator[OutlineSection]:
        for root in self.roots:
            yield OutlineSection(0, self._visits(root, self.parts.get(root, 0)))
        for place, number in self.parts.items():
            yield OutlineSection(number, self._visits(place, 0))

    def _visits(self, top: int, see: int) -> Iterator[Visit]:
        forks, parts = self.forks, self.parts
        waiting = [Visit(forks[top], 0, None, see)]
        while waiting:
            yield (visit := waiting.pop())
            fork, level, _, see = visit
            if not see:
                waiting += [
                    Visit(
                        forks[reply.to], level + 1, OutlineStep(fork, reply), parts.get(reply.to, 0)
                    )
                    for reply in reversed(fork.replies)
                ]


def node_label(node: Node) -> str:
    return printable(f"guess {node}" if isinstance(node, Hypothesis) else str(node))


def reply_label(test: Test) -> str:
    return "is missing" if test == OneOf((MISSING,)) else printable(str(test))


def step_label(step: OutlineStep, *, typeset: bool = False) -> str:
    """What stands on a branch below its node's label. `typeset` has ≤ in place of <=."""
    fork, reply = step
    if not isinstance(fork.node, Ask):
        return branch_label(step, typeset=typeset)
    if not reply.takes_rest:
        return _tests_label(reply, typeset)
    if negation := _negation(step):
        return negation
    rest = "missing" if fork.node.is_split else "anything else"
    return f"{_tests_label(reply, typeset)} or {rest}" if reply.tests else f"is {rest}"


def branch_label(step: OutlineStep, *, typeset: bool = False) -> str:
    """The whole condition that leads along a branch."""
    fork, reply = step
    if reply.feature is None:
        return "confirmed"
    label = (
        step_label(step, typeset=typeset)
        if isinstance(fork.node, Ask)
        else _tests_label(reply, typeset)
    )
    return f"{printable(reply.feature)} {label}"


def _tests_label(reply: Reply, typeset: bool) -> str:
    signs = _SIGNS if typeset else {}
    labels = [f"{signs.get(t.op, t.op)} {symbol(t.threshold)}" for t in reply.comparisons]
    if present := tuple([value for value in reply.values if value != MISSING]):
        labels.append(str(OneOf(present)))
    if MISSING in reply.values:
        labels.append("missing" if labels else "is missing")
    return printable(" or ".join(labels))


def _negation(step: OutlineStep) -> str | None:
    """The second reply of a question that only tells one value from everything else."""
    fork, second = step
    if len(fork.replies) != 2 or not (step.is_last and second.tests and fork.is_deterministic):
        return None
    if (first := fork.replies[0]).comparisons or len(first.values) > 1:
        return None
    return (
        "is not missing" if first.values == (MISSING,) else printable(f"≠ {listed(first.values)}")
    )
