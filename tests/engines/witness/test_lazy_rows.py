from random import Random

import numpy as np
import pytest

import exactree
from exactree.engines.witness import lazy_rows, workers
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
