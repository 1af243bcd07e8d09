"""A column of outputs in DMN or a rule table, and the hit policy that chooses among them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

from exactree.io.rules.grammar import Entry
from exactree_models import hit_policies
from exactree_models.conditions import meets
from exactree_models.errors import InputError, unknown
from exactree_models.rules import WHOLE_NUMBER
from exactree_models.tasks import TASKS, First, Task
from exactree_models.values import (
    Answer,
    answer_text,
    as_number,
    identity,
)

Literal: TypeAlias = str | int | float | bool | None
_POLICIES = ("UNIQUE", "FIRST", "PRIORITY", "ANY", "COLLECT", "RULE ORDER", "OUTPUT ORDER")
_AGGREGATIONS = ("SUM", "MIN", "MAX", "COUNT")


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
