"""The game of finding all applicable rules, played on bitsets. docs/rule-systems.md has the proofs.

A path is the set of rules that are still *live* and the set of features *asked*. It costs the
features asked plus the features of the rules that apply in the end. A feature is *contested* if
each of its values breaks a live rule. Only those are worth asking before the end.
"""

from typing import NamedTuple

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from exactree.bits import Integers, Words, helper, is_set, kernel, lowest_bit, popcount

# What a search returns in the place of a step. Ends are -1 and below; these lie below them all.
END, FAILS, STOPPED = -1, -(2**40), -(2**41)
# The cells of `Game.counters`.
LIMIT, FUEL, STEPS, WITNESSES, ENDS, FULL = range(6)
# The planes of `Game.rule_sets` and `Game.feature_sets`, which have a row for each level.
LIVE, PROOF, UNION, SCRATCH = range(4)
ASKED, COVERED, IN_ALL, IN_ANY, TRIED, OPEN, REASON = range(7)
# The columns of `Game.steps`. The step's children follow them, and then its key.
FEATURE, NEEDS, CHILDREN = range(3)


class Game(NamedTuple):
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
def _has(words: Words, bit: int) -> bool:
    return bool(words[bit >> 6] >> (bit & 63) & 1)


@helper(inline=True)
def _add(words: Words, bit: int) -> None:
    words[bit >> 6] |= 1 << (bit & 63)


@helper(inline=True)
def _copy(target: Words, source: Words) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@helper(inline=True)
def _fill(words: Words, value: int) -> None:
    for word in range(len(words)):
        words[word] = value


@helper(inline=True)
def _shared(first: Words, second: Words) -> int:
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count


@helper(inline=True)
def _is_within(part: Words, whole: Words) -> bool:
    outside = 0
    for word in range(len(part)):
        outside |= part[word] & ~whole[word]
    return outside == 0


@helper(inline=True)
def _unite(members: Words, chosen: Words, union: Words) -> None:
    """The union of the rows of `members` that `chosen` names."""
    _fill(union, 0)
    for at in range(len(chosen)):
        bits = chosen[at]
        while bits:
            row = 64 * at + lowest_bit(bits)
            bits &= bits - 1
            for word in range(len(union)):
                union[word] |= members[row, word]


@helper(inline=True)
def _price(prices: Integers, features: Words, without: Words) -> int:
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
def _is_contested(game: Game, feature: int, rules: Words) -> bool:
    for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
        if _shared(game.breaks[slot], rules) == 0:
            return False
    return True


@helper()
def _rate(game: Game, level: int) -> None:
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
                own = game.promise[_shared(game.rules_with[feature], live)]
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
def _best_question(game: Game, level: int, rules: Words) -> int:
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
def _descend(game: Game, level: int, feature: int, slot: int) -> None:
    live, below = game.rule_sets[LIVE, level], game.rule_sets[LIVE, level + 1]
    for word in range(len(live)):
        below[word] = live[word] & ~game.breaks[slot, word]
    _copy(game.feature_sets[ASKED, level + 1], game.feature_sets[ASKED, level])
    _add(game.feature_sets[ASKED, level + 1], feature)


@helper()
def _hardest_slot(game: Game, level: int, feature: int) -> int:
    """The slot of least gain that has no child yet, or -1."""
    first, chosen = game.first_slot[feature], -1
    for slot in range(first, game.first_slot[feature + 1]):
        is_harder = chosen < 0 or game.gains[level, slot] < game.gains[level, chosen]
        if game.children[level, 1 + slot - first] == FAILS and is_harder:
            chosen = slot
    return chosen


@helper()
def _is_refuted(game: Game, level: int) -> bool:
    """Whether a known witness shows that this level fails. It then becomes the level's own."""
    live, asked = game.rule_sets[LIVE, level], game.feature_sets[ASKED, level]
    ring, split = game.witnesses, 1 + len(live)
    for at in range(min(game.counters[WITNESSES], len(ring))):
        if ring[at, 1] & ~live[0] or not _is_within(ring[at, 1:split], live):
            continue
        if ring[at, 0] + _price(game.prices, asked, ring[at, split:]) > game.counters[LIMIT]:
            _adopt(game, level, ring[at, 0], ring[at, 1:split], ring[at, split:])
            return True
    return False


@helper(inline=True)
def _adopt(game: Game, level: int, value: int, rules: Words, covered: Words) -> None:
    game.values[level] = value
    _copy(game.rule_sets[PROOF, level], rules)
    _copy(game.feature_sets[COVERED, level], covered)


@helper()
def _learn(game: Game, level: int, value: int, rules: Words, covered: Words) -> int:
    _adopt(game, level, value, rules, covered)
    witness = game.witnesses[game.counters[WITNESSES] % len(game.witnesses)]
    game.counters[WITNESSES] += 1
    witness[0] = value
    _copy(witness[1:], rules)
    _copy(witness[1 + len(rules) :], covered)
    return FAILS


