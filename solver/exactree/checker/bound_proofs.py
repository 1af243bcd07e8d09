"""Checks a proof that no tree is within some caps. docs/algorithms/bound-proofs.md is the argument.

A *nogood* is a set of rows with a cap on each measure. It says that every tree which is right on
those rows exceeds one of the caps there. Of its rows it keeps only the *facts* that all of them
have: the answers that they share, and the branches that they all take. A step names rows and cites
earlier nogoods, and derives a nogood for the union of them all.
"""

from typing import NamedTuple

import numpy as np

from exactree.checker.proof_steps import Step, next_step
from exactree.checker.statements import Measures, Statement
from exactree.runtime.bitsets import add, copy, count_common, fill, first_in_both, has
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bound_proofs import Derivation


class _Nogoods(NamedTuple):
    facts: Words
    caps: Integers
    #: The bits of the numbers that are taken as paid for.
    paid: Integers


class _Scratch(NamedTuple):
    stop: Integers
    #: Facts of all the step's rows, of the questions that are done with, and of one branch's rows.
    common: Words
    closed: Words
    answers: Words
    room: Integers
    #: [branch, measure]: what its subtree costs at least.
    lower: Integers
    #: [nogood inside a branch]: its slot and branch, the measures tried, and `lower` before them.
    slots: Integers
    branches: Integers
    tried: Integers
    saved: Integers


def flaw(goal: Statement, proof: Derivation, budget: Budget) -> str | None:
    """Why the derivation does not prove the statement, or None if it does."""
    words, measures = goal.rows.facts.shape[1], len(goal.caps)
    held = goal.rows.facts.nbytes + 8 * proof.slots * (words + measures + 1)
    budget.hold(held)
    # A slot starts with a nogood that is true: on all the rows, every cost is above -1.
    facts = np.tile(np.bitwise_and.reduce(goal.rows.facts), (proof.slots, 1))
    kept = _Nogoods(facts, np.full((proof.slots, measures), -1), np.zeros(proof.slots, np.int64))
    steps, last, seen = 0, -1, np.zeros(len(goal.rows.facts), np.int64)
    for block in proof.blocks:
        budget.hold(held + 8 * len(block) * (4 + measures))
        most = len(block) + 1
        shapes = [words, words, len(goal.rows.answers), measures, (goal.questions.widest, measures)]
        shapes += [most, most, most, (most, measures)]
        work = _Scratch(budget.deadline.flag, *(np.zeros(shape, np.int64) for shape in shapes))
        passed, last = _check_block(goal, kept, work, np.array(block, np.int64), seen)
        budget.deadline.check()
        steps += passed
        if last < 0:
            return f"step {steps + 1} does not follow"
    if last < 0 or kept.paid[last]:
        return "it does not end in a nogood for whole trees"
    return "its last step proves less than it claims" if any(kept.caps[last] < goal.caps) else None


@kernel()
def _check_block(
    goal: Statement, kept: _Nogoods, work: _Scratch, block: Integers, seen: Words
) -> tuple[int, int]:
    """How many steps have passed, and the last one's slot, or -1 if the next has failed."""
    passed, slot = 0, -1
    while len(block):
        slot, step, block = next_step(block, len(goal.caps), len(kept.paid), seen)
        if slot < 0 or is_set(work.stop) or not _follows(goal, kept, work, step):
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
    for question in range(len(questions.starts) - 1):
        facts = range(questions.starts[question], questions.starts[question + 1])
        if _branch_in(closed, facts) < 0 and _may_fit(goal, kept, work, step, question, facts):
            return False
    return True


@helper(inline=True)
def _may_fit(
    goal: Statement, kept: _Nogoods, work: _Scratch, step: Step, question: int, facts: range
) -> bool:
    """Whether a tree that starts with the question can exceed each nogood inside its branches."""
    lower, bit = work.lower[: len(facts)], goal.questions.bits[question]
    price, weight = 0 if step.paid & bit else goal.questions.prices[question], 0
    for branch, fact in enumerate(facts):
        weight += _count_rows(goal, work.answers, step.rows, fact, len(facts), lower[branch])
    inside = 0
    for slot in step.cited:
        work.slots[inside], work.branches[inside] = slot, _branch_in(kept.facts[slot], facts)
        inside += (work.branches[inside] >= 0) & _serves(kept, slot, step.paid | bit)

    # Backtracking over the measure in which each nogood is exceeded.
    at = -1
    while not is_set(work.stop):
        if _is_within(goal.measures, lower, price, weight, step.caps, work.room):
            at += 1
            if at == inside:
                break
            work.tried[at] = 0
            copy(lower[work.branches[at]], work.saved[at])
        while at >= 0 and work.tried[at] == len(step.caps):
            copy(work.saved[at], lower[work.branches[at]])
            at -= 1
        if at < 0:
            return False
        costs, caps, measure = lower[work.branches[at]], kept.caps[work.slots[at]], work.tried[at]
        copy(work.saved[at], costs)
        if _exceeds(costs, caps):
            work.tried[at] = len(caps)
        else:
            costs[measure], work.tried[at] = caps[measure] + 1, measure + 1
    return True


@helper(inline=True)
def _count_rows(
    goal: Statement, answers: Words, rows: Integers, fact: int, branches: int, lower: Integers
) -> int:
    """Sets what a branch costs at least by the named rows in it, and returns their weight."""
    measures, questions = goal.measures, goal.questions
    # If a question that splits the rows has just two branches, each has a leaf.
    weight, is_reached = 0, branches == 2
    fill(answers, 0)
    for row in rows:
        if has(goal.rows.facts[row], fact):
            weight, is_reached = weight + goal.rows.weights[row], True
            if goal.rows.forced[row] >= 0:
                add(answers, goal.rows.forced[row])
    leaves = max(count_common(answers, answers), int(is_reached))
    # A question adds at most `widest` - 1 leaves, and every row of the branch meets the first.
    asked = 1 + (leaves - 2) // (questions.widest - 1) if leaves > 1 else 0
    for at in range(len(lower)):
        first = _charge(measures, at, questions.least_price, weight) if asked else 0
        lower[at] = measures.leaf[at] * leaves + measures.node[at] * asked + first
    return weight


@helper(inline=True)
def _is_within(
    measures: Measures, lower: Integers, price: int, weight: int, caps: Integers, room: Integers
) -> bool:
    """Whether a question is within the caps if its branches cost just their `lower` bounds."""
    for at in range(len(caps)):
        slack = caps[at] - measures.node[at] - _charge(measures, at, price, weight)
        for cost in lower[:, at]:
            if cost > min(slack, room[at]):
                return False
            slack -= cost * measures.adds[at]
    return True


@helper(inline=True)
def _charge(measures: Measures, at: int, price: int, weight: int) -> int:
    charge = measures.rate[at] + measures.priced[at] * price
    return int(charge * weight if measures.adds[at] else charge)


@helper(inline=True)
def _serves(kept: _Nogoods, slot: int, paid: int) -> bool:
    """A nogood holds only where no number is paid for that it would charge."""
    return not paid & ~kept.paid[slot]


@helper(inline=True)
def _branch_in(words: Words, facts: range) -> int:
    """Which of a question's branches is among the words, or -1."""
    found = -1
    for fact in facts:
        found = fact - facts.start if has(words, fact) else found
    return found


@helper(inline=True)
def _exceeds(costs: Integers, caps: Integers) -> bool:
    exceeds = False
    for at in range(len(caps)):
        exceeds |= costs[at] > caps[at]
    return exceeds
