from math import inf

import numpy as np
import pytest

import exactree
from exactree.engines.witness.refuting_rows import witness_rows
from exactree_models.costs import Cost
from exactree_models.listing import list_table
from tests.engines.test_contract import noise


@pytest.mark.parametrize("cost", ["depth", "nodes"])
def test_the_rows_need_as_much_and_none_can_be_spared(cost):
    table = noise(40, 7)
    listing, optimum = list_table(table), exactree.solve(table, cost).value
    rows = witness_rows(listing, {Cost(cost): optimum - 1}, seconds=inf)

    def needs(rows):
        return exactree.solve(exactree.Table(listing.codes[rows], listing.labels[rows]), cost).value

    assert len(rows) < len(listing) and needs(rows) == optimum
    assert all(needs(np.delete(rows, spared)) < optimum for spared in range(len(rows)))


def test_the_rows_break_two_caps_that_each_allow_a_tree():
    table = next(
        table
        for table in (noise(24, 6, seed) for seed in range(99))
        if len(exactree.pareto(table, "depth,nodes").points) > 1
    )
    depth, nodes = (exactree.solve(table, cost).value for cost in ("depth", "nodes"))
    listing = list_table(table)
    rows = witness_rows(listing, {Cost.DEPTH: depth, Cost.NODES: nodes}, seconds=inf)
    kept = exactree.Table(listing.codes[rows], listing.labels[rows])
    assert len(rows) < len(listing)
    assert exactree.solve(kept, max_depth=depth, max_nodes=nodes).status == "infeasible"
