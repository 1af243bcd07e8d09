"""Kernels that play the game of finding all applicable rules, on bitsets.

A path is the set of rules that are still *live* and the set of features *asked*. It costs the
features asked plus the features of the rules that apply in the end. A feature is *contested* if
each of its values breaks a live rule. Only those are worth asking before the end.
docs/algorithms/symbolic-search.md has the proofs.
"""

from typing import NamedTuple

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from exactree.runtime.bitsets import (
    add,
    copy,
    count_common,
    fill,
    has,
    is_within,
    lowest_bit,
    popcount,
    remove,
    unite,
)
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# What a search returns in the place of a step. Ends are -1 and below; these lie below them all.
END, FAILS, STOPPED = -1, -(2**40), -(2**41)
# The cells of `RuleGame.counters`.
LIMIT, EFFORT_LEFT, STEPS, WITNESSES, ENDS, FULL = range(6)
# The planes of `RuleGame.rule_sets` and `RuleGame.feature_sets`, which have a row for each level.
LIVE, PROOF, UNION, SCRATCH = range(4)
ASKED, COVERED, IN_ALL, IN_ANY, TRIED, OPEN, REASON = range(7)
# The columns of `RuleGame.steps`. The step's children follow them, and then its key.
FEATURE, NEEDS, CHILDREN = range(3)


class RuleGame(NamedTuple):
    """Values that break all that another one breaks are left out. The rest are *slots*."""

    features_of: Words
    rules_with: Words
    first_slot: Integers
    breaks: Words
    prices: Integers
    #: How promising a feature is to save, by its number of live rules.
    promise: NDArray[np.float64]
    rule_sets: Words
    feature_sets: Words
    #: For each level: what a step costs at most, or the value of the witness in PROOF and COVERED.
    values: Integers
    gains: NDArray[np.float64]
    weights: NDArray[np.float64]
    #: For each level, the child of each slot of its question. For covers, column 0 is the slot.
    children: Integers
    #: A ring of witnesses: a value, rules, and covered features. Wherever those rules are live,
    #: the whole path costs at least the value plus the asked features that are not covered.
    witnesses: Words
    steps: Words
    #: Steps by the hash of their key. A hit is compared with the whole key.
    table: NDArray[np.int32]
    counters: Integers
    stop: Integers


@helper(inline=True)
def _total_price(prices: Integers, features: Words, without: Words) -> int:
    """The price of some features without others. No prices means that each costs 1."""
    total = 0
    for word in range(len(features)):
        bits = features[word] & ~without[word]
        if len(prices) == 0:
            total += popcount(bits)
        else:
            while bits:
                total += prices[64 * word + lowest_bit(bits)]
                bits &= bits - 1
    return total


@helper(inline=True)
def _price_of(prices: Integers, feature: int) -> int:
    return prices[feature] if len(prices) else 1


@helper(inline=True)
def _is_contested(game: RuleGame, feature: int, rules: Words) -> bool:
    for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
        if count_common(game.breaks[slot], rules) == 0:
            return False
    return True


@helper()
def _rate_features(game: RuleGame, level: int) -> None:
    """Each slot's gain: the promise of the other open features in the rules that it breaks."""
    live, features = game.rule_sets[LIVE, level], game.feature_sets[OPEN, level]
    weights, gains = game.weights, game.gains[level]
    for rule in range(len(weights)):
        weights[rule] = 0.0
    for is_second_pass in range(2):
        for at in range(len(features)):
            bits = features[at]
            while bits:
                feature = 64 * at + lowest_bit(bits)
                bits &= bits - 1
                own = game.promise[count_common(game.rules_with[feature], live)]
                own *= _price_of(game.prices, feature)
                if not is_second_pass:
                    for word in range(len(live)):
                        rules = game.rules_with[feature, word] & live[word]
                        while rules:
                            weights[64 * word + lowest_bit(rules)] += own
                            rules &= rules - 1
                    continue
                for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
                    gain = 0.0
                    for word in range(len(live)):
                        rules = game.breaks[slot, word] & live[word]
                        while rules:
                            gain += weights[64 * word + lowest_bit(rules)] - own + 1e-9
                            rules &= rules - 1
                    gains[slot] = gain


@helper()
def _best_question(game: RuleGame, level: int, rules: Words) -> int:
    """The untried feature of most gain among those that `rules` contest, or -1."""
    features, tried = game.feature_sets[OPEN, level], game.feature_sets[TRIED, level]
    best, chosen = -1.0, -1
    for at in range(len(features)):
        bits = features[at] & ~tried[at]
        while bits:
            feature = 64 * at + lowest_bit(bits)
            bits &= bits - 1
            first, last = game.first_slot[feature], game.first_slot[feature + 1]
            spread = 0.0
            for slot in range(first, last):
                spread += 1.0 / (game.gains[level, slot] + 1e-30)
            score = 1.0 / spread / (_price_of(game.prices, feature) + 1e-3)
            # The scores only order the questions. Rounding must never leave one out.
            if (chosen < 0 or score > best) and _is_contested(game, feature, rules):
                best, chosen = score, feature
    return chosen


