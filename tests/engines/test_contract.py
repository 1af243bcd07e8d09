"""What every engine promises, whatever is behind it."""

import os
import signal
import threading
from dataclasses import replace
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import exactree
from exactree.api import routes
from exactree.api.routes import OnListing, OnRows, OnRules
from tests.differential.drawing import sampled_system
from tests.oracle import Plain, optimum
from tests.strategies import systems, tables

EXACT = ["search", "sat", "cpsat"]
ENGINES = [*EXACT, "greedy", "auto"]
SHAPES = ["depth", "nodes", "leaves"]
GOALS = [*SHAPES, *(f"{a},{b}" for a in SHAPES for b in SHAPES if a != b)]
CAPS = st.fixed_dictionaries({}, optional={"depth": st.integers(0, 4), "nodes": st.integers(0, 15)})


def noise(rows, bits, seed=0):
    rng = Random(seed)
    cells = [[rng.getrandbits(1) for _ in range(bits)] for _ in range(rows)]
    return exactree.Table(cells, [rng.getrandbits(1) for _ in range(rows)])


def solve_within(table, minimize, caps, engine):
    return exactree.solve(
        table, minimize, engine=engine, max_depth=caps.get("depth"), max_nodes=caps.get("nodes")
    )


def name_of(route):
    subject = {OnRules: "rules", OnListing: "listing", OnRows: "rows"}[type(route.engine)]
    return f"{route.engine.load.__name__[1:]} on {subject}"


def each_engine(*tables_of_routes):
    """One route for each engine and subject in the tables, so a new row is tested by itself."""
    found = {name_of(route): route for table in tables_of_routes for route in table}
    return pytest.mark.parametrize("route", found.values(), ids=found)


def solve_by(route, problem, minimize, **options):
    """The result of one route, whether or not `auto` would take it."""
    with patch("exactree.api.routing.routes_for", return_value=[replace(route, when=None)]):
        try:
            return exactree.solve(problem, minimize, engine=route.name, **options)
        except exactree.InputError as error:
            assert "does not handle" in str(error)
            reject()


def problems_for(route):
    if name_of(route) == "sampled on rules":
        return st.integers(0, 2**32).map(lambda seed: sampled_system(Random(seed)))
    rules = systems(features=3, rules=5, numbers=0.2).filter(lambda s: s.input_count <= 40)
    return rules if isinstance(route.engine, OnRules) else rules | tables(priced=True)


def assert_true_claims(route, result, least, **tolerance):
    """`least` is the optimum, or None if no tree is within the caps."""
    if least is None:
        assert result.status in ("infeasible", "unknown")
    else:
        assert result.lower_bound <= least
        assert result.value is None or least <= result.value
    if result.tree is not None:
        assert exactree.verify(result.problem, result.tree, **tolerance).valid
    # The symbolic engine is exact only for some goals, and is the last resort for the others.
    if route.name != "greedy" and name_of(route) != "symbolic on rules":
        assert result.status in ("optimal", "infeasible")


@each_engine(routes.DDT_OF_RULES)
@given(st.data(), st.none() | st.integers(0, 3))
def test_every_engine_for_deterministic_trees_is_right(route, data, max_depth):
    problem = data.draw(problems_for(route))
    has_weights = isinstance(problem, exactree.Table) or problem.is_uniform
    costs = [*SHAPES, "cost", *["average-depth", "average-cost"] * has_weights]
    if name_of(route) == "sampled on rules":
        costs = ["average-depth", "average-cost"]
    cost = data.draw(st.sampled_from(costs))
    result = solve_by(route, problem, cost, max_depth=max_depth)
    [least] = optimum(problem, cost, {} if max_depth is None else {"depth": max_depth}) or [None]
    assert_true_claims(route, result, least)


@each_engine(routes.WITH_ERRORS)
@given(
    tables(max_rows=12, priced=True),
    st.sampled_from(["errors", "errors", *SHAPES]),
    st.fixed_dictionaries({}, optional={"depth": st.integers(0, 3), "leaves": st.integers(0, 5)}),
    st.integers(0, 3),
    st.sampled_from([1, 1, 2, 3]),
)
def test_every_engine_for_errors_is_right(route, table, cost, caps, max_errors, min_leaf):
    caps = caps if cost == "errors" else {**caps, "errors": max_errors}
    options = {f"max_{name}": cap for name, cap in caps.items()}
    result = solve_by(route, table, cost, min_leaf=min_leaf, **options)
    [least] = Plain.of(table).with_leaves(min_leaf=min_leaf).optimum(cost, caps) or [None]
    assert_true_claims(route, result, least, max_errors="100%")


@each_engine(routes.NDT_OF_FEW_INPUTS, routes.NDT_OF_MANY_INPUTS)
@given(st.data(), st.none() | st.integers(0, 3))
def test_every_engine_for_nondeterministic_trees_is_right(route, data, max_depth):
    problem = data.draw(problems_for(route))
    result = solve_by(route, problem, "depth", tree="ndt", max_depth=max_depth)
    least = Plain.of(problem).ndt_depth()
    assert_true_claims(route, result, least if max_depth is None or least <= max_depth else None)


