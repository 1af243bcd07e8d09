"""Prices and weights with no more digits than the engines' 64-bit sums can hold."""

import copy
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import prod

import numpy as np

from exactree_models import limits
from exactree_models.amounts import in_common_unit, in_units, rounded_prices
from exactree_models.costs import Cost
from exactree_models.problems import Problem
from exactree_models.table import Table, with_note

# The engines pack the costs of a goal into one integer, and leave room to add such integers.
_MOST_UNITS = 2**58
_DIGITS = range(15, 5, -1)


def within_precision(problem: Problem, costs: Sequence[Cost]) -> Problem:
    """The problem itself, unless one number could not hold all these costs of a tree.

    Then its fractional prices and weights lose as few digits as will do, and a note says so.
    """
    if _fits(problem, costs):
        return problem
    for digits in _DIGITS:
        rounded = copy.copy(problem)
        if any(cost.is_priced for cost in costs):
            prices = rounded_prices([feature.price for feature in problem.features], 10**digits)
            names = (feature.name for feature in problem.features)
            rounded = rounded.priced(dict(zip(names, prices, strict=True)))
        if any(cost.is_average for cost in costs):
            _round_weights(rounded, 10**digits)
        if _fits(rounded, costs):
            note = f"the result is for prices and weights rounded to {digits} digits of their total"
            rounded.reading = with_note(rounded.reading, note)
            return rounded
    return problem


def _fits(problem: Problem, costs: Sequence[Cost]) -> bool:
    if not any(cost.is_average or cost.is_priced for cost in costs):
        return True
    if isinstance(problem, Table):
        rows, weight = len(problem), int(problem.weights.sum())
    else:
        rows = min(problem.input_count, limits.MAX_EXPANSION)
        weight = sum(problem.samples.values()) if problem.samples else rows
    prices, unit = in_common_unit(problem.preparations.prices(problem.features))
    dearest = sum(prices) * unit.numerator
    longest = min(rows, sum(len(feature.cuts or ()) or 1 for feature in problem.features))
    # A worst-case cost is a budget beside that integer, and takes no room in it.
    most = {Cost.DEPTH: 0, Cost.COST: 0, Cost.NODES: 2 * rows, Cost.LEAVES: 2 * rows}
    most |= {Cost.AVERAGE_DEPTH: weight * longest, Cost.AVERAGE_COST: weight * dearest}
    most |= {Cost.ERRORS: weight, Cost.PENALIZED_ERRORS: weight}
    return prod(most[cost] + 1 for cost in costs) <= _MOST_UNITS


def _round_weights(problem: Problem, most: int) -> None:
    if isinstance(problem, Table):
        whole, problem.weight_unit = _rounded(problem.weights.tolist(), problem.weight_unit, most)
        problem.weights = np.array(whole, np.int64)
    elif samples := problem.samples:
        whole, problem.weight_unit = _rounded(list(samples.values()), problem.weight_unit, most)
        problem.samples = dict(zip(samples, whole, strict=True))


def _rounded(weights: list[int], unit: Fraction, most: int) -> tuple[list[int], Fraction]:
    counts = Counter(weights)
    whole, unit = in_units([weight * unit for weight in counts], list(counts.values()), most)
    return list(map(dict(zip(counts, whole, strict=True)).__getitem__, weights)), unit
