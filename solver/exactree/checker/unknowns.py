"""Finds an input that meets some clauses, with no encoding or driver of the engines'."""

from collections.abc import Sequence
from itertools import count, pairwise

from pysat.solvers import Solver

from exactree.checker.answers import NO_PATH
from exactree.checker.regions import check_deadline
from exactree_models.bitmasks import run_ends
from exactree_models.certificates import Omissions
from exactree_models.costs import Cost
from exactree_models.features import Feature
from exactree_models.verdict import Verdict

PROPAGATIONS_PER_CHECK = 200_000


class UnknownInput:
    """Clauses about one input. A literal is a variable's number, or its negative for "not"."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._solver = Solver(name="glucose42")
        self._variables = count(1)
        #: The literals that hold at the input that was found last.
        self.true: set[int] = set()
        self._within: dict[tuple[int, int], int] = {}
        #: For each feature and each c from 0 to its size, true where its code is at least c.
        self._at_least = [[self.variable() for _ in range(f.size + 1)] for f in features]
        for steps in self._at_least:
            self.require([steps[0]])
            self.require([-steps[-1]])
            for lower, higher in pairwise(steps):
                self.require([-higher, lower])

    def variable(self) -> int:
        return next(self._variables)

    def require(self, clause: Sequence[int]) -> None:
        self._solver.add_clause(clause)

    def within(self, feature: int, mask: int) -> int:
        """A variable that is true exactly where the feature's code is in the mask."""
        if (feature, mask) not in self._within:
            self._within[feature, mask] = variable = self.variable()
            steps = self._at_least[feature]
            edges = sorted({0, *run_ends(mask), len(steps) - 1})
            for start, stop in pairwise(edges):
                is_inside = mask >> start & 1
                self.require([-steps[start], steps[stop], variable if is_inside else -variable])
        return self._within[feature, mask]

    def codes(self, assumed: Sequence[int] = ()) -> list[int] | None:
        """An input that meets all the clauses, or None if there is none."""
        is_met = None
        while is_met is None:
            check_deadline()
            self._solver.prop_budget(PROPAGATIONS_PER_CHECK)
            is_met = self._solver.solve_limited(assumed, expect_interrupt=True)
        if not is_met:
            return None
        self.true = set(self._solver.get_model())
        return [len(self.true.intersection(steps)) - 1 for steps in self._at_least]


def check_omissions(strategy: Omissions) -> Verdict:
    """Looks for an input at which each set can change whether some rule applies."""
    system, features = strategy.system, strategy.system.features
    unknown = UnknownInput(features)
    boxes = [box for box in system.by_members().masks if all(box.values())]
    swaying: dict[tuple[int, ...], int] = {}
    for omitted in strategy.sets:
        check_deadline()
        ways = []
        for number, box in enumerate(boxes):
            if any(box[f] != (1 << features[f].size) - 1 for f in omitted & box.keys()):
                if (key := (number, *(f for f in box if f not in omitted))) not in swaying:
                    swaying[key] = sways = unknown.variable()
                    for feature in key[1:]:
                        unknown.require([-sways, unknown.within(feature, box[feature])])
                ways.append(swaying[key])
        unknown.require(ways)
    if (codes := unknown.codes()) is not None:
        return Verdict(False, "symbolic", system.example(codes), NO_PATH)
    depth = len(features) - min(map(len, strategy.sets))
    return Verdict(True, "symbolic", costs={Cost.DEPTH: depth}, deterministic=False)
