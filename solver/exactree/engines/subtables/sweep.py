"""Each subtable's front of undominated cost vectors, from its children's fronts.

Every cost grows with the costs of the subtrees, so a tree on the front can be made of subtrees
that are on theirs. Where errors are allowed, a subtable's own leaf competes with its questions.
An open subtable counts as the least that any tree for it could cost. The root's front is thus a
lower bound, and exact where its trees ask nothing in an open subtable.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.subtables.layout import (
    ANSWER,
    ERRORS,
    INFINITE,
    NO_ANSWER,
    UNLISTED,
    Literals,
    SubtableGraph,
    end_of_question,
    look_ahead,
)
from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import Integers, helper, is_set, kernel

NO_STEP = -1
STOPPED, POINTS_FULL, SCRATCH_FULL = 1, 2, 3
# The entries of `SweepQueue.state`.
DONE, QUEUED, POINTS, EDGES, REASON = range(5)
# The columns of `SubtableFronts.summary`.
START, END, IDEAL = range(3)


class CostAxes(NamedTuple):
    """The costs as whole numbers. Tuples fix their count, so that loops over them unroll."""

    #: questions × axes: what a question adds.
    charge: Integers
    leaf: tuple[int, ...]
    #: What a leaf adds for each unit of weight that it gets wrong.
    error: tuple[int, ...]
    #: The least cost of a subtable that needs a question.
    least: tuple[int, ...]
    cap: tuple[int, ...]
    #: Whether it is the largest over the branches, and not their sum.
    worst: tuple[bool, ...]
    #: Whether `charge` and `least` count once per unit of weight.
    weighted: tuple[bool, ...]
    #: Whether a feature is charged only the first time on a path.
    priced: tuple[bool, ...]
    #: What a question adds to a priced axis for each mark that it is the first to set.
    mark_prices: Integers


class SubtableFronts(NamedTuple):
    #: A subtable's front is points[START:END]. From IDEAL on comes the least on each axis alone.
    summary: Integers
    #: Each front is in the order of its first axis.
    points: Integers


class SweepQueue(NamedTuple):
    """A queue of subtables. To trace a tree, each comes with a point, and queues its children."""

    subtables: Integers
    state: Integers
    #: These are empty unless a tree is traced. The last three are as in a packed tree.
    points: Integers
    end: Integers
    literal: NDArray[np.int32]
    to: NDArray[np.int32]


class SweepScratch(NamedTuple):
    """A row of a front here has one more entry than there are axes: the last step that made it."""

    front: Integers
    #: Two fronts, of the branches joined so far and of one branch more.
    partial: Integers
    #: (edge, index in `points` of the child's point, the step before).
    steps: Integers
    point: Integers
    charge: Integers


@helper(inline=True)
def _at_most(axes: CostAxes, front: Integers, index: int, point: Integers) -> bool:
    holds = True
    for axis in range(len(axes.cap)):
        holds &= front[index, axis] <= point[axis]
    return holds


@helper(inline=True)
def _is_useless(axes: CostAxes, front: Integers, count: int, point: Integers) -> bool:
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
    while low > farthest and not _at_most(axes, front, low - 1, point):
        low -= 1
    return low > farthest


@helper(inline=True)
def _insert(axes: CostAxes, front: Integers, count: int, point: Integers) -> int:
    """Adds a point that is not useless, drops those that it dominates, and returns the count."""
    kept = 0
    for index in range(count):
        survives = False
        for axis in range(len(axes.cap)):
            survives |= front[index, axis] < point[axis]
        for entry in range(len(axes.cap) + 1):
            front[kept, entry] = front[index, entry]
        kept += survives
    place = kept
    while place and front[place - 1, 0] > point[0]:
        for entry in range(len(axes.cap) + 1):
            front[place, entry] = front[place - 1, entry]
        place -= 1
    for entry in range(len(axes.cap) + 1):
        front[place, entry] = point[entry]
    return kept + 1


@helper(inline=True)
def _join(worst: bool, joined: int, branch: int, charge: int) -> int:
    """The cost with one more branch. Before the first branch it is the question's charge."""
    return max(joined, branch + charge) if worst else min(joined + branch, INFINITE)


