"""A problem and a claim in whole numbers. The rows come from the checks of trees, not an engine."""

from collections.abc import Collection, Hashable
from fractions import Fraction
from math import ceil, floor, prod
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.checker.atoms import Atoms
from exactree.checker.rows import ListedInputs
from exactree.checker.systems import inputs_at
from exactree.checker.tables import TableChecker, equal_rows
from exactree.runtime.bitsets import as_word_rows, words_for
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words
from exactree_models.amounts import in_common_unit
from exactree_models.bound_proofs import BoundClaim
from exactree_models.costs import Cost
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.values import answer_key

COSTS = (Cost.DEPTH, Cost.COST, Cost.NODES, Cost.LEAVES, Cost.AVERAGE_DEPTH, Cost.AVERAGE_COST)
# Every cap and cost is below this, so no sum of two overflows.
HUGE = 2**62

Codes: TypeAlias = NDArray[np.unsignedinteger]


class Rows(NamedTuple):
    #: [row, column]. The codes of a number rise with it.
    codes: Codes
    #: [row]: a bit for each answer that is right for it, from 1. Its only one is `forced`, else 0.
    answers: Words
    forced: Integers
    #: With no common divisor. All are 0 if no average is wanted, or if there is none.
    weights: Integers
    #: [column]: as in `ColumnShape`, how many branches its questions have, and its price in units.
    ordered: Codes
    cuts: Integers
    branches: Integers
    prices: Integers
    #: [column]: its bit among the numbers that are paid for, if a path may ask it again.
    bits: Integers
    #: Over all questions: the least that one can be charged, the most branches, and all the bits.
    least_price: int
    widest: int
    all_bits: int


class ColumnShape(NamedTuple):
    """A question cuts the first `ordered` codes in two. Each later code has a branch to itself."""

    size: int
    ordered: int = 1
    #: How many questions there are. The first has code 0 alone in its first branch.
    cuts: int = 1


def in_whole_numbers(
    problem: Problem, claim: BoundClaim, measured: Collection[Cost], budget: Budget
) -> tuple[Rows, NDArray[np.object_], NDArray[np.object_]]:
    """The rows, and two counts of units for each of `COSTS`.

    The first is the most that the claim allows. The second is the most that a question, or all the
    nodes of a tree, can be charged. It is `HUGE` for a cost that the claim says nothing about.
    """
    count = len(problem) if isinstance(problem, Table) else problem.input_count
    budget.hold(count * (8 * len(problem.features) + 100))
    is_weighted = any(cost.is_average for cost in measured)
    weights = _weights(problem) if is_weighted else np.zeros(count, np.int64)
    prices, price_unit = [0] * len(problem.features), Fraction(1)
    if any(cost.is_priced for cost in measured):
        prices, price_unit = in_common_unit([feature.price for feature in problem.features])
    allowed, largest = np.full(len(COSTS), 0, object), np.full(len(COSTS), HUGE, object)
    for at, cost in enumerate(COSTS):
        weight = int(weights.sum()) if cost.is_average else 1
        if cost in claim.caps and weight:
            units = claim.caps[cost] * weight / (price_unit if cost.is_priced else Fraction(1))
            allowed[at] = ceil(units) - 1 if cost is claim.strict else floor(units)
            times = 2 * count if cost in (Cost.NODES, Cost.LEAVES) else weight
            largest[at] = times * (max([1, *prices]) if cost.is_priced else 1)
    # Once a number is paid for, its other thresholds are free: it might as well be read whole.
    is_read_whole = all(cost.is_priced for cost in measured)
    charged = np.array([min(price, HUGE) for price in prices], np.int64)
    return _rows(problem, weights, charged, is_read_whole, budget), allowed, largest


