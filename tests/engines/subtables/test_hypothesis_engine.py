import csv
from functools import cache
from itertools import product
from math import log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import generate, read
from exactree.checker.trees import checker_for
from exactree.engines.subtables import hypothesis_engine as engine
from exactree.engines.subtables import hypothesis_greedy as greedy
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal, Queries
from exactree_models.errors import InputError
from exactree_models.listing import list_table
from exactree_models.table import Table
from tests.oracle import right_answers, table_rows
from tests.strategies import tables

small_tables = tables(max_rows=12, max_features=4, max_values=3, numbers=False)
kinds = st.sampled_from(list(Queries))
sums = st.sampled_from([Cost.NODES, Cost.LEAVES])


def brute_force(table, queries, summed):
    """For a cap on depth, the least nodes or leaves. It tries every hypothesis, one by one."""
    rows, answers = table_rows(table), right_answers(table)
    right = dict(zip(rows, answers, strict=True))
    columns = range(len(table.features))
    everything = list(product(*(feature.values for feature in table.features)))
    guesses = {"attributes": [], "hypotheses": everything, "both": everything}.get(queries, rows)

    @cache
    def least(left, depth):
        if set.intersection(*(right[row] for row in left)):
            return 1
        parts = [
            {row[i]: frozenset(other for other in left if other[i] == row[i]) for row in left}
            for i in columns
        ]
        options = []
        if queries in ("attributes", "both", "both-proper"):
            options += [list(part.values()) for part in parts]
        for guess in guesses:
            replies = [part for i in columns for v, part in parts[i].items() if v != guess[i]]
            options.append(replies + [frozenset([guess])] * (guess in left))
        useful = [replies for replies in options if depth and left not in replies]
        totals = (sum(least(part, depth - 1) for part in replies) for replies in useful)
        return min(totals, default=float("inf")) + (summed is Cost.NODES)

    return [least(frozenset(rows), depth) for depth in range(len(columns) + 1)]


def ran(table, queries, cost, caps=None, using=engine, **settings):
    goal = Goal(Cost(cost), caps or {}, queries=Queries(queries))
    run = Run(goal, checker_for(table), Deadline(), Settings(**settings))
    listing = list_table(table)
    assert using.supports(listing, goal)
    run.deadline.run(lambda: using.run(listing, run))
    return run


def optimum(*arguments):
    run = ran(*arguments)
    assert run.finished
    return run.upper


@settings(max_examples=200)
@given(small_tables, kinds, sums)
def test_optima_match_brute_force(table, queries, summed):
    by_depth = brute_force(table, queries, summed)
    assert optimum(table, queries, summed) == by_depth[-1]
    assert optimum(table, queries, "depth") == by_depth.count(float("inf"))


@settings(max_examples=120)
@given(small_tables, kinds, sums, st.integers(0, 3), st.integers(-1, 3))
def test_caps_match_brute_force(table, queries, summed, deepest, slack):
    by_depth = brute_force(table, queries, summed)
    least = by_depth[: deepest + 1][-1]
    expected = None if least == float("inf") else least
    assert optimum(table, queries, summed, {Cost.DEPTH: deepest}) == expected
    most = by_depth[-1] + slack
    depth = next((depth for depth, least in enumerate(by_depth) if least <= most), None)
    assert optimum(table, queries, "depth", {summed: most}) == depth


def test_a_cap_past_64_bits_is_no_cap():
    assert optimum(generate("sorting", n=5), "hypotheses", "depth", {Cost.NODES: 10**30}) == 6


def test_one_hypothesis_decides_a_disjunction():
    rows = list(product((0, 1), repeat=6))
    table = Table(rows, [int(any(row)) for row in rows])
    assert [optimum(table, kind, "depth") for kind in ("attributes", "hypotheses")] == [6, 1]


@pytest.mark.parametrize(
    ("family", "n", "by_attributes", "by_hypotheses"),
    [("sorting", 4, 5, 4), ("sorting", 5, 7, 6), ("sorting", 6, 10, 9), ("monotone", 4, 10, 6)],
)
def test_published_depths(family, n, by_attributes, by_hypotheses):
    table = generate(family, n=n)
    assert optimum(table, "attributes", "depth") == by_attributes
    assert optimum(table, "both", "depth") == by_hypotheses


@pytest.mark.parametrize("name", ["hayes-roth", "soybean-small", "teeth", "zoo", "breast-cancer"])
def test_reference_values(reference_data, name):
    table = read(reference_data / "tables" / f"{name}.csv")
    rows = csv.DictReader((reference_data / "expected.csv").read_text().splitlines())
    rows = [r for r in rows if r["file"] == f"tables/{name}.csv" and "--queries" in r["command"]]
    assert len(rows) == 8
    for row in rows:
        _, _, queries, _, cost = row["command"].split()
        assert optimum(table, queries, cost) == int(row["expected"])


@given(small_tables, kinds, st.sampled_from(["depth", "nodes", "leaves"]))
def test_greedy_trees_are_valid_and_prove_nothing(table, queries, cost):
    run = ran(table, queries, cost, using=greedy)
    assert run.upper >= optimum(table, queries, cost)
    assert run.lower == int(cost != "depth")


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(2, 3))
def test_halving_keeps_its_guarantee(seed, rows, k):
    table = generate("random-table", seed=seed, rows=rows, n=7, k=k, decisions=1_000_000)
    assert ran(table, "hypotheses", "depth", using=greedy).upper <= log2(rows) + 1


def test_a_shallow_tree_is_proved_without_listing_every_subtable():
    assert optimum(generate("u3", n=200), "hypotheses", "depth") == 1


def test_millions_of_nodes_are_stored_as_a_few_thousand():
    tree = ran(generate("parity", n=8), "hypotheses", "nodes").best.strategy
    assert tree.nodes > 100_000
    assert len(tree.stored) < 300


def test_a_full_memory_leaves_true_bounds():
    table = generate("tic-tac-toe")
    run = ran(table, "both", "nodes", memory=2)
    assert run.deadline.reason is Stop.MEMORY_LIMIT
    assert 3 < run.lower < 244 <= run.upper


def test_a_run_that_is_cut_short_leaves_true_bounds():
    table = generate("planted-tree", rows=300, n=60, depth=5, decisions=32)
    run = ran(table, "both", "depth", memory=4)
    assert not run.infeasible
    assert run.lower <= 5


@pytest.mark.parametrize("using", [engine, greedy])
def test_a_wide_table_gets_a_tree_wherever_attributes_may_be_asked(using):
    table = generate("random-table", rows=300, n=300)
    run = ran(table, "both-proper", "depth", using=using, memory=1)
    assert run.deadline.reason is Stop.MEMORY_LIMIT
    assert run.upper >= run.lower


def test_thresholds_are_refused_with_the_remedy():
    table = Table([[0.5], [1.5]], "ab", ["kg"])
    with pytest.raises(InputError, match="--categorical kg"):
        ran(table, "both", "depth")


@pytest.mark.parametrize(
    "goal", [Goal(Cost.AVERAGE_DEPTH), Goal(Cost.COST), Goal(Cost.NODES, {Cost.LEAVES: 3})]
)
def test_other_goals_are_not_supported(goal):
    assert not engine.supports(list_table(generate("parity")), goal)
