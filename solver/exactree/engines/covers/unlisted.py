"""A cover and a bound for a rule system whose regions are too many to list.

It asks the `Splitter` about one box at a time: whether an answer holds in all of it.
"""

from collections.abc import Iterator, Sequence
from math import isqrt
from random import Random

from exactree.engines.covers.regions import Splitter, outside
from exactree.runtime.budget import Budget, OutOfRoom, Work
from exactree.runtime.deadline import Stop
from exactree_models import limits
from exactree_models.bitmasks import member_array
from exactree_models.covers import Cover
from exactree_models.rules import Box

BYTES_PER_CONDITION = 100
EFFORT_PER_COMPARISON = 3e-7
#: How often it draws an input from each rule, in search of a better bound.
DRAWS = 8


class UnlistedCover:
    def __init__(self, splitter: Splitter, budget: Budget) -> None:
        self._splitter, self._layout, self._budget = splitter, splitter.layout, budget
        self._labels, self._rng = splitter.labels, Random(0)
        self.best: Cover | None = None
        self.lower = 0

    def work(self) -> Work[None]:
        """Ends with a cover from which no rule can be dropped."""
        splitter, labels, rules = self._splitter, self._labels, list[tuple[Box, int]]()
        # The source's rules that hold as they stand come first, so they never become more.
        starts = []
        for box in sorted((box for box in splitter.system.masks if all(box.values())), key=len):
            _, label = next(splitter.regions(box))
            answer = min(labels.choices[label])
            if answer and box == self._condition_box(box) and splitter.dissent(box, answer) is None:
                rules.append((box, answer))
            else:
                starts.append(box)
            yield splitter.spent()
        # An input lies in one of the source's rules, or else has the answer that goes with none.
        if not labels.has_default(splitter.task.answers(splitter.system, splitter.task.start)):
            starts.append({})
        given = len(rules)
        yield from self._complete(rules, starts)
        self.best = rules
        for at, (box, answer) in enumerate(rules[:given]):
            rules[at] = self._widened(box, answer), answer
            yield splitter.spent()
        witnesses = []
        for rule in sorted(rules, key=lambda rule: -len(rule[0])):
            others = [other for other in self.best if other is not rule]
            if own := next(self._gaps(rule[0], [box for box, _ in others]), None):
                witnesses.append(own)
            else:
                self.best = others
            yield splitter.spent() + len(others) * EFFORT_PER_COMPARISON
        yield from self._bound(witnesses, DRAWS)

    def _complete(self, rules: Cover, starts: Sequence[Box]) -> Iterator[float]:
        """Adds a rule for each input of the `starts` that needs one and has none."""
        boxes, witnesses = [box for box, _ in rules], []
        for start in starts:
            for gap, label in self._gaps(start, boxes):
                answer = min(self._labels.choices[label])
                boxes.append(self._widened(self._condition_box(gap), answer))
                rules.append((boxes[-1], answer))
                witnesses.append((gap, label))
                self._budget.hold(2 * len(boxes) * (5 + len(gap)) * BYTES_PER_CONDITION)
                if len(boxes) > limits.MAX_RULES:
                    raise OutOfRoom(Stop.SIZE_LIMIT)
                if len(witnesses).bit_count() == 1:  # The cover may never be finished.
                    yield from self._bound(witnesses[-8 * isqrt(len(witnesses)) :])
                yield self._splitter.spent()
            yield self._splitter.spent() + len(boxes) * EFFORT_PER_COMPARISON

    def _gaps(self, box: Box, rules: Sequence[Box]) -> Iterator[tuple[Box, int]]:
        """Parts of a box that need a rule and meet none. The caller covers some of each."""
        for part in outside(box, rules, self._layout.full, self._budget.deadline):
            regions = self._splitter.regions(part)
            if gap := next((each for each in regions if self._labels.needs_rule(each[1])), None):
                yield gap

    def _condition_box(self, box: Box) -> Box:
        """A part of a box that a rule can state."""
        return {at: self._layout.pieces(at, mask)[0] for at, mask in box.items()}

    def _widened(self, box: Box, answer: int) -> Box:
        """Drops each condition that can go, and then lets the others allow all that they can."""
        layout, dissent, box = self._layout, self._splitter.dissent, dict(box)
        for at, own in list(box.items()):
            others = layout.full[at] ^ own
            if not others or dissent({**box, at: others}, answer) is None:
                del box[at]
        for at, own in box.items():
            mask = own if layout.equations or layout.full[at] == 0b11 else layout.full[at]
            while mask != own and (wrong := dissent({**box, at: mask ^ own}, answer)) is not None:
                pieces = layout.pieces(at, mask & ~wrong[at])
                # A range with "missing" may lie in two pieces.
                mask = own | next(piece for piece in pieces if piece & own)
            box[at] = mask
        return box

    def _bound(self, witnesses: Sequence[tuple[Box, int]], draws: int = 1) -> Iterator[float]:
        """Inputs of which no two can share a rule need a rule each."""
        kept: list[tuple[list[int], int]] = []
        waiting = list(witnesses)
        for _ in range(draws):
            drawn, waiting = waiting, []
            for box, label in drawn:
                point = self._point(box), label
                if any(self._may_share(point, other) for other in kept):
                    waiting.append((box, label))
                else:
                    kept.append(point)
                    self.lower = max(self.lower, len(kept))
                yield self._splitter.spent() + len(kept) * EFFORT_PER_COMPARISON

    def _point(self, box: Box) -> list[int]:
        """A random input of a box, as a mask for each feature."""
        masks = (box.get(at, full) for at, full in enumerate(self._layout.full))
        return [1 << int(self._rng.choice(member_array(mask).tolist())) for mask in masks]

    def _may_share(self, first: tuple[list[int], int], second: tuple[list[int], int]) -> bool:
        choices, layout = self._labels.choices, self._layout
        if not (answers := choices[first[1]] & choices[second[1]]):
            return False
        pairs = enumerate(zip(first[0], second[0], strict=True))
        hull = {at: layout.hull(at, own | other) for at, (own, other) in pairs}
        return any(self._splitter.dissent(hull, answer) is None for answer in answers)
