"""What classifies a binary information system: its independence, complete trees and reduction.

The searches yield each better value as they find it, and the last one is the answer.
"""

from collections.abc import Iterator

import numpy as np

from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.layout import ROOT, SubtableGraph
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, is_set, kernel
from exactree_models.bitmasks import mask_where
from exactree_models.listing import Listing


@kernel()
def _complete_depths(
    graph: SubtableGraph, order: Integers, depths: Integers, stop: Integers
) -> None:
    for subtable in order:
        if is_set(stop):
            return
        # A binary attribute that splits the subtable has two edges.
        for edge in range(graph.first[subtable], graph.last[subtable], 2):
            shallower = min(depths[graph.child[edge]], depths[graph.child[edge + 1]])
            depths[subtable] = max(depths[subtable], 1 + shallower)


def complete_depth(subtables: Subtables) -> int:
    """The depth of the deepest complete tree among the subtables listed so far."""
    depths = np.zeros(len(subtables), np.int64)
    _complete_depths(subtables.graph, subtables.children_first(), depths, subtables.deadline.flag)
    subtables.deadline.check()
    return int(depths[ROOT])


def independent_sizes(listing: Listing, at_most: int, deadline: Deadline) -> Iterator[int]:
    """Sizes of sets of attributes that take every combination of values."""
    best = 0
    # The rows of each combination of the chosen attributes, and those that may still join them.
    waiting = [(0, [(1 << len(listing)) - 1], _columns(listing))]
    while waiting and best < at_most:
        deadline.check()
        size, cells, candidates = waiting[-1]
        if size + len(candidates) <= best:
            waiting.pop()
            continue
        column = candidates.pop()
        halves = [half for cell in cells for half in (cell & column, cell & ~column)]
        # To beat `best`, each half must still split in two by so many more attributes.
        if min(map(int.bit_count, halves)) < 2 ** (best - size):
            continue
        if size == best:
            yield (best := size + 1)
        splitting = [c for c in candidates if all(0 != half & c != half for half in halves)]
        waiting.append((size + 1, halves, splitting))


def irredundant_sizes(listing: Listing, deadline: Deadline) -> Iterator[int]:
    """Sizes of consistent systems of equations from which none can be dropped.

    Every system shrinks to such a one with the same solutions, and such a one to no other. So the
    largest size is the least r for which the information system is r-reduced.
    """
    everything, best = (1 << len(listing)) - 1, 0
    # The solutions; for each equation, the rows that it alone rules out; the possible next ones,
    # grouped by attribute.
    waiting = [(everything, list[int](), [[ones, everything ^ ones] for ones in _columns(listing)])]
    while waiting:
        deadline.check()
        solutions, needed_for, candidates = waiting[-1]
        if len(needed_for) + len(candidates) <= best:
            waiting.pop()
            continue
        *others, (*untried, rows) = candidates
        candidates[-1:] = [untried] if untried else []
        needed_for = [*(ruled_out & rows for ruled_out in needed_for), solutions & ~rows]
        solutions &= rows
        if len(needed_for) > best:
            yield (best := len(needed_for))
        fitting = (
            [e for e in group if 0 != solutions & e != solutions and all(r & e for r in needed_for)]
            for group in others
        )
        waiting.append((solutions, needed_for, [group for group in fitting if group]))


def _columns(listing: Listing) -> list[int]:
    """For each attribute that is not constant, the set of rows on which it is 1."""
    columns = dict.fromkeys(map(mask_where, listing.codes.T != 0))
    return [column for column in columns if 0 < column.bit_count() < len(listing)]
