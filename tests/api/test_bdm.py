from itertools import compress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree import Table, bdm
from tests.engines.reducts.samples import random_table, stop_at_check
from tests.oracle import KINDS, all_reducts, papers_matrix
from tests.strategies import spread, symbol_tables

PAPERS = ("bdmr", "ibdmr", "dfa")


def as_sets(result):
    return [set(compress(result.attributes, row)) for row in result.matrix]


def entries(result):
    """The rows with all their columns, from the pairs behind them."""
    rows = [[result.problem.row(row - 1) for row in pair] for pair in result.pairs]
    return [frozenset(name for name in one if one[name] != other[name]) for one, other in rows]


@pytest.mark.parametrize(
    ("algorithm", "matrix"),
    [
        ("bdmr", [[0, 1, 1], [0, 1, 1], [1, 0, 0]]),
        ("dfa", [[0, 1, 1], [0, 1, 1], [1, 0, 0]]),
        ("ibdmr", [[1, 0, 0], [0, 1, 1], [0, 1, 1]]),
        ("auto", [[1, 0, 0], [0, 1, 1]]),
    ],
)
def test_example_1(instances, algorithm, matrix):
    result = bdm(instances / "reducts" / "example-1.csv", algorithm=algorithm)
    assert result.matrix.astype(int).tolist() == matrix
    assert (result.attributes, result.empty_columns) == (("a2", "a3", "a4"), ("a1",))


@pytest.mark.parametrize("algorithm", PAPERS)
@given(symbol_tables())
def test_the_papers_algorithms_match_their_pseudocode(algorithm, table):
    rows, columns = papers_matrix(table, sort=algorithm == "ibdmr")
    result = bdm(table, algorithm=algorithm)
    assert list(result.attributes) == columns
    assert as_sets(result) == [row & set(columns) for row in rows]


@given(symbol_tables(), st.sampled_from([6, 64, 65, 129]), st.randoms(use_true_random=True))
def test_the_default_also_merges_equal_rows(table, width, random):
    rows, columns = papers_matrix(table)
    result = bdm(spread(table, width, random))
    assert list(result.attributes) == columns
    assert set(entries(result)) == set(map(frozenset, rows))
    assert result.rows == len(set(map(frozenset, rows)))


@pytest.mark.parametrize("algorithm", ["auto", *PAPERS])
@given(symbol_tables(), st.sampled_from(KINDS))
def test_each_kinds_reducts_meet_all_rows_and_need_each_attribute(algorithm, table, kind):
    rows = entries(bdm(table, algorithm=algorithm, preserve=kind))
    for names in map(set, all_reducts(table, kind)):
        assert all(row & names for row in rows)
        assert all(any(row & names == {name} for row in rows) for name in names)


@pytest.mark.parametrize(
    ("rows", "width", "values"), [(300, 12, 2), (400, 14, 3), (130, 70, 2), (260, 6, 400)]
)
def test_streaming_agrees_with_the_automaton_on_larger_tables(rows, width, values):
    random = np.random.default_rng(rows)
    cells = random.integers(values, size=(rows, width)) * (random.random((rows, width)) < 0.7)
    table = Table(cells, random.integers(3, size=rows))
    fast, slow = bdm(table), bdm(table, algorithm="dfa")
    assert sorted(map(sorted, entries(fast))) == sorted(map(sorted, set(entries(slow))))
    assert fast.attributes == slow.attributes


@pytest.mark.parametrize("algorithm", ["auto", *PAPERS])
def test_a_stopped_run_has_no_matrix(algorithm, tmp_path, monkeypatch):
    stop_at_check(monkeypatch, 2)
    result = bdm(random_table(100, 30), algorithm=algorithm, out=tmp_path / "matrix.csv")
    assert (result.rows, result.columns, result.stopped) == (None, None, "time-limit")
    assert not list(tmp_path.iterdir())


def test_a_matrix_past_the_memory_cap_stops():
    assert bdm(random_table(500, 60, 4), memory=1).stopped == "memory-limit"


@pytest.mark.parametrize("algorithm", ["auto", *PAPERS])
@pytest.mark.parametrize("table", [Table([[1, 2]], "a"), Table([[], []], "ab")])
def test_nothing_to_tell_apart(table, algorithm):
    result = bdm(table, algorithm=algorithm)
    assert (result.rows, result.columns) == (0, 0)


def test_rules_have_no_matrix():
    with pytest.raises(exactree.InputError, match="need a table"):
        bdm(exactree.RuleSystem([exactree.Rule({"a": 1}, "x")]))
