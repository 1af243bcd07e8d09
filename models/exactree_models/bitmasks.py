"""Python integers as sets: bit i is set if i is a member."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray


def members(mask: int) -> list[int]:
    """The members, rising. For a set with hundreds of them, `member_array` is quicker."""
    found = []
    while mask:
        found.append(top := mask.bit_length() - 1)
        mask ^= 1 << top
    return found[::-1]


def member_array(mask: int) -> NDArray[np.intp]:
    octets = np.frombuffer(mask.to_bytes((mask.bit_length() + 7) // 8, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(octets, bitorder="little"))


def lowest(mask: int) -> int:
    """The least member, or -1."""
    return (mask & -mask).bit_length() - 1


def run_ends(mask: int) -> list[int]:
    """Where each run of members starts and stops, in turns. A range is one run, however long."""
    return members(mask ^ mask << 1)


def sum_over(mask: int, before: Sequence[int]) -> int:
    """The sum of the members' amounts, given the sum of those before each position."""
    total = 0
    for end in run_ends(mask):
        total = before[end] - total
    return total


def mask_of(positions: Iterable[int]) -> int:
    """The set of these Python integers. A NumPy integer would overflow."""
    mask = 0
    for position in positions:
        mask |= 1 << position
    return mask


def mask_where(flags: NDArray[np.bool_]) -> int:
    """The set of the positions that are true."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
