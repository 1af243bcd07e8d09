"""Checks a proof that no tree is within some caps. docs/algorithms/bound-proofs.md is the argument.

A *nogood* is a set of rows with a cap on each measure. It says that every tree which is right on
those rows exceeds one of the caps there. Of its rows it keeps only the *facts* that all of them
have: the answers that they share, and the branches that they all take. A step names rows and cites
earlier nogoods, and derives a nogood for the union of them all.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from exactree.checker.proof_steps import Step, next_step
from exactree.checker.statements import Measures, Statement
from exactree.runtime.bitsets import add, copy, count_common, fill, first_in_both, has, lowest_bit
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bound_proofs import Derivation

MOST_POINTS = 2**12


class _Nogoods(NamedTuple):
    facts: Words
    caps: Integers
    #: The bits of the numbers that are taken as paid for.
    paid: Integers


class _Scratch(NamedTuple):
    #: Facts of all the step's rows, and of the questions that are done with.
    common: Words
    closed: Words
    #: [fact]: how many named rows take that branch, their weight, and the answers that they force.
    rows: Integers
    weights: Integers
    answers: Words
    #: [measure]: the most that one branch may cost, and all of a question's branches together.
    room: Integers
    slack: Integers
    #: Three times [point, measure]. Whatever a front is about costs at least one of its points.
    fronts: Integers


def flaw(goal: Statement, proof: Derivation, budget: Budget) -> str | None:
    """Why the derivation does not prove the statement, or None if it does."""
    words, measures = goal.rows.facts.shape[1], len(goal.caps)
    held = goal.rows.facts.nbytes + 8 * proof.slots * (words + measures + 1)
    shapes: list[tuple[int, ...]] = [(words,), (words,), (64 * words,), (64 * words,)]
    shapes += [(64 * words, len(goal.rows.answers)), (measures,), (measures,)]
    shapes += [(3, MOST_POINTS, measures)]
    held += 8 * sum(map(prod, shapes))
    budget.hold(held)
    # A slot starts with a nogood that is true: on all the rows, every cost is above -1.
    facts = np.tile(np.bitwise_and.reduce(goal.rows.facts), (proof.slots, 1))
    kept = _Nogoods(facts, np.full((proof.slots, measures), -1), np.zeros(proof.slots, np.int64))
    work = _Scratch(*(np.zeros(shape, np.int64) for shape in shapes))
    steps, last, seen = 0, -1, np.zeros(len(goal.rows.facts), np.int64)
    for block in proof.blocks:
        budget.hold(held + 8 * len(block))
        numbers = np.array(block, np.int64)
        passed, last = _check_block(goal, kept, work, numbers, seen, budget.deadline.flag)
        budget.deadline.check()
        steps += passed
        if last < 0:
            return f"step {steps + 1} does not follow"
    if last < 0 or kept.paid[last]:
        return "it does not end in a nogood for whole trees"
    return "its last step proves less than it claims" if any(kept.caps[last] < goal.caps) else None


@kernel()
def _check_block(
    goal: Statement, kept: _Nogoods, work: _Scratch, block: Integers, seen: Words, stop: Words
) -> tuple[int, int]:
    """How many steps have passed, and the last one's slot, or -1 if the next has failed."""
    passed, slot = 0, -1
    while len(block):
        slot, step, block = next_step(block, len(goal.caps), len(kept.paid), seen)
        if slot < 0 or is_set(stop) or not _follows(goal, kept, work, step):
            return passed, -1
        copy(work.common, kept.facts[slot])
        copy(step.caps, kept.caps[slot])
        kept.paid[slot] = step.paid
        passed += 1
    return passed, slot


@helper(inline=True)
def _follows(goal: Statement, kept: _Nogoods, work: _Scratch, step: Step) -> bool:
    """Whether neither a leaf nor a question that splits the rows starts a tree within the caps."""
    questions, measures = goal.questions, goal.measures
    common, closed, room = work.common, work.closed, work.room
    for word in range(len(common)):
        common[word] = -1
        for row in step.rows:
            common[word] &= goal.rows.facts[row, word]
        for slot in step.cited:
            common[word] &= kept.facts[slot, word]
    if first_in_both(goal.rows.answers, common) >= 0 and not _exceeds(measures.leaf, step.caps):
        return False

    # The most that one branch may cost, beside the cheapest question and a leaf in another branch.
    for at in range(len(room)):
        cheapest = measures.node[at] + _charge(measures, at, questions.least_price, 0)
        room[at] = step.caps[at] - cheapest - measures.leaf[at]
    if _exceeds(measures.leaf, room):
        return True

    # Done with: a question that does not split the rows, or has a branch that needs more room.
    copy(common, closed)
    paid = step.paid | questions.all_bits
    for slot in step.cited:
        if _serves(kept, slot, paid) and not _exceeds(room, kept.caps[slot]):
            for word in range(len(closed)):
                closed[word] |= kept.facts[slot, word]
    if len(step.rows):
        _tally(goal, work, step.rows)
    for question in range(len(questions.starts) - 1):
        facts = range(questions.starts[question], questions.starts[question + 1])
        is_closed = False
        for fact in facts:
            is_closed |= has(closed, fact)
        if not is_closed and _may_fit(goal, kept, work, step, question, facts):
            return False
    return True


