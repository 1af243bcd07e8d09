"""Is there a deterministic tree within some caps? Two models answer, each with a plan or None."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from exactree.engines.sat.backends import FIRST_EFFORT, Backend, solving
from exactree.engines.sat.drivers import Driver
from exactree.runtime.budget import OutOfEffort, Work
from exactree_models.costs import Cost
from exactree_models.encodings.place_trees import PlaceTrees
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets, members
from exactree_models.encodings.row_trees import CompleteTrees, Flaw, NumberedTrees, RowTrees

Caps: TypeAlias = Mapping[Cost, int]

EFFORT_PER_LITERAL = 3e-7
EFFORT_PER_VARIABLE = 1e-7
ROWS_PER_ROUND = 4
# A solver that starts afresh each round gets more rows at a time.
ROWS_PER_RESTART = 24
MOST_ROWS_COMPARED = 256


def size_caps(caps: Caps) -> dict[Cost, int]:
    return {cost: cap for cost, cap in caps.items() if cost is not Cost.DEPTH}


class ByRows:
    """Adds only rows that the current tree gets wrong, and keeps them for the next question."""

    #: The model and the solver of the last question that took them.
    trees: RowTrees
    driver: Driver

    def __init__(self, sets: RowSets, backend: Backend) -> None:
        self._sets, self._shop = sets, backend
        self.rows = 0
        self._random = np.random.default_rng(backend.settings.seed)

    def decide(self, caps: Caps) -> Work[Plan | None]:
        sets, formula = self._sets, self._shop.formula()
        if caps.get(Cost.DEPTH) == 0:
            return None
        trees: RowTrees
        if size_caps(caps):
            trees = NumberedTrees(sets, formula, caps)
        else:
            trees = CompleteTrees(sets, formula, caps.get(Cost.DEPTH, sets.most(Cost.DEPTH)))
        self.trees, self.driver = trees, self._shop.searching(formula)
        batch = ROWS_PER_ROUND if self._shop.solvers.is_incremental else ROWS_PER_RESTART
        while True:
            for row in members(self.rows & ~trees.rows).tolist():
                size = formula.size
                trees.add_row(row)
                yield (formula.size - size) * EFFORT_PER_LITERAL
            if (model := (yield from solving(self.driver))) is None:
                return None
            yield formula.variables * EFFORT_PER_VARIABLE
            flaws = sorted(trees.flaws(model), key=lambda flaw: -flaw.wrong.bit_count())
            if not flaws:
                return trees.plan(model)
            for flaw in flaws[:batch]:
                self.rows |= 1 << self._most_telling(flaw)

    def _most_telling(self, flaw: Flaw) -> int:
        """The wrong row nearest to a known one: few questions can tell them apart."""
        wrong, known = (
            self._random.permutation(members(rows))[:MOST_ROWS_COMPARED]
            for rows in (flaw.wrong, flaw.known)
        )
        codes = self._sets.listing.codes
        candidates, distances = codes[wrong], np.full(len(wrong), codes.shape[1])
        for row in known[:ROWS_PER_RESTART]:
            distances = np.minimum(distances, (candidates != codes[row]).sum(axis=1))
        return int(wrong[distances.argmin()])


class ByPlaces:
    """The model over explored places, whose depth is already limited."""

    def __init__(self, places: Places, caps: Caps, backend: Backend) -> None:
        self.formula = formula = backend.formula(places.bytes)
        self._shop = backend
        self.trees = PlaceTrees(places, size_caps(caps), formula, backend.deadline.check)
        limit = self.trees.add_integers if backend.solvers.has_integers else self.trees.add_tallies
        self.within = {cost: limit(cost) for cost in size_caps(caps)}
        self.driver = backend.searching(formula)

    def decide(self) -> Work[Plan | None]:
        yield self.formula.size * EFFORT_PER_LITERAL
        model = yield from solving(self.driver)
        return None if model is None else self.trees.plan(model)

    def minimize(
        self, cost: Cost, on_plan: Callable[[Plan], object], on_bound: Callable[[int], object]
    ) -> Work[bool]:
        """Finds the least of a capped size. Returns whether any tree is within the caps."""
        yield self.formula.size * EFFORT_PER_LITERAL
        within = self.within[cost]
        if not self._shop.solvers.is_incremental:
            self.formula.objective = {-literal: 1 for literal in within.values()}
            effort, least = (
                FIRST_EFFORT + self.formula.size * EFFORT_PER_LITERAL,
                min(within, default=0),
            )
            while True:
                try:
                    return None is not self.driver.minimize(
                        lambda model: on_plan(self.trees.plan(model)),
                        lambda bound: on_bound(least + bound),
                        effort := 4 * effort,
                    )
                except OutOfEffort:
                    yield effort
        sizes, found = list(within), False
        while sizes:
            middle = len(sizes) // 2 if found else len(sizes) - 1
            if (model := (yield from solving(self.driver, [within[sizes[middle]]]))) is None:
                sizes = sizes[middle + 1 :]
                on_bound(sizes[0] if sizes else 0)
            else:
                on_plan(self.trees.plan(model))
                sizes, found = sizes[:middle], True
        return found
