import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.api.leaves import centred, with_counts
from exactree_models.descent import apply
from exactree_models.features import Cut
from exactree_models.rows import Rows
from exactree_models.table import Table
from exactree_models.tree import Ask, TreeBuilder

NUMBERS = st.sampled_from(
    [None, -1e308, -2.5, 0.0, 5e-324, 0.1, math.nextafter(0.1, 1), 7.0, 2**53, 2**53 + 1, 10**30]
)


def thresholds(tree):
    questions = [tree.stored[at] for at in tree.ids if isinstance(tree.stored[at], Ask)]
    return [node.edges[0].test.threshold for node in questions if node.feature == "x"]


def leaves_of(tree, rows):
    """Each row has a class of its own, so a leaf's counts name its rows."""
    reached = apply(tree, Rows.of(rows, list(tree.feature_named))).complete()
    return [reached.leaves[code].counts for code in reached.codes]


def test_each_use_of_a_shared_question_is_centred_among_its_own_rows():
    table = Table({"group": [*"aabb"], "x": [0.5, 99.5, 1.5, 2.5]}, [0, 1, 0, 1])
    group, x = table.features
    builder = TreeBuilder(table.features)
    shared = builder.ask("x", zip(x.tests(1), map(builder.leaf, (0, 1)), strict=True))
    tree = builder.tree(builder.ask("group", [(test, shared) for test in group.tests()]))
    assert thresholds(tree) == [2]
    moved = centred(tree, table)
    assert thresholds(moved) == [50, 2]
    assert moved.feature_named["x"].cuts == (Cut(2), Cut(50))


@settings(max_examples=150)
@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.sampled_from("abc")), min_size=1), st.integers(0))
def test_no_row_changes_its_leaf(rows, seed):
    table = Table(rows, range(len(rows)), ["x", "y", "kind"], numeric=["x", "y"])
    random, builder = np.random.default_rng(seed), TreeBuilder(table.features)

    def grow(depth):
        feature = table.features[random.integers(3)]
        if not depth or (feature.is_number and not feature.cuts):
            return builder.leaf(0)
        tests = feature.tests(random.integers(len(feature.cuts)) if feature.cuts else None)
        edges = [(test, grow(depth - 1)) for test in tests]
        if len(edges) == 3 and random.random() < 0.5:
            return builder.ask(feature.name, edges[:2], edges[random.integers(2)][1])
        return builder.ask(feature.name, edges)

    tree = builder.tree(grow(3))
    assert leaves_of(centred(tree, table), rows) == leaves_of(with_counts(tree, table), rows)
