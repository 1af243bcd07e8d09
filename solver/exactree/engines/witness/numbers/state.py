"""Everything that the search over boxes reads and writes.

A box has two *sides* for each feature, in neighbouring lanes: its greatest rank, and minus its
least. So `side ^ 1` is the opposite side, a box lies inside another if none of its lanes is
greater, and the box around two has the greater of each lane.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from exactree.runtime.pointers import Matrix, Vector, numba_type

Box: TypeAlias = NDArray[np.int16]
Boxes: TypeAlias = Annotated[NDArray[np.int16], types.int16[:, ::1]]
BoxCube: TypeAlias = Annotated[NDArray[np.int16], types.int16[:, :, ::1]]

LANES = 32
#: Ranks are below this, so that a lane can hold the difference of two.
MOST_ROWS = 2**15 - 2
NONE, ABORTED = -1, -2
#: The tier of the witnesses that need one leaf. They are the rows, in the order of their labels.
ROWS = 1
# The entries of BoxSearch.control. TOP is the level at which the attempt began. A node's first side
# is the one after LAST_SIDE, which differs between threads so that they spread out.
EFFORT, SPENT, VISITS, LAST_SIDE, TOP, CONTROLS = range(6)


class TieredBoxes(NamedTuple):
    """The witnesses, in a tier for each bound. All threads add to it, and none removes."""

    #: [slot, side], and the same as [side, slot].
    boxes: Boxes
    columns: Boxes
    #: [tier]: the first of its words of 64 slots, and the slot past its last witness.
    starts: Vector
    ends: Vector
    threads: int
    lock: Vector
    halt: Vector


class BoxStack(NamedTuple):
    """The first index is the level. Level 0 has everything, and the root is level 1."""

    #: The node has what its parent has up to this limit on this side.
    sides: Vector
    limits: Vector
    #: [level, word]: the slots inside the node.
    inside: Matrix
    #: The number of the visit to the node, and [level, tier]: the visit that `inside` is for.
    visits: Vector
    inside_for: Matrix
    #: The node's witness so far, and [level, branch]: those of one question's branches.
    witnesses: Boxes
    branch_witnesses: BoxCube
    branch_bounds: Matrix
    is_exact: Matrix
    #: [level, side]: the greatest threshold that is still open on that side, and the bound of the
    #: far branch for all the open ones. The bound is 0 until the feature is first tried.
    frontiers: Matrix
    far_bounds: Matrix
    #: [level]: the side and the limit of the first question of the node's best tree.
    chosen: Matrix


class BoxSearch(NamedTuple):
    """A tree costs 1 for each leaf, and `node` for each question."""

    node: int
    #: [feature]: how many branches its questions have. Past 2, each has the rank of its number.
    arities: Vector
    #: [slot]: a row's label.
    labels: Vector
    pool: TieredBoxes
    stack: BoxStack
    #: [tier]: the slot past the last that this thread has put in `inside`.
    indexed: Vector
    #: The hash of a node's rows and their least cost, in the place that the hash gives.
    solved: Matrix
    control: Vector
    deadline: Vector


# What kernels take in place of a BoxSearch: `at[0]` is the BoxSearch.
At: TypeAlias = Sequence[BoxSearch]
AT = types.CPointer(numba_type(BoxSearch))
