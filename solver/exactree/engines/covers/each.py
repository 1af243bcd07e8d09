"""For each row, the best true rule that is made of the row's own equations.

A rule must leave out every *rival*, a row for which its answer is wrong. So it needs one of the
features on which the row differs from some rival, and the search branches on those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import count_common, lowest_bit, pack, popcount, words_for
from exactree.runtime.budget import Budget, rounds
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree_models.covers import Cover, Labels
from exactree_models.listing import Listing

#: A node looks at about this many rivals for the one that leaves the fewest branches.
RIVALS_SEEN = 24
FIRST_NODES, NODE_GROWTH = 500, 8
FREE = 2**62


class RowSearch(NamedTuple):
    #: For each of the table's rows and each feature, its code, and the set of the rows with it.
    codes: NDArray[np.int32]
    set_of: NDArray[np.int32]
    sets: Words
    by_length: bool
    #: The best rule of each of the table's rows.
    chosen: NDArray[np.bool_]
    lengths: Integers
    coverages: Integers
    answers: Integers
    #: For each level of the search: the rivals and the other rows that meet the rule so far, the
    #: features that are yet to be tried, and the one that is being tried.
    rivals: Words
    friends: Words
    options: NDArray[np.bool_]
    path: Integers
    #: For each feature, the level that has tried it. No level below takes it again.
    tried: Integers
    flag: Integers


class EachRow:
    """`search` holds each row's best rule so far. It starts with a greedy one."""

    def __init__(self, listing: Listing, labels: Labels, by_length: bool, budget: Budget) -> None:
        origin, features = listing.origin, len(listing.features)
        listed_as = origin.table.groups.of_row if origin else np.arange(len(listing))
        codes = np.ascontiguousarray(listing.codes[listed_as], np.int32)
        present, inverse = np.unique(listing.labels[listed_as], return_inverse=True)
        own = [labels.of(listing.choices[label]) for label in present.tolist()]
        self._label_of, self._labels, self._budget = np.array(own)[inverse], labels, budget
        needs_rule = np.array(list(map(labels.needs_rule, own)))[inverse]
        firsts = np.sort(origin.first_rows) if origin else listed_as
        #: The first of each set of equal rows that needs a rule.
        self.rows = firsts[needs_rule[firsts]]
        rivals, friends = np.empty((2, features + 2, words_for(len(codes))), np.int64)
        self.search = RowSearch(
            codes,
            *_value_sets(codes, budget),
            by_length,
            chosen=np.zeros(codes.shape, np.bool_),
            lengths=np.full(len(codes), features + 1),
            coverages=np.zeros(len(codes), np.int64),
            answers=np.zeros(len(codes), np.int64),
            rivals=rivals,
            friends=friends,
            options=np.zeros((min(features, len(codes)) + 2, features), np.bool_),
            path=np.zeros(features + 1, np.int64),
            tried=np.zeros(features, np.int64),
            flag=budget.deadline.flag,
        )
        self._open = dict.fromkeys(range(1, len(labels.answers)), self.rows)
        self._advance(0)

    @property
    def finished(self) -> bool:
        return not self._open

    def minimize(self) -> None:
        """Gives each row ever more nodes, so that a hard one does not hold up the others."""
        efforts = rounds(FIRST_NODES, NODE_GROWTH)
        while self._open:
            self._advance(int(next(efforts)))

    def distinct_rules(self) -> tuple[Cover, Integers, Integers]:
        """The rules, each row's place among them, and their coverages."""
        search, rows = self.search, self.rows
        keys = np.where(search.chosen[rows], search.codes[rows], -1)
        keys = np.column_stack([keys, search.answers[rows]]).tolist()
        numbers: dict[tuple[int, ...], int] = {}
        places = np.array([numbers.setdefault(tuple(key), len(numbers)) for key in keys], np.int64)
        coverages = np.zeros(len(numbers), np.int64)
        coverages[places] = search.coverages[rows]
        cover = [({at: 1 << c for at, c in enumerate(codes) if c >= 0}, a) for *codes, a in numbers]
        return cover, places, coverages

    def _advance(self, nodes: int) -> None:
        for answer, rows in list(self._open.items()):
            allows = np.isin(self._label_of, self._labels.allowing[answer])
            self.search.friends[0], self.search.rivals[0] = pack(allows), pack(~allows)
            rows = rows[allows[rows]]
            left = _improve(self.search, rows, answer, nodes)
            self._budget.deadline.check()
            self._open[answer] = rows[:left]
            if not left:
                del self._open[answer]


def _value_sets(codes: NDArray[np.int32], budget: Budget) -> tuple[NDArray[np.int32], Words]:
    """A value that one row alone has gets the empty set 0, so a column of numbers takes no room."""
    set_of, count, every = np.zeros_like(codes), 1, np.arange(len(codes))
    for column, numbers in zip(codes.T, set_of.T, strict=True):
        is_shared = np.bincount(column) > 1
        numbers[:] = (is_shared * (count - 1 + np.cumsum(is_shared)))[column]
        count += int(is_shared.sum())
    budget.hold(8 * (count + 2 * codes.shape[1]) * words_for(len(codes)) + 3 * codes.nbytes)
    sets = np.zeros((count, words_for(len(codes))), np.int64)
    for numbers in set_of.T:
        np.bitwise_or.at(sets, (numbers, every >> 6), 1 << (every & 63))
    sets[0] = 0
    return set_of, sets


