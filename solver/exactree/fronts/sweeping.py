"""Each subtable's front of undominated cost vectors, from its children's fronts.

Every cost grows with the costs of the subtrees, so a tree on the front can be made of subtrees
that are on theirs. An open subtable counts as the least that any tree for it could cost. The
root's front is thus a lower bound, and exact where its trees reach no open subtable.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.bits import Integers, is_set, kernel
from exactree.subtables.layout import (
    INFINITE,
    NO_ANSWER,
    UNLISTED,
    Graph,
    Literals,
    end_of_question,
)

NO_STEP = -1
STOPPED, POINTS_FULL, SCRATCH_FULL = 1, 2, 3


class Axes(NamedTuple):
    """The costs as whole numbers, each an entry of every array."""

    #: questions × axes: what a question adds.
    charge: Integers
    leaf: Integers
    #: The least cost of a subtable that needs a question.
    least: Integers
    cap: Integers
    #: Whether it is the largest over the branches, and not their sum.
    worst: NDArray[np.bool_]
    #: Whether `charge` and `least` count once per unit of weight.
    weighted: NDArray[np.bool_]
    #: Whether a feature is charged only the first time on a path.
    priced: NDArray[np.bool_]


class Fronts(NamedTuple):
    #: A subtable's front is points[span[0]:span[1]], by rising first axis.
    span: Integers
    #: For each subtable, the least on each axis alone.
    ideal: Integers
    points: Integers
    #: How many points are in use, and why the sweep last returned early.
    state: Integers


class Scratch(NamedTuple):
    """A row of a front here has one more entry than there are axes: the last step that made it."""

    front: Integers
    #: Two fronts, of the branches joined so far and of one branch more.
    partial: Integers
    #: (edge, index in `points` of the child's point, the step before).
    steps: Integers
    point: Integers
    charge: Integers


@kernel(inline=True)
def _at_most(front: Integers, index: int, point: Integers) -> bool:
    holds = True
    for axis in range(len(point) - 1):
        holds &= front[index, axis] <= point[axis]
    return holds


@kernel(inline=True)
def _is_useless(axes: Axes, front: Integers, count: int, point: Integers) -> bool:
    """Whether a point is past a cap, or no better than one on the front."""
    for axis in range(len(axes.cap)):
        if point[axis] > axes.cap[axis]:
            return True
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if front[middle, 0] <= point[0] else (low, middle)
    # On two axes the second falls as the first rises, so only the nearest point can dominate.
    farthest = max(low - 1, 0) if len(axes.cap) <= 2 else 0
    while low > farthest and not _at_most(front, low - 1, point):
        low -= 1
    return low > farthest


@kernel()
def _insert(front: Integers, count: int, point: Integers) -> int:
    """Adds a point that is not useless, drops those that it dominates, and returns the count."""
    kept = 0
    for index in range(count):
        survives = False
        for axis in range(len(point) - 1):
            survives |= front[index, axis] < point[axis]
        for entry in range(len(point)):
            front[kept, entry] = front[index, entry]
        kept += survives
    place = kept
    while place and front[place - 1, 0] > point[0]:
        for entry in range(len(point)):
            front[place, entry] = front[place - 1, entry]
        place -= 1
    for entry in range(len(point)):
        front[place, entry] = point[entry]
    return kept + 1


@kernel(inline=True)
def _join(worst: bool, joined: int, branch: int, charge: int) -> int:
    """The cost with one more branch. Before the first branch it is the question's charge."""
    return max(joined, branch + charge) if worst else min(joined + branch, INFINITE)


@kernel(inline=True)
def _solve(
    literals: Literals,
    graph: Graph,
    axes: Axes,
    fronts: Fronts,
    scratch: Scratch,
    subtable: int,
    stop: Integers,
) -> int:
    """Puts the front in `scratch.front`. Returns its length, or minus the reason for giving up."""
    point, charge, step_entry = scratch.point, scratch.charge, len(axes.cap)
    weight, count, steps = graph.weight[subtable], 0, 0
    if graph.first[subtable] == UNLISTED:
        for axis in range(len(charge)):
            least = axes.least[axis] * (weight if axes.weighted[axis] else 1)
            point[axis] = least if graph.answer[subtable] == NO_ANSWER else axes.leaf[axis]
        point[step_entry] = NO_STEP
        return 0 if _is_useless(axes, scratch.front, 0, point) else _insert(scratch.front, 0, point)
    end, last = graph.first[subtable], graph.last[subtable]
    while end < last:
        start, end = end, end_of_question(literals, graph, end, last)
        question = literals.question[graph.literal[start]]
        bit = literals.paid_bit[question]
        paid = bit >= 0 and (graph.keys[subtable, bit >> 6] & 1 << (bit & 63)) != 0
        for axis in range(len(charge)):
            due = 0 if paid and axes.priced[axis] else axes.charge[question, axis]
            due *= weight if axes.weighted[axis] else 1
            charge[axis], ideal = due, due
            for edge in range(start, end):
                ideal = _join(axes.worst[axis], ideal, fronts.ideal[graph.child[edge], axis], due)
            point[axis] = ideal
        if _is_useless(axes, scratch.front, count, point):
            continue
        side, joined = 0, 1
        for axis in range(len(charge)):
            scratch.partial[side, 0, axis] = charge[axis]
        scratch.partial[side, 0, step_entry] = NO_STEP
        for edge in range(start, end):
            before, after, made = scratch.partial[side], scratch.partial[1 - side], 0
            for branch in range(
                fronts.span[graph.child[edge], 0], fronts.span[graph.child[edge], 1]
            ):
                if is_set(stop):
                    return -STOPPED
                for index in range(joined):
                    for axis in range(len(charge)):
                        point[axis] = _join(
                            axes.worst[axis],
                            before[index, axis],
                            fronts.points[branch, axis],
                            charge[axis],
                        )
                    if _is_useless(axes, after, made, point):
                        continue
                    # Every point in the scratch has a step of its own, so this guards them all.
                    if steps == len(scratch.steps):
                        return -SCRATCH_FULL
                    scratch.steps[steps, 0], scratch.steps[steps, 1] = edge, branch
                    scratch.steps[steps, 2], point[step_entry] = before[index, step_entry], steps
                    steps += 1
                    made = _insert(after, made, point)
            side, joined = 1 - side, made
        for index in range(joined):
            if not _is_useless(axes, scratch.front, count, scratch.partial[side, index]):
                count = _insert(scratch.front, count, scratch.partial[side, index])
    return count


@kernel()
def sweep(
    literals: Literals,
    graph: Graph,
    axes: Axes,
    fronts: Fronts,
    scratch: Scratch,
    subtables: Integers,
    keep: bool,
    stop: Integers,
) -> int:
    """Solves `subtables` in turn, and returns how many were done. The last stays in `scratch`."""
    for done, subtable in enumerate(subtables):
        count = _solve(literals, graph, axes, fronts, scratch, subtable, stop)
        start = fronts.state[0]
        if count < 0 or (keep and start + count > len(fronts.points)):
            fronts.state[1] = -count if count < 0 else POINTS_FULL
            return done
        if keep:
            fronts.span[subtable, 0], fronts.span[subtable, 1] = start, start + count
            fronts.state[0] += count
            for axis in range(len(axes.cap)):
                ideal = INFINITE
                for index in range(count):
                    fronts.points[start + index, axis] = scratch.front[index, axis]
                    ideal = min(ideal, scratch.front[index, axis])
                fronts.ideal[subtable, axis] = ideal
    return len(subtables)
