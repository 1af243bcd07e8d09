from exactree import Table, reduct
from exactree.engines.reducts import scans
from exactree.engines.reducts.evidence import Evidence
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline
from exactree_models.reducts import Reduction


def test_rows_with_one_hash_are_not_taken_for_equal():
    def mixed(word):
        for _ in range(2):
            word = (word ^ word >> 32) * scans.MIXER % 2**64
        return word

    planes = [(low, -mixed(low) % 2**64) for low in (2**63 + 5, 77)]
    twins = [[(low >> a & 1) + 2 * (high >> a & 1) for a in range(64)] for low, high in planes]
    table = Table([*twins, *([value] * 64 for value in range(4))], "abaaaa")
    evidence = Evidence(Reduction(table), Budget(Deadline()))
    assert len(set(evidence.objects.groups.hashes[:2])) == 1
    assert len(evidence.objects) == 6
    assert not evidence.refutes(2**64 - 1)
    assert reduct(table).value == reduct(table, engine="sat").value == 2
