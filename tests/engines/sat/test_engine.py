from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.sat.engine import SolverEngine
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Deadline, Stopped
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost, Goal
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import list_table
from tests.engines.sat.test_drivers import Countdown
from tests.oracle import optimum
from tests.strategies import tables

SHAPES = ("depth", "nodes", "leaves")
engines = pytest.mark.parametrize("engine", ["sat", "cpsat"])
orders = st.lists(st.sampled_from(SHAPES), min_size=1, max_size=2, unique=True)


def random_bits(rows, columns, seed=0):
    random = Random(seed)
    cells = [[random.randrange(2) for _ in range(columns)] for _ in range(rows)]
    return exactree.Table(cells, [random.randrange(2) for _ in cells])


@engines
@given(tables(max_rows=20), orders, st.none() | st.integers(0, 4), st.none() | st.integers(0, 20))
def test_solve_matches_brute_force(engine, table, order, depth, nodes):
    caps = {cost: cap for cost, cap in (("depth", depth), ("nodes", nodes)) if cap is not None}
    best = optimum(table, ",".join(order), caps)
    result = exactree.solve(table, ",".join(order), engine=engine, max_depth=depth, max_nodes=nodes)
    assert result.status == ("infeasible" if best is None else "optimal")
    assert best is None or best == tuple(getattr(result.tree, cost) for cost in order)


@engines
@pytest.mark.parametrize("looks", [10, 100])
def test_a_time_out_proves_nothing(engine, looks):
    table = random_bits(40, 8)
    run = Run(Goal(Cost.NODES), checker_for(table), Countdown(looks))
    with pytest.raises(Stopped):
        SolverEngine(EngineName(engine)).run(list_table(table), run)
    assert not run.infeasible
    assert run.lower <= exactree.solve(table, "nodes").value


def test_the_questions_count_against_the_memory_cap_before_they_are_listed():
    random = Random(0)
    rows = [[random.random() for _ in range(100)] for _ in range(50)]
    listing = list_table(exactree.Table(rows, [0, 1] * 25))
    with pytest.raises(OutOfRoom):
        RowSets(listing, Budget(Deadline(), memory=2**20).hold)
    assert "questions" not in vars(listing)


@engines
def test_the_memory_cap_ends_a_run_with_its_tree(engine):
    result = exactree.solve(random_bits(400, 1000), "nodes", engine=engine, memory=1)
    assert (result.status, result.stopped) == ("feasible", "memory-limit")
    assert result.lower_bound < result.value == result.tree.nodes


@engines
@pytest.mark.parametrize(
    ("name", "minimize", "values"),
    [("zoo", "depth,nodes", (4, 17)), ("teeth", "leaves", (23,)), ("cars", "depth", (6,))],
)
def test_reference_tables(reference_data, engine, name, minimize, values):
    result = exactree.solve(reference_data / "tables" / f"{name}.csv", minimize, engine=engine)
    assert result.status == "optimal"
    assert values == tuple(getattr(result.tree, cost) for cost in minimize.split(","))
