"""Rows that no question tells apart."""

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.kernels import Integers
from exactree_models.labelled_rows import LabelledRows


def equal_rows(table: LabelledRows, rows: NDArray[np.int32]) -> tuple[NDArray[np.int32], Integers]:
    """One row of each group of equal rows, and each given row's group."""
    keys, span = np.zeros(len(rows), np.int64), 1
    sizes = [feature.size for feature in table.features]
    first = 0
    # A row's key has a digit for each feature. Keys are renumbered before they could overflow.
    while True:
        last, places = first, []
        scale = 1
        while last < len(sizes) and span * scale * sizes[last] < 2**63:
            places.append(scale)
            scale, last = scale * sizes[last], last + 1
        digits = np.einsum(
            "f,fr->r", np.array(places, np.int64), table.codes[first:last].take(rows, axis=1)
        )
        distinct, keys = np.unique(keys * scale + digits, return_inverse=True)
        span, first = len(distinct), last
        if first == len(sizes) or span == len(rows):
            break
    examples = np.empty(span, np.int32)
    examples[keys] = rows
    return examples, keys


def certain_errors(table: LabelledRows) -> int:
    """Equal rows share a leaf, so every tree gets all but their heaviest class wrong."""
    examples, groups = equal_rows(table, np.arange(len(table), dtype=np.int32))
    cells, cell_of = np.unique(groups * len(table.classes) + table.labels, return_inverse=True)
    weights, heaviest = np.zeros(len(cells), np.int64), np.zeros(len(examples), np.int64)
    np.add.at(weights, cell_of, table.weights)
    np.maximum.at(heaviest, cells // len(table.classes), weights)
    return int(weights.sum() - heaviest.sum())
