"""The memory cap, from very small to larger than any machine."""

import tracemalloc

import numpy as np
import pytest

import exactree
from exactree.engines.greedy.tables import greedy_tree
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.cpsat_driver import affordable_workers
from exactree.engines.sat.lns import improve
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run, Settings
from exactree_models.costs import Goal
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import list_table
from tests.engines.test_contract import ENGINES, noise


@pytest.mark.parametrize("engine", ENGINES)
def test_a_huge_cap_changes_nothing(engine):
    table = noise(12, 5)
    for function, options in [
        (exactree.solve, {}),
        (exactree.solve, {"tree": "ndt"}),
        (exactree.reduct, {}),
    ]:
        usual = function(table, engine=engine, **options)
        roomy = function(table, engine=engine, memory=2**63, **options)
        assert (roomy.status, roomy.value) == (usual.status, usual.value)


@pytest.mark.parametrize(("memory", "workers"), [(1, 1), (200, 2), (2048, 8)])
def test_cp_sat_takes_only_the_workers_whose_copies_fit(memory, workers):
    formula = Formula()
    formula.several(100_000)
    assert affordable_workers(formula, Settings(workers=8, memory=memory)) == workers


def test_improving_a_tree_holds_no_set_of_rows_for_each_node():
    listing, deadline = list_table(noise(12_000, 24)), Deadline()
    sets, tree = RowSets(listing), greedy_tree(listing, "entropy", deadline)
    run, backend = Run(Goal(), None, deadline), Backend.of(EngineName.SAT, deadline)
    tracemalloc.start()
    try:
        plan = sets.plan(tree)
        next(improve(sets, plan, {}, run, backend))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < tree.nodes * sets.bytes_per_set / 2


def test_thresholds_that_cannot_fit_get_no_sets_of_rows():
    numbers = np.random.default_rng(0).random((4000, 2))
    listing = list_table(exactree.Table(numbers, numbers.sum(axis=1) > 1))
    budget, held = Budget(Deadline(), memory=2**23), []
    with pytest.raises(OutOfRoom):
        RowSets(listing, lambda size: (held.append(size), budget.hold(size)))
    assert len(held) == 1
