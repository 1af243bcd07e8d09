"""Kernels that find the pairs of rows that some attributes leave together, and choose by them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.hitting_set.greedy import greedy_step
from exactree.runtime.bitsets import highest_bit, popcount
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

BLOCK = 256
# So few rows are scanned faster than they are sorted out.
FEW_ROWS = 512
# How many earlier rows of its group a row is compared with, in search of the closest.
NEIGHBOURS = 8
# A scan compares this many clashes at most, and keeps the smallest few.
CLASHES_PER_SCAN = 512
CLASHES_PER_STEP = 64
ENTRIES_PER_SCAN = 32
STEPS_PER_CALL = 16
# Each entry moves a scan's start this many blocks on, so that scans see different rows.
STRIDE = 40_503
NONE = -1
TAKEN = 1 << 30
MIXER = -0x61C8864680B583EB


class PackedRows(NamedTuple):
    #: `[word, plane, row]`: bit a of plane p is bit p of the code of attribute a's value.
    planes: Words
    #: Two rows must be told apart exactly if their labels differ.
    labels: Integers
    #: Where each row stands in the table.
    numbers: Integers

    def taken(self, places: Integers) -> "PackedRows":
        return PackedRows(
            self.planes.take(places, axis=2), self.labels[places], self.numbers[places]
        )


class HashChains(NamedTuple):
    """Scratch space for chaining the rows whose values on some attributes have one hash.

    PackedRows that agree are always in one group. Whoever needs the converse compares them in full.
    """

    #: Room for a hash table of each group's latest row.
    slots: NDArray[np.int32]
    hashes: Integers
    #: Per row: the one before it in its group, and the last one before it with another label.
    #: A spare place at the end holds NONE, so that NONE is an index like any other.
    earlier: NDArray[np.int32]
    rival: NDArray[np.int32]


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
    """What every scan of one table uses. All but `allowed` is scratch space."""

    groups: HashChains
    allowed: Words
    found: Entries
    scratch: Integers


@helper(inline=True)
def _slots_for(rows: int) -> int:
    return 8 << max(0, highest_bit(rows))


@helper(inline=True)
def _difference(planes: Words, word: int, first: int, second: int) -> int:
    differing = 0
    for plane in range(planes.shape[1]):
        differing |= planes[word, plane, first] ^ planes[word, plane, second]
    return differing


@helper(inline=True)
def _agree(planes: Words, attributes: Words, first: int, second: int) -> bool:
    differing = 0
    for word in range(len(planes)):
        differing |= _difference(planes, word, first, second) & attributes[word]
    return not differing


@helper()
def _chain(rows: PackedRows, groups: HashChains, attributes: Words, start: int, stop: int) -> int:
    """Adds a run of rows to their groups, and counts those that have a rival."""
    planes, labels, _ = rows
    slots, hashes, earlier, rival = groups
    own = hashes[start:stop]
    own[:] = 0
    for word in range(len(planes)):
        mask = attributes[word]
        for plane in range(planes.shape[1] if mask else 0):
            values = planes[word, plane, start:stop]
            for at in range(len(own)):
                mixed = own[at] + (values[at] & mask)
                mixed = (mixed ^ mixed >> 32 & 0xFFFFFFFF) * MIXER
                own[at] = (mixed ^ mixed >> 32 & 0xFFFFFFFF) * MIXER
    last_slot, rivals = max(0, _slots_for(len(labels)) - 1), 0
    # Whether a group or a label is new cannot be predicted. This form branches on neither.
    for at in range(len(own)):
        row, slot = max(0, start) + at, own[at] >> 32 & last_slot
        other = slots[slot]
        while (hashes[other] ^ own[at]) & ~(other >> 31):
            slot = slot + 1 & last_slot
            other = slots[slot]
        slots[slot], earlier[row], rival[row] = row, other, other
        rival[row] = rival[other if labels[other] == labels[row] else row]
        rivals += rival[row] != NONE
    return rivals


@kernel()
def find_equal_rows(
    rows: PackedRows, groups: HashChains, everything: Words, first: Integers
) -> int:
    """Sets `first[row]` to the first row that equals it, and counts the distinct rows."""
    groups.slots[: _slots_for(len(rows.labels))] = NONE
    distinct = 0
    for start in range(0, len(first), BLOCK):
        stop = min(start + BLOCK, len(first))
        _chain(rows, groups, everything, start, stop)
        for row in range(start, stop):
            other = groups.earlier[row]
            while other != NONE and not _agree(rows.planes, everything, row, other):
                other = groups.earlier[other]
            first[row] = row if other == NONE else first[other]
            distinct += other == NONE
    return distinct


@kernel()
def find_unsettled(
    rows: PackedRows, groups: HashChains, attributes: Words, places: Integers
) -> int:
    """Lists, at the end of `places`, the rows of each group with several labels. Returns where."""
    groups.slots[: _slots_for(len(rows.labels))] = NONE
    count = at = len(rows.labels)
    for start in range(0, count, BLOCK):
        _chain(rows, groups, attributes, start, min(start + BLOCK, count))
    # The last row of such a group has a rival, and hands it back along the chain.
    for row in range(count - 1, -1, -1):
        rival = groups.rival[row]
        groups.rival[groups.earlier[row]] = rival
        places[at - 1] = row
        at -= rival != NONE
    groups.rival[NONE] = NONE
    return at


@helper()
def _find_clashes(
    rows: PackedRows,
    groups: HashChains,
    attributes: Words,
    offset: int,
    wanted: int,
    found: Entries,
) -> int:
    """Finds up to `wanted` close pairs of rows with different labels that agree on `attributes`.

    It starts from the block numbered `offset` and returns 0 only if the table has no such pair.
    """
    planes, labels, numbers = rows
    groups.slots[: _slots_for(len(rows.labels))] = NONE
    blocks = (len(labels) + BLOCK - 1) // BLOCK
    count = 0
    for block in range(blocks):
        start = (block + offset) % blocks * BLOCK
        stop = min(start + BLOCK, len(labels))
        if not _chain(rows, groups, attributes, start, stop):
            continue
        for row in range(start, stop):
            other, least, closest, compared = groups.rival[row], TAKEN, NONE, 0
            while other != NONE and compared < NEIGHBOURS:
                distance = differing = 0
                for word in range(len(planes)):
                    difference = _difference(planes, word, row, other)
                    distance += popcount(difference)
                    differing |= difference & attributes[word]
                compared += not differing
                if distance < least and not differing:
                    least, closest = distance, other
                other = groups.earlier[other]
                if labels[other] == labels[row]:
                    other = groups.rival[other]
            if closest == NONE:
                continue
            for word in range(len(planes)):
                found.words[word, count] = _difference(planes, word, row, closest)
            found.pairs[0, count], found.pairs[1, count] = numbers[closest], numbers[row]
            count += 1
            if count == wanted:
                return count
    return count


@helper()
def _keep_smallest(
    found: Entries, count: int, allowed: Words, scratch: Integers, kept: Entries, at: int, stop: int
) -> int:
    """Copies the smallest entries, cut down to `allowed`, to `kept[at:stop]`; returns their end.

    An entry that holds a copied one is left out.
    """
    sizes, lacking = scratch[0, :count], scratch[1, :count]
    sizes[:] = 0
    for word in range(len(allowed)):
        words, mask = found.words[word], allowed[word]
        for entry in range(count):
            sizes[entry] += popcount(words[entry] & mask)
    while at < stop:
        best = TAKEN << 32
        for entry in range(count):
            best = min(best, sizes[entry] << 32 | entry)
        if best >= TAKEN << 32:
            break
        best &= 0xFFFFFFFF
        lacking[:] = 0
        for word in range(len(allowed)):
            words = found.words[word]
            smallest = words[best] & allowed[word]
            kept.words[word, at] = smallest
            for entry in range(count):
                lacking[entry] |= smallest & ~words[entry]
        for entry in range(count):
            sizes[entry] = sizes[entry] if lacking[entry] else TAKEN
        kept.pairs[0, at], kept.pairs[1, at] = found.pairs[0, best], found.pairs[1, best]
        at += 1
    return at


@kernel()
def scan(
    rows: PackedRows,
    scanner: Scanner,
    known: Entries,
    count: int,
    attributes: Words,
    wanted: int | np.int64,
) -> tuple[int, int]:
    """Adds entries that the attributes miss. Returns the number of clashes, and of entries."""
    groups, allowed, found, scratch = scanner
    clashes = _find_clashes(rows, groups, attributes, count * STRIDE, int(wanted), found)
    stop = count + ENTRIES_PER_SCAN
    return clashes, _keep_smallest(found, clashes, allowed, scratch, known, count, stop)


@kernel()
def scan_without_each(
    rows: PackedRows,
    scanner: Scanner,
    known: Entries,
    count: int,
    everything: Words,
    columns: Words,
) -> int:
    """Keeps those of the columns that alone tell two rows apart, and adds an entry for each."""
    for word in range(len(columns)):
        bits = columns[word]
        while bits:
            everything[word] ^= bits & -bits
            clashes, count = scan(rows, scanner, known, count, everything, np.int64(1))
            everything[word] ^= bits & -bits
            columns[word] ^= 0 if clashes else bits & -bits
            bits &= bits - 1
    return count


@kernel()
def grow(
    rows: PackedRows,
    scanner: Scanner,
    known: Entries,
    count: int,
    chosen: Words,
    singles: Words,
    prices: NDArray[np.float64],
    scores: NDArray[np.float64],
    flag: Integers,
) -> tuple[int, int]:
    """Takes some greedy steps, and returns what the last scan did.

    It ends early once a long table has so few clashes that most of its rows can be shed.
    """
    for _ in range(STEPS_PER_CALL):
        clashes, count = scan(rows, scanner, known, count, chosen, np.int64(CLASHES_PER_STEP))
        if not clashes:
            break
        greedy_step(known.words, count, chosen, singles, prices, scores)
        if is_set(flag) or (clashes < CLASHES_PER_STEP and len(rows.labels) >= FEW_ROWS):
            break
    return clashes, count


@kernel()
def find_sole_hits(entries: Words, count: int, chosen: Words, witnesses: Integers) -> None:
    """Gives each chosen attribute the last entry that no other chosen one meets, or NONE."""
    witnesses[:] = NONE
    for entry in range(count):
        hits = attribute = 0
        for word in range(len(chosen)):
            met = entries[word, entry] & chosen[word]
            if met:
                hits += popcount(met)
                attribute = 64 * word + popcount(met - 1)
        if hits == 1:
            witnesses[attribute] = entry
