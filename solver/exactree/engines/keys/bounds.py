"""Lower bounds for the branches of a state's questions, and the order in which to try those.

Candidates that are rivals end in different leaves. A tree must therefore gather their entropy on
average, and the logarithm of their number on some path, at no better rate than its features offer.
"""

from math import inf, log, log1p
from typing import Any

from numba import boolean, float64, int64, types

from exactree.engines.keys.states import (
    AT,
    UNLIMITED,
    is_marked,
    list_questions,
    price_of,
)
from exactree.runtime.bitsets import lowest_bit, popcount, without_lowest
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import RealMatrix

# Taken off each amount of information, which is far more than rounding can have added to it.
SLACK = 1e-7
# Where a question gains no information, the pairs that it parts count for this much in its rank.
PAIRS_GAIN = 0.02
# The columns of a curve, whose last row has the feature -1.
FEATURE, INFORMATION, RATE = range(3)


@helper(inline=True)
def _company(at: Any, state: int, candidate: int) -> int:
    """How many of a state's candidates may share a leaf with this one, which counts too."""
    company = 0
    for word in range(at[0].words):
        company += popcount(at[0].states[state, word] & ~at[0].rivals[candidate, word])
    return company


@helper(inline=True)
def _share_left(at: Any, state: int, candidate: int, feature: int) -> float:
    """The part of a candidate's cell that a state keeps, once the feature has been asked."""
    space, place = at[0], at[0].span[feature]
    cell = candidate * len(space.span) + feature
    if not place:
        return float(space.shares[space.starts[cell]])
    share = 0.0
    for entry in range(space.starts[cell], space.starts[cell + 1]):
        if space.states[state, place] <= space.codes[entry] <= space.states[state, place + 1]:
            share += space.shares[entry]
    return share


@helper(inline=True)
def _spread(at: Any, first_cell: int, end_cell: int, chance: float, entropy: float) -> None:
    space = at[0]
    for entry in range(space.starts[first_cell], space.starts[end_cell]):
        code, share = space.codes[entry], space.shares[entry]
        space.chances[0, code] += chance * share
        space.entropies[0, code] += entropy * share + chance * space.surprises[entry]


@helper(inline=True)
def _weigh_candidate(at: Any, state: int, candidate: int, asked: int) -> tuple[float, float]:
    """Adds a candidate to `chances` and `entropies`, and returns its own part of both."""
    space, chance = at[0], at[0].priors[candidate]
    for index in range(asked):
        chance *= _share_left(at, state, candidate, space.asked[index])
    if chance == 0:
        return 0.0, 0.0
    # A leaf need not tell a candidate from its company.
    entropy = chance * log(chance * _company(at, state, candidate))
    row = cell = candidate * len(space.span)
    for index in range(asked):
        feature = space.asked[index]
        if space.span[feature]:
            share = _share_left(at, state, candidate, feature)
            _spread(at, cell, row + feature, chance, entropy)
            cell = row + feature + 1
            _spread(at, cell - 1, cell, chance / share, entropy / share)
    _spread(at, cell, row + len(space.span), chance, entropy)
    return chance, entropy


@helper(inline=True)
def _sum_sides(sums: RealMatrix, low: int, high: int) -> None:
    """From an amount for each code of a number, those on both sides of each cut."""
    sums[1, high] = 0.0
    for code in range(high, low, -1):
        sums[1, code - 1] = sums[1, code] + sums[0, code]
    for code in range(low, high):
        sums[0, code + 1] += sums[0, code]


@helper(types.UniTuple(float64, 2)(AT, int64))
def _weigh(at: Any, state: int) -> tuple[float, float]:
    """Fills `chances` and `entropies` by code. Returns the state's own chance and entropy."""
    space, states, asked, total, terms = at[0], at[0].states, 0, 0.0, 0.0
    for code in range(len(space.feature)):
        space.chances[0, code] = space.entropies[0, code] = 0.0
    for feature in range(len(space.span)):
        space.asked[asked] = feature
        asked += is_marked(at, state, feature)
    for word in range(space.words):
        left = states[state, word]
        while left:
            chance, term = _weigh_candidate(at, state, word * 64 + lowest_bit(left), asked)
            total, terms = total + chance, terms + term
            left = without_lowest(left)
    for place in space.span:
        if place:
            _sum_sides(space.chances, states[state, place], states[state, place + 1])
            _sum_sides(space.entropies, states[state, place], states[state, place + 1])
    return total, log(total) - terms / total if total else 0.0