@helper(inline=True)
def _descend(game: RuleGame, level: int, feature: int, slot: int) -> None:
    live, below = game.rule_sets[LIVE, level], game.rule_sets[LIVE, level + 1]
    for word in range(len(live)):
        below[word] = live[word] & ~game.breaks[slot, word]
    copy(game.feature_sets[ASKED, level], game.feature_sets[ASKED, level + 1])
    add(game.feature_sets[ASKED, level + 1], feature)


@helper()
def _hardest_slot(game: RuleGame, level: int, feature: int) -> int:
    """The slot of least gain that has no child yet, or -1."""
    first, chosen = game.first_slot[feature], -1
    for slot in range(first, game.first_slot[feature + 1]):
        is_harder = chosen < 0 or game.gains[level, slot] < game.gains[level, chosen]
        if game.children[level, 1 + slot - first] == FAILS and is_harder:
            chosen = slot
    return chosen


@helper(inline=True)
def _is_spent(game: RuleGame, level: int) -> bool:
    counters = game.counters
    counters[EFFORT_LEFT] -= 1
    stored = counters[STEPS] + counters[ENDS]
    if stored + level + 2 >= len(game.steps) or level + 2 >= len(game.values):
        counters[FULL] = 1
    return counters[EFFORT_LEFT] < 0 or counters[FULL] != 0 or is_set(game.stop) != 0


@helper()
def _new_step(game: RuleGame, level: int, feature: int) -> int:
    step = game.counters[STEPS]
    game.counters[STEPS] += 1
    game.steps[step, FEATURE] = feature
    slots = game.first_slot[feature + 1] - game.first_slot[feature]
    copy(game.children[level, 1 : 1 + slots], game.steps[step, CHILDREN:])
    return int(step)


def _blank_game() -> RuleGame:
    """A game of the right types, since a recursive kernel must state them."""
    line, grid, cube = (np.zeros((1,) * axes, np.int64) for axes in (1, 2, 3))
    rules = grid, grid, line, grid, line, np.zeros(1)
    levels = cube, cube, line, np.zeros((1, 1)), np.zeros(1), grid
    return RuleGame(*rules, *levels, grid, grid, np.zeros(1, np.int32), line, line)


RULE_GAME = typeof(_blank_game())


# The search for h^d: can the questions be chosen so that no path costs more than the limit?


@helper()
def _is_refuted(game: RuleGame, level: int) -> bool:
    """Whether a known witness shows that this level fails. It then becomes the level's own."""
    live, asked = game.rule_sets[LIVE, level], game.feature_sets[ASKED, level]
    ring, split = game.witnesses, 1 + len(live)
    for at in range(min(game.counters[WITNESSES], len(ring))):
        if ring[at, 1] & ~live[0] or not is_within(ring[at, 1:split], live):
            continue
        if ring[at, 0] + _total_price(game.prices, asked, ring[at, split:]) > game.counters[LIMIT]:
            _adopt(game, level, ring[at, 0], ring[at, 1:split], ring[at, split:])
            return True
    return False


@helper(inline=True)
def _adopt(game: RuleGame, level: int, value: int, rules: Words, covered: Words) -> None:
    game.values[level] = value
    copy(rules, game.rule_sets[PROOF, level])
    copy(covered, game.feature_sets[COVERED, level])


@helper()
def _learn(game: RuleGame, level: int, value: int, rules: Words, covered: Words) -> int:
    _adopt(game, level, value, rules, covered)
    witness = game.witnesses[game.counters[WITNESSES] % len(game.witnesses)]
    game.counters[WITNESSES] += 1
    witness[0] = value
    copy(rules, witness[1:])
    copy(covered, witness[1 + len(rules) :])
    return FAILS


@helper()
def _place_in_table(game: RuleGame, level: int) -> int:
    """The key is OPEN and, left in SCRATCH, the live rules with an open feature."""
    rules, features = game.rule_sets[SCRATCH, level], game.feature_sets[OPEN, level]
    unite(game.rules_with, features, rules)
    mixed = 0
    for word in range(len(rules)):
        rules[word] &= game.rule_sets[LIVE, level, word]
        mixed = (mixed ^ rules[word] ^ mixed >> 29) * 0x5851F42D4C957F2D
    for word in range(len(features)):
        mixed = (mixed ^ features[word] ^ mixed >> 29) * 0x5851F42D4C957F2D
    return (mixed ^ mixed >> 37) >> 8 & len(game.table) - 1