def _rows(
    problem: Problem, weights: Integers, prices: Integers, is_read_whole: bool, budget: Budget
) -> Rows:
    """A table's rows in their order, or a system's inputs, its first feature changing slowest."""
    inputs, codes, shapes = (
        _table_rows(problem) if isinstance(problem, Table) else _system_rows(problem)
    )
    if is_read_whole:
        shapes = [ColumnShape(shape.size) for shape in shapes]
    sizes, ordered, cuts = np.array(shapes, np.int64).reshape(-1, 3).T.copy()
    branches = np.minimum(ordered, 2) + sizes - ordered
    bits = np.where((prices > 0) & (cuts > 1), 1 << np.arange(len(cuts)) % 63, 0)
    narrowest = np.min_scalar_type(sizes.max(initial=1))
    return Rows(
        np.ascontiguousarray(codes.T, narrowest),
        *_answers(inputs, budget),
        weights,
        ordered.astype(narrowest),
        cuts,
        branches,
        prices,
        bits,
        least_price=min(np.where(bits, 0, prices)[cuts > 0].tolist(), default=0),
        widest=int(branches.max(initial=2)),
        all_bits=int(np.bitwise_or.reduce(bits)),
    )


def _weights(problem: Problem) -> Integers:
    if isinstance(problem, Table):
        # The first of equal rows has the weight of them all.
        weights, (order, group) = np.zeros(len(problem), np.int64), equal_rows(problem)
        firsts = np.flatnonzero(np.diff(group, prepend=-1))
        weights[order[firsts]] = np.add.reduceat(problem.weights[order], firsts)
    elif problem.has_numbers:
        weights = np.zeros(problem.input_count, np.int64)
    else:
        features, samples = problem.features, problem.samples or {}
        weights = np.full(problem.input_count, problem.is_uniform and not samples, np.int64)
        for sample, weight in samples.items():
            place = [feature.code(value) for feature, value in zip(features, sample, strict=True)]
            weights[np.ravel_multi_index(place, [feature.size for feature in features])] += weight
    weights //= max(1, np.gcd.reduce(weights))
    return weights


def _table_rows(table: Table) -> tuple[ListedInputs, NDArray[np.int32], list[ColumnShape]]:
    checker, shapes = TableChecker(table), []
    codes = np.empty((len(table.columns), len(table)), np.int32)
    for own, feature, column in zip(codes, table.features, table.columns, strict=True):
        if not feature.is_number:
            own[:] = column.codes
            shapes.append(ColumnShape(len(column.values)))
            continue
        if feature.levels:
            numbers = np.array(list(map(feature.rank, column.values)), np.float64)
        else:
            numbers = checker.inputs.numbers(column.name)
        is_present = numbers == numbers
        distinct, places = np.unique(numbers[is_present], return_inverse=True)
        ranks, missing = np.full(len(numbers), len(distinct)), not is_present.all()
        ranks[is_present] = places
        own[:] = ranks[column.codes]
        # A threshold above every number still tells the present from the missing.
        size = len(distinct) + missing
        shapes.append(ColumnShape(size, len(distinct), size - 1))
    # Equal rows have equal sums, so distinct sums show that there is no conflict to settle.
    sums = np.cumprod(np.full(len(shapes), 0x2545F4914F6CDD1D)) @ codes
    order = np.argsort(sums)
    may_conflict = (np.diff(sums[order]) == 0) & (np.diff(table.decision.codes[order]) != 0)
    return checker.settled if may_conflict.any() else checker.inputs, codes, shapes


def _system_rows(system: RuleSystem) -> tuple[ListedInputs, NDArray[np.int32], list[ColumnShape]]:
    shapes = [
        ColumnShape(f.size, f.intervals, f.intervals - 1) if f.is_number else ColumnShape(f.size)
        for f in system.features
    ]
    sizes = [shape.size for shape in shapes]
    codes = np.empty((len(sizes), system.input_count), np.int32)
    for at, size in enumerate(sizes):
        codes[at] = np.arange(system.input_count) // prod(sizes[at + 1 :]) % size
    atoms = Atoms(system)
    return inputs_at(atoms, codes, None), codes, shapes


def _answers(inputs: ListedInputs, budget: Budget) -> tuple[Words, Integers]:
    numbers: dict[Hashable, int] = {}
    used, labels = np.unique(inputs.labels, return_inverse=True)
    choices = [
        [numbers.setdefault(answer_key(each), len(numbers) + 1) for each in inputs.choices[label]]
        for label in used.tolist()
    ]
    words = words_for(len(numbers) + 1)
    budget.hold(16 * words * (len(labels) + len(choices)))
    masks = [sum(1 << answer for answer in set(each)) for each in choices]
    forced = np.array([each[0] if len(each) == 1 else 0 for each in choices])
    return as_word_rows(masks, words)[labels], forced[labels]
