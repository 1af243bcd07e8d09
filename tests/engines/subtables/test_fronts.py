from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import generate
from exactree.checker.trees import checker_for_goal
from exactree.engines.subtables import fronts as engine
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal, LeafRules, Uncertainty
from exactree_models.errors import LimitError
from exactree_models.listing import list_table
from exactree_models.table import Table
from tests import oracle
from tests.strategies import tables


def ran(table, cost, caps=None, rules=None, *, errors=False, **settings):
    goal = Goal(Cost(cost), caps or {}, leaf_rules=rules or LeafRules(), allows_errors=errors)
    run = Run(goal, checker_for_goal(table, goal), Deadline(), Settings(**settings))
    engine.run(list_table(table), run)
    return run


@settings(max_examples=200)
@given(
    tables(priced=True),
    st.permutations(list(map(Cost, oracle.COSTS))),
    st.integers(0, 2),
    st.randoms(),
)
def test_any_cost_under_any_caps_matches_brute_force(table, costs, capped, rng):
    cost, *others = costs[: capped + 1]
    vector = rng.choice(oracle.front(table, (cost, *others)))
    slacks = [0, 0, 0, 1, Fraction(1, 3), Fraction(-1, 7)]
    caps = {other: at + rng.choice(slacks) for other, at in zip(others, vector[1:], strict=True)}
    expected, run = oracle.optimum(table, cost, caps), ran(table, cost, caps)
    assert run.finished
    assert (run.upper, run.infeasible) == (expected and expected[0], expected is None)


@settings(max_examples=200)
@given(tables(priced=True), st.booleans(), st.randoms(use_true_random=True))
def test_errors_and_rules_for_leaves_match_brute_force(table, errors, rng):
    names = [*oracle.COSTS, *oracle.ERROR_COSTS * (3 * errors)]
    cost, *others = dict.fromkeys(map(Cost, rng.sample(names, 3)))
    rules = LeafRules(
        price=rng.choice([0, Fraction(2, 3), 2]),
        least_rows=rng.choice([1, 1, 2, 3]),
        uncertainty=rng.choice([None, *Uncertainty]) if errors else None,
        alpha=Fraction(rng.randrange(4), 5),
    )
    plain = oracle.Plain.of(table)._replace(leaf_rules=rules, allows_errors=errors)
    _, *near = rng.choice(plain.front((cost, *others)) or [[2] * (1 + len(others))])
    caps = {other: at + rng.choice([-1, 0, 0, 1]) for other, at in zip(others, near, strict=True)}
    expected, run = plain.optimum(cost, caps), ran(table, cost, caps, rules, errors=errors)
    assert run.finished
    assert (run.upper, run.infeasible) == (expected and expected[0], expected is None)


def test_only_the_subtables_within_a_cap_on_depth_are_listed():
    table = generate("random-table", rows=200, n=40)
    assert ran(table, "errors", {Cost.DEPTH: 2}, errors=True, memory=4).finished


def test_a_full_memory_leaves_a_true_bound_on_errors():
    table, caps = generate("tic-tac-toe"), {Cost.LEAVES: 20}
    tight = ran(table, "errors", caps, errors=True, memory=1)
    assert tight.deadline.reason is Stop.MEMORY_LIMIT
    assert not tight.finished
    assert tight.lower <= ran(table, "errors", caps, errors=True).lower


def test_a_number_is_paid_for_once_on_a_path():
    table = Table([[0.5], [1.5], [2.5], [3.5]], "abab", ["kg"]).priced({"kg": 5})
    assert [ran(table, cost).upper for cost in ("depth", "cost", "average-cost")] == [2, 5, 5]


@pytest.mark.parametrize(("n", "rows", "total"), [(4, 24, 112), (5, 120, 832), (6, 720, 6896)])
def test_total_path_length_of_sorting(n, rows, total):
    run = ran(generate("sorting", n=n), "average-depth")
    assert run.lower == run.upper == Fraction(total, rows)


def test_a_full_memory_proves_a_bound_and_refutes_nothing():
    run = ran(generate("tic-tac-toe"), "nodes", {Cost.DEPTH: 9}, memory=1)
    assert run.deadline.reason is Stop.MEMORY_LIMIT
    assert not run.infeasible
    assert 3 < run.lower < 244


def test_a_cap_on_depth_is_refuted_without_listing_every_subtable():
    table = generate("random-table", rows=200, n=40)
    assert ran(table, "leaves", {Cost.DEPTH: 2}, memory=50).infeasible


def test_costs_that_could_overflow_are_refused():
    table = Table([[0, 0], [1, 1]], "ab", weights=[2**52, 1]).priced({"f1": 10**6})
    with pytest.raises(LimitError, match="round the prices or the weights"):
        ran(table, "average-cost")
