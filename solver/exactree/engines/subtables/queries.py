"""The best query at a subtable, given a value for each of its children.

A counterexample names one attribute, so a guess costs the join over the attributes of what that
attribute's other values lead to. The best guess is thus chosen attribute by attribute: it takes
the value whose child costs most.
Every feature is categorical here, so question i reads feature i and its literals follow the codes.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactree.engines.subtables.layout import (
    INFINITE,
    NO_ANSWER,
    UNLISTED,
    Literals,
    SubtableGraph,
    find_rows,
    list_members,
    look_ahead,
)
from exactree.runtime.bitsets import count_common, first_in_both
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel

GUESSED = -1
NO_ROW = -1

Codes: TypeAlias = NDArray[np.uint16]


class QueryRules(NamedTuple):
    """Which queries are allowed, and how a tree's cost follows from those of its subtrees."""

    attributes: bool
    hypotheses: bool
    proper: bool
    #: Whether the branches' costs add up. Otherwise the largest counts.
    additive: bool
    query: int
    leaf: int
    #: The least cost of a subtable that needs a query.
    least: int


class QueryScratch(NamedTuple):
    codes: Codes
    #: For each literal, how much more it costs to guess than its attribute's best.
    loss: Integers
    #: For each attribute that splits the subtable: its edges from START to END, the BEST edge to
    #: guess, that child's value TOP, and how many children are TIED for it.
    splits: Integers
    attributes: Integers
    rows: Words
    members: NDArray[np.uint32]


class Choices(NamedTuple):
    """For each subtable of a batch, its query. These are empty where only costs are wanted."""

    is_guess: NDArray[np.bool_]
    guess: Codes
    #: The row of the subtable that equals the guess, or NO_ROW.
    confirmed: Integers
    #: How many edges each query uses, and those edges, one query after another.
    counts: Integers
    edges: Integers


START, END, BEST, TOP, TIED = range(5)


@helper(inline=True)
def _join(game: QueryRules, one: int, other: int) -> int:
    return min(one + other, INFINITE) if game.additive else max(one, other)


@helper(inline=True)
def _first_row(rows: Words) -> int:
    """Or NO_ROW."""
    return first_in_both(rows, rows)


@helper(inline=True)
def _narrow(rows: Words, other: Words, flip: int) -> bool:
    """Keeps the rows in another set or, with a `flip` of -1, outside it. Returns if any is left."""
    left = 0
    for word in range(len(rows)):
        rows[word] &= other[word] ^ flip
        left |= rows[word]
    return left != 0


@helper(inline=True)
def _dodge_rows(
    literals: Literals,
    graph: SubtableGraph,
    scratch: QueryScratch,
    values: Integers,
    splits: int,
    is_row: bool,
) -> int:
    """Picks among the best guesses one that is no row, if there is one, to save its leaf.

    Of an attribute's t tied values it takes the one in the fewest remaining rows, which leaves at
    most a t-th of them. So a row remains only if every best guess is a row. Returns that row.
    With `is_row` every guess is known to be one.
    """
    rows = scratch.rows
    for split in scratch.splits[:splits]:
        if is_row or split[TIED] == 1:
            if not _narrow(rows, literals.rows[graph.literal[split[BEST]]], 0):
                return NO_ROW
            continue
        for edge in range(split[START], split[END]):
            is_worse = values[graph.child[edge]] < split[TOP]
            if is_worse and not _narrow(rows, literals.rows[graph.literal[edge]], -1):
                return NO_ROW
    for split in scratch.splits[:splits]:
        if is_row or split[TIED] == 1:
            continue
        fewest = INFINITE
        for edge in range(split[START], split[END]):
            if values[graph.child[edge]] == split[TOP]:
                count = count_common(rows, literals.rows[graph.literal[edge]])
                if count < fewest:
                    fewest, split[BEST] = count, edge
        if not _narrow(rows, literals.rows[graph.literal[split[BEST]]], 0):
            return NO_ROW
    return _first_row(rows)