@each_engine(routes.WITH_HYPOTHESES)
@given(tables(numbers=False), st.sampled_from(["both", "both-proper"]), st.sampled_from(SHAPES))
def test_hypotheses_beside_attributes_never_make_a_tree_worse(route, table, queries, cost):
    result = solve_by(route, table, cost, queries=queries)
    least = exactree.solve(table, cost, queries=queries).value
    assert least <= optimum(table, cost)[0]
    assert_true_claims(route, result, least)


@pytest.mark.parametrize("engine", EXACT)
@given(tables(), st.sampled_from(GOALS), CAPS)
def test_agrees_with_brute_force(engine, table, minimize, caps):
    result, expected = solve_within(table, minimize, caps, engine), optimum(table, minimize, caps)
    if expected is None:
        assert (result.status, result.tree, result.value) == ("infeasible", None, None)
    else:
        assert result.status == "optimal"
        assert tuple(bounds.value for bounds in result.bounds) == expected
        assert tuple(bounds.lower_bound for bounds in result.bounds) == expected
        shape = result.tree.depth, result.tree.nodes, result.tree.leaves
        assert shape == (result.depth, result.nodes, result.leaves)


@given(tables(), st.sampled_from(GOALS), CAPS)
def test_greedy_claims_only_what_holds(table, minimize, caps):
    result, expected = solve_within(table, minimize, caps, "greedy"), optimum(table, minimize, caps)
    if result.status == "infeasible":
        assert expected is None
    elif result.status == "optimal":
        assert tuple(bounds.value for bounds in result.bounds) == expected
    elif result.status == "feasible":
        assert result.lower_bound <= expected[0] <= result.value
    else:
        assert caps


@pytest.mark.parametrize("seed", range(3))
def test_exact_engines_agree_past_brute_force(seed):
    table = noise(24, 9, seed)
    results = [exactree.solve(table, "depth", engine=engine) for engine in EXACT]
    assert {(result.status, result.value) for result in results} == {("optimal", results[0].value)}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "table",
    [
        exactree.Table([["a", "b"]], ["yes"]),
        exactree.Table([["a"], ["b"]], ["yes", "yes"]),
        exactree.Table([[], []], ["yes", "yes"]),
    ],
    ids=["one row", "one decision", "no condition"],
)
def test_a_certain_answer_is_a_single_leaf(engine, table):
    result = exactree.solve(table, "nodes", engine=engine)
    assert (result.status, result.value, result.depth) == ("optimal", 1, 0)
    assert exactree.solve(table, engine=engine, max_nodes=0).tree is None


@pytest.mark.parametrize("engine", EXACT)
def test_a_time_limit_leaves_a_valid_tree_and_a_bound(engine, monkeypatch):
    """The clock stands until there is a tree, and again once the time is up.

    So the engine is never ended by force: it has to see the deadline itself.
    """
    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("exactree.runtime.deadline.time", clock)

    def use_up_the_time(bounds):
        clock.now += 100 * (bounds.value is not None)

    table = noise(400, 40)
    result = exactree.solve(table, "nodes", engine=engine, time_limit=60, progress=use_up_the_time)
    assert (result.status, result.stopped) == ("feasible", "time-limit")
    assert 3 <= result.lower_bound < result.value
    assert exactree.verify(table, result.tree).valid


@pytest.mark.parametrize("engine", ENGINES)
def test_a_time_out_is_never_a_tree_or_a_false_no(engine):
    parity = exactree.generate("parity", n=10)
    result = exactree.solve(parity, engine=engine, max_depth=9, time_limit=0)
    assert result.status in ("infeasible", "unknown")
    roomy = exactree.solve(noise(400, 40), engine=engine, max_depth=9, time_limit=0)
    assert roomy.status in ("feasible", "unknown")


@pytest.mark.parametrize("engine", EXACT)
def test_ctrl_c_returns_the_best_so_far_and_solving_goes_on(engine):
    pressed = threading.Event()

    def press_once_there_is_a_tree(bounds):
        if bounds.value is not None and not pressed.is_set():
            pressed.set()
            os.kill(os.getpid(), signal.SIGINT)

    table = noise(400, 40)
    result = exactree.solve(table, "nodes", engine=engine, progress=press_once_there_is_a_tree)
    assert (result.status, result.stopped) == ("feasible", "interrupted")
    assert exactree.solve(noise(10, 5), engine=engine).status == "optimal"


@pytest.mark.parametrize("engine", ENGINES)
def test_one_worker_repeats_its_tree(engine):
    first, second = (exactree.solve(noise(16, 7), "depth", engine=engine) for _ in range(2))
    assert first.tree == second.tree
