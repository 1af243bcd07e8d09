"""Class weights, folded into the weights of a table's rows."""

import copy
from fractions import Fraction

import numpy as np

from exactree.io.arguments import ClassWeights
from exactree_models import limits
from exactree_models.amounts import in_units
from exactree_models.classes import by_class
from exactree_models.errors import InputError
from exactree_models.table import Table
from exactree_models.values import Answer, answer_text, exact


def with_class_weights(table: Table, given: ClassWeights) -> Table:
    """The table with each row's weight multiplied by that of its class."""
    factors, classes = _factors(table, given), table.decision.codes
    # Rows of one class and one weight need only one product of fractions.
    weights, kinds = np.unique(table.weights, return_inverse=True)
    pairs, pair_of_row, counts = np.unique(
        kinds * len(factors) + classes, return_inverse=True, return_counts=True
    )
    amounts = [
        int(weights[pair // len(factors)]) * table.weight_unit * factors[pair % len(factors)]
        for pair in pairs.tolist()
    ]
    if not any(amounts):
        raise InputError("every weight is 0")
    whole, unit = in_units(amounts, counts.tolist(), limits.MAX_TOTAL_WEIGHT)
    total = sum(weight * count for weight, count in zip(whole, counts.tolist(), strict=True))
    limits.require_at_most(total, limits.MAX_TOTAL_WEIGHT, "units of weight", "use smaller weights")
    weighted = copy.copy(table)
    weighted.weights, weighted.weight_unit = np.array(whole, np.int64)[pair_of_row], unit
    return weighted


def _factors(table: Table, given: ClassWeights) -> list[Fraction]:
    """The weight of each class. One that is not named has 1."""
    if isinstance(given, str) and given.strip().lower() == "balanced":
        return _balanced(table)
    pairs: list[tuple[Answer, object]]
    if isinstance(given, str):
        pairs = [entry.rpartition("=")[::2] for entry in given.split(",")]
    else:
        pairs = list(given.items()) if hasattr(given, "items") else [("", "")]
    if any(name == "" for name, _ in pairs):
        raise InputError(f'class weights are "balanced" or like "a=1,b=5", not {given!r:.60}')
    names = [answer_text(answer) for answer in table.decision.values]
    weights = by_class(pairs, names, "weight")
    return [
        exact(weights.get(code, 1), f"the weight of the class {name}")
        for code, name in enumerate(names)
    ]


def _balanced(table: Table) -> list[Fraction]:
    """Every class gets the same share of the total weight, which stays as it is."""
    totals = np.zeros(len(table.decision.values), np.int64)
    np.add.at(totals, table.decision.codes, table.weights)
    share = Fraction(int(totals.sum()), int(np.count_nonzero(totals)))
    return [share / (total or 1) for total in totals.tolist()]
