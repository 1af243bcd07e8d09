"""The index from features to the rules that restrict them. `RuleSystem.index` holds it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from operator import xor
from typing import TypeAlias

from exactree_models.bitmasks import run_ends

# A set of inputs: for each restricted feature's index, the mask of the codes that it may take.
Box: TypeAlias = dict[int, int]


class RuleIndex:
    """Each part is built when it is first read, and is shared: change none of them.

    A rule that contradicts itself never applies, and is listed under no feature. Sets of rules
    come as rising lists, which suit many rules, and as the bits of an integer, which suit searches.
    """

    def __init__(self, boxes: Sequence[Box], sizes: Sequence[int]) -> None:
        self._boxes = boxes
        #: For each feature, the mask of all its codes.
        self.full = [(1 << size) - 1 for size in sizes]
        self._effects: dict[tuple[int, int], tuple[int, int]] = {}

    @cached_property
    def lengths(self) -> list[int]:
        """For each rule, how many features it restricts, or -1 if it never applies."""
        return [len(box) if all(box.values()) else -1 for box in self._boxes]

    @cached_property
    def lists_by_condition(self) -> list[dict[int, list[int]]]:
        """For each feature, the rules that restrict it, by the mask of codes that they allow."""
        conditions: list[dict[int, list[int]]] = [defaultdict(list) for _ in self.full]
        for rule, (box, length) in enumerate(zip(self._boxes, self.lengths, strict=True)):
            for feature, allowed in box.items() if length > 0 else ():
                conditions[feature][allowed].append(rule)
        return list(map(dict, conditions))

    @cached_property
    def lists_by_feature(self) -> list[list[int]]:
        """For each feature, the rules that restrict it."""
        return [
            sorted([rule for rules in conditions.values() for rule in rules])
            for conditions in self.lists_by_condition
        ]

    @cached_property
    def possible(self) -> int:
        """The rules that apply to some input, as bits."""
        return _as_bits([rule for rule, length in enumerate(self.lengths) if length >= 0])

    @cached_property
    def by_condition(self) -> list[dict[int, int]]:
        """`lists_by_condition`, as bits."""
        return [
            {allowed: _as_bits(rules) for allowed, rules in conditions.items()}
            for conditions in self.lists_by_condition
        ]

    @cached_property
    def by_feature(self) -> list[int]:
        """`lists_by_feature`, as bits."""
        return [sum(conditions.values()) for conditions in self.by_condition]

    @cached_property
    def features_of(self) -> list[int]:
        """For each rule, the features that it restricts, as bits."""
        return [sum([1 << feature for feature in box]) for box in self._boxes]

    @cached_property
    def _stretches(self) -> list[tuple[list[int], list[int]]]:
        """For each feature, where each run of like codes starts, and the rules that allow it."""
        stretches = []
        for conditions in self.by_condition:
            changing = defaultdict(int, {0: 0})
            for allowed, rules in conditions.items():
                for end in run_ends(allowed):
                    changing[end] ^= rules
            starts = sorted(changing)
            stretches.append((starts, list(accumulate(map(changing.__getitem__, starts), xor))))
        return stretches

    def effect(self, feature: int, codes: int) -> tuple[int, int]:
        """The rules that fail once a feature's code is in a mask, and those still hanging on it."""
        if (feature, codes) not in self._effects:
            starts, allowing = self._stretches[feature]
            ends, by_some, by_all = run_ends(codes), 0, self.by_feature[feature]
            for start, stop in zip(ends[::2], ends[1::2], strict=True):
                for rules in allowing[bisect_right(starts, start) - 1 : bisect_left(starts, stop)]:
                    by_some |= rules
                    by_all &= rules
            self._effects[feature, codes] = self.by_feature[feature] & ~by_some, by_some & ~by_all
        return self._effects[feature, codes]

    def meeting(self, box: Box) -> int:
        """The rules that apply to some input of a box, as bits."""
        rules = self.possible
        for feature, codes in box.items():
            rules &= ~self.effect(feature, codes)[0]
        return rules


def _as_bits(rising: Sequence[int]) -> int:
    """Through bytes, because adding bits to a long integer one at a time takes quadratic time."""
    flags = bytearray(rising[-1] // 8 + 1 if rising else 0)
    for rule in rising:
        flags[rule >> 3] |= 1 << (rule & 7)
    return int.from_bytes(flags, "little")
