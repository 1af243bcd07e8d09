"""A quick check of a packed tree against listed inputs, on bitsets of rows.

It only ever accepts. It takes trees whose features are all categorical, whose branches are all
reached, and whose shared queries get the same rows on every path. The others get the general check.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import lcm
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from exactree.checker.rows import ListedInputs
from exactree.runtime.bitsets import lowest_bit, pack, popcount, without_lowest, words_for
from exactree.runtime.deadline import current
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.costs import Cost, Queries
from exactree_models.features import Feature
from exactree_models.packed import NO_LEAF, Packed, PackedTree
from exactree_models.values import Answer, Exact, answer_key
from exactree_models.verdict import Verdict

CELLS_COMPARED_AT_ONCE = 2**20
MOST_WORDS = 2**25
MOST_COUNTED = 2**61
DEPTH, NODES, LEAVES, LENGTH, PRICE, SPENT = range(6)


class _RowSets(NamedTuple):
    #: For each value of each feature, its rows. `first` has each feature's first value.
    with_value: Words
    first: Integers
    feature: Integers
    #: For each answer, the rows for which it is right.
    right: Words
    all_rows: Words
    weights: Integers
    prices: Integers


class _Arrivals(NamedTuple):
    #: For each query, the values on the first path to it. Its rows are those that have them all.
    paths: Words
    #: For each query, how many rows that is, or 0 until it is reached.
    counts: Integers
    #: The rows of the query at hand, and those of them that equal its guess so far.
    rows: Words
    matching: Words


class _Prepared(NamedTuple):
    """What serves all the trees that have these features and answers."""

    key: object
    sets: _RowSets
    #: Prices times this are whole.
    scale: int
    total_weight: int


_prepared: WeakKeyDictionary[ListedInputs, _Prepared] = WeakKeyDictionary()


def accept_packed(
    inputs: ListedInputs, tree: PackedTree, queries: Queries | None
) -> Verdict | None:
    """The verdict on a valid tree, or None if this check cannot show that it is valid."""
    packed, rows = tree.packed, len(inputs.labels)
    if not _asks_only(packed, queries) or (prepared := _prepare(inputs, tree)) is None:
        return None
    sets, scale, total = prepared.sets, prepared.scale, prepared.total_weight
    count, row_words, values = len(packed.start), words_for(rows), len(sets.with_value)
    if count * words_for(values) > MOST_WORDS:
        return None
    # Without guesses a row follows one path, so on many rows the general check is quicker.
    if count * row_words > MOST_WORDS and not packed.is_guess.any():
        return None
    walk = _Arrivals(
        np.zeros((count, words_for(values)), np.int64),
        np.zeros(count, np.int64),
        *np.empty((2, row_words), np.int64),
    )
    walk.counts[0] = rows
    totals = np.zeros((count, SPENT + 1), np.int64)
    deadline = current.get()
    stop = deadline.flag if deadline else np.zeros(1, np.int64)
    if not _holds(packed, sets, walk, totals, stop):
        if deadline:
            deadline.check()
        return None
    depth, nodes, leaves, length, price, spent = totals[0].tolist()
    costs: dict[Cost, Exact] = {Cost.DEPTH: depth, Cost.NODES: nodes, Cost.LEAVES: leaves}
    if not packed.is_guess.any():
        costs[Cost.COST] = Fraction(price, scale)
        if inputs.weights is not None:
            costs[Cost.AVERAGE_DEPTH] = Fraction(length, total)
            costs[Cost.AVERAGE_COST] = Fraction(spent, total * scale)
    path_length = length * inputs.weight_unit if Cost.AVERAGE_DEPTH in costs else None
    check = "row-sets" if packed.is_guess.any() else "rows"
    return Verdict(True, check, costs=costs, total_path_length=path_length)


def _asks_only(packed: Packed, queries: Queries | None) -> bool:
    if queries is Queries.ATTRIBUTES:
        return not packed.is_guess.any()
    # A guess with a confirmed leaf passes the kernel only if it is a row.
    improper = packed.is_guess & (packed.confirmed == NO_LEAF)
    if queries in (Queries.PROPER, Queries.BOTH_PROPER) and improper.any():
        return False
    return queries not in (Queries.HYPOTHESES, Queries.PROPER) or bool(packed.is_guess.all())


def _prepare(inputs: ListedInputs, tree: PackedTree) -> _Prepared | None:
    """None if the tree has other features than the inputs, or the sets or sums are too large."""
    features, rows = tree.features, len(inputs.labels)
    key = features, answer_key(tuple(tree.answers))
    if (known := _prepared.get(inputs)) and known.key == key:
        return known
    if [feature.name for feature in features if not feature.is_number] != list(inputs.columns):
        return None
    scale = lcm(*(price.denominator for price in inputs.prices.values()))
    prices = [int(inputs.prices.get(name, 1) * scale) for name in inputs.columns]
    weights = np.ones(rows, np.int64) if inputs.weights is None else inputs.weights.copy()
    total, sizes = int(weights.sum()), [len(feature.values) for feature in features]
    if (sum(sizes) + len(tree.answers)) * words_for(rows) > MOST_WORDS:
        return None
    if total * (len(features) + sum(prices)) >= MOST_COUNTED:
        return None
    owners = np.repeat(np.arange(len(sizes)), sizes)
    sets = _RowSets(
        with_value=_with_value(inputs, features, owners),
        first=np.cumsum([0, *sizes]),
        feature=owners,
        right=_right(inputs, tree.answers),
        all_rows=pack(np.ones(rows, np.bool_)),
        weights=weights,
        prices=np.array(prices),
    )
    _prepared[inputs] = _Prepared(key, sets, scale, total)
    return _prepared[inputs]


def _with_value(inputs: ListedInputs, features: tuple[Feature, ...], owners: Integers) -> Words:
    """For each value of each feature, the rows that have it."""
    columns = [column.codes for column in inputs.columns.values()]
    codes = np.array([code for feature in features for code in _codes(inputs, feature)])
    step, blocks = 1 + CELLS_COMPARED_AT_ONCE // len(inputs.labels), []
    for start in range(0, len(codes), step):
        cells = np.array([columns[owner] for owner in owners[start : start + step].tolist()])
        signed = np.promote_types(cells.dtype, np.int8)  # A value that no row has is -1.
        blocks.append(pack(cells == codes[start : start + step, None].astype(signed)))
    return np.concatenate(blocks)


def _codes(inputs: ListedInputs, feature: Feature) -> Iterable[int]:
    """The column's code for each of the feature's values. Nearly always the two lists are one."""
    if feature.values == inputs.columns[feature.name].values:
        return range(len(feature.values))
    return [inputs.code(feature.name, value) for value in feature.values]


def _right(inputs: ListedInputs, answers: list[Answer]) -> Words:
    index = {answer_key(answer): at for at, answer in enumerate(answers)}
    # An answer that no leaf has goes to a spare last set.
    right = np.zeros((len(answers) + 1, words_for(len(inputs.labels))), np.int64)
    row = np.arange(len(inputs.labels))
    for nth in range(max(map(len, inputs.choices))):
        keys = (answer_key(some[nth % len(some)]) for some in inputs.choices)
        answer = np.array([index.get(key, -1) for key in keys])
        np.bitwise_or.at(right, (answer[inputs.labels], row >> 6), 1 << (row & 63))
    return right


@helper(inline=True)
def _common(rows: Words, other: Words) -> int:
    count = 0
    for word in range(len(rows)):
        count += popcount(rows[word] & other[word])
    return count


@helper(inline=True)
def _narrow(rows: Words, other: Words) -> None:
    for word in range(len(rows)):
        rows[word] &= other[word]


@helper(inline=True)
def _lie_in(rows: Words, passing: Words, target: Words) -> bool:
    """Whether all the rows that pass are in the target."""
    outside = 0
    for word in range(len(rows)):
        outside |= rows[word] & passing[word] & ~target[word]
    return outside == 0


@helper(inline=True)
def _arrive(sets: _RowSets, walk: _Arrivals, query: int) -> None:
    for word in range(len(walk.rows)):
        walk.rows[word] = sets.all_rows[word]
    for part in range(walk.paths.shape[1]):
        left = walk.paths[query, part]
        while left:
            _narrow(walk.rows, sets.with_value[64 * part + lowest_bit(left)])
            left = without_lowest(left)


@helper(inline=True)
def _follow(tree: Packed, sets: _RowSets, walk: _Arrivals, query: int, edge: int) -> int:
    """Sends rows along an edge. Returns how many, or 0 if they do not fit where it leads."""
    value, to, paths = tree.literal[edge], tree.to[edge], walk.paths
    rows, passing = walk.rows, sets.with_value[value]
    if to < 0:
        return _common(rows, passing) if _lie_in(rows, passing, sets.right[~to]) else 0
    if to <= query:
        return 0
    is_first, differences = walk.counts[to] == 0, 0
    for part in range(paths.shape[1]):
        path = paths[query, part] | (part == value >> 6) << (value & 63)
        if is_first:
            paths[to, part] = path
        differences |= paths[to, part] ^ path
        # The rows are the target's if they have all its values, and are as many.
        left = paths[to, part] & ~path
        while left:
            if not _lie_in(rows, passing, sets.with_value[64 * part + lowest_bit(left)]):
                return 0
            left = without_lowest(left)
    if is_first:
        walk.counts[to] = _common(rows, passing)
    elif differences and _common(rows, passing) != walk.counts[to]:
        return 0
    return int(walk.counts[to])


@helper(inline=True)
def _is_answered(tree: Packed, sets: _RowSets, walk: _Arrivals, query: int) -> bool:
    """Whether every reply to a query has an edge that fits, and every edge is such a reply."""
    rows, count, edge, end = walk.rows, walk.counts[query], tree.start[query], tree.end[query]
    asked, is_guess = sets.feature[tree.literal[edge]], tree.is_guess[query]
    for word in range(len(rows) if is_guess else 0):
        walk.matching[word] = rows[word]
    # A feature's values part the rows, so distinct values cover them if their counts add up.
    for feature in range(0 if is_guess else asked, len(sets.prices) if is_guess else asked + 1):
        guessed, covered, least = -1, 0, sets.first[feature]
        if is_guess:
            guessed = least + tree.guess[query, feature]
            is_on_path = walk.paths[query, guessed >> 6] >> (guessed & 63) & 1
            covered = count if is_on_path else _common(rows, sets.with_value[guessed])
            if covered < count:
                _narrow(walk.matching, sets.with_value[guessed])
        while edge < end and least <= tree.literal[edge] < sets.first[feature + 1]:
            followed = _follow(tree, sets, walk, query, edge)
            if not 0 < followed < count or tree.literal[edge] == guessed:
                return False
            covered, least, edge = covered + followed, tree.literal[edge] + 1, edge + 1
        if covered != count:
            return False
    if edge != end or not is_guess:
        return bool(edge == end)
    matches, answer = _common(walk.matching, rows), tree.confirmed[query]
    if answer == NO_LEAF:
        return matches == 0
    return matches > 0 and _lie_in(walk.matching, rows, sets.right[answer])


@kernel()
def _holds(tree: Packed, sets: _RowSets, walk: _Arrivals, totals: Integers, stop: Integers) -> bool:
    has_guesses = False
    for is_guess in tree.is_guess:
        has_guesses |= is_guess
    for query in range(len(totals)):
        if is_set(stop) or not walk.counts[query]:
            return False
        _arrive(sets, walk, query)
        if not _is_answered(tree, sets, walk, query):
            return False
        for word in range(0 if has_guesses else len(walk.rows)):
            left = walk.rows[word]
            while left:
                totals[query, LENGTH] += sets.weights[64 * word + lowest_bit(left)]
                left = without_lowest(left)
    for query in range(len(totals) - 1, -1, -1):
        # Every question splits its rows by a whole feature, so no path asks a feature twice.
        own, price = totals[query], sets.prices[sets.feature[tree.literal[tree.start[query]]]]
        leaves = int(tree.is_guess[query] and tree.confirmed[query] != NO_LEAF)
        own[DEPTH], own[NODES], own[LEAVES] = 1, 1 + leaves, leaves
        own[PRICE], own[SPENT] = price, price * own[LENGTH]
        for to in tree.to[tree.start[query] : tree.end[query]]:
            own[NODES] += 1 if to < 0 else totals[to, NODES]
            own[LEAVES] += 1 if to < 0 else totals[to, LEAVES]
            if own[NODES] >= MOST_COUNTED:
                return False
            if to >= 0:
                own[DEPTH] = max(own[DEPTH], 1 + totals[to, DEPTH])
                own[PRICE] = max(own[PRICE], price + totals[to, PRICE])
                own[LENGTH] += totals[to, LENGTH]
                own[SPENT] += totals[to, SPENT]
    return True
