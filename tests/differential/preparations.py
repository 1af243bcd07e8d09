"""Trials of `before` and `setup`, and of doing without features."""

from fractions import Fraction
from itertools import combinations
from unittest.mock import patch

import exactree
from exactree_models.samples import SampleGrid
from tests.differential import drawing, errors, keys
from tests.differential.trial import SEARCHES, SECONDS, SHAPES
from tests.oracle import COSTS, Plain


def drawn(rng, problem, plain, *, has_order=True):
    """Keywords of `solve`, and the oracle's view of the problem with them."""
    names = [feature.name for feature in problem.features]
    order = rng.sample(range(len(names)), len(names))
    pairs = [pair for pair in combinations(order, 2) if _may_be_first(problem, pair[0])]
    before = rng.sample(pairs, min(len(pairs), rng.choice([0, 1, 1, 2, 4]) * has_order))
    prices = rng.sample([0, 1, 4, 50, Fraction(7, 3)], rng.choice([0, 1, 2] if before else [1, 2]))
    setups = [(Fraction(p), rng.sample(order, rng.randint(1, min(3, len(order))))) for p in prices]
    options = {
        "before": [(names[first], names[second]) for first, second in before],
        "setup": {f"s{p}": (p, [names[at] for at in members]) for p, members in setups},
    }
    return options, plain._replace(before=before, setups=setups)


def _may_be_first(problem, at):
    """`solve` refuses the numbers that have no cuts, or more of them between samples."""
    feature = problem.features[at]
    if isinstance(problem, exactree.Table):
        return not feature.is_number or feature.cuts
    if not (isinstance(problem, exactree.RuleSystem) and feature.is_number):
        return True
    return feature.cuts and not SampleGrid(problem).is_finer


def least(draw, trial):
    problem = draw(trial.rng)
    options, plain = drawn(trial.rng, problem, Plain.of(problem))
    costs = COSTS if options["before"] else ["cost", "average-cost", trial.rng.choice(COSTS[:4])]
    goal = trial.goal(plain.front, costs, SHAPES)
    trial.solve(problem, goal, trial.rng.choice(SEARCHES), plain, **options)


def by_plain_bounds(trial):
    """The search for sizes that takes over where the subtables are many."""
    problem = drawing.any_small(trial.rng)
    options, plain = drawn(trial.rng, problem, Plain.of(problem))
    goal = trial.goal(plain.front, SHAPES, ["depth"])
    with patch("exactree.api.preparations.SUBTABLES_BEFORE_SEARCH", 0):
        trial.solve(problem, goal, trial.rng.choice(SEARCHES), plain, **options)


def binary_splits(trial):
    table = drawing.small_table(trial.rng)
    options, plain = drawn(trial.rng, table, Plain.of(table, binary=True), has_order=False)
    goal = trial.goal(plain.front, ["cost", "average-cost", "nodes"], SHAPES)
    trial.solve(table, goal, trial.rng.choice(SEARCHES), plain, splits="binary", **options)


def with_errors(trial):
    rng = trial.rng
    table = errors.small(rng)
    options, plain = drawn(rng, table, Plain.of(table))
    rules = rng.choice([{}, {}, {"min_leaf": 2}, {"uncertainty": "me", "alpha": 0.25}])
    order = rng.choice([["errors"], rng.sample(["errors", rng.choice(COSTS)], 2)])
    caps = {rng.choice(SHAPES): rng.randint(1, 5)}
    goal = order, caps, plain.with_leaves(**rules).optimum(",".join(order), caps)
    trial.facts |= {"minimize": ",".join(order), "caps": caps}
    trial.solve(table, goal, rng.choice(SEARCHES), **options, **rules)


def pareto(trial):
    problem = trial.problem = drawing.any_small(trial.rng)
    options, plain = drawn(trial.rng, problem, Plain.of(problem))
    has_errors = isinstance(problem, exactree.Table) and trial.rng.random() < 0.3
    axes = trial.rng.sample(COSTS, 2 - has_errors) + ["errors"] * has_errors
    trial.facts |= {"axes": ",".join(axes), **options}
    front = exactree.pareto(problem, axes, time_limit=SECONDS, **options)
    trial.is_proved = front.status == "optimal"
    assert not trial.is_proved or [point.values for point in front.points] == plain.front(axes)


def _any_problem(rng):
    """A problem, perhaps with preparations, as `drawn` gives them."""
    if rng.random() < 0.25:
        candidates = keys.Drawn.of(rng)
        problem, plain = candidates.key(), candidates.plain()
    else:
        problem = rng.choice([drawing.any_small] * 4 + [drawing.sampled_system])(rng)
        plain = Plain.of(problem)
    return problem, *(drawn(rng, problem, plain) if rng.random() < 0.4 else ({}, plain))


def _lost_with(features, plain):
    lost = set(features)
    for _ in plain.before:
        lost |= {second for first, second in plain.before if first in lost}
    return lost


def _members(answer):
    return answer if isinstance(answer, tuple) else (answer,)


def worth(trial):
    trial.problem, options, plain = _any_problem(trial.rng)
    has_errors = isinstance(trial.problem, exactree.Table) and trial.rng.random() < 0.2
    cost = "errors" if has_errors else trial.rng.choice(COSTS)
    caps = trial.rng.choice([{}, {}, {"depth": 2}])
    trial.facts |= {"minimize": cost, "caps": caps}
    found = exactree.worth(trial.problem, cost, max_depth=caps.get("depth"), **options)
    for at, feature in enumerate(found.features):
        lost = _lost_with({at}, plain)
        without = plain._replace(questions=[q for q in plain.questions if q[0] not in lost])
        if (optimum := without.optimum(cost, caps)) is None:
            assert feature.status == "infeasible", feature
            is_needed = without.optimum(cost) is None
            assert feature.indispensable == is_needed or found.status == "infeasible", feature
        else:
            assert (feature.status, feature.value) == ("optimal", *optimum), (feature, optimum)
            assert feature.worth == optimum[0] - plain.optimum(cost, caps)[0]


def dont_know(trial):
    rng = trial.rng
    problem, options, plain = _any_problem(rng)
    trial.problem, names = problem, [feature.name for feature in problem.features]
    unknown = rng.sample(range(len(names)), rng.randint(1, min(2, len(names))))
    at = rng.randrange(len(plain.rows))
    given = plain.rows[at] | {names[feature]: "don't know" for feature in unknown}
    options |= rng.choice([{}, {"strategy": "optimal"}, {"tree": exactree.solve(problem).tree}])
    trial.facts["with"] = ",".join(sorted(options))
    reply = exactree.ask(problem, given, **options)
    lost = _lost_with(unknown, plain)
    read = [replies for feature, replies in plain.questions if feature not in lost]
    alike = [own for row, own in enumerate(plain.answers) if all(r[row] == r[at] for r in read)]
    if isinstance(problem, exactree.Key):
        left = {each for own in alike for answer in own for each in _members(answer)}
        assert {each for answer in reply.possible for each in _members(answer)} == left, reply
    elif settled := set.intersection(*alike):
        assert len(reply.possible) == 1 and reply.answer in settled, (reply, settled)
    else:
        assert set(reply.possible) == set.union(*alike), (reply, alike)
    for first, second in options.get("before", ()):
        assert second not in reply.asked or reply.asked.index(first) < reply.asked.index(second)
