"""From the search's log to the steps that one bound rests on, as the checker reads them."""

from typing import NamedTuple

import numpy as np
from numba import int64

from exactree.engines.witness.state import (
    BY_CONFLICTS,
    IMPOSSIBLE,
    LOGGED_BOUND,
    LOGGED_BUDGET,
    LOGGED_END,
    LOGGED_KIND,
    ProofLog,
)
from exactree.runtime.kernels import Integers, helper, kernel

NUMBERS_PER_BLOCK = 2**15
# The first slots keep recent conflicts, since the same pairs of rows are cited again and again.
MOST_CONFLICT_SLOTS = 2**13
# The entries of Trimming.state.
NEXT, SLOTS, FREE = range(3)
# The columns of Trimming.conflicts.
KEY, CITER = range(2)


class Wording(NamedTuple):
    """How the search's bounds and rows are written."""

    #: Whether a step has a cap on the total, and one on a path's steps.
    has_total: int
    has_budget: int
    #: The caps of the last step. No other needs higher ones.
    total: int
    budget: int
    #: The least that a question takes of each.
    least_total: int
    least_step: int
    #: [row of the space]: its number in the problem, and how many rivals a conflict gives it.
    rows: Integers
    rivals: Integers


class Trimming(NamedTuple):
    #: [logged step]: the last step that cites it, or 0 if none does, and its slot.
    last_uses: Integers
    slots: Integers
    free: Integers
    conflicts: Integers
    cited: Integers
    state: Integers


def begin(log: ProofLog, last: int) -> tuple[Trimming, Integers]:
    """Finds the steps that `last` rests on. Returns the state for `fill_block`, and a block."""
    last_uses, slots, free = np.zeros((3, last + 1), np.int64)
    longest, conflicts = _mark(log, last, last_uses)
    # A step's conflicts all need slots of their own.
    reserved = conflicts and max(min(conflicts // 8, MOST_CONFLICT_SLOTS), min(conflicts, longest))
    trimming = Trimming(
        last_uses,
        slots,
        free,
        conflicts=np.full((reserved, 2), -1),
        cited=np.empty(longest, np.int64),
        state=np.array([1, reserved, 0]),
    )
    return trimming, np.empty(max(NUMBERS_PER_BLOCK, 8 * longest + 8), np.int64)


@kernel()
def _mark(log: ProofLog, last: int, last_uses: Integers) -> tuple[int, int]:
    """Returns the most reasons of a step that is used, and a bound on the conflicts of all."""
    last_uses[last], longest, conflicts = last + 1, 0, 0
    for step in range(last, 0, -1):
        if last_uses[step]:
            reasons = log.reasons[log.steps[step - 1, LOGGED_END] : log.steps[step, LOGGED_END]]
            longest = max(longest, len(reasons))
            conflicts += len(reasons) // 2 if log.steps[step, LOGGED_KIND] == BY_CONFLICTS else 0
            for reason in reasons:
                if reason > 0 and not last_uses[reason]:
                    last_uses[reason] = step
    return longest, conflicts


@helper(inline=True)
def _write_caps(wording: Wording, block: Integers, at: int, total: int, budget: int) -> int:
    block[at] = min(total, wording.total)
    block[at + wording.has_total] = min(budget, wording.budget)
    return at + wording.has_total + wording.has_budget


@helper(inline=True)
def _write_conflicts(
    log: ProofLog, wording: Wording, trimming: Trimming, step: int, block: Integers, at: int
) -> tuple[int, int]:
    """Gives each of a step's conflicts a step and a slot. Returns the block's end, and how many."""
    reasons = log.reasons[log.steps[step - 1, LOGGED_END] : log.steps[step, LOGGED_END]]
    known, first, count = trimming.conflicts, 0, 0
    # A conflict needs a question: that is too much either for the budget or for the total.
    is_on_budget = log.steps[step, LOGGED_BOUND] == IMPOSSIBLE
    total = IMPOSSIBLE if is_on_budget else wording.least_total - 1
    budget = wording.least_step - 1 if is_on_budget else IMPOSSIBLE
    while first < len(reasons):
        rows = reasons[first : first + 1 + wording.rivals[~reasons[first]]]
        key = (~min(rows[0], rows[1]) * len(wording.rows) + ~max(rows[0], rows[1])) * 2
        key += is_on_budget
        mixed = np.uint64(key) * np.uint64(0x2545F4914F6CDD1D)
        slot = int64(mixed >> np.uint64(33)) * len(known) >> 31
        if len(rows) > 2 or known[slot, KEY] != key:
            while known[slot, CITER] == step:
                slot = (slot + 1) % len(known)
            known[slot, KEY] = key if len(rows) == 2 else -1
            block[at], block[at + 1], block[at + 2], block[at + 3] = slot, 0, len(rows), 0
            at = _write_caps(wording, block, at + 4, total, budget)
            for row in rows:
                block[at], at = wording.rows[~row], at + 1
        known[slot, CITER], trimming.cited[count] = step, slot
        first, count = first + len(rows), count + 1
    return at, count


@kernel()
def fill_block(log: ProofLog, wording: Wording, trimming: Trimming, block: Integers) -> int:
    """Writes the next steps that are used, and returns how many numbers they take. 0 at the end."""
    state, last_uses, cited, at = trimming.state, trimming.last_uses, trimming.cited, 0
    for step in range(state[NEXT], len(last_uses)):
        if not last_uses[step]:
            continue
        reasons = log.reasons[log.steps[step - 1, LOGGED_END] : log.steps[step, LOGGED_END]]
        if at + 8 * len(reasons) + 8 > len(block):
            break
        count = 0
        if log.steps[step, LOGGED_KIND] == BY_CONFLICTS:
            at, count = _write_conflicts(log, wording, trimming, step, block, at)
            reasons = reasons[:0]
        head, bound, budget = at, log.steps[step, LOGGED_BOUND], log.steps[step, LOGGED_BUDGET]
        rows = at = _write_caps(wording, block, at + 4, bound - 1, budget)
        for reason in reasons:
            if reason < 0:
                block[at], at = wording.rows[~reason], at + 1
                continue
            cited[count], count = trimming.slots[reason], count + 1
            if last_uses[reason] == step:
                trimming.free[state[FREE]], last_uses[reason] = trimming.slots[reason], 0
                state[FREE] += 1
        if state[FREE]:
            state[FREE] -= 1
            slot = trimming.free[state[FREE]]
        else:
            slot = state[SLOTS]
            state[SLOTS] += 1
        block[head], block[head + 1], block[head + 2], block[head + 3] = slot, 0, at - rows, count
        for each in cited[:count]:
            block[at], at = each, at + 1
        trimming.slots[step], state[NEXT] = slot, step + 1
    return at
