"""Lower bounds on depth from a table with one bit for every box: has it a tree of this depth?

A sweep takes the whole table from one depth to the next. That is far more boxes than the search
meets, but the search takes a thousand times the memory for each. The table has an axis for each
feature, which lists its intervals, the longest first. The last few axes lie within a word.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numba import int64, types
from numpy.typing import NDArray

from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel
from exactree.runtime.pointers import Matrix, Vector, numba_type, pointer_to

# The sign bit stays clear.
WORD_BITS = 63
# A block of the table stays in the cache.
BLOCK_WORDS = 2**12
# What a word takes while the table is made, and what each binary digit of the answers adds.
BYTES_PER_WORD, BYTES_PER_DIGIT = 9, 2
# A feature's intervals have a sixth of the cube of this many cuts.
MOST_CODES = 32


class _Table(NamedTuple):
    words: Vector
    #: [axis]: the words that it and the later axes span, and its first row of `cuts`.
    spans: Vector
    firsts: Vector
    #: Where an interval starts, and where its parts below and above a cut do.
    cuts: Matrix
    #: For the axes within a word: an interval's bits, and how far on those of the two parts are.
    shifts: Matrix
    #: The first axis of a block, and room for one.
    block_axis: int
    spare: Vector
    stop: Vector


@helper(inline=True)
def _cut_within_words(table: Any, block: Words) -> None:
    spare, shifts = table[0].spare, table[0].shifts
    for at in range(len(block)):
        spare[at] = 0
    for cut in range(len(shifts)):
        whole, below, above = shifts[cut, 0], shifts[cut, 1], shifts[cut, 2]
        for at in range(len(block)):
            spare[at] |= whole & block[at] >> below & block[at] >> above


@helper(types.void(types.CPointer(numba_type(_Table)), int64, int64))
def _sweep_axis(table: Any, axis: int, start: int) -> None:
    """Sets a box's bit if a cut's two parts have theirs. These come later, so are yet unchanged."""
    span, run, cuts = table[0].spans[axis], table[0].spans[axis + 1], table[0].cuts
    words, cut = table[0].words[start : start + span], table[0].firsts[axis]
    if axis == table[0].block_axis:
        if is_set(table[0].stop):
            return
        _cut_within_words(table, words)
    for interval in range(0, span, run):
        if run > 1:
            _sweep_axis(table, axis + 1, start + interval)
        while cut < table[0].firsts[axis + 1] and cuts[cut, 0] == interval:
            whole, below, above = words[interval:], words[cuts[cut, 1] :], words[cuts[cut, 2] :]
            for at in range(run):
                whole[at] |= below[at] & above[at]
            cut += 1
    if axis == table[0].block_axis:
        for at in range(span):
            words[at] |= table[0].spare[at]


@kernel()
def _sweep(table: _Table) -> None:
    _sweep_axis(pointer_to(table), int64(0), int64(0))


def _intervals(codes: int) -> list[tuple[int, int]]:
    return [(low, low + size) for size in range(codes, 0, -1) for low in range(codes - size + 1)]


def _cuts(codes: int) -> Integers:
    """For each cut of each interval, the places of that interval and of its two parts."""
    places = {interval: place for place, interval in enumerate(_intervals(codes))}
    rows = [
        (place, places[low, cut], places[cut, end])
        for (low, end), place in places.items()
        for cut in range(low + 1, end)
    ]
    return np.array(rows, np.int64).reshape(-1, 3)


def _box_count(shape: Sequence[int]) -> int:
    return prod(codes * (codes + 1) // 2 for codes in shape)


def _word_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """The axes that fill a word best. Four never fit."""
    small = [codes for codes in set(shape) for _ in range(min(shape.count(codes), 3))]
    choices = (axes for count in range(4) for axes in combinations(sorted(small), count))
    return max((axes for axes in choices if _box_count(axes) <= WORD_BITS), key=_box_count)


def can_sweep(shape: Sequence[int], answers: int, memory: int) -> bool:
    """Whether there is room for the table of features with these numbers of codes."""
    words = _box_count(shape) // _box_count(_word_shape(shape))
    each = BYTES_PER_WORD + BYTES_PER_DIGIT * (answers - 1).bit_length()
    return words * each <= memory and all(codes <= MOST_CODES for codes in shape)


def _over_intervals(seen: NDArray[Any], axis: int) -> Iterator[NDArray[Any]]:
    codes = np.moveaxis(seen, axis, 0)
    return (np.bitwise_or.reduce(codes[low:end]) for low, end in _intervals(len(codes)))


def _mark_leaves(words: Words, seen: Words, deadline: Deadline) -> None:
    """Sets the bits of the boxes in which no binary digit of the answers takes both its values."""
    if seen.ndim == 3:
        words[:] = ~np.bitwise_or.reduce(seen[0] & seen[1])
        return
    deadline.check()
    parts = words.reshape(_box_count(seen.shape[2:3]), -1)
    for part, seen_there in zip(parts, _over_intervals(seen, 2), strict=True):
        _mark_leaves(part, seen_there, deadline)


def _first_table(answers: NDArray[np.int32], deadline: Deadline) -> _Table:
    """The table for the depth 0."""
    inner, order = _word_shape(answers.shape), np.argsort(answers.shape).tolist()
    for codes in inner:
        order.append(order.pop([answers.shape[axis] for axis in order].index(codes)))
    answers = answers.transpose(order)
    # An axis of one code comes first, since all the others may lie within a word.
    outer = (1, *answers.shape[: answers.ndim - len(inner)])
    spans = np.array([_box_count(outer[axis:]) for axis in range(len(outer) + 1)])
    block_axis = min(int(np.argmax(spans <= BLOCK_WORDS)), len(outer) - 1)

    # [value, digit, ...]: whether a binary digit of the answers takes a value there.
    digits = [answers >> digit & 1 == 1 for digit in range(int(answers.max()).bit_length())]
    seen = np.array([np.logical_not(digits), digits]).reshape(2, len(digits), *outer, *inner)
    for axis in range(-len(inner), 0):
        seen = np.stack(list(_over_intervals(seen, axis)), axis)
    bits = 1 << np.arange(_box_count(inner))
    seen = np.einsum("...b,b", seen.reshape(2, len(digits), *outer, -1), bits)
    for axis in range(block_axis - len(outer), 0):
        seen = np.stack(list(_over_intervals(seen, axis)), axis)
    words = np.empty(spans[0], np.int64)
    _mark_leaves(words, seen.reshape(2, len(digits), *outer[:block_axis], -1), deadline)

    cuts = [_cuts(codes) * run for codes, run in zip(outer, spans[1:], strict=True)]
    firsts = np.cumsum([0, *map(len, cuts)])
    shifts = []
    for axis, codes in enumerate(inner):
        run = _box_count(inner[axis + 1 :])
        masks = bits.reshape(-1, _box_count([codes]), run).sum(axis=(0, 2))
        shifts += [
            (masks[at], (low - at) * run, (high - at) * run) for at, low, high in _cuts(codes)
        ]
    return _Table(
        words,
        spans,
        firsts,
        np.concatenate(cuts),
        np.array(shifts, np.int64).reshape(-1, 3),
        block_axis,
        np.empty(spans[block_axis], np.int64),
        deadline.flag,
    )


def refuted_depths(answers: NDArray[np.int32], deadline: Deadline) -> Iterator[int]:
    """Each depth in turn at which no tree of cuts gives these answers, which are not all 0."""
    table, depth = _first_table(answers, deadline), 0
    while not table.words[0] & 1:
        yield depth
        _sweep(table)
        deadline.check()
        depth += 1
