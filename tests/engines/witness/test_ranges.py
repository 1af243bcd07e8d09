"""The search over ranges of thresholds. tests/differential compares it with brute force."""

import numpy as np
import pytest

import exactree
from exactree.engines.witness import objective
from exactree.engines.witness.ranges import worker
from exactree.engines.witness.refuting_rows import witness_rows
from exactree_models.costs import Cost
from exactree_models.listing import list_table

# A bitset for each threshold of `planted` would take 40 MB.
MEMORY = 8


def planted(**options):
    """Numbers that all differ. A third of the rows take one question, and the others two."""
    cells = np.random.default_rng(0).permuted(np.tile(np.arange(3600.0), (4, 1)), axis=1).T
    decisions = np.where(cells[:, 0] < 1200, 0, 1 + (cells[:, 1] < 1000))
    return exactree.Table(cells, decisions, **options)


@pytest.mark.parametrize(
    ("minimize", "values"),
    [
        ("average-depth", [5 / 3]),
        ("average-depth,nodes", [5 / 3, 5]),
        ("depth,average-depth", [2, 5 / 3]),
        ("nodes,leaves", [5, 3]),
        ("average-cost", [1]),
    ],
)
def test_a_threshold_takes_no_memory_even_for_a_certificate(minimize, values, monkeypatch):
    monkeypatch.setattr("exactree.api.certify.LARGE_TABLE_SHARE", 1)
    result = exactree.solve(planted(), minimize, certify=True, memory=MEMORY)
    assert (result.status, result.certified) == ("optimal", True)
    assert [float(bounds.value) for bounds in result.bounds] == values


def test_weights_whose_sum_overflows_a_lane(monkeypatch):
    rng = np.random.default_rng(1)
    cells, decisions = rng.random((24, 2)), rng.integers(0, 2, 24)
    table = exactree.Table(cells, decisions, weights=rng.integers(1, 2**40, 24).tolist())
    found = exactree.solve(table, "average-depth", certify=True)
    monkeypatch.setattr(objective, "FOR_AVERAGES", 10**9)
    assert (found.certified, found.value) == (True, exactree.solve(table, "average-depth").value)


def test_a_search_that_gets_too_deep_proves_nothing_of_it(monkeypatch):
    rng = np.random.default_rng(1)
    table = exactree.Table(rng.random((30, 3)), rng.integers(0, 2, 30))
    least = exactree.solve(table, "average-depth").value
    monkeypatch.setattr(worker, "MOST_LEVELS", 2)
    result = exactree.solve(table, "average-depth")
    assert (result.status, result.stopped) == ("feasible", "memory-limit")
    assert result.lower_bound < least


def test_refuting_rows_are_found_among_many_thresholds():
    assert len(witness_rows(list_table(planted()), {Cost.NODES: 4}, seconds=600)) == 3
