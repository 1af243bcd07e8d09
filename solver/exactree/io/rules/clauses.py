"""What DMN files and rule spreadsheets share: allowed values, outputs and hit policies."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from exactree.io.rules.grammar import Entry
from exactree_models import hit_policies
from exactree_models.conditions import Between, Option, Term, comparison, meets
from exactree_models.dates import Day
from exactree_models.domains import DATE, INTEGER, NUMBER_KINDS, first_above, last_below, whole_cut
from exactree_models.errors import InputError, unknown
from exactree_models.features import Compare, Cut, Feature
from exactree_models.rules import WHOLE_NUMBER
from exactree_models.tasks import TASKS, First, Task
from exactree_models.values import (
    MISSING,
    OTHER,
    Answer,
    Number,
    answer_text,
    as_number,
    identity,
    natural_order,
    symbol,
)

Literal: TypeAlias = str | int | float | bool | None

_POLICIES = ("UNIQUE", "FIRST", "PRIORITY", "ANY", "COLLECT", "RULE ORDER", "OUTPUT ORDER")
_AGGREGATIONS = ("SUM", "MIN", "MAX", "COUNT")
_BOTTOM, _TOP = Cut(-math.inf), Cut(math.inf)
_EVERY_NUMBER = Compare("<", math.inf)


@dataclass
class InputClause:
    """A column of conditions, with the values that the table allows in it."""

    name: str
    #: "number", "integer", "date", "string" or "boolean".
    kind: str
    allowed: Entry | None
    cells: Sequence[Entry]
    #: Whether "missing" is a value, though no entry may name it.
    can_be_null: bool = False

    def __post_init__(self) -> None:
        #: Whether nothing lies between one whole number and the next.
        self.is_whole = self.kind in (INTEGER, DATE)
        if self.allowed and self.allowed.negated:
            self.allowed = None
        self.can_be_null |= any(
            cell and MISSING in cell.options for cell in (self.allowed, *self.cells)
        )
        self.listed: list[str] = []
        #: The allowed numbers, as the cuts below and above each range, in order and apart.
        self.spans = [(_BOTTOM, _TOP)]
        if self.allowed:
            options = [option for option in self.allowed.options if option != MISSING]
            self.listed = [option for option in options if isinstance(option, str)]
            if len(self.listed) < len(options):
                self.listed, self.spans = [], _joined(map(self._span, options))
        if not self.spans:
            raise InputError(f"the allowed values of {self.name} hold no number")
        self.lowest, self.highest = self.spans[0][0], self.spans[-1][1]

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBER_KINDS and not self.listed

    def feature(self) -> Feature:
        null = (MISSING,) if self.can_be_null else ()
        if self.is_number:
            return NUMBER_KINDS[self.kind](self.name, null, (), ranges=tuple(self._ranges()))
        if self.listed or self.kind == "boolean":
            return Feature(self.name, (*dict.fromkeys(self.listed or ["false", "true"]), *null))
        named = {value for cell in self.cells for value in cell.values} - {MISSING, OTHER}
        return Feature(self.name, (*sorted(named, key=natural_order), *null, OTHER))

    def term(self, cell: Entry) -> Term:
        return self.clipped(with_null(cell) if self.can_be_null else cell)

    def clipped(self, cell: Entry) -> Term:
        """The entry without what the allowed values settle."""
        options = cell.options
        if not (self.allowed or self.is_whole) and all(map(_is_open, options)):
            return Term(self.name, options, cell.negated)  # There is nothing to clip it to.
        outside = tuple(option for option in options if self.rules_out(option))
        if self.is_number:
            options = tuple(clipped for option in options for clipped in self._clipped(option))
            if _EVERY_NUMBER in options:
                null = (MISSING,) if self.can_be_null and MISSING not in options else ()
                return Term(self.name, null, not cell.negated)
        else:
            options = tuple(option for option in options if option not in outside)
        return Term(self.name, options, cell.negated, outside)

    def rules_out(self, option: Option) -> bool:
        if self.is_number:
            return not any(self._clipped(option))
        return bool(self.listed) and isinstance(option, str) and option not in self._possible

    @cached_property
    def _possible(self) -> set[str]:
        return {*self.listed, MISSING}

    def notes(self) -> list[str]:
        if not (self.allowed or self.is_whole):
            return []
        named = dict.fromkeys(value for cell in self.cells for value in cell.values)
        strays = ", ".join(repr(value) for value in named if self.rules_out(value))
        return [f"{self.name} does not allow {strays}, which rules name"] if strays else []

    def _span(self, option: Option) -> tuple[Cut, Cut]:
        """The cuts below and above an option. Among integers, `>= 22` and `> 21` are one cut."""
        if isinstance(option, str):
            low, high = comparison(">=", option).cut, comparison("<=", option).cut
        elif isinstance(option, Between):
            low, high = option.low.cut, option.high.cut
        else:
            low, high = (_BOTTOM, option.cut) if option.op[0] == "<" else (option.cut, _TOP)
        for end in (low.threshold, high.threshold):
            if abs(end) < math.inf and isinstance(end, Day) != (self.kind == DATE):
                kind = "a date" if self.kind == DATE else "a number"
                raise InputError(f"{self.name} is {kind}, and {symbol(end)} is not")
        return (whole_cut(low), whole_cut(high)) if self.is_whole else (low, high)

    def _clipped(self, option: Option) -> Iterator[Option]:
        """The option without the comparisons that every allowed number passes or fails."""
        if option == MISSING:
            yield option
            return
        low, high = map(self._out_of_holes, self._span(option))
        if max(low, self.lowest) >= min(high, self.highest):
            return
        above = Compare(">" if low.inclusive else ">=", low.threshold)
        below = Compare("<=" if high.inclusive else "<", high.threshold)
        if low > self.lowest:
            yield Between(above, below) if high < self.highest else above
        else:
            yield below if high < self.highest else _EVERY_NUMBER

    def _out_of_holes(self, cut: Cut) -> Cut:
        """The numbers between two allowed ranges go with the least of the upper range."""
        holes = ((below, above) for (_, below), (above, _) in pairwise(self.spans))
        return next((below for below, above in holes if below <= cut <= above), cut)

    def _ranges(self) -> Iterator[tuple[Number, Number]]:
        """Each allowed range's least and greatest number, unless every number is allowed."""
        for low, high in self.spans if self.spans != [(_BOTTOM, _TOP)] else ():
            least = -math.inf if low == _BOTTOM else first_above(low)
            if self.is_whole and low != _BOTTOM:
                least = low.threshold + 1 if self.kind == DATE else math.ceil(least)
            yield least, math.inf if high == _TOP else last_below(high)


