"""A set of trees with shared parts. It knows its size, and builds its n-th tree on demand.

Trees are told apart by their *sums*: the costs that add up over the branches, as whole numbers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import add, le, sub
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.runtime.kernels import Integers

Sums: TypeAlias = tuple[int, ...]
REMEMBERED_TAILS = 2**12


class Census(NamedTuple):
    """How many trees there are, and as bitsets the features that all of them ask and some do."""

    trees: int
    always: int
    ever: int

    def either(self, other: "Census") -> "Census":
        return Census(self.trees + other.trees, self.always & other.always, self.ever | other.ever)

    def both(self, other: "Census") -> "Census":
        """Of the pairs of one tree from each. Every pair asks what one side always asks."""
        return Census(self.trees * other.trees, self.always | other.always, self.ever | other.ever)


Histogram: TypeAlias = dict[Sums, Census]


def include(histogram: Histogram, sums: Sums, census: Census) -> None:
    histogram[sums] = histogram[sums].either(census) if sums in histogram else census


def joined(first: Histogram, second: Histogram, limit: Sums) -> Histogram:
    """The pairs of one tree from each that stay within a limit together."""
    pairs: Histogram = {}
    for sums, census in first.items():
        for more, other in second.items():
            total = tuple(map(add, sums, more))
            if all(map(le, total, limit)):
                include(pairs, total, census.both(other))
    return pairs


@dataclass(frozen=True, eq=False, slots=True)
class Start:
    """One way to begin a tree: a leaf, or a question with a set of subtrees for each branch."""

    #: As in a plan: a question's index, or ~(an answer's index).
    label: int
    #: What this node adds by itself.
    own: Sums
    branches: Sequence[int]
    below: Sequence["TreeSet"]
    histogram: Histogram


@dataclass(frozen=True, eq=False, slots=True)
class TreeSet:
    """The trees of one subtable whose sums are within `limit`."""

    limit: Sums
    starts: Sequence[Start]
    histogram: Histogram


class Numbering:
    """Numbers a set's trees from 0, by rising sums."""

    def __init__(self, trees: TreeSet) -> None:
        self._trees = trees
        self._rising = sorted(trees.histogram.items())
        self._tails = lru_cache(REMEMBERED_TAILS)(_tails)

    def plan(self, number: int) -> Integers:
        for sums, census in self._rising:
            if number < census.trees:
                return self._plan(sums, number)
            number -= census.trees
        raise IndexError(number)

    def _plan(self, sums: Sums, number: int) -> Integers:
        plan: list[tuple[int, int, int]] = []
        waiting = [(0, 0, self._trees, sums, number)]
        for place, (parent, branch, trees, sums, number) in enumerate(waiting):
            start, number = _start_of(trees, sums, number)
            plan.append((parent, branch, start.label))
            shares = self._shares(start, trees.limit, sums, number)
            for onward, below, share in zip(start.branches, start.below, shares, strict=True):
                waiting.append((place, onward, below, *share))
        return np.array(plan, np.int64)

    def _shares(
        self, start: Start, limit: Sums, sums: Sums, number: int
    ) -> Iterator[tuple[Sums, int]]:
        """For each branch, its subtree's sums and its number among the subtrees with those."""
        if not start.below:
            return
        left = tuple(map(sub, sums, start.own))
        for below, tail in zip(start.below, self._tails(start, limit), strict=True):
            for taken, census in below.histogram.items():
                rest = tuple(map(sub, left, taken))
                ways = census.trees * tail[rest].trees if rest in tail else 0
                if number < ways:
                    number, own_number = divmod(number, census.trees)
                    yield taken, own_number
                    left = rest
                    break
                number -= ways


def _start_of(trees: TreeSet, sums: Sums, number: int) -> tuple[Start, int]:
    """How the tree of this number and these sums starts, and its number among those that do so."""
    for start in trees.starts:
        if census := start.histogram.get(sums):
            if number < census.trees:
                return start, number
            number -= census.trees
    raise IndexError(number)


def _tails(start: Start, limit: Sums) -> list[Histogram]:
    """For each branch, the histogram of all the later branches together."""
    tails = [{(0,) * len(limit): Census(1, 0, 0)}]
    for below in reversed(start.below[1:]):
        tails.append(joined(tails[-1], below.histogram, limit))
    return tails[::-1]
