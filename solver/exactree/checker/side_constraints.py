"""Whether a tree meets a user's own constraints. The facts are read off the tree itself."""

from collections.abc import Set

from exactree_models.side_constraints import Fact, SideConstraints
from exactree_models.tree import Ask, Strategy, Tree
from exactree_models.verdict import Verdict


def features_asked(tree: Strategy) -> list[str]:
    """Each of them once, the root's first."""
    assert isinstance(tree, Tree), "a listing's trees are stored"
    nodes = (tree.stored[index] for index in tree.ids)
    return list(dict.fromkeys(node.feature for node in nodes if isinstance(node, Ask)))


def too_many_features(tree: Strategy, most: int) -> Verdict | None:
    if (count := len(features_asked(tree))) <= most:
        return None
    return Verdict(False, "constraints", reason=f"it asks {count} features, not at most {most}")


def broken_constraint(tree: Tree, side: SideConstraints, chosen: Set[int]) -> Verdict | None:
    """`chosen` has the true ones among the variables that state no fact."""
    true = {*chosen} - {*side.facts.values()}
    true |= {variable for fact, variable in side.facts.items() if _holds(fact, tree)}
    for weights, bound in side.sums:
        if sum(weight for variable, weight in weights.items() if variable in true) > bound:
            return Verdict(False, "constraints", reason="it breaks an added constraint")
    return None


def _holds(fact: Fact, tree: Tree) -> bool:
    if fact.position is None:
        return fact.feature in features_asked(tree)
    node = tree.stored[tree.roots[0]]
    for branch in fact.position:
        if not isinstance(node, Ask) or branch >= len(node.edges):
            return False
        node = tree.stored[node.edges[branch].to]
    return isinstance(node, Ask) and node.feature == fact.feature
