"""The boxes of two systems' rules, and how many inputs of a box lie outside some of them."""

from collections.abc import Hashable, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from exactree.runtime.deadline import Deadline
from exactree_models.alignment import JointInputs
from exactree_models.bitmasks import lowest, members
from exactree_models.listing import Rows
from exactree_models.rule_index import Box, RuleIndex

#: Past this many entries, a cache starts afresh.
MOST_REMEMBERED = 500_000
#: The most bits that the masks of a table's rows may take together.
MOST_MASK_BITS = 2**31


class Remnant(NamedTuple):
    """The inputs of a box that lie in none of the `avoided` cubes. Sets of cubes are masks."""

    box: Box
    avoided: int
    #: The cubes that miss the box.
    missed: int
    #: For each feature, the cubes that allow some of the box's codes and not others.
    hanging: dict[int, int]


class Cubes:
    def __init__(self, boxes: Sequence[Box], space: JointInputs, deadline: Deadline) -> None:
        self.boxes, self.space, self.deadline = boxes, space, deadline
        self.index = RuleIndex(boxes, [feature.size for feature in space.features])
        self._counts: dict[Hashable, int] = {}

    def remnant(self, box: Box, avoided: int) -> Remnant | None:
        """Cuts off each avoided cube that hangs on one feature. None if nothing is then left."""
        self.deadline.check()
        effect = self.index.effect
        while True:
            missed, hanging, once, twice = ~self.index.possible, {}, 0, 0
            for feature, codes in box.items():
                failing, unmet = effect(feature, codes)
                missed |= failing
                if unmet:
                    hanging[feature] = unmet
                    twice |= once & unmet
                    once |= unmet
            avoided &= ~missed
            if avoided & ~once:
                return None
            if not (units := avoided & ~twice):
                return Remnant(box, avoided, missed, hanging)
            box = dict(box)
            for feature, cubes in hanging.items():
                for cube in members(cubes & units):
                    box[feature] &= ~self.boxes[cube][feature]
                if not box[feature]:
                    return None

    def meetings_of(self, columns: Mapping[int, Rows], count: int) -> Rows:
        """For rows of some features' codes, numbers that are equal where the same cubes meet."""
        missed = np.zeros(count, object)
        for feature, codes in columns.items():
            self.deadline.check()
            present, places = np.unique(codes, return_inverse=True)
            failing = [self.index.effect(feature, 1 << code)[0] for code in present.tolist()]
            missed |= np.array(failing, object)[places]
        return np.unique(missed, return_inverse=True)[1]

    def halves(self, remnant: Remnant, among: int) -> list[Box]:
        """The box in two, by the condition that most of these cubes hang on. They fail it first."""
        box, hanging = remnant.box, remnant.hanging
        feature = max(hanging, key=lambda feature: (hanging[feature] & among).bit_count())
        cubes = hanging[feature] & among
        # Rules often come in the order of their values, so the middle one splits them evenly.
        middle = (lowest(cubes) + cubes.bit_length()) // 2
        allowed = self.boxes[lowest(cubes >> middle << middle)][feature]
        return [{**box, feature: box[feature] & side} for side in (~allowed, allowed)]

    def count(self, box: Box, avoided: int) -> int:
        """Groups of cubes that share no feature are counted apart, and multiplied."""
        if (remnant := self.remnant(box, avoided)) is None:
            return 0
        box, avoided, _, hanging = remnant
        hanging = {f: cubes for f, unmet in hanging.items() if (cubes := unmet & avoided)}
        total = prod([self.space.size(f, codes) for f, codes in box.items() if f not in hanging])
        while hanging and total:
            group, reached = 0, next(iter(hanging.values()))
            while reached != group:
                group = reached
                for cubes in hanging.values():
                    if cubes & reached:
                        reached |= cubes
            own = {feature: cubes for feature, cubes in hanging.items() if cubes & group}
            hanging = {feature: cubes for feature, cubes in hanging.items() if not cubes & group}
            total *= self._count_group(Remnant({f: box[f] for f in own}, group, 0, own))
        return total

    def _count_group(self, remnant: Remnant) -> int:
        box, group, _, hanging = remnant
        key = group, *box, *box.values()
        if key in self._counts:
            return self._counts[key]
        if group.bit_count() > 2 * len(box):
            total = sum([self.count(half, group) for half in self.halves(remnant, group)])
        else:
            # Among few cubes it pays to settle all the features of the best connected one at once.
            chosen = group
            for cubes in sorted(hanging.values(), key=int.bit_count, reverse=True):
                chosen = chosen & cubes or chosen
            cube = self.boxes[lowest(chosen)]
            inside = {feature: codes & cube.get(feature, -1) for feature, codes in box.items()}
            if others := group & ~(chosen & -chosen):
                total = self.count(box, others) - self.count(inside, others)
            else:
                total = self.space.volume(box) - self.space.volume(inside)
        if len(self._counts) > MOST_REMEMBERED:
            self._counts.clear()
        self._counts[key] = total
        return total
