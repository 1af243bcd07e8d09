"""A listing's distinct subtables, listed on demand and within a cap on memory."""

from collections.abc import Iterable, Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.engines.plans import numbered_answers, packed_tree
from exactree.engines.subtables.expansion import (
    EDGES,
    EMPTY_SLOT,
    SUBTABLES,
    ExpansionScratch,
    RowAnswers,
    SubtableIndex,
    expand,
    rehash,
)
from exactree.engines.subtables.layout import (
    ANSWER,
    ERRORS,
    FIRST_LEAF,
    INFINITE,
    NO_ANSWER,
    ROOT,
    UNLISTED,
    Literals,
    SubtableGraph,
)
from exactree.engines.subtables.leaves import LeafTally, labelled_by_class
from exactree.engines.thresholds import has_many_thresholds
from exactree.runtime.bitsets import as_word_rows, pack, words_for
from exactree.runtime.budget import OutOfRoom
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Integers, Words
from exactree_models.costs import SHAPE_COSTS, Cost, Goal
from exactree_models.listing import Listing
from exactree_models.packed import Packed, first_literals
from exactree_models.preparations import Marks, Preparations
from exactree_models.tree import Leaf, Tree
from exactree_models.values import Exact, answer_key

BATCH = 2**10
# How much the count of listed subtables grows between two pauses, below a batch and above.
EARLY_GROWTH = 32
ROUND_GROWTH = 4
SMALL_GRAPH = 2**17
WIDE_FRONTIER = 4
MOST_SUBTABLES = 2**30
# Keys of literals let most children be copied, so they may be this many words longer than rows.
LITERAL_KEY_BONUS = 1
# The graph leaves this much for each subtable's values, and a share of the cap for the trees.
VALUE_BYTES = 64
GRAPH_SHARE = 0.9
ANY_PERFECT_TREE = Goal()


