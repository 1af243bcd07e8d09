"""The one pass over subtables: it finds a subtable's children, and stores each of them once.

Most children are not computed but copied. If S was first reached from P by the literal a, then its
child by b is also the child by a of P's child by b, whose edges are often listed already.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.subtables.layout import (
    FIRST_LEAF,
    NO_ANSWER,
    ROOT,
    UNLISTED,
    Literals,
    SubtableGraph,
    find_rows,
)
from exactree.runtime.bitsets import highest_bit, lowest_bit, popcount, without_lowest
from exactree.runtime.kernels import Integers, Words, helper, is_set, kernel, prefetch

EMPTY_SLOT = -1
UNKNOWN = -1
SUBTABLES, EDGES = 0, 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class RowAnswers(NamedTuple):
    labels: NDArray[np.int32]
    weights: Integers
    #: The answers that will do for a label are answers[first_answer[label]:first_answer[label+1]].
    first_answer: Integers
    answers: Integers
    #: Whether every row weighs 1, and rows with different labels never share an answer.
    is_plain: bool
    #: For each of the first so many labels, the subtables with just that label are stored as one.
    merged_labels: int


class SubtableIndex(NamedTuple):
    #: An open-addressed table of subtables, at most half full. Its length is a power of two.
    slots: NDArray[np.int32]
    #: How many SUBTABLES and EDGES the graph has.
    counts: Integers


class ExpansionScratch(NamedTuple):
    rows: Words
    #: The words of `rows` that are not 0.
    busy: NDArray[np.uint32]
    members: NDArray[np.uint32]
    #: `Literals.of_row` for just the members.
    of_member: Words
    #: `SubtableGraph.splitting` of the subtable at hand, where keys are row sets.
    splitting: Words
    #: For each child that must be looked up: its edge, its key, the literals that hold on some of
    #: its rows, and its first slot to try.
    edges: Integers
    keys: Words
    on_some: Words
    homes: Integers


@helper(inline=True)
def _home(key: Words, slots: NDArray[np.int32]) -> int:
    """The products wrap around, which is defined only for unsigned numbers."""
    mixed, half = np.uint64(0), np.uint64(32)
    for word in range(len(key)):
        mixed = (mixed ^ np.uint64(key[word])) * _GOLDEN
        mixed ^= mixed >> half
    return int(np.int64(mixed * _GOLDEN >> half)) & (len(slots) - 1)


@helper(inline=True)
def _same(key: Words, other: Words) -> bool:
    word = 0
    while word < len(key) and key[word] == other[word]:
        word += 1
    return word == len(key)


@helper(inline=True)
def _accepts(inputs: RowAnswers, label: int, answer: int) -> bool:
    at, last = inputs.first_answer[label], inputs.first_answer[label + 1]
    while at < last and inputs.answers[at] != answer:
        at += 1
    return bool(at < last)


@helper(inline=True)
def _common_answer(inputs: RowAnswers, members: NDArray[np.uint32], count: int) -> int:
    label = inputs.labels[members[count - 1]]
    for at in range(inputs.first_answer[label], inputs.first_answer[label + 1]):
        answer: int = inputs.answers[at]
        for member in range(count):
            if not _accepts(inputs, inputs.labels[members[member]], answer):
                break
        else:
            return answer
    return NO_ANSWER


@helper(inline=True)
def _list_within(scratch: ExpansionScratch, busy: int, within: Words) -> int:
    """Lists the subtable's rows that are in a set, and returns how many there are."""
    count = 0
    for word in scratch.busy[:busy]:
        left = scratch.rows[word] & within[word]
        while left:
            scratch.members[count] = 64 * word + lowest_bit(left)
            left = without_lowest(left)
            count += 1
    return count


@helper(inline=True)
def _only_label(inputs: RowAnswers, scratch: ExpansionScratch, busy: int, within: Words) -> int:
    """The label of all the subtable's rows in a set, or -1. The rows are sorted by label."""
    rows, words, low, high = scratch.rows, scratch.busy, 0, busy - 1
    while not rows[words[low]] & within[words[low]]:
        low += 1
    while not rows[words[high]] & within[words[high]]:
        high -= 1
    first = 64 * words[low] + lowest_bit(rows[words[low]] & within[words[low]])
    last = 64 * words[high] + highest_bit(rows[words[high]] & within[words[high]])
    return int(inputs.labels[first]) if inputs.labels[first] == inputs.labels[last] else -1


