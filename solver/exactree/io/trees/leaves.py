"""What text and pictures say at a leaf: its class, its rows and the classes' shares."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from exactree.io.summary import amount
from exactree_models.tree import Ask, Leaf, Tree
from exactree_models.values import Answer, answer_text, as_number, natural_order, printable

MOST_SHARES = 4


class Share(NamedTuple):
    #: The class as a tree's file has it, or None for the rarest ones together.
    key: str | None
    name: str
    part: float

    def __str__(self) -> str:
        """Only all of a leaf is 100%, and only none of it 0%."""
        percent = round(100 * self.part)
        shown = ">99" if percent == 100 and self.part < 1 else percent or "<1"
        # Two numbers side by side would be hard to read.
        return f"{shown}% {'class ' * (as_number(self.name) is not None)}{self.name}"


def classes_of(tree: Tree) -> list[str]:
    """The texts of the classes that the leaves answer or count, in order."""
    nodes = (tree.stored[index] for index in tree.ids)
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    counted = (answer for leaf in leaves for answer, _ in leaf.counts)
    return sorted({*map(str, leaves), *map(answer_text, counted)}, key=natural_order)


def class_name(answer: Answer, names: Mapping[str, str]) -> str:
    text = answer_text(answer)
    if isinstance(answer, tuple) and names and text not in names:
        return "{" + ", ".join(class_name(member, names) for member in answer) + "}"
    return printable(names.get(text, text))


def shares(leaf: Leaf, names: Mapping[str, str]) -> list[Share]:
    """The largest first."""
    found = [Share(answer_text(c), class_name(c, names), part) for c, part in leaf.shares if part]
    found.sort(key=lambda share: -share.part)
    if len(found) > MOST_SHARES:
        rest = sum(share.part for share in found[MOST_SHARES - 1 :])
        found[MOST_SHARES - 1 :] = [Share(None, "others", rest)]
    return found


def rows_text(leaf: Leaf) -> str:
    text = amount(leaf.rows, "row")
    return f"{text}, shares by weight" if any(leaf.weights) else text


def counts_text(leaf: Leaf, names: Mapping[str, str]) -> str:
    return f"{rows_text(leaf)}: {', '.join(map(str, shares(leaf, names)))}"


def leaf_text(leaf: Leaf, names: Mapping[str, str]) -> str:
    name = class_name(leaf.answer, names)
    return f"{name} ({counts_text(leaf, names)})" if leaf.rows else name


def without_summaries(tree: Tree) -> Tree:
    """Leaves out each `otherwise` that only sums up the leaves below its question.

    No training row ends there, so it would show each row twice.
    """
    if not tree.has_otherwise:
        return tree
    stored, rows = list(tree.stored), list[int]()
    for at, node in enumerate(tree.stored):
        rows.append(node.rows if isinstance(node, Leaf) else sum(rows[to] for to in node.children))
        if isinstance(node, Ask) and (spare := node.otherwise) is not None:
            is_apart = isinstance(stored[spare], Leaf) and spare not in node.children
            if is_apart and rows[spare] == rows[at] > 0:
                stored[at] = replace(node, otherwise=None)
    return replace(tree, stored=tuple(stored))