@helper(inline=True)
def _count_guesses(scratch: QueryScratch, splits: int) -> tuple[float, float]:
    """How many guesses use only values that occur, and how many of them are best."""
    guesses = best = 1.0
    for split in scratch.splits[:splits]:
        guesses, best = guesses * (split[END] - split[START]), best * split[TIED]
    return guesses, best


@helper(inline=True)
def _row_of_least_maximum(
    literals: Literals, graph: SubtableGraph, scratch: QueryScratch, splits: int, floor: int
) -> tuple[int, int]:
    """The cost and the row of the best proper guess. It uses up TOP.

    It rules out the dearest counterexamples in turn, as long as some row is left to guess.
    """
    while True:
        dearest = 0
        for split in range(splits):
            if scratch.splits[split, TOP] > scratch.splits[dearest, TOP]:
                dearest = split
        cost = max(floor, scratch.splits[dearest, TOP])
        agreeing = literals.rows[graph.literal[scratch.splits[dearest, BEST]]]
        if cost == floor or not count_common(scratch.rows, agreeing):
            return cost, _first_row(scratch.rows)
        _narrow(scratch.rows, agreeing, 0)
        scratch.splits[dearest, TOP] = floor


@helper(inline=True)
def _row_of_least_sum(
    literals: Literals,
    graph: SubtableGraph,
    scratch: QueryScratch,
    values: Integers,
    splits: int,
    floor: int,
) -> tuple[int, int]:
    """The cost and the row of the best proper guess."""
    for index, split in enumerate(scratch.splits[:splits]):
        scratch.attributes[index] = literals.question[graph.literal[split[START]]]
        for edge in range(split[START], split[END]):
            scratch.loss[graph.literal[edge]] = split[TOP] - values[graph.child[edge]]
    least, best = INFINITE + 1, NO_ROW
    for row in scratch.members[: list_members(scratch.rows, scratch.members)]:
        cost = floor
        for attribute in scratch.attributes[:splits]:
            cost += scratch.loss[literals.first[attribute] + scratch.codes[row, attribute]]
            if cost >= least:
                break
        if min(cost, INFINITE) < least:
            least, best = min(cost, INFINITE), int(np.int64(row))
            if least == floor:
                break
    return least, best


@helper(inline=True)
def _weigh_attributes(
    literals: Literals,
    graph: SubtableGraph,
    game: QueryRules,
    scratch: QueryScratch,
    values: Integers,
    subtable: int,
) -> tuple[int, int, int, int]:
    """Fills `splits`.

    Returns how many there are, the best of them to ask, its cost, and that of the best guess.
    """
    splits, asked, asking, guessing = 0, GUESSED, INFINITE + 1, 0
    edge, last = graph.first[subtable], graph.last[subtable]
    while edge < last:
        beyond = literals.first[literals.question[graph.literal[edge]] + 1]
        start, best, top, tied, rest = edge, edge, values[graph.child[edge]], 1, 0
        edge += 1
        while edge < last and graph.literal[edge] < beyond:
            value = values[graph.child[edge]]
            rest = _join(game, rest, min(top, value))
            tied = tied * (value <= top) + (value >= top)
            best += (edge - best) * (value > top)
            top = max(top, value)
            edge += 1
        split = scratch.splits[splits]
        split[START], split[END], split[BEST] = start, edge, best
        split[TOP], split[TIED] = top, tied
        guessing = _join(game, guessing, rest)
        if game.attributes and _join(game, rest, top) < asking:
            asked, asking = splits, _join(game, rest, top)
        splits += 1
    return splits, asked, asking, guessing


@helper(inline=True)
def _record_guess(
    literals: Literals,
    graph: SubtableGraph,
    scratch: QueryScratch,
    splits: int,
    row: int,
    guess: Codes,
) -> None:
    """Writes the best values of the attributes that split, and those of a row for the others."""
    for attribute in range(len(guess)):
        guess[attribute] = scratch.codes[row, attribute]
    for split in scratch.splits[:splits]:
        literal = graph.literal[split[BEST]]
        guess[literals.question[literal]] = literal - literals.first[literals.question[literal]]


