"""`check`: the gaps, overlaps, dead rules and irrelevant features of a rule system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactree.api.results import BaseResult
from exactree.engines.audit.auditor import Auditor
from exactree.engines.audit.examples import Example
from exactree.io.arguments import ProblemLike
from exactree.io.problems import as_problem
from exactree.io.rules.rule_writer import term_text
from exactree.io.summary import problem_text
from exactree.runtime.deadline import Deadline
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem
from exactree_models.tasks import TaskLike
from exactree_models.values import Answer, answer_text, printable

SHOWN_FINDINGS = 10


class Gap(NamedTuple):
    """No rule applies to any input that meets the conditions."""

    input: Example
    conditions: tuple[str, ...]

    def __str__(self) -> str:
        return f"{' & '.join(self.conditions) or 'every input'}, such as {_listed(self.input)}"


class Overlap(NamedTuple):
    """Two rules apply to one input."""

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


@dataclass(frozen=True, kw_only=True)
class Audit(BaseResult):
    """What `check` returns.

    Attributes
    ----------
    passed
        Whether there is no gap, conflict, dead rule or wrong output. None if that is not known.
    gaps
        Sets of inputs to which no rule applies, each with its `conditions` and one `input`.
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
        more = ["  … (--json lists more)"] if len(found) > SHOWN_FINDINGS else []
        return [
            f"{key.replace('_', ' ')}: {amount}",
            *(f"  {x}" for x in found[:SHOWN_FINDINGS]),
            *more,
        ]


def _shown(value: Answer) -> str:
    """A comma in a value would pass for the end of it."""
    return repr(value) if isinstance(value, str) and "," in value else answer_text(value)


def _listed(example: Example) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in example.items())


def check(
    problem: ProblemLike, *, task: TaskLike | None = None, time_limit: float | None = None
) -> Audit:
    """Finds the gaps, overlaps, dead rules and irrelevant features of a rule system.

    Parameters
    ----------
    problem
        A rule system, or its file.
    task
        What is made of the rules that apply. It settles which overlaps are conflicts, and which
        rules shadow others. By default it is the system's own task.
    time_limit
        Seconds after which to return what has been found.

    Returns
    -------
    Audit
        The findings, with an input that shows each gap and overlap. `passed` sums them up.

    Examples
    --------
    >>> import exactree
    >>> audit = exactree.check(exactree.parse_rules("kg < 5 -> light\\nkg > 5 -> heavy"))
    >>> audit.passed
    False
    >>> print(audit.gaps[0])
    kg = 5, such as kg = 5
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem):
        raise InputError("check needs rules, and this is a table; --as rules makes each row a rule")
    deadline = Deadline(time_limit)
    auditor = Auditor(system, deadline)
    deadline.run(auditor.run)
    # This is read first: work that is left running can only add to the findings.
    undecided = tuple(auditor.undecided)
    return Audit(
        problem=system.describe(),
        gaps=tuple(Gap(example, tuple(map(term_text, terms))) for example, terms in auditor.gaps),
        more_gaps=auditor.more_gaps,
        overlaps=tuple(
            Overlap(
                system.named(pair),
                tuple(system.decisions[rule] for rule in pair),
                example,
                conflict,
            )
            for pair, example, conflict in auditor.overlaps
        ),
        overlap_count=auditor.overlap_count,
        conflict_count=auditor.conflict_count,
        dead_rules=_dead_rules(system, auditor),
        irrelevant_features=tuple(system.features[at].name for at in sorted(auditor.irrelevant)),
        disallowed_outputs=system.disallowed_outputs,
        undecided=undecided,
        timing=deadline.timing(),
    )


def _dead_rules(system: RuleSystem, auditor: Auditor) -> tuple[DeadRule, ...]:
    return tuple(
        DeadRule(
            system.names[rule],
            system.rules[rule].line,
            tuple(map(term_text, auditor.contradictions.get(rule, ()))),
            system.named(auditor.shadowed.get(rule, ())),
        )
        for rule in sorted([*auditor.contradictions, *auditor.shadowed])
    )
