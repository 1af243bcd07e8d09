"""Sets up the workers of a job, and reads their trees."""

import threading
from math import comb
from typing import NamedTuple

import numpy as np

from exactree.engines.errors.binary import paths
from exactree.engines.errors.binary.bounds import MOST_QUESTIONS, MOST_WEIGHT
from exactree.engines.errors.binary.branching import explore
from exactree.engines.errors.binary.columns import Columns
from exactree.engines.errors.binary.entries import Entries, entries_of
from exactree.engines.errors.binary.space import CHOICE_COLUMNS, TURN, WIDTH, Space, Terms
from exactree.engines.errors.jobs import NONE, UNREACHED, Job, Sketch
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.kernels import Integers
from exactree.runtime.vectors import VECTOR_BYTES, aligned_zeros
from exactree_models.labelled_rows import LabelledRows

# Past this many questions a feature, on average, the search on sorted columns is quicker.
FEW_QUESTIONS = 16
# Each class has a weight for each row, and for each pair of questions.
MOST_CELLS = 2**25
FIRST_SLOTS = 2**12
# The steps that reading a tree may take after the deadline. It needs few, unless the cache is full.
GRACE = 2000


def suits(table: LabelledRows) -> bool:
    """Whether a table whose questions all have two branches has few enough of them."""
    count = sum(max(0, feature.size - 1) for feature in table.features)
    is_few = count <= min(MOST_QUESTIONS, FEW_QUESTIONS * len(table.features))
    is_small = len(table.classes) * (count**2 + len(table)) <= MOST_CELLS
    return is_few and is_small and table.weights.sum() < MOST_WEIGHT


class _Shared(NamedTuple):
    """What the workers of one job have in common."""

    job: Job
    entries: Entries
    terms: Terms
    #: For each level, how many sizes it tells apart.
    widths: list[int]
    paths: paths.Paths
    below: Integers
    first_below: Integers
    claims: Integers


class BinarySearch:
    def __init__(self, table: LabelledRows, least_rows: int, budget: Budget) -> None:
        self._table, self._least_rows, self._budget = table, least_rows, budget
        questions = [
            (index, code)
            for index, feature in enumerate(table.features)
            for code in range((feature.intervals or feature.size) - 1)
        ]
        self._questions = np.array(questions, np.int64).reshape(-1, 2)
        self._shared: _Shared | None = None
        self._lock = threading.Lock()

    def solve(self, job: Job, worker: int, /) -> list[Sketch]:
        with self._lock:
            if self._shared is None or self._shared.job is not job:
                self._shared = self._prepared(job)
            shared = self._shared
        if shared.terms.depth == 0 or shared.terms.classes < 2:
            return [np.array([[NONE, NONE]])]
        space = _new_space(shared, self._budget.deadline.flag)
        wanted = np.flatnonzero(shared.first_below > 0)
        explore(space, 0, 0, 0, 0)
        best = [size for size in wanted if space.costs[0, size] <= shared.below[size]]
        sketches = []
        for choice in dict.fromkeys(map(tuple, space.choices[0, best].tolist())):
            nodes: list[tuple[int, int]] = []
            if self._read(space, 0, choice, nodes):
                sketches.append(np.array(nodes))
        return sketches

    def _read(
        self, space: Space, level: int, choice: tuple[int, ...], nodes: list[tuple[int, int]]
    ) -> bool:
        """Appends a node's tree, unless the deadline prevents it.

        Only costs are kept, so each branch is searched again until it reaches its known cost.
        """
        question, *branches = choice
        if question == NONE:
            nodes.append((NONE, NONE))
            return True
        feature, cut = self._questions[space.columns.questions[level, question]]
        nodes.append((feature, cut if self._table.features[feature].is_number else NONE))
        for side, (size, cost) in enumerate((branches[:2], branches[2:])):
            is_leaf = size == 0 and space.terms.question_size
            if is_leaf or level + 1 == space.terms.depth:
                nodes.append((NONE, NONE))
                continue
            space.below[level + 1] = 0
            space.below[level + 1, size], space.floors[level + 1, size] = cost + 1, cost
            explore(space, level + 1, question, side, GRACE)
            choice = space.choices[level + 1, size].tolist()
            if space.costs[level + 1, size] > cost or not self._read(
                space, level + 1, choice, nodes
            ):
                return False
        return True

    def _prepared(self, job: Job) -> _Shared:
        if self._shared and self._shared.job.rows is job.rows:
            entries = self._shared.entries
        else:
            entries = entries_of(self._table, job.rows, self._questions, self._least_rows > 1)
        self._shared = None  # Frees the last job's cache.
        count, classes = len(self._questions), len(entries.starts) - 3
        depth, prices = min(job.depth, count), job.prices
        is_sized = len(job.below) > 1
        if is_sized:
            # A tree with q questions has q + 1 leaves, and 2q + 1 nodes.
            sizes = np.arange(1, len(job.below))
            below = np.zeros(min(2**depth, len(sizes)), np.int64)
            questions = (sizes - 1) >> job.counts_nodes
            np.maximum.at(below, np.minimum(questions, len(below) - 1), job.below[1:])
            width = 1 + int(np.flatnonzero(below).max(initial=0))
            depth, below = min(depth, width - 1), below[:width]
            widths = [min(width - level, 2 ** (depth - level)) for level in range(depth + 1)]
        else:
            below, widths = job.below - prices.leaf, [1] * (depth + 1)
        terms = Terms(
            depth=depth,
            question_size=int(is_sized),
            error_price=prices.error * entries.unit,
            question_price=prices.leaf + prices.question,
            classes=classes,
            least_rows=min(self._least_rows, max(2, len(job.rows))),
            is_signed=int(classes == 2 and self._least_rows == 1),
        )
        held = job.workers * _space_bytes(entries, terms, widths[0])
        if held > self._budget.memory:
            raise OutOfRoom
        cache = _new_paths(count, widths, min(self._budget.memory - held, 2**36))
        claims = np.zeros(count, np.int64)
        return _Shared(job, entries, terms, widths, cache, below, below.copy(), claims)


