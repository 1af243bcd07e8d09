from itertools import compress, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactree
from exactree import Table, bdm
from exactree.engines.reducts.entries import minimal_places
from exactree.reducts import automata
from exactree.runtime.bitsets import pack
from exactree.runtime.deadline import Deadline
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


def test_the_automaton_gives_the_relation_of_any_two_lines():
    for p, q in product(product((0, 1), repeat=4), repeat=2):
        ones, others = (set(compress(range(4), line)) for line in (p, q))
        holds = ones >= others, ones <= others
        expected = {
            (True, True): automata.EQUAL,
            (True, False): automata.P_HOLDS_Q,
            (False, True): automata.Q_HOLDS_P,
            (False, False): automata.INCOMPARABLE,
        }[holds]
        assert automata.run_automaton(np.uint8(p), np.uint8(q)) == expected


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
def test_a_stopped_run_has_no_matrix(algorithm, tmp_path):
    random = np.random.default_rng(0)
    table = Table(random.integers(4, size=(5000, 60)), random.integers(2, size=5000))
    result = bdm(table, algorithm=algorithm, time_limit=0.1, out=tmp_path / "matrix.csv")
    assert (result.rows, result.columns, result.stopped) == (None, None, "time-limit")
    assert not list(tmp_path.iterdir())


def test_a_matrix_past_the_memory_cap_stops():
    random = np.random.default_rng(0)
    table = Table(random.integers(4, size=(500, 60)), random.integers(2, size=500))
    assert bdm(table, memory=1).stopped == "memory-limit"


@pytest.mark.parametrize("algorithm", ["auto", *PAPERS])
@pytest.mark.parametrize("table", [Table([[1, 2]], "a"), Table([[], []], "ab")])
def test_nothing_to_tell_apart(table, algorithm):
    result = bdm(table, algorithm=algorithm)
    assert (result.rows, result.columns) == (0, 0)


def test_rules_have_no_matrix():
    with pytest.raises(exactree.InputError, match="need a table"):
        bdm(exactree.RuleSystem([exactree.Rule({"a": 1}, "x")]))


@pytest.mark.parametrize(
    ("width", "spacing", "density"), [(20, 1, 0.6), (24, 7, 0.5), (40, 2, 0.2)]
)
def test_minimal_entries_of_a_long_list(width, spacing, density):
    cells = np.random.default_rng(width).random((3000, width)) < density
    cells = cells[cells.sum(axis=1) >= width * density - 2]
    distinct = np.unique(pack(cells))
    minimal = {entry for entry in distinct if np.count_nonzero(distinct & ~entry == 0) == 1}
    places = minimal_places(pack(cells.repeat(spacing, axis=1)).T, Deadline())
    assert sorted(pack(cells)[places, 0]) == sorted(minimal)
    assert (np.diff(cells[places].sum(axis=1)) >= 0).all()