@helper()
def _descend(search: RowSearch, row: int, level: int) -> tuple[bool, int]:
    """Adds the path's equation at a level. Returns whether rivals are left, and the coverage."""
    alike, left, coverage = search.sets[search.set_of[row, search.path[level]]], 0, 0
    rivals, friends = search.rivals[level], search.friends[level]
    fewer_rivals, fewer_friends = search.rivals[level + 1], search.friends[level + 1]
    for word in range(len(alike)):
        fewer_rivals[word] = rivals[word] & alike[word]
        left |= rivals[word] & alike[word]
    for word in range(len(alike)):
        fewer_friends[word] = friends[word] & alike[word]
        coverage += popcount(friends[word] & alike[word])
    return left != 0, max(coverage, 1)


@helper(inline=True)
def _is_better(search: RowSearch, row: int, length: int, coverage: int) -> bool:
    if search.by_length:
        return (length, -coverage) < (search.lengths[row], -search.coverages[row])
    return (-coverage, length) < (-search.coverages[row], search.lengths[row])


@helper()
def _offer(search: RowSearch, row: int, answer: int, length: int, coverage: int) -> None:
    if _is_better(search, row, length, coverage):
        search.lengths[row], search.coverages[row], search.answers[row] = length, coverage, answer
        search.chosen[row, :] = False
        for feature in search.path[:length]:
            search.chosen[row, feature] = True


@helper()
def _start(search: RowSearch, row: int, answer: int) -> None:
    """Takes the equation that leaves the fewest rivals, or the fewest for the coverage kept."""
    level, coverage = 0, count_common(search.friends[0], search.friends[0])
    while count_common(search.rivals[level], search.rivals[level]):
        best, rivals = -1.0, count_common(search.rivals[level], search.rivals[level])
        for feature in range(search.codes.shape[1]):
            alike = search.sets[search.set_of[row, feature]]
            merit = float(rivals - count_common(search.rivals[level], alike))
            if merit and not search.by_length:
                merit /= coverage + 1 - count_common(search.friends[level], alike)
            if merit > best:
                best, search.path[level] = merit, feature
        _, coverage = _descend(search, row, level)
        level += 1
    _offer(search, row, answer, level, coverage)


@helper()
def _open(search: RowSearch, row: int, level: int, is_last: bool) -> None:
    """Lists a node's branches. The last equation must leave out every rival that is looked at."""
    own, options, rivals = search.codes[row], search.options[level], search.rivals[level]
    fewest, seen = len(own) + 1, 0
    for feature in range(len(own)):
        search.tried[feature] = FREE if search.tried[feature] >= level else search.tried[feature]
        options[feature] = search.tried[feature] == FREE
    # Rows near the row's own place tend to be like it.
    for step in range(len(rivals)):
        word = ((row >> 6) + step) % len(rivals)
        bits = rivals[word]
        while bits:
            other, count = search.codes[64 * word + lowest_bit(bits)], 0
            bits, seen = bits & ~(1 << lowest_bit(bits)), seen + 1
            for feature in range(len(own)):
                is_open = options[feature] if is_last else search.tried[feature] == FREE
                count += is_open & (own[feature] != other[feature])
            if count < fewest:
                fewest = count
                for feature in range(len(own)):
                    is_open = options[feature] if is_last else search.tried[feature] == FREE
                    options[feature] = is_open & (own[feature] != other[feature])
            if fewest <= 1 or seen == RIVALS_SEEN:
                return


@helper()
def _search(search: RowSearch, row: int, answer: int, nodes: int) -> bool:
    """Whether so many nodes were enough to try every rule that might be better."""
    level = 0
    search.tried[:] = FREE
    _open(search, row, level, search.by_length and search.lengths[row] == 1)
    while level >= 0:
        feature, options = 0, search.options[level]
        while feature < len(options) and not options[feature]:
            feature += 1
        if feature == len(options):
            level -= 1
            continue
        nodes -= 1
        if nodes < 0 or is_set(search.flag):
            return False
        # This branch has every rule with the feature, so the later ones go without it.
        options[feature], search.tried[feature], search.path[level] = False, level, feature
        has_rivals, coverage = _descend(search, row, level)
        if not has_rivals:
            _offer(search, row, answer, level + 1, coverage)
        elif _is_better(search, row, level + 2, coverage):  # More equations cover no more rows.
            level += 1
            _open(search, row, level, search.by_length and search.lengths[row] == level + 1)
    return True


@kernel()
def _improve(search: RowSearch, rows: Integers, answer: int, nodes: int) -> int:
    """Moves the rows that are not yet proved to the front, and returns how many they are."""
    left = 0
    for row in rows:
        if is_set(search.flag):
            break
        if not nodes:
            _start(search, row, answer)
        rows[left] = row
        left += search.lengths[row] > 0 and not (nodes and _search(search, row, answer, nodes))
    return left
