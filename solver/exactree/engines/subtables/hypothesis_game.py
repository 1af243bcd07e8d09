"""Values of subtables in the game with hypotheses, and the tree that follows any such values."""

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.engines.subtables.graph import Subtables
from exactree.engines.subtables.layout import INFINITE, LEAST_WITH_A_QUESTION, NO_ANSWER, ROOT
from exactree.engines.subtables.queries import (
    NO_ROW,
    TIED,
    Choices,
    QueryRules,
    QueryScratch,
    choose,
    count_pairs,
)
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.kernels import Integers
from exactree_models.costs import Cost, Queries
from exactree_models.packed import NO_LEAF, Packed
from exactree_models.tree import Tree

# What a stored node, and each of its edges or guessed values, takes as Python objects.
NODE_BYTES = 400
ENTRY_BYTES = 48

# From a level's number, the value of each subtable as a child of that level.
Values: TypeAlias = Callable[[int], Integers]


class QueryLevel(NamedTuple):
    """The queries at one distance from the root."""

    subtables: Integers
    choices: Choices


class Player:
    def __init__(self, subtables: Subtables, queries: Queries, cost: Cost) -> None:
        self.subtables = subtables
        self.game = QueryRules(
            attributes=queries in (Queries.ATTRIBUTES, Queries.BOTH, Queries.BOTH_PROPER),
            hypotheses=queries is not Queries.ATTRIBUTES,
            proper=queries in (Queries.PROPER, Queries.BOTH_PROPER),
            additive=cost is not Cost.DEPTH,
            query=int(cost is not Cost.LEAVES),
            leaf=int(cost is not Cost.DEPTH),
            least=LEAST_WITH_A_QUESTION[cost],
        )
        listing, (literals, row_words) = subtables.listing, subtables.literals.rows.shape
        self._scratch = QueryScratch(
            codes=np.require(listing.codes, np.uint16, ["C", "W"]),
            loss=np.zeros(literals, np.int64),
            splits=np.zeros((len(listing.features), TIED + 1), np.int64),
            attributes=np.zeros(len(listing.features), np.int64),
            rows=np.zeros(row_words, np.int64),
            members=np.zeros(len(listing), np.uint32),
        )

    def costs(self) -> Integers:
        """Each subtable's least cost, or a lower bound on it while some are open."""
        costs = np.empty(len(self.subtables), np.int64)
        self._choose(self.subtables.children_first(), costs, costs, recording=False)
        return costs

    def costs_by_depth(self) -> Iterator[Integers]:
        """As `costs`, among the trees of depth at most 0, 1, 2, …; INFINITE where none is."""
        subtables = self.subtables
        everything = np.arange(len(subtables))
        costs = np.where(subtables.graph.answer[everything] == NO_ANSWER, INFINITE, self.game.leaf)
        depth = 0
        while True:
            yield costs
            depth += 1
            subtables.require_room(costs.nbytes * (depth + 2))
            shallower, costs = costs, np.empty_like(costs)
            self._choose(everything, shallower, costs, recording=False)

    def sizes(self, _: int) -> Integers:
        """The halving algorithm's values: each subtable's rows, or 0 if they have one label."""
        return self.subtables.graph.size[: len(self.subtables)].astype(np.int64)

    def pairs(self) -> Values:
        """Greedy values: each subtable's pairs of rows with different answers, and a leaf."""
        subtables = self.subtables
        labels = np.array(subtables.listing.labels, np.int32)
        tally = np.zeros(len(subtables.listing.choices), np.int64)
        known = np.zeros(0, np.int64)

        def values(_: int) -> Integers:
            nonlocal known
            new = np.arange(len(known), len(subtables))
            pairs, stop = np.empty_like(new), subtables.deadline.flag
            arrays = subtables.literals, subtables.graph, self._scratch
            count_pairs(*arrays, labels, tally, new, pairs, stop)
            known = np.concatenate([known, pairs + self.game.leaf])
            return known

        return values

    def levels(
        self, values: Values, *, listing: bool, once: bool, most_queries: int = INFINITE
    ) -> Iterator[QueryLevel | None]:
        """The tree that takes the best query by `values`, from its root down.

        With `listing` it lists open subtables as it meets them. Otherwise one ends it with None.
        With `once` a subtable is left out of every level after the first that has it.
        """
        subtables = self.subtables
        reached, met, depth = np.array([ROOT]), np.zeros(0, np.int64), 0
        while len(reached := reached[subtables.graph.answer[reached] == NO_ANSWER]):
            if (most_queries := most_queries - len(reached)) < 0:
                raise OutOfRoom
            if listing:
                subtables.expand(reached)
            elif subtables.is_open(reached).any():
                yield None
                return
            below = values(depth)
            choices = self._choose(reached, below, np.empty_like(below), recording=True)
            yield QueryLevel(reached, choices)
            met = np.append(met, reached) if once else met
            marks = np.zeros(len(subtables), np.bool_)
            marks[subtables.graph.child[choices.edges]] = True
            marks[met] = False
            reached, depth = np.flatnonzero(marks), depth + 1

    def tree(
        self,
        values: Values,
        *,
        listing: bool = False,
        by_level: bool = False,
        most_queries: int = INFINITE,
    ) -> Tree | None:
        """The tree of `levels`. Unless `values` differ `by_level`, a subtable has one query."""
        levels, tree_bytes = [], 0
        for level in self.levels(
            values, listing=listing, once=not by_level, most_queries=most_queries
        ):
            if level is None:
                return None
            levels.append(level)
            entries = level.choices.guess.size + len(level.choices.edges)
            tree_bytes += NODE_BYTES * len(level.subtables) + ENTRY_BYTES * entries
            self.subtables.require_room(tree_bytes)
        if leaf := self.subtables.lone_leaf():
            return leaf
        return self.subtables.tree(self._pack(levels, by_level), is_final=not listing)

    def _choose(
        self, batch: Integers, values: Integers, costs: Integers, *, recording: bool
    ) -> Choices:
        subtables, recorded = self.subtables, batch if recording else batch[:0]
        edges = int((subtables.graph.last[recorded] - subtables.graph.first[recorded]).sum())
        guesses = len(recorded), len(subtables.listing.features)
        subtables.require_room(8 * edges + 2 * prod(guesses))
        choices = Choices(
            is_guess=np.zeros(len(recorded), np.bool_),
            guess=np.zeros(guesses, np.uint16),
            confirmed=np.full(len(recorded), NO_ROW),
            counts=np.zeros(len(recorded), np.int64),
            edges=np.empty(edges, np.int64),
        )
        arrays = subtables.literals, subtables.graph, self.game, self._scratch
        choose(*arrays, batch, values, costs, choices, subtables.deadline.flag)
        subtables.deadline.check()
        return choices._replace(edges=choices.edges[: choices.counts.sum()])

    def _pack(self, levels: list[QueryLevel], by_level: bool) -> Packed:
        graph = self.subtables.graph
        queries = np.concatenate([level.subtables for level in levels])
        order = np.argsort(-graph.size[queries], kind="stable")
        ranks = np.split(np.argsort(order), np.cumsum([len(level.subtables) for level in levels]))
        # For each subtable, where an edge to it leads.
        target = ~graph.answer[: len(self.subtables)]
        target[queries] = np.concatenate(ranks)
        to = []
        for index, level in enumerate(levels, 1):
            if by_level and index < len(levels):
                target[levels[index].subtables] = ranks[index]
            to.append(target[graph.child[level.choices.edges]])
        chosen = Choices(*map(np.concatenate, zip(*(lv.choices for lv in levels), strict=True)))
        end, row = np.cumsum(chosen.counts), chosen.confirmed[order]
        return Packed(
            start=(end - chosen.counts)[order],
            end=end[order],
            is_guess=chosen.is_guess[order],
            guess=chosen.guess[order],
            confirmed=np.where(row == NO_ROW, NO_LEAF, self.subtables.answer_of(row)),
            literal=graph.literal[chosen.edges],
            to=np.concatenate(to),
        )
