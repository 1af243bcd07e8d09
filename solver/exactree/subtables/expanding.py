"""The one pass over subtables: it finds a subtable's children, and stores each of them once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.bits import Integers, Words, is_set, kernel, lowest_bit
from exactree.subtables.layout import (
    NO_ANSWER,
    UNLISTED,
    Graph,
    Literals,
    find_rows,
    list_members,
)

EMPTY_SLOT = -1
SUBTABLES, EDGES = 0, 1
_GOLDEN = -0x61C8864680B583EB


class Inputs(NamedTuple):
    labels: NDArray[np.int32]
    weights: Integers
    #: The answers that will do for a label are answers[first_answer[label]:first_answer[label+1]].
    first_answer: Integers
    answers: Integers


class Store(NamedTuple):
    #: An open-addressed table of subtables, at most half full. Its length is a power of two.
    slots: NDArray[np.int32]
    #: How many SUBTABLES and EDGES the graph has.
    counts: Integers


class Scratch(NamedTuple):
    rows: Words
    child_rows: Words
    members: NDArray[np.uint32]
    #: For each literal, the key of its child.
    keys: Words
    #: The literals that hold on some of the rows but not on all.
    splitting: Words


@kernel(inline=True)
def _home(keys: Words, index: int, slots: NDArray[np.int32]) -> int:
    mixed = 0
    for word in range(keys.shape[1]):
        mixed = (mixed ^ keys[index, word]) * _GOLDEN
        mixed ^= (mixed >> 32) & 0xFFFFFFFF
    return ((mixed * _GOLDEN) >> 32) & (len(slots) - 1)


@kernel(inline=True)
def _same(keys: Words, index: int, other_keys: Words, other: int) -> bool:
    word = 0
    while word < keys.shape[1] and keys[index, word] == other_keys[other, word]:
        word += 1
    return bool(word == keys.shape[1])


@kernel(inline=True)
def _accepts(inputs: Inputs, label: int, answer: int) -> bool:
    at, last = inputs.first_answer[label], inputs.first_answer[label + 1]
    while at < last and inputs.answers[at] != answer:
        at += 1
    return bool(at < last)


@kernel(inline=True)
def _common_answer(inputs: Inputs, members: NDArray[np.uint32], count: int) -> int:
    label = inputs.labels[members[0]]
    for at in range(inputs.first_answer[label], inputs.first_answer[label + 1]):
        answer: int = inputs.answers[at]
        for member in range(1, count):
            other = inputs.labels[members[member]]
            if other != label and not _accepts(inputs, other, answer):
                break
        else:
            return answer
    return NO_ANSWER


@kernel(inline=True)
def _keys_from_rows(literals: Literals, scratch: Scratch) -> None:
    for literal in range(len(literals.question)):
        inside = outside = 0
        for word in range(len(scratch.rows)):
            part = scratch.rows[word] & literals.rows[literal, word]
            scratch.keys[literal, word] = part
            inside |= part
            outside |= part ^ scratch.rows[word]
        scratch.splitting[literal >> 6] |= ((inside != 0) & (outside != 0)) << (literal & 63)


@kernel(inline=True)
def _keys_from_literals(literals: Literals, key: Words, scratch: Scratch, stop: Integers) -> None:
    """A child's key is the AND over its rows of the literals that hold there."""
    count = list_members(scratch.rows, scratch.members)
    scratch.keys[:] = -1
    for part in range(len(scratch.splitting)):
        open_literals = ~key[part]
        for word in range(len(scratch.splitting)):
            if is_set(stop):
                return
            seen = 0
            for member in range(count):
                row = scratch.members[member]
                held, left = literals.of_row[row, word], literals.of_row[row, part] & open_literals
                seen |= left
                while left:
                    scratch.keys[64 * part + lowest_bit(left), word] &= held
                    left &= left - 1
            scratch.splitting[part] = seen


@kernel(inline=True)
def _child(
    literals: Literals, inputs: Inputs, graph: Graph, store: Store, scratch: Scratch, literal: int
) -> int:
    """The subtable with this literal's key, added to the graph if it is new."""
    slot = _home(scratch.keys, literal, store.slots)
    while store.slots[slot] != EMPTY_SLOT:
        if _same(scratch.keys, literal, graph.keys, store.slots[slot]):
            return int(store.slots[slot])
        slot = (slot + 1) & (len(store.slots) - 1)
    new: int = store.counts[SUBTABLES]
    store.counts[SUBTABLES] += 1
    store.slots[slot] = new
    for word in range(graph.keys.shape[1]):
        graph.keys[new, word] = scratch.keys[literal, word]
    for word in range(len(scratch.rows)):
        scratch.child_rows[word] = scratch.rows[word] & literals.rows[literal, word]
    count, weight = list_members(scratch.child_rows, scratch.members), 0
    for member in range(count):
        weight += inputs.weights[scratch.members[member]]
    graph.size[new], graph.weight[new] = count, weight
    graph.answer[new] = _common_answer(inputs, scratch.members, count)
    graph.first[new] = graph.last[new] = UNLISTED
    return new


@kernel()
def expand(
    literals: Literals,
    inputs: Inputs,
    graph: Graph,
    store: Store,
    scratch: Scratch,
    subtables: Integers,
    stop: Integers,
) -> int:
    """Lists the edges of `subtables`. Returns how many were done before a stop or a full graph."""
    most_children = len(literals.question)
    paid_from = literals.of_row.shape[1] or len(scratch.rows)
    for done, subtable in enumerate(subtables):
        if graph.answer[subtable] != NO_ANSWER or graph.first[subtable] != UNLISTED:
            continue
        edge = store.counts[EDGES]
        if edge + most_children > len(graph.child):
            return done
        if store.counts[SUBTABLES] + most_children > len(graph.size):
            return done
        find_rows(literals, graph, subtable, scratch.rows)
        scratch.splitting[:] = 0
        if literals.of_row.shape[1]:
            _keys_from_literals(literals, graph.keys[subtable], scratch, stop)
        else:
            _keys_from_rows(literals, scratch)
        if is_set(stop):
            return done
        previous = leader = -1
        repeated = False
        for part in range(len(scratch.splitting)):
            left = scratch.splitting[part]
            while left:
                literal = 64 * part + lowest_bit(left)
                left &= left - 1
                question = literals.question[literal]
                for word in range(paid_from, graph.keys.shape[1]):
                    scratch.keys[literal, word] = graph.keys[subtable, word]
                bit = literals.paid_bit[question]
                if bit >= 0:
                    scratch.keys[literal, bit >> 6] |= 1 << (bit & 63)
                if question != previous:
                    # Two thresholds of a number that start with the same child split alike.
                    repeated = (
                        previous >= 0
                        and literals.feature[previous] == literals.feature[question]
                        and _same(scratch.keys, literal, scratch.keys, leader)
                    )
                    previous, leader = question, literal
                if not repeated:
                    graph.literal[edge] = literal
                    graph.child[edge] = _child(literals, inputs, graph, store, scratch, literal)
                    edge += 1
        graph.first[subtable], graph.last[subtable] = store.counts[EDGES], edge
        store.counts[EDGES] = edge
    return len(subtables)


@kernel()
def rehash(keys: Words, slots: NDArray[np.int32]) -> None:
    for subtable in range(len(keys)):
        slot = _home(keys, subtable, slots)
        while slots[slot] != EMPTY_SLOT:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = subtable
