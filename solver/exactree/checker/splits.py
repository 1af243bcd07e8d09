"""Checks that a tree's questions are binary."""

from exactree_models.features import OneOf
from exactree_models.tree import Ask, Hypothesis, Tree
from exactree_models.verdict import Verdict


def not_binary(tree: Tree) -> Verdict | None:
    """The verdict on a tree that binary splits do not allow. None decides nothing."""
    for node in map(tree.stored.__getitem__, tree.ids):
        if isinstance(node, Hypothesis):
            return Verdict(False, "splits", reason="it has a hypothesis, which is no binary split")
        if isinstance(node, Ask) and (fault := _fault(node)):
            return Verdict(False, "splits", reason=f"a question on {node.feature} {fault}")
    return None


def _fault(node: Ask) -> str | None:
    branches = len(node.edges) + len(node.targets) - len(node.children)
    if branches > 2:
        return f"has {branches} branches, and a binary one has two"
    sizes = [len(test.values) for test, _ in node.edges if isinstance(test, OneOf)]
    if branches == 2 and min(sizes, default=1) > 1:
        return "asks for several values at once, and a binary one asks for one"
    return None
