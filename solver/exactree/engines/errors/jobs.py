"""What the engine asks of a search, and what it gets back.

A question has a branch for each of its outcomes that some row of the node has, and at least two.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.kernels import Integers

#: A tree in preorder, with a row (feature, cut) for each node. Codes up to the cut take the first
#: branch, the other intervals the next, and "missing" the last. A category's branches are in the
#: order of its codes. A leaf answers its heaviest class.
Sketch: TypeAlias = Integers
#: The feature of a leaf, and the cut of a leaf or a category.
NONE = -1
#: More than any tree costs. The sum of a few of these still fits a word.
UNREACHED = 2**59


class Prices(NamedTuple):
    """A tree costs `error` for each unit of weight that it gets wrong, plus its nodes' prices."""

    error: int = 1
    leaf: int = 0
    question: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    """Asks for the cheapest tree for some rows, or for the cheapest of each size."""

    #: Rising indices of rows.
    rows: NDArray[np.int32]
    depth: int
    #: Only trees that cost less than this are wanted. With one entry, they may have any size.
    #: Otherwise entry s is for the trees of at most size s, and is 0 if none of them is wanted.
    #: The workers share it, and may lower an entry to the cost of a tree that they will return.
    below: Integers
    #: Only a job of any size has other prices than these.
    prices: Prices = field(default_factory=Prices)
    #: Whether size is the number of nodes. Otherwise it is the number of leaves.
    counts_nodes: bool = False
    #: A counter, from which the workers may draw their parts of the job.
    tickets: Integers = field(default_factory=lambda: np.zeros(1, np.int64))
    workers: int = 1


class Search(Protocol):
    """An exact search on one table. What it learns in a job may speed up the next."""

    def solve(self, job: Job, worker: int, /) -> list[Sketch]:
        """One worker's part. The engine calls it at once in `job.workers` threads, from 0 up.

        Together they return a cheapest tree for each entry of `below` that some tree beats, and
        may return other trees too. Once the deadline has stopped, they return the best so far.
        """
