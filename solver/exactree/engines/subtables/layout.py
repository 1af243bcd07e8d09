"""The arrays that hold a graph of subtables, and the primitives that read them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.runtime.bitsets import lowest_bit, without_lowest
from exactree.runtime.kernels import Integers, Words, helper, prefetch
from exactree_models.costs import Cost

# Above every cost that a kernel stores. The sum of two such numbers still fits in 64 bits.
INFINITE = 2**61
NO_ANSWER = -1
UNLISTED = -1
ROOT = 0
# All subtables whose rows have one label are stored as one: FIRST_LEAF + that label.
FIRST_LEAF = 1
LEAST_WITH_A_QUESTION = {Cost.DEPTH: 1, Cost.AVERAGE_DEPTH: 1, Cost.NODES: 3, Cost.LEAVES: 2}
LOOKAHEAD = 4
# The columns of `SubtableGraph.own_leaf`.
ANSWER, ERRORS = range(2)


class Literals(NamedTuple):
    """A literal is one branch of a question. Those of a question are neighbours."""

    question: NDArray[np.int32]
    #: For each question, its first literal. One more entry ends the last question.
    first: Integers
    #: For each question, its feature.
    feature: Integers
    #: With thresholds, shared prices or marks, a question that has no edge may still change a key.
    omits_edges: bool
    #: For each question, the bit of a key that says "its feature is paid for", or -1.
    paid_bit: Integers
    #: questions × words: their features' `Marks`. A key ends with these words.
    sets: Words
    needs: Words
    opens: Words
    #: The questions that have a prerequisite or are one.
    ordered: Integers
    #: For each literal, the rows on which it holds.
    rows: Words
    all_rows: Words
    #: words × rows: the literals that hold on each row. It has no words where keys are row sets.
    of_row: Words


class SubtableGraph(NamedTuple):
    """Subtables, and an edge for each literal that leads to a smaller one that is not empty.

    A key is the subtable's rows or the literals that hold on all of them.
    Either one determines the other. The paid bits, if there are any, follow in words of their own,
    and then the marks. A question that a path has yet to ask as a prerequisite has an edge even
    where it splits nothing, and that leads to the same rows with one more mark.
    """

    keys: Words
    #: The literals that hold on some of its rows but not on all, less repeated thresholds once its
    #: edges are listed. It has no words where keys are row sets.
    splitting: Words
    #: The subtable and the literal by which it was first reached.
    parent: NDArray[np.int32]
    entry: NDArray[np.int32]
    size: NDArray[np.int32]
    weight: Integers
    #: An answer that will do for all its rows, or NO_ANSWER. One with an answer has no edges.
    answer: NDArray[np.int32]
    #: Its ANSWER as a leaf, or NO_ANSWER if it may be none, and its ERRORS. It has no columns for
    #: perfect trees with any leaves. Where it has, `answer` says only whether a question is of use.
    own_leaf: Integers
    #: Its edges are range(first, last), in the order of their literals. Both start as UNLISTED.
    first: Integers
    last: Integers
    literal: NDArray[np.int32]
    child: NDArray[np.int32]


@helper(inline=True)
def look_ahead(graph: SubtableGraph, subtables: Integers, index: int) -> None:
    """Starts to load the edges of a later subtable in a list, which lie anywhere in memory."""
    if index + 2 * LOOKAHEAD < len(subtables):
        later, sooner = subtables[index + 2 * LOOKAHEAD], subtables[index + LOOKAHEAD]
        prefetch(graph.first, later)
        prefetch(graph.last, later)
        for edge in (graph.first[sooner], graph.last[sooner] - 1):
            prefetch(graph.literal, edge)
            prefetch(graph.child, edge)


@helper(inline=True)
def find_rows(literals: Literals, graph: SubtableGraph, subtable: int, rows: Words) -> None:
    keyed_by_rows = not len(literals.of_row)
    start = graph.keys[subtable] if keyed_by_rows else literals.all_rows
    for word in range(len(rows)):
        rows[word] = start[word]
    while subtable != ROOT and not keyed_by_rows:
        literal = graph.entry[subtable]
        for word in range(len(rows)):
            rows[word] &= literals.rows[literal, word]
        subtable = graph.parent[subtable]


@helper(inline=True)
def list_members(rows: Words, members: NDArray[np.uint32]) -> int:
    """Writes out a bitset's members, and returns how many there are."""
    count = 0
    for word in range(len(rows)):
        left = rows[word]
        while left:
            members[count] = 64 * word + lowest_bit(left)
            left = without_lowest(left)
            count += 1
    return count


@helper(inline=True)
def end_of_question(literals: Literals, graph: SubtableGraph, edge: int, last: int) -> int:
    """The first edge after `edge` that belongs to another question, or `last`."""
    beyond = literals.first[literals.question[graph.literal[edge]] + 1]
    while edge < last and graph.literal[edge] < beyond:
        edge += 1
    return edge
