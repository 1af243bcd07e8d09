"""Kernels that find the pairs of rows that some attributes leave together."""

from typing import NamedTuple

import numpy as np
from numba import int64

from exactree.engines.reducts.packed_rows import (
    HashChains,
    PackedRows,
    chain,
    difference,
    first_rows,
    new_origin,
)
from exactree.runtime.bitsets import popcount
from exactree.runtime.kernels import Integers, Words, helper, kernel

# A scan takes so many rows at a time at first, and more as it goes on.
SHORTEST_RUN, LONGEST_RUN = 64, 512
# How many earlier rows of its group a row is compared with, in search of the closest.
NEIGHBOURS = 8
# A scan compares this many clashes at most, and keeps the smallest few.
CLASHES_PER_SCAN = 512
ENTRIES_PER_SCAN = 32
# Each entry moves a scan's start this many runs on, so that scans see different rows.
STRIDE = 40_503
NONE = -1
TAKEN = 1 << 30


class Entries(NamedTuple):
    """A list with room to grow. Its owner keeps the count."""

    words: Words
    #: `[2, entry]`: the two rows of the table that each entry comes from.
    pairs: Integers

    @classmethod
    def room(cls, entries: int, words: int) -> "Entries":
        return cls(np.empty((words, entries), np.int64), np.empty((2, entries), np.int64))

    def taken(self, places: Integers) -> "Entries":
        return Entries(self.words.take(places, axis=1), self.pairs.take(places, axis=1))

    def joined(self, other: "Entries") -> "Entries":
        return Entries(np.hstack([self.words, other.words]), np.hstack([self.pairs, other.pairs]))


class Scanner(NamedTuple):
    """A table, and the entries that scans of it have met, cut down to `allowed`."""

    rows: PackedRows
    chains: HashChains
    allowed: Words
    known: Entries
    #: One number: how many are known.
    known_count: Integers
    #: Scratch space: the clashes of one scan, and two numbers for each.
    found: Entries
    scratch: Integers
    flag: Integers


@helper()
def _find_clashes(
    scanner: Scanner, size: int, attributes: Words, wanted: int, least_rows: int
) -> tuple[int, int]:
    """Finds up to `wanted` close pairs of rows with different labels that agree on `attributes`.

    It finds none only if the first `size` rows have none. Returns their number, and the rows seen.
    """
    rows, chains, found = first_rows(scanner.rows, size), scanner.chains, scanner.found
    planes, labels, numbers = rows
    origin, runs = new_origin(chains, size), size // SHORTEST_RUN
    start, patience = scanner.known_count[0] * STRIDE % max(1, runs) * SHORTEST_RUN, size
    count = seen = 0
    while seen < patience:
        length = min(SHORTEST_RUN * (1 + seen // 256), LONGEST_RUN, size - seen)
        stop = min(start + length, size)
        seen += stop - start
        has_rivals = chain(rows, chains, attributes, origin, start, stop)
        for row in range(start, stop if has_rivals else start):
            other, least, closest, compared = chains.rival[row + 1], TAKEN, NONE, 0
            while other and compared < NEIGHBOURS:
                distance = differing = 0
                for word in range(len(planes)):
                    bits = difference(planes, word, row, other - 1)
                    distance += popcount(bits)
                    differing |= bits & attributes[word]
                compared += not differing
                if distance < least and not differing:
                    least, closest = distance, other - 1
                other = chains.earlier[other]
                if labels[other - 1] == labels[row]:
                    other = chains.rival[other]
            if closest == NONE:
                continue
            for word in range(len(planes)):
                found.words[word, count] = difference(planes, word, row, closest)
            found.pairs[0, count], found.pairs[1, count] = numbers[closest], numbers[row]
            count += 1
            patience = min(patience, max(least_rows, 2 * (seen + SHORTEST_RUN)))
            if count == wanted:
                return count, seen
        start = stop if stop < size else 0
    return count, seen


@helper()
def _keep_smallest(scanner: Scanner, clashes: int) -> None:
    """Adds the smallest entries of a scan to the known ones, but none that holds another."""
    found, known, allowed = scanner.found, scanner.known, scanner.allowed
    sizes, lacking = scanner.scratch[0, :clashes], scanner.scratch[1, :clashes]
    sizes[:] = 0
    for word in range(len(allowed)):
        words, mask = found.words[word], allowed[word]
        for entry in range(len(sizes)):
            sizes[entry] += popcount(words[entry] & mask)
    for at in range(scanner.known_count[0], scanner.known_count[0] + ENTRIES_PER_SCAN):
        best = TAKEN << 32
        for entry in range(len(sizes)):
            best = min(best, sizes[entry] << 32 | entry)
        if best >= TAKEN << 32:
            break
        best &= 0xFFFFFFFF
        lacking[:] = 0
        for word in range(len(allowed)):
            words = found.words[word]
            smallest = words[best] & allowed[word]
            known.words[word, at] = smallest
            for entry in range(len(sizes)):
                lacking[entry] |= smallest & ~words[entry]
        for entry in range(len(sizes)):
            sizes[entry] = sizes[entry] if lacking[entry] else TAKEN
        known.pairs[0, at], known.pairs[1, at] = found.pairs[0, best], found.pairs[1, best]
        scanner.known_count[0] = at + 1


@helper(inline=True)
def has_room(scanner: Scanner) -> bool:
    """For the entries of one more scan."""
    return bool(scanner.known_count[0] + ENTRIES_PER_SCAN <= scanner.known.words.shape[1])


@helper()
def scan(scanner: Scanner, size: int, attributes: Words, wanted: int, least_rows: int) -> int:
    """Adds entries that the attributes miss, from up to `wanted` clashes in the first rows.

    Past `least_rows`, it goes only about twice as far as the first clash took. Returns how many
    rows it has looked at, or 0 if they have no clash.
    """
    clashes, seen = _find_clashes(scanner, size, attributes, wanted, least_rows)
    _keep_smallest(scanner, clashes)
    return seen if clashes else 0


@kernel()
def scan_thoroughly(scanner: Scanner, attributes: Words) -> bool:
    """Whether the attributes miss an entry."""
    size = len(scanner.rows.labels)
    return scan(scanner, size, attributes, int64(CLASHES_PER_SCAN), size) > 0
