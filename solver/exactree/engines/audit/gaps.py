"""Gaps: boxes of inputs to which no rule applies."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, or_

from exactree.engines.sat.drivers import watched_formula
from exactree.engines.sat.pysat_driver import Sat
from exactree.runtime.deadline import Deadline
from exactree_models.bitmasks import members
from exactree_models.conditions import Term
from exactree_models.encodings.answers import EncodedInput
from exactree_models.features import Feature
from exactree_models.rules import Box, RuleSystem
from exactree_models.tasks import AnyRule
from exactree_models.terms import terms_of


class GapFinder:
    """A solver finds an input in a gap. The gap around it is then blocked."""

    def __init__(self, system: RuleSystem, deadline: Deadline) -> None:
        self._system = system
        self._formula = watched_formula(deadline)
        self._input = EncodedInput(self._formula, system.with_task(AnyRule.name))
        self._in_new_gap = self._formula.variable()
        self._formula.extend([-self._in_new_gap, -applies] for applies in self._input.applies)
        self._sat = Sat(self._formula, deadline)

    def next(self, effort: float) -> tuple[Sequence[int], tuple[Term, ...]] | None:
        """An input outside the gaps so far and its gap's conditions, or None if there is none."""
        if (model := self._sat.solve([self._in_new_gap], effort)) is None:
            return None
        box = _gap_around(self._system, codes := self._input.decode(model))
        self._formula.add([-self._in_new_gap, *(-inside for inside in self._input.inside(box))])
        return codes, tuple(terms_of(self._system.features, box))


def _gap_around(system: RuleSystem, codes: Sequence[int]) -> Box:
    """A box that no rule meets, widened feature by feature from an input in a gap."""
    index = system.index
    allowing = [index.meeting({feature: 1 << code}) for feature, code in enumerate(codes)]
    # The rules that meet the box on the earlier features, and the input on the later ones.
    earlier, later = index.possible, [*accumulate(allowing[::-1], and_, initial=-1)][::-1]
    box = {}
    for feature, code in enumerate(codes):
        near = members(earlier & later[feature + 1])
        if taken := reduce(or_, [system.masks[rule][feature] for rule in near], 0):
            box[feature] = _statable(system.features[feature], index.full[feature] & ~taken, code)
            earlier &= index.meeting({feature: box[feature]})
    return box


def _statable(feature: Feature, mask: int, code: int) -> int:
    """Of a number's codes, only the range around one of them, or only "missing"."""
    if not feature.intervals:
        return mask
    if code >= feature.intervals:
        return 1 << code
    outside = ~(mask & (1 << feature.intervals) - 1)
    above, below = outside >> code << code, outside & (1 << code) - 1
    return (above & -above) - (1 << below.bit_length())
