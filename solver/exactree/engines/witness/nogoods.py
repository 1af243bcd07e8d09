"""Kernels for what the search remembers: a pool of witnesses, and a cache of bounds by row set."""

import numpy as np

from exactree.engines.witness.nodes import literal_of
from exactree.engines.witness.state import (
    ANCHOR,
    BUDGET,
    HASH,
    IMPOSSIBLE,
    LOCKS,
    LOWER,
    MASKS,
    OUTBOX_LOCK,
    QUESTION,
    RECEIVED,
    SENDER,
    SENT,
    SENT_ANCHOR,
    SENT_BOUND,
    SENT_BUDGET,
    SENT_HELD,
    SIZE,
    THREAD,
    UPPER,
    WAYS,
    At,
    SharedState,
    TierScale,
    WitnessPool,
)
from exactree.runtime.bitsets import (
    copy,
    first_in_both,
    has,
    highest_bit,
    lowest_bit,
    popcount,
    without_lowest,
)
from exactree.runtime.kernels import helper
from exactree.runtime.pointers import Vector, swap


@helper(inline=True)
def tier_of(scale: TierScale, bound: int) -> int:
    """One tier for each of the first 16 units, then eight for each doubling."""
    units = max(0, bound - scale.lowest) // scale.unit
    shift = max(0, highest_bit(units) - 3)
    return min(scale.tiers - 1, 8 * shift + (units >> shift))


@helper(inline=True)
def filled(pool: WitnessPool, tier: int) -> tuple[int, int]:
    """The first word of a tier's slots, and the word past the last that was ever used."""
    start = tier * pool.tier_words
    return start, start + min(pool.tier_words, (pool.cursors[tier] + 63) >> 6)


@helper()
def find_inside(at: At, level: int, bound: int) -> None:
    """Finds the pool's witnesses inside a node, up to the tier of this bound.

    They are those inside its parent that also lie within the branch that leads to it.
    """
    frames, pool = at[0].frames, at[0].pool
    if level > 0:
        frames.inside_tiers[level] = min(
            frames.inside_tiers[level - 1], tier_of(pool.scale, bound) + 1
        )
        for tier in range(frames.inside_tiers[level]):
            start, end = filled(pool, tier)
            above, inside = frames.inside[level - 1, start:end], frames.inside[level, start:end]
            index = pool.by_literal[frames.literals[level], start:end]
            for word in range(len(inside)):
                inside[word] = above[word] & index[word]


@helper()
def _add_to_pool(at: At, level: int, bound: int, budget: int, anchor: int, held: Vector) -> None:
    """Keeps a witness in place of the oldest of its tier, marked as inside the nodes above too."""
    space, frames, pool = at[0].space, at[0].frames, at[0].pool
    tier = tier_of(pool.scale, bound)
    slot = 64 * tier * pool.tier_words + (pool.cursors[tier] & (64 * pool.tier_words - 1))
    pool.cursors[tier] += 1
    place, bit = np.uint64(slot >> 6), 1 << (slot & 63)
    if bit == 1:
        for literal in range(len(pool.by_literal)):
            pool.by_literal[literal, place] = 0
    pool.anchors[slot], pool.bounds[slot], pool.budgets[slot] = anchor, bound, budget
    if at[0].log.is_on:
        pool.reasons[slot] = frames.reasons[level]
    questions = at[0].prices.within[len(at[0].prices.within) - 1]
    for word in range(len(held)):
        left = held[word] & questions[word]
        pool.held[slot, word] = left
        while left:
            literal = literal_of(space, anchor, 64 * word + lowest_bit(left), len(held))
            pool.by_literal[np.uint64(literal), place] |= bit
            left = without_lowest(left)
    inside = bit
    frames.inside[0, place] |= bit
    for above in range(1, level + 1):
        inside &= pool.by_literal[frames.literals[above], place]
        frames.inside[above, place] = frames.inside[above, place] & ~bit | inside


@helper(inline=True)
def pool_witness(at: At, level: int, bound: int, budget: int) -> None:
    _add_to_pool(at, level, bound, budget, at[0].frames.anchors[level], at[0].frames.held[level])


@helper()
def share_witness(at: At, level: int, bound: int, budget: int) -> None:
    """Pools a node's hard-won witness, sends it to the other threads, and pools theirs."""
    pool_witness(at, level, bound, budget)
    shared, control = at[0].shared, at[0].control
    if shared.threads == 1:
        return
    while swap(shared.outbox_state, OUTBOX_LOCK, 1):
        pass
    message = shared.outbox[shared.outbox_state[SENT] & (len(shared.outbox) - 1)]
    message[SENDER], message[SENT_BOUND], message[SENT_BUDGET] = control[THREAD], bound, budget
    message[SENT_ANCHOR] = at[0].frames.anchors[level]
    copy(at[0].frames.held[level], message[SENT_HELD:])
    shared.outbox_state[SENT] += 1
    sent = shared.outbox_state[SENT]
    for number in range(max(control[RECEIVED], sent - len(shared.outbox)), sent):
        message = shared.outbox[number & (len(shared.outbox) - 1)]
        if message[SENDER] != control[THREAD]:
            bound, budget, anchor = message[SENT_BOUND], message[SENT_BUDGET], message[SENT_ANCHOR]
            _add_to_pool(at, level, bound, budget, anchor, message[SENT_HELD:])
    control[RECEIVED] = sent
    swap(shared.outbox_state, OUTBOX_LOCK, 0)


