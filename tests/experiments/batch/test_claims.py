import pytest

from exactree.experiments.batch.claims import Findings
from tests.experiments.samples import bounded, job, solved

THIRD = {"value_fraction": "1/3", "lower_bound_fraction": "1/3"}
NEARLY = dict.fromkeys(THIRD, f"{10**20 + 1}/{3 * 10**20}")


@pytest.mark.parametrize(
    ("records", "fault"),
    [
        (
            [solved("search", 2, 2), solved("sat", 3, 3)],
            "sat proves at least 3, but search found 2",
        ),
        ([solved("search", 3, 5), solved("greedy", 1, 2)], "search proves at least 3"),
        ([bounded("xor.csv", 2, 3, 3), solved("sat", 4, 4)], "but algorithm U found 3"),
        ([bounded("xor.csv", 2, 3, 3), solved("sat", 1, 1, "ndt:depth")], "on ndt:depth"),
        (
            [job(engine="sat").record(status="infeasible"), solved("search", 1, 2)],
            "sat proves that there is no answer, but search found 2",
        ),
        ([bounded("xor.csv", 2, 3, 3, holds=False)], "is broken"),
        ([job().record(stopped="wrong-answer", error="a tree is wrong")], "a tree is wrong"),
        ([solved("sat", 3, 3, "depth,nodes"), solved("sat", 2, 2)], "on depth:"),
        (
            [solved(e, 2, 2, "depth,nodes", second_value=n) for e, n in [("sat", 7), ("cpsat", 9)]],
            "on depth,nodes",
        ),
        ([solved("sat", 1 / 3, 1 / 3, **THIRD), solved("cpsat", 1 / 3, 1 / 3, **NEARLY)], "1/3"),
    ],
)
def test_a_contradiction_is_a_fault(records, fault):
    [found] = Findings(records).faults
    assert fault in found


@pytest.mark.parametrize(
    "other",
    [
        solved("sat", 1, 4),
        solved("sat", 7, 7, "nodes"),
        solved("sat", 1, 1, "ndt:depth"),
        solved("sat", 1, 1, task="any"),
        solved("sat", 1, 1, reading={"ignore": "a"}),
        solved("sat", 1, 1, sha256="1" * 64),
        job(engine="sat").record(stopped="time-limit"),
    ],
)
def test_open_bounds_and_other_problems_contradict_nothing(other):
    assert Findings([solved("search", 2, 2), other]).faults == []
