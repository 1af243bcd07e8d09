"""Checks a proof that no reduct costs less than a bound, by cases.

A *case* has taken some attributes and barred some. A step charges pairs of rows that the taken
ones do not tell apart to the prices of the open attributes that do. Every reduct of the case pays
all these charges, and besides them what is left of each of its open attributes' prices.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.checker.reducts import ReductChecker
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, kernel
from exactree_models.bitmasks import members
from exactree_models.bound_proofs import Derivation
from exactree_models.values import Exact

OPEN, TAKEN, BARRED = range(3)


class _Cases(NamedTuple):
    #: [case, attribute]: its state, and whether it tells apart a pair that the case has charged.
    states: NDArray[np.int8]
    used: NDArray[np.int8]
    #: [case]: the price of the attribute that the next case has taken.
    tried: Integers
    #: [attribute]: its price, and what a step's charges leave of that.
    prices: Integers
    left: Integers


def flaw(
    checker: ReductChecker, bound: Exact | None, proof: Derivation, budget: Budget
) -> str | None:
    """Why the derivation does not prove the bound, or None. A bound of None denies all reducts."""
    if bound == 0:
        return None
    elements, codes = checker.reduction.elements, np.ascontiguousarray(checker.reduction.codes.T)
    prices, beyond_all = np.array(elements.prices, np.int64), sum(elements.prices) + 1
    units = beyond_all if bound is None else min(beyond_all, ceil(bound / checker.reduction.unit))
    held = codes.nbytes + (proof.slots + 1) * (2 * checker.width + 8)
    budget.hold(held)
    states, used = np.zeros((2, proof.slots + 1, checker.width), np.int8)
    states[0, prices == 0] = TAKEN  # A set that suffices still does with a free attribute.
    states[0, members(elements.included)] = TAKEN
    states[0, members(elements.excluded)] = BARRED
    cases = _Cases(states, used, np.zeros(proof.slots + 1, np.int64), prices, prices.copy())
    labels, top = checker.right_labels(), 0
    for block in proof.blocks:
        budget.hold(held + 8 * len(block))
        is_sound, top = _check_block(codes, labels, units, cases, top, np.array(block, np.int64))
        if not is_sound:
            return "a step does not follow"
    return None if top < 0 else "it leaves a case open"


@kernel()
def _check_block(
    codes: NDArray[np.integer],
    labels: NDArray[np.uint32],
    bound: int,
    cases: _Cases,
    top: int,
    block: Integers,
) -> tuple[bool, int]:
    """The cases up to `top` are open, and a step is about the last. Returns the new `top` too."""
    prices, left, at = cases.prices, cases.left, 0
    while at < len(block):
        if top < 0 or at + 2 > len(block) or not 0 <= block[at + 1] <= (len(block) - at - 2) // 3:
            return False, top
        case, used, split, pairs, paid = (
            cases.states[top],
            cases.used[top],
            block[at],
            block[at + 1],
            0,
        )
        for column in range(len(case)):
            left[column] = prices[column]
            paid += prices[column] if case[column] == TAKEN else 0
        for pair in range(at + 2, at + 2 + 3 * pairs, 3):
            one, other, charge = block[pair], block[pair + 1], block[pair + 2]
            if min(one, other, charge) < 0 or max(one, other) >= len(labels) or charge > bound:
                return False, top
            is_wrong = labels[one] == labels[other]
            for column in range(len(case)):
                differs = codes[one, column] != codes[other, column]
                used[column] |= differs
                left[column] -= charge if differs & (case[column] == OPEN) else 0
                is_wrong |= differs & (case[column] == TAKEN) | (left[column] < 0)
            if is_wrong:
                return False, top
            paid = min(bound, paid + charge)
        at += 2 + 3 * pairs
        if paid >= bound:
            top -= 1
            # An attribute that tells none of the pairs apart does no better than the one tried.
            for column in range(len(case) if top >= 0 else 0):
                cases.used[top, column] |= used[column]
                is_idle = not used[column] and prices[column] >= cases.tried[top]
                if is_idle and cases.states[top, column] == OPEN:
                    cases.states[top, column] = BARRED
            continue
        for column in range(len(case)):
            if case[column] == OPEN and paid + left[column] >= bound:
                case[column] = BARRED
        if split != -1:
            if not 0 <= split < len(case) or case[split] != OPEN or top + 1 == len(cases.states):
                return False, top
            cases.tried[top], top = prices[split], top + 1
            for column in range(len(case)):
                cases.states[top, column], cases.used[top, column] = case[column], 0
            case[split], cases.states[top, split] = BARRED, TAKEN
    return True, top