@helper(inline=True)
def _is_spent(game: Game, level: int) -> bool:
    counters = game.counters
    counters[FUEL] -= 1
    stored = counters[STEPS] + counters[ENDS]
    if stored + level + 2 >= len(game.steps) or level + 2 >= len(game.values):
        counters[FULL] = 1
    return counters[FUEL] < 0 or counters[FULL] != 0 or is_set(game.stop) != 0


@helper()
def _new_step(game: Game, level: int, feature: int) -> int:
    step = game.counters[STEPS]
    game.counters[STEPS] += 1
    game.steps[step, FEATURE] = feature
    slots = game.first_slot[feature + 1] - game.first_slot[feature]
    _copy(game.steps[step, CHILDREN:], game.children[level, 1 : 1 + slots])
    return int(step)


@helper()
def _place_in_table(game: Game, level: int) -> int:
    """The key is OPEN and, left in SCRATCH, the live rules with an open feature."""
    rules, features = game.rule_sets[SCRATCH, level], game.feature_sets[OPEN, level]
    _unite(game.rules_with, features, rules)
    mixed = 0
    for word in range(len(rules)):
        rules[word] &= game.rule_sets[LIVE, level, word]
        mixed = (mixed ^ rules[word] ^ mixed >> 29) * 0x5851F42D4C957F2D
    for word in range(len(features)):
        mixed = (mixed ^ features[word] ^ mixed >> 29) * 0x5851F42D4C957F2D
    return (mixed ^ mixed >> 37) >> 8 & len(game.table) - 1


def _blank_game() -> Game:
    """A game of the right types, since a recursive kernel must state them."""
    line, grid, cube = (np.zeros((1,) * axes, np.int64) for axes in (1, 2, 3))
    rules = grid, grid, line, grid, line, np.zeros(1)
    levels = cube, cube, line, np.zeros((1, 1)), np.zeros(1), grid
    return Game(*rules, *levels, grid, grid, np.zeros(1, np.int32), line, line)


_GAME = typeof(_blank_game())


@kernel(types.int64(_GAME, types.int64, types.int64))
def fits(game: Game, level: int, spent: int) -> int:
    """A step or END from which every path stays within LIMIT. Else FAILS, with a witness."""
    sets, limit, prices = game.feature_sets, game.counters[LIMIT], game.prices
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    _unite(game.features_of, live, unread)
    game.values[level] = _price(prices, unread, asked)
    if spent + game.values[level] <= limit:
        return END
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
    _rate(game, level)
    # The failed questions' witnesses are merged. Their union needs no question that it does not
    # contest itself, so most questions are never tried.
    union, in_all, in_any = game.rule_sets[UNION, level], sets[IN_ALL, level], sets[IN_ANY, level]
    _fill(union, 0)
    _fill(in_all, -1)
    _fill(in_any, 0)
    _fill(sets[TRIED, level], 0)
    least, is_contested = -1, False
    while True:
        feature = _best_question(game, level, union if is_contested else live)
        if feature < 0:
            break
        _add(sets[TRIED, level], feature)
        first, last = game.first_slot[feature], game.first_slot[feature + 1]
        paid, needs, outcome = spent + _price_of(prices, feature), 0, END
        children = game.children[level, 1 : 1 + last - first]
        _fill(children, FAILS)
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
                _copy(game.steps[step, key_start:], key)
                _copy(game.steps[step, key_start + len(key) :], unread)
                game.table[place] = step + 1
                return int(step)
            _descend(game, level, feature, slot)
            outcome = children[slot - first] = fits(game, level + 1, paid)
            if outcome == STOPPED:
                return STOPPED
            needs = max(needs, game.values[level + 1])
        value, proof = game.values[level + 1], game.rule_sets[PROOF, level + 1]
        covered = sets[COVERED, level + 1]
        if value + _price(prices, asked, covered) > limit:
            _adopt(game, level, value, proof, covered)
            return FAILS
        total = value + _price(prices, sets[ASKED, level + 1], covered)
        least = total if least < 0 else min(least, total)
        for word in range(len(union)):
            union[word] |= proof[word]
        for word in range(len(covered)):
            in_all[word] &= covered[word]
            in_any[word] |= covered[word]
        for other in range(len(game.rules_with)):
            is_contested = is_contested or (
                _has(unread, other) and _is_contested(game, other, union)
            )
    if least < 0:
        _unite(game.features_of, live, in_any)
        _fill(in_all, 0)
        return _learn(game, level, _price(prices, in_any, in_all), live, in_any)
    for word in range(len(asked)):
        in_any[word] = asked[word] & in_all[word] | ~asked[word] & in_any[word]
    value = least - _price(prices, asked, in_any)
    return _learn(game, level, value, union if is_contested else live, in_any)


