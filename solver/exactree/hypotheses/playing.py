"""Values of subtables in the game with hypotheses, and the tree that follows any such values."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from exactree.bits import Integers
from exactree.hypotheses import choosing
from exactree.hypotheses.choosing import GUESSED, NO_ROW, Choices, Game, Scratch
from exactree.subtables.graph import OutOfRoom, Subtables
from exactree.subtables.layout import INFINITE, NO_ANSWER, ROOT
from exactree_models.costs import Cost, Queries
from exactree_models.tree import Counterexample, Hypothesis, Tree, TreeBuilder

# What a stored node, and each of its edges or guessed values, takes as Python objects.
NODE_BYTES = 400
ENTRY_BYTES = 48
NODES_BETWEEN_CHECKS = 256

# From a level's number, the value of each subtable as a child of that level.
Values: TypeAlias = Callable[[int], Integers]


class Level(NamedTuple):
    """The queries at one distance from the root."""

    subtables: Integers
    choices: Choices
    #: The edges that the queries use, in order, and where those of each query end.
    edges: Integers
    ends: Integers


class Player:
    def __init__(self, subtables: Subtables, queries: Queries, cost: Cost) -> None:
        self.subtables = subtables
        self.game = Game(
            attributes=queries in (Queries.ATTRIBUTES, Queries.BOTH, Queries.BOTH_PROPER),
            hypotheses=queries is not Queries.ATTRIBUTES,
            proper=queries in (Queries.PROPER, Queries.BOTH_PROPER),
            additive=cost is not Cost.DEPTH,
            query=int(cost is not Cost.LEAVES),
            leaf=int(cost is not Cost.DEPTH),
            least={Cost.DEPTH: 1, Cost.LEAVES: 2, Cost.NODES: 3}[cost],
        )
        listing, (literals, row_words) = subtables.listing, subtables.literals.rows.shape
        self._scratch = Scratch(
            codes=np.require(listing.codes, np.uint16, ["C", "W"]),
            refutation=np.zeros(literals, np.int64),
            splits=np.zeros((len(listing.features), 4), np.int64),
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
            subtables.require_room(subtables.nbytes + costs.nbytes * (depth + 2))
            shallower, costs = costs, np.empty_like(costs)
            self._choose(everything, shallower, costs, recording=False)

    def sizes(self, _: int) -> Integers:
        """The halving algorithm's values: each subtable's rows."""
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
            choosing.count_pairs(*arrays, labels, tally, new, pairs, stop)
            known = np.concatenate([known, pairs + self.game.leaf])
            return known

        return values

    def levels(self, values: Values, *, listing: bool = False) -> Iterator[Level | None]:
        """The tree that takes the best query by `values`, from its root down.

        With `listing` it lists open subtables as it meets them. Otherwise one ends it with None.
        """
        subtables = self.subtables
        reached, depth = np.array([ROOT]), 0
        while len(reached := reached[subtables.graph.answer[reached] == NO_ANSWER]):
            if listing:
                subtables.expand(reached)
            elif subtables.is_open(reached).any():
                yield None
                return
            level = self._level(reached, values(depth))
            yield level
            reached, depth = (
                np.unique(subtables.graph.child[level.edges]).astype(np.int64),
                depth + 1,
            )

    def tree(
        self, values: Values, *, listing: bool = False, most_queries: int = INFINITE
    ) -> Tree | None:
        """The tree of `levels`, with equal subtrees stored once."""
        levels, queries, tree_bytes = [], 0, 0
        for level in self.levels(values, listing=listing):
            if level is None:
                return None
            levels.append(level)
            queries += len(level.subtables)
            entries = level.choices.guess.size + len(level.edges)
            tree_bytes += NODE_BYTES * len(level.subtables) + ENTRY_BYTES * entries
            self.subtables.require_room(self.subtables.nbytes + tree_bytes)
            if queries > most_queries:
                raise OutOfRoom
        builder = TreeBuilder(self.subtables.listing.features)
        built: dict[int, int] = {}
        for level in reversed(levels):
            built |= self._build(builder, level, built)
        if not levels:
            built[ROOT] = builder.leaf(self.subtables.answers[self.subtables.graph.answer[ROOT]])
        return builder.tree(built[ROOT])

    def _choose(
        self, batch: Integers, values: Integers, costs: Integers, *, recording: bool
    ) -> Choices:
        subtables, recorded = self.subtables, len(batch) if recording else 0
        choices = Choices(
            asked=np.zeros(recorded, np.int64),
            guess=np.zeros((recorded, len(subtables.listing.features)), np.uint16),
            confirmed=np.full(recorded, NO_ROW),
        )
        arrays = subtables.literals, subtables.graph, self.game, self._scratch
        choosing.choose(*arrays, batch, values, costs, choices, subtables.deadline.flag)
        subtables.deadline.check()
        return choices

    def _level(self, batch: Integers, values: Integers) -> Level:
        subtables = self.subtables
        graph, literals = subtables.graph, subtables.literals
        counts = graph.last[batch] - graph.first[batch]
        subtables.require_room(subtables.nbytes + ENTRY_BYTES * int(counts.sum()))
        choices = self._choose(batch, values, np.empty_like(values), recording=True)
        owner = np.repeat(np.arange(len(batch)), counts)
        edges = np.arange(len(owner)) + (graph.last[batch] - np.cumsum(counts))[owner]
        literal = graph.literal[edges]
        attribute, asked = literals.question[literal], choices.asked[owner]
        refutes = literal != literals.first[attribute] + choices.guess[owner, attribute]
        used = np.where(asked == GUESSED, refutes, asked == attribute)
        return Level(batch, choices, edges[used], np.cumsum(used)[np.cumsum(counts) - 1])

    @cached_property
    def _equations(self) -> list[tuple[str, str]]:
        return [(f.name, value) for f in self.subtables.listing.features for value in f.values]

    def _build(self, builder: TreeBuilder, level: Level, below: dict[int, int]) -> dict[int, int]:
        """Adds a level's nodes. Returns the node of each of its subtables."""
        subtables, equations = self.subtables, self._equations
        graph, listing = subtables.graph, subtables.listing
        children, which = np.unique(graph.child[level.edges], return_inverse=True)
        targets = [
            below[child] if answer == NO_ANSWER else builder.leaf(subtables.answers[answer])
            for child, answer in zip(
                children.tolist(), graph.answer[children].tolist(), strict=True
            )
        ]
        # Most edges repeat, so each distinct (literal, node) becomes one object.
        coded = np.array(targets)[which] * len(equations) + graph.literal[level.edges]
        distinct, inverse = np.unique(coded, return_inverse=True)
        branches = [divmod(code, len(equations))[::-1] for code in distinct.tolist()]
        replies = [Counterexample(*equations[literal], to) for literal, to in branches]
        edges, built, start = inverse.tolist(), {}, 0
        guesses = level.choices.guess + subtables.literals.first[:-1]
        columns = level.subtables, level.choices.asked, level.choices.confirmed, level.ends
        for index, (subtable, asked, row, end) in enumerate(np.column_stack(columns).tolist()):
            if not index % NODES_BETWEEN_CHECKS:
                subtables.deadline.check()
            if asked == GUESSED:
                answer = None if row == NO_ROW else listing.choices[listing.labels[row]]
                node = Hypothesis(
                    tuple([equations[literal] for literal in guesses[index].tolist()]),
                    None if answer is None else builder.leaf(answer[0]),
                    tuple([replies[edge] for edge in edges[start:end]]),
                )
                built[subtable] = builder.add(node)
            else:
                built[subtable] = subtables.ask(builder, [branches[at] for at in edges[start:end]])
            start = end
        return built
