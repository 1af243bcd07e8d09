"""The words that text and pictures put on a tree."""

from exactree_models.features import OneOf, Test
from exactree_models.tree import Hypothesis, Node
from exactree_models.values import MISSING

_IS_MISSING = OneOf((MISSING,))


def printable(text: str) -> str:
    """Users' text on one line, with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def node_label(node: Node) -> str:
    return printable(f"guess {node}" if isinstance(node, Hypothesis) else str(node))


def reply_label(test: Test) -> str:
    return "is missing" if test == _IS_MISSING else printable(str(test))


def branch_labels(node: Node) -> list[str]:
    """For each of a node's children, the condition that leads there."""
    branches = node.branches
    labels = []
    if isinstance(node, Hypothesis) and node.confirmed is not None:
        labels, branches = ["confirmed"], branches[1:]
    return labels + [f"{printable(name)} {reply_label(test)}" for ((name, test),), _ in branches]
