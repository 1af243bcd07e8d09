"""Checks a proof that no reduct costs less than a bound, by cases.

A *case* has taken some attributes and barred some. A step charges pairs of rows that the taken
ones do not tell apart to the prices of the open attributes that do. Every reduct of the case pays
all these charges, and besides them what is left of each of its open attributes' prices.
"""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from exactree.checker.reducts import ReductChecker
from exactree.runtime.budget import Budget
from exactree.runtime.kernels import Integers, kernel
from exactree_models.bitmasks import members
from exactree_models.bound_proofs import Derivation
from exactree_models.values import Exact

OPEN, TAKEN, BARRED = range(3)


def flaw(
    checker: ReductChecker, bound: Exact | None, proof: Derivation, budget: Budget
) -> str | None:
    """Why the derivation does not prove the bound, or None. A bound of None denies all reducts."""
    if bound == 0:
        return None
    elements, codes = checker.reduction.elements, np.ascontiguousarray(checker.codes.T)
    prices, beyond_all = np.array(elements.prices, np.int64), sum(elements.prices) + 1
    units = beyond_all if bound is None else min(beyond_all, ceil(bound / checker.reduction.unit))
    budget.hold(codes.nbytes + (proof.slots + 1) * (checker.width + 1))
    cases = np.full((proof.slots + 1, checker.width), OPEN, np.int8)
    cases[0, prices == 0] = TAKEN  # A set that suffices still does with a free attribute.
    cases[0, members(elements.included)] = TAKEN
    cases[0, members(elements.excluded)] = BARRED
    labels, top = checker.right_labels(), 0
    for block in proof.blocks:
        budget.hold(codes.nbytes + cases.nbytes + 8 * len(block))
        steps = np.array(block, np.int64)
        is_sound, top = _check_block(codes, labels, prices, units, cases, top, steps, prices.copy())
        if not is_sound:
            return "a step does not follow"
    return None if top < 0 else "it leaves a case open"


@kernel()
def _check_block(
    codes: NDArray[np.unsignedinteger],
    labels: Integers,
    prices: Integers,
    bound: int,
    cases: NDArray[np.int8],
    top: int,
    block: Integers,
    left: Integers,
) -> tuple[bool, int]:
    """`cases` up to `top` are open, and each step is about the last. Returns the new `top` too."""
    at = 0
    while at < len(block):
        if top < 0 or at + 2 > len(block) or not 0 <= block[at + 1] <= (len(block) - at - 2) // 3:
            return False, top
        case, split, pairs, paid = cases[top], block[at], block[at + 1], 0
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
                left[column] -= charge if differs & (case[column] == OPEN) else 0
                is_wrong |= differs & (case[column] == TAKEN) | (left[column] < 0)
            if is_wrong:
                return False, top
            paid = min(bound, paid + charge)
        at += 2 + 3 * pairs
        if paid >= bound:
            top -= 1
            continue
        for column in range(len(case)):
            if case[column] == OPEN and paid + left[column] >= bound:
                case[column] = BARRED
        if split != -1:
            if not 0 <= split < len(case) or case[split] != OPEN or top + 1 == len(cases):
                return False, top
            top += 1
            for column in range(len(case)):
                cases[top, column] = case[column]
            case[split], cases[top, split] = BARRED, TAKEN
    return True, top
