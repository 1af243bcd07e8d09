"""The game of finding all applicable rules, played on bitsets. docs/rule-systems.md has the proofs.

A path is the set of rules that are still *live* and the set of features *asked*. It costs the
features asked plus the features of the rules that apply in the end. A feature is *contested* if
each of its values breaks a live rule. Only those are worth asking before the end.
"""

from typing import NamedTuple

import numpy as np
from numba import typeof
from numpy.typing import NDArray

from exactree.runtime.bitsets import add, copy, count_common, lowest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set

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
def total_price(prices: Integers, features: Words, without: Words) -> int:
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
def price_of(prices: Integers, feature: int) -> int:
    return prices[feature] if len(prices) else 1


@helper(inline=True)
def is_contested(game: Game, feature: int, rules: Words) -> bool:
    for slot in range(game.first_slot[feature], game.first_slot[feature + 1]):
        if count_common(game.breaks[slot], rules) == 0:
            return False
    return True


@helper()
def rate_features(game: Game, level: int) -> None:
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
                own *= price_of(game.prices, feature)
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
def best_question(game: Game, level: int, rules: Words) -> int:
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
            score = 1.0 / spread / (price_of(game.prices, feature) + 1e-3)
            # The scores only order the questions. Rounding must never leave one out.
            if (chosen < 0 or score > best) and is_contested(game, feature, rules):
                best, chosen = score, feature
    return chosen


@helper(inline=True)
def descend(game: Game, level: int, feature: int, slot: int) -> None:
    live, below = game.rule_sets[LIVE, level], game.rule_sets[LIVE, level + 1]
    for word in range(len(live)):
        below[word] = live[word] & ~game.breaks[slot, word]
    copy(game.feature_sets[ASKED, level], game.feature_sets[ASKED, level + 1])
    add(game.feature_sets[ASKED, level + 1], feature)


@helper()
def hardest_slot(game: Game, level: int, feature: int) -> int:
    """The slot of least gain that has no child yet, or -1."""
    first, chosen = game.first_slot[feature], -1
    for slot in range(first, game.first_slot[feature + 1]):
        is_harder = chosen < 0 or game.gains[level, slot] < game.gains[level, chosen]
        if game.children[level, 1 + slot - first] == FAILS and is_harder:
            chosen = slot
    return chosen


@helper(inline=True)
def is_spent(game: Game, level: int) -> bool:
    counters = game.counters
    counters[FUEL] -= 1
    stored = counters[STEPS] + counters[ENDS]
    if stored + level + 2 >= len(game.steps) or level + 2 >= len(game.values):
        counters[FULL] = 1
    return counters[FUEL] < 0 or counters[FULL] != 0 or is_set(game.stop) != 0


@helper()
def new_step(game: Game, level: int, feature: int) -> int:
    step = game.counters[STEPS]
    game.counters[STEPS] += 1
    game.steps[step, FEATURE] = feature
    slots = game.first_slot[feature + 1] - game.first_slot[feature]
    copy(game.children[level, 1 : 1 + slots], game.steps[step, CHILDREN:])
    return int(step)


def _blank_game() -> Game:
    """A game of the right types, since a recursive kernel must state them."""
    line, grid, cube = (np.zeros((1,) * axes, np.int64) for axes in (1, 2, 3))
    rules = grid, grid, line, grid, line, np.zeros(1)
    levels = cube, cube, line, np.zeros((1, 1)), np.zeros(1), grid
    return Game(*rules, *levels, grid, grid, np.zeros(1, np.int32), line, line)


GAME = typeof(_blank_game())