@helper(inline=True)
def _bucket(at: At, level: int) -> int:
    return int(at[0].frames.hashes[level] & (len(at[0].shared.cache) // WAYS - 1))


@helper(inline=True)
def _lock(shared: SharedState, bucket: int) -> None:
    while shared.threads > 1 and swap(shared.locks, bucket & (LOCKS - 1), 1):
        pass


@helper(inline=True)
def _unlock(shared: SharedState, bucket: int) -> None:
    if shared.threads > 1:
        swap(shared.locks, bucket & (LOCKS - 1), 0)


@helper()
def _describes(at: At, level: int, entry: Vector, budget: int) -> bool:
    """Whether an entry is about exactly this node's rows. The hash only says where to look.

    The entry's rows are those that reply like its anchor to the questions it lists as asked. They
    are the node's if they include them and are as many.
    """
    space, frames = at[0].space, at[0].frames
    rows, asked = frames.rows[level], frames.asked[level]
    if (
        entry[SIZE] != frames.sizes[level]
        or entry[BUDGET] != budget
        or not has(rows, entry[ANCHOR])
    ):
        return False
    outside = 0
    for word in range(len(asked)):
        left = entry[MASKS + len(asked) + word] & ~asked[word]
        while left:
            literal = literal_of(space, entry[ANCHOR], 64 * word + lowest_bit(left), len(asked))
            members = space.members[literal]
            for place in range(len(rows)):
                outside |= rows[place] & ~members[place]
            left = without_lowest(left)
    return outside == 0


@helper()
def recall(at: At, level: int, budget: int) -> tuple[int, int]:
    """A node's cached (lower, upper). Restores the witness of one, and the other's question."""
    frames, shared = at[0].frames, at[0].shared
    rows, mixed, size = frames.rows[level], np.uint64(budget), 0
    for word in range(len(rows)):
        factor = np.uint64(0x1E3779B97F4A7C15) + np.uint64(0x1656679919E377A2) * np.uint64(word)
        spread = np.uint64(rows[word]) * factor
        mixed += (spread ^ spread >> np.uint64(32)) * np.uint64(0x2545F4914F6CDD1D)
        size += popcount(rows[word])
    frames.hashes[level], frames.sizes[level] = np.int64(mixed ^ mixed >> np.uint64(29)), size
    bucket, lower, upper = _bucket(at, level), 0, IMPOSSIBLE
    _lock(shared, bucket)
    for way in range(WAYS):
        entry = shared.cache[WAYS * bucket + way]
        if entry[HASH] == frames.hashes[level] and _describes(at, level, entry, budget):
            # The same rows under the same budget have the same least cost.
            lower, upper = entry[LOWER], entry[UPPER]
            frames.chosen[level], frames.anchors[level] = entry[QUESTION], entry[ANCHOR]
            held, asked = frames.held[level], frames.asked[level]
            for word in range(len(held)):
                held[word] = entry[MASKS + word] | asked[word]
            if at[0].log.is_on:
                frames.reasons[level] = entry[len(entry) - 1]
    _unlock(shared, bucket)
    return lower, upper


@helper()
def remember(at: At, level: int, budget: int, lower: int, upper: int) -> None:
    """Caches the news about a node that was recalled. A full bucket forgets its easiest entry."""
    frames, shared, bucket = at[0].frames, at[0].shared, _bucket(at, level)
    words = frames.held.shape[1]
    _lock(shared, bucket)
    place, known = WAYS * bucket, False
    for other in range(WAYS * bucket, WAYS * bucket + WAYS):
        entry = shared.cache[other]
        if entry[HASH] == frames.hashes[level] and _describes(at, level, entry, budget):
            place, known = other, True
            break
        if _worth(entry) < _worth(shared.cache[place]):
            place = other
    entry = shared.cache[place]
    if not known:
        rows = frames.rows[level]
        entry[HASH], entry[SIZE], entry[BUDGET] = frames.hashes[level], frames.sizes[level], budget
        entry[LOWER], entry[UPPER], entry[ANCHOR] = 0, IMPOSSIBLE, first_in_both(rows, rows)
        copy(frames.asked[level], entry[MASKS + words :])
    if lower > entry[LOWER]:
        entry[LOWER], entry[ANCHOR] = lower, frames.anchors[level]
        copy(frames.held[level], entry[MASKS : MASKS + words])
        if at[0].log.is_on:
            entry[len(entry) - 1] = frames.reasons[level]
    if upper < entry[UPPER]:
        entry[UPPER], entry[QUESTION] = upper, frames.chosen[level]
    _unlock(shared, bucket)


@helper(inline=True)
def _worth(entry: Vector) -> int:
    return int(entry[LOWER] if entry[UPPER] == IMPOSSIBLE else entry[UPPER])