@kernel(types.int64(RULE_GAME, types.int64, types.int64))
def fits(game: RuleGame, level: int, spent: int) -> int:
    """A step or END from which every path stays within LIMIT. Else FAILS, with a witness."""
    sets, limit, prices = game.feature_sets, game.counters[LIMIT], game.prices
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    unite(game.features_of, live, unread)
    game.values[level] = _total_price(prices, unread, asked)
    if spent + game.values[level] <= limit:
        return END  # Reading all that is left stays within the limit.
    if _is_spent(game, level):
        return STOPPED
    for word in range(len(unread)):
        unread[word] &= ~asked[word]
    place, key = _place_in_table(game, level), game.rule_sets[SCRATCH, level]
    key_start = game.steps.shape[1] - len(key) - len(unread)
    step = int(game.table[place]) - 1
    if step >= 0 and spent + game.steps[step, NEEDS] <= limit:
        differs = 0
        for word in range(len(key)):
            differs |= key[word] ^ game.steps[step, key_start + word]
        for word in range(len(unread)):
            differs |= unread[word] ^ game.steps[step, key_start + len(key) + word]
        if not differs:
            game.values[level] = game.steps[step, NEEDS]
            return int(step)
    if _is_refuted(game, level):
        return FAILS
    _rate_features(game, level)
    # The failed questions' witnesses are merged. Their union needs no question that it does not
    # contest itself, so most questions are never tried.
    union, in_all, in_any = game.rule_sets[UNION, level], sets[IN_ALL, level], sets[IN_ANY, level]
    fill(union, 0)
    fill(in_all, -1)
    fill(in_any, 0)
    fill(sets[TRIED, level], 0)
    least, any_contested = -1, False
    while True:
        feature = _best_question(game, level, union if any_contested else live)
        if feature < 0:
            break
        add(sets[TRIED, level], feature)
        first, last = game.first_slot[feature], game.first_slot[feature + 1]
        paid, needs, outcome = spent + _price_of(prices, feature), 0, END
        children = game.children[level, 1 : 1 + last - first]
        fill(children, FAILS)
        for slot in range(first, last if least >= 0 else first):
            _descend(game, level, feature, slot)
            if _is_refuted(game, level + 1):
                outcome = FAILS
                break
        while outcome != FAILS:
            slot = _hardest_slot(game, level, feature)
            if slot < 0:
                step = _new_step(game, level, feature)
                game.values[level] = game.steps[step, NEEDS] = paid - spent + needs
                copy(key, game.steps[step, key_start:])
                copy(unread, game.steps[step, key_start + len(key) :])
                game.table[place] = step + 1
                return int(step)
            _descend(game, level, feature, slot)
            outcome = children[slot - first] = fits(game, level + 1, paid)
            if outcome == STOPPED:
                return STOPPED
            needs = max(needs, game.values[level + 1])
        value, proof = game.values[level + 1], game.rule_sets[PROOF, level + 1]
        covered = sets[COVERED, level + 1]
        if value + _total_price(prices, asked, covered) > limit:
            # The branch's witness holds here too, and is past the limit without this question.
            _adopt(game, level, value, proof, covered)
            return FAILS
        total = value + _total_price(prices, sets[ASKED, level + 1], covered)
        least = total if least < 0 else min(least, total)
        for word in range(len(union)):
            union[word] |= proof[word]
        for word in range(len(covered)):
            in_all[word] &= covered[word]
            in_any[word] |= covered[word]
        for other in range(len(game.rules_with)):
            any_contested = any_contested or (
                has(unread, other) and _is_contested(game, other, union)
            )
    if least < 0:
        # Each open feature has a value that breaks no live rule. So all those rules can apply
        # together, and then all their features are read.
        unite(game.features_of, live, in_any)
        fill(in_all, 0)
        return _learn(game, level, _total_price(prices, in_any, in_all), live, in_any)
    # Every question that the union contests has failed, at a cost of at least `least`. Any other
    # has a value that keeps the union's rules live, and so gains nothing.
    for word in range(len(asked)):
        in_any[word] = asked[word] & in_all[word] | ~asked[word] & in_any[word]
    value = least - _total_price(prices, asked, in_any)
    return _learn(game, level, value, union if any_contested else live, in_any)


# The search for h^a: has every input a certificate within the limit?


