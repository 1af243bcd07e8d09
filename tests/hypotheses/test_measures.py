from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import generate
from exactree.hypotheses.measures import Measures, measure
from exactree.runtime.deadline import Deadline, Stopped
from exactree_models.costs import Cost
from exactree_models.listing import list_table
from exactree_models.table import Table
from tests.engines.subtables.test_hypothesis_engine import brute_force

NAMES = ("h1", "h2", "h3", "independence", "complete_depth", "reduced")


def exact_measures(table):
    measures = measure(list_table(table), Deadline())
    intervals = [getattr(measures, name) for name in NAMES]
    assert all(lower == upper for lower, upper in [*intervals, measures.halving])
    return tuple(lower for lower, _ in intervals)


def by_definition(rows):
    columns = range(len(rows[0]))
    sets = [chosen for size in range(len(columns) + 1) for chosen in combinations(columns, size)]
    shattered = [s for s in sets if len({tuple(r[i] for i in s) for r in rows}) == 2 ** len(s)]

    def complete(left):
        sides = [[[row for row in left if row[i] == bit] for bit in (0, 1)] for i in columns]
        return max((1 + min(map(complete, both)) for both in sides if all(both)), default=0)

    def solutions(row, chosen):
        return [other for other in rows if all(other[i] == row[i] for i in chosen)]

    def shortest(row, system):
        within = [s for s in sets if set(s) <= set(system)]
        return next(len(s) for s in within if solutions(row, s) == solutions(row, system))

    reduced = max(shortest(row, system) for row, system in product(rows, sets))
    return len(shattered[-1]), complete(rows), max(1, reduced)


@given(st.lists(st.tuples(*[st.integers(0, 1)] * 5), min_size=1, max_size=14, unique=True))
def test_measures_match_their_definitions(rows):
    table = Table(rows, range(len(rows)))
    kinds = ("attributes", "hypotheses", "both")
    depths = [brute_force(table, kind, Cost.NODES).count(float("inf")) for kind in kinds]
    assert exact_measures(table) == (*depths, *by_definition(rows))


@pytest.mark.parametrize(
    ("family", "n", "expected"),
    [
        ("u1", 5, (5, 5, 5, 5, 5, 5)),
        ("u3", 9, (9, 1, 1, 1, 1, 9)),
        ("u4", 15, (4, 4, 4, 1, 4, 2)),
    ],
)
def test_the_four_systems(family, n, expected):
    assert exact_measures(generate(family, n=n)) == expected


def test_shared_decisions_get_only_the_depths():
    measures = measure(list_table(generate("majority", n=3)), Deadline())
    assert (measures.is_z, measures.h1, measures.reduced) == (False, (3, 3), None)


def test_work_cut_short_leaves_true_intervals():
    listing = list_table(generate("sorting", n=5))
    exact = measure(listing, Deadline())
    capped, stopped = measure(listing, Deadline(), most_subtables=50), Measures.of(listing)
    with pytest.raises(Stopped):
        measure(listing, Deadline(0), into=stopped)
    for measures, name in product((capped, stopped), (*NAMES, "halving")):
        lower, upper = getattr(measures, name)
        assert lower <= getattr(exact, name).lower <= upper
    assert capped.h2.lower < capped.h2.upper
