"""Kernels that grow a set of attributes until it suffices, and then find those that it needs."""

import numpy as np
from numba import int64
from numpy.typing import NDArray

from exactree.engines.hitting_set.greedy import greedy_step
from exactree.engines.reducts.packed_rows import shed
from exactree.engines.reducts.scans import NONE, Scanner, has_room, scan
from exactree.runtime.bitsets import add, fill, has, highest_bit, lowest_bit, popcount, remove
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel


@kernel()
def grow(
    scanner: Scanner,
    size: int,
    chosen: Words,
    wanted: int,
    prices: Integers,
    scores: NDArray[np.float64],
) -> int:
    """Takes greedy steps while there is room. Returns how many rows still matter, 0 at the end."""
    while has_room(scanner) and not is_set(scanner.flag):
        seen = scan(scanner, size, chosen, wanted, int64(0))
        if not seen:
            return 0
        greedy_step(scanner.known.words, scanner.known_count[0], chosen, prices, scores)
        if 4 * seen > size:  # Clashes have become rare.
            size = shed(scanner.rows, scanner.chains, size, chosen)
    return size


@kernel()
def keep_needed(
    scanner: Scanner,
    whole: Words,
    asked: Words,
    order: Integers,
    trims: bool,
    trusted: int,
    scratch: Integers,
) -> int:
    """Keeps each `asked` attribute that alone in a `whole` sufficient set tells two rows apart.

    If it `trims`, the others leave the whole set too, in this `order`. So many known entries are
    `trusted` to save a scan. It lists such an entry for each in `scratch[0]`, and returns how many.
    """
    witnesses, doubted, count = scratch[0], scratch[1], 0
    _find_sole_hits(scanner.known.words, trusted, whole, witnesses)
    for attribute in order:
        if has(asked, attribute) and witnesses[attribute] == NONE:
            doubted[count] = attribute
            count += 1
    # Each run of 2, 4, 8, … doubted attributes sheds the rows that the others settle.
    sizes, levels = scratch[2], highest_bit(max(1, count - 1)) + 1
    sizes[levels + 1] = len(scanner.rows.labels)
    for at in range(count):
        if is_set(scanner.flag):
            return 0
        for level in range(min(levels, lowest_bit(at)), 0, -1):
            run, sizes[level] = doubted[at : min(count, at + (1 << level))], sizes[level + 1]
            if 2 * len(run) > 1 << level:  # Otherwise the next level has the same run.
                sizes[level] = _shed_without(scanner, sizes[level], whole, run)
        attribute = doubted[at]
        remove(whole, attribute)
        if scan(scanner, sizes[1], whole, int64(1), int64(0)):
            witnesses[attribute] = scanner.known_count[0] - 1
        else:
            remove(asked, attribute)
        if has(asked, attribute) or not trims:
            add(whole, attribute)
    count = 0
    for attribute in range(len(order)):
        witnesses[count] = witnesses[attribute]
        count += has(asked, attribute)
    return count


@helper(inline=True)
def _find_sole_hits(entries: Words, count: int, chosen: Words, witnesses: Integers) -> None:
    """Gives each chosen attribute an entry that no other chosen one meets, or NONE."""
    fill(witnesses, NONE)
    for entry in range(count):
        hits = attribute = 0
        for word in range(len(chosen)):
            met = entries[word, entry] & chosen[word]
            hits += popcount(met)
            attribute = 64 * word + lowest_bit(met) if met else attribute
        if hits == 1:
            witnesses[attribute] = entry


@helper(inline=True)
def _shed_without(scanner: Scanner, size: int, whole: Words, left_out: Integers) -> int:
    for attribute in left_out:
        remove(whole, attribute)
    size = shed(scanner.rows, scanner.chains, size, whole)
    for attribute in left_out:
        add(whole, attribute)
    return size
