"""The primes of an answer: the boxes that miss `off`, and lie in no larger one that does.

It starts from the box of all inputs and takes away one box of `off` after the other. Each box that
meets it gives way to its largest pieces that do not, unless another box holds them already.
"""

from enum import IntEnum

import numpy as np

from exactree.engines.covers.boxes import (
    NONE,
    BoxSpace,
    avoid,
    intersect,
    join,
    meet,
    separator,
    sides,
    within,
)
from exactree.runtime.bitsets import copy
from exactree.runtime.budget import EFFORT_PER_TURN, Budget, Work
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

#: A step compares two boxes.
EFFORT_PER_STEP = 2e-9
# A box is held here, as it grows, and again by the search that follows.
COPIES = 3


class Kept(IntEnum):
    """Which primes are wanted. Where most inputs are free, the later kinds are far fewer."""

    ALL = 0
    #: Those that meet `on`.
    USEFUL = 1
    #: Of those that cover the same or less of `on`, only one, and shrunk to what it covers.
    TIGHT = 2


def primes(space: BoxSpace, on: Words, off: Words, kept: Kept, budget: Budget) -> Work[Words]:
    boxes, count, done = np.tile(space.full, (256, 1)), 1, 0
    scratch, per_step = boxes[:2].copy(), EFFORT_PER_STEP * (1 + len(space.full) / 2)
    flag = budget.deadline.flag
    while done < len(off):
        marks, steps = np.empty((4, len(boxes)), np.int64), int(EFFORT_PER_TURN / per_step)
        count, taken, left = _take_away(
            space, boxes, count, on, off[done:], int(kept), marks, scratch, steps, flag
        )
        budget.deadline.check()
        done += taken
        if left > 0 and done < len(off):
            budget.hold(2 * (COPIES * boxes.nbytes + marks.nbytes))
            boxes = np.vstack([boxes, boxes])
        yield (steps - left) * per_step
    return boxes[:count].copy()


@helper()
def _fit(space: BoxSpace, box: Words, on: Words, shrinks: bool, scratch: Words) -> bool:
    """Whether a box meets `on`. If it `shrinks`, that is to the hull of what it meets."""
    hull, part, is_met = scratch[0], scratch[1], False
    for at in range(len(on)):
        if meet(space, box, on[at]):
            if not shrinks:
                return True
            copy(on[at], part)
            intersect(space, part, box)
            if not is_met:
                copy(part, hull)
            join(space, hull, part)
            is_met = True
    if is_met:
        copy(hull, box)
    return is_met


@helper()
def _holder(space: BoxSpace, box: Words, boxes: Words, among: Integers) -> int:
    """The place in `among` of a box that holds this one, or its length. It is tried sooner next."""
    for at in range(len(among)):
        if within(space, box, boxes[among[at]]):
            among[at], among[at >> 1] = among[at >> 1], among[at]
            return at
    return len(among)


@helper()
def _admit(space: BoxSpace, boxes: Words, first: int, end: int) -> int:
    """Adds the box at `end` to those from `first`, of which none holds another. Returns the end."""
    new, kept = boxes[end], first
    for at in range(first, end):
        if within(space, new, boxes[at]):
            return end
    for at in range(first, end + 1):
        if at == end or not within(space, boxes[at], new):
            copy(boxes[at], boxes[kept])
            kept += 1
    return kept


@kernel()
def _take_away(
    space: BoxSpace,
    boxes: Words,
    count: int,
    on: Words,
    off: Words,
    kept: int,
    marks: Integers,
    scratch: Words,
    steps: int,
    flag: Integers,
) -> tuple[int, int, int]:
    """Returns the number of boxes, how many of `off` they miss, and the steps that are left.

    It ends early with steps left if `boxes` is too short.
    """
    is_tight = kept == Kept.TIGHT.value
    for taken in range(len(off)):
        if steps <= 0:
            return count, taken, steps
        # `hit` lists the boxes that meet the rival from its front, and the others from its back.
        rival, hit, near = off[taken], marks[0, :count], marks[1]
        neighbours, separators = marks[2], marks[3]
        hits = misses = adjacent = 0
        for at in range(count):
            feature = separator(space, boxes[at], rival)
            if feature == NONE:
                hit[hits] = at
                hits += 1
            else:
                misses += 1
                hit[count - misses], neighbours[adjacent], separators[adjacent] = at, at, feature
                adjacent += feature >= 0
        spent, end = count, count
        for feature in range(space.features if hits else 0):
            # A piece misses the rival on this feature alone, and so must a box that holds it.
            nears, first = 0, count if is_tight else end
            for at in range(adjacent):
                near[nears] = neighbours[at]
                nears += separators[at] == feature
            for at in hit[:hits]:
                for side in range(sides(space, feature)):
                    if end == len(boxes) or is_set(flag):
                        return count, taken, steps
                    piece = boxes[end]
                    copy(boxes[at], piece)
                    if not avoid(space, piece, rival, feature, side):
                        continue
                    tried = _holder(space, piece, boxes, near[:nears])
                    spent += 8 + tried
                    if tried < nears:
                        continue
                    spent += end - first + (len(on) if kept else 0)
                    if kept and not _fit(space, piece, on, is_tight, scratch):
                        continue
                    if is_tight:
                        tried = _holder(space, piece, boxes, hit[hits:])
                        spent += tried
                        if tried < misses:
                            continue
                    end = _admit(space, boxes, first, end)
        for at in hit[:hits][::-1]:
            end -= 1
            copy(boxes[end], boxes[at])
        count, steps = end, steps - spent
    return count, len(off), steps
