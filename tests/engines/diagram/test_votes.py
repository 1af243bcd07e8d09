"""Recognizing a forest, and the checker's proof that a box has one answer."""

from itertools import product
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.checker.forests import outvoted
from exactree_models.bitmasks import members
from exactree_models.conditions import Rule
from exactree_models.forests import MeanVote, forest_of
from exactree_models.rules import RuleSystem
from tests.engines.diagram.samples import random_forest


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_the_check_of_a_box_agrees_with_listing_its_inputs(seed):
    rng = Random(seed)
    system = random_forest(rng)
    sizes = [feature.size for feature in system.features]
    box = {at: rng.randrange(1, 1 << size) for at, size in enumerate(sizes) if rng.random() < 0.8}
    inputs = set(product(*(members(box.get(at, (1 << n) - 1)) for at, n in enumerate(sizes))))
    claim = system.answer(min(inputs)) if rng.random() < 0.8 else rng.randrange(4)
    wrong = {codes for codes in inputs if system.answer(codes) != claim}
    found = outvoted(system, forest_of(system), [box], [claim])
    assert found[1] in wrong if wrong else found is None


def test_rules_that_overlap_or_leave_a_gap_are_no_forest():
    def is_forest(*conditions):
        return forest_of(RuleSystem([Rule(c, 1) for c in conditions], task="majority")) is not None

    assert is_forest({"a": 0}, {"a": 1}, {"b": 1}, {"b": 0})
    assert not is_forest({"a": 0}, {"b": 1})
    assert not is_forest({"a": 0}, {"a": 1}, {"b": 1})
    assert not is_forest()


@given(st.integers(0, 2**32))
def test_a_settled_mean_vote_cannot_change(seed):
    rng = Random(seed)
    system = random_forest(rng)
    forest = forest_of(system)
    task = MeanVote(forest._replace(votes=forest.votes * 0.7 + 0.1))
    sizes = [feature.size for feature in system.features]
    inputs = list(
        product(*(rng.sample(range(size), min(size, rng.randint(1, 2))) for size in sizes))
    )
    applicable = [set(system.applicable(codes)) for codes in inputs]
    certain = set.intersection(*applicable)
    if task.is_settled(system, tuple(sorted(certain)), sorted(set.union(*applicable) - certain)):
        answers = {task.answers(system, tuple(sorted(rules))) for rules in (certain, *applicable)}
        assert len(answers) == 1
    else:
        assert any(rules != certain for rules in applicable)
