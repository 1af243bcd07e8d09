"""Which rules meet a box of inputs. A set of rules is a mask, so one operation serves them all."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, or_
from random import Random

from exactree_models.rules import Box, RuleSystem, codes_in


class Coverage:
    def __init__(self, system: RuleSystem) -> None:
        self.system = system
        self.full = [(1 << feature.size) - 1 for feature in system.features]
        #: The rules that apply to some input.
        self.possible = 0
        #: For each feature, the possible rules that restrict it, by the codes that they allow.
        self.asking: list[dict[int, int]] = [{} for _ in system.features]
        for rule, box in enumerate(system.masks):
            if all(box.values()):
                self.possible |= (bit := 1 << rule)
                for feature, mask in box.items():
                    self.asking[feature][mask] = self.asking[feature].get(mask, 0) | bit
        self._allowing: dict[tuple[int, int], int] = {}

    def allowing(self, feature: int, mask: int) -> int:
        """The rules that allow one of these codes."""
        if (feature, mask) not in self._allowing:
            refusing = [rules for own, rules in self.asking[feature].items() if not own & mask]
            self._allowing[feature, mask] = self.possible & ~reduce(or_, refusing, 0)
        return self._allowing[feature, mask]

    def meeting(self, box: Box) -> int:
        return reduce(and_, [self.allowing(*condition) for condition in box.items()], self.possible)

    def applicable(self, codes: Sequence[int]) -> int:
        return self.meeting({feature: 1 << code for feature, code in enumerate(codes)})

    def includes(self, rule: int, box: Box) -> bool:
        conditions = self.system.masks[rule].items()
        return not any(box.get(feature, self.full[feature]) & ~own for feature, own in conditions)

    def corner(self, box: Box) -> list[int]:
        masks = (box.get(feature, 1) for feature in range(len(self.full)))
        return [(mask & -mask).bit_length() - 1 for mask in masks]

    def sample(self, box: Box, random: Random) -> list[int]:
        codes = [int(random.random() * full.bit_length()) for full in self.full]
        for feature, mask in box.items():
            onward = mask >> codes[feature] << codes[feature] or mask
            codes[feature] = (onward & -onward).bit_length() - 1
        return codes

    def gap_around(self, codes: Sequence[int]) -> Box:
        """A box that no rule meets, widened feature by feature from an input in a gap."""
        points = [self.allowing(feature, 1 << code) for feature, code in enumerate(codes)]
        later = [*accumulate(reversed(points), and_, initial=self.possible)][::-1]
        box, earlier = {}, self.possible
        for feature, code in enumerate(codes):
            near = codes_in(earlier & later[feature + 1])
            taken = reduce(or_, [self.system.masks[rule][feature] for rule in near], 0)
            if taken:
                box[feature] = self._statable(feature, self.full[feature] & ~taken, code)
                earlier &= self.allowing(feature, box[feature])
        return box

    def _statable(self, feature: int, mask: int, code: int) -> int:
        """Of a number's codes, only the range around one of them, or only "missing"."""
        intervals = self.system.features[feature].intervals
        if not intervals:
            return mask
        if code >= intervals:
            return 1 << code
        outside = ~(mask & (1 << intervals) - 1)
        above = outside >> code << code
        return (above & -above) - (1 << (outside & (1 << code) - 1).bit_length())
