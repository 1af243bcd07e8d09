"""`check`: the gaps, overlaps, dead rules and irrelevant features of a rule system."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import islice
from random import Random
from typing import Any, cast

from exactree.engines.audit.coverage import Coverage
from exactree.engines.audit.examples import conditions_of, shown_input
from exactree.engines.audit.findings import Audit, DeadRule, Gap, Overlap
from exactree.engines.audit.meanings import Rivalry, covers_everything, with_plain_task
from exactree.engines.audit.relevance import Relevance
from exactree.engines.audit.shadows import Shadows
from exactree.engines.sat.drivers import watched_formula
from exactree.engines.sat.pysat_driver import Sat
from exactree.io.problems import as_problem
from exactree.io.rules.rule_files import term_text
from exactree.runtime.budget import OutOfEffort
from exactree.runtime.deadline import Deadline
from exactree_models.encodings.answers import EncodedInput
from exactree_models.errors import InputError
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.tasks import AnyRule, TaskLike

MAX_LISTED_GAPS = 100
MAX_LISTED_OVERLAPS = 10_000
# Each overlap comes with a value for every feature, so wide systems list fewer.
MAX_LISTED_VALUES = 200_000
SAMPLES = 4
KEYS = ("gaps", "overlaps", "dead_rules", "irrelevant_features")

# Settles one matter within an effort, or raises GaveUp. It can be called again with more.
Question = Callable[[float], None]


def check(problem: Any, *, task: TaskLike | None = None, time_limit: float | None = None) -> Audit:
    """Finds the faults of a rule system. `passed` says whether it has none.

    >>> from exactree import parse_rules
    >>> print(check(parse_rules("kg < 5 -> light\\nkg > 5 -> heavy")).gaps[0])
    kg = 5, such as kg = 5
    """
    system = as_problem(problem, task)
    if not isinstance(system, RuleSystem):
        raise InputError("check needs rules, and this is a table; --as rules makes each row a rule")
    deadline = Deadline(time_limit)
    auditor = _Auditor(system, deadline)
    deadline.run(auditor.run)
    # This is read first: work that is left running can only add to the findings.
    undecided = tuple(key for key in KEYS if key not in auditor.settled)
    return Audit(
        system.describe(),
        tuple(auditor.gaps),
        auditor.more_gaps,
        tuple(auditor.overlaps),
        auditor.overlap_count,
        auditor.conflict_count,
        tuple(dead for _, dead in sorted(auditor.dead.copy().items())),
        tuple(system.features[feature].name for feature in sorted(auditor.irrelevant)),
        tuple(cast("list[str]", system.reading.get("disallowed_outputs", []))),
        undecided,
        deadline.reason,
        deadline.seconds,
        deadline.loading_seconds,
    )


class _Auditor:
    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self.system, self.deadline = system, deadline
        self.gaps: list[Gap] = []
        self.more_gaps = False
        self.overlaps: list[Overlap] = []
        self.overlap_count = self.conflict_count = 0
        self.dead: dict[int, DeadRule] = {}
        self.irrelevant: list[int] = []
        self.settled: set[str] = set()
        self._random = Random(0)
        self._shadowed = 0
        self._unshrunk: list[Question] = []

    def run(self) -> None:
        self.coverage, self.rivalry = Coverage(self.system), Rivalry(self.system)
        self._find_contradictions()
        self._find_overlaps()
        self.settled.add("overlaps")
        features = range(len(self.system.features))
        waiting: dict[str, Iterable[Question]] = {
            "gaps": [] if covers_everything(self.system) else [self._find_gaps],
            "dead_rules": (partial(self._find_shadow, *pair) for pair in self.rivalry.shadowing()),
            "irrelevant_features": (partial(self._weigh, feature) for feature in features),
        }
        # A hard question is put off, so that it cannot take the time that easy ones need.
        effort = 0.25
        while waiting or self._unshrunk:
            for key in list(waiting):
                if hard := [q for q in waiting.pop(key) if not self._settles(q, effort)]:
                    waiting[key] = hard
                else:
                    self.settled.add(key)
            self._unshrunk = [q for q in self._unshrunk if not self._settles(q, effort)]
            effort *= 4

    def _settles(self, question: Question, effort: float) -> bool:
        self.deadline.check()
        try:
            question(effort)
        except OutOfEffort:
            return False
        return True

    def _find_contradictions(self) -> None:
        system = self.system
        for index, (rule, box) in enumerate(zip(system.rules, system.masks, strict=True)):
            if empty := [system.features[at].name for at, mask in box.items() if not mask]:
                terms = (
                    term_text(term._replace(options=term.options + term.outside))
                    for term in rule.terms
                    if term.feature == empty[0]
                )
                self.dead[index] = DeadRule(system.names[index], rule.line, tuple(terms))

    def _find_overlaps(self) -> None:
        """A rule is a box, and two boxes meet if they do on each feature: no search is needed."""
        system = self.system
        room = min(MAX_LISTED_OVERLAPS, 1 + MAX_LISTED_VALUES // (1 + len(system.features)))
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        overlaps = conflicts = 0
        for rule in codes_in(self.coverage.possible):
            self.deadline.check()
            later = self.coverage.meeting(system.masks[rule]) >> rule + 1 << rule + 1
            conflicting = self.rivalry.conflicting(rule, later)
            overlaps, conflicts = overlaps + later.bit_count(), conflicts + conflicting.bit_count()
            for listed, others in zip(
                pairs.values(), (conflicting, later ^ conflicting), strict=True
            ):
                if others and len(listed) < room:
                    listed += [(rule, other) for other in codes_in(others)]
        self.overlap_count, self.conflict_count = overlaps, conflicts
        chosen = ((pair, conflict) for conflict, listed in pairs.items() for pair in listed)
        for pair, conflict in islice(chosen, room):
            self.deadline.check()
            example = shown_input(
                system, self.coverage.corner(system.box(pair) or {}), applying=pair
            )
            decisions = tuple(system.decisions[rule] for rule in pair)
            self.overlaps.append(Overlap(system.named(pair), decisions, example, conflict))

    @cached_property
    def _input(self) -> EncodedInput:
        return EncodedInput(watched_formula(self.deadline), self.system.with_task(AnyRule.name))

    @cached_property
    def _sat(self) -> Sat:
        return Sat(self._input.formula, self.deadline)

    @cached_property
    def _in_new_gap(self) -> int:
        literal = self._input.formula.variable()
        self._input.formula.extend([-literal, -applies] for applies in self._input.applies)
        return literal

    def _find_gaps(self, effort: float) -> None:
        system, encoded = self.system, self._input
        while (model := self._sat.solve([self._in_new_gap], effort)) is not None:
            if len(self.gaps) == MAX_LISTED_GAPS:
                self.more_gaps = True
                return
            box = self.coverage.gap_around(codes := encoded.decode(model))
            example = shown_input(system, codes, failing=range(len(system.rules)))
            self.gaps.append(Gap(example, conditions_of(system, box)))
            encoded.formula.add([-self._in_new_gap, *(-inside for inside in encoded.inside(box))])

    def _find_shadow(self, rule: int, rivals: int, effort: float) -> None:
        system, coverage = self.system, self.coverage
        box = system.masks[rule]
        # What a shadowed rival takes, its own shadow takes too.
        if rule in self.dead or not (rivals := rivals & coverage.meeting(box) & ~self._shadowed):
            return
        for _ in range(SAMPLES):
            if not rivals & coverage.applicable(coverage.sample(box, self._random)):
                return
        others = codes_in(rivals)
        alone = next(([other] for other in others if coverage.includes(other, box)), None)
        if shadow := alone or self._shadows.among(rule, others, effort):
            self._shadowed |= 1 << rule
            self._report_shadow(rule, shadow)
            if len(shadow) > 1:
                self._unshrunk.append(partial(self._shrink_shadow, rule, shadow))

    def _shrink_shadow(self, rule: int, shadow: list[int], effort: float) -> None:
        self._report_shadow(rule, self._shadows.shrunk(rule, shadow, effort))

    def _report_shadow(self, rule: int, by: list[int]) -> None:
        name, line = self.system.names[rule], self.system.rules[rule].line
        self.dead[rule] = DeadRule(name, line, shadowed_by=self.system.named(by))

    @cached_property
    def _shadows(self) -> Shadows:
        return Shadows(self.system, self.deadline)

    @cached_property
    def _relevance(self) -> Relevance:
        plain = with_plain_task(self.system, self.conflict_count > 0)
        return Relevance(self.coverage if plain is self.system else Coverage(plain), self.deadline)

    def _weigh(self, feature: int, effort: float) -> None:
        if not self._relevance.matters(feature, effort):
            self.irrelevant.append(feature)
