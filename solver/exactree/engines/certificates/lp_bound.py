"""A lower bound on a nondeterministic tree's nodes, from a linear program that gains cuts.

The program runs in floating point, and only suggests a price for each cut. The bound is then added
up from those prices in whole numbers, so rounding can weaken it but never falsify it.
"""

from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from ortools.graph.python import max_flow

from exactree.engines.sat.backends import Backend
from exactree.runtime.budget import Work
from exactree_models.encodings.place_covers import SINK, PlaceCovers

try:
    from ortools.linear_solver import pywraplp
except ImportError:  # OR-Tools 10, the first for Python 3.15, has it elsewhere.
    pywraplp = import_module("ortools.linear_solver.python.pywraplp")

# Nodes of which every tree has at least one.
NodeCut: TypeAlias = tuple[int, ...]

UNIT = 10**7
# Every arc gets a little capacity for nothing, so that of equal cuts the one with fewest arcs wins.
CREEP = 20
VIOLATED_BELOW = 0.999 * UNIT
SPARE_CUTS = 1500
ITERATIONS_PER_CALL = 400
BYTES_PER_ARC = 60
BYTES_PER_TERM = 100
BYTES_PER_NODE = 1000
EFFORT_PER_ARC = 2e-7
EFFORT_PER_TERM_ITERATION = 5e-9
PARAMETERS = (
    "use_dual_simplex: true use_preprocessing: false"
    f" max_number_of_iterations: {ITERATIONS_PER_CALL}"
)


class Network(NamedTuple):
    """One row's arcs. The sink is vertex 0 and the root is vertex 1."""

    tails: NDArray[np.int32]
    heads: NDArray[np.int32]
    nodes: NDArray[np.int32]

    def violated_cuts(self, capacities: NDArray[np.int64]) -> list[NodeCut]:
        """The minimum cuts nearest to the root and to the sink, if less than one unit flows."""
        flow = max_flow.SimpleMaxFlow()
        flow.add_arcs_with_capacity(self.tails, self.heads, capacities[self.nodes])
        flow.solve(1, 0)
        if flow.optimal_flow() >= VIOLATED_BELOW:
            return []
        near_root, near_sink = np.zeros((2, 2 + max(self.tails.max(), self.heads.max())), np.bool_)
        near_root[flow.get_source_side_min_cut()] = near_sink[flow.get_sink_side_min_cut()] = True
        sides = (side for side in (near_root, ~near_sink) if side[1] and not side[0])
        return [tuple(self.nodes[side[self.tails] & ~side[self.heads]].tolist()) for side in sides]


class FlowRelaxation:
    """Each row must have a leaf that it can reach."""

    def __init__(self, covers: PlaceCovers, backend: Backend) -> None:
        self._backend, self._count = backend, len(covers.nodes) + 1
        self._taken = covers.places.bytes + self._count * BYTES_PER_NODE
        self._networks = self._networks_of(covers)
        self._restart([])
        #: Each node's share in the program's solution.
        self.shares = np.zeros(self._count)
        #: The cuts that the bound rests on.
        self.binding: list[NodeCut] = []
        # In units of 1/UNIT: the bound, and what each node adds to it if a tree has it.
        self._bound, self._surcharges = 0, np.full(self._count, UNIT)

    @property
    def bound(self) -> int:
        return -(-self._bound // UNIT)  # Nodes are whole, so it is rounded up.

    def affordable(self, cap: int) -> list[int]:
        """The nodes that a tree of at most `cap` nodes can have."""
        # A tree with a node pays the bound and also what is left of that node's cost.
        nodes = np.flatnonzero(self._bound + self._surcharges <= cap * UNIT)
        return [node for node in nodes.tolist() if node]

    def _networks_of(self, covers: PlaceCovers) -> list[Network]:
        takers, arcs = [], []
        for rows, arc in covers.arcs():
            takers.append(rows.astype(np.int32))
            arcs.append(arc)
            self._taken += (2 + len(rows)) * BYTES_PER_ARC
            self._backend.budget.hold(self._taken)
        rows = np.concatenate(takers)
        order = np.repeat(np.arange(len(arcs)), list(map(len, takers)))[rows.argsort(kind="stable")]
        table, networks = np.array(arcs, np.int32), []
        for start, stop in pairwise([0, *np.bincount(rows).cumsum().tolist()]):
            self._backend.deadline.check()
            tails, heads, nodes = table[order[start:stop]].T
            vertices = np.unique(np.concatenate([[SINK], tails, heads]))
            tails, heads = (vertices.searchsorted(end).astype(np.int32) for end in (tails, heads))
            networks.append(Network(tails, heads, nodes))
        return networks

    def _restart(self, cuts: list[NodeCut]) -> None:
        self._program: Any = pywraplp.Solver.CreateSolver("GLOP")
        self._program.SetSolverSpecificParametersAsString(PARAMETERS)
        self._variables = [self._program.NumVar(0, 1, "") for _ in range(self._count)]
        for variable in self._variables:
            self._program.Objective().SetCoefficient(variable, 1)
        self._cuts: dict[NodeCut, Any] = {}
        self._terms = 0
        self._add(cuts)
        self._kept = len(cuts)

    def _add(self, cuts: list[NodeCut]) -> None:
        for cut in cuts:
            self._terms += len(cut)
            self._backend.budget.hold(self._taken + self._terms * BYTES_PER_TERM)
            self._cuts[cut] = constraint = self._program.Constraint(1, self._program.infinity())
            for node in cut:
                constraint.SetCoefficient(self._variables[node], 1)

    def tighten(self) -> Work[bool]:
        """Adds the cuts that the solution breaks, and solves again. False if it is stuck."""
        capacities = (self.shares * UNIT).astype(np.int64).clip(0) + CREEP
        found: dict[NodeCut, None] = {}
        for network in self._networks:
            found |= dict.fromkeys(network.violated_cuts(capacities))
            yield len(network.nodes) * EFFORT_PER_ARC
        if not (fresh := [cut for cut in found if cut not in self._cuts]):
            return False
        if len(self._cuts) > self._kept + SPARE_CUTS:
            self._restart([cut for cut in self._cuts if self.shares[list(cut)].sum() < 1.0001])
        self._add(fresh)
        while (status := self._program.Solve()) != pywraplp.Solver.OPTIMAL:
            if (
                self._program.iterations() < ITERATIONS_PER_CALL
                or status == pywraplp.Solver.INFEASIBLE
            ):
                return False
            yield self._terms * ITERATIONS_PER_CALL * EFFORT_PER_TERM_ITERATION
        self.shares = np.array([variable.solution_value() for variable in self._variables])
        self._price()
        yield self._terms * self._program.iterations() * EFFORT_PER_TERM_ITERATION
        return True

    def _price(self) -> None:
        """A tree pays each cut's price at least once, out of what its nodes cost."""
        prices = {cut: int(min(1, row.dual_value()) * UNIT) for cut, row in self._cuts.items()}
        binding = [cut for cut, price in prices.items() if price > 0]
        left = np.full(self._count, UNIT)
        for cut in binding:
            left[list(cut)] -= prices[cut]
        # A node that is charged more than it costs gives the excess back, at most once.
        bound = sum(prices[cut] for cut in binding) + int(left.clip(max=0).sum())
        if bound >= self._bound:
            self._bound, self._surcharges, self.binding = bound, left.clip(0), binding
