from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given

import exactree
from exactree.checker.trees import checker_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Goal, Queries
from exactree_models.errors import WrongAnswerError
from exactree_models.features import Compare, OneOf
from exactree_models.tree import Ask, Counterexample, Hypothesis, Leaf, TreeBuilder
from tests.strategies import tables

OR = exactree.Table([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "yes", "yes", "yes"], ["a", "b"])
ZERO, ONE = OneOf(("0",)), OneOf(("1",))


def or_tree(on_zero_one="yes"):
    build = TreeBuilder(OR.features)
    below = build.ask("b", [(ZERO, build.leaf("no")), (ONE, build.leaf(on_zero_one))])
    return build.tree(build.ask("a", [(ZERO, below), (ONE, build.leaf("yes"))]))


def test_recomputes_every_cost():
    verdict = exactree.verify(OR, or_tree(), costs={"a": "0.5", "b": 3})
    assert verdict.valid and verdict.deterministic and verdict.total_path_length == 6
    assert verdict.costs == {
        "depth": 2,
        "nodes": 5,
        "leaves": 3,
        "average-depth": Fraction(3, 2),
        "cost": Fraction(7, 2),
        "average-cost": 2,
    }


def test_a_wrong_leaf_gives_its_input():
    verdict = exactree.verify(OR, or_tree("no"))
    assert (verdict.valid, verdict.counterexample) == (False, {"a": "0", "b": "1"})
    assert "the right answer is yes" in verdict.reason


@given(tables())
def test_any_changed_leaf_or_dropped_edge_is_caught(table):
    tree = exactree.solve(table, engine="greedy").tree
    for at, node in enumerate(tree.stored):
        broken = Ask(node.feature, node.edges[1:]) if isinstance(node, Ask) else Leaf("wrong")
        stored = (*tree.stored[:at], broken, *tree.stored[at + 1 :])
        assert exactree.verify(table, replace(tree, stored=stored)).valid is False


def test_a_branch_that_no_row_reaches_is_not_counted():
    table = exactree.Table([[1.5], [9.5]], ["low", "high"], ["x"])
    build = TreeBuilder(table.features)
    low = build.ask(
        "x", [(Compare("<", 0), build.leaf("never")), (Compare(">=", 0), build.leaf("low"))]
    )
    tree = build.tree(
        build.ask("x", [(Compare("<=", 5), low), (Compare(">", 5), build.leaf("high"))])
    )
    costs = exactree.verify(table, tree).costs
    assert (costs["nodes"], costs["depth"], costs["cost"]) == (4, 2, 1)


def test_several_roots_are_valid_but_not_deterministic():
    build = TreeBuilder(OR.features)
    yes, no = build.leaf("yes"), build.leaf("no")
    by_b = build.ask("b", [(ONE, yes)])
    by_a = build.ask("a", [(ONE, yes), (ZERO, build.ask("b", [(ZERO, no)]))])
    tree = build.tree(by_a, by_b)
    verdict = exactree.verify(OR, tree)
    assert verdict.valid and not verdict.deterministic
    with pytest.raises(WrongAnswerError, match="not deterministic"):
        Run(Goal(), checker_for(OR), Deadline()).offer(tree)


def guess_zeros(*features):
    build = TreeBuilder(OR.features)
    replies = tuple(Counterexample(feature, "1", build.leaf("yes")) for feature in features)
    return build.tree(build.add(Hypothesis((("a", "0"), ("b", "0")), build.leaf("no"), replies)))


def test_a_hypothesis_needs_a_branch_for_every_reply():
    assert exactree.verify(OR, guess_zeros("a", "b")).costs == {"depth": 1, "nodes": 4, "leaves": 3}
    assert "counterexample on b" in exactree.verify(OR, guess_zeros("a")).reason


def test_only_the_allowed_queries_pass():
    assert not checker_for(OR, Queries.ATTRIBUTES)(guess_zeros("a", "b")).valid
    assert not checker_for(OR, Queries.HYPOTHESES)(or_tree()).valid
    without_zeros = exactree.Table([[0, 1], [1, 0]], ["yes", "yes"], ["a", "b"])
    assert checker_for(without_zeros, Queries.HYPOTHESES)(guess_zeros("a", "b")).valid
    assert not checker_for(without_zeros, Queries.PROPER)(guess_zeros("a", "b")).valid


@pytest.mark.parametrize(
    ("conflicts", "right"), [("set", [("p", "q")]), ("majority", ["q"]), ("any", ["p", "q"])]
)
def test_equal_rows_answer_as_the_table_says(conflicts, right):
    table = exactree.Table([["1.5"], ["1.50"], ["1.5"]], list("pqq"), conflicts=conflicts)
    for answer in ("p", "q", ("p", "q")):
        build = TreeBuilder(table.features)
        assert exactree.verify(table, build.tree(build.leaf(answer))).valid == (answer in right)


def test_a_bound_above_a_checked_tree_is_a_fault():
    run = Run(Goal(), checker_for(OR), Deadline())
    run.offer(or_tree())
    with pytest.raises(WrongAnswerError):
        run.prove(3)
