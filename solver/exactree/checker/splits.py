"""Checks that a tree's questions are binary, or that they are a problem's own."""

from collections.abc import Iterable

from exactree_models.features import Feature, OneOf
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


def is_multiway(features: Iterable[Feature], tree: Tree) -> bool:
    """Whether it asks only these features: numbers by thresholds, and the others value by value."""
    nodes = [tree.stored[at] for at in tree.ids]
    asks = [node for node in nodes if isinstance(node, Ask)]
    if any(isinstance(node, Hypothesis) for node in nodes) or any(map(_groups_values, asks)):
        return False
    own, asked = {feature.name: feature for feature in features}, {ask.feature for ask in asks}
    return all(name in own and _reads_alike(own[name], tree.feature_named[name]) for name in asked)


def _groups_values(node: Ask) -> bool:
    sizes = [len(test.values) for test, _ in node.edges if isinstance(test, OneOf)]
    return max(sizes, default=1) > 1 or node.otherwise is not None


def _reads_alike(own: Feature, reader: Feature) -> bool:
    if (own.is_number, own.levels) != (reader.is_number, reader.levels):
        return False
    # A tree that names fewer values may take several of them for one.
    return len(set(map(reader.read, own.values))) == len(own.values)
