"""The one traversal of a tree that every nested export follows, and the words on its branches."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from exactree_models.errors import listed
from exactree_models.features import OneOf, Test
from exactree_models.tree import Ask, Hypothesis, Leaf, Node, Tree
from exactree_models.values import MISSING, printable

#: For each of a node's targets, what an export writes on the way there.
Labels: TypeAlias = Callable[[Ask | Hypothesis], Sequence[str]]

_IS_MISSING = OneOf((MISSING,))


class Visit(NamedTuple):
    """A node in its place. The visits to its children come next, one level deeper."""

    node: Node
    #: 0 for the top of a section, which has no label.
    level: int
    label: str
    #: Whether it is its parent's last child.
    is_last: bool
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
    stays linear in the stored size.
    """

    def __init__(self, tree: Tree, most_unfolded: int, most_levels: int) -> None:
        self.tree = tree
        #: From stored index to a number from 1 up.
        self.parts: dict[int, int] = {}
        uses = Counter(tree.roots)
        if self.size() > most_unfolded:
            uses.update(child for index in tree.ids for child in tree.stored[index].targets)
        apart, levels = set(), dict.fromkeys(tree.ids, 0)
        for index in sorted(tree.ids, reverse=True):
            children = tree.stored[index].targets
            if children and (uses[index] > 1 or levels[index] >= most_levels):
                apart.add(index)
                levels[index] = 0
            for child in children:
                levels[child] = max(levels[child], levels[index] + 1)
        in_order = (index for index in tree.ids if index in apart)
        self.parts = {index: number for number, index in enumerate(in_order, 1)}

    def size(self) -> int:
        """How many visits the sections have in all."""
        parts = self.parts
        sizes: list[int] = []
        for node in self.tree.stored:
            sizes.append(1 + sum([1 if child in parts else sizes[child] for child in node.targets]))
        tops = sum(1 if root in parts else sizes[root] for root in self.tree.roots)
        return tops + sum(sizes[index] for index in parts)

    def sections(self, labels: Labels) -> Iterator[OutlineSection]:
        for root in self.tree.roots:
            yield OutlineSection(0, self._visits(root, self.parts.get(root, 0), labels))
        for index, number in self.parts.items():
            yield OutlineSection(number, self._visits(index, 0, labels))

    def _visits(self, top: int, see: int, labels: Labels) -> Iterator[Visit]:
        stored = self.tree.stored
        waiting = [Visit(stored[top], 0, "", True, see)]
        while waiting:
            yield (visit := waiting.pop())
            if isinstance(node := visit.node, Leaf) or visit.see:
                continue
            level, is_last = visit.level + 1, True
            for child, label in zip(reversed(node.targets), reversed(labels(node)), strict=True):
                waiting.append(
                    Visit(stored[child], level, label, is_last, self.parts.get(child, 0))
                )
                is_last = False


def node_label(node: Node) -> str:
    return printable(f"guess {node}" if isinstance(node, Hypothesis) else str(node))


def reply_label(test: Test) -> str:
    return "is missing" if test == _IS_MISSING else printable(str(test))


def reply_labels(node: Ask) -> list[str]:
    """For each of a question's targets, the reply that leads there."""
    labels = [reply_label(test) for test, _ in node.edges]
    if node.otherwise is None:
        return labels
    if negation := _negation(node):
        return [labels[0], negation]
    rest = "missing" if node.is_split else "anything else"
    if node.otherwise not in node.children:
        return [*labels, f"is {rest}"]
    labels[node.children.index(node.otherwise)] += f" or {rest}"
    return labels


def _negation(node: Ask) -> str | None:
    """The second reply of a question that only tells one value from everything else."""
    if len(node.edges) != 2 or node.otherwise != node.edges[1].to:
        return None
    first, second = (test for test, _ in node.edges)
    if not isinstance(first, OneOf) or len(first.values) > 1 or second.holds(first.values[0]):
        return None
    return "is not missing" if first == _IS_MISSING else printable(f"≠ {listed(first.values)}")


def branch_labels(node: Ask | Hypothesis) -> list[str]:
    """For each of a node's targets, the condition that leads there."""
    if isinstance(node, Ask):
        return [f"{printable(node.feature)} {label}" for label in reply_labels(node)]
    refuted = [
        f"{printable(name)} {reply_label(OneOf((value,)))}"
        for name, value, _ in node.counterexamples
    ]
    return refuted if node.confirmed is None else ["confirmed", *refuted]
