"""Thresholds in the middle of the gap between the rows that reach each question."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree_models.features import Compare, Cut, OneOf, Test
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
            node = centred_question(node, rows, table)
        unfolded.append((node, first))
    builder, built = TreeBuilder(tree.features), [0] * len(unfolded)
    for at, (node, first) in reversed(list(enumerate(unfolded))):
        if isinstance(node, Ask):
            new = built[first : first + len(node.targets)]
            edges = [Edge(test, to) for (test, _), to in zip(node.edges, new, strict=False)]
            otherwise = None if node.otherwise is None else new[node.targets.index(node.otherwise)]
            node = Ask(node.feature, tuple(edges), otherwise)
        built[at] = builder.add(node)
    return with_used_cuts(builder.tree(built[0]))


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


def centred_question(node: Ask, rows: Positions, table: Table) -> Ask:
    """The question with its threshold in the middle of the gap that these rows leave."""
    index = table.names.index(node.feature)
    scale, (test, _) = table.scales[index], node.edges[0]
    if not (scale and isinstance(test, Compare) and table.features[index].reads_numerals):
        return node
    codes, first_high = table.feature_codes(index)[rows], _count_below(test.cut, scale.numbers)
    codes.sort()
    lows = codes.searchsorted(first_high)
    if not 0 < lows < len(codes) or codes[lows] >= len(scale.numbers):
        return node  # The question only looks for missing numbers.
    low, high = scale.numbers.item(codes[lows - 1]), scale.numbers.item(codes[lows])
    threshold = threshold_between(low, high)
    edges = tuple([Edge(_at(threshold, test), to) for test, to in node.edges])
    return Ask(node.feature, edges, node.otherwise)


def _at(threshold: Number, test: Test) -> Test:
    if isinstance(test, OneOf):
        return test
    return Compare("<=" if test.op in ("<", "<=") else ">", threshold)


def _count_below(cut: Cut, numbers: NDArray[Any]) -> int:
    """How many lie on the lower side. Python compares a float with a vast integer exactly."""
    bisect = bisect_right if cut.inclusive else bisect_left
    return bisect(range(len(numbers)), cut.threshold, key=numbers.item)


def with_used_cuts(tree: Tree) -> Tree:
    """The tree with features that have just the cuts that it asks."""
    used: defaultdict[str, set[Cut]] = defaultdict(set)
    for node in tree.stored:
        if isinstance(node, Ask):
            used[node.feature] |= {test.cut for test, _ in node.edges if isinstance(test, Compare)}
    features = [
        replace(each, cuts=tuple(sorted(used[each.name]))) if each.reads_numerals else each
        for each in tree.features
    ]
    return replace(tree, features=tuple(features))
