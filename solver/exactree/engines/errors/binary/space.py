"""The arrays of one worker's search."""

from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from exactree.engines.errors.binary.columns import Columns
from exactree.engines.errors.binary.paths import Paths
from exactree.runtime.kernels import Integers

#: The columns of `Space.frames`. TURN counts the branches of QUESTION that have been looked at.
KEY, WIDTH, QUESTION, TURN = range(4)
#: The last axis of `Space.choices`: a question, then the size and cost of each branch.
CHOICE_COLUMNS = 5


class Terms(NamedTuple):
    """What is searched for. A tree's *size* is its questions, or 0 if sizes are not told apart."""

    depth: int
    #: What a question adds to the size: 1 or 0.
    question_size: int
    error_price: int
    question_price: int
    classes: int
    least_rows: int
    #: Whether the two classes share a sheet.
    is_signed: int


class Space(NamedTuple):
    terms: Terms
    columns: Columns
    paths: Paths
    frames: Integers
    #: level × size. A node's trees of at most that size are wanted if they cost less than `below`.
    #: None costs less than `floors`, and the best so far has `costs` and `choices`.
    below: Integers
    floors: Integers
    costs: Integers
    choices: Integers
    #: level × side × size × question. No tree on that branch costs less than its low, and some
    #: tree costs its high.
    lows: Integers
    highs: Integers
    #: level × side × question: the branch's weight, and the part that every tree gets wrong.
    weights: Integers
    doomed: Integers
    #: level × question. The one of least rank is tried next.
    ranks: Integers
    #: The sheets of the node at level `counted[0]`, and those of one of its children.
    node_sheets: NDArray[Any]
    child_sheets: NDArray[Any]
    counted: Integers
    #: Room for each branch's key and merits, for a number per question, and for one per size.
    keys: Integers
    merits: Integers
    line: Integers
    values: Integers
    #: What the workers share: the root's `below`, its questions that are taken, and the stop flag.
    shared_below: Integers
    claims: Integers
    flag: Integers


#: Kernels hand on a pointer to the space, since a copy would cost more than their work.
SpacePointer: TypeAlias = Any
