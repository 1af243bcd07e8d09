"""`verify` must not pass a tree that `predict` would refuse for an input of the problem."""

import pytest

import exactree
from exactree_models.errors import InputError
from exactree_models.features import Cut, Feature
from exactree_models.tree import Fallback, Leaf, Required, Tree


def rules(domain, limit="18"):
    return exactree.parse_rules(
        f"task = first\nfeature x: {domain}\nmember = yes & x >= {limit} -> in\nelse -> out"
    )


@pytest.mark.parametrize(
    ("narrow", "wide", "limit"),
    [
        ("integer in [0..100]", "integer in [0..120]", "18"),
        ("integer in [0..100]", "integer", "18"),
        ("number in {[0..20], [30..40]}", "number in [0..40]", "18"),
        ("integer", "number", "18"),
        ("number in <= 70.3", "integer", "18"),
        ("number in {[0..30.2], [31.1..40]}", "integer in [0..40]", "18"),
        ("integer in [0..100]", "number in [0..100]", "18"),
        ("date in [2025-01-01..2025-12-31]", "date in [2024-01-01..2025-12-31]", "2025-06-01"),
    ],
)
def test_a_tree_for_narrower_values_fails_on_an_input_that_it_refuses(narrow, wide, limit):
    system = rules(wide, limit)
    tree = exactree.solve(rules(narrow, limit), "nodes").tree
    assert exactree.verify(rules(narrow, limit), tree).valid
    verdict = exactree.verify(system, tree)
    assert verdict.valid is False
    system.codes(verdict.counterexample)
    with pytest.raises(InputError):
        tree.predict([dict(verdict.counterexample)])


def test_a_tree_for_wider_values_is_valid():
    tree = exactree.solve(rules("integer in [0..120]")).tree
    assert exactree.verify(rules("integer in [0..100]"), tree).valid


@pytest.mark.parametrize(("x", "valid"), [(50, True), (150, False), (50.5, False)])
def test_a_row_outside_the_values_of_the_tree_fails(x, valid):
    tree = exactree.solve(rules("integer in [0..100]")).tree
    table = exactree.read({"member": ["yes", "yes"], "x": [3, x], "answer": ["out", "in"]})
    verdict = exactree.verify(table, tree)
    assert verdict.valid is valid
    assert valid or "refuses" in verdict.reason


@pytest.mark.parametrize(("answer", "valid"), [("low", True), ("high", False)])
def test_a_row_that_goes_to_the_fallback_must_get_its_answer_there(answer, valid):
    x = Feature("x", (), (Cut(1.0),))
    model = Tree((), (Leaf(answer),), (0,))
    tree = Tree((Required.of(x, Fallback((model,))),), (Leaf("low"),), (0,))
    table = exactree.read({"x": [0.5, None], "size": ["low", "low"]})
    assert exactree.verify(table, tree).valid is valid
