"""The search for h^d: can the questions be chosen so that no path costs more than the limit?"""

from typing import Any

from numba import boolean, int64, types, uint64

from exactree.engines.symbolic.game_state import (
    AT,
    END,
    FAILS,
    LIMIT,
    NEEDS,
    STOPPED,
    WITNESSES,
    RuleGame,
    best_question,
    descend,
    hardest_slot,
    is_contested,
    is_spent,
    new_step,
    price_of,
    rate_slots,
    total_price,
)
from exactree.runtime.bitsets import add, copy, fill, has, is_within, unite
from exactree.runtime.kernels import Words, helper, kernel
from exactree.runtime.pointers import pointer_to

_MIXER = 0x5851F42D4C957F2D


@helper(inline=True)
def _adopt(at: Any, level: int, value: int, rules: Words, covered: Words) -> None:
    game = at[0]
    game.values[level] = value
    copy(rules, game.proof[level])
    copy(covered, game.covered[level])


@helper(types.void(AT, int64, int64, int64[::1], int64[::1]))
def _learn(at: Any, level: int, value: int, rules: Words, covered: Words) -> None:
    game = at[0]
    _adopt(at, level, value, rules, covered)
    witness = game.witnesses[game.counters[WITNESSES] % len(game.witnesses)]
    game.counters[WITNESSES] += 1
    witness[0] = value
    copy(rules, witness[1:])
    copy(covered, witness[1 + len(rules) :])


@helper(boolean(AT, int64))
def _is_refuted(at: Any, level: int) -> bool:
    """Whether a known witness shows that this level fails. It then becomes the level's own."""
    game = at[0]
    live, asked, ring = game.live[level], game.asked[level], game.witnesses
    split = 1 + len(live)
    for row in range(min(game.counters[WITNESSES], len(ring))):
        if ring[row, 1] & ~live[0] or not is_within(ring[row, 1:split], live):
            continue
        if ring[row, 0] + total_price(game.prices, asked, ring[row, split:]) > game.counters[LIMIT]:
            _adopt(at, level, ring[row, 0], ring[row, 1:split], ring[row, split:])
            return True
    return False


@helper(inline=True)
def _mixed(mixed: int, words: Words) -> int:
    for word in words:
        # Unsigned, since a signed product that overflows is undefined.
        mixed = (mixed ^ uint64(word) ^ mixed >> uint64(29)) * uint64(_MIXER)
    return mixed


@helper(inline=True)
def _place_in_table(at: Any, level: int) -> int:
    """The key is the unread features and, left in `spare_rules`, the live rules that have one."""
    game = at[0]
    rules, unread = game.spare_rules[level], game.unread[level]
    unite(game.rules_with, unread, rules)
    for word in range(len(rules)):
        rules[word] &= game.live[level, word]
    mixed = _mixed(_mixed(uint64(0), rules), unread)
    code: int = int64((mixed ^ mixed >> uint64(37)) >> uint64(8))
    return code & len(game.table) - 1


@helper(inline=True)
def _key_of(at: Any, step: int) -> tuple[Words, Words]:
    """A stored step's rules and features."""
    game = at[0]
    split = game.steps.shape[1] - game.unread.shape[1]
    return game.steps[step, split - game.live.shape[1] : split], game.steps[step, split:]


@helper(inline=True)
def _is_own_step(at: Any, level: int, step: int) -> bool:
    game, differs = at[0], 0
    rules, features = _key_of(at, step)
    for word in range(len(rules)):
        differs |= rules[word] ^ game.spare_rules[level, word]
    for word in range(len(features)):
        differs |= features[word] ^ game.unread[level, word]
    return not differs


@helper(inline=True)
def _store(at: Any, level: int, feature: int, needs: int) -> int:
    game, step = at[0], new_step(at, level, feature)
    game.values[level] = game.steps[step, NEEDS] = needs
    rules, features = _key_of(at, step)
    copy(game.spare_rules[level], rules)
    copy(game.unread[level], features)
    return step


@helper(inline=True)
def _has_refuted_branch(at: Any, level: int, feature: int) -> bool:
    for slot in range(at[0].first_slot[feature], at[0].first_slot[feature + 1]):
        descend(at, level, feature, slot)
        if _is_refuted(at, level + 1):
            return True
    return False


