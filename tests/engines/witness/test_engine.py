from fractions import Fraction
from itertools import permutations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.subtables import fronts as all_subtables
from exactree.engines.witness import engine, gap
from exactree.engines.witness import workers as threads
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal
from exactree_models.listing import list_table
from tests.engines.test_contract import CAPS, noise, solve_within
from tests.oracle import COSTS, optimum
from tests.strategies import random_table, tables

GOALS = [*COSTS, *map(",".join, permutations(COSTS, 2))]


@settings(max_examples=400)
@given(tables(priced=True, max_rows=18), st.sampled_from(GOALS), CAPS)
def test_every_cost_and_pair_agrees_with_brute_force(table, minimize, caps):
    result, expected = solve_within(table, minimize, caps, "search"), optimum(table, minimize, caps)
    assert result.status == ("infeasible" if expected is None else "optimal")
    assert expected is None or tuple(bounds.value for bounds in result.bounds) == expected


def by_all_subtables(table, cost):
    run = Run(Goal(Cost(cost)), checker_for(table), Deadline())
    all_subtables.run(list_table(table), run)
    assert run.finished
    return run.upper


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("seed", range(8))
def test_tiny_memory_short_rounds_and_threads_change_no_optimum(cost, seed, monkeypatch):
    monkeypatch.setattr(gap, "QUICK_LOOK", 4)
    monkeypatch.setattr(gap, "FIRST_ROUND", 16)
    monkeypatch.setattr(threads, "SHARED_EFFORT", 1)
    monkeypatch.setattr(threads, "EFFORT_PER_ENTRY", 2 if seed % 2 else 64)
    table = random_table(Random(seed), max_rows=150, max_features=9, numbers=False, priced=True)
    result = exactree.solve(table, cost, memory=2, workers=1 + seed % 3)
    assert (result.status, result.value) == ("optimal", by_all_subtables(table, cost))


@pytest.mark.parametrize("rows", [63, 64, 65, 127, 128, 129])
@pytest.mark.parametrize("cost", ["depth", "nodes", "average-depth"])
def test_rows_around_a_word_boundary(rows, cost):
    rng = Random(rows)
    cells = [[number >> bit & 1 for bit in range(8)] for number in rng.sample(range(256), rows)]
    table = exactree.Table(cells, [rng.randrange(3) for _ in cells])
    assert exactree.solve(table, cost).value == by_all_subtables(table, cost)


@pytest.mark.parametrize("features", [63, 64, 65, 127, 128, 129])
def test_the_last_question_of_a_word_is_found(features):
    cells = [[Random(f"{row} {at}").getrandbits(1) for at in range(features)] for row in range(90)]
    table = exactree.Table(cells, [row[0] ^ row[-1] for row in cells])
    result = exactree.solve(table, "depth,nodes")
    assert (result.status, result.depth, result.nodes) == ("optimal", 2, 7)


@pytest.mark.parametrize("seed", range(5))
def test_order_names_and_repeats_change_no_worst_case(seed):
    rng, table = Random(seed), noise(40, 10, seed)
    order = rng.sample(table.names, len(table.names))
    indices = [*range(len(table)), *rng.choices(range(len(table)), k=20)]
    rng.shuffle(indices)
    rows = [["ba"[int(table.row(index)[name])] for name in order] for index in indices]
    shuffled = exactree.Table(rows, table.decision.codes[indices])
    for cost in ("depth", "nodes"):
        assert exactree.solve(shuffled, cost).value == exactree.solve(table, cost).value


def test_least_depth_then_fewest_leaves_needs_more_than_one_pair_per_subtable():
    truth = "0000010000001101100001110010001100000001000011010111000000010001"
    table = exactree.Table([f"{number:06b}" for number in range(64)], list(truth))
    result = exactree.solve(table, "depth,leaves")
    assert (result.status, result.depth, result.leaves) == ("optimal", 6, 24)


def test_a_number_is_paid_for_once():
    table = exactree.Table([[0.5, "a"], [1.5, "b"], [2.5, "c"], [3.5, "d"]], list("pqrs"))
    result = exactree.solve(table, "cost", costs={"f1": "1.5", "f2": 2})
    assert (result.status, result.value, result.depth) == ("optimal", Fraction(3, 2), 2)


def test_a_table_too_large_for_the_memory_cap_keeps_its_greedy_tree():
    result = exactree.solve(noise(20_000, 200), memory=1)
    assert (result.status, result.stopped) == ("feasible", "memory-limit")


def test_a_long_run_improves_on_the_greedy_tree():
    table = noise(300, 40)
    greedy = exactree.solve(table, "nodes", engine="greedy").value

    def stop_when_better(bounds):
        if bounds.value is not None and bounds.value < greedy:
            raise KeyboardInterrupt

    assert exactree.solve(table, "nodes", progress=stop_when_better).value < greedy


def test_prices_that_would_overflow_are_refused():
    costs = {"f1": "1e-30", "f2": "1e30"}
    with pytest.raises(exactree.LimitError, match="fewer digits"):
        exactree.solve(noise(30, 6), "average-cost", costs=costs)


def test_a_bound_under_one_budget_is_not_used_under_a_larger_one():
    """After a dear question less budget is left than after a cheap one."""
    for seed in range(150):
        rng = Random(seed)
        table = noise(32, 7, seed)
        table = table.priced({name: rng.choice([1, 2, 3, 7]) for name in table.names})
        for point in exactree.pareto(table, "nodes,cost").points:
            nodes, cost = point.values
            assert exactree.solve(table, "cost", max_nodes=nodes).value == cost, seed


def test_the_search_can_be_paused_between_rounds(monkeypatch):
    monkeypatch.setattr(gap, "QUICK_LOOK", 4)
    monkeypatch.setattr(gap, "FIRST_ROUND", 16)
    table = noise(40, 10)
    run = Run(Goal(Cost.NODES), checker_for(table), Deadline())
    least = by_all_subtables(table, "nodes")
    bounds = [run.lower for _ in engine.work(list_table(table), run)]
    assert bounds[0] < least
    assert run.lower == run.upper == least


def test_a_paused_search_that_has_no_room_leaves_the_deadline_running():
    table = noise(20_000, 200)
    run = Run(Goal(Cost.DEPTH), checker_for(table), Deadline(), Settings(memory=1))
    with pytest.raises(OutOfRoom):
        next(engine.work(list_table(table), run))
    assert not run.deadline.expired
