from itertools import product
from random import Random

import numpy as np
import pytest

import exactree
from exactree.engines.witness import normal_forms, symmetry
from exactree.engines.witness.normal_forms import Subtable, literals_per_colour, normal_form
from exactree.runtime.budget import completed
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal
from exactree_models.listing import list_table
from tests.differential.symmetry import symmetric_table, symmetry_first
from tests.oracle import COSTS, optimum


def subtable_of(table):
    columns = [table.feature_codes(index) for index in range(len(table.features))]
    cells = np.array([*columns, table.decision.codes], np.int32).T.copy()
    return Subtable(cells, np.ones(len(cells), np.int64), np.ones(len(columns), np.int64))


def renamed(table, rng):
    *replies, labels = (rng.permutation(column.max() + 1)[column] for column in table.cells.T)
    cells = rng.permutation(np.array([*rng.permutation(replies), labels], np.int32).T)
    return Subtable(cells.copy(), table.weights, table.prices)


@pytest.fixture
def searches(monkeypatch):
    """The searches over normal forms that were started."""
    started, work = [], symmetry.ClassSearch.work
    monkeypatch.setattr(
        symmetry.ClassSearch, "work", lambda self: started.append(self) or work(self)
    )
    return started


@pytest.mark.parametrize("family", ["sorting", "majority", "monotone"])
def test_renaming_keeps_the_normal_form(family):
    table, rng = subtable_of(exactree.generate(family)), np.random.default_rng(0)
    assert {normal_form(renamed(table, rng))[0] for _ in range(20)} == {normal_form(table)[0]}


def test_forms_differ_by_a_weight_or_a_price():
    table = subtable_of(exactree.generate("majority"))
    heavier = Subtable(table.cells, 2 * table.weights, table.prices)
    dearer = Subtable(table.cells, table.weights, 2 * table.prices)
    assert normal_form(heavier)[0] != normal_form(table)[0] != normal_form(dearer)[0]


def test_copies_of_a_column_are_no_symmetry():
    cells = np.random.default_rng(0).integers(0, 2, (60, 12), np.int32)
    copies = np.hstack([cells[:, :-1], 1 - cells[:, :-1], cells])
    assert literals_per_colour(Subtable(copies, np.ones(60, np.int64), np.ones(33, np.int64))) == 1


@pytest.mark.parametrize("cost", COSTS)
def test_colours_and_hashes_that_all_collide_cost_only_time(cost, monkeypatch):
    def one_colour(cells, weights, prices, breaks_ties):
        return np.zeros(len(weights)), np.zeros(len(prices)), 1

    monkeypatch.setattr(normal_forms, "_colours", one_colour)
    monkeypatch.setattr(Subtable, "__hash__", lambda self: 0)
    with symmetry_first() as finished:
        for seed in range(25):
            table = symmetric_table(Random(seed), [(4, 2), (2, 4)])
            assert (exactree.solve(table, cost).value,) == optimum(table, cost), seed
    assert set(finished) == {True}


def test_sorting_seven_elements_takes_a_few_hundred_classes(searches):
    cells = renamed(subtable_of(exactree.generate("sorting", n=7)), np.random.default_rng(0)).cells
    with symmetry_first() as finished:
        result = exactree.solve(exactree.Table(cells[:, :-1], cells[:, -1]), "average-depth")
    assert (finished, result.status, result.total_path_length) == ([True], "optimal", 62416)
    assert 100 < len(searches[0]._classes) < 500


def test_the_fewest_nodes_of_a_majority_are_proved():
    result = exactree.solve(exactree.generate("majority", n=13), "nodes")
    assert (result.status, result.value) == ("optimal", 6863)  # 2 C(14, 7) - 1


def test_a_table_without_symmetry_is_left_to_the_witness_search(searches):
    cells = np.random.default_rng(0).integers(0, 2, (60, 12))
    table = exactree.Table(cells[:, :-1], cells[:, -1], conflicts="majority")
    listing = list_table(table)
    run = Run(Goal(Cost.NODES), None, Deadline())
    assert (list(symmetry.work(listing, run)), searches) == ([], [])


def test_it_gives_up_at_the_root_where_only_the_colours_tie(searches):
    cells = list(product(range(2), repeat=8))
    table = exactree.Table(cells, np.random.default_rng(0).permutation(256) % 2)
    run = Run(Goal(Cost.NODES), None, Deadline())
    completed(symmetry.work(list_table(table), run))
    assert len(searches[0]._classes) == 1 + 2 * 8


def test_without_room_for_the_classes_it_claims_nothing(searches):
    listing = list_table(exactree.generate("sorting", n=7))
    run = Run(Goal(Cost.AVERAGE_DEPTH), None, Deadline(), Settings(memory=24))
    completed(symmetry.work(listing, run))
    assert (len(searches), run.lower, run.best, run.deadline.reason) == (1, 0, None, "finished")
