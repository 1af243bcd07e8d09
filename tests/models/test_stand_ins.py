import math
from bisect import bisect_right
from contextlib import suppress

import numpy as np
import pytest

from exactree import parse_rules, solve
from exactree_models.errors import InputError
from exactree_models.expansion import expand

NUMBERS = parse_rules("x < 0 -> 1\nx > 10 -> 2")
COLOURS = parse_rules("colour = red -> 1\ncolour = green -> 2")


def answers(system, function):
    listing = expand(system.with_task(function))
    return [listing.choices[label][0] for label in listing.labels]


def hiding_errors(x):
    with suppress(Exception):
        return 3 < x < 4
    return False


def test_a_bump_between_two_thresholds_is_never_called_optimal():
    with pytest.raises(InputError, match="x = any number from 0 up to 10"):
        solve(NUMBERS, task=lambda x: 3 < x["x"] < 4)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x == 3,
        lambda x: x in {3, 4},
        lambda x: x > 1e12,
        lambda x: x >= 10,
        lambda x: abs(x - 3.5) < 0.25,
        lambda x: abs(x - 3.5) * x == 0.1,
        lambda x: 1 / (x + 0.25) > 100,
        lambda x: x % 7 == 3,
        lambda x: math.sin(x) > 2,
        lambda x: np.float64(3) < x,
        lambda x: int(x) == 3,
        lambda x: round(x) == 3,
        lambda x: f"{x}" == "3.5",
        bool,
        lambda x: x,
        hiding_errors,
    ],
)
def test_a_function_that_may_change_inside_an_interval_is_refused(function):
    with pytest.raises(InputError, match="no threshold or value"):
        answers(NUMBERS, lambda given: function(given["x"]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 0 <= x <= 10,
        lambda x: 10 < x < math.inf,
        lambda x: x != "?" and isinstance(x, float) and x < 0,
        lambda x: 2 * x > 20,
        lambda x: -x / 2 < -5,
        lambda x: 10 - x < 0,
        lambda x: np.float64(10) < x,
        lambda x: bisect_right([0], x),
        lambda x: math.floor(x) < 0,
    ],
)
def test_a_function_that_each_interval_decides_gets_its_plain_answers(function):
    plain = [function(x) for x in (-3.0, 5.0, 12.0)]
    assert answers(NUMBERS, lambda given: function(given["x"])) == plain


def test_an_interval_of_one_number_is_that_number():
    system = parse_rules("x < 3 -> 1\nx > 3 -> 2")
    assert answers(system, lambda x: x["x"] % 2 if x["x"] == 3 else 0) == [0, 1, 0]


def test_any_other_value_differs_from_the_named_ones():
    assert answers(COLOURS, lambda x: x["colour"] in ("red", "green")) == [True, True, False]


@pytest.mark.parametrize(
    "function",
    [lambda c: c == "blue", lambda c: c in {"blue"}, lambda c: c.startswith("b"), lambda c: c],
)
def test_a_function_that_may_tell_other_values_apart_is_refused(function):
    with pytest.raises(InputError, match="colour = any other value"):
        answers(COLOURS, lambda given: function(given["colour"]))
