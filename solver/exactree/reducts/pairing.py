"""Kernels that stream a table's pairs of rows and keep only the minimal entries.

The rows go into a binary tree, and pairs of subtrees are visited. All of their pairs of rows are
skipped at once if the attributes on which they surely differ already hold a kept entry.
"""

from typing import NamedTuple

import numpy as np

from exactree.bits import Integers, Words, helper, is_set, kernel, lowest_bit
from exactree.reducts.scanning import Entries, Rows

LEAF = 16
FAN = 32
MIXED = -1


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
def _is_absorbed(sieve: Words, entry: Words) -> bool:
    start = 0
    while start < sieve.shape[1] and not _inside(sieve, start, start + FAN, entry):
        start += FAN
    return bool(start < sieve.shape[1])


@kernel(allocates=True)
def find_minimal(entries: Words, flag: Integers) -> Integers:
    """Where the distinct minimal entries stand, in a list with every subset before its supersets.

    In a sorted list neighbours are alike, so the intersection of a run of kept entries rules out
    the whole run for most entries. There are two tiers of such runs.
    """
    words, count = entries.shape
    kept, places, length = np.empty_like(entries), np.empty(count, np.int64), 0
    runs = np.full((words, count // FAN + 1), -1, np.int64)
    long_runs = np.full((words, count // FAN**2 + 1), -1, np.int64)
    entry = np.empty(words, np.int64)
    for place in range(count):
        if is_set(flag):
            break
        for word in range(words):
            entry[word] = entries[word, place]
        if not _has_subset(kept, runs, long_runs, length, entry):
            for word in range(words):
                kept[word, length] = entry[word]
                runs[word, length // FAN] &= entry[word]
                long_runs[word, length // FAN**2] &= entry[word]
            places[length] = place
            length += 1
    return places[:length]


@helper()
def _has_subset(kept: Words, runs: Words, long_runs: Words, length: int, entry: Words) -> bool:
    run_count = (length + FAN - 1) // FAN
    long_count = (run_count + FAN - 1) // FAN
    for start in range(0, long_count, FAN):
        long_hits = _inside(long_runs, start, min(start + FAN, long_count), entry)
        while long_hits:
            first_run = (start + lowest_bit(long_hits)) * FAN
            long_hits &= long_hits - 1
            hits = _inside(runs, first_run, min(first_run + FAN, run_count), entry)
            while hits:
                first = (first_run + lowest_bit(hits)) * FAN
                hits &= hits - 1
                if _inside(kept, first, min(first + FAN, length), entry):
                    return True
    return False


@kernel()
def cluster(rows: Rows, order: Integers, tree: Clusters, flag: Integers) -> None:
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
def _swap(values: Integers, first: int, second: int) -> None:
    values[first], values[second] = values[second], values[first]


@helper(inline=True)
def _summarize(rows: Rows, tree: Clusters, node: int) -> None:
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
    rows: Rows,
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
        if tree.labels[one] == tree.labels[other] != MIXED:
            continue
        for word in range(len(entry)):
            surely = 0
            for plane in range(planes.shape[1]):
                surely |= tree.in_all[one, word, plane] & ~tree.in_any[other, word, plane]
                surely |= tree.in_all[other, word, plane] & ~tree.in_any[one, word, plane]
            entry[word] = surely
        if _is_absorbed(sieve, entry):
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
                    differing = 0
                    for plane in range(planes.shape[1]):
                        differing |= planes[word, plane, row] ^ planes[word, plane, partner]
                    found.words[word, count] = entry[word] = differing
                found.pairs[0, count], found.pairs[1, count] = numbers[row], numbers[partner]
                count += not _is_absorbed(sieve, entry)
    return waiting, count