@helper(types.void(AT, int64, int64, float64))
def _draw_curve(at: Any, state: int, priced: int, wanted: float) -> None:
    """The cheapest information that is still to be had: enough, even without any one feature."""
    space, curve, count, most = at[0], at[0].curves[priced], 0, 0.0
    for is_free in (True, False):
        for feature in space.by_rate[priced]:
            is_asked = is_marked(at, state, feature)
            if not space.is_telling[feature] or is_free != (is_asked and priced == 1):
                continue
            information, price = space.offers[priced, feature, 0], space.offers[priced, feature, 1]
            curve[count, FEATURE], curve[count, INFORMATION] = feature, information
            curve[count, RATE] = 0.0 if is_free else price / information
            count += 1
            most, wanted = max(most, information), wanted - information
            if wanted + most < 0:
                break
    curve[count, FEATURE] = -1


@helper(inline=True)
def _price_of_information(at: Any, priced: int, wanted: float, asked: int) -> float:
    curves, price, row = at[0].curves, 0.0, 0
    wanted -= SLACK
    if at[0].span[asked]:
        # A number may be asked again, and is then paid for.
        wanted, asked = wanted - priced * at[0].offers[1, asked, 0], asked if priced else -1
    while wanted > 0 and curves[priced, row, FEATURE] >= 0:
        if curves[priced, row, FEATURE] != asked:
            price += min(wanted, curves[priced, row, INFORMATION]) * curves[priced, row, RATE]
            wanted -= curves[priced, row, INFORMATION]
        row += 1
    return price


@helper(inline=True)
def _count_rivals(at: Any, side: int, code: int) -> tuple[int, float]:
    """How many leaves a branch needs at least, and a measure of the work that it leaves."""
    space, size, leaves, anyone = at[0], 0, 0, 0
    for word in range(space.words):
        part = space.parts[side, code, word]
        size, leaves = size + popcount(part), leaves + popcount(part & space.lone[word])
        space.rest[word] = part & ~space.lone[word]
        anyone |= space.rest[word]
    alike = float(leaves)
    for word in range(space.words if anyone else 0):
        while space.rest[word]:
            candidate, group = word * 64 + lowest_bit(space.rest[word]), 0
            for other in range(space.words):
                group += popcount(space.rest[other] & ~space.rivals[candidate, other])
                space.rest[other] &= space.rivals[candidate, other]
            leaves, alike = leaves + 1, alike + 0.99 * group * group
    return leaves, size * size - alike


@helper(boolean(AT, int64))
def _fits_twins(at: Any, state: int) -> bool:
    """An input that two candidates share needs every feature in which they differ asked."""
    space, states = at[0], at[0].states
    for twins in space.twins:
        first, second = twins[0], twins[1]
        is_there = states[state, first >> 6] >> (first & 63)
        if is_there & states[state, second >> 6] >> (second & 63) & 1:
            depth, price = 0, 0
            for word in range(len(space.kept)):
                unasked = twins[2 + word] & ~states[state, space.words + word]
                depth += popcount(unasked)
                while unasked:
                    price += space.prices[word * 64 + lowest_bit(unasked)]
                    unasked = without_lowest(unasked)
            if depth > states[state, space.budgets] or price > states[state, space.budgets + 1]:
                return False
    return True


@helper(inline=True)
def _find_lone(at: Any, state: int) -> int:
    """Finds the candidates that are rivals of all the others, and returns how many are left."""
    space, size = at[0], 0
    for word in range(space.words):
        left, lone = space.states[state, word], 0
        size += popcount(left)
        while left:
            if _company(at, state, word * 64 + lowest_bit(left)) == 1:
                lone |= left & -left
            left = without_lowest(left)
        space.lone[word] = lone
    return size


@helper(inline=True)
def _cheapest(at: Any, state: int, level: int, count: int) -> tuple[int, int, int]:
    """Of the listed questions: the cheapest feature, its own price, and the least of the others.

    After a prerequisite, a cheaper one may come that is not listed yet.
    """
    space, cheapest, least, second_least = at[0], -1, UNLIMITED, UNLIMITED
    for index in range(count):
        feature = space.feature[space.questions[level, index]]
        price = 0 if is_marked(at, state, feature) else space.prices[feature]
        if space.awaited[feature >> 6] >> (feature & 63) & 1:
            return -1, 0, 0
        if price < least:
            cheapest, least, second_least = feature, price, least
        elif feature != cheapest:
            second_least = min(second_least, price)
    return cheapest, least, second_least


