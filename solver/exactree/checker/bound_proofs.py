"""Checks a proof that no tree is within some caps. docs/algorithms/bound-proofs.md is the argument.

A *nogood* is a set of rows with a cap on each measure. It says that every tree which is right on
those rows exceeds one of the caps there. A *literal* is one branch of one question, and all that
is kept of a nogood's rows is the literals that they have in common. A step names rows and earlier
nogoods, and derives a nogood for the union of them all.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.checker.problem_rows import ProblemRows
from exactree.runtime.bitsets import fill, has, lowest_bit, words_for
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.bound_proofs import BoundClaim, Derivation, Measure
from exactree_models.costs import Cost

# A measure's columns: whether branches add up, what a leaf and a question cost, and what a question
# costs besides, plainly and per unit of its price. If branches add up, that is per unit of weight.
ADDS, LEAF, NODE, RATE, PRICED = range(5)
# A slot is empty, or has a nogood whose rows may share an answer, or are known to share none.
EMPTY, FILLED, MIXED = range(3)
# A branch's tally: the weight of its named rows, the answers that they force, and the last of those
# plus 1. That is -1 if it has rows and none is counted yet.
WEIGHT, ANSWERS, LAST = range(3)
# A choice on the trail: a nogood, the branch that has it, how many measures have been tried as the
# one to exceed it in, and the branch's bound before the last try.
SLOT, BRANCH, TRIED, SAVED = range(4)
# Every cap and cost is below this, so no sum of two overflows.
HUGE = 2**62


class _Rules(NamedTuple):
    #: [row]: its literals, its weight, and where its answers start.
    literals: Words
    weights: Integers
    answer_starts: Integers
    answers: Integers
    #: [question]: its first literal, its price, and its bit among the paid ones, if it has one.
    starts: Integers
    prices: Integers
    bits: Integers
    measures: Integers
    #: Over all questions: the least that one is charged, the most branches, and all the bits.
    least_price: int
    widest: int
    all_bits: int


class _Nogoods(NamedTuple):
    """[slot]. The columns whose bits are `paid` cost nothing more."""

    states: Integers
    literals: Words
    caps: Integers
    paid: Integers


class _Scratch(NamedTuple):
    #: The literals that all the step's rows have, and those whose branch cannot fit.
    common: Words
    struck: Words
    room: Integers
    #: [literal, measure]: what the subtree of a branch costs at least.
    lower: Integers
    tally: Integers
    #: The last step that met each row, and each answer.
    met_rows: Integers
    met_answers: Integers
    #: The cited nogoods that a branch can exceed in several ways, and the state of trying those.
    open: Integers
    trail: Integers
    stop: Integers


def flaw(rows: ProblemRows, claim: BoundClaim, proof: Derivation, budget: Budget) -> str | None:
    """Why the derivation does not prove the claim, or None if it does."""
    measures = [_columns(rows, measure) for measure in proof.measures]
    if not measures or not all(measures) or not set().union(*proof.measures) <= set(claim.caps):
        return "its measures do not suit the problem and the claim"
    rules = _rules(rows, proof.measures, np.array(measures, np.int64), budget)
    slots, words, count = proof.slots, rules.literals.shape[1], len(measures)
    held = rules.literals.nbytes + 8 * slots * (words + count + 2) + 512 * words * (count + 3)
    budget.hold(held)
    kept = _Nogoods(_zeros(slots), _zeros(slots, words), _zeros(slots, count), _zeros(slots))
    steps = last = 0
    for block in proof.blocks:
        budget.hold(held + 48 * len(block))
        scratch = _Scratch(
            common=_zeros(words),
            struck=_zeros(words),
            room=_zeros(count),
            lower=_zeros(64 * words, count),
            tally=_zeros(64 * words, 3),
            met_rows=_zeros(len(rules.weights)),
            met_answers=_zeros(len(rules.answers)),
            open=_zeros(len(block)),
            trail=_zeros(len(block), 4),
            stop=budget.deadline.flag,
        )
        passed, last = _check_block(rules, kept, scratch, np.array(block, np.int64))
        budget.deadline.check()
        steps += passed
        if last < 0:
            return f"step {steps + 1} does not follow"
    if not steps or kept.paid[last]:
        return "it does not end in a nogood for whole trees"
    for measure, cap in zip(proof.measures, kept.caps[last].tolist(), strict=True):
        if cap < sum(factor * _most_units(rows, claim, cost) for cost, factor in measure.items()):
            return "its last step proves less than it claims"
    return None


def _zeros(*shape: int) -> Integers:
    return np.zeros(shape, np.int64)


def _most_units(rows: ProblemRows, claim: BoundClaim, cost: Cost) -> int:
    """Every tree's cost is a whole number of units. This is the most that the claim allows."""
    units = claim.caps[cost] / (rows.price_unit if cost.is_priced else Fraction(1))
    units *= int(rows.weights.sum()) if cost.is_average else 1
    return ceil(units) - 1 if cost is claim.strict else floor(units)