def _new_paths(questions: int, widths: list[int], memory: float) -> paths.Paths:
    """Memory is only touched as the tables grow into it."""
    branch_bits = (2 * questions + 1).bit_length()
    # The last two levels are quicker to work out than to look up. A key must fit a word.
    levels = range(1, min(len(widths) - 2, 63 // branch_bits + 1))
    tables, words = aligned_zeros((len(widths), paths.TABLE_COLUMNS), np.int64), 0
    for level in levels:
        room = (memory / 8 - words) / (levels.stop - level) / (1 + widths[level])
        slots = int(min(room, 8 * comb(questions, level) * 2**level, 2**32))
        if slots >= paths.BUCKET:
            slots = 1 << slots.bit_length() - 1
            tables[level, : paths.SLOTS + 1] = words, widths[level], slots, min(slots, FIRST_SLOTS)
            words += slots * (1 + widths[level])
    return paths.Paths(aligned_zeros(words, np.int64), tables, branch_bits)


def _pitch(entries: Entries) -> int:
    """The questions, filled up to whole vectors."""
    lanes = VECTOR_BYTES // entries.bits.itemsize
    return int(-(-entries.bits.shape[1] // lanes) * lanes)


def _sheet_entries(entries: Entries, terms: Terms) -> int:
    return (1 if terms.is_signed else terms.classes + 1) * (2 + _pitch(entries)) * _pitch(entries)


def _space_bytes(entries: Entries, terms: Terms, width: int) -> int:
    pitch, (words, _), lane = _pitch(entries), entries.bits.shape, entries.bits.itemsize
    each_level = words * (pitch * lane + 16) + 8 * (pitch + 8) * (4 * width + 16)
    picks, sheets = words * 8 * lane * (8 + lane), 2 * _sheet_entries(entries, terms) * lane
    return int((terms.depth + 2) * each_level + picks + sheets)


def _new_space(shared: _Shared, flag: Integers) -> Space:
    entries, terms = shared.entries, shared.terms
    (words, count), lane = entries.bits.shape, entries.bits.dtype
    levels, width, pitch = terms.depth + 1, shared.widths[0], _pitch(entries)
    line = pitch + VECTOR_BYTES // 8  # One more vector follows the questions.

    def zeros(*shape: int) -> Integers:
        return np.zeros(shape, np.int64)

    columns = Columns(
        bits=aligned_zeros((levels, words, pitch), lane),
        used=zeros(levels, words),
        weights=zeros(levels, words),
        starts=zeros(levels, len(entries.starts)),
        questions=zeros(levels, count),
        counts=zeros(levels),
        picked_words=zeros(words * 8 * lane.itemsize),
        picked_bits=np.zeros(words * 8 * lane.itemsize, lane),
        factors=np.zeros(words, lane),
        hashes=zeros(line),
        seen=zeros(2 << count.bit_length()),
    )
    columns.bits[0, :, :count], columns.used[0] = entries.bits, entries.used
    columns.weights[0], columns.starts[0] = entries.weights, entries.starts
    columns.questions[0], columns.counts[0] = np.arange(count), count
    space = Space(
        terms=terms,
        columns=columns,
        paths=shared.paths,
        frames=zeros(levels, TURN + 1),
        below=zeros(levels, width),
        floors=zeros(levels, width),
        costs=np.full((levels, width), UNREACHED),
        choices=zeros(levels, width, CHOICE_COLUMNS),
        lows=zeros(levels, 2, width, line),
        highs=zeros(levels, 2, width, line),
        weights=zeros(levels, 2, line),
        doomed=zeros(levels, 2, line),
        ranks=zeros(levels, line),
        node_sheets=aligned_zeros(_sheet_entries(entries, terms), lane),
        child_sheets=aligned_zeros(_sheet_entries(entries, terms), lane),
        counted=zeros(1),
        keys=zeros(2, line),
        merits=aligned_zeros((4, line), np.int64),
        line=zeros(line),
        values=zeros(width),
        shared_below=shared.below,
        claims=shared.claims,
        flag=flag,
    )
    space.frames[:, WIDTH], space.below[0] = shared.widths, shared.below
    return space
