"""However soon an exact search stops, its answer is no worse than the greedy engine's."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from math import ceil, log2
from random import Random

import numpy as np
import pytest

import exactree
from exactree.api.routing import Router
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Stop, Stopped
from tests.api.test_easy_problems import ranges
from tests.engines.test_contract import noise


@pytest.fixture
def no_search(monkeypatch):
    """Every exact engine runs out of time at once, before its greedy start."""
    follow = Router._follow

    def follow_only_greedy(router, route, run, before_search):
        if route.name != "greedy":
            before_search()
            run.deadline.stop(Stop.TIME_LIMIT)
            raise Stopped
        follow(router, route, run, before_search)

    monkeypatch.setattr(Router, "_follow", follow_only_greedy)
    monkeypatch.setattr("exactree.api.reserve.OVERTIME_SECONDS", float("inf"))
    monkeypatch.setattr("exactree.runtime.deadline.GRACE_SECONDS", float("inf"))
    monkeypatch.setattr("exactree.runtime.deadline.PATIENCE_SECONDS", float("inf"))


@pytest.mark.parametrize("task", ["all-rules", "first", "majority"])
def test_a_stopped_run_bisects_each_number(tmp_path, no_search, monkeypatch, task):
    monkeypatch.setattr("exactree.engines.greedy.algorithm_u.run", lambda system, run: None)
    system = ranges(tmp_path, rules=60, numbers=5)
    result = exactree.solve(system, task=task)
    assert result.value <= sum(ceil(log2(feature.size)) for feature in system.features)
    rng, answering = Random(1), system.with_task(task)
    for _ in range(20):
        given = {feature.name: rng.randrange(11000) for feature in system.features}
        assert exactree.ask(result, given).answer == answering.answer(answering.codes(given))


@pytest.mark.parametrize("cost", ["depth", "nodes", "average-depth"])
@pytest.mark.parametrize("rows", [40, 1000])
def test_a_stopped_run_is_no_worse_than_greedy(no_search, rows, cost):
    rng = np.random.default_rng(0)
    table = exactree.Table(rng.integers(0, 3, (rows, 12)), rng.integers(0, 3, rows))
    stopped, greedy = exactree.solve(table, cost), exactree.solve(table, cost, engine="greedy")
    assert stopped.stopped == "time-limit"
    assert (stopped.value, stopped.lower_bound) == (greedy.value, greedy.lower_bound)


def test_a_full_box_search_leaves_its_time_to_greedy(tmp_path, monkeypatch):
    def fill(*arguments):
        raise MemoryError

    monkeypatch.setattr("exactree.engines.diagram.engine.plan_states", fill)
    monkeypatch.setattr("exactree.api.reserve.OVERTIME_SECONDS", 0)
    system = ranges(tmp_path, rules=6, numbers=4)
    result = exactree.solve(system, "nodes", task="first")
    assert result.stopped == "memory-limit"
    assert result.value == exactree.solve(system, "nodes", task="first", engine="greedy").value


@pytest.mark.parametrize("reason", [Stop.MEMORY_LIMIT, Stop.SIZE_LIMIT])
def test_an_engine_out_of_room_says_which_limit_it_met(monkeypatch, reason):
    def fill(listing, run):
        raise OutOfRoom(reason)

    monkeypatch.setattr("exactree.engines.witness.engine.run", fill)
    result = exactree.solve(noise(60, 12), "nodes")
    assert (result.status, result.stopped) == ("feasible", reason)


def test_a_finished_run_never_takes_the_tree_of_the_reserve(monkeypatch):
    table = noise(24, 9)
    alone = exactree.solve(table)
    monkeypatch.setattr("exactree.api.reserve.TINY_CELLS", 0)
    monkeypatch.setattr("exactree.api.reserve.MOST_HEAD_START", 0)
    assert exactree.solve(table).tree == alone.tree


def test_a_task_function_is_never_called_from_two_threads_at_once():
    alone = threading.Lock()

    def parity(values):
        assert alone.acquire(blocking=False)
        threading.Event().wait(1e-4)  # Lets the other thread run.
        alone.release()
        return sum(values) % 2

    system = exactree.RuleSystem([], dict.fromkeys("abcde", (0, 1)), task=parity)
    with ThreadPoolExecutor(2) as threads:
        assert [result.value for result in threads.map(exactree.solve, [system] * 2)] == [5, 5]


def test_a_system_with_a_task_function_can_be_pickled():
    system = exactree.RuleSystem([], {"a": (0, 1), "b": (0, 1)}, task=sum)
    assert exactree.solve(pickle.loads(pickle.dumps(system))).value == 2
