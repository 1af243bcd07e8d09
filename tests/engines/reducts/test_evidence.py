import numpy as np
import pytest

from exactree import Table, is_reduct, reduct
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts import packed_rows
from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree_models.reducts import Reduction
from tests.engines.reducts.samples import random_table


def test_rows_with_one_hash_are_not_taken_for_equal():
    def mixed(word):
        return (word ^ word >> 32) * packed_rows.MIXER % 2**64

    planes = [(low, mixed(low)) for low in (2**63 + 5, 77)]
    twins = [[(low >> a & 1) + 2 * (high >> a & 1) for a in range(64)] for low, high in planes]
    table = Table([*twins, *([value] * 64 for value in range(4))], "abaaaa")
    evidence = Evidence(Reduction(table), Budget(Deadline()))
    assert len(set(evidence.objects.chains.hashes[1:3])) == 1
    assert len(evidence.objects) == 6
    assert not evidence.refutes(2**64 - 1)
    assert reduct(table).value == reduct(table, engine="sat").value == 2


def test_scans_stay_right_when_the_hash_table_starts_over():
    table = random_table(300, 20)
    evidence = Evidence(Reduction(table), Budget(Deadline()))
    slots = evidence.objects.chains.slots
    slots[-1] = packed_rows.LAST_ORIGIN - 100
    chosen = evidence.trim(evidence.complete(0))
    assert slots[-1] < packed_rows.LAST_ORIGIN // 2
    assert is_reduct(table, Reduction(table).names(chosen))


@pytest.mark.parametrize("seed", range(20))
def test_shedding_rows_loses_no_clash(seed):
    """Copies of columns are spare, and a conflict or a near twin puts a column in the core."""
    random = np.random.default_rng(seed)
    width = random.integers(6, 20)
    cells = random.integers(random.integers(2, 5), size=(random.integers(70, 3000), width))
    cells = np.hstack([cells, cells[:, : random.integers(width)]])
    noise = random.random(len(cells)) < 0.01
    table = Table(cells, (cells[:, :4].sum(axis=1) + noise) % 3)
    result, checker = reduct(table, engine="greedy"), ReductChecker(Reduction(table))
    core = [
        name for at, name in enumerate(table.names) if checker.clash(checker.everything ^ 1 << at)
    ]
    assert list(result.core) == core
    assert is_reduct(table, result.reduct)
