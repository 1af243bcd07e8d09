"""The plan of a forest: it reads the features in order, and stops once the vote is certain."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import int64, types
from numpy.typing import NDArray

from exactree.engines.diagram.construction import DiagramPlan
from exactree.engines.diagram.layout import CUT, BoundaryLayout
from exactree.engines.diagram.subproblems import wide
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import Matrix, ShortMatrix, Vector, numba_type
from exactree_models.forests import Forest
from exactree_models.rules import RuleSystem

FIRST_STEPS = 2**15
_OPEN = -1


class _Ballot(NamedTuple):
    trees: Vector
    votes: Annotated[NDArray[np.float64], types.float64[:, ::1]]
    #: codes × rules, with the levels' codes one after another.
    allowed: Annotated[NDArray[np.bool_], types.boolean[:, ::1]]
    #: For each level: its first row of `allowed`, its number of codes, and whether it has a guard.
    levels: Matrix
    #: For each level, the leaves that the box so far can reach.
    reachable: ShortMatrix
    totals: Annotated[NDArray[np.float64], types.float64[::1]]
    steps: Matrix
    #: Holds the number of steps.
    used: Vector
    stop: Vector


@helper(inline=True)
def _winner(ballot: _Ballot, leaves: NDArray[np.int32], tolerance: float) -> int:
    """The class that wins whichever of these leaves apply, or _OPEN."""
    trees, votes, totals = ballot.trees, ballot.votes, ballot.totals
    count, winner = trees[-1] + 1, 0
    for choice in range(len(totals)):
        total, tree = 0.0, -1
        for leaf in leaves:
            if trees[leaf] != tree:
                total, tree = total + votes[leaf, choice], trees[leaf]
        totals[choice] = total / count
        if totals[choice] > totals[winner]:
            winner = choice
    if len(leaves) == count:
        return winner
    # The winner must stay ahead of each rival even if every tree picks its worst leaf.
    for rival in range(len(totals)):
        lead, least, tree = 0.0, 0.0, -1
        for leaf in leaves:
            margin = votes[leaf, winner] - votes[leaf, rival]
            if trees[leaf] != tree:
                lead, least, tree = lead + least, margin, trees[leaf]
            least = min(least, margin)
        lead += least
        if rival != winner and (lead < tolerance or (lead == tolerance and rival < winner)):
            return _OPEN
    return winner


@kernel(int64(numba_type(_Ballot), int64, int64, types.float64))
def _plan(ballot: _Ballot, level: int, count: int, tolerance: float) -> int:
    leaves = ballot.reachable[level, :count]
    winner = _winner(ballot, leaves, tolerance)
    if winner != _OPEN:
        return winner
    row, codes = ballot.levels[level, 0], ballot.levels[level, 1]
    is_guarded = ballot.levels[level, 2]
    rest = part = _OPEN
    for code in range(codes - 1, -1, -1):
        is_new, kept, above = code == codes - 1, wide(0), part
        for leaf in leaves:
            is_new = (
                is_new or ballot.allowed[row + code, leaf] != ballot.allowed[row + code + 1, leaf]
            )
            ballot.reachable[level + 1, kept] = leaf
            kept += ballot.allowed[row + code, leaf]
        if is_new:
            part = _plan(ballot, level + 1, kept, tolerance)
        step: int = ballot.used[0]
        if step == len(ballot.steps) or is_set(ballot.stop):
            return 0
        if rest == _OPEN:
            rest = part
        elif part != (rest if is_guarded and not code else above):
            # Each level has one boundary fewer than it has codes.
            ballot.steps[step, 0], ballot.steps[step, 1] = row - level + code, part
            ballot.steps[step, 2], rest = rest, len(ballot.totals) + step
            ballot.used[0] += 1
    return rest


def plan_vote(
    system: RuleSystem, forest: Forest, layout: BoundaryLayout, deadline: Deadline, most_steps: int
) -> DiagramPlan:
    rows, levels = {}, []
    for number, level in enumerate(layout.levels):
        rows[level.index] = level.first + number, level.codes
        levels.append((level.first + number, len(level.codes), level.kind != CUT))
    allowed = np.ones((len(layout.boundaries) + len(levels), len(system.masks)), np.bool_)
    live = [rule for rule, length in enumerate(system.index.lengths) if length >= 0]
    for rule in live:
        deadline.check()
        for index, mask in system.masks[rule].items():
            row, codes = rows[index]
            allowed[row : row + len(codes), rule] = [mask >> code & 1 for code in codes]
    reachable = np.empty((len(levels) + 1, len(live)), np.int32)
    reachable[0] = live
    fixed = forest.trees, forest.votes, allowed, np.array(levels, np.int64).reshape(-1, 3)
    for room in (min(FIRST_STEPS, most_steps), most_steps):
        steps, used = np.empty((room, 3), np.int64), np.zeros(1, np.int64)
        ballot = _Ballot(
            *fixed, reachable, np.empty(len(forest.classes)), steps, used, deadline.flag
        )
        root = _plan(ballot, 0, len(live), forest.tolerance)
        deadline.check()
        if used[0] < room:
            return DiagramPlan(forest.classes, steps[: used[0]], root)
    raise OutOfRoom
