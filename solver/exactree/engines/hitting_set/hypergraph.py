"""The edges that a solution must meet, of which only those met so far are known."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from exactree.engines.hitting_set.greedy import greedy_cover, missed_by
from exactree.runtime.bitsets import as_words, sizes, words_for
from exactree.runtime.deadline import Deadline
from exactree.runtime.kernels import Words
from exactree_models.bitmasks import members
from exactree_models.elements import Elements

#: From a set of elements, as words, to some edges that it misses. None means that it is a solution.
Oracle: TypeAlias = Callable[[Words], Words]

EDGES_PER_ANSWER = 100


class Hypergraph(Protocol):
    """Every edge is cut down to the allowed elements, and keeps at least one.

    The known edges are some of all, so a lower bound for them is one for the whole problem.
    """

    @property
    def edges(self) -> Words:
        """The known edges. New ones are appended."""

    @property
    def count(self) -> int:
        """How many edges are known."""

    @property
    def longest_chain(self) -> int:
        """How often, at most, a growing set can gain an element that meets an edge it missed."""

    def refutes(self, chosen: int) -> bool:
        """Whether the set misses any edge at all. If so, some such edges are appended."""

    def complete(self, chosen: int) -> int:
        """Extends a set to a solution, greedily."""

    def trim(self, solution: int) -> int:
        """Drops the spare elements that are not included, the dearest first."""

    def sort(self, most: int) -> bool:
        """Puts the smallest edges first and keeps `most` of them. True if any were forgotten."""

    def enrich(self, effort: int, most: int) -> bool:
        """May spend so much effort on finding up to `most` better edges. True if it has."""


class LazyHypergraph:
    """A `Hypergraph` that knows nothing but what its oracle has said."""

    def __init__(self, elements: Elements, oracle: Oracle, deadline: Deadline) -> None:
        self._elements, self._oracle, self._deadline = elements, oracle, deadline
        self._words = words_for(len(elements))
        self._allowed = as_words(elements.allowed, self._words)[:, None]
        self.edges: Words = np.empty((self._words, 0), np.int64)
        self.longest_chain = len(elements)

    @property
    def count(self) -> int:
        return int(self.edges.shape[1])

    def refutes(self, chosen: int) -> bool:
        self._deadline.check()
        missed = self._oracle(as_words(chosen, self._words)) & self._allowed
        if not missed.any(axis=0).all():
            raise ValueError("an edge has no allowed element, so there is no hitting set")
        self.edges = np.hstack([self.edges, missed])
        return bool(missed.size)

    def complete(self, chosen: int) -> int:
        while self.refutes(chosen):
            chosen = greedy_cover(self.edges, self._elements, chosen, self._deadline)
        return chosen

    def trim(self, solution: int) -> int:
        optional = members(solution & ~self._elements.included)
        for element in sorted(optional, key=self._elements.prices.__getitem__, reverse=True):
            rest = solution ^ 1 << element
            is_needed = missed_by(self.edges, as_words(rest, self._words)).size
            if not is_needed and not self.refutes(rest):
                solution = rest
        return solution

    def sort(self, most: int) -> bool:
        order = smallest_first(self.edges)
        self.edges = self.edges.take(order[:most], axis=1)
        return len(order) > most

    def enrich(self, effort: int, most: int) -> bool:
        return False


def listed(edges: Words) -> Oracle:
    """The oracle for edges that are all at hand. It hands them out in their order."""
    return lambda chosen: missed_by(edges, chosen)[:, :EDGES_PER_ANSWER]


def smallest_first(edges: Words) -> Words:
    """The places of the edges by rising size. NumPy sorts 16-bit keys in linear time."""
    return np.argsort(sizes(edges, axis=0).astype(np.uint16), kind="stable")
