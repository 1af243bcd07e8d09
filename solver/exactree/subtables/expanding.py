"""The one pass over subtables: it finds a subtable's children, and stores each of them once."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from exactree.bits import Integers, Words, is_set, kernel, lowest_bit
from exactree.subtables.layout import (
    NO_ANSWER,
    UNLISTED,
    Graph,
    Literals,
    find_rows,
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
    #: The words of `rows` that are not 0.
    busy: NDArray[np.uint32]
    members: NDArray[np.uint32]
    #: `Literals.of_row` for just the members.
    of_member: Words
    #: For each literal, the key of its child.
    keys: Words
    #: The literals that hold on some of the rows but not on all.
    splitting: Words
    #: For each new edge, where the search for its child's key starts.
    homes: Integers


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any) -> Any:
    """Starts to load an array's first entry, so that several cache misses overlap."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        arguments = [builder.bitcast(data, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind), arguments
        )
        return context.get_dummy_value()

    return types.none(array), generate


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
    scratch.splitting[:] = 0
    for literal in range(len(literals.question)):
        inside = outside = 0
        for word in range(len(scratch.rows)):
            part = scratch.rows[word] & literals.rows[literal, word]
            scratch.keys[literal, word] = part
            inside |= part
            outside |= part ^ scratch.rows[word]
        scratch.splitting[literal >> 6] |= ((inside != 0) & (outside != 0)) << (literal & 63)


@kernel(inline=True)
def _list_within(scratch: Scratch, busy: int, within: Words) -> int:
    """Lists the subtable's rows that are in a set, and returns how many there are."""
    count = 0
    for word in scratch.busy[:busy]:
        left = scratch.rows[word] & within[word]
        while left:
            scratch.members[count] = 64 * word + lowest_bit(left)
            left &= left - 1
            count += 1
    return count


@kernel(inline=True)
def _keys_from_literals(literals: Literals, scratch: Scratch, busy: int, stop: Integers) -> None:
    """A child's key is the AND over its rows of the literals that hold there."""
    count, held = _list_within(scratch, busy, scratch.rows), scratch.of_member
    for word in range(len(held)):
        on_some, on_all = 0, -1
        for member in range(count):
            found = literals.of_row[word, scratch.members[member]]
            held[word, member] = found
            on_some, on_all = on_some | found, on_all & found
        scratch.splitting[word] = on_some & ~on_all
    for part in range(len(held)):
        left = scratch.splitting[part]
        while left and not is_set(stop):
            literal, bit = 64 * part + lowest_bit(left), left & -left
            left ^= bit
            for word in range(len(held)):
                key = -1
                for member in range(count):
                    key &= held[word, member] | -((held[part, member] & bit) == 0)
                scratch.keys[literal, word] = key


@kernel(inline=True)
def _list_edges(
    literals: Literals, graph: Graph, store: Store, scratch: Scratch, subtable: int
) -> int:
    """Writes the new edges' literals and completes their keys. Returns how many there are."""
    paid_from = len(literals.of_row) or len(scratch.rows)
    count, previous, leader, repeated = 0, -1, -1, False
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
            # Two thresholds of a number that start with the same child split alike.
            if literals.has_thresholds and question != previous:
                repeated = (
                    previous >= 0
                    and literals.feature[previous] == literals.feature[question]
                    and _same(scratch.keys, literal, scratch.keys, leader)
                )
                previous, leader = question, literal
            if not repeated:
                graph.literal[store.counts[EDGES] + count] = literal
                scratch.homes[count] = _home(scratch.keys, literal, store.slots)
                _prefetch(store.slots[scratch.homes[count] :])
                count += 1
    return count


@kernel(inline=True)
def _describe(inputs: Inputs, graph: Graph, scratch: Scratch, new: int, count: int) -> None:
    weight = 0
    for member in range(count):
        weight += inputs.weights[scratch.members[member]]
    graph.size[new], graph.weight[new] = count, weight
    graph.answer[new] = _common_answer(inputs, scratch.members, count)
    graph.first[new], graph.last[new] = UNLISTED, UNLISTED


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
    most_children, slots = len(literals.question), store.slots
    for done, subtable in enumerate(subtables):
        if graph.answer[subtable] != NO_ANSWER or graph.first[subtable] != UNLISTED:
            continue
        first = store.counts[EDGES]
        if first + most_children > len(graph.child):
            return done
        if store.counts[SUBTABLES] + most_children > len(graph.size):
            return done
        find_rows(literals, graph, subtable, scratch.rows)
        busy = 0
        for word in range(len(scratch.rows)):
            scratch.busy[busy] = word
            busy += scratch.rows[word] != 0
        if len(literals.of_row):
            _keys_from_literals(literals, scratch, busy, stop)
        else:
            _keys_from_rows(literals, scratch)
        if is_set(stop):
            return done
        count = _list_edges(literals, graph, store, scratch, subtable)
        for slot in scratch.homes[:count]:
            _prefetch(graph.keys[max(slots[slot], 0)])
        for edge in range(first, first + count):
            literal, slot = graph.literal[edge], scratch.homes[edge - first]
            while slots[slot] != EMPTY_SLOT:
                if _same(scratch.keys, literal, graph.keys, slots[slot]):
                    break
                slot = (slot + 1) & (len(slots) - 1)
            else:
                new = store.counts[SUBTABLES]
                store.counts[SUBTABLES] += 1
                slots[slot], graph.parent[new], graph.entry[new] = new, subtable, literal
                for word in range(graph.keys.shape[1]):
                    graph.keys[new, word] = scratch.keys[literal, word]
                size = _list_within(scratch, busy, literals.rows[literal])
                _describe(inputs, graph, scratch, new, size)
            graph.child[edge] = slots[slot]
        graph.first[subtable], graph.last[subtable] = first, first + count
        store.counts[EDGES] += count
    return len(subtables)


@kernel()
def rehash(keys: Words, slots: NDArray[np.int32]) -> None:
    for subtable in range(len(keys)):
        slot = _home(keys, subtable, slots)
        while slots[slot] != EMPTY_SLOT:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = subtable
