from hypothesis import given
from hypothesis import strategies as st

from exactree import reduct
from exactree.checker.reducts import ReductChecker
from exactree.engines.hitting_set.budget_search import FEWEST_SETS_HELD, BudgetSearch
from exactree.engines.reducts.run import ReductRun
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Settings
from exactree_models.reducts import Preserve, Reduction
from tests.engines.reducts.samples import random_table
from tests.oracle import KINDS, all_reducts
from tests.strategies import symbol_tables


def begun(reduction):
    run = ReductRun(reduction, ReductChecker(reduction), Deadline(), Settings())
    run.begin()
    return run


@given(symbol_tables(), st.sampled_from(KINDS), st.randoms(use_true_random=True))
def test_the_covering_bound_is_a_lower_bound(table, kind, random):
    table = table.priced({name: random.choice([0, 1, 1, 3, "0.5", 100]) for name in table.names})
    run = begun(Reduction(table, Preserve(kind)))
    bound = run.reduction.price(run.covering_bound())
    assert all(bound <= sum(map(table.prices.get, each)) for each in all_reducts(table, kind))


def test_search_is_right_when_it_must_forget_entries():
    table = random_table(400, 20, 4)
    run = begun(Reduction(table))
    cramped = BudgetSearch(run)
    cramped.most_edges = FEWEST_SETS_HELD
    cramped.advance()
    assert run.evidence.has_forgotten
    assert run.lower == run.upper == reduct(table).value
