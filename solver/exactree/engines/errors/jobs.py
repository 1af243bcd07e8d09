"""What the engine asks of a search, and the memory that it allows.

A question has a branch for each of its outcomes that some row of the node has, and at least two.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from exactree.runtime.budget import OutOfRoom
from exactree.runtime.kernels import Integers
from exactree.runtime.vectors import aligned_zeros

#: In place of a question, a cut or a class.
NONE = -1
#: More than any tree costs. The sum of a few of these still fits a word.
UNREACHED = 2**59


class Prices(NamedTuple):
    """A tree costs `error` for each unit of weight that it gets wrong, plus its nodes' prices."""

    error: int = 1
    leaf: int = 0
    question: int = 0

    def fit(self, weight: int, leaves: int) -> bool:
        """Whether trees of at most this weight and so many leaves stay far below UNREACHED."""
        return self.error * (weight + 1) + 2 * (self.leaf + 1) * leaves < UNREACHED // 4


class Job(NamedTuple):
    """Asks for the cheapest tree for a search's rows, or for the cheapest of each size.

    Its workers run at once. Together they return a cheapest tree for each entry of `below` that
    some tree beats, and maybe others. Once the deadline has stopped, they return the best so far.
    """

    depth: int
    #: Only trees that cost less than this are wanted. With one entry, they may have any size.
    #: Otherwise entry s is for the trees of at most size s, and is 0 if none of them is wanted.
    #: Some entry is above 0.
    below: Integers
    #: Only a job of any size has other prices than these.
    prices: Prices = Prices()
    #: Whether size is the number of nodes. Otherwise it is the number of leaves.
    counts_nodes: bool = False
    workers: int = 1


class Room:
    """Makes arrays, and raises `OutOfRoom` before they pass a number of bytes."""

    def __init__(self, size: float) -> None:
        self.left = size

    def zeros(self, *shape: int, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        self._take(shape, dtype)
        return np.zeros(shape, dtype)

    def vectors(self, *shape: int, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        """As `zeros`, but aligned."""
        self._take(shape, dtype)
        return aligned_zeros(shape, dtype)

    def _take(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.left -= math.prod(shape) * np.dtype(dtype).itemsize
        if self.left < 0:
            raise OutOfRoom
