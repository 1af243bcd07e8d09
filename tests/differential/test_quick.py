import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import oracles
from tests.differential.kinds import TRIALS, drawn
from tests.differential.plain import Plain
from tests.rules import brute
from tests.strategies import tables


@pytest.mark.parametrize("kind", TRIALS)
def test_agrees_with_brute_force(kind):
    share, compare = TRIALS[kind]
    for index in range(2 + share // 3):
        compare(drawn(0, index, [kind])[1])


@given(tables(priced=True), st.permutations(oracles.COSTS), st.integers(1, 3))
def test_the_oracle_agrees_with_the_one_for_tables(table, costs, count):
    assert Plain.of(table).front(costs[:count]) == oracles.front(table, costs[:count])


@given(brute.systems(features=3, numbers=0.3), st.sampled_from(["depth", "nodes", "cost"]))
def test_the_oracle_agrees_with_the_one_for_rules(system, cost):
    assert Plain.of(system).front([cost]) == [(brute.least(system, cost),)]


@pytest.mark.parametrize("index", [95, 110, 145, 162, 436])
def test_a_bound_under_a_small_budget_is_not_used_under_a_larger(index):
    kind, trial = drawn(0, index, ["table, price and size"])
    TRIALS[kind][1](trial)
