"""Engines take a table's values in natural order. Its trees show them as the source declares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from exactree_models.features import OneOf
from exactree_models.table import Table
from exactree_models.tree import Ask, Node, Strategy, Tree
from exactree_models.values import answer_text, identity

AnyStrategy = TypeVar("AnyStrategy", bound=Strategy)


def in_declared_order(tree: AnyStrategy, problem: object) -> AnyStrategy | Tree:
    """A rule system or a key has its own order already."""
    if not (isinstance(tree, Tree) and isinstance(problem, Table)):
        return tree
    if not (problem.orders or problem.class_order):
        return tree
    ordered = {
        feature.name: replace(feature, values=_sorted(feature.values, problem.orders[feature.name]))
        for feature in tree.features
        if feature.name in problem.orders and not feature.is_number
    }
    spelled = {identity(text): text for text in map(answer_text, problem.classes)}
    features = tuple(ordered.get(feature.name, feature) for feature in tree.features)
    answers = tuple(spelled.get(identity(text), text) for text in problem.class_order)
    return _sorted_tree(replace(tree, features=features, answer_order=answers))


def shown_like(tree: Tree, original: Tree) -> Tree:
    """A tree that was made from another, with that one's orders and names."""
    kept = replace(tree, class_names=original.class_names, answer_order=original.answer_order)
    return _sorted_tree(kept)


def _sorted_tree(tree: Tree) -> Tree:
    categories = (feature for feature in tree.features if not feature.is_number)
    ranks = {f.name: {value: at for at, value in enumerate(f.values)} for f in categories}
    return replace(tree, stored=tuple(_with_sorted_edges(node, ranks) for node in tree.stored))


def _sorted(values: Iterable[str], order: Sequence[str]) -> tuple[str, ...]:
    """Those that are not declared, such as "missing", come last."""
    ranks = {identity(value): at for at, value in reversed(list(enumerate(order)))}
    return tuple(sorted(values, key=lambda value: ranks.get(identity(value), len(order))))


def _with_sorted_edges(node: Node, ranks: dict[str, dict[str, int]]) -> Node:
    if not isinstance(node, Ask) or node.feature not in ranks:
        return node
    values = [value for test, _ in node.edges if isinstance(test, OneOf) for value in test.values]
    # A binary question keeps its one value first.
    is_binary = len(node.edges) == 2 and node.otherwise in node.children
    if is_binary or len(values) != len(node.edges):
        return node
    rank = ranks[node.feature]
    pairs = sorted(zip(values, node.edges, strict=True), key=lambda pair: rank.get(pair[0], 0))
    return replace(node, edges=tuple(edge for _, edge in pairs))
