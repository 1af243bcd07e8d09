from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.engines.certificates import smallest
from tests.engines.certificates.test_engine import THREE_PAIRS
from tests.oracle import ndt_front
from tests.strategies import tables

orders = st.lists(
    st.sampled_from(["depth", "nodes", "leaves"]), min_size=1, max_size=2, unique=True
)


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
@pytest.mark.parametrize("few_nodes", [0, 10**6], ids=["relaxed", "plain"])
@given(tables(max_rows=7), orders, st.none() | st.integers(1, 3), st.none() | st.integers(3, 12))
def test_sizes_and_caps_match_brute_force(engine, few_nodes, table, order, depth, nodes):
    within = [
        tuple(costs[cost] for cost in order)
        for costs in ndt_front(table)
        if costs["depth"] <= (depth or 99) and costs["nodes"] <= (nodes or 99)
    ]
    with patch.object(smallest, "FEW_NODES", few_nodes):
        result = exactree.solve(
            table, ",".join(order), tree="ndt", engine=engine, max_depth=depth, max_nodes=nodes
        )
    assert result.status == ("optimal" if within else "infeasible")
    assert not within or min(within) == tuple(result.cost(cost) for cost in order)


@pytest.mark.parametrize("effort", [-1, 1], ids=["search", "solver"])
def test_a_nondeterministic_tree_can_be_smaller(monkeypatch, effort):
    monkeypatch.setattr(smallest, "SMALL_EFFORT", effort)
    system = exactree.parse_rules(THREE_PAIRS).with_task("any")
    assert exactree.solve(system, "nodes").value == 29
    result = exactree.solve(system, "nodes", tree="ndt", engine="cpsat")
    assert (result.status, result.value) == ("optimal", 28)