@helper(inline=True)
def _add(axes: CostAxes, front: Integers, count: int, point: Integers) -> int:
    return count if _is_useless(axes, front, count, point) else _insert(axes, front, count, point)


@helper(inline=True)
def _own_leaf(graph: SubtableGraph, subtable: int) -> tuple[int, int]:
    """A subtable's answer and errors as a leaf. NO_ANSWER if it may be none."""
    if graph.own_leaf.shape[1]:
        return graph.own_leaf[subtable, ANSWER], graph.own_leaf[subtable, ERRORS]
    return graph.answer[subtable], 0


@helper(inline=True)
def _setups_due(
    literals: Literals, graph: SubtableGraph, axes: CostAxes, subtable: int, question: int
) -> int:
    due, mark_words = 0, literals.sets.shape[1]
    for word in range(mark_words):
        marks = graph.keys[subtable, graph.keys.shape[1] - mark_words + word]
        new = literals.sets[question, word] & ~marks
        while new:
            due += axes.mark_prices[64 * word + lowest_bit(new)]
            new = without_lowest(new)
    return due


@helper(inline=True)
def _solve(
    literals: Literals,
    graph: SubtableGraph,
    axes: CostAxes,
    fronts: SubtableFronts,
    scratch: SweepScratch,
    subtable: int,
    tracing: bool,
    stop: Integers,
) -> int:
    """Puts the front in `scratch.front`. Returns its length, or minus the reason for giving up."""
    point, charge, summary = scratch.point, scratch.charge, fronts.summary
    weight, step_entry, count, steps = graph.weight[subtable], len(axes.cap), 0, 0
    end, last = graph.first[subtable], graph.last[subtable]
    answer, errors = _own_leaf(graph, subtable)
    if answer != NO_ANSWER:
        for axis in range(len(axes.cap)):
            point[axis] = axes.leaf[axis] + axes.error[axis] * errors
        count, steps = _add(axes, scratch.front, count, point), 1
    if end == UNLISTED and graph.answer[subtable] == NO_ANSWER:
        # Any other tree of an open subtable costs at least a question with two right leaves.
        for axis in range(len(axes.cap)):
            point[axis] = axes.least[axis] * (weight if axes.weighted[axis] else 1)
        return _add(axes, scratch.front, count, point)
    while end < last:
        start, end = end, end_of_question(literals, graph, end, last)
        question = literals.question[graph.literal[start]]
        bit = literals.paid_bit[question]
        paid = bit >= 0 and (graph.keys[subtable, bit >> 6] & 1 << (bit & 63)) != 0
        setups = _setups_due(literals, graph, axes, subtable, question)
        for axis in range(len(axes.cap)):
            due = 0 if paid and axes.priced[axis] else axes.charge[question, axis]
            due += setups * axes.priced[axis]
            charge[axis] = due * (weight if axes.weighted[axis] else 1)
            point[axis] = charge[axis]
        has_choices = tracing
        for edge in range(start, end):
            child = graph.child[edge]
            has_choices |= summary[child, END] - summary[child, START] != 1
            for axis in range(len(axes.cap)):
                ideal = summary[child, IDEAL + axis]
                point[axis] = _join(axes.worst[axis], point[axis], ideal, charge[axis])
        # No tree that starts with this question beats its children's least on each axis alone.
        if _is_useless(axes, scratch.front, count, point):
            continue
        # A front holds at most one point per step, so the room for steps guards all the scratch.
        steps += 1
        if steps >= len(scratch.steps):
            return -SCRATCH_FULL
        if not has_choices:
            count = _insert(axes, scratch.front, count, point)
            continue
        side, joined = 0, 1
        for axis in range(len(axes.cap)):
            scratch.partial[side, 0, axis] = charge[axis]
        scratch.partial[side, 0, step_entry] = NO_STEP
        for edge in range(start, end):
            before, after, made = scratch.partial[side], scratch.partial[1 - side], 0
            for branch in range(summary[graph.child[edge], START], summary[graph.child[edge], END]):
                if is_set(stop):
                    return -STOPPED
                for index in range(joined):
                    for axis in range(len(axes.cap)):
                        cost = fronts.points[branch, axis]
                        point[axis] = _join(
                            axes.worst[axis], before[index, axis], cost, charge[axis]
                        )
                    if _is_useless(axes, after, made, point):
                        continue
                    if steps == len(scratch.steps):
                        return -SCRATCH_FULL
                    scratch.steps[steps, 0], scratch.steps[steps, 1] = edge, branch
                    scratch.steps[steps, 2], point[step_entry] = before[index, step_entry], steps
                    steps += 1
                    made = _insert(axes, after, made, point)
            side, joined = 1 - side, made
        for index in range(joined):
            count = _add(axes, scratch.front, count, scratch.partial[side, index])
    return count


