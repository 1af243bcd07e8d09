"""Kernels that stream a table's pairs of rows and keep only the minimal entries.

The rows go into a binary tree, and pairs of subtrees are visited. All of their pairs of rows are
skipped at once if the attributes on which they surely differ already hold a kept entry.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.reducts.packed_rows import PackedRows, difference
from exactree.engines.reducts.scans import NONE, Entries
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

LEAF = 16
FAN = 32
MIXED = -1
# Moving a word takes about as long as comparing so many pairs of entries.
PAIRS_PER_MOVE = 8


class Clusters(NamedTuple):
    """A binary tree whose nodes are runs of rows. Node 0 is the root."""

    starts: Integers
    stops: Integers
    #: The left child, with the right one next to it, or 0 for a leaf.
    children: Integers
    #: The label of all of its rows, or MIXED.
    labels: Integers
    #: `[node, word, plane]`: the bits that are set in all of its rows, and in any.
    in_all: Words
    in_any: Words


@helper(inline=True)
def _inside(entries: Words, start: int, stop: int, entry: Words) -> int:
    """A bit for each of up to 64 entries, set if that one is a subset of `entry`."""
    inside = -1
    for word in range(len(entry)):
        words, outside, within = entries[word, start:stop], ~entry[word], 0
        for at in range(len(words)):
            within |= int(words[at] & outside == 0) << at
        inside &= within
        if not inside:
            break
    return inside


@helper(inline=True)
def _is_absorbed(sieve: Words, start: int, stop: int, entry: Words) -> bool:
    while start < stop and not _inside(sieve, start, min(start + FAN, stop), entry):
        start += FAN
    return start < stop


@helper(inline=True)
def _may_absorb(words: Words, own: int) -> bool:
    """The same test on one word. With no way out, the loop runs several times faster."""
    inside = 0
    for at in range(len(words)):
        inside += words[at] & ~own == 0
    return inside > 0


@helper()
def _count_having(lines: Words, start: int, stop: int, attribute: int) -> int:
    words, count = lines[attribute >> 6, start:stop], 0
    for at in range(len(words)):
        count += words[at] >> (attribute & 63) & 1
    return count


@helper()
def _partition(lines: Words, start: int, stop: int, attribute: int) -> None:
    """Puts the entries that lack the attribute first."""
    for turn in range(1, len(lines) + 1):
        # The word that is tested moves last.
        words = lines[((attribute >> 6) + turn) % len(lines), start:stop]
        tests, lacking = lines[attribute >> 6, start:stop], np.uint64(0)
        for at in range(len(words)):
            step = np.uint64(~tests[at] >> (attribute & 63) & 1)
            words[at], words[lacking] = words[lacking], words[at]
            lacking += step


@helper()
def _absorb(lines: Words, pending: Integers, entry: Words, flag: Integers) -> None:
    """Sets to NONE the place of each new entry that holds a kept one.

    A task is a run of kept entries, a run of new ones, and the first attribute to split them on.
    No kept entry that has an attribute lies inside a new one that lacks it, so a split drops those
    pairs. Of its two tasks the one on top reorders only what the other holds whole or not at all.
    """
    waiting, width = 1, 64 * len(entry)
    while waiting and not is_set(flag):
        waiting -= 1
        kept, kept_end, new, new_end, attribute = _task(pending[waiting])
        olds, news, has, lacks = kept_end - kept, new_end - new, 0, 0
        price = PAIRS_PER_MOVE * len(lines) * (olds + news)
        while has * lacks <= price < olds * news and attribute < width:
            has = _count_having(lines, kept, kept_end, attribute)
            lacks = news - _count_having(lines, new, new_end, attribute)
            attribute += 1
        if has * lacks > price:
            _partition(lines, kept, kept_end, attribute - 1)
            _partition(lines, new, new_end, attribute - 1)
            if news > olds:
                _push(pending[waiting], kept, kept_end, new + lacks, new_end, attribute)
                _push(pending[waiting + 1], kept, kept_end - has, new, new + lacks, attribute)
            else:
                _push(pending[waiting], kept, kept_end - has, new, new_end, attribute)
                _push(
                    pending[waiting + 1], kept_end - has, kept_end, new + lacks, new_end, attribute
                )
            waiting += 2
            continue
        for at in range(new, new_end):
            for word in range(len(entry)):
                entry[word] = lines[word, at]
            is_doubted = lines[-1, at] != NONE and _may_absorb(lines[0, kept:kept_end], entry[0])
            if is_doubted and _is_absorbed(lines, kept, kept_end, entry):
                lines[-1, at] = NONE
            if is_set(flag):
                return


@helper(inline=True)
def _task(task: Integers) -> tuple[int, int, int, int, int]:
    return task[0], task[1], task[2], task[3], task[4]


@helper(inline=True)
def _push(task: Integers, kept: int, kept_end: int, new: int, new_end: int, attribute: int) -> None:
    task[0], task[1], task[2], task[3], task[4] = kept, kept_end, new, new_end, attribute


@kernel()
def keep_minimal(
    lines: Words, bounds: Integers, pending: Integers, entry: Words, flag: Integers
) -> int:
    """Moves the minimal entries to the front, in any order, and counts them.

    `lines` holds distinct entries with one more word for their places. Those between two `bounds`
    have one size, and sizes rise.
    """
    length = 0
    for size in range(len(bounds) - 1):
        _push(pending[0], 0, length, bounds[size], bounds[size + 1], 0)
        _absorb(lines, pending, entry, flag)
        for at in range(bounds[size], bounds[size + 1]):
            for word in range(len(lines)):
                lines[word, length] = lines[word, at]
            length += lines[-1, length] != NONE
    return length


@kernel()
def cluster(rows: PackedRows, order: Integers, tree: Clusters, flag: Integers) -> None:
    """Builds the tree, reordering the rows. Attributes split in `order`."""
    planes, labels, numbers = rows
    tree.starts[0], tree.stops[0] = 0, len(labels)
    node, count = 0, 1
    while node < count and not is_set(flag):
        start, stop = tree.starts[node], tree.stops[node]
        _summarize(rows, tree, node)
        tree.children[node] = 0
        word = plane = bit = 0
        for attribute in order:
            word = attribute >> 6
            for plane in range(planes.shape[1]):
                varying = tree.in_any[node, word, plane] & ~tree.in_all[node, word, plane]
                bit = varying & 1 << (attribute & 63)
                if bit:
                    break
            if bit:
                break
        if not bit:  # Equal rows have one label, so the first stands for them all.
            tree.stops[node] = start + 1
        elif stop - start > LEAF:
            middle = start
            for row in range(start, stop):
                if planes[word, plane, row] & bit:
                    _swap(labels, row, middle)
                    _swap(numbers, row, middle)
                    for each_word in range(len(planes)):
                        for each_plane in range(planes.shape[1]):
                            _swap(planes[each_word, each_plane], row, middle)
                    middle += 1
            tree.children[node] = count
            tree.starts[count], tree.stops[count] = start, middle
            tree.starts[count + 1], tree.stops[count + 1] = middle, stop
            count += 2
        node += 1


@helper(inline=True)
def _swap(values: NDArray[np.signedinteger], first: int, second: int) -> None:
    values[first], values[second] = values[second], values[first]


@helper(inline=True)
def _summarize(rows: PackedRows, tree: Clusters, node: int) -> None:
    start, stop = tree.starts[node], tree.stops[node]
    labels, differing = rows.labels[start:stop], 0
    for row in range(len(labels)):
        differing |= labels[row] ^ labels[0]
    tree.labels[node] = MIXED if differing else labels[0]
    for word in range(len(rows.planes)):
        for plane in range(rows.planes.shape[1]):
            values, in_all, in_any = rows.planes[word, plane, start:stop], -1, 0
            for row in range(len(values)):
                in_all &= values[row]
                in_any |= values[row]
            tree.in_all[node, word, plane], tree.in_any[node, word, plane] = in_all, in_any


@kernel()
def sift(
    rows: PackedRows,
    tree: Clusters,
    pending: Integers,
    waiting: int,
    sieve: Words,
    found: Entries,
    entry: Words,
    flag: Integers,
) -> tuple[int, int]:
    """Visits the pairs of nodes on the stack `pending[:waiting]`, until `found` is nearly full.

    It collects the entries that hold none of the sieve's, and returns both new lengths.
    """
    planes, labels, numbers = rows
    count = 0
    while waiting and count + LEAF**2 <= found.words.shape[1] and not is_set(flag):
        waiting -= 1
        one, other = pending[waiting, 0], pending[waiting, 1]
        if tree.labels[one] == tree.labels[other] != MIXED:  # No pair needs telling apart.
            continue
        for word in range(len(entry)):
            surely = 0
            for plane in range(planes.shape[1]):
                surely |= tree.in_all[one, word, plane] & ~tree.in_any[other, word, plane]
                surely |= tree.in_all[other, word, plane] & ~tree.in_any[one, word, plane]
            entry[word] = surely
        if _is_absorbed(sieve, 0, sieve.shape[1], entry):  # Each pair's entry holds this one.
            continue
        if tree.stops[one] - tree.starts[one] < tree.stops[other] - tree.starts[other]:
            one, other = other, one
        left = tree.children[one]
        if left:
            # Close pairs go on top, since their entries absorb the most.
            pending[waiting, 0], pending[waiting, 1] = left, left + 1 if one == other else other
            pending[waiting + 1, 0] = left + 1
            pending[waiting + 1, 1] = left + 1 if one == other else other
            pending[waiting + 2, 0] = pending[waiting + 2, 1] = left
            waiting += 3 if one == other else 2
            continue
        for row in range(tree.starts[one], tree.stops[one]):
            for partner in range(tree.starts[other], row if one == other else tree.stops[other]):
                if labels[row] == labels[partner]:
                    continue
                for word in range(len(entry)):
                    found.words[word, count] = entry[word] = difference(planes, word, row, partner)
                found.pairs[0, count], found.pairs[1, count] = numbers[row], numbers[partner]
                count += not _is_absorbed(sieve, 0, sieve.shape[1], entry)
    return waiting, count
