"""Trees that know their rows, between a search's sketch and the tree that is offered."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.errors.jobs import NONE, Prices, Sketch
from exactree_models.features import Compare
from exactree_models.labelled_rows import LabelledRows
from exactree_models.tree import Ask, Tree, TreeBuilder

Rows = NDArray[np.int32]


class Draft(NamedTuple):
    rows: Rows
    #: In whole weights.
    errors: int
    leaves: int = 1
    nodes: int = 1
    depth: int = 0
    #: A leaf's class, or else a question with a child for each branch that has rows.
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


def of_sketch(table: LabelledRows, rows: Rows, sketch: Sketch) -> Draft:
    nodes = iter(sketch.tolist())

    def drafted(rows: Rows) -> Draft:
        feature, cut = next(nodes)
        if feature == NONE:
            return leaf(table, rows)
        parts = _branches(table, rows, feature, cut)
        return fork(rows, feature, cut, [(branch, drafted(part)) for branch, part in parts])

    return drafted(rows)


def of_tree(table: LabelledRows, rows: Rows, tree: Tree) -> Draft:
    indices = {feature.name: index for index, feature in enumerate(table.features)}

    def drafted(rows: Rows, at: int) -> Draft:
        if not isinstance(node := tree.stored[at], Ask):
            return leaf(table, rows)
        feature = table.features[index := indices[node.feature]]
        cuts = [test.cut for test, _ in node.edges if isinstance(test, Compare)]
        cut = feature.cuts.index(cuts[0]) if feature.cuts and cuts else None
        tests, targets = feature.tests(cut), dict(node.edges)
        parts = _branches(table, rows, index, NONE if cut is None else cut)
        children = [(branch, drafted(part, targets[tests[branch]])) for branch, part in parts]
        return fork(rows, index, NONE if cut is None else cut, children)

    return drafted(rows, tree.roots[0])


def as_tree(table: LabelledRows, draft: Draft) -> Tree:
    builder = TreeBuilder(table.features)

    def built(draft: Draft) -> int:
        if not draft.children:
            return builder.leaf(table.classes[draft.label])
        feature = table.features[draft.feature]
        tests = feature.tests(None if draft.cut == NONE else draft.cut)
        edges = [(tests[branch], built(child)) for branch, child in draft.children]
        return builder.ask(feature.name, edges)

    return builder.tree(built(draft))


def _branches(
    table: LabelledRows, rows: Rows, feature: int, cut: int
) -> Iterator[tuple[int, Rows]]:
    branches = table.codes[feature][rows]
    if cut != NONE:
        is_missing = branches >= table.features[feature].intervals
        branches = np.add(branches > cut, is_missing, dtype=np.int32)
    for branch in np.bincount(branches).nonzero()[0].tolist():
        yield branch, rows[branches == branch]
