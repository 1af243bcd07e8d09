"""What `check` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from exactree.io.summary import problem_text
from exactree.runtime.deadline import Stop
from exactree_models.features import Value
from exactree_models.values import Answer, answer_text, answer_to_json, printable

Example: TypeAlias = dict[str, Value]

_SHOWN = 10


class Gap(NamedTuple):
    """No rule applies to any input that meets the conditions."""

    input: Example
    conditions: tuple[str, ...]

    def __str__(self) -> str:
        return f"{' & '.join(self.conditions) or 'every input'}, such as {_listed(self.input)}"


class Overlap(NamedTuple):
    rules: tuple[Answer, ...]
    decisions: tuple[Answer, ...]
    input: Example
    #: Whether the task has no way to settle it.
    conflict: bool

    def __str__(self) -> str:
        pairs = zip(self.rules, map(_shown, self.decisions), strict=True)
        rules = " and ".join(f"{rule} ({decision})" for rule, decision in pairs)
        return f"{'conflict: ' * self.conflict}rules {rules} at {_listed(self.input)}"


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


@dataclass(frozen=True)
class Audit:
    problem: Mapping[str, object]
    gaps: tuple[Gap, ...]
    #: Whether there are gaps beyond those listed.
    more_gaps: bool
    #: Conflicts come first. The list is capped, and the counts are not.
    overlaps: tuple[Overlap, ...]
    overlap_count: int
    conflict_count: int
    dead_rules: tuple[DeadRule, ...]
    irrelevant_features: tuple[str, ...]
    #: A sentence for each output that is not among its table's allowed values.
    disallowed_outputs: tuple[str, ...]
    #: The keys whose lists may be incomplete, because the run was stopped.
    undecided: tuple[str, ...]
    stopped: Stop
    seconds: float
    loading_seconds: float

    @property
    def passed(self) -> bool | None:
        """Whether there is no gap, conflict, dead rule or wrong output. None if not known."""
        if self.gaps or self.conflict_count or self.dead_rules or self.disallowed_outputs:
            return False
        return None if set(self.undecided) - {"irrelevant_features"} else True

    def to_json(self) -> dict[str, object]:
        fields = {name: _plain(value) for name, value in vars(self).items()}
        return {"passed": self.passed, **fields, "problem": self.problem}

    def __str__(self) -> str:
        overlaps = f"{self.overlap_count:,}, of which {self.conflict_count:,} conflict"
        wrong = self.disallowed_outputs
        lines = [
            *self._section("gaps", self.gaps, f"{'more than ' * self.more_gaps}{len(self.gaps)}"),
            *self._section("overlaps", self.overlaps, overlaps),
            *self._section("dead_rules", self.dead_rules),
            *self._section("irrelevant_features", self.irrelevant_features),
            *(self._section("disallowed_outputs", wrong) if wrong else ()),
            {True: "passed", False: "failed", None: f"undecided: {self.stopped}"}[self.passed],
        ]
        return "\n".join([problem_text(self.problem), *map(printable, lines)])

    def _section(self, key: str, found: Sequence[object], count: str = "") -> list[str]:
        amount = (count or f"{len(found):,}") if found else "none"
        if key in self.undecided:
            amount = f"{amount} so far" if found else "undecided"
        more = ["  … (--json lists more)"] if len(found) > _SHOWN else []
        return [f"{key.replace('_', ' ')}: {amount}", *(f"  {x}" for x in found[:_SHOWN]), *more]


def _shown(value: Answer) -> str:
    """A comma in a value would pass for the end of it."""
    return repr(value) if isinstance(value, str) and "," in value else answer_text(value)


def _listed(example: Example) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in example.items())


def _plain(value: Any) -> object:
    if isinstance(value, Gap | Overlap | DeadRule):
        return {name: _plain(field) for name, field in value._asdict().items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value if isinstance(value, dict) else answer_to_json(value)