@helper(inline=True)
def _may_fit(
    goal: Statement, kept: _Nogoods, work: _Scratch, step: Step, question: int, facts: range
) -> bool:
    """Whether a tree that starts with the question can exceed each nogood inside its branches."""
    measures, bit = goal.measures, goal.questions.bits[question]
    price, weight = 0 if step.paid & bit else goal.questions.prices[question], 0
    # The fronts of the branches so far and of the next one, and room to build another.
    totals, costs, spare = work.fronts[0], work.fronts[1], work.fronts[2]
    fill(totals[0], 0)
    total_count = 1
    for fact in facts:
        weight += _least_costs(goal, work, step, fact, len(facts), costs[0])
        count = _admit(costs, 0, work.room)
        for slot in step.cited:
            if has(kept.facts[slot], fact) and _serves(kept, slot, step.paid | bit):
                count = _exceeding(costs[:count], kept.caps[slot], work.room, spare)
                costs, spare = spare, costs
        for at, cap in enumerate(step.caps):
            work.slack[at] = cap - measures.node[at] - _charge(measures, at, price, weight)
        total_count = _joined(totals[:total_count], costs[:count], measures, work.slack, spare)
        totals, spare = spare, totals
        if not total_count:
            return False
    return True


@helper(inline=True)
def _exceeding(points: Integers, caps: Integers, limits: Integers, front: Integers) -> int:
    """Raises each point past each one of the caps in turn. Returns the size of their front."""
    size = 0
    for point in points:
        for at, cap in enumerate(caps):
            copy(point, front[size])
            front[size, at] = max(point[at], cap + 1)
            size = _admit(front, size, limits)
    return size


@helper(inline=True)
def _joined(
    firsts: Integers, seconds: Integers, measures: Measures, limits: Integers, front: Integers
) -> int:
    """Puts each two points together as branches. Returns the size of their front."""
    size = 0
    for first in firsts:
        for second in seconds:
            for at, adds in enumerate(measures.adds):
                front[size, at] = first[at] + second[at] if adds else max(first[at], second[at])
            size = _admit(front, size, limits)
    return size


@helper(inline=True)
def _admit(front: Integers, size: int, limits: Integers) -> int:
    """Takes in the point after the front if it is within the limits. Returns the new size."""
    point, kept = front[size], 0
    if _exceeds(point, limits):
        return size
    for other in front[:size]:
        if not _exceeds(other, point):
            return size
    for other in front[:size]:
        if _exceeds(point, other):
            copy(other, front[kept])
            kept += 1
    copy(point, front[kept])
    if kept + 1 < len(front):
        return kept + 1
    fill(front[0], 0)  # There is no room for more, and nothing costs less than 0.
    return 1


@helper(inline=True)
def _tally(goal: Statement, work: _Scratch, rows: Integers) -> None:
    """Counts each row in every branch that it takes, unless that is done with."""
    fill(work.rows, 0)
    for row in rows:
        weight, answer = goal.rows.weights[row], goal.rows.forced[row]
        for word in range(len(work.closed)):
            left = goal.rows.facts[row, word] & ~work.closed[word]
            while left:
                fact, left = 64 * word + lowest_bit(left), left & (left - 1)
                if not work.rows[fact]:
                    work.weights[fact] = 0
                    fill(work.answers[fact], 0)
                work.rows[fact] += 1
                work.weights[fact] += weight
                if answer >= 0:
                    add(work.answers[fact], answer)


@helper(inline=True)
def _least_costs(
    goal: Statement, work: _Scratch, step: Step, fact: int, branches: int, lower: Integers
) -> int:
    """Sets what a branch costs at least by the named rows in it, and returns their weight."""
    measures, questions = goal.measures, goal.questions
    # If a question that splits the rows has just two branches, each has a leaf.
    weight, leaves = 0, int(branches == 2)
    if len(step.rows) and work.rows[fact]:
        weight = work.weights[fact]
        leaves = max(1, count_common(work.answers[fact], work.answers[fact]))
    # A question adds at most `widest` - 1 leaves, and every row of the branch meets the first.
    asked = 1 + (leaves - 2) // (questions.widest - 1) if leaves > 1 else 0
    for at in range(len(lower)):
        first = _charge(measures, at, questions.least_price, weight) if asked else 0
        lower[at] = measures.leaf[at] * leaves + measures.node[at] * asked + first
    return weight


@helper(inline=True)
def _charge(measures: Measures, at: int, price: int, weight: int) -> int:
    charge = measures.rate[at] + measures.priced[at] * price
    return int(charge * weight if measures.adds[at] else charge)


@helper(inline=True)
def _serves(kept: _Nogoods, slot: int, paid: int) -> bool:
    """A nogood holds only where no number is paid for that it would charge."""
    return not paid & ~kept.paid[slot]


@helper(inline=True)
def _exceeds(costs: Integers, caps: Integers) -> bool:
    exceeds = False
    for at in range(len(caps)):
        exceeds |= costs[at] > caps[at]
    return exceeds