@helper(inline=True)
def _merge_witness(at: Any, level: int) -> None:
    """Adds the witness of the branch that has just failed to those before."""
    game = at[0]
    for word in range(game.union.shape[1]):
        game.union[level, word] |= game.proof[level + 1, word]
    for word in range(game.covered.shape[1]):
        game.in_all[level, word] &= game.covered[level + 1, word]
        game.in_any[level, word] |= game.covered[level + 1, word]


@helper(inline=True)
def _contests_any(at: Any, level: int, rules: Words) -> bool:
    for feature in range(len(at[0].rules_with)):
        if has(at[0].unread[level], feature) and is_contested(at, feature, rules):
            return True
    return False


@helper(inline=True)
def _learn_failure(at: Any, level: int, least: int, rules: Words) -> None:
    """Each question that `rules` contest has failed, at a cost of `least` or more. -1 is none."""
    game = at[0]
    asked, in_all, covered = game.asked[level], game.in_all[level], game.in_any[level]
    if least < 0:
        # Each unread feature has a value that breaks none of the rules. So they can all apply
        # together, and then all their features are read.
        unite(game.features_of, rules, covered)
        fill(in_all, 0)
        value = total_price(game.prices, covered, in_all)
    else:
        # Any other question has a value that keeps the rules live, and so gains nothing.
        for word in range(len(asked)):
            covered[word] = asked[word] & in_all[word] | ~asked[word] & covered[word]
        value = least - total_price(game.prices, asked, covered)
    _learn(at, level, value, rules, covered)


@helper(int64(AT, int64, int64))
def _fits(at: Any, level: int, spent: int) -> int:
    game = at[0]
    limit, prices = game.counters[LIMIT], game.prices
    live, asked, unread = game.live[level], game.asked[level], game.unread[level]
    unite(game.features_of, live, unread)
    game.values[level] = total_price(prices, unread, asked)
    if spent + game.values[level] <= limit:
        return END  # Reading all that is left stays within the limit.
    if is_spent(at, level):
        return STOPPED
    for word in range(len(unread)):
        unread[word] &= ~asked[word]
    place = _place_in_table(at, level)
    step = int(game.table[place]) - 1
    if step >= 0 and spent + game.steps[step, NEEDS] <= limit and _is_own_step(at, level, step):
        game.values[level] = game.steps[step, NEEDS]
        return step
    if _is_refuted(at, level):
        return FAILS
    rate_slots(at, level)
    fill(game.tried[level], 0)
    # The failed questions' witnesses are merged. Their union needs no question that it does not
    # contest itself, so most questions are never tried.
    fill(game.union[level], 0)
    fill(game.in_all[level], -1)
    fill(game.in_any[level], 0)
    least, is_narrowed = -1, False
    while True:
        contesting = game.union[level] if is_narrowed else live
        feature = best_question(at, level, contesting)
        if feature < 0:
            break
        add(game.tried[level], feature)
        fill(game.children[level], FAILS)
        price, below = price_of(prices, feature), 0
        has_failed = least >= 0 and _has_refuted_branch(at, level, feature)
        while not has_failed:
            slot = hardest_slot(at, level, feature)
            if slot < 0:
                step = _store(at, level, feature, price + below)
                game.table[place] = step + 1
                return step
            descend(at, level, feature, slot)
            child = _fits(at, level + 1, spent + price)
            if child == STOPPED:
                return STOPPED
            game.children[level, slot - game.first_slot[feature]] = child
            has_failed, below = child == FAILS, max(below, game.values[level + 1])
        value, covered = game.values[level + 1], game.covered[level + 1]
        if value + total_price(prices, asked, covered) > limit:
            # The branch's witness holds here too, and is past the limit without this question.
            _adopt(at, level, value, game.proof[level + 1], covered)
            return FAILS
        total = value + total_price(prices, game.asked[level + 1], covered)
        least = total if least < 0 else min(least, total)
        _merge_witness(at, level)
        is_narrowed = is_narrowed or _contests_any(at, level, game.union[level])
    _learn_failure(at, level, least, contesting)
    return FAILS


@kernel()
def tree_within_limit(game: RuleGame) -> int:
    """A step or END from which every path stays within LIMIT. Else FAILS, with a witness."""
    return _fits(pointer_to(game), int64(0), int64(0))