def _columns(rows: ProblemRows, measure: Measure) -> list[int] | None:
    """None for a measure that has no meaning, or whose values could overflow."""
    weight = int(rows.weights.sum())
    if len({cost.is_worst_case for cost in measure}) != 1 or min(measure.values()) < 0:
        return None
    if any(cost.counts_errors or (cost.is_average and not weight) for cost in measure):
        return None
    factor = dict.fromkeys(Cost, 0) | dict(measure)
    leaf, node = factor[Cost.LEAVES] + factor[Cost.NODES], factor[Cost.NODES]
    rate = factor[Cost.DEPTH] + factor[Cost.AVERAGE_DEPTH]
    priced = factor[Cost.COST] + factor[Cost.AVERAGE_COST]
    adds = not any(cost.is_worst_case for cost in measure)
    dearest = (rate + priced * max([1, *rows.prices])) * (weight if adds else 1)
    fits = (leaf + node) * len(rows.weights) + dearest < HUGE
    return [adds, leaf, node, rate, priced] if fits else None


def _rules(
    rows: ProblemRows, measures: Sequence[Measure], columns: Integers, budget: Budget
) -> _Rules:
    """Each literal is a range of one column's codes."""
    is_priced = [cost.is_priced for measure in measures for cost in measure]
    is_charged = columns[:, PRICED].any()
    ranges: list[tuple[int, int, int]] = []
    questions: list[tuple[int, int, int]] = []
    for column, (size, cuts, missing) in enumerate(rows.shapes):
        price = rows.prices[column] if is_charged else 0
        # Once a number is paid for, its other thresholds are free: it might as well be read whole.
        if cuts is None or all(is_priced):
            questions.append((len(ranges), price, 0))
            ranges += [(column, code, code) for code in range(size)]
            continue
        budget.hold((len(ranges) + 3 * cuts) * (200 + len(rows.weights) // 8))
        for cut in range(cuts):
            questions.append((len(ranges), price, 1 << column % 63 if price and cuts > 1 else 0))
            ranges += [(column, 0, cut), (column, cut + 1, size - 1 - missing)]
            ranges += [(column, size - 1, size - 1)] * missing
    budget.hold(len(ranges) * (200 + len(rows.weights) // 8))
    literals = _zeros(len(rows.weights), words_for(len(ranges)))
    _fill_literals(rows.codes, np.array(ranges, np.int64).reshape(-1, 3), literals)
    starts, prices, bits = np.array([*questions, (len(ranges), 0, 0)], np.int64).T.copy()
    return _Rules(
        literals=literals,
        weights=rows.weights,
        answer_starts=rows.answer_starts,
        answers=rows.answers,
        starts=starts,
        prices=prices,
        bits=bits,
        measures=columns,
        least_price=min((0 if bit else price for _, price, bit in questions), default=0),
        widest=int(np.diff(starts).max(initial=2)),
        all_bits=int(np.bitwise_or.reduce(bits)),
    )


@kernel()
def _fill_literals(codes: NDArray[np.int32], ranges: Integers, literals: Words) -> None:
    for row in range(len(literals)):
        for at in range(len(ranges)):
            code = codes[row, ranges[at, 0]]
            literals[row, at >> 6] |= ((ranges[at, 1] <= code) & (code <= ranges[at, 2])) << at % 64


@kernel()
def _check_block(rules: _Rules, kept: _Nogoods, work: _Scratch, block: Integers) -> tuple[int, int]:
    """How many steps have passed, and the last one's slot, or -1 if the next has failed."""
    steps, at, slot, measures = 0, 0, -1, len(rules.measures)
    while at < len(block):
        left = len(block) - at - 4 - measures
        if left < 0 or is_set(work.stop):
            return steps, -1
        slot, paid, named, count = block[at], block[at + 1], block[at + 2], block[at + 3]
        if not (0 <= slot < len(kept.states) and 0 <= named <= left and 0 <= count <= left - named):
            return steps, -1
        caps, at = block[at + 4 : at + 4 + measures], at + 4 + measures + named + count
        rows, cited = block[at - count - named : at - count], block[at - count : at]
        state = _unite(rules, kept, work.common, rows, cited)
        if state == EMPTY or not _follows(
            rules, kept, work, steps + 1, state, paid, caps, rows, cited
        ):
            return steps, -1
        kept.states[slot], kept.paid[slot], steps = state, paid, steps + 1
        for word in range(len(work.common)):
            kept.literals[slot, word] = work.common[word]
        for measure in range(measures):
            kept.caps[slot, measure] = caps[measure]
    return steps, slot


@helper(inline=True)
def _unite(rules: _Rules, kept: _Nogoods, common: Words, rows: Integers, cited: Integers) -> int:
    """Finds the literals that a step's rows have in common. EMPTY if it names what is not there."""
    fill(common, -1)
    state = EMPTY
    for slot in cited:
        if not 0 <= slot < len(kept.states) or kept.states[slot] == EMPTY:
            return EMPTY
        state = max(state, kept.states[slot])
        for word in range(len(common)):
            common[word] &= kept.literals[slot, word]
    for row in rows:
        if not 0 <= row < len(rules.weights):
            return EMPTY
        for word in range(len(common)):
            common[word] &= rules.literals[row, word]
    if not len(rows) or state == MIXED:
        return state
    starts = rules.answer_starts
    for answer in rules.answers[starts[rows[0]] : starts[rows[0] + 1]]:
        for row in rows:
            if answer not in rules.answers[starts[row] : starts[row + 1]]:
                break
        else:
            return FILLED
    return MIXED


@helper(inline=True)
def _charge(measure: Integers, price: int, weight: int) -> int:
    return int((measure[RATE] + measure[PRICED] * price) * (weight if measure[ADDS] else 1))


@helper(inline=True)
def _exceeds(costs: Integers, caps: Integers) -> bool:
    exceeds = False
    for measure in range(len(caps)):
        exceeds |= costs[measure] > caps[measure]
    return exceeds


@helper(inline=True)
def _follows(
    rules: _Rules,
    kept: _Nogoods,
    work: _Scratch,
    step: int,
    state: int,
    paid: int,
    caps: Integers,
    rows: Integers,
    cited: Integers,
) -> bool:
    """Whether neither a leaf nor any question that splits the rows starts a tree within `caps`."""
    measures, room, lower = rules.measures, work.room, work.lower
    for at in range(len(caps)):
        if not -HUGE < caps[at] < HUGE:
            return False
        # The most that one branch may cost, beside the cheapest question and another leaf.
        question = measures[at, NODE] + _charge(measures[at], rules.least_price, 0)
        room[at] = max(caps[at], -1) - question - measures[at, LEAF]
    if state != MIXED and not _exceeds(measures[:, LEAF], caps):
        return False
    if _exceeds(measures[:, LEAF], room):
        return True
    weight, count = _count_rows(rules, work, step, rows), 0
    fill(work.struck, 0)
    for slot in cited:
        ways, way = 0, 0
        for at in range(len(caps)):
            if kept.caps[slot, at] < room[at]:
                ways, way = ways + 1, at
        if ways > 1 or (paid | rules.all_bits) & ~kept.paid[slot]:
            work.open[count], count = slot, count + 1
            continue
        for word in range(len(work.common)):
            left = kept.literals[slot, word] & ~work.common[word]
            work.struck[word] |= 0 if ways else left  # No branch that has this nogood fits.
            while left and ways:  # A branch that has it must exceed it in the one way.
                literal, left = 64 * word + lowest_bit(left), left & (left - 1)
                lower[literal, way] = max(lower[literal, way], kept.caps[slot, way] + 1)
    for question in range(len(rules.starts) - 1):
        # A question with a common literal does not split the rows.
        is_closed = False
        for literal in range(rules.starts[question], rules.starts[question + 1]):
            is_closed |= has(work.common, literal) | has(work.struck, literal)
        if not is_closed and _may_fit(rules, kept, work, question, paid, caps, weight, count):
            return False
    return True


@helper(inline=True)
def _count_rows(rules: _Rules, work: _Scratch, step: int, rows: Integers) -> int:
    """Starts each branch's bounds from the rows that the step names, and returns their weight.

    An answer counts only in the first run of rows that are forced to give it, and so only once.
    """
    lower, tally, total, run = work.lower, work.tally, 0, -1
    fill(lower.reshape(-1), 0)
    if len(rows):
        fill(tally.reshape(-1), 0)
    for row in rows:
        if work.met_rows[row] == step:
            continue
        work.met_rows[row], total = step, total + rules.weights[row]
        answer = rules.answers[rules.answer_starts[row]]
        is_forced = rules.answer_starts[row + 1] - rules.answer_starts[row] == 1
        if is_forced and work.met_answers[answer] != step:
            work.met_answers[answer], run = step, answer
        for word in range(len(work.common)):
            left = rules.literals[row, word] & ~work.common[word]
            while left:
                literal, left = 64 * word + lowest_bit(left), left & (left - 1)
                tally[literal, WEIGHT] += rules.weights[row]
                if is_forced and answer == run and tally[literal, LAST] != run + 1:
                    tally[literal, ANSWERS], tally[literal, LAST] = (
                        tally[literal, ANSWERS] + 1,
                        run + 1,
                    )
                elif not tally[literal, ANSWERS]:
                    tally[literal, LAST] = -1
    for literal in range(rules.starts[-1] if len(rows) else 0):
        weight, leaves = (
            tally[literal, WEIGHT],
            max(tally[literal, ANSWERS], tally[literal, LAST] != 0),
        )
        # A question adds at most `widest` - 1 leaves, and every row of the branch meets the first.
        questions = (leaves + rules.widest - 3) // (rules.widest - 1) if leaves > 1 else 0
        for at in range(len(rules.measures) if leaves else 0):
            measure = rules.measures[at]
            charge = _charge(measure, rules.least_price, weight) if questions else 0
            lower[literal, at] = measure[LEAF] * leaves + measure[NODE] * questions + charge
    return total


@helper(inline=True)
def _is_within(rules: _Rules, lower: Integers, price: int, weight: int, caps: Integers) -> bool:
    """Whether a question is within the caps if its branches cost just their `lower` bounds."""
    for at in range(len(caps)):
        measure = rules.measures[at]
        slack = caps[at] - measure[NODE] - _charge(measure, price, weight)
        for branch in range(len(lower)):
            # A question that splits the rows and has just two branches has a leaf in each.
            cost = max(lower[branch, at], measure[LEAF] if len(lower) == 2 else 0)
            if cost > slack:
                return False
            slack -= cost * measure[ADDS]
    return True


@helper(inline=True)
def _may_fit(
    rules: _Rules,
    kept: _Nogoods,
    work: _Scratch,
    question: int,
    paid: int,
    caps: Integers,
    weight: int,
    cited: int,
) -> bool:
    """Tries every way for a question's branches to exceed the open nogoods that lie inside them."""
    first, bit, trail = rules.starts[question], rules.bits[question], work.trail
    lower = work.lower[first : rules.starts[question + 1]]
    price = 0 if paid & bit else rules.prices[question]
    if not _is_within(rules, lower, price, weight, caps):
        return False
    count = 0
    for slot in work.open[:cited]:
        for branch in range(len(lower)):
            if has(kept.literals[slot], first + branch) and not (paid | bit) & ~kept.paid[slot]:
                trail[count, SLOT], trail[count, BRANCH], count = slot, branch, count + 1
    at = trail[0, TRIED] = 0
    while 0 <= at < count and not is_set(work.stop):
        nogood, branch, tried = (
            kept.caps[trail[at, SLOT]],
            lower[trail[at, BRANCH]],
            trail[at, TRIED],
        )
        if 0 < tried <= len(caps):
            branch[tried - 1] = trail[at, SAVED]
        if tried >= len(caps):
            at -= 1
            continue
        if not tried and _exceeds(branch, nogood):
            trail[at, TRIED] = len(caps) + 1
        else:
            trail[at, TRIED], trail[at, SAVED], branch[tried] = (
                tried + 1,
                branch[tried],
                nogood[tried] + 1,
            )
        if _is_within(rules, lower, price, weight, caps):
            at += 1
            trail[at, TRIED] = 0
    return at >= 0
