"""Checks that some conditions make an answer certain."""

from exactree.checker.regions import Regions
from exactree.checker.trees import checker_for
from exactree_models.certificates import Certificate
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.tree import Ask, Edge, Leaf, Node, Tree


def holds_on_boxes(system: RuleSystem, certificate: Certificate) -> bool:
    regions = Regions(system)
    region = regions.whole
    for name, test in certificate.conditions:
        feature = system.positions[name]
        mask = system.features[feature].mask(test) & region.box.get(feature, -1)
        region = regions.narrowed(region, feature, mask)
    return regions.dissent(region, certificate.answer) is None


def holds_beside(problem: Problem, certificate: Certificate, tree: Tree) -> bool:
    """As one more path of a valid tree, it is checked like the others."""
    stored: list[Node] = [*tree.stored, Leaf(certificate.answer)]
    for name, test in certificate.conditions:
        stored.append(Ask(name, (Edge(test, len(stored) - 1),)))
    both = Tree(tree.features, tuple(stored), (*tree.roots, len(stored) - 1))
    return bool(checker_for(problem)(both).valid)
