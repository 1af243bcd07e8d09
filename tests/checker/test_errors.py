from fractions import Fraction

import pytest

from exactree import Table
from exactree.checker.errors import ErrorChecker
from exactree_models.costs import Cost, Goal, LeafRules, Uncertainty
from exactree_models.features import OneOf
from exactree_models.tree import TreeBuilder

TABLE = Table(["00", "00", "01", "10", "10"], "aabab", weights=[1, 1, 0.5, 3, 2])


def check(edges, allows_errors=True, **rules):
    """The verdict on a question about f1, with a value and an answer for each edge."""
    builder = TreeBuilder(TABLE.features)
    root = builder.ask("f1", [(OneOf((value,)), builder.leaf(answer)) for value, answer in edges])
    goal = Goal(leaf_rules=LeafRules(**rules), allows_errors=allows_errors)
    return ErrorChecker(TABLE, goal)(builder.tree(root))


@pytest.mark.parametrize(("edges", "errors"), [("0a 1a", 2.5), ("0b 1b", 5), ("0a 1z", 5.5)])
def test_errors_are_those_of_the_answers_as_given(edges, errors):
    costs = check(edges.split(), price=2).costs
    assert (costs[Cost.ERRORS], costs[Cost.PENALIZED_ERRORS]) == (errors, errors + 4)


@pytest.mark.parametrize("edges", ["0a", "0a 1a 1b"])
def test_each_row_needs_exactly_one_leaf(edges):
    assert not check(edges.split()).valid


def test_a_leaf_needs_its_rows_and_not_their_weight():
    assert check(["0a", "1a"], least_rows=2).valid
    assert not check(["0a", "1a"], least_rows=3).valid
    assert not check(["0a", "1a"], allows_errors=False, least_rows=2).valid


@pytest.mark.parametrize(
    ("measure", "alpha", "valid"),
    [("me", "1/2", True), ("me", "2/5", False), ("rt", "1/3", True), ("rt", "1/4", False)],
)
def test_uncertainty_is_a_share_of_the_tables(measure, alpha, valid):
    verdict = check(["0a", "1a"], uncertainty=Uncertainty(measure), alpha=Fraction(alpha))
    assert verdict.valid is valid


def test_equal_rows_may_share_a_leaf_at_any_uncertainty():
    table, builder = Table(["0", "0"], "ab"), TreeBuilder(())
    goal = Goal(leaf_rules=LeafRules(uncertainty=Uncertainty.ME), allows_errors=True)
    assert ErrorChecker(table, goal)(builder.tree(builder.leaf("a"))).valid
