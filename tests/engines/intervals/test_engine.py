import tracemalloc
from math import inf

import numpy as np
import pytest

import exactree
from exactree.engines import pareto, thresholds
from exactree.engines.intervals import engine
from exactree.engines.subtables.graph import Subtables

ROWS = 1200


def planted(rows=ROWS):
    """Three numbers that all differ. x0 tells which of x1 and x2 decides, and x3 is idle."""
    cells = np.argsort(np.random.default_rng(0).random((4, rows))).T + 0.5
    is_low = cells < np.multiply(rows, [0.5, 0.3, 0.6, 0.5])
    decisions = np.where(is_low[:, 0], is_low[:, 1], ~is_low[:, 2])
    return exactree.Table(cells, decisions.astype(int), ["x0", "x1", "x2", "x3"])


@pytest.mark.parametrize(
    "options",
    [
        {"minimize": "depth"},
        {"minimize": "depth,nodes"},
        {"minimize": "errors", "max_depth": 2},
        {"minimize": "errors", "max_depth": 1, "margin": 3, "min_leaf": 5},
        {"minimize": "leaves", "max_depth": 2},
    ],
    ids=str,
)
def test_intervals_count_the_trees_that_all_subtables_count(options, monkeypatch):
    def found(many):
        monkeypatch.setattr(thresholds, "MANY_THRESHOLDS", many)
        monkeypatch.setattr(thresholds, "SOME_THRESHOLDS", many)
        result = exactree.solve(planted(50), count=True, **options)
        return result.count, result.always_asked, result.never_asked

    assert found(0) == (listed := found(2**20))
    assert listed[0]


def test_many_thresholds_take_less_memory_than_a_bitset_each():
    table, rows = planted(8000), 8000
    exactree.solve(planted(), count=True)  # Loading the kernels is not to count.
    tracemalloc.start()
    result = exactree.solve(table, all=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [tree.nodes for tree in result.trees] == [7] * result.count
    assert (result.always_asked, result.never_asked) == (("x0", "x1", "x2"), ("x3",))
    assert peak < 4 * rows * rows // 8 // 3


def test_a_prerequisite_takes_a_node_of_its_own():
    result = exactree.solve(planted(), "depth", before=[("x3", "x0")])
    assert (result.status, result.value) == ("optimal", 3)


def test_a_price_after_the_depth():
    result = exactree.solve(planted(), "depth,cost", costs={"x0": 2, "x1": 3, "x2": 5})
    assert (result.status, result.cost("cost")) == ("optimal", 7)


def test_a_shallow_tree_gets_a_try_before_the_witness_search_has_ended(monkeypatch):
    def endless(listing, run):
        run.offer(shallowest)
        yield engine.EFFORT_BEFORE_TRY + 1
        pytest.fail("the try has not settled the run")

    shallowest = exactree.solve(planted()).strategy
    monkeypatch.setattr(engine.witness, "work", endless)
    result = exactree.solve(planted(), "average-depth")
    assert (result.status, result.value) == ("optimal", 2)


def test_a_front_is_proved_point_by_point():
    front = exactree.pareto(planted(), "nodes,average-depth")
    assert (front.status, [point.values for point in front.points]) == ("optimal", [(7, 2)])


def test_a_full_memory_leaves_a_lower_bound_on_the_count():
    result = exactree.solve(planted(), margin=1, count=True, memory=3)
    assert (result.status, result.stopped, result.count) == ("optimal", "memory-limit", None)
    assert result.count_lower_bound >= 1


@pytest.mark.parametrize(("depth", "status"), [(1, "infeasible"), (2, "optimal")])
def test_a_price_under_a_cap_on_depth(depth, status):
    assert exactree.solve(planted(), "cost", max_depth=depth).status == status


def test_no_time_goes_to_the_table_without_a_number_that_must_wait(monkeypatch):
    monkeypatch.setattr("exactree.api.preparations.best_of", lambda *_: pytest.fail("it is hard"))
    assert exactree.solve(planted(), "nodes", before=[("x3", "x0")]).value == 8


def test_a_try_among_some_thresholds_needs_no_list_of_subtables(monkeypatch):
    monkeypatch.setattr(Subtables, "rounds", lambda *_: pytest.fail("they are listed"))
    assert exactree.solve(planted(200), count=True).count
    assert exactree.solve(planted(200), "nodes", before=[("x3", "x0")]).value == 8


@pytest.mark.parametrize("limit", ["subtables", "memory"])
def test_the_subtables_go_on_after_a_try_that_fails(limit, monkeypatch):
    def found():
        counted = exactree.solve(planted(40), count=True)
        ordered = exactree.solve(planted(40), "nodes", before=[("x3", "x0")])
        return counted.count, counted.stopped, ordered.status, ordered.value

    expected = found()
    if limit == "subtables":
        monkeypatch.setattr(thresholds, "MOST_SUBTABLES_OF_TRY", 1)
    else:
        monkeypatch.setattr("exactree.engines.intervals.floors.ITEMS_PER_BOX", 2**40)
    assert found() == expected
    assert expected[1:3] == ("finished", "optimal")


def test_a_front_among_some_thresholds_is_tried_point_by_point(monkeypatch):
    def short_list(search, listing, most_subtables):
        assert most_subtables == pareto.SUBTABLES_BEFORE_DEPTHS
        return False

    monkeypatch.setattr(pareto.FrontSearch, "_list", short_list)
    monkeypatch.setattr(pareto, "SECONDS_OF_TRY", inf)
    front = exactree.pareto(planted(200), "nodes,average-depth", time_limit=None)
    assert (front.status, [point.values for point in front.points]) == ("optimal", [(7, 2)])
