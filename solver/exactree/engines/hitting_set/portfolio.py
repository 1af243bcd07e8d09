"""The search, and on sparse hypergraphs the two solvers in turns with it.

The search is far ahead where edges are large and solutions short. Where many small edges force a
long solution, clause learning and the linear relaxation find bounds that it does not.
"""

import numpy as np

from exactree.engines.hitting_set import maxsat
from exactree.engines.hitting_set.budget_search import BudgetSearch
from exactree.engines.hitting_set.run import HittingRun
from exactree.engines.sat.backends import Backend
from exactree.runtime.bitsets import sizes
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.run import EngineName

# Turns are measured in a solver's effort, which is very roughly seconds.
FIRST_TURN = 0.01
TURN_GROWTH = 4
SEARCH_EFFORT_PER_TURN = 1_000_000
# Each solver joins at this length of turn. CP-SAT is slow to start.
JOINS_AT = {EngineName.SAT: FIRST_TURN, EngineName.CPSAT: 10 * FIRST_TURN}
# A solver that cannot even match the bound in a turn this long is dropped.
TRIAL_TURN = 0.1
SHORTEST_LONG_SOLUTION = 12
LARGEST_SMALL_EDGE = 24


def minimize(search: BudgetSearch) -> None:
    """Finishes the search's run."""
    run, turn = search.run, FIRST_TURN
    solvers = list(JOINS_AT) if not run.finished and _is_sparse(run) else []
    while solvers and not run.finished:
        solvers = [engine for engine in solvers if _takes_turn(run, engine, turn)]
        turn *= TURN_GROWTH
        search.advance(int(turn * SEARCH_EFFORT_PER_TURN))
    search.advance()


def by_solver(run: HittingRun, engine: EngineName, effort: float | None = None) -> int:
    """`maxsat.minimize` on the solver of this name."""
    run.engine = engine
    return maxsat.minimize(run, Backend.of(engine, run.deadline, run.settings), effort)


def _takes_turn(run: HittingRun, engine: EngineName, turn: float) -> bool:
    """Lets a solver work if its time has come, and says whether it deserves another turn."""
    if turn < JOINS_AT[engine] or run.finished:
        return True
    try:
        return by_solver(run, engine, turn) >= run.lower or turn < TRIAL_TURN
    except OutOfRoom:
        return False


def _is_sparse(run: HittingRun) -> bool:
    length = ((run.best or 0) & ~run.base).bit_count()
    typical = np.median(sizes(run.hypergraph.edges, axis=0))
    return bool(length >= SHORTEST_LONG_SOLUTION and typical <= LARGEST_SMALL_EDGE)
