"""The outputs of a decision table: which are allowed, and what its hit policy makes of them."""

from collections.abc import Sequence
from typing import NamedTuple

from exactree.io.rules.grammar import Literal, Tests
from exactree_models import policies
from exactree_models.conditions import meets
from exactree_models.errors import InputError, unknown
from exactree_models.tasks import TaskLike
from exactree_models.values import answer_text, identity

_POLICIES = ("UNIQUE", "FIRST", "PRIORITY", "ANY", "COLLECT", "RULE ORDER", "OUTPUT ORDER")
_AGGREGATIONS = ("SUM", "MIN", "MAX", "COUNT")


class Output(NamedTuple):
    """A column of outputs, with an entry for each rule."""

    values: Sequence[Literal]
    lines: Sequence[int | None]
    allowed: Tests | None
    #: The rules whose entry is the text of an expression.
    computed: frozenset[int] = frozenset()

    def disallowed(self) -> list[int]:
        if not self.allowed:
            return []
        options, negated = self.allowed
        return [
            rule
            for rule, value in enumerate(self.values)
            if value is not None
            and rule not in self.computed
            and any(meets(value, option) for option in options) == negated
        ]


def output_faults(outputs: Sequence[Output]) -> list[str]:
    """A sentence for each output that its column does not allow."""
    faults = []
    for output in outputs:
        for rule in output.disallowed():
            place = f", line {output.lines[rule]}" if output.lines[rule] else ""
            value = answer_text(output.values[rule])
            faults.append(f"rule {rule + 1}{place}: the output {value!r} is not allowed")
    return faults


def policy_task(policy: str, outputs: Sequence[Output]) -> TaskLike:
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
        ranked = policies.Priority if policy == "PRIORITY" else policies.Ordered
        return ranked(name, _places(policy, outputs))
    if policy in ("COLLECT", "RULE ORDER"):
        return policies.Ordered(name, tuple(range(len(outputs[0].values))))
    if policy == "FIRST":
        return "first"
    return policies.Unique() if policy == "UNIQUE" else policies.Agreeing()


def _aggregation(name: str, output: Output) -> TaskLike:
    if name == "COUNT":
        return policies.Tally()
    for value, line in zip(output.values, output.lines, strict=True):
        if type(value) not in (int, float):
            raise InputError(f"{name} needs numbers, and this rule gives {value!r}", line=line)
    if name == "SUM":
        return policies.Sum()
    return policies.extreme(output.values, largest=name == "MAX")


def _places(policy: str, outputs: Sequence[Output]) -> tuple[int, ...]:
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
    return policies.places_by(list(zip(*columns, strict=True)))
