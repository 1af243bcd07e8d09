"""The kernel for h^d: can the questions be chosen so that no path costs more than the limit?"""

from numba import types

from exactree.engines.symbolic.positions import (
    ASKED,
    COVERED,
    END,
    FAILS,
    GAME,
    IN_ALL,
    IN_ANY,
    LIMIT,
    LIVE,
    NEEDS,
    OPEN,
    PROOF,
    SCRATCH,
    STOPPED,
    TRIED,
    UNION,
    WITNESSES,
    Game,
    best_question,
    descend,
    hardest_slot,
    is_contested,
    is_spent,
    new_step,
    price_of,
    rate_features,
    total_price,
)
from exactree.runtime.bitsets import add, copy, fill, has, is_within, unite
from exactree.runtime.kernels import Words, helper, kernel


@helper()
def _is_refuted(game: Game, level: int) -> bool:
    """Whether a known witness shows that this level fails. It then becomes the level's own."""
    live, asked = game.rule_sets[LIVE, level], game.feature_sets[ASKED, level]
    ring, split = game.witnesses, 1 + len(live)
    for at in range(min(game.counters[WITNESSES], len(ring))):
        if ring[at, 1] & ~live[0] or not is_within(ring[at, 1:split], live):
            continue
        if ring[at, 0] + total_price(game.prices, asked, ring[at, split:]) > game.counters[LIMIT]:
            _adopt(game, level, ring[at, 0], ring[at, 1:split], ring[at, split:])
            return True
    return False


@helper(inline=True)
def _adopt(game: Game, level: int, value: int, rules: Words, covered: Words) -> None:
    game.values[level] = value
    copy(rules, game.rule_sets[PROOF, level])
    copy(covered, game.feature_sets[COVERED, level])


@helper()
def _learn(game: Game, level: int, value: int, rules: Words, covered: Words) -> int:
    _adopt(game, level, value, rules, covered)
    witness = game.witnesses[game.counters[WITNESSES] % len(game.witnesses)]
    game.counters[WITNESSES] += 1
    witness[0] = value
    copy(rules, witness[1:])
    copy(covered, witness[1 + len(rules) :])
    return FAILS


@helper()
def _place_in_table(game: Game, level: int) -> int:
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


@kernel(types.int64(GAME, types.int64, types.int64))
def fits(game: Game, level: int, spent: int) -> int:
    """A step or END from which every path stays within LIMIT. Else FAILS, with a witness."""
    sets, limit, prices = game.feature_sets, game.counters[LIMIT], game.prices
    live, asked, unread = game.rule_sets[LIVE, level], sets[ASKED, level], sets[OPEN, level]
    unite(game.features_of, live, unread)
    game.values[level] = total_price(prices, unread, asked)
    if spent + game.values[level] <= limit:
        return END
    if is_spent(game, level):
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
    rate_features(game, level)
    # The failed questions' witnesses are merged. Their union needs no question that it does not
    # contest itself, so most questions are never tried.
    union, in_all, in_any = game.rule_sets[UNION, level], sets[IN_ALL, level], sets[IN_ANY, level]
    fill(union, 0)
    fill(in_all, -1)
    fill(in_any, 0)
    fill(sets[TRIED, level], 0)
    least, any_contested = -1, False
    while True:
        feature = best_question(game, level, union if any_contested else live)
        if feature < 0:
            break
        add(sets[TRIED, level], feature)
        first, last = game.first_slot[feature], game.first_slot[feature + 1]
        paid, needs, outcome = spent + price_of(prices, feature), 0, END
        children = game.children[level, 1 : 1 + last - first]
        fill(children, FAILS)
        for slot in range(first, last if least >= 0 else first):
            descend(game, level, feature, slot)
            if _is_refuted(game, level + 1):
                outcome = FAILS
                break
        while outcome != FAILS:
            slot = hardest_slot(game, level, feature)
            if slot < 0:
                step = new_step(game, level, feature)
                game.values[level] = game.steps[step, NEEDS] = paid - spent + needs
                copy(key, game.steps[step, key_start:])
                copy(unread, game.steps[step, key_start + len(key) :])
                game.table[place] = step + 1
                return int(step)
            descend(game, level, feature, slot)
            outcome = children[slot - first] = fits(game, level + 1, paid)
            if outcome == STOPPED:
                return STOPPED
            needs = max(needs, game.values[level + 1])
        value, proof = game.values[level + 1], game.rule_sets[PROOF, level + 1]
        covered = sets[COVERED, level + 1]
        if value + total_price(prices, asked, covered) > limit:
            _adopt(game, level, value, proof, covered)
            return FAILS
        total = value + total_price(prices, sets[ASKED, level + 1], covered)
        least = total if least < 0 else min(least, total)
        for word in range(len(union)):
            union[word] |= proof[word]
        for word in range(len(covered)):
            in_all[word] &= covered[word]
            in_any[word] |= covered[word]
        for other in range(len(game.rules_with)):
            any_contested = any_contested or (
                has(unread, other) and is_contested(game, other, union)
            )
    if least < 0:
        unite(game.features_of, live, in_any)
        fill(in_all, 0)
        return _learn(game, level, total_price(prices, in_any, in_all), live, in_any)
    for word in range(len(asked)):
        in_any[word] = asked[word] & in_all[word] | ~asked[word] & in_any[word]
    value = least - total_price(prices, asked, in_any)
    return _learn(game, level, value, union if any_contested else live, in_any)
