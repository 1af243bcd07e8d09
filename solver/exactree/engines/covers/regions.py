"""A rule system's inputs in boxes that have one label each, found without listing the inputs."""

from collections.abc import Hashable, Iterator, Sequence

from exactree.engines.covers.layout import BoxLayout
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import lowest, mask_of, members
from exactree_models.covers import Labels
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import Task

EFFORT_PER_STEP = 1e-6
STEPS_PER_BOX = 15
#: A rule that hangs on one feature alone counts for this many more.
UNIT_BONUS = 4


class Splitter:
    def __init__(
        self, system: RuleSystem, layout: BoxLayout, labels: Labels, deadline: Deadline
    ) -> None:
        assert isinstance(system.task, Task)
        self.system, self.task, self.layout, self.labels = system, system.task, layout, labels
        self._deadline, self._steps = deadline, 0
        self._label_of: dict[Hashable, int] = {}
        self._named = [at for at, rules in enumerate(system.index.by_feature) if rules]

    def spent(self) -> float:
        """The effort since this was last asked."""
        steps, self._steps = self._steps, 0
        return steps * EFFORT_PER_STEP

    def regions(self, box: Box) -> Iterator[tuple[Box, int]]:
        """Splits a box until each part has one label. It splits only into allowed conditions."""
        system, task, index = self.system, self.task, self.system.index
        waiting = [(box, task.start, index.meeting(box), self._named)]
        while waiting:
            self._deadline.check()
            box, summary, live, features = waiting.pop()
            hanging, once, twice = {}, 0, 0
            for at in features:
                if rules := live & index.effect(at, box.get(at, index.full[at]))[1]:
                    hanging[at], twice, once = rules, twice | once & rules, once | rules
            before, undecided = summary, members(once)
            for rule in members(live & ~once):
                summary = task.add(system, summary, rule)
            if task.skips_rules and summary != before:
                undecided = [r for r in undecided if task.add(system, summary, r) != summary]
                once = mask_of(undecided)
            self._steps += STEPS_PER_BOX + len(features) + len(undecided) // 4
            if task.is_settled(system, summary, undecided):
                yield box, self._label(summary)
                continue
            at = _best_feature(hanging, once, once & ~twice)
            rules, mask = hanging[at] & once, box.get(at, index.full[at])
            allowed = system.masks[lowest(rules & ~twice or rules)][at]
            for side in (allowed, ~allowed):
                for piece in self.layout.pieces(at, mask & side):
                    left = once & ~index.effect(at, piece)[0]
                    waiting.append(({**box, at: piece}, summary, left, list(hanging)))

    def _label(self, summary: Hashable) -> int:
        if summary not in self._label_of:
            self._label_of[summary] = self.labels.of(self.task.answers(self.system, summary))
        return self._label_of[summary]

    def dissent(self, box: Box, answer: int) -> Box | None:
        """A part of a box for which an answer is wrong."""
        choices = self.labels.choices
        return next(
            (part for part, label in self.regions(box) if answer not in choices[label]), None
        )


def _best_feature(hanging: dict[int, int], undecided: int, units: int) -> int:
    """One that all the undecided rules hang on, or else many of them."""

    def merit(feature: int) -> tuple[bool, int]:
        rules = hanging[feature] & undecided
        return rules == undecided, rules.bit_count() + UNIT_BONUS * (rules & units).bit_count()

    return max(hanging, key=merit)


def outside(
    box: Box, rules: Sequence[Box], full: Sequence[int], deadline: Deadline
) -> Iterator[Box]:
    """Disjoint parts of a box that meet none of the rules, and together make all that do not.

    If rules are appended meanwhile, the last part is looked at again, and the later ones heed them.
    """
    waiting: list[tuple[Box, list[Box], int]] = [(box, [], 0)]
    while waiting:
        deadline.check()
        box, near, seen = waiting.pop()
        near = [rule for rule in (*near, *rules[seen:]) if _meet(rule, box)]
        seen = len(rules)
        if not near:
            yield box
            if len(rules) > seen:
                waiting.append((box, [], seen))
        elif unmet := min((_unmet(rule, box) for rule in near), key=len):
            at, allowed = unmet[0]
            mask = box.get(at, full[at])
            waiting += [({**box, at: mask & side}, near, seen) for side in (allowed, ~allowed)]


def _meet(rule: Box, box: Box) -> bool:
    for at, allowed in rule.items():  # noqa: SIM110 (a generator would take three times as long)
        if not box.get(at, -1) & allowed:
            return False
    return True


def _unmet(rule: Box, box: Box) -> list[tuple[int, int]]:
    return [(at, allowed) for at, allowed in rule.items() if box.get(at, -1) & ~allowed]