def with_null(cell: Entry) -> Entry:
    """A comparison with null is neither true nor false, so its negation fails as well."""
    is_failed = cell.negated and cell.compares
    return cell._replace(options=(*cell.options, MISSING)) if is_failed else cell


def _is_open(option: Option) -> bool:
    """Whether it is a comparison, or a range with room between its ends."""
    if isinstance(option, Between):
        return option.low.threshold < option.high.threshold
    return isinstance(option, Compare)


def _joined(spans: Iterable[tuple[Cut, Cut]]) -> list[tuple[Cut, Cut]]:
    joined: list[tuple[Cut, Cut]] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], high)
        elif low < high:
            joined.append((low, high))
    return joined


class OutputClause(NamedTuple):
    """A column of outputs, with an entry for each rule."""

    values: Sequence[Literal]
    lines: Sequence[int | None]
    allowed: Entry | None
    #: The rules whose entry is the text of an expression.
    computed: frozenset[int] = frozenset()

    def of_rules(self, rules: Sequence[int]) -> "OutputClause":
        """Enough of the column to rank these rules, which may repeat."""
        values, lines = [self.values[at] for at in rules], [self.lines[at] for at in rules]
        return OutputClause(values, lines, self.allowed)

    def disallowed(self) -> list[int]:
        if not self.allowed:
            return []
        options, negated = self.allowed
        listed = {identity(option) for option in options if isinstance(option, str)}
        ranges = [option for option in options if not isinstance(option, str)]
        return [
            rule
            for rule, value in enumerate(self.values)
            if value is not None
            and rule not in self.computed
            and (identity(value) in listed or any(meets(value, r) for r in ranges)) == negated
        ]


