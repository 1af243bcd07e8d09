from random import Random

import pytest

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.plans import numbered_answers, planned_tree
from exactree.engines.witness.numbers import boxes, driver
from exactree.engines.witness.numbers.annealer import Annealer
from exactree.engines.witness.objective import Objective
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal
from exactree_models.listing import list_table
from tests.differential.numbers import measurements as drawn_table
from tests.oracle import optimum

SIZES = [Cost.NODES, Cost.LEAVES]


def measurements(seed, rows, numbers=3):
    return drawn_table(Random(seed), rows, numbers)


def checked_cost(table, listing, plan, cost):
    tree = planned_tree(listing, numbered_answers(listing)[0], plan, Deadline())
    verdict = checker_for(table)(tree)
    assert verdict.valid
    return verdict.costs[cost]


def by_boxes(table, cost, **settings):
    """The search alone, with no first tree. Its bound must meet the tree that it finds."""
    listing, run = list_table(table), Run(Goal(cost), checker_for(table), Deadline())
    run.settings = Settings(**settings)
    workers = boxes.BoxWorkers(listing, int(cost is Cost.NODES), run)
    plan, least = workers.plan_below(2 * len(table), Budget(run.deadline))
    assert workers.bound == least == checked_cost(table, listing, plan, cost)
    return least


def by_bitsets(table, cost, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr(driver, "FEWEST_THRESHOLDS", 10**9)
        return exactree.solve(table, cost, **options)


@pytest.mark.parametrize("cost", SIZES)
def test_the_search_agrees_with_brute_force(cost):
    for seed in range(60):
        table = measurements(seed, rows=6 + seed % 7, numbers=1 + seed % 3)
        assert (by_boxes(table, cost),) == optimum(table, cost.value, {}), seed


@pytest.mark.parametrize("cost", SIZES)
@pytest.mark.parametrize("seed", range(9))
def test_tiny_tiers_and_threads_change_no_optimum(cost, seed, monkeypatch):
    monkeypatch.setattr(boxes, "FIRST_TIER_WORDS", 1)
    monkeypatch.setattr(boxes, "MOST_TIER_WORDS", 2)
    monkeypatch.setattr(boxes, "SPARE_TIERS", 6)
    table = measurements(seed, rows=30)
    assert by_boxes(table, cost, workers=1 + seed % 3) == by_bitsets(table, cost, monkeypatch).value


@pytest.mark.parametrize("numbers", [15, 16, 17, 33])
def test_the_last_feature_of_a_vector_is_found(numbers):
    cells = [[Random(f"{row} {at}").random() for at in range(numbers)] for row in range(130)]
    table = exactree.Table(cells, [(row[0] < 0.5) ^ (row[-1] < 0.4) for row in cells])
    assert by_boxes(table, Cost.NODES) == 7


@pytest.mark.parametrize("cost", SIZES)
def test_annealing_alone_finds_the_best_tree_of_a_small_table(cost):
    for seed in range(12):
        table = measurements(seed, rows=16)
        listing, run = list_table(table), Run(Goal(cost), checker_for(table), Deadline())
        annealer, least = Annealer(Objective(listing, (cost,), None), run), by_boxes(table, cost)
        assert annealer.cool(10**7, least) == least, seed
        assert checked_cost(table, listing, annealer.plan(), cost) == least


@pytest.mark.parametrize("seed", range(6))
def test_short_rounds_caps_and_pairs_give_what_the_bitsets_give(seed, monkeypatch):
    monkeypatch.setattr(driver, "FIRST_ROUND", 16)
    monkeypatch.setattr(driver, "FEWEST_THRESHOLDS", 1)
    monkeypatch.setattr(driver, "THRESHOLDS_PER_FEATURE", 0)
    table = measurements(seed, rows=22)
    nodes, leaves = by_boxes(table, Cost.NODES), by_boxes(table, Cost.LEAVES)
    for minimize, caps in [
        ("nodes", {}),
        ("nodes", {"max_nodes": nodes - 1}),
        ("leaves", {"max_nodes": nodes}),
        ("nodes", {"max_leaves": leaves - 1}),
        ("leaves,depth", {}),
    ]:
        ours = exactree.solve(table, minimize, **caps)
        theirs = by_bitsets(table, minimize, monkeypatch, **caps)
        assert (ours.status, ours.bounds) == (theirs.status, theirs.bounds)


def test_a_certified_run_proves_the_same_size():
    table = measurements(1, rows=20)
    result = exactree.solve(table, "nodes", certify=True)
    assert (result.certified, result.value) == (True, by_boxes(table, Cost.NODES))


def test_a_sample_in_which_no_number_varies_is_searched_by_its_categories():
    cells = [[category, 0] for category in "abc"] + [["a", 1 + at / 2] for at in range(40)]
    listing = list_table(exactree.Table(cells, [row[0] for row in cells]))
    sample = listing.subset((listing.codes[:, 1] == 0).nonzero()[0])
    run = Run(Goal(Cost.NODES), None, Deadline())
    workers = boxes.BoxWorkers(sample, 1, run)
    plan, least = workers.plan_below(10, Budget(run.deadline))
    assert len(plan) == least == workers.bound == 4
