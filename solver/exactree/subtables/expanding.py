"""The one pass over subtables: it finds a subtable's children, and stores each of them once."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from exactree.bits import Integers, Words, highest_bit, is_set, kernel, lowest_bit, popcount
from exactree.subtables.layout import (
    FIRST_LEAF,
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
    #: The literals that hold on some of the rows but not on all.
    splitting: Words
    #: For each child that must be looked up: its key, its edge, and its first slot to try.
    keys: Words
    edges: Integers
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
def _home(key: Words, slots: NDArray[np.int32]) -> int:
    mixed = 0
    for word in range(len(key)):
        mixed = (mixed ^ key[word]) * _GOLDEN
        mixed ^= (mixed >> 32) & 0xFFFFFFFF
    return ((mixed * _GOLDEN) >> 32) & (len(slots) - 1)


@kernel(inline=True)
def _same(key: Words, other: Words) -> bool:
    word = 0
    while word < len(key) and key[word] == other[word]:
        word += 1
    return word == len(key)


@kernel(inline=True)
def _accepts(inputs: Inputs, label: int, answer: int) -> bool:
    at, last = inputs.first_answer[label], inputs.first_answer[label + 1]
    while at < last and inputs.answers[at] != answer:
        at += 1
    return bool(at < last)


@kernel(inline=True)
def _common_answer(inputs: Inputs, members: NDArray[np.uint32], count: int) -> int:
    label = inputs.labels[members[count - 1]]
    for at in range(inputs.first_answer[label], inputs.first_answer[label + 1]):
        answer: int = inputs.answers[at]
        for member in range(count):
            if not _accepts(inputs, inputs.labels[members[member]], answer):
                break
        else:
            return answer
    return NO_ANSWER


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
def _only_label(inputs: Inputs, scratch: Scratch, busy: int, within: Words) -> int:
    """The label of all the subtable's rows in a set, or -1. The rows are sorted by label."""
    rows, words, low, high = scratch.rows, scratch.busy, 0, busy - 1
    while not rows[words[low]] & within[words[low]]:
        low += 1
    while not rows[words[high]] & within[words[high]]:
        high -= 1
    first = 64 * words[low] + lowest_bit(rows[words[low]] & within[words[low]])
    last = 64 * words[high] + highest_bit(rows[words[high]] & within[words[high]])
    return int(inputs.labels[first]) if inputs.labels[first] == inputs.labels[last] else -1


@kernel(inline=True)
def _find_splitting(literals: Literals, scratch: Scratch, busy: int) -> int:
    """Fills `splitting` and, for keys of literals, `of_member`. Returns how many members."""
    if not len(literals.of_row):
        scratch.splitting[:] = 0
        for literal in range(len(literals.question)):
            inside = outside = 0
            for word in range(len(scratch.rows)):
                inside |= scratch.rows[word] & literals.rows[literal, word]
                outside |= scratch.rows[word] & ~literals.rows[literal, word]
            scratch.splitting[literal >> 6] |= ((inside != 0) & (outside != 0)) << (literal & 63)
        return 0
    members = _list_within(scratch, busy, scratch.rows)
    for word in range(len(literals.of_row)):
        on_some, on_all = 0, -1
        for member in range(members):
            held = literals.of_row[word, scratch.members[member]]
            scratch.of_member[word, member] = held
            on_some, on_all = on_some | held, on_all & held
        scratch.splitting[word] = on_some & ~on_all
    return members


@kernel(inline=True)
def _child_key(
    literals: Literals, scratch: Scratch, members: int, parent_key: Words, literal: int, key: Words
) -> None:
    held, part, bit = scratch.of_member, literal >> 6, 1 << (literal & 63)
    for word in range(len(held)):
        on_all = -1
        for member in range(members):
            on_all &= held[word, member] | -((held[part, member] & bit) == 0)
        key[word] = on_all
    for word in range(0 if len(held) else len(scratch.rows)):
        key[word] = scratch.rows[word] & literals.rows[literal, word]
    for word in range(len(held) or len(scratch.rows), len(key)):
        key[word] = parent_key[word]
    paid = literals.paid_bit[literals.question[literal]]
    if paid >= 0:
        key[paid >> 6] |= 1 << (paid & 63)


@kernel(inline=True)
def _list_edges(literals: Literals, graph: Graph, scratch: Scratch, busy: int, edge: int) -> int:
    """Writes the literals of the subtable's edges from `edge` on. Returns where they end."""
    previous, previous_size, repeated = -1, 0, False
    for part in range(len(scratch.splitting)):
        left = scratch.splitting[part]
        while left:
            literal = 64 * part + lowest_bit(left)
            left &= left - 1
            if literals.has_thresholds and literals.question[literal] != previous:
                # Two thresholds of a number split alike if their first branches are as large.
                question, size = literals.question[literal], 0
                for word in scratch.busy[:busy]:
                    size += popcount(scratch.rows[word] & literals.rows[literal, word])
                same_number = literals.feature[previous] == literals.feature[question]
                repeated = same_number and size == previous_size
                previous, previous_size = question, size
            graph.literal[edge] = literal
            edge += not repeated
    return edge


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
        members = _find_splitting(literals, scratch, busy)
        last, sought = _list_edges(literals, graph, scratch, busy, first), 0
        for edge in range(first, last):
            if is_set(stop):
                return done
            literal = graph.literal[edge]
            label = _only_label(inputs, scratch, busy, literals.rows[literal])
            graph.child[edge] = FIRST_LEAF + label
            if label < 0:
                key = scratch.keys[sought]
                _child_key(literals, scratch, members, graph.keys[subtable], literal, key)
                scratch.edges[sought], scratch.homes[sought] = edge, _home(key, slots)
                _prefetch(slots[scratch.homes[sought] :])
                sought += 1
        for slot in scratch.homes[:sought]:
            _prefetch(graph.keys[max(slots[slot], 0)])
        for index in range(sought):
            key, edge, slot = scratch.keys[index], scratch.edges[index], scratch.homes[index]
            while slots[slot] != EMPTY_SLOT and not _same(key, graph.keys[slots[slot]]):
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] == EMPTY_SLOT:
                new, literal = store.counts[SUBTABLES], graph.literal[edge]
                store.counts[SUBTABLES] += 1
                slots[slot], graph.parent[new], graph.entry[new] = new, subtable, literal
                for word in range(len(key)):
                    graph.keys[new, word] = key[word]
                size = _list_within(scratch, busy, literals.rows[literal])
                _describe(inputs, graph, scratch, new, size)
            graph.child[edge] = slots[slot]
        graph.first[subtable], graph.last[subtable], store.counts[EDGES] = first, last, last
    return len(subtables)


@kernel()
def rehash(keys: Words, first: int, slots: NDArray[np.int32]) -> None:
    for subtable in range(first, len(keys)):
        slot = _home(keys[subtable], slots)
        while slots[slot] != EMPTY_SLOT:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = subtable
