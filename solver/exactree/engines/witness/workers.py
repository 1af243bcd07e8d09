"""The threads that run a kernel, and the memory that they work in."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from exactree.engines.witness import state
from exactree.engines.witness.pointers import Matrix, Vector
from exactree.engines.witness.space import Space
from exactree.engines.witness.state import Frames, Pool, Prices, Search, Shared, Tally
from exactree.runtime.bitsets import words_for
from exactree.runtime.deadline import Deadline, Stop, in_thread

# Measured: a larger pool costs more to scan than its witnesses save.
MOST_TIER_WORDS = 512
EFFORT_PER_WORD = 2048
EFFORT_PER_ENTRY = 2
# Less effort than this is over before a second thread would help.
SHARED_EFFORT = 2**14
LETTERS = 256
ENTRIES_MOVED_AT_ONCE = 2**18


class Ground(NamedTuple):
    """What does not change during a search."""

    kernel: Callable[[Search, int, int], int]
    space: Space
    prices: Prices
    #: The pool's tiers, lowest bound and unit.
    pool_scale: tuple[int, int, int]
    deadline: Deadline


class Outcome(NamedTuple):
    """A bound, with a plan if it is below the target. `bound` is None if the effort ran out."""

    bound: int | None
    plan: Matrix | None
    effort: int


def _zeros(*shape: int) -> Vector:
    return np.zeros(shape, np.int64)


class Crew:
    """Starts with little memory, and takes more as it is given more effort, up to `memory` bytes.

    The cache may fill half of that, and a quarter more while it doubles. The threads' frames and
    pools share the rest.
    """

    def __init__(self, ground: Ground, memory: int, threads: int, width: int = 0) -> None:
        self._ground = ground
        self._memory = memory
        self._threads = threads
        self._width = width
        self._mask_words = words_for(len(ground.space.arity))
        self._forget()

    def widen(self) -> None:
        """Lets a narrowed search try more. What it concluded before does not hold any longer."""
        self._width = min(self._width * 3 // 2, 2**40)
        self._forget()

    def _forget(self) -> None:
        self._cache = _zeros(0, state.MASKS + 2 * self._mask_words)
        self._hands: list[tuple[Frames, Pool, Tally, Matrix]] = []
        self._effort = 0

    def attempt(self, target: int, budget: int, effort: int) -> Outcome:
        ground = self._ground
        if effort > self._effort:
            self._effort = effort
            self._grow_cache(effort // EFFORT_PER_ENTRY)
            self._equip(effort, self._threads if effort >= SHARED_EFFORT else 1)
        threads, halt = len(self._hands), _zeros(1)
        marks = state.LOCKS if threads > 1 else 1
        mail = _zeros(min(marks, LETTERS), state.SENT_HELD + self._mask_words)
        shared = Shared(
            self._cache,
            _zeros(marks),
            _zeros(marks),
            mail,
            _zeros(2),
            threads,
            ground.deadline.flag,
            halt,
        )

        def work(thread: int) -> Outcome:
            frames, pool, tally, plan = self._hands[thread]
            control = _zeros(state.CONTROLS)
            control[[state.EFFORT, state.WIDTH, state.THREAD]] = (
                effort // threads,
                self._width,
                thread,
            )
            search = Search(ground.space, ground.prices, frames, pool, tally, shared, control, plan)
            try:
                bound = ground.kernel(search, target, budget)
            finally:
                halt[0] = 1
            if control[state.TOO_DEEP] and not self._width:
                ground.deadline.stop(Stop.MEMORY_LIMIT)
            if bound == state.ABORTED:
                return Outcome(None, None, effort)
            found = plan[: control[state.PLANNED]].copy() if bound < target else None
            return Outcome(bound, found, threads * int(control[state.SPENT]))

        others = [in_thread(partial(work, thread)) for thread in range(1, threads)]
        outcomes = [work(0), *(other.result() for other in others)]
        return next((outcome for outcome in outcomes if outcome.bound is not None), outcomes[0])

    def _grow_cache(self, entries: int) -> None:
        old = self._cache
        entries = min(entries, self._memory // 2 // (8 * old.shape[1]))
        size = max(state.WAYS, _power_of_two_within(entries))
        if size > len(old):
            self._cache = _zeros(size, old.shape[1])
            for start in range(0, len(old), ENTRIES_MOVED_AT_ONCE):
                self._ground.deadline.check()
                places = start + np.flatnonzero(old[start:][:ENTRIES_MOVED_AT_ONCE, state.SIZE])
                buckets = old[places, state.HASH] & (size // state.WAYS - 1)
                self._cache[buckets * state.WAYS + places % state.WAYS] = old[places]

    def _equip(self, effort: int, threads: int) -> None:
        space, (tiers, lowest, unit) = self._ground.space, self._ground.pool_scale
        share = self._memory // 8 // threads
        affordable = share // (8 * (len(space.members) + 64 * (3 + self._mask_words)))
        tiers = max(1, min(tiers, affordable))
        useful = max(4 if self._width else 64, effort // EFFORT_PER_WORD)
        words = _power_of_two_within(min(MOST_TIER_WORDS, useful, affordable // tiers))
        if len(self._hands) == threads and self._hands[0][1].tier_words == words:
            return
        known = [(frames.inside[0], pool) for frames, pool, _, _ in self._hands]
        self._hands = []
        for thread in range(threads):
            slots = 64 * tiers * words
            index, held = _zeros(len(space.members), tiers * words), _zeros(slots, self._mask_words)
            pool = Pool(index, held, *_zeros(3, slots), _zeros(tiers), words, lowest, unit)  # type: ignore[call-arg]
            frames = self._frames(pool, share)
            if known:
                _move_witnesses(*known[thread % len(known)], frames.inside[0], pool)
            tally = Tally(*_zeros(5, len(space.members)), *_zeros(2, self._mask_words), _zeros(128))  # type: ignore[call-arg]
            self._hands.append(
                (frames, pool, tally, np.empty((2 * len(space.labels), 3), np.int64))
            )

    def _frames(self, pool: Pool, memory: int) -> Frames:
        space, mask_words = self._ground.space, self._mask_words
        (literals, row_words), questions = space.members.shape, len(space.arity)
        branches, pool_words = len(space.literal_starts), pool.by_literal.shape[1]
        level_words = row_words + pool_words + 2 * literals + (branches + 3) * (mask_words + 3)
        levels = min(min(questions, len(space.labels)), memory // (8 * level_words)) + 3
        frames = Frames(
            rows=_zeros(levels, row_words),
            asked=_zeros(levels, mask_words),
            literals=_zeros(levels),
            open=_zeros(levels, mask_words),
            held=_zeros(levels, mask_words),
            anchors=_zeros(levels),
            hashes=_zeros(levels),
            sizes=_zeros(levels),
            chosen=_zeros(levels),
            entries=_zeros(levels),
            branches=_zeros(levels),
            inside=_zeros(levels, pool_words),
            inside_tiers=_zeros(levels),
            hardness=np.empty((levels, literals), np.float32),
            scores=np.empty((levels, questions), np.float32),
            included=np.empty((levels, literals), np.int64),
            pending=np.empty((levels, branches, 3 + mask_words), np.int64),
        )
        frames.rows[0] = space.members[-1]
        frames.inside_tiers[0] = len(pool.cursors)
        return frames


def _move_witnesses(old_inside: Vector, old: Pool, inside: Vector, pool: Pool) -> None:
    for tier in np.flatnonzero(old.cursors[: len(pool.cursors)]).tolist():
        count = min(old.cursors[tier], 64 * min(old.tier_words, pool.tier_words))
        source, target, words = tier * old.tier_words, tier * pool.tier_words, words_for(count)
        pool.cursors[tier] = count
        inside[target:][:words] = old_inside[source:][:words]
        pool.by_literal[:, target : target + words] = old.by_literal[:, source : source + words]
        for field in ("held", "anchors", "bounds", "budgets"):
            getattr(pool, field)[64 * target :][:count] = getattr(old, field)[64 * source :][:count]


def _power_of_two_within(limit: int) -> int:
    return 1 << max(0, limit.bit_length() - 1)
