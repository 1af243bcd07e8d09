"""Checks a proof that no tree is within some caps. docs/algorithms/bound-proofs.md is the argument.

A *nogood* is a set of rows with a cap on each measure. It says that every tree which is right on
those rows exceeds one of the caps there. A step names rows and cites earlier nogoods, and derives
a nogood for the union of them all. `_follows` and `_may_fit` are the rule.
"""

from typing import NamedTuple

import numpy as np

from exactree.checker.problem_rows import COSTS, HUGE, Codes, Rows, in_whole_numbers
from exactree.runtime.bitsets import add, copy, count_common, fill, has
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bound_proofs import BoundClaim, Derivation
from exactree_models.problems import Problem

MOST_POINTS = 2**12
# The slots that no step can cite. Their boxes and caps are scratch for the step at hand.
OWN, QUESTION = -1, -2


class _Memory(NamedTuple):
    #: [measure]: its factor for each of `COSTS`.
    factors: Integers
    #: [slot]: a nogood. Of its rows, only the box around them and their common answers are kept.
    lows: Codes
    highs: Codes
    answers: Words
    caps: Integers
    #: The bits of the numbers that it takes as paid for. It holds wherever no others are.
    paid: Integers
    #: The rest is scratch. [row]: the last step that named it.
    seen: Integers
    #: [branch]: the weight of the named rows that take it, and the answers that they force.
    weights: Integers
    forced: Words
    #: Three times [point, measure]. Whatever a front is about costs at least one of its points.
    fronts: Integers


class _Step(NamedTuple):
    rows: Integers
    cited: Integers
    caps: Integers
    paid: int
    weight: int


def flaw(problem: Problem, claim: BoundClaim, proof: Derivation, budget: Budget) -> str | None:
    """Why the derivation does not prove the claim, or None if it does."""
    rows, allowed, largest = in_whole_numbers(problem, claim, set().union(*proof.measures), budget)
    factors = np.array([[each.get(cost, 0) for cost in COSTS] for each in proof.measures], object)
    if not 0 < len(factors) <= len(COSTS) or factors.min() < 0 or max(factors @ largest) >= HUGE:
        return "its measures do not suit it"

    # Each slot starts with a nogood that is true: on the first row, every cost is above -1.
    first = rows.codes[0], rows.codes[0], rows.answers[0], np.full(len(factors), -1), np.int64(0)
    budget.hold(held := proof.slots * sum(part.nbytes for part in first))
    slots = [np.repeat([part], proof.slots + 2, axis=0) for part in first]
    fronts = 3, 2 * MOST_POINTS, len(factors)
    scratch = len(rows.codes), rows.widest, (rows.widest, len(rows.answers[0])), fronts
    kept = _Memory(factors.astype(int), *slots, *(np.zeros(shape, np.int64) for shape in scratch))
    steps, last = 0, -1
    for block in proof.blocks:
        budget.hold(held + 8 * len(block))
        steps, last = _check(rows, kept, np.array(block, np.int64), steps, budget.deadline.flag)
        budget.deadline.check()
        if last < 0:
            return f"step {steps} does not follow"

    if last < 0 or kept.paid[last]:
        return "it does not end in a nogood for whole trees"
    is_enough = all(kept.caps[last] >= factors @ allowed)
    return None if is_enough else "its last step proves less than it claims"


@kernel()
def _check(rows: Rows, kept: _Memory, block: Integers, steps: int, stop: Words) -> tuple[int, int]:
    """Returns the number of the last step that it has read, and its slot, or -1 if it fails."""
    slot, slots, head = -1, len(kept.paid) - 2, 4 + len(kept.factors)
    while len(block):
        steps += 1
        if len(block) < head or is_set(stop):
            return steps, -1
        slot, paid, row_count, cited_count = block[:4]
        caps, named, rest = block[4:head], block[head:][:row_count], block[head:][row_count:]
        cited, block = rest[:cited_count], rest[cited_count:]
        is_whole = len(named) == row_count and len(cited) == cited_count and row_count + cited_count
        exist = _lie_in(named, 0, len(rows.codes)) and _lie_in(cited, 0, slots)
        if not (is_whole and exist and 0 <= slot < slots and _lie_in(caps, -HUGE, HUGE)):
            return steps, -1
        distinct = weight = 0
        for row in named:
            if kept.seen[row] != steps:  # A row that is named twice must not weigh twice.
                kept.seen[row], named[distinct] = steps, row
                distinct, weight = distinct + 1, weight + rows.weights[row]
        step = _Step(named[:distinct], cited, caps, paid, weight)
        if not _follows(rows, kept, step):
            return steps, -1
        copy(kept.lows[OWN], kept.lows[slot])
        copy(kept.highs[OWN], kept.highs[slot])
        copy(kept.answers[OWN], kept.answers[slot])
        copy(caps, kept.caps[slot])
        kept.paid[slot] = paid
    return steps, slot