class Subtables:
    """Subtable 0 is the whole listing. With `priced`, a subtable is kept apart for each set of
    numbers that the path to it has paid for, since their other thresholds are then free.

    `goal` says what may be a leaf, and `rounds` keeps within the depth that its caps allow.
    With `counts_errors`, a subtable that may be a leaf with errors gets its edges too.
    """

    def __init__(
        self,
        listing: Listing,
        deadline: Deadline,
        memory_bytes: int,
        *,
        priced: bool = False,
        goal: Goal = ANY_PERFECT_TREE,
        counts_errors: bool = False,
    ) -> None:
        if has_many_thresholds(listing):
            raise OutOfRoom
        if goal.allows_errors:
            listing = labelled_by_class(listing)
        self.listing = listing = listing.subset(np.argsort(listing.labels, kind="stable"))
        self._tally = None
        if not goal.is_plain:
            self._tally = LeafTally(listing, goal, counts_errors=counts_errors)
        self.deadline = deadline
        self._memory_bytes = memory_bytes
        self.answers, starts, indices = numbered_answers(listing)
        #: How many questions with one branch a path can have.
        self.awaited = len(Preparations.of(listing.features).awaited)
        self.literals = self._literals(priced)
        weights = np.ones(len(listing)) if listing.weights is None else listing.weights
        is_plain = len(self.answers) == len(indices) == len(starts) - 1 and (weights == 1).all()
        self._inputs = RowAnswers(
            listing.labels.astype(np.int32),
            weights.astype(np.int64),
            starts,
            indices,
            bool(is_plain) and not self._tally,
            self._tally.merged_labels if self._tally else len(listing.choices),
        )
        self._next = ROOT

        count, row_words = self.literals.rows.shape
        paid_bits = int(self.literals.paid_bit.max(initial=0)) + 1
        key_words = max(len(self.literals.of_row) or row_words, words_for(paid_bits))
        key_words += self.literals.sets.shape[1]
        self._require_memory(16 * count * key_words)
        self._scratch = ExpansionScratch(
            rows=np.zeros(row_words, np.int64),
            busy=np.zeros(row_words, np.uint32),
            members=np.zeros(len(listing), np.uint32),
            of_member=np.empty_like(self.literals.of_row),
            keys=np.zeros((count, key_words), np.int64),
            on_some=np.zeros((count, len(self.literals.of_row)), np.int64),
            splitting=np.zeros(words_for(count), np.int64),
            edges=np.zeros(count, np.int64),
            homes=np.zeros(count, np.int64),
        )
        self.graph = self._root_and_leaves(key_words)
        self._store = SubtableIndex(np.zeros(0, np.int32), np.array([len(self.graph.size), 0]))
        #: How many questions may follow in the subtables from `_next` up to `_level_end`.
        self._levels_left, self._level_end = _most_depth(goal.caps, self.awaited), len(self)
        self._tally_new(np.array([ROOT]), self._levels_left)

    def __len__(self) -> int:
        return int(self._store.counts[SUBTABLES])

    @property
    def complete(self) -> bool:
        return self._next == len(self) or self._levels_left < 1

    @property
    def nbytes(self) -> int:
        return bytes_in(self.literals, self._scratch, self.graph, self._store)

    @property
    def room(self) -> int:
        """How many bytes of the cap the graph leaves."""
        return self._memory_bytes - self.nbytes

    def require_room(self, wanted: int) -> None:
        self._require_memory(self.nbytes + wanted)

    def expand(self, subtables: Integers) -> None:
        """Lists the edges of these subtables."""
        while True:
            self.deadline.check()
            # No local name may hold the graph, or its old arrays would outlive an enlargement.
            fixed, stop = (self.literals, self._inputs), self.deadline.flag
            known = len(self)
            done = expand(*fixed, self.graph, self._store, self._scratch, subtables, stop)
            if self._tally:
                self._tally_new(np.arange(known, len(self)), self._levels_left - 1)
            subtables = subtables[done:]
            if not len(subtables):
                return
            self._make_room()

    def rounds(self, most: int = MOST_SUBTABLES) -> Iterator[None]:
        """Lists subtables breadth first, and pauses now and then so that bounds can be drawn.

        The last pause comes when all are listed, or else OutOfRoom follows it.
        """
        goal, leaves = 1, len(self.listing.choices)
        while True:
            try:
                while self._next < leaves + goal and not self.complete:
                    end = min(leaves + goal, self._level_end, self._next + BATCH)
                    self.expand(np.arange(self._next, end))
                    self._next = end
                    if end == self._level_end:
                        self._levels_left, self._level_end = self._levels_left - 1, len(self)
                    if len(self) > most:
                        raise OutOfRoom(Stop.SIZE_LIMIT)
            except OutOfRoom:
                yield
                raise
            # With a narrow frontier, a small graph is finished sooner than it is swept.
            if self.complete or goal > SMALL_GRAPH or len(self) - leaves > WIDE_FRONTIER * goal:
                yield
            if self.complete:
                return
            goal *= ROUND_GROWTH if goal >= BATCH else EARLY_GROWTH

    def children_first(self) -> Integers:
        """Every subtable, after all its children, which have fewer edges."""
        if self.awaited:  # A child may have more edges, but then it has fewer rows or more marks.
            bits = np.bitwise_count(self.graph.keys[: len(self)].view(np.uint64)).sum(1, np.int32)
            return np.lexsort((-bits, self.graph.size[: len(self)]))
        edges = self.graph.last[: len(self)] - self.graph.first[: len(self)]
        narrow = np.min_scalar_type(len(self.literals.question))
        return np.argsort(edges.astype(narrow), kind="stable")

    def is_open(self, subtables: Integers | slice | int) -> Any:
        """Whether each needs a question, and its edges are not yet listed."""
        graph = self.graph
        return (graph.answer[subtables] == NO_ANSWER) & (graph.first[subtables] == UNLISTED)

    def rows_of(self, subtable: int) -> Words:
        rows = self.literals.all_rows
        while subtable != ROOT:
            rows = rows & self.literals.rows[self.graph.entry[subtable]]
            subtable = self.graph.parent[subtable]
        return rows

    def answer_of(self, rows: Integers) -> Integers:
        """For each row, the index of an answer that will do."""
        inputs = self._inputs
        return inputs.answers[inputs.first_answer[inputs.labels[rows]]]

    def as_leaf(self, subtable: int) -> tuple[int, int]:
        """A subtable's answer and errors as a leaf. NO_ANSWER if it may be none."""
        if not self._tally:
            return int(self.graph.answer[subtable]), 0
        own_leaf = self.graph.own_leaf[subtable]
        return int(own_leaf[ANSWER]), int(own_leaf[ERRORS])

    def lone_leaf(self) -> Tree | None:
        """The tree without a question, if the whole listing may be a leaf."""
        answer, _ = self.as_leaf(ROOT)
        features = self.listing.features
        return None if answer == NO_ANSWER else Tree(features, (Leaf(self.answers[answer]),), (0,))

    def tree(self, packed: Packed, *, is_final: bool = True) -> Tree:
        return packed_tree(self.listing, self.answers, packed, self.deadline, is_final=is_final)

    def _require_memory(self, total: int) -> None:
        if total > self._memory_bytes:
            raise OutOfRoom

    def _tally_new(self, subtables: Integers, levels_left: Exact) -> None:
        if self._tally:
            arrays = self.literals, self.graph, subtables
            self._tally.fill(*arrays, self.deadline, is_last_level=levels_left < 1)

    def _literals(self, priced: bool) -> Literals:
        listing, features = self.listing, self.listing.features
        feature_of = [feature for feature, _ in listing.questions]
        first = first_literals(features)
        branches = np.diff(first)
        count, row_words = int(first[-1]), words_for(len(listing))
        literal_words = words_for(count) if words_for(count) <= row_words + LITERAL_KEY_BONUS else 0
        self._require_memory(8 * (count * row_words + 2 * len(listing) * literal_words))
        rows = np.zeros((count, row_words), np.int64)
        of_row = np.zeros((literal_words, len(listing)), np.int64)
        row = np.arange(len(listing))
        row_word, row_bit = row >> 6, 1 << (row & 63)
        for question in range(len(branches)):
            self.deadline.check()
            held = first[question] + listing.replies(question)
            np.add.at(rows.ravel(), held * row_words + row_word, row_bit)
            if literal_words:
                of_row.ravel()[(held >> 6) * len(listing) + row] |= 1 << (held & 63)
        asked_again = np.array([priced and f.may_be_free_again for f in features], bool)
        payers = np.array([f.paid_as or f.name for f in features], object)
        bit = np.full(len(features), -1)
        bit[asked_again] = np.unique(payers[asked_again], return_inverse=True)[1]
        bit[asked_again] += 64 * (literal_words or row_words)
        marks = Marks.of(features, priced=priced)
        sets, needs, opens = (
            as_word_rows(masks, -(-len(marks.prices) // 64))[feature_of]
            for masks in (marks.sets, marks.needs, marks.opens)
        )
        return Literals(
            question=np.repeat(np.arange(len(branches), dtype=np.int32), branches),
            first=first,
            feature=np.array(feature_of, np.int64),
            paid_bit=bit[feature_of],
            omits_edges=bool(asked_again.any() or marks.prices)
            or any(f.is_number for f in features),
            sets=sets,
            needs=needs,
            opens=opens,
            ordered=np.flatnonzero((needs | opens).any(1)),
            rows=rows,
            all_rows=pack(np.ones(len(listing), np.bool_)),
            of_row=of_row,
        )

    def _root_and_leaves(self, key_words: int) -> SubtableGraph:
        inputs, rows, of_row = self._inputs, len(self.listing), self.literals.of_row
        count = FIRST_LEAF + len(self.listing.choices)
        self._require_memory(16 * count * key_words)
        common = self.listing.common_answers(np.arange(rows))
        keys = list(map(answer_key, self.answers if common else ()))
        root_answer = keys.index(answer_key(common[0])) if common else NO_ANSWER
        graph = SubtableGraph(
            keys=np.zeros((count, key_words), np.int64),
            splitting=np.zeros((count, len(of_row)), np.int64),
            parent=np.zeros(count, np.int32),
            entry=np.zeros(count, np.int32),
            size=np.zeros(count, np.int32),
            weight=np.zeros(count, np.int64),
            answer=np.append(root_answer, inputs.answers[inputs.first_answer[:-1]]).astype(
                np.int32
            ),
            own_leaf=np.zeros((count, 2 if self._tally else 0), np.int64),
            first=np.full(count, UNLISTED),
            last=np.full(count, UNLISTED),
            literal=np.zeros(0, np.int32),
            child=np.zeros(0, np.int32),
        )
        if self._tally:
            graph.own_leaf[:, ANSWER] = graph.answer
        graph.size[ROOT], graph.weight[ROOT] = rows, inputs.weights.sum()
        # Nothing looks the root up, so its key is read only where it is the set of rows.
        graph.splitting[ROOT] = np.bitwise_or.reduce(of_row, 1) & ~np.bitwise_and.reduce(of_row, 1)
        if not len(of_row):
            graph.keys[ROOT, : words_for(rows)] = self.literals.all_rows
        return graph

    def _make_room(self) -> None:
        """Enlarges whichever part of the graph could not take one more subtable's children."""
        self.deadline.check()
        children = len(self.literals.question)
        edges = int(self._store.counts[EDGES])
        if len(self) + children > len(self.graph.size):
            fields = [name for name in SubtableGraph._fields if name not in ("literal", "child")]
            slot_bytes = 4 * self._store.slots.itemsize
            self._enlarge(fields, len(self), len(self) + children, slot_bytes + VALUE_BYTES)
            slots = np.full(2 ** (2 * len(self.graph.size) - 1).bit_length(), EMPTY_SLOT, np.int32)
            self._store = self._store._replace(slots=slots)
            first = FIRST_LEAF + len(self.listing.choices)
            rehash(self.graph.keys[: len(self)], first, slots)
        if edges + children > len(self.graph.child):
            self._enlarge(["literal", "child"], edges, edges + children, 0)

    def _enlarge(self, fields: list[str], used: int, needed: int, extra_bytes: int) -> None:
        arrays = (getattr(self.graph, name) for name in fields)
        entry_bytes = extra_bytes + sum(a.itemsize * prod(a.shape[1:]) for a in arrays)
        taken = self.nbytes + VALUE_BYTES * len(self.graph.size)
        spare = int(GRAPH_SHARE * self._memory_bytes) - taken
        # Half of what is spare stays for the other part of the graph.
        affordable = len(getattr(self.graph, fields[0])) + spare // 2 // entry_bytes
        length = min(max(4 * needed, BATCH), affordable)
        if length < needed + used // 16:
            raise OutOfRoom
        if extra_bytes and length > MOST_SUBTABLES:
            raise OutOfRoom(Stop.SIZE_LIMIT)
        for name in fields:
            larger = enlarged(getattr(self.graph, name), used, length)
            self.graph = self.graph._replace(**{name: larger})


def _most_depth(caps: Mapping[Cost, Exact], awaited: int) -> Exact:
    """Each question on a path has a branch with a leaf of its own, but for `awaited` of them."""
    depth, nodes, leaves = (caps.get(cost, INFINITE) for cost in SHAPE_COSTS)
    return min(depth, (nodes - 1 + awaited) // 2, leaves - 1 + awaited)


def enlarged(array: NDArray[Any], used: int, length: int) -> NDArray[Any]:
    """A longer array that starts with the first `used` entries of this one."""
    larger = np.empty((length, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def bytes_in(*groups: Iterable[object]) -> int:
    return sum(part.nbytes for group in groups for part in group if isinstance(part, np.ndarray))
