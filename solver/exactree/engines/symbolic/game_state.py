"""The game of finding all applicable rules, on bitsets: its arrays, and the moves of a search.

A path is the set of rules that are still *live* and the set of features *asked*. It costs the
features asked plus the features of the rules that apply in the end. A feature is *contested* if
each of its values breaks a live rule. Only those are worth asking before the end.
docs/algorithms/symbolic-search.md has the proofs.
"""

from typing import Any, NamedTuple

from numba import int64, types

from exactree.runtime.bitsets import add, copy, count_common, lowest_bit, popcount, without_lowest
from exactree.runtime.kernels import Integers, Words, helper, is_set
from exactree.runtime.pointers import Matrix, RealMatrix, Reals, ShortVector, Vector, numba_type

# What a search returns in the place of a step. Ends are -1 and below; these lie below them all.
END, FAILS, STOPPED = -1, -(2**40), -(2**41)
# The cells of `RuleGame.counters`.
LIMIT, EFFORT_LEFT, STEPS, WITNESSES, ENDS, FULL = range(6)
# The columns of `RuleGame.steps`. The step's children follow them, and then its key.
FEATURE, NEEDS, CHILDREN = range(3)


class RuleGame(NamedTuple):
    """Values that break all that another one breaks are left out. The rest are *slots*."""

    features_of: Matrix
    rules_with: Matrix
    first_slot: Vector
    breaks: Matrix
    #: With none, each feature costs 1.
    prices: Vector
    #: How promising a feature is to save, by its number of live rules.
    promise: Reals
    weights: Reals

    #: By level: the path, the live rules' features that it has not asked, and those tried next.
    live: Matrix
    asked: Matrix
    unread: Matrix
    tried: Matrix
    #: By level: each slot's gain, the child of each slot of its question, and some rules.
    gains: RealMatrix
    children: Matrix
    spare_rules: Matrix
    #: By level: what its step costs at most, or the value of its witness.
    values: Vector

    #: For trees, by level: the witness's rules and features, and those of its failed questions.
    proof: Matrix
    covered: Matrix
    union: Matrix
    in_all: Matrix
    in_any: Matrix
    #: A ring of witnesses: a value, rules, and covered features. Wherever those rules are live,
    #: the whole path costs at least the value plus the asked features that are not covered.
    witnesses: Matrix
    #: Steps by the hash of their key. A hit is compared with the whole key.
    table: ShortVector

    #: For certificates, by level: the feature and the slot that the path takes there.
    path: Vector
    slots: Vector
    #: By level: the asked features that the certificates below it use.
    reasons: Matrix
    #: At the path's end: the live rules' features, and those that its certificate leaves out.
    needed: Vector
    omitted: Vector

    steps: Matrix
    counters: Vector
    stop: Vector


AT = types.CPointer(numba_type(RuleGame))


@helper(inline=True)
def total_price(prices: Integers, features: Words, without: Words) -> int:
    total = 0
    for word in range(len(features)):
        bits = features[word] & ~without[word]
        if len(prices) == 0:
            total += popcount(bits)
        else:
            while bits:
                total += prices[64 * word + lowest_bit(bits)]
                bits = without_lowest(bits)
    return total


@helper(inline=True)
def price_of(prices: Integers, feature: int) -> int:
    return prices[feature] if len(prices) else 1


@helper(inline=True)
def is_contested(at: Any, feature: int, rules: Words) -> bool:
    game = at[0]
    for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
        if count_common(game.breaks[slot], rules) == 0:
            return False
    return True


@helper(inline=True)
def _promise_of(at: Any, feature: int, live: Words) -> float:
    game = at[0]
    promise = game.promise[count_common(game.rules_with[feature], live)]
    return float(promise * price_of(game.prices, feature))


@helper(inline=True)
def _weigh_rules(at: Any, level: int) -> None:
    """Each live rule's weight: the promise of its unread features."""
    game = at[0]
    live, unread = game.live[level], game.unread[level]
    for rule in range(len(game.weights)):
        game.weights[rule] = 0.0
    for place in range(len(unread)):
        bits = unread[place]
        while bits:
            feature = 64 * place + lowest_bit(bits)
            bits = without_lowest(bits)
            own = _promise_of(at, feature, live)
            for word in range(len(live)):
                rules = game.rules_with[feature, word] & live[word]
                while rules:
                    game.weights[64 * word + lowest_bit(rules)] += own
                    rules = without_lowest(rules)


@helper(types.void(AT, int64))
def rate_slots(at: Any, level: int) -> None:
    """Each slot's gain: the promise of the other unread features in the rules that it breaks."""
    game = at[0]
    live, unread = game.live[level], game.unread[level]
    _weigh_rules(at, level)
    for place in range(len(unread)):
        bits = unread[place]
        while bits:
            feature = 64 * place + lowest_bit(bits)
            bits = without_lowest(bits)
            own = _promise_of(at, feature, live)
            for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
                gain = 0.0
                for word in range(len(live)):
                    rules = game.breaks[slot, word] & live[word]
                    while rules:
                        gain += game.weights[64 * word + lowest_bit(rules)] - own + 1e-9
                        rules = without_lowest(rules)
                game.gains[level, slot] = gain


@helper(int64(AT, int64, int64[::1]))
def best_question(at: Any, level: int, rules: Words) -> int:
    """The untried feature of most gain among those that `rules` contest, or -1."""
    game, best, chosen = at[0], -1.0, -1
    for word in range(game.unread.shape[1]):
        bits = game.unread[level, word] & ~game.tried[level, word]
        while bits:
            feature = 64 * word + lowest_bit(bits)
            bits = without_lowest(bits)
            spread = 0.0
            for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
                spread += 1.0 / (game.gains[level, slot] + 1e-30)
            score = 1.0 / spread / (price_of(game.prices, feature) + 1e-3)
            # The scores only order the questions. Rounding must never leave one out.
            if (chosen < 0 or score > best) and is_contested(at, feature, rules):
                best, chosen = score, feature
    return chosen


@helper(inline=True)
def descend(at: Any, level: int, feature: int, slot: int) -> None:
    game = at[0]
    for word in range(game.live.shape[1]):
        game.live[level + 1, word] = game.live[level, word] & ~game.breaks[slot, word]
    copy(game.asked[level], game.asked[level + 1])
    add(game.asked[level + 1], feature)


@helper(inline=True)
def hardest_slot(at: Any, level: int, feature: int) -> int:
    """The slot of least gain that has no child yet, or -1."""
    game, first, chosen = at[0], at[0].first_slot[feature], -1
    for slot in range(first, game.first_slot[feature + 1]):
        is_harder = chosen < 0 or game.gains[level, slot] < game.gains[level, chosen]
        if game.children[level, slot - first] == FAILS and is_harder:
            chosen = slot
    return chosen


@helper(inline=True)
def is_spent(at: Any, level: int) -> bool:
    game, counters = at[0], at[0].counters
    counters[EFFORT_LEFT] -= 1
    stored = counters[STEPS] + counters[ENDS]
    if stored + level + 2 >= len(game.steps) or level + 2 >= len(game.values):
        counters[FULL] = 1
    return bool(counters[EFFORT_LEFT] < 0 or counters[FULL] or is_set(game.stop))


@helper(inline=True)
def new_step(at: Any, level: int, feature: int) -> int:
    game, step = at[0], at[0].counters[STEPS]
    game.counters[STEPS] += 1
    game.steps[step, FEATURE] = feature
    slots = game.first_slot[feature + 1] - game.first_slot[feature]
    copy(game.children[level, :slots], game.steps[step, CHILDREN:])
    return int(step)
