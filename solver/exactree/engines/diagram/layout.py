"""The order in which the search keeps a rule system's features and the boundaries between codes.

A number is its cuts. If it can be missing, a *guard* comes first, which parts "missing" from the
intervals. A category of more than two values is laid out like such a number, with its first value
behind the guard, but its only question asks about all its boundaries at once.
"""

from typing import NamedTuple

import numpy as np

from exactree.runtime.bitsets import pack, words_for
from exactree.runtime.kernels import Words
from exactree_models.features import Feature, Test
from exactree_models.rules import RuleSystem

# A guard is a feature of its own here. Otherwise `first` to `last` are the feature's cuts.
BOUNDARY = np.dtype([(name, np.int32) for name in ("first", "last", "kind")], align=True)
CUT, PRESENCE, CATEGORY = range(3)
# The columns of `BoundaryLayout.masks`: the guards, the cuts behind them, and the boundaries that
# are sure to cost something wherever they matter.
GUARDS, GUARDED, COUNTED = range(3)


class FeatureLevel(NamedTuple):
    """A feature's place. Its boundary `first + i` follows the code `codes[i]`."""

    index: int  # type: ignore[assignment]
    feature: Feature
    first: int
    codes: tuple[int, ...]

    @property
    def kind(self) -> int:
        if self.feature.is_number:
            return PRESENCE if self.feature.values else CUT
        return CATEGORY if len(self.codes) > 2 else CUT

    @property
    def boundaries(self) -> range:
        return range(self.first, self.first + len(self.codes) - 1)


class BoundaryLayout:
    def __init__(self, features: tuple[Feature, ...], used: list[int]) -> None:
        """`used` lists the indices of the features to lay out, in order."""
        self.features = features
        self.levels: list[FeatureLevel] = []
        self.level_at: list[FeatureLevel] = []
        records: list[tuple[int, int, int]] = []
        for index in used:
            if (feature := features[index]).size == 1:
                continue
            codes = (*range(feature.intervals, feature.size), *range(feature.intervals))
            level = FeatureLevel(index, feature, len(records), codes)
            self.levels.append(level)
            self.level_at += [level] * len(level.boundaries)
            if level.kind != CUT:
                records.append((level.first, level.first, level.kind))
            last = level.boundaries[-1]
            records += [(len(records), last, CUT)] * (last + 1 - len(records))
        self.boundaries = np.array(records, BOUNDARY)
        #: With a spare bit, so that the position past the last boundary has a word.
        self.words = words_for(len(records) + 1)

    def masks(self) -> Words:
        """words × 3."""
        flags = np.zeros((3, 64 * self.words), np.bool_)
        flags[COUNTED] = True
        for level in self.levels:
            if level.kind != CUT:
                flags[GUARDS, level.first] = True
                cuts = slice(level.first + 1, level.boundaries.stop)
                in_one_word = level.first // 64 == level.boundaries[-1] // 64
                flags[GUARDED, cuts] = flags[COUNTED, cuts] = in_one_word and level.kind == PRESENCE
        return np.ascontiguousarray(pack(flags).T)

    def question(self, boundary: int) -> tuple[str, tuple[Test, ...]]:
        """The feature and the tests of the question that ends at a boundary."""
        level = self.level_at[boundary]
        return level.feature.name, level.feature.tests(boundary - level.first - (level.kind != CUT))


def features_by_use(system: RuleSystem) -> list[int]:
    """The features that rules restrict, the most telling first: this keeps functions small."""
    use: dict[int, float] = {}
    for box in system.masks:
        for index in box:
            use[index] = use.get(index, 0.0) + 0.5 ** len(box)
    return sorted(use, key=lambda index: (-use[index], index))
