from collections import Counter
from itertools import combinations
from math import log
from random import Random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactree
from exactree.api.algorithm_u import algorithm_u
from exactree.api.ask import ask
from exactree.checker.trees import checker_for
from exactree.engines.symbolic.paths import RulePath
from exactree.engines.symbolic.policies import Tracer, by_gamma, by_rule
from exactree.engines.symbolic.residuals import Residuals
from exactree.engines.symbolic.strategies import Outlined, offer_outline
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Goal
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem
from tests.oracle import answers, largest_certificate, right_answer, walked
from tests.strategies import FAMILY_TASKS, systems

OTHER_TASKS = ("first", "any", "count", "decisions", "majority")


def gamma_w(system):
    def gamma(known):
        alpha = {system.positions[name]: value for name, value in known.items()}
        boxes = [box for box in system.by_members().masks if all(box.values())]
        alive = (b for b in boxes if all(b.get(f, -1) >> code & 1 for f, code in alpha.items()))
        return sum(len(box.keys() - alpha.keys()) for box in alive)

    return gamma


def pair_measure(system):
    answer = answers(system)

    def gamma(known):
        alpha = {system.positions[name]: value for name, value in known.items()}
        left = Counter(a for x, a in answer.items() if all(x[f] == v for f, v in alpha.items()))
        return sum(a * b for a, b in combinations(left.values(), 2))

    return gamma


def papers_path(system, gamma, codes):
    known = {}
    while gamma(known):
        unasked = [feature for feature in system.features if feature.name not in known]
        best = min(unasked, key=lambda f: max(gamma({**known, f.name: v}) for v in range(f.size)))
        known[best.name] = codes[system.positions[best.name]]
    return list(known)


def assert_is_the_papers(system, gamma, name):
    result = algorithm_u(system)
    assert (result.measure, result.initial, result.has_bound) == (name, gamma({}), True)
    for codes, right in list(answers(system).items())[::3]:
        path = papers_path(system, gamma, codes)
        assert walked(system, result.tree, codes) == (right, path)
        for measure in (name, gamma):
            reply = ask(system, codes, measure=measure)
            assert (reply.answer, reply.asked) == (right, path)
    assert result.depth <= largest_certificate(system) * log(max(1, result.initial)) + 1
    own = algorithm_u(system, gamma)
    assert (own.tree, own.has_bound) == (result.tree, True)


@given(systems(features=4, tasks=FAMILY_TASKS))
def test_u_with_gamma_w_is_the_papers(system):
    assert_is_the_papers(system, gamma_w(system), "gamma-w")


@given(systems(features=3, tasks=OTHER_TASKS))
def test_u_with_the_pair_measure_is_the_papers(system):
    assert_is_the_papers(system, pair_measure(system), "pairs")


@given(systems(features=9, values=2, rules=9, tasks=FAMILY_TASKS))
def test_the_depth_of_u_is_found_without_its_tree(system):
    run = Run(Goal(), checker_for(system), Deadline())
    tracer = Tracer(Residuals(system, forgetful=True), by_gamma, run.deadline)
    offer_outline(run, system, tracer.deepest_paths())
    assert run.upper == algorithm_u(system).tree.depth


@given(systems(features=4, numbers=0.3))
def test_every_greedy_strategy_is_right_and_stops_when_the_answer_is_certain(system):
    answer = answers(system)
    tree = algorithm_u(system, "heuristic").tree
    for codes in list(answer)[::5]:
        assert walked(system, tree, codes)[0] == answer[codes]
        for measure in (None, "heuristic", "pairs"):
            reply = ask(system, system.example(codes), measure=measure)
            assert reply.answer == answer[codes]
            before = [system.positions[name] for name in reply.asked[:-1]]
            agreeing = {a for x, a in answer.items() if all(x[f] == codes[f] for f in before)}
            has_numbers = any(feature.is_number for feature in system.features)
            assert len(agreeing) > 1 or not reply.asked or has_numbers


def test_a_measure_that_only_meets_definition_13_gets_no_bound():
    parity = RuleSystem([], {name: [0, 1] for name in "abcd"}, task=lambda x: sum(x) % 2)
    result = algorithm_u(parity, lambda known: 2 if not known else int(len(known) < 4))
    assert result.depth == 4 and not result.has_bound
    assert "gains more" in result.why_not


@pytest.mark.parametrize(
    ("measure", "message"),
    [(lambda known: 0, "answers differ"), (lambda known: 1, "not 0"), (lambda known: -1, "from 0")],
)
def test_a_false_measure_never_gives_a_wrong_answer(measure, message):
    with pytest.raises(InputError, match=message):
        ask(RuleSystem([({"a": 1}, 0)]), {"a": 1}, measure=measure)


def test_u_has_a_depth_where_its_tree_is_exponential():
    system = RuleSystem([({f"a{i}": 1, f"b{i}": 1}, i) for i in range(40)])
    result = algorithm_u(system)
    assert (result.depth, result.tree, result.initial, result.family_size) == (80, None, 80, 40)
    assert result.to_json()["has_bound"]


@pytest.mark.parametrize("task", ["all-rules", *OTHER_TASKS])
def test_ask_works_on_a_system_far_too_large_to_expand(task):
    rng = Random(1)
    rules = [
        ({f"f{f}": rng.randrange(2) for f in rng.sample(range(150), 5)}, rng.randrange(3))
        for _ in range(400)
    ]
    system = RuleSystem(rules, task=task)
    codes = [rng.randrange(2) for _ in system.features]
    assert ask(system, codes).answer == system.answer(codes)


@given(systems(features=7, rules=14, tasks=OTHER_TASKS), st.randoms(), st.booleans())
@settings(max_examples=200)
def test_the_quick_heuristic_asks_what_the_plain_one_does(system, rng, has_constant_rules):
    if has_constant_rules:
        rules = [*system.rules, ({}, 2), ({"f1": []}, 1)]
        rng.shuffle(rules)
        system = RuleSystem(rules, system.features, default=system.default, task=system.task)
    residuals, quick = Residuals(system), RulePath(system)
    for _ in range(10):
        codes = [rng.randrange(feature.size) for feature in system.features]
        state, path = residuals.root, []
        while state.rules:
            path.append(at := by_rule(residuals, state).feature)
            state = residuals.after(state, at, 1 << codes[at])
        names = [system.features[at].name for at in path]
        assert walked(system, quick, codes) == (right_answer(system, codes), names)


def test_u_takes_the_cut_of_most_gain_even_where_bisection_is_shallower():
    system = exactree.read("instances/formats/shipping.csv", read_as="rules")
    greedy = algorithm_u(system)
    assert greedy.depth == greedy.tree.depth == 5
    assert exactree.solve(system, engine="greedy").value == 4


@given(systems(features=4, numbers=0.6, tasks=FAMILY_TASKS))
def test_with_numbers_u_has_one_depth_and_ask_follows_its_tree(system):
    greedy = algorithm_u(system)
    assert greedy.depth == greedy.tree.depth
    for codes in list(answers(system))[::5]:
        reply = ask(system, system.example(codes))
        assert (reply.answer, reply.asked) == walked(system, greedy.tree, codes)
    with patch.object(Outlined, "tree", return_value=None):
        assert algorithm_u(system).depth == greedy.depth


@pytest.mark.parametrize("task", ["first", "any", "count"])
def test_the_greedy_engine_stores_its_tree_where_bisection_beats_u(task):
    system = exactree.generate("random-rules", n=14, rules=12)
    result = exactree.solve(system, task=task, engine="greedy")
    assert exactree.verify(system, result.tree, task=task).valid
    assert result.tree.depth == result.value
