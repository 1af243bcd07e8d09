"""Merges and drops a system's own rules, which go on overlapping as they did.

Where different decisions overlap, rules that hold in any order can be exponentially many. This
shortens such a system quickly, and proves no minimum.
"""

from collections import defaultdict
from collections.abc import Sequence

from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import lowest, mask_of, members
from exactree_models.covers import Cover
from exactree_models.rule_index import Box, RuleIndex


def answers_overlap(rules: Cover, sizes: Sequence[int], deadline: Deadline) -> bool:
    return any(map(_Overlaps(rules, sizes, True, deadline).rivals, range(len(rules))))


def merged(rules: Cover, sizes: Sequence[int], is_ordered: bool, deadline: Deadline) -> Cover:
    """An input gets the answers of all its rules, or if `is_ordered` that of the first."""
    rules = [rule for rule in rules if all(rule[0].values())]
    while True:
        count = len(rules)
        rules = _Overlaps(rules, sizes, is_ordered, deadline).without_spare()
        rules = _Overlaps(rules, sizes, is_ordered, deadline).joined()
        if len(rules) == count:
            return rules


class _Overlaps:
    """Sets of rules are bitmasks."""

    def __init__(
        self, rules: Cover, sizes: Sequence[int], is_ordered: bool, deadline: Deadline
    ) -> None:
        self._rules, self._is_ordered, self._deadline = rules, is_ordered, deadline
        self._index = RuleIndex([box for box, _ in rules], sizes)
        giving = defaultdict(list)
        for rule, (_, answer) in enumerate(rules):
            giving[answer].append(rule)
        self._giving = {answer: mask_of(own) for answer, own in giving.items()}

    def rivals(self, rule: int) -> int:
        """The rules that this one may not move past."""
        self._deadline.check()
        box, answer = self._rules[rule]
        return self._index.meeting(box) & ~self._giving[answer] if self._is_ordered else 0

    def without_spare(self) -> Cover:
        """Drops each rule that lies within another which can answer for it."""
        index, kept = self._index, self._index.possible
        for rule, (box, answer) in enumerate(self._rules):
            holders = index.meeting(box) & kept & ~(1 << rule)
            for at, full in enumerate(index.full):
                holders &= ~index.effect(at, box.get(at, full))[1]
            stand_ins = self._giving[answer]
            if later_rivals := self.rivals(rule) >> rule << rule:
                stand_ins &= (1 << lowest(later_rivals)) - 1
            if self._is_ordered:
                stand_ins |= (1 << rule) - 1
            if holders & stand_ins:
                kept ^= 1 << rule
        return [self._rules[rule] for rule in members(kept)]

    def joined(self) -> Cover:
        """Moves each rule up into one that differs from it in a single condition."""
        boxes: dict[int, Box] = {}
        #: By an answer, a feature and the other conditions: the last rule that had them.
        seen: dict[tuple[int, int, frozenset[tuple[int, int]]], int] = {}
        for rule, (box, answer) in enumerate(self._rules):
            rivals = self.rivals(rule) & (1 << rule) - 1
            keys = {at: (answer, at, frozenset(box.items() - {(at, box[at])})) for at in box}
            for at, key in keys.items():
                host = seen.get(key)
                if host is None or rivals >> host:
                    continue
                # The host may have grown in another feature meanwhile.
                if key[2] == boxes[host].items() - {(at, boxes[host].get(at))}:
                    boxes[host][at] |= box[at]
                    break
            else:
                boxes[rule] = dict(box)
                seen |= dict.fromkeys(keys.values(), rule)
        full = self._index.full
        return [
            ({at: mask for at, mask in box.items() if mask != full[at]}, self._rules[rule][1])
            for rule, box in boxes.items()
        ]