@helper()
def _can_omit(game: Game, level: int, count: int, omitted: Words) -> bool:
    """Whether `count` more of the path's features can join `omitted` with no dead rule revived."""
    path, slots = game.values, game.children[:, 0]
    live, kept = game.rule_sets[LIVE, level], game.rule_sets[SCRATCH, level]
    needed, at = game.feature_sets[COVERED, level], 0
    while count > 0:
        if at < level:
            feature = path[at]
            if not _has(needed, feature):
                _add(omitted, feature)
                _copy(kept, live)
                for other in range(level):
                    if not _has(omitted, path[other]):
                        for word in range(len(kept)):
                            kept[word] |= game.breaks[slots[other], word]
                if _is_within(game.rule_sets[LIVE, 0], kept):
                    count -= 1
                else:
                    omitted[feature >> 6] ^= 1 << (feature & 63)
            at += 1
            continue
        at = level - 1
        while at >= 0 and not _has(omitted, path[at]):
            at -= 1
        if at < 0 or is_set(game.stop):
            return False
        omitted[path[at] >> 6] ^= 1 << (path[at] & 63)
        count, at = count + 1, at + 1
    return True


@helper()
def _end_of_cover(game: Game, level: int, omitted: Words) -> int:
    """Stores the omitted features from the far end of `steps`, and notes which features it took."""
    reason, rules = game.feature_sets[REASON, level], game.rule_sets[SCRATCH, level]
    _unite(game.rules_with, omitted, rules)
    _fill(reason, 0)
    for at in range(level):
        breaks = game.breaks[game.children[at, 0]]
        if not _has(omitted, game.values[at]) and _shared(breaks, rules):
            _add(reason, game.values[at])
            for word in range(len(rules)):
                rules[word] &= ~breaks[word]
    game.counters[ENDS] += 1
    _copy(game.steps[len(game.steps) - game.counters[ENDS]], omitted)
    return int(-game.counters[ENDS])


@helper()
def _second_breaker(game: Game, level: int) -> int:
    """The unasked feature in most dead rules that no feature of a live rule has broken, or -1."""
    rules, needed = game.rule_sets[SCRATCH, level], game.feature_sets[COVERED, level]
    for word in range(len(rules)):
        rules[word] = game.rule_sets[LIVE, 0, word] & ~game.rule_sets[LIVE, level, word]
        for at in range(level):
            if _has(needed, game.values[at]):
                rules[word] &= ~game.breaks[game.children[at, 0], word]
    most, chosen = 0, -1
    for feature in range(len(game.rules_with)):
        count = _shared(game.rules_with[feature], rules)
        if count > most and not _has(game.feature_sets[ASKED, level], feature):
            most, chosen = count, feature
    return chosen


@kernel(types.int64(_GAME, types.int64))
def covers(game: Game, level: int) -> int:
    """A step or an end that gives each input below it a certificate within LIMIT. Else FAILS.

    Here questions are free, and `values` holds the path's features. REASON is left with those
    that the certificates use: a question that is not among them needs no other branch.
    """
    sets, count = game.feature_sets, len(game.rules_with)
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    needed, omitted = sets[COVERED, level], sets[IN_ANY, level]
    if _is_spent(game, level):
        return STOPPED
    _unite(game.features_of, live, needed)
    size = 0
    for word in range(len(needed)):
        omitted[word] = ~(needed[word] | asked[word])
        unread[word] = needed[word] & ~asked[word]
        size += popcount(needed[word] | asked[word])
    omitted[-1] &= ~(-1 << (count - 1 & 63) << 1)
    excess = size - game.counters[LIMIT]
    if excess <= _price(game.prices, asked, needed) and _can_omit(game, level, excess, omitted):
        return _end_of_cover(game, level, omitted)
    if is_set(game.stop):  # Then `_can_omit` may have given up.
        return STOPPED
    _rate(game, level)
    _fill(sets[TRIED, level], 0)
    feature = _best_question(game, level, live)
    if feature < 0 and _shared(needed, needed) <= game.counters[LIMIT]:
        feature = _second_breaker(game, level)
    if feature < 0:
        game.values[0] = max(_shared(needed, needed), game.counters[LIMIT] + 1)
        return FAILS
    first, last = game.first_slot[feature], game.first_slot[feature + 1]
    _fill(game.children[level, 1 : 1 + last - first], FAILS)
    _fill(sets[REASON, level], 0)
    game.values[level] = feature
    for _ in range(first, last):
        slot = game.children[level, 0] = _hardest_slot(game, level, feature)
        _descend(game, level, feature, slot)
        child = game.children[level, 1 + slot - first] = covers(game, level + 1)
        if child <= FAILS:
            return child
        if not _has(sets[REASON, level + 1], feature):
            _copy(sets[REASON, level], sets[REASON, level + 1])
            return child
        for word in range(len(asked)):
            sets[REASON, level, word] |= sets[REASON, level + 1, word]
    return _new_step(game, level, feature)
