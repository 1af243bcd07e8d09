"""The bounds that take no search, each against brute force and on the shape that it is for."""

from fractions import Fraction
from itertools import combinations, product
from math import prod
from random import Random

import numpy as np
import pytest

from exactree.checker.trees import checker_for
from exactree.engines.greedy import bounds, tables
from exactree.engines.greedy.grids import grid_of
from exactree.engines.symbolic.subcubes import shallowest_tree
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run
from exactree_models.costs import Cost, Goal
from exactree_models.expansion import expand
from exactree_models.listing import list_table
from exactree_models.table import Table
from tests import oracle
from tests.strategies import random_system, random_table

PROVERS = [bounds.prove_by_answers, bounds.prove_by_grid, bounds.prove_by_long_paths]


def priced(table, rng):
    return table.priced({name: rng.choice([0, 1, 2, 7, Fraction(5, 2)]) for name in table.names})


def full_table(rng, numbers=(["1", "2"], ["1", "?"], ["1", "2", "3"], ["1", "2", "?"])):
    """Every combination of values, in any order."""
    domains = [rng.choice(["a", "ab", "ab", "abc", *numbers]) for _ in range(rng.randint(1, 3))]
    rows = list(product(*domains))
    rng.shuffle(rows)
    names = [f"f{at}" for at in range(len(domains))]
    decisions = rng.choice(["pq", "ppppq", "pqr"])
    numeric = [name for name, domain in zip(names, domains, strict=True) if domain[0] == "1"]
    return priced(Table(rows, [rng.choice(decisions) for _ in rows], names, numeric=numeric), rng)


def rewritten_table(rng):
    """Most combinations of values, with columns that are copied, reversed, shuffled or constant."""
    domains = [rng.choice(["12", "12", "123", "1234", "12?"]) for _ in range(rng.randint(1, 3))]
    rows = rng.sample(list(product(*domains)), k=prod(map(len, domains)))[:16]
    rows = rows[: max(2, len(rows) - rng.choice([0, 0, 1, 3]))]
    for _ in range(2):
        at = rng.randrange(len(domains))
        renamed = dict(zip("1234?", rng.choice(["1234?", "4321?", "2413?", "11111"]), strict=True))
        rows = [(*row, renamed[row[at]]) for row in rows]
    names = [f"f{at}" for at in range(len(rows[0]))]
    numeric = [name for name in names if rng.random() < 0.6]
    decisions = rng.choice(["pq", "ppppq", "pqr"])
    return priced(Table(rows, [rng.choice(decisions) for _ in rows], names, numeric=numeric), rng)


def sparse_table(rng):
    rows = [[rng.choice("0000012") for _ in range(6)] for _ in range(8)]
    table = Table(
        rows,
        [rng.choice("ppqrstuv") for _ in rows],
        list("abcdef"),
        numeric=["a", "b"],
        conflicts=rng.choice(["set", "any"]),
        weights=[rng.randint(1, 9) for _ in rows],
    )
    return priced(table, rng)


def any_table(rng):
    return random_table(rng, max_rows=10, priced=True)


def proved(prove, table, cost, caps=None):
    run = Run(Goal(Cost(cost), caps or {}), checker_for(table), Deadline())
    prove(list_table(table), run)
    return run


@pytest.mark.parametrize("cost", oracle.COSTS)
@pytest.mark.parametrize("draw", [full_table, rewritten_table, sparse_table, any_table])
def test_no_bound_exceeds_the_optimum(draw, cost):
    for seed in range(60):
        table = draw(Random(seed))
        (least,) = oracle.optimum(table, cost)
        for prove in PROVERS:
            assert proved(prove, table, cost).lower <= least, (seed, prove)
            assert not proved(prove, table, "depth", {Cost(cost): least}).infeasible, (seed, prove)


def test_no_bound_exceeds_the_optimum_of_a_rule_system():
    for seed in range(60):
        system = random_system(Random(seed), features=3, numbers=0.5)
        for cost in (Cost.DEPTH, Cost.LEAVES, Cost.NODES):
            run = Run(Goal(cost), checker_for(system), Deadline())
            for prove in PROVERS:
                prove(expand(system), run)
            assert run.lower <= oracle.least(system, cost), (seed, cost)


