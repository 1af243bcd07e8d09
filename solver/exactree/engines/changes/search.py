"""Follows two sides at once, and cuts the inputs up only as far as their answers need.

A rule that settles much, as the first of a list does, parts the inputs into its own box and the
rest. The rest is not cut into boxes unless the answers differ on it, so a list of n rules makes
n cases and not 2^n. Trees, votes and sums are followed feature by feature, and remembered.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from exactree.engines.changes.cubes import MOST_MASK_BITS, MOST_REMEMBERED, Cubes, Remnant
from exactree.engines.changes.sides import RuleSide, TreeSide, Undecided
from exactree.runtime.deadline import Deadline
from exactree_models.alignment import JointInputs
from exactree_models.listing import Rows
from exactree_models.outcomes import ChangedRegion, Outcome, Source, Spelling
from exactree_models.rule_index import Box
from exactree_models.rules import RuleSystem
from exactree_models.tree import Tree


class Case(NamedTuple):
    remnant: Remnant
    #: For the old and the new side: its `Outcome`, or else a state of its own.
    states: tuple[Any, ...]


class ChangeSearch:
    """A table is no side here: each of its rows comes as a box, with its outcome."""

    def __init__(
        self,
        sources: Sequence[Source],
        spellings: Sequence[Spelling],
        space: JointInputs,
        deadline: Deadline,
    ) -> None:
        self.space = space
        self._sides: dict[int, RuleSide | TreeSide] = {}
        numbers: dict[Hashable, int] = {}
        boxes: list[Box] = []
        for side, (source, spelling) in enumerate(zip(sources, spellings, strict=True)):
            if isinstance(source, RuleSystem):
                own = [space.box(side, rule.terms) for rule in source.rules]
                self._sides[side] = RuleSide(source, own, spelling, numbers, boxes)
            elif isinstance(source, Tree):
                self._sides[side] = TreeSide(source, space, side, spelling)
        self.cubes = Cubes(boxes, space, deadline)
        self._rules = {at: side for at, side in self._sides.items() if isinstance(side, RuleSide)}
        self._are_alike = len(self._rules) == 2 and self._rules[0].is_like(self._rules[1])
        self._no_answer = spellings[0].outcome([None])
        #: By `_key`: the changed inputs of a case, over the features that still matter to it.
        self._counts: dict[Hashable, int] = {}

    def starts(self, box: Box, known: dict[int, Outcome] | None = None) -> Iterator[Case]:
        """The box in parts that each side allows as a whole, or not at all."""
        states = {at: side.start for at, side in self._sides.items()} | (known or {})
        parts = [(box, states)]
        for side, feature, allowed in self.space.limits:
            whole, parts = parts, []
            for box, states in whole:
                if isinstance(states[side], Outcome) or not box[feature] & ~allowed:
                    parts.append((box, states))
                    continue
                outside = {**states, side: self._no_answer}
                for mask, own in ((allowed, states), (~allowed, outside)):
                    if codes := box[feature] & mask:
                        parts.append(({**box, feature: codes}, own))
        for box, states in parts:
            yield from self._cases([box], 0, (states[0], states[1]))

    def told_apart(self, columns: Mapping[int, Rows], count: int) -> list[Rows]:
        """For a table's rows, columns that are equal only where the other side answers alike."""
        (side,) = self._sides.values()
        if isinstance(side, TreeSide):
            return [side.leaves_of(columns, count)]
        if count * len(self.cubes.boxes) <= MOST_MASK_BITS:
            return [self.cubes.meetings_of(columns, count)]
        return list(columns.values())

    def regions(self, cases: Iterator[Case]) -> Iterator[ChangedRegion]:
        """Disjoint boxes that hold all the changed inputs of these cases, and no others."""
        found = 0
        waiting: list[tuple[Iterator[Case], Hashable, int]] = [(cases, None, -1)]
        while waiting:
            if (case := next(waiting[-1][0], None)) is None:
                _, key, before = waiting.pop()
                if before == found:
                    self._remember(key, 0)
            elif self._differ(case) is not False:
                (box, avoided, _, _), (old, new) = case
                if isinstance(old, Outcome) and isinstance(new, Outcome) and not avoided:
                    found += 1
                    yield ChangedRegion(box, old, new)
                elif self._counts.get(key := self._key(case)[0]) != 0:
                    waiting.append((self._parts(case), key, found))

    def count(self, case: Case) -> int:
        if (differ := self._differ(case)) is not None:
            return self.cubes.count(*case.remnant[:2]) if differ else 0
        key, idle = self._key(case)
        factor = self.space.volume(idle)
        if key in self._counts:
            return self._counts[key] * factor
        total = 0
        for part in self._parts(case):
            total += self.count(part)
        self._remember(key, total // factor)
        return total

    def _remember(self, key: Hashable, count: int) -> None:
        if len(self._counts) > MOST_REMEMBERED:
            self._counts.clear()
        self._counts[key] = count

    def _key(self, case: Case) -> tuple[Hashable, Box]:
        """All that decides a case, and its box on the features that no longer matter."""
        box, cubes, _, hanging = case.remnant
        asked = 0
        for at, side in self._sides.items():
            if isinstance(state := case.states[at], Undecided):
                cubes |= state.cubes
            elif isinstance(side, TreeSide) and not isinstance(state, Outcome):
                asked |= side.asked[state]
        idle = {f: c for f, c in box.items() if not (hanging.get(f, 0) & cubes or asked >> f & 1)}
        codes = [0 if feature in idle else codes for feature, codes in box.items()]
        return (case.states, case.remnant.avoided, *codes), idle

    def _differ(self, case: Case) -> bool | None:
        """Whether the sides differ on all of a case, or on none of it. None if that is open."""
        old, new = case.states
        if isinstance(old, Outcome) and isinstance(new, Outcome):
            return old.differs_from(new)
        if not (self._are_alike and _are_undecided(old, new) and old.cubes == new.cubes):
            return None
        first, second = self._rules.values()
        if first.tally(old.summary) == second.tally(new.summary):
            return False
        if first.keeps_apart(old.summary) and second.keeps_apart(new.summary):
            return first.outcome(old.summary).differs_from(second.outcome(new.summary)) or None
        return None

    def _parts(self, case: Case) -> Iterator[Case]:
        (box, avoided, _, _), states = case
        for at, side in self._sides.items():
            if isinstance(side, TreeSide) and not isinstance(states[at], Outcome):
                feature, children = side.questions[states[at]]
                masks = filter(None, (box[feature] & codes for codes in children.values()))
                return self._cases([{**box, feature: mask} for mask in masks], avoided, states)
        undecided = {at: s.cubes for at, s in enumerate(states) if isinstance(s, Undecided)}
        # Where the sides are alike, the rules that only one of them has come first.
        if self._are_alike and len(undecided) == 2 and (edited := undecided[0] ^ undecided[1]):
            undecided = {at: cubes & edited for at, cubes in undecided.items() if cubes & edited}
        among = 0
        for at, cubes in undecided.items():
            if self._rules[at].task.skips_rules:
                return self._by_first_cube(case, self._rules[at].in_order(cubes))
            among |= cubes
        return self._cases(self.cubes.halves(case.remnant, among or avoided), avoided, states)

    def _by_first_cube(self, case: Case, cubes: list[int]) -> Iterator[Case]:
        """The inputs by the first of these cubes that holds them, then those in none."""
        (box, avoided, _, _), states = case
        for cube in cubes:
            inside = {feature: box[feature] & c for feature, c in self.cubes.boxes[cube].items()}
            yield from self._cases([box | inside], avoided, states)
            avoided |= 1 << cube
        yield from self._cases([box], avoided, states)

    def _cases(self, boxes: list[Box], avoided: int, states: tuple[Any, ...]) -> Iterator[Case]:
        for box in boxes:
            if remnant := self.cubes.remnant(box, avoided):
                advanced = [
                    state if isinstance(state, Outcome) else self._sides[at].advance(state, remnant)
                    for at, state in enumerate(states)
                ]
                yield Case(remnant, tuple(advanced))


def _are_undecided(*states: object) -> bool:
    return all(isinstance(state, Undecided) for state in states)
