"""A listing as boxes, with the threads that search them and the memory that they work in."""

from functools import partial

import numpy as np

from exactree.engines.plans import numbered_answers
from exactree.engines.witness.numbers import state
from exactree.engines.witness.numbers.search import attempt
from exactree.engines.witness.numbers.state import ROWS, BoxSearch, BoxStack, TieredBoxes
from exactree.runtime.bitsets import pack, words_for
from exactree.runtime.budget import Budget, OutOfRoom
from exactree.runtime.deadline import in_thread
from exactree.runtime.pointers import Matrix, Vector
from exactree.runtime.run import Run
from exactree.runtime.vectors import aligned_zeros
from exactree_models.listing import Listing

# A tier's words of 64 slots. Measured: a larger tier costs more to scan than its witnesses save.
FIRST_TIER_WORDS, MOST_TIER_WORDS = 8, 512
# The tiers that there are above the highest bound so far.
SPARE_TIERS = 24
SOLVED_PER_WORD = 32
# Less effort than this is over before a second thread would help.
SHARED_EFFORT = 2**19
ROOT = ((0, state.MOST_ROWS),)

# A branch's (side, limit).
Step = tuple[int, int]
Path = tuple[Step, ...]


class BoxWorkers:
    """Finds the least cost of a tree, where a leaf costs 1 and a question `node`."""

    def __init__(self, listing: Listing, node: int, run: Run) -> None:
        self._listing, self._node, self._run = listing, node, run
        features = listing.features
        arities = np.array([2 if feature.is_number else feature.size for feature in features])
        self._features = _distinct_features(listing)
        self._arities = arities[self._features]
        self._rank_of = [
            self._ranks(*each) for each in zip(self._features, self._arities, strict=True)
        ]
        sides, rows = 2 * len(self._features), np.argsort(listing.labels, kind="stable")
        self._labels = listing.labels[rows].astype(np.int64)
        boxes = np.zeros((len(rows), -(-sides // state.LANES) * state.LANES), np.int16)
        for at, feature in enumerate(self._features):
            boxes[:, 2 * at] = self._rank_of[at][listing.codes[rows, feature]]
        boxes[:, 1::2] = -boxes[:, ::2]
        self._searches: list[BoxSearch] = []
        self._allocate([boxes[:0], boxes], threads=1)

    def _ranks(self, feature: int, arity: int) -> Vector:
        """For each code, about how many rows lie below it. So a box's size counts rows."""
        size = self._listing.features[feature].size
        if arity > 2:
            return np.arange(size)
        counts = np.bincount(self._listing.codes[:, feature], minlength=size)
        return np.cumsum(counts) - counts // 2

    @property
    def bound(self) -> int:
        """The highest bound that a witness proves. The root has them all."""
        pool = self._searches[0].pool
        return int(np.flatnonzero(pool.ends > 64 * pool.starts[:-1])[-1])

    def plan_below(self, target: int, budget: Budget) -> tuple[Matrix, int] | None:
        """The best tree and its cost, if that is below `target`. It may raise `OutOfEffort`."""
        while (bound := self.bound) < target:
            step = min(target, bound + SPARE_TIERS // 2)
            cost, first = self._least(ROOT, step, budget)
            if cost < step:
                return self._plan(cost, first), cost
        return None

    def _least(self, path: Path, target: int, budget: Budget) -> tuple[int, Step]:
        """What the kernel says of the node at the end of a path, and its best first question."""
        threads = self._run.settings.workers if budget.left >= SHARED_EFFORT and path == ROOT else 1
        while True:
            pool = self._searches[0].pool
            is_full = (pool.ends == 64 * pool.starts[1:])[ROWS + 1 :].any()
            if is_full or len(pool.ends) < target + 2 or len(self._searches) < threads:
                tiers = [
                    pool.boxes[64 * at : end]
                    for at, end in zip(pool.starts, pool.ends, strict=False)
                ]
                self._allocate(tiers, max(threads, len(self._searches)))
            searches = self._searches[:threads]
            searches[0].pool.halt[0] = 0
            for search in searches:
                search.control[state.EFFORT] = min(budget.left, 2**60)
                search.control[state.SPENT] = 0
            call = partial(_call, path=np.array(path, np.int64), target=target)
            others = [in_thread(partial(call, other)) for other in searches[1:]]
            results = [call(searches[0]), *(other.result() for other in others)]
            for search, result in zip(searches, results, strict=True):
                if result != state.ABORTED:
                    budget.spend(min(budget.left, search.control[state.SPENT]))
                    side, limit = search.stack.chosen[len(path)].tolist()
                    return result, (side, limit)
            budget.spend(max(search.control[state.SPENT] for search in searches))

    def _plan(self, cost: int, first: Step) -> Matrix:
        """Asks the kernel for each node of a tree that is known to exist."""
        listing, budget = self._listing, Budget(self._run.deadline)
        first_questions, answers = listing.question_starts, numbered_answers(listing)[2]
        nodes: list[tuple[int, int, Path, Vector]] = [(-1, 0, ROOT, np.arange(len(listing)))]
        plan = []
        for parent, branch, path, rows in nodes:
            labels = listing.labels[rows]
            if (labels == labels[0]).all():
                plan.append((parent, branch, ~answers[labels[0]]))
                continue
            side, limit = self._least(path, cost + 1, budget)[1] if plan else first
            at, side, limit = side // 2, side & ~1, ~limit if side & 1 else limit
            feature = self._features[at]
            replies, cut = listing.codes[rows, feature], 0
            steps = [(side, value) for value in range(self._arities[at])]
            if len(steps) == 2:
                replies = self._rank_of[at][replies] > limit
                cut = int(listing.codes[rows[~replies], feature].max())
                steps = [(side, limit), (side + 1, ~limit)]
            for reply in map(int, np.unique(replies)):
                nodes.append((len(plan), reply, (*path, steps[reply]), rows[replies == reply]))
            plan.append((parent, branch, first_questions[feature] + cut))
        return np.array(plan, np.int64)

    def _allocate(self, tiers: list[state.Boxes], threads: int) -> None:
        """Makes room in every tier. One that may not grow keeps its later witnesses."""
        highest = max(bound for bound, boxes in enumerate(tiers) if len(boxes))
        count, lanes = highest + SPARE_TIERS, tiers[ROWS].shape[1]
        tiers = [*tiers, *[tiers[0]] * count][:count]
        levels, widest = count + 4, int(self._arities.max())
        # The old pool lasts until the new one is filled.
        word_bytes = 2 * (64 * 4 * lanes + 8 * threads * (levels + 2 * SOLVED_PER_WORD))
        level_bytes = threads * (8 * count + (widest + 9) * (2 * lanes + 16))
        room = (self._run.settings.memory_bytes - levels * level_bytes) // word_bytes
        words = np.array([max(FIRST_TIER_WORDS, words_for(3 * len(boxes))) for boxes in tiers])
        words[: ROWS + 1] = 0, words_for(len(tiers[ROWS]))
        most = MOST_TIER_WORDS
        while words[ROWS] + np.minimum(words[ROWS + 1 :], most).sum() > room:
            if (most := most * 3 // 4) < lanes // 32:
                raise OutOfRoom
        words[ROWS + 1 :] = np.minimum(words[ROWS + 1 :], most)
        starts = np.cumulative_sum(words, include_initial=True)
        boxes, ends = aligned_zeros((64 * starts[-1], lanes), np.int16), 64 * starts[:-1]
        is_used = np.zeros(len(boxes) + 64 * 8, np.bool_)  # The kernel reads eight words at once.
        for bound, kept in enumerate(tiers):
            if bound > ROWS and len(kept) > 56 * words[bound]:
                kept = kept[-40 * words[bound] :]
            slots = slice(ends[bound], ends[bound] + len(kept))
            boxes[slots], is_used[slots], ends[bound] = kept, True, slots.stop
        columns = aligned_zeros((2 * len(self._arities), len(boxes)), np.int16)
        columns[:] = boxes[:, : len(columns)].T
        pool = TieredBoxes(boxes, columns, starts, ends, threads, _zeros(8), _zeros(8))
        self._searches = [self._search(pool, pack(is_used), levels, at) for at in range(threads)]

    def _search(self, pool: TieredBoxes, used: Vector, levels: int, thread: int) -> BoxSearch:
        lanes, widest, sides = pool.boxes.shape[1], self._arities.max(), len(pool.columns)
        stack = BoxStack(
            sides=_zeros(levels),
            limits=_zeros(levels),
            inside=_zeros(levels, len(used)),
            visits=_zeros(levels),
            inside_for=_zeros(levels, len(pool.ends)),
            witnesses=aligned_zeros((levels, lanes), np.int16),
            branch_witnesses=aligned_zeros((levels, widest, lanes), np.int16),
            branch_bounds=_zeros(levels, widest),
            is_exact=_zeros(levels, widest),
            frontiers=_zeros(levels, sides),
            far_bounds=_zeros(levels, sides),
            chosen=_zeros(levels, 2),
        )
        stack.inside[0] = used
        # Witnesses are sought near the middle of the table, which most nodes still have.
        stack.witnesses[0] = pool.boxes[: len(self._labels)].mean(axis=0)
        control = _zeros(state.CONTROLS + 8)
        control[state.LAST_SIDE] = 2 * (len(self._arities) * thread // pool.threads) - 2
        solved = _zeros(1 << (SOLVED_PER_WORD * len(used)).bit_length() - 1, 2)
        flag, indexed = self._run.deadline.flag, pool.ends.copy()
        return BoxSearch(
            self._node, self._arities, self._labels, pool, stack, indexed, solved, control, flag
        )


def _distinct_features(listing: Listing) -> list[int]:
    """Those that split the rows, with one of any that split them alike into two parts.

    The root is a branch that every row takes, which only a threshold can be. So a number comes
    first, and one with many thresholds stays even if a sample has only one of its values.
    """
    kept: dict[object, int] = {}
    for at, (feature, codes) in enumerate(zip(listing.features, listing.codes.T, strict=True)):
        if (is_unlike_first := codes != codes[0]).any() or feature.intervals > 2:
            kept.setdefault(is_unlike_first.tobytes() if feature.size == 2 else at, at)
    return sorted(kept.values(), key=lambda at: not listing.features[at].is_number)


def _call(search: BoxSearch, path: Matrix, target: int) -> int:
    try:
        return attempt(search, path, target)
    finally:
        search.pool.halt[0] = 1


def _zeros(*shape: int) -> Vector:
    return np.zeros(shape, np.int64)
