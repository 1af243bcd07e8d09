"""h^d, h^a and the least worst-case cost of finding all applicable rules."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import TYPE_CHECKING, NamedTuple

from exactree.engines.symbolic.residuals import Residuals, State
from exactree.engines.symbolic.strategies import Outlined
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run
from exactree_models.outlines import Outline
from exactree_models.rules import RuleSystem, codes_in
from exactree_models.values import Answer, Exact

if TYPE_CHECKING:
    from exactree.engines.symbolic.games import Part

FIRST_FUEL = 20_000
# The upper bound is worked on with this share of the fuel, since the lower one usually ends it.
UPPER_SHARE = 8
MOST_TOTAL_PRICE = 2**60


class Progress(NamedTuple):
    lower: Exact
    #: Outlines that are better than those before, if there are any.
    outlines: list[Outline] | None


@dataclass
class _Contest:
    part: "Part"
    lower: int
    upper: int
    outline: Outline | None = None


def whole_prices(system: RuleSystem, *, priced: bool) -> tuple[list[int], int]:
    """Whole numbers, and what they are to be divided by."""
    prices = [feature.price if priced else Fraction(1) for feature in system.features]
    scale = lcm(*(price.denominator for price in prices))
    return [int(price * scale) for price in prices], scale


class FamilySearch:
    """Closes in on each independent part from both sides, with ever more fuel. The parts add up."""

    def __init__(self, residuals: Residuals, run: Run, *, nondeterministic: bool = False) -> None:
        self.deadline, self.nondeterministic = run.deadline, nondeterministic
        prices, self._scale = whole_prices(residuals.system, priced=run.goal.cost.is_priced)
        self._plain = 0
        contested: list[State] = []
        for state in residuals.parts(residuals.root):
            self.deadline.check()
            if residuals.system.box(codes_in(state.rules)) is None:
                contested.append(state)
            else:  # All its rules can apply at once, and then all its features must be read.
                self._plain += sum(prices[feature] for feature in codes_in(state.features))
        self._contests: list[_Contest] = []
        for state in contested:
            with self.deadline.loading():
                from exactree.engines.symbolic.games import Part

            memory = run.settings.memory_bytes // (4 * len(contested))
            part = Part(residuals, state, prices, memory, self.deadline)
            self._contests.append(_Contest(part, 0, part.total))
        self._fuel = FIRST_FUEL

    def rounds(self) -> Iterator[Progress]:
        """Ends once the bounds meet, or once time or memory has run out."""
        while True:
            roots = [self._round(contest) for contest in self._contests]
            lower = self._plain + sum(contest.lower for contest in self._contests)
            exact = Fraction(lower, self._scale) if self._scale > 1 else lower
            yield Progress(exact, None)
            for contest, root in zip(self._contests, roots, strict=True):
                if root is not None:
                    contest.outline = contest.part.outline(
                        root, nondeterministic=self.nondeterministic
                    )
            if any(root is not None for root in roots):
                yield Progress(exact, [c.outline for c in self._contests if c.outline])
            open_parts = [c.part for c in self._contests if c.lower < c.upper]
            if not open_parts:
                return
            if all(part.is_full for part in open_parts):
                has_room = all(part.has_room for part in open_parts)  # So a path is too long.
                self.deadline.stop(Stop.SIZE_LIMIT if has_room else Stop.MEMORY_LIMIT)
            self.deadline.check()
            self._fuel *= 4

    def _round(self, contest: _Contest) -> int | None:
        """The root of a better outline, if this round finds one."""
        root = None
        for is_rising, fuel in ((True, self._fuel), (False, self._fuel // UPPER_SHARE)):
            while contest.lower < contest.upper:
                limit = contest.lower if is_rising else contest.upper - 1
                outcome = contest.part.attempt(limit, fuel, nondeterministic=self.nondeterministic)
                if outcome is None:
                    break
                if outcome.root is None:
                    contest.lower = outcome.value
                else:
                    contest.upper, root = outcome
        return root

    def deterministic_outlines(self) -> list[Outline] | None:
        """After a search for h^a: an equally shallow deterministic tree, if one comes easily."""
        outlines = []
        for contest in self._contests:
            outcome = contest.part.attempt(contest.upper, FIRST_FUEL, nondeterministic=False)
            if outcome is None or outcome.root is None:
                return None
            outlines.append(contest.part.outline(outcome.root, nondeterministic=False))
        return outlines


@dataclass(frozen=True, eq=False, repr=False)
class Certificates:
    """A nondeterministic tree that is too large to store: a short certificate for each input."""

    system: RuleSystem
    outlines: list[Outline]

    def certificate(self, read: Callable[[str], object]) -> list[str]:
        """The features on the path that accepts an input. Finding the path may read others."""
        needed, features = Residuals(self.system).root.features, self.system.features
        for outline in self.outlines:
            at = outline.root
            while at >= 0:
                index, _, children = outline.steps[at]
                at = children[features[index].code(read(features[index].name))]
            needed &= ~outline.omitted[~at]
        return [features[index].name for index in codes_in(needed)]

    def walk(self, read: Callable[[str], object]) -> Answer:
        return Outlined(self.system).walk(read)
