"""Sorts a job's rows, makes room for the kernels, and reads their trees."""

import math
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from exactree.engines.errors.columns import bisection, intervals
from exactree.engines.errors.columns.depth_two import Batch
from exactree.engines.errors.columns.fronts import CUT_BITS, LEAF, MISSING_STUMP, WHOLE, Trees
from exactree.engines.errors.columns.nodes import CODE_SHIFT, MIXED, STATE, Agenda, Node, Task
from exactree.engines.errors.columns.stumps import CHUNK, Lanes
from exactree.engines.errors.jobs import NONE, UNREACHED, Job, Sketch
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import Stop
from exactree.runtime.kernels import Integers
from exactree.runtime.vectors import VECTOR_BYTES, aligned_zeros
from exactree_models.labelled_rows import LabelledRows

#: How long a worker waits for the others to open intervals.
IDLE_SECONDS = 0.0005
MOST_LANES = 32


class Room:
    """Makes arrays, and raises `OutOfRoom` before they pass a number of bytes."""

    def __init__(self, size: float) -> None:
        self.left = size

    def zeros(self, *shape: int, dtype: DTypeLike = np.int64) -> NDArray[Any]:
        self.left -= math.prod(shape) * np.dtype(dtype).itemsize
        if self.left < 0:
            raise OutOfRoom
        return np.zeros(shape, dtype)


class Setting(NamedTuple):
    """What the workers of a job share."""

    job: Job
    task: Task
    depth: int
    #: The most nodes of a tree.
    nodes: int
    columns: Integers
    cutoff: Integers
    agenda: Agenda
    #: The bytes that each worker may use.
    memory: float


class SortedSearch:
    def __init__(self, table: LabelledRows, least_rows: int, budget: Budget) -> None:
        self._table, self._least_rows, self._budget = table, least_rows, budget
        features = table.features
        # A category of two values is asked like a number with one cut.
        counts = [2 if not f.is_number and f.size == 2 else f.intervals for f in features]
        self._asked = [at for at, f in enumerate(features) if f.size > 1 and f.intervals != 1]
        self._intervals = np.array([counts[at] for at in self._asked], np.int64)
        self._branches = max(
            (2 + len(f.values) if f.is_number else f.size for f in features), default=2
        )
        self._lock = threading.Lock()
        self._setting: Setting | None = None

    def solve(self, job: Job, worker: int, /) -> list[Sketch]:
        if not job.below.any():
            return []
        with self._lock:
            if self._setting is None or self._setting.job is not job:
                self._setting = None  # Frees the last job's columns first.
                self._setting = self._prepare(job)
            setting = self._setting
        task, count, room = setting.task, len(job.rows), Room(setting.memory)
        root = _nodes(setting, room, (), 0)._replace(
            columns=setting.columns, cutoff=setting.cutoff, agenda=setting.agenda
        )
        root.state["depth"], root.state["least_rows"] = setting.depth, self._least_rows
        # Copying a branch's rows writes one entry too many.
        stack = _nodes(
            setting, room, (max(1, setting.depth - 2),), (count + 1) * (setting.depth > 2)
        )
        class_weights = room.zeros(int(task.labels.max()) + 1)
        lanes, batch = _lanes(task, len(class_weights), room), _batch(setting, room)
        arguments = task, lanes, batch, root, stack, class_weights, worker, job.workers
        is_open = bisection.search(*arguments, True)
        while is_open:
            time.sleep(IDLE_SECONDS)
            is_open = bisection.search(*arguments, False)
        if any(node.agenda.tally[..., intervals.OVERFLOWED].any() for node in (root, stack)):
            raise OutOfRoom(Stop.SIZE_LIMIT)
        found = root.best.nodes[root.best.costs < UNREACHED].tolist()
        return [np.array([*self._read(iter(tree[1:]), job.rows)], np.int64) for tree in found]

    def _prepare(self, job: Job) -> Setting:
        table, count, room = self._table, len(job.rows), Room(self._budget.memory)
        labels = np.unique(table.labels[job.rows], return_inverse=True)[1].astype(np.int32)
        weights = table.weights[job.rows]
        columns = room.zeros(len(self._asked) + 1, count)
        columns[-1] = by_class = np.argsort(labels, kind="stable")
        rows = job.rows[by_class]
        for column, feature in zip(columns, self._asked, strict=False):
            if self._budget.deadline.flag[0]:  # The kernels will not read the columns.
                break
            column[:] = _entries(table.codes[feature, rows], by_class, labels)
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
        # A new row goes to a leaf, or at a question with more than two branches it needs a new one.
        row_cost = max(1, int(weights.max()) * job.prices.error)
        if self._branches > 2:
            row_cost = 8 * UNREACHED if is_sized else max(row_cost, job.prices.leaf)
        task = Task(
            labels,
            weights,
            self._intervals,
            np.minimum(np.array(sizes) + 1, width),
            self._budget.deadline.flag,
            int(job.prices.error),
            int(job.prices.leaf),
            int(job.prices.question),
            leaf_size,
            question_size,
            row_cost,
        )
        # A tree that is wanted at one size is wanted at all smaller ones.
        cutoff = np.maximum.accumulate(job.below[:width][::-1])
        cutoff = np.minimum(cutoff[::-1], UNREACHED)
        agenda = _agenda(task, width, room, (), job.workers)
        return Setting(job, task, depth, nodes, columns, cutoff, agenda, room.left / job.workers)

    def _read(self, nodes: Iterator[int], rows: NDArray[np.int32]) -> Iterator[tuple[int, int]]:
        """The sketch of the kernels' tree, with its stumps spelled out."""
        if (node := next(nodes)) == LEAF:
            yield NONE, NONE
            return
        at, cut = divmod(node, 2**CUT_BITS)
        feature, is_stump = self._asked[at], cut > WHOLE
        codes, count = self._table.codes[feature, rows], self._table.features[feature].intervals
        if count == 0:
            cut = NONE
        elif is_stump:
            present = codes < count
            cut = self._stump_cut(rows[present], codes[present], count, cut == MISSING_STUMP)
        yield feature, cut
        branches = np.where(codes < count, codes > cut, codes + 2)
        for branch in np.unique(branches):
            if is_stump:
                yield NONE, NONE
            else:
                yield from self._read(nodes, rows[branches == branch])

    def _stump_cut(
        self, rows: NDArray[np.int32], codes: NDArray[np.int32], count: int, is_outer: bool
    ) -> int:
        order = np.argsort(codes)
        rows, codes = rows[order], codes[order]
        ends = np.flatnonzero(np.diff(codes))
        ends = ends[np.minimum(ends + 1, len(rows) - ends - 1) >= self._least_rows]
        if is_outer or not len(ends):
            return 0 if codes[0] > 0 else count - 2
        labels, weights = self._table.labels[rows], self._table.weights[rows]
        left = right = np.zeros(len(ends), np.int64)
        for label in np.unique(labels):
            sums = np.cumsum(weights * (labels == label))
            left, right = np.maximum(left, sums[ends]), np.maximum(right, sums[-1] - sums[ends])
        return int(codes[ends[np.argmax(left + right)]])


