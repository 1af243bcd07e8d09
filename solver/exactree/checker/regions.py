"""What is known of the rules inside a box of inputs, worked out the plain way."""

from collections.abc import Hashable
from functools import reduce
from operator import or_
from typing import NamedTuple

from exactree.checker.answers import is_among
from exactree.runtime.deadline import current
from exactree_models.bitmasks import lowest, members
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import Task
from exactree_models.values import Answer


class Region(NamedTuple):
    box: Box
    #: Of the rules that apply to the whole box.
    summary: Hashable
    #: The mask of the rules that apply to a part of it and still have a say.
    undecided: int
    #: The mask of the features that the box does not restrict.
    free: int


def check_deadline() -> None:
    if deadline := current.get():
        deadline.check()


class Regions:
    """It indexes the rules for itself, so that no slip in the engines' index can pass."""

    def __init__(self, system: RuleSystem) -> None:
        self.system = system.by_members()
        assert isinstance(self.system.task, Task)
        self.task: Task = self.system.task
        self.full = [(1 << feature.size) - 1 for feature in system.features]
        self._rules_with: list[list[int]] = [[] for _ in system.features]
        for rule, box in enumerate(self.system.masks):
            for feature in box:
                self._rules_with[feature].append(rule)
        self._features_of = [sum(1 << feature for feature in box) for box in self.system.masks]
        self._effects: dict[tuple[int, int], tuple[int, int]] = {}
        possible = sum(1 << r for r, box in enumerate(self.system.masks) if all(box.values()))
        self.whole = self._settled(Region({}, self.task.start, possible, -1), possible)

    def narrowed(self, region: Region, feature: int, mask: int) -> Region:
        """The part of a region where a feature's code is in a mask, within those it has now."""
        if (feature, mask) not in self._effects:
            masks = [(rule, self.system.masks[rule][feature]) for rule in self._rules_with[feature]]
            broken = sum(1 << rule for rule, allowed in masks if not mask & allowed)
            met = sum(1 << rule for rule, allowed in masks if not mask & ~allowed)
            self._effects[feature, mask] = broken, met
        broken, met = self._effects[feature, mask]
        undecided = region.undecided & ~broken
        box, free = {**region.box, feature: mask}, region.free & ~(1 << feature)
        narrower = Region(box, region.summary, undecided, free)
        return self._settled(narrower, undecided & met) if undecided & met else narrower

    def _settled(self, region: Region, changed: int) -> Region:
        """Moves to the summary those of the `changed` rules that apply to the whole box."""
        system, task, features_of = self.system, self.task, self._features_of
        box, summary, undecided, free = region
        for rule in [rule for rule in members(changed) if not features_of[rule] & free]:
            for feature, allowed in system.masks[rule].items():
                if box[feature] & ~allowed:
                    break
            else:
                summary, undecided = task.add(system, summary, rule), undecided ^ 1 << rule
        if task.skips_rules and summary != region.summary:
            for rule in members(undecided):
                undecided ^= (task.add(system, summary, rule) == summary) << rule
        return Region(box, summary, undecided, free)

    def features_in(self, region: Region) -> int:
        """The mask of the features that the undecided rules mention."""
        return reduce(or_, [self._features_of[rule] for rule in members(region.undecided)], 0)

    def open_conditions(self, region: Region, rule: int) -> list[tuple[int, int]]:
        conditions = self.system.masks[rule].items()
        return [(f, allowed) for f, allowed in conditions if region.box.get(f, -1) & ~allowed]

    def corner(self, box: Box) -> tuple[int, ...]:
        """The codes of one input in a box."""
        return tuple(lowest(box.get(feature, 1)) for feature in range(len(self.full)))

    def dissent(self, region: Region, answer: Answer) -> Box | None:
        """A box in the region for which an answer will not do, if there is one."""
        waiting = [region]
        while waiting:
            region = waiting.pop()
            rules = members(region.undecided)
            if self.task.is_settled(self.system, region.summary, rules):
                if is_among(answer, self.task.answers(self.system, region.summary)):
                    continue
                # With free choices, an undecided rule may yet make the answer right in a part.
                if not (rules and self.task.has_free_choices):
                    return region.box
            check_deadline()
            feature, allowed = min((self.open_conditions(region, r) for r in rules), key=len)[0]
            mask = region.box.get(feature, self.full[feature])
            waiting += [self.narrowed(region, feature, mask & side) for side in (~allowed, allowed)]
        return None
