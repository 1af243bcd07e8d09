"""A cache of bounds, which the workers share. A node is known by the set of branches above it.

The key spells out that set, so equal keys are equal nodes. Each level has a table of its own,
which starts small and doubles. A slot is a key and then a value for each size. Whoever reads or
writes a slot holds its key meanwhile, and anyone else just misses it.
"""

from typing import NamedTuple

from exactree.runtime.kernels import Integers, helper, prefetch
from exactree.runtime.pointers import swap

#: The columns of `Paths.tables`. SLOTS is how many are in use, and LOST counts evictions.
START, WIDTH, MOST_SLOTS, SLOTS, LOST = 0, 1, 2, 3, 8
TABLE_COLUMNS = 16
BUCKET = 4
EMPTY, HELD = 0, -1


class Paths(NamedTuple):
    words: Integers
    #: A row for each level. One with no slots caches nothing.
    tables: Integers
    branch_bits: int


@helper(inline=True)
def longer_key(paths: Paths, key: int, question: int, side: int) -> int:
    """The branches are kept in rising order, from the lowest bits up."""
    branch, bits, shift = 2 * question + 2 + side, paths.branch_bits, 0
    while shift + bits < 64 and 0 < (key >> shift) & ((1 << bits) - 1) < branch:
        shift += bits
    above = key >> shift
    return key ^ (above << shift) | (above << bits | branch) << shift


@helper(inline=True)
def _bucket(paths: Paths, level: int, key: int) -> int:
    mixed = key * 0x2545F4914F6CDD1D
    mixed = (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D >> 30
    table = paths.tables[level]
    return int(table[START] + (mixed & (table[SLOTS] - BUCKET)) * (1 + table[WIDTH]))


@helper(inline=True)
def expect(paths: Paths, level: int, key: int) -> None:
    prefetch(paths.words, _bucket(paths, level, key))


@helper(inline=True)
def look_up(paths: Paths, level: int, key: int, values: Integers) -> bool:
    words, width = paths.words, paths.tables[level, WIDTH]
    at = _bucket(paths, level, key)
    for _ in range(BUCKET):
        held = swap(words, at, HELD) if words[at] == key else HELD
        if held != HELD:
            for size in range(width):
                values[size] = words[at + 1 + size]
            swap(words, at, held)
            return bool(held == key)
        at += 1 + width
    return False


@helper(inline=True)
def remember(paths: Paths, level: int, key: int, values: Integers) -> None:
    table = paths.tables[level]
    if _put(paths, level, key, values) and table[SLOTS] < table[MOST_SLOTS]:
        table[LOST] += 1
        if 256 * table[LOST] > table[SLOTS]:
            _double(paths, level, values)


@helper(inline=True)
def _put(paths: Paths, level: int, key: int, values: Integers) -> bool:
    """Whether another node had to go."""
    words, width = paths.words, paths.tables[level, WIDTH]
    first = _bucket(paths, level, key)
    at = first + (key % 7) % BUCKET * (1 + width)
    for slot in range(BUCKET - 1, -1, -1):
        found = words[first + slot * (1 + width)]
        if found in (key, EMPTY):
            at = first + slot * (1 + width)
            if found == key:
                break
    held = swap(words, at, HELD)
    if held != HELD:
        for size in range(width):
            words[at + 1 + size] = values[size]
        swap(words, at, key)
    return bool(held > 0 and held != key)


@helper()
def _double(paths: Paths, level: int, values: Integers) -> None:
    """Workers that race here may lose or misplace a node, which only makes it a miss."""
    words, table = paths.words, paths.tables[level]
    slots, width = table[SLOTS], table[WIDTH]
    table[SLOTS], table[LOST] = min(2 * slots, table[MOST_SLOTS]), 0
    for slot in range(slots):
        at = table[START] + slot * (1 + width)
        must_move = words[at] > 0 and _bucket(paths, level, words[at]) > at
        key = swap(words, at, HELD) if must_move else HELD
        if key != HELD:
            for size in range(width):
                values[size] = words[at + 1 + size]
            swap(words, at, EMPTY)
            if key != EMPTY:
                _put(paths, level, key, values)