@helper(inline=True)
def _load_rows(
    literals: Literals, graph: SubtableGraph, scratch: ExpansionScratch, subtable: int
) -> int:
    """Fills `rows` and `busy`, and returns how many words are busy."""
    find_rows(literals, graph, subtable, scratch.rows)
    busy = 0
    for word in range(len(scratch.rows)):
        scratch.busy[busy] = word
        busy += scratch.rows[word] != 0
    return busy


@helper(inline=True)
def _load_members(literals: Literals, scratch: ExpansionScratch, busy: int) -> int:
    """Fills `of_member`, and returns how many members there are."""
    members = _list_within(scratch, busy, scratch.rows)
    for word in range(len(literals.of_row)):
        for member in range(members):
            scratch.of_member[word, member] = literals.of_row[word, scratch.members[member]]
    return members


@helper(inline=True)
def _find_splitting(literals: Literals, rows: Words, splitting: Words) -> None:
    splitting[:] = 0
    for literal in range(len(literals.question)):
        inside = outside = 0
        for word in range(len(rows)):
            inside |= rows[word] & literals.rows[literal, word]
            outside |= rows[word] & ~literals.rows[literal, word]
        splitting[literal >> 6] |= ((inside != 0) & (outside != 0)) << (literal & 63)


@helper(inline=True)
def _keep_order(
    literals: Literals, scratch: ExpansionScratch, key: Words, splitting: Words
) -> None:
    """Withholds the questions that must wait, and adds the prerequisites that split nothing."""
    marks, word = key[len(key) - literals.sets.shape[1] :], scratch.busy[0]
    first_row = 1 << lowest_bit(scratch.rows[word])
    for question in literals.ordered:
        unmet = unasked = 0
        for part in range(len(marks)):
            unmet |= literals.needs[question, part] & ~marks[part]
            unasked |= literals.opens[question, part] & ~marks[part]
        for literal in range(literals.first[question], literals.first[question + 1]):
            if unmet:
                splitting[literal >> 6] &= ~(1 << (literal & 63))
            elif unasked and literals.rows[literal, word] & first_row:
                splitting[literal >> 6] |= 1 << (literal & 63)


@helper(inline=True)
def _drop_repeats(
    literals: Literals, scratch: ExpansionScratch, busy: int, splitting: Words
) -> None:
    """Two thresholds of a number split alike if their first branches are as large."""
    previous, previous_size, repeated = -1, 0, False
    for part in range(len(splitting)):
        left = splitting[part]
        while left:
            literal = 64 * part + lowest_bit(left)
            left = without_lowest(left)
            if literals.question[literal] != previous:
                question, size = literals.question[literal], 0
                for word in scratch.busy[:busy]:
                    size += popcount(scratch.rows[word] & literals.rows[literal, word])
                same_number = literals.feature[previous] == literals.feature[question]
                repeated = same_number and size == previous_size
                previous, previous_size = question, size
            splitting[part] ^= repeated << (literal & 63)


@helper(inline=True)
def _listed_child(literals: Literals, graph: SubtableGraph, subtable: int, literal: int) -> int:
    """Where a literal that holds on some of a subtable's rows leads, or UNKNOWN."""
    edge, part, bit = graph.first[subtable], literal >> 6, 1 << (literal & 63)
    if edge == UNLISTED:
        return UNKNOWN
    if not graph.splitting[subtable, part] & bit:
        return UNKNOWN if literals.omits_edges else subtable
    for word in range(part):
        edge += popcount(graph.splitting[subtable, word])
    earlier = graph.splitting[subtable, part] & ~(-1 << (literal & 63))
    return int(graph.child[edge + popcount(earlier)])


@helper(inline=True)
def _list_edges(
    literals: Literals,
    inputs: RowAnswers,
    graph: SubtableGraph,
    scratch: ExpansionScratch,
    subtable: int,
    splitting: Words,
    edge: int,
) -> tuple[int, int]:
    """Writes the subtable's edges from `edge` on, with the children that can be copied.

    Returns where they end, and how many children are left for `scratch.edges`.
    """
    parent, entry, unknown = graph.parent[subtable], graph.entry[subtable], 0
    copies = subtable != ROOT and len(literals.of_row) > 0
    beyond_leaves = FIRST_LEAF + len(inputs.first_answer) - 1
    for part in range(len(splitting)):
        left = splitting[part]
        while left:
            literal = 64 * part + lowest_bit(left)
            left = without_lowest(left)
            child = _listed_child(literals, graph, parent, literal) if copies else UNKNOWN
            if child >= beyond_leaves:
                child = _listed_child(literals, graph, child, entry)
            graph.literal[edge], graph.child[edge], scratch.edges[unknown] = literal, child, edge
            unknown += child == UNKNOWN
            edge += 1
    return edge, unknown


