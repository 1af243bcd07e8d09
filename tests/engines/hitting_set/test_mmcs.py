from hypothesis import given

from exactree.engines.hitting_set import mmcs
from exactree.runtime.bitsets import as_masks
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from tests.engines.hitting_set.samples import as_array, hypergraphs, minimal, solutions


@given(hypergraphs())
def test_each_minimal_solution_is_listed_and_counted_once(hypergraph):
    width, used, edges = hypergraph
    expected, budget = minimal(solutions(used, edges)), Budget(Deadline())
    array = as_array(minimal(edges), width).T.copy()
    found = [solution for batch in mmcs.batches(array, budget) for solution in as_masks(batch)]
    assert sorted(found) == sorted(expected)
    counts = list(mmcs.counts(array, budget))
    assert counts[-1] == max(counts) == len(expected)
