"""The words that text and pictures put on a tree."""

from exactree_models.features import OneOf, Test
from exactree_models.tree import Ask, Hypothesis, Node
from exactree_models.values import MISSING, printable

_IS_MISSING = OneOf((MISSING,))


def node_label(node: Node) -> str:
    return printable(f"guess {node}" if isinstance(node, Hypothesis) else str(node))


def reply_label(test: Test) -> str:
    return "is missing" if test == _IS_MISSING else printable(str(test))


def reply_labels(node: Ask) -> list[str]:
    """For each of a question's targets, the reply that leads there."""
    labels = [reply_label(test) for test, _ in node.edges]
    if node.otherwise is None:
        return labels
    rest = "missing" if node.is_split else "anything else"
    if node.otherwise not in node.children:
        return [*labels, f"is {rest}"]
    labels[node.children.index(node.otherwise)] += f" or {rest}"
    return labels


def branch_labels(node: Node) -> list[str]:
    """For each of a node's targets, the condition that leads there."""
    if isinstance(node, Ask):
        return [f"{printable(node.feature)} {label}" for label in reply_labels(node)]
    branches = node.branches
    labels = []
    if isinstance(node, Hypothesis) and node.confirmed is not None:
        labels, branches = ["confirmed"], branches[1:]
    return labels + [f"{printable(name)} {reply_label(test)}" for ((name, test),), _ in branches]
