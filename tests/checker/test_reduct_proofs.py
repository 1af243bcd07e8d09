from random import Random

import numpy as np
import pytest

import exactree
from exactree.checker.reduct_proofs import flaw
from exactree.checker.reducts import ReductChecker
from exactree.io.bound_proofs import read_proof
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree_models.bound_proofs import Derivation
from exactree_models.reducts import Reduction

# Row 0 differs from each other row in two of three columns, so a reduct needs two.
TRIANGLE = exactree.Table(["000", "110", "011", "101"], "abbb")
SPLIT, WITH, WITHOUT = [0, 0], [-1, 1, 0, 2, 1], [-1, 2, 0, 1, 1, 0, 3, 1]


def judged(table, bound, numbers, slots=3):
    derivation = Derivation(slots, [np.array(numbers, np.int64)])
    return flaw(ReductChecker(Reduction(table)), bound, derivation, Budget(Deadline()))


def test_accepts_a_proof_written_by_hand():
    assert judged(TRIANGLE, 2, SPLIT + WITH + WITHOUT) is None


@pytest.mark.parametrize(
    "numbers",
    [
        pytest.param(SPLIT + WITH, id="a case is left out"),
        pytest.param(SPLIT + WITH + WITHOUT + WITH, id="a step has no case"),
        pytest.param(SPLIT + WITH + WITHOUT[:-1], id="cut short"),
        pytest.param(SPLIT + WITHOUT + WITH, id="cases swapped"),
        pytest.param([3, 0, *WITH, *WITHOUT], id="no such attribute"),
        pytest.param(SPLIT + SPLIT + WITH + WITH + WITHOUT, id="split twice"),
        pytest.param([*SPLIT, -1, 1, 0, 1, 1, *WITHOUT], id="a pair that is told apart"),
        pytest.param([*SPLIT, -1, 1, 2, 2, 1, *WITHOUT], id="a pair with one decision"),
        pytest.param([*SPLIT, -1, 1, 0, 4, 1, *WITHOUT], id="row past the table"),
        pytest.param([*SPLIT, -1, 1, 0, -2, 1, *WITHOUT], id="row below the table"),
        pytest.param([-1, 1, 0, 1, 2], id="a charge above the price"),
        pytest.param([-1, 2, 0, 1, 1, 0, 2, 1], id="a price charged twice"),
        pytest.param([-1, 3, 0, 1, -1, 0, 2, 1, 0, 1, 2], id="a negative charge"),
    ],
)
def test_refuses_a_damaged_step(numbers):
    assert judged(TRIANGLE, 2, numbers)


def test_an_attribute_in_none_of_a_case_s_pairs_is_barred_unless_it_is_cheaper():
    table = exactree.Table(["000", "110", "001"], "abb")
    steps = [0, 0, -1, 1, 0, 2, 1, -1, 1, 0, 1, 9]
    assert judged(table, 2, [*steps[:-1], 2]) is None
    assert judged(table.priced({"f1": 2}), 3, [*steps[:-1], 3])


def test_refuses_a_higher_bound_another_table_and_too_many_cases():
    steps = SPLIT + WITH + WITHOUT
    assert judged(TRIANGLE, 3, steps)
    assert judged(TRIANGLE, None, steps)
    assert judged(exactree.Table(["000", "110", "011", "101"], "abab"), 2, steps)
    assert judged(TRIANGLE, 2, steps, slots=0)


@pytest.mark.parametrize("seed", range(15))
def test_no_damage_proves_more_than_the_optimum(seed, tmp_path):
    rng = Random(seed)
    table = exactree.Table([rng.choices("01", k=9) for _ in range(20)], rng.choices("ab", k=20))
    table = table.priced({name: rng.choice([1, 1, 2]) for name in table.names})
    result = exactree.reduct(table, certify=tmp_path / "proof")
    numbers = np.concatenate(list(read_proof(tmp_path / "proof").derivation.blocks)).tolist()
    assert judged(table, result.value, numbers, slots=9) is None
    for _ in range(50):
        share = rng.choice([0, 0.02, 0.2])
        changed = [number + (rng.random() < share) * rng.choice([-1, 1]) for number in numbers]
        assert judged(table, result.value + 1, changed, slots=9)
