"""A tree's `otherwise` cases as ordinary edges, for code that reasons about all inputs."""

from collections.abc import Iterable
from dataclasses import replace
from sys import float_info

from exactree_models.features import Compare, Feature, OneOf
from exactree_models.tree import Ask, Edge, Hypothesis, Node, Tree
from exactree_models.values import MISSING, OTHER

#: No float fails this test, so it only tells a number from a missing value.
ANY_NUMBER = Compare("<=", float_info.max)


def widened(feature: Feature) -> Feature:
    """The feature with all that a new row can bring: a missing value, and any other category."""
    more = (MISSING,) if feature.is_number else (MISSING, OTHER)
    if OTHER in feature.values:  # It reads a missing value as any other.
        return feature
    return replace(feature, values=tuple(dict.fromkeys((*feature.values, *more))))


def comparable(first: Tree, second: Tree) -> tuple[Tree, Tree]:
    """Two trees with no `otherwise`. What either leaves to its fallback stays out of both."""
    narrow = {feature.name for feature in (*first.required, *second.required)}
    this, that = (
        with_explicit_edges(tree, [f if f.name in narrow else widened(f) for f in tree.features])
        for tree in (first, second)
    )
    return this, that


def with_explicit_edges(tree: Tree, known: Iterable[Feature] = ()) -> Tree:
    """In place of `otherwise`, edges for all numbers and for what the tree or `known` lists."""
    if not tree.has_otherwise:
        return tree
    features = dict(tree.feature_named)
    for other in known:
        if (own := features.get(other.name)) and own.is_number == other.is_number:
            more = [value for value in other.values if not own.named(value)]
            features[own.name] = replace(own, values=(*own.values, *more))
    stored: list[Node] = []
    moved: list[int] = []
    for node in tree.stored:
        if isinstance(node, Ask):
            edges = [Edge(test, moved[to]) for test, to in node.edges]
            if edges[0].test == ANY_NUMBER and (node.is_split or len(edges) == 1):
                edges = _for_all_numbers(edges[0].to)
            if node.otherwise is not None:
                edges += _other_edges(features[node.feature], edges, moved[node.otherwise], stored)
            node = Ask(node.feature, tuple(edges))
        elif isinstance(node, Hypothesis):
            confirmed = None if node.confirmed is None else moved[node.confirmed]
            refuted = tuple(reply._replace(to=moved[reply.to]) for reply in node.counterexamples)
            node = Hypothesis(node.guess, confirmed, refuted)
        moved.append(len(stored))
        stored.append(node)
    return Tree(tuple(features.values()), tuple(stored), tuple(moved[root] for root in tree.roots))


def _for_all_numbers(to: int) -> list[Edge]:
    return [Edge(Compare("<=", 0.0), to), Edge(Compare(">", 0.0), to)]


def _other_edges(feature: Feature, own: list[Edge], to: int, stored: list[Node]) -> list[Edge]:
    """Edges for what a node's own leave out. A gap between two takes a further question."""
    tests = [test for test, _ in own]
    taken = {value for test in tests if isinstance(test, OneOf) for value in test.values}
    named = tuple(value for value in feature.values if value not in taken)
    edges = [Edge(OneOf(named), to)] if named else []
    if not feature.is_number:
        return edges
    cuts = sorted((test.cut, test.is_below) for test in tests if isinstance(test, Compare))
    if not cuts:
        return edges + _for_all_numbers(to)
    # What is left lies above every edge that goes down, and below every edge that goes up.
    above = [cut.above for cut, is_below in cuts if is_below][-1:]
    below = [cut.below for cut, is_below in cuts if not is_below][:1]
    if above and below and below[0].cut <= above[0].cut:
        return edges
    outer, *inner = above + below
    for test in inner:
        stored.append(Ask(feature.name, (Edge(test, to),)))
        to = len(stored) - 1
    return [*edges, Edge(outer, to)]
