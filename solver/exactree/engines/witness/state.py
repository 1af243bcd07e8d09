"""Everything that a kernel reads and writes."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types

from exactree.engines.witness.space import RowSpace
from exactree.runtime.pointers import (
    Cube,
    Matrix,
    Scores,
    ShortMatrix,
    ShortVector,
    Vector,
    numba_type,
)

# What a kernel gives in place of a question.
NONE, LEAF, ABORTED = -1, -2, -3
# The cost of a tree that cannot exist. Sums are cut off here, far below overflow.
IMPOSSIBLE = 2**61
# The entries of SearchState.control.
# A WIDTH above 0 narrows the search, which then finds trees but proves nothing.
EFFORT, SPENT, WIDTH, TOO_DEEP, PLANNED, THREAD, RECEIVED, CONTROLS = range(8)
# A cache entry's columns. The masks of the questions held and asked follow them, and then, if the
# log is on, the reason for the lower bound.
HASH, SIZE, BUDGET, LOWER, UPPER, QUESTION, ANCHOR, MASKS = range(8)
WAYS = 2
LOCKS = 4096
# A message's columns. The questions that its witness holds follow them.
SENDER, SENT_BOUND, SENT_BUDGET, SENT_ANCHOR, SENT_HELD = range(5)
# The entries of SharedState.outbox_state.
OUTBOX_LOCK, SENT = range(2)
# The entries of ProofLog.state, the columns of its steps, and those of what a node has cited.
LOGGED_STEPS, IS_FULL = range(2)
LOGGED_END, LOGGED_KIND, LOGGED_BOUND, LOGGED_BUDGET = range(4)
COUNT, HAS_ALL_ROWS, REASONS = range(3)
# The kinds of logged step. The reasons of the second are conflicts: each a row, then its rivals.
BY_REASONS, BY_CONFLICTS = range(2)


class KernelPrices(NamedTuple):
    """A tree costs `leaf` per leaf, and per question `node` plus its rate times the rows' weight.

    Along each path, the steps of the questions must stay within a budget.
    """

    leaf: int
    node: int
    rates: Vector
    #: Whether any rate is above 0, the least rate, and the least weight of a row.
    weighted: int
    least_rate: int
    least_weight: int
    #: [labels]: the least sum of the depths of that many leaves, and the least cost of their nodes.
    least_depths: Vector
    least_sizes: Vector
    steps: Vector
    #: The distinct steps, rising, and [k, word]: the questions with one of the first k of them.
    distinct_steps: Vector
    within: Matrix


class NodeStack(NamedTuple):
    """The first index is the level: how many questions lead to the node."""

    rows: Matrix
    asked: Matrix
    #: The literal that leads to the node.
    literals: Vector
    #: The questions that are still to be tried.
    open: Matrix
    #: The node's witness.
    held: Matrix
    anchors: Vector
    #: If the log is on, what proves the witness of a node that has returned.
    reasons: Vector
    #: The hash and the number of the node's rows.
    hashes: Vector
    sizes: Vector
    #: The best question, or LEAF. While a tree is written out: its plan entry and next branch.
    chosen: Vector
    entries: Vector
    branches: Vector
    #: The witnesses of the pool that lie inside the node, and for how many tiers that is known.
    inside: Matrix
    inside_tiers: Vector
    #: [level, literal]: a guess at how hard a branch is, and 0 if no row takes it.
    hardness: Scores
    #: [level, question]: questions are tried by rising score.
    scores: Scores
    #: [level, literal]: a branch's bound from the witnesses that the node's own already includes.
    included: Matrix
    #: [level, branch]: the bound and the witness of each branch of one question.
    pending: Cube


class TierScale(NamedTuple):
    """A pool has so many tiers. They count a bound in units above the lowest."""

    tiers: int
    lowest: int
    unit: int


class WitnessPool(NamedTuple):
    """Recent witnesses, in a ring of slots for each tier of bounds."""

    #: [literal, word]: the slots whose witness lies within a branch.
    by_literal: Matrix
    held: Matrix
    anchors: Vector
    bounds: Vector
    budgets: Vector
    reasons: Vector
    cursors: Vector
    tier_words: int
    scale: TierScale


class LiteralTally(NamedTuple):
    """[literal]: scratch for counting the rows of one node."""

    counts: Vector
    sizes: Vector
    #: The sum over the labels of each one's count squared, or of its entropy term.
    terms: Vector
    labels: Vector
    weights: Vector
    #: [word]: the questions that some conflicting rows answer alike, and those worth keeping so.
    clash: Vector
    care: Vector
    #: The pool's slots that may strike the node's questions.
    slots: Vector


class SharedState(NamedTuple):
    """What the threads of one search have in common."""

    cache: Matrix
    locks: Vector
    #: Which questions of which nodes are being tried, so that threads spread out. Only a hint.
    busy: Vector
    #: A ring of the latest witnesses, which each thread copies into its own pool.
    outbox: Matrix
    outbox_state: Vector
    threads: int
    deadline: Vector
    halt: Vector


class ProofLog(NamedTuple):
    """Each witness with the reasons for it, for a search in one thread."""

    is_on: int
    #: Step 0 is blank. A step's reasons start where those of the step before it end.
    steps: Matrix
    reasons: ShortVector
    state: Vector
    #: [level]: the reasons for a node's witness so far.
    cited: ShortMatrix
    #: For each answer of the last conflict's row, a row that rejects it.
    rivals: Vector


NO_LOG = ProofLog(
    is_on=0,
    steps=np.zeros((1, 4), np.int64),
    reasons=np.zeros(1, np.int32),
    state=np.zeros(2, np.int64),
    cited=np.zeros((1, 1), np.int32),
    rivals=np.zeros(1, np.int64),
)


class KernelOutput(NamedTuple):
    """A bound, with a plan if it is below the target, and the nodes that it took."""

    bound: int
    plan: Matrix | None
    effort: int


class SearchState(NamedTuple):
    space: RowSpace
    prices: KernelPrices
    frames: NodeStack
    pool: WitnessPool
    tally: LiteralTally
    shared: SharedState
    log: ProofLog
    control: Vector
    plan: Matrix


# What kernels take in place of a SearchState: `at[0]` is the SearchState.
At: TypeAlias = Sequence[SearchState]
AT = types.CPointer(numba_type(SearchState))


def power_of_two_within(limit: int) -> int:
    return 1 << max(0, limit.bit_length() - 1)
