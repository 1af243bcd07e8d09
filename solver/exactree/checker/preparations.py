"""Checks the order of a path's questions, and prices its setups."""

from collections.abc import Collection, Container, Iterable
from fractions import Fraction

from exactree_models.preparations import Preparations
from exactree_models.tree import Ask, Tree


def too_early(preparations: Preparations, name: str, asked: Container[str]) -> str | None:
    """Why a path that has asked these features may not yet ask this one."""
    for prerequisite in preparations.prerequisites.get(name, ()):
        if prerequisite not in asked:
            return f"the tree asks {name} without having asked {prerequisite}"
    return None


def setup_price(preparations: Preparations, asked: Iterable[str]) -> Fraction:
    """What a path that asks these features pays for their setups."""
    setups = {setup for name in asked for setup in preparations.setups.get(name, ())}
    return sum((setup.price for setup in setups), Fraction(0))


def further_setups(preparations: Preparations, name: str, asked: Collection[str]) -> Fraction:
    """What one more question adds to that."""
    return setup_price(preparations, [*asked, name]) - setup_price(preparations, asked)


def out_of_order(preparations: Preparations, tree: Tree) -> str | None:
    """As `too_early`, for every path of a tree, whether or not an input takes it."""
    if not preparations.prerequisites:
        return None
    # For each stored node, what all the paths to it have asked.
    surely_asked = dict.fromkeys(tree.roots, frozenset[str]())
    for at in sorted(tree.ids, reverse=True):
        if isinstance(node := tree.stored[at], Ask):
            if fault := too_early(preparations, node.feature, surely_asked[at]):
                return fault
            asked = surely_asked[at] | {node.feature}
        else:
            asked = surely_asked[at]
        for child in node.targets:
            surely_asked[child] = surely_asked.get(child, asked) & asked
    return None
