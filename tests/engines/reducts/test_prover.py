from random import Random

import pytest

import exactree
from exactree.engines.reducts.evidence import Evidence
from exactree.engines.reducts.prover import derive
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree_models.reducts import Reduction


@pytest.mark.parametrize("seed", range(100))
def test_derives_the_optimum_and_no_more(seed):
    rng = Random(seed)
    width, count = rng.choice([6, 12, 20, 70]), rng.randint(10, 40)
    rows = [rng.choices("001", k=width) for _ in range(count)]
    table = exactree.Table(rows, rng.choices("ab", k=count))
    table = table.priced({name: rng.choice([1, 2, 3]) for name in table.names[1 : seed % 2 * 99]})
    optimum, budget = exactree.reduct(table).value, Budget(Deadline())
    assert derive(Evidence(Reduction(table), budget), optimum, budget)
    assert derive(Evidence(Reduction(table), budget), optimum + 1, budget) is None
