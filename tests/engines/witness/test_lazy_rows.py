from random import Random

import numpy as np
import pytest

import exactree
from exactree.checker.trees import checker_for
from exactree.engines.witness import engine, lazy_rows, workers
from exactree.runtime.deadline import Deadline
from exactree.runtime.run import Run, Settings
from exactree_models.costs import Cost, Goal
from exactree_models.listing import list_table
from tests.oracle import optimum


@pytest.mark.parametrize(
    ("minimize", "values"), [("nodes", [7]), ("leaves,depth", [4, 2]), ("cost", [1])]
)
def test_numbers_that_all_differ_get_few_bitsets(minimize, values, monkeypatch):
    sizes, build_space = [0], workers.build_space

    def measured(*arguments):
        space, origins = build_space(*arguments)
        sizes.append(space.members.nbytes)
        return space, origins

    monkeypatch.setattr(workers, "build_space", measured)
    cells = np.random.default_rng(0).random((3000, 4))
    table = exactree.Table(cells, (cells[:, 0] < 0.5) ^ (cells[:, 1] < 0.4))
    result = exactree.solve(table, minimize)
    assert (result.status, [bounds.value for bounds in result.bounds]) == ("optimal", values)
    assert max(sizes) < 2**20  # Two for each threshold would take 9 MB.


def test_a_sample_keeps_the_question_that_parts_only_the_missing_numbers(monkeypatch):
    monkeypatch.setattr(lazy_rows, "is_needed", lambda objective: True)
    monkeypatch.setattr(lazy_rows, "FIRST_ROWS", 1)
    for seed in range(40):
        rng = Random(seed)
        cells = [[rng.choice(["?", *range(6)]) for _ in range(2)] for _ in range(10)]
        table = exactree.Table(
            cells, rng.choices("pq", k=10), numeric=["f1", "f2"], conflicts="majority"
        )
        assert (exactree.solve(table, "nodes").value,) == optimum(table, "nodes", {}), seed


def test_a_size_after_the_average_depth_needs_no_bitsets_of_the_whole_table(monkeypatch):
    monkeypatch.setattr(lazy_rows, "MOST_BYTES_FOR_AVERAGES", 0)
    cells = np.random.default_rng(0).random((3000, 4))
    table = exactree.Table(cells, (cells[:, 0] < 0.5) ^ (cells[:, 1] < 0.4))
    goal = Goal(Cost.NODES, {Cost.AVERAGE_DEPTH: 2}, settled=Cost.AVERAGE_DEPTH)
    listing = list_table(table)
    run = Run(goal, checker_for(table), Deadline(), Settings(memory=8))
    # As the first stage would, this leaves a tree within the cap.
    firsts = np.cumulative_sum([f.intervals - 1 for f in listing.features], include_initial=True)
    cuts = firsts[:2] + (cells[:, :2] < [0.5, 0.4]).sum(axis=0) - 1
    run.offer(listing.grow(lambda rows, path: int(cuts[len(path)])))
    engine.run(listing, run)
    assert (run.lower, run.upper) == (7, 7)
