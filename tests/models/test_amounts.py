"""Priors and prices as people write them."""

import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import exactree
from exactree import InputError, Table
from exactree_models.amounts import in_common_unit
from exactree_models.values import exact

ROWS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (1 / 3, "1/3"),
        (1 - 1 / 3, "2/3"),
        (6 / 7, "6/7"),
        ("0.142857142857143", "1/7"),
        ("5/4", "5/4"),
        (np.float32(0.1), "1/10"),
        (np.float32(1 / 3), "1/3"),
        (0.333, "333/1000"),
        ("1.000000000000001", "1.000000000000001"),
        (10**20 + 1, 10**20 + 1),
    ],
)
def test_an_amount_is_the_fraction_that_was_meant(given, meant):
    assert exact(given, "it") == Fraction(meant)


@pytest.mark.parametrize("weights", [[1 / 7, 2 / 7, 4 / 7], [Fraction(1, 3), "2/3", 4 / 3]])
def test_fractions_give_an_exact_average(weights):
    result = exactree.solve(
        Table([[0, 0], [0, 1], [1, 1]], "abc", weights=weights), "average_depth"
    )
    assert result.value == Fraction(10, 7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("minimize", ["average-cost", "average-cost,nodes", "average-cost,cost"])
def test_random_floats_are_solved(seed, minimize):
    draw = random.Random(seed).random
    weights, prices = [draw() for _ in ROWS], {f"f{at}": draw() for at in (1, 2, 3)}
    # Each question finds one row, so the best order is by weight over price.
    order = sorted(zip(weights[1:], prices.values(), strict=True), key=lambda w: w[1] / w[0])
    left, best = sum(weights), 0
    for weight, price in order:
        best, left = best + left * price, left - weight
    result = exactree.solve(Table(ROWS, "abcd", weights=weights), minimize, costs=prices)
    assert result.status == "optimal"
    assert result.value == pytest.approx(best / sum(weights), rel=1e-6)
    assert "rounded to" in result.problem.describe()["notes"][0]


def test_a_tiny_prior_stays_above_zero():
    assert Table(ROWS, "abcd", weights=[1e-40, 0.25, 0.75, 0]).weights.tolist()[::3] == [1, 0]


@pytest.mark.parametrize(
    ("weights", "unit"), [([10**20, 2 * 10**20], 10**20), (np.float32([1 / 3, 2 / 3]), "1/3")]
)
def test_weights_share_a_unit(weights, unit):
    table = Table([[0], [1]], "ab", weights=weights)
    assert (table.weights.tolist(), table.weight_unit) == ([1, 2], Fraction(unit))


def test_a_mappings_keys_are_not_taken_for_weights():
    with pytest.raises(InputError, match="weights must be a sequence"):
        Table([[0], [1]], "ab", weights={0: 5, 1: 7})


@pytest.mark.parametrize(
    ("amounts", "whole", "unit"),
    [(["2/3", "4/5", 0], [5, 6, 0], "2/15"), ([6, 9], [2, 3], 3), ([0], [0], 1), ([], [], 1)],
)
def test_the_common_unit_is_the_largest(amounts, whole, unit):
    assert in_common_unit(list(map(Fraction, amounts))) == (whole, Fraction(unit))


def test_prices_may_be_a_series():
    table = Table(ROWS, "abcd")
    assert table.priced(pd.Series({"f1": 2, "f3": 0.5})).prices == {"f1": 2, "f3": Fraction(1, 2)}
    assert exactree.solve(table, "cost", costs=pd.Series({"f1": 5})).value == 7
    with pytest.raises(InputError, match="f1 is given twice"):
        table.priced(pd.Series([1, 2], ["f1", "f1"]))


def test_whole_amounts_are_never_rounded():
    with pytest.raises(InputError, match="units of weight"):
        Table(ROWS, "abcd", weights=[10**20, 1, 1, 1])
    assert Table(ROWS, "abcd").priced({"f1": 10**20, "f2": 0.5}).prices["f2"] == Fraction(1, 2)
