import numpy as np
import pytest

from exactree.engines.reducts import matrix
from exactree.engines.reducts.matrix import minimal_places, undominated_columns
from exactree.runtime.bitsets import pack
from exactree.runtime.deadline import Deadline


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


def test_columns_are_compared_across_blocks_of_entries(monkeypatch):
    monkeypatch.setattr(matrix, "ENTRIES_PER_BLOCK", 2)
    cells = np.array([[1, 1, 1, 1], [0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]], bool)
    assert undominated_columns(pack(cells).T, 4, Deadline()).tolist() == [True, True, False, True]
