import csv
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import read
from exactree.checker.trees import checker_for
from exactree.engines.diagram import engine
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop, in_thread
from exactree.runtime.run import Run, Settings
from exactree_models.conditions import Rule
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.features import Feature
from exactree_models.rules import RuleSystem
from tests.engines.diagram.samples import above, numbers, random_forest, random_system
from tests.oracle import front_of_function

SHAPES = (Cost.DEPTH, Cost.LEAVES, Cost.NODES)
seeds = st.integers(0, 2**32)


def pursue(system, goal, **options):
    run = Run(goal, checker_for(system), Deadline(), Settings(**options))
    run.deadline.run(lambda: engine.run(system, run))
    return run


def assert_agrees_with_brute_force(system, rng):
    points = front_of_function(system.features, system.answer)
    for cost in SHAPES:
        point = rng.choice(points)
        capped = rng.sample(SHAPES, rng.randint(1, 2))
        for caps in ({}, {other: point[other] + rng.choice([-1, 0, 0, 1]) for other in capped}):
            if engine.supports(system, goal := Goal(cost, caps)):
                run = pursue(system, goal)
                best = min((point[cost] for point in points if goal.admits(point)), default=None)
                assert run.finished
                assert (run.upper, run.infeasible) == (best, best is None)


@settings(max_examples=150)
@given(seeds)
def test_any_task_agrees_with_brute_force(seed):
    rng = Random(seed)
    assert_agrees_with_brute_force(random_system(rng), rng)


@settings(max_examples=100)
@given(seeds)
def test_forests_agree_with_brute_force(seed):
    rng = Random(seed)
    assert_agrees_with_brute_force(random_forest(rng), rng)


@given(seeds)
def test_short_turns_and_a_growing_store_change_no_optimum(seed):
    rng = Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "FIRST_TURN_EFFORT", 1)
        patch.setattr(engine, "EXACT_SHARE", 1)
        patch.setattr("exactree.engines.diagram.store.LEAST_CAPACITY", 2)
        patch.setattr("exactree.engines.diagram.votes.FIRST_STEPS", 1)
        assert_agrees_with_brute_force(random_forest(rng), rng)


@given(seeds, st.sampled_from([*range(56, 65), *range(122, 128)]))
def test_features_that_straddle_a_word(seed, padding):
    """The rules on x0 come first in the layout, and never change the answer."""
    drawn = random_system(Random(seed))
    plain = RuleSystem([*drawn.rules, Rule({}, 1)], drawn.features, task="first")
    idle = [Rule({"x0": above(cut)}, 0) for cut in range(padding)]
    padded = RuleSystem(
        [*plain.rules, *idle], [*numbers(1, padding), *plain.features], task="first"
    )
    points = front_of_function(plain.features, plain.answer)
    for cost in SHAPES:
        assert pursue(padded, Goal(cost)).upper == min(point[cost] for point in points)


def test_shuffled_rules_are_the_same_forest():
    forest = random_forest(Random(1), numbers(5, 3), trees=7, depth=3)
    rules = Random(2).sample(forest.rules, len(forest.rules))
    shuffled = RuleSystem(rules, forest.features, task="majority")
    for cost in (Cost.DEPTH, Cost.LEAVES):
        assert pursue(shuffled, Goal(cost)).upper == pursue(forest, Goal(cost)).upper


def hard_forest():
    return random_forest(Random(3), numbers(8, 4), trees=15, depth=3, classes=2)


@pytest.mark.parametrize("memory", [1, 4])
def test_a_full_store_leaves_a_tree_and_true_bounds(memory):
    forest = random_forest(Random(4), numbers(7, 3), trees=9, depth=3, classes=2)
    best = pursue(forest, Goal(Cost.LEAVES)).upper
    run = Run(Goal(Cost.LEAVES), checker_for(forest), Deadline(), Settings(memory=memory))
    with pytest.raises(OutOfRoom):
        engine.run(forest, run)
    assert 1 < run.lower < best <= run.upper


def sweep_alone(system, memory):
    """The lower bound on depth when the search is out of room from the start."""

    def fill(search):
        raise OutOfRoom

    run = Run(Goal(), checker_for(system), Deadline(), Settings(memory=memory))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OutOfRoom):
        patch.setattr(engine._DiagramSearch, "solve", fill)
        engine.run(system, run)
    return run.lower


@given(seeds)
def test_a_sweep_of_the_whole_finds_the_least_depth(seed):
    forest = random_forest(Random(seed), numbers(4, 3), trees=5, depth=3)
    assert sweep_alone(forest, memory=64) == pursue(forest, Goal()).upper


@given(seeds)
def test_a_sweep_never_overstates(seed):
    system = random_system(Random(seed))
    if engine.supports(system, Goal()):
        assert sweep_alone(system, memory=64) <= pursue(system, Goal()).upper


def test_a_table_too_large_is_swept_for_a_part():
    forest = hard_forest()
    assert 8 < sweep_alone(forest, memory=4) <= pursue(forest, Goal()).upper


def test_a_conjunction_is_refuted_by_its_degree_alone():
    features = numbers(9, 1)
    system = RuleSystem([Rule({f.name: above(0) for f in features}, 1)], features, task="any")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "fit_depth", None)
        assert pursue(system, Goal(caps={Cost.DEPTH: 8})).infeasible


def test_a_stopped_search_claims_nothing():
    system, deadline = hard_forest(), Deadline()

    def check_and_stop(tree):
        verdict = checker_for(system)(tree)
        deadline.stop(Stop.TIME_LIMIT)
        return verdict

    run = Run(Goal(Cost.LEAVES), check_and_stop, deadline, Settings(memory=64))
    deadline.run(lambda: engine.run(system, run))
    assert deadline.reason is Stop.TIME_LIMIT
    assert 1 < run.lower < run.upper


def test_two_threads_find_the_same_tree():
    forest = random_forest(Random(5), numbers(5, 3), trees=7, depth=3)
    runs = [in_thread(lambda: pursue(forest, Goal(Cost.LEAVES))) for _ in range(2)]
    first, second = (run.result() for run in runs)
    assert first.finished
    assert first.best.strategy == second.best.strategy


def test_the_most_boundaries_fit_on_the_stack():
    count = engine.MAX_BOUNDARIES
    features = numbers(count, 1)
    system = RuleSystem([Rule({f.name: above(0) for f in features}, 1)], features, task="any")
    assert engine.supports(system, Goal())
    assert pursue(system, Goal(Cost.LEAVES)).upper == count + 1
    assert pursue(system, Goal(caps={Cost.DEPTH: 1})).infeasible


def test_what_is_not_supported():
    wide = numbers(1, engine.MAX_BOUNDARIES + 1)
    assert not engine.supports(RuleSystem([Rule({"x0": above(0)}, 1)], wide), Goal())
    system = RuleSystem([Rule({"c": "a"}, 1)], [Feature("c", ("a", "b", "c"))])
    assert engine.supports(system, Goal())
    assert not engine.supports(system, Goal(Cost.COST))
    assert not engine.supports(system, Goal(kind=TreeKind.NDT))
    assert not engine.supports(system, Goal(Cost.LEAVES, {Cost.NODES: 9}))


def test_reference_forests(reference_data):
    with (reference_data / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("forests/")]
    assert len(rows) == 12
    for row in rows:
        system = read(reference_data / row["file"]).with_task("majority")
        run = pursue(system, Goal(Cost(row["command"].split()[-1])))
        assert run.lower == run.upper == int(row["expected"])
