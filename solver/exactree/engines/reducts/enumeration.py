"""All reducts, from the minimal entries: in batches, or only their number."""

from collections.abc import Iterator

import numpy as np

from exactree.engines.hitting_set import mmcs as transversals
from exactree.engines.hitting_set.mmcs import FOUND, LEVEL, Walk
from exactree.engines.reducts.evidence import sizes
from exactree.engines.reducts.objects import as_set, as_words
from exactree.runtime.bitsets import unpack
from exactree.runtime.deadline import Deadline, Stop
from exactree.runtime.kernels import Words
from exactree.runtime.run import Settings
from exactree_models.reducts import members

BATCH = 1024


def batches(entries: Words, deadline: Deadline, settings: Settings) -> Iterator[Words]:
    """Every minimal set that meets the entries, once, in arrays `[reduct, word]`."""
    is_single = sizes(entries) == 1
    core = np.bitwise_or.reduce(entries[:, is_single], axis=1)
    entries = entries[:, ~is_single]
    if not entries.shape[1]:
        yield core[None]
        return
    words = len(entries)
    if alone := as_set(np.bitwise_and.reduce(entries, axis=1)):
        yield np.array([as_words(1 << attribute, words) for attribute in members(alone)]) | core
    reducts = np.empty((BATCH + 64 * words, words), np.int64)
    for found in _walk(entries, reducts, deadline, settings):
        yield reducts[:found] | core


def counts(entries: Words, deadline: Deadline, settings: Settings) -> Iterator[int]:
    """Lower bounds on the number of those sets. The last is the number, unless work is stopped.

    Groups of entries that share no attribute are counted apart, and their counts multiply.
    """
    product, nowhere = 1, np.empty((0, len(entries)), np.int64)
    yield product
    for group in _independent_groups(entries, deadline):
        count = as_set(np.bitwise_and.reduce(group, axis=1)).bit_count()
        for found in _walk(group, nowhere, deadline, settings) if group.shape[1] > 1 else ():
            count += found
            yield product * max(1, count)
        product *= count
        yield product


def _independent_groups(entries: Words, deadline: Deadline) -> Iterator[Words]:
    entries = entries[:, sizes(entries) > 1]
    while entries.shape[1]:
        reach, size = entries[:, 0], 0
        while (inside := (entries & reach[:, None]).any(axis=0)).sum() > size:
            deadline.check()
            reach, size = np.bitwise_or.reduce(entries[:, inside], axis=1), inside.sum()
        yield entries[:, inside]
        entries = entries[:, ~inside]


def _walk(entries: Words, reducts: Words, deadline: Deadline, settings: Settings) -> Iterator[int]:
    """Counts, a stretch at a time, the minimal sets of more than one attribute."""
    words, count = entries.shape
    union = np.bitwise_or.reduce(entries, axis=1)
    levels = min(count, int(unpack(union, 64 * words).sum())) + 2
    allowed, branches, chosen = np.zeros((3, levels, words), np.int64)
    allowed[0], branches[0] = union & ~np.bitwise_and.reduce(entries, axis=1), entries[:, 0]
    bounds = np.zeros((levels, levels + 1), np.int64)
    bounds[0, 1] = count
    scratch = np.empty(words, np.int64), np.empty(count, np.int64)
    state = np.zeros(2, np.int64)
    walk = Walk(np.ascontiguousarray(entries), bounds, allowed, branches, chosen, *scratch, state)
    while state[LEVEL] >= 0:
        deadline.check()
        if transversals.advance(walk, reducts, deadline.flag) == transversals.STACK_FULL:
            if 3 * walk.stack.nbytes > settings.memory_bytes:
                deadline.stop(Stop.MEMORY_LIMIT)
            else:
                walk = walk._replace(stack=np.hstack([walk.stack, np.empty_like(walk.stack)]))
        if state[FOUND]:
            yield int(state[FOUND])
