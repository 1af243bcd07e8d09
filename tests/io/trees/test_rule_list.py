from dataclasses import replace
from datetime import date
from fractions import Fraction

import pytest
from hypothesis import given

from exactree import InputError
from exactree.io.rules.rule_files import parse_rules
from exactree.io.trees.rule_list import rule_list
from exactree_models.errors import LimitError
from tests.io.trees.samples import MIXED, answer_of, inputs, parity, staircase, stump, trees


@given(trees(answers=("yes", "<i>", "=2+2", '"1" -> #')) | trees(answers=(1, 2, -3)))
def test_rules_read_back_to_the_same_answers(tree):
    system = parse_rules(rule_list(tree))
    for row in inputs(tree):
        expected = answer_of(tree, row)
        assert system.answer(system.codes(row)) == (None if expected == "no branch" else expected)


def test_rules_keep_only_the_tightest_bounds_of_a_path():
    assert "\nx > 297 & x <= 298 -> 298\n" in rule_list(staircase(300))


def test_rules_keep_the_allowed_ranges():
    tree = staircase(2)
    bounded = replace(tree, features=(replace(tree.features[0], ranges=((-1, 5),)),))
    assert parse_rules(rule_list(bounded)).features[0].ranges == ((-1, 5),)


def test_rules_leave_out_the_paths_with_no_answer():
    system = parse_rules(rule_list(MIXED))
    row = {"colour": "blue", "age": 1, "member": "no", "unasked": 0}
    assert system.answer(system.codes(row)) is None


def test_too_many_rules_are_refused_at_once():
    with pytest.raises(LimitError, match="rules"):
        rule_list(parity(200))


@pytest.mark.parametrize(
    "answer", [1.5, 2.0, True, 2, -3, 10**30, "2", " a", "", (), (1, ("a # b", 2.5, None), '"')]
)
def test_an_answer_reads_back_as_it_was(answer):
    system = parse_rules(rule_list(stump("v", "a", answer)))
    found = [system.answer(system.codes({"v": value})) for value in ("a", "plain")]
    assert repr(found) == repr([answer, "ordinary"])


@pytest.mark.parametrize("answer", [Fraction(1, 3), date(2024, 5, 1), float("inf")])
def test_an_answer_that_would_come_back_as_text_is_refused(answer):
    with pytest.raises(InputError, match="cannot hold the answer"):
        rule_list(stump("v", "a", answer))


@pytest.mark.parametrize("text", ["decisions = json\nv = a -> word", "v = a -> 1\ndecisions = xml"])
def test_faults_in_json_decisions_have_their_line(text):
    with pytest.raises(InputError) as caught:
        parse_rules(text)
    assert caught.value.line == 2
