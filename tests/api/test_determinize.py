import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.api.determinize import determinize
from tests.engines.certificates.test_engine import TASKS, THREE_PAIRS


@given(st.integers(0, 999), st.sampled_from(TASKS), st.integers(2, 3))
def test_theorem_1_keeps_within_the_square(seed, task, k):
    system = exactree.generate("random-rules", n=10 - 2 * k, rules=4, k=k, seed=seed).with_task(
        task
    )
    ndt = exactree.solve(system, tree="ndt").tree
    ddt = determinize(system, ndt).tree
    assert exactree.verify(system, ddt).deterministic
    assert ddt.depth <= ndt.depth**2


def test_theorem_1_where_the_square_is_far_below_the_features():
    system = exactree.generate("multiplexer", m=4)
    ndt = exactree.solve(system, tree="ndt").tree
    assert determinize(system, ndt).depth == ndt.depth == 5


def test_theorem_1_refuses_what_it_is_false_for():
    table = exactree.Table([[0], [1]], "ab")
    with pytest.raises(exactree.InputError, match="rule systems"):
        determinize(table, exactree.solve(table).tree)
    system = exactree.parse_rules(THREE_PAIRS)
    with pytest.raises(exactree.InputError, match="does not solve"):
        determinize(system, exactree.solve(system, task="any").tree)
