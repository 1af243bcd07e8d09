"""A problem's inputs as arrays, taken from the checks of trees and not from an engine's listing."""

from collections.abc import Hashable
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.checker.atoms import Atoms
from exactree.checker.rows import ListedInputs
from exactree.checker.systems import inputs_at
from exactree.checker.tables import TableChecker, equal_rows
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers
from exactree_models.amounts import in_common_unit
from exactree_models.problems import Problem
from exactree_models.rules import RuleSystem
from exactree_models.table import Table
from exactree_models.values import answer_key


class ColumnShape(NamedTuple):
    """How many codes a column has. A number has thresholds, and its last code may be "missing"."""

    size: int
    cuts: int | None = None
    missing: bool = False


class ProblemRows(NamedTuple):
    #: [row, column]. The codes of a number rise with it.
    codes: NDArray[np.int32]
    shapes: list[ColumnShape]
    #: A row's right answers, as numbers from 0, lie from its start to the next row's.
    answer_starts: Integers
    answers: Integers
    #: With no common divisor. All are 0 if no average is wanted, or if there is none.
    weights: Integers
    #: [column], in whole units.
    prices: list[int]
    price_unit: Fraction


def problem_rows(problem: Problem, budget: Budget, *, weighted: bool) -> ProblemRows:
    """A table's rows in their order, or a system's inputs, its first feature changing slowest."""
    count = len(problem) if isinstance(problem, Table) else problem.input_count
    budget.hold(count * (8 * len(problem.features) + 100))
    weights = np.zeros(count, np.int64)
    if isinstance(problem, Table):
        inputs, codes, shapes = _table_rows(problem)
        if weighted:  # The first of equal rows has the weight of them all.
            order, group = equal_rows(problem)
            firsts = np.flatnonzero(np.diff(group, prepend=-1))
            weights[order[firsts]] = np.add.reduceat(problem.weights[order], firsts)
    else:
        inputs, codes, shapes = _system_rows(problem)
        if weighted and not any(feature.is_number for feature in problem.features):
            weights += problem.is_uniform and not problem.samples
            for sample, weight in (problem.samples or {}).items():
                place = [f.code(value) for f, value in zip(problem.features, sample, strict=True)]
                weights[np.ravel_multi_index(place, [shape.size for shape in shapes])] += weight
    weights //= max(1, np.gcd.reduce(weights))
    prices = in_common_unit([feature.price for feature in problem.features])
    return ProblemRows(codes, shapes, *_answers(inputs), weights, *prices)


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
        shapes.append(ColumnShape(len(distinct) + missing, len(distinct) + missing - 1, missing))
    codes = np.ascontiguousarray(codes.T)
    # Equal rows have equal sums, so distinct sums show that there is no conflict to settle.
    sums = codes @ np.cumprod(np.full(len(shapes), 0x2545F4914F6CDD1D))
    order = np.argsort(sums)
    may_conflict = (np.diff(sums[order]) == 0) & (np.diff(table.decision.codes[order]) != 0)
    return checker.settled if may_conflict.any() else checker.inputs, codes, shapes


def _system_rows(system: RuleSystem) -> tuple[ListedInputs, NDArray[np.int32], list[ColumnShape]]:
    shapes = [
        ColumnShape(f.size, f.intervals - 1, bool(f.values)) if f.is_number else ColumnShape(f.size)
        for f in system.features
    ]
    sizes = [shape.size for shape in shapes]
    codes = np.empty((len(sizes), system.input_count), np.int32)
    for at, size in enumerate(sizes):
        codes[at] = np.arange(system.input_count) // prod(sizes[at + 1 :]) % size
    atoms = Atoms(system)
    return inputs_at(atoms, codes, None), np.ascontiguousarray(codes.T), shapes


def _answers(inputs: ListedInputs) -> tuple[Integers, Integers]:
    numbers: dict[Hashable, int] = {}
    used, labels = np.unique(inputs.labels, return_inverse=True)
    choices = [inputs.choices[label] for label in used.tolist()]
    flat = [numbers.setdefault(answer_key(a), len(numbers)) for each in choices for a in each]
    lengths = np.array(list(map(len, choices)))
    starts = np.append(0, np.cumsum(lengths[labels]))
    shifts = (np.cumsum(lengths) - lengths)[labels] - starts[:-1]
    return starts, np.array(flat)[np.arange(starts[-1]) + np.repeat(shifts, lengths[labels])]
