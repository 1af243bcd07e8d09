"""A quick check of a packed tree against listed inputs, on bitsets of rows.

It only ever accepts. It takes trees whose features are all categorical, whose branches are all
reached, and whose shared queries get the same rows on every path. The others get the general check.
"""

from fractions import Fraction
from math import lcm
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from exactree.bits import Integers, Words, is_set, kernel, lowest_bit, pack, popcount, words_for
from exactree.checker.rows import Inputs
from exactree.checker.verdict import Verdict
from exactree.deadline import current
from exactree.packed import NO_LEAF, Packed, PackedTree
from exactree_models.costs import Cost, Queries
from exactree_models.features import Feature
from exactree_models.values import Answer, Exact

CHECK = "row-sets"
MOST_WORDS = 2**25
MOST_COUNTED = 2**61
DEPTH, NODES, LEAVES, LENGTH, BILL, SPENT = range(6)

Flags: TypeAlias = NDArray[np.bool_]


class _Sets(NamedTuple):
    #: For each value of each feature, its rows. `first` has each feature's first value.
    with_value: Words
    first: Integers
    feature: Integers
    #: For each answer, the rows for which it is right.
    right: Words
    weights: Integers
    prices: Integers


_prepared: WeakKeyDictionary[Inputs, tuple[object, _Sets]] = WeakKeyDictionary()


def accept_packed(inputs: Inputs, tree: PackedTree, queries: Queries | None) -> Verdict | None:
    """The verdict on a valid tree, or None if this check cannot show that it is valid."""
    features, packed, rows = tree.features, tree.packed, len(inputs.labels)
    prices = [inputs.prices.get(feature.name, Fraction(1)) for feature in features]
    scale = lcm(*(price.denominator for price in prices))
    weights = np.ones(rows, np.int64) if inputs.weights is None else inputs.weights
    total, values = int(weights.sum()), sum(feature.size for feature in features)
    if (
        [feature.name for feature in features if not feature.is_number] != list(inputs.columns)
        or (len(packed.start) + values + len(tree.answers)) * words_for(rows) > MOST_WORDS
        or not _asks_only(packed, queries)
        or total * (len(features) + sum(prices) * scale) >= MOST_COUNTED
    ):
        return None
    key, sets = _prepared.get(inputs, (None, None))
    if sets is None or key != (features, tree.answers):
        whole = np.array([int(price * scale) for price in prices])
        sets = _Sets(
            *_values(inputs, features), _right(inputs, tree.answers), weights.copy(), whole
        )
        _prepared[inputs] = (features, tree.answers), sets
    arriving = np.empty((len(packed.start), words_for(rows)), np.int64)
    arriving[0] = pack(np.ones(rows, np.bool_))
    reached, totals = np.zeros(len(arriving), np.bool_), np.zeros((len(arriving), 6), np.int64)
    reached[0] = True
    deadline = current.get()
    stop = deadline.flag if deadline else np.zeros(1, np.int64)
    if not _holds(packed, sets, arriving, reached, totals, stop):
        if deadline:
            deadline.check()
        return None
    depth, nodes, leaves, length, bill, spent = totals[0].tolist()
    costs: dict[Cost, Exact] = {Cost.DEPTH: depth, Cost.NODES: nodes, Cost.LEAVES: leaves}
    if not packed.is_guess.any():
        costs[Cost.COST] = Fraction(bill, scale)
        if inputs.weights is not None:
            costs[Cost.AVERAGE_DEPTH] = Fraction(length, total)
            costs[Cost.AVERAGE_COST] = Fraction(spent, total * scale)
    path_length = length * inputs.weight_unit if Cost.AVERAGE_DEPTH in costs else None
    return Verdict(True, CHECK, costs=costs, total_path_length=path_length)


def _asks_only(packed: Packed, queries: Queries | None) -> bool:
    if queries is Queries.ATTRIBUTES:
        return not packed.is_guess.any()
    # A guess with a confirmed leaf passes the kernel only if it is a row.
    improper = packed.is_guess & (packed.confirmed == NO_LEAF)
    if queries in (Queries.PROPER, Queries.BOTH_PROPER) and improper.any():
        return False
    return queries not in (Queries.HYPOTHESES, Queries.PROPER) or bool(packed.is_guess.all())


def _values(inputs: Inputs, features: tuple[Feature, ...]) -> tuple[Words, Integers, Integers]:
    sizes = [len(feature.values) for feature in features]
    with_value = [
        pack(inputs.columns[feature.name].codes == inputs.code(feature.name, value))
        for feature in features
        for value in feature.values
    ]
    return np.array(with_value), np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)


