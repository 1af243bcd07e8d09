"""Checks a tree of any kind against listed inputs, by sending each input down every path."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from itertools import count
from math import lcm, nan
from operator import or_
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.checker.answers import NO_PATH, is_among, mistake, refusal
from exactree.checker.preparations import setup_price, too_early
from exactree.runtime.deadline import current
from exactree_models.columns import Column
from exactree_models.costs import Cost
from exactree_models.domains import Date, number_of
from exactree_models.errors import unknown
from exactree_models.features import COMPARISONS, Compare, Feature, Value
from exactree_models.preparations import Preparations
from exactree_models.sequences import NumberTexts
from exactree_models.tree import Ask, Hypothesis, Leaf, Tree
from exactree_models.values import (
    FLOAT_WHOLE_LIMIT,
    MISSING,
    OTHER,
    Answer,
    Exact,
    as_number,
    means_no_number,
)
from exactree_models.verdict import Verdict

Indices: TypeAlias = NDArray[np.intp]

# A smaller tree is checked even after the deadline, since it may be the only one there is.
VISITS_BETWEEN_CHECKS = 20_000


@dataclass(frozen=True, eq=False)
class ListedInputs:
    """Inputs as columns of symbols. Any of `choices[labels[row]]` is right for a row."""

    columns: Mapping[str, Column]
    labels: NDArray[np.integer]
    choices: Sequence[tuple[Answer, ...]]
    weights: NDArray[np.int64] | None
    weight_unit: Fraction = Fraction(1)
    prices: Mapping[str, Fraction] = field(default_factory=dict)
    preparations: Preparations = field(default_factory=Preparations)
    _numbers: dict[str, NDArray[Any]] = field(default_factory=dict)
    _readings: dict[Feature, dict[Value, list[int]]] = field(default_factory=dict)
    _codes: dict[str, dict[str, int]] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise unknown("feature for the tree's question on", name, self.columns)
        return self.columns[name]

    def numbers(self, name: str) -> NDArray[Any]:
        """Each value of a column as a number. NaN fails every comparison, as "missing" should.

        They are Python's own numbers where a comparison of floats could round.
        """
        if isinstance(values := self.columns[name].values, NumberTexts):
            return values.floats()
        if name not in self._numbers:
            numbers = [nan if x is None else x for x in map(as_number, values)]
            is_vast = any(abs(number) >= FLOAT_WHOLE_LIMIT for number in numbers)
            self._numbers[name] = np.array(numbers, object if is_vast else np.float64)
        return self._numbers[name]

    def readings(self, reader: Feature) -> dict[Value, list[int]]:
        """The codes of a column by the value that a tree's categorical feature takes them for."""
        if reader not in self._readings:
            readings: dict[Value, list[int]] = {}
            for code, value in enumerate(self.columns[reader.name].values):
                readings.setdefault(reader.read(value), []).append(code)
            self._readings[reader] = readings
        return self._readings[reader]

    def code(self, name: str, value: str) -> int:
        if isinstance(values := self.column(name).values, NumberTexts):
            return values.index(value) if value in values else -1
        if name not in self._codes:
            self._codes[name] = {text: code for code, text in enumerate(values)}
        return self._codes[name].get(value, -1)

    @cached_property
    def matrix(self) -> NDArray[np.integer]:
        return np.column_stack([column.codes for column in self.columns.values()])

    def row(self, index: int) -> dict[str, object]:
        return {name: values[codes[index]] for name, values, codes in self.columns.values()}


class _ReadColumn:
    """A column as one of a tree's features reads it."""

    def __init__(self, inputs: ListedInputs, reader: Feature) -> None:
        self._inputs, self._reader = inputs, reader
        _, self._values, self._codes = inputs.column(reader.name)

    @cached_property
    def _numbers(self) -> NDArray[Any]:
        """Each value as the number, the rank or the day that the tree takes it for, or NaN."""
        if not (self._reader.levels or isinstance(self._reader, Date)):
            return self._inputs.numbers(self._reader.name)
        ranks = (number_of(self._reader, value) for value in self._values)
        return np.array([nan if rank is None else rank for rank in ranks])

    @cached_property
    def _readings(self) -> dict[Value, list[int]]:
        """The codes of each value that is no number. Among numbers, any text is OTHER."""
        if not self._reader.is_number:
            return self._inputs.readings(self._reader)
        readings: dict[Value, list[int]] = {MISSING: [], OTHER: []}
        for code in np.flatnonzero(self._numbers != self._numbers).tolist():
            readings[MISSING if means_no_number(self._values[code]) else OTHER].append(code)
        return readings

    def parts(self, node: Ask, rows: Indices) -> list[Indices]:
        """The rows that take each edge."""
        codes = self._codes[rows]
        numbers = self._numbers.take(codes) if self._reader.is_number else codes
        if self._reader.is_number and self._readings[OTHER]:
            for row in rows[self._has(codes, [OTHER])]:
                raise RowFailure(row, refusal(node.feature))
        taken = [
            _compared(numbers, test) if isinstance(test, Compare) else self._has(codes, test.values)
            for test, _ in node.edges
        ]
        if node.otherwise is not None and node.otherwise in node.children:
            # The rows that no edge takes join that branch, as missing numbers do in a binary split.
            taken[node.children.index(node.otherwise)] |= ~reduce(or_, taken)
        return [rows.compress(passes) for passes in taken]

    def _has(self, codes: NDArray[np.integer], values: Sequence[str]) -> NDArray[np.bool_]:
        passing = [code for value in values for code in self._readings.get(value, ())]
        return codes == passing[0] if len(passing) == 1 else np.isin(codes, passing)


