"""The kernel for h^a: has every input a certificate within the limit?"""

from numba import types

from exactree.engines.symbolic.positions import (
    ASKED,
    COVERED,
    ENDS,
    FAILS,
    GAME,
    IN_ANY,
    LIMIT,
    LIVE,
    OPEN,
    REASON,
    SCRATCH,
    STOPPED,
    TRIED,
    Game,
    best_question,
    descend,
    hardest_slot,
    is_spent,
    new_step,
    rate_features,
    total_price,
)
from exactree.runtime.bitsets import add, copy, count_common, fill, has, is_within, popcount, unite
from exactree.runtime.kernels import Words, helper, is_set, kernel


@helper()
def _can_omit(game: Game, level: int, count: int, omitted: Words) -> bool:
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
                    omitted[feature >> 6] ^= 1 << (feature & 63)
            at += 1
            continue
        at = level - 1
        while at >= 0 and not has(omitted, path[at]):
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
def _second_breaker(game: Game, level: int) -> int:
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


@kernel(types.int64(GAME, types.int64))
def covers(game: Game, level: int) -> int:
    """A step or an end that gives each input below it a certificate within LIMIT. Else FAILS.

    Here questions are free, and `values` holds the path's features. REASON is left with those
    that the certificates use: a question that is not among them needs no other branch.
    """
    sets, count = game.feature_sets, len(game.rules_with)
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    needed, omitted = sets[COVERED, level], sets[IN_ANY, level]
    if is_spent(game, level):
        return STOPPED
    unite(game.features_of, live, needed)
    size = 0
    for word in range(len(needed)):
        omitted[word] = ~(needed[word] | asked[word])
        unread[word] = needed[word] & ~asked[word]
        size += popcount(needed[word] | asked[word])
    omitted[-1] &= ~(-1 << (count - 1 & 63) << 1)
    excess = size - game.counters[LIMIT]
    if excess <= total_price(game.prices, asked, needed) and _can_omit(
        game, level, excess, omitted
    ):
        return _end_of_cover(game, level, omitted)
    if is_set(game.stop):  # Then `_can_omit` may have given up.
        return STOPPED
    rate_features(game, level)
    fill(sets[TRIED, level], 0)
    feature = best_question(game, level, live)
    if feature < 0 and count_common(needed, needed) <= game.counters[LIMIT]:
        feature = _second_breaker(game, level)
    if feature < 0:
        game.values[0] = max(count_common(needed, needed), game.counters[LIMIT] + 1)
        return FAILS
    first, last = game.first_slot[feature], game.first_slot[feature + 1]
    fill(game.children[level, 1 : 1 + last - first], FAILS)
    fill(sets[REASON, level], 0)
    game.values[level] = feature
    for _ in range(first, last):
        slot = game.children[level, 0] = hardest_slot(game, level, feature)
        descend(game, level, feature, slot)
        child = game.children[level, 1 + slot - first] = covers(game, level + 1)
        if child <= FAILS:
            return child
        if not has(sets[REASON, level + 1], feature):
            copy(sets[REASON, level + 1], sets[REASON, level])
            return child
        for word in range(len(asked)):
            sets[REASON, level, word] |= sets[REASON, level + 1, word]
    return new_step(game, level, feature)
