"""What holds across threads, forks, processes and Ctrl-C. Nothing here depends on speed."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import exactree
from exactree import generate
from exactree.runtime.deadline import Deadline

ROOT = Path(__file__).resolve().parents[2]
CLOCKS = ("seconds", "loading_seconds")


def every_engine():
    """Each engine's whole answer, for problems whose names and values are text to be hashed."""
    table = generate("random-table", rows=18, n=6, decisions=3)
    small, large = (generate("random-rules", n=n, rules=9, seed=1) for n in (5, 18))
    results = [
        *(exactree.solve(table, "nodes", engine=e) for e in ("search", "greedy")),
        *(exactree.solve(table, engine=e) for e in ("search", "sat", "cpsat")),
        *(exactree.solve(table, tree="ndt", engine=e) for e in ("search", "sat", "cpsat")),
        *(exactree.reduct(table, engine=e, all=True) for e in ("search", "sat", "cpsat")),
        *(exactree.solve(large, task=task) for task in ("all-rules", "first", "majority")),
        exactree.solve(small, "leaves", task="decisions"),
        exactree.solve(large, tree="ndt"),
        exactree.solve(table, "depth,nodes", queries="both"),
        exactree.solve(table, "average-depth", max_nodes=21),
        exactree.pareto(table),
        exactree.bounds(small),
        exactree.check(large),
        exactree.simplify(exactree.solve(small, engine="greedy").tree, exact=True),
    ]
    fields = [result.to_json() | dict.fromkeys(CLOCKS) for result in results]
    return [json.dumps(each) for each in fields]


@pytest.fixture(scope="module")
def expected():
    return every_engine()


def in_python(code, **environment):
    start = "import json\nfrom tests.differential.test_processes import every_engine\n"
    ended = subprocess.run(
        [sys.executable, "-c", start + code],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def test_two_threads_get_the_same_answers(expected):
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(every_engine) for _ in range(2)]
    assert [answer.result() for answer in answers] == [expected] * 2


def test_another_hash_seed_gets_the_same_answers(expected):
    assert in_python("print(json.dumps(every_engine()))", PYTHONHASHSEED="1") == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_forked_workers_get_the_same_answers(expected):
    code = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
first = every_engine()
with ProcessPoolExecutor(2, get_context("fork")) as pool:
    answers = [pool.submit(every_engine) for _ in range(2)]
print(json.dumps([first, *(answer.result() for answer in answers)]))
"""
    assert in_python(code, PYTHONHASHSEED="2") == [expected] * 3


def noise():
    return generate("random-table", rows=3000, n=300)


def rules():
    return generate("random-rules", n=300, rules=900, shortest=4, longest=8)


ENDLESS = {
    "solve, ndt": lambda: exactree.solve(noise(), "nodes", tree="ndt"),
    "solve, hypotheses": lambda: exactree.solve(noise(), "nodes", queries="both"),
    "solve, rules": lambda: exactree.solve(rules(), "leaves"),
    "solve, first rule": lambda: exactree.solve(rules(), "nodes", task="first"),
    "pareto": lambda: exactree.pareto(noise()),
    "bounds": lambda: exactree.bounds(noise()),
    "reduct": lambda: exactree.reduct(noise()),
    "reduct, sat": lambda: exactree.reduct(noise(), engine="sat"),
    "reduct, cpsat": lambda: exactree.reduct(noise(), engine="cpsat"),
    "reduct, count": lambda: exactree.reduct(noise(), count=True),
    "bdm": lambda: exactree.bdm(noise()),
    "hunt": lambda: exactree.hunt(tries=10**9),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_gives_a_result_and_solving_goes_on(name, monkeypatch):
    """The signal is sent from the main thread's own wait, so it cannot come too early or late."""
    remaining, pressed = Deadline.remaining.fget, []

    def press_once_under_way(deadline):
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not pressed and deadline.seconds > 0.3:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        return remaining(deadline)

    monkeypatch.setattr(Deadline, "remaining", property(press_once_under_way))
    fields = ENDLESS[name]().to_json()
    assert fields["stopped"] == "interrupted"
    assert fields.get("status") not in ("optimal", "infeasible")
    assert exactree.solve(generate("sorting", n=4)).value == 5
