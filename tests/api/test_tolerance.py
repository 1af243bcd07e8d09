"""The options on errors, through the public functions."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree import InputError, Table, pareto, solve, verify
from tests.oracle import Plain
from tests.strategies import random_table

# One question gets all but the last row right.
NOISY = Table(["00", "00", "00", "10", "10", "11"], "aaabba")
COSTS = ["errors", "errors,nodes", "depth,errors", "leaves", "average-depth,errors", "errors,cost"]


def drawn(rng):
    """A table, options for it, and the oracle and the caps that state the same."""
    table = random_table(rng, max_rows=10, max_features=3)
    caps = {"depth": rng.randint(1, 3), "leaves": rng.randint(2, 4), "errors": rng.randint(0, 3)}
    caps = {cost: cap for cost, cap in caps.items() if rng.random() < 0.4}
    rules = {"min_leaf": rng.choice([1, 1, 2])}
    if rng.random() < 0.2:
        rules |= {"uncertainty": rng.choice(["me", "rt"]), "alpha": Fraction(rng.randint(0, 3), 4)}
    splits = rng.choice(["multiway", "binary"])
    options = {f"max_{cost}": cap for cost, cap in caps.items()} | rules | {"splits": splits}
    return table, options, Plain.of(table, binary=splits == "binary").with_leaves(**rules), caps


@given(st.randoms(use_true_random=True), st.sampled_from(COSTS))
def test_any_costs_under_any_options(rng, minimize):
    table, options, plain, caps = drawn(rng)
    result, expected = solve(table, minimize, **options), plain.optimum(minimize, caps)
    assert result.status == ("infeasible" if expected is None else "optimal")
    if expected is not None:
        assert tuple(bounds.value for bounds in result.bounds) == expected


@given(st.randoms(use_true_random=True), st.sampled_from(["nodes", "depth", "average-depth"]))
def test_fronts_under_any_options(rng, axis):
    table, options, plain, caps = drawn(rng)
    front = pareto(table, [axis, "errors"], **options)
    assert front.status == ("optimal" if front.points else "infeasible")
    expected = []
    while point := plain.optimum(f"{axis},errors", caps):
        expected.append(point)
        caps = caps | {"errors": point[1] - table.weight_unit}
    assert [point.values for point in front.points] == expected


@pytest.mark.parametrize(("cap", "leaves"), [(0, 3), (0.9, 3), (1, 2), ("17%", 2), ("34 %", 1)])
def test_a_cap_on_errors_is_a_weight_or_a_share(cap, leaves):
    assert solve(NOISY, "leaves", max_errors=cap).value == leaves


def test_the_value_includes_the_price_of_the_leaves():
    result = solve(NOISY, leaf_price="1/4")
    assert (result.value, result.errors, result.leaves) == (Fraction(3, 4), 0, 3)
    assert solve(NOISY, leaf_price=2).to_json()["errors"] == 2


@pytest.mark.parametrize(
    ("weights", "errors", "answer"),
    [
        ("b=5", 4, "b"),
        ({"a": 0.1}, Fraction(2, 5), "b"),
        ("Balanced", 3, "a"),
        ("a=1, b=0", 0, "a"),
    ],
)
def test_class_weights(weights, errors, answer):
    result = solve(NOISY, "errors", max_depth=0, class_weights=weights)
    assert (result.errors, result.tree.predict([[0, 0]])) == (errors, [answer])


def test_equal_rows_count_one_by_one_whatever_the_conflicts():
    table = Table(["0", "0", "0", "1"], "aabb", conflicts="error")
    assert solve(table, "errors", engine="sat").errors == 1


def test_the_inputs_or_the_samples_of_rules_are_rows():
    both = exactree.RuleSystem([exactree.Rule({"a": 1, "b": 1}, "yes")], default="no")
    assert [point.values for point in pareto(both, "leaves,errors").points] == [(1, 1), (3, 0)]
    adult = exactree.Rule({"age": exactree.Compare(">=", 18)}, "yes")
    ages = exactree.RuleSystem([adult], default="no")
    with pytest.raises(InputError, match="sample"):
        solve(ages, "errors")
    sampled = ages.weighted([{"age": age} for age in (3, 3, 3, 20, 40)])
    assert solve(sampled, "errors", max_depth=0).errors == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minimize": "errors", "tree": "ndt"}, "deterministic"),
        ({"max_errors": 1, "queries": "both"}, "attributes"),
        ({"minimize": "nodes", "leaf_price": 1}, "--minimize errors"),
        ({"alpha": 0.1}, "go together"),
        ({"uncertainty": "me", "alpha": 2}, "from 0 to 1"),
        ({"max_errors": "101%"}, "100%"),
        ({"max_errors": -1}, "at least 0"),
        ({"min_leaf": 0.5}, "whole number"),
        ({"class_weights": "c=1"}, "class"),
        ({"class_weights": "heavy"}, "balanced"),
        ({"class_weights": "a=0,b=0"}, "every weight is 0"),
    ],
)
def test_what_has_no_meaning_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        solve(NOISY, **options)


def test_ask_does_not_answer_from_a_tree_with_errors_of_its_own_making():
    with pytest.raises(InputError, match="use solve"):
        exactree.ask(NOISY, {"f1": 1, "f2": 1}, minimize="depth,errors")


def test_an_infeasible_perfect_tree_points_to_errors():
    assert "--minimize errors" in str(solve(NOISY, max_depth=1))
    assert "--minimize errors" not in str(solve(NOISY, "errors", min_leaf=7))


def test_verify_counts_errors_and_takes_a_cap():
    stump = solve(NOISY, "errors", max_depth=1).tree
    verdict = verify(NOISY, stump)
    assert (verdict.valid, verdict.to_json()["errors"]) == (False, 1)
    assert verify(NOISY, stump, max_errors=1).valid
    assert not verify(NOISY, stump, max_errors=1, min_leaf=4).valid
    verdict = verify(NOISY, stump, max_errors=1, class_weights="a=2")
    assert (verdict.valid, verdict.counterexample) == (False, {"f1": "1", "f2": "1"})


@pytest.mark.parametrize("cap", ["max_leaves", "max_nodes"])
@pytest.mark.parametrize("minimize", ["depth", "errors"])
def test_even_the_greedy_engine_knows_that_a_tree_has_a_leaf(minimize, cap):
    system = exactree.parse_rules("a = 1 -> yes\nelse -> no")
    assert exactree.solve(system, minimize, engine="greedy", **{cap: 0}).status == "infeasible"


def test_class_weights_may_be_a_pandas_series():
    table, weights = Table(["00", "01", "11"], "abc"), {"a": 5, "b": 1}
    result = solve(table, "average-depth", class_weights=pd.Series(weights))
    assert result.value == solve(table, "average-depth", class_weights=weights).value
    assert verify(table, result.tree, class_weights=pd.Series(weights)).valid


def test_an_array_is_no_cap():
    with pytest.raises(InputError, match="must be a whole number"):
        solve(Table(["0", "1"], "ab"), max_depth=np.array([1, 2]))
