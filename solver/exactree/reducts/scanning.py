"""Kernels that pack a table and find pairs of rows that a set of attributes leaves together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.bits import Integers, Words, helper, highest_bit, kernel, popcount

BLOCK = 256
# How many earlier rows of its group a row is compared with, in search of the closest.
NEIGHBOURS = 8
NONE = -1
TAKEN = 1 << 30
MIXER = -0x61C8864680B583EB


class Rows(NamedTuple):
    #: `[word, plane, row]`: bit a of plane p is bit p of the code of attribute a's value.
    planes: Words
    #: Two rows must be told apart exactly if their labels differ.
    labels: Integers
    #: Where each row stands in the table.
    numbers: Integers

    def taken(self, places: Integers) -> "Rows":
        return Rows(self.planes.take(places, axis=2), self.labels[places], self.numbers[places])


class Groups(NamedTuple):
    """Scratch space for chaining the rows that agree on some attributes."""

    #: Room for a hash table of each group's latest row.
    slots: NDArray[np.int32]
    hashes: Integers
    #: Per row: the one before it in its group, and the last one before it with another label.
    earlier: NDArray[np.int32]
    rival: NDArray[np.int32]


class Entries(NamedTuple):
    """A list with room to grow. Its owner keeps the count."""

    words: Words
    #: `[2, entry]`: the two rows of the table that each entry comes from.
    pairs: Integers


@kernel()
def pack_word(codes: NDArray[np.unsignedinteger], planes: Words) -> None:
    """Writes up to 64 columns, `codes[column, row]`, into the zeroed `planes[plane, row]`."""
    for start in range(0, codes.shape[1], 4 * BLOCK):
        for column in range(len(codes)):
            values = codes[column, start : start + 4 * BLOCK]
            for plane in range(len(planes)):
                words = planes[plane, start : start + 4 * BLOCK]
                for row in range(len(values)):
                    words[row] |= (np.int64(values[row]) >> plane & 1) << column


@helper(inline=True)
def _slots_for(rows: int) -> int:
    return 8 << max(0, highest_bit(rows))


@helper(inline=True)
def _difference(planes: Words, word: int, first: int, second: int) -> int:
    differing = 0
    for plane in range(planes.shape[1]):
        differing |= planes[word, plane, first] ^ planes[word, plane, second]
    return differing


@helper()
def _chain(rows: Rows, groups: Groups, attributes: Words, start: int, stop: int) -> None:
    """Adds a run of rows to their groups. A hash only finds the slot: rows are compared in full."""
    planes, labels, _ = rows
    hashes = groups.hashes[start:stop]
    hashes[:] = 0
    for word in range(len(planes)):
        mask = attributes[word]
        for plane in range(planes.shape[1] if mask else 0):
            values = planes[word, plane, start:stop]
            for at in range(len(hashes)):
                mixed = hashes[at] + (values[at] & mask)
                mixed = (mixed ^ mixed >> 32 & 0xFFFFFFFF) * MIXER
                hashes[at] = (mixed ^ mixed >> 32 & 0xFFFFFFFF) * MIXER
    last_slot = _slots_for(len(labels)) - 1
    for row in range(start, stop):
        slot = groups.hashes[row] >> 32 & last_slot
        other = groups.slots[slot]
        while other != NONE:
            if groups.hashes[other] == groups.hashes[row]:
                differing = 0
                for word in range(len(planes)):
                    differing |= _difference(planes, word, row, other) & attributes[word]
                if not differing:
                    break
            slot = slot + 1 & last_slot
            other = groups.slots[slot]
        groups.slots[slot] = row
        groups.earlier[row] = other
        groups.rival[row] = other
        if other != NONE and labels[other] == labels[row]:
            groups.rival[row] = groups.rival[other]


@kernel()
def find_equal_rows(rows: Rows, groups: Groups, everything: Words, first: Integers) -> int:
    """Sets `first[row]` to the first row that equals it, and counts the distinct rows."""
    groups.slots[: _slots_for(len(rows.labels))] = NONE
    distinct = 0
    for start in range(0, len(first), BLOCK):
        stop = min(start + BLOCK, len(first))
        _chain(rows, groups, everything, start, stop)
        for row in range(start, stop):
            earlier = groups.earlier[row]
            first[row] = row if earlier == NONE else first[earlier]
            distinct += earlier == NONE
    return distinct


@kernel()
def mark_unsettled(rows: Rows, groups: Groups, attributes: Words, marks: NDArray[np.bool_]) -> None:
    """Marks each row that agrees on `attributes` with a row of another label."""
    groups.slots[: _slots_for(len(rows.labels))] = NONE
    for start in range(0, len(marks), BLOCK):
        stop = min(start + BLOCK, len(marks))
        _chain(rows, groups, attributes, start, stop)
        for row in range(start, stop):
            other = NONE if groups.rival[row] == NONE else row
            while other != NONE and not marks[other]:
                marks[other] = True
                other = groups.earlier[other]


@kernel()
def find_clashes(
    rows: Rows, groups: Groups, attributes: Words, offset: int, wanted: int, found: Entries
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
        _chain(rows, groups, attributes, start, stop)
        for row in range(start, stop):
            other = groups.rival[row]
            if other == NONE:
                continue
            least, closest = TAKEN, other
            for _ in range(NEIGHBOURS):
                distance = 0
                for word in range(len(planes)):
                    distance += popcount(_difference(planes, word, row, other))
                if distance < least:
                    least, closest = distance, other
                other = groups.earlier[other]
                if other != NONE and labels[other] == labels[row]:
                    other = groups.rival[other]
                if other == NONE:
                    break
            for word in range(len(planes)):
                found.words[word, count] = _difference(planes, word, row, closest)
            found.pairs[0, count], found.pairs[1, count] = numbers[closest], numbers[row]
            count += 1
            if count == wanted:
                return count
    return count


@kernel()
def keep_smallest(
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
def score_attributes(
    entries: Words, count: int, chosen: Words, scores: NDArray[np.float64], singles: Words
) -> None:
    """Scores each attribute by the entries that `chosen` misses, the small ones most.

    It adds to `singles` the attributes that are such an entry by themselves.
    """
    scores[:] = 0
    for entry in range(count):
        size = met = 0
        for word in range(len(chosen)):
            size += popcount(entries[word, entry])
            met |= entries[word, entry] & chosen[word]
        if not met:
            weight = 1 / (size * size)
            for word in range(len(chosen)):
                bits, shares = entries[word, entry], scores[64 * word : 64 * word + 64]
                singles[word] |= bits if size == 1 else 0
                for bit in range(len(shares)):
                    shares[bit] += weight if bits >> bit & 1 else 0.0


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
