"""A greedy cover in the manner of Espresso, and inputs of which no two can share a rule."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.covers.boxes import (
    NO_RANGE,
    BoxSpace,
    assign,
    avoid,
    join,
    meet,
    separates,
    separator,
    side_of,
    within,
)
from exactree.runtime.bitsets import copy, highest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel


class Growth(NamedTuple):
    """What the rules of one answer must avoid, and the room in which one of them grows."""

    space: BoxSpace
    off: Words
    #: The rule cannot grow past this box. `rivals` lists what is left of `off` inside it.
    reach: Words
    rivals: Integers
    trial: Words
    flag: Integers


def growth(space: BoxSpace, off: Words, flag: Integers) -> Growth:
    reach, trial = np.empty((2, len(space.full)), np.int64)
    return Growth(space, off, reach, np.arange(len(off)), trial, flag)


@helper()
def _is_clear(room: Growth, box: Words, rivals: int) -> bool:
    """Whether a box meets none of the first rivals. One that it meets is tried sooner next time."""
    space, off, order = room.space, room.off, room.rivals
    for at in range(rivals):
        if meet(space, box, off[order[at]]):
            order[at], order[at >> 2] = order[at >> 2], order[at]
            return False
    return True


@helper()
def _confine(room: Growth, box: Words, rivals: int) -> int:
    """Bars from `reach` each rival that one feature alone keeps out, and lists the rest first."""
    space, off, order, reach, kept = room.space, room.off, room.rivals, room.reach, 0
    for at in range(rivals):
        rival = off[order[at]]
        if meet(space, reach, rival):
            feature = separator(space, box, rival)
            if feature >= 0:
                avoid(space, reach, rival, feature, side_of(space, box, rival, feature))
            else:
                order[at], order[kept] = order[kept], order[at]
                kept += 1
    return kept


@helper(inline=True)
def _distance(space: BoxSpace, box: Words, other: Words) -> int:
    """Roughly how much a box must grow to hold the other. It is 0 only if it holds it."""
    total = 0
    for word in range(len(space.guards)):
        total += popcount(other[word] & ~box[word])
    for word in range(len(space.guards), len(box)):
        total += 1 + highest_bit(max(other[word] - box[word], 0))
    return total


@helper()
def _expand(room: Growth, box: Words, on: Words, targets: Integers, distances: Integers) -> None:
    """Grows a box over as many of the targets as it can take, the nearest first."""
    space, reach, trial, count = room.space, room.reach, room.trial, len(targets)
    copy(space.full, reach)
    rivals = _confine(room, box, len(room.off))
    while count and not is_set(room.flag):
        kept, nearest = 0, 2**62
        for target in targets[:count]:
            far = _distance(space, box, on[target]) if within(space, on[target], reach) else 0
            if far:
                targets[kept], distances[kept], nearest = target, far, min(nearest, far)
                kept += 1
        count = 0
        for at in range(kept):
            target = on[targets[at]]
            if distances[at] > nearest + nearest // 4:
                targets[count] = targets[at]
                count += 1
            elif not within(space, target, box):
                copy(box, trial)
                join(space, trial, target)
                if within(space, trial, reach) and _is_clear(room, trial, rivals):
                    copy(trial, box)
                    rivals = _confine(room, box, rivals)


@kernel()
def cover(
    room: Growth,
    on: Words,
    waiting: Integers,
    seeds: Words,
    finishes: bool,
    rules: Words,
    scratch: Integers,
) -> tuple[int, int]:
    """Makes a rule of each seed, and if it `finishes` of each box of `on` that is still waiting.

    A seed shrinks to the waiting boxes that it holds, and grows again. So the seeds of a cover give
    one that is no larger. Returns the numbers of rules and of boxes that still wait.
    """
    space, made, left, seed = room.space, 0, len(waiting), 0
    while left and (finishes or seed < len(seeds)) and not is_set(room.flag):
        box, held = rules[made], 0
        if seed < len(seeds):
            for at in waiting[:left]:
                if within(space, on[at], seeds[seed]):
                    if not held:
                        copy(on[at], box)
                    join(space, box, on[at])
                    held += 1
            seed += 1
            if not held or not _is_clear(room, box, len(room.off)):
                continue
        else:
            copy(on[waiting[0]], box)
        copy(waiting[:left], scratch[0])
        _expand(room, box, on, scratch[0, :left], scratch[1])
        made, before, left = made + 1, left, 0
        for at in waiting[:before]:
            waiting[left] = at
            left += not within(space, on[at], box)
    return made, left


@helper()
def _keep_few_conditions(room: Growth, box: Words, tallies: Integers) -> None:
    """Keeps the condition that bars the most rivals, and so on until all are barred."""
    space, off, order, rivals = room.space, room.off, room.rivals, len(room.off)
    copy(box, room.trial)
    copy(space.full, box)
    while rivals and not is_set(room.flag):
        best = 0
        for feature in range(space.features):
            tallies[feature] = 0
            for at in range(0, rivals, 1 + rivals // 64):
                tallies[feature] += separates(space, room.trial, off[order[at]], feature)
            best = feature if tallies[feature] > tallies[best] else best
        assign(space, box, room.trial, best)
        before, rivals = rivals, 0
        for at in range(before):
            if meet(space, box, off[order[at]]):
                order[at], order[rivals] = order[rivals], order[at]
                rivals += 1


@kernel()
def widen(room: Growth, rules: Words, tallies: Integers) -> None:
    """Drops each rule's needless conditions, and then lets the others allow all that they can."""
    space, reach, trial = room.space, room.reach, room.trial
    for rule in range(len(rules)):
        box = rules[rule]
        _keep_few_conditions(room, box, tallies)
        is_stale = True
        for drops in (True, False):
            for feature in range(space.features):
                if is_set(room.flag):
                    return
                if is_stale:
                    copy(space.full, reach)
                    _confine(room, box, len(room.off))
                copy(box, trial)
                assign(space, trial, space.full if drops else reach, feature)
                is_stale = within(space, trial, reach) and not within(space, trial, box)
                for at in range(len(space.guards), len(box), 3):  # "Missing" alone is plainer.
                    is_stale &= drops or box[at] != NO_RANGE or trial[at] == NO_RANGE
                if is_stale:
                    copy(trial, box)


@kernel()
def keep_independent(room: Growth, points: Words, kept: NDArray[np.intp]) -> int:
    """Lists each point that can share a rule with none listed before it, and returns how many."""
    count = 0
    for at in range(len(points)):
        if is_set(room.flag):
            break
        for other in kept[:count]:
            copy(points[at], room.trial)
            join(room.space, room.trial, points[other])
            if _is_clear(room, room.trial, len(room.off)):
                break
        else:
            kept[count] = at
            count += 1
    return count
