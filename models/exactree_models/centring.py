"""Thresholds in the middle of the gap between the rows that reach each question."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from exactree_models.features import Compare, Cut, OneOf, Test
from exactree_models.rows import Positions
from exactree_models.scales import threshold_between
from exactree_models.table import Table
from exactree_models.tree import Ask, Edge, Tree
from exactree_models.values import Number


def centred_question(node: Ask, rows: Positions, table: Table) -> Ask:
    """The question with its threshold in the middle of the gap that these rows leave.

    A search cuts in a gap of the whole column, which may lie at one end of that wider gap. None of
    the rows changes its branch.
    """
    index = table.names.index(node.feature)
    scale, (test, _) = table.scales[index], node.edges[0]
    if not (scale and isinstance(test, Compare) and table.features[index].reads_numerals):
        return node
    codes, first_high = table.feature_codes(index, rows), _count_below(test.cut, scale.numbers)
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
    return Compare("<=" if test.is_below else ">", threshold)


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
