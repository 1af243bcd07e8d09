import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree.engines.hitting_set.methods import by_greed, by_search, by_solver, irredundant
from exactree.engines.sat.backends import Backend
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Settings
from exactree_models.bitmasks import mask_of
from exactree_models.elements import Elements
from tests.engines.hitting_set.samples import as_array, hypergraphs, minimal, solutions


def by_sat(deadline):
    return by_solver(Backend.of(EngineName.SAT, deadline, Settings()))


@pytest.mark.parametrize("method", [by_search, by_sat])
@given(hypergraphs(), st.integers(-1, 5))
def test_none_means_that_the_budget_is_too_small(method, hypergraph, budget):
    width, used, edges = hypergraph
    within = [solution for solution in solutions(used, edges) if solution.bit_count() <= budget]
    deadline = Deadline()
    sets, elements = as_array(edges, width), Elements([1] * width)
    chosen = deadline.run(lambda: method(deadline)(sets, elements, budget))
    assert not within if chosen is None else mask_of(chosen) in within


@given(hypergraphs())
def test_a_greedy_cover_is_cut_down_to_a_minimal_one(hypergraph):
    width, used, edges = hypergraph
    sets = as_array(edges, width)
    chosen = by_greed(Deadline())(sets, Elements([1] * width), width)
    assert mask_of(irredundant(sets, chosen)) in minimal(solutions(used, edges))


@pytest.mark.parametrize("method", [by_greed, by_search, by_sat])
def test_nothing_meets_an_empty_set(method):
    assert method(Deadline())(as_array([0, 0b11], 2), Elements([1, 1]), 2) is None
