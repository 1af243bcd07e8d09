import multiprocessing
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import exactree
from exactree.runtime.deadline import Deadline, in_thread
from tests.engines.test_contract import noise


def spin(deadline):
    while True:
        deadline.check()


def never_look():
    while True:
        pass


def never_look_twice():
    """The first time is in a finalizer, which drops the exception that ends it."""
    doomed = set()
    weakref.finalize(doomed, never_look)
    del doomed
    never_look()


def never_look_and_tear_a_lock():
    try:
        never_look()
    finally:
        threading.Lock().release()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "work",
    [never_look, lambda: Deadline().run(never_look), never_look_twice, never_look_and_tear_a_lock],
    ids=["plain", "nested", "finalizer", "torn"],
)
def test_work_that_ignores_the_deadline_is_ended(work, monkeypatch):
    monkeypatch.setattr("exactree.runtime.deadline.PATIENCE_SECONDS", 60)
    before, deadline = set(threading.enumerate()), Deadline(0.01)
    deadline.run(work)
    assert deadline.reason == "time-limit" and set(threading.enumerate()) <= before


def test_a_call_that_hangs_does_not_hang_the_caller(monkeypatch):
    monkeypatch.setattr("exactree.runtime.deadline.PATIENCE_SECONDS", 0)
    release, deadline = threading.Event(), Deadline(0)
    deadline.run(release.wait)
    assert deadline.reason == "time-limit"
    release.set()


def test_the_threads_that_work_starts_end_before_the_return():
    before, deadline = set(threading.enumerate()), Deadline(0.01)
    deadline.run(lambda: in_thread(lambda: spin(deadline)))
    assert set(threading.enumerate()) <= before


@pytest.mark.filterwarnings("error")
def test_work_may_be_ended_while_it_starts_threads(monkeypatch):
    def start_threads():
        while True:
            in_thread(int)

    monkeypatch.setattr("exactree.runtime.deadline.GRACE_SECONDS", 0)
    monkeypatch.setattr("exactree.runtime.deadline.PATIENCE_SECONDS", 60)
    before = set(threading.enumerate())
    for _ in range(20):
        Deadline(0).run(start_threads)
    assert set(threading.enumerate()) <= before


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Deadline().run(lambda: 1 / 0)


def test_loading_is_off_the_clock(monkeypatch):
    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("exactree.runtime.deadline.time", clock)
    deadline = Deadline(5)
    clock.now += 2
    with deadline.loading():
        clock.now += 30
        assert not deadline.expired
    clock.now += 3
    assert deadline.expired
    assert deadline.timing() == ("time-limit", 5, 30)


def test_finished_work_gives_its_value_and_stopped_work_none():
    assert Deadline().run(lambda: 7) == 7
    deadline = Deadline(0)
    assert deadline.run(lambda: spin(deadline)) is None


def test_an_inner_deadline_ends_with_the_outer():
    inner = []

    def work():
        inner.append(Deadline())
        inner[0].run(lambda: spin(inner[0]))

    Deadline(0.01).run(work)
    assert inner[0].reason == "time-limit"


def test_a_failing_progress_callback_stops_the_work():
    deadline = Deadline()
    with pytest.raises(ZeroDivisionError):
        deadline.run(lambda: spin(deadline), lambda: 1 / 0)
    assert deadline.expired


def fewest_nodes(seed):
    return exactree.solve(noise(50, 10, seed), "nodes").value


def test_threads_and_forked_workers_get_the_same_answers():
    alone = list(map(fewest_nodes, range(4)))
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fewest_nodes, range(4))) == alone
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map_async(fewest_nodes, range(4)).get(60) == alone
