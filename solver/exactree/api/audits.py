"""What `check` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactree.api.results import BaseResult
from exactree.engines.audit.examples import Example
from exactree.io.summary import problem_text
from exactree_models.values import Answer, answer_text, printable

SHOWN_FINDINGS = 10


class Gap(NamedTuple):
    """No rule applies to any input that meets the conditions."""

    input: Example
    conditions: tuple[str, ...]
    #: In a DMN model, what other tables compute from that input.
    computed: Mapping[str, Answer] = {}

    def __str__(self) -> str:
        return f"{' & '.join(self.conditions) or 'every input'}, such as {_case(self)}"


class Overlap(NamedTuple):
    """Two rules apply to one input."""

    rules: tuple[Answer, ...]
    decisions: tuple[Answer, ...]
    input: Example
    #: Whether the task has no way to settle it.
    conflict: bool
    computed: Mapping[str, Answer] = {}

    def __str__(self) -> str:
        pairs = zip(self.rules, map(_shown, self.decisions), strict=True)
        rules = " and ".join(f"{rule} ({decision})" for rule, decision in pairs)
        return f"{'conflict: ' * self.conflict}rules {rules} at {_case(self)}"


class DeadRule(NamedTuple):
    """A rule has either conditions that no value meets, or rules that take all its inputs."""

    rule: Answer
    line: int | None
    contradiction: tuple[str, ...] = ()
    shadowed_by: tuple[Answer, ...] = ()

    def __str__(self) -> str:
        rule = f"rule {self.rule}" + (f", line {self.line}" if self.line else "")
        if self.contradiction:
            return f"{rule}: no input has {' & '.join(self.contradiction)}"
        others = ", ".join(map(str, self.shadowed_by))
        return f"{rule}: shadowed by rule{'s' * (len(self.shadowed_by) > 1)} {others}"


@dataclass(frozen=True, kw_only=True)
class Audit(BaseResult):
    """What `check` returns.

    Attributes
    ----------
    passed
        Whether there is no gap, conflict, dead rule or wrong output. None if that is not known.
    gaps
        Sets of inputs to which no rule applies, each with its `conditions` and one `input`.
        In a DMN model, `computed` has what other tables make of that input.
    more_gaps
        Whether there are gaps beyond those listed.
    overlaps
        Pairs of `rules` that apply to one `input`, with their `decisions`. Conflicts come first.
    overlap_count, conflict_count
        How many there are in all. The list is capped, and the counts are not.
    dead_rules
        Each `rule` that never has a say, with its `contradiction` or the rules it is `shadowed_by`.
    irrelevant_features
        The features that never change the answer.
    disallowed_outputs
        A sentence for each output that is not among its table's allowed values.
    undecided
        The lists that may be incomplete, because the run was stopped.
    problem
        How the problem was read.
    """

    json_keys = (
        *("passed", "problem", "gaps", "more_gaps", "overlaps", "overlap_count", "conflict_count"),
        *("dead_rules", "irrelevant_features", "disallowed_outputs", "undecided"),
    )

    problem: Mapping[str, object]
    gaps: tuple[Gap, ...]
    more_gaps: bool
    overlaps: tuple[Overlap, ...]
    overlap_count: int
    conflict_count: int
    dead_rules: tuple[DeadRule, ...]
    irrelevant_features: tuple[str, ...]
    disallowed_outputs: tuple[str, ...]
    undecided: tuple[str, ...]

    @property
    def passed(self) -> bool | None:
        if self.gaps or self.conflict_count or self.dead_rules or self.disallowed_outputs:
            return False
        return None if set(self.undecided) - {"irrelevant_features"} else True

    @property
    def _verdict(self) -> str:
        return {True: "passed", False: "failed", None: f"undecided: {self.stopped}"}[self.passed]

    def __str__(self) -> str:
        overlaps = f"{self.overlap_count:,}, of which {self.conflict_count:,} conflict"
        wrong = self.disallowed_outputs
        lines = [
            *self._section("gaps", self.gaps, f"{'more than ' * self.more_gaps}{len(self.gaps)}"),
            *self._section("overlaps", self.overlaps, overlaps),
            *self._section("dead_rules", self.dead_rules),
            *self._section("irrelevant_features", self.irrelevant_features),
            *(self._section("disallowed_outputs", wrong) if wrong else ()),
            self._verdict,
        ]
        return "\n".join([problem_text(self.problem), *map(printable, lines)])

    def _section(self, key: str, found: Sequence[object], count: str = "") -> list[str]:
        amount = (count or f"{len(found):,}") if found else "none"
        if key in self.undecided:
            amount = f"{amount} so far" if found else "undecided"
        more = ["  … (--json lists more)"] if len(found) > SHOWN_FINDINGS else []
        return [
            f"{key.replace('_', ' ')}: {amount}",
            *(f"  {x}" for x in found[:SHOWN_FINDINGS]),
            *more,
        ]


def _shown(value: Answer) -> str:
    """A comma in a value would pass for the end of it."""
    return repr(value) if isinstance(value, str) and "," in value else answer_text(value)


def _case(found: Gap | Overlap) -> str:
    return _listed(found.input) + (f", where {_listed(found.computed)}" if found.computed else "")


def _listed(example: Mapping[str, Answer]) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in example.items())


@dataclass(frozen=True, kw_only=True)
class ModelAudit(Audit):
    """What `check` returns for a DMN model with several tables. Its lists join those of `tables`.

    Attributes
    ----------
    tables
        The `Audit` of each decision, by its name.
    """

    tables: Mapping[str, Audit]

    def _more_json(self) -> Mapping[str, object]:
        tables = {name: audit.to_json() for name, audit in self.tables.items()}
        findings = {
            key: [{"table": name, **found} for name, own in tables.items() for found in own[key]]
            for key in ("gaps", "overlaps", "dead_rules")
        }
        return {**findings, "tables": tables}

    def __str__(self) -> str:
        reports = [f"== {printable(name)} ==\n{audit}" for name, audit in self.tables.items()]
        failed = [name for name, audit in self.tables.items() if audit.passed is False]
        count = f"{len(self.tables)} tables"
        verdict = f"{count}: {self._verdict}" + (f" in {', '.join(failed)}" if failed else "")
        return "\n\n".join([*reports, printable(verdict)])