def _right(inputs: Inputs, answers: list[Answer]) -> Words:
    index = {answer: at for at, answer in enumerate(answers)}
    # An answer that no leaf has goes to a spare last set.
    right = np.zeros((len(answers) + 1, words_for(len(inputs.labels))), np.int64)
    row = np.arange(len(inputs.labels))
    for nth in range(max(map(len, inputs.choices))):
        answer = np.array([index.get(some[nth % len(some)], -1) for some in inputs.choices])
        np.bitwise_or.at(right, (answer[inputs.labels], row >> 6), 1 << (row & 63))
    return right


@kernel(inline=True)
def _common(rows: Words, other: Words) -> int:
    count = 0
    for word in range(len(rows)):
        count += popcount(rows[word] & other[word])
    return count


@kernel(inline=True)
def _follow(
    tree: Packed, sets: _Sets, arriving: Words, reached: Flags, query: int, edge: int
) -> int:
    """Sends rows along an edge. Returns how many, or 0 if they do not fit where it leads."""
    rows, passing, to = arriving[query], sets.with_value[tree.literal[edge]], tree.to[edge]
    if 0 <= to <= query:
        return 0
    target, count, misfits = (sets.right[~to] if to < 0 else arriving[to]), 0, 0
    if to >= 0 and not reached[to]:
        reached[to] = True
        for word in range(len(rows)):
            target[word] = rows[word] & passing[word]
    for word in range(len(rows)):
        part = rows[word] & passing[word]
        count += popcount(part)
        misfits |= part & ~target[word] if to < 0 else part ^ target[word]
    return 0 if misfits else count


@kernel(inline=True)
def _confirms_rightly(tree: Packed, sets: _Sets, rows: Words, query: int) -> bool:
    """Whether there is a confirmed leaf just if a row is the guess. It uses up `rows`."""
    for feature in range(tree.guess.shape[1]):
        guessed = sets.with_value[sets.first[feature] + tree.guess[query, feature]]
        for word in range(len(rows)):
            rows[word] &= guessed[word]
    count = _common(rows, rows)
    if tree.confirmed[query] == NO_LEAF:
        return count == 0
    return 0 < count == _common(rows, sets.right[tree.confirmed[query]])


@kernel()
def _holds(
    tree: Packed, sets: _Sets, arriving: Words, reached: Flags, totals: Integers, stop: Integers
) -> bool:
    has_guesses = tree.is_guess.any()
    for query in range(len(arriving)):
        if is_set(stop) or not reached[query]:
            return False
        rows, edge, end = arriving[query], tree.start[query], tree.end[query]
        count, asked = _common(rows, rows), sets.feature[tree.literal[edge]]
        is_guess = tree.is_guess[query]
        # A feature's values part the rows, so distinct values cover them if their counts add up.
        for feature in range(0 if is_guess else asked, len(sets.prices) if is_guess else asked + 1):
            guessed = sets.first[feature] + tree.guess[query, feature] if is_guess else -1
            covered = _common(rows, sets.with_value[guessed]) if is_guess else 0
            least = sets.first[feature]
            while edge < end and least <= tree.literal[edge] < sets.first[feature + 1]:
                followed = _follow(tree, sets, arriving, reached, query, edge)
                if not 0 < followed < count or tree.literal[edge] == guessed:
                    return False
                covered, least, edge = covered + followed, tree.literal[edge] + 1, edge + 1
            if covered != count:
                return False
        if edge != end or (is_guess and not _confirms_rightly(tree, sets, rows, query)):
            return False
        for word in range(0 if has_guesses else len(rows)):
            left = rows[word]
            while left:
                totals[query, LENGTH] += sets.weights[64 * word + lowest_bit(left)]
                left &= left - 1
    for query in range(len(arriving) - 1, -1, -1):
        # Every question splits its rows by a whole feature, so no path asks a feature twice.
        own, price = totals[query], sets.prices[sets.feature[tree.literal[tree.start[query]]]]
        leaves = int(tree.is_guess[query] and tree.confirmed[query] != NO_LEAF)
        own[DEPTH], own[NODES], own[LEAVES] = 1, 1 + leaves, leaves
        own[BILL], own[SPENT] = price, price * own[LENGTH]
        for to in tree.to[tree.start[query] : tree.end[query]]:
            own[NODES] += 1 if to < 0 else totals[to, NODES]
            own[LEAVES] += 1 if to < 0 else totals[to, LEAVES]
            if own[NODES] >= MOST_COUNTED:
                return False
            if to >= 0:
                own[DEPTH] = max(own[DEPTH], 1 + totals[to, DEPTH])
                own[BILL] = max(own[BILL], price + totals[to, BILL])
                own[LENGTH] += totals[to, LENGTH]
                own[SPENT] += totals[to, SPENT]
    return True