def output_faults(outputs: Sequence[OutputClause]) -> list[str]:
    """A sentence for each output that its column does not allow."""
    faults = []
    for output in outputs:
        for rule in output.disallowed():
            place = f", line {output.lines[rule]}" if output.lines[rule] else ""
            value = answer_text(output.values[rule])
            faults.append(f"rule {rule + 1}{place}: the output {value!r} is not allowed")
    return faults


def policy_task(policy: str, outputs: Sequence[OutputClause]) -> Task:
    """`policy` may end in an aggregation, as `COLLECT SUM` does."""
    base, _, aggregation = policy.rpartition(" ")
    if aggregation in _AGGREGATIONS:
        if base != "COLLECT" or len(outputs) > 1:
            raise InputError(f"{aggregation} needs the hit policy COLLECT and a single output")
        return _aggregation(aggregation, outputs[0])
    if policy not in _POLICIES:
        raise unknown("hit policy", policy, [*_POLICIES, *(f"COLLECT {a}" for a in _AGGREGATIONS)])
    name = policy.lower().replace(" ", "-")
    if policy in ("PRIORITY", "OUTPUT ORDER"):
        ranked = hit_policies.Priority if policy == "PRIORITY" else hit_policies.Ordered
        return ranked(name, _places(policy, outputs))
    if policy in ("COLLECT", "RULE ORDER"):
        return hit_policies.Ordered(name, tuple(range(len(outputs[0].values))))
    if policy == "FIRST":
        return TASKS[First.name]
    return hit_policies.Unique() if policy == "UNIQUE" else hit_policies.Agreeing()


def _aggregation(name: str, output: OutputClause) -> Task:
    if name == "COUNT":
        return hit_policies.CollectCount()
    for value, line in zip(output.values, output.lines, strict=True):
        if type(value) not in (int, float):
            raise InputError(f"{name} needs numbers, and this rule gives {value!r}", line=line)
    if name == "SUM":
        return hit_policies.CollectSum()
    return hit_policies.extreme(output.values, largest=name == "MAX")


def _places(policy: str, outputs: Sequence[OutputClause]) -> tuple[int, ...]:
    """Only a list of values ranks an output. A range does not."""
    columns = []
    for values, lines, allowed, _ in outputs:
        if allowed and not allowed.compares and not allowed.negated:
            ranks = {identity(value): rank for rank, value in enumerate(allowed.values)}
            for value, line in zip(values, lines, strict=True):
                if identity(value) not in ranks and value is not None:
                    cause = f"the output {value!r} is not allowed, so it has no priority"
                    raise InputError(cause, line=line)
            columns.append([ranks.get(identity(value), len(ranks)) for value in values])
    if not columns:
        cause = "needs a ranking of the outputs, and the table lists no allowed outputs"
        raise InputError(f"the hit policy {policy} {cause}")
    return hit_policies.places_by(list(zip(*columns, strict=True)))


def as_decision(outputs: Sequence[Literal]) -> Answer:
    """One output is the decision itself, and several make a tuple."""
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def number_or_text(text: str) -> Literal:
    if (number := as_number(text)) is None:
        return text
    return int(number) if number == int(number) else number


def whole_if_all_are(decisions: Collection[str]) -> list[Literal]:
    whole = all(map(WHOLE_NUMBER.fullmatch, decisions))
    return [int(decision) if whole else decision for decision in decisions]


def named_feature(name: str, named: Iterable[str], closed: bool) -> Feature:
    """The named values, and unless `closed` any other."""
    values = sorted(set(named) - {OTHER}, key=natural_order)
    return Feature(name, tuple(values) if closed else (*values, OTHER))
