"""Trees that know their rows, as a search returns them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.errors.jobs import NONE, Prices
from exactree_models.features import Compare
from exactree_models.labelled_rows import LabelledRows
from exactree_models.tree import Ask, Fork, Leaf, Tree, grown

Rows = NDArray[np.int32]


class Draft(NamedTuple):
    rows: Rows
    #: In whole weights.
    errors: int
    leaves: int = 1
    nodes: int = 1
    depth: int = 0
    #: A leaf's class, or else a question with a child for each branch that has rows. A category's
    #: cut means nothing.
    label: int = NONE
    feature: int = NONE
    cut: int = NONE
    children: tuple[tuple[int, "Draft"], ...] = ()

    def cost(self, prices: Prices) -> int:
        questions = self.nodes - self.leaves
        return prices.error * self.errors + prices.leaf * self.leaves + prices.question * questions


def leaf(table: LabelledRows, rows: Rows) -> Draft:
    # The total weight is small enough for floats to add exactly.
    weights = np.bincount(table.labels[rows], table.weights[rows])
    label = int(weights.argmax())
    return Draft(rows, int(weights.sum() - weights[label]), label=label)


def fork(rows: Rows, feature: int, cut: int, children: list[tuple[int, Draft]]) -> Draft:
    errors, leaves, nodes, depths = zip(*(child[1:5] for _, child in children), strict=True)
    shape = sum(leaves), 1 + sum(nodes), 1 + max(depths)
    return Draft(rows, sum(errors), *shape, NONE, feature, cut, tuple(children))


def of_tree(table: LabelledRows, rows: Rows, tree: Tree) -> Draft:
    indices = {feature.name: index for index, feature in enumerate(table.features)}

    def drafted(rows: Rows, at: int) -> Draft:
        if not isinstance(node := tree.stored[at], Ask):
            return leaf(table, rows)
        feature = table.features[index := indices[node.feature]]
        cuts = [test.cut for test, _ in node.edges if isinstance(test, Compare)]
        cut = feature.cuts.index(cuts[0]) if feature.cuts and cuts else NONE
        tests, targets = feature.tests(cut), dict(node.edges)
        parts = table.parts(index, cut, rows)
        children = [(branch, drafted(part, targets[tests[branch]])) for branch, part in parts]
        return fork(rows, index, cut, children)

    return drafted(rows, tree.roots[0])


def as_tree(table: LabelledRows, draft: Draft) -> Tree:
    def expand(draft: Draft) -> Leaf | Fork[Draft]:
        if not draft.children:
            return Leaf(table.classes[draft.label])
        feature = table.features[draft.feature]
        tests = feature.tests(draft.cut)
        return Fork(feature.name, [(tests[branch], child) for branch, child in draft.children])

    return grown(table.features, draft, expand)
