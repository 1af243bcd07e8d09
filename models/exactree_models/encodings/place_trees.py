"""Deterministic trees over listed places: a variable for each option says that it is asked there.

A tree's nodes, and its leaves, are 1 plus a weight for each of its questions.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import gcd
from typing import NamedTuple

from exactree_models.costs import Cost
from exactree_models.encodings.formula import Formula, Inequality, LinearSum, Minimum, Model
from exactree_models.encodings.places import ROOT, PlaceOption, Places
from exactree_models.encodings.row_sets import Plan


def weight(option: PlaceOption, cost: Cost) -> int:
    return len(option.children) - (cost is Cost.LEAVES)


class UnaryNumber(NamedTuple):
    """A number in unary: it is at least `least`, and above `least + i` if `above[i]` is true."""

    least: int
    above: Sequence[int]


class WeightRange(NamedTuple):
    """The weights of a place's subtree that matter.

    Either a subtree within them is known to exist, or a heavier one breaks the cap.
    """

    least: int
    most: int
    suffices: bool


class PlaceTrees:
    """Keeps the options that a tree within `caps` on its nodes and leaves may need.

    The root must be unsettled. The formula says that they make a tree, and `add_counters` or
    `add_integers` then holds it to a cap. `check` may raise.
    """

    def __init__(
        self,
        places: Places,
        caps: Mapping[Cost, int],
        formula: Formula,
        check: Callable[[], object],
    ) -> None:
        self._places, self._caps, self._formula, self._check = places, caps, formula, check
        #: Whether another cost, or a user's constraint, may call for a heavier subtree.
        self._keeps_heavier = len(caps) > 1 or places.sets.is_whole
        self._options = {place: places.options[place] for place in places.smallest_first()}
        if caps:
            self._drop_dead_ends()
        self._spans = {cost: self._narrow(cost) for cost in caps}
        self._asks = {place: formula.several(len(kept)) for place, kept in self._options.items()}
        self._require_tree()

    def _below(self, option: PlaceOption) -> list[int]:
        return [child for child in option.children if not self._places.settled[child]]

    def _heaviest(self, place: int, cost: Cost) -> int:
        # Each leaf has a row of its own, and each question at least two branches.
        return (self._places.rows[place].bit_count() - 1) * (1 if cost is Cost.LEAVES else 2)

    def _drop_dead_ends(self) -> None:
        alive: dict[int, list[PlaceOption]] = {}
        for place, options in self._options.items():
            self._check()
            if kept := [o for o in options if all(child in alive for child in self._below(o))]:
                alive[place] = kept
        self._options = alive

    def _narrow(self, cost: Cost) -> dict[int, WeightRange]:
        """The weights that each place's subtree can have. Drops what is too heavy."""
        rows = self._places.rows
        least: dict[int, int] = {}
        most: dict[int, int] = {}
        for place, options in self._options.items():
            self._check()
            least[place] = min(weight(option, cost) for option in options)
            if self._keeps_heavier:
                most[place] = self._heaviest(place, cost)
            else:
                # This subtree exists, so a best tree needs no heavier one.
                greedy = min(
                    options, key=lambda o: sum(rows[c].bit_count() for c in self._below(o))
                )
                most[place] = weight(greedy, cost) + sum(most[c] for c in self._below(greedy))
        room = {ROOT: self._caps[cost] - 1}
        spans: dict[int, WeightRange] = {}
        kept: dict[int, list[PlaceOption]] = {}
        for place in reversed(self._options):
            self._check()
            if place in room:
                top = min(most[place], room[place])
                spans[place], kept[place] = WeightRange(least[place], top, top == most[place]), []
                for option in self._options[place]:
                    below = self._below(option)
                    spare = top - weight(option, cost) - sum(least[child] for child in below)
                    # Otherwise it is too heavy even with the lightest subtrees below it.
                    if spare >= 0:
                        kept[place].append(option)
                        for child in below:
                            room[child] = max(room.get(child, 0), least[child] + spare)
        self._options = dict(reversed(kept.items()))
        self._drop_dead_ends()
        return spans

    def _weights(self, cost: Cost) -> dict[int, int]:
        return {
            ask: weight(option, cost)
            for place, options in self._options.items()
            for ask, option in zip(self._asks[place], options, strict=True)
        }

    def _require_tree(self) -> None:
        """The root is reached, and an unsettled place that is reached asks something."""
        formula = self._formula
        reached = dict(zip(self._options, formula.several(len(self._options)), strict=True))
        formula.add([reached[ROOT]] if ROOT in reached else [])
        # With no dead ends left every place can ask, which lets a solver choose without search.
        all_ask = self._caps and not self._places.sets.is_whole
        for place, options in self._options.items():
            formula.add([*self._asks[place], *([] if all_ask else [-reached[place]])])
            for ask, option in zip(self._asks[place], options, strict=True):
                formula.extend([(-ask, reached[child]) for child in self._below(option)])

    def add_integers(self, cost: Cost) -> dict[int, int]:
        """As `add_counters`, with an integer for each subtree's weight."""
        formula, spans = self._formula, self._spans[cost]
        weights: dict[int, int] = {}
        for place, options in self._options.items():
            # A place that is not reached may break the cap.
            top = spans[place].most if spans[place].suffices else self._heaviest(place, cost)
            floor = weights[place] = formula.integer(spans[place].least, top)
            if self._keeps_heavier:
                floor = formula.integer(spans[place].least, top)
                formula.require(Inequality(LinearSum(0, [floor]), LinearSum(0, [weights[place]])))
            sums = [
                LinearSum(weight(o, cost), [weights[c] for c in self._below(o)]) for o in options
            ]
            formula.require(Minimum(floor, sums))
            for ask, total in zip(self._asks[place], sums, strict=True):
                formula.require(Inequality(total, LinearSum(0, [weights[place]]), [ask]))
        if ROOT not in weights:
            return {}
        values = range(spans[ROOT].least, spans[ROOT].most + 1)
        above = formula.several(len(values))
        for value, literal in zip(values, above, strict=True):
            formula.require(Inequality(LinearSum(0, [weights[ROOT]]), LinearSum(value), [-literal]))
        formula.add([-above[-1]])
        return {1 + value: -literal for value, literal in zip(values, above, strict=True)}

    def add_counters(self, cost: Cost) -> dict[int, int]:
        """Counts each subtree in unary. Maps lower sizes to literals that hold the tree to them.

        A place is above a number if all its options are. So with one cost, unit propagation alone
        refutes a size that is too small.
        """
        formula = self._formula
        unit = gcd(*set(self._weights(cost).values()))
        counters: dict[int, UnaryNumber] = {}
        for place, options in self._options.items():
            span = self._spans[cost][place]
            least, most = span.least // unit, span.most // unit
            above = formula.several(most - least + 1)
            if span.suffices:
                formula.add([-above[-1]])
            counters[place] = UnaryNumber(least, above)
            unless = [[literal] for literal in above]
            for ask, option in zip(self._asks[place], options, strict=True):
                total = UnaryNumber(weight(option, cost) // unit, [])
                for child in self._below(option):
                    total = self._sum(total, counters[child], most)
                certain = total.least - least
                formula.extend([(-ask, literal) for literal in above[:certain]])
                del unless[certain + len(total.above) :]
                for reason, literal in zip(total.above, above[certain:], strict=False):
                    formula.add((-ask, -reason, literal))
                for reason, clause in zip(total.above, unless[certain:], strict=False):
                    clause.append(-reason)
            formula.extend(unless)
        root = counters.get(ROOT, UnaryNumber(0, []))
        formula.extend([-literal] for literal in root.above[-1:])
        return {1 + value * unit: -literal for value, literal in enumerate(root.above, root.least)}

    def _sum(self, left: UnaryNumber, right: UnaryNumber, most: int) -> UnaryNumber:
        """The sum, counted no further than "above `most`"."""
        least = left.least + right.least
        length = max(0, min(len(left.above) + len(right.above), most + 1 - least))
        if not left.above:
            return UnaryNumber(least, right.above[:length])
        above = self._formula.several(length)
        for side in (left, right):
            self._formula.extend(
                [(-part, total) for part, total in zip(side.above, above, strict=False)]
            )
        not_right = [-literal for literal in right.above]
        for at, first in enumerate(left.above, 1):
            self._formula.extend(
                [(-first, b, c) for b, c in zip(not_right, above[at:], strict=False)]
            )
        return UnaryNumber(least, above)

    def legend(self) -> Iterator[str]:
        for place, options in self._options.items():
            for ask, option in zip(self._asks[place], options, strict=True):
                yield self._places.describe(ask, place, *option)

    def plan(self, model: Model) -> Plan:
        plan, waiting = {}, [ROOT]
        for place in waiting:
            asked = zip(self._asks[place], self._options[place], strict=True)
            option = next(option for ask, option in asked if ask in model)
            plan[self._places.rows[place]] = option.question
            waiting += self._below(option)
        return plan
