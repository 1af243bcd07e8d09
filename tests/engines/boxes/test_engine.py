"""The search on boxes. tests/differential compares it with brute force."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import exactree
from exactree.engines.boxes import engine


def planted(rows, features=10):
    """Numbers that all differ, and eight classes that a tree of depth 3 tells apart."""
    numbers = np.random.default_rng(0).random((rows, features))
    first = numbers[:, 0] < 0.4
    second = np.where(first, numbers[:, 1] < 0.7, numbers[:, 2] < 0.2)
    third = np.where(second, numbers[:, 3] < 0.5, numbers[:, 4] < 0.3)
    return exactree.Table(numbers, 4 * first + 2 * second + third)


def noise(rows, features):
    rng = np.random.default_rng(0)
    return exactree.Table(rng.random((rows, features)), rng.integers(0, 2, rows))


def test_a_threshold_takes_no_memory_of_its_own():
    table = planted(20_000)
    exactree.solve(planted(200))
    tracemalloc.start()
    try:
        result = exactree.solve(table, memory=32)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (result.status, result.value) == ("optimal", 3)
    assert peak < 32 * 2**20


@pytest.mark.parametrize("workers", [1, 2, 3, 8])
def test_alternating_classes_are_bisected(workers, monkeypatch):
    monkeypatch.setattr(engine, "FIRST_ROUND", 100)
    rows = [[at + 0.5, -at - 0.5, at / 7] for at in range(130)]
    table = exactree.Table(rows, [at % 2 for at in range(130)])
    result = exactree.solve(table, workers=workers)
    assert (result.status, result.value) == ("optimal", 8)
    assert exactree.solve(table, max_depth=7, workers=workers).status == "infeasible"


def test_one_worker_repeats_its_tree():
    first, second = (exactree.solve(noise(80, 4)) for _ in range(2))
    assert first.tree == second.tree


def test_the_bound_is_certified_from_the_sample():
    result = exactree.solve(planted(4000, 5), certify=True, memory=32)
    assert (result.status, result.certified) == ("optimal", True)


def test_too_little_memory_leaves_a_greedy_tree():
    result = exactree.solve(noise(6000, 3), memory=1)
    assert (result.status, result.stopped) == ("feasible", "memory-limit")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_time_limit_leaves_a_tree_and_a_bound(workers, monkeypatch):
    """The clock stands until there is a tree, so the search has to see the deadline itself."""
    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("exactree.runtime.deadline.time", clock)

    def use_up_the_time(bounds):
        clock.now += 100 * (bounds.value is not None and not clock.now)

    result = exactree.solve(
        noise(1000, 8), time_limit=60, workers=workers, progress=use_up_the_time
    )
    assert (result.status, result.stopped) == ("feasible", "time-limit")
    assert 3 <= result.lower_bound < result.value


@pytest.mark.parametrize("name", ["search", "greedy"])
def test_a_number_may_have_more_values_than_16_bits_hold(name):
    numbers = np.arange(70_000) + 0.5
    table = exactree.Table(numbers[:, None], (numbers > 100) & (numbers < 65_700))
    result = exactree.solve(table, engine=name)
    assert result.value == 2
    assert result.tree.predict([[99.5], [100.5], [65_699.5], [65_700.5]]) == [0, 1, 1, 0]


def test_rows_with_several_answers_need_no_other_search(monkeypatch):
    monkeypatch.delattr("exactree.engines.witness.engine.run")
    numbers = np.random.default_rng(0).random((2000, 4))
    decisions = [*((numbers[:, 0] < 0.4) ^ (numbers[:, 1] < 0.7)).astype(int), *[2] * 50]
    table = exactree.Table(np.vstack([numbers, numbers[:50]]), decisions, conflicts="any")
    result = exactree.solve(table)
    assert (result.status, result.value) == ("optimal", 2)
