from dataclasses import replace

import numpy as np
from hypothesis import given

import exactree
from exactree.checker.trees import checker_for
from exactree.engines import plans
from exactree.engines.greedy.tables import greedy_tree
from exactree.runtime.deadline import Deadline
from exactree_models.listing import list_table
from exactree_models.tree import Tree
from tests.strategies import tables


def test_a_plan_in_depth_first_order_becomes_its_tree():
    rows = [[1.5, "a"], [2.5, "a"], [3.5, "a"], [1.5, "b"], [1.5, "c"]]
    listing = list_table(exactree.Table(rows, "ppqrs", ["size", "kind"]))
    # The questions are two cuts of size, and then kind.
    plan = [[-1, 0, 2], [0, 0, 1], [1, 0, ~0], [1, 1, ~1], [0, 1, ~2], [0, 2, ~3]]
    tree = plans.planned_tree(listing, list("pqrs"), np.array(plan), Deadline())
    assert tree.predict(rows) == list("ppqrs")
    assert (tree.depth, tree.nodes) == (2, 6)


@given(tables(max_rows=20, priced=True))
def test_a_tree_that_is_left_packed_gets_the_same_verdict(table):
    packed = greedy_tree(list_table(table), "entropy", Deadline())
    check = checker_for(table)
    quick, general = check(packed), check(Tree(packed.features, packed.stored, packed.roots))
    assert general.valid
    assert replace(quick, check="rows") == general


def test_a_large_tree_gets_the_quick_check():
    result = exactree.solve(exactree.generate("parity", n=12), "nodes")
    assert "stored" not in vars(result.strategy)  # The general check would have unpacked it.
    assert (result.value, result.tree.nodes) == (8191, 8191)


def test_a_packed_tree_is_changed_as_any_other():
    packed = greedy_tree(list_table(exactree.generate("parity", n=4)), "entropy", Deadline())
    changed = replace(packed, answer_order=("1", "0"))
    assert changed == Tree(packed.features, packed.stored, packed.roots, answer_order=("1", "0"))
