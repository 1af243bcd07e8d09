"""What every engine promises, whatever is behind it."""

import os
import signal
import threading
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from tests.oracle import optimum
from tests.strategies import tables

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


@pytest.mark.parametrize("engine", ENGINES)
def test_a_time_limit_leaves_a_valid_tree_and_a_bound(engine):
    table = noise(400, 40)
    result = exactree.solve(table, "nodes", engine=engine, time_limit=0.3)
    assert result.status == "feasible"
    assert result.stopped == ("finished" if engine == "greedy" else "time-limit")
    assert 3 <= result.lower_bound < result.value
    assert exactree.verify(table, result.tree).valid


@pytest.mark.parametrize("engine", ENGINES)
def test_a_time_out_is_never_a_tree_or_a_false_no(engine):
    parity = exactree.generate("parity", n=10)
    result = exactree.solve(parity, engine=engine, max_depth=9, time_limit=0.2)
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

    result = exactree.solve(
        noise(400, 40), "nodes", engine=engine, progress=press_once_there_is_a_tree, time_limit=60
    )
    assert (result.status, result.stopped) == ("feasible", "interrupted")
    assert exactree.solve(noise(10, 5), engine=engine).status == "optimal"


@pytest.mark.parametrize("engine", ENGINES)
def test_one_worker_repeats_its_tree(engine):
    first, second = (exactree.solve(noise(16, 7), "depth", engine=engine) for _ in range(2))
    assert first.tree == second.tree