@helper(inline=True)
def _child_key(
    literals: Literals,
    scratch: ExpansionScratch,
    members: int,
    parent_key: Words,
    literal: int,
    index: int,
) -> None:
    held, key = scratch.of_member, scratch.keys[index]
    part, bit = literal >> 6, 1 << (literal & 63)
    for word in range(len(held)):
        on_all, on_some = -1, 0
        for member in range(members):
            outside = -((held[part, member] & bit) == 0)
            on_all &= held[word, member] | outside
            on_some |= held[word, member] & ~outside
        key[word], scratch.on_some[index, word] = on_all, on_some
    for word in range(0 if len(held) else len(scratch.rows)):
        key[word] = scratch.rows[word] & literals.rows[literal, word]
    for word in range(len(held) or len(scratch.rows), len(key)):
        key[word] = parent_key[word]
    paid = literals.paid_bit[literals.question[literal]]
    if paid >= 0:
        key[paid >> 6] |= 1 << (paid & 63)
    mark_words = literals.sets.shape[1]
    for word in range(mark_words):
        key[len(key) - mark_words + word] |= literals.sets[literals.question[literal], word]


@helper(inline=True)
def _describe(
    inputs: RowAnswers,
    graph: SubtableGraph,
    scratch: ExpansionScratch,
    busy: int,
    within: Words,
    new: int,
) -> None:
    size, weight, answer = 0, 0, NO_ANSWER
    if inputs.is_plain:
        for word in range(len(within)):
            size += popcount(scratch.rows[word] & within[word])
        weight = size
    else:
        size = _list_within(scratch, busy, within)
        for member in range(size):
            weight += inputs.weights[scratch.members[member]]
        answer = _common_answer(inputs, scratch.members, size)
    graph.size[new], graph.weight[new], graph.answer[new] = size, weight, answer
    graph.first[new], graph.last[new] = UNLISTED, UNLISTED


@kernel()
def expand(
    literals: Literals,
    inputs: RowAnswers,
    graph: SubtableGraph,
    store: SubtableIndex,
    scratch: ExpansionScratch,
    subtables: Integers,
    stop: Integers,
) -> int:
    """Lists the edges of `subtables`. Returns how many were done before a stop or a full graph."""
    most_children, slots = len(literals.question), store.slots
    keyed_by_rows = not len(literals.of_row)
    for done, subtable in enumerate(subtables):
        if graph.answer[subtable] != NO_ANSWER or graph.first[subtable] != UNLISTED:
            continue
        first = store.counts[EDGES]
        if first + most_children > len(graph.child):
            return done
        if store.counts[SUBTABLES] + most_children > len(graph.size):
            return done
        splitting, busy = scratch.splitting if keyed_by_rows else graph.splitting[subtable], 0
        if keyed_by_rows or literals.omits_edges:
            busy = _load_rows(literals, graph, scratch, subtable)
        if keyed_by_rows:
            _find_splitting(literals, scratch.rows, splitting)
        if len(literals.ordered):
            _keep_order(literals, scratch, graph.keys[subtable], splitting)
        if literals.omits_edges:
            _drop_repeats(literals, scratch, busy, splitting)
        last, unknown = _list_edges(literals, inputs, graph, scratch, subtable, splitting, first)
        if unknown and not busy:
            busy = _load_rows(literals, graph, scratch, subtable)
        members = sought = 0
        for edge in scratch.edges[:unknown]:
            if is_set(stop):
                return done
            literal = graph.literal[edge]
            label = _only_label(inputs, scratch, busy, literals.rows[literal])
            graph.child[edge] = FIRST_LEAF + label
            if not 0 <= label < inputs.merged_labels:
                if not members and not keyed_by_rows:
                    members = _load_members(literals, scratch, busy)
                _child_key(literals, scratch, members, graph.keys[subtable], literal, sought)
                home = _home(scratch.keys[sought], slots)
                scratch.edges[sought], scratch.homes[sought] = edge, home
                prefetch(slots, home)
                sought += 1
        for slot in scratch.homes[:sought]:
            prefetch(graph.keys[max(slots[slot], 0)], 0)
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
                for word in range(len(literals.of_row)):
                    graph.splitting[new, word] = scratch.on_some[index, word] & ~key[word]
                _describe(inputs, graph, scratch, busy, literals.rows[literal], new)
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
