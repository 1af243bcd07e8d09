from random import Random
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.symbolic import degrees, engine, games, strategies
from exactree.engines.symbolic.bounds import prove_quick_bounds, sensitive_features
from exactree.engines.symbolic.strategies import OutlinedCertificates
from exactree.engines.symbolic.subcubes import shallowest
from exactree.engines.witness import engine as listed_search
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal, TreeKind
from exactree_models.expansion import expand
from exactree_models.rules import RuleSystem
from exactree_models.tree import Tree
from tests.oracle import answers, largest_certificate, least, walked
from tests.strategies import FAMILY_TASKS, random_system, systems, tiled_system


def solved(system, cost="depth", kind="ddt", caps=(), memory=256):
    goal = Goal(Cost(cost), dict(caps), TreeKind(kind))
    assert engine.supports(system, goal)
    run = Run(goal, checker_for(system), Deadline(), Settings(memory=memory))
    run.deadline.run(lambda: engine.run(system, run))
    return run


@pytest.fixture
def unstored(monkeypatch):
    """No strategy is turned into a tree."""
    monkeypatch.setattr(strategies.Outlined, "tree", lambda *_: None)


@given(systems(features=6, rules=8, tasks=FAMILY_TASKS))
@settings(max_examples=100)
def test_both_depths_of_a_family_match_brute_force(system):
    ddt, ndt = solved(system), solved(system, kind="ndt")
    assert ddt.lower == ddt.upper == least(system, "depth")
    assert ndt.lower == ndt.upper == largest_certificate(system)
    assert isinstance(ddt.best.strategy, Tree)


@given(systems(features=5, numbers=0.15))
@settings(max_examples=150)
def test_the_depth_of_any_task_matches_brute_force(system):
    run = solved(system)
    assert run.lower == run.upper == least(system, "depth")


@given(systems(features=5, numbers=0.1), st.sampled_from(["nodes", "leaves", "cost"]), st.randoms())
@settings(max_examples=100)
def test_other_costs_get_true_bounds(system, cost, rng):
    system = system.priced({f.name: rng.choice([0, 1, 2, 7, 2.5]) for f in system.features})
    run = solved(system, cost)
    assert run.lower <= least(system, cost) <= run.upper
    is_whole = not any(feature.is_number for feature in system.features)
    if system.task.name in FAMILY_TASKS and (cost == "leaves" or (cost == "cost" and is_whole)):
        assert run.finished


@given(systems(features=5, numbers=0.1))
def test_a_strategy_keeps_the_depth_that_the_checker_gives_it(unstored, system):
    run = solved(system)
    assert run.best.verdict.check == "symbolic-strategy"
    walks = {codes: walked(system, run.best.strategy, codes) for codes in answers(system)}
    assert {codes: answer for codes, (answer, _) in walks.items()} == answers(system)
    assert max(len(asked) for _, asked in walks.values()) <= run.upper


@pytest.mark.parametrize("witnesses", [1, 256])
def test_systems_with_a_gap_between_the_depths(unstored, monkeypatch, witnesses):
    monkeypatch.setattr(games, "KEPT_WITNESSES", witnesses)
    monkeypatch.setattr(games, "TABLE_SIZE", witnesses)
    gaps = 0
    for seed in range(25):
        system = tiled_system(Random(seed), features=6, length=4, extra=seed % 3)
        ddt, ndt = solved(system), solved(system, kind="ndt")
        assert ddt.lower == ddt.upper == least(system, "depth")
        assert ndt.lower == ndt.upper == largest_certificate(system)
        gaps += ndt.upper < ddt.upper
        if isinstance(ndt.best.strategy, OutlinedCertificates):
            assert_certifies(system, ndt.best.strategy, ndt.upper)
    assert gaps >= 5


def assert_certifies(system, certificates, depth):
    answer = answers(system)
    for codes in list(answer)[::9]:
        kept = [
            system.positions[name] for name in certificates.certificate(system.example(codes).get)
        ]
        alike = {a for other, a in answer.items() if all(other[f] == codes[f] for f in kept)}
        assert len(kept) <= depth and alike == {answer[codes]}


@pytest.mark.parametrize("m", [2, 5, 8])
def test_s_m_has_depth_m(m):
    system = exactree.generate("s-m", m=m)
    assert len(system.features) == 2**m - 1
    for kind in ("ddt", "ndt"):
        run = solved(system, kind=kind)
        assert run.lower == run.upper == m == run.best.strategy.depth


@pytest.mark.parametrize("m", [2, 6, 70])
def test_q_m_needs_a_leaf_for_every_input(m):
    run = solved(exactree.generate("q-m", m=m), "leaves")
    assert run.lower == run.upper == 2**m


def test_q_m_needs_as_many_leaves_in_a_nondeterministic_tree():
    assert exactree.solve(exactree.generate("q-m", m=3), "leaves", tree="ndt").value == 8


