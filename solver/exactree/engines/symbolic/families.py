"""h^d, h^a and the least worst-case cost of finding all applicable rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from exactree.engines.symbolic.residuals import Residuals, RuleState
from exactree.runtime.budget import rounds
from exactree.runtime.deadline import Stop
from exactree.runtime.run import Run
from exactree_models.amounts import in_units
from exactree_models.bitmasks import members
from exactree_models.outlines import Outline
from exactree_models.rules import RuleSystem
from exactree_models.values import Exact

if TYPE_CHECKING:
    from exactree.engines.symbolic.games import PartGame

FIRST_GAME_EFFORT = 20_000
# The upper bound is worked on with this share of the effort, since the lower one usually ends it.
UPPER_SHARE = 8
MOST_TOTAL_PRICE = 2**60


class FamilyBounds(NamedTuple):
    lower: Exact
    #: Outlines that are better than those before, if there are any.
    outlines: list[Outline] | None


@dataclass
class _PartBounds:
    game: "PartGame"
    lower: int
    upper: int
    outline: Outline | None = None


def whole_prices(system: RuleSystem, *, priced: bool) -> tuple[list[int], Fraction] | None:
    """The prices in whole units, and the unit. None if the kernels could not add them exactly."""
    prices = [feature.price if priced else Fraction(1) for feature in system.features]
    whole, unit = in_units(prices, [1] * len(prices), MOST_TOTAL_PRICE - 1)
    is_exact = all(units * unit == price for units, price in zip(whole, prices, strict=True))
    return (whole, unit) if is_exact and sum(whole) < MOST_TOTAL_PRICE else None


class FamilySearch:
    """Closes in on each independent part from both sides, with ever more effort."""

    def __init__(self, residuals: Residuals, run: Run, *, nondeterministic: bool = False) -> None:
        self.deadline, self.nondeterministic = run.deadline, nondeterministic
        priced = whole_prices(residuals.system, priced=run.goal.cost.is_priced)
        assert priced
        prices, self._unit = priced
        self._plain = 0
        contested: list[RuleState] = []
        for state in residuals.parts(residuals.root):
            self.deadline.check()
            if residuals.system.box(members(state.rules)) is None:
                contested.append(state)
            else:  # All its rules can apply at once, and then all its features must be read.
                self._plain += sum(prices[feature] for feature in members(state.features))
        self._parts: list[_PartBounds] = []
        for state in contested:
            with self.deadline.loading():
                from exactree.engines.symbolic.games import PartGame

            memory = run.settings.memory_bytes // (4 * len(contested))
            game = PartGame(residuals, state, prices, memory, self.deadline)
            self._parts.append(_PartBounds(game, 0, game.total))

    def progress(self) -> Iterator[FamilyBounds]:
        """Ends once the bounds meet, or once time or memory has run out."""
        for effort in rounds(FIRST_GAME_EFFORT, 4):
            roots = [self._round(part, int(effort)) for part in self._parts]
            # Parts share no feature, so one input can be the worst for all of them at once.
            lower = self._plain + sum(part.lower for part in self._parts)
            exact = lower if self._unit == 1 else lower * self._unit
            yield FamilyBounds(exact, None)
            for part, root in zip(self._parts, roots, strict=True):
                if root is not None:
                    part.outline = part.game.outline(root, nondeterministic=self.nondeterministic)
            if any(root is not None for root in roots):
                yield FamilyBounds(exact, [part.outline for part in self._parts if part.outline])
            open_games = [part.game for part in self._parts if part.lower < part.upper]
            if not open_games:
                return
            if all(game.is_full for game in open_games):
                has_room = all(game.has_room for game in open_games)  # So a path is too long.
                self.deadline.stop(Stop.SIZE_LIMIT if has_room else Stop.MEMORY_LIMIT)
            self.deadline.check()

    def _round(self, part: _PartBounds, effort: int) -> int | None:
        """The root of a better outline, if this round finds one."""
        root = None
        for is_rising, share in ((True, effort), (False, effort // UPPER_SHARE)):
            while part.lower < part.upper:
                limit = part.lower if is_rising else part.upper - 1
                attempt = part.game.attempt(limit, share, nondeterministic=self.nondeterministic)
                if attempt is None:
                    break
                if attempt.root is None:
                    part.lower = attempt.value
                else:
                    part.upper, root = attempt
        return root

    def deterministic_outlines(self) -> list[Outline] | None:
        """After a search for h^a: an equally shallow deterministic tree, if one comes easily."""
        outlines = []
        for part in self._parts:
            attempt = part.game.attempt(part.upper, FIRST_GAME_EFFORT, nondeterministic=False)
            if attempt is None or attempt.root is None:
                return None
            outlines.append(part.game.outline(attempt.root, nondeterministic=False))
        return outlines