def _entries(codes: NDArray[np.int32], rows: Integers, labels: NDArray[np.int32]) -> Integers:
    """A column, from rows that are in the order of their classes."""
    keys = np.sort(codes.astype(np.int64) << CODE_SHIFT | np.arange(len(rows)))
    sorted_codes, rows = keys >> CODE_SHIFT, rows[keys & (MIXED - 1)]
    is_mixed = np.zeros(sorted_codes[-1] + 1, np.bool_)
    is_mixed[sorted_codes[1:][(np.diff(sorted_codes) == 0) & (np.diff(labels[rows]) != 0)]] = True
    entries: Integers = sorted_codes << CODE_SHIFT | is_mixed[sorted_codes] * MIXED | rows
    return entries


def _agenda(task: Task, width: int, room: Room, levels: tuple[int, ...], workers: int) -> Agenda:
    features, count = len(task.intervals), len(task.labels)
    crowd = intervals.CROWD + 2 * max(MOST_LANES, workers) * count.bit_length()
    size = 2 * features + min(crowd, 2 * int(np.minimum(task.intervals, count).sum()))
    heap = room.zeros(*levels, size)
    heap[:] = np.arange(size)
    slots = room.zeros(*levels, size, intervals.FRONTS + 4 * width)
    tally = room.zeros(*levels, intervals.TALLIES)
    return Agenda(slots, heap, tally, room.zeros(*levels, features, width))


def _nodes(setting: Setting, room: Room, levels: tuple[int, ...], rows: int) -> Node:
    task, width = setting.task, len(setting.cutoff)

    def trees() -> Trees:
        return Trees(room.zeros(*levels, width), room.zeros(*levels, width, setting.nodes + 1))

    return Node(
        room.zeros(*levels, len(setting.columns), rows),
        room.zeros(*levels, 1, dtype=STATE),
        room.zeros(*levels, width),
        room.zeros(*levels, width),
        trees(),
        trees(),
        _agenda(task, width, room, levels, 1) if levels else setting.agenda,
        room.zeros(*levels, intervals.FRONTS + 4 * width),
        room.zeros(*levels, bisection.WORKING_FRONTS, width),
    )


def _lanes(task: Task, classes: int, room: Room) -> Lanes:
    features, count = len(task.intervals), len(task.labels)
    largest = max(int(task.weights.sum()), count, features)
    lane = next(kind for kind in (np.int16, np.int32, np.int64) if largest <= np.iinfo(kind).max)
    weights = task.weights.astype(lane)
    per_vector = VECTOR_BYTES // weights.itemsize
    return Lanes(
        room.zeros(count, dtype=np.int32),
        weights,
        np.where(task.labels == 0, weights, np.negative(weights)) if classes == 2 else weights[:0],
        room.zeros(features, count, dtype=np.uint8),
        room.zeros(features, count, dtype=np.int32),
        aligned_zeros((CHUNK + 1) * per_vector, lane),
        aligned_zeros(4 * classes * per_vector, lane),
        aligned_zeros(2 * per_vector, lane),
    )


def _batch(setting: Setting, room: Room) -> Batch:
    width = len(setting.cutoff)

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
        stumps(len(setting.task.intervals)),
    )
