import numpy as np
import pytest

from exactree import Table, reduct
from exactree.checker import reducts as checking
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.evidence import Evidence
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Reduction

TABLE = Table(["000", "101", "011"], "ABB")
PAIRS = np.array([[0, 0], [1, 2]])


@pytest.mark.parametrize(
    ("attributes", "forced", "message"),
    [
        (0b001, {}, "confuses"),
        (0b101, {}, "spare"),
        (0b100, {"included": 0b001}, "lacks"),
        (0b100, {"excluded": 0b100}, "excluded"),
    ],
)
def test_wrong_reducts_are_rejected(attributes, forced, message):
    with pytest.raises(WrongAnswerError, match=message):
        ReductChecker(Reduction(TABLE, **forced)).require_reduct(attributes, PAIRS)


def test_false_evidence_is_rejected():
    checker = ReductChecker(Reduction(TABLE))
    with pytest.raises(WrongAnswerError, match="need not be told apart"):
        checker.differences(np.array([[1], [2]]))
    with pytest.raises(WrongAnswerError, match="core"):
        checker.require_core(0b100, PAIRS)
    with pytest.raises(WrongAnswerError, match="suffice"):
        checker.require_no_reduct()


def test_equal_fingerprints_are_not_taken_for_equal_rows(monkeypatch):
    monkeypatch.setattr(checking, "_MULTIPLIERS", np.zeros(3, np.uint32))
    checker = ReductChecker(Reduction(TABLE))
    assert checker.clash(0b011) is None
    assert checker.clash(0b001) == (0, 2)


def test_an_engines_wrong_answer_is_never_returned(monkeypatch):
    def keep_all(evidence, _):
        evidence.witnesses[0b111] = PAIRS
        return 0b111

    monkeypatch.setattr(Evidence, "trim", keep_all)
    with pytest.raises(WrongAnswerError):
        reduct(TABLE, engine="greedy")
