import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import exactree
from exactree.deadline import Deadline
from tests.test_engine_contract import noise


def spin(deadline):
    while True:
        deadline.check()


def test_work_that_ignores_the_deadline_is_left_behind():
    release, deadline = threading.Event(), Deadline(0.01)
    deadline.supervise(release.wait)
    assert deadline.reason == "time-limit"
    release.set()


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Deadline().supervise(lambda: 1 / 0)


def test_loading_is_off_the_clock():
    deadline = Deadline()
    with deadline.loading():
        before = deadline.seconds
        threading.Event().wait(0.2)
        assert deadline.seconds == pytest.approx(before, abs=0.1)
    assert deadline.loading_seconds >= 0.2


def test_an_inner_deadline_ends_with_the_outer():
    ended = threading.Event()

    def work():
        inner = Deadline()
        inner.supervise(lambda: spin(inner))
        ended.set()

    Deadline(0.01).supervise(work)
    assert ended.wait(30)


def test_a_failing_progress_callback_stops_the_work():
    deadline = Deadline()
    with pytest.raises(ZeroDivisionError):
        deadline.supervise(lambda: spin(deadline), lambda: 1 / 0)
    assert deadline.expired


def fewest_nodes(seed):
    return exactree.solve(noise(50, 10, seed), "nodes").value


def test_threads_and_forked_workers_get_the_same_answers():
    alone = list(map(fewest_nodes, range(4)))
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fewest_nodes, range(4))) == alone
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map_async(fewest_nodes, range(4)).get(60) == alone
