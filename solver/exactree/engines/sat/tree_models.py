"""Is there a deterministic tree within some caps? Two models answer, each with a plan or None."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from exactree.engines.sat.backends import FIRST_CALL_EFFORT, Backend, solving
from exactree.engines.sat.drivers import Driver
from exactree.runtime.budget import OutOfEffort, Work, rounds
from exactree_models.bitmasks import member_array
from exactree_models.costs import Cost
from exactree_models.encodings.place_trees import PlaceTrees
from exactree_models.encodings.places import Places
from exactree_models.encodings.row_sets import Plan, RowSets
from exactree_models.encodings.row_trees import CompleteTrees, Flaw, NumberedTrees, RowTrees
from exactree_models.values import Exact

Caps: TypeAlias = Mapping[Cost, int]
OnPlan: TypeAlias = Callable[[Plan], object]
OnBound: TypeAlias = Callable[[int], object]

EFFORT_PER_LITERAL = 3e-7
EFFORT_PER_VARIABLE = 1e-7
ROWS_PER_ROUND = 4
# A solver that starts afresh each round gets more rows at a time.
ROWS_PER_RESTART = 24
MOST_ROWS_COMPARED = 256


def whole_caps(caps: Mapping[Cost, Exact]) -> dict[Cost, int]:
    return {cost: int(cap) for cost, cap in caps.items()}


def size_caps(caps: Caps) -> dict[Cost, int]:
    return {cost: cap for cost, cap in caps.items() if cost is not Cost.DEPTH}


class RowModel:
    """Adds only rows that the current tree gets wrong, and keeps them for the next question."""

    #: The model and the solver of the last question that took them.
    trees: RowTrees
    driver: Driver

    def __init__(self, sets: RowSets, backend: Backend) -> None:
        self._sets, self._backend = sets, backend
        self.rows = 0
        self._random = np.random.default_rng(backend.settings.seed)

    def decide(self, caps: Caps) -> Work[Plan | None]:
        sets, formula = self._sets, self._backend.formula()
        if caps.get(Cost.DEPTH) == 0:
            return None  # The listing needs a question.
        trees: RowTrees
        if size_caps(caps):
            trees = NumberedTrees(sets, formula, caps)
        else:
            trees = CompleteTrees(sets, formula, caps.get(Cost.DEPTH, sets.most(Cost.DEPTH)))
        self.trees, self.driver = trees, self._backend.searching(formula)
        batch = ROWS_PER_ROUND if self._backend.solvers.is_incremental else ROWS_PER_RESTART
        while True:
            for row in member_array(self.rows & ~trees.rows).tolist():
                size = formula.size
                trees.add_row(row)
                yield (formula.size - size) * EFFORT_PER_LITERAL
            if (model := (yield from solving(self.driver))) is None:
                return None  # What fails on some of the rows fails on all.
            yield formula.variables * EFFORT_PER_VARIABLE
            flaws = sorted(trees.flaws(model), key=lambda flaw: -flaw.wrong.bit_count())
            if not flaws:
                return trees.plan(model)
            for flaw in flaws[:batch]:
                self.rows |= 1 << self._most_telling(flaw)

    def _most_telling(self, flaw: Flaw) -> int:
        """The wrong row nearest to a known one: few questions can tell them apart."""
        wrong, known = (
            self._random.permutation(member_array(rows))[:MOST_ROWS_COMPARED]
            for rows in (flaw.wrong, flaw.known)
        )
        codes = self._sets.listing.codes
        candidates, distances = codes[wrong], np.full(len(wrong), codes.shape[1])
        for row in known[:ROWS_PER_RESTART]:
            distances = np.minimum(distances, (candidates != codes[row]).sum(axis=1))
        return int(wrong[distances.argmin()])


class PlaceModel:
    """The model over explored places, whose depth is already limited."""

    def __init__(self, places: Places, caps: Caps, backend: Backend) -> None:
        self.formula = formula = backend.formula(places.bytes)
        self._backend = backend
        self.trees = PlaceTrees(places, size_caps(caps), formula, backend.deadline.check)
        limit = self.trees.add_integers if backend.solvers.has_integers else self.trees.add_counters
        self.within = {cost: limit(cost) for cost in size_caps(caps)}
        self.driver = backend.searching(formula)

    def decide(self) -> Work[Plan | None]:
        yield self.formula.size * EFFORT_PER_LITERAL
        model = yield from solving(self.driver)
        return None if model is None else self.trees.plan(model)

    def minimize(self, cost: Cost, on_plan: OnPlan, on_bound: OnBound) -> Work[None]:
        """Finds the least of a capped size. The last plan is the best. With none, there is no tree.

        The bounds hold for the trees within the caps.
        """
        yield self.formula.size * EFFORT_PER_LITERAL
        search = self._bisect if self._backend.solvers.is_incremental else self._optimize
        yield from search(self.within[cost], on_plan, on_bound)

    def _bisect(self, within: dict[int, int], on_plan: OnPlan, on_bound: OnBound) -> Work[None]:
        """Tries the largest size first, since often there is no tree at all."""
        sizes, middle = list(within), len(within) - 1
        while sizes:
            if (model := (yield from solving(self.driver, [within[sizes[middle]]]))) is not None:
                on_plan(self.trees.plan(model))
                sizes = sizes[:middle]
            elif sizes := sizes[middle + 1 :]:
                on_bound(sizes[0])  # Every smaller size that a tree can have is refuted.
            middle = len(sizes) // 2

    def _optimize(self, within: dict[int, int], on_plan: OnPlan, on_bound: OnBound) -> Work[None]:
        # The sizes are consecutive, so a tree's is the least plus how many of them it exceeds.
        self.formula.objective = {-literal: 1 for literal in within.values()}
        least = min(within, default=0)
        for effort in rounds(4 * (FIRST_CALL_EFFORT + self.formula.size * EFFORT_PER_LITERAL), 4):
            try:
                self.driver.minimize(
                    lambda model: on_plan(self.trees.plan(model)),
                    lambda bound: on_bound(least + bound),
                    effort,
                )
                return
            except OutOfEffort:
                yield effort
