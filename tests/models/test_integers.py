"""A feature that is declared an integer has nothing between 17 and 18."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree_models.errors import InputError
from exactree_models.features import COMPARISONS

AGES = "feature age: {}\ntask = first\nage <= 17 -> child\nage >= 18 -> adult"


@pytest.mark.parametrize(("kind", "passed", "leaves"), [("integer", True, 2), ("number", False, 3)])
def test_check_and_solve(kind, passed, leaves):
    system = exactree.parse_rules(AGES.format(kind))
    assert exactree.check(system).passed is passed
    assert exactree.solve(system, "leaves").value == leaves


@pytest.mark.parametrize(("cut", "valid"), [(18, True), (17.5, True), (17, False), (18.5, False)])
def test_verify_takes_any_threshold_that_splits_the_integers_alike(cut, valid):
    other = exactree.parse_rules(f"age < {cut} -> child\nelse -> adult")
    tree = exactree.solve(other, engine="greedy").tree
    assert exactree.verify(exactree.parse_rules(AGES.format("integer")), tree).valid is valid


@given(st.lists(st.tuples(st.sampled_from(list(COMPARISONS)), st.integers(-5, 5)), min_size=1))
def test_every_interval_holds_an_integer_and_answers_as_the_rules_do(halves):
    rules = [([("x", op, half / 2)], "d") for op, half in halves]
    system = exactree.RuleSystem(rules, {"x": "integer"})
    for x in range(-4, 5):
        expected = [at for at, (op, half) in enumerate(halves) if COMPARISONS[op](x, half / 2)]
        assert list(system.applicable(system.codes({"x": x}))) == expected
    assert len({system.codes({"x": x}) for x in range(-4, 5)}) == system.input_count


def test_a_fraction_is_no_value():
    with pytest.raises(InputError, match=r"line 2: n is an integer, and 1\.5 is not"):
        exactree.parse_rules("feature n: integer\nn = 1.5 -> a")


def test_it_is_written_back():
    text = "feature n: integer or missing\nn < 3 -> a\n"
    assert exactree.rules_text(exactree.parse_rules(text)) == text