@helper(inline=True)
def _record_edges(
    literals: Literals, graph: SubtableGraph, choices: Choices, index: int, edges: range, used: int
) -> int:
    """Adds the edges that do not agree with the query's guess, if it has one, to those `used`."""
    before = used
    for edge in edges:
        literal = graph.literal[edge]
        attribute = literals.question[literal]
        agrees = literal == literals.first[attribute] + choices.guess[index, attribute]
        choices.edges[used] = edge
        used += not (agrees & choices.is_guess[index])
    choices.counts[index] = used - before
    return used


@kernel()
def choose(
    literals: Literals,
    graph: SubtableGraph,
    game: QueryRules,
    scratch: QueryScratch,
    subtables: Integers,
    values: Integers,
    costs: Integers,
    choices: Choices,
    stop: Integers,
) -> None:
    """Sets each subtable's entry of `costs` from its children's entries of `values`."""
    recording, used = len(choices.is_guess) > 0, 0
    for index, subtable in enumerate(subtables):
        if is_set(stop):
            return
        look_ahead(graph, subtables, index)
        start, end = graph.first[subtable], graph.last[subtable]
        if start == UNLISTED:
            # An open subtable needs a query with two replies, so its value is a lower bound.
            costs[subtable] = game.least if graph.answer[subtable] == NO_ANSWER else game.leaf
            continue
        splits, asked, cost, floor = _weigh_attributes(
            literals, graph, game, scratch, values, subtable
        )
        row = any_row = NO_ROW
        # No guess beats the best value of every attribute at once, which costs `floor`.
        if game.hypotheses and floor < cost:
            guessing, needs_rows, is_row = floor, recording, False
            if game.proper or game.additive or recording:
                # Counting often settles whether a best guess can be, or must be, a row.
                guesses, best = _count_guesses(scratch, splits)
                is_row = guesses == graph.size[subtable]
                needs_rows |= not is_row and (game.proper or best <= graph.size[subtable])
            if needs_rows:
                find_rows(literals, graph, subtable, scratch.rows)
                any_row = _first_row(scratch.rows) if recording and not is_row else NO_ROW
                if is_row or not game.proper:
                    row = _dodge_rows(literals, graph, scratch, values, splits, is_row)
                elif game.additive:
                    guessing, row = _row_of_least_sum(
                        literals, graph, scratch, values, splits, floor
                    )
                else:
                    guessing, row = _row_of_least_maximum(literals, graph, scratch, splits, floor)
            if is_row or row != NO_ROW:
                guessing = _join(game, guessing, game.leaf)
            if guessing < cost:
                asked, cost = GUESSED, guessing
        costs[subtable] = min(cost + game.query, INFINITE)
        if not recording:
            continue
        if asked == GUESSED:
            choices.is_guess[index], choices.confirmed[index] = True, row
            chosen, like = (splits, any_row) if row == NO_ROW else (0, row)
            _record_guess(literals, graph, scratch, chosen, like, choices.guess[index])
        else:
            start, end = scratch.splits[asked, START], scratch.splits[asked, END]
        used = _record_edges(literals, graph, choices, index, range(start, end), used)


@kernel()
def count_pairs(
    literals: Literals,
    graph: SubtableGraph,
    scratch: QueryScratch,
    labels: NDArray[np.int32],
    tally: Integers,
    subtables: Integers,
    pairs: Integers,
    stop: Integers,
) -> None:
    """For each subtable with no answer, its pairs of rows with different labels."""
    for index, subtable in enumerate(subtables):
        if is_set(stop):
            return
        pairs[index] = 0
        if graph.answer[subtable] == NO_ANSWER:
            find_rows(literals, graph, subtable, scratch.rows)
            members = scratch.members[: list_members(scratch.rows, scratch.members)]
            for earlier, row in enumerate(members):
                pairs[index] += earlier - tally[labels[row]]
                tally[labels[row]] += 1
            for row in members:
                tally[labels[row]] = 0
