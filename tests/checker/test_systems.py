"""A verdict does not depend on which check a problem's size calls for."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree import RuleSystem, Table
from exactree.checker.atoms import Atoms
from exactree.checker.boxes import check_boxes
from exactree.checker.unknowns import UnknownInput
from exactree_models.features import Compare, Cut, Feature, OneOf
from exactree_models.ordinals import ordinal
from exactree_models.tree import TreeBuilder
from exactree_models.values import OTHER
from tests.differential import drawing

SEPARATOR = ", and the right answer is "
sizes = pytest.mark.parametrize(("width", "check"), [(2, "enumeration"), (15, "symbolic")])


def bits(width, rules, **options):
    return RuleSystem(rules, {f"f{index}": ["0", "1"] for index in range(width)}, **options)


def leaf(answer):
    builder = TreeBuilder([])
    return builder.tree(builder.leaf(answer))


def stump(feature, *answers):
    builder = TreeBuilder([feature])
    edges = zip(feature.tests(0), map(builder.leaf, answers), strict=True)
    return builder.tree(builder.ask(feature.name, edges))


@sizes
@pytest.mark.parametrize("twins", [("a ", "a"), (1, "1"), (True, 1), (0, False), (True, "true")])
def test_answers_that_look_alike_stay_apart(width, check, twins):
    system = bits(width, [({"f0": 1}, twins[1])], default=twins[0])
    for answer in twins:
        verdict = exactree.verify(system, leaf(answer))
        assert (verdict.valid, verdict.check) == (False, check)
        assert len(set(verdict.reason.removeprefix("the tree answers ").split(SEPARATOR))) == 2
    assert exactree.verify(system, stump(system.features[0], *twins)).valid
    assert not exactree.verify(system, stump(system.features[0], *reversed(twins))).valid


@sizes
def test_a_tree_fitted_on_numbers_is_right_about_their_text(width, check):
    system = bits(width, [({"f0": 1}, "7")], default="3")
    verdict = exactree.verify(system, stump(Feature("f0", ("0.0", "1.0")), 3, 7.0))
    assert (verdict.valid, verdict.check) == (True, check)
    assert not exactree.verify(system, stump(system.features[0], 7, 3)).valid
    assert exactree.verify(system.with_task("count"), stump(system.features[0], "0", "1")).valid


@sizes
def test_an_input_with_no_edge_gets_the_answer_that_predict_gives(width, check):
    def tree(otherwise):
        builder = TreeBuilder([Feature("f0", ("1",))])
        edges = [(OneOf(("1",)), builder.leaf("on"))]
        return builder.tree(builder.ask("f0", edges, builder.leaf(otherwise)))

    system = bits(width, [({"f0": 1}, "on")], default="off")
    verdict = exactree.verify(system, tree("off"))
    assert (verdict.valid, verdict.check) == (True, check)
    assert not exactree.verify(system, tree("on")).valid
    assert exactree.verify(Table([[0], [1]], ["off", "on"], ["f0"]), tree("off")).valid
    assert not exactree.verify(tree("on"), tree("off")).valid


def question(feature, edges, otherwise):
    builder = TreeBuilder([feature])
    leading = [(test, builder.leaf(answer)) for test, answer in edges]
    return builder.tree(builder.ask(feature.name, leading, builder.leaf(otherwise)))


def always_a(width, values):
    """Every input has the answer "a", and the feature x has these values."""
    features = {"x": values} | {f"f{index}": ["0", "1"] for index in range(width)}
    return RuleSystem([({f"f{index}": 1}, "a") for index in range(width)], features, default="a")


@sizes
def test_any_other_value_may_be_one_that_only_the_tree_lists(width, check):
    feature, system = Feature("x", ("red", "blue", OTHER)), always_a(width, ["red", OTHER])
    edges = [(OneOf(("red", OTHER)), "a")]
    verdict = exactree.verify(system, question(feature, edges, "b"))
    assert (verdict.valid, verdict.check, verdict.counterexample["x"]) == (False, check, "blue")
    assert exactree.verify(system, question(feature, edges, "a")).valid


@sizes
@pytest.mark.parametrize(
    "feature", [Feature("x", (), (Cut(1.0),)), ordinal("x", ["1", "2"])], ids=["number", "ordinal"]
)
def test_text_that_the_tree_refuses_does_not_pass_for_missing(width, check, feature):
    tree = question(feature, [(test, "a") for test in feature.tests(0)], "a")
    for text, is_taken in [("?", True), ("NA", True), ("many", False), (OTHER, False)]:
        verdict = exactree.verify(always_a(width, ["1", text]), tree)
        assert (verdict.valid, verdict.check) == (is_taken, check)
        table = Table({"x": ["1", text]}, ["a", "a"], categorical=["x"])
        assert exactree.verify(table, tree).valid == is_taken
    key = exactree.Key([({"x": "1"}, "a"), ({"x": "many"}, "a")])
    assert exactree.verify(key, tree).counterexample == {"x": "many"}
    with pytest.raises(exactree.InputError):
        tree.predict([["many"]])


@sizes
def test_another_root_does_not_hide_a_wrong_otherwise(width, check):
    for otherwise in "ab":
        builder = TreeBuilder([Feature("x", ("red",))])
        sure = builder.ask("x", [(OneOf(("red",)), builder.leaf("a"))])
        first = builder.ask("x", [(OneOf(("red",)), sure)], builder.leaf(otherwise))
        tree = builder.tree(first, builder.leaf("a"))
        assert tree.predict([["blue"]]) == [otherwise]
        verdict = exactree.verify(always_a(width, ["red", "blue"]), tree)
        assert (verdict.valid, verdict.check) == (otherwise == "a", check)


def test_two_trees_are_compared_alike_in_either_order():
    bit = Feature("f0", ("0", "1"))
    for first, second, same in [
        (stump(bit, 1, 2), stump(bit, "1", "2"), True),
        (stump(bit, 1, "1"), leaf("1"), False),
        (leaf(True), leaf(1), False),
    ]:
        assert exactree.verify(first, second).valid is exactree.verify(second, first).valid is same


def test_whole_numbers_are_compared_exactly():
    table = Table([[2**60 + step] for step in range(20)], "a" * 7 + "b" * 13, ["id"])
    for step in (5, 6, 7):
        tree = stump(Feature("id", (), (Cut(2**60 + step),)), "a", "b")
        assert exactree.verify(table, tree).valid == (step == 6)


@sizes
def test_any_tree_gets_its_averages_over_the_samples(width, check):
    domains = {f"f{index}": ["0", "1"] for index in range(width)}
    system = RuleSystem([({"x": Compare(">", 50)}, "high")], domains, default="low")
    system = system.weighted([dict.fromkeys(domains, 0) | {"x": x} for x in (1, 2, 3, 20)])
    builder = TreeBuilder([x := Feature("x", (), (Cut(10), Cut(50)))])
    low, high = builder.leaf("low"), builder.leaf("high")
    above = builder.ask("x", zip(x.tests(1), (low, high), strict=True))
    tree = builder.tree(builder.ask("x", zip(x.tests(0), (low, above), strict=True)))
    verdict = exactree.verify(system, tree)
    assert (verdict.check, verdict.total_path_length) == (check, 5)


@sizes
def test_a_gap_between_overlapping_paths_is_found(width, check):
    system, builder = bits(width, [], default="ok"), TreeBuilder(bits(2, []).features)
    roots = [builder.ask(name, [(OneOf(("0",)), builder.leaf("ok"))]) for name in ("f0", "f1")]
    verdict = exactree.verify(system, builder.tree(*roots))
    assert verdict.check == check
    assert (verdict.counterexample["f0"], verdict.counterexample["f1"]) == ("1", "1")


@given(st.integers(0, 2**32))
def test_both_checks_of_a_system_agree_on_any_tree(seed):
    rng = Random(seed)
    system = drawing.sampled_system(rng).with_task(rng.choice(["first", "any", "majority"]))
    other = system if rng.random() < 0.5 else RuleSystem(system.rules[1:], system.features)
    cost, kind = rng.choice([("average-cost", "ddt"), ("depth", "ddt"), ("depth", "ndt")])
    tree = exactree.solve(
        other, cost if other is system else "depth", tree=kind, task=system.task
    ).tree
    listed, symbolic = exactree.verify(system, tree), check_boxes(Atoms(system, tree))
    assert listed.check == "enumeration"
    assert listed.valid == symbolic.valid
    assert listed.costs.items() >= symbolic.costs.items()


@given(st.integers(0, 31), st.integers(0, 31))
def test_an_unknown_input_meets_its_clauses(inside, outside):
    unknown = UnknownInput([Feature("f", tuple("abcde"))])
    unknown.require([unknown.within(0, inside)])
    unknown.require([-unknown.within(0, outside)])
    codes, left = unknown.codes(), inside & ~outside
    assert left >> codes[0] & 1 if left else codes is None