@helper(inline=True)
def _keep(
    axes: CostAxes, fronts: SubtableFronts, front: Integers, subtable: int, start: int
) -> None:
    fronts.summary[subtable, START], fronts.summary[subtable, END] = start, start + len(front)
    for axis in range(len(axes.cap)):
        ideal = INFINITE
        for index in range(len(front)):
            fronts.points[start + index, axis] = front[index, axis]
            ideal = min(ideal, front[index, axis])
        fronts.summary[subtable, IDEAL + axis] = ideal


@helper(inline=True)
def _trace(
    graph: SubtableGraph,
    axes: CostAxes,
    points: Integers,
    steps: Integers,
    last_step: int,
    work: SweepQueue,
) -> None:
    """Writes the question that a chain of steps stands for, and queues its children."""
    state, step = work.state, last_step
    while step != NO_STEP:
        state[EDGES] += 1
        step = steps[step, 2]
    work.end[state[DONE]], place, step = state[EDGES], state[EDGES], last_step
    while step != NO_STEP:
        edge, place = steps[step, 0], place - 1
        child = graph.child[edge]
        answer, errors = _own_leaf(graph, child)
        work.literal[place], work.to[place] = graph.literal[edge], ~answer
        is_leaf = answer != NO_ANSWER
        for axis in range(len(axes.cap)):
            is_leaf &= points[steps[step, 1], axis] == axes.leaf[axis] + axes.error[axis] * errors
        if not is_leaf:
            work.to[place] = state[QUEUED]
            work.subtables[state[QUEUED]], work.points[state[QUEUED]] = child, steps[step, 1]
            state[QUEUED] += 1
        step = steps[step, 2]


@kernel()
def sweep(
    literals: Literals,
    graph: SubtableGraph,
    axes: CostAxes,
    fronts: SubtableFronts,
    scratch: SweepScratch,
    work: SweepQueue,
    stop: Integers,
) -> None:
    """Solves the queue's subtables in turn, until it is empty or there is a REASON to return."""
    state, tracing = work.state, len(work.points) > 0
    while state[DONE] < state[QUEUED]:
        subtable = work.subtables[state[DONE]]
        look_ahead(graph, work.subtables, state[DONE])
        count = _solve(literals, graph, axes, fronts, scratch, subtable, tracing, stop)
        if count < 0 or is_set(stop):
            state[REASON] = -count if count < 0 else STOPPED
            return
        if tracing:
            index = work.points[state[DONE]] - fronts.summary[subtable, START]
            is_open = graph.first[subtable] == UNLISTED
            last_step = NO_STEP if is_open else scratch.front[index, -1]
            _trace(graph, axes, fronts.points, scratch.steps, last_step, work)
        elif state[POINTS] + count > len(fronts.points):
            state[REASON] = POINTS_FULL
            return
        else:
            _keep(axes, fronts, scratch.front[:count], subtable, state[POINTS])
            state[POINTS] += count
        state[DONE] += 1
