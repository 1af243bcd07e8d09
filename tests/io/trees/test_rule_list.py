import pytest
from hypothesis import given

from exactree.io.rules.rule_files import parse_rules
from exactree.io.trees.rule_list import rule_list
from exactree_models.errors import LimitError
from tests.io.trees.samples import (
    MIXED,
    answer_of,
    inputs,
    parity,
    staircase,
    trees,
)


@given(trees(answers=("yes", "<i>", "=2+2", '"1" -> #')) | trees(answers=(1, 2, -3)))
def test_rules_read_back_to_the_same_answers(tree):
    system = parse_rules(rule_list(tree))
    for row in inputs(tree):
        expected = answer_of(tree, row)
        assert system.answer(system.codes(row)) == (None if expected == "no branch" else expected)


def test_rules_keep_only_the_tightest_bounds_of_a_path():
    assert "\nx > 297 & x <= 298 -> 298\n" in rule_list(staircase(300))


def test_rules_leave_out_the_paths_with_no_answer():
    system = parse_rules(rule_list(MIXED))
    row = {"colour": "blue", "age": 1, "member": "no", "unasked": 0}
    assert system.answer(system.codes(row)) is None


def test_too_many_rules_are_refused_at_once():
    with pytest.raises(LimitError, match="rules"):
        rule_list(parity(200))
