from itertools import product
from random import Random

import numpy as np
import pytest

import exactree
from exactree.checker import covers, systems
from exactree.checker.covers import CoverChecker
from exactree_models.covers import deciding
from exactree_models.terms import terms_of
from tests.differential.covers import system, table
from tests.oracle import decided_inputs


def damaged(rng, rules):
    """The rules with one dropped, one condition changed, or another decision or default."""
    boxes, decisions = list(map(dict, rules.masks)), list(rules.decisions)
    at, feature = rng.randrange(len(boxes)), rng.randrange(len(rules.features))
    default, damage = rules.default, rng.randrange(4)
    if damage == 0:
        del boxes[at], decisions[at]
    elif damage == 1:
        boxes[at][feature] = rng.randrange(1, 2 ** rules.features[feature].size)
    elif damage == 2:
        decisions[at] = rng.choice(decisions)
    else:
        default = rng.choice(decisions)
    made = zip((terms_of(rules.features, box) for box in boxes), decisions, strict=True)
    return exactree.RuleSystem(made, rules.features, default=default, task="first")


def is_right(problem, rules):
    for row, right in decided_inputs(problem):
        met = rules.applicable(rules.codes(dict(zip(rules.positions, row, strict=True))))
        if not ({rules.decisions[rule] for rule in met} or {rules.default}) <= right:
            return False
    return True


@pytest.mark.parametrize(("draw", "by_boxes"), [(table, False), (system, False), (system, True)])
def test_it_passes_just_the_right_rules(monkeypatch, draw, by_boxes):
    if by_boxes:
        monkeypatch.setattr(covers, "MOST_INPUTS", 0)
        monkeypatch.setattr(systems, "MOST_INPUTS_PER_RULE", 0)
    verdicts = set()
    for rng in map(Random, range(40)):
        problem = draw(rng)
        rules = exactree.rules(problem, engine="greedy").system
        checker = CoverChecker(problem if draw is table else deciding(problem))
        for wrong in (damaged(rng, rules) for _ in range(4 * bool(rules.rules))):
            verdicts.add(verdict := checker.fault(wrong) is None)
            assert verdict == is_right(problem, wrong)
    assert verdicts == {True, False}


def test_each_rule_must_fit_its_row_and_its_coverage():
    checker = CoverChecker(exactree.Table(list(product("01", repeat=2)), "aabb"))
    rules = exactree.parse_rules("feature f1: 0, 1\nfeature f2: 0, 1\nf1 = 0 -> a\nf1 = 1 -> b")

    def fault(own, coverages):
        return checker.fault_of_each(rules, np.arange(4), np.array(own), np.array(coverages))

    assert fault([0, 0, 1, 1], [2, 2]) is None
    assert "its own row" in fault([0, 1, 0, 1], [2, 2])
    assert "and not 3" in fault([0, 0, 1, 1], [2, 3])
