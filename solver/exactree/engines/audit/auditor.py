"""Finds the faults of a rule system. Rules and features go by their indices here."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias

from exactree.engines.audit.examples import Example, first_input, shown_input
from exactree.engines.audit.gaps import GapFinder
from exactree.engines.audit.meanings import Rivalry, with_plain_task
from exactree.engines.audit.relevance import Relevance
from exactree.engines.audit.shadows import Shadows
from exactree.runtime.budget import OutOfEffort, rounds
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import lowest, members
from exactree_models.conditions import Term
from exactree_models.rules import RuleSystem

MAX_LISTED_GAPS = 100
MAX_LISTED_OVERLAPS = 10_000
# Each overlap comes with a value for every feature, so wide systems list fewer.
MAX_LISTED_VALUES = 200_000
FIRST_INQUIRY_EFFORT = 0.25

#: Settles one matter within an effort, or raises `OutOfEffort`. It can be called again with more.
Inquiry: TypeAlias = Callable[[float], None]


def stated(terms: Iterable[Term]) -> list[Term]:
    """The conditions as their file has them, with the values that the domains rule out."""
    return [term._replace(options=term.options + term.outside) for term in terms]


class Auditor:
    """`run` adds to the findings as it goes, so it can be stopped at any moment."""

    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self._system, self._deadline = system, deadline
        #: An input in each gap, and the gap's conditions.
        self.gaps: list[tuple[Example, tuple[Term, ...]]] = []
        self.more_gaps = False
        #: Two rules, an input to which both apply, and whether they conflict.
        self.overlaps: list[tuple[tuple[int, int], Example, bool]] = []
        self.overlap_count = self.conflict_count = 0
        #: For each rule that contradicts itself, conditions that no value meets.
        self.contradictions: dict[int, list[Term]] = {}
        #: For each shadowed rule, others that take all its inputs.
        self.shadowed: dict[int, list[int]] = {}
        self.irrelevant: list[int] = []
        #: The kinds of finding whose lists may be incomplete.
        self.undecided = ["gaps", "overlaps", "dead_rules", "irrelevant_features"]
        self._shadows = Shadows(system, deadline)
        self._unshrunk: list[Inquiry] = []
        self._met = 0

    def run(self) -> None:
        rivalry, features = Rivalry(self._system), range(len(self._system.features))
        self._find_contradictions()
        self._find_overlaps(rivalry)
        self.undecided.remove("overlaps")
        waiting: dict[str, Iterable[Inquiry]] = {
            "gaps": [] if self._system.allows_gaps else [self._find_gaps],
            "dead_rules": (partial(self._find_shadow, *pair) for pair in rivalry.shadowing()),
            "irrelevant_features": (partial(self._weigh, feature) for feature in features),
        }
        # A hard inquiry is put off, so that it cannot take the time that easy ones need.
        for effort in rounds(FIRST_INQUIRY_EFFORT, 4):
            for kind in list(self.undecided):
                waiting[kind] = self._unsettled(waiting[kind], effort)
                if not waiting[kind]:
                    self.undecided.remove(kind)
            self._unshrunk = self._unsettled(self._unshrunk, effort)
            if not self.undecided and not self._unshrunk:
                return

    def _unsettled(self, inquiries: Iterable[Inquiry], effort: float) -> list[Inquiry]:
        hard = []
        for inquiry in inquiries:
            self._deadline.check()
            try:
                inquiry(effort)
            except OutOfEffort:
                hard.append(inquiry)
        return hard

    def _find_contradictions(self) -> None:
        system = self._system
        for index, (rule, box) in enumerate(zip(system.rules, system.masks, strict=True)):
            if empty := [system.features[at].name for at, mask in box.items() if not mask]:
                self.contradictions[index] = stated(t for t in rule.terms if t.feature == empty[0])

    def _find_overlaps(self, rivalry: Rivalry) -> None:
        """A rule is a box, and two boxes meet if they do on each feature: no search is needed."""
        system = self._system
        room = min(MAX_LISTED_OVERLAPS, 1 + MAX_LISTED_VALUES // (1 + len(system.features)))
        # By whether they conflict. Conflicts are listed first.
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        overlaps = conflicts = 0
        for rule in members(system.index.possible):
            self._deadline.check()
            later = system.index.meeting(system.masks[rule]) >> rule + 1 << rule + 1
            if system.composition:
                later = self._once_each(rule, later, system.composition.origins)
            conflicting = rivalry.conflicting(rule, later)
            overlaps, conflicts = overlaps + later.bit_count(), conflicts + conflicting.bit_count()
            for conflict, others in ((True, conflicting), (False, later ^ conflicting)):
                if others and len(pairs[conflict]) < room:
                    pairs[conflict] += [(rule, other) for other in members(others)]
        self.overlap_count, self.conflict_count = overlaps, conflicts
        chosen = ((pair, conflict) for conflict, listed in pairs.items() for pair in listed)
        for pair, conflict in islice(chosen, room):
            self._deadline.check()
            codes = first_input(system, system.box(pair) or {})
            self.overlaps.append((pair, shown_input(system, codes, applying=pair), conflict))

    def _once_each(self, part: int, others: int, origins: Sequence[int]) -> int:
        """Of the parts that meet one, a part of each rule not yet seen to meet its own rule."""
        if not part or origins[part] != origins[part - 1]:
            self._met = 0
        chosen = 0
        while others := others & ~self._met:
            origin = origins[other := lowest(others)]
            chosen |= 1 << other
            self._met |= (1 << bisect_right(origins, origin)) - (1 << bisect_left(origins, origin))
        return chosen

    @cached_property
    def _gap_finder(self) -> GapFinder:
        return GapFinder(self._system, self._deadline)

    def _find_gaps(self, effort: float) -> None:
        while gap := self._gap_finder.next(effort):
            if len(self.gaps) == MAX_LISTED_GAPS:
                self.more_gaps = True
                return
            codes, conditions = gap
            example = shown_input(self._system, codes, failing=range(len(self._system.rules)))
            self.gaps.append((example, conditions))

    def _find_shadow(self, rule: int, rivals: int, effort: float) -> None:
        if rule not in self.contradictions and (shadow := self._shadows.of(rule, rivals, effort)):
            self.shadowed[rule] = shadow
            if len(shadow) > 1:
                self._unshrunk.append(partial(self._shrink_shadow, rule))

    def _shrink_shadow(self, rule: int, effort: float) -> None:
        self.shadowed[rule] = self._shadows.shrunk(rule, self.shadowed[rule], effort)

    @cached_property
    def _relevance(self) -> Relevance:
        return Relevance(with_plain_task(self._system, self.conflict_count > 0), self._deadline)

    def _weigh(self, feature: int, effort: float) -> None:
        if not self._relevance.matters(feature, effort):
            self.irrelevant.append(feature)
