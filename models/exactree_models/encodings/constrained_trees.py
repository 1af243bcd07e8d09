"""Trees over listed places that meet a user's own constraints.

A constraint may want a fact to be true or false. So here a place asks a question exactly when the
tree does, and each fact's variable is defined in both directions.
"""

from collections import defaultdict
from collections.abc import Iterator

from exactree_models.costs import Goal
from exactree_models.encodings.error_trees import ErrorTrees
from exactree_models.encodings.formula import Formula
from exactree_models.encodings.places import ROOT, PlaceOption, Places
from exactree_models.side_constraints import Fact, Position, SideConstraints


class ConstrainedTrees(ErrorTrees):
    """The formula must be empty, so that the user's variables keep their numbers.

    The places must come from whole sets.
    """

    def __init__(self, places: Places, goal: Goal, formula: Formula, side: SideConstraints) -> None:
        formula.several(side.variables)
        super().__init__(places, goal, formula)
        self._forbid_strays()
        #: For each position, the variable that puts each place there.
        self._standing: dict[Position, dict[int, int]] = {(): {ROOT: self._reached[ROOT]}}
        for fact, variable in side.facts.items():
            formula.define_any(variable, self._witnesses(fact))
        for weights, bound in side.sums:
            # A negative weight on a variable is a constant, and a positive one on its negation.
            positive = {v if weight > 0 else -v: abs(weight) for v, weight in weights.items()}
            formula.at_most(positive, bound - sum(min(weight, 0) for weight in weights.values()))

    def _options(self, place: int) -> Iterator[tuple[int, PlaceOption]]:
        return zip(self._asks[place], self._places.options[place], strict=True)

    def _forbid_strays(self) -> None:
        """A place is reached only from a parent, and only then makes its one choice."""
        parents = defaultdict(list)
        for place, reached in enumerate(self._reached):
            leaf = [self._leaves[place][0]] if place in self._leaves else []
            self._formula.at_most([*leaf, *self._asks[place]], 1)
            for ask, option in self._options(place):
                self._formula.add((-ask, reached))
                for child in option.children:
                    parents[child].append(ask)
        for place, reached in enumerate(self._reached):
            if place != ROOT:
                self._formula.add([-reached, *parents[place]])

    def _witnesses(self, fact: Fact) -> list[int]:
        """The fact holds exactly when one of these is true."""
        listing = self._listing
        names = [listing.features[question.feature].name for question in listing.questions]

        def asks(place: int) -> list[int]:
            return [ask for ask, o in self._options(place) if names[o.question] == fact.feature]

        if fact.position is None:
            return [ask for place in range(len(self._reached)) for ask in asks(place)]
        standing = self._places_at(fact.position).items()
        return [self._both(stands, ask) for place, stands in standing for ask in asks(place)]

    def _places_at(self, position: Position) -> dict[int, int]:
        if position not in self._standing:
            places, branch, ways = self._places, position[-1], defaultdict(list)
            for place, stands in self._places_at(position[:-1]).items():
                for ask, (question, children) in self._options(place):
                    parts = places.sets.children(places.rows[place], question)
                    if branch < len(parts):
                        child = next(c for c in children if places.rows[c] == parts[branch])
                        ways[child].append(self._both(stands, ask))
            formula = self._formula
            self._standing[position] = {
                child: formula.define_any(formula.variable(), ways[child]) for child in ways
            }
        return self._standing[position]

    def _both(self, first: int, second: int) -> int:
        return -self._formula.define_any(-self._formula.variable(), [-first, -second])