def test_forty_pairs_have_their_fewest_nodes_proved_without_a_tree():
    system = RuleSystem([({f"a{i}": 1, f"b{i}": 1}, i) for i in range(40)])
    result = exactree.solve(system, "nodes")
    assert (result.status, result.value, result.tree) == ("optimal", 2 * 3**40 - 1, None)
    assert result.to_json()["check"] == "symbolic-strategy"
    assert exactree.ask(result, lambda name: name.endswith("7")).answer == (8, 18, 28, 38)


def test_caps_are_kept_or_refuted():
    system = exactree.generate("random-rules", n=30, rules=30, shortest=3, longest=6, seed=1)
    depth = solved(system).upper
    assert solved(system, caps={Cost.DEPTH: depth}).upper == depth
    assert solved(system, caps={Cost.DEPTH: depth - 1}).infeasible
    assert solved(system, caps={Cost.NODES: 50}).infeasible
    assert solved(system, "nodes", caps={Cost.DEPTH: depth - 1}).infeasible


@pytest.mark.parametrize(("task", "n"), [("all-rules", 150), ("any", 50)])
def test_a_full_memory_proves_nothing(unstored, monkeypatch, task, n):
    monkeypatch.setattr(degrees, "BYTES_PER_STATE", 2**16)
    system = exactree.generate("random-rules", n=n, rules=n, shortest=3, longest=6, seed=1)
    run = solved(system.with_task(task), memory=1)
    assert run.deadline.reason == "memory-limit" and run.lower < run.upper


def test_the_symbolic_search_agrees_with_the_search_on_the_expansion(unstored, rounds=12):
    for seed in range(rounds):
        rng = Random(seed)
        if seed % 3:
            system = random_system(rng, features=rng.randint(7, 9), rules=12, longest=4)
        else:
            system = tiled_system(rng, rng.randint(6, 9), rng.randint(3, 5), rng.randrange(4))
        system = system.priced({f.name: rng.choice([1, 1, 2, 5]) for f in system.features})
        for cost in ("depth", "cost") if system.task.name in FAMILY_TASKS else ("depth",):
            listed = Run(Goal(Cost(cost)), checker_for(system), Deadline())
            listed_search.run(expand(system), listed)
            run = solved(system, cost)
            assert run.lower == run.upper == listed.lower, seed


def test_word_boundaries_change_nothing(unstored):
    base = exactree.generate("random-rules", n=64, rules=64, shortest=3, longest=6, seed=3)
    doubled = RuleSystem([*base.rules, base.rules[0], *base.rules], k=2)
    for kind in ("ddt", "ndt"):
        assert solved(base, kind=kind).upper == solved(doubled, kind=kind).upper


@given(systems(features=4, numbers=0.4), st.sampled_from(["depth", "cost", "nodes", "leaves"]))
@settings(max_examples=100)
def test_the_quick_bounds_are_true(system, cost):
    system = system.priced({f.name: 1 + at % 3 for at, f in enumerate(system.features)})
    prove_quick_bounds(system, run := Run(Goal(Cost(cost)), checker_for(system), Deadline()))
    assert run.lower <= least(system, cost)
    if not any(feature.is_number for feature in system.features):
        ndt = Run(Goal(kind=TreeKind.NDT), checker_for(system), Deadline())
        prove_quick_bounds(system, ndt)
        assert ndt.lower <= largest_certificate(system)


def test_a_number_that_matters_on_both_sides_is_asked_twice():
    system = exactree.parse_rules("1 < x < 2 & a = 1 -> 1\n b = 1 -> 2").with_task("any")
    codes = list(system.codes({"x": 1.5, "a": 1, "b": 0}))
    asked = sensitive_features(system, codes, Deadline())
    assert {system.features[at].name: times for at, times in asked.items()} == {"a": 1, "x": 2}


@pytest.mark.parametrize("task", ["any", "first", "count", "decisions", "majority"])
def test_a_large_system_has_a_bound_before_any_search(task):
    system = exactree.generate("random-rules", n=200, rules=400, shortest=3, longest=6, seed=1)
    run = Run(Goal(), checker_for(system := system.with_task(task)), Deadline())
    prove_quick_bounds(system, run)
    assert run.lower >= 20


@given(systems(features=5, rules=9))
@settings(max_examples=100)
def test_the_table_of_subcubes_matches_brute_force(system):
    outline, depth = shallowest(system, Deadline())
    assert depth == least(system, "depth")
    assert checker_for(system)(strategies.Outlined(system, [outline])).costs == {Cost.DEPTH: depth}


def test_a_search_that_lasts_hands_over_to_the_table_of_subcubes(unstored, monkeypatch):
    monkeypatch.setattr(degrees.DegreeSearch, "outline_within", Mock(side_effect=OutOfEffort))
    system = exactree.generate("multiplexer", m=2).with_task("any")
    run = solved(system)
    assert run.lower == run.upper == least(system, "depth") < len(system.features)
