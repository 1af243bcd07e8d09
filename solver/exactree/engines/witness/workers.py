"""The threads that run a kernel, and the memory that they work in."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from exactree.engines.plans import LABEL, blank_plan
from exactree.engines.witness import state
from exactree.engines.witness.objective import Objective
from exactree.engines.witness.space import Origins, RowSpace, build_space, bytes_needed
from exactree.engines.witness.state import (
    NO_LOG,
    KernelOutput,
    KernelPrices,
    LiteralTally,
    NodeStack,
    ProofLog,
    SearchState,
    SharedState,
    TierScale,
    WitnessPool,
    power_of_two_within,
)
from exactree.runtime.bitsets import words_for
from exactree.runtime.budget import OutOfEffort, OutOfRoom
from exactree.runtime.deadline import Deadline, in_thread
from exactree.runtime.pointers import Matrix, Vector

# Measured: a larger pool costs more to scan than its witnesses save.
MOST_TIER_WORDS = 512
EFFORT_PER_WORD = 2048
EFFORT_PER_ENTRY = 2
WORDS_PER_EFFORT = 4096
# Less effort than this is over before a second thread would help.
SHARED_EFFORT = 2**14
MESSAGES = 256
# Of the witnesses inside a node, so many compete to strike its questions.
WITNESSES_COMPARED = 128
ENTRIES_MOVED_AT_ONCE = 2**18


class KernelInput(NamedTuple):
    """What does not change during a search."""

    kernel: Callable[[SearchState, int, int], int]
    space: RowSpace
    origins: Origins
    prices: KernelPrices
    pool_scale: TierScale
    deadline: Deadline
    #: The bytes that are left for the workers.
    memory: int

    @classmethod
    def of(cls, objective: Objective, target: int, deadline: Deadline, memory: int) -> Self:
        """For attempts at targets up to this one."""
        listing = objective.listing
        if (spare := memory - bytes_needed(listing)) <= 0:
            raise OutOfRoom
        with deadline.loading():
            if objective.additive:
                from exactree.engines.witness.additive import attempt
            else:
                from exactree.engines.witness.worst_case import attempt
        space, origins = build_space(listing, objective.prices, objective.weights, deadline)
        prices = objective.kernel_prices(origins.features, len(space.literal_starts) - 1)
        pool_scale = objective.pool_scale(prices, target)
        return cls(attempt, space, origins, prices, pool_scale, deadline, spare)


class _Workspace(NamedTuple):
    """What one thread has to itself."""

    frames: NodeStack
    pool: WitnessPool
    tally: LiteralTally
    plan: Matrix


def _zeros(*shape: int) -> Vector:
    return np.zeros(shape, np.int64)


class Workers:
    """Starts with little memory, and takes more as it is given more effort, up to `memory` bytes.

    The cache may fill half of that, and a quarter more while it doubles. The threads' frames and
    pools share the rest. With a `width` the search is narrowed: it finds trees and proves nothing.
    """

    def __init__(
        self, given: KernelInput, memory: int, threads: int, width: int = 0, log: ProofLog = NO_LOG
    ) -> None:
        self._log = log
        self._given = given
        self._memory = memory
        self._threads = threads
        self._width = width
        self._mask_words = words_for(len(given.space.arity))
        #: A node of a large table takes so many times as long as that of a small one.
        self.slowness = 1 + min(given.space.members.size // WORDS_PER_EFFORT, 63)
        self.forget()

    @property
    def is_narrowed(self) -> bool:
        return self._width > 0

    def widen(self) -> None:
        """Lets a narrowed search try more. What it concluded before does not hold any longer."""
        self._width = min(self._width * 3 // 2, 2**40)
        self.forget()

    def forget(self) -> None:
        """Gives up the cache and the pools."""
        self._cache = _zeros(0, state.MASKS + 2 * self._mask_words + self._log.is_on)
        self._workspaces: list[_Workspace] = []
        self._effort = 0

    def attempt(self, target: int, budget: int, effort: int) -> KernelOutput:
        """What the first thread to finish found. Raises `OutOfEffort` if none did."""
        self._given.deadline.check()
        if effort > self._effort:
            self._effort = effort
            self._grow_cache(effort // EFFORT_PER_ENTRY)
            self._allocate(effort, self._threads if effort >= SHARED_EFFORT else 1)
        searches = self._searches(effort)
        others = [in_thread(partial(self._call, other, target, budget)) for other in searches[1:]]
        bounds = [self._call(searches[0], target, budget), *(other.result() for other in others)]
        if self._log.state[state.IS_FULL]:
            self._log = NO_LOG
            self.forget()
            raise OutOfEffort
        for search, bound in zip(searches, bounds, strict=True):
            if bound != state.ABORTED:
                nodes, spent = search.control[[state.PLANNED, state.SPENT]].tolist()
                plan = self._in_listing_terms(search.plan[:nodes]) if bound < target else None
                return KernelOutput(bound, plan, len(searches) * spent)
        if not self.is_narrowed and any(search.control[state.TOO_DEEP] for search in searches):
            raise OutOfRoom
        raise OutOfEffort

    def _searches(self, effort: int) -> list[SearchState]:
        """A state for each thread."""
        given, threads = self._given, len(self._workspaces)
        marks = state.LOCKS if threads > 1 else 1
        shared = SharedState(
            cache=self._cache,
            locks=_zeros(marks),
            busy=_zeros(marks),
            outbox=_zeros(min(marks, MESSAGES), state.SENT_HELD + self._mask_words),
            outbox_state=_zeros(2),
            threads=threads,
            deadline=given.deadline.flag,
            halt=_zeros(1),
        )
        controls = _zeros(threads, state.CONTROLS)
        controls[:, state.EFFORT] = effort // threads
        controls[:, state.WIDTH] = self._width
        controls[:, state.THREAD] = range(threads)
        # Each thread writes its controls at every node, so each gets a copy of its own.
        space, prices, log = given.space, given.prices, self._log
        return [
            SearchState(space, prices, frames, pool, tally, shared, log, own.copy(), plan)
            for (frames, pool, tally, plan), own in zip(self._workspaces, controls, strict=True)
        ]

    def _call(self, search: SearchState, target: int, budget: int) -> int:
        try:
            return self._given.kernel(search, target, budget)
        finally:
            search.shared.halt[0] = 1

    def _in_listing_terms(self, plan: Matrix) -> Matrix:
        """A copy of a plan, with the listing's numbers for the questions."""
        plan = plan.copy()
        asks = np.flatnonzero(plan[:, LABEL] >= 0)
        plan[asks, LABEL] = self._given.origins.questions[plan[asks, LABEL]]
        return plan

    def _grow_cache(self, entries: int) -> None:
        old = self._cache
        entries = min(entries, self._memory // 2 // (8 * old.shape[1]))
        size = max(state.WAYS, power_of_two_within(entries))
        if size > len(old):
            self._cache = _zeros(size, old.shape[1])
            for start in range(0, len(old), ENTRIES_MOVED_AT_ONCE):
                self._given.deadline.check()
                places = start + np.flatnonzero(old[start:][:ENTRIES_MOVED_AT_ONCE, state.SIZE])
                buckets = old[places, state.HASH] & (size // state.WAYS - 1)
                self._cache[buckets * state.WAYS + places % state.WAYS] = old[places]

    def _allocate(self, effort: int, threads: int) -> None:
        space, scale = self._given.space, self._given.pool_scale
        share = self._memory // 8 // threads
        affordable = share // (8 * (len(space.members) + 64 * (3 + self._mask_words)))
        tiers = max(1, min(scale.tiers, affordable))
        useful = max(4 if self._width else 64, effort // EFFORT_PER_WORD)
        words = power_of_two_within(min(MOST_TIER_WORDS, useful, affordable // tiers))
        if len(self._workspaces) == threads and self._workspaces[0].pool.tier_words == words:
            return
        known = [(frames.inside[0], pool) for frames, pool, _, _ in self._workspaces]
        self._workspaces = []
        for thread in range(threads):
            slots = 64 * tiers * words
            pool = WitnessPool(
                by_literal=_zeros(len(space.members), tiers * words),
                held=_zeros(slots, self._mask_words),
                anchors=_zeros(slots),
                bounds=_zeros(slots),
                budgets=_zeros(slots),
                reasons=_zeros(slots * self._log.is_on),
                cursors=_zeros(tiers),
                tier_words=words,
                scale=scale._replace(tiers=tiers),
            )
            frames = self._frames(pool, share)
            if known:
                _move_witnesses(*known[thread % len(known)], frames.inside[0], pool)
            by_literal, masks = _zeros(5, len(space.members)), _zeros(2, self._mask_words)
            tally = LiteralTally._make([*by_literal, *masks, _zeros(WITNESSES_COMPARED)])
            self._workspaces.append(_Workspace(frames, pool, tally, blank_plan(len(space.labels))))

    def _frames(self, pool: WitnessPool, memory: int) -> NodeStack:
        space, mask_words = self._given.space, self._mask_words
        (literals, row_words), questions = space.members.shape, len(space.arity)
        branches, pool_words = len(space.literal_starts), pool.by_literal.shape[1]
        level_words = row_words + pool_words + 2 * literals + (branches + 3) * (mask_words + 4)
        levels = min(min(questions, len(space.labels)), memory // (8 * level_words)) + 3
        if self._log.is_on:
            levels = min(levels, len(self._log.cited))
        frames = NodeStack(
            rows=_zeros(levels, row_words),
            asked=_zeros(levels, mask_words),
            literals=_zeros(levels),
            open=_zeros(levels, mask_words),
            held=_zeros(levels, mask_words),
            anchors=_zeros(levels),
            reasons=_zeros(levels),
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
            pending=np.empty((levels, branches, 4 + mask_words), np.int64),
        )
        frames.rows[0] = space.members[-1]
        frames.inside_tiers[0] = len(pool.cursors)
        return frames


def _move_witnesses(
    old_inside: Vector, old: WitnessPool, inside: Vector, pool: WitnessPool
) -> None:
    for tier in np.flatnonzero(old.cursors[: len(pool.cursors)]).tolist():
        count = min(old.cursors[tier], 64 * min(old.tier_words, pool.tier_words))
        source, target, words = tier * old.tier_words, tier * pool.tier_words, words_for(count)
        pool.cursors[tier] = count
        inside[target:][:words] = old_inside[source:][:words]
        pool.by_literal[:, target : target + words] = old.by_literal[:, source : source + words]
        for field in ("held", "anchors", "bounds", "budgets", "reasons"):
            getattr(pool, field)[64 * target :][:count] = getattr(old, field)[64 * source :][:count]
