"""A large hypergraph with small edges, and the reductions that leave only its hard cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Integers, is_set, kernel


class Lists(NamedTuple):
    """List i is `items[starts[i] : starts[i + 1]]`."""

    starts: Integers
    items: Integers


def grouped(keys: Integers, items: Integers, count: int) -> Lists:
    """For each key below `count`, its items."""
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(keys, minlength=count), out=starts[1:])
    return Lists(starts, items[np.argsort(keys, kind="stable")])


@dataclass(frozen=True)
class Incidence:
    """Edge `edges[i]` holds element `elements[i]`. No edge is empty."""

    edges: Integers
    elements: Integers
    #: For each element, its price and what the caller calls it.
    prices: Integers
    names: Integers

    @cached_property
    def by_edge(self) -> Lists:
        return grouped(self.edges, self.elements, self.edge_count)

    @cached_property
    def by_element(self) -> Lists:
        return grouped(self.elements, self.edges, len(self.prices))

    @cached_property
    def edge_count(self) -> int:
        return int(self.edges.max(initial=-1)) + 1

    def only(self, pairs: NDArray[np.bool_] | Integers) -> "Incidence":
        """These pairs, with their edges and elements numbered afresh."""
        _, edges = np.unique(self.edges[pairs], return_inverse=True)
        kept, elements = np.unique(self.elements[pairs], return_inverse=True)
        return Incidence(edges, elements, self.prices[kept], self.names[kept])

    def components(self) -> Iterator["Incidence"]:
        """The parts that share no element."""
        roots = np.arange(len(self.prices))
        while True:
            own, least = roots[self.elements], np.full(self.edge_count, len(roots))
            np.minimum.at(least, self.edges, own)
            if (own == least[self.edges]).all():
                break
            np.minimum.at(roots, own, least[self.edges])
            while (roots != roots[roots]).any():
                roots = roots[roots]
        order = np.argsort(own, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(own[order])) + 1)
        return map(self.only, parts if len(order) else [])


def reduced(incidence: Incidence, deadline: Deadline) -> tuple[list[int], Incidence]:
    """The names of elements that some cheapest solution holds, and what is left to solve."""
    forced: list[int] = []
    while size := len(incidence.edges):
        edges, elements = incidence.edges, incidence.elements
        is_forced = np.zeros(len(incidence.prices), np.bool_)
        is_forced[elements[np.bincount(edges)[edges] == 1]] = True
        if is_forced.any():  # They are an edge by themselves.
            forced += incidence.names[is_forced].tolist()
            incidence = incidence.only(np.bincount(edges, is_forced[elements])[edges] == 0)
            continue
        # Whatever meets an edge meets each that holds it.
        ranks = np.zeros(incidence.edge_count, np.int64)
        spare = _nested(incidence.by_edge, incidence.by_element, ranks, False, deadline)
        incidence = incidence.only(~spare[edges])
        # An element can give way to one that is in all its edges, and no dearer.
        spare = _nested(incidence.by_element, incidence.by_edge, incidence.prices, True, deadline)
        incidence = incidence.only(~spare[incidence.elements])
        if len(incidence.edges) == size:
            break
    return forced, incidence


def _nested(
    sets: Lists, holders: Lists, prices: Integers, inner: bool, deadline: Deadline
) -> NDArray[np.bool_]:
    spare, marks = np.zeros(len(prices), np.bool_), np.full(len(holders.starts), -1)
    _mark_nested(sets, holders, prices, inner, spare, marks, deadline.flag)
    deadline.check()
    return spare


@kernel()
def _mark_nested(
    sets: Lists,
    holders: Lists,
    prices: Integers,
    inner: bool,
    spare: NDArray[np.bool_],
    marks: Integers,
    flag: Integers,
) -> None:
    """Where a set lies in one that is no dearer, marks the `inner` or else the outer as spare.

    A spare set makes no other spare, so one of several equal sets stays.
    """
    for small in range(len(spare)):
        if spare[small] or is_set(flag):
            continue
        own, rarest, fewest = sets.items[sets.starts[small] : sets.starts[small + 1]], 0, 2**62
        for item in own:
            marks[item] = small
            count = holders.starts[item + 1] - holders.starts[item]
            if count < fewest:
                rarest, fewest = item, count
        for large in holders.items[holders.starts[rarest] : holders.starts[rarest + 1]]:
            if large == small or spare[large] or prices[large] > prices[small]:
                continue
            at, stop = sets.starts[large], sets.starts[large + 1]
            strays = stop - at - len(own)  # So many of its items may lie outside the small set.
            while at < stop and strays >= 0:
                strays -= marks[sets.items[at]] != small
                at += 1
            if strays >= 0:
                spare[small if inner else large] = True
                if inner:
                    break
