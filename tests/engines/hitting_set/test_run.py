from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree.engines.hitting_set import budget_search, portfolio
from exactree.engines.hitting_set.budget_search import BudgetSearch
from exactree.engines.hitting_set.hypergraph import LazyHypergraph, listed
from exactree.engines.hitting_set.run import HittingRun
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName
from exactree_models.bitmasks import mask_of
from exactree_models.elements import Elements
from tests.engines.hitting_set.samples import as_array, hypergraphs, solutions

METHODS = {
    "search": lambda run: BudgetSearch(run).advance(),
    "portfolio": lambda run: portfolio.minimize(BudgetSearch(run)),
    "sat": lambda run: portfolio.by_solver(run, EngineName.SAT),
    "cpsat": lambda run: portfolio.by_solver(run, EngineName.CPSAT),
}


def started(elements, edges, cap=None):
    """The oracle gives one edge at a time, so that every method has to ask for more."""
    missed = listed(as_array(edges, len(elements)).T)
    run = HittingRun(elements, Deadline(), cap=cap)
    run.start(LazyHypergraph(elements, lambda chosen: missed(chosen)[:, -1:], run.deadline))
    return run


@pytest.mark.parametrize("method", METHODS)
@given(hypergraphs(), st.randoms(use_true_random=True))
def test_each_method_finds_the_cheapest_solution_within_the_cap(method, hypergraph, random):
    width, used, edges = hypergraph
    prices = random.choices(random.choice([[1], [0, 1, 2, 3, 50]]), k=width)
    included = mask_of(element for element in used if random.random() < 0.1)
    excluded = mask_of(element for element in used if random.random() < 0.1) & ~included
    edges = [edge for edge in edges if edge & ~excluded]
    elements, cap = Elements(prices, included, excluded), random.choice([None, None, 0, 2, 4])
    allowed = [s for s in solutions(used, edges) if s & (included | excluded) == included]
    least = min(map(elements.cost, allowed))
    run = started(elements, edges, cap)
    if not run.finished:
        run.deadline.run(lambda: METHODS[method](run))
    assert run.finished
    if cap is not None and least > cap:
        assert run.best is None
    else:
        assert run.best in allowed
        assert run.lower == run.upper == elements.cost(run.best) == least


def test_the_bounds_hold_whenever_the_search_pauses(monkeypatch):
    monkeypatch.setattr(budget_search, "FIRST_IMPROVEMENT", 10)
    pairs = [mask_of(pair) for pair in combinations(range(10), 2)]
    run, bounds = started(Elements(range(1, 11)), pairs), set()
    search = BudgetSearch(run)
    while not run.finished:
        search.advance(5)
        assert run.lower <= sum(range(1, 10)) <= run.upper
        bounds.add(run.lower)
    assert len(bounds) > 2


def test_an_edge_of_excluded_elements_is_refused():
    with pytest.raises(ValueError, match="no hitting set"):
        started(Elements([1, 1], excluded=0b10), [0b10])
