"""Thresholds in the middle of the gap between the rows that reach each question."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Compare, Cut, Feature, OneOf, Test
from exactree_models.rows import Positions
from exactree_models.scales import threshold_between
from exactree_models.table import Table
from exactree_models.tree import Ask, Edge, Node, Tree, TreeBuilder
from exactree_models.values import Number


def centred(tree: Tree, table: Table) -> Tree:
    """A table's tree with each threshold as far as can be from the rows that reach it.

    A search cuts in a gap of the whole column, which may lie at one end of the wider gap that a
    node's own rows leave. No row of the table changes its path. The features keep only the cuts
    that the tree uses.
    """
    waiting = deque([(tree.roots[0], np.arange(len(table)))])
    # The unfolded tree, level by level: each node, and where its targets start in this list.
    unfolded: list[tuple[Node, int]] = []
    while waiting:
        index, rows = waiting.popleft()
        first = len(unfolded) + 1 + len(waiting)
        if isinstance(node := tree.stored[index], Ask):
            parts = _parts(node, rows, table)
            waiting += zip(node.targets, parts, strict=True)
            node = _centred_question(node, rows, table)
        unfolded.append((node, first))
    builder, built = TreeBuilder(()), [0] * len(unfolded)
    for at, (node, first) in reversed(list(enumerate(unfolded))):
        if isinstance(node, Ask):
            new = built[first : first + len(node.targets)]
            edges = [Edge(test, to) for (test, _), to in zip(node.edges, new, strict=False)]
            otherwise = None if node.otherwise is None else new[node.targets.index(node.otherwise)]
            node = Ask(node.feature, tuple(edges), otherwise)
        built[at] = builder.add(node)
    result = builder.tree(built[0])
    return replace(result, features=tuple(_with_used_cuts(tree.features, result.stored)))


def _parts(node: Ask, rows: Positions, table: Table) -> list[Positions]:
    """The rows of each of a question's targets."""
    index = table.names.index(node.feature)
    feature, scale = table.features[index], table.scales[index]
    codes = table.feature_codes(index)[rows]
    places = np.full(
        len(rows), -1 if node.otherwise is None else node.targets.index(node.otherwise)
    )
    for place, (test, _) in enumerate(node.edges):
        if isinstance(test, OneOf):
            places[np.isin(codes, [feature.code(value) for value in test.values])] = place
        elif scale:
            is_low = codes < _count_below(test.cut, scale.numbers)
            is_high = ~is_low & (codes < len(scale.numbers))
            places[is_low if test.op in ("<", "<=") else is_high] = place
    return [rows[places == place] for place in range(len(node.targets))]


def _centred_question(node: Ask, rows: Positions, table: Table) -> Ask:
    index = table.names.index(node.feature)
    scale, (test, _) = table.scales[index], node.edges[0]
    if not (scale and isinstance(test, Compare) and table.features[index].reads_numerals):
        return node
    codes, first_high = table.feature_codes(index)[rows], _count_below(test.cut, scale.numbers)
    low = codes[codes < first_high]
    high = codes[(first_high <= codes) & (codes < len(scale.numbers))]
    if not (len(low) and len(high)):  # The question only looks for missing numbers.
        return node
    threshold = threshold_between(*scale.numbers[[low.max(), high.min()]].tolist())
    return replace(node, edges=tuple([Edge(_at(threshold, test), to) for test, to in node.edges]))


def _at(threshold: Number, test: Test) -> Test:
    if isinstance(test, OneOf):
        return test
    return Compare("<=" if test.op in ("<", "<=") else ">", threshold)


def _count_below(cut: Cut, numbers: NDArray[Any]) -> int:
    """How many lie on the lower side. Python compares a float with a vast integer exactly."""
    return bisect_left(range(len(numbers)), True, key=lambda at: cut < Cut(numbers.item(at)))


def _with_used_cuts(features: tuple[Feature, ...], nodes: tuple[Node, ...]) -> Iterator[Feature]:
    used: defaultdict[str, set[Cut]] = defaultdict(set)
    for node in nodes:
        if isinstance(node, Ask):
            used[node.feature] |= {test.cut for test, _ in node.edges if isinstance(test, Compare)}
    for feature in features:
        cuts = tuple(sorted(used[feature.name]))
        yield replace(feature, cuts=cuts) if feature.reads_numerals else feature