@helper()
def _can_omit(game: RuleGame, level: int, count: int, omitted: Words) -> bool:
    """Whether `count` more of the path's features can join `omitted` with no dead rule revived."""
    path, slots = game.values, game.children[:, 0]
    live, kept = game.rule_sets[LIVE, level], game.rule_sets[SCRATCH, level]
    needed, at = game.feature_sets[COVERED, level], 0
    while count > 0:
        if at < level:
            feature = path[at]
            if not has(needed, feature):
                add(omitted, feature)
                copy(live, kept)
                for other in range(level):
                    if not has(omitted, path[other]):
                        for word in range(len(kept)):
                            kept[word] |= game.breaks[slots[other], word]
                if is_within(game.rule_sets[LIVE, 0], kept):
                    count -= 1
                else:
                    remove(omitted, feature)
            at += 1
            continue
        at = level - 1
        while at >= 0 and not has(omitted, path[at]):
            at -= 1
        if at < 0 or is_set(game.stop):
            return False
        remove(omitted, path[at])
        count, at = count + 1, at + 1
    return True


@helper()
def _end_of_cover(game: RuleGame, level: int, omitted: Words) -> int:
    """Stores the omitted features from the far end of `steps`, and notes which features it took."""
    reason, rules = game.feature_sets[REASON, level], game.rule_sets[SCRATCH, level]
    unite(game.rules_with, omitted, rules)
    fill(reason, 0)
    for at in range(level):
        breaks = game.breaks[game.children[at, 0]]
        if not has(omitted, game.values[at]) and count_common(breaks, rules):
            add(reason, game.values[at])
            for word in range(len(rules)):
                rules[word] &= ~breaks[word]
    game.counters[ENDS] += 1
    copy(omitted, game.steps[len(game.steps) - game.counters[ENDS]])
    return int(-game.counters[ENDS])


@helper()
def _second_breaker(game: RuleGame, level: int) -> int:
    """The unasked feature in most dead rules that no feature of a live rule has broken, or -1."""
    rules, needed = game.rule_sets[SCRATCH, level], game.feature_sets[COVERED, level]
    for word in range(len(rules)):
        rules[word] = game.rule_sets[LIVE, 0, word] & ~game.rule_sets[LIVE, level, word]
        for at in range(level):
            if has(needed, game.values[at]):
                rules[word] &= ~game.breaks[game.children[at, 0], word]
    most, chosen = 0, -1
    for feature in range(len(game.rules_with)):
        count = count_common(game.rules_with[feature], rules)
        if count > most and not has(game.feature_sets[ASKED, level], feature):
            most, chosen = count, feature
    return chosen


@kernel(types.int64(RULE_GAME, types.int64))
def covers(game: RuleGame, level: int) -> int:
    """A step or an end that gives each input below it a certificate within LIMIT. Else FAILS.

    Here questions are free, and `values` holds the path's features. REASON is left with those
    that the certificates use: a question that is not among them needs no other branch.
    """
    sets, count = game.feature_sets, len(game.rules_with)
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    needed, omitted = sets[COVERED, level], sets[IN_ANY, level]
    if _is_spent(game, level):
        return STOPPED
    unite(game.features_of, live, needed)
    size = 0
    for word in range(len(needed)):
        omitted[word] = ~(needed[word] | asked[word])
        unread[word] = needed[word] & ~asked[word]
        size += popcount(needed[word] | asked[word])
    omitted[-1] &= ~(-1 << (count - 1 & 63) << 1)
    excess = size - game.counters[LIMIT]
    if excess <= _total_price(game.prices, asked, needed) and _can_omit(
        game, level, excess, omitted
    ):
        return _end_of_cover(game, level, omitted)
    if is_set(game.stop):  # Then `_can_omit` may have given up.
        return STOPPED
    _rate_features(game, level)
    fill(sets[TRIED, level], 0)
    feature = _best_question(game, level, live)
    if feature < 0 and count_common(needed, needed) <= game.counters[LIMIT]:
        feature = _second_breaker(game, level)
    if feature < 0:
        # No question is left that could shorten this input's certificate. The live rules can
        # apply together, so their features are a bound too.
        game.values[0] = max(count_common(needed, needed), game.counters[LIMIT] + 1)
        return FAILS
    first, last = game.first_slot[feature], game.first_slot[feature + 1]
    fill(game.children[level, 1 : 1 + last - first], FAILS)
    fill(sets[REASON, level], 0)
    game.values[level] = feature
    for _ in range(first, last):
        slot = game.children[level, 0] = _hardest_slot(game, level, feature)
        _descend(game, level, feature, slot)
        child = game.children[level, 1 + slot - first] = covers(game, level + 1)
        if child <= FAILS:
            return child
        if not has(sets[REASON, level + 1], feature):
            copy(sets[REASON, level + 1], sets[REASON, level])
            return child
        for word in range(len(asked)):
            sets[REASON, level, word] |= sets[REASON, level + 1, word]
    return _new_step(game, level, feature)
