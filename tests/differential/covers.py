"""Trials of `rules`."""

from contextlib import ExitStack
from itertools import product
from unittest.mock import patch

import pytest

import exactree
from exactree.engines.covers import run
from exactree_models.features import Feature
from exactree_models.hit_policies import LogicFunction
from tests.differential import drawing, variants
from tests.differential.trial import SECONDS
from tests.oracle import best_rules, decided_inputs, fewest_rules

#: Limits that send a small system the ways of a large one.
BY_REGIONS = {"exactree.api.rules.FEW_INPUTS": 0, "exactree.api.rules.FEW_INPUTS_PER_RULE": 0}
BY_REGIONS |= {
    "exactree.checker.covers.MOST_INPUTS": 0,
    "exactree.checker.systems.MOST_INPUTS_PER_RULE": 0,
}
UNLISTED = BY_REGIONS | {f"{run.__name__}.MOST_REGIONS": 0}


def table(rng):
    drawn = rng.choice([drawing.small_table, drawing.small_table, variants.many_valued_table])(rng)
    return drawing.like(drawn, ordinal=drawing.orders(rng, drawn)) if rng.random() < 0.2 else drawn


def system(rng):
    while (drawn := drawing.small_system(rng, 48)).task.name in ("conflicts", "subsets"):
        pass
    return drawn


def logic(rng):
    """A function of a few bits with don't-cares. Its primes overlap enough to need a search."""
    bits, width = rng.choice([(3, 2), (4, 2), (4, 1), (5, 1), (5, 1)])
    cubes = [cube for cube in product("01", repeat=bits) if rng.random() < 0.7]
    effects = [
        (rng.randrange(1, 2**width), 0, rng.randrange(2**width) * (rng.random() < 0.2))
        for _ in cubes
    ]
    names = [f"x{at}" for at in range(bits)]
    return exactree.RuleSystem(
        [(dict(zip(names, cube, strict=True)), 1) for cube in cubes],
        [Feature(name, ("0", "1")) for name in names],
        task=LogicFunction(effects, width, "0"),
    )


def _default(rng, problem):
    answers = set().union(*(right for _, right in decided_inputs(problem)))
    plain = sorted((a for a in answers if not isinstance(a, tuple | None)), key=repr)
    return rng.choice(plain) if plain and rng.random() < 0.4 else None


def _is_refused(problem, default, equations):
    has_gaps = any(right == {None} for _, right in decided_inputs(problem))
    has_ranges = isinstance(problem, exactree.RuleSystem) and any(
        feature.reads_numerals and feature.size > 1 for feature in problem.features
    )
    return (has_gaps and default is not None) or (has_ranges and equations)


def fewest(draw, engines, trial, limits=None):
    rng = trial.rng
    trial.problem = problem = draw(rng)
    options = {"default": _default(rng, problem), "equations": rng.random() < 0.3}
    is_refused, shortens = _is_refused(problem, **options), rng.random() < 0.5
    expected = None if is_refused else fewest_rules(problem, **options)
    options |= {"engine": rng.choice(engines), "minimize": "rules" + ",conditions" * shortens}
    trial.facts |= options
    with ExitStack() as context:
        for name, value in (limits or {}).items():
            context.enter_context(patch(name, value))
        if is_refused:
            context.enter_context(
                pytest.raises(exactree.InputError, match=r"no answer|is a number")
            )
        result = exactree.rules(problem, time_limit=SECONDS, **options, **trial.settings())
    if is_refused:
        return
    found, seen = (result.value, result.conditions), f"{result}, expected {expected}"
    assert result.lower_bound <= expected[0], seen
    assert (result.conditions_lower_bound or 0) <= expected[1], seen
    if result.status == "optimal":
        assert found[0] == expected[0], seen
        assert not shortens or found[1] == expected[1], seen
    else:
        assert options["engine"] == "greedy" or result.stopped != "finished", seen
        trial.is_proved = options["engine"] == "greedy" or limits is UNLISTED
    if result.system is not None:
        assert found == (len(result.rules), sum(len(rule.terms) for rule in result.rules))
        _assert_right(problem, result.system)


def _assert_right(problem, rules):
    for row, right in decided_inputs(problem):
        met = rules.applicable(rules.codes(dict(zip(rules.positions, row, strict=True))))
        assert ({rules.decisions[rule] for rule in met} or {rules.default}) <= right, row


def each(draw, trial):
    rng = trial.rng
    trial.problem = problem = draw(rng)
    options = {"default": _default(rng, problem), "each": rng.choice(["length", "coverage"])}
    trial.facts |= options
    if _is_refused(problem, options["default"], True):
        return
    result = exactree.rules(problem, **options)
    found = [(len(rule.terms), n) for rule, n in zip(result.rules, result.coverages, strict=True)]
    assert result.status == "optimal"
    assert found == best_rules(problem, **options)
