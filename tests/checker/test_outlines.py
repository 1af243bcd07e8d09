from dataclasses import replace

import pytest

from exactree.checker.trees import checker_for
from exactree.engines.symbolic.strategies import Outlined
from exactree_models.costs import Cost
from exactree_models.outlines import CERTAIN, END, Outline, OutlineStep
from exactree_models.rules import RuleSystem

SYSTEM = RuleSystem([({"a": 0, "b": 0}, 1), ({"a": 1, "c": 0}, 2)])
PART = Outline([OutlineStep(0, None, [END, END])], 0, scope=0b111)
COVER = Outline([OutlineStep(0, None, [~0, ~1])], 0, scope=0b111, omitted=[0b100, 0b010])


def verdict(outline, costs=(Cost.DEPTH,), system=SYSTEM):
    return checker_for(system)(Outlined(SYSTEM, [outline], costs))


@pytest.mark.parametrize("scope", [0b111, -1])
def test_the_depth_is_that_of_the_outline(scope):
    assert verdict(replace(PART, scope=scope)).costs == {Cost.DEPTH: 2}
    assert verdict(Outline([OutlineStep(1, None, [END, END])], 0, scope)).costs == {Cost.DEPTH: 3}


@pytest.mark.parametrize(
    ("outline", "reason"),
    [
        (
            replace(PART, steps=[*PART.steps, OutlineStep(0, None, [0, 0])], root=1),
            "repeats a feature",
        ),
        (replace(PART, scope=0b011), "two parts share a rule"),
        (replace(COVER, omitted=[0b010, 0b100]), "omits a feature"),
        (Outline([OutlineStep(0, None, [CERTAIN, END])], 0), "not certain"),
        (Outline([OutlineStep(0, None, [END])], 0), "lacks a branch"),
    ],
)
def test_a_faulty_outline_is_refused(outline, reason):
    found = verdict(outline)
    assert not found.valid and reason in found.reason


def test_an_outline_that_omits_features_is_nondeterministic():
    found = verdict(COVER)
    assert (found.valid, found.deterministic, found.costs) == (True, False, {Cost.DEPTH: 2})


def test_parts_get_their_own_price_and_the_size_of_asking_everything():
    priced = SYSTEM.priced({"a": 1, "b": 5, "c": 7})
    costs = verdict(PART, (Cost.COST, Cost.LEAVES), priced).costs
    assert costs == {Cost.COST: 8, Cost.LEAVES: 8}


def test_a_strategy_is_judged_by_the_problem_and_not_by_its_own_system():
    harder = RuleSystem([*SYSTEM.rules, ({"b": 1, "c": 1}, 3)])
    assert verdict(PART, system=harder).costs == {Cost.DEPTH: 3}


def test_parts_with_hundreds_of_rules_are_checked_alike():
    many = RuleSystem(SYSTEM.rules * 300)
    assert verdict(PART, system=many).costs == {Cost.DEPTH: 2}
