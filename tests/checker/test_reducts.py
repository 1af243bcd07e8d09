import numpy as np
import pytest

from exactree import Table, reduct
from exactree.checker import reducts as checking
from exactree.checker.reducts import ReductChecker
from exactree.engines.reducts.evidence import Evidence
from exactree_models.errors import WrongAnswerError
from exactree_models.reducts import Preserve

TABLE = Table(["000", "101", "011"], "ABB")
PAIRS = np.array([[0, 0], [1, 2]])


def require(attributes, included=0):
    checker = ReductChecker(TABLE, Preserve.DISCERNIBILITY)
    checker.require_sufficient(checker.as_sets([attributes]))
    checker.require_minimal(checker.as_sets([attributes]), included, checker.differences(PAIRS))


@pytest.mark.parametrize(
    ("attributes", "included", "message"),
    [(0b001, 0, "confuses"), (0b101, 0, "spare"), (0b100, 0b001, "lacks")],
)
def test_wrong_reducts_are_rejected(attributes, included, message):
    with pytest.raises(WrongAnswerError, match=message):
        require(attributes, included)


def test_false_evidence_is_rejected():
    checker = ReductChecker(TABLE, Preserve.DISCERNIBILITY)
    with pytest.raises(WrongAnswerError, match="need not be told apart"):
        checker.differences(np.array([[1], [2]]))
    with pytest.raises(WrongAnswerError, match="core"):
        checker.require_core(0b100, checker.differences(PAIRS))


def test_equal_fingerprints_are_not_taken_for_equal_rows(monkeypatch):
    monkeypatch.setattr(checking, "_MULTIPLIERS", np.zeros(3, np.int64))
    checker = ReductChecker(TABLE, Preserve.DISCERNIBILITY)
    assert checker.clash(0b011) is None
    assert checker.clash(0b001) == (0, 2)


def test_an_engines_wrong_answer_is_never_returned(monkeypatch):
    monkeypatch.setattr(Evidence, "trim", lambda *_: (0b111, PAIRS))
    with pytest.raises(WrongAnswerError):
        reduct(TABLE, engine="greedy")
