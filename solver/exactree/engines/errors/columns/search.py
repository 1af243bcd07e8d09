"""Sorts a job's rows, makes room for the kernels, and reads their trees."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.engines.errors import drafts
from exactree.engines.errors.columns import bisection, intervals
from exactree.engines.errors.columns.core import Core
from exactree.engines.errors.columns.depth_two import Batch
from exactree.engines.errors.columns.fronts import BEST_STUMP, CUT_BITS, LEAF, WHOLE, Trees
from exactree.engines.errors.columns.nodes import CODE_SHIFT, MIXED, STATE, Agenda, Node, Terms
from exactree.engines.errors.columns.stumps import CHUNK, Lanes, best_cut
from exactree.engines.errors.drafts import Draft, Rows
from exactree.engines.errors.jobs import UNREACHED, Job, Room
from exactree.engines.implied_bounds import widest_question
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Stop
from exactree.runtime.kernels import Integers
from exactree.runtime.vectors import VECTOR_BYTES
from exactree_models.labelled_rows import LabelledRows

#: How long a worker waits for the others to open intervals.
IDLE_SECONDS = 0.0005
MOST_LANES = 32
# The bound by classes looks at all of them once for each leaf, so it is for small trees.
MOST_ANSWERS = 64
# A core repays its making on so many rows, where at most this share of the weight may be wrong.
FEWEST_ROWS_FOR_CORE, MOST_ERRORS_FOR_CORE = 1000, 1 / 8
ROWS_PER_FIRST_CORE_ROW = 50


class JobSetup(NamedTuple):
    """What the workers of a job share."""

    terms: Terms
    depth: int
    #: The most nodes of a tree.
    nodes: int
    cutoff: Integers
    agenda: Agenda
    #: What `Core.codes` is.
    codes: NDArray[np.int32]


class SortedSearch:
    def __init__(self, table: LabelledRows, rows: Rows, least_rows: int, budget: Budget) -> None:
        self._table, self.rows, self._least_rows = table, rows, least_rows
        features, self._flag, room = table.features, budget.deadline.flag, Room(budget.memory)
        # A category of two values is asked like a number with one cut.
        counts = [2 if not f.is_number and f.size == 2 else f.intervals for f in features]
        self._asked = [at for at, f in enumerate(features) if f.size > 1 and f.intervals != 1]
        self._intervals = np.array([counts[at] for at in self._asked], np.int64)
        self._branches = widest_question(features)
        self._by_class = rows = rows[np.argsort(table.labels[rows], kind="stable")]
        self._labels = np.unique(table.labels[rows], return_inverse=True)[1].astype(np.int32)
        self._weights = table.weights[rows]
        self._columns = room.zeros(len(self._asked) + 1, len(rows))
        self._columns[-1] = np.arange(len(rows))
        for column, feature in zip(self._columns, self._asked, strict=False):
            if self._flag[0]:  # The kernels will not read the columns.
                break
            column[:] = _entries(table.codes[feature][rows], self._labels)
        self._memory = room.left

    def workers(self, job: Job, /) -> list[Callable[[], list[Draft]]]:
        room = Room(self._memory)
        setup = self._set_up(job, room)
        terms, depth = setup.terms, setup.depth
        workers: list[Callable[[], list[Draft]]] = []
        for worker in range(job.workers):
            root = _nodes(setup, room, (), 0)
            root = root._replace(columns=self._columns, cutoff=setup.cutoff)
            root.state["depth"], root.state["least_rows"] = depth, self._least_rows
            # Copying a branch's rows writes one entry too many.
            stack = _nodes(setup, room, (max(1, depth - 2),), (len(self.rows) + 1) * (depth > 2))
            arrays = _lanes(terms, room), _batch(setup, room), _core(setup, room), root, stack
            search = partial(bisection.search, terms, *arrays, worker, job.workers)
            workers.append(partial(self._solve, search, root, stack))
        return workers

    def _solve(self, search: Callable[[bool], bool], root: Node, stack: Node) -> list[Draft]:
        is_open = search(True)
        while is_open:
            time.sleep(IDLE_SECONDS)
            is_open = search(False)
        if any(node.agenda.tally[..., intervals.OVERFLOWED].any() for node in (root, stack)):
            raise OutOfRoom(Stop.SIZE_LIMIT)
        found = root.best.nodes[root.best.costs < UNREACHED].tolist()
        return [self._read(iter(tree[1:]), self.rows) for tree in found]

    def _set_up(self, job: Job, room: Room) -> JobSetup:
        count, classes = len(self.rows), int(self._labels[-1]) + 1
        is_sized = len(job.below) > 1
        width = int(np.flatnonzero(job.below)[-1]) + 1
        depth = min(job.depth, count - 1) if self._asked else 0
        leaf_size, question_size = int(is_sized), int(is_sized and job.counts_nodes)
        if is_sized:
            depth = max(0, min(depth, (width - 2) // (1 + question_size)))
        sizes, nodes = [leaf_size], 1
        for _ in range(depth):
            sizes.append(min(width, question_size + self._branches * sizes[-1]))
            nodes = min(1 + self._branches * nodes, 2 * (width if is_sized else count))
        leaves = [self._branches**each for each in range(depth + 1)]
        # A new row goes to a leaf, or at a question with more than two branches it needs a new one.
        row_cost = max(1, int(self._weights.max()) * job.prices.error)
        if self._branches > 2:
            row_cost = 8 * UNREACHED if is_sized else max(row_cost, job.prices.leaf)
        terms = Terms(
            labels=self._labels,
            weights=self._weights,
            intervals=self._intervals,
            widths=np.minimum(np.array(sizes) + 1, width),
            answers=np.array([n if n < min(classes, MOST_ANSWERS) else 0 for n in leaves]),
            flag=self._flag,
            first_class_rows=int(np.searchsorted(self._labels, 1)),
            error_price=int(job.prices.error),
            leaf_price=int(job.prices.leaf),
            question_price=int(job.prices.question),
            leaf_size=leaf_size,
            question_size=question_size,
            row_cost=row_cost,
        )
        # A tree that is wanted at one size is wanted at all smaller ones.
        cutoff = np.maximum.accumulate(job.below[:width][::-1])
        cutoff = np.minimum(cutoff[::-1], UNREACHED)
        has_core = depth > 2 and self._suits_core(int(cutoff[0]) / job.prices.error)
        codes = room.zeros(len(self._asked), count * has_core, dtype=np.int32)
        if has_core:
            codes[:] = self._table.codes[self._asked].take(self._by_class, axis=1)
        agenda = _agenda(terms, width, room, (), job.workers)
        return JobSetup(terms, depth, nodes, cutoff, agenda, codes)

    def _suits_core(self, errors: float) -> bool:
        """Only trees with no rule for their leaves show which rows a core lacks."""
        is_plain = self._branches == 2 and self._least_rows == 1
        is_large = len(self.rows) >= FEWEST_ROWS_FOR_CORE
        return is_plain and is_large and errors <= MOST_ERRORS_FOR_CORE * int(self._weights.sum())

    def _read(self, nodes: Iterator[int], rows: Rows) -> Draft:
        """The kernels' tree, with its stumps spelled out."""
        if (node := next(nodes)) == LEAF:
            return drafts.leaf(self._table, rows)
        at, cut = divmod(node, 2**CUT_BITS)
        feature, is_stump = self._asked[at], cut > WHOLE
        if is_stump and self._table.features[feature].is_number:
            cut = self._stump_cut(feature, rows, cut)
        below = partial(drafts.leaf, self._table) if is_stump else partial(self._read, nodes)
        children = [(branch, below(part)) for branch, part in self._table.parts(feature, cut, rows)]
        return drafts.fork(rows, feature, cut, children)

    def _stump_cut(self, feature: int, rows: Rows, kind: int) -> int:
        table, count = self._table, self._table.features[feature].intervals
        codes = table.codes[feature][rows].astype(np.int64)
        column = np.sort((codes << CODE_SHIFT | rows)[codes < count])
        if kind == BEST_STUMP:
            room = np.zeros(len(table.classes), np.int64), np.empty_like(column)
            if (cut := best_cut(table.labels, table.weights, column, self._least_rows, *room)) >= 0:
                return cut
        # Only the missing numbers are set apart.
        return 0 if codes.min() > 0 else count - 2


