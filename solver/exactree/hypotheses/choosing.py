"""The best query at a subtable, given a value for each of its children.

A counterexample names one attribute, so a guess costs the join over the attributes of what that
attribute's other values lead to. The best guess is thus chosen attribute by attribute.
Every feature is categorical here, so question i reads feature i and its literals follow the codes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.bits import Integers, Words, is_set, kernel, lowest_bit, popcount
from exactree.subtables.layout import (
    INFINITE,
    NO_ANSWER,
    UNLISTED,
    Graph,
    Literals,
    end_of_question,
    find_rows,
    list_members,
)

GUESSED = -1
NO_ROW = -1


class Game(NamedTuple):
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


class Scratch(NamedTuple):
    codes: NDArray[np.uint16]
    #: For each literal, the cost of the counterexamples to guessing it.
    refutation: Integers
    #: For each attribute that splits the subtable: ATTRIBUTE, its edges from START to END, the
    #: BEST literal to guess, and how many are TIED for best.
    splits: Integers
    rows: Words
    members: NDArray[np.uint32]


class Choices(NamedTuple):
    """For each subtable of a batch, its query. These are empty where only costs are wanted."""

    #: An attribute, or GUESSED.
    asked: Integers
    guess: NDArray[np.uint16]
    #: The row of the subtable that equals the guess, or NO_ROW.
    confirmed: Integers


ATTRIBUTE, START, END, BEST, TIED = range(5)


@kernel(inline=True)
def _join(game: Game, one: int, other: int) -> int:
    return min(one + other, INFINITE) if game.additive else max(one, other)


@kernel(inline=True)
def _first_row(rows: Words) -> int:
    for word in range(len(rows)):
        if rows[word]:
            return 64 * word + lowest_bit(rows[word])
    return NO_ROW


@kernel(inline=True)
def _dodge_rows(literals: Literals, graph: Graph, scratch: Scratch, splits: int) -> int:
    """Picks among the best guesses one that is no row, if there is one, to save its leaf.

    Of an attribute's t tied values it takes the one in the fewest remaining rows, which leaves at
    most a t-th of them. So a row remains only if every best guess is a row. Returns that row.
    """
    rows = scratch.rows
    for split in scratch.splits[:splits]:
        for edge in range(split[START], split[END]):
            literal = graph.literal[edge]
            if scratch.refutation[literal] > scratch.refutation[split[BEST]]:
                for word in range(len(rows)):
                    rows[word] &= ~literals.rows[literal, word]
    if _first_row(rows) == NO_ROW:
        return NO_ROW
    for split in scratch.splits[:splits]:
        if split[TIED] == 1:
            continue
        fewest = INFINITE
        for edge in range(split[START], split[END]):
            literal = graph.literal[edge]
            if scratch.refutation[literal] == scratch.refutation[split[BEST]]:
                count = 0
                for word in range(len(rows)):
                    count += popcount(rows[word] & literals.rows[literal, word])
                if count < fewest:
                    fewest, split[BEST] = count, literal
        if not fewest:
            return NO_ROW
        for word in range(len(rows)):
            rows[word] &= literals.rows[split[BEST], word]
    return _first_row(rows)


@kernel(inline=True)
def _count_guesses(scratch: Scratch, splits: int) -> tuple[float, float]:
    """How many guesses use only values that occur, and how many of them are best."""
    guesses = best = 1.0
    for split in scratch.splits[:splits]:
        guesses, best = guesses * (split[END] - split[START]), best * split[TIED]
    return guesses, best


@kernel(inline=True)
def _best_row(
    literals: Literals, game: Game, scratch: Scratch, splits: int, floor: int, ceiling: int
) -> tuple[int, int]:
    """The cost and the row of the best proper guess, if it is below `ceiling`."""
    best = NO_ROW
    for member in range(list_members(scratch.rows, scratch.members)):
        row, cost = scratch.members[member], 0
        for split in range(splits):
            attribute = scratch.splits[split, ATTRIBUTE]
            literal = literals.first[attribute] + scratch.codes[row, attribute]
            cost = _join(game, cost, scratch.refutation[literal])
            if cost >= ceiling:
                break
        if cost < ceiling:
            ceiling, best = cost, int(np.int64(row))
            if cost == floor:
                break
    return ceiling, best


@kernel(inline=True)
def _weigh_attributes(
    literals: Literals, graph: Graph, game: Game, scratch: Scratch, values: Integers, subtable: int
) -> tuple[int, int, int, int]:
    """Fills `refutation` and `splits`.

    Returns how many attributes split, the best to ask, its cost, and that of the best guess.
    """
    splits, asked, asking, guessing = 0, GUESSED, INFINITE + 1, 0
    end, last = graph.first[subtable], graph.last[subtable]
    while end < last:
        start, end = end, end_of_question(literals, graph, end, last)
        before = after = 0
        for edge in range(start, end):
            scratch.refutation[graph.literal[edge]] = before
            before = _join(game, before, values[graph.child[edge]])
        best, least, tied = 0, INFINITE, 0
        for edge in range(end - 1, start - 1, -1):
            literal = graph.literal[edge]
            others = _join(game, scratch.refutation[literal], after)
            scratch.refutation[literal] = others
            after = _join(game, after, values[graph.child[edge]])
            tied = 1 if others < least else tied + (others == least)
            best, least = (literal, others) if others <= least else (best, least)
        split = scratch.splits[splits]
        split[ATTRIBUTE], split[START] = literals.question[best], start
        split[END], split[BEST], split[TIED] = end, best, tied
        splits += 1
        guessing = _join(game, guessing, least)
        if game.attributes and before < asking:
            asked, asking = split[ATTRIBUTE], before
    return splits, asked, asking, guessing


@kernel()
def choose(
    literals: Literals,
    graph: Graph,
    game: Game,
    scratch: Scratch,
    subtables: Integers,
    values: Integers,
    costs: Integers,
    choices: Choices,
    stop: Integers,
) -> None:
    """Sets each subtable's entry of `costs` from its children's entries of `values`."""
    recording = len(choices.asked) > 0
    for index, subtable in enumerate(subtables):
        if is_set(stop):
            return
        if graph.first[subtable] == UNLISTED:
            costs[subtable] = game.least if graph.answer[subtable] == NO_ANSWER else game.leaf
            continue
        splits, asked, cost, floor = _weigh_attributes(
            literals, graph, game, scratch, values, subtable
        )
        if game.hypotheses and floor < cost:
            guessing, row, any_row = floor, NO_ROW, NO_ROW
            needs_rows, is_row = recording, False
            if not recording and (game.proper or game.additive):
                # Counting often settles whether a best guess can be, or must be, a row.
                guesses, best = _count_guesses(scratch, splits)
                is_row = guesses == graph.size[subtable]
                needs_rows = not is_row and (game.proper or best <= graph.size[subtable])
            if needs_rows:
                find_rows(literals, graph, subtable, scratch.rows)
                any_row = _first_row(scratch.rows)
                if game.proper:
                    guessing, row = _best_row(literals, game, scratch, splits, floor, cost)
                else:
                    row = _dodge_rows(literals, graph, scratch, splits)
            if is_row or row != NO_ROW:
                guessing = _join(game, guessing, game.leaf)
            if guessing < cost:
                asked, cost = GUESSED, guessing
                if recording:
                    choices.confirmed[index] = row
                    guess = choices.guess[index]
                    for attribute in range(len(guess)):
                        guess[attribute] = scratch.codes[max(row, any_row), attribute]
                    for split in scratch.splits[: splits if row == NO_ROW else 0]:
                        guess[split[ATTRIBUTE]] = split[BEST] - literals.first[split[ATTRIBUTE]]
        costs[subtable] = min(cost + game.query, INFINITE)
        if recording:
            choices.asked[index] = asked


@kernel()
def count_pairs(
    literals: Literals,
    graph: Graph,
    scratch: Scratch,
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
