"""Everything that the search over ranges reads and writes."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from numba import types

from exactree.engines.box_pool import HIGH, BoxPool
from exactree.engines.even_cuts import CodedRows
from exactree.engines.witness.state import KernelPrices, ProofLog, TierScale
from exactree.runtime.pointers import Cube, Matrix, ShortMatrix, ShortVector, Vector, numba_type

# The columns of `path` after those of the open branch. A node's best question, where its ranges
# end, where its reasons end, and what proves the witness of a node that has returned.
BEST_FEATURE, BEST_CUT, RANGES_END, CITED_END, REASON, PATH_COLUMNS = range(HIGH + 1, HIGH + 7)
#: The column of a plan after those of `plans`.
PLANNED_CUT = 3
# A question's branches, if it is on a number. Each code of a category has its own.
BELOW, ABOVE, MISSING = range(3)
# A range's columns: a bound on each of those branches that holds for all its cuts, and then these.
# Its branches together cost at least FLOOR, and its trees at least TOTAL. HINT is a cut that is
# likely to start a good tree, or NONE. Of equal TOTALs, the one with the least HARDNESS is tried.
IS_MISSING_EXACT, ASKED, FIRST, LAST, FLOOR, TOTAL, HINT, HARDNESS, RANGE_COLUMNS = range(3, 12)
# A branch's columns. Its bound holds for the cuts from or up to REACH.
BOUND, IS_EXACT, SIZE, SHARE, REACH, BRANCH_COLUMNS = range(6)
# The columns of what the pool and the cache know of a witness. The pool has only the first three.
KNOWN_BOUND, KNOWN_BUDGET, KNOWN_REASON, KNOWN_FEATURE, KNOWN_CUT, KNOWN_COLUMNS = range(6)


class TableFacts(NamedTuple):
    #: [feature]: how many of its codes thresholds are put between, and its questions' branches.
    intervals: ShortVector
    arities: Vector
    #: The answers that will do for a label, and whether different labels always conflict.
    choice_starts: Vector
    choices: Vector
    strict: int
    weights: Vector
    #: The weights in a coarser unit, rounded down, so that their sum fits a lane.
    coarse_weights: ShortVector
    coarse_unit: int


class RangeMemory(NamedTuple):
    pool: BoxPool
    #: [tier, slot]: what is known of the pool's witnesses.
    pooled: Cube
    scale: TierScale
    #: [entry]: the box around a node's rows, its witness, and what is known of that.
    cached_nodes: ShortMatrix
    cached_witnesses: ShortMatrix
    cached: Matrix


class RangeState(NamedTuple):
    #: Each row is padded to whole vectors.
    table: CodedRows
    facts: TableFacts
    #: These go by feature, where those of the search over bitsets go by question.
    prices: KernelPrices
    memory: RangeMemory
    #: Every row once. A node's rows are a slice of its parent's.
    rows: ShortVector
    #: [level]: the path to the node, the box around its rows, and its witness so far.
    path: Matrix
    boxes: ShortMatrix
    witnesses: ShortMatrix
    #: [level]: a box. No cut below a feature's least code or from its greatest on can start a tree.
    unstruck: ShortMatrix
    #: The open ranges of each node of the path in turn, and [level]: the one that it is trying.
    ranges: Matrix
    tried: Matrix
    #: [level, branch] of that range.
    branches: Cube
    #: Scratch for a box, or for three vectors.
    spare: ShortVector
    #: Its `cited` has one row, with the reasons of each node of the path in turn.
    log: ProofLog
    control: Vector
    #: As in `plans`, but with a feature as a question's label. Its cut is in a further column.
    plan: Matrix
    deadline: Vector


# What kernels take in place of a RangeState: `at[0]` is the RangeState.
At: TypeAlias = Sequence[RangeState]
AT = types.CPointer(numba_type(RangeState))
