import pytest

from exactree.experiments.batch import watchdog
from tests.experiments.samples import XOR, job, runners


@pytest.fixture(scope="module")
def batch():
    yield "watching"
    watchdog.close_pool("watching")
    assert not runners()


def perform(batch, content=XOR, **changes):
    return watchdog.perform(batch, job(**{"time_limit": None, **changes}), content.encode())


def warm_runner(batch):
    assert perform(batch)["value"] == 2
    [runner] = runners()
    return runner


def test_one_process_does_job_after_job(batch):
    runner = warm_runner(batch)
    broken = perform(batch, "a,b,class\n0,0,no\n1,yes\n0,1,yes\n")
    assert (broken["status"], broken["stopped"]) == ("unknown", "bad-input")
    assert broken["error"].startswith("line 3")
    assert perform(batch, reading={"ignore": "a"})["value"] == 0
    surveyed = perform(batch, measure="bounds")
    assert (surveyed["status"], surveyed["value"], surveyed["ndt_depth"]) == ("optimal", 2, 2)
    assert perform(batch, measure="reduct")["reduct"] == ["a", "b"]
    assert perform(batch, measure="heuristics")["heuristics"]["pairs"]["nodes"] == 7
    assert perform(batch, measure="depth,leaves")["second_value"] == 4
    assert (
        perform(batch, "a=1 -> 1\nb=1 -> 1", instance="x.rules", task="any", measure="leaves")[
            "value"
        ]
        == 3
    )
    assert warm_runner(batch) == runner


def test_a_job_that_hangs_is_killed(batch, monkeypatch):
    monkeypatch.setattr(watchdog, "SECONDS_BEFORE_KILL", 0)
    (runner := warm_runner(batch)).suspend()
    record = perform(batch, time_limit=0)
    assert (record["status"], record["stopped"]) == ("unknown", "time-limit")
    assert record["error"].startswith("killed after")
    assert not runner.is_running()


def test_a_crash_costs_one_record(batch, monkeypatch):
    def die_and_do(child, *arguments, do=watchdog.Child.do):
        child.kill()
        return do(child, *arguments)

    monkeypatch.setattr(watchdog.Child, "do", die_and_do)
    record = perform(batch)
    assert (record["status"], record["stopped"]) == ("unknown", "crash")
    assert record["versions"]["exactree"]


def test_a_job_past_its_memory_is_killed_after_a_try_in_a_new_process(batch):
    runner = warm_runner(batch)
    record = perform(batch, memory_limit=20)
    assert (record["stopped"], record["value"]) == ("memory-limit", None)
    assert record["memory_mb"] > 20
    assert not runner.is_running()