def test_the_table_of_subcubes_gives_a_tree_of_least_depth():
    for seed in range(80):
        table = full_table(Random(seed), numbers=[["1", "2"]])
        listing = list_table(table)
        if grid := grid_of(listing):
            tree, depth = shallowest_tree(grid.listing, grid.labels, Deadline())
            verdict = checker_for(table)(tree)
            assert verdict.valid
            assert (depth,) == (verdict.costs[Cost.DEPTH],) == oracle.optimum(table, "depth")


@pytest.mark.parametrize(
    ("cost", "least"),
    [
        ("depth", 199),
        ("nodes", 399),
        ("leaves", 200),
        ("cost", 199),
        ("average-depth", Fraction(199 * 202, 400)),
        ("average-cost", Fraction(199 * 202, 400)),
    ],
)
def test_a_shuffled_identity_table_needs_no_search(cost, least):
    rng = np.random.default_rng(0)
    cells = np.eye(200, dtype=int)[rng.permutation(200)] ^ rng.integers(0, 2, 200)
    table = Table(np.where(cells, "yes", "no").tolist(), list(range(200)))
    run = proved(tables.start, table, cost)
    assert run.lower == run.upper == least


@pytest.fixture(scope="module")
def connectivity():
    """Every graph on 6 vertices as a row of 15 edges, and whether it is connected."""
    cells = np.array(list(product((0, 1), repeat=15)))
    is_reached = np.tile(np.arange(6) == 0, (len(cells), 1))
    for _ in range(5):
        for edge, ends in enumerate(map(list, combinations(range(6), 2))):
            is_reached[:, ends] |= (cells[:, edge] & is_reached[:, ends].any(axis=1))[:, None] > 0
    return cells, is_reached.all(axis=1).astype(int)


@pytest.mark.parametrize("sign", [1, -1, 0], ids=["copied", "negated", "constant"])
def test_a_column_that_says_nothing_new_keeps_the_degree_bound(connectivity, sign):
    cells, is_connected = connectivity
    table = Table(np.column_stack([1 + sign * cells[:, 3], cells]), is_connected)
    assert proved(bounds.prove_by_grid, table, "depth").lower == 15


def test_a_few_absent_rows_keep_the_degree_bound(connectivity):
    cells, is_connected = connectivity
    rows = np.random.default_rng(0).permutation(len(cells))[50:]
    table = Table(cells[rows], is_connected[rows])
    assert proved(bounds.prove_by_grid, table, "depth").lower == 15


def test_a_row_is_not_counted_on_where_it_is_absent():
    """AND has full degree, but without its one true row no question is needed."""
    cells = list(product((0, 1), repeat=7))[:-1]
    assert proved(bounds.prove_by_grid, Table(cells, [0] * len(cells)), "depth").lower == 0


def test_one_odd_row_among_the_unit_rows_needs_every_question():
    table = Table(np.eye(101, 100, dtype=int), ["some"] * 100 + ["none"])
    run = proved(tables.start, table, "depth")
    assert run.lower == run.upper == 100


@pytest.mark.parametrize("measure", tables.MEASURES)
def test_tallying_only_the_rare_cells_gives_the_same_tree(measure, monkeypatch):
    rng = np.random.default_rng(1)
    cells = rng.choice(3, (300, 80), p=[0.02, 0.96, 0.02])
    listing = list_table(Table(cells, rng.integers(0, 4, 300)))
    sparse = tables.greedy_tree(listing, measure, Deadline())
    monkeypatch.setattr(tables, "RARE", 0)
    dense = tables.greedy_tree(listing, measure, Deadline())
    if measure == "pairs":  # Whole numbers, whose ties fall alike in any order of adding.
        assert sparse.stored == dense.stored
    assert sparse.stored[sparse.roots[0]].feature == dense.stored[dense.roots[0]].feature
