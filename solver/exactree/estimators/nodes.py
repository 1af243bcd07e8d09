"""A fitted tree's nodes by number, each with the weight of the training rows that reach it."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from exactree_models.descent import apply
from exactree_models.rows import Rows
from exactree_models.table import Table
from exactree_models.tree import Ask, Edge, Leaf, Node, Tree


class NumberedNodes:
    """The nodes count from the root's 0, depth first. Equal subtrees have numbers of their own."""

    def __init__(self, tree: Tree, table: Table) -> None:
        visits = list(tree.unfolded())
        self._nodes = [tree.stored[index] for _, _, index in visits]
        self._parents = [parent for parent, _, _ in visits]
        #: Asks as the tree does, and answers the number of the node where a row stops.
        self.tree = _numbered(tree)
        #: Nodes × classes, in the table's whole weights.
        self.weights = np.zeros((len(visits), len(table.decision.values)), np.int64)
        rows = Rows(dict(zip(table.names, table.columns, strict=True)), len(table))
        reached = self.reached(rows)
        np.add.at(self.weights, (reached, table.decision.codes), table.weights)
        #: How many rows reach each node.
        self.sizes = np.bincount(reached, minlength=len(visits))
        for node, parent in reversed(list(enumerate(self._parents))):
            if parent is not None:
                self.weights[parent] += self.weights[node]
                self.sizes[parent] += self.sizes[node]

    def reached(self, rows: Rows, *, only_leaves: bool = False) -> NDArray[np.intp]:
        """A row that a question has no branch for stops there, or with `only_leaves` is refused."""
        tree = self.tree.without_otherwise() if only_leaves else self.tree
        leaves, codes, _ = apply(tree, rows).complete()
        return np.array([leaf.answer for leaf in leaves], np.intp)[codes]

    def importances(self) -> NDArray[np.float64]:
        """Each feature's share of the Gini impurity that the questions remove."""
        totals = self.weights.sum(axis=1)
        impurity = totals - (self.weights.astype(np.float64) ** 2).sum(axis=1) / totals
        removed = dict.fromkeys(self.tree.feature_named, 0.0)
        for number, (node, parent) in enumerate(zip(self._nodes, self._parents, strict=True)):
            if isinstance(node, Ask):
                removed[node.feature] += impurity[number]
            if parent is not None:
                removed[str(self._nodes[parent])] -= impurity[number]
        amounts: NDArray[np.float64] = np.array(list(removed.values())).clip(0)
        return amounts / (float(amounts.sum()) or 1)


def _numbered(tree: Tree) -> Tree:
    stored: list[Node] = []
    edges: defaultdict[int | None, list[Edge]] = defaultdict(list)
    for number, (parent, branch, index) in reversed(list(enumerate(tree.unfolded()))):
        stored.append(Leaf(number))
        if isinstance(node := tree.stored[index], Ask):
            copies, otherwise = tuple(reversed(edges.pop(number))), len(stored) - 1
            if node.otherwise in node.children:
                otherwise = copies[node.children.index(node.otherwise)].to
            stored.append(Ask(node.feature, copies, otherwise))
        if branch:
            edges[parent].append(Edge(branch.conditions[0].test, len(stored) - 1))
    return Tree(tree.features, tuple(stored), (len(stored) - 1,))