def _compared(numbers: NDArray[Any], test: Compare) -> NDArray[np.bool_]:
    if numbers.dtype == object or abs(test.threshold) >= FLOAT_WHOLE_LIMIT:
        return np.array(list(map(test.holds, numbers.tolist())), np.bool_)
    compare: Callable[..., Any] = COMPARISONS[test.op]
    return np.asarray(compare(numbers, test.threshold))


class _Visit(NamedTuple):
    """The paths that bring the same rows to a stored node with the same features paid for."""

    rows: Indices
    paths: int
    depth: int
    paid: int


class RowFailure(Exception):
    def __init__(self, row: int, reason: str) -> None:
        self.row = row
        self.reason = reason


def check_rows(
    inputs: ListedInputs,
    tree: Tree,
    check: str = "rows",
    settled: Callable[[], ListedInputs] | None = None,
) -> Verdict:
    """`settled` gives the same rows with their final answers, if `inputs` has provisional ones."""
    try:
        return RowCheck(inputs, tree).verdict(check, settled)
    except RowFailure as failure:
        return Verdict(False, check, inputs.row(failure.row), failure.reason)


class RowCheck:
    """Sends all rows down a tree at once, from its roots to its leaves."""

    def __init__(self, inputs: ListedInputs, tree: Tree) -> None:
        self.inputs = inputs
        self.tree = tree
        self.has_hypotheses = any(isinstance(node, Hypothesis) for node in tree.stored)
        self.deterministic = len(tree.roots) == 1
        self.nodes = 0
        self.bits: dict[str, int] = {}
        self._columns: dict[str, _ReadColumn] = {}
        self.ends: list[tuple[Answer, _Visit]] = []

    def verdict(self, check: str, settled: Callable[[], ListedInputs] | None) -> Verdict:
        self.descend()
        reached, end_of = self._arrivals
        try:
            self._require_right_answers(self.inputs, reached, end_of)
        except RowFailure:
            if settled is None:
                raise
            self._require_right_answers(settled(), reached, end_of)
        return self.measured(check)

    @cached_property
    def _arrivals(self) -> tuple[Indices, Indices]:
        """The rows at all the ends, and the end of each."""
        reached = np.concatenate([end.rows for _, end in self.ends] or [np.zeros(0, np.intp)])
        sizes = [len(end.rows) for _, end in self.ends]
        return reached, np.repeat(np.arange(len(self.ends)), sizes)

    def measured(self, check: str) -> Verdict:
        """After the descent, the costs of a tree that takes every row, whatever it answers."""
        reached, end_of = self._arrivals
        visits = np.bincount(reached, minlength=len(self.inputs.labels))
        if not visits.all():
            raise RowFailure(int(visits.argmin()), NO_PATH)
        costs, total = self._costs(reached, end_of)
        return Verdict(
            True, check, costs=costs, total_path_length=total, deterministic=self.deterministic
        )

    def descend(self) -> None:
        """Children are stored before their parents, so a node's turn comes after all of those."""
        waiting: defaultdict[int, list[_Visit]] = defaultdict(list)
        deadline, visits = current.get(), count(1)
        start = _Visit(np.arange(len(self.inputs.labels)), 1, 0, 0)
        for root in self.tree.roots:
            waiting[root].append(start)
        for at in range(max(self.tree.roots), -1, -1):
            node = self.tree.stored[at]
            for arrival in self._merged(waiting.pop(at, [])):
                rows, paths, depth, paid = arrival
                self.nodes += paths
                if not next(visits) % VISITS_BETWEEN_CHECKS and deadline:
                    deadline.check()
                if isinstance(node, Leaf):
                    self.ends.append((node.answer, arrival))
                    continue
                if isinstance(node, Hypothesis):
                    parts = list(self._replies(node, rows))
                else:
                    self._require_prerequisites(node.feature, arrival)
                    parts = self._branches(node, rows)
                    paid = paid if self.has_hypotheses else paid | self._bit(node.feature)
                for child, part in parts:
                    if len(part):
                        waiting[child].append(_Visit(part, paths, depth + 1, paid))

    def _merged(self, arrivals: list[_Visit]) -> Iterable[_Visit]:
        """Where rows take several paths, those could grow exponentially."""
        if self.deterministic and not self.has_hypotheses:
            return arrivals
        merged: dict[tuple[bytes, int], _Visit] = {}
        for rows, paths, depth, paid in arrivals:
            if earlier := merged.get(key := (rows.tobytes(), paid)):
                paths, depth = paths + earlier.paths, max(depth, earlier.depth)
            merged[key] = _Visit(rows, paths, depth, paid)
        return merged.values()

    def _bit(self, name: str) -> int:
        """A feature's bit in a mask of those paid for."""
        return self.bits.setdefault(name, 1 << len(self.bits))

    def _asked(self, visit: _Visit) -> list[str]:
        return [name for name, bit in self.bits.items() if visit.paid & bit]

    def _require_prerequisites(self, name: str, visit: _Visit) -> None:
        preparations = self.inputs.preparations
        if name in preparations.prerequisites and (
            fault := too_early(preparations, name, self._asked(visit))
        ):
            raise RowFailure(visit.rows[0], fault)

    def parts(self, node: Ask, rows: Indices) -> list[Indices]:
        """The rows that take each edge."""
        if (name := node.feature) not in self._columns:
            self._columns[name] = _ReadColumn(self.inputs, self.tree.feature_named[name])
        return self._columns[name].parts(node, rows)

    def _branches(self, node: Ask, rows: Indices) -> list[tuple[int, Indices]]:
        parts = list(zip(node.children, self.parts(node, rows), strict=True))
        self.deterministic &= sum([len(part) for _, part in parts]) == len(rows)
        # Where the replies are an adversary's choice, no other path makes up for a gap.
        if self.has_hypotheses and len(lost := np.setdiff1d(rows, _joined(parts))):
            raise RowFailure(lost[0], f"a question on {node.feature} has no branch for this input")
        return parts

    def _replies(self, node: Hypothesis, rows: Indices) -> Iterator[tuple[int, Indices]]:
        inputs, guess = self.inputs, dict(node.guess)
        if guess.keys() != inputs.columns.keys():
            raise RowFailure(rows[0], "a hypothesis does not give every feature one value")
        place = {name: index for index, name in enumerate(inputs.columns)}
        block = inputs.matrix[rows]
        unanswered = block != [inputs.code(name, guess[name]) for name in place]
        if len(confirming := rows[~unanswered.any(axis=1)]):
            if node.confirmed is None:
                raise RowFailure(confirming[0], "a hypothesis has no branch for being confirmed")
            yield node.confirmed, confirming
        for name, value, child in node.counterexamples:
            code = inputs.code(name, value)
            passes = block[:, place[name]] == code
            unanswered[passes, place[name]] = False
            yield child, rows[passes]
        if unanswered.any():
            row, column = np.argwhere(unanswered)[0]
            reason = f"a hypothesis has no branch for the counterexample on {list(place)[column]}"
            raise RowFailure(rows[row], reason)

    def _require_right_answers(
        self, inputs: ListedInputs, reached: Indices, end_of: Indices
    ) -> None:
        labels, choices = inputs.labels[reached], inputs.choices
        # A row like the one before it needs no second look.
        news = np.flatnonzero(np.diff(end_of * len(choices) + labels, prepend=-1))
        for at, end, label in zip(
            *(x.tolist() for x in (news, end_of[news], labels[news])), strict=True
        ):
            if not is_among(answer := self.ends[end][0], choices[label]):
                raise RowFailure(reached[at], mistake(answer, choices[label]))

    def _costs(self, reached: Indices, end_of: Indices) -> tuple[dict[Cost, Exact], Exact | None]:
        ends, inputs = [end for _, end in self.ends], self.inputs
        costs: dict[Cost, Exact] = {
            Cost.DEPTH: max(end.depth for end in ends),
            Cost.NODES: self.nodes,
            Cost.LEAVES: sum(end.paths for end in ends),
        }
        if self.has_hypotheses:
            return costs, None
        scale = lcm(*(price.denominator for price in inputs.prices.values()))
        charged: dict[int, int] = {}  # For each price, the mask of the features that have it.
        for name, bit in self.bits.items():
            price = int(inputs.prices.get(name, 1) * scale)
            charged[price] = charged.get(price, 0) | bit
        paid: list[Exact] = [
            sum([price * (end.paid & mask).bit_count() for price, mask in charged.items()])
            for end in ends
        ]
        if inputs.preparations.setups:
            for at, end in enumerate(ends):
                paid[at] += setup_price(inputs.preparations, self._asked(end)) * scale
        costs[Cost.COST] = Fraction(max(paid), scale)
        if inputs.weights is None or not self.deterministic:
            return costs, None
        arriving = np.zeros(len(ends), np.int64)
        np.add.at(arriving, end_of, inputs.weights[reached])
        weights = arriving.tolist()
        length = sum([weight * end.depth for weight, end in zip(weights, ends, strict=True)])
        spent = sum([weight * price for weight, price in zip(weights, paid, strict=True)])
        costs[Cost.AVERAGE_DEPTH] = Fraction(length, sum(weights))
        costs[Cost.AVERAGE_COST] = Fraction(spent, scale * sum(weights))
        return costs, length * inputs.weight_unit


def _joined(parts: list[tuple[int, Indices]]) -> Indices:
    return np.concatenate([np.zeros(0, np.intp), *(part for _, part in parts)])
