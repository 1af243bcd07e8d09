from fractions import Fraction
from itertools import chain, repeat

import pytest

from exactree import Table, solve, verify
from exactree.api.goals import CHECKS_A_LAST_STEP, new_run
from exactree.api.leaves import finished
from exactree.checker.trees import checker_for_goal
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Checked
from exactree_models.costs import Cost, Goal, LeafRules, Uncertainty
from exactree_models.features import OneOf
from exactree_models.tree import TreeBuilder


def full_tree(table, answers):
    """It asks f1, and then f2 on both sides."""
    builder = TreeBuilder(table.features)

    def ask(name, children):
        return builder.ask(name, zip([OneOf(("0",)), OneOf(("1",))], children, strict=True))

    halves = [ask("f2", map(builder.leaf, half)) for half in (answers[:2], answers[2:])]
    return builder.tree(ask("f1", halves))


def last_step(table, answers, cost=Cost.ERRORS, **rules):
    goal = Goal(cost, leaf_rules=LeafRules(**rules), allows_errors=True)
    tree = full_tree(table, answers)
    return finished(Checked(tree, checker_for_goal(table, goal)(tree)), table, goal, [cost])


def test_a_question_gives_way_to_a_leaf_unless_the_uncertainty_needs_it():
    table = Table(["00", "01", "01", "10", "11"], "aabbb")
    assert last_step(table, "aabb").strategy.leaves == 2
    assert (
        last_step(table, "aabb", uncertainty=Uncertainty.RT, alpha=Fraction(1, 5)).strategy.leaves
        == 3
    )


def test_a_question_gives_way_to_a_subtree():
    tree, verdict = last_step(Table(["00", "01", "10", "11"], "abab"), "abab")
    assert (str(tree.stored[tree.roots[0]]), tree.nodes, verdict.costs[Cost.ERRORS]) == ("f2", 3, 0)


def test_leaves_know_their_rows_and_a_new_value_gets_the_heaviest_class():
    table = Table(["x", "x", "x", "y"], "aabb", weights=[2, 2, 1, 9])
    tree = solve(table, "errors").tree
    leaves = {node.counts for node in tree.stored if not node.children}
    assert leaves >= {(("a", 2), ("b", 1)), (("b", 1),)}
    assert tree.predict([["x"], ["z"]]) == ["a", "b"]


def test_a_binary_tree_stays_binary_and_answers_a_missing_number():
    table = Table([[0.5], [1.5], [2.5]], "abb")
    tree = solve(table, "errors", splits="binary").tree
    assert verify(table, tree, splits="binary").valid
    assert tree.predict([[None]]) == ["b"]


@pytest.mark.parametrize(("checking", "left"), [(1, 99 - CHECKS_A_LAST_STEP), (30, 20)])
def test_the_search_leaves_time_for_the_last_step_and_keeps_half(monkeypatch, checking, left):
    table = Table(["00", "01", "10", "11"], "abab")
    run = new_run(table, Goal(Cost.ERRORS, allows_errors=True), Deadline(100))
    readings = chain([0], repeat(checking))
    monkeypatch.setattr(Deadline, "seconds", property(lambda _: next(readings)))
    run.offer(full_tree(table, "abab"))
    assert run.deadline.remaining == left