def _entries(codes: NDArray[np.int32], labels: NDArray[np.int32]) -> Integers:
    """A column, from rows that are in the order of their classes."""
    some_label = np.empty(codes.max() + 1, np.int32)
    some_label[codes] = labels
    tags = np.arange(len(some_label)) << CODE_SHIFT
    tags[codes[labels != some_label[codes]]] |= MIXED
    return np.sort(tags[codes] | np.arange(len(codes)))


def _agenda(terms: Terms, width: int, room: Room, levels: tuple[int, ...], workers: int) -> Agenda:
    features, count = len(terms.intervals), len(terms.labels)
    crowd = intervals.CROWD + 2 * max(MOST_LANES, workers) * count.bit_length()
    size = 2 * features + min(crowd, 2 * int(np.minimum(terms.intervals, count).sum()))
    heap = room.zeros(*levels, size)
    heap[:] = np.arange(size)
    slots = room.zeros(*levels, size, intervals.FRONTS + 4 * width)
    tally = room.zeros(*levels, intervals.TALLIES)
    return Agenda(slots, heap, tally, room.zeros(*levels, features, width))


def _nodes(setup: JobSetup, room: Room, levels: tuple[int, ...], rows: int) -> Node:
    terms, width = setup.terms, len(setup.cutoff)

    def trees() -> Trees:
        return Trees(room.zeros(*levels, width), room.zeros(*levels, width, setup.nodes + 1))

    return Node(
        room.zeros(*levels, len(terms.intervals) + 1, rows),
        room.zeros(*levels, 1, dtype=STATE),
        room.zeros(*levels, width),
        room.zeros(*levels, width),
        trees(),
        trees(),
        _agenda(terms, width, room, levels, 1) if levels else setup.agenda,
        room.zeros(*levels, intervals.FRONTS + 4 * width),
        room.zeros(*levels, bisection.WORKING_FRONTS, width),
    )


