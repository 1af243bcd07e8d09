from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.sat.backends import Backend
from exactree.engines.sat.lns import improve
from exactree.engines.sat.tree_models import PlaceModel, RowModel
from exactree.runtime.budget import completed
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import EngineName, Run
from exactree_models.costs import Cost, Goal
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import RowSets
from exactree_models.listing import list_table
from tests.oracle import front, optimum
from tests.strategies import tables

SHAPES = ("depth", "nodes", "leaves")
engines = pytest.mark.parametrize("engine", ["sat", "cpsat"])
orders = st.lists(st.sampled_from(SHAPES), min_size=1, max_size=2, unique=True)


def backend_for(engine):
    return Backend.of(EngineName(engine), Deadline())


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
@pytest.mark.parametrize("model", ["rows", "places"])
@given(tables(max_rows=9), orders, st.randoms())
def test_each_model_decides_caps_at_the_edge(engine, model, table, costs, random):
    sets, backend = RowSets(list_table(table)), backend_for(engine)
    if sets.is_settled(sets.everything):
        return
    edge = random.choice(front(table, costs))
    for tighter in (None, *costs):
        caps = {Cost(c): cap - (c == tighter) for c, cap in zip(costs, edge, strict=True)}
        if model == "rows":
            plan = completed(RowModel(sets, backend).decide(caps))
        else:
            places = completed(backend.explore(Places(sets, caps.get(Cost.DEPTH))))
            plan = completed(PlaceModel(places, caps, backend).decide())
        assert (plan is None) == (tighter is not None)
        if plan is not None:
            verdict = checker_for(table)(sets.tree(plan))
            assert verdict.valid and Goal(caps=caps).admits(verdict.costs)


@engines
@pytest.mark.parametrize("cost", [Cost.DEPTH, Cost.NODES])
def test_improving_mends_a_poor_tree(engine, cost):
    table = random_bits(30, 12)
    sets = RowSets(list_table(table))
    poor = sets.listing.grow(lambda _, path: len(path))
    run = Run(Goal(cost), checker_for(table), Deadline())
    for _ in improve(sets, sets.plan(poor), {}, run, backend_for(engine)):
        if run.best and run.upper < getattr(poor, cost) - 1:
            return
    pytest.fail("the tree never got better")


@engines
def test_a_time_out_proves_nothing(engine):
    result = exactree.solve(random_bits(200, 30), "nodes", engine=engine, time_limit=0.3)
    assert (result.status, result.stopped) in [(s, "time-limit") for s in ("feasible", "unknown")]
    assert result.tree is None or result.lower_bound < result.value == result.tree.nodes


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
