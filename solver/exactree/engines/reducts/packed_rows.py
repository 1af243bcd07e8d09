"""A table's rows as bit planes, and the kernels that group those which agree on some attributes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import highest_bit
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

# So many rows are worked on at a time, and stay in the cache.
BLOCK = 1024
# So few rows are scanned faster than they are shed.
FEW_ROWS = 64
LAST_ORIGIN = 2**30
MIXER = 0x9E3779B97F4A7C15


class PackedRows(NamedTuple):
    """The rows stand in any order, and `shed` changes it."""

    #: `[word, plane, row]`: bit a of plane p is bit p of the code of attribute a's value.
    #: Rows past the last label do not count.
    planes: Words
    #: Two rows must be told apart exactly if their labels differ.
    labels: NDArray[np.int32]
    #: Where each row stands in the table.
    numbers: NDArray[np.int32]


class HashChains(NamedTuple):
    """Scratch space for chaining the rows whose values on some attributes have one hash.

    Rows that agree are always in one group. Whoever needs the converse compares them in full.
    Here rows count from 1, and 0 is none.
    """

    #: A hash table of each group's latest row plus an origin, which stands in the last place.
    #: Raising the origin empties the table.
    slots: NDArray[np.int32]
    hashes: Integers
    #: Per row: the one before it in its group, and the last one before it with another label.
    earlier: NDArray[np.int32]
    rival: NDArray[np.int32]

    @classmethod
    def room(cls, rows: int) -> "HashChains":
        slots = np.zeros((4 << rows.bit_length()) + 1, np.int32)
        earlier, rival = np.zeros(rows + 1, np.int32), np.zeros(rows + 1, np.int32)
        return cls(slots, np.empty(rows + 1, np.int64), earlier, rival)


@kernel()
def pack_rows(
    codes: NDArray[np.integer], planes: Words, octets: NDArray[np.uint8], flag: Integers
) -> None:
    """Fills the zeroed planes. Eight columns go into a byte first, which suits vectors best."""
    for start in range(0, codes.shape[1], BLOCK):
        for first in range(0, len(codes), 8):
            if is_set(flag):
                return
            columns, largest = range(first, min(first + 8, len(codes))), codes.dtype.type(0)
            for column in columns:
                values = codes[column, start : start + BLOCK]
                for row in range(len(values)):
                    largest = max(largest, values[row])
            for plane in range(highest_bit(largest) + 1):
                words = planes[first >> 6, plane, start : start + BLOCK]
                octets[: len(words)], mask = 0, codes.dtype.type(1 << plane)
                for column in columns:
                    values, bit = codes[column, start:], np.uint8(1 << (column & 7))
                    for row in range(len(words)):
                        octets[row] |= bit if values[row] & mask else np.uint8(0)
                for row in range(len(words)):
                    words[row] |= np.int64(octets[row]) << (first & 63)


@helper(inline=True)
def difference(planes: Words, word: int, first: int, second: int) -> int:
    """One word of the set of attributes on which two rows differ."""
    differing = 0
    for plane in range(planes.shape[1]):
        differing |= planes[word, plane, first] ^ planes[word, plane, second]
    return differing


@helper()
def _move_to_front(rows: PackedRows, places: NDArray[np.int32]) -> None:
    """The places must rise."""
    _move(rows.labels, places)
    _move(rows.numbers, places)
    for word in range(len(rows.planes)):
        for plane in range(rows.planes.shape[1]):
            _move(rows.planes[word, plane], places)


@helper(inline=True)
def _move(values: NDArray[np.signedinteger], places: NDArray[np.int32]) -> None:
    for at in range(len(places)):
        place = np.uint32(places[at])
        values[at], values[place] = values[place], values[at]


@helper()
def _hash(planes: Words, attributes: Words, start: int, hashes: Integers) -> None:
    """Hashes a run of rows. Only the high half of a hash is well mixed."""
    for at in range(len(hashes)):
        hashes[at] = 0
    for word in range(len(planes)):
        mask = attributes[word]
        for plane in range(planes.shape[1] if mask else 0):
            values = planes[word, plane, start:]
            for at in range(len(hashes)):
                hashes[at] = _mixed(hashes[at] ^ values[at] & mask)
    for at in range(len(hashes)):
        hashes[at] = _mixed(hashes[at])


@helper(inline=True)
def _mixed(word: int) -> int:
    return int(np.int64(np.uint64(word ^ word >> 32 & 0xFFFFFFFF) * np.uint64(MIXER)))


@helper(inline=True)
def _last_slot(rows: int) -> int:
    return max(0, (8 << max(0, highest_bit(rows))) - 1)


@helper(inline=True)
def new_origin(chains: HashChains, rows: int) -> int:
    """Empties the hash table for so many rows."""
    slots = chains.slots
    if slots[-1] > LAST_ORIGIN:
        slots[:] = 0
    slots[-1] += rows
    return int(slots[-1] - rows)


@helper(inline=True)
def chain(
    rows: PackedRows, chains: HashChains, attributes: Words, origin: int, start: int, stop: int
) -> bool:
    """Adds a run of rows to their groups, and says whether any has a rival."""
    slots, hashes, earlier, rival = chains
    labels, last_slot, rivals = rows.labels, _last_slot(len(rows.labels)), 0
    _hash(rows.planes, attributes, start, hashes[start + 1 : stop + 1])
    for row in range(max(0, start) + 1, stop + 1):
        earlier[row] = rival[row] = 0
    for row in range(max(0, start) + 1, stop + 1):
        slot = hashes[row] >> 32 & last_slot
        while slots[slot] > origin:
            other = np.uint32(slots[slot] - origin)
            if hashes[other] == hashes[row]:
                is_alike = labels[np.uint32(other - 1)] == labels[row - 1]
                # `rival[other] if is_alike else other`, with no branch to mispredict.
                earlier[row], rival[row] = other, other ^ (other ^ rival[other]) & -int(is_alike)
                rivals |= rival[row]
                break
            slot = slot + 1 & last_slot
        slots[slot] = row + origin
    return rivals != 0


@kernel()
def drop_equal_rows(
    rows: PackedRows, chains: HashChains, everything: Words, first: NDArray[np.int32]
) -> int:
    """Sets `first[row]` to the first row that equals it, and counts those, now at the front."""
    planes, origin, distinct = rows.planes, new_origin(chains, len(first)), 0
    for start in range(0, len(first), BLOCK):
        chain(rows, chains, everything, origin, start, min(start + BLOCK, len(first)))
    places = chains.rival[1:]  # Rivals play no part here.
    for row in range(len(first)):
        other, first[row] = chains.earlier[row + 1], row
        while other:
            differing = 0
            for word in range(len(planes)):
                differing |= difference(planes, word, row, other - 1)
            if not differing:
                first[row] = first[other - 1]
                break
            other = chains.earlier[other]
        places[distinct] = row
        distinct += not other
    if distinct < len(first):
        _move_to_front(rows, places[:distinct])
    return distinct


@helper(inline=True)
def first_rows(rows: PackedRows, count: int) -> PackedRows:
    return PackedRows(rows.planes, rows.labels[:count], rows.numbers[:count])


@helper()
def shed(rows: PackedRows, chains: HashChains, size: int, attributes: Words) -> int:
    """Of the first rows, moves those to the front that may matter to a set with these attributes.

    Returns their number. Rows that agree share a slot, so a slot with one label has no clash.
    """
    if size < FEW_ROWS:
        return size
    rows, slots, last_slot = first_rows(rows, size), chains.slots, _last_slot(size)
    hashes, places, labels = chains.hashes[:size], chains.earlier[1:], rows.labels
    for start in range(0, size, BLOCK):
        _hash(rows.planes, attributes, start, hashes[start : start + BLOCK])
    # A slot gets its label negated, or 0 for several. To the chains, both are empty.
    for row in range(size):
        slots[hashes[row] >> 32 & last_slot] = ~labels[row]
    for row in range(size):
        slot = hashes[row] >> 32 & last_slot
        slots[slot] *= slots[slot] == ~labels[row]
    left = np.uint64(0)
    for row in range(size):
        places[left] = row
        left += np.uint64(slots[hashes[row] >> 32 & last_slot] == 0)
    if 4 * left > 3 * size:  # Moving so many would cost more than it saves.
        return size
    _move_to_front(rows, places[:left])
    return int(np.int64(left))