@helper(inline=True)
def _floor(at: Any, side: int, code: int, leaves: int, step: int) -> tuple[float, float]:
    """A bound for a branch with so many leaves, whose first question costs at least `step`.

    The branch's entropy times its chance comes with it.
    """
    space = at[0]
    if not space.averaged:
        questions = (leaves + space.fan - 3) // (space.fan - 1) if leaves else 0
        return float(space.per_leaf * leaves + space.per_question * questions), 0.0
    chance = space.chances[side, code]
    if leaves < 2 or chance == 0:
        return 0.0, 0.0
    entropy = log(chance) - space.entropies[side, code] / chance
    price = _price_of_information(at, space.priced, entropy, space.feature[code])
    return chance * max(step, price), chance * entropy


@helper(inline=True)
def _fits_budgets(at: Any, state: int, feature: int, price: int, leaves: int) -> bool:
    """Whether a question may fit, if one of its branches has so many leaves."""
    space, wanted = at[0], at[0].logarithms[leaves]
    depth, budget = space.states[state, space.budgets], space.states[state, space.budgets + 1]
    if depth != UNLIMITED and _price_of_information(at, 0, wanted, feature) > depth - 1:
        return False
    return bool(
        budget == UNLIMITED or _price_of_information(at, 1, wanted, feature) <= budget - price
    )


@helper(inline=True)
def _bound_branches(
    at: Any, level: int, question: int, step: int, is_deep: bool
) -> tuple[float, float, float, int]:
    """Fills `floors`. Returns their sum, the entropy and the work left, and the most leaves."""
    space, feature = at[0], at[0].feature[question]
    is_number, below, entropy, work, most = space.span[feature] != 0, 0.0, 0.0, 0.0, 0
    for branch in range(2 if is_number else space.first[feature + 1] - question):
        side, code = (branch, question) if is_number else (0, question + branch)
        leaves, pairs = _count_rivals(at, side, code)
        floor, left = _floor(at, side, code, leaves, step)
        space.floors[level, side, code] = floor
        below, entropy, most = below + floor, entropy + left, max(most, leaves)
        work += pairs * pairs if is_deep else pairs
    return below, entropy, work, most


@helper(types.Tuple((int64, float64))(AT, int64, int64, float64, int64))
def bound_questions(at: Any, state: int, level: int, limit: float, only: int) -> tuple[int, float]:
    """Lists the questions of an uncertain state that may beat the limit, with bounds and ranks.

    Returns their count, and a bound for the others. Unless `only` is negative, no other counts.
    """
    space, priced, kept, bound = at[0], at[0].priced, 0, inf
    depth, budget = space.states[state, space.budgets], space.states[state, space.budgets + 1]
    has_budget = depth != UNLIMITED or budget != UNLIMITED
    if has_budget and not _fits_twins(at, state):
        return kept, bound
    count, size = list_questions(at, state, level, boolean(True)), _find_lone(at, state)
    chance, entropy = _weigh(at, state) if space.averaged else (0.0, 0.0)
    if depth != UNLIMITED or (space.averaged and not priced):
        _draw_curve(at, state, int64(0), space.logarithms[size])
    if budget != UNLIMITED or priced:
        _draw_curve(at, state, int64(1), space.logarithms[size])
    cheapest, least, second_least = _cheapest(at, state, level, count) if priced else (-1, 1, 1)
    for question in space.questions[level, :count]:
        feature = space.feature[question]
        price = price_of(at, state, feature)
        own = space.own[level, question] = space.per_question + chance * (price if priced else 1)
        if 0 <= only != question or own >= bound:
            continue
        if priced and not space.span[feature]:
            wanted = entropy - space.offers[1, feature, 0]
            if own + chance * _price_of_information(at, 1, wanted, feature) >= bound:
                continue
        step = second_least if feature == cheapest else least
        if priced and space.span[feature]:
            step = 0  # It may be asked again.
        is_deep = has_budget or not space.per_leaf
        below, left, work, most = _bound_branches(at, level, question, step, is_deep)
        if has_budget and not _fits_budgets(at, state, feature, price, most):
            continue
        if own + below >= limit:
            bound = min(bound, own + below)
            continue
        effort, gain = 1.0, size**4 / (work + size**4 * SLACK)
        if priced or budget != UNLIMITED:
            effort, gain = 16.0 * price + space.toll, log1p(gain)
        if chance > 0:
            gain = max(0.0, entropy - left / chance) + PAIRS_GAIN * gain / (1 + gain)
        space.questions[level, kept], space.totals[level, kept] = question, own + below
        space.ranks[level, kept] = effort / gain
        kept += 1
    return kept, bound
