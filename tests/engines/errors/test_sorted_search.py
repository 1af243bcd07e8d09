"""Jobs for the search on sorted columns, against trying every tree."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import product
from operator import call

import numpy as np
import pytest
from numba import njit

from exactree.engines.errors.columns import search
from exactree.engines.errors.columns.fronts import Trees, offer
from exactree.engines.errors.jobs import NONE, Job, Prices
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree_models.features import Cut, Feature
from exactree_models.labelled_rows import LabelledRows
from exactree_models.values import MISSING


def number(values, *named):
    return Feature("x", named, tuple(map(Cut, range(values - 1))))


def table_of(features, codes, labels, weights):
    codes, labels = np.array(codes, np.int32), np.array(labels, np.int32)
    classes = tuple(map(str, range(labels.max() + 1)))
    return LabelledRows(tuple(features), codes, classes, labels, np.array(weights), Fraction(1))


def random_table(rng):
    kinds = [number(1), number(3), number(12), number(12), number(2, MISSING), number(6, MISSING)]
    kinds += [Feature("c", tuple("ab")), Feature("c", tuple("abcd"))]
    features = [kinds[at] for at in rng.integers(rng.choice([4, 8]), size=rng.integers(1, 4))]
    count = rng.integers(1, 22)
    codes = [rng.integers(feature.size, size=count) for feature in features]
    weights = rng.integers(4, size=count) if rng.random() < 0.4 else np.ones(count, np.int64)
    return table_of(features, codes, rng.integers(rng.integers(1, 5), size=count), weights)


def branches(table, rows, feature, cut):
    codes, intervals = table.codes[feature, rows], table.features[feature].intervals
    sides = np.where(codes < intervals, codes > cut, codes + 2)
    return [tuple(np.array(rows)[sides == side]) for side in np.unique(sides)]


def leaf_errors(table, rows):
    weights = np.bincount(table.labels[list(rows)], table.weights[list(rows)])
    return int(weights.sum() - weights.max())


def all_trees(table, depth, least_rows):
    """The fewest errors for each number of leaves and of questions."""

    @cache
    def best(rows, depth):
        found = {(1, 0): leaf_errors(table, rows)} if len(rows) >= least_rows else {}
        for at, feature in enumerate(table.features if depth else ()):
            for cut in range(feature.intervals - 1) if feature.is_number else [NONE]:
                if len(parts := branches(table, list(rows), at, cut)) > 1:
                    for trees in product(*(best(part, depth - 1).items() for part in parts)):
                        shapes, errors = zip(*trees, strict=True)
                        shape = sum(s[0] for s in shapes), 1 + sum(s[1] for s in shapes)
                        found[shape] = min(sum(errors), found.get(shape, 10**9))
        return found

    return best(tuple(range(len(table))), depth)


def measured(table, draft, rows, depth, least_rows):
    """A draft's leaves, questions and errors, from its questions alone."""
    assert depth >= 0
    if not draft.children:
        assert len(rows) >= least_rows
        return np.array([1, 0, leaf_errors(table, rows)])
    parts = branches(table, list(rows), draft.feature, draft.cut)
    assert len(parts) > 1
    pairs = zip(draft.children, parts, strict=True)
    below = (measured(table, child, part, depth - 1, least_rows) for (_, child), part in pairs)
    return sum(below, np.array([0, 1, 0]))


def solved(table, depth, below, least_rows=1, budget=None, **options):
    rows = np.arange(len(table), dtype=np.int32)
    job, budget = Job(depth, np.array(below), **options), budget or Budget(Deadline())
    with ThreadPoolExecutor(job.workers) as pool:
        workers = search.SortedSearch(table, rows, least_rows, budget).workers(job)
        found = [draft for part in pool.map(call, workers) for draft in part]
    return [measured(table, draft, rows, depth, least_rows) for draft in found]


def check_jobs(rng, table, depth):
    least = int(rng.choice([1, 1, 2, 3]))
    expected = [(*shape, errors) for shape, errors in all_trees(table, depth, least).items()]
    workers = int(rng.integers(1, 3))
    for prices in (Prices(), Prices(2, 1, 0), Prices(1, 2, 1), Prices(100, 1, 1)):
        found = solved(table, depth, [10**6], least, prices=prices, workers=workers)
        each = [prices.leaf, prices.question, prices.error]
        costs = [min((np.dot(t, each) for t in ts), default=None) for ts in (found, expected)]
        assert costs[0] == costs[1]
    cap = int(rng.integers(1, 9))
    for counts_nodes, below in product((False, True), ([999] * 30, [0] * cap + [999])):
        found = solved(table, depth, below, least, counts_nodes=counts_nodes, workers=workers)
        for size in np.flatnonzero(below):
            errors = [
                min((t[2] for t in trees if t[0] + counts_nodes * t[1] <= size), default=None)
                for trees in (found, expected)
            ]
            assert errors[0] == errors[1]


@pytest.mark.parametrize("seed", range(80))
def test_jobs_agree_with_every_tree(seed):
    rng = np.random.default_rng(seed)
    check_jobs(rng, random_table(rng), int(rng.integers(1, 5)))


@pytest.mark.parametrize("seed", range(40))
def test_jobs_on_a_growing_core_agree_with_every_tree(seed, monkeypatch):
    monkeypatch.setattr(search, "FEWEST_ROWS_FOR_CORE", 0)
    monkeypatch.setattr(search, "MOST_ERRORS_FOR_CORE", 1e30)
    rng, features = np.random.default_rng(seed), [number(8), number(4), Feature("c", tuple("ab"))]
    codes = [rng.integers(feature.size, size=40) for feature in features]
    labels = rng.integers(rng.choice([2, 3, 12]), size=40)
    weights = rng.integers(4, size=40) if seed % 3 == 0 else np.ones(40, np.int64)
    check_jobs(rng, table_of(features, codes, labels, weights), 3 + seed % 2)


@pytest.mark.parametrize("classes", [2, 4])
def test_repeated_rows_count_as_weights_past_narrow_lanes(classes):
    rng, features = np.random.default_rng(classes), [number(40), number(40), number(5, MISSING)]
    codes = np.array([rng.integers(feature.size, size=300) for feature in features])
    labels, ones = rng.integers(classes, size=300), np.ones(300, np.int64)
    repeated = table_of(features, codes.repeat(120, 1), labels.repeat(120), ones.repeat(120))
    tables = table_of(features, codes, labels, ones), repeated
    few, many = (solved(table, 3, [10**6])[0][2] for table in tables)
    assert many == 120 * few > 0


def test_a_cutoff_that_a_race_has_raised_does_not_lose_the_best_tree():
    best, worse = (Trees(np.array([cost]), np.array([[1, cost]])) for cost in (10, 20))
    njit(lambda *arguments: offer(*arguments))(worse, best, np.array([30]), 0)
    assert (best.costs.tolist(), best.nodes.tolist()) == ([10], [[1, 10]])


def test_a_stopped_search_and_a_full_one_return_no_proof():
    table = table_of([number(4)], [range(4)], [0, 1, 0, 1], [1] * 4)
    deadline = Deadline()
    with pytest.raises(OutOfRoom):
        solved(table, 3, [9], budget=Budget(deadline, memory=100))
    deadline.stop(Stop.TIME_LIMIT)
    [leaf] = solved(table, 3, [9], budget=Budget(deadline))
    assert leaf.tolist() == [1, 0, 2]
