"""The `auto` engine: the search, and on sparse matrices the two solvers in turns with it.

The search is far ahead where entries are large and reducts short. Where many small entries force a
long reduct, clause learning and the linear relaxation find bounds that it does not.
"""

from fractions import Fraction
from math import ceil

import numpy as np

from exactree.engines.reducts import solvers
from exactree.engines.reducts.evidence import sizes
from exactree.engines.reducts.run import ReductRun
from exactree.engines.reducts.search import Search
from exactree_models.reducts import members

# Turns are measured in a solver's effort, which is very roughly seconds.
FIRST_TURN = 0.01
SEARCH_EFFORT_PER_TURN = 1_000_000
# Each solver joins at this length of turn. CP-SAT is slow to start.
JOINS_AT = {"sat": FIRST_TURN, "cpsat": 10 * FIRST_TURN}
# A solver that cannot even match the bound in a turn this long is dropped.
TRIAL_TURN = 0.1
SHORTEST_LONG_REDUCT = 12
LARGEST_SMALL_ENTRY = 24


def run(search: Search) -> None:
    race, turn = search.race, FIRST_TURN
    rivals = list(JOINS_AT) if not race.finished and _is_sparse(race) else []
    while rivals and not race.finished:
        for engine in tuple(rivals):
            if turn >= JOINS_AT[engine] and not race.finished:
                bound = solvers.run(race, engine, turn)
                if bound < race.lower and turn >= TRIAL_TURN:
                    rivals.remove(engine)
        turn *= 4
        search.run(int(turn * SEARCH_EFFORT_PER_TURN))
    search.run()


def _is_sparse(race: ReductRun) -> bool:
    length = (race.best.attributes & ~race.base).bit_count() if race.best else 0
    typical = np.median(sizes(race.evidence.entries))
    return bool(length >= SHORTEST_LONG_REDUCT and typical <= LARGEST_SMALL_ENTRY)


def covering_bound(race: ReductRun) -> int:
    """A lower bound that settles tables of rare values, where every pair gives another entry.

    Rows that have the commonest value in each of a reduct's attributes agree, so they share a
    label. The rarer values must cover all other rows, which costs this much even in fractions.
    """
    reduction, (_, labels, numbers) = race.reduction, race.evidence.objects.rows
    uncovered = len(labels) - int(np.bincount(labels).max())
    offers = []
    for column in members(reduction.allowed):
        race.deadline.check()
        codes = reduction.table.columns[column].codes[numbers]
        if rare := len(codes) - int(np.bincount(codes).max()):
            offers.append((Fraction(reduction.prices[column], rare), rare))
    cost = Fraction(0)
    for price_per_row, rare in sorted(offers):
        cost += price_per_row * min(rare, uncovered)
        uncovered -= min(rare, uncovered)
    return ceil(cost)
