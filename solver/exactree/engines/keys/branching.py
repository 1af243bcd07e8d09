"""Branch and bound on a key's states: the least additive cost within their budgets.

The search adds floats. They are exact for nodes and leaves, and an average is off by no more than
a known error, so its value is only ever used as a bound.
"""

from math import inf
from typing import Any

from numba import float64, int64, types

from exactree.engines.keys.bounds import bound_questions
from exactree.engines.keys.states import (
    AT,
    CHOICE,
    FREE_ENTRIES,
    HALT,
    MEMO_FULL,
    SPACE,
    Space,
    branch_out,
    is_certain,
    must_halt,
)
from exactree.runtime.bitsets import popcount
from exactree.runtime.kernels import helper, kernel
from exactree.runtime.pointers import Matrix, pointer_to

# An entry's outcome, in its last column. From SOLVED on it is SOLVED + the best question.
EMPTY, BOUNDED, SOLVED = range(3)
#: The choice in a state that is certain, and in one for which no tree was found.
LEAF, NONE = -1, -2
# How many entries a state may have in the memo. If all are taken, the least valuable one goes.
PROBES = 8
_MIXER = 0x2545F4914F6CDD1D


@helper(int64(AT, types.int64[:, ::1], int64))
def _entry_for(at: Any, states: Matrix, state: int) -> int:
    """The entry that holds a state, or else ~(the one to put it in)."""
    space, code, words = at[0], 0, at[0].states.shape[1]
    for word in range(words):
        code = (code ^ states[state, word]) * _MIXER
        code ^= code >> 29 & 2**35 - 1
    spare = -1
    for probe in range(PROBES):
        entry = (code + probe) & (len(space.memo) - 1)
        if space.memo[entry, words + 1] == EMPTY:
            return ~entry
        change = 0
        for word in range(words):
            change |= space.memo[entry, word] ^ states[state, word]
        if not change:
            return entry
        if spare < 0 or space.values[entry, words] < space.values[spare, words]:
            spare = entry
    return ~spare


@helper(inline=True)
def _remember(at: Any, state: int, value: float, outcome: int) -> None:
    space, words = at[0], at[0].states.shape[1]
    entry = _entry_for(at, space.states, state)
    if entry < 0:
        entry = ~entry
        space.meter[FREE_ENTRIES] -= 1
        for word in range(words):
            space.memo[entry, word] = space.states[state, word]
    space.values[entry, words], space.memo[entry, words + 1] = value, outcome


@helper(inline=True)
def _sift(at: Any, level: int, count: int, limit: float, only: int) -> tuple[int, float]:
    """Keeps the questions that may beat the limit. Returns their count and the others' bound."""
    space, kept, bound = at[0], 0, inf
    for index in range(count):
        question, total = space.questions[level, index], space.totals[level, index]
        if only >= 0 and question != only:
            continue
        if total >= limit:
            bound = min(bound, total)
            continue
        space.questions[level, kept], space.totals[level, kept] = question, total
        space.ranks[level, kept] = space.ranks[level, index]
        kept += 1
    return kept, bound


@helper(inline=True)
def _take_question(at: Any, level: int, count: int) -> tuple[int, float]:
    """Takes out the question with the least rank, and returns it with its bound."""
    space, best, last = at[0], 0, count - 1
    for index in range(count):
        if space.ranks[level, index] < space.ranks[level, best]:
            best = index
    taken = space.questions[level, best], space.totals[level, best]
    space.questions[level, best] = space.questions[level, last]
    space.totals[level, best] = space.totals[level, last]
    space.ranks[level, best] = space.ranks[level, last]
    return taken


@helper(inline=True)
def _line_up(at: Any, level: int, branches: int) -> None:
    """Gives each branch its first bound, and puts the largest branches first in `turns`."""
    space = at[0]
    for branch in range(branches):
        side = int64(space.branches[level, branch] >= len(space.feature))
        code = space.branches[level, branch] - side * len(space.feature)
        space.lower[level, branch] = space.floors[level, side, code]
        size, place = 0, branch
        for word in range(space.words):
            size += popcount(space.states[(level + 1) * space.fan + branch, word])
        while place and space.turns[level, place - 1] >> 32 < size:
            space.turns[level, place] = space.turns[level, place - 1]
            place -= 1
        space.turns[level, place] = size << 32 | branch


@helper(float64(AT, int64, int64, float64, int64))
def _least(at: Any, state: int, level: int, limit: float, only: int) -> float:
    """A state's least cost if that is below the limit, and otherwise a bound of at least the limit.

    Unless `only` is negative, the tree must start with that question.
    """
    space, words, known = at[0], at[0].states.shape[1], 0.0
    if is_certain(at, state, level):
        space.meter[CHOICE] = LEAF
        return float(space.per_leaf)
    entry = _entry_for(at, space.states, state)
    if only < 0 and entry >= 0:
        known, outcome = space.values[entry, words], space.memo[entry, words + 1]
        if outcome >= SOLVED or known >= limit:
            space.meter[CHOICE] = outcome - SOLVED if outcome >= SOLVED else NONE
            return known
    if space.meter[FREE_ENTRIES] <= 0:
        space.meter[HALT] = MEMO_FULL
    if must_halt(at, level):
        return inf
    count, bound = _sift(at, level, bound_questions(at, state, level), limit, only)
    choice, lower = NONE, space.lower[level]
    for taken in range(min(count, space.width)):
        question, total = _take_question(at, level, count - taken)
        if total >= limit:
            continue
        branches = branch_out(at, state, level, question)
        _line_up(at, level, branches)
        # A glance at every branch raises the bounds, which leaves less room to each search after.
        for turn in range(0 if total > 0 and limit < inf else branches, 2 * branches):
            branch, others = space.turns[level, turn % branches] & 2**32 - 1, 0.0
            for other in range(branches):
                others += space.own[level, question] if other == branch else lower[other]
            child, allowed = (level + 1) * space.fan + branch, limit - others
            value = _least(at, child, level + 1, allowed if turn >= branches else 0.0, int64(-1))
            if space.meter[HALT]:
                return inf
            lower[branch] = value if turn >= branches else max(lower[branch], value)
            total = others + lower[branch]
            if lower[branch] >= allowed or total >= limit:
                bound = min(bound, total)
                break
        else:
            limit, choice = total, question
            if limit <= known:
                break
    value = max(bound, limit) if choice == NONE else limit
    if only < 0:
        _remember(at, state, value, BOUNDED if choice == NONE else SOLVED + choice)
    space.meter[CHOICE] = choice
    return value


@kernel(float64(SPACE, float64, int64))
def least(space: Space, limit: float, only: int) -> float:
    """`_least` for the first of the states."""
    return _least(pointer_to(space), int64(0), int64(0), limit, only)


@kernel(int64(SPACE, int64))
def follow(space: Space, question: int) -> int:
    """The branches of a question in the first state. With none, it lists the questions."""
    at = pointer_to(space)
    if question < 0:
        return bound_questions(at, int64(0), int64(0))
    return branch_out(at, int64(0), int64(0), question)


@kernel(types.void(SPACE, types.int64[:, ::1]))
def rehash(space: Space, old: Matrix) -> None:
    """Copies the entries of an old memo."""
    at = pointer_to(space)
    for row in range(len(old)):
        if old[row, old.shape[1] - 1] != EMPTY:
            entry = ~_entry_for(at, old, row)
            for word in range(old.shape[1]):
                space.memo[entry, word] = old[row, word]
