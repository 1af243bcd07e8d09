import pytest

from exactree.runtime.budget import (
    Budget,
    OutOfEffort,
    OutOfRoom,
    completed,
    turns,
    within_memory,
)
from exactree.runtime.deadline import Deadline, Stop, Stopped


def test_effort_runs_out_only_past_what_was_granted():
    budget = Budget(Deadline(), effort=2)
    budget.spend(2)
    with pytest.raises(OutOfEffort):
        budget.spend()
    budget.grant(5)
    assert budget.left == 5


def test_the_deadline_comes_before_the_effort():
    with pytest.raises(Stopped):
        Budget(Deadline(0), effort=0).spend()


def test_work_with_no_room_stops_at_the_memory_limit():
    deadline = Deadline()
    with within_memory(deadline):
        Budget(deadline, memory=100).hold(101)
    assert deadline.reason is Stop.MEMORY_LIMIT


def test_searches_that_take_turns_spend_alike():
    steps = []

    def search(name, effort):
        while True:
            steps.append(name)
            yield effort

    searches = [search("quick", 1), search("slow", 3)]
    completed(turns(lambda: len(steps) == 40, Deadline(), searches))
    assert (steps.count("quick"), steps.count("slow")) == (30, 10)


def test_no_search_left_proves_nothing():
    def full():
        yield 1
        raise OutOfRoom

    with pytest.raises(OutOfRoom):
        completed(turns(lambda: False, Deadline(), [full(), iter([1])]))
