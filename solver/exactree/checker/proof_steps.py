"""Takes the steps of a proof about trees out of a block of numbers."""

from typing import NamedTuple

from exactree.checker.statements import HUGE
from exactree.runtime.kernels import Integers, Words, helper

# A step starts with its slot, what is paid for, and how many rows and nogoods follow its caps.
HEAD = 4


class Step(NamedTuple):
    """It names at least one row or nogood. All of them exist, and no row comes twice."""

    paid: int
    caps: Integers
    rows: Integers
    cited: Integers


@helper(inline=True)
def next_step(
    block: Integers, measures: int, slots: int, seen: Words
) -> tuple[int, Step, Integers]:
    """The first step's slot, the step, and the rest. The slot is -1 if the step is malformed.

    `seen` has a 0 for each row, before and after.
    """
    malformed = -1, Step(0, block, block, block), block
    if len(block) < HEAD + measures:
        return malformed
    slot, paid, named, count = block[0], block[1], block[2], block[3]
    caps, rest = block[HEAD : HEAD + measures], block[HEAD + measures :]
    if not (0 <= named <= len(rest) and 0 <= count <= len(rest) - named and named + count):
        return malformed
    rows, cited = rest[:named], rest[named : named + count]
    if not (0 <= slot < slots and _lie_in(cited, 0, slots) and _lie_in(rows, 0, len(seen))):
        return malformed
    if not _lie_in(caps, -HUGE, HUGE):
        return malformed
    rows = rows[: _drop_repeats(rows, seen)]
    return slot, Step(paid, caps, rows, cited), rest[named + count :]


@helper(inline=True)
def _lie_in(numbers: Integers, start: int, end: int) -> bool:
    lie_in = True
    for number in numbers:
        lie_in &= start <= number < end
    return lie_in


@helper(inline=True)
def _drop_repeats(rows: Integers, seen: Words) -> int:
    """Moves the distinct rows to the front, and counts them."""
    count = 0
    for row in rows:
        rows[count] = row
        count += not seen[row]
        seen[row] = 1
    for row in rows[:count]:
        seen[row] = 0
    return count
