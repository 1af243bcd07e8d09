"""Branch and bound on a key's states: the least additive cost within their budgets.

The search adds floats. They are exact for nodes and leaves, and an average is off by no more than
a known error, so its value is only ever used as a bound.
"""

from math import inf
from typing import Any

from numba import float64, int64, types, uint64

from exactree.engines.keys.bounds import bound_questions
from exactree.engines.keys.states import (
    AT,
    CHOICE,
    FREE_ENTRIES,
    HALT,
    MEMO_FULL,
    SPACE,
    KeySpace,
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
    space, mixed, words = at[0], uint64(0), at[0].states.shape[1]
    for word in range(words):
        # Unsigned, since a signed product that overflows is undefined.
        mixed = (mixed ^ uint64(states[state, word])) * uint64(_MIXER)
        mixed ^= mixed >> uint64(29)
    code: int = int64(mixed >> uint64(8))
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


@helper(inline=True)
def _allowance(at: Any, level: int, turn: int, unsolved: int, gap: float) -> float:
    """The limit for the branch whose turn it is. The last one gets all that is left of the gap."""
    lower, turns, shares = at[0].lower, at[0].turns, 0.0
    if gap == inf:
        return inf
    for later in range(turn, unsolved):
        shares += lower[level, turns[level, later] & 2**32 - 1] + gap
    own = lower[level, turns[level, turn] & 2**32 - 1]
    return float(own + gap * ((own + gap) / shares))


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
            return float(known)
    if space.meter[FREE_ENTRIES] <= 0:
        space.meter[HALT] = MEMO_FULL
    if must_halt(at, level):
        return inf
    count, bound = bound_questions(at, state, level, limit, only)
    choice, lower, turns = NONE, space.lower[level], space.turns[level]
    for taken in range(min(count, space.width)):
        question, total = _take_question(at, level, count - taken)
        if total >= limit:
            continue
        branches = branch_out(at, state, level, question)
        _line_up(at, level, branches)
        # A glance at every branch comes first. Then each has to gain its share of what the limit
        # leaves, since that is far less work than for one branch to gain it all.
        is_glance, unsolved, turn = total > 0 and limit < inf, branches, 0
        while unsolved and total < limit:
            branch = turns[turn] & 2**32 - 1
            allowed = 0.0 if is_glance else _allowance(at, level, turn, unsolved, limit - total)
            value = _least(at, (level + 1) * space.fan + branch, level + 1, allowed, int64(-1))
            if space.meter[HALT]:
                return inf
            is_solved = space.meter[CHOICE] != NONE
            lower[branch] = value if is_solved else max(lower[branch], value)
            total = space.own[level, question]
            for other in range(branches):
                total += lower[other]
            if is_solved:
                unsolved -= 1
                for later in range(turn, unsolved):
                    turns[later] = turns[later + 1]
            else:
                turn += 1
                if turn == unsolved and not is_glance:
                    total = max(total, limit)  # Only rounding can have left it below.
            if turn == unsolved:
                is_glance, turn = False, 0
        if total >= limit:
            bound = min(bound, total)
            continue
        limit, choice = total, question
        if limit <= known:
            break
    value = max(bound, limit) if choice == NONE else limit
    if only < 0:
        _remember(at, state, value, BOUNDED if choice == NONE else SOLVED + choice)
    space.meter[CHOICE] = choice
    return value


@kernel(float64(SPACE, float64, int64))
def least(space: KeySpace, limit: float, only: int) -> float:
    """`_least` for the first of the states."""
    return _least(pointer_to(space), int64(0), int64(0), limit, only)


@kernel(int64(SPACE, int64))
def follow(space: KeySpace, question: int) -> int:
    """The branches of a question in the first state. With none, it lists the questions."""
    at = pointer_to(space)
    if question < 0:
        return bound_questions(at, int64(0), int64(0), float64(inf), question)[0]
    return branch_out(at, int64(0), int64(0), question)


@kernel(types.void(SPACE, types.int64[:, ::1]))
def rehash(space: KeySpace, old: Matrix) -> None:
    """Copies the entries of an old memo."""
    at = pointer_to(space)
    for row in range(len(old)):
        if old[row, old.shape[1] - 1] != EMPTY:
            entry = ~_entry_for(at, old, row)
            for word in range(old.shape[1]):
                space.memo[entry, word] = old[row, word]
