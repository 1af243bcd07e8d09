"""Expansion, the SAT encoding and both checks of a tree, against the tasks' definitions."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.checker.atoms import Atoms
from exactree.checker.boxes import check_boxes
from exactree.checker.systems import check_system
from exactree.engines.sat.pysat_driver import Sat
from exactree.io.rules.rule_files import parse_rules
from exactree.runtime.deadline import Deadline
from exactree_models.encodings.answers import EncodedInput
from exactree_models.encodings.formula import Formula
from exactree_models.errors import InputError, LimitError
from exactree_models.expansion import expand
from exactree_models.features import Compare, Feature, OneOf
from exactree_models.rules import Rule, RuleSystem
from exactree_models.tree import Ask, Edge, Leaf, Tree, TreeBuilder
from tests.oracle import answers, right_answer
from tests.strategies import systems


@given(systems(numbers=0.2))
def test_expansion_and_answer_follow_the_definitions(system):
    listing = expand(system)
    rows = zip(listing.codes.tolist(), listing.labels, strict=True)
    expected = answers(system)
    assert {tuple(codes): listing.choices[label][0] for codes, label in rows} == expected
    assert {codes: system.by_members().answer(codes) for codes in expected} == expected


@given(systems(features=3, numbers=0.2))
@settings(max_examples=80)
def test_the_encoding_knows_which_answers_differ(system):
    formula, expected = Formula(), answers(system)
    unknown, sat = EncodedInput(formula, system), Sat(formula, Deadline())
    for answer in [*list(dict.fromkeys(expected.values()))[:5], "never"]:
        for codes, right in list(expected.items())[:60]:
            fixed = unknown.inside({at: 1 << code for at, code in enumerate(codes)})
            assert sat.holds([*fixed, unknown.differs(answer)]) == (right != answer)


def random_tree(system, rng):
    listing = expand(system)

    def any_new_question(rows, path):
        return rng.choice([q for q in range(len(listing.questions)) if q not in dict(path)])

    return listing.grow(any_new_question)


def damaged(tree, rng):
    stored, at = list(tree.stored), rng.randrange(len(tree.stored))
    if isinstance(node := stored[at], Leaf):
        stored[at] = rng.choice([other for other in stored if isinstance(other, Leaf)])
    else:
        (test, to), *others = node.edges
        moved = replace(test, threshold=1.5) if isinstance(test, Compare) else test
        edges = [[], [Edge(moved, to)], [Edge(test, to), Edge(test, rng.randrange(at))]]
        stored[at] = Ask(node.feature, (*rng.choice(edges), *others))
    return Tree(tree.features, tuple(stored), tree.roots + rng.choice([(), (), (at,)]))


@given(systems(features=4, numbers=0.2), st.integers(0, 99))
@settings(max_examples=150)
def test_the_two_checks_agree_on_right_and_on_damaged_trees(system, seed):
    rng, system = Random(seed), system.priced({"f1": 2.5})
    tree = random_tree(system, rng)
    assert check_system(system, tree).valid
    for candidate in (tree, damaged(tree, rng), damaged(tree, rng)):
        listed, symbolic = check_system(system, candidate), check_boxes(Atoms(system, candidate))
        assert (listed.check, symbolic.check) == ("enumeration", "symbolic")
        assert listed.valid == symbolic.valid
        if listed.valid:
            assert replace(symbolic, check=listed.check) == listed
        else:
            right = right_answer(system, system.codes(symbolic.counterexample))
            assert reached(candidate, symbolic.counterexample) != {right}


def reached(tree, row):
    waiting, found = list(tree.roots), set()
    while waiting:
        if isinstance(node := tree.stored[waiting.pop()], Leaf):
            found.add(node.answer)
        else:
            value = tree.feature_named[node.feature].read(row[node.feature])
            waiting += [to for test, to in node.edges if test.holds(value)]
    return found


def pairs_tree(system, last_answer):
    """The shared graph for "some a_i and b_i are both 1", whose tree has 2^41 - 1 leaves."""
    builder, no, yes = TreeBuilder(system.features), OneOf(("0",)), OneOf(("1",))
    rest, found = builder.leaf(last_answer), builder.leaf(True)
    for i in range(40):
        second = builder.ask(f"b{i}", [(no, rest), (yes, found)])
        rest = builder.ask(f"a{i}", [(no, rest), (yes, second)])
    return builder.tree(rest)


def test_an_exponential_tree_is_checked_without_unfolding():
    system = RuleSystem([({f"a{i}": 1, f"b{i}": 1}, i) for i in range(40)], task="any")
    verdict = check_system(system, pairs_tree(system, False))
    assert (verdict.check, verdict.costs["leaves"]) == ("symbolic", 2**41 - 1)
    wrong = check_system(system, pairs_tree(system, None))
    assert not wrong.valid and not system.answer(system.codes(wrong.counterexample))


@pytest.mark.parametrize("check", [check_system, lambda s, t: check_boxes(Atoms(s, t))])
def test_a_foreign_tree_is_judged_at_its_own_thresholds_and_values(check):
    system = parse_rules("x <= 5 -> low\nelse -> high")
    builder = TreeBuilder(system.features)
    edges = [(Compare("<=", 5.5), builder.leaf("low")), (Compare(">", 5.5), builder.leaf("high"))]
    verdict = check(system, builder.tree(builder.ask("x", edges)))
    assert 5 < float(verdict.counterexample["x"]) <= 5.5

    system = parse_rules("c = red -> stop\nelse -> go")
    builder = TreeBuilder([Feature("c", ("red", "pink", "(other)"))])
    stop, go = builder.leaf("stop"), builder.leaf("go")
    edges = [(OneOf(("red", "pink")), stop), (OneOf(("(other)",)), go)]
    assert check(system, builder.tree(builder.ask("c", edges))).counterexample == {"c": "pink"}


def test_a_function_sees_values_by_name_and_by_position():
    system = RuleSystem([], {"a": [0, 1], "b": [0, 1], "c": ["x"]})
    assert system.with_task(lambda x: (x["a"] + x[1], x["c"])).answer((1, 1, 0)) == (2, "x")
    assert system.with_task(lambda x: set(dict(x))).answer((0, 0, 0)) == ("a", "b", "c")
    with pytest.raises(InputError, match="cannot be compared"):
        system.with_task(lambda x: {}).answer((0, 0, 0))


def test_a_function_may_only_use_the_thresholds_that_the_system_has():
    system = parse_rules("age >= 18 -> adult")
    assert len(expand(system.with_task(lambda x: x["age"] >= 18)).choices) == 2
    with pytest.raises(InputError, match="no threshold or value"):
        expand(system.with_task(lambda x: x["age"] >= 65))


def test_samples_weigh_the_averages():
    system = parse_rules("x < 5 -> a\ny = 1 -> b\nelse -> c")
    assert expand(system).weights is None
    system = system.weighted([{"x": 1, "y": 0}, {"x": 9, "y": 0}], [3, 1])
    tree = expand(system).grow(lambda rows, path: len(path))
    assert check_system(system, tree).costs["average-depth"] * 4 == 3 * 1 + 1 * 2


def test_expansion_refuses_too_many_inputs():
    with pytest.raises(LimitError, match="inputs"):
        expand(RuleSystem([Rule({f"f{i}": 1}, 0) for i in range(23)]))