@helper(inline=True)
def _unite(rows: Rows, kept: _Memory, step: _Step) -> None:
    """Puts the box and the common answers of all the step's rows in its own slot."""
    lows, highs, common = kept.lows[OWN], kept.highs[OWN], kept.answers[OWN]
    fill(lows, -1)  # The greatest code, since they are unsigned.
    fill(highs, 0)
    fill(common, -1)
    for row in step.rows:
        _stretch(lows, rows.codes[row], highs, rows.codes[row])
        np.bitwise_and(common, rows.answers[row], common)
    for slot in step.cited:
        _stretch(lows, kept.lows[slot], highs, kept.highs[slot])
        np.bitwise_and(common, kept.answers[slot], common)
    # Every cut tells a code with a branch to itself from any other, so the box spans them all.
    for column in range(len(lows)):
        spans_all = (lows[column] < highs[column]) & (highs[column] >= rows.ordered[column])
        lows[column] = 0 if spans_all else lows[column]


@helper(inline=True)
def _follows(rows: Rows, kept: _Memory, step: _Step) -> bool:
    """Whether neither a leaf nor a question that splits the rows starts a tree within the caps."""
    _unite(rows, kept, step)
    common, room = kept.answers[OWN], kept.caps[OWN]
    leaf_fits, question_fits = count_common(common, common) > 0, True
    for at, factors in enumerate(kept.factors):
        # The most that one branch may cost, beside the cheapest question and a leaf in another.
        room[at] = step.caps[at] - _cost(factors, 1, 1, rows.least_price, step.weight)
        leaf_fits &= _cost(factors, 1, 0, 0, 0) <= step.caps[at]
        question_fits &= _cost(factors, 1, 0, 0, 0) <= room[at]
    if leaf_fits or not question_fits:
        return not leaf_fits

    # A question must cut through the box, and through each nogood that needs more than the room.
    firsts, ends = kept.lows[QUESTION], kept.highs[QUESTION]
    copy(kept.lows[OWN], firsts)
    copy(kept.highs[OWN], ends)
    for slot in step.cited:
        holds = not (step.paid | rows.all_bits) & ~kept.paid[slot]  # Whichever number is asked.
        if holds and not _exceeds(room, kept.caps[slot]):
            _stretch(ends, kept.highs[slot], firsts, kept.lows[slot])
    for column in range(len(firsts)):
        cut, end, count = firsts[column], min(ends[column], rows.cuts[column]), 1
        while cut < end:  # The run of cuts doubles where it is refuted, and else halves.
            count = min(count, end - cut)
            if not _may_fit(rows, kept, step, column, cut, cut + count - 1):
                cut, count = cut + count, 2 * count
            elif not (count := count // 2):
                return False
    return True


@helper(inline=True)
def _may_fit(rows: Rows, kept: _Memory, step: _Step, column: int, cut: int, last: int) -> bool:
    """Whether a tree can fit, by what takes the same branch at each cut from `cut` to `last`."""
    branches, ordered, bit = rows.branches[column], rows.ordered[column], rows.bits[column]
    totals, costs, ways = kept.fronts[0], kept.fronts[1], kept.fronts[2, : len(step.caps)]
    room, limits = kept.caps[OWN], kept.caps[QUESTION]  # For one branch, and for all together.
    price = 0 if step.paid & bit else rows.prices[column]
    for at, factors in enumerate(kept.factors):
        totals[0, at], limits[at] = 0, step.caps[at] - _cost(factors, 0, 1, price, step.weight)
    for branch in range(branches):
        kept.weights[branch] = 0
        fill(kept.forced[branch], 0)
    for row in step.rows:
        branch = _branch(rows.codes[row, column], cut, ordered)
        if branch == _branch(rows.codes[row, column], last, ordered):
            kept.weights[branch] += rows.weights[row]
            add(kept.forced[branch], rows.forced[row])

    total_count = 1
    for branch in range(branches):
        forced, weight = kept.forced[branch], kept.weights[branch]
        is_reached = has(forced, 0) or branches == 2  # Answer 0 stands for a row with a choice.
        leaves = max(count_common(forced, forced) - has(forced, 0), is_reached)  # A leaf for each.
        questions = 1 + (leaves - 2) // (rows.widest - 1) if leaves > 1 else 0
        for at, factors in enumerate(kept.factors):
            costs[0, at] = _cost(factors, leaves, questions, rows.least_price, weight)
        count = int(not _exceeds(costs[0], room))
        for slot in step.cited:
            low, high = kept.lows[slot, column], kept.highs[slot, column]
            is_inside = _branch(low, last, ordered) == branch == _branch(high, cut, ordered)
            holds = not (step.paid | bit) & ~kept.paid[slot]
            if is_inside and holds:
                for at, cap in enumerate(kept.caps[slot]):  # The least ways to exceed it.
                    fill(ways[at], 0)
                    ways[at, at] = cap + 1
                count = _combine(kept, costs, count, ways, room, False)
        total_count = _combine(kept, totals, total_count, costs[:count], limits, True)
        if not total_count:
            return False
    return True


@helper(inline=True)
def _combine(
    kept: _Memory, front: Integers, size: int, others: Integers, limits: Integers, adds: bool
) -> int:
    """Joins each point with each of the others, within the limits. Returns the front's new size."""
    made, count = front[MOST_POINTS:], 0  # A front's second half is its scratch.
    for point in front[:size]:
        for other in others:
            for at, factors in enumerate(kept.factors):
                is_sum = adds and not (factors[0] or factors[1])  # Not for depth or cost.
                made[count, at] = point[at] + other[at] if is_sum else max(point[at], other[at])
            count = count if _exceeds(made[count], limits) else _admit(made, count)
    for at in range(count):
        copy(made[at], front[at])
    return count


@helper(inline=True)
def _admit(front: Integers, size: int) -> int:
    """Takes in the point after the front, and keeps only least points. Returns the new size."""
    point, count = front[size], 0
    for other in front[:size]:
        if not _exceeds(other, point):
            return size
        if _exceeds(point, other):
            copy(other, front[count])
            count += 1
    copy(point, front[count])
    if count + 1 < MOST_POINTS:
        return count + 1
    fill(front[0], 0)  # There is no room for more, and nothing costs less than 0.
    return 1


@helper(inline=True)
def _cost(factors: Integers, leaves: int, questions: int, price: int, weight: int) -> int:
    """A measure of so many nodes, whose first question has the price and is met by the weight."""
    depth, cost, nodes, per_leaf, average_depth, average_cost = factors
    first = depth + cost * price + (average_depth + average_cost * price) * weight
    return int(per_leaf * leaves + nodes * (leaves + questions) + (first if questions else 0))


@helper(inline=True)
def _branch(code: int, cut: int, ordered: int) -> int:
    """The first `ordered` codes take branch 0 or 1. Each later one has a branch to itself."""
    return int(code > cut if code < ordered else min(ordered, 2) + np.int64(code) - ordered)


@helper(inline=True)
def _stretch(lowered: Codes, down_to: Codes, raised: Codes, up_to: Codes) -> None:
    for column in range(len(lowered)):
        lowered[column] = min(lowered[column], down_to[column])
        raised[column] = max(raised[column], up_to[column])


@helper(inline=True)
def _lie_in(numbers: Integers, start: int, end: int) -> bool:
    lie_in = True
    for number in numbers:
        lie_in &= start <= number < end
    return lie_in


@helper(inline=True)
def _exceeds(costs: Integers, caps: Integers) -> bool:
    exceeds = False
    for at in range(len(caps)):
        exceeds |= costs[at] > caps[at]
    return exceeds
