"""Which conditions a rule may have, and the way between boxes of codes and rows of words."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from exactree.engines.covers.boxes import NO_RANGE, BoxSpace
from exactree.runtime.bitsets import as_mask, as_word_rows, as_words
from exactree.runtime.kernels import Words
from exactree_models.bitmasks import lowest, mask_of, members
from exactree_models.features import Feature
from exactree_models.rules import Box


class BoxLayout:
    """A condition is any set of a category's values, or one range of a number's.

    "Missing" may go with either. With `equations`, a condition is one value.
    """

    def __init__(self, features: Sequence[Feature], equations: bool) -> None:
        self.features, self.equations = features, equations
        #: For each feature, the mask of all its codes.
        self.full = [(1 << feature.size) - 1 for feature in features]
        is_range = [feature.is_number and not equations for feature in features]
        sets = [at for at in range(len(features)) if not is_range[at]]
        #: For each number, the mask of its codes but "missing".
        self._ranges = {
            at: (1 << feature.intervals) - 1 for at, feature in enumerate(features) if is_range[at]
        }
        starts = [0, *accumulate(features[at].size + 1 for at in sets)]
        self._starts = dict(zip(sets, starts, strict=False))
        self._fields = sum(self.full[at] << start for at, start in self._starts.items())
        self._words = (starts[-1] + 63) // 64
        self.width = self._words + 3 * len(self._ranges)
        self.space = BoxSpace(
            full=self.rows([{}])[0],
            guards=as_words(mask_of(start - 1 for start in starts[1:]), self._words),
            starts=np.array(starts, np.int64),
            owners=np.repeat(np.arange(len(sets)), np.diff(starts)),
            features=len(features),
            equations=equations,
        )

    def pieces(self, feature: int, mask: int) -> list[int]:
        """The fewest conditions that together allow just these codes."""
        if mask == self.full[feature]:
            return [mask]
        if self.equations:
            return [1 << code for code in members(mask)]
        numbers = mask & self._ranges.get(feature, 0)
        ends = list(pairwise(members(numbers ^ numbers << 1)))[::2]
        runs = [(1 << stop) - (1 << start) for start, stop in ends] or [0]
        runs[-1] |= mask ^ numbers
        return runs if mask else []

    def hull(self, feature: int, mask: int) -> int:
        """The narrowest condition that allows these codes."""
        if self.equations:
            return mask if mask.bit_count() == 1 else self.full[feature]
        if numbers := mask & self._ranges.get(feature, 0):
            return mask | (1 << numbers.bit_length()) - (numbers & -numbers)
        return mask

    def rows(self, boxes: Sequence[Box]) -> Words:
        """The hulls of boxes, as rows."""
        fields = [self._fields] * len(boxes)
        for place, box in enumerate(boxes):
            for at, mask in box.items():
                if at in self._starts:
                    fields[place] ^= (self.full[at] ^ self.hull(at, mask)) << self._starts[at]
        ends = [
            [self._ends(at, box.get(at, self.full[at])) for at in self._ranges] for box in boxes
        ]
        numbers = np.array(ends, np.int64).reshape(len(boxes), 3 * len(self._ranges))
        return np.hstack([as_word_rows(fields, self._words), numbers])

    def _ends(self, feature: int, mask: int) -> tuple[int, int, int]:
        if numbers := mask & self._ranges[feature]:
            return -lowest(numbers), numbers.bit_length() - 1, int(mask != numbers)
        return NO_RANGE, NO_RANGE, 1

    def points(self, codes: NDArray[np.integer]) -> Words:
        """A row for each input. `codes` is inputs × features."""
        rows, every = np.zeros((len(codes), self.width), np.int64), np.arange(len(codes))
        for at, start in self._starts.items():
            bits = codes[:, at].astype(np.int64) + start
            rows[every, bits >> 6] |= 1 << (bits & 63)
        for word, at in zip(range(self._words, self.width, 3), self._ranges, strict=True):
            code = codes[:, at].astype(np.int64)
            rows[:, word + 2] = is_missing = code >= self.features[at].intervals
            rows[:, word : word + 2] = np.where(is_missing, NO_RANGE, [-code, code]).T
        return rows

    def box(self, row: Words) -> Box:
        fields = as_mask(row[: self._words])
        box = {at: fields >> start & self.full[at] for at, start in self._starts.items()}
        ends = row[self._words :].reshape(-1, 3).tolist()
        for at, (low, high, is_missing) in zip(self._ranges, ends, strict=True):
            numbers = 0 if low == NO_RANGE else (2 << high) - (1 << -low)
            box[at] = numbers | is_missing << self.features[at].intervals
        return {at: mask for at, mask in box.items() if mask != self.full[at]}

    def samples(self, boxes: Sequence[Box], rng: np.random.Generator) -> Words:
        """A random input of each box, as rows."""
        sizes = [feature.size for feature in self.features]
        codes = rng.integers(sizes, size=(len(boxes), len(sizes)))
        allowed = cache(members)
        for row, box, luck in zip(codes, boxes, rng.random(codes.shape).tolist(), strict=True):
            for at, mask in box.items():
                row[at] = allowed(mask)[int(luck[at] * mask.bit_count())]
        return self.points(codes)
