"""A table's tree with the number of rows of each class at its leaves."""

from collections import Counter, defaultdict

import numpy as np

from exactree import Tree
from exactree_models.descent import apply
from exactree_models.features import OneOf
from exactree_models.rows import Rows
from exactree_models.table import Table
from exactree_models.tree import Ask, Edge, Leaf, Node, TreeBuilder
from exactree_models.values import MISSING


def with_counts(tree: Tree, table: Table) -> Tree:
    """Each question also gets an `otherwise`: a leaf for all the rows that reach the question."""
    unfolded = _unfolded(tree)
    counts = _counts_at_leaves(unfolded, table)
    builder = TreeBuilder(tree.features)
    built: dict[int, int] = {}
    for index, node in enumerate(unfolded.stored):
        for child in node.children:
            counts[index].update(counts[child])
        if not counts[index]:
            continue
        leaf = _leaf(counts[index], table)
        if isinstance(node, Ask):
            edges = [Edge(test, built[to]) for test, to in node.edges if to in built]
            is_complete = len(edges) == 3 and edges[-1].test == OneOf((MISSING,))
            is_complete = is_complete and tree.feature_named[node.feature].is_number
            otherwise = None if is_complete else builder.add(leaf)
            built[index] = builder.ask(node.feature, edges, otherwise)
        else:
            built[index] = builder.add(leaf)
    return Tree.of(builder.tree(built[unfolded.roots[0]]))


def _unfolded(tree: Tree) -> Tree:
    """A copy that shares no subtree. Each leaf answers its own index."""
    stored: list[Node] = []
    edges: defaultdict[int | None, list[Edge]] = defaultdict(list)
    for position, (parent, branch, index) in reversed(list(enumerate(tree.unfolded()))):
        if branch:
            edges[parent].append(Edge(branch.conditions[0].test, len(stored)))
        if isinstance(node := tree.stored[index], Ask):
            stored.append(Ask(node.feature, tuple(reversed(edges.pop(position)))))
        else:
            stored.append(Leaf(len(stored)))
    return Tree(tree.features, tuple(stored), (len(stored) - 1,))


def _counts_at_leaves(unfolded: Tree, table: Table) -> list[Counter[int]]:
    """For each node, its rows by the code of their class. A question has none yet."""
    rows = Rows(dict(zip(table.names, table.columns, strict=True)), len(table))
    leaves, classes = np.array(apply(unfolded, rows).complete().answers()), table.decision
    pairs, sizes = np.unique(leaves * len(classes.values) + classes.codes, return_counts=True)
    counts: list[Counter[int]] = [Counter() for _ in unfolded.stored]
    for pair, size in zip(pairs.tolist(), sizes.tolist(), strict=True):
        leaf, code = divmod(pair, len(classes.values))
        counts[leaf][code] = size
    return counts


def _leaf(counts: Counter[int], table: Table) -> Leaf:
    """A tie goes to the first class."""
    pairs = tuple((table.decision.values[code], counts[code]) for code in sorted(counts))
    return Leaf(max(pairs, key=lambda pair: pair[1])[0], pairs)
