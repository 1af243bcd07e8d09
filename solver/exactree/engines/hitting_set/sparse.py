"""The cheapest hitting set of an `Incidence`: reductions, and then a search of each core."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from exactree.engines.hitting_set import lagrangian, weighting
from exactree.engines.hitting_set.budget_search import BudgetSearch
from exactree.engines.hitting_set.hypergraph import LazyHypergraph, listed
from exactree.engines.hitting_set.incidence import Incidence, reduced
from exactree.engines.hitting_set.portfolio import SEARCH_EFFORT_PER_TURN
from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.sat.backends import Backend
from exactree.runtime.bitsets import words_for
from exactree.runtime.budget import EFFORT_PER_TURN, Budget, OutOfEffort, OutOfRoom, rounds, turns
from exactree.runtime.kernels import Integers
from exactree.runtime.run import EngineName, Settings
from exactree_models.bitmasks import mask_of, members
from exactree_models.elements import Elements
from exactree_models.encodings.hitting_set import HittingSet

EFFORT_PER_PAIR = 1e-8
# The local search takes so many steps for each edge: at first, and then with no gain.
FIRST_STEPS, IDLE_STEPS = 10, 500
# Under `auto`, branch and bound gets this effort on a core of up to so many edges.
BRIEF_SEARCH, FEW_EDGES = 0.01, 150
FIRST_SOLVER_EFFORT, SOLVER_GROWTH = 0.25, 8


class SparseSearch:
    """It calls `report` whenever `best` or `lower` may have improved. Prices must be positive."""

    def __init__(
        self,
        incidence: Incidence,
        engine: EngineName,
        budget: Budget,
        settings: Settings,
        report: Callable[["SparseSearch"], None],
    ) -> None:
        self.engine, self.budget, self.settings = engine, budget, settings
        self.report = partial(report, self)
        self._forced, rest = reduced(incidence, budget.deadline)
        self._base = int(incidence.prices[np.isin(incidence.names, self._forced)].sum())
        self._cores = [_Core(core, self) for core in rest.components()]

    @property
    def best(self) -> list[int]:
        """The names of the elements of the cheapest solution so far."""
        chosen = (core.incidence.names[core.best].tolist() for core in self._cores)
        return [*self._forced, *(name for names in chosen for name in names)]

    @property
    def upper(self) -> int:
        return self._base + sum(core.upper for core in self._cores)

    @property
    def lower(self) -> int:
        return self._base + sum(core.lower for core in self._cores)

    def work(self) -> Iterator[float]:
        searches = [core.work() for core in self._cores]
        with suppress(OutOfRoom):  # Every core is solved or has run out of room.
            yield from turns(lambda: False, self.budget.deadline, searches)
        if self.lower < self.upper:
            raise OutOfRoom


class _Core:
    """A connected hypergraph that no reduction applies to."""

    def __init__(self, incidence: Incidence, search: SparseSearch) -> None:
        self.incidence, self.search, self.deadline = incidence, search, search.budget.deadline
        self.elements = Elements(incidence.prices.tolist())
        self.lower = int(incidence.prices.min())
        self.walk = weighting.start(incidence)
        self.best = self._walked(FIRST_STEPS * incidence.edge_count)
        self.upper = int(incidence.prices[self.best].sum())

    def _walked(self, steps: int) -> Integers:
        weighting.advance(self.walk, steps, self.lower, self.deadline.flag)
        self.deadline.check()
        return np.flatnonzero(self.walk.best)

    def offer(self, chosen: Integers | list[int]) -> None:
        if (cost := int(self.incidence.prices[chosen].sum())) < self.upper:
            self.best, self.upper = np.array(chosen), cost
            self.search.report()

    def prove(self, lower: int) -> None:
        if lower > self.lower:
            self.lower = lower
            self.search.report()

    def work(self) -> Iterator[float]:
        stages = self._stages()
        while self.lower < self.upper:
            yield next(stages)

    def _stages(self) -> Iterator[float]:
        engine = self.search.engine
        if engine in (EngineName.AUTO, EngineName.SEARCH):
            if self.incidence.edge_count <= FEW_EDGES:
                yield next(self._branch(BRIEF_SEARCH))
            for bound in lagrangian.bounds(self.incidence, self.upper):
                self.prove(bound)
                yield lagrangian.STEPS_PER_BOUND * len(self.incidence.edges) * EFFORT_PER_PAIR
            yield from self._improve()
        if engine is EngineName.SEARCH:
            yield from self._branch(EFFORT_PER_TURN)
        yield from self._solve(EngineName.SAT if engine is EngineName.SAT else EngineName.CPSAT)

    def _improve(self) -> Iterator[float]:
        pairs, edges = len(self.incidence.edges), self.incidence.edge_count
        per_step = EFFORT_PER_PAIR * (weighting.SAMPLE / 3 + pairs**2 / edges / len(self.elements))
        left = patience = min(IDLE_STEPS, edges) * edges
        while left > 0:
            before, steps = self.upper, min(left, 1 + int(EFFORT_PER_TURN / per_step))
            self.offer(self._walked(steps))
            left = patience if self.upper < before else left - steps
            yield steps * per_step

    def _branch(self, turn: float) -> Iterator[float]:
        incidence = self.incidence
        shape = words_for(len(self.elements)), incidence.edge_count
        self.search.budget.hold(4 * 8 * shape[0] * shape[1])
        edges = np.zeros(shape, np.int64)
        places = incidence.elements >> 6, incidence.edges
        np.bitwise_or.at(edges, places, 1 << (incidence.elements & 63))
        run = HittingRun(self.elements, self.deadline, self.search.settings)
        run.hypergraph = hypergraph = LazyHypergraph(self.elements, listed(edges), self.deadline)
        hypergraph.edges = edges
        run.best, run.upper, run.lower = mask_of(self.best.tolist()), self.upper, self.lower
        search = BudgetSearch(run)
        while True:
            search.advance(int(turn * SEARCH_EFFORT_PER_TURN))
            self.offer(members(run.best))
            self.prove(run.lower)
            yield turn

    def _solve(self, engine: EngineName) -> Iterator[float]:
        backend = Backend.of(engine, self.deadline, self.search.settings)
        encoding = HittingSet(self.elements, backend.formula())
        starts, items = self.incidence.by_edge
        encoding.formula.extend(edge.tolist() for edge in np.split(items + 1, starts[1:-1]))
        driver = backend.covering(encoding.formula)
        for effort in rounds(FIRST_SOLVER_EFFORT, SOLVER_GROWTH):
            before = driver.spent
            driver.hint(encoding.literals(mask_of(self.best.tolist())))
            with suppress(OutOfEffort):
                driver.minimize(
                    lambda model: self.offer(members(encoding.decode(model))), self.prove, effort
                )
            yield driver.spent - before