def _lanes(terms: Terms, room: Room) -> Lanes:
    features, count, classes = len(terms.intervals), len(terms.labels), int(terms.labels[-1]) + 1
    largest = max(int(terms.weights.sum()), count, features)
    lane = next(kind for kind in (np.int16, np.int32, np.int64) if largest <= np.iinfo(kind).max)
    weights = terms.weights.astype(lane)
    per_vector = VECTOR_BYTES // weights.itemsize
    return Lanes(
        room.zeros(count, dtype=np.int32),
        weights,
        np.where(terms.labels == 0, weights, np.negative(weights)) if classes == 2 else weights[:0],
        room.zeros(features, count, dtype=np.uint8),
        room.zeros(features, count, dtype=np.int32),
        room.vectors((CHUNK + 1) * per_vector, dtype=lane),
        room.vectors(4 * classes * per_vector, dtype=lane),
        room.vectors(3 * per_vector, dtype=lane),
        room.zeros(count + 1, dtype=np.int32),
        room.zeros(classes),
    )


def _core(setup: JobSetup, room: Room) -> Core:
    count = setup.codes.shape[1]
    core = Core(
        codes=setup.codes,
        holds=room.zeros(count, dtype=np.uint8),
        rows=room.zeros(count, dtype=np.int32),
        ends=room.zeros(setup.depth),
        marks=room.zeros(count, dtype=np.uint8),
        column=room.zeros(count),
        tally=room.zeros(int(setup.terms.labels[-1]) + 1),
        rights=room.zeros(count),
    )
    core.holds[::ROWS_PER_FIRST_CORE_ROW] = 1
    return core


def _batch(setup: JobSetup, room: Room) -> Batch:
    width = len(setup.cutoff)

    def stumps(count: int) -> Trees:
        nodes = room.zeros(count, width, 2)
        nodes[..., 0] = 1
        return Trees(room.zeros(count, width), nodes)

    return Batch(
        room.zeros(MOST_LANES, 3),
        stumps(2 * MOST_LANES),
        stumps(2 * MOST_LANES),
        room.zeros(MOST_LANES, intervals.FRONTS + 4 * width),
        room.zeros(MOST_LANES + 1, 3),
        stumps(len(setup.terms.intervals)),
    )
