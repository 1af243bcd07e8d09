import numpy as np
import pytest

import exactree
from exactree.api.goals import new_run
from exactree.engines.errors import drafts, engine, team
from exactree.engines.errors.equal_rows import certain_errors
from exactree.engines.errors.jobs import Prices
from exactree.engines.errors.polish import Polisher
from exactree.engines.greedy import errors as greedy
from exactree.runtime.deadline import Deadline
from exactree_models.costs import Cost, Goal
from exactree_models.labelled_rows import LabelledRows


def hidden_parity():
    """A greedy tree finds the first bit, but not the parity of two bits on either side of it."""
    bits = np.random.default_rng(0).integers(0, 2, (400, 14))
    return exactree.Table(bits, 2 * bits[:, 0] + (bits[:, 1] ^ bits[:, 2]))


@pytest.mark.parametrize("spare", [None, 0])
def test_polishing_finds_what_greed_misses(spare):
    table = hidden_parity()
    rows = LabelledRows.of(table)
    run = new_run(table, Goal(Cost.ERRORS, {Cost.DEPTH: 3}, allows_errors=True), Deadline())
    greedy.start(rows, run)
    workers = team.Team(rows, run)
    start = drafts.of_tree(rows, workers.rows, run.best.strategy)
    polished = Polisher(workers, run.deadline, 2, Prices(), spare).below(start, 3)
    assert polished.errors < start.errors == run.upper
    assert spare is None or polished.leaves <= start.leaves
    assert run.offer(drafts.as_tree(rows, polished)).costs[Cost.ERRORS] == polished.errors


@pytest.mark.parametrize("options", [{}, {"max_leaves": 9}, {"leaf_price": 1.5}, {"min_leaf": 4}])
def test_polishing_between_depths_keeps_the_optimum(options, monkeypatch):
    cells = np.random.default_rng(1).integers(0, 2, (150, 9))
    table = exactree.Table(cells[:, 1:], cells[:, 0])
    direct = exactree.solve(table, "errors", max_depth=5, **options)
    monkeypatch.setattr(engine, "LITTLE_WORK", 0)
    monkeypatch.setattr(engine, "MUCH_WORK", 0)
    stepwise = exactree.solve(table, "errors", max_depth=5, **options)
    assert (stepwise.status, stepwise.value) == ("optimal", direct.value)


def test_equal_rows_are_found_past_the_digits_of_one_key():
    cells = np.zeros((4, 130), int)
    cells[3], cells[2, -1] = 1, 1
    table = exactree.Table(cells, "abca", weights=[5, 3, 7, 1])
    assert certain_errors(LabelledRows.of(table)) == 3


@pytest.mark.parametrize("depth", [3, 12])
def test_a_run_with_no_time_has_the_greedy_tree(depth):
    cells = np.random.default_rng(2).random((200, 3))
    table = exactree.Table(cells, cells.sum(axis=1) > 1.5)
    stopped = exactree.solve(table, "errors", max_depth=depth, time_limit=0)
    greedy_errors = exactree.solve(table, "errors", max_depth=depth, engine="greedy").errors
    assert stopped.errors <= greedy_errors
