"""The states of a key's search, and the questions that lead from one to the next.

A state is a row of words: the candidates that are left, the marks of what the path has asked and
paid, what remains of its two budgets, and for each number the codes that it may still have.
Whatever no longer matters to the candidates is wiped, so that many paths meet in one state.

The codes of all features are numbered together. A question is the first code of a category, or the
last code on the lower side of a threshold.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numba import boolean, int64, types
from numpy.typing import NDArray

from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import helper, is_set
from exactree.runtime.pointers import (
    Cube,
    Matrix,
    RealMatrix,
    Reals,
    ShortVector,
    Vector,
    numba_type,
)

RealCube: TypeAlias = Annotated[NDArray[np.float64], types.float64[:, :, ::1]]

#: The budget of a path that has none.
UNLIMITED = 2**62
#: The places in `meter`.
EFFORT, FREE_ENTRIES, CHOICE, HALT = range(4)
#: Why a search has halted.
STOPPED, MEMO_FULL, TOO_DEEP = 1, 2, 3


class KeySpace(NamedTuple):
    #: Where a state's marks start, and where its budgets of depth and of price are.
    words: int
    budgets: int
    #: By feature: its first code, and for a number the place of its lowest and highest code, or 0.
    first: Vector
    span: Vector
    #: By code: its feature, and the candidates that allow it.
    feature: Vector
    allows: Matrix
    #: By feature: the candidates that allow several of its codes.
    varied: Matrix
    #: By candidate: those with its decision, and those that never share a leaf with it.
    kin: Matrix
    rivals: Matrix
    #: A feature's own mark has its index, and the setups come after. By feature: the marks that
    #: asking it sets, and those that it needs.
    sets: Matrix
    needs: Matrix
    #: The marks of prerequisites, the marks that are never wiped, and the price of each mark.
    awaited: Vector
    kept: Vector
    prices: Vector
    #: Two candidates that share an input, and then the marks of the features that they differ in.
    twins: Matrix

    #: What the objective counts: leaves, questions, and the chance of a question or of its price.
    per_leaf: int
    per_question: int
    averaged: int
    priced: int
    priors: Reals
    #: The entries of a cell start at starts[candidate * features + feature]. Each has a code, its
    #: share of the cell, and for a category share * log(share).
    starts: Vector
    codes: ShortVector
    shares: Reals
    surprises: Reals
    #: Without prices and with: the features by rising price of information, and for each the most
    #: information that it gives and the price of that.
    by_rate: Matrix
    offers: RealCube
    logarithms: Reals

    #: What the ranks add to each price, in sixteenths. A toll on questions keeps a tree small.
    toll: int
    #: How many questions are tried in a state, and how many states a level has room for.
    width: int
    fan: int
    states: Matrix
    #: By level: the questions, their bounds and ranks, and by side and code the branches' bounds.
    questions: Matrix
    totals: RealMatrix
    ranks: RealMatrix
    floors: RealCube
    #: By level and question: what it costs itself.
    own: RealMatrix
    #: By level and branch: its side * codes + code, and its bound. By turn: size << 32 | branch.
    branches: Matrix
    lower: RealMatrix
    turns: Matrix
    #: For the state in hand, by side and code: the candidates, chance and entropy of a branch.
    parts: Cube
    chances: RealMatrix
    entropies: RealMatrix
    curves: RealCube
    #: By feature: whether the candidates may differ in it.
    is_telling: Vector
    asked: Vector
    lone: Vector
    rest: Vector
    #: An entry is a state, its value and its outcome. `values` is the same memory.
    memo: Matrix
    values: RealMatrix
    meter: Vector
    stop: Vector


SPACE = numba_type(KeySpace)
AT = types.CPointer(SPACE)


@helper(inline=True)
def meets(at: Any, state: int, sets: Matrix, index: int) -> bool:
    """Whether some candidate of a state is in one of these sets."""
    common = 0
    for word in range(at[0].words):
        common |= at[0].states[state, word] & sets[index, word]
    return common != 0


@helper(inline=True)
def is_marked(at: Any, state: int, mark: int) -> bool:
    return bool(at[0].states[state, at[0].words + (mark >> 6)] >> (mark & 63) & 1)


@helper(inline=True)
def price_of(at: Any, state: int, feature: int) -> int:
    space, price = at[0], 0
    for word in range(len(space.kept)):
        unpaid = space.sets[feature, word] & ~space.states[state, space.words + word]
        while unpaid:
            price += space.prices[word * 64 + lowest_bit(unpaid)]
            unpaid = without_lowest(unpaid)
    return price


@helper(int64(AT, int64, int64, int64, int64))
def _list_cuts(at: Any, state: int, level: int, feature: int, count: int) -> int:
    """No other cut can do better: a cost is linear in a threshold between two of these."""
    space, words = at[0], at[0].words
    place = space.span[feature]
    low, high = space.states[state, place], space.states[state, place + 1]
    # Most states have few candidates, so the passes over all codes take only the words with some.
    live, start, last = 0, count, -1
    for word in range(words):
        space.rest[live] = word
        live += space.states[state, word] != 0
    for code in range(low, high + 1):
        anyone, change = 0, 0
        for index in range(live):
            word = space.rest[index]
            left = space.states[state, word]
            anyone |= left & space.allows[code, word]
            change |= left & (space.allows[code, word] ^ space.allows[max(last, low), word])
        if anyone:
            if change and last >= 0:
                space.questions[level, count] = last
                count += 1
            last = code
    for word in range(words):
        left, below, above = space.states[state, word], 0, 0
        if not left:
            for index in range(start, count + 1):
                code = space.questions[level, index] if index < count else high
                space.parts[0, code, word] = space.parts[1, code, word] = 0
            continue
        for step in range(high - low + 1):
            below |= left & space.allows[low + step, word]
            space.parts[0, low + step, word] = below
            space.parts[1, high - step, word] = above
            above |= left & space.allows[high - step, word]
    return count


@helper(int64(AT, int64, int64, boolean))
def list_questions(at: Any, state: int, level: int, in_order: bool) -> int:
    """Lists the questions on which a state's candidates differ, and fills their `parts`.

    `in_order` leaves out those that must wait, and adds those that others wait for.
    """
    space, words, count = at[0], at[0].words, 0
    for feature in range(len(space.span)):
        is_asked, unmet = is_marked(at, state, feature), 0
        for word in range(len(space.kept)):
            unmet |= space.needs[feature, word] & ~space.states[state, words + word]
        space.is_telling[feature] = unmet != 0
        if in_order and unmet:
            continue
        is_wanted = in_order and not is_asked and space.awaited[feature >> 6] >> (feature & 63) & 1
        if space.span[feature]:
            before, count = count, _list_cuts(at, state, level, feature, count)
            space.is_telling[feature] = count > before
            question = space.states[state, space.span[feature] + 1]
        elif is_asked:
            continue
        else:
            question, is_telling = space.first[feature], False
            for code in range(question, space.first[feature + 1]):
                inside, outside = 0, 0
                for word in range(words):
                    left = space.states[state, word]
                    space.parts[0, code, word] = left & space.allows[code, word]
                    inside |= left & space.allows[code, word]
                    outside |= left & ~space.allows[code, word]
                is_telling |= (inside != 0) & (outside != 0)
            space.is_telling[feature] = is_telling
            is_wanted |= is_telling
        if is_wanted:
            space.questions[level, count] = question
            count += 1
    return count


@helper(types.void(AT, int64))
def _wipe(at: Any, state: int) -> None:
    space, states = at[0], at[0].states
    for word in range(len(space.kept)):
        marks = states[state, space.words + word]
        while marks:
            feature, mark = word * 64 + lowest_bit(marks), marks & -marks
            marks ^= mark
            if feature >= len(space.span):
                break
            place = space.span[feature]
            if not meets(at, state, space.varied, feature):
                states[state, space.words + word] ^= mark & ~space.kept[word]
                if place:
                    states[state, place] = space.first[feature]
                    states[state, place + 1] = space.first[feature + 1] - 1
            elif place:
                while not meets(at, state, space.allows, states[state, place]):
                    states[state, place] += 1
                while not meets(at, state, space.allows, states[state, place + 1]):
                    states[state, place + 1] -= 1


@helper(int64(AT, int64, int64, int64))
def branch_out(at: Any, state: int, level: int, question: int) -> int:
    """Puts the states that a question leads to on the next level, and returns how many."""
    space, states, count = at[0], at[0].states, 0
    feature = space.feature[question]
    place = space.span[feature]
    for branch in range(2 if place else space.first[feature + 1] - question):
        if not place:
            low = high = name = question + branch
        elif branch:
            low, high, name = question + 1, states[state, place + 1], len(space.feature) + question
        else:
            low, high, name = states[state, place], question, question
        child, anyone = (level + 1) * space.fan + count, 0
        for word in range(space.words):
            allowing = 0
            for code in range(low, high + 1):
                allowing |= space.allows[code, word]
            states[child, word] = states[state, word] & allowing
            anyone |= states[child, word]
        if not anyone:
            continue
        for word in range(space.words, states.shape[1]):
            states[child, word] = states[state, word]
        for word in range(len(space.kept)):
            states[child, space.words + word] |= space.sets[feature, word]
        if states[state, space.budgets] != UNLIMITED:
            states[child, space.budgets] -= 1
        if states[state, space.budgets + 1] != UNLIMITED:
            states[child, space.budgets + 1] -= price_of(at, state, feature)
        if place:
            states[child, place], states[child, place + 1] = low, high
        _wipe(at, child)
        space.branches[level, count] = name
        count += 1
    return count


@helper(inline=True)
def must_halt(at: Any, level: int) -> bool:
    """Counts a step."""
    meter = at[0].meter
    meter[EFFORT] -= 1
    if level + 1 >= len(at[0].questions):
        meter[HALT] = TOO_DEEP
    elif meter[EFFORT] < 0 or is_set(at[0].stop):
        meter[HALT] = STOPPED
    return bool(meter[HALT])


@helper(boolean(AT, int64, int64))
def is_certain(at: Any, state: int, level: int) -> bool:
    """Whether every input of a state has all its decisions. After a halt it means nothing."""
    space, states, strangers = at[0], at[0].states, 0
    for word in range(space.words):
        left = states[state, word]
        while left:
            candidate = word * 64 + lowest_bit(left)
            left = without_lowest(left)
            if meets(at, state, space.rivals, candidate):
                return False
            for other in range(space.words):
                strangers |= states[state, other] & ~space.kin[candidate, other]
            if not strangers:
                return True
    if must_halt(at, level) or not list_questions(at, state, level, boolean(False)):
        return True
    start = (level + 1) * space.fan
    end = start + branch_out(at, state, level, space.questions[level, 0])
    for child in range(start, end):
        for word in range(space.words):
            lost = states[state, word] & ~states[child, word]
            while lost:
                if not meets(at, child, space.kin, word * 64 + lowest_bit(lost)):
                    return False
                lost = without_lowest(lost)
    for child in range(start, end):  # noqa: SIM110
        if not is_certain(at, child, level + 1):
            return False
    return True
