"""Sets up the workers of a job, and reads their trees."""

from collections.abc import Callable
from functools import partial
from math import comb

import numpy as np

from exactree.engines.errors import drafts
from exactree.engines.errors.binary import paths
from exactree.engines.errors.binary.bounds import MOST_QUESTIONS, MOST_WEIGHT
from exactree.engines.errors.binary.branching import explore
from exactree.engines.errors.binary.columns import Columns
from exactree.engines.errors.binary.entries import Entries, entries_of
from exactree.engines.errors.binary.space import CHOICE_COLUMNS, TURN, WIDTH, Space, Terms
from exactree.engines.errors.drafts import Draft, Rows
from exactree.engines.errors.jobs import NONE, UNREACHED, Job, Room
from exactree.runtime.budget import Budget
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


class BinarySearch:
    def __init__(self, table: LabelledRows, rows: Rows, least_rows: int, budget: Budget) -> None:
        self._table, self.rows, self._least_rows, self._budget = table, rows, least_rows, budget
        questions = [
            (index, code)
            for index, feature in enumerate(table.features)
            for code in range((feature.intervals or feature.size) - 1)
        ]
        self._questions = np.array(questions, np.int64).reshape(-1, 2)
        self._entries = entries_of(table, rows, self._questions, least_rows > 1)

    def workers(self, job: Job, /) -> list[Callable[[], list[Draft]]]:
        count, classes = len(self._questions), len(self._entries.starts) - 3
        below, widths = _sizes(job, min(job.depth, count))
        terms = Terms(
            depth=len(widths) - 1,
            question_size=int(len(job.below) > 1),
            error_price=job.prices.error * self._entries.unit,
            question_price=job.prices.leaf + job.prices.question,
            classes=classes,
            least_rows=min(self._least_rows, max(2, len(self.rows))),
            is_signed=int(classes == 2 and self._least_rows == 1),
        )
        if terms.depth == 0 or classes < 2:
            return [lambda: [drafts.leaf(self._table, self.rows)]]
        room, claims = Room(self._budget.memory), np.zeros(count, np.int64)
        shared = below, claims, self._budget.deadline.flag
        spaces = [
            _new_space(self._entries, terms, widths, room, *shared) for _ in range(job.workers)
        ]
        cache = _new_paths(count, widths, min(room.left, 2**36))
        wanted = np.flatnonzero(below > 0)
        return [partial(self._solve, space._replace(paths=cache), wanted) for space in spaces]

    def _solve(self, space: Space, wanted: Integers) -> list[Draft]:
        explore(space, 0, 0, 0, 0)
        best = [size for size in wanted if space.costs[0, size] <= space.shared_below[size]]
        choices = dict.fromkeys(map(tuple, space.choices[0, best].tolist()))
        return [draft for choice in choices if (draft := self._read(space, 0, choice, self.rows))]

    def _read(self, space: Space, level: int, choice: tuple[int, ...], rows: Rows) -> Draft | None:
        """A node's tree, unless the deadline prevents it.

        Only costs are kept, so each branch is searched again until it reaches its known cost.
        """
        question, *branches = choice
        if question == NONE:
            return drafts.leaf(self._table, rows)
        feature, cut = self._questions[space.columns.questions[level, question]].tolist()
        children = []
        for side, part in self._table.parts(feature, cut, rows):
            size, cost = branches[2 * side : 2 * side + 2]
            is_leaf = size == 0 and space.terms.question_size
            if is_leaf or level + 1 == space.terms.depth:
                children.append((side, drafts.leaf(self._table, part)))
                continue
            space.below[level + 1] = 0
            space.below[level + 1, size], space.floors[level + 1, size] = cost + 1, cost
            explore(space, level + 1, question, side, GRACE)
            if space.costs[level + 1, size] > cost:
                return None
            child = self._read(space, level + 1, space.choices[level + 1, size].tolist(), part)
            if child is None:
                return None
            children.append((side, child))
        return drafts.fork(rows, feature, cut, children)


def _sizes(job: Job, depth: int) -> tuple[Integers, list[int]]:
    """The root's `below` by questions, and for each level how many sizes it tells apart."""
    if len(job.below) == 1:
        # Each question pays for the leaf that it adds, which leaves the first one.
        return job.below - job.prices.leaf, [1] * (depth + 1)
    # A tree with q questions has q + 1 leaves, and 2q + 1 nodes.
    sizes = np.arange(1, len(job.below))
    below = np.zeros(min(2**depth, len(sizes)), np.int64)
    questions = (sizes - 1) >> job.counts_nodes
    np.maximum.at(below, np.minimum(questions, len(below) - 1), job.below[1:])
    width = 1 + int(np.flatnonzero(below).max(initial=0))
    depth = min(depth, width - 1)
    return below[:width], [min(width - level, 2 ** (depth - level)) for level in range(depth + 1)]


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


def _new_space(
    entries: Entries,
    terms: Terms,
    widths: list[int],
    room: Room,
    below: Integers,
    claims: Integers,
    flag: Integers,
) -> Space:
    """It has no cache yet, since that gets the memory which the workers leave."""
    (words, count), lane = entries.bits.shape, entries.bits.dtype
    levels, width, lanes = terms.depth + 1, widths[0], VECTOR_BYTES // lane.itemsize
    pitch = -(-count // lanes) * lanes  # The questions, filled up to whole vectors.
    line = pitch + VECTOR_BYTES // 8  # One more vector follows the questions.
    sheets = (1 if terms.is_signed else terms.classes + 1) * (2 + pitch) * pitch
    zeros = room.zeros
    columns = Columns(
        bits=room.vectors(levels, words, pitch, dtype=lane),
        used=zeros(levels, words),
        weights=zeros(levels, words),
        starts=zeros(levels, len(entries.starts)),
        questions=zeros(levels, count),
        counts=zeros(levels),
        picked_words=zeros(words * 8 * lane.itemsize),
        picked_bits=zeros(words * 8 * lane.itemsize, dtype=lane),
        factors=zeros(words, dtype=lane),
        hashes=zeros(line),
        seen=zeros(2 << count.bit_length()),
    )
    columns.bits[0, :, :count], columns.used[0] = entries.bits, entries.used
    columns.weights[0], columns.starts[0] = entries.weights, entries.starts
    columns.questions[0], columns.counts[0] = np.arange(count), count
    space = Space(
        terms=terms,
        columns=columns,
        paths=paths.Paths(zeros(0), zeros(levels, paths.TABLE_COLUMNS), 0),
        frames=zeros(levels, TURN + 1),
        below=zeros(levels, width),
        floors=zeros(levels, width),
        costs=zeros(levels, width) + UNREACHED,
        choices=zeros(levels, width, CHOICE_COLUMNS),
        lows=zeros(levels, 2, width, line),
        highs=zeros(levels, 2, width, line),
        weights=zeros(levels, 2, line),
        doomed=zeros(levels, 2, line),
        ranks=zeros(levels, line),
        node_sheets=room.vectors(sheets, dtype=lane),
        child_sheets=room.vectors(sheets, dtype=lane),
        counted=zeros(1),
        keys=zeros(2, line),
        merits=room.vectors(4, line),
        line=zeros(line),
        values=zeros(width),
        shared_below=below,
        claims=claims,
        flag=flag,
    )
    space.frames[:, WIDTH], space.below[0] = widths, below
    return space
