"""The search on 0/1 questions, on tables that are deep enough for its cache and its bounds."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest

import exactree
from exactree.engines.errors import team
from exactree.engines.errors.binary import search
from exactree.engines.errors.jobs import UNREACHED, Job
from exactree.runtime.budget import Budget
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.costs import LeafRules
from exactree_models.labelled_rows import LabelledRows
from tests.oracle import Plain


def noisy_table(seed, rows=70, bits=6, classes=2, most_weight=1):
    """The last two columns are a constant, and the opposite of the first."""
    rng = Random(seed)
    cells = [[int(rng.random() < 0.4) for _ in range(bits)] for _ in range(rows)]
    decisions = [rng.choice([row[0] ^ row[1], rng.randrange(classes)]) for row in cells]
    weights = [rng.randint(1, most_weight) for _ in cells]
    return exactree.Table([[*row, 1, 1 - row[0]] for row in cells], decisions, weights=weights)


def plain(table, **rules):
    return Plain.of(table)._replace(leaf_rules=LeafRules(**rules), allows_errors=True)


@pytest.fixture(params=[1, 2], ids="{} workers".format)
def workers(request, monkeypatch):
    """Even small jobs get their threads, and a cache that must grow."""
    monkeypatch.setattr(team, "LITTLE_WORK", 0)
    monkeypatch.setattr(search, "FIRST_SLOTS", 4)
    return request.param


@pytest.mark.parametrize(
    ("classes", "most_weight", "min_leaf"),
    [(2, 1, 1), (4, 1, 1), (2, 1, 3), (3, 400, 2), (2, 10**4, 1), (3, 10**12, 1)],
)
def test_every_goal_agrees_with_brute_force(classes, most_weight, min_leaf, workers):
    table = noisy_table(workers, classes=classes, most_weight=most_weight)
    vectors = plain(table, least_rows=min_leaf).front(["depth", "leaves", "errors"])
    price = Fraction(2 * most_weight, 3)

    def solved(minimize, **options):
        result = exactree.solve(table, minimize, min_leaf=min_leaf, workers=workers, **options)
        assert result.status == "optimal"
        return result

    for depth in (2, 4, 5):
        points = [(leaves, errors) for own, leaves, errors in vectors if own <= depth]
        best = solved("errors,leaves", max_depth=depth)
        assert (best.errors, best.leaves) == min((errors, leaves) for leaves, errors in points)
        priced = solved("errors", max_depth=depth, leaf_price=price)
        assert priced.value == min(errors + price * leaves for leaves, errors in points)
    fewest = min(errors for _, leaves, errors in vectors if leaves <= 7)
    assert solved("errors", max_leaves=7).value == fewest
    within = [(depth, leaves) for depth, leaves, errors in vectors if errors <= fewest]
    assert solved("depth", max_errors=fewest).value == min(within)[0]
    assert solved("nodes", max_errors=fewest).value == min(2 * n - 1 for _, n in within)
    front = exactree.pareto(table, "leaves,errors", min_leaf=min_leaf, workers=workers)
    assert front.status == "optimal"
    expected = plain(table, least_rows=min_leaf).front(["leaves", "errors"])
    assert [point.values for point in front.points] == expected


def errors_found(table, depth, budget):
    rows = LabelledRows.of(table)
    binary = search.BinarySearch(rows, np.arange(len(rows), dtype=np.int32), 1, budget)
    [worker] = binary.workers(Job(depth, np.array([UNREACHED // 4])))
    return min(draft.errors for draft in worker())


def test_the_order_of_many_columns_and_a_full_cache_change_nothing():
    table = noisy_table(0, rows=300, bits=40)
    cells = np.array([column.codes for column in table.columns]).T
    mirrored = exactree.Table(cells[::-1, ::-1], table.decision.codes[::-1])
    roomy = errors_found(table, 5, Budget(Deadline()))
    assert errors_found(mirrored, 5, Budget(Deadline(), memory=200_000)) == roomy


def test_a_stopped_search_returns_its_best_tree_so_far():
    table, deadline = noisy_table(1, rows=300, bits=20), Deadline()
    deadline.stop(Stop.TIME_LIMIT)
    stopped = errors_found(table, 6, Budget(deadline))
    assert errors_found(table, 6, Budget(Deadline())) < stopped
    assert stopped <= errors_found(table, 2, Budget(Deadline()))
