"""The search for h^a: has every input a certificate within the limit? Questions are free here."""

from typing import Any

from numba import boolean, int64

from exactree.engines.symbolic.game_state import (
    AT,
    ENDS,
    FAILS,
    LIMIT,
    STOPPED,
    RuleGame,
    best_question,
    descend,
    hardest_slot,
    is_spent,
    new_step,
    rate_slots,
)
from exactree.runtime.bitsets import (
    add,
    copy,
    count_common,
    fill,
    has,
    is_within,
    remove,
    unite,
)
from exactree.runtime.kernels import helper, is_set, kernel
from exactree.runtime.pointers import pointer_to


@helper(inline=True)
def _keeps_dead(at: Any, level: int) -> bool:
    """Whether the path's features that are not omitted still break every rule that it breaks."""
    game = at[0]
    decided = game.spare_rules[level]
    copy(game.live[level], decided)
    for above in range(level):
        if not has(game.omitted, game.path[above]):
            for word in range(len(decided)):
                decided[word] |= game.breaks[game.slots[above], word]
    return is_within(game.live[0], decided)


@helper(boolean(AT, int64, int64))
def _can_omit(at: Any, level: int, count: int) -> bool:
    """Whether `count` more of the path's features can be omitted. After a stop it means nothing."""
    game, place = at[0], 0
    path, omitted = game.path, game.omitted
    while count > 0:
        if place < level:
            if not has(game.needed, path[place]):
                add(omitted, path[place])
                if _keeps_dead(at, level):
                    count -= 1
                else:
                    remove(omitted, path[place])
            place += 1
            continue
        place = level - 1
        while place >= 0 and not has(omitted, path[place]):
            place -= 1
        if place < 0 or is_set(game.stop):
            return False
        remove(omitted, path[place])
        count, place = count + 1, place + 1
    return True


@helper(inline=True)
def _new_end(at: Any, level: int) -> int:
    """Stores the omitted features from the far end of `steps`, and notes which features it took."""
    game = at[0]
    reason, rules = game.reasons[level], game.spare_rules[level]
    unite(game.rules_with, game.omitted, rules)
    fill(reason, 0)
    for above in range(level):
        breaks = game.breaks[game.slots[above]]
        if not has(game.omitted, game.path[above]) and count_common(breaks, rules):
            add(reason, game.path[above])
            for word in range(len(rules)):
                rules[word] &= ~breaks[word]
    game.counters[ENDS] += 1
    copy(game.omitted, game.steps[len(game.steps) - game.counters[ENDS]])
    return int(-game.counters[ENDS])


@helper(inline=True)
def _second_breaker(at: Any, level: int) -> int:
    """The unasked feature in most dead rules that no feature of a live rule has broken, or -1."""
    game = at[0]
    rules = game.spare_rules[level]
    for word in range(len(rules)):
        rules[word] = game.live[0, word] & ~game.live[level, word]
        for above in range(level):
            if has(game.needed, game.path[above]):
                rules[word] &= ~game.breaks[game.slots[above], word]
    most, chosen = 0, -1
    for feature in range(len(game.rules_with)):
        count = count_common(game.rules_with[feature], rules)
        if count > most and not has(game.asked[level], feature):
            most, chosen = count, feature
    return chosen


@helper(int64(AT, int64))
def _covers(at: Any, level: int) -> int:
    """A question that is not among the `reasons` of one of its branches needs no other branch."""
    game = at[0]
    live, asked, reasons = game.live[level], game.asked[level], game.reasons
    needed, omitted, limit = game.needed, game.omitted, game.counters[LIMIT]
    if is_spent(at, level):
        return STOPPED
    unite(game.features_of, live, needed)
    for word in range(len(needed)):
        omitted[word] = ~(needed[word] | asked[word])
        game.unread[level, word] = needed[word] & ~asked[word]
    omitted[-1] &= ~(-1 << (len(game.rules_with) - 1 & 63) << 1)
    least, most = count_common(needed, needed), level + count_common(needed, game.unread[level])
    if least <= limit and _can_omit(at, level, most - limit):
        return _new_end(at, level)
    if is_set(game.stop):  # Then `_can_omit` may have given up.
        return STOPPED
    rate_slots(at, level)
    fill(game.tried[level], 0)
    feature = best_question(at, level, live)
    if feature < 0 and least <= limit:
        feature = _second_breaker(at, level)
    if feature < 0:
        # No question is left that could shorten this input's certificate. The live rules can
        # apply together, so their features are a bound too.
        game.values[0] = max(least, limit + 1)
        return FAILS
    fill(game.children[level], FAILS)
    fill(reasons[level], 0)
    for _ in range(game.first_slot[feature], game.first_slot[feature + 1]):
        slot = hardest_slot(at, level, feature)
        game.path[level], game.slots[level] = feature, slot
        descend(at, level, feature, slot)
        child = game.children[level, slot - game.first_slot[feature]] = _covers(at, level + 1)
        if child <= FAILS:
            return child
        if not has(reasons[level + 1], feature):
            copy(reasons[level + 1], reasons[level])
            return child
        for word in range(len(asked)):
            reasons[level, word] |= reasons[level + 1, word]
    return new_step(at, level, feature)


@kernel()
def certificates_within_limit(game: RuleGame) -> int:
    """A step or an end that gives each input below it a certificate within LIMIT. Else FAILS."""
    return _covers(pointer_to(game), int64(0))
